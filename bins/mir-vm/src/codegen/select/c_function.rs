//! Calls of C functions, which the runtime makes on the interpreter's behalf.

use ny_lir::{CFunctionId, Repr, Value};
use nyrt::builtins::Builtin;

use super::{Operand, Selector, ValueOperands, const_operand};
use crate::opcodes as op;

impl Selector<'_> {
    pub(super) fn lower_c_call(&mut self, id: CFunctionId, args: &[Value]) -> ValueOperands {
        for &arg in args {
            self.emit_unary_runtime_call(Builtin::CQueueArgument, self.payload_operand(arg));
        }
        let result_type = self.program.metadata.c_functions[id.index()].result;
        let builtin = match Repr::from_c_result(result_type) {
            Repr::Float => Builtin::CCallFloat,
            Repr::Ref => Builtin::CCallString,
            _ => Builtin::CCallInt,
        };
        self.emit_unary_runtime_call(builtin, const_operand(id.0))
    }

    fn emit_unary_runtime_call(&mut self, builtin: Builtin, word: Operand) -> ValueOperands {
        self.emit_instruction(&op::Runtime1, &[const_operand(builtin.address() as u64), word])
    }
}
