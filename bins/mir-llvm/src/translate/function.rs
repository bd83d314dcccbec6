//! Translates the blocks, values and terminators of one function.
//!
//! Invariant: blocks are translated in reverse postorder, so every operand is defined before its
//! use. Phis are created first, and each jump adds its incoming values.

use super::debug::FunctionLocations;
use super::module_context::ModuleContext;
use crate::llvm::{Block, Builder, Function, Linkage, MetadataKind, Phi, Value};
use crate::plan::{Tier, max_operand_count, may_have_large_frame};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{FuncId, SourceLocId};
use ny_native::ir::{self, BlockId, Likelihood, Symbol, Terminator, Var};
use ny_native::lower::{FunctionOptions, lower_function};
use nyrt::layout::{
    ASCII_STRINGS_SYMBOL, BUFFER_LISTS_SYMBOL, FREE_LISTS_SYMBOL, SIZE_CLASS_COUNT,
    STACK_LIMIT_SYMBOL, char_window,
};
use smallvec::SmallVec;

pub struct FunctionTranslator<'u, 'm> {
    pub context: &'u ModuleContext<'m>,
    pub builder: Builder<'m>,
    pub function: &'u ir::Function,
    /// `None` for unreachable blocks.
    blocks: IdVec<BlockId, Option<(Block<'m>, SmallVec<Phi<'m>, 2>)>>,
    vars: IdVec<Var, Option<Value<'m>>>,
    data_addresses: Vec<Value<'m>>,
}

pub fn define_function(context: &ModuleContext<'_>, id: FuncId) {
    let function = &context.program.functions[id];
    let definition = context.get_or_declare_function(id);
    // Tail-call elimination would turn infinite recursion into an infinite loop.
    definition.add_attribute(context.module.create_string_attribute("disable-tail-calls", "true"));
    // By default, LLVM schedules for the oldest CPUs that support the baseline instruction set.
    definition.add_attribute(context.module.create_string_attribute("tune-cpu", "generic"));
    let tier = context.input.plan.get_tier(id);
    let options = FunctionOptions {
        is_hot: &context.input.plan.functions[id].is_hot,
        inlines_compact_paths: tier == Tier::Reduced,
        marks_dereferenceable: context.optimise,
        // Call arguments may be pushed below the frame, at two words each.
        large_frame_argument_bytes: may_have_large_frame(function, context.optimise)
            .then(|| 16 * max_operand_count(function)),
        region: None,
    };
    let body = lower_function(&context.lowering, id, options);
    let locations =
        context.debug.as_ref().map(|debug| debug.describe_function(function, definition));
    translate_body(context, context.start_body(definition), &body, locations);
}

pub fn translate_body<'m>(
    context: &ModuleContext<'m>,
    builder: Builder<'m>,
    function: &ir::Function,
    mut locations: Option<FunctionLocations<'_, 'm>>,
) {
    let define_data = |data: &ir::Data| {
        let (module, content) = (context.module, context.module.const_bytes(&data.bytes));
        match data.is_writable {
            true => module.define_global("", content, Linkage::Internal),
            false => module.define_constant("", content, Linkage::Internal),
        }
    };
    let mut translator = FunctionTranslator {
        context,
        builder,
        function,
        blocks: filled_table(function.blocks.len(), None),
        vars: filled_table(function.var_types.len(), None),
        data_addresses: function.data.iter().map(define_data).collect(),
    };
    translator.create_blocks(translator.builder.function());
    let mut set_location = |builder: &Builder<'m>, source_loc: SourceLocId| {
        if let Some(locations) = &mut locations {
            builder.set_debug_location(locations.get_location(source_loc));
        }
    };
    for &id in &function.reverse_postorder {
        let block = &function.blocks[id];
        translator.builder.position_at_end(translator.get_block(id));
        for inst in &block.insts {
            set_location(&translator.builder, inst.source_loc);
            translator.translate_instruction(inst);
        }
        set_location(&translator.builder, block.terminator_source_loc);
        translator.translate_terminator(&block.terminator);
    }
}

