//! Arrays, which store their elements unboxed until a value of a second kind is stored.
//!
//! Invariant: the first `len` elements are initialised and own their objects. An array is
//! consistent whenever it allocates, because an allocation may run the cycle collector.

mod buffer;
mod bulk;
mod records;

use super::{Object, Strong, object_view};
use crate::heap;
use crate::layout::{
    ArrayObject, ElementFormat, Header, MIN_BUFFER_SIZE, RECORD_STORAGE, Storage, TAG_NULL, TAG_REF,
};
use crate::value::{Borrowed, Owned};

object_view! {
    /// An ArrayBox.
    Array(ArrayObject) for ARRAY
}

const MIXED_STORAGE: u8 = Storage::Mixed as u8;
const BOOL_STORAGE: u8 = Storage::Bool as u8;
const INT_STORAGE: u8 = Storage::Int as u8;
const FLOAT_STORAGE: u8 = Storage::Float as u8;
const REF_STORAGE: u8 = Storage::Ref as u8;

/// An array of up to this many elements always shifts its tail, and never its front.
const MAX_TAIL_SHIFT_LEN: usize = 16;

impl Array {
    #[inline]
    pub fn new() -> Strong<Array> {
        Array::with_capacity(TAG_NULL, 0)
    }

    pub fn from_elements<T: Into<Owned>>(elements: impl IntoIterator<Item = T>) -> Strong<Array> {
        let mut elements = elements.into_iter().map(Into::into);
        let Some(first) = elements.next() else { return Array::new() };
        let capacity = match elements.size_hint() {
            (min_count, Some(max_count)) if min_count == max_count => min_count.saturating_add(1),
            (min_count, _) => min_count.saturating_add(1).max(MIN_BUFFER_SIZE / 8),
        };
        let array = Array::with_capacity(first.raw().tag, capacity);
        array.push(first);
        elements.for_each(|element| array.push(element));
        array
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.fields().len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn storage(&self) -> u8 {
        self.fields().header.aux
    }

    pub fn get_format(&self) -> ElementFormat {
        self.fields().element_format()
    }

    /// # Safety
    /// The first `len` elements are initialised. Any later element is forgotten.
    #[inline]
    pub unsafe fn set_len(&self, len: usize) {
        // SAFETY: guaranteed by the caller.
        unsafe { (*self.0.get()).len = len }
    }

    /// Returns the element at `index` without retaining it, or null if `index` is out of range.
    /// Inline records are not objects, so they cannot be borrowed.
    #[inline]
    pub fn get_borrowed(&self, index: usize) -> Borrowed {
        assert!(!self.has_record_storage(), "an inline record cannot be borrowed");
        // SAFETY: the array is alive.
        Borrowed(unsafe { self.fields().load_element_or_null(index) })
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Owned> {
        // SAFETY: the index is in range, so the element is alive.
        (index < self.len()).then(|| unsafe {
            match self.has_record_storage() {
                true => self.load_record(index),
                false => Owned::from_borrowed(self.fields().load_element(index)),
            }
        })
    }

    /// Moves the element at `index` out of the array, which leaves its slot uninitialised.
    ///
    /// # Safety
    /// `index` is in range, and the slot is overwritten or removed before the next allocation.
    #[inline(always)]
    unsafe fn take_element(&self, index: usize) -> Owned {
        // SAFETY: guaranteed by the caller. The copy of a record keeps its objects alive.
        unsafe {
            if !self.has_record_storage() {
                return Owned::from_raw(self.fields().load_element(index));
            }
            let copy = self.load_record(index);
            self.for_each_record_object(index..index + 1, &mut |object| heap::release(object));
            copy
        }
    }

    /// # Safety
    /// The slot at `index` is uninitialised and within the capacity. The storage accepts `value`.
    #[inline(always)]
    unsafe fn initialise_element(&self, index: usize, value: Owned) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            match self.has_record_storage() {
                true => self.store_record(index, &value),
                false => self.fields().store_element(index, value.into_raw()),
            }
        }
    }

    /// Iterates in index order, checking the current length at each step.
    pub fn iter(&self) -> impl Iterator<Item = Owned> {
        (0..).map_while(|index| self.get(index))
    }

    /// Makes the storage accept a value with `tag`, and reserves capacity for `additional`
    /// elements.
    #[inline(always)]
    fn reserve_for_tag(&self, tag: u64, additional: usize) {
        self.reserve(ArrayObject::select_storage(tag), additional);
        if !self.fields().accepts_tag(tag) && !self.has_record_storage() {
            self.convert_to_mixed();
        }
    }

    /// Reserves capacity for `additional` elements, if the array has selected its storage.
    pub fn reserve_if_formatted(&self, additional: usize) {
        if !self.is_unformatted() {
            self.reserve(self.storage(), additional);
        }
    }

