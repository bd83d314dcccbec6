//! The natural order of values, and sorting by it.

use crate::builtins::prelude::*;
use crate::error::raise_with_type_name;
use smallvec::SmallVec;
use std::cmp::Ordering;

/// Bounds the comparison of arrays that contain themselves.
const MAX_NESTING_DEPTH: usize = 1000;

/// Sorts a copy, so an error leaves `array` unchanged.
pub fn sort_in_natural_order(array: &Array) -> RuntimeResult<()> {
    if array.try_sort_unboxed_numbers() {
        return Ok(());
    }
    let (mut numbers, mut strings) = (Vec::new(), Vec::new());
    for element in array.iter() {
        match element.into_object::<Str>() {
            Ok(string) => strings.push(string),
            Err(number) if number.as_number().is_some() => numbers.push(number),
            Err(other) => {
                return Err(raise_with_type_name(
                    "`sort` orders numbers and Strings, not ",
                    &other,
                ));
            }
        }
    }
    numbers.sort_by(|a, b| compare_numbers(a, b));
    array.clear();
    array.extend(numbers);
    array.extend(Str::sort_with_indices(strings).map(|(string, _)| string));
    Ok(())
}

/// A total order: exact for large Integers, with NaN last.
fn compare_numbers(a: &Val, b: &Val) -> Ordering {
    let is_nan = |number: &Val| number.as_number().is_some_and(f64::is_nan);
    a.compare_number(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
}

/// Compares two numbers or two Strings.
#[inline]
fn compare_scalars(a: &Val, b: &Val) -> RuntimeResult<Ordering> {
    match (a.view(), b.view()) {
        (View::Int(a), View::Int(b)) => Ok(a.cmp(&b)),
        (View::Str(a), View::Str(b)) => Ok(a.compare_code_points(b)),
        (View::Int(_) | View::Float(_), View::Int(_) | View::Float(_)) => Ok(compare_numbers(a, b)),
        _ => Err(raise_incomparable(a, b)),
    }
}

#[cold]
fn raise_incomparable(a: &Val, b: &Val) -> PendingException {
    let message = format!("cannot compare {} with {}", a.type_name(), b.type_name());
    raise_error(ErrorKind::TypeError, message)
}

/// Implements `compare`. It uses constant native stack.
pub fn compare_values(a: &Val, b: &Val) -> RuntimeResult<Ordering> {
    let (Some(a), Some(b)) = (a.downcast::<Array>(), b.downcast::<Array>()) else {
        return compare_scalars(a, b);
    };
    let mut outer_cursors = SmallVec::<_, 4>::new();
    let (mut a, mut b, mut index) = (a.retain(), b.retain(), 0);
    loop {
        let elements = (a.get(index), b.get(index));
        let ordering = match &elements {
            (Some(x), Some(y))
                if let (Some(x), Some(y)) = (x.downcast::<Array>(), y.downcast::<Array>()) =>
            {
                if outer_cursors.len() == MAX_NESTING_DEPTH {
                    let message = format!(
                        "cannot compare arrays that contain themselves or are nested more than {MAX_NESTING_DEPTH} deep"
                    );
                    return Err(raise_error(ErrorKind::ValueError, message));
                }
                outer_cursors.push((a, b, index + 1));
                (a, b, index) = (x.retain(), y.retain(), 0);
                continue;
            }
            (Some(x), Some(y)) => compare_scalars(x, y)?,
            (None, None) => {
                let Some(cursor) = outer_cursors.pop() else { return Ok(Ordering::Equal) };
                (a, b, index) = cursor;
                continue;
            }
            _ => a.len().cmp(&b.len()),
        };
        if ordering.is_ne() {
            return Ok(ordering);
        }
        index += 1;
    }
}

/// Returns the indices of `keys`, which are all numbers or all Strings, in stably sorted order.
pub fn compute_sorted_indices(keys: &Array) -> RuntimeResult<Strong<Array>> {
    let keys: Vec<Owned> = keys.iter().collect();
    if let [first, others @ ..] = &keys[..] {
        for key in others.iter().filter(|key| key.class() != first.class()).chain(others.first()) {
            compare_scalars(first, key)?;
        }
    }
    let has_class = |class| keys.iter().all(|key| key.class() == class);
    let indices = if keys.len() < 2 {
        (0..keys.len()).collect()
    } else if has_class(ClassId::STRING) {
        sort_string_indices(keys)
    } else if has_class(ClassId::INT) {
        sort_integer_indices(keys.iter().filter_map(|key| key.as_int()))
    } else if has_class(ClassId::FLOAT) {
        sort_integer_indices(keys.iter().filter_map(|key| key.as_number()).map(to_ordered_integer))
    } else {
        let mut indices: Vec<usize> = (0..keys.len()).collect();
        indices.sort_by(|&a, &b| compare_numbers(&keys[a], &keys[b]));
        indices
    };
    Ok(Array::from_integers(indices.into_iter().map(|index| index as i64)))
}

/// Returns an integer that orders Floats as [`compare_numbers`] does.
fn to_ordered_integer(number: f64) -> i64 {
    // Adding zero turns -0.0 into 0.0.
    let bits = if number.is_nan() { i64::MAX } else { (number + 0.0).to_bits() as i64 };
    bits ^ (bits >> 63 & i64::MAX)
}

fn sort_integer_indices(keys: impl Iterator<Item = i64>) -> Vec<usize> {
    let mut pairs: Vec<(i64, usize)> = keys.zip(0..).collect();
    pairs.sort_by_key(|&(key, _)| key);
    pairs.into_iter().map(|(_, index)| index).collect()
}

fn sort_string_indices(keys: Vec<Owned>) -> Vec<usize> {
    let strings = keys.into_iter().filter_map(|key| key.into_object().ok()).collect();
    let mut pairs: Vec<_> = Str::sort_with_indices(strings).collect();
    for ties in pairs.chunk_by_mut(|a, b| *a.0 == *b.0) {
        ties.sort_unstable_by_key(|&(_, index)| index);
    }
    pairs.into_iter().map(|(_, index)| index).collect()
}
