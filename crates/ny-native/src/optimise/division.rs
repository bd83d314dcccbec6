//! Replaces the division of a small non-negative integer by a constant with a multiplication and a
//! shift. A signed division needs a 128-bit product and a correction for the sign.

use ny_lir::id::{IdVec, filled_table};

use crate::ir::{BinaryOp, Function, Inst, LoadFact, Op, Type, UnaryOp, Value, Var};

/// The width of a value that may be negative.
const UNKNOWN_WIDTH: u32 = u64::BITS;
/// The product of a dividend of this many bits and its multiplier fits in a positive `I64`.
const MAX_DIVIDEND_WIDTH: u32 = 31;

/// An upper bound on the number of significant bits of each variable.
type Widths = IdVec<Var, u32>;

pub fn reduce_divisions(function: &mut Function) {
    let mut widths: Widths = filled_table(function.var_types.len(), UNKNOWN_WIDTH);
    for &id in &function.reverse_postorder {
        let insts = &mut function.blocks[id].insts;
        let mut index = 0;
        while let Some(inst) = insts.get(index) {
            if let [result] = inst.results[..] {
                widths[result] = compute_width(inst, &widths);
            }
            let replacement = expand_division(inst, &widths, &mut function.var_types);
            let inst_count = replacement.as_ref().map_or(1, Vec::len);
            if let Some(replacement) = replacement {
                insts.splice(index..=index, replacement);
            }
            index += inst_count;
        }
    }
}

fn get_width(value: Value, widths: &Widths) -> u32 {
    match value {
        Value::Var(var, _) => widths[var],
        Value::Const(bits, _) => bits.cast_unsigned().bit_width(),
        Value::Address(_) => UNKNOWN_WIDTH,
    }
}

fn compute_width(inst: &Inst, widths: &Widths) -> u32 {
    let get_arg_width = |index: usize| get_width(inst.args[index], widths);
    let is_word = inst.args.last().is_some_and(|arg| arg.ty() == Type::I64);
    match inst.op {
        Op::Load(_, LoadFact::Range { end, .. }) => (end - 1).cast_unsigned().bit_width(),
        Op::Unary(UnaryOp::ZeroExtend) => get_arg_width(0).min(inst.args[0].ty().bit_count()),
        Op::Select if is_word => get_arg_width(1).max(get_arg_width(2)),
        Op::Binary(op) if is_word => {
            let (left, right) = (get_arg_width(0), get_arg_width(1));
            let constant = inst.args[1].as_constant().filter(|_| left < UNKNOWN_WIDTH);
            match (op, constant) {
                (BinaryOp::And, _) => left.min(right),
                (BinaryOp::Or | BinaryOp::Xor | BinaryOp::Min | BinaryOp::Max, _) => {
                    left.max(right)
                }
                (BinaryOp::Add, _) => (left.max(right) + 1).min(UNKNOWN_WIDTH),
                (BinaryOp::Mul, _) => (left + right).min(UNKNOWN_WIDTH),
                (BinaryOp::Shr, Some(amount)) => left.saturating_sub(amount as u32),
                (BinaryOp::Div, Some(1..)) => left,
                (BinaryOp::Rem, _) if left < UNKNOWN_WIDTH => left.min(right),
                _ => UNKNOWN_WIDTH,
            }
        }
        _ => UNKNOWN_WIDTH,
    }
}

/// Returns the multiplier and the shift amount that divide any `width`-bit number by `divisor`
/// (Granlund and Montgomery, 1994, theorem 4.2).
fn compute_reciprocal(divisor: u64, width: u32) -> (i64, i64) {
    let shift = width + (divisor - 1).bit_width();
    ((1u64 << shift).div_ceil(divisor).cast_signed(), shift.into())
}

fn expand_division(
    inst: &Inst,
    widths: &Widths,
    var_types: &mut IdVec<Var, Type>,
) -> Option<Vec<Inst>> {
    let (Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem)), &[dividend, divisor_value]) =
        (&inst.op, &inst.args[..])
    else {
        return None;
    };
    let Value::Const(divisor @ 1..0x8000_0000, Type::I64) = divisor_value else { return None };
    let width = Some(get_width(dividend, widths)).filter(|&width| width <= MAX_DIVIDEND_WIDTH)?;
    let (multiplier, shift) = compute_reciprocal(divisor.cast_unsigned(), width);
    let mut insts = Vec::new();
    let mut append_binary = |op, left, right| {
        let result = var_types.push_and_get_key(Type::I64);
        let (args, results) = ([left, right].into(), [result].into());
        insts.push(Inst { op: Op::Binary(op), args, results, source_loc: inst.source_loc });
        Value::Var(result, Type::I64)
    };
    let product = append_binary(BinaryOp::Mul, dividend, Type::I64.const_int(multiplier));
    let quotient = append_binary(BinaryOp::Shr, product, Type::I64.const_int(shift));
    if *op == BinaryOp::Rem {
        let multiple = append_binary(BinaryOp::Mul, quotient, divisor_value);
        append_binary(BinaryOp::Sub, dividend, multiple);
    }
    insts.last_mut()?.results = inst.results.clone();
    Some(insts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reciprocals_divide_the_extreme_dividends_exactly() {
        for divisor in (1..2000).chain([65_535, 65_537, 1_000_003, (1 << 31) - 1]) {
            for width in 0..=MAX_DIVIDEND_WIDTH {
                let (multiplier, shift) = compute_reciprocal(divisor as u64, width);
                let largest = (1i64 << width) - 1;
                let multiple = largest / divisor * divisor;
                for dividend in [0, largest, multiple, (multiple - 1).max(0)] {
                    assert_eq!((dividend * multiplier) >> shift, dividend / divisor);
                }
            }
        }
    }
}