    /// Returns `true` if a value with `tag` can be pushed without a call. It may pop a first buffer
    /// from the free list.
    #[inline(always)]
    fn try_reserve_inline(&self, tag: u64) -> bool {
        let ArrayObject { len, cap, .. } = self.fields();
        if !self.is_unformatted() {
            return len < cap && self.fields().accepts_tag(tag);
        }
        let storage = ArrayObject::select_storage(tag);
        let Some(data) = heap::try_pop_buffer(MIN_BUFFER_SIZE) else { return false };
        // SAFETY: the array is alive, and nothing else refers to its fields now.
        let fields = unsafe { &mut *self.0.get() };
        (fields.header.aux, fields.data) = (storage, data.cast());
        fields.cap = MIN_BUFFER_SIZE / ElementFormat::from_storage_code(storage).element_size();
        true
    }

    #[inline(always)]
    pub fn push(&self, value: Owned) {
        match self.try_reserve_inline(value.raw().tag) {
            // SAFETY: `try_reserve_inline` checked the capacity and the storage.
            true => unsafe { (*self.0.get()).push_within_capacity(value.into_raw()) },
            false => self.push_slow(value),
        }
    }

    #[inline(never)]
    fn push_slow(&self, value: Owned) {
        self.reserve_for_tag(value.raw().tag, 1);
        // SAFETY: `reserve_for_tag` ensured the capacity and the storage.
        unsafe {
            self.initialise_element(self.len(), value);
            self.set_len(self.len() + 1);
        }
    }

    pub fn extend<T: Into<Owned>>(&self, elements: impl IntoIterator<Item = T>) {
        let mut elements = elements.into_iter().map(Into::into);
        if let Some(first) = elements.next() {
            self.reserve_for_tag(first.raw().tag, elements.size_hint().0.saturating_add(1));
            self.push(first);
            elements.for_each(|element| self.push(element));
        }
    }

    /// Replaces the element at `index`, or appends if `index` is the length. Returns `false` if
    /// `index` is greater.
    #[inline]
    pub fn set(&self, index: usize, value: Owned) -> bool {
        if index >= self.len() {
            return self.insert(index, value);
        }
        self.reserve_for_tag(value.raw().tag, 0);
        // SAFETY: `index` is in range and the storage accepts `value`. The old reference moves to
        // `old`.
        unsafe {
            let old = self.take_element(index);
            self.initialise_element(index, value);
            drop(old);
        }
        true
    }

    /// Inserts `value` at `index`. Returns `false` if `index` is greater than the length.
    pub fn insert(&self, index: usize, value: Owned) -> bool {
        let len = self.len();
        if index > len {
            return false;
        }
        let is_near_front = len > MAX_TAIL_SHIFT_LEN && index < len / 2;
        self.reserve_for_tag(value.raw().tag, usize::from(!is_near_front));
        if is_near_front && self.fields().front_capacity == 0 {
            self.reserve_front();
        }
        // SAFETY: the nearer end has capacity for one more element, and the storage accepts
        // `value`.
        unsafe {
            if is_near_front {
                self.move_start(-1);
                self.move_elements(1, 0, index);
            } else {
                self.move_elements(index, index + 1, len - index);
            }
            self.initialise_element(index, value);
            self.set_len(len + 1);
        }
        true
    }

    pub fn remove(&self, index: usize) -> Option<Owned> {
        let tail_len = self.len().checked_sub(index)?.checked_sub(1)?;
        if self.fields().front_capacity == u32::MAX {
            self.compact_front();
        }
        // SAFETY: `index` is in range, and the element's reference moves to the result.
        unsafe {
            let removed = self.take_element(index);
            if tail_len > MAX_TAIL_SHIFT_LEN.max(index) {
                self.move_elements(0, 1, index);
                self.move_start(1);
            } else {
                self.move_elements(index + 1, index, tail_len);
            }
            (*self.0.get()).len -= 1;
            Some(removed)
        }
    }

    #[inline]
    pub fn pop(&self) -> Option<Owned> {
        let index = self.len().checked_sub(1)?;
        // SAFETY: `index` is in range, and the element is removed.
        unsafe {
            let last = self.take_element(index);
            self.set_len(index);
            Some(last)
        }
    }

    /// Removes every element, and keeps the storage.
    pub fn clear(&self) {
        // The caller's reference is borrowed, and an element may own the last counted one.
        let _keep_alive = self.retain();
        // SAFETY: freeing allocates nothing, and cannot reach an array that is still retained.
        unsafe {
            self.for_each_object(|object| heap::release(object));
            (*self.0.get()).len = 0;
        }
    }

    /// Calls `visit` on each object that the elements own, in reverse order. `visit` must not modify
    /// the array.
    #[inline(always)]
    pub unsafe fn for_each_object(&self, mut visit: impl FnMut(*mut Header)) {
        let ArrayObject { header, len, data, tags, .. } = self.fields();
        // SAFETY: each index is in range, and only mixed storage has tags.
        unsafe {
            match header.aux {
                REF_STORAGE | MIXED_STORAGE => {
                    for index in (0..len).rev() {
                        let word = *data.add(index);
                        let is_pointer =
                            header.aux == REF_STORAGE || *tags.add(index) == TAG_REF as u8;
                        if is_pointer && word != 0 {
                            visit(word as *mut Header);
                        }
                    }
                }
                RECORD_STORAGE => self.for_each_record_object(0..len, &mut visit),
                _ => {}
            }
        }
    }
}
