//! The methods of ArrayBox.

mod sort;

use super::prelude::*;
use super::string::{clamp_index, encode_index};
use crate::layout::ElementFormat;

entries! {
    /// An empty array. `DirectArrayI64` is another name for ArrayBox, which stores Integers
    /// unboxed.
    ArrayNew: Constructor("ArrayBox") [], Constructor("DirectArrayI64") [],
        Global ["array.create" "nyash.array.birth_h"] ()
        -> [Container(ClassId::ARRAY, &[])] FRESH = Array::new();
    /// A new array of `count` elements that are all `value`, which is not copied. A negative `count`
    /// raises ValueError.
    ArrayFilled: Global ["ArrayBox.filled"] (count: Int, value: Any)
        -> [Container(ClassId::ARRAY, &[Arg(1)])] RAISES FRESH
        = Array::filled(usize::try_from(count).map_err(|_| raise_negative_count(count))?, value);
    /// `ArrayBox.filled(count, null)`, for an array that also receives numbers or Bools.
    ArrayFilledMixed: Internal [] (count: Int) -> [Container(ClassId::ARRAY, &[Null])] RAISES FRESH
        = Array::filled_with_tagged_nulls(usize::try_from(count).map_err(|_| raise_negative_count(count))?);
    /// An empty array whose elements have the `ElementFormat` that `format` encodes.
    ArrayAllocate: Internal [] (format: Int, capacity: Int) -> [Container(ClassId::ARRAY, &[])] FRESH
        // SAFETY: the optimiser passes a valid format.
        = unsafe { Array::with_format(ElementFormat::from_word(format), clamp_reservation(capacity)) };
    /// A hint that `count` elements are about to be pushed.
    ArrayReserve: Internal [] (array: Array, count: Int) -> [Null] WRITES_CONTENT
        = array.reserve_if_formatted(clamp_reservation(count));
    /// Whether `index` is in range.
    ArrayHasIndex: Internal [] (array: Array, index: Int) -> [Bool] READS_CONTENT
        = (index as usize) < array.len();
    /// Converts an array that a built-in has just created to the `Record` format `format`.
    ArrayConvertToRecords: Internal [] (array: Array, format: Int)
        -> [Null] READS_CONTENT WRITES_CONTENT RELEASES_CONTENT
        // SAFETY: the optimiser passes a valid format, and no other built-in selects one.
        = unsafe { array.convert_to_records(ElementFormat::from_word(format)) };
    /// `slice` from one array of inline records to another of the same format.
    ArraySliceRecords: Internal [] (array: Array, start: Int, end: Int)
        -> [Container(ClassId::ARRAY, &[ContentOf(0)])] READS_CONTENT FRESH
        = array.slice_in_same_format(clamp_index(start)..end as usize);
    /// Appends a zeroed inline record if `index` is the length, and otherwise raises IndexError.
    /// `format` is the array's.
    ArrayAppendRecord: Internal [] (array: Array, index: Int, _format: Int)
        -> [Null] RAISES READS_CONTENT WRITES_CONTENT
        = match index as usize == array.len() {
            // SAFETY: the optimiser follows this call with a store to each slot.
            true => unsafe { array.push_zeroed_record() },
            false => return Err(raise_index_out_of_range(array, index)),
        };
    /// Sets the length to `length`, which is smaller, without releasing the removed elements.
    ArrayForgetTail: Internal [] (array: Array, length: Int) -> [Null] WRITES_CONTENT
        // SAFETY: the length does not grow.
        = unsafe { array.set_len(array.len().min(length as usize)) };
    /// The length if `storage` is the array's storage kind, and otherwise 0.
    ArrayLengthAs: Internal [] (array: Array, storage: Int) -> [Int] READS_CONTENT
        = if array.storage() as i64 == storage { array.len() } else { 0 };
    /// The number of elements.
    ArrayLength: Method(ARRAY) ["length" "size" "len"] (array: Array) -> [Int] READS_CONTENT
        = array.len();
    /// Whether the length is 0.
    ArrayIsEmpty: Method(ARRAY) ["isEmpty"] (array: Array) -> [Bool] READS_CONTENT
        = array.is_empty();
    /// The element at `index`, or null out of range.
    ArrayGet: Method(ARRAY) ["get"] (array: Array, index: Int)
        -> [Null, ContentOf(0)] READS_CONTENT BORROWED_RESULT = array.get_borrowed(index as usize);
    /// The element of a `static const` table. An index out of range raises IndexError.
    TableGet: Internal [] (table: Array, index: Int) -> [ContentOf(0)] RAISES READS_CONTENT
        = table.get(index as usize).ok_or_else(|| raise_index_out_of_range(table, index))?;
    /// The prelude's `array[index]`, which the compiler inlines. An index out of range raises
    /// IndexError.
    ArrayAt: Internal [] (array: Array, index: Int) -> [ContentOf(0)] RAISES READS_CONTENT
        = array.get(index as usize).ok_or_else(|| raise_index_out_of_range(array, index))?;
    /// Replaces an element, or appends when `index` is the length. Otherwise raises IndexError.
    ArraySet: Method(ARRAY) ["set"] (array: Array, index: Int, value: Stored)
        -> [Null] RAISES READS_CONTENT WRITES_CONTENT RELEASES_CONTENT
        = if !array.set(index as usize, value) { return Err(raise_index_out_of_range(array, index)) };
    /// Appends the value.
    ArrayPush: Method(ARRAY) ["push"] (array: Array, value: Stored) -> [Null] WRITES_CONTENT
        = array.push(value);
    /// Removes and returns the last element; null when there is none.
    ArrayPop: Method(ARRAY) ["pop"] (array: Array)
        -> [Null, ContentOf(0)] READS_CONTENT WRITES_CONTENT RELEASES_CONTENT = array.pop();
    /// Inserts the value at `index`, from 0 to the length. Otherwise raises IndexError.
    ArrayInsert: Method(ARRAY) ["insert"] (array: Array, index: Int, value: Stored)
        -> [Null] RAISES READS_CONTENT WRITES_CONTENT
        = if !array.insert(index as usize, value) { return Err(raise_index_out_of_range(array, index)) };
    /// Removes and returns the element at `index`; null out of range.
    ArrayRemove: Method(ARRAY) ["remove"] (array: Array, index: Int)
        -> [Null, ContentOf(0)] READS_CONTENT WRITES_CONTENT RELEASES_CONTENT
        = array.remove(index as usize);
    /// Removes all elements.
    ArrayClear: Method(ARRAY) ["clear"] (array: Array) -> [Null] WRITES_CONTENT RELEASES_CONTENT
        = array.clear();
    /// The text of the elements, with `separator` between them.
    ArrayJoin: Method(ARRAY) ["join"] (array: Text, separator: Str) -> [Str] RAISES READS_CONTENT
        = join_elements(array, separator)?;
    /// The first index of an element of the same type that is `==` to the value, or -1.
    ArrayIndexOf: Method(ARRAY) ["indexOf"] (array: Array, value: Any) -> [Int] READS_CONTENT
        = encode_index(array.index_of(value));
    /// Whether `indexOf` finds the value.
    ArrayContains: Method(ARRAY) ["contains"] (array: Array, value: Any) -> [Bool] READS_CONTENT
        = array.index_of(value).is_some();
    /// A new array of the elements from `start` up to `end`. A negative `end` is the length.
    ArraySlice: Method(ARRAY) ["slice"] (array: Array, start: Int, end: Int)
        -> [Container(ClassId::ARRAY, &[ContentOf(0)])] READS_CONTENT FRESH
        = array.slice(clamp_index(start)..end as usize);
    /// A new array of the elements from `start` on.
    ArraySliceFrom: Method(ARRAY) ["slice"] (array: Array, start: Int)
        -> [Container(ClassId::ARRAY, &[ContentOf(0)])] READS_CONTENT FRESH
        = array.slice(clamp_index(start)..usize::MAX);
    /// A new array with the same elements.
    ArrayCopy: Method(ARRAY) ["copy"] (array: Array)
        -> [Container(ClassId::ARRAY, &[ContentOf(0)])] READS_CONTENT FRESH = array.slice(0..usize::MAX);
    /// A new array of the elements, followed by those of `other`.
    ArrayConcat: Method(ARRAY) ["concat"] (array: Array, other: Array)
        -> [Container(ClassId::ARRAY, &[ContentOf(0), ContentOf(1)])] READS_CONTENT FRESH
        = array.concat(other);
    /// Reverses the array in place.
    ArrayReverse: Method(ARRAY) ["reverse"] (array: Array) -> [Null] READS_CONTENT WRITES_CONTENT
        = array.reverse();
    /// Sorts in place, stably: numbers ascending, then Strings. Other elements raise TypeError.
    ArraySort: Method(ARRAY) ["sort"] (array: Array) -> [Null] RAISES READS_CONTENT WRITES_CONTENT
        = sort::sort_in_natural_order(array)?;
    /// The indices of `keys`, which are all numbers or all Strings, in stably sorted order.
    ArraySortedIndices: Internal [] (keys: Array)
        -> [Container(ClassId::ARRAY, &[Int])] RAISES READS_CONTENT FRESH = sort::compute_sorted_indices(keys)?;
    /// `compare`, for operands of any type.
    CompareValues: Internal [] (a: Any, b: Any) -> [Int] RAISES READS_CONTENT
        = sort::compare_values(a, b)? as i64;
}

