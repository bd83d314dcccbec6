//! Sorts strings by code point, which for UTF-8 is byte order.
//!
//! Each sort key is one word: the next few bytes of a string in the high bits, and its index in the
//! low bits. Strings that tie on those bytes are sorted again by the following bytes.

use super::Str;
use crate::byte_ops;
use crate::object::Strong;
use std::cmp::Ordering;

/// A run of at most this many strings is sorted by direct comparison.
const MAX_COMPARISON_SORT_LEN: usize = 4;

impl Str {
    /// Compares by code point. The first bytes usually decide the result.
    #[inline(always)]
    pub fn compare_code_points(&self, other: &Str) -> Ordering {
        let (a, b) = (self.as_bytes(), other.as_bytes());
        match (a, b) {
            ([a], [b]) => a.cmp(b),
            ([a, ..], [b, ..]) if a != b => a.cmp(b),
            _ => a.cmp(b),
        }
    }

    /// Returns the eight bytes at `depth`, zero-padded, as an integer with the same ordering.
    #[inline(always)]
    fn sort_key_at(&self, depth: usize) -> u64 {
        if depth == 0
            && let Some(packed) = self.to_packed()
        {
            return (packed as u64).swap_bytes();
        }
        let rest = self.as_bytes().get(depth..).unwrap_or_default();
        match rest.first_chunk() {
            Some(&first) => u64::from_be_bytes(first),
            None => (byte_ops::pack_bytes(rest) as u64).swap_bytes(),
        }
    }

    /// Returns `strings` in sorted order, each with its original index. The sort is unstable.
    pub fn sort_with_indices(
        strings: Vec<Strong<Str>>,
    ) -> impl ExactSizeIterator<Item = (Strong<Str>, usize)> {
        let index_mask = strings.len().next_power_of_two() as u64 - 1;
        let stride = index_mask.leading_zeros() as usize / 8;
        let get_string = |word: u64| &strings[(word & index_mask) as usize];
        let mut order: Vec<u64> = (0..strings.len() as u64).collect();
        let mut unsorted = vec![(&mut order[..], 0)];
        while let Some((run, depth)) = unsorted.pop() {
            if run.len() <= MAX_COMPARISON_SORT_LEN
                || run.iter().all(|&word| get_string(word).byte_len() <= depth)
            {
                run.sort_unstable_by_key(|&word| get_string(word).as_bytes());
                continue;
            }
            for word in run.iter_mut() {
                *word = get_string(*word).sort_key_at(depth) & !index_mask | *word & index_mask;
            }
            run.sort_unstable();
            let ties = run.chunk_by_mut(|a, b| a ^ b <= index_mask).filter(|run| run.len() > 1);
            unsorted.extend(ties.map(|run| (run, depth + stride)));
        }
        order.into_iter().map(move |word| {
            let index = (word & index_mask) as usize;
            (strings[index].clone(), index)
        })
    }
}
