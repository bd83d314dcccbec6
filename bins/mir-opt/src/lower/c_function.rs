//! Lowers the call of a C function, whose arguments its synthetic function has checked.

use ny_lir::cfg::Values;
use ny_lir::{CFunctionId, Const, Op, Repr};

use super::emit::{Emitter, TypedValue};
use crate::infer::{Ty, mask};

impl Emitter<'_, '_> {
    /// `args` are the constant index of the function, then its arguments.
    pub fn emit_c_call(&mut self, args: &[TypedValue]) -> TypedValue {
        let Some(Const::Int(index)) = self.builder.constant(args[0].value) else {
            unreachable!("the index of a C function is a constant");
        };
        let function = self.cx.tables.metadata.c_functions[index as usize].clone();
        let operands = function.params.iter().zip(&args[1..]).map(|(&c_type, &arg)| {
            let repr = Repr::from_c_parameter(c_type);
            let classes = match repr {
                Repr::Bool => mask::BOOL,
                Repr::Float => mask::NUMBER,
                Repr::Ref => mask::OBJECT | mask::TEXT,
                _ => mask::INT,
            };
            let ty = self.cx.query.types.restrict_to_classes(arg.ty, classes);
            match repr {
                Repr::Float => self.emit_to_float(TypedValue { ty, ..arg }),
                _ => self.coerce_value(TypedValue { ty, ..arg }, repr),
            }
        });
        let operands: Values = operands.collect();
        let result = match Repr::from_c_result(function.result) {
            Repr::Float => Ty::FLOAT,
            Repr::Ref => self.cx.query.types.join(Ty::STRING, Ty::NULL),
            _ => Ty::INT,
        };
        self.emit_value(Op::CallC(CFunctionId(index as u32)), &operands, result, true)
    }
}
