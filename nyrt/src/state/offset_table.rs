//! Tables that map a code point index to a byte offset in non-ASCII text, and their cache.
//!
//! A table takes about one byte per code point, and is built only as far as the program has indexed.
//! The most recently used tables are in a small associative cache. On eviction, a long table moves
//! to a side table and a short one is overwritten. Tables are keyed by the address of the text.

use crate::byte_ops::{CHUNK_SIZE, Chunk};
use crate::side_table::SideTable;
use crate::utf8::{is_char_start, match_non_ascii};
use std::cell::UnsafeCell;
use std::ptr::null;

const CACHE_WAYS: usize = 4;
/// This many code points span fewer than 256 bytes.
const CHECKPOINT_STRIDE: usize = 32;
/// A table of at most this many code points is discarded on eviction, and rebuilt on demand.
pub const MAX_DISCARDABLE_TABLE_LEN: usize = 256;

#[derive(Default)]
struct OffsetTable {
    /// The low byte of the offset of each code point.
    low_bytes: Vec<u8>,
    /// The full offset of every `CHECKPOINT_STRIDE`th code point.
    checkpoints: Vec<u32>,
    scanned_bytes: usize,
}

impl OffsetTable {
    #[inline(always)]
    fn get(&self, index: usize) -> Option<usize> {
        let low_byte = self.low_bytes.get(index)?;
        let checkpoint = *self.checkpoints.get(index / CHECKPOINT_STRIDE)?;
        Some(checkpoint as usize + usize::from(low_byte.wrapping_sub(checkpoint as u8)))
    }

    /// Extends the table to cover `text[..end]`.
    fn scan_to(&mut self, text: &[u8], end: usize) {
        let (start, mut char_count) = (self.scanned_bytes, self.low_bytes.len());
        self.low_bytes.reserve(end - start);
        // SAFETY: each byte adds at most one element, which is written before it is counted.
        unsafe {
            let low_bytes = self.low_bytes.as_mut_ptr();
            for (bytes, start) in
                text[start..end].chunks(CHUNK_SIZE).zip((start..).step_by(CHUNK_SIZE))
            {
                if bytes.as_array().is_some_and(|chunk| match_non_ascii(chunk) == 0) {
                    let offsets =
                        std::array::from_fn(|index| (start as u8).wrapping_add(index as u8));
                    low_bytes.add(char_count).cast::<Chunk>().write(offsets);
                    char_count += CHUNK_SIZE;
                    continue;
                }
                for (&byte, offset) in bytes.iter().zip(start..) {
                    low_bytes.add(char_count).write(offset as u8);
                    char_count += usize::from(is_char_start(byte));
                }
            }
            self.low_bytes.set_len(char_count);
        }
        self.scanned_bytes = end;
        for byte in self.low_bytes.iter().step_by(CHECKPOINT_STRIDE).skip(self.checkpoints.len()) {
            let previous = self.checkpoints.last().copied().unwrap_or(0);
            self.checkpoints.push(previous + u32::from(byte.wrapping_sub(previous as u8)));
        }
    }

    /// Returns the number of scanned code points that start before `offset`.
    fn count_chars_before(&self, offset: usize) -> usize {
        let passed_count = self.checkpoints.partition_point(|&it| (it as usize) < offset);
        let first = passed_count.saturating_sub(1) * CHECKPOINT_STRIDE;
        let is_before = |&index: &usize| self.get(index).is_some_and(|it| it < offset);
        first + (first..first + CHECKPOINT_STRIDE).take_while(is_before).count()
    }

    fn truncate(&mut self, byte_len: usize, char_count: usize) {
        self.low_bytes.truncate(char_count);
        self.checkpoints.truncate(char_count.div_ceil(CHECKPOINT_STRIDE));
        self.scanned_bytes = self.scanned_bytes.min(byte_len);
    }

    fn is_discardable(&self) -> bool {
        self.low_bytes.len() <= MAX_DISCARDABLE_TABLE_LEN
    }
}

#[derive(Default)]
struct CacheEntry {
    /// Null when the entry is unused.
    text_address: *const u8,
    table: OffsetTable,
}

