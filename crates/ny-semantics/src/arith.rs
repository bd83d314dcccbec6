//! Arithmetic operations whose edge cases the language defines.

use core::cmp::Ordering;

/// Every Integer of a smaller magnitude converts to a Float exactly, and no other Integer converts
/// to a Float of a smaller magnitude.
pub const EXACT_FLOAT_LIMIT: u64 = 1 << f64::MANTISSA_DIGITS;

/// The bit pattern of the positive quiet NaN with an empty payload.
pub const CANONICAL_NAN_BITS: u64 = 0x7ff8_0000_0000_0000;

/// Returns `dividend / divisor` truncated toward zero, or `None` if `divisor` is zero.
/// `i64::MIN / -1` wraps.
#[inline]
pub const fn divide_int(dividend: i64, divisor: i64) -> Option<i64> {
    if divisor == 0 { None } else { Some(dividend.wrapping_div(divisor)) }
}

/// Returns `dividend % divisor` with the sign of `dividend`, or `None` if `divisor` is zero.
/// `i64::MIN % -1` is 0.
#[inline]
pub const fn compute_int_remainder(dividend: i64, divisor: i64) -> Option<i64> {
    if divisor == 0 { None } else { Some(dividend.wrapping_rem(divisor)) }
}

/// Returns `value << (count & 63)`.
#[inline]
pub const fn shift_int_left(value: i64, count: i64) -> i64 {
    value.wrapping_shl(count as u32)
}

/// Returns `value >> (count & 63)`, as an arithmetic shift.
#[inline]
pub const fn shift_int_right(value: i64, count: i64) -> i64 {
    value.wrapping_shr(count as u32)
}

/// Compares `int` with `float` exactly. Returns `None` if `float` is NaN.
#[inline]
pub fn compare_int_to_float(int: i64, float: f64) -> Option<Ordering> {
    // Rounding is monotonic, so it can only turn an inequality into a tie.
    Some((int as f64).partial_cmp(&float)?.then_with(|| i128::from(int).cmp(&(float as i128))))
}

/// IEEE 754 `minimumNumber`: `-0.0` is less than `0.0`, and the result is NaN only if both are.
#[inline]
pub const fn select_min_float(a: f64, b: f64) -> f64 {
    if a == b {
        f64::from_bits(a.to_bits() | b.to_bits())
    } else if a < b || b.is_nan() {
        a
    } else {
        b
    }
}

/// IEEE 754 `maximumNumber`: `0.0` is greater than `-0.0`, and the result is NaN only if both are.
#[inline]
pub const fn select_max_float(a: f64, b: f64) -> f64 {
    if a == b {
        f64::from_bits(a.to_bits() & b.to_bits())
    } else if a > b || b.is_nan() {
        a
    } else {
        b
    }
}

/// Returns C's `fmod(dividend, divisor)`, which is NaN if `divisor` is zero.
#[inline]
pub const fn compute_float_remainder(dividend: f64, divisor: f64) -> f64 {
    dividend % divisor
}

/// Returns `true` if `int` and `float` are exactly the same number.
#[inline]
pub const fn int_equals_float(int: i64, float: f64) -> bool {
    // The cast to `i64` saturates, which would make 2^63 equal to `i64::MAX`.
    int as f64 == float && float as i64 == int && float != -(i64::MIN as f64)
}

/// Replaces any NaN with the canonical one. Call it before exposing a Float's bits, because the
/// sign and payload of a NaN depend on how it was computed.
#[inline]
pub const fn canonicalize_nan(value: f64) -> f64 {
    if value.is_nan() { f64::from_bits(CANONICAL_NAN_BITS) } else { value }
}
