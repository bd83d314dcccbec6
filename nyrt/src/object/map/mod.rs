//! Maps. A map is a dictionary, which this file implements, or is shaped (see `shaped`).
//!
//! A dictionary is an array of entries in insertion order, with an open-addressed index once the
//! array is large. In both representations, an *entry index* counts keys in insertion order.
//!
//! One buffer holds `cap` entries followed, above `MAX_LINEAR_SCAN_CAPACITY`, by the index slots.
//! The header's `aux` holds the flags below.
//!
//! Removing a key leaves a tombstone. Compaction runs once tombstones are a fixed fraction of the
//! entries, so it takes amortised constant time.

mod cursor;
mod index;
mod key;
mod shape;
mod shaped;
mod text_lookup;

pub use cursor::MapCursor;
pub use key::Key;
pub use shape::Shape;

use super::{Object, Str, Strong, object_view};
use crate::heap;
use crate::layout::{
    ClassId, DICTIONARY_SHAPE, Header, MAP_ENTRY_SIZE, MAP_ENTRY_WORDS, MAP_HAS_CURSORS, MAP_SIZE,
    MAP_SLOT_SIZE, MAP_SLOT_WORDS, MapEntry, MapObject, TAG_REF, Value,
};
use crate::process::exit_out_of_memory;
use crate::value::{Borrowed, Owned};
use index::Index;
use key::{create_tombstone, is_tombstone};
use std::cell::UnsafeCell;
use std::ptr::null_mut;

object_view! {
    /// A MapBox.
    Map(MapObject) for MAP
}

/// The largest capacity that is searched linearly, without an index.
const MAX_LINEAR_SCAN_CAPACITY: usize = 8;
const INITIAL_CAPACITY: usize = 4;
/// Index slots are 32 bits wide.
const MAX_CAPACITY: usize = 1 << 29;
/// A removal compacts the entries if there are more than this many for each key.
const MAX_ENTRIES_PER_KEY: usize = 4;

/// The flag of a map whose index is direct.
const HAS_DIRECT_INDEX: u8 = 1;

#[inline]
fn compute_buffer_size(cap: usize) -> usize {
    cap * MAP_ENTRY_SIZE
        + if cap > MAX_LINEAR_SCAN_CAPACITY {
            Index::compute_slot_count(cap) * size_of::<u32>()
        } else {
            0
        }
}

