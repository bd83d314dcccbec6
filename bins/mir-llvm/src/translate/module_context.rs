//! Per-module translation state: common types, and declarations of the functions and data that the
//! module references.

use super::TranslationInput;
use super::debug::DebugInfo;
use super::tbaa::TbaaTree;
use crate::llvm::{
    Attribute, Block, Builder, Call, CallingConvention, Function, Linkage, Metadata, Module, Type,
    Value,
};
use crate::plan::Tier;
use ny_lir::{ErrorConvention, FuncId, Program, Repr, StringId, TagSet};
use ny_native::ir;
use ny_native::lower::LoweringContext;
use nyrt::layout::{ClassId, HEADER_SIZE, STRING_SIZE};
use smallvec::SmallVec;

pub const STRINGS_SYMBOL: &str = "ny.strings";

/// Asynchronous tables: debuggers and profilers can walk the stack from any instruction.
const UNWIND_TABLES: u64 = 2;

pub type Scalars<'m> = SmallVec<Value<'m>, 8>;

pub struct ModuleContext<'m> {
    pub module: &'m Module,
    pub program: &'m Program,
    pub input: TranslationInput<'m>,
    pub lowering: LoweringContext<'m>,
    pub optimise: bool,
    pub ty: CommonTypes<'m>,
    pub tbaa: TbaaTree<'m>,
    pub debug: Option<DebugInfo<'m>>,
    /// Branch weights that favour the first target.
    pub very_likely_weights: Metadata<'m>,
    pub likely_weights: Metadata<'m>,
}

#[derive(Clone, Copy)]
pub struct CommonTypes<'m> {
    pub void: Type<'m>,
    pub bool: Type<'m>,
    pub byte: Type<'m>,
    pub u16: Type<'m>,
    pub u32: Type<'m>,
    pub word: Type<'m>,
    pub float: Type<'m>,
    pub pointer: Type<'m>,
    /// The runtime's `Value`: a payload and a tag.
    pub tagged: Type<'m>,
}

/// The value of LLVM's `memory` attribute: a read bit and a write bit for each kind of location,
/// in the order of `IRMemLocation`.
#[derive(Clone, Copy)]
pub struct MemoryEffects(u64);

impl MemoryEffects {
    pub const NONE: MemoryEffects = MemoryEffects(0);
    pub const ALL: MemoryEffects = MemoryEffects(0b11_11_11_11);
    /// Reads all memory. It also writes inaccessible memory, so LLVM cannot move or delete the
    /// call.
    pub const READS_ALL: MemoryEffects = MemoryEffects(0b01_01_11_01);
}

impl<'m> CommonTypes<'m> {
    pub fn get_llvm_type(&self, ty: ir::Type) -> Type<'m> {
        match ty {
            ir::Type::Bool => self.bool,
            ir::Type::I8 => self.byte,
            ir::Type::I16 => self.u16,
            ir::Type::I32 => self.u32,
            ir::Type::I64 => self.word,
            ir::Type::F64 => self.float,
            ir::Type::Ptr => self.pointer,
        }
    }
}

pub fn collect_types<'m>(values: &[Value<'m>]) -> SmallVec<Type<'m>, 8> {
    values.iter().map(|value| value.ty()).collect()
}

impl<'m> ModuleContext<'m> {
    pub fn new(module: &'m Module, input: TranslationInput<'m>, unit_index: usize) -> Self {
        let word = module.int_type(64);
        let ty = CommonTypes {
            void: module.void_type(),
            bool: module.int_type(1),
            byte: module.int_type(8),
            u16: module.int_type(16),
            u32: module.int_type(32),
            word,
            float: module.float_type(),
            pointer: module.pointer_type(),
            tagged: module.struct_type(&[word, word]),
        };
        let weight = |value| module.create_value_metadata(ty.u32.const_int(value));
        let create_weights = |taken_weight| {
            module.create_metadata_node(&[
                module.create_string_metadata("branch_weights"),
                weight(taken_weight),
                weight(1),
            ])
        };
        let (program, tier) = (input.program, input.plan.units[unit_index].tier);
        let optimise = tier != Tier::Unoptimised;
        module.add_flag("PIC Level", 2);
        module.add_flag("PIE Level", 2);
        ModuleContext {
            module,
            program,
            input,
            lowering: LoweringContext {
                program,
                uses_unwinder: input.plan.uses_unwinder,
                returns_words: false,
                inline_free_classes: if optimise { &input.plan.inline_free_classes } else { &[] },
            },
            optimise,
            ty,
            tbaa: TbaaTree::new(module),
            debug: input
                .debug_directory
                .map(|directory| DebugInfo::new(module, program, directory, optimise)),
            very_likely_weights: create_weights(10_000),
            likely_weights: create_weights(8),
        }
    }