#[derive(Default)]
struct CacheContents {
    entries: [CacheEntry; CACHE_WAYS],
    next_victim: usize,
    evicted_tables: SideTable<*const u8, OffsetTable>,
}

impl CacheContents {
    fn find_way(&self, text_address: *const u8) -> Option<usize> {
        self.entries.iter().position(|entry| entry.text_address == text_address)
    }

    #[inline]
    fn get_table(&mut self, text_address: *const u8) -> &mut OffsetTable {
        let way = self.find_way(text_address).unwrap_or_else(|| self.load_table(text_address));
        &mut self.entries[way].table
    }

    /// Moves the table for `text_address`, or an empty one, into the cache and returns its way.
    fn load_table(&mut self, text_address: *const u8) -> usize {
        let way = self.find_way(null()).unwrap_or_else(|| {
            let next_victim = (self.next_victim + 1) % CACHE_WAYS;
            std::mem::replace(&mut self.next_victim, next_victim)
        });
        let entry = &mut self.entries[way];
        if !entry.table.is_discardable() {
            self.evicted_tables.insert(entry.text_address, std::mem::take(&mut entry.table));
        }
        entry.text_address = text_address;
        match self.evicted_tables.remove(&text_address) {
            Some(table) => entry.table = table,
            None => entry.table.truncate(0, 0),
        }
        way
    }
}

/// Invariant: no method calls another, and no reference to the contents outlives a method.
#[derive(Default)]
pub struct OffsetTableCache(UnsafeCell<CacheContents>);

impl OffsetTableCache {
    /// Returns the offset of code point `index`, if a cached table already covers it.
    #[inline(always)]
    pub fn lookup_offset(&self, text: &[u8], index: usize) -> Option<usize> {
        // SAFETY: by the type's invariant, no mutable reference exists.
        let entries = unsafe { &(*self.0.get()).entries };
        entries.iter().find(|entry| entry.text_address == text.as_ptr())?.table.get(index)
    }

    /// Returns the offset of code point `index`, which `text` must contain, and extends the table
    /// as needed. The caller must call [`Self::remove_table`] before `text` moves or is freed.
    #[inline]
    pub fn compute_offset(&self, text: &[u8], index: usize) -> usize {
        // SAFETY: by the type's invariant, no other reference exists.
        let table = unsafe { &mut *self.0.get() }.get_table(text.as_ptr());
        loop {
            if let Some(offset) = table.get(index) {
                return offset;
            }
            let missing_count = index - table.low_bytes.len();
            let step = missing_count.max(table.scanned_bytes / 4) + MAX_DISCARDABLE_TABLE_LEN / 2;
            table.scan_to(text, text.len().min(table.scanned_bytes + step));
        }
    }

    /// The inverse of [`Self::compute_offset`], with the same obligation: returns the index of the
    /// code point at `offset` in `text`.
    pub fn compute_index(&self, text: &[u8], offset: usize) -> usize {
        // SAFETY: by the type's invariant, no other reference exists.
        let table = unsafe { &mut *self.0.get() }.get_table(text.as_ptr());
        if table.scanned_bytes < offset {
            table.scan_to(text, offset);
        }
        table.count_chars_before(offset)
    }

    /// Truncates the table at the address of `text` to `text`.
    pub fn truncate_table(&self, text: &[u8]) {
        // SAFETY: by the type's invariant, no other reference exists.
        let cache = unsafe { &mut *self.0.get() };
        let table = match cache.find_way(text.as_ptr()) {
            Some(way) => Some(&mut cache.entries[way].table),
            None => cache.evicted_tables.get_mut(&text.as_ptr()),
        };
        if let Some(table) = table.filter(|table| table.scanned_bytes > text.len()) {
            table.truncate(text.len(), table.count_chars_before(text.len()));
        }
    }

    pub fn remove_table(&self, text_address: *const u8) {
        // SAFETY: by the type's invariant, no other reference exists.
        let cache = unsafe { &mut *self.0.get() };
        match cache.find_way(text_address).map(|way| &mut cache.entries[way]) {
            Some(entry) if entry.table.is_discardable() => entry.text_address = null(),
            Some(entry) => *entry = CacheEntry::default(),
            None => drop(cache.evicted_tables.remove(&text_address)),
        }
    }
}
