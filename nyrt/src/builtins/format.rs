//! Formats an interpolated value that has a format specification.

use super::number::format_fixed;
use super::prelude::*;
use crate::object::JsonNumber;
use ny_semantics::format_spec::{Alignment, FormatSpec, Radix};
use std::fmt::Write;
use std::iter::repeat_n;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

entries! {
    /// The text of `f"{value:spec}"`. An invalid `spec` raises ValueError.
    Format: Global ["nyash.format"] (value: Text, spec: Str) -> [Str] RAISES READS_CONTENT = {
        let spec = spec.as_str().parse::<FormatSpec>();
        format_with_spec(value, spec.map_err(|error| raise_error(ErrorKind::ValueError, error.to_string()))?)?
    };
}

fn format_with_spec(value: &Val, spec: FormatSpec) -> RuntimeResult<Strong<Str>> {
    let is_number = value.as_number().is_some() || value.downcast::<Native<JsonNumber>>().is_some();
    if spec.radix.is_some() && value.as_int().is_none() {
        return Err(raise_kind_error("`x` or `b` needs an Integer", value));
    }
    if spec.groups_digits && !is_number {
        return Err(raise_kind_error("`,` needs a number", value));
    }
    let text = match spec.precision {
        _ if is_number => format_number(value, spec)?,
        Some(max_width) => truncate_to_width(&*text::format_value(value)?, max_width.into()),
        None => text::format_value(value)?,
    };
    // A number without an alignment already has its zeros, unless it is an infinity or NaN.
    let is_zero_filled = spec.pads_with_zeros && (!is_number || spec.alignment.is_some());
    let fill = spec.fill.unwrap_or(if is_zero_filled { '0' } else { ' ' });
    let default_alignment =
        if is_number || is_zero_filled { Alignment::Right } else { Alignment::Left };
    Ok(pad_to_width(text, spec.width.into(), fill, spec.alignment.unwrap_or(default_alignment)))
}

#[cold]
fn raise_kind_error(requirement: &str, value: &Val) -> PendingException {
    let message = format!("a format with {requirement}, not {}", value.type_name());
    raise_error(ErrorKind::TypeError, message)
}

fn format_number(number: &Val, spec: FormatSpec) -> RuntimeResult<Strong<Str>> {
    let mut text = match (number.view(), spec.radix, spec.precision) {
        (View::Int(value), Some(radix), _) => format_in_radix(value, radix),
        (View::Float(value), _, Some(decimals)) => format_fixed(value, decimals.into()),
        _ => text::format_value(number)?,
    };
    if let Some(decimals @ 1..) = spec.precision.filter(|_| number.class() != ClassId::FLOAT) {
        text.push_char('.');
        push_repeated(&mut text, '0', decimals.into());
    }
    let min_len = if spec.pads_with_zeros && spec.alignment.is_none() { spec.width } else { 0 };
    if number.as_number().is_some_and(|it| !it.is_finite()) || (min_len == 0 && !spec.groups_digits)
    {
        return Ok(text);
    }
    let group_len = spec.groups_digits.then_some(if spec.radix.is_some() { 4 } else { 3 });
    Ok(expand_integer_part(text.as_str(), min_len.into(), group_len))
}

fn format_in_radix(value: i64, radix: Radix) -> Strong<Str> {
    let (sign, magnitude) = (if value < 0 { "-" } else { "" }, value.unsigned_abs());
    let mut out = Str::with_capacity(16);
    // Writing to a string cannot fail.
    let _ = match radix {
        Radix::Binary => write!(out, "{sign}{magnitude:b}"),
        Radix::Hexadecimal => write!(out, "{sign}{magnitude:x}"),
    };
    out
}

/// Inserts zeros after the sign of `number` until the result has `min_len` bytes, and a comma after
/// every `group_len` digits, counted from the decimal point.
fn expand_integer_part(number: &str, min_len: usize, group_len: Option<usize>) -> Strong<Str> {
    let (sign, unsigned) = number.split_at(usize::from(number.starts_with('-')));
    let (digits, fraction) = unsigned.split_at(unsigned.find('.').unwrap_or(unsigned.len()));
    let group_len = group_len.unwrap_or(usize::MAX);
    let mut digit_count = digits.len();
    while sign.len() + digit_count + (digit_count - 1) / group_len + fraction.len() < min_len {
        digit_count += 1;
    }
    let mut out = Str::with_capacity(min_len.max(2 * number.len()));
    out.push_str(sign);
    for (index, digit) in
        repeat_n('0', digit_count - digits.len()).chain(digits.chars()).enumerate()
    {
        if index > 0 && (digit_count - index).is_multiple_of(group_len) {
            out.push_char(',');
        }
        out.push_char(digit);
    }
    out.push_str(fraction);
    out
}

pub(super) fn measure_width(text: &str) -> usize {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.len();
    }
    text.chars().map(get_context_free_width).sum::<Option<usize>>().unwrap_or_else(|| text.width())
}

/// Returns the width of a common letter that forms no ligature with another such letter.
#[inline]
fn get_context_free_width(character: char) -> Option<usize> {
    match character {
        ' '..='~' | 'À'..='ɏ' | 'Α'..='ҁ' => Some(1),
        'ぁ'..='ゖ' | 'ァ'..='ヺ' | '一'..='鿿' | '가'..='힣' => Some(2),
        _ => None,
    }
}

/// Returns the longest prefix of `text` that takes at most `max_width` columns.
fn truncate_to_width(text: &Str, max_width: usize) -> Strong<Str> {
    // A sequence such as a joined emoji is narrower than its parts, so prefixes are measured whole.
    let is_too_wide = |char_count: usize| {
        measure_width(&text.as_str()[..text.byte_offset(char_count)]) > max_width
    };
    let mut limit = max_width + 1;
    while limit <= text.char_count() && !is_too_wide(limit) {
        limit *= 2;
    }
    let mut fitting_count = 0;
    limit = limit.min(text.char_count() + 1);
    while fitting_count + 1 < limit {
        let middle = fitting_count.midpoint(limit);
        if is_too_wide(middle) {
            limit = middle;
        } else {
            fitting_count = middle;
        }
    }
    text.substring(0..fitting_count)
}

fn pad_to_width(text: Strong<Str>, width: usize, fill: char, alignment: Alignment) -> Strong<Str> {
    let missing = if width == 0 { 0 } else { width.saturating_sub(measure_width(text.as_str())) };
    if missing == 0 {
        return text;
    }
    let leading = match alignment {
        Alignment::Left => 0,
        Alignment::Center => missing / 2,
        Alignment::Right => missing,
    };
    let fill_width = fill.width().unwrap_or(1).max(1);
    let push_padding = |out: &mut Strong<Str>, columns: usize| {
        push_repeated(out, fill, columns / fill_width);
        push_repeated(out, ' ', columns % fill_width);
    };
    let mut out = Str::with_capacity(text.byte_len() + missing * fill.len_utf8());
    push_padding(&mut out, leading);
    out.push(&text);
    push_padding(&mut out, missing - leading);
    out
}

fn push_repeated(out: &mut Strong<Str>, character: char, count: usize) {
    (0..count).for_each(|_| out.push_char(character));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn context_free_widths_match_the_unicode_tables() {
        for character in ('\0'..='\u{ffff}').filter(|&it| get_context_free_width(it).is_some()) {
            let text = format!("{character}{character}a猫{character}");
            assert_eq!(measure_width(&text), text.width(), "{character:?}");
        }
    }
}
