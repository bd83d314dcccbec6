//! MathBox, and the methods of numbers and global functions that share its entries.

use super::prelude::*;
use ny_semantics::arith::{select_max_float, select_min_float};

struct Math;

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for Math {
    const CLASS: ClassId = ClassId::MATH;
}

entries! {
    /// A MathBox. The global `Math` is a predefined instance.
    MathNew: Constructor("MathBox") [] () -> [Object(ClassId::MATH)] FRESH = Native::new(Math);
    /// The number pi.
    Pi: Stateless(MATH) ["getPi" "pi"] () -> [Float] = std::f64::consts::PI;
    /// The base of natural logarithms.
    Euler: Stateless(MATH) ["getE"] () -> [Float] = std::f64::consts::E;

    /// The absolute value. The minimum Integer wraps to itself.
    AbsInt: Global ["abs"], Stateless(MATH) ["abs"], Method(INT) ["abs"] (x: Int) -> [Int]
        = x.wrapping_abs();
    /// The absolute value.
    AbsFloat: Global ["abs"], Stateless(MATH) ["abs"], Method(FLOAT) ["abs"] (x: Float) -> [Float]
        = x.abs();
    /// The absolute value. It has the type of the argument.
    Abs: Global ["abs"], Stateless(MATH) ["abs"] (x: Numeric) -> [Int, Float] = match x.as_int() {
        Some(x) => Owned::from(x.wrapping_abs()),
        None => Owned::from(to_float(x).abs()),
    };

    /// The lesser number. It is an Integer if both are, and otherwise a Float.
    MinInt: Global ["min"], Stateless(MATH) ["min"], Method(INT) ["min"] (a: Int, b: Int) -> [Int]
        = a.min(b);
    /// The lesser number. `-0.0` is less than `0.0`, and one NaN is ignored.
    MinFloat: Global ["min"], Stateless(MATH) ["min"], Method(FLOAT) ["min"] (a: Float, b: Number)
        -> [Float] = select_min_float(a, b);
    /// The lesser number.
    MinIntFloat: Global ["min"], Stateless(MATH) ["min"], Method(INT) ["min"] (a: Number, b: Float)
        -> [Float] = select_min_float(a, b);
    /// The lesser number.
    Min: Global ["min"], Stateless(MATH) ["min"] (a: Numeric, b: Numeric) -> [Int, Float]
        = apply_numeric_operation(a, b, i64::min, select_min_float);
    /// The lesser number.
    IntMin: Method(INT) ["min"] (a: Int, b: Numeric) -> [Int, Float]
        = apply_numeric_operation(&Owned::from(a), b, i64::min, select_min_float);

    /// The greater number. It is an Integer if both are, and otherwise a Float.
    MaxInt: Global ["max"], Stateless(MATH) ["max"], Method(INT) ["max"] (a: Int, b: Int) -> [Int]
        = a.max(b);
    /// The greater number. `0.0` is greater than `-0.0`, and one NaN is ignored.
    MaxFloat: Global ["max"], Stateless(MATH) ["max"], Method(FLOAT) ["max"] (a: Float, b: Number)
        -> [Float] = select_max_float(a, b);
    /// The greater number.
    MaxIntFloat: Global ["max"], Stateless(MATH) ["max"], Method(INT) ["max"] (a: Number, b: Float)
        -> [Float] = select_max_float(a, b);
    /// The greater number.
    Max: Global ["max"], Stateless(MATH) ["max"] (a: Numeric, b: Numeric) -> [Int, Float]
        = apply_numeric_operation(a, b, i64::max, select_max_float);
    /// The greater number.
    IntMax: Method(INT) ["max"] (a: Int, b: Numeric) -> [Int, Float]
        = apply_numeric_operation(&Owned::from(a), b, i64::max, select_max_float);

    /// The greatest Integer that is not above `x`.
    FloorFloat: Stateless(MATH) ["floor"], Method(FLOAT) ["floor"] (x: Float) -> [Int]
        = x.floor() as i64;
    /// The greatest Integer that is not above `x`.
    Floor: Stateless(MATH) ["floor"] (x: Numeric) -> [Int] = round_to_integer(x, f64::floor);
    /// The least Integer that is not below `x`.
    CeilFloat: Stateless(MATH) ["ceil"], Method(FLOAT) ["ceil"] (x: Float) -> [Int]
        = x.ceil() as i64;
    /// The least Integer that is not below `x`.
    Ceil: Stateless(MATH) ["ceil"] (x: Numeric) -> [Int] = round_to_integer(x, f64::ceil);
    /// The nearest Integer. Ties round away from zero.
    RoundFloat: Stateless(MATH) ["round"], Method(FLOAT) ["round"] (x: Float) -> [Int]
        = x.round() as i64;
    /// The nearest Integer. Ties round away from zero.
    Round: Stateless(MATH) ["round"] (x: Numeric) -> [Int] = round_to_integer(x, f64::round);

    /// The square root; NaN for a negative number.
    Sqrt: Global ["sqrt"], Stateless(MATH) ["sqrt"], Method(FLOAT) ["sqrt"] (x: Number) -> [Float]
        = x.sqrt();
    /// The sine of an angle in radians.
    Sin: Global ["sin"], Stateless(MATH) ["sin"], Method(FLOAT) ["sin"] (x: Number) -> [Float]
        = x.sin();
    /// The cosine of an angle in radians.
    Cos: Global ["cos"], Stateless(MATH) ["cos"], Method(FLOAT) ["cos"] (x: Number) -> [Float]
        = x.cos();
    /// The tangent of an angle in radians.
    Tan: Stateless(MATH) ["tan"], Method(FLOAT) ["tan"] (x: Number) -> [Float]
        = x.tan();
    /// `e` to the power `x`.
    Exp: Stateless(MATH) ["exp"], Method(FLOAT) ["exp"] (x: Number) -> [Float]
        = x.exp();
    /// The natural logarithm.
    Log: Stateless(MATH) ["log"], Method(FLOAT) ["log"] (x: Number) -> [Float]
        = x.ln();
    /// The logarithm to base 10.
    Log10: Stateless(MATH) ["log10"], Method(FLOAT) ["log10"] (x: Number) -> [Float]
        = x.log10();
    /// `base` to the power `exponent`.
    Pow: Stateless(MATH) ["pow"] (base: Number, exponent: Number) -> [Float] = base.powf(exponent);
}

fn to_float(number: &Val) -> f64 {
    number.as_number().unwrap_or(f64::NAN)
}

#[inline]
fn apply_numeric_operation(
    a: &Val,
    b: &Val,
    integer_operation: fn(i64, i64) -> i64,
    float_operation: fn(f64, f64) -> f64,
) -> Owned {
    match a.as_int().zip(b.as_int()) {
        Some((a, b)) => integer_operation(a, b).into(),
        None => float_operation(to_float(a), to_float(b)).into(),
    }
}

/// Returns an Integer unchanged, since a Float cannot represent every Integer.
#[inline]
fn round_to_integer(x: &Val, round: fn(f64) -> f64) -> i64 {
    x.as_int().unwrap_or_else(|| round(to_float(x)) as i64)
}
