//! Converts a code point index to a byte offset in amortised constant time.
//!
//! Non-ASCII text is indexed through its decoded window (see `state::char_window`). An index that
//! is far from the window uses an offset table from the runtime's cache, keyed by the address of
//! the bytes. A view uses the table of its backing string, so removing a prefix does not cause a
//! rescan.
//!
//! Invariant: those bytes change only at their end. One string that starts at that address has the
//! flag `HAS_OFFSET_TABLE`, and removes the table before the bytes move or are freed. A string with
//! a window has the flag `HAS_CHAR_WINDOW`, and removes it likewise.

use super::Str;
use crate::layout::{HAS_CHAR_WINDOW, HAS_OFFSET_TABLE};
use crate::object::Object;
use crate::state::{MAX_DISCARDABLE_TABLE_LEN, get_state};
use crate::utf8::{self, is_char_start};

/// An index within this distance of either end is found by a linear scan from that end.
const MAX_LINEAR_SCAN_CHARS: usize = 2;
/// The offset of an index below this is found by a linear scan, if no window covers it.
const MAX_OFFSET_SCAN_CHARS: usize = 48;

impl Str {
    /// Returns the offset of code point `index`, or the byte length if `index` is out of range.
    #[inline(always)]
    pub fn byte_offset(&self, index: usize) -> usize {
        if index >= self.char_count() {
            self.byte_len()
        } else if self.is_ascii() {
            index
        } else {
            self.lookup_cached_offset(index).unwrap_or_else(|| self.find_offset(index))
        }
    }

    /// [`Str::char_at`] for non-ASCII text whose window does not cover `index`.
    #[inline(never)]
    pub(super) fn find_char_at(&self, index: usize) -> Option<char> {
        if index >= self.char_count() {
            return None;
        }
        let offset = match index < MAX_LINEAR_SCAN_CHARS {
            true => utf8::find_char_offset(self.as_bytes(), index),
            false => self.load_window(index),
        };
        char::from_u32(utf8::decode_at(self.as_bytes(), offset))
    }

    /// [`Str::byte_offset`] for the end `index` of a substring of `substring_len` code points.
    /// Trimming a short suffix from a long text builds no table, which could die with this string.
    #[inline(always)]
    pub(super) fn find_substring_end_offset(&self, index: usize, substring_len: usize) -> usize {
        let suffix_len = self.char_count() - index;
        if substring_len < MAX_DISCARDABLE_TABLE_LEN
            || !(1..=MAX_DISCARDABLE_TABLE_LEN).contains(&suffix_len)
            || self.is_ascii()
        {
            return self.byte_offset(index);
        }
        self.lookup_cached_offset(index).unwrap_or_else(|| self.scan_from_end(index))
    }

    /// Returns the offset of code point `index`, which is in range, by a backward linear scan.
    fn scan_from_end(&self, index: usize) -> usize {
        let text = self.as_bytes();
        let mut offsets = (0..text.len()).filter(|&offset| is_char_start(text[offset]));
        offsets.nth_back(self.char_count() - 1 - index).unwrap_or_default()
    }

    #[inline(always)]
    fn lookup_cached_offset(&self, index: usize) -> Option<usize> {
        get_state().strings.char_windows.lookup_offset(self.header(), index)
    }

    #[inline(never)]
    fn find_offset(&self, index: usize) -> usize {
        match index < MAX_OFFSET_SCAN_CHARS {
            true => utf8::find_char_offset(self.as_bytes(), index),
            false => self.load_window(index),
        }
    }

    /// Returns the offset of code point `index`, which is in range, and updates the window.
    #[inline(never)]
    fn load_window(&self, index: usize) -> usize {
        if self.char_count() - index <= MAX_LINEAR_SCAN_CHARS {
            return self.scan_from_end(index);
        }
        self.add_flags(HAS_CHAR_WINDOW);
        let (windows, text) =
            (&get_state().strings.char_windows, (self.as_str(), self.char_count()));
        windows.load(self.header(), text, index, || self.find_offset_with_table(index))
    }

    fn find_offset_with_table(&self, index: usize) -> usize {
        let (text, index_from_end) = (self.as_bytes(), self.char_count() - 1 - index);
        if let Some(offset) = get_state().strings.offset_tables.lookup_offset(text, index) {
            return offset;
        }
        // The table of a view of a prepend buffer dies at the next prepend.
        let is_table_wasted = self.backing_string().is_prepend_buffer()
            && index_from_end < MAX_DISCARDABLE_TABLE_LEN
            && index > MAX_DISCARDABLE_TABLE_LEN;
        if is_table_wasted {
            return self.scan_from_end(index);
        }
        let (owner, indexed_text) = self.get_indexed_text();
        owner.add_flags(HAS_OFFSET_TABLE);
        let (tables, start) = (&get_state().strings.offset_tables, indexed_text.len() - text.len());
        let mut first_index = 0;
        if start != 0 {
            // SAFETY: only a view starts after its table, and a view has this word.
            let cached = unsafe { &mut *self.first_index_address() };
            if *cached == 0 {
                *cached = tables.compute_index(indexed_text, start);
            }
            first_index = *cached;
        }
        tables.compute_offset(indexed_text, first_index + index) - start
    }

    /// Returns the string that owns this string's table, and the text from the start of that table
    /// to the end of this string.
    fn get_indexed_text(&self) -> (&Str, &[u8]) {
        let backing = self.backing_string();
        if backing.is_prepend_buffer() {
            return (self, self.as_bytes());
        }
        let start = backing.fields().data;
        let len = self.fields().data as usize - start as usize + self.byte_len();
        // SAFETY: a backing string is filled from its start, so these bytes are initialised text.
        (backing, unsafe { std::slice::from_raw_parts(start, len) })
    }

    /// Truncates this string's table at the end of this string.
    pub(super) fn truncate_offset_table(&self) {
        let (owner, indexed_text) = self.get_indexed_text();
        if owner.fields().header.flags & HAS_OFFSET_TABLE != 0 {
            get_state().strings.offset_tables.truncate_table(indexed_text);
        }
    }

    /// Removes this string's window, and the table at its address if this string owns it.
    #[inline]
    pub(super) fn drop_index_caches(&self) {
        if self.fields().header.flags & HAS_CHAR_WINDOW != 0 {
            get_state().strings.char_windows.remove(self.header());
        }
        if self.fields().header.flags & HAS_OFFSET_TABLE != 0 {
            get_state().strings.offset_tables.remove_table(self.as_bytes().as_ptr());
        }
    }
}
