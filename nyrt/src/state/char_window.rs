//! The windows that `layout::char_window` describes, and the policy that moves them.
//!
//! A window follows a forward scan, and stays small enough for the CPU's cache. Each miss adds to
//! the string's *cost*. Once that is twice the cost of decoding the whole string, as in repeated
//! scans or random access, the window covers the whole string. Both take amortised constant time.
//!
//! The high bits of a cell are the low bits of its byte offset. Together with the full offset of
//! each block of cells, they convert an index to an offset.

use super::exported::ny_char_windows;
use crate::byte_ops::{CHUNK_SIZE, count_set_bits, load_padded_chunk};
use crate::layout::Header;
use crate::layout::char_window::{CODE_BITS, CODE_MASK, SLOT_COUNT, Slot, select_slot};
use crate::utf8;
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;

const OFFSET_MASK: u32 = u32::MAX >> CODE_BITS;
/// The offsets within a block of this many code points differ by at most `OFFSET_MASK`.
const BLOCK_LEN: usize = (OFFSET_MASK as usize + 1) / char::MAX_LEN_UTF8;
/// The number of cells at which a window that follows a scan discards its oldest blocks.
const SLIDING_LEN: usize = 8 * BLOCK_LEN;
/// A miss at most this many code points after a window extends it, and a later one moves it.
const MAX_GAP_LEN: usize = 256;
/// The minimum number of bytes that are decoded after the requested code point.
const MIN_READ_AHEAD_BYTES: usize = 96;
/// The cost of a miss, in decoded code points.
const MISS_COST: usize = 128;
/// The number of code points in the longest string that is decoded as a whole.
const MAX_WHOLE_LEN: usize = 4 << 20;
/// The total capacity in cells above which all other windows are discarded.
const MAX_TOTAL_CELL_COUNT: usize = 2 * MAX_WHOLE_LEN;
/// The number of misses before a string takes back the slot that it was evicted from, so that two
/// strings that share a slot do not evict each other at every access.
const READMISSION_DELAY: u32 = 256;

#[derive(Default)]
struct Window {
    cells: Vec<u32>,
    /// The byte offset of the first cell of each block.
    block_offsets: Vec<u32>,
    /// The index of the first cell's code point.
    start: usize,
    /// The byte offset after the last cell's code point.
    end_offset: usize,
    cost: usize,
    is_whole: bool,
    /// The string that last lost this slot. It is never dereferenced.
    evicted_string: *mut Header,
    remaining_delay: u32,
}

impl Window {
    fn end(&self) -> usize {
        self.start + self.cells.len()
    }

    /// Makes the window empty, at code point `index`, which starts at byte `offset`.
    fn move_to(&mut self, index: usize, offset: usize) {
        self.cells.clear();
        self.block_offsets.clear();
        (self.start, self.end_offset) = (index, offset);
    }

    /// Extends the window past code point `index`, which `text` must contain.
    fn extend_past(&mut self, text: &str, index: usize) {
        let read_ahead_bytes = self.cells.len().clamp(MIN_READ_AHEAD_BYTES, SLIDING_LEN);
        if !self.is_whole && self.cells.len() >= SLIDING_LEN {
            // Keep a block, which usually has the start of the token that is being scanned.
            let block_count = self.cells.len() / BLOCK_LEN - 1;
            self.cells.drain(..block_count * BLOCK_LEN);
            self.block_offsets.drain(..block_count);
            self.start += block_count * BLOCK_LEN;
        }
        let old_len = self.cells.len();
        while self.end() <= index {
            let end = self.end_offset + (index - self.end()) + read_ahead_bytes;
            self.decode_until(text, text.floor_char_boundary(end));
        }
        self.cost += self.cells.len() - old_len;
    }

    /// Appends the cells of `text[self.end_offset..end_offset]`.
    fn decode_until(&mut self, text: &str, end_offset: usize) {
        let mut block_offset = self.block_offsets.last().copied().unwrap_or(self.end_offset as u32);
        let mut cell_count = self.cells.len();
        self.cells.reserve(end_offset - self.end_offset + CHUNK_SIZE);
        let output = self.cells.as_mut_ptr();
        for offset in (self.end_offset..end_offset).step_by(CHUNK_SIZE) {
            let rest = &text.as_bytes()[offset..end_offset];
            // SAFETY: each byte adds at most one cell, so a chunk of cells fits in the capacity.
            let output = unsafe { &mut *output.add(cell_count).cast() };
            let padding_len = CHUNK_SIZE.saturating_sub(rest.len());
            cell_count += decode_chunk(rest, offset as u32, output) - padding_len;
        }
        // SAFETY: the loop has initialised the cells up to `cell_count`.
        unsafe { self.cells.set_len(cell_count) };
        self.end_offset = end_offset;
        while let Some(&cell) = self.cells.get(self.block_offsets.len() * BLOCK_LEN) {
            // A whole block may span one byte more than a cell can express, so pass its last cell.
            if let Some(last) = (self.block_offsets.len() * BLOCK_LEN).checked_sub(1) {
                block_offset = restore_offset(block_offset, self.cells[last]);
            }
            block_offset = restore_offset(block_offset, cell);
            self.block_offsets.push(block_offset);
        }
    }
}

