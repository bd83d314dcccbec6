//! Decides whether a long substring is copied, or is a view of its parent's bytes.
//!
//! A slice that covers much of its backing string is a view, so a loop that repeatedly trims a
//! string takes linear time, even if the buffer has just doubled. A smaller slice is copied, so
//! that it does not retain a large buffer, until such copies add up to several times the buffer.
//! The program is then scanning the string by slices, and further ones are *pinning* views. The
//! memory that pinning views retain is counted, and limited.

use super::Str;
use crate::layout::{HAS_SLICE_RECORD, IS_PINNING_VIEW, IS_STRING_VIEW, StringObject};
use crate::object::{Object, Strong};
use crate::state::{SliceRecord, get_state};
use std::ptr::null_mut;

/// A slice of at least the size of its backing string divided by this is always a view.
const SHARED_FRACTION_DIVISOR: usize = 3;
/// The bytes that slices may copy from a backing string, as a multiple of its size.
const COPY_BUDGET_FACTOR: usize = 2;
/// Pinning views may retain this many bytes, plus a multiple of the backing string being sliced.
const PINNED_BYTES_ALLOWANCE: usize = 16 << 20;
const PINNED_SIZE_FACTOR: usize = 8;

impl Str {
    /// Converts `slice`, which lies in this string and has `char_count` code points, to a string.
    #[inline(never)]
    pub(super) fn share_or_copy_long_slice(&self, slice: &str, char_count: usize) -> Strong<Str> {
        let backing = self.backing_string();
        let size = backing.retained_size();
        let is_small = slice.len() < size / SHARED_FRACTION_DIVISOR;
        let pinned_bytes = &get_state().strings.pinned_bytes;
        if is_small
            && (backing.record_copied_bytes(slice.len()) <= COPY_BUDGET_FACTOR * size
                || pinned_bytes.get() > PINNED_BYTES_ALLOWANCE + PINNED_SIZE_FACTOR * size)
        {
            return Str::with_char_count(slice, char_count);
        }
        let view = self.new_view(slice, char_count);
        if is_small {
            pinned_bytes.update(|total| total + size);
            view.add_flags(IS_PINNING_VIEW);
        }
        let StringObject { header, cap, .. } = self.fields();
        if cap != 0 && header.flags & IS_STRING_VIEW != 0 {
            backing.get_slice_record().last_sliced_view.set(self.header());
        }
        view
    }

    fn get_slice_record(&self) -> &'static SliceRecord {
        get_state().strings.get_slice_record(self.header())
    }

    /// Adds `len` to the bytes that slices of this backing string have copied, and returns the sum.
    /// Backing strings may share a record, which affects only when pinning starts.
    fn record_copied_bytes(&self, len: usize) -> usize {
        let copied_bytes = &self.get_slice_record().copied_bytes;
        let is_recorded = self.fields().header.flags & HAS_SLICE_RECORD != 0;
        self.add_flags(HAS_SLICE_RECORD);
        copied_bytes.update(|total| if is_recorded { total.saturating_add(len) } else { len });
        copied_bytes.get()
    }

    /// Moves to this string the spare capacity of the string that it is a suffix of, so that
    /// `s.substring(1) + tail` copies nothing while `s` is alive.
    pub(super) fn take_capacity_from_parent(&self) {
        let backing = self.backing_string();
        let last_sliced_view = backing.get_slice_record().last_sliced_view.get();
        // SAFETY: a view removes itself from the record when it is freed.
        let view =
            (!last_sliced_view.is_null()).then(|| unsafe { Str::from_header(last_sliced_view) });
        let is_parent = |candidate: &&Str| {
            candidate.fields().cap != 0
                && candidate.backing_string().header() == backing.header()
                && candidate.as_bytes().as_ptr_range().end == self.as_bytes().as_ptr_range().end
        };
        if let Some(parent) = view.into_iter().chain([backing]).find(is_parent) {
            // SAFETY: both strings are alive and end at the same byte, so the spare capacity
            // follows both. Only one of them has it at any time.
            unsafe {
                let spare = std::mem::take(&mut (*parent.as_raw_ptr()).cap) - parent.fields().len;
                (*self.as_raw_ptr()).cap = self.fields().len + spare;
            }
        }
    }

    /// Removes this view, which is being freed, from the slicing records.
    pub(super) fn unregister_view(&self) {
        let backing = self.backing_string();
        let last_sliced_view = &backing.get_slice_record().last_sliced_view;
        last_sliced_view.update(|view| if view == self.header() { null_mut() } else { view });
        if self.fields().header.flags & IS_PINNING_VIEW != 0 {
            let pinned_bytes = &get_state().strings.pinned_bytes;
            pinned_bytes.update(|total| total.saturating_sub(backing.retained_size()));
        }
    }
}
