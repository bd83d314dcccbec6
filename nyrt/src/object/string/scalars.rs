//! Formats Bools, Integers and Floats as text.

use super::Str;
use crate::object::Strong;
use std::fmt::Write;

pub fn format_bool(value: bool) -> &'static str {
    if value { "true" } else { "false" }
}

impl Str {
    #[inline]
    pub fn from_int(value: i64) -> Strong<Str> {
        // SAFETY: the sign and digits are ASCII.
        unsafe { Str::from_ascii(itoa::Buffer::new().format(value).as_bytes()) }
    }

    pub fn from_float(value: f64) -> Strong<Str> {
        let mut text = Str::with_capacity(24);
        text.push_float(value);
        text
    }
}

impl Strong<Str> {
    /// Appends `value` as `Display` formats it. `zmij` is faster, and differs only by a `.0` suffix,
    /// by using exponents, and in rounding the 16th or 17th digit of an exact tie.
    pub fn push_float(&mut self, value: f64) {
        /// A number with more than 26 fractional bits has too many digits to be an exact tie.
        const TIE_CHECK_SCALE: f64 = (1 << 26) as f64;
        if (1e-4..1e11).contains(&value.abs()) {
            let mut buffer = zmij::Buffer::new();
            let digits = buffer.format_finite(value);
            let scaled = value * TIE_CHECK_SCALE;
            if digits.len() <= 16 || scaled as i64 as f64 != scaled {
                return self.push_str(digits.strip_suffix(".0").unwrap_or(digits));
            }
        }
        // Writing to a string cannot fail.
        let _ = write!(self, "{value}");
    }
}
