//! Constructors of numbers and Bools, and conversions between them and text.

use super::prelude::*;
use ny_semantics::format_spec::MAX_DECIMALS;

/// The maximum number of code points of invalid input that an error message quotes.
const MAX_QUOTED_LENGTH: usize = 40;

entries! {
    /// 0.
    IntZero: Constructor("IntegerBox") [] () -> [Int] = 0i64;
    /// The Integer itself.
    IntItself: Method(INT) ["toInteger"], Constructor("IntegerBox") [],
        Stateless(MATH) ["floor" "ceil" "round"] (value: Int) -> [Int] = value;
    /// The number as an Integer. A String is parsed.
    IntNew: Constructor("IntegerBox") [], Global ["integer.create"]
        (value: Any) -> [Int] RAISES = match value.view() {
        View::Int(value) => value,
        View::Float(value) => value as i64,
        View::Str(text) => to_integer(text)?,
        _ => return Err(raise_argument_type_error("IntegerBox", 0, "a number or a String", value)),
    };
    /// 0.0.
    FloatZero: Constructor("FloatBox") [] () -> [Float] = 0.0;
    /// The number as a Float.
    ToFloat: Method(INT) ["toFloat"], Method(FLOAT) ["toFloat"], Constructor("FloatBox") []
        (value: Number) -> [Float] = value;
    /// The number as a Float. A String is parsed.
    FloatNew: Constructor("FloatBox") [] (value: Any) -> [Float] RAISES = match value.downcast() {
        Some(text) => parse_float(text)?,
        None => value
            .as_number()
            .ok_or_else(|| raise_argument_type_error("FloatBox", 0, "a number or a String", value))?,
    };
    /// False.
    BoolFalse: Constructor("BoolBox") [] () -> [Bool] = false;
    /// The Bool itself.
    BoolNew: Constructor("BoolBox") [], Global ["bool.create"] (value: Bool) -> [Bool] = value;

    /// Truncates and saturates. NaN returns 0.
    FloatToInteger: Method(FLOAT) ["toInteger"] (value: Float) -> [Int] = value as i64;
    /// 1 or 0.
    BoolToInteger: Method(BOOL) ["toInteger"] (value: Bool) -> [Int] = i64::from(value);
    /// The code point as a String. Raises ValueError if there is no such code point.
    IntToChar: Method(INT) ["toChar"] (code: Int) -> [Char] RAISES = match Char::from_code(code) {
        Char(None) => return Err(raise_error(ErrorKind::ValueError, format!("{code} is not a code point"))),
        character => character,
    };
    /// The text with `decimals` decimal digits, from 0 to 1000.
    IntToFixed: Method(INT) ["toFixed"] (value: Int, decimals: Int) -> [Str] RAISES
        = append_decimals(Str::from_int(value), "", validate_decimal_count(decimals)?);
    /// The text with `decimals` decimal digits, from 0 to 1000.
    FloatToFixed: Method(FLOAT) ["toFixed"] (value: Float, decimals: Int) -> [Str] RAISES
        = format_fixed(value, validate_decimal_count(decimals)?);
}

/// Appends a decimal point and `digits`, left-padded with zeroes to `decimals` digits.
fn append_decimals(mut integer_part: Strong<Str>, digits: &str, decimals: usize) -> Strong<Str> {
    if decimals > 0 {
        integer_part.push_char('.');
        (digits.len()..decimals).for_each(|_| integer_part.push_char('0'));
        integer_part.push_str(digits);
    }
    integer_part
}

/// Equivalent to `format!("{value:.decimals$}")`, with a fast path for common magnitudes.
pub(super) fn format_fixed(value: f64, decimals: usize) -> Strong<Str> {
    const EXACT_DIGITS: usize = 15;
    let scale = 10u64.pow(decimals.min(EXACT_DIGITS) as u32);
    let scaled = value.abs() * scale as f64;
    let (truncated, fraction) = (scaled as u64, scaled - scaled as u64 as f64);
    // Every multiple of 0.5 in this range is representable, so the rounding error of the product
    // may reach one but never crosses it.
    if decimals > EXACT_DIGITS || !(0.0..1e15).contains(&scaled) || fraction == 0.5 {
        return Str::new(&format!("{value:.decimals$}"));
    }
    let (rounded, mut text) = (truncated + u64::from(fraction > 0.5), Str::with_capacity(16));
    if value.is_sign_negative() {
        text.push_char('-');
    }
    text.push_int((rounded / scale) as i64);
    append_decimals(text, itoa::Buffer::new().format(rounded % scale), decimals)
}

fn validate_decimal_count(decimals: i64) -> RuntimeResult<usize> {
    if (0..=MAX_DECIMALS.into()).contains(&decimals) {
        return Ok(decimals as usize);
    }
    let message = format!("`toFixed` accepts 0 to {MAX_DECIMALS} decimals, not {decimals}");
    Err(raise_error(ErrorKind::ValueError, message))
}

#[inline]
pub(super) fn parse_integer(text: &Str) -> Option<i64> {
    // Fast path: most text needs no trimming.
    text.as_str().parse().or_else(|_| text.as_str().trim().parse()).ok()
}

#[inline]
pub(super) fn to_integer(text: &Str) -> RuntimeResult<i64> {
    parse_integer(text).ok_or_else(|| raise_parse_error(text, "an Integer"))
}

/// Returns `None` if `text` is not an Integer in `radix`.
pub(super) fn parse_in_radix(text: &Str, radix: i64) -> RuntimeResult<Option<i64>> {
    if !(2..=36).contains(&radix) {
        let message = format!("a radix must be from 2 to 36, not {radix}");
        return Err(raise_error(ErrorKind::ValueError, message));
    }
    Ok(i64::from_str_radix(text.as_str().trim(), radix as u32).ok())
}

pub(super) fn to_integer_in_radix(text: &Str, radix: i64) -> RuntimeResult<i64> {
    parse_in_radix(text, radix)?
        .ok_or_else(|| raise_parse_error(text, &format!("an Integer in radix {radix}")))
}

pub(super) fn parse_float(text: &Str) -> RuntimeResult<f64> {
    try_parse_float(text).ok_or_else(|| raise_parse_error(text, "a Float"))
}

pub(super) fn try_parse_float(text: &Str) -> Option<f64> {
    let trimmed = text.as_str().trim();
    let is_valid =
        |value: &f64| value.is_finite() || matches!(trimmed, "inf" | "+inf" | "-inf" | "NaN");
    trimmed.parse().ok().filter(is_valid)
}

#[cold]
fn raise_parse_error(text: &Str, expected: &str) -> PendingException {
    let quoted = text.substring(0..MAX_QUOTED_LENGTH);
    let ellipsis = if text.char_count() > MAX_QUOTED_LENGTH { "..." } else { "" };
    raise_error(
        ErrorKind::ValueError,
        format!("cannot read {:?}{ellipsis} as {expected}", quoted.as_str()),
    )
}
