//! Sets of bytes and of code points, which scan text one chunk at a time.

use crate::byte_ops::{ByteRange, CHUNK_SIZE, load_padded_chunk, match_ranges};
use crate::utf8;
use std::cell::OnceCell;
use std::ops::RangeInclusive;

/// A set of bytes, as a bit map.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    pub const ALL: ByteSet = ByteSet([u64::MAX; 4]);

    pub fn insert_range(&mut self, bytes: RangeInclusive<u8>) {
        bytes.for_each(|byte| self.0[usize::from(byte / 64)] |= 1 << (byte % 64));
    }

    #[inline(always)]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    pub fn union(self, other: ByteSet) -> ByteSet {
        ByteSet(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    pub fn complement(self) -> ByteSet {
        ByteSet(self.0.map(|word| !word))
    }

    pub fn is_disjoint(self, other: ByteSet) -> bool {
        self.0.iter().zip(other.0).all(|(a, b)| a & b == 0)
    }
}

/// The number of ranges that are tested without a branch.
const RANGE_GROUP_LEN: usize = 4;
/// A byte that UTF-8 never contains.
const INVALID_BYTE: u8 = 0xFF;

/// Skips the bytes of a set.
pub struct ByteScanner {
    first_group: [ByteRange; RANGE_GROUP_LEN],
    other_groups: Box<[[ByteRange; RANGE_GROUP_LEN]]>,
}

impl ByteScanner {
    pub fn new(set: ByteSet) -> ByteScanner {
        let members: Vec<u8> = (0..=u8::MAX).filter(|&byte| set.contains(byte)).collect();
        let runs = members.chunk_by(|&a, &b| b - a == 1);
        let mut ranges: Vec<_> =
            runs.map(|run| ByteRange::new(run[0], run[run.len() - 1])).collect();
        let padded_len = ranges.len().max(1).next_multiple_of(RANGE_GROUP_LEN);
        ranges.resize(padded_len, ByteRange::new(INVALID_BYTE, INVALID_BYTE));
        let groups = ranges.as_chunks().0;
        ByteScanner { first_group: groups[0], other_groups: groups[1..].into() }
    }

    /// Returns the first offset from `offset` on whose byte is not in the set, or `text.len()`.
    #[inline(always)]
    pub fn skip_members(&self, text: &[u8], mut offset: usize) -> usize {
        while offset < text.len() {
            let chunk = load_padded_chunk(&text[offset..]);
            let mut mask = match_ranges(&chunk, &self.first_group);
            for group in &self.other_groups {
                mask |= match_ranges(&chunk, group);
            }
            if mask != 0xFFFF {
                return text.len().min(offset + mask.trailing_ones() as usize);
            }
            offset += CHUNK_SIZE;
        }
        text.len()
    }
}

/// The number of code points in the Basic Multilingual Plane.
const BMP_LEN: usize = 1 << 16;

/// A set of code points.
pub struct CharSet {
    /// The ASCII members, and every other byte if all other code points are members.
    scanner: ByteScanner,
    /// The bytes that a member may start with.
    pub first_bytes: ByteSet,
    /// Sorted, disjoint and inclusive.
    pub ranges: Box<[(char, char)]>,
    /// One bit for each code point below `BMP_LEN`. Only non-ASCII text needs it.
    bmp_bits: OnceCell<Box<[u64]>>,
}

impl CharSet {
    /// An upper bound of the heap memory of a set, apart from its ranges.
    pub const MAX_TABLE_BYTES: usize = BMP_LEN / 8 + 64 * size_of::<ByteRange>();

    pub fn new(ranges: Box<[(char, char)]>) -> CharSet {
        let get_first_byte = |character| utf8::encode_char(character).0[0];
        let (mut first_bytes, mut skipped_bytes) = (ByteSet::default(), ByteSet::default());
        for &(first, last) in &ranges {
            first_bytes.insert_range(get_first_byte(first)..=get_first_byte(last));
            if first <= '\u{80}' && last == char::MAX {
                skipped_bytes.insert_range(first as u8..=u8::MAX);
            } else if first.is_ascii() {
                skipped_bytes.insert_range(first as u8..=last.min('\x7F') as u8);
            }
        }
        let scanner = ByteScanner::new(skipped_bytes);
        CharSet { scanner, first_bytes, ranges, bmp_bits: OnceCell::new() }
    }

    /// Returns the offset after the code point at `offset`, if it is a member.
    #[inline(always)]
    pub fn match_char(&self, text: &[u8], offset: usize) -> Option<usize> {
        match *text.get(offset).filter(|&&byte| self.first_bytes.contains(byte))? {
            ..0x80 => Some(offset + 1),
            _ => self.match_non_ascii_char(text, offset),
        }
    }

    #[inline(never)]
    fn match_non_ascii_char(&self, text: &[u8], offset: usize) -> Option<usize> {
        let code = utf8::decode_at(text, offset);
        let bmp_bits = self.bmp_bits.get_or_init(|| self.build_bmp_bits());
        let is_member = match bmp_bits.get(code as usize / 64) {
            Some(word) => word >> (code % 64) & 1 != 0,
            None => {
                let index = self.ranges.partition_point(|&(_, last)| u32::from(last) < code);
                self.ranges.get(index).is_some_and(|&(first, _)| u32::from(first) <= code)
            }
        };
        is_member.then(|| offset + text[offset].leading_ones() as usize)
    }

    #[cold]
    fn build_bmp_bits(&self) -> Box<[u64]> {
        let mut bits = vec![0; BMP_LEN / 64];
        for &(first, last) in &self.ranges {
            let (mut code, end) = (first as usize, BMP_LEN.min(last as usize + 1));
            while code < end {
                let bit_count = (64 - code % 64).min(end - code);
                bits[code / 64] |= u64::MAX >> (64 - bit_count) << (code % 64);
                code += bit_count;
            }
        }
        bits.into()
    }

    /// Returns the offset after the longest run of members that starts at `offset`.
    #[inline(always)]
    pub fn skip_members(&self, text: &[u8], mut offset: usize) -> usize {
        loop {
            offset = self.scanner.skip_members(text, offset);
            if text.get(offset).is_none_or(u8::is_ascii) {
                return offset;
            }
            while text.get(offset).is_some_and(|byte| !byte.is_ascii()) {
                let Some(next) = self.match_non_ascii_char(text, offset) else { return offset };
                offset = next;
            }
        }
    }
}
