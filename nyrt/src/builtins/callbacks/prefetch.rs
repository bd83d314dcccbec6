//! Prefetches the objects that a merge is about to compare.
//!
//! A merge visits objects in an order unrelated to their addresses, and each comparison waits for the
//! previous one. Requesting a batch at once overlaps the cache misses.

use crate::builtins::prelude::*;
use crate::layout::{Header, Storage};
use crate::object::{Instance, Map};
use crate::prefetch::{prefetch_bytes, prefetch_line};
use std::ops::Range;

/// A comparator is unlikely to read most of the objects that a wider instance or map refers to.
const MAX_SLOTS_FOR_CHILDREN: usize = 8;
/// Covers the values of a typical row, wherever it starts in a cache line.
const PREFETCHED_KEY_BYTES: usize = 3 * 64;

#[inline(always)]
fn prefetch_object(object: *mut Header) {
    prefetch_line(object.cast());
}

/// Prefetches the elements of `keys` whose indices are in `range` of `indices`, and their children.
pub fn prefetch_keys(keys: &Array, indices: &Array, range: Range<usize>) {
    if keys.storage() != Storage::Ref as u8 || indices.storage() != Storage::Int as u8 {
        return;
    }
    let batch = (range.start..range.end.min(indices.len()))
        .map(|position| keys.get_borrowed(indices.get_borrowed(position).0.payload as usize).0);
    batch.clone().for_each(|key| prefetch_bytes(key.payload as *const u8, PREFETCHED_KEY_BYTES));
    for key in batch {
        // SAFETY: `keys` keeps its element alive.
        let key = unsafe { Val::from_raw(&key) };
        match (key.downcast::<Instance>(), key.downcast::<Map>()) {
            (Some(instance), _) if instance.class().slots.len() <= MAX_SLOTS_FOR_CHILDREN => {
                instance.for_each_object(&mut prefetch_object);
            }
            // SAFETY: a prefetch does not modify the map.
            (_, Some(map)) if map.len() <= MAX_SLOTS_FOR_CHILDREN => unsafe {
                map.for_each_object(prefetch_object)
            },
            _ => return,
        }
    }
}
