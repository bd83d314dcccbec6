//! Infers the result types of operators. Each function also narrows the operands to the types for
//! which the operator succeeds.

use mir_schema::mir::{BinOp, CompareOp, UnOp};

use super::Solver;
use crate::infer::classes::{ClassMask, mask};
use crate::infer::signatures::{get_comparable_classes, get_operand_classes};
use crate::infer::ty::Ty;

fn get_arithmetic_result_classes(lhs: ClassMask, rhs: ClassMask) -> ClassMask {
    if lhs == 0 || rhs == 0 { 0 } else { (lhs & rhs & mask::INT) | ((lhs | rhs) & mask::FLOAT) }
}

impl Solver<'_> {
    pub(super) fn infer_unary(&mut self, op: UnOp, operand: &mut Ty) -> Ty {
        let accepted = match op {
            UnOp::Not => return Ty::BOOL,
            UnOp::Neg => mask::NUMBER,
            UnOp::BitNot => mask::INT,
        };
        *operand = Ty::from_bits(operand.bits() & accepted);
        *operand
    }

    pub(super) fn infer_binary(&mut self, op: BinOp, args: &mut [Ty]) -> Ty {
        let [lhs, rhs] = [args[0], args[1]].map(|arg| arg.bits() & get_operand_classes(op));
        if op != BinOp::Add || !args.iter().any(|arg| arg.may_be(mask::TEXT)) {
            args.copy_from_slice(&[Ty::from_bits(lhs), Ty::from_bits(rhs)]);
            return Ty::from_bits(get_arithmetic_result_classes(lhs, rhs));
        }
        for (index, other) in [(0, 1), (1, 0)] {
            if args[other].may_be(mask::TEXT) {
                self.mark_stringified(args[index]);
            } else {
                let numbers = if args[other].may_be(mask::NUMBER) { mask::NUMBER } else { 0 };
                args[index] = Ty::from_bits(args[index].bits() & (mask::TEXT | numbers));
            }
        }
        Ty::from_bits(mask::STRING | get_arithmetic_result_classes(lhs, rhs))
    }

    pub(super) fn infer_compare(&mut self, op: CompareOp, args: &mut [Ty]) -> Ty {
        if matches!(op, CompareOp::Eq | CompareOp::Ne) {
            return Ty::BOOL;
        }
        let common = get_comparable_classes(args[0]) & get_comparable_classes(args[1]);
        args.iter_mut().for_each(|arg| *arg = Ty::from_bits(arg.bits() & common));
        if common == 0 { Ty::NEVER } else { Ty::BOOL }
    }
}
