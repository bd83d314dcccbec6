//! Inlined accessors for the objects of this module, shared by the runtime and the interpreter.
//!
//! None calls a function or changes a reference count.

use super::{ArrayObject, Header, Storage, StringObject, TAG_FLOAT, TAG_NULL, Value};

const MIXED_STORAGE: u8 = Storage::Mixed as u8;
const BOOL_STORAGE: u8 = Storage::Bool as u8;
const REF_STORAGE: u8 = Storage::Ref as u8;

impl Value {
    /// Returns the truthiness of null, a Bool or an Int, and `None` for any other value.
    #[inline(always)]
    pub fn get_word_truthiness(self) -> Option<bool> {
        (self.tag < TAG_FLOAT).then_some(self.payload != 0)
    }
}

impl ArrayObject {
    /// Returns the storage that a first element with `tag` selects.
    #[inline(always)]
    pub fn select_storage(tag: u64) -> u8 {
        if tag == TAG_NULL { REF_STORAGE } else { tag as u8 }
    }

    /// Returns `true` if the current storage can hold a value with `tag`.
    #[inline(always)]
    pub fn accepts_tag(&self, tag: u64) -> bool {
        self.header.aux == Self::select_storage(tag) || self.header.aux == MIXED_STORAGE
    }

    /// Returns the element at `index`, or null if `index` is out of range.
    ///
    /// # Safety
    /// These are the fields of a live array.
    #[inline(always)]
    pub unsafe fn load_element_or_null(&self, index: usize) -> Value {
        // SAFETY: guaranteed by the caller, and the index is in range.
        if index < self.len { unsafe { self.load_element(index) } } else { Value::NULL }
    }

    /// # Safety
    /// These are the fields of a live array, whose element at `index` is initialised.
    #[inline(always)]
    pub unsafe fn load_element(&self, index: usize) -> Value {
        let (data, tags) = (self.data, self.tags);
        // SAFETY: guaranteed by the caller; each storage is read as it is laid out.
        unsafe {
            match self.header.aux {
                MIXED_STORAGE => {
                    Value { payload: *data.add(index), tag: (*tags.add(index)).into() }
                }
                REF_STORAGE => Value::object(*data.add(index) as *mut Header),
                BOOL_STORAGE => Value::bool(*data.cast::<u8>().add(index) != 0),
                tag => Value { payload: *data.add(index), tag: tag.into() },
            }
        }
    }

    /// # Safety
    /// These are the fields of a live array, `index` is below its capacity, and it accepts `value`.
    #[inline(always)]
    pub unsafe fn store_element(&self, index: usize, value: Value) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            if self.header.aux == BOOL_STORAGE {
                return *self.data.cast::<u8>().add(index) = value.payload as u8;
            }
            *self.data.add(index) = value.payload;
            if self.header.aux == MIXED_STORAGE {
                *self.tags.add(index) = value.tag as u8;
            }
        }
    }

    /// Appends `value`.
    ///
    /// # Safety
    /// This is a live array that has spare capacity and accepts `value`.
    #[inline(always)]
    pub unsafe fn push_within_capacity(&mut self, value: Value) {
        let len = self.len;
        // SAFETY: guaranteed by the caller.
        unsafe { self.store_element(len, value) };
        self.len = len + 1;
    }

    /// Removes the last element, and returns the array's reference to it.
    ///
    /// # Safety
    /// This is a live array.
    #[inline(always)]
    pub unsafe fn pop_element(&mut self) -> Option<Value> {
        self.len = self.len.checked_sub(1)?;
        // SAFETY: guaranteed by the caller; the element was in range.
        Some(unsafe { self.load_element(self.len) })
    }
}

impl StringObject {
    /// Returns the code at `index` if the string is ASCII and `index` is in range.
    ///
    /// # Safety
    /// These are the fields of a live string.
    #[inline(always)]
    pub unsafe fn get_ascii_code(&self, index: usize) -> Option<u8> {
        let is_accessible = index < self.len as usize && self.len == self.char_count;
        // SAFETY: guaranteed by the caller, and the index is in range.
        is_accessible.then(|| unsafe { *self.data.add(index) })
    }

    /// Appends `code` and returns `true` if it is ASCII, and the string is uniquely owned and has
    /// spare capacity.
    ///
    /// # Safety
    /// This is a live string, and the caller owns a reference to it.
    #[inline(always)]
    pub unsafe fn try_push_ascii(&mut self, code: u64) -> bool {
        let len = self.len;
        let can_append = code < 0x80 && self.header.count == 1 && len < self.cap;
        if can_append {
            // SAFETY: guaranteed by the caller, and the offset is below the capacity.
            unsafe { *self.data.add(len as usize) = code as u8 };
            (self.len, self.char_count, self.hash) = (len + 1, self.char_count + 1, 0);
        }
        can_append
    }
}
