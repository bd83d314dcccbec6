//! Prepends a short string to a long one in amortised constant time per byte.
//!
//! The result is a view into a *prepend buffer*: a backing string with spare capacity at both ends,
//! which no program can observe. It is identified by a `len` of 0, and its `char_count` holds the
//! number of free bytes at the front.
//!
//! Invariant: no string covers those free bytes, so writing them modifies no string.

use super::{MAX_STRING_LEN, Str, check_length};
use crate::layout::StringObject;
use crate::object::Strong;

/// A tail shorter than this is copied, which is about as fast.
pub(super) const MIN_SHARED_TAIL_LEN: usize = 1024;
/// Each end of a new prepend buffer has a spare capacity of the text length divided by this.
const SPARE_CAPACITY_DIVISOR: usize = 8;

impl Str {
    /// Returns `head + self`, or `None` if `head` is too long for a prepend buffer to save time.
    pub(super) fn try_prepend(&self, head: &Str) -> Option<Strong<Str>> {
        let (len, char_count) =
            (head.byte_len() + self.byte_len(), head.char_count() + self.char_count());
        check_length(len);
        let spare_capacity = len / SPARE_CAPACITY_DIVISOR;
        if head.byte_len() > spare_capacity || len + 2 * spare_capacity > MAX_STRING_LEN {
            return None;
        }
        self.reclaim_front_capacity();
        if self.front_capacity().is_some_and(|spare_capacity| spare_capacity >= head.byte_len()) {
            // SAFETY: this string starts where the free bytes end, and there are enough of them.
            // Its trailing capacity moves to the result, so still only one string has it.
            return Some(unsafe {
                let start = self.backing_string().write_front(head);
                let cap = std::mem::take(&mut (*self.as_raw_ptr()).cap) as usize;
                self.new_view_with_capacity(
                    start,
                    len,
                    char_count,
                    cap.saturating_sub(self.byte_len()),
                )
            });
        }
        let buffer = Str::with_capacity(len + 2 * spare_capacity);
        // SAFETY: the buffer is new. It holds both strings, with `spare_capacity` bytes at each
        // end.
        Some(unsafe {
            (*buffer.as_raw_ptr()).char_count = (spare_capacity + len) as u32;
            buffer.write_front(self);
            buffer.new_view_with_capacity(buffer.write_front(head), len, char_count, spare_capacity)
        })
    }

    /// Returns `true` if this backing string is a prepend buffer.
    #[inline]
    pub(super) fn is_prepend_buffer(&self) -> bool {
        self.is_empty()
    }

    /// Marks all bytes before this string as free, if it is the only view of a prepend buffer.
    fn reclaim_front_capacity(&self) {
        let buffer = self.backing_string();
        let StringObject { header, len, char_count, data, .. } = buffer.fields();
        let start = self.fields().data as usize - data as usize;
        if len == 0 && header.count == 1 && start > char_count as usize {
            // SAFETY: the buffer is alive, and no string covers those bytes.
            unsafe { (*buffer.as_raw_ptr()).char_count = start as u32 };
        }
    }

    /// Returns the number of free bytes before this string, if it is the first in a prepend buffer.
    fn front_capacity(&self) -> Option<usize> {
        let StringObject { len, char_count, data, .. } = self.backing_string().fields();
        let is_first = len == 0 && data.wrapping_add(char_count as usize) == self.fields().data;
        is_first.then_some(char_count as usize)
    }

    /// Copies `text` to the end of this buffer's free bytes, and returns the address of the copy.
    ///
    /// # Safety
    /// `self` is a prepend buffer with enough free bytes.
    unsafe fn write_front(&self, text: &Str) -> *const u8 {
        let fields = self.as_raw_ptr();
        // SAFETY: guaranteed by the caller. No string covers the free bytes, so the ranges are
        // disjoint.
        unsafe {
            (*fields).char_count -= text.byte_len() as u32;
            let start = (*fields).data.add((*fields).char_count as usize);
            start.copy_from_nonoverlapping(text.as_bytes().as_ptr(), text.byte_len());
            start
        }
    }

    /// # Safety
    /// The `len` bytes at `start` are text in this string's backing string, with `char_count` code
    /// points. No other string covers or can claim the `spare_capacity` bytes after them.
    unsafe fn new_view_with_capacity(
        &self,
        start: *const u8,
        len: usize,
        char_count: usize,
        spare_capacity: usize,
    ) -> Strong<Str> {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let text = std::str::from_utf8_unchecked(std::slice::from_raw_parts(start, len));
            let view = self.new_view(text, char_count);
            (*view.as_raw_ptr()).cap =
                if spare_capacity == 0 { 0 } else { (len + spare_capacity) as u32 };
            view
        }
    }
}
