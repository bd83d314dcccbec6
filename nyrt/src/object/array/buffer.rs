//! The memory of an array: its allocation, growth, front capacity and deallocation.

use super::{
    Array, BOOL_STORAGE, FLOAT_STORAGE, INT_STORAGE, MIXED_STORAGE, RECORD_STORAGE, REF_STORAGE,
};
use crate::heap;
use crate::layout::{ARRAY_SIZE, ArrayObject, ClassId, ElementFormat, Header, MIN_BUFFER_SIZE};
use crate::object::{Object, Strong};
use crate::process::exit_out_of_memory;
use std::ptr::null_mut;

impl Array {
    /// Returns an empty array of `format` with at least `capacity`, in one allocation if it is
    /// small.
    ///
    /// # Safety
    /// `format` is valid for the loaded program.
    #[inline]
    pub unsafe fn with_format(format: ElementFormat, capacity: usize) -> Strong<Array> {
        let embedded_words = format.compute_embedded_words(capacity).unwrap_or(0);
        let object = heap::alloc_object(ARRAY_SIZE + embedded_words * 8);
        let mut fields = ArrayObject {
            header: Header::new(ClassId::ARRAY),
            len: 0,
            cap: 0,
            data: null_mut(),
            tags: null_mut(),
            front_capacity: 0,
            embedded_words: embedded_words as u8,
            record_words: format.record_words,
            record_layout: format.record_layout,
        };
        fields.header.aux = format.get_initial_storage(embedded_words);
        if embedded_words != 0 {
            (fields.cap, fields.data) = (capacity, object.wrapping_byte_add(ARRAY_SIZE).cast());
            fields.tags = fields.data.wrapping_add(capacity).cast();
        }
        // SAFETY: the memory is new, aligned and large enough.
        let array = unsafe {
            object.cast::<ArrayObject>().write(fields);
            Strong::<Array>::from_raw(object)
        };
        if embedded_words == 0 && capacity != 0 {
            array.grow_capacity(format.storage, capacity);
        }
        array
    }

    /// Returns an empty array with `capacity` for values with `tag`.
    #[inline]
    pub fn with_capacity(tag: u64, capacity: usize) -> Strong<Array> {
        let format = ElementFormat::from_storage_code(ArrayObject::select_storage(tag));
        // SAFETY: a tag never selects `Record` storage.
        unsafe { Array::with_format(format, capacity) }
    }

    /// Returns the number of bytes that one element occupies in `data`.
    #[inline(always)]
    pub(super) fn element_size(&self) -> usize {
        self.fields().element_format().element_size()
    }

    /// Returns `true` if no storage has been selected yet.
    #[inline(always)]
    pub(super) fn is_unformatted(&self) -> bool {
        self.fields().cap == 0 && self.storage() != RECORD_STORAGE
    }

    #[inline(always)]
    fn is_embedded(&self, buffer: *mut u8) -> bool {
        let offset = buffer.addr().wrapping_sub(self.header().addr() + ARRAY_SIZE);
        offset < usize::from(self.fields().embedded_words) * 8
    }

    /// # Safety
    /// `buffer` is a buffer of this array with `old_size` bytes, which is below `new_size`.
    #[inline]
    unsafe fn grow_buffer(&self, buffer: *mut u8, old_size: usize, new_size: usize) -> *mut u8 {
        // SAFETY: guaranteed by the caller. Only the heap's own buffers are returned to it.
        unsafe {
            if !self.is_embedded(buffer) {
                return heap::grow_buffer(buffer, old_size, new_size);
            }
            let new_buffer = heap::alloc_buffer(new_size);
            new_buffer.copy_from_nonoverlapping(buffer, old_size);
            new_buffer
        }
    }

    /// # Safety
    /// `buffer` is a buffer of this array with `size` bytes, and is not used again.
    #[inline(always)]
    pub(super) unsafe fn free_buffer(&self, buffer: *mut u8, size: usize) {
        if size != 0 && !self.is_embedded(buffer) {
            // SAFETY: guaranteed by the caller.
            unsafe { heap::free_buffer(buffer, size) }
        }
    }

    /// Reserves capacity for `additional` elements. An unformatted array gets `storage`.
    #[inline(always)]
    pub(super) fn reserve(&self, storage: u8, additional: usize) {
        if additional > self.fields().cap - self.len() {
            self.grow_capacity(storage, additional);
        }
    }

    #[inline(never)]
    fn grow_capacity(&self, storage: u8, additional: usize) {
        if self.fields().front_capacity != 0 {
            self.compact_front();
            // With less spare capacity than this, a queue would be compacted too often.
            if self.fields().cap - self.len() >= additional.max(self.len() / 2) {
                return;
            }
        }
        let ArrayObject { len, cap, data, tags, .. } = self.fields();
        let format = match self.is_unformatted() {
            true => ElementFormat::from_storage_code(storage),
            false => self.fields().element_format(),
        };
        let size = format.element_size();
        let min_cap = if size == 1 { MIN_BUFFER_SIZE } else { MIN_BUFFER_SIZE / 8 };
        let new_cap = len.saturating_add(additional).max(cap * 2).max(min_cap);
        let bytes = new_cap.checked_mul(size).unwrap_or_else(|| exit_out_of_memory());
        let fields = self.0.get();
        // SAFETY: the buffers have the sizes that `cap` implies. Each pointer is updated as soon as
        // its buffer moves, and the collector does not read `cap`.
        unsafe {
            (*fields).data = self.grow_buffer(data.cast(), cap * size, bytes).cast();
            if format.storage == MIXED_STORAGE {
                (*fields).tags = self.grow_buffer(tags, cap, new_cap);
            }
            (*fields).header.aux = format.storage;
            (*fields).cap = new_cap;
        }
    }

