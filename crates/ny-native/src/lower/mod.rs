//! Lowers LIR to NIR.
//!
//! Invariant: the runtime is the reference for each built-in's semantics. Cold code calls it
//! directly. Hot code first tries an inline fast path, which either returns the same result or
//! falls back without side effects.

mod arith;
mod array_allocation;
mod arrays;
mod body;
mod builtins;
mod c_function;
mod dereferenceable;
mod dynamic_operators;
mod errors;
mod free;
mod inline_records;
mod ir_builder;
mod maps;
mod objects;
mod operand;
mod operations;
mod runtime;
mod strings;

use ny_lir::{ErrorConvention, FuncId, Program, Repr, ValueInfo};
use nyrt::layout::{ClassId, HEADER_SIZE};

pub use body::{FunctionOptions, TAG_FIRST_LOOP_EXIT, lower_function};

use crate::ir::{Function, Helper, Type};
use ir_builder::IrBuilder;

/// The inputs that all functions of one program share.
#[derive(Clone, Copy)]
pub struct LoweringContext<'p> {
    pub program: &'p Program,
    /// If `false`, `Abort` functions return a status instead of unwinding the native stack.
    pub uses_unwinder: bool,
    /// If `true`, every function returns two words: its result's bits, then its tag or status.
    pub returns_words: bool,
    /// The classes that get a specialised free function.
    pub inline_free_classes: &'p [ClassId],
}

impl LoweringContext<'_> {
    pub fn get_error_convention(&self, function: FuncId) -> ErrorConvention {
        match self.program.functions[function].error_convention {
            ErrorConvention::Abort if !self.uses_unwinder => ErrorConvention::StatusReturn,
            convention => convention,
        }
    }

    /// Returns the result types of `function`. A `Dyn` is a payload and a tag. A `StatusReturn`
    /// function returns a status after its result; the tag of a `Dyn` doubles as the status. The
    /// status of an error is `TAG_RAISED`.
    pub fn get_result_types(&self, function: FuncId) -> impl Iterator<Item = Type> + use<> {
        let result = self.program.functions[function].result;
        let result = if self.returns_words { Some(Repr::Dyn) } else { result };
        let has_second_word = result == Some(Repr::Dyn)
            || self.get_error_convention(function) == ErrorConvention::StatusReturn;
        result.map(Type::from_repr).into_iter().chain(has_second_word.then_some(Type::I64))
    }

    pub fn get_instance_size(&self, class: ClassId) -> usize {
        let classes = &self.program.metadata.classes;
        class.user_index().map_or(HEADER_SIZE, |index| classes[index].size as usize)
    }

    /// Returns the type of the slot of `class` at byte `offset`.
    fn get_slot_type(&self, class: ClassId, offset: u32) -> Option<ValueInfo> {
        let class = class.user_index()?;
        let slots = &self.program.metadata.classes[class].slots;
        let index = slots.binary_search_by_key(&offset, |slot| slot.offset).ok()?;
        Some(self.program.slots[class][index])
    }
}

pub fn lower_helper(context: &LoweringContext<'_>, helper: Helper) -> Function {
    let builder = IrBuilder::new(context);
    match helper {
        Helper::Refcount { op, is_tagged } => builder.emit_refcount_helper(op, is_tagged),
        Helper::Free(class) => builder.emit_free_helper(class),
        Helper::Raise { kind, unwinds } => builder.emit_raise_helper(kind, unwinds),
    }
    builder.finish()
}
