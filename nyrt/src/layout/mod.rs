//! The memory layout of values and objects: the contract with compiled code.
//!
//! Retain is `count += 1`. Release is `count -= 1`, then `ny_free(object)` if it reached zero.
//!
//! # Inline allocation
//!
//! For an object of `size` bytes with `size_class(size) == Some(c)`:
//!
//! ```text
//! cell = ny_free_lists[c]
//! if cell == null { cell = ny_alloc(size) } else { ny_free_lists[c] = load(cell + FREE_LIST_NEXT) }
//! store(cell, Header::initial_word(class))
//! ```
//!
//! Larger objects always call `ny_alloc`. The memory is not zeroed. The header and every `Ref` and
//! `Dyn` slot must be written before anything else is allocated, since an allocation may run the
//! cycle collector. An empty array or map is such an object with all its fields zero.
//!
//! An array with `cap == 0` may get its first buffer inline, for any storage except `Mixed`:
//!
//! ```text
//! cell = ny_buffer_lists[MIN_BUFFER_SIZE / 8]
//! if cell == null { call ArrayPush }
//! ny_buffer_lists[MIN_BUFFER_SIZE / 8] = load(cell + FREE_LIST_NEXT)
//! data = cell; aux = storage; cap = MIN_BUFFER_SIZE / the size of an element
//! ```
//!
//! # Inline freeing
//!
//! For an instance of a known class with `size_class(size) == Some(c)`, at reference count zero:
//!
//! ```text
//! head = ny_free_lists[c]
//! if flags != 0 or head == null { ny_free(object) }
//! else {
//!     load the slots; store(object + FREE_LIST_NEXT, head); ny_free_lists[c] = object
//!     release the loaded references
//! }
//! ```
//!
//! The lists stay empty when pooling is disabled. Only `ny_free` may free data of unbounded depth.

mod access;
mod array;
pub mod char_window;
mod class;
mod map;

pub use array::*;
pub use class::ClassId;
pub use map::*;

use std::mem::offset_of;

/// The payload is 0.
pub const TAG_NULL: u64 = 0;
/// The payload is 0 or 1.
pub const TAG_BOOL: u64 = 1;
pub const TAG_INT: u64 = 2;
/// The payload is the bits of an `f64`.
pub const TAG_FLOAT: u64 = 3;
/// The payload is a non-null pointer to a [`Header`].
pub const TAG_REF: u64 = 4;
/// Used only as a return status: an exception is pending in the runtime.
pub const TAG_RAISED: u64 = 5;

/// A tagged value, passed and returned in two registers. The type does not track ownership.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Value {
    pub payload: u64,
    pub tag: u64,
}

impl Value {
    pub const NULL: Value = Value { payload: 0, tag: TAG_NULL };
    pub const RAISED: Value = Value { payload: 0, tag: TAG_RAISED };

    #[inline]
    pub const fn bool(value: bool) -> Value {
        Value { payload: value as u64, tag: TAG_BOOL }
    }

    #[inline]
    pub const fn int(value: i64) -> Value {
        Value { payload: value as u64, tag: TAG_INT }
    }

    #[inline]
    pub const fn float(value: f64) -> Value {
        Value { payload: value.to_bits(), tag: TAG_FLOAT }
    }

    /// Returns a reference to `object`, or null for a null pointer.
    #[inline]
    pub fn object(object: *mut Header) -> Value {
        Value { payload: object as u64, tag: if object.is_null() { TAG_NULL } else { TAG_REF } }
    }
}

/// The first word of every object. An instance's slots follow it.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(8))]
pub struct Header {
    pub count: u32,
    pub class: ClassId,
    pub flags: u8,
    /// An array's [`Storage`]. Zero in instances; private to the runtime in other objects.
    pub aux: u8,
}

impl Header {
    /// The header of a new object with one owner.
    pub const fn new(class: ClassId) -> Header {
        Header { count: 1, class, flags: 0, aux: 0 }
    }

    /// The header of an object that reference counting never frees. It must be in writable memory.
    pub const fn immortal(class: ClassId) -> Header {
        Header { count: IMMORTAL_COUNT, ..Header::new(class) }
    }

    /// [`Header::new`] as one little-endian word.
    pub const fn initial_word(class: ClassId) -> u64 {
        1 | (class.0 as u64) << 32
    }
}

/// The initial reference count of an immortal object.
pub const IMMORTAL_COUNT: u32 = 1 << 31;

pub const HEADER_SIZE: usize = size_of::<Header>();
// Compiled code uses an object's address as the address of its reference count.
const _: () = assert!(offset_of!(Header, count) == 0);
pub const HEADER_CLASS: usize = offset_of!(Header, class);
pub const HEADER_FLAGS: usize = offset_of!(Header, flags);
pub const HEADER_AUX: usize = offset_of!(Header, aux);

