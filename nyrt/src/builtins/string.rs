//! The methods of String. All indices count code points.

mod case;
mod split;

use super::format::measure_width;
use super::number::{
    parse_float, parse_in_radix, parse_integer, to_integer, to_integer_in_radix, try_parse_float,
};
use super::prelude::*;
use crate::object::MAX_STRING_LEN;

entries! {
    /// The empty string.
    StrNew: Constructor("StringBox") [] () -> [Str] = "";
    /// The number of code points.
    StrLength: Method(STRING) ["length" "size" "len"] (string: Str) -> [Int] = string.char_count();
    /// The number of bytes in UTF-8.
    StrByteLength: Method(STRING) ["byteLength"] (string: Str) -> [Int] = string.byte_len();
    /// The number of terminal columns: 2 for `猫`, and 0 for a combining mark.
    StrWidth: Method(STRING) ["width"] (string: Str) -> [Int] = measure_width(string.as_str());
    /// Whether the length is 0.
    StrIsEmpty: Method(STRING) ["isEmpty"] (string: Str) -> [Bool] = string.is_empty();
    /// The code points from `start` up to `end`. Both are clamped to the string.
    StrSubstring: Method(STRING) ["substring" "substr"] (string: Str, start: Int, end: Int) -> [Str]
        = string.substring(clamp_index(start)..clamp_index(end));
    /// The code points from `start` on.
    StrSubstringFrom: Method(STRING) ["substring" "substr"] (string: Str, start: Int) -> [Str]
        = string.substring(clamp_index(start)..usize::MAX);
    /// The code point at `index` as a String; `""` out of range.
    StrCharAt: Method(STRING) ["charAt" "get"] (string: Str, index: Int) -> [Char]
        = Char(string.char_at(index as usize));
    /// The code point at `index`, or -1 out of range.
    StrCharCodeAt: Method(STRING) ["charCodeAt"] (string: Str, index: Int) -> [Int]
        = Char(string.char_at(index as usize)).code();

    /// The first index of `needle`, or -1.
    StrIndexOf: Method(STRING) ["indexOf" "find"] (string: Str, needle: Str) -> [Int]
        = encode_index(string.find(needle, 0));
    /// A needle that is not a String is never found.
    StrIndexOfAny: Method(STRING) ["indexOf" "find"] (string: Str, needle: Any) -> [Int]
        = encode_index(needle.downcast().and_then(|needle| string.find(needle, 0)));
    /// The first index of `needle` at or after `from`, or -1. `from` is clamped to the string.
    StrIndexOfFrom: Method(STRING) ["indexOf" "find"] (string: Str, needle: Str, from: Int) -> [Int]
        = encode_index(string.find(needle, clamp_index(from)));
    /// A needle that is not a String is never found.
    StrIndexOfAnyFrom: Method(STRING) ["indexOf" "find"] (string: Str, needle: Any, from: Int)
        -> [Int] = encode_index(needle.downcast().and_then(|needle| string.find(needle, clamp_index(from))));
    /// The last index of `needle`, or -1.
    StrLastIndexOf: Method(STRING) ["lastIndexOf"] (string: Str, needle: Str) -> [Int]
        = encode_index(string.rfind(needle, usize::MAX));
    /// The last index of `needle` at or before `from`, or -1. `from` is clamped to the string.
    StrLastIndexOfFrom: Method(STRING) ["lastIndexOf"] (string: Str, needle: Str, from: Int)
        -> [Int] = encode_index(string.rfind(needle, clamp_index(from)));
    /// `indexOf`, for a needle of at most one code point.
    StrIndexOfChar: Internal [] (string: Str, needle: Char) -> [Int]
        = needle.0.map_or(0, |needle| encode_index(string.find_char(needle)));
    /// `substring(start, end) == other`, without allocating the substring.
    StrRangeEqual: Internal [] (string: Str, start: Int, end: Int, other: Str) -> [Bool]
        = string.range_equals(clamp_index(start)..clamp_index(end), other);
    /// Whether `needle` occurs.
    StrContains: Method(STRING) ["contains"] (string: Str, needle: Str) -> [Bool]
        = string.contains(needle);
    /// Whether the string starts with `prefix`.
    StrStartsWith: Method(STRING) ["startsWith"] (string: Str, prefix: Str) -> [Bool]
        = string.starts_with(prefix);
    /// Whether the string ends with `suffix`.
    StrEndsWith: Method(STRING) ["endsWith"] (string: Str, suffix: Str) -> [Bool]
        = string.ends_with(suffix);

    /// The same as `+`.
    StrConcat: Method(STRING) ["concat"] (string: OwnedStr, value: Text)
        -> [Str] RAISES READS_CONTENT = append_text(string, value)?;
    /// The string without Unicode white space at either end.
    StrTrim: Method(STRING) ["trim"] (string: Str) -> [Str] = trim_string(string);
    /// The string without leading white space.
    StrTrimStart: Method(STRING) ["trimStart"] (string: Str) -> [Str]
        = string.slice_to_string(string.as_str().trim_start());
    /// The string without trailing white space.
    StrTrimEnd: Method(STRING) ["trimEnd"] (string: Str) -> [Str]
        = string.slice_to_string(string.as_str().trim_end());
    /// The string without `prefix`; unchanged if it does not start with it.
    StrStripPrefix: Method(STRING) ["stripPrefix"] (string: Str, prefix: Str) -> [Str]
        = string.slice_to_string(string.as_str().strip_prefix(prefix.as_str()).unwrap_or(string.as_str()));
    /// The string without `suffix`; unchanged if it does not end with it.
    StrStripSuffix: Method(STRING) ["stripSuffix"] (string: Str, suffix: Str) -> [Str]
        = string.slice_to_string(string.as_str().strip_suffix(suffix.as_str()).unwrap_or(string.as_str()));
    /// Replaces every match. An empty `old` matches at each boundary.
    StrReplace: Method(STRING) ["replace"] (string: Str, old: Str, new: Str) -> [Str]
        = replace_all(string, old, new);
    /// The string in upper case, by Unicode's mapping.
    StrToUpper: Method(STRING) ["toUpper" "toUpperCase"], Global ["string.upper"]
        (string: Str) -> [Str] = case::to_upper(string);
    /// The string in lower case, by Unicode's mapping.
    StrToLower: Method(STRING) ["toLower" "toLowerCase"] (string: Str) -> [Str]
        = case::to_lower(string);
    /// The parts between separators, empty ones included. `""` splits into code points.
    StrSplit: Method(STRING) ["split"] (string: Str, separator: Str)
        -> [Container(ClassId::ARRAY, &[Str])] FRESH = split::split_string(string, separator, usize::MAX);
    /// With `max_parts`, which must be at least 1, the last part is the rest of the string.
    StrSplitAtMost: Method(STRING) ["split"] (string: Str, separator: Str, max_parts: Int)
        -> [Container(ClassId::ARRAY, &[Str])] RAISES FRESH
        = split::split_string(string, separator, split::validate_max_parts(max_parts)?);
    /// The non-empty parts between runs of Unicode white space.
    StrSplitWhitespace: Method(STRING) ["splitWhitespace"] (string: Str)
        -> [Container(ClassId::ARRAY, &[Str])] FRESH = split::collect_parts(string, string.as_str().split_whitespace());
    /// The lines, without their LF or CRLF. A final line break adds no empty line.
    StrLines: Method(STRING) ["lines"] (string: Str)
        -> [Container(ClassId::ARRAY, &[Str])] FRESH = split::collect_parts(string, string.as_str().lines());
    /// The string repeated `count` times. A negative count raises ValueError.
    StrRepeat: Method(STRING) ["repeat"] (string: Str, count: Int) -> [Str] RAISES
        = repeat_string(string, validate_count("repeat", count)?)?;
    /// Prepends copies of `padding`, truncated to fit, until the string has `length` code points.
    StrPadStart: Method(STRING) ["padStart"] (string: Str, length: Int, padding: Str)
        -> [Str] RAISES = pad_string("padStart", string, length, padding, true)?;
    /// Appends copies of `padding`, truncated to fit, until the string has `length` code points.
    StrPadEnd: Method(STRING) ["padEnd"] (string: Str, length: Int, padding: Str)
        -> [Str] RAISES = pad_string("padEnd", string, length, padding, false)?;

    /// Trims, then parses a signed decimal Integer. Invalid or out-of-range text raises ValueError.
    StrToInteger: Method(STRING) ["toInteger"] (string: Str) -> [Int] RAISES = to_integer(string)?;
    /// A `radix` from 2 to 36 adds letters of either case as digits, with no prefix such as `0x`.
    StrToIntegerInRadix: Method(STRING) ["toInteger"] (string: Str, radix: Int) -> [Int] RAISES
        = to_integer_in_radix(string, radix)?;
    /// As `toInteger`, but returns null for invalid text.
    StrToIntOrNull: Method(STRING) ["toIntOrNull"] (string: Str) -> [Null, Int]
        = parse_integer(string);
    /// As `toInteger`, but returns null for invalid text.
    StrToIntOrNullInRadix: Method(STRING) ["toIntOrNull"] (string: Str, radix: Int)
        -> [Null, Int] RAISES = parse_in_radix(string, radix)?;
    /// Trims, then parses a signed decimal number, `inf`, `-inf` or `NaN`. Invalid or out-of-range
    /// text raises ValueError.
    StrToFloat: Method(STRING) ["toFloat"] (string: Str) -> [Float] RAISES = parse_float(string)?;
    /// As `toFloat`, but returns null for invalid text.
    StrToFloatOrNull: Method(STRING) ["toFloatOrNull"] (string: Str) -> [Null, Float]
        = try_parse_float(string);
}

