//! Bulk operations, which dispatch on the storage kind once rather than per element.

use super::{
    Array, BOOL_STORAGE, FLOAT_STORAGE, INT_STORAGE, MIXED_STORAGE, RECORD_STORAGE, REF_STORAGE,
};
use crate::heap;
use crate::layout::{ArrayObject, TAG_INT, TAG_NULL, Value};
use crate::object::{Str, Strong};
use crate::value::{Owned, Val, View, is_identity_instance, values_equal};
use std::ops::Range;
use std::slice;

impl Array {
    pub fn from_integers(integers: impl ExactSizeIterator<Item = i64>) -> Strong<Array> {
        let capacity = integers.len();
        let array = Array::with_capacity(TAG_INT, capacity);
        let (data, mut len) = (array.fields().data, 0);
        // SAFETY: the array has capacity for `capacity` Integers, and `len` covers only those
        // written.
        unsafe {
            for integer in integers.take(capacity) {
                data.add(len).write(integer as u64);
                len += 1;
            }
            array.set_len(len);
        }
        array
    }

    /// Returns an array of `count` elements that are all `value`.
    pub fn filled(count: usize, value: &Val) -> Strong<Array> {
        let array = Array::with_capacity(value.raw().tag, count);
        if count == 0 {
            return array;
        }
        let (data, payload) = (array.fields().data, value.raw().payload);
        // SAFETY: the array has capacity for `count` elements in the storage that `value` selects,
        // and each element gets a reference.
        unsafe {
            match array.storage() {
                BOOL_STORAGE => data.cast::<u8>().write_bytes(payload as u8, count),
                _ => (0..count).for_each(|index| data.add(index).write(payload)),
            }
            if let Some(object) = value.header() {
                (0..count).for_each(|_| heap::retain(object));
            }
            array.set_len(count);
        }
        array
    }

    /// Returns an array of `count` nulls with `Mixed` storage.
    pub fn filled_with_tagged_nulls(count: usize) -> Strong<Array> {
        let array = Array::with_capacity(TAG_NULL, 0);
        // SAFETY: a null is a zero payload and a zero tag, and both buffers have `count` slots.
        unsafe {
            if count > 0 {
                array.reserve(MIXED_STORAGE, count);
                array.fields().data.write_bytes(0, count);
                array.fields().tags.write_bytes(TAG_NULL as u8, count);
                array.set_len(count);
            }
        }
        array
    }

    /// Returns the elements if the array is non-empty and has the word-sized `storage`.
    ///
    /// # Safety
    /// The array is not modified while the result is used.
    unsafe fn as_words(&self, storage: u8) -> Option<&[u64]> {
        let ArrayObject { header, len, data, .. } = self.fields();
        // SAFETY: the buffer holds `len` words.
        (header.aux == storage && len > 0).then(|| unsafe { slice::from_raw_parts(data, len) })
    }

