//! Shaped maps, whose keys are those of a [`Shape`] and whose values are in an array of slots.
//!
//! The slots start in the map's own allocation, and move to a buffer if the map outgrows them. A
//! map becomes a dictionary when a key is deleted, or is added without a transition.
//!
//! Invariant: `used` equals `len`, and `cap` equals the number of inline slots exactly when
//! `entries` points to them.

use super::{INITIAL_CAPACITY, Key, MAX_LINEAR_SCAN_CAPACITY, Map, Shape, compute_buffer_size};
use crate::heap;
use crate::layout::{
    ClassId, DICTIONARY_SHAPE, Header, MAP_INLINE_SLOT_SHIFT, MAP_SIZE, MAP_SLOT_SIZE,
    MAP_SLOT_WORDS, MAX_INLINE_MAP_SLOTS, MapEntry, MapObject, MapSlot, TAG_REF, Value,
};
use crate::object::{Object, Strong};
use crate::value::Owned;

impl Map {
    /// Returns a map with the keys of `shape`. `get_value` returns the value for each key index.
    #[inline(always)]
    pub fn from_shape(shape: &Shape, get_value: impl FnMut(usize) -> Owned) -> Strong<Map> {
        // SAFETY: the id and the length are those of one shape.
        unsafe { Map::from_shape_id(shape.id(), shape.keys().len(), get_value) }
    }

    /// [`Map::from_shape`], without looking the shape up. The slots are inline if `len` is at most
    /// `MAX_INLINE_MAP_SLOTS`.
    ///
    /// # Safety
    /// `shape` is the id of a shape with `len` keys.
    #[inline(always)]
    pub unsafe fn from_shape_id(
        shape: u32,
        len: usize,
        mut get_value: impl FnMut(usize) -> Owned,
    ) -> Strong<Map> {
        let inline_count = if len <= MAX_INLINE_MAP_SLOTS { len } else { 0 };
        let buffer = (inline_count != len).then(|| heap::alloc_buffer(len * MAP_SLOT_SIZE));
        let object = heap::alloc_object(MAP_SIZE + inline_count * MAP_SLOT_SIZE);
        let entries = buffer.unwrap_or(object.wrapping_byte_add(MAP_SIZE).cast()).cast();
        let aux = (inline_count << MAP_INLINE_SLOT_SHIFT) as u8;
        let header = Header { aux, ..Header::new(ClassId::MAP) };
        let (fields, count) = (object.cast::<MapObject>(), len as u32);
        // SAFETY: the memory is new, and has `len` slots. If `get_value` runs the cycle collector,
        // that reads only the first `used` of them.
        unsafe {
            fields.write(MapObject { header, len: count, shape, used: 0, cap: count, entries });
            for index in 0..len {
                let value = get_value(index).into_raw();
                (*fields).store_value(index * MAP_SLOT_WORDS, value);
                (*fields).used = index as u32 + 1;
            }
            Strong::from_raw(object)
        }
    }

    #[inline(always)]
    pub(super) fn is_shaped(&self) -> bool {
        self.fields().shape != DICTIONARY_SHAPE
    }

    /// Returns `None` for a dictionary.
    #[inline(always)]
    pub fn get_shape(&self) -> Option<&'static Shape> {
        self.is_shaped().then(|| Shape::from_id(self.fields().shape))
    }

    #[inline(always)]
    pub(super) fn count_inline_slots(&self) -> usize {
        usize::from(self.fields().header.aux >> MAP_INLINE_SLOT_SHIFT)
    }

    #[inline(never)]
    pub(super) fn find_slot(&self, key: Key) -> Option<usize> {
        self.get_shape()?.find_key(key)
    }

    /// Inserts `key`, which must not be present, and keeps the map shaped if possible. It is for
    /// keys that name columns, since it may create a shape.
    #[inline]
    pub fn insert_column(&self, key: Key, value: Owned) {
        let shape = self.get_shape().or_else(|| (self.capacity() == 0).then(Shape::empty));
        match shape.and_then(|shape| shape.find_or_add_transition(key)) {
            Some(next) => self.append_slot(next, value),
            None => self.insert_new(key, value),
        }
    }

    /// `next` is a transition from the map's shape, or from the empty shape if the map is a
    /// dictionary without a buffer.
    pub(super) fn append_slot(&self, next: &Shape, value: Owned) {
        let (fields, len) = (self.0.get(), self.len());
        // SAFETY: the map is consistent at the allocation. The new slot is within the capacity.
        unsafe {
            if self.capacity() == 0 && self.count_inline_slots() != 0 {
                (*fields).entries = fields.byte_add(MAP_SIZE).cast();
                (*fields).cap = self.count_inline_slots() as u32;
            } else if len == self.capacity() {
                let cap = (2 * len).max(INITIAL_CAPACITY);
                let slots = heap::alloc_buffer(cap * MAP_SLOT_SIZE).cast::<MapSlot>();
                if len != 0 {
                    slots.copy_from_nonoverlapping((*fields).entries.cast(), len);
                    self.free_slot_buffer();
                }
                ((*fields).entries, (*fields).cap) = (slots.cast(), cap as u32);
            }
            (*fields).store_value(len * MAP_SLOT_WORDS, value.into_raw());
            (*fields).shape = next.id();
            ((*fields).len, (*fields).used) = (len as u32 + 1, len as u32 + 1);
        }
    }

    /// Converts a shaped map, with capacity for one more key. The entry indices do not change.
    #[inline(never)]
    pub(super) fn convert_to_dictionary(&self) {
        let Some(shape) = self.get_shape() else { return };
        let cap = (self.len() + 1).next_power_of_two().max(INITIAL_CAPACITY);
        let entries = heap::alloc_buffer(compute_buffer_size(cap)).cast::<MapEntry>();
        let fields = self.0.get();
        // SAFETY: the buffer has capacity for every key. Each value moves from its slot.
        unsafe {
            for (index, &key) in shape.keys().iter().enumerate() {
                std::mem::forget(key.retain());
                let value = (*fields).load_value(index * MAP_SLOT_WORDS);
                entries.add(index).write(Key::str(key).to_entry(value));
            }
            self.free_slot_buffer();
            ((*fields).entries, (*fields).cap) = (entries, cap as u32);
            (*fields).shape = DICTIONARY_SHAPE;
        }
        if cap > MAX_LINEAR_SCAN_CAPACITY {
            self.rebuild_index(false);
        }
    }

    /// # Safety
    /// The map is shaped, and `visit` does not modify it.
    #[inline(always)]
    pub(super) unsafe fn for_each_slot_object(&self, mut visit: impl FnMut(*mut Header)) {
        let fields = self.fields();
        for index in (0..fields.used as usize).rev() {
            // SAFETY: the first `used` slots are initialised.
            let Value { payload, tag } = unsafe { fields.load_value(index * MAP_SLOT_WORDS) };
            if tag == TAG_REF {
                visit(payload as *mut Header);
            }
        }
    }

    /// Frees the slots unless they are inline.
    ///
    /// # Safety
    /// The map is shaped, and its slots are not used again.
    #[inline(always)]
    pub(super) unsafe fn free_slot_buffer(&self) {
        if self.capacity() != self.count_inline_slots() {
            let size = self.capacity() * MAP_SLOT_SIZE;
            // SAFETY: by the module's invariant, the slots are a buffer of this size.
            unsafe { heap::free_buffer(self.fields().entries.cast(), size) }
        }
    }
}
