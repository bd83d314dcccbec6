//! The `==` operator.
//!
//! Invariant: comparison uses constant native stack at any nesting depth of records and variants.

use super::{Val, View};
use crate::layout::{Header, TAG_FLOAT};
use crate::metadata::ClassKind;
use crate::object::{Instance, JsonNumber, Native, Object};
use crate::side_table::SideTable;
use ny_semantics::arith::int_equals_float;
use smallvec::SmallVec;

enum ShallowComparison<'a> {
    Decided(bool),
    /// The instances are equal if their slots are equal.
    CompareSlots(&'a Instance, &'a Instance),
}

#[inline(always)]
fn compare_shallow<'a>(a: &'a Val, b: &'a Val) -> ShallowComparison<'a> {
    ShallowComparison::Decided(match (a.view(), b.view()) {
        (View::Float(a), View::Float(b)) => a == b,
        (View::Int(a), View::Float(b)) | (View::Float(b), View::Int(a)) => int_equals_float(a, b),
        (View::Str(a), View::Str(b)) => a == b,
        (View::Null, View::Other) => b.is_dead_weak(),
        (View::Other, View::Null) => a.is_dead_weak(),
        (View::Other, View::Other)
            if let Some(a) = a.downcast::<Native<JsonNumber>>()
                && let Some(b) = b.downcast::<Native<JsonNumber>>() =>
        {
            a.0 == b.0
        }
        (View::Instance(a), View::Instance(b)) if compares_by_content(a) => {
            let (first, second) = (a.class(), b.class());
            if (first.kind, first.origin) == (second.kind, second.origin) {
                return ShallowComparison::CompareSlots(a, b);
            }
            false
        }
        _ => a.raw() == b.raw(),
    })
}

#[inline]
fn compares_by_content(instance: &Instance) -> bool {
    matches!(instance.class().kind, ClassKind::Record | ClassKind::Variant { .. })
}

/// Returns `true` if `value` is an instance that equals only itself.
#[inline]
pub fn is_identity_instance(value: &Val) -> bool {
    matches!(value.view(), View::Instance(instance) if !compares_by_content(instance))
}

#[inline]
pub fn values_equal(a: &Val, b: &Val) -> bool {
    match compare_shallow(a, b) {
        ShallowComparison::Decided(is_equal) => is_equal,
        ShallowComparison::CompareSlots(a, b) => slots_equal(a, b),
    }
}

/// The fast path, which needs no worklist because most records hold only Integers.
#[inline(never)]
fn slots_equal(a: &Instance, b: &Instance) -> bool {
    for (index, (first, second)) in a.class().slots.iter().zip(&b.class().slots).enumerate() {
        // SAFETY: each slot belongs to its instance's class, and no user code runs.
        let (x, y) = unsafe { (a.load_slot(first), b.load_slot(second)) };
        if x.tag == y.tag && x.tag < TAG_FLOAT {
            if x.payload != y.payload {
                return false;
            }
        } else {
            return remaining_slots_equal((a, b, index));
        }
    }
    true
}

/// The pairs of nested instances that one comparison has entered. Instances that compare by content
/// are acyclic and the first difference ends the comparison, so a repeated pair is equal. Skipping
/// it keeps shared structure from taking exponential time. Identity alone proves nothing, because
/// an instance that holds a NaN is unequal to itself.
#[derive(Default)]
struct VisitedPairs {
    count: usize,
    shared_pairs: SideTable<[*mut Header; 2], ()>,
}

impl VisitedPairs {
    /// A small comparison is faster without a table.
    const UNRECORDED_COUNT: usize = 256;

    #[inline]
    fn is_repeated(&mut self, a: &Instance, b: &Instance) -> bool {
        self.count += 1;
        let pair = [a.header(), b.header()];
        self.count > Self::UNRECORDED_COUNT
            && !a.class().slots.is_empty()
            // SAFETY: both instances are alive.
            && pair.iter().any(|&object| unsafe { (*object).count } > 1)
            && self.shared_pairs.insert(pair, ()).is_some()
    }
}

/// Two instances, and the index of the next slot to compare.
type SlotCursor<'a> = (&'a Instance, &'a Instance, usize);

#[inline(never)]
fn remaining_slots_equal(mut cursor: SlotCursor) -> bool {
    let (mut worklist, mut visited) = (SmallVec::<SlotCursor, 8>::new(), VisitedPairs::default());
    loop {
        let (a, b, index) = cursor;
        let (first_slots, second_slots) = (&a.class().slots, &b.class().slots);
        let Some((first, second)) = first_slots.get(index).zip(second_slots.get(index)) else {
            let Some(outer) = worklist.pop() else { return true };
            cursor = outer;
            continue;
        };
        cursor = (a, b, index + 1);
        // SAFETY: each slot belongs to its instance's class. No user code runs, so the two
        // outermost instances keep all nested values alive.
        unsafe {
            let (x, y) = (a.load_slot(first), b.load_slot(second));
            match compare_shallow(Val::from_raw(&x), Val::from_raw(&y)) {
                ShallowComparison::Decided(true) => {}
                ShallowComparison::Decided(false) => return false,
                ShallowComparison::CompareSlots(x, y) if visited.is_repeated(x, y) => {}
                ShallowComparison::CompareSlots(x, y) => {
                    if index + 1 < first_slots.len() {
                        worklist.push(cursor);
                    }
                    cursor =
                        (Instance::from_header(x.header()), Instance::from_header(y.header()), 0);
                }
            }
        }
    }
}
