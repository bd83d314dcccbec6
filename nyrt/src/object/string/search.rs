//! Substring search in linear time, with no preprocessing in the common case of a short needle.
//!
//! The start of the haystack is scanned one chunk at a time for the needle's first and last bytes.
//! Only a distant match or many false candidates fall back to `memmem`, whose worst case is linear.

use super::Str;
use crate::byte_ops::{self, CHUNK_SIZE, iter_set_bits, load_padded_chunk};
use crate::utf8;
use crate::value::Char;
use memchr::{memchr, memmem};

const MAX_FALSE_CANDIDATES: usize = 8;
/// The number of bytes to scan for one byte before a call of `memchr` is justified.
const MAX_INLINE_SCAN_LEN: usize = 64;
/// The number of positions to scan before the set-up cost of `memmem` is justified.
const MAX_CHUNK_SCAN_LEN: usize = 512;

/// Returns a mask in which bit `n` is set if `chunk[n] == byte`.
#[inline(always)]
fn match_byte_mask(chunk: &[u8; CHUNK_SIZE], byte: u8) -> u32 {
    byte_ops::compare_chunks(chunk, &[byte; CHUNK_SIZE])
}

#[inline(always)]
fn find_byte(byte: u8, haystack: &[u8]) -> Option<usize> {
    let Some(last) = haystack.last_chunk() else {
        let offset = match_byte_mask(&load_padded_chunk(haystack), byte).trailing_zeros() as usize;
        return (offset < haystack.len()).then_some(offset);
    };
    let (last_offset, mut offset) = (haystack.len() - CHUNK_SIZE, 0);
    while offset < MAX_INLINE_SCAN_LEN {
        let mut mask = match_byte_mask(haystack[offset..].first_chunk()?, byte);
        if last_offset <= offset + CHUNK_SIZE {
            // Two possibly overlapping chunks cover the rest, with no branch on the match position.
            mask |= match_byte_mask(last, byte) << (last_offset - offset);
            return (mask != 0).then(|| offset + mask.trailing_zeros() as usize);
        }
        if mask != 0 {
            return Some(offset + mask.trailing_zeros() as usize);
        }
        offset += CHUNK_SIZE;
    }
    Some(offset + find_byte_with_memchr(byte, &haystack[offset..])?)
}

#[inline(never)]
fn find_byte_with_memchr(byte: u8, haystack: &[u8]) -> Option<usize> {
    memchr(byte, haystack)
}

#[inline(always)]
fn find_bytes(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    match *needle {
        [] => Some(0),
        [byte] => find_byte(byte, haystack),
        _ => find_multibyte_needle(haystack, needle),
    }
}

/// Returns a mask in which bit `n` is set if the needle's first and last bytes match at `offset +
/// n`.
#[inline(always)]
fn compute_candidate_mask(offset: usize, haystack: &[u8], needle: &[u8]) -> Option<u32> {
    let (&first, &last) = (needle.first()?, needle.last()?);
    let ends = haystack.get(offset + needle.len() - 1..)?.first_chunk()?;
    Some(
        match_byte_mask(haystack.get(offset..)?.first_chunk()?, first)
            & match_byte_mask(ends, last),
    )
}

#[inline(never)]
fn find_multibyte_needle(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let start_count = haystack.len().checked_sub(needle.len())? + 1;
    let is_match =
        |offset: usize| byte_ops::bytes_equal(&haystack[offset..][..needle.len()], needle);
    if start_count < CHUNK_SIZE {
        let first_bytes = match_byte_mask(&load_padded_chunk(haystack), needle[0]);
        return iter_set_bits(first_bytes & ((1 << start_count) - 1)).find(|&it| is_match(it));
    }
    let (mut from, mut false_candidate_count) = (0, 0);
    while from < MAX_CHUNK_SCAN_LEN && false_candidate_count < MAX_FALSE_CANDIDATES {
        // The last chunk overlaps the one before it.
        let offset = from.min(start_count - CHUNK_SIZE);
        let mut candidates = compute_candidate_mask(offset, haystack, needle)?;
        while candidates != 0 {
            let candidate = offset + candidates.trailing_zeros() as usize;
            if is_match(candidate) {
                return Some(candidate);
            }
            (candidates, false_candidate_count) =
                (candidates & (candidates - 1), false_candidate_count + 1);
        }
        from += CHUNK_SIZE;
        if from >= start_count {
            return None;
        }
    }
    Some(from + find_with_memmem(&haystack[from..], needle)?)
}

#[inline(never)]
fn find_with_memmem(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    memmem::find(haystack, needle)
}

fn rfind_bytes(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let Some(&first) = needle.first() else { return Some(haystack.len()) };
    let mut scan_end = haystack.len().checked_sub(needle.len())? + 1;
    let is_match =
        |offset: usize| byte_ops::bytes_equal(&haystack[offset..][..needle.len()], needle);
    let mut false_candidate_count = 0;
    while scan_end >= CHUNK_SIZE {
        if false_candidate_count >= MAX_FALSE_CANDIDATES {
            return memmem::rfind(&haystack[..scan_end + needle.len() - 1], needle);
        }
        scan_end -= CHUNK_SIZE;
        let mut candidates = compute_candidate_mask(scan_end, haystack, needle)?;
        while let Some(bit) = candidates.checked_ilog2() {
            if is_match(scan_end + bit as usize) {
                return Some(scan_end + bit as usize);
            }
            (candidates, false_candidate_count) =
                (candidates ^ 1 << bit, false_candidate_count + 1);
        }
    }
    (0..scan_end).rfind(|&offset| haystack[offset] == first && is_match(offset))
}

