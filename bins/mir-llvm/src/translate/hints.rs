//! Pseudo-calls that convey facts to LLVM's optimiser.
//!
//! Invariant: [`erase_hints`] runs before instruction selection, so they have no run-time cost.

use super::function::FunctionTranslator;
use super::module_context::MemoryEffects;
use crate::llvm::{Linkage, Module, Value};
use ny_native::ir::MemoryRegion;

#[derive(Clone, Copy)]
pub enum OptimiserHint {
    /// Reads all memory. It precedes each runtime call whose TBAA tag covers only the call's
    /// writes: loads may then move across the call, but stores may not.
    ReadBarrier,
    /// Writes the memory of its TBAA tag. It follows a runtime call that writes a second region.
    Clobber,
    /// Returns its argument with a `dereferenceable` attribute, so that LLVM can hoist loads
    /// through the pointer out of a loop even when a check guards them.
    Dereferenceable,
}

impl OptimiserHint {
    fn symbol(self) -> &'static str {
        match self {
            OptimiserHint::ReadBarrier => "ny.observe",
            OptimiserHint::Clobber => "ny.clobber",
            OptimiserHint::Dereferenceable => "ny.readable",
        }
    }
}

pub fn erase_hints(module: &mut Module) {
    for hint in [OptimiserHint::ReadBarrier, OptimiserHint::Clobber, OptimiserHint::Dereferenceable]
    {
        module.erase_calls(hint.symbol());
    }
}

impl<'m> FunctionTranslator<'_, 'm> {
    pub fn emit_read_barrier(&self) {
        self.emit_hint(OptimiserHint::ReadBarrier, &[], MemoryEffects::READS_ALL);
    }

    pub fn emit_clobber(&self, region: MemoryRegion) {
        self.attach_region(
            self.emit_hint(OptimiserHint::Clobber, &[], MemoryEffects::ALL).value(),
            region,
        );
    }

    pub fn mark_dereferenceable(&self, object: Value<'m>, bytes: u32) -> Value<'m> {
        let module = self.context.module;
        let call = self.emit_hint(OptimiserHint::Dereferenceable, &[object], MemoryEffects::NONE);
        call.add_return_attribute(module.create_enum_attribute("dereferenceable", bytes.into()));
        call.add_return_attribute(module.create_enum_attribute("align", 8)).value()
    }

    fn emit_hint(
        &self,
        hint: OptimiserHint,
        args: &[Value<'m>],
        memory: MemoryEffects,
    ) -> crate::llvm::Call<'m> {
        let (context, module) = (self.context, self.context.module);
        let function = module.find_function(hint.symbol()).unwrap_or_else(|| {
            let params: Vec<_> = args.iter().map(|arg| arg.ty()).collect();
            let result = params.first().copied().unwrap_or(context.ty.void);
            let function = module.add_function(hint.symbol(), &params, result, Linkage::Hidden);
            context.add_attributes(function, &["nounwind", "willreturn"]);
            function.add_attribute(context.create_memory_attribute(memory));
            function.add_attribute(module.create_string_attribute("call-inline-cost", "0"));
            function
        });
        self.builder.call(function, args)
    }
}