/// Writes the cells of the code points that start in the first chunk of `bytes`, which is at byte
/// `offset` of its string, and returns their number. A short chunk is padded with U+0000.
///
/// It decodes at every byte and keeps the results at lead bytes, so it never branches on the length
/// of a code point.
#[inline(always)]
fn decode_chunk(bytes: &[u8], offset: u32, output: &mut [MaybeUninit<u32>; CHUNK_SIZE]) -> usize {
    let chunk = load_padded_chunk(bytes);
    let build_cell = |index: usize, code: u32| {
        (offset << CODE_BITS).wrapping_add((index as u32) << CODE_BITS) | code
    };
    if utf8::match_non_ascii(&chunk) == 0 {
        for index in 0..CHUNK_SIZE {
            output[index].write(build_cell(index, chunk[index].into()));
        }
        return CHUNK_SIZE;
    }
    let mut cells = utf8::decode_at_each_byte(bytes);
    for (index, cell) in cells.iter_mut().enumerate() {
        *cell = build_cell(index, *cell);
    }
    let (starts, mut cell_count) = (!utf8::match_continuations(&chunk), 0);
    for (half, cells) in cells.as_chunks::<8>().0.iter().enumerate() {
        let mask = (starts >> (8 * half)) as u8;
        let positions = &SET_BIT_POSITIONS[usize::from(mask)];
        for (slot, &position) in output[cell_count..][..8].iter_mut().zip(positions) {
            slot.write(cells[usize::from(position) % 8]);
        }
        cell_count += count_set_bits(mask.into());
    }
    cell_count
}

/// For each byte, the positions of its set bits in ascending order, then zeroes.
static SET_BIT_POSITIONS: [[u8; 8]; 256] = {
    let (mut table, mut mask) = ([[0; 8]; 256], 0);
    while mask < table.len() {
        let (mut bits, mut count) = (mask, 0);
        while bits != 0 {
            table[mask][count] = bits.trailing_zeros() as u8;
            (bits, count) = (bits & (bits - 1), count + 1);
        }
        mask += 1;
    }
    table
};

/// Returns the byte offset of `cell`, which is at most `OFFSET_MASK` after `base_offset`.
#[inline(always)]
fn restore_offset(base_offset: u32, cell: u32) -> u32 {
    base_offset + ((cell >> CODE_BITS).wrapping_sub(base_offset) & OFFSET_MASK)
}

#[derive(Default)]
struct CacheContents {
    /// The window of each slot. It is empty until a string needs a window.
    windows: Vec<Option<Box<Window>>>,
    /// The total capacity of the windows, in cells.
    total_cell_count: usize,
}

/// Invariant: a used slot describes the window with the same index, and no reference to the
/// contents outlives a method.
#[derive(Default)]
pub struct CharWindowCache(UnsafeCell<CacheContents>);

impl CharWindowCache {
    /// Returns the slot of `string` and the position of code point `index`, if its window covers it.
    #[inline(always)]
    fn lookup_position(&self, string: *mut Header, index: usize) -> Option<(Slot, usize)> {
        let slot = ny_char_windows[select_slot(string)].get();
        let position = index.wrapping_sub(slot.start as usize);
        (slot.string == string && position < slot.len as usize).then_some((slot, position))
    }

    /// Returns code point `index` of `string`, if its window covers it.
    #[inline(always)]
    pub fn lookup_char(&self, string: *mut Header, index: usize) -> Option<char> {
        let (slot, position) = self.lookup_position(string, index)?;
        // SAFETY: a used slot points to `len` cells, which are decoded from a `str`.
        Some(unsafe { char::from_u32_unchecked(*slot.cells.add(position) & CODE_MASK) })
    }

