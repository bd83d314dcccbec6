//! The methods of MapBox. An Integer, Float or Bool key is equivalent to its text.

use super::prelude::*;
use super::string::encode_index;
use crate::layout::Value;
use crate::object::{Key, MapCursor};
use crate::value::Borrowed;

entries! {
    /// An empty map.
    MapNew: Constructor("MapBox") [], Global ["nyash.map.birth_h"] ()
        -> [Container(ClassId::MAP, &[])] FRESH = Map::new();
    /// The number of keys.
    MapSize: Method(MAP) ["size" "length" "len"] (map: Map) -> [Int] READS_CONTENT = map.len();
    /// Whether there are no keys.
    MapIsEmpty: Method(MAP) ["isEmpty"] (map: Map) -> [Bool] READS_CONTENT = map.is_empty();
    /// The value, or null when the key is missing.
    MapGet: Method(MAP) ["get" "getField"] (map: Map, key: Any)
        -> [Null, ContentOf(0)] READS_CONTENT = find_entry(map, key).map(|index| map.value_at(index));
    /// The value, or `default` when the key is missing.
    MapGetOr: Method(MAP) ["getOr"] (map: Map, key: Any, default: Any)
        -> [ContentOf(0), Arg(2)] READS_CONTENT
        = find_entry(map, key).map_or_else(|| default.retain(), |index| map.value_at(index));
    /// Whether the key exists.
    MapHas: Method(MAP) ["has"] (map: Map, key: Any) -> [Bool] READS_CONTENT
        = find_entry(map, key).is_some();
    /// Adds or replaces. A key that is not a String, a number or a Bool raises TypeError.
    MapSet: Method(MAP) ["set" "setField"] (map: Map, key: Any, value: Stored)
        -> [Null] RAISES WRITES_CONTENT RELEASES_CONTENT
        = Key::with_value(key, #[inline(always)] |key| map.set(key, value)).ok_or_else(|| raise_invalid_key(key))?;
    /// Removes the key, and returns whether it existed.
    MapDelete: Method(MAP) ["delete" "remove"] (map: Map, key: Any)
        -> [Bool] READS_CONTENT WRITES_CONTENT RELEASES_CONTENT
        = Key::with_value(key, #[inline(always)] |key| map.remove(key)) == Some(true);
    /// Removes all entries.
    MapClear: Method(MAP) ["clear"] (map: Map) -> [Null] WRITES_CONTENT RELEASES_CONTENT
        = map.clear();
    /// A new array of the keys, as Strings sorted by code point.
    MapKeys: Method(MAP) ["keys"] (map: Map) -> [Container(ClassId::ARRAY, &[Str])] READS_CONTENT FRESH
        = Array::from_elements(map.sorted_keys().map(|(key, _)| key));
    /// A new array of the values, in the order of `keys()`.
    MapValues: Method(MAP) ["values"] (map: Map)
        -> [Container(ClassId::ARRAY, &[ContentOf(0)])] READS_CONTENT FRESH
        = Array::from_elements(map.sorted_keys().map(|(_, index)| map.value_at(index)));

    /// For MIR, which spells `loop key, value in map` with these four methods: a cursor before the
    /// first entry.
    MapLoopBegin: Method(MAP) ["loop.begin"] (map: Map) -> [Object(ClassId::MAP_CURSOR)] IO FRESH
        = map.create_cursor();
    /// For MIR: the index of the next entry in insertion order, or -1. It is valid until a key is
    /// added or deleted.
    MapLoopNext: Method(MAP) ["loop.next"] (map: Map, cursor: Native<MapCursor>) -> [Int] READS_CONTENT IO
        = encode_index(map.advance_cursor(cursor));
    /// For MIR: the key of an entry, of the kind first inserted. An invalid index raises
    /// IndexError.
    MapLoopKey: Method(MAP) ["loop.key"] (map: Map, index: Int) -> [Bool, Int, Float, Str] RAISES READS_CONTENT
        = map.key_at(index as usize).ok_or_else(|| raise_invalid_entry(index))?;
    /// For MIR: the value of an entry. An invalid index raises IndexError.
    MapLoopValue: Method(MAP) ["loop.value"] (map: Map, index: Int) -> [ContentOf(0)] RAISES READS_CONTENT
        = map.try_value_at(index as usize).ok_or_else(|| raise_invalid_entry(index))?;

    /// A shallow copy.
    MapCopy: Internal [] (map: Map) -> [Container(ClassId::MAP, &[ContentOf(0)])] READS_CONTENT FRESH
        = map.shallow_copy();
    /// The value offset of the key, or -1.
    MapFind: Internal [] (map: Map, key: Any) -> [Int] READS_CONTENT
        = encode_index(match key.downcast() {
            Some(text) => map.find_text_offset(text),
            None => find_value_offset(map, key),
        });
    /// `MapFind` for a String.
    MapFindStr: Internal [] (map: Map, key: Str) -> [Int] READS_CONTENT
        = encode_index(map.find_text_offset(key));
    /// `MapFind` for an Integer.
    MapFindInt: Internal [] (map: Map, key: Int) -> [Int] READS_CONTENT
        = encode_index(map.find_offset(Key::int(key)));
    /// The value at an `offset` that `MapFind` returned; null for -1. No key may have been added or
    /// deleted since.
    MapValueAt: Internal [] (map: Map, offset: Int) -> [Null, ContentOf(0)] READS_CONTENT BORROWED_RESULT
        // SAFETY: the compiler passes a valid offset, as it does to the entries below.
        = if offset < 0 { Borrowed(Value::NULL) } else { unsafe { map.load_at_offset(offset as usize) } };
    /// `MapSet` at an `offset` as for `MapValueAt`.
    MapSetAt: Internal [] (map: Map, offset: Int, key: Any, value: Stored)
        -> [Null] RAISES WRITES_CONTENT RELEASES_CONTENT = match usize::try_from(offset) {
            // SAFETY: as for `MapValueAt`.
            Ok(offset) => unsafe { map.replace_at_offset(offset, value) },
            Err(_) => add_entry(map, key, value)?,
        };
    /// `MapSetAt` for the name of a column, which extends the map's shape if it is new.
    MapSetColumn: Internal [] (map: Map, offset: Int, key: Str, value: Stored)
        -> [Null] WRITES_CONTENT RELEASES_CONTENT = match usize::try_from(offset) {
            // SAFETY: as for `MapValueAt`.
            Ok(offset) => unsafe { map.replace_at_offset(offset, value) },
            Err(_) => map.insert_column(Key::str(key), value),
        };

    /// A map with `len` inline slots, each null. `shape` is the id of a literal with `len` keys.
    MapNewShaped: Internal [] (shape: Int, len: Int) -> [Container(ClassId::MAP, &[Null])] FRESH
        // SAFETY: the compiler passes the id and the length of one shape.
        = unsafe { Map::from_shape_id(shape as u32, len as usize, |_| Owned::NULL) };
    /// The value in the inline slot at `offset`. The map's values must be in its inline slots.
    MapLoadSlot: Internal [] (map: Map, offset: Int) -> [ContentOf(0)] READS_CONTENT BORROWED_RESULT
        // SAFETY: as for `MapValueAt`.
        = unsafe { map.load_at_offset(offset as usize) };
    /// Replaces the value that `MapLoadSlot` would return.
    MapReplaceSlot: Internal [] (map: Map, offset: Int, value: Stored)
        -> [Null] WRITES_CONTENT RELEASES_CONTENT
        // SAFETY: as for `MapValueAt`.
        = unsafe { map.replace_at_offset(offset as usize, value) };
    /// `MapReplaceSlot`, if the old value is not an object.
    MapStoreSlot: Internal [] (map: Map, offset: Int, value: Stored) -> [Null] WRITES_CONTENT
        // SAFETY: as for `MapValueAt`.
        = unsafe { map.replace_at_offset(offset as usize, value) };
}

#[inline(always)]
fn find_entry(map: &Map, key: &Val) -> Option<usize> {
    Key::with_value(
        key,
        #[inline(always)]
        |key| map.find(key),
    )?
}

#[inline(never)]
fn find_value_offset(map: &Map, key: &Val) -> Option<usize> {
    Key::with_value(
        key,
        #[inline(always)]
        |key| map.find_offset(key),
    )?
}

#[inline(never)]
fn add_entry(map: &Map, key: &Val, value: Owned) -> RuntimeResult<()> {
    Key::with_value(
        key,
        #[inline(always)]
        |key| map.insert_new(key, value),
    )
    .ok_or_else(|| raise_invalid_key(key))
}

#[cold]
fn raise_invalid_entry(index: i64) -> PendingException {
    raise_error(ErrorKind::IndexError, format!("the map has no entry at index {index}"))
}

#[cold]
pub(super) fn raise_invalid_key(key: &Val) -> PendingException {
    raise_argument_type_error("set", 0, "a String, a number or a Bool", key)
}
