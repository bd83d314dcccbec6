//! Map keys and their hashes.
//!
//! Invariant: text that is a canonical decimal Integer is always an integer key, so equal keys have
//! one representation. Hashes are seeded randomly, so a program's input cannot force collisions.

use crate::layout::{
    Header, KeyKind, MAP_HASH_VALID_BIT, MAP_INTEGER_KEY_BIT, MapEntry, TAG_NULL, Value,
};
use crate::object::{JsonNumber, Native, Object, Str, Strong, format_bool};
use crate::state::get_state;
use crate::value::{Owned, Val, View};
use foldhash::quality::FoldHasher;
use ny_semantics::arith::int_equals_float;
use std::hash::Hasher;
use std::marker::PhantomData;

/// Returns the entry that replaces a removed one at `entry_index`. It owns no object, its hash
/// equals that of no key, and its payload links to the next entry.
#[inline]
pub fn create_tombstone(entry_index: usize) -> MapEntry {
    let (payload, tag) = (entry_index as u64 + 1, TAG_NULL as u8);
    MapEntry { payload, key: 0, hash: MAP_INTEGER_KEY_BIT, tag, key_kind: KeyKind::Int }
}

#[inline(always)]
pub fn is_tombstone(entry: &MapEntry) -> bool {
    entry.hash & MAP_HASH_VALID_BIT == 0
}

#[inline(always)]
fn hash_with(write: impl FnOnce(&mut FoldHasher)) -> u32 {
    let strings = &get_state().strings;
    let mut hasher = FoldHasher::with_seed(strings.hasher_seed, &strings.shared_seed);
    write(&mut hasher);
    hasher.finish() as u32 & !MAP_INTEGER_KEY_BIT | MAP_HASH_VALID_BIT
}

#[inline(always)]
fn hash_packed(packed: u128) -> u32 {
    hash_with(|hasher| hasher.write_u128(packed))
}

