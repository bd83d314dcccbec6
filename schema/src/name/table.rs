//! The storage behind an interner.
//!
//! Invariant: a string never moves and is never removed, so a reference to it stays valid while
//! more strings are inserted. The slots are therefore in segments of doubling size, not in one
//! vector. A look-up by index takes no lock.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

const FIRST_SEGMENT_LOG2: u32 = 8;
/// Enough segments for 2^32 strings.
const SEGMENT_COUNT: usize = (u32::BITS + 1 - FIRST_SEGMENT_LOG2) as usize;

type Segment = Box<[OnceLock<Arc<str>>]>;

#[derive(Default)]
pub struct StringTable {
    indices: Mutex<HashMap<Arc<str>, u32>>,
    segments: [OnceLock<Segment>; SEGMENT_COUNT],
}

impl StringTable {
    /// Creates a table in which each of the distinct `strings` has its index in the slice.
    pub fn from_strings(strings: &[&str]) -> Self {
        let table = Self::default();
        for text in strings {
            table.insert(text);
        }
        table
    }

    /// Returns the index of `text`, appending it if it is absent.
    pub fn insert(&self, text: &str) -> usize {
        let mut indices = self.indices.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&index) = indices.get(text) {
            return index as usize;
        }
        let index = indices.len();
        let (segment_index, offset) = locate_slot(index);
        let segment = self.segments[segment_index].get_or_init(|| {
            vec![OnceLock::new(); 1 << (FIRST_SEGMENT_LOG2 as usize + segment_index)].into()
        });
        indices.insert(Arc::clone(segment[offset].get_or_init(|| text.into())), index as u32);
        index
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&str> {
        let (segment_index, offset) = locate_slot(index);
        Some(self.segments[segment_index].get()?[offset].get()?)
    }
}

/// Returns the segment that holds the string at `index`, and its offset in that segment.
#[inline]
fn locate_slot(index: usize) -> (usize, usize) {
    let biased_index = index + (1 << FIRST_SEGMENT_LOG2);
    let size_log2 = biased_index.ilog2();
    ((size_log2 - FIRST_SEGMENT_LOG2) as usize, biased_index - (1 << size_log2))
}