// Header flags. Instance flags and string flags may share a bit.

/// Any object: `fini()` has completed, so using a field or method raises StateError.
pub const FINALISED: u8 = 1;
/// Any object except a string: a weak reference to it exists.
pub const HAS_WEAK_REFERENCE: u8 = 1 << 2;
/// Any object: the current cycle collection has yet to decide whether it is reachable.
pub const GC_CANDIDATE: u8 = 1 << 5;
/// Any object: the current cycle collection has found no path to it so far.
pub const GC_UNREACHED: u8 = 1 << 6;
/// Instances only: `fini()` has started.
pub const FINALISING: u8 = 1 << 1;
/// Instances only: the object has the layout of a native box. Set for instances of plugin boxes.
pub const HAS_NATIVE_PAYLOAD: u8 = 1 << 7;
/// Strings only: the string owns a cached table of code point offsets.
pub const HAS_OFFSET_TABLE: u8 = 1 << 1;
/// Strings only: the string may have a [`char_window`].
pub const HAS_CHAR_WINDOW: u8 = 1 << 2;
/// Strings only: the runtime counts the bytes that slices copy from this backing string.
pub const HAS_SLICE_RECORD: u8 = 1 << 3;
/// Strings only: the string is a view of a small part of its backing string.
pub const IS_PINNING_VIEW: u8 = 1 << 4;
/// Strings only: the bytes are in a backing string, which this string retains.
pub const IS_STRING_VIEW: u8 = 1 << 7;

/// A String. Equal strings of any length may be distinct objects.
///
/// If `count == 1` and `len + n <= cap`, `n` bytes may be appended in place: write them, update
/// `len` and `char_count`, and zero `hash`. A constant has an immortal header, `cap` 0 and `hash`
/// 0; its bytes may be read-only.
#[repr(C)]
pub struct StringObject {
    pub header: Header,
    /// The length in bytes.
    pub len: u32,
    /// The capacity in bytes at `data`, or 0 if this string may not write there.
    pub cap: u32,
    /// The length in code points. The text is ASCII exactly when this equals `len`.
    pub char_count: u32,
    /// The cached map-key hash, or 0 if it has not been computed.
    pub hash: u32,
    pub data: *mut u8,
}

impl StringObject {
    /// Returns the fields of an immortal constant with `len` bytes at `data`.
    pub const fn new_constant(data: *const u8, len: u32, char_count: u32) -> StringObject {
        let header = Header::immortal(ClassId::STRING);
        StringObject { header, len, cap: 0, char_count, hash: 0, data: data.cast_mut() }
    }
}

pub const STRING_SIZE: usize = size_of::<StringObject>();
pub const STRING_LEN: usize = offset_of!(StringObject, len);
pub const STRING_CAP: usize = offset_of!(StringObject, cap);
pub const STRING_CHARS: usize = offset_of!(StringObject, char_count);
pub const STRING_HASH: usize = offset_of!(StringObject, hash);
pub const STRING_DATA: usize = offset_of!(StringObject, data);

/// An exported `[StringObject; 129]`. Element `c + 1` is the string of the Char `c`, from -1 (the
/// empty string) to 127.
pub const ASCII_STRINGS_SYMBOL: &str = "ny_ascii_strings";

/// An exported `[*mut Header; SIZE_CLASS_COUNT]`: the free-list head of each size class, or null.
pub const FREE_LISTS_SYMBOL: &str = "ny_free_lists";
/// As [`FREE_LISTS_SYMBOL`], for the buffers of arrays and maps.
pub const BUFFER_LISTS_SYMBOL: &str = "ny_buffer_lists";
/// The minimum size in bytes of an array's buffer.
pub const MIN_BUFFER_SIZE: usize = 32;
/// The offset of the link in a free cell. The cell's reference count stays zero.
pub const FREE_LIST_NEXT: usize = 8;
/// The size of the largest object that comes from a free list.
pub const MAX_SMALL_SIZE: usize = 512;
pub const SIZE_CLASS_COUNT: usize = MAX_SMALL_SIZE / 8 + 1;

/// Returns the free-list index for objects of `size` bytes including the header: the cell size in
/// words.
#[inline]
pub const fn size_class(size: usize) -> Option<usize> {
    match size {
        0..=16 => Some(2),
        17..=MAX_SMALL_SIZE => Some(size.div_ceil(8)),
        _ => None,
    }
}

/// An exported `usize`. A function whose stack pointer is below it calls `ny_stack_overflow`.
pub const STACK_LIMIT_SYMBOL: &str = "ny_stack_limit";
