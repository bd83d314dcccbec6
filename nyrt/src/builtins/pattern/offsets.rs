//! The steps of `replace(text, function)`, which the prelude implements.
//!
//! All matches are found before the function first runs, so it may use or recompile the pattern.

use super::engine::{Detail, Regex};
use crate::builtins::prelude::*;

/// Returns the number of offsets for each match, and then the byte offsets of the start and the end
/// of each group of each match. Both are -1 for a group that did not participate.
pub fn collect_match_offsets(regex: &Regex, text: &Str) -> Strong<Array> {
    let mut offsets = vec![0];
    regex.for_each_match(text.as_str(), Detail::Groups, |found| {
        offsets[0] = 2 * found.iter_groups().len() as i64;
        for group in found.iter_groups() {
            offsets.extend(group.map_or([-1; 2], |span| [span.start as i64, span.end as i64]));
        }
    });
    Array::from_integers(offsets.into_iter())
}

/// Returns the slice of `text` between two byte offsets, or `None` if they are invalid.
pub fn slice_by_offsets(text: &Str, start: i64, end: i64) -> Option<&str> {
    text.as_str().get(start as usize..end as usize)
}

/// Returns the groups of the match at `index` of a result of [`collect_match_offsets`].
pub fn extract_groups(text: &Str, offsets: &Array, index: usize) -> Strong<Array> {
    let get_offset = |index| offsets.get(index).and_then(|it| it.as_int()).unwrap_or(-1);
    Array::from_elements((0..get_offset(0).max(0) as usize / 2).map(|group| {
        let [start, end] = [0, 1].map(|side| get_offset(index + 2 * group + side));
        slice_by_offsets(text, start, end).map(|slice| text.slice_to_string(slice))
    }))
}
