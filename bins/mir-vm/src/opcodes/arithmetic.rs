//! Arithmetic and comparison of unboxed numbers.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use ny_semantics::arith;

use super::prelude::*;

/// The outcomes of a comparison, as bits. A mask of them defines a predicate.
pub mod outcome {
    pub const LESS: u32 = 1;
    pub const EQUAL: u32 = 2;
    pub const GREATER: u32 = 4;
    pub const UNORDERED: u32 = 8;
}

#[inline(always)]
pub(super) fn matches_outcome(outcome_mask: u32, ordering: Option<Ordering>) -> bool {
    outcome_mask >> ordering.map_or(3, |ordering| ordering as i32 + 1) & 1 != 0
}

/// The tags of Ints and Floats differ only in the lowest bit.
#[inline(always)]
pub(super) fn is_number(tag: u64) -> bool {
    tag | 1 == TAG_FLOAT
}

/// Branchless, because the order of Ints and Floats in mixed data is unpredictable.
#[inline(always)]
pub(super) fn to_float(number: Value) -> f64 {
    let converted = (number.payload.cast_signed() as f64).to_bits();
    f64::from_bits(select_unpredictable(number.tag == TAG_INT, converted, number.payload))
}

/// Divides by a constant of at least 2 with a multiply (Granlund and Montgomery,
/// "Division by Invariant Integers using Multiplication", figure 5.2).
#[derive(Clone, Copy)]
pub struct Reciprocal {
    pub factor: i64,
    pub shift: u32,
}

impl Reciprocal {
    pub fn new(divisor: i64) -> Option<Self> {
        (divisor >= 2).then(|| {
            let shift = (divisor - 1).ilog2();
            Self { factor: ((1_u128 << (64 + shift)) / divisor as u128 + 1) as i64, shift }
        })
    }

    #[inline(always)]
    fn divide(self, a: i64) -> i64 {
        let high = ((i128::from(a) * i128::from(self.factor)) >> 64) as i64;
        high.wrapping_add(a).wrapping_shr(self.shift).wrapping_sub(a >> 63)
    }
}

#[inline(always)]
fn check_division(m: &Machine, result: Option<i64>) -> Result<i64, ControlTransfer> {
    if let Some(result) = result {
        return Ok(result);
    }
    m.enter_slow_path()?;
    // SAFETY: bytecode runs on the thread that holds the runtime.
    unsafe { abi::ny_division_by_zero() };
    Err(ControlTransfer::Raise)
}

