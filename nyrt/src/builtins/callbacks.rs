//! The entries that the prelude of `mir-opt` implements, and the internal entries that it calls.

mod prefetch;

use super::prelude::*;
use super::string::clamp_index;
use crate::error::raise_with_type_name;

entries! {
    /// Sorts in place, stably: `a` comes first when `compare(a, b)` is negative. If `compare`
    /// raises, the array is unchanged.
    ArraySortWith: Method(ARRAY) ["sort"] (array: Array, compare: Function) -> [Null];
    /// Sorts in place, stably, in the order that `compare` gives the results of `key(element)`.
    /// Calls `key` once for each element.
    ArraySortBy: Method(ARRAY) ["sortBy"] (array: Array, key: Function) -> [Null];
    /// A new array of the results of `transform(element)`.
    ArrayMap: Method(ARRAY) ["map"] (array: Array, transform: Function) -> [Object(ClassId::ARRAY)];
    /// A new array of the elements for which `predicate(element)` is truthy.
    ArrayFilter: Method(ARRAY) ["filter"] (array: Array, predicate: Function)
        -> [Object(ClassId::ARRAY)];
    /// A new array that concatenates the arrays that `transform(element)` returns.
    ArrayFlatMap: Method(ARRAY) ["flatMap"] (array: Array, transform: Function)
        -> [Object(ClassId::ARRAY)];
    /// A new array that concatenates the elements, which must be arrays.
    ArrayFlatten: Method(ARRAY) ["flatten"] (array: Array) -> [Object(ClassId::ARRAY)];
    /// Calls `action(element)` for each element.
    ArrayForEach: Method(ARRAY) ["forEach"] (array: Array, action: Function) -> [Null];
    /// Starts with `initial`, and replaces it by `combine(accumulator, element)` for each element.
    ArrayFold: Method(ARRAY) ["fold"] (array: Array, initial: Any, combine: Function) -> [Any];
    /// Whether `predicate` holds for some element. Stops at the first.
    ArrayAny: Method(ARRAY) ["any"] (array: Array, predicate: Function) -> [Bool];
    /// Whether `predicate` holds for every element. Stops at the first for which it does not.
    ArrayAll: Method(ARRAY) ["all"] (array: Array, predicate: Function) -> [Bool];
    /// The number of elements for which `predicate` holds.
    ArrayCount: Method(ARRAY) ["count"] (array: Array, predicate: Function) -> [Int];
    /// The first element for which `predicate` holds, or null.
    ArrayFind: Method(ARRAY) ["find"] (array: Array, predicate: Function) -> [Any];
    /// The index of the first element for which `predicate` holds, or -1.
    ArrayFindIndex: Method(ARRAY) ["findIndex"] (array: Array, predicate: Function) -> [Int];
    /// The last element for which `predicate` holds, or null.
    ArrayFindLast: Method(ARRAY) ["findLast"] (array: Array, predicate: Function) -> [Any];
    /// The index of the last element for which `predicate` holds, or -1.
    ArrayFindLastIndex: Method(ARRAY) ["findLastIndex"] (array: Array, predicate: Function) -> [Int];
    /// A map from each result of `key(element)` to the array of its elements, in order of first
    /// occurrence.
    ArrayGroupBy: Method(ARRAY) ["groupBy"] (array: Array, key: Function) -> [Object(ClassId::MAP)];
    /// The sum of the elements, which must be numbers; 0 when there are none.
    ArraySum: Method(ARRAY) ["sum"] (array: Array) -> [Int, Float];
    /// The first of the least elements, by `compare`; null when there are none.
    ArrayMin: Method(ARRAY) ["min"] (array: Array) -> [Any];
    /// The first of the greatest elements, by `compare`; null when there are none.
    ArrayMax: Method(ARRAY) ["max"] (array: Array) -> [Any];
    /// The first element with the least `key(element)`; null when there are none.
    ArrayMinBy: Method(ARRAY) ["minBy"] (array: Array, key: Function) -> [Any];
    /// The first element with the greatest `key(element)`; null when there are none.
    ArrayMaxBy: Method(ARRAY) ["maxBy"] (array: Array, key: Function) -> [Any];
    /// -1, 0 or 1, for two numbers (NaN last), two Strings, or two arrays of such values, element
    /// by element. Any other pair raises TypeError.
    CompareInOrder: Global ["compare"] (a: Any, b: Any) -> [Int];
    /// A new map with the same entries.
    MapCopyMethod: Method(MAP) ["copy"] (map: Map) -> [Object(ClassId::MAP)];
    /// A new array of `[key, value]` pairs in insertion order, with each key as first inserted.
    MapEntries: Method(MAP) ["entries"] (map: Map) -> [Object(ClassId::ARRAY)];
    /// The text of the value for debugging: Strings are quoted, maps and boxes show their contents,
    /// and a value inside itself is `<cycle>`. It calls no `toString` method.
    Inspect: Global ["inspect"] (value: Any) -> [Str];
    /// Raises Panic, showing both values and where they differ, unless they are `==` or are arrays,
    /// maps, boxes, buffers or errors with equal contents. The order of keys is ignored, and NaN
    /// equals NaN.
    AssertEqual: Global ["assertEqual"] (actual: Any, expected: Any) -> [Null];
    /// Calls `action()` and returns the error that it raises. Raises Panic if there is none, or if
    /// `error.is(kind)` is false.
    AssertRaises: Global ["assertRaises"] (kind: Str, action: Function) -> [Any];

    /// False. The `speculation` pass replaces it by true if the call that it guards is pure.
    CanSpeculate: Internal [] () -> [Bool] IO = false;
    /// The address of an object, which identifies it while it is alive; 0 for any other value.
    AddressOf: Internal [] (value: Any) -> [Int] IO = value.header().map_or(0, |header| header.addr());
    /// The string as a Nyash literal.
    StrQuote: Internal [] (string: Str) -> [Str] = quote_string(string);
    /// Raises the TypeError whose message is `prefix` and then the type name of `value`.
    RaiseTypeError: Internal [] (prefix: Str, value: Any) -> [Never] RAISES IO
        = Err::<(), _>(raise_with_type_name(prefix.as_str(), value))?;
    /// A new array of the Integers from 0 up to `count`.
    ArrayIndices: Internal [] (count: Int) -> [Container(ClassId::ARRAY, &[Int])] FRESH
        = Array::from_integers((0..clamp_index(count)).map(|index| index as i64));
    /// Prefetches the elements of `keys` at the indices that `indices` holds from `start` up to `end`.
    ArrayPrefetch: Internal [] (keys: Array, indices: Array, start: Int, end: Int)
        -> [Null] READS_CONTENT IO = prefetch::prefetch_keys(keys, indices, clamp_index(start)..clamp_index(end));
    /// Reserves capacity for `count` elements in all, if the array already has a storage kind.
    ArrayReserveTotal: Internal [] (array: Array, count: Int) -> [Null] WRITES_CONTENT
        = array.reserve_total(clamp_index(count));
}

fn quote_string(string: &Str) -> Strong<Str> {
    // These look like a space or like nothing, so two different strings would look the same.
    const INVISIBLE: [char; 5] = ['\u{a0}', '\u{200b}', '\u{2028}', '\u{2029}', '\u{feff}'];
    let mut out = Str::with_capacity(16);
    out.push_char('"');
    for character in string.as_str().chars() {
        if matches!(character, '"' | '\\')
            || character.is_control()
            || INVISIBLE.contains(&character)
        {
            character.escape_default().for_each(|escaped| out.push_char(escaped));
        } else {
            out.push_char(character);
        }
    }
    out.push_char('"');
    out
}