/// Converts `index` to `usize`, clamping a negative value to 0.
#[inline]
pub(super) fn clamp_index(index: i64) -> usize {
    index.max(0) as usize
}

/// Encodes a search result as its index, or -1 for `None`.
#[inline]
pub(super) fn encode_index(found: Option<usize>) -> i64 {
    found.map_or(-1, |index| index as i64)
}

fn append_text(mut string: Strong<Str>, value: &Val) -> RuntimeResult<Strong<Str>> {
    text::append_value(&mut string, value)?;
    Ok(string)
}

#[inline]
fn trim_string(string: &Str) -> Strong<Str> {
    let is_visible = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_graphic);
    if is_visible(string.as_bytes().first()) && is_visible(string.as_bytes().last()) {
        return string.retain();
    }
    string.slice_to_string(string.as_str().trim())
}

fn replace_all(string: &Str, old: &Str, new: &Str) -> Strong<Str> {
    if old.is_empty() {
        let mut out = new.retain();
        for character in string.as_str().chars() {
            out.push_char(character);
            out.push(new);
        }
        return out;
    }
    let mut parts = string.split(old);
    let Some(first) = parts.next().filter(|first| first.len() < string.byte_len()) else {
        return string.retain();
    };
    if let (&[old], &[new]) = (old.as_bytes(), new.as_bytes())
        && let Some(changed) = string.map_ascii(|&byte| if byte == old { new } else { byte })
    {
        return changed;
    }
    let growth = new.byte_len().saturating_sub(old.byte_len());
    let mut out = Str::with_capacity(MAX_STRING_LEN.min(string.byte_len() + 4 * growth + 16));
    out.push_slice(string, first);
    for part in parts {
        out.push(new);
        out.push_slice(string, part);
    }
    out.shrink_to_fit()
}

