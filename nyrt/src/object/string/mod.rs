//! Strings: immutable UTF-8, indexed by code point.
//!
//! The bytes follow the object, unless it is a constant or a view (see `append`, `prepend` and
//! `slicing`). The header's `aux` is the object's size in words, or 0 if it is not
//! pooled.
//!
//! Invariant: a string with a non-zero `cap` has at least one initialised *chunk* of 16 bytes.
//! Short text is therefore copied, hashed and compared as one chunk, with no branch on its length.

mod append;
mod interned;
mod offsets;
mod prepend;
mod scalars;
mod search;
mod slicing;
mod sort;

pub use scalars::format_bool;

use super::{Object, Strong, object_view};
use crate::byte_ops::{self, CHUNK_SIZE};
use crate::layout::{
    ClassId, HAS_CHAR_WINDOW, HAS_OFFSET_TABLE, Header, IMMORTAL_COUNT, IS_STRING_VIEW,
    STRING_SIZE, StringObject,
};
use crate::process::exit_with_fatal_error;
use crate::state::get_state;
use crate::value::Char;
use crate::{heap, utf8};
use std::fmt;
use std::ops::Range;

/// The maximum length of a string, in bytes.
pub const MAX_STRING_LEN: usize = i32::MAX as usize;

/// The minimum length in bytes of a substring that may share its parent's bytes.
const MIN_SHARED_SUBSTRING_LEN: usize = 512;

object_view! {
    /// A String.
    Str(StringObject) for STRING
}

#[inline]
fn check_length(len: usize) {
    if len > MAX_STRING_LEN {
        exit_with_fatal_error("out of memory: a string cannot reach 2 GiB");
    }
}

#[inline]
fn count_chars(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { utf8::count_chars_in_prefix(text, text.len()) }
}

impl Str {
    #[inline]
    pub fn new(text: &str) -> Strong<Str> {
        Str::with_char_count(text, count_chars(text))
    }

    /// # Safety
    /// The bytes are ASCII.
    #[inline(always)]
    pub unsafe fn from_ascii(bytes: &[u8]) -> Strong<Str> {
        // SAFETY: ASCII is UTF-8.
        Str::with_char_count(unsafe { std::str::from_utf8_unchecked(bytes) }, bytes.len())
    }

    /// Returns a copy of `text`, which has `char_count` code points.
    #[inline(always)]
    fn with_char_count(text: &str, char_count: usize) -> Strong<Str> {
        if text.len() <= 1 {
            return Str::from_char(Char(text.bytes().next().map(char::from))).retain();
        }
        let string = Str::with_capacity(text.len());
        // SAFETY: the string is new, and has sufficient capacity.
        unsafe { string.extend_in_place(text, char_count) };
        string
    }

    /// Returns an empty string with a capacity of at least `cap` bytes.
    #[inline(always)]
    pub fn with_capacity(cap: usize) -> Strong<Str> {
        check_length(cap);
        let size = (STRING_SIZE + cap.max(CHUNK_SIZE) + 7) & !7;
        let aux = if heap::is_pooled(size) { (size / 8) as u8 } else { 0 };
        // SAFETY: the block is new, and has `size` bytes.
        unsafe { Str::init_empty(heap::alloc_object(size), size, aux) }
    }

