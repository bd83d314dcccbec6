//! The rules that the JSON decoder and encoder share.
//!
//! Invariant: both recurse, so both stop at `MAX_DEPTH` or when the stack runs low.

use crate::stack;

const MAX_DEPTH: usize = 1000;

/// Returns an error message if a container inside `depth` others exceeds the depth or stack limit.
#[inline(always)]
pub fn check_depth(depth: usize) -> Result<(), &'static str> {
    if depth == MAX_DEPTH {
        Err("nested more than 1000 deep")
    } else if stack::is_limit_exceeded() {
        Err("nested too deep for the remaining stack")
    } else {
        Ok(())
    }
}

/// A prefix of a text that a JSON string holds without escapes.
pub struct PlainRun {
    pub len: usize,
    pub is_ascii: bool,
}

/// Scans `bytes` up to the first quote, backslash or control character, a word at a time.
#[inline(always)]
pub fn scan_plain_run(bytes: &[u8]) -> PlainRun {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x01; 8]);
    const HIGH_BITS: u64 = u64::from_ne_bytes([0x80; 8]);
    // Sets the high bit of the first byte below `limit`. A borrow may also mark later bytes.
    let mark_below = |word: u64, limit: u64| word.wrapping_sub(limit * LOW_BITS) & !word;
    let mark_equal = |word: u64, byte: u8| mark_below(word ^ (u64::from(byte) * LOW_BITS), 1);
    let (mut len, mut seen_bits) = (0, 0);
    loop {
        let word = load_word(bytes, len);
        let stops = mark_below(word, 0x20) | mark_equal(word, b'"') | mark_equal(word, b'\\');
        let stops = stops & HIGH_BITS;
        if stops != 0 {
            seen_bits |= word & (stops - 1) & !stops;
            len += stops.trailing_zeros() as usize / 8;
            return PlainRun { len, is_ascii: seen_bits & HIGH_BITS == 0 };
        }
        (len, seen_bits) = (len + 8, seen_bits | word);
    }
}

/// Returns the eight bytes at `offset` in little-endian order, with zeroes past the end.
#[inline(always)]
fn load_word(bytes: &[u8], offset: usize) -> u64 {
    let rest = &bytes[offset..];
    match (rest.first_chunk(), bytes.last_chunk()) {
        (Some(&word), _) => u64::from_le_bytes(word),
        (None, Some(&last)) => u64::from_le_bytes(last).unbounded_shr(8 * (8 - rest.len() as u32)),
        (None, None) => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}