impl Str {
    /// Returns the code point index of the first occurrence of `needle` at or after `from`, which
    /// is clamped to the string.
    #[inline(always)]
    pub fn find(&self, needle: &Str, from: usize) -> Option<usize> {
        let from = from.min(self.char_count());
        if self.is_ascii() {
            return Some(from + find_bytes(&self.as_bytes()[from..], needle.as_bytes())?);
        }
        self.find_in_non_ascii(needle, from)
    }

    #[inline(never)]
    fn find_in_non_ascii(&self, needle: &Str, from: usize) -> Option<usize> {
        let rest = &self.as_str()[self.byte_offset(from)..];
        let len = find_bytes(rest.as_bytes(), needle.as_bytes())?;
        Some(from + utf8::count_chars_in_prefix(rest, len))
    }

    /// Returns the code point index of the last occurrence of `needle` that starts at or before
    /// `from`.
    pub fn rfind(&self, needle: &Str, from: usize) -> Option<usize> {
        let end = from.saturating_add(needle.char_count()).min(self.char_count());
        let head = &self.as_str()[..self.byte_offset(end)];
        Some(end - self.count_chars_in(&head[rfind_bytes(head.as_bytes(), needle.as_bytes())?..]))
    }

    pub fn contains(&self, needle: &Str) -> bool {
        find_bytes(self.as_bytes(), needle.as_bytes()).is_some()
    }

    /// Returns the code point index of the first occurrence of `needle`.
    #[inline]
    pub fn find_char(&self, needle: char) -> Option<usize> {
        match u8::try_from(needle) {
            Ok(byte) if self.is_ascii() => find_byte(byte, self.as_bytes()),
            Ok(byte @ ..0x80) => {
                Some(utf8::count_chars_in_prefix(self.as_str(), find_byte(byte, self.as_bytes())?))
            }
            _ => self.find(Str::from_char(Char(Some(needle))), 0),
        }
    }

    /// Returns `true` if the code points in `range`, clamped to the string, equal `other`.
    #[inline]
    pub fn range_equals(&self, range: std::ops::Range<usize>, other: &Str) -> bool {
        let count = range.end.min(self.char_count()).saturating_sub(range.start);
        count == other.char_count()
            && self.as_bytes()[self.byte_offset(range.start)..]
                .get(..other.byte_len())
                .is_some_and(|it| byte_ops::bytes_equal(it, other.as_bytes()))
    }

    #[inline]
    pub fn starts_with(&self, prefix: &Str) -> bool {
        self.as_bytes()
            .get(..prefix.byte_len())
            .is_some_and(|it| byte_ops::bytes_equal(it, prefix.as_bytes()))
    }

    #[inline]
    pub fn ends_with(&self, suffix: &Str) -> bool {
        let start = self.byte_len().checked_sub(suffix.byte_len());
        start.is_some_and(|start| {
            byte_ops::bytes_equal(&self.as_bytes()[start..], suffix.as_bytes())
        })
    }

    /// Calls `visit` on the byte offset of each non-overlapping occurrence of `needle`, which must
    /// not be empty.
    #[inline(always)]
    pub fn for_each_occurrence(&self, needle: &Str, mut visit: impl FnMut(usize)) {
        let text = self.as_bytes();
        if let &[byte] = needle.as_bytes() {
            for offset in (0..text.len()).step_by(CHUNK_SIZE) {
                let mask = match_byte_mask(&load_padded_chunk(&text[offset..]), byte);
                let text_mask = (1 << CHUNK_SIZE.min(text.len() - offset)) - 1;
                iter_set_bits(mask & text_mask).for_each(|position| visit(offset + position));
            }
            return;
        }
        let mut offset = 0;
        while let Some(distance) = find_multibyte_needle(&text[offset..], needle.as_bytes()) {
            visit(offset + distance);
            offset += distance + needle.byte_len();
        }
    }

    /// Returns the slices between the occurrences of `separator`, which must not be empty.
    #[inline(always)]
    pub fn split<'a>(&'a self, separator: &'a Str) -> impl Iterator<Item = &'a str> {
        let mut rest = Some(self.as_str());
        std::iter::from_fn(move || {
            let text = rest.take()?;
            let Some(offset) = find_bytes(text.as_bytes(), separator.as_bytes()) else {
                return Some(text);
            };
            // SAFETY: a match of valid UTF-8 in valid UTF-8 starts and ends at code point
            // boundaries.
            unsafe {
                rest = Some(text.get_unchecked(offset + separator.byte_len()..));
                Some(text.get_unchecked(..offset))
            }
        })
    }
}