/// A hashed key that borrows its string, if it has one.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub(super) bits: u64,
    pub(super) hash: u32,
    /// Does not affect equality.
    pub(super) kind: KeyKind,
    text: PhantomData<&'a Str>,
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub fn int(value: i64) -> Key<'static> {
        let hash = hash_with(|hasher| hasher.write_i64(value)) | MAP_INTEGER_KEY_BIT;
        Key { bits: value as u64, hash, kind: KeyKind::Int, text: PhantomData }
    }

    #[inline(always)]
    pub fn str(text: &'a Str) -> Key<'a> {
        if text.cached_hash() != 0 {
            return Key::from_hashed_str(text, text.cached_hash());
        }
        match text.try_pack_chunk() {
            Some(packed) if !may_start_integer(packed as u8) => {
                text.cache_hash(hash_packed(packed));
                Key::from_hashed_str(text, text.cached_hash())
            }
            _ => Key::from_str_slow(text),
        }
    }

    #[inline(never)]
    fn from_str_slow(text: &'a Str) -> Key<'a> {
        if text.as_bytes().first().is_some_and(|&first| may_start_integer(first))
            && let Some(value) = parse_canonical_integer(text.as_str())
        {
            return Key { kind: KeyKind::Str, ..Key::int(value) };
        }
        text.cache_hash(match text.to_packed() {
            Some(packed) => hash_packed(packed),
            None => hash_with(|hasher| hasher.write(text.as_bytes())),
        });
        Key::from_hashed_str(text, text.cached_hash())
    }

    #[inline(always)]
    fn from_hashed_str(text: &'a Str, hash: u32) -> Key<'a> {
        // SAFETY: only this module caches a hash, and only that of a string key.
        unsafe { std::hint::assert_unchecked(hash & MAP_INTEGER_KEY_BIT == 0) };
        Key { bits: text.header() as u64, hash, kind: KeyKind::Str, text: PhantomData }
    }

    /// Calls `action` with `value` as a key. Returns `None` if `value` is not a valid key.
    #[inline(always)]
    pub fn with_value<T>(value: &Val, action: impl FnOnce(Key) -> T) -> Option<T> {
        // Each arm inlines its own copy of `action`, specialised to the kind of key.
        match value.view() {
            View::Str(text) => Some(action(Key::str(text))),
            View::Int(value) => Some(action(Key::int(value))),
            _ => with_stringified_key(value, action),
        }
    }

    /// # Safety
    /// The entry stays in its map while the key is used.
    #[inline]
    pub(super) unsafe fn from_entry(entry: &MapEntry) -> Key<'a> {
        Key { bits: entry.key, hash: entry.hash, kind: entry.key_kind, text: PhantomData }
    }

    #[inline]
    pub(super) fn as_str(self) -> Option<&'a Str> {
        // SAFETY: a key that is not an integer borrows its string.
        (self.hash & MAP_INTEGER_KEY_BIT == 0)
            .then(|| unsafe { Str::from_header(self.bits as *mut Header) })
    }

    /// Returns the string of a key that is a String, unless it is an Integer's text.
    #[inline]
    pub(super) fn as_text(self) -> Option<&'a Str> {
        self.as_str().filter(|_| self.kind == KeyKind::Str)
    }

    /// Returns an entry with this key and `value`, without changing a reference count.
    #[inline(always)]
    pub(super) fn to_entry(self, Value { payload, tag }: Value) -> MapEntry {
        MapEntry { payload, tag: tag as u8, key_kind: self.kind, hash: self.hash, key: self.bits }
    }

    /// Returns the index of the entry that matches this key.
    ///
    /// # Safety
    /// The entries are in use.
    #[inline(always)]
    pub(super) unsafe fn find_in_entries(self, entries: &[MapEntry]) -> Option<usize> {
        // `Iterator::position` is not inlined here, and small maps are common.
        for (entry_index, entry) in entries.iter().enumerate() {
            // SAFETY: guaranteed by the caller.
            if unsafe { self.matches_entry(entry) } {
                return Some(entry_index);
            }
        }
        None
    }

    pub(super) fn to_text(self) -> Strong<Str> {
        self.as_str().map_or_else(|| Str::from_int(self.bits as i64), Str::retain)
    }

    /// Returns the key as a value of its original kind.
    #[inline]
    pub(super) fn to_value(self) -> Owned {
        match (self.kind, self.as_str()) {
            (KeyKind::Str, _) => self.to_text().into(),
            (KeyKind::Int, _) => (self.bits as i64).into(),
            (KeyKind::Float, None) => (self.bits as i64 as f64).into(),
            (KeyKind::Float, Some(text)) => text.as_str().parse().unwrap_or(f64::NAN).into(),
            (KeyKind::Bool, text) => text.is_some_and(|it| it.as_str() == format_bool(true)).into(),
        }
    }

    #[inline(always)]
    pub(super) fn as_int(self) -> Option<u64> {
        (self.hash & MAP_INTEGER_KEY_BIT != 0).then_some(self.bits)
    }

    /// # Safety
    /// The entry is in use.
    #[inline(always)]
    pub(super) unsafe fn matches_entry(self, entry: &MapEntry) -> bool {
        // SAFETY: equal hashes imply the same kind of key, and the entry owns its string.
        let stored = || unsafe { Str::from_header(entry.key as *mut Header) };
        self.hash == entry.hash
            && (self.bits == entry.key
                || self.as_str().is_some_and(
                    #[inline(always)]
                    |text| text == stored(),
                ))
    }
}

#[cold]
#[inline(never)]
fn with_stringified_key<T>(value: &Val, action: impl FnOnce(Key) -> T) -> Option<T> {
    let (text, kind) = match value.view() {
        View::Bool(value) => (Str::new(format_bool(value)), KeyKind::Bool),
        // The text of `-0.0`, or of a Float beyond 2^53, is not that of the Integer that it equals.
        View::Float(value) if int_equals_float(value as i64, value) => {
            (Str::from_int(value as i64), KeyKind::Float)
        }
        View::Float(value) => (Str::from_float(value), KeyKind::Float),
        _ => (Str::new(&value.downcast::<Native<JsonNumber>>()?.0), KeyKind::Str),
    };
    Some(action(Key { kind, ..Key::str(&text) }))
}

#[inline(always)]
fn may_start_integer(byte: u8) -> bool {
    matches!(byte, b'-' | b'0'..=b'9')
}

/// Returns the Integer that formats exactly as `text`, which starts with a digit or a minus sign.
fn parse_canonical_integer(text: &str) -> Option<i64> {
    let has_leading_zero = text != "0" && text.strip_prefix('-').unwrap_or(text).starts_with('0');
    if has_leading_zero { None } else { text.parse().ok() }
}
