//! Iterates over a map in insertion order, while the map may change.
//!
//! A cursor is the index of the next entry to visit. Removal leaves a tombstone and insertion
//! appends, so only compaction and `clear` invalidate an index, and they adjust the map's cursors.
//! The live cursors are in a linked list, so a map needs no field for them.

use super::{Map, is_tombstone};
use crate::layout::{ClassId, Header, MAP_CURSOR_INDEX, MAP_CURSOR_MAP, MAP_HAS_CURSORS, MapEntry};
use crate::object::{Native, Object, Payload, Strong};
use crate::state::get_state;
use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::{from_ref, null};

/// A position in one map, which the cursor does not keep alive.
#[repr(C)]
pub struct MapCursor {
    /// Never dereferenced.
    map: *mut Header,
    entry_index: Cell<usize>,
    newer: Cell<*const MapCursor>,
    older: Cell<*const MapCursor>,
}

const _: () = {
    let payload_offset = size_of::<Native<MapCursor>>() - size_of::<MapCursor>();
    assert!(payload_offset + offset_of!(MapCursor, map) == MAP_CURSOR_MAP);
    assert!(payload_offset + offset_of!(MapCursor, entry_index) == MAP_CURSOR_INDEX);
};

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for MapCursor {
    const CLASS: ClassId = ClassId::MAP_CURSOR;
}

fn get_newest_cursor() -> *const MapCursor {
    get_state().heap.newest_map_cursor.get().cast()
}

impl Drop for MapCursor {
    fn drop(&mut self) {
        let (newer, older) = (self.newer.get(), self.older.get());
        // SAFETY: the list holds only live cursors, since each unlinks itself here.
        unsafe {
            older.as_ref().inspect(|older| older.newer.set(newer));
            match newer.as_ref() {
                Some(newer) => newer.older.set(older),
                None => get_state().heap.newest_map_cursor.set(older.cast()),
            }
        }
    }
}

impl Map {
    /// Returns a cursor before the first entry.
    #[inline]
    pub fn create_cursor(&self) -> Strong<Native<MapCursor>> {
        self.set_flag(MAP_HAS_CURSORS, true);
        let [newer, older] = [null(); 2].map(Cell::new);
        let cursor =
            Native::new(MapCursor { map: self.header(), entry_index: Cell::new(0), newer, older });
        let address = from_ref::<MapCursor>(&cursor);
        cursor.older.set(get_state().heap.newest_map_cursor.replace(address.cast()).cast());
        // SAFETY: the list holds only live cursors.
        unsafe { cursor.older.get().as_ref() }.inspect(|older| older.newer.set(address));
        cursor
    }

    /// Returns the index of the next entry, and moves `cursor` past it. Returns `None` at the end,
    /// and for a cursor of another map.
    #[inline]
    pub fn advance_cursor(&self, cursor: &MapCursor) -> Option<usize> {
        if cursor.map != self.header() || !self.has_flag(MAP_HAS_CURSORS) {
            return None;
        }
        let entry_index = if self.is_shaped() {
            Some(cursor.entry_index.get()).filter(|&entry_index| entry_index < self.len())
        } else {
            // SAFETY: no other reference to the entries exists during the call.
            skip_tombstones(unsafe { self.entries_mut() }, cursor.entry_index.get())
        }?;
        cursor.entry_index.set(entry_index + 1);
        Some(entry_index)
    }

    /// Passes the entry index of each cursor of this map through `adjust`.
    pub(super) fn adjust_cursors(&self, adjust: impl Fn(usize) -> usize) {
        if !self.has_flag(MAP_HAS_CURSORS) {
            return;
        }
        let (mut next, mut has_cursors) = (get_newest_cursor(), false);
        // SAFETY: the list holds only live cursors.
        while let Some(cursor) = unsafe { next.as_ref() } {
            if cursor.map == self.header() {
                cursor.entry_index.update(&adjust);
                has_cursors = true;
            }
            next = cursor.older.get();
        }
        self.set_flag(MAP_HAS_CURSORS, has_cursors);
    }
}

/// Returns the index of the first live entry at or after `start`.
///
/// A tombstone's payload is a later index, with only tombstones in between. Path compression keeps
/// a loop that repeatedly removes the oldest key linear.
#[inline]
fn skip_tombstones(entries: &mut [MapEntry], start: usize) -> Option<usize> {
    let mut end = start;
    while let Some(tombstone) = entries.get(end).filter(|entry| is_tombstone(entry)) {
        end = tombstone.payload as usize;
    }
    let mut index = start;
    while index < end {
        index = std::mem::replace(&mut entries[index].payload, end as u64) as usize;
    }
    (end < entries.len()).then_some(end)
}