    /// Returns the byte offset of code point `index` of `string`, if its window covers it.
    #[inline(always)]
    pub fn lookup_offset(&self, string: *mut Header, index: usize) -> Option<usize> {
        let (slot, position) = self.lookup_position(string, index)?;
        // SAFETY: a used slot points to `len` cells, and to the offset of each of their blocks.
        let (block_offset, cell) =
            unsafe { (*slot.block_offsets.add(position / BLOCK_LEN), *slot.cells.add(position)) };
        Some(restore_offset(block_offset, cell) as usize)
    }

    /// Handles a miss at code point `index` of `string`, and returns its byte offset.
    ///
    /// `text` is the text of `string`, and has `char_count` code points, more than `index`.
    /// `find_offset` computes the result without this cache. The caller must call [`Self::remove`]
    /// before `string` moves or is freed.
    #[inline]
    pub fn load(
        &self,
        string: *mut Header,
        (text, char_count): (&str, usize),
        index: usize,
        find_offset: impl FnOnce() -> usize,
    ) -> usize {
        // SAFETY: by the type's invariant, no other reference exists.
        let contents = unsafe { &mut *self.0.get() };
        if contents.windows.is_empty() {
            contents.windows.resize_with(SLOT_COUNT, || None);
        }
        let slot_index = select_slot(string);
        let slot = &ny_char_windows[slot_index];
        let window = contents.windows[slot_index].get_or_insert_default();
        let owner = slot.get().string;
        if owner != string {
            if !owner.is_null() && window.evicted_string == string && window.remaining_delay > 0 {
                window.remaining_delay -= 1;
                return find_offset();
            }
            (window.evicted_string, window.remaining_delay) = (owner, READMISSION_DELAY);
            (window.cost, window.is_whole) = (0, false);
            window.move_to(0, 0);
        }
        let old_capacity = window.cells.capacity();
        if char_count > MAX_WHOLE_LEN {
            window.is_whole = false;
        } else if !window.is_whole && window.cost > 2 * char_count {
            window.is_whole = true;
            window.move_to(0, 0);
            window.cells.reserve_exact(text.len().min(char_count + SLIDING_LEN) + CHUNK_SIZE);
        }
        let mut found_offset = None;
        if window.is_whole || (window.end()..=window.end() + MAX_GAP_LEN).contains(&index) {
            window.extend_past(text, index);
        } else {
            window.cost += MISS_COST;
            let offset = *found_offset.insert(find_offset());
            // An empty window marks the position at which a scan may be starting. A single miss
            // behind a window is more likely to be the start of a long token.
            if index > window.start
                || index + MAX_GAP_LEN + SLIDING_LEN < window.start
                || window.cells.is_empty()
            {
                window.move_to(index, offset);
            }
        }
        slot.set(Slot {
            string,
            start: window.start as u32,
            len: window.cells.len() as u32,
            cells: window.cells.as_ptr(),
            block_offsets: window.block_offsets.as_ptr(),
        });
        contents.total_cell_count += window.cells.capacity() - old_capacity;
        if contents.total_cell_count > MAX_TOTAL_CELL_COUNT
            && window.cells.capacity() > old_capacity
        {
            (0..SLOT_COUNT)
                .filter(|&it| it != slot_index)
                .for_each(|it| contents.discard_window(it));
        }
        found_offset
            .or_else(|| self.lookup_offset(string, index))
            .expect("the window covers `index`")
    }

    /// Forgets the window of `string`, if it has one.
    #[inline]
    pub fn remove(&self, string: *mut Header) {
        let slot_index = select_slot(string);
        if ny_char_windows[slot_index].get().string != string {
            return;
        }
        ny_char_windows[slot_index].set(Slot::EMPTY);
        // SAFETY: by the type's invariant, no other reference exists.
        let contents = unsafe { &mut *self.0.get() };
        // A small buffer is kept for the next string, which often has the same address.
        let is_large = |window: &Window| window.cells.capacity() > 4 * SLIDING_LEN;
        if contents.windows[slot_index].as_deref().is_some_and(is_large) {
            contents.discard_window(slot_index);
        }
    }

    /// Empties every slot.
    pub(super) fn clear(&self) {
        // SAFETY: by the type's invariant, no other reference exists.
        let contents = unsafe { &mut *self.0.get() };
        (0..contents.windows.len()).for_each(|slot_index| contents.discard_window(slot_index));
    }
}

impl CacheContents {
    #[cold]
    fn discard_window(&mut self, slot_index: usize) {
        if let Some(window) = self.windows[slot_index].take() {
            self.total_cell_count -= window.cells.capacity();
            ny_char_windows[slot_index].set(Slot::EMPTY);
        }
    }
}
