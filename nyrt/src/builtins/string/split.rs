//! Splits a string into an array of parts.

use crate::builtins::prelude::*;
use crate::layout::TAG_REF;
use smallvec::SmallVec;

/// The number of parts whose positions are kept on the stack.
const INLINE_PART_COUNT: usize = 64;

pub fn validate_max_parts(max_parts: i64) -> RuntimeResult<usize> {
    usize::try_from(max_parts).ok().filter(|&count| count > 0).ok_or_else(|| {
        let message = format!("`split` needs a `max_parts` of 1 or more, not {max_parts}");
        raise_error(ErrorKind::ValueError, message)
    })
}

/// Returns an array of `parts`, which are slices of `string`.
#[inline(always)]
pub fn collect_parts<'a>(string: &'a Str, parts: impl Iterator<Item = &'a str>) -> Strong<Array> {
    let array = Array::new();
    parts.for_each(|part| array.push(string.slice_to_string(part).into()));
    array
}

/// Splits `string` into at most `max_parts` parts, which must not be 0.
pub fn split_string(string: &Str, separator: &Str, max_parts: usize) -> Strong<Array> {
    let text = string.as_str();
    if separator.is_empty() {
        let mut characters = text.chars();
        let parts = Array::with_capacity(TAG_REF, max_parts.min(string.char_count()));
        for character in characters.by_ref().take(max_parts - 1) {
            parts.push(Str::from_char(Char(Some(character))).retain().into());
        }
        if !characters.as_str().is_empty() {
            parts.push(string.slice_to_string(characters.as_str()).into());
        }
        return parts;
    }
    // The parts are counted first, so that the array is allocated once.
    let mut ends = SmallVec::<u32, INLINE_PART_COUNT>::new();
    if max_parts == usize::MAX {
        string.for_each_occurrence(separator, |offset| ends.push(offset as u32));
        ends.push(text.len() as u32);
    } else {
        let get_end = |part: &str| part.as_ptr().addr() - text.as_ptr().addr() + part.len();
        ends.extend(string.split(separator).take(max_parts).map(|part| get_end(part) as u32));
        ends.pop();
        ends.push(text.len() as u32);
    }
    let (parts, mut start) = (Array::with_capacity(TAG_REF, ends.len()), 0);
    for &end in &ends {
        parts.push(string.slice_to_string(&text[start..end as usize]).into());
        start = end as usize + separator.byte_len();
    }
    parts
}
