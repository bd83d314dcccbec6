//! The memory layout of arrays.
//!
//! An array may have an *embedded buffer*: `embedded_words` words that follow its fields in the
//! same allocation. `data` and `tags` point into it until the array outgrows it.

use super::{Header, TAG_BOOL, TAG_FLOAT, TAG_INT, TAG_REF};
use std::mem::offset_of;

/// The representation of an array's elements. Each code except `Mixed` is the elements' tag.
///
/// An array that is created without an [`ElementFormat`] has capacity 0 and storage `Mixed` until
/// its first store selects the storage from the value (null selects `Ref`). An array converts to
/// `Mixed` only when a value of another kind is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Storage {
    /// A payload word in `data` and a tag byte in `tags`.
    Mixed = 0,
    /// One byte each.
    Bool = TAG_BOOL as u8,
    Int = TAG_INT as u8,
    Float = TAG_FLOAT as u8,
    /// Object pointers, with 0 for null.
    Ref = TAG_REF as u8,
}

/// The storage code of an array whose elements are the slots of instances, as a `RecordLayout`
/// describes them. Only the optimiser selects it, for an array that cannot receive another class.
pub const RECORD_STORAGE: u8 = 6;

/// An ArrayBox. The header's `aux` is its [`Storage`], or [`RECORD_STORAGE`].
#[repr(C)]
pub struct ArrayObject {
    pub header: Header,
    pub len: usize,
    pub cap: usize,
    pub data: *mut u64,
    pub tags: *mut u8,
    /// The number of unused slots before `data` and `tags`, left by removals from the front.
    pub front_capacity: u32,
    /// The size of the embedded buffer.
    pub embedded_words: u8,
    /// As in [`ElementFormat`].
    pub record_words: u8,
    pub record_layout: u16,
}

/// The size of an array without its embedded buffer, and the offset of that buffer.
pub const ARRAY_SIZE: usize = size_of::<ArrayObject>();
pub const ARRAY_LEN: usize = offset_of!(ArrayObject, len);
pub const ARRAY_CAP: usize = offset_of!(ArrayObject, cap);
pub const ARRAY_DATA: usize = offset_of!(ArrayObject, data);
pub const ARRAY_TAGS: usize = offset_of!(ArrayObject, tags);
/// The offset of the word that holds the remaining fields: see [`ElementFormat::encode_last_word`].
pub const ARRAY_LAST_WORD: usize = offset_of!(ArrayObject, front_capacity);
pub const ARRAY_EMBEDDED_WORDS: usize = offset_of!(ArrayObject, embedded_words);

/// The size limit of an embedded buffer. The buffer is wasted once the array outgrows it.
pub const MAX_EMBEDDED_WORDS: usize = 32;

/// How an array represents its elements. Built-ins receive it as one Int.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElementFormat {
    /// The code of a [`Storage`], or [`RECORD_STORAGE`].
    pub storage: u8,
    /// For `Record` storage, the size of an element. Otherwise 0.
    pub record_words: u8,
    /// For `Record` storage, an index into `ProgramMetadata::record_layouts`. Otherwise 0.
    pub record_layout: u16,
}

impl ElementFormat {
    #[inline]
    pub const fn from_storage_code(storage: u8) -> Self {
        Self { storage, record_words: 0, record_layout: 0 }
    }

    #[inline]
    pub const fn from_word(word: i64) -> Self {
        Self {
            storage: word as u8,
            record_words: (word >> 8) as u8,
            record_layout: (word >> 16) as u16,
        }
    }

    pub const fn to_word(self) -> i64 {
        self.storage as i64 | (self.record_words as i64) << 8 | (self.record_layout as i64) << 16
    }

    /// Returns the number of bytes that one element occupies in `data`.
    #[inline]
    pub const fn element_size(self) -> usize {
        match self.record_words {
            0 if self.storage == Storage::Bool as u8 => 1,
            0 => 8,
            words => words as usize * 8,
        }
    }

    /// Returns the size in words of an embedded buffer for `capacity` elements, or `None` if that
    /// exceeds [`MAX_EMBEDDED_WORDS`]. The tags of `Mixed` storage follow its payloads.
    #[inline]
    pub fn compute_embedded_words(self, capacity: usize) -> Option<usize> {
        let tag_size = usize::from(self.storage == Storage::Mixed as u8);
        let words = capacity.checked_mul(self.element_size() + tag_size)?.div_ceil(8);
        (words <= MAX_EMBEDDED_WORDS).then_some(words)
    }

    /// Returns the header's `aux` in a new array of this format. An array without a buffer leaves
    /// the choice of a [`Storage`] to its first store.
    #[inline]
    pub const fn get_initial_storage(self, embedded_words: usize) -> u8 {
        if embedded_words != 0 || self.storage == RECORD_STORAGE { self.storage } else { 0 }
    }

    /// Returns the little-endian word at [`ARRAY_LAST_WORD`] in a new array of this format.
    pub const fn encode_last_word(self, embedded_words: usize) -> i64 {
        const _: () = assert!(ARRAY_EMBEDDED_WORDS == ARRAY_LAST_WORD + 4);
        const _: () = assert!(offset_of!(ArrayObject, record_words) == ARRAY_LAST_WORD + 5);
        const _: () = assert!(offset_of!(ArrayObject, record_layout) == ARRAY_LAST_WORD + 6);
        (self.to_word() & !0xFF | embedded_words as i64) << 32
    }
}

impl ArrayObject {
    #[inline(always)]
    pub fn element_format(&self) -> ElementFormat {
        let Self { header, record_words, record_layout, .. } = *self;
        ElementFormat { storage: header.aux, record_words, record_layout }
    }
}