    /// Converts the elements to bytes. The error is the first that is not an Integer in `0..=255`.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Owned> {
        // SAFETY: no other code runs while the slice is used.
        match unsafe { self.as_words(INT_STORAGE) } {
            Some(words) if words.iter().fold(0, |all, word| all | word) <= 0xFF => {
                Ok(words.iter().map(|&word| word as u8).collect())
            }
            _ => self.iter().map(|element| element.as_byte().ok_or(element)).collect(),
        }
    }

    /// Returns a new array of the elements in `range`, which is clamped to the length.
    pub fn slice(&self, range: Range<usize>) -> Strong<Array> {
        let range = range.start..range.end.min(self.len());
        // A range of a mixed array may be homogeneous, and must then get the unboxed storage.
        if matches!(self.storage(), MIXED_STORAGE | RECORD_STORAGE) {
            return Array::from_elements(range.map(|index| self.get(index)));
        }
        self.slice_in_same_format(range)
    }

    /// Like [`Self::slice`], but the result has this array's element format, which must not be
    /// `Mixed`.
    pub fn slice_in_same_format(&self, range: Range<usize>) -> Strong<Array> {
        assert_ne!(self.storage(), MIXED_STORAGE);
        let (range, size) = (range.start..range.end.min(self.len()), self.element_size());
        // SAFETY: a non-empty `range` is within this array, and the copy has the same format and
        // enough capacity.
        unsafe {
            let copy = Array::with_format(self.fields().element_format(), range.len());
            if range.is_empty() {
                return copy;
            }
            let from = self.fields().data.cast::<u8>().add(range.start * size);
            from.copy_to_nonoverlapping(copy.fields().data.cast(), range.len() * size);
            copy.set_len(range.len());
            copy.for_each_object(|object| heap::retain(object));
            copy
        }
    }

    /// Returns a new array of the elements of this array and then those of `other`.
    pub fn concat(&self, other: &Array) -> Strong<Array> {
        let storage = self.storage();
        let is_uniform =
            matches!(storage, BOOL_STORAGE | INT_STORAGE | FLOAT_STORAGE | REF_STORAGE);
        if !is_uniform || other.storage() != storage || self.is_empty() || other.is_empty() {
            let elements = (0..self.len()).map(|index| self.get(index));
            return Array::from_elements(
                elements.chain((0..other.len()).map(|index| other.get(index))),
            );
        }
        let result = Array::with_capacity(storage.into(), self.len() + other.len());
        let size = self.element_size();
        // SAFETY: all three arrays have the same storage, and `result` has capacity for both parts.
        unsafe {
            for part in [self, other] {
                let to = result.fields().data.cast::<u8>().add(result.len() * size);
                to.copy_from_nonoverlapping(part.fields().data.cast(), part.len() * size);
                result.set_len(result.len() + part.len());
            }
            result.for_each_object(|object| heap::retain(object));
        }
        result
    }

    /// Reserves capacity for `count` elements in all, if the array has selected its storage.
    pub fn reserve_total(&self, count: usize) {
        self.reserve_if_formatted(count.saturating_sub(self.len()));
    }

    pub fn reverse(&self) {
        let ArrayObject { header, len, data, tags, .. } = self.fields();
        // SAFETY: each buffer holds `len` elements, which are only permuted.
        unsafe {
            match header.aux {
                _ if len == 0 => {}
                BOOL_STORAGE => slice::from_raw_parts_mut(data.cast::<u8>(), len).reverse(),
                RECORD_STORAGE => {
                    let word_count = usize::from(self.fields().record_words);
                    let words = slice::from_raw_parts_mut(data, len * word_count);
                    words.reverse();
                    words.chunks_exact_mut(word_count).for_each(<[u64]>::reverse);
                }
                storage => {
                    slice::from_raw_parts_mut(data, len).reverse();
                    if storage == MIXED_STORAGE {
                        slice::from_raw_parts_mut(tags, len).reverse();
                    }
                }
            }
        }
    }

    /// Sorts the array if it holds unboxed numbers that are identical whenever they compare equal,
    /// so that stability is unobservable. Returns `true` if it sorted the array.
    pub fn try_sort_unboxed_numbers(&self) -> bool {
        let ArrayObject { header, len, data, .. } = self.fields();
        if !matches!(header.aux, INT_STORAGE | FLOAT_STORAGE) {
            return false;
        }
        // SAFETY: the buffer holds `len` words, and no other code runs while the slice is used.
        let words = unsafe { slice::from_raw_parts_mut(data.cast::<i64>(), len) };
        // Maps the bits of a float to an integer with the same ordering. It is its own inverse.
        let toggle_sort_keys = |words: &mut [i64]| {
            if header.aux == FLOAT_STORAGE {
                words.iter_mut().for_each(|word| *word ^= *word >> 63 & i64::MAX);
            }
        };
        let is_negative_zero_or_nan =
            |&word: &i64| word == i64::MIN || f64::from_bits(word as u64).is_nan();
        if header.aux == FLOAT_STORAGE && words.iter().any(is_negative_zero_or_nan) {
            return false;
        }
        toggle_sort_keys(words);
        words.sort_unstable();
        toggle_sort_keys(words);
        true
    }

    /// Joins the elements with `separator`, if the storage is `Ref` and they are all Strings.
    pub fn join_strings(&self, separator: &Str) -> Option<Strong<Str>> {
        // SAFETY: no user code runs, and each word is checked to be the address of a string.
        unsafe {
            let words = self.as_words(REF_STORAGE)?;
            let is_string = |&word: &u64| {
                Val::from_raw(&Value::object(word as *mut _)).downcast::<Str>().is_some()
            };
            let strings = || slice::from_raw_parts(words.as_ptr().cast::<&Str>(), words.len());
            words.iter().all(is_string).then(|| Str::join(strings(), separator))
        }
    }

    /// Returns the index of the first element that has the same tag as `target` and is `==` to it.
    pub fn index_of(&self, target: &Val) -> Option<usize> {
        // SAFETY: comparing runs no user code, so the array keeps its elements alive.
        unsafe {
            match (target.view(), self.as_words(INT_STORAGE), self.as_words(REF_STORAGE)) {
                (View::Int(target), Some(words), _) => {
                    words.iter().position(|&word| word == target as u64)
                }
                (View::Str(target), _, Some(words)) => words.iter().position(|&word| {
                    Val::from_raw(&Value::object(word as *mut _)).downcast::<Str>() == Some(target)
                }),
                (_, _, Some(words)) if is_identity_instance(target) => {
                    words.iter().position(|&word| word == target.raw().payload)
                }
                _ if self.has_record_storage() => self.iter().position(|element| {
                    element.raw().tag == target.raw().tag && values_equal(&element, target)
                }),
                _ => (0..self.len()).position(|index| {
                    let element = self.fields().load_element(index);
                    element.tag == target.raw().tag && values_equal(Val::from_raw(&element), target)
                }),
            }
        }
    }
}