    /// # Safety
    /// `object` is new memory of `size` bytes, which is enough for the fields and a chunk.
    #[inline(always)]
    unsafe fn init_empty(object: *mut Header, size: usize, aux: u8) -> Strong<Str> {
        let header = Header { aux, ..Header::new(ClassId::STRING) };
        let cap = (size - STRING_SIZE).min(MAX_STRING_LEN) as u32;
        // SAFETY: guaranteed by the caller.
        unsafe {
            let data = object.cast::<u8>().add(STRING_SIZE);
            data.write_bytes(0, CHUNK_SIZE);
            let fields = StringObject { header, len: 0, cap, char_count: 0, hash: 0, data };
            object.cast::<StringObject>().write(fields);
            Strong::from_raw(object)
        }
    }

    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        let StringObject { len, data, .. } = self.fields();
        // SAFETY: these bytes are immutable, and only a unique `Strong` can reallocate them.
        unsafe { std::slice::from_raw_parts(data, len as usize) }
    }

    #[inline(always)]
    pub fn as_str(&self) -> &str {
        // SAFETY: strings are built only from complete `str`s.
        unsafe { std::str::from_utf8_unchecked(self.as_bytes()) }
    }

    #[inline(always)]
    pub fn byte_len(&self) -> usize {
        self.fields().len as usize
    }

    #[inline(always)]
    pub fn char_count(&self) -> usize {
        self.fields().char_count as usize
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.byte_len() == 0
    }

    #[inline(always)]
    pub fn is_ascii(&self) -> bool {
        self.byte_len() == self.char_count()
    }

    #[inline(always)]
    pub(super) fn cached_hash(&self) -> u32 {
        self.fields().hash
    }

    #[inline(always)]
    pub(super) fn cache_hash(&self, hash: u32) {
        // SAFETY: the object is alive and writable.
        unsafe { (*self.0.get()).hash = hash }
    }

    /// Returns the code point at `index`, or `None` if `index` is out of range.
    #[inline(always)]
    pub fn char_at(&self, index: usize) -> Option<char> {
        if self.is_ascii() {
            // SAFETY: the string is alive.
            return unsafe { self.fields().get_ascii_code(index) }.map(char::from);
        }
        let windows = &get_state().strings.char_windows;
        windows.lookup_char(self.header(), index).or_else(|| self.find_char_at(index))
    }

    /// Returns the code points in `range`, which is clamped to the string's length.
    #[inline(always)]
    pub fn substring(&self, range: Range<usize>) -> Strong<Str> {
        let end = range.end.min(self.char_count());
        let start = range.start.min(end);
        if self.is_ascii()
            && (2..=CHUNK_SIZE).contains(&(end - start))
            && let Some(chunk) = self.as_bytes().get(start..).and_then(<[u8]>::first_chunk)
            && let Some(result) = Str::from_chunk(chunk, end - start, end - start)
        {
            return result;
        }
        if end - start == 1 {
            return Str::from_char(Char(self.char_at(start))).retain();
        }
        self.substring_slow(start..end)
    }

    #[inline(never)]
    fn substring_slow(&self, range: Range<usize>) -> Strong<Str> {
        if range.len() == self.char_count() {
            return self.retain();
        }
        let bytes =
            self.byte_offset(range.start)..self.find_substring_end_offset(range.end, range.len());
        // SAFETY: both offsets are code point boundaries, in ascending order.
        self.share_or_copy_slice(unsafe { self.as_str().get_unchecked(bytes) }, range.len())
    }

    /// Converts `slice`, which lies in this string and has `char_count` code points, to a string.
    #[inline(always)]
    fn share_or_copy_slice(&self, slice: &str, char_count: usize) -> Strong<Str> {
        if (2..=CHUNK_SIZE).contains(&slice.len())
            && let Some(chunk) = self.chunk_at(slice)
            && let Some(result) = Str::from_chunk(&chunk, slice.len(), char_count)
        {
            return result;
        }
        if slice.len() >= MIN_SHARED_SUBSTRING_LEN {
            return self.share_or_copy_long_slice(slice, char_count);
        }
        Str::with_char_count(slice, char_count)
    }

    fn add_flags(&self, flags: u8) {
        // SAFETY: the object is alive and writable.
        unsafe { (*self.header()).flags |= flags }
    }

    /// Returns the number of bytes that a view of this backing string would keep alive.
    fn retained_size(&self) -> usize {
        match self.fields().header {
            header if header.count >= IMMORTAL_COUNT / 2 => 0,
            Header { aux: 0, .. } => {
                // SAFETY: a mortal string that is not pooled is a large object.
                (unsafe { heap::get_large_object_size(self.header()) }) - STRING_SIZE
            }
            Header { aux, .. } => usize::from(aux) * 8 - STRING_SIZE,
        }
    }

    /// Returns the first `len` bytes of `chunk`, which are `char_count` complete code points, as a
    /// string. Returns `None` if the free list is empty.
    #[inline(always)]
    fn from_chunk(chunk: &[u8; CHUNK_SIZE], len: usize, char_count: usize) -> Option<Strong<Str>> {
        const SIZE: usize = STRING_SIZE + CHUNK_SIZE;
        // SAFETY: the string is new, and has capacity for a chunk.
        unsafe {
            let string = Str::init_empty(heap::try_pop_object(SIZE)?, SIZE, (SIZE / 8) as u8);
            string.extend_from_padded(*chunk, len, char_count);
            Some(string)
        }
    }

    #[inline(always)]
    fn as_raw_ptr(&self) -> *mut StringObject {
        self.0.get()
    }

    /// Returns the text and its padding, if the text fits in a chunk and a full chunk is readable.
    #[inline(always)]
    fn chunk(&self) -> Option<[u8; CHUNK_SIZE]> {
        let StringObject { len, cap, data, .. } = self.fields();
        // SAFETY: by the module's invariant, a string with a non-zero `cap` has an initialised
        // chunk.
        (len as usize <= CHUNK_SIZE && cap != 0).then(|| unsafe { *data.cast() })
    }

    /// Returns the text and arbitrary padding, if the text fits in a chunk.
    #[inline(always)]
    fn padded_chunk(&self) -> Option<[u8; CHUNK_SIZE]> {
        self.chunk().or_else(|| self.chunk_at(self.as_str()))
    }

    /// Packs text shorter than a chunk into a little-endian integer: its bytes, zeroes, then its
    /// length.
    #[inline(always)]
    pub(super) fn to_packed(&self) -> Option<u128> {
        let len = self.byte_len();
        let pack_bytewise = || {
            (len < CHUNK_SIZE).then(|| byte_ops::pack_bytes(self.as_bytes()) | (len as u128) << 120)
        };
        self.try_pack_chunk().or_else(pack_bytewise)
    }

    /// [`Str::to_packed`], if a full chunk is readable.
    #[inline(always)]
    pub(super) fn try_pack_chunk(&self) -> Option<u128> {
        const MASKS: [u128; CHUNK_SIZE] = {
            let mut masks = [0; CHUNK_SIZE];
            let mut len = 1;
            while len < CHUNK_SIZE {
                masks[len] = masks[len - 1] << 8 | 0xFF;
                len += 1;
            }
            masks
        };
        let (len, chunk) = (self.byte_len(), self.chunk()?);
        Some(u128::from_le_bytes(chunk) & MASKS.get(len)? | (len as u128) << 120)
    }

    /// Converts `slice`, which lies in this string, to a string. Returns `self` if it is the full
    /// range.
    #[inline(always)]
    pub fn slice_to_string(&self, slice: &str) -> Strong<Str> {
        assert!(slice.len() <= self.as_bytes()[self.slice_offset(slice)..].len());
        if slice.len() == self.byte_len() {
            return self.retain();
        }
        self.share_or_copy_slice(slice, self.count_chars_in(slice))
    }

    /// Returns `slice`, which lies in this string, padded to a chunk, or `None` if it is longer.
    #[inline(always)]
    fn chunk_at(&self, slice: &str) -> Option<[u8; CHUNK_SIZE]> {
        let from_start = &self.as_bytes()[self.slice_offset(slice)..];
        assert!(slice.len() <= from_start.len());
        (slice.len() <= CHUNK_SIZE).then(|| byte_ops::load_padded_chunk(from_start))
    }

    /// Applies `transform` to each byte, keeping the result ASCII. Returns `None` for non-ASCII
    /// text.
    #[inline(always)]
    pub fn map_ascii(&self, transform: impl Fn(&u8) -> u8) -> Option<Strong<Str>> {
        let len = self.is_ascii().then(|| self.byte_len())?;
        let map_chunk = |mut chunk: [u8; CHUNK_SIZE]| {
            chunk.iter_mut().for_each(|byte| *byte = transform(byte) & 0x7F);
            chunk
        };
        let result = Str::with_capacity(len);
        // SAFETY: the string is new, and has capacity for `len` bytes and for one chunk. The mask
        // keeps it ASCII.
        unsafe {
            let destination = result.extend_uninit(len, len);
            let write =
                |offset, chunk| destination.add(offset).cast::<[u8; CHUNK_SIZE]>().write(chunk);
            if let Some(chunk) = self.padded_chunk() {
                write(0, map_chunk(chunk));
                return Some(result);
            }
            // The last chunk overlaps the one before it.
            for offset in (0..len).step_by(CHUNK_SIZE).map(|offset| offset.min(len - CHUNK_SIZE)) {
                write(offset, map_chunk(byte_ops::load_padded_chunk(&self.as_bytes()[offset..])));
            }
        }
        Some(result)
    }

    /// Returns the number of code points in `slice`, which lies in this string.
    #[inline(always)]
    fn count_chars_in(&self, slice: &str) -> usize {
        if self.is_ascii() {
            slice.len()
        } else if slice.len() <= MIN_SHARED_SUBSTRING_LEN.max(self.byte_len() / 2) {
            utf8::count_chars_in_prefix(&self.as_str()[self.slice_offset(slice)..], slice.len())
        } else {
            self.char_count() - self.count_chars_outside(slice)
        }
    }

    fn count_chars_outside(&self, slice: &str) -> usize {
        let (before, rest) = self.as_str().split_at(self.slice_offset(slice));
        before.chars().count() + rest[slice.len()..].chars().count()
    }

    #[inline(always)]
    fn slice_offset(&self, slice: &str) -> usize {
        (slice.as_ptr() as usize).wrapping_sub(self.as_bytes().as_ptr() as usize)
    }

    /// Returns the size of a dead string, if it is pooled and owns no other resource.
    #[inline(always)]
    pub unsafe fn get_pooled_size(string: *mut Header) -> Option<usize> {
        // SAFETY: the caller passes a string.
        let Header { flags, aux, .. } = unsafe { *string };
        (flags == 0 && aux != 0).then_some(usize::from(aux) * 8)
    }

    /// Releases the resources of a dead string, and returns the size to free it with.
    #[inline(always)]
    pub unsafe fn dispose(string: *mut Header) -> usize {
        // SAFETY: the caller passes a string.
        unsafe {
            let Header { flags, aux, .. } = *string;
            if flags & (HAS_CHAR_WINDOW | HAS_OFFSET_TABLE | IS_STRING_VIEW) != 0 {
                Str::from_header(string).release_backing_storage();
            }
            if aux == 0 { usize::MAX } else { usize::from(aux) * 8 }
        }
    }

    #[cold]
    unsafe fn release_backing_storage(&self) {
        self.drop_index_caches();
        if self.fields().header.flags & IS_STRING_VIEW != 0 {
            self.unregister_view();
            // SAFETY: a view owns a reference to its backing string, and the view is not used
            // again.
            unsafe { heap::release(self.backing_string().header()) }
        }
    }
}

impl PartialEq for Str {
    #[inline(always)]
    fn eq(&self, other: &Str) -> bool {
        if self.byte_len() != other.byte_len() {
            return false;
        }
        match self.chunk().zip(other.chunk()) {
            Some((a, b)) => {
                (!byte_ops::compare_chunks(&a, &b)).trailing_zeros() as usize >= self.byte_len()
            }
            None => byte_ops::bytes_equal_out_of_line(self.as_bytes(), other.as_bytes()),
        }
    }
}

impl fmt::Display for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}
