//! Replaces a generic operator with a typed one, once inlining, jump threading or a dominating test
//! has shown that both operands are numbers with known tags.

use mir_schema::mir::{BinOp, CompareOp};
use ny_lir::{Inst, OnError, Op, Operator, Repr, TagSet, Value, ValueInfo, Values};
use nyrt::builtins::Builtin;

use super::Simplifier;

impl Simplifier<'_, '_> {
    /// Returns `true` if `inst`, a call of `builtin`, was rewritten.
    pub fn specialise_operator(&mut self, builtin: Builtin, inst: &mut Inst) -> bool {
        let operator = match builtin {
            Builtin::Equal => Some(Operator::Comparison(CompareOp::Eq)),
            _ => Operator::from_builtin(builtin),
        };
        let (Some(operator), Some(dst), &[lhs, rhs]) = (operator, inst.dst, &inst.args[..]) else {
            return false;
        };
        let tags = [lhs, rhs].map(|operand| self.function.tags(operand));
        let (op, info) = match (operator, tags) {
            // A division would need an error edge before the cast of its result.
            (Operator::Arithmetic(BinOp::Div | BinOp::Rem), [TagSet::INT, TagSet::INT]) => {
                return false;
            }
            (Operator::Arithmetic(op), [TagSet::INT, TagSet::INT]) => {
                (Op::Int(op), ValueInfo::new(Repr::Int, TagSet::INT))
            }
            (
                Operator::Comparison(op),
                [TagSet::INT, TagSet::INT] | [TagSet::FLOAT, TagSet::FLOAT],
            ) => (Op::Compare(op), ValueInfo::new(Repr::Bool, TagSet::BOOL)),
            (
                Operator::Arithmetic(op),
                [TagSet::INT | TagSet::FLOAT, TagSet::INT | TagSet::FLOAT],
            ) if operator.has_float_instruction() => {
                (Op::Float(op), ValueInfo::new(Repr::Float, TagSet::FLOAT))
            }
            _ => return false,
        };
        let repr = self.function.repr(dst);
        if repr != Repr::Dyn && repr != info.repr {
            return false;
        }
        let as_float = matches!(op, Op::Float(_));
        let args = [lhs, rhs].map(|operand| self.emit_unboxed_number(operand, as_float, inst));
        let result = self.emit_value(op, &args, info, inst.source_loc);
        (inst.op, inst.args, inst.on_error) = (Op::Cast, Values::from([result]), OnError::Never);
        self.function.values[dst] = ValueInfo { repr, ..info };
        true
    }

    /// Returns the payload of `number`, converted to a Float if `as_float` is set.
    fn emit_unboxed_number(&mut self, number: Value, as_float: bool, user: &Inst) -> Value {
        let float = ValueInfo::new(Repr::Float, TagSet::FLOAT);
        if self.function.tags(number) == TagSet::FLOAT {
            return self.emit_value(Op::Cast, &[number], float, user.source_loc);
        }
        let int = ValueInfo::new(Repr::Int, TagSet::INT);
        let payload = self.emit_value(Op::Cast, &[number], int, user.source_loc);
        if as_float {
            self.emit_value(Op::ToFloat, &[payload], float, user.source_loc)
        } else {
            payload
        }
    }
}