/// Limits a capacity hint. The loop that it comes from may end early with an error, so an unlimited
/// one could exhaust memory in a program that otherwise would not.
fn clamp_reservation(count: i64) -> usize {
    count.clamp(0, 1 << 17) as usize
}

#[cold]
fn raise_negative_count(count: i64) -> PendingException {
    let message = format!("the `count` of `ArrayBox.filled` must not be negative, but is {count}");
    raise_error(ErrorKind::ValueError, message)
}

#[cold]
fn raise_index_out_of_range(array: &Array, index: i64) -> PendingException {
    let message = format!("index {index} is out of range for a length of {}", array.len());
    raise_error(ErrorKind::IndexError, message)
}

/// The receiver is declared as `Text` because the `toString` methods of its elements may run.
fn join_elements(array: &Val, separator: &Str) -> RuntimeResult<Strong<Str>> {
    // A `toString` method may release every other reference to `array` and `separator`.
    let (array, separator) = (array.retain(), separator.retain());
    let Some(array) = array.downcast::<Array>() else { return Ok(Str::empty().retain()) };
    if let Some(joined) = array.join_strings(&separator) {
        return Ok(joined);
    }
    let mut out = Str::empty().retain();
    for (index, element) in array.iter().enumerate() {
        if index > 0 {
            out.push(&separator);
        }
        text::append_value(&mut out, &element)?;
    }
    Ok(out)
}
