//! Tracks bounds of Integer values during lowering, so that a range check can be proven.
//!
//! A bound follows from a value's definition alone, so it holds wherever the value is used.

use foldhash::HashMap;
use mir_schema::mir::BinOp;
use ny_lir::{Const, Function, Op, Value};
use ny_semantics::IntegerRange;
use nyrt::builtins::Builtin;

#[derive(Default)]
pub struct IntegerRanges(HashMap<Value, IntegerRange>);

impl IntegerRanges {
    /// Returns bounds that hold whenever `value` is an Integer.
    pub fn get_range(&self, function: &Function, value: Value) -> IntegerRange {
        match function.constant(value) {
            Some(Const::Int(number)) => IntegerRange { min: number, max: number },
            _ => self.0.get(&value).copied().unwrap_or(IntegerRange::FULL),
        }
    }

    pub fn set_range(&mut self, value: Value, range: IntegerRange) {
        self.0.insert(value, range);
    }

    /// Records the bounds of `dst`, the result of `op` on `args`.
    pub fn record_definition(&mut self, function: &Function, op: Op, dst: Value, args: &[Value]) {
        let get_operand = |index: usize| self.get_range(function, args[index]);
        let range = match op {
            Op::Cast => Some(get_operand(0)),
            Op::Int(op) => compute_binary_range(op, get_operand(0), get_operand(1)),
            Op::Runtime(
                Builtin::ArrayLength
                | Builtin::StrLength
                | Builtin::MapSize
                | Builtin::BufferLength,
            ) => Some(IntegerRange { min: 0, max: i64::MAX }),
            _ => None,
        };
        self.0.extend(range.filter(|&range| range != IntegerRange::FULL).map(|range| (dst, range)));
    }
}

/// Returns `None` if the result may wrap around, or has no simple bounds.
fn compute_binary_range(op: BinOp, lhs: IntegerRange, rhs: IntegerRange) -> Option<IntegerRange> {
    let are_non_negative = lhs.min >= 0 && rhs.min >= 0;
    let (min, max) = match op {
        BinOp::Add => (lhs.min.checked_add(rhs.min)?, lhs.max.checked_add(rhs.max)?),
        BinOp::Sub => (lhs.min.checked_sub(rhs.max)?, lhs.max.checked_sub(rhs.min)?),
        BinOp::Mul if are_non_negative => {
            (lhs.min.checked_mul(rhs.min)?, lhs.max.checked_mul(rhs.max)?)
        }
        BinOp::Div if are_non_negative => (0, lhs.max / rhs.min.max(1)),
        BinOp::Rem if are_non_negative => (0, lhs.max.min((rhs.max - 1).max(0))),
        BinOp::Shr if lhs.min >= 0 => (0, lhs.max),
        BinOp::And => (0, [lhs, rhs].iter().filter(|it| it.min >= 0).map(|it| it.max).min()?),
        _ => return None,
    };
    Some(IntegerRange { min, max })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_contain_every_result() {
        let limits = [i64::MIN, -3, 0, 1, 7, 64, i64::MAX];
        let ranges = limits.iter().flat_map(|&min| limits.map(|max| IntegerRange { min, max }));
        let ranges: Vec<_> = ranges.filter(|range| range.min <= range.max).collect();
        let list_samples =
            |range: IntegerRange| limits.into_iter().filter(move |&it| range.contains(it));
        use BinOp::*;
        for op in [Add, Sub, Mul, Div, Rem, Shr, And] {
            for (&lhs, &rhs) in
                ranges.iter().flat_map(|lhs| ranges.iter().map(move |rhs| (lhs, rhs)))
            {
                let Some(range) = compute_binary_range(op, lhs, rhs) else { continue };
                for (a, b) in list_samples(lhs).flat_map(|a| list_samples(rhs).map(move |b| (a, b)))
                {
                    let result = op.evaluate_int(a, b);
                    assert!(
                        result.is_none_or(|it| range.contains(it)),
                        "{a} {op:?} {b}: {range:?}"
                    );
                }
            }
        }
    }
}
