//! Calls into the runtime, annotated with their memory effects.

use super::errors::{ErrorSource, InstLowering};
use super::ir_builder::IrBuilder;
use super::operand::{Operand, Scalars};
use crate::ir::{BlockId, Call, CallFrequency, Callee, MemoryRegion, RuntimeFunction, Type};
use ny_lir::{Const, TagSet};
use nyrt::builtins::{Builtin, Effects, Param, Signature};
use nyrt::layout::{ClassId, TAG_RAISED};

/// The result types of a function that returns the runtime's `Value`.
pub const TAGGED_RESULT: &[Type] = &[Type::I64, Type::I64];

/// Returns a call of `callee`, which writes only the runtime's own state.
pub fn create_runtime_call(callee: Callee, frequency: CallFrequency) -> Call {
    Call { frequency, written_region: MemoryRegion::RuntimeState, ..Call::new(callee) }
}

impl IrBuilder<'_> {
    /// Calls `builtin` and returns its raw result, whose tag may be `TAG_RAISED`.
    pub fn call_builtin(
        &self,
        builtin: Builtin,
        args: &[Operand],
        frequency: CallFrequency,
    ) -> Operand {
        let signature = builtin.signature();
        let mut words = Scalars::new();
        for (param, &arg) in signature.params.iter().zip(args) {
            words.push(self.emit_payload(arg));
            words.extend(param.is_dyn().then(|| self.emit_tag(arg)));
        }
        let call = Call {
            frequency,
            written_region: match self.context.program.callback_hook {
                Some(_) if signature.effects.contains(Effects::SUSPENDS) => MemoryRegion::AllMemory,
                _ => compute_written_region(signature, args),
            },
            written_arrays: compute_written_arrays(signature, args),
            ..Call::new(Callee::Runtime(RuntimeFunction::Builtin(builtin)))
        };
        let results = self.call(call, &words, TAGGED_RESULT);
        Operand::tagged(results[0], results[1])
    }
}

impl InstLowering<'_> {
    /// Calls `builtin`, and takes the instruction's error edge if it raises.
    pub fn emit_builtin_call(
        &self,
        builtin: Builtin,
        args: &[Operand],
        frequency: CallFrequency,
    ) -> Option<Operand> {
        let result = self.call_builtin(builtin, args, frequency);
        if self.may_raise() && builtin.signature().effects.contains(Effects::RAISES) {
            self.emit_check(
                self.icmp_ne_const(self.emit_tag(result), TAG_RAISED),
                ErrorSource::Pending,
            );
        }
        self.convert_to_result(result)
    }

    /// Emits `emit_fast_path`, which branches to its block argument to fall back to `builtin`.
    pub fn emit_fast_path_with_fallback(
        &self,
        builtin: Builtin,
        args: &[Operand],
        frequency: CallFrequency,
        emit_fast_path: impl FnOnce(BlockId) -> Option<Operand>,
    ) -> Option<Operand> {
        let null = self.emit_constant(Const::Null);
        self.emit_optional_diamond(
            |slow_path| self.convert_to_result(emit_fast_path(slow_path).unwrap_or(null)),
            || self.emit_builtin_call(builtin, args, frequency),
        )
    }
}

fn compute_written_region(signature: &Signature, args: &[Operand]) -> MemoryRegion {
    let may_access_slots = signature.params.iter().zip(args).any(|(param, arg)| match param {
        // Converting a box to a string may call user code.
        Param::Text | Param::OwnedText => arg.may_be(TagSet::BOX),
        Param::Ref => true,
        _ => false,
    });
    if may_access_slots { MemoryRegion::AllMemory } else { MemoryRegion::RuntimeState }
}

fn compute_written_arrays(signature: &Signature, args: &[Operand]) -> Option<MemoryRegion> {
    match signature
        .params
        .first()
        .filter(|_| signature.effects.contains(Effects::WRITES_CONTENT))?
    {
        Param::Object(ClassId::MAP) => None,
        Param::Object(ClassId::ARRAY) => Some(MemoryRegion::Arrays(args[0].alias_class)),
        _ => Some(MemoryRegion::Arrays(None)),
    }
}