impl<'m> FunctionTranslator<'_, 'm> {
    fn create_blocks(&mut self, definition: Function<'m>) {
        let function = self.function;
        self.blocks[ir::Function::ENTRY] = Some((self.builder.current_block(), SmallVec::new()));
        let params = &function.blocks[ir::Function::ENTRY].params;
        for (&param, value) in params.iter().zip(definition.params()) {
            self.bind_var(param, value);
        }
        for &id in &function.layout[1..] {
            let block = self.builder.append_block();
            self.builder.position_at_end(block);
            let phis = function.blocks[id].params.iter().map(|&param| {
                let phi =
                    self.builder.phi(self.context.ty.get_llvm_type(function.var_types[param]));
                self.bind_var(param, phi.value());
                phi
            });
            let phis = phis.collect();
            self.blocks[id] = Some((block, phis));
        }
    }

    pub fn bind_var(&mut self, var: Var, value: Value<'m>) {
        self.vars[var] = Some(value);
    }

    fn get_block_and_phis(&self, id: BlockId) -> &(Block<'m>, SmallVec<Phi<'m>, 2>) {
        self.blocks[id].as_ref().expect("the target of a reachable block is reachable")
    }

    pub fn get_block(&self, id: BlockId) -> Block<'m> {
        self.get_block_and_phis(id).0
    }

    pub fn get_value(&self, value: ir::Value) -> Value<'m> {
        let ty = self.context.ty;
        match value {
            ir::Value::Var(var, _) => self.vars[var].expect("a definition dominates its uses"),
            ir::Value::Const(_, ir::Type::Ptr) => ty.pointer.const_zero(),
            ir::Value::Const(bits, ir::Type::F64) => {
                ty.word.const_int(bits).const_bitcast(ty.float)
            }
            ir::Value::Const(bits, int_type) => ty.get_llvm_type(int_type).const_int(bits),
            ir::Value::Address(symbol) => self.get_symbol_address(symbol),
        }
    }

    fn get_symbol_address(&self, symbol: Symbol) -> Value<'m> {
        let (context, module, pointer) =
            (self.context, self.context.module, self.context.ty.pointer);
        let get_global = |name, ty| module.get_or_declare_global(name, ty, Linkage::Hidden);
        let get_list = |name, size_class: u16| {
            let lists = get_global(name, pointer.array_type(SIZE_CLASS_COUNT));
            module.const_byte_offset(lists, size_of::<usize>() * usize::from(size_class))
        };
        match symbol {
            Symbol::String(id) => context.string_address(id),
            Symbol::StaticInstance(class) => context.static_instance(class),
            Symbol::FreeList(size_class) => get_list(FREE_LISTS_SYMBOL, size_class),
            Symbol::BufferList(size_class) => get_list(BUFFER_LISTS_SYMBOL, size_class),
            Symbol::AsciiStrings => {
                get_global(ASCII_STRINGS_SYMBOL, context.string_type().array_type(1 + 128))
            }
            Symbol::CharWindows => {
                let word_count = char_window::SLOT_COUNT * char_window::SLOT_SIZE / 8;
                get_global(char_window::SYMBOL, pointer.array_type(word_count))
            }
            Symbol::StackLimit => get_global(STACK_LIMIT_SYMBOL, pointer),
            Symbol::Data(index) => self.data_addresses[index as usize],
            Symbol::TransferBuffer => unreachable!("only the JIT has a transfer buffer"),
        }
    }

    fn translate_terminator(&self, terminator: &Terminator) {
        let (builder, context) = (&self.builder, self.context);
        match *terminator {
            Terminator::Jump { target, ref args } => {
                let (block, phis) = self.get_block_and_phis(target);
                for (&arg, phi) in args.iter().zip(phis) {
                    phi.add_incoming(self.get_value(arg), builder.current_block());
                }
                builder.br(*block);
            }
            Terminator::Branch { cond, then, otherwise, likelihood } => {
                let [then, otherwise] = [then, otherwise].map(|id| self.get_block(id));
                let branch = builder.cond_br(self.get_value(cond), then, otherwise);
                let weights = match likelihood {
                    Likelihood::Unknown => None,
                    Likelihood::Likely => Some(context.likely_weights),
                    Likelihood::VeryLikely => Some(context.very_likely_weights),
                };
                if let Some(weights) = weights.filter(|_| context.optimise) {
                    branch.set_metadata(MetadataKind::Profile, weights);
                }
            }
            Terminator::Switch { value, ref cases, default } => {
                let cases: Vec<_> =
                    cases.iter().map(|&(case, target)| (case, self.get_block(target))).collect();
                builder.switch(self.get_value(value), self.get_block(default), &cases);
            }
            Terminator::Return(ref values) => builder.ret(match values[..] {
                [first, second] => {
                    Some(builder.build_pair(self.get_value(first), self.get_value(second)))
                }
                _ => values.first().map(|&value| self.get_value(value)),
            }),
            Terminator::ForcedUnwind => self.emit_forced_unwind(),
            Terminator::Unreachable => builder.unreachable(),
        }
    }
}
