//! Constant folding.

use ny_lir::CompareOp;

use super::{BinaryOp, Condition, Op, Type, UnaryOp, Value};

/// Returns the result of `op`, whose type is `ty`, if it is a constant or one of `args`.
pub fn fold_operation(op: &Op, args: &[Value], ty: Type) -> Option<Value> {
    match (op, args) {
        (&Op::Unary(op), &[operand]) => fold_unary(op, operand.as_constant()?, ty),
        (_, [first, ..]) if first.ty() == Type::F64 => None,
        (&Op::Binary(op), &[left, right]) => fold_binary(op, left, right),
        (&Op::Compare(condition), &[left, right]) => {
            let (left, right) = (left.as_constant()?, right.as_constant()?);
            let result = match condition {
                Condition::Compare(CompareOp::Eq) => left == right,
                Condition::Compare(CompareOp::Ne) => left != right,
                Condition::UnsignedLess => left.cast_unsigned() < right.cast_unsigned(),
                Condition::Compare(_) => return None,
            };
            Some(ty.const_int(result.into()))
        }
        (Op::Select, &[cond, if_true, if_false]) => {
            Some(if cond.as_constant()? == 0 { if_false } else { if_true })
        }
        (Op::ElementAddress { .. }, &[base, Value::Const(0, _)]) => Some(base),
        _ => None,
    }
}

fn fold_unary(op: UnaryOp, bits: i64, ty: Type) -> Option<Value> {
    Some(ty.const_int(match op {
        UnaryOp::Not => !bits,
        UnaryOp::ZeroExtend | UnaryOp::Truncate => bits,
        UnaryOp::Reinterpret if ty != Type::Ptr || bits == 0 => bits,
        UnaryOp::IntToFloat => (bits as f64).to_bits().cast_signed(),
        _ => return None,
    }))
}

fn fold_binary(op: BinaryOp, left: Value, right: Value) -> Option<Value> {
    let ty = left.ty();
    let all_ones = ty.const_int(-1);
    Some(match (op, left.as_constant(), right.as_constant()) {
        (BinaryOp::Add, Some(left), Some(right)) => ty.const_int(left.wrapping_add(right)),
        (BinaryOp::And, Some(left), Some(right)) => ty.const_int(left & right),
        (BinaryOp::And | BinaryOp::Or, Some(_), None) => fold_binary(op, right, left)?,
        (BinaryOp::And, _, Some(0)) => right,
        (BinaryOp::And, ..) if right == all_ones => left,
        (BinaryOp::Or, _, Some(0)) => left,
        (BinaryOp::Or, ..) if right == all_ones => right,
        _ => return None,
    })
}