pub(super) fn validate_count(method: &str, count: i64) -> RuntimeResult<usize> {
    usize::try_from(count).map_err(|_| {
        raise_error(
            ErrorKind::ValueError,
            format!("`{method}` needs a count of 0 or more, not {count}"),
        )
    })
}

fn repeat_string(string: &Str, count: usize) -> RuntimeResult<Strong<Str>> {
    check_length_limit(0, string, count)?;
    Ok(string.repeat(count))
}

/// Raises ValueError unless `used` bytes plus `copies` copies of `string` fit in one string.
fn check_length_limit(used: usize, string: &Str, copies: usize) -> RuntimeResult<()> {
    if string.byte_len().saturating_mul(copies) > MAX_STRING_LEN - used {
        return Err(raise_error(ErrorKind::ValueError, "a string cannot reach 2 GiB"));
    }
    Ok(())
}

/// Extends `string` to `length` code points with copies of `padding`, at its start or at its end.
#[inline(always)]
fn pad_string(
    method: &str,
    string: &Str,
    length: i64,
    padding: &Str,
    pads_start: bool,
) -> RuntimeResult<Strong<Str>> {
    let missing = validate_count(method, length)?.saturating_sub(string.char_count());
    if missing == 0 || padding.is_empty() {
        return Ok(string.retain());
    }
    let copies =
        if padding.char_count() == 1 { missing } else { missing.div_ceil(padding.char_count()) };
    check_length_limit(string.byte_len(), padding, copies)?;
    let mut out = Str::with_capacity(string.byte_len() + copies * padding.byte_len());
    if !pads_start {
        out.push(string);
    }
    out.push_cycled(padding, missing);
    if pads_start {
        out.push(string);
    }
    Ok(out)
}