    /// Makes the element at `offset` the first, without moving any element or changing the length.
    ///
    /// # Safety
    /// The new start is within the buffer, and at most `u32::MAX` elements from its beginning.
    #[inline]
    pub(super) unsafe fn move_start(&self, offset: isize) {
        let byte_offset = offset * self.element_size() as isize;
        // SAFETY: guaranteed by the caller.
        unsafe {
            let fields = &mut *self.0.get();
            fields.data = fields.data.byte_offset(byte_offset);
            if fields.header.aux == MIXED_STORAGE {
                fields.tags = fields.tags.offset(offset);
            }
            fields.front_capacity = fields.front_capacity.wrapping_add(offset as u32);
            fields.cap = fields.cap.wrapping_add_signed(-offset);
        }
    }

    /// Moves the elements to the start of the buffer.
    #[cold]
    pub(super) fn compact_front(&self) {
        let front_capacity = self.fields().front_capacity as usize;
        // SAFETY: the buffer starts `front_capacity` elements before `data`.
        unsafe {
            self.move_start(-(front_capacity as isize));
            self.move_elements(front_capacity, 0, self.len());
        }
    }

    /// Reserves front capacity for half as many elements as the array has, given that it has none.
    #[cold]
    pub(super) fn reserve_front(&self) {
        let (len, front_capacity) = (self.len(), (self.len() / 2).min(u32::MAX as usize));
        // Reserve as much at the back, or the next push would compact the elements again.
        self.reserve(self.storage(), 2 * front_capacity);
        // SAFETY: at least `front_capacity` slots are free after the elements.
        unsafe {
            self.move_elements(0, front_capacity, len);
            self.move_start(front_capacity as isize);
        }
    }

    #[cold]
    pub(super) fn convert_to_mixed(&self) {
        self.compact_front();
        let ArrayObject { header, len, cap, data: old_data, .. } = self.fields();
        let tags = heap::alloc_buffer(cap);
        let data =
            if header.aux == BOOL_STORAGE { heap::alloc_buffer(cap * 8).cast() } else { old_data };
        let fields = self.0.get();
        // SAFETY: both buffers have capacity for `cap` elements, and the storage kind is updated
        // only after the old elements are read.
        unsafe {
            for index in 0..len {
                let value = self.fields().load_element(index);
                *data.add(index) = value.payload;
                *tags.add(index) = value.tag as u8;
            }
            if header.aux == BOOL_STORAGE {
                self.free_buffer(old_data.cast(), cap);
            }
            (*fields).data = data;
            (*fields).tags = tags;
            (*fields).header.aux = MIXED_STORAGE;
        }
    }

    /// # Safety
    /// Both ranges of `count` elements are within the capacity.
    #[inline]
    pub(super) unsafe fn move_elements(&self, from: usize, to: usize, count: usize) {
        if count == 0 || from == to {
            return;
        }
        let ArrayObject { header, data, tags, .. } = self.fields();
        let (bytes, size) = (data.cast::<u8>(), self.element_size());
        // SAFETY: guaranteed by the caller.
        unsafe {
            bytes.add(from * size).copy_to(bytes.add(to * size), count * size);
            if header.aux == MIXED_STORAGE {
                tags.add(from).copy_to(tags.add(to), count);
            }
        }
    }

    /// Frees the buffers, without releasing any element.
    ///
    /// # Safety
    /// The buffers are not used again.
    #[inline(always)]
    pub(super) unsafe fn free_buffers(&self) {
        let ArrayObject { header, cap, data, tags, front_capacity, .. } = self.fields();
        if self.is_embedded(data.cast()) && header.aux != MIXED_STORAGE {
            return;
        }
        let (size, front_capacity) = (self.element_size(), front_capacity as usize);
        let slot_count = front_capacity + cap;
        // SAFETY: the buffers start `front_capacity` slots before the first element.
        unsafe {
            self.free_buffer(data.cast::<u8>().sub(front_capacity * size), slot_count * size);
            if header.aux == MIXED_STORAGE {
                self.free_buffer(tags.sub(front_capacity), slot_count);
            }
        }
    }

    /// Passes the objects of a dead array to `release`, and frees its buffers. Returns the size of
    /// the array's own allocation in bytes.
    ///
    /// # Safety
    /// The array is not used again.
    #[inline(always)]
    pub unsafe fn dispose(&self, release: impl FnMut(*mut Header)) -> usize {
        // SAFETY: guaranteed by the caller.
        unsafe {
            self.for_each_object(release);
            self.free_buffers();
        }
        self.allocation_size()
    }

    #[inline(always)]
    fn allocation_size(&self) -> usize {
        ARRAY_SIZE + usize::from(self.fields().embedded_words) * 8
    }

    /// Returns the size of the array's own allocation in bytes, if it owns nothing else.
    #[inline(always)]
    pub fn get_size_if_leaf(&self) -> Option<usize> {
        let ArrayObject { len, data, .. } = self.fields();
        let owns_nothing = match self.storage() {
            _ if data.is_null() => true,
            INT_STORAGE | FLOAT_STORAGE | BOOL_STORAGE => self.is_embedded(data.cast()),
            REF_STORAGE => len == 0 && self.is_embedded(data.cast()),
            _ => false,
        };
        owns_nothing.then(|| self.allocation_size())
    }
}
