//! Evaluates number literals.

use ny_semantics::IntegerRange;

use super::ast::Literal;

/// Evaluates the number token `spelling`. The sign is a parameter because the magnitude of
/// `i64::MIN` does not fit an `i64`.
pub fn parse_number(spelling: &str, is_negative: bool) -> Result<Literal, String> {
    if let Ok(value) = spelling.parse::<i64>() {
        return Ok(Literal::Int(if is_negative { -value } else { value }));
    }
    let malformed = || format!("`{spelling}` is not a number");
    let text = spelling.replace('_', "");
    let (radix, body) = match text.get(..2) {
        Some("0x" | "0X") => (16, &text[2..]),
        Some("0b" | "0B") => (2, &text[2..]),
        _ => (10, text.as_str()),
    };
    let (digits, suffix) = body.split_at(body.find(['i', 'u']).unwrap_or(body.len()));
    if radix == 10 && digits.contains(['.', 'e', 'E']) {
        let value: f64 = body.parse().map_err(|_| malformed())?;
        if value.is_infinite() {
            return Err(format!("`{spelling}` is too large for a Float"));
        }
        return Ok(Literal::Float(if is_negative { -value } else { value }));
    }
    let type_name = if suffix.is_empty() { "i64" } else { suffix };
    let range = IntegerRange::from_type_name(type_name).ok_or_else(malformed)?;
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(malformed());
    }
    let sign = if is_negative { "-" } else { "" };
    match i64::from_str_radix(&format!("{sign}{digits}"), radix) {
        Ok(value) if range.contains(value) => Ok(Literal::Int(value)),
        Ok(_) => Err(format!("`{sign}{spelling}` does not fit `{type_name}`")),
        Err(_) => Err(format!("`{sign}{spelling}` does not fit a 64-bit Integer")),
    }
}