    /// Returns the LLVM type that carries `results`, of which there are at most two.
    pub fn get_return_type(&self, results: impl Iterator<Item = ir::Type>) -> Type<'m> {
        let mut results = results.map(|ty| self.ty.get_llvm_type(ty));
        match (results.next(), results.next()) {
            (Some(first), Some(second)) => self.module.struct_type(&[first, second]),
            (only, _) => only.unwrap_or(self.ty.void),
        }
    }

    /// Returns the declaration of function `id`. A `Dyn` parameter becomes two scalars.
    pub fn get_or_declare_function(&self, id: FuncId) -> Function<'m> {
        let (lir, plan) = (&self.program.functions[id], &self.input.plan.functions[id]);
        if let Some(function) = self.module.find_function(&plan.symbol) {
            return function;
        }
        let (mut params, mut non_null) = (Vec::new(), Vec::new());
        for &param in lir.params() {
            let repr = lir.repr(param);
            if repr == Repr::Ref && !lir.tags(param).intersects(TagSet::NULL) {
                non_null.push(params.len());
            }
            params.push(self.ty.get_llvm_type(ir::Type::from_repr(repr)));
            params.extend((repr == Repr::Dyn).then_some(self.ty.word));
        }
        let result = self.get_return_type(self.lowering.get_result_types(id));
        let linkage = if plan.is_exported { Linkage::Hidden } else { Linkage::Internal };
        let function = self.module.add_function(&plan.symbol, &params, result, linkage);
        // LLVM's quick instruction selector takes parameters only in C's convention.
        if self.input.plan.get_tier(id) == Tier::Full {
            function.set_calling_convention(CallingConvention::Fast);
        }
        for index in non_null {
            function.add_param_attribute(index, self.module.create_enum_attribute("nonnull", 0));
        }
        if self.lowering.get_error_convention(id) != ErrorConvention::Abort {
            self.add_attributes(function, &["nounwind"]);
        }
        function
    }

    /// Declares the runtime function `name`, which never unwinds.
    pub fn declare_runtime_function(
        &self,
        name: &str,
        params: &[Type<'m>],
        result: Type<'m>,
    ) -> Function<'m> {
        self.declare_function(name, params, result, Linkage::Hidden, &["nounwind"])
    }

    pub fn declare_function(
        &self,
        name: &str,
        params: &[Type<'m>],
        result: Type<'m>,
        linkage: Linkage,
        attributes: &[&str],
    ) -> Function<'m> {
        self.module.find_function(name).unwrap_or_else(|| {
            let function = self.module.add_function(name, params, result, linkage);
            self.add_attributes(function, attributes);
            function
        })
    }

    /// Returns the internal function `name`, calling `emit_body` to define it on first use.
    pub fn get_or_define_internal(
        &self,
        name: &str,
        params: &[Type<'m>],
        result: Type<'m>,
        attributes: &[&str],
        emit_body: impl FnOnce(Builder<'m>),
    ) -> Function<'m> {
        self.module.find_function(name).unwrap_or_else(|| {
            let function =
                self.declare_function(name, params, result, Linkage::Internal, attributes);
            self.add_attributes(function, &["noinline"]);
            emit_body(self.start_body(function));
            function
        })
    }

    pub fn start_body(&self, function: Function<'m>) -> Builder<'m> {
        function.add_attribute(self.module.create_enum_attribute("uwtable", UNWIND_TABLES));
        Builder::new(self.module, function)
    }

    /// Invokes `callee`, makes the empty block `landing_pad` its cleanup pad, and continues in a
    /// new block.
    pub fn emit_invoke(
        &self,
        builder: &Builder<'m>,
        callee: Function<'m>,
        args: &[Value<'m>],
        landing_pad: Block<'m>,
    ) -> Call<'m> {
        let personality =
            self.declare_function("__gcc_personality_v0", &[], self.ty.u32, Linkage::Public, &[]);
        builder.function().set_personality(personality);
        let next = builder.append_block();
        let call = builder.invoke(callee, args, next, landing_pad);
        builder.continue_in_block(next);
        builder.position_at_end(landing_pad);
        builder.build_cleanup_pad();
        builder.position_at_end(next);
        call
    }

    pub fn add_attributes(&self, function: Function<'m>, attributes: &[&str]) {
        for name in attributes {
            function.add_attribute(self.module.create_enum_attribute(name, 0));
        }
    }

    pub fn create_memory_attribute(&self, memory: MemoryEffects) -> Attribute<'m> {
        self.module.create_enum_attribute("memory", memory.0)
    }

    /// Returns the LLVM type of [`nyrt::layout::StringObject`].
    pub fn string_type(&self) -> Type<'m> {
        let CommonTypes { word, u32, pointer, .. } = self.ty;
        self.module.struct_type(&[word, u32, u32, u32, u32, pointer])
    }

    pub fn string_address(&self, id: StringId) -> Value<'m> {
        let ty = self.string_type().array_type(self.program.strings.len());
        self.module.const_byte_offset(
            self.module.get_or_declare_global(STRINGS_SYMBOL, ty, Linkage::Hidden),
            id.index() * STRING_SIZE,
        )
    }

    pub fn static_symbol(class: ClassId) -> String {
        format!("ny.static.{}", class.0)
    }

    /// Returns a byte-array type that covers the slots of the static instance of `class`.
    pub fn static_slots_type(&self, class: ClassId) -> Type<'m> {
        self.ty.byte.array_type(self.lowering.get_instance_size(class) - HEADER_SIZE)
    }

    pub fn static_instance(&self, class: ClassId) -> Value<'m> {
        let ty = self.module.struct_type(&[self.ty.word, self.static_slots_type(class)]);
        self.module.get_or_declare_global(&Self::static_symbol(class), ty, Linkage::Hidden)
    }
}
