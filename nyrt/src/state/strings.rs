//! The state that strings share: hash seeds, interned characters, index caches and slice records.

use super::char_window::CharWindowCache;
use super::offset_table::OffsetTableCache;
use crate::layout::Header;
use foldhash::SharedSeed;
use std::cell::{Cell, UnsafeCell};
use std::hash::{BuildHasher, RandomState};
use std::ptr::NonNull;

/// The number of consecutive code points in one block of a [`CharStringTable`].
const BLOCK_LEN: usize = 256;

/// A prime, so that aligned addresses select every record.
const SLICE_RECORD_COUNT: usize = 31;

/// The recent slicing of the backing strings whose address selects this record.
#[derive(Default)]
pub struct SliceRecord {
    /// The total length of the slices that were too small to share their parent's bytes.
    pub copied_bytes: Cell<usize>,
    /// The live view with spare capacity that was last sliced, or null.
    pub last_sliced_view: Cell<*mut Header>,
}

pub struct StringState {
    /// The seeds of map-key hashes. They are constant, because strings cache their hash.
    pub hasher_seed: u64,
    pub shared_seed: SharedSeed,
    pub non_ascii_chars: CharStringTable,
    pub char_windows: CharWindowCache,
    pub offset_tables: OffsetTableCache,
    /// The sum, over the live pinning views, of the size of their backing string.
    pub pinned_bytes: Cell<usize>,
    slice_records: [SliceRecord; SLICE_RECORD_COUNT],
}

impl StringState {
    pub(super) fn new() -> StringState {
        let random = RandomState::new();
        StringState {
            hasher_seed: random.hash_one(0) | 1,
            shared_seed: SharedSeed::from_u64(random.hash_one(1)),
            non_ascii_chars: CharStringTable::default(),
            char_windows: CharWindowCache::default(),
            offset_tables: OffsetTableCache::default(),
            pinned_bytes: Cell::new(0),
            slice_records: Default::default(),
        }
    }

    pub fn get_slice_record(&self, backing_string: *mut Header) -> &SliceRecord {
        &self.slice_records[backing_string as usize % SLICE_RECORD_COUNT]
    }
}

type CharStringBlock = [Option<NonNull<Header>>; BLOCK_LEN];

/// A two-level table from a code point to its interned string.
#[derive(Default)]
pub struct CharStringTable(UnsafeCell<Vec<Option<Box<CharStringBlock>>>>);

impl CharStringTable {
    #[inline(always)]
    pub fn get(&self, character: char) -> Option<NonNull<Header>> {
        // SAFETY: no reference to the blocks outlives a method, and neither method calls the other.
        let blocks = unsafe { &*self.0.get() };
        blocks.get(character as usize / BLOCK_LEN)?.as_ref()?[character as usize % BLOCK_LEN]
    }

    pub fn insert(&self, character: char, string: NonNull<Header>) {
        // SAFETY: as in `get`.
        let blocks = unsafe { &mut *self.0.get() };
        let block_index = character as usize / BLOCK_LEN;
        blocks.resize_with(blocks.len().max(block_index + 1), || None);
        let block = blocks[block_index].get_or_insert_with(|| Box::new([None; _]));
        block[character as usize % BLOCK_LEN] = Some(string);
    }
}