impl Map {
    #[inline]
    pub fn new() -> Strong<Map> {
        let header = Header::new(ClassId::MAP);
        let (shape, entries) = (DICTIONARY_SHAPE, null_mut());
        let fields = MapObject { header, len: 0, shape, used: 0, cap: 0, entries };
        Strong::allocate(|| Map(UnsafeCell::new(fields)))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.fields().len as usize
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    fn capacity(&self) -> usize {
        self.fields().cap as usize
    }

    #[inline(always)]
    fn has_flag(&self, flag: u8) -> bool {
        self.fields().header.aux & flag != 0
    }

    #[inline]
    fn set_flag(&self, flag: u8, is_set: bool) {
        let other_flags = self.fields().header.aux & !flag;
        // SAFETY: the map is alive.
        unsafe { (*self.header()).aux = other_flags | if is_set { flag } else { 0 } }
    }

    /// # Safety
    /// The map is a dictionary, whose entries are accessed in no other way while the result is used.
    #[inline(always)]
    unsafe fn entries_mut<'a>(&self) -> &'a mut [MapEntry] {
        let MapObject { used, entries, .. } = self.fields();
        if used == 0 {
            &mut []
        } else {
            // SAFETY: the first `used` entries are initialised.
            unsafe { std::slice::from_raw_parts_mut(entries, used as usize) }
        }
    }

    /// Returns the entries, including tombstones.
    ///
    /// # Safety
    /// The map is a dictionary, and does not change while the result is used.
    #[inline(always)]
    unsafe fn entries(&self) -> &[MapEntry] {
        let MapObject { used, entries, .. } = self.fields();
        // SAFETY: the first `used` entries are initialised.
        if used == 0 { &[] } else { unsafe { std::slice::from_raw_parts(entries, used as usize) } }
    }

    #[inline(always)]
    fn index(&self) -> Option<Index> {
        let (cap, entries) = (self.capacity(), self.fields().entries);
        // SAFETY: a buffer of this capacity has the slots after its entries.
        (cap > MAX_LINEAR_SCAN_CAPACITY)
            .then(|| unsafe { Index::from_entries(entries, cap, self.has_flag(HAS_DIRECT_INDEX)) })
    }

    /// Returns the entry index of `key`.
    #[inline(always)]
    pub fn find(&self, key: Key) -> Option<usize> {
        if self.is_shaped() { self.find_slot(key) } else { self.find_entry(key) }
    }

    /// Returns the value offset of `key`.
    #[inline(always)]
    pub fn find_offset(&self, key: Key) -> Option<usize> {
        if self.is_shaped() {
            self.find_slot(key).map(|index| index * MAP_SLOT_WORDS)
        } else {
            self.find_entry(key).map(|index| index * MAP_ENTRY_WORDS)
        }
    }

    /// [`Map::find`] for a dictionary.
    #[inline(always)]
    fn find_entry(&self, key: Key) -> Option<usize> {
        // SAFETY: the map is not modified during the search, and the index refers only to entries
        // in use.
        unsafe {
            match self.index() {
                Some(index) => index.find_entry(self.fields().entries, key),
                None => key.find_in_entries(self.entries()),
            }
        }
    }

    /// Returns the value offset for `entry_index`, unless that is out of range or a tombstone.
    #[inline(always)]
    fn get_value_offset(&self, entry_index: usize) -> Option<usize> {
        if self.is_shaped() {
            return (entry_index < self.len()).then(|| entry_index * MAP_SLOT_WORDS);
        }
        // SAFETY: the entry is read before the map can change.
        let entry = unsafe { self.entries() }.get(entry_index)?;
        (!is_tombstone(entry)).then(|| entry_index * MAP_ENTRY_WORDS)
    }

    /// Returns the value at `entry_index` without retaining it, or null if there is no such entry.
    #[inline]
    pub fn get_borrowed(&self, entry_index: usize) -> Borrowed {
        // SAFETY: the offset is that of a key.
        let load = |offset| unsafe { self.load_at_offset(offset) };
        self.get_value_offset(entry_index).map_or(Borrowed(Value::NULL), load)
    }

    /// # Safety
    /// `offset` is the value offset of a key.
    #[inline(always)]
    pub unsafe fn load_at_offset(&self, offset: usize) -> Borrowed {
        // SAFETY: guaranteed by the caller.
        Borrowed(unsafe { self.fields().load_value(offset) })
    }

    /// Stores `value`, then releases the value that it replaces.
    ///
    /// # Safety
    /// `offset` is the value offset of a key.
    #[inline(always)]
    pub unsafe fn replace_at_offset(&self, offset: usize, value: Owned) {
        // SAFETY: guaranteed by the caller. The map's reference moves to `old`.
        unsafe {
            let old = Owned::from_raw(self.fields().load_value(offset));
            self.fields().store_value(offset, value.into_raw());
            drop(old);
        }
    }

    /// Returns the key at `entry_index`, as a value of the kind with which it was first inserted.
    #[inline]
    pub fn key_at(&self, entry_index: usize) -> Option<Owned> {
        self.get_value_offset(entry_index)?;
        Some(match self.get_shape() {
            Some(shape) => shape.keys()[entry_index].retain().into(),
            // SAFETY: converting the key does not modify the map.
            None => unsafe { Key::from_entry(&self.entries()[entry_index]) }.to_value(),
        })
    }

    /// Returns the value at `entry_index`, or `None` if there is no such entry.
    #[inline]
    pub fn try_value_at(&self, entry_index: usize) -> Option<Owned> {
        self.get_value_offset(entry_index).map(|_| self.value_at(entry_index))
    }

    /// Returns the value at `entry_index`, or null if there is no such entry.
    #[inline]
    pub fn value_at(&self, entry_index: usize) -> Owned {
        // SAFETY: the map keeps its values alive.
        unsafe { Owned::from_borrowed(self.get_borrowed(entry_index).0) }
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<Owned> {
        self.find(key).map(|entry_index| self.value_at(entry_index))
    }

    #[inline(always)]
    pub fn set(&self, key: Key, value: Owned) {
        match self.find_offset(key) {
            // SAFETY: the offset is that of `key`.
            Some(offset) => unsafe { self.replace_at_offset(offset, value) },
            None => self.insert_new(key, value),
        }
    }

    /// Inserts `key`, which must not be present. The map is a dictionary afterwards.
    #[inline(always)]
    pub fn insert_new(&self, key: Key, value: Owned) {
        if self.is_shaped() {
            self.convert_to_dictionary();
        } else if self.fields().used == self.fields().cap {
            self.reserve_entry();
        }
        let MapObject { len, used, entries, .. } = self.fields();
        std::mem::forget(key.as_str().map(Str::retain));
        // SAFETY: `used` is less than the capacity.
        unsafe {
            entries.add(used as usize).write(key.to_entry(value.into_raw()));
            ((*self.0.get()).len, (*self.0.get()).used) = (len + 1, used + 1);
        }
        if self.index().is_some_and(|index| !index.insert_key(key, used as usize)) {
            self.rebuild_index(false);
        }
    }

    /// Compacts a full map if at least a quarter of its entries are tombstones, or else grows it.
    #[inline(never)]
    fn reserve_entry(&self) {
        let (cap, entries) = (self.capacity(), self.fields().entries);
        if cap != 0 && cap - self.len() >= cap / 4 {
            return self.compact_entries();
        }
        let new_cap = (cap * 2).max(INITIAL_CAPACITY);
        if new_cap > MAX_CAPACITY {
            exit_out_of_memory();
        }
        let fields = self.0.get();
        // SAFETY: the buffer has the size that `cap` implies, and the index is rebuilt in full.
        unsafe {
            let (old, new) = (compute_buffer_size(cap), compute_buffer_size(new_cap));
            (*fields).entries = heap::grow_buffer(entries.cast(), old, new).cast();
            (*fields).cap = new_cap as u32;
        }
        if new_cap > MAX_LINEAR_SCAN_CAPACITY {
            self.rebuild_index(true);
        }
    }

    /// Builds a direct index if `prefer_direct` is set and the keys allow it, otherwise a hashed
    /// one.
    #[inline(never)]
    fn rebuild_index(&self, prefer_direct: bool) {
        // SAFETY: the map is alive, and its entries are not modified during the rebuild.
        unsafe {
            let entries = self.entries();
            let is_direct = prefer_direct
                && entries.first().is_some_and(|it| Key::from_entry(it).as_str().is_none());
            self.set_flag(HAS_DIRECT_INDEX, is_direct);
            if self.index().is_some_and(|index| !index.rebuild_from(entries)) {
                self.rebuild_index(false);
            }
        }
    }

    /// Removes `key`, and returns `true` if it was present. The other entries keep their order.
    #[inline(always)]
    pub fn remove(&self, key: Key) -> bool {
        self.find(key).map(|entry_index| self.remove_at(entry_index)).is_some()
    }

    fn remove_at(&self, entry_index: usize) {
        if self.is_shaped() {
            self.convert_to_dictionary();
        }
        let (fields, MapObject { len, used, .. }) = (self.0.get(), self.fields());
        // SAFETY: no reference to the entries is used after they are modified. The removed entry's
        // references are released only once the map is consistent again.
        unsafe {
            let removed = self.entries()[entry_index];
            if let Some(index) = self.index() {
                index.remove_entry(self.entries(), entry_index);
            }
            (*fields).len = len - 1;
            // A cursor or a tombstone's link may already be past the last entry.
            if entry_index + 1 == used as usize && !self.has_flag(MAP_HAS_CURSORS) {
                (*fields).used = used - 1;
            } else {
                self.entries_mut()[entry_index] = create_tombstone(entry_index);
            }
            if used as usize > MAX_ENTRIES_PER_KEY * len as usize + MAX_LINEAR_SCAN_CAPACITY {
                self.compact_entries();
            }
            for_each_entry_object(&removed, |object| heap::release(object));
        }
    }

    /// Removes the tombstones, in time linear in the used entries.
    #[inline(never)]
    fn compact_entries(&self) {
        // SAFETY: no other reference to the entries exists during this call.
        let (index, entries) = (self.index(), unsafe { self.entries_mut() });
        self.adjust_cursors(|end| entries.iter().take(end).filter(|it| !is_tombstone(it)).count());
        let mut new_index = 0;
        for old_index in 0..entries.len() {
            let entry = entries[old_index];
            if is_tombstone(&entry) {
                continue;
            }
            if let Some(index) = index.filter(|_| new_index != old_index) {
                index.renumber_entry(&entry, old_index, new_index);
            }
            entries[new_index] = entry;
            new_index += 1;
        }
        // SAFETY: the map is alive.
        unsafe { (*self.0.get()).used = new_index as u32 };
    }

    /// Returns a new map with the same keys and values, in the same order. The copy of a shaped map
    /// has the same shape, with inline slots if they fit.
    pub fn shallow_copy(&self) -> Strong<Map> {
        if let Some(shape) = self.get_shape() {
            return Map::from_shape(shape, |entry_index| self.value_at(entry_index));
        }
        let copy = Map::new();
        let MapObject { len, used, cap, entries, .. } = self.fields();
        if len == 0 || self.len() * MAX_ENTRIES_PER_KEY < self.capacity() {
            self.for_each_key(|key, entry_index| copy.insert_new(key, self.value_at(entry_index)));
            return copy;
        }
        // The index refers to entries by position, so it is valid for a copy of the buffer.
        let size = compute_buffer_size(self.capacity());
        let (buffer, fields) = (heap::alloc_buffer(size), copy.header().cast::<MapObject>());
        // SAFETY: both buffers have `size` bytes, and the copy retains every key and value.
        unsafe {
            buffer.copy_from_nonoverlapping(entries.cast(), size);
            ((*fields).len, (*fields).used) = (len, used);
            ((*fields).cap, (*fields).entries) = (cap, buffer.cast());
            copy.for_each_object(|object| heap::retain(object));
        }
        copy.set_flag(HAS_DIRECT_INDEX, self.has_flag(HAS_DIRECT_INDEX));
        copy
    }

    pub fn clear(&self) {
        // The caller's reference is borrowed, and a value may own the last counted one.
        let _keep_alive = self.retain();
        let fields = self.0.get();
        // SAFETY: freeing allocates nothing, and cannot reach a map that is still retained.
        unsafe {
            self.dispose(|object| heap::release(object));
            ((*fields).len, (*fields).used, (*fields).shape) = (0, 0, DICTIONARY_SHAPE);
            ((*fields).cap, (*fields).entries) = (0, null_mut());
        }
        self.adjust_cursors(|_| 0);
    }

    /// Returns the text of each key with its entry index, in insertion order.
    pub fn collect_keys(&self) -> Vec<(Strong<Str>, usize)> {
        let mut keys = Vec::with_capacity(self.len());
        self.for_each_key(|key, entry_index| keys.push((key.to_text(), entry_index)));
        keys
    }

    /// Calls `visit` with each key and its entry index. `visit` must not modify the map.
    #[inline(always)]
    fn for_each_key(&self, mut visit: impl FnMut(Key, usize)) {
        if let Some(shape) = self.get_shape() {
            let keys = shape.keys().iter().enumerate();
            return keys.for_each(|(entry_index, key)| visit(Key::str(key), entry_index));
        }
        // SAFETY: the map is not modified, and keeps its keys alive.
        unsafe {
            for (entry_index, entry) in self.entries().iter().enumerate() {
                if !is_tombstone(entry) {
                    visit(Key::from_entry(entry), entry_index);
                }
            }
        }
    }

    /// Returns the text of each key with its entry index, in code point order.
    pub fn sorted_keys(&self) -> impl ExactSizeIterator<Item = (Strong<Str>, usize)> + use<> {
        let mut keys = Vec::with_capacity(self.len());
        // The index of each key's entry, which is needed only if there are tombstones.
        let mut entry_indices = Vec::new();
        let has_tombstones = self.fields().used as usize != self.len();
        self.for_each_key(|key, entry_index| {
            keys.push(key.to_text());
            entry_indices.extend(has_tombstones.then_some(entry_index));
        });
        Str::sort_with_indices(keys)
            .map(move |(key, index)| (key, entry_indices.get(index).copied().unwrap_or(index)))
    }

    /// Calls `visit` on each key and value that the map owns. `visit` must not modify the map.
    #[inline]
    pub unsafe fn for_each_object(&self, mut visit: impl FnMut(*mut Header)) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            if self.is_shaped() {
                return self.for_each_slot_object(visit);
            }
            self.entries().iter().rev().for_each(|entry| for_each_entry_object(entry, &mut visit))
        }
    }

    /// Passes the map's objects to `release`, and frees its buffer. Returns the size of the map's
    /// own allocation.
    #[inline]
    pub unsafe fn dispose(&self, release: impl FnMut(*mut Header)) -> usize {
        let (cap, entries) = (self.capacity(), self.fields().entries);
        // SAFETY: the caller does not use the entries again. The size is the one `cap` implies.
        unsafe {
            self.for_each_object(release);
            if self.is_shaped() {
                self.free_slot_buffer();
            } else if cap != 0 {
                heap::free_buffer(entries.cast(), compute_buffer_size(cap));
            }
        }
        MAP_SIZE + self.count_inline_slots() * MAP_SLOT_SIZE
    }
}

#[inline(always)]
unsafe fn for_each_entry_object(entry: &MapEntry, mut visit: impl FnMut(*mut Header)) {
    if entry.tag == TAG_REF as u8 {
        visit(entry.payload as *mut Header);
    }
    // SAFETY: the caller's entry still owns its key.
    if let Some(text) = unsafe { Key::from_entry(entry) }.as_str() {
        visit(text.header());
    }
}
