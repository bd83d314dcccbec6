//! The layout of maps.
//!
//! A *dictionary* stores a [`MapEntry`] for each key. A *shaped* map stores only a [`MapSlot`] for
//! each key, and shares the keys with every map of the same shape. Both begin with the value, so
//! compiled code addresses a value by its *value offset*: the distance from `entries` in words. An
//! offset is valid until a key is added or deleted.

use super::{Header, Value};
use std::mem::offset_of;

/// A MapBox. Its first `used` entries or slots are in insertion order: `len` keys and, in a
/// dictionary, the tombstones of deleted ones.
#[repr(C)]
pub struct MapObject {
    /// `aux >> MAP_INLINE_SLOT_SHIFT` is the number of slots that follow the object.
    pub header: Header,
    pub len: u32,
    /// `DICTIONARY_SHAPE`, or the id of a shape. Element `n` of `ProgramMetadata::map_shapes` has
    /// the id `n + 1`.
    pub shape: u32,
    pub used: u32,
    pub cap: u32,
    /// Points to `MapSlot`s in a shaped map.
    pub entries: *mut MapEntry,
}

pub const DICTIONARY_SHAPE: u32 = 0;
/// The bit of `aux` for a map that has a cursor, or has had one since its last compaction.
pub const MAP_HAS_CURSORS: u8 = 2;
pub const MAP_INLINE_SLOT_SHIFT: u32 = 2;
/// The maximum number of slots that share an allocation with their map.
pub const MAX_INLINE_MAP_SLOTS: usize = (super::MAX_SMALL_SIZE - MAP_SIZE) / MAP_SLOT_SIZE;

/// The size without inline slots, which is also their offset.
pub const MAP_SIZE: usize = size_of::<MapObject>();
// The offsets of 32-bit fields.
pub const MAP_LEN: usize = offset_of!(MapObject, len);
pub const MAP_SHAPE: usize = offset_of!(MapObject, shape);
pub const MAP_USED: usize = offset_of!(MapObject, used);
pub const MAP_CAP: usize = offset_of!(MapObject, cap);

pub const MAP_ENTRIES: usize = offset_of!(MapObject, entries);

/// The kind of value with which a map key was first inserted.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum KeyKind {
    Str,
    Int,
    Float,
    Bool,
}

/// One value of a shaped map.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MapSlot {
    pub payload: u64,
    pub tag: u8,
}

/// One key of a dictionary, with its value. A tombstone has an integer key that matches no other.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MapEntry {
    /// The value's payload.
    pub payload: u64,
    /// The value's tag.
    pub tag: u8,
    pub key_kind: KeyKind,
    pub hash: u32,
    /// A string pointer, or an integer if the top bit of `hash` is set.
    pub key: u64,
}

pub const MAP_SLOT_SIZE: usize = size_of::<MapSlot>();
pub const MAP_ENTRY_SIZE: usize = size_of::<MapEntry>();
/// The difference between the value offsets of adjacent slots.
pub const MAP_SLOT_WORDS: usize = MAP_SLOT_SIZE / size_of::<u64>();
/// The difference between the value offsets of adjacent entries.
pub const MAP_ENTRY_WORDS: usize = MAP_ENTRY_SIZE / size_of::<u64>();

/// The offset of the one-byte tag in a slot or an entry. The payload is at offset 0.
pub const MAP_VALUE_TAG: usize = offset_of!(MapSlot, tag);
const _: () = assert!(MAP_VALUE_TAG == offset_of!(MapEntry, tag));
pub const MAP_ENTRY_KEY: usize = offset_of!(MapEntry, key);
pub const MAP_ENTRY_KEY_KIND: usize = offset_of!(MapEntry, key_kind);
/// The offset of a 32-bit hash.
pub const MAP_ENTRY_HASH: usize = offset_of!(MapEntry, hash);
/// Set in the hash of an integer key only.
pub const MAP_INTEGER_KEY_BIT: u32 = 1 << 31;
/// Set in the hash of every key, so that none is zero. It is clear in a tombstone.
pub const MAP_HASH_VALID_BIT: u32 = 1 << 30;

/// The offset in a cursor of the address of its map.
pub const MAP_CURSOR_MAP: usize = 16;
/// The offset in a cursor of the index of the next entry to visit, which is a word.
pub const MAP_CURSOR_INDEX: usize = 24;

/// Returns `true` if a shape may contain `key`. Text that starts like a number may be an Integer
/// key, and is otherwise usually data, such as a date, instead of the name of a column.
pub fn is_shape_key(key: &str) -> bool {
    !key.starts_with(|first: char| first == '-' || first.is_ascii_digit())
}

impl MapObject {
    /// Returns `false` for the value offset -1, which stands for a missing key.
    #[inline(always)]
    pub fn is_found_offset(&self, offset: usize) -> bool {
        offset < self.used as usize * MAP_ENTRY_WORDS
    }

    #[inline(always)]
    fn get_value_address(&self, offset: usize) -> *mut MapSlot {
        self.entries.cast::<u64>().wrapping_add(offset).cast()
    }

    /// Returns a value without retaining it.
    ///
    /// # Safety
    /// These are the fields of a live map, and `offset` is the value offset of one of its keys.
    #[inline(always)]
    pub unsafe fn load_value(&self, offset: usize) -> Value {
        let slot = self.get_value_address(offset);
        // SAFETY: guaranteed by the caller.
        unsafe { Value { payload: (*slot).payload, tag: (*slot).tag.into() } }
    }

    /// Overwrites a value without changing a reference count.
    ///
    /// # Safety
    /// These are the fields of a live map, and `offset` is a value offset within its capacity.
    #[inline(always)]
    pub unsafe fn store_value(&self, offset: usize, value: Value) {
        let slot = self.get_value_address(offset);
        // SAFETY: guaranteed by the caller. The other fields of an entry are not written.
        unsafe { ((*slot).payload, (*slot).tag) = (value.payload, value.tag as u8) }
    }
}