opcodes! { m;
    IntAdd(a: RegOrAcc<i64>, b: AnyMode<i64>) -> Out<i64>, swapped: IntAdd, is_pure: true {
        Ok(a.wrapping_add(b))
    }
    IntSub(a: AnyMode<i64>, b: RegOrAcc<i64>) -> Out<i64> { Ok(a.wrapping_sub(b)) }
    IntMul(a: RegOrAcc<i64>, b: AnyMode<i64>) -> Out<i64>, swapped: IntMul { Ok(a.wrapping_mul(b)) }
    IntDiv(a: RegOrAcc<i64>, b: RegOrAcc<i64>) -> Out<i64> {
        check_division(m, arith::divide_int(a, b))
    }
    IntRem(a: RegOrAcc<i64>, b: RegOrAcc<i64>) -> Out<i64> {
        check_division(m, arith::compute_int_remainder(a, b))
    }
    DivConst(a: RegOrAcc<i64>, factor: Imm64<i64>, shift: Imm32) -> Out<i64> {
        Ok(Reciprocal { factor, shift }.divide(a))
    }
    RemConst(a: RegOrAcc<i64>, factor: Imm64<i64>, shift: Imm32, divisor: Imm64<i64>) -> Out<i64> {
        Ok(a.wrapping_sub(Reciprocal { factor, shift }.divide(a).wrapping_mul(divisor)))
    }
    /// Divides by `1 << shift`. `mask` is `(1 << shift) - 1`.
    DivPower(a: RegOrAcc<i64>, mask: Imm64<i64>, shift: Imm32) -> Out<i64> {
        Ok(a.wrapping_add(a >> 63 & mask).wrapping_shr(shift))
    }
    RemPower(a: RegOrAcc<i64>, mask: Imm64<i64>) -> Out<i64> {
        let bias = a >> 63 & mask;
        Ok((a.wrapping_add(bias) & mask).wrapping_sub(bias))
    }
    IntAnd(a: RegOrAcc<i64>, b: AnyMode<i64>) -> Out<i64>, swapped: IntAnd { Ok(a & b) }
    IntOr(a: RegOrAcc<i64>, b: AnyMode<i64>) -> Out<i64>, swapped: IntOr { Ok(a | b) }
    IntXor(a: RegOrAcc<i64>, b: AnyMode<i64>) -> Out<i64>, swapped: IntXor { Ok(a ^ b) }
    IntShl(a: RegOrAcc<i64>, b: AnyMode<i64>) -> Out<i64> { Ok(arith::shift_int_left(a, b)) }
    IntShr(a: RegOrAcc<i64>, b: AnyMode<i64>) -> Out<i64> { Ok(arith::shift_int_right(a, b)) }
    IntAbs(a: RegOrAcc<i64>) -> Out<i64> { Ok(a.wrapping_abs()) }
    IntMin(a: RegOrAcc<i64>, b: RegOrImm<i64>) -> Out<i64> { Ok(a.min(b)) }
    IntMax(a: RegOrAcc<i64>, b: RegOrImm<i64>) -> Out<i64> { Ok(a.max(b)) }
    IntCompare(a: RegOrAcc<i64>, b: RegOrImm<i64>, outcome_mask: Imm32) -> Out<bool>,
    is_pure: true {
        Ok(matches_outcome(outcome_mask, Some(a.cmp(&b))))
    }

    FloatAdd(a: RegOrAcc<f64>, b: AnyMode<f64>) -> Out<f64>, swapped: FloatAdd { Ok(a + b) }
    FloatSub(a: AnyMode<f64>, b: RegOrAcc<f64>) -> Out<f64> { Ok(a - b) }
    FloatMul(a: RegOrAcc<f64>, b: AnyMode<f64>) -> Out<f64>, swapped: FloatMul { Ok(a * b) }
    FloatDiv(a: AnyMode<f64>, b: AnyMode<f64>) -> Out<f64> { Ok(a / b) }
    FloatNeg(a: RegOrAcc<f64>) -> Out<f64> { Ok(-a) }
    FloatAbs(a: RegOrAcc<f64>) -> Out<f64> { Ok(a.abs()) }
    FloatSqrt(a: RegOrAcc<f64>) -> Out<f64> { Ok(a.sqrt()) }
    FloatCompare(a: RegOrAcc<f64>, b: RegOrImm<f64>, outcome_mask: Imm32) -> Out<bool>,
    is_pure: true {
        Ok(matches_outcome(outcome_mask, a.partial_cmp(&b)))
    }
    IntToFloat(a: RegOrAcc<i64>) -> Out<f64> { Ok(a as f64) }
    NumberToFloat(a: Dyn) -> Out<f64> { Ok(to_float(a)) }
}

#[cfg(test)]
mod tests {
    use super::Reciprocal;

    #[test]
    fn reciprocal_division_matches_integer_division() {
        let near_powers_of_two =
            (0..64).flat_map(|power| [-1, 0, 1].map(|delta| (1_i64 << power).wrapping_add(delta)));
        let scattered =
            (1..200).map(|step: i64| step.wrapping_mul(0x5851_f42d_4c95_7f2d) >> (step % 60));
        let numbers: Vec<i64> = near_powers_of_two.chain(scattered).chain(0..40).collect();
        for &divisor in &numbers {
            let Some(reciprocal) = Reciprocal::new(divisor) else {
                assert!(divisor < 2);
                continue;
            };
            let last_multiple = i64::MAX - i64::MAX % divisor;
            for &a in numbers.iter().chain(&[last_multiple, last_multiple - 1]) {
                for a in [a, a.wrapping_neg()] {
                    assert_eq!(reciprocal.divide(a), a / divisor, "{a} / {divisor}");
                }
            }
        }
    }
}
