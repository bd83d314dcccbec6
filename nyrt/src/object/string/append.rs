//! Appends in amortised constant time per byte, even to a shared string.
//!
//! A uniquely owned string grows in place. A long shared string is also extended into its spare
//! capacity, which its other owners cannot observe. The result is a *view*: a small object that
//! retains the *backing string* that owns the bytes.
//!
//! Invariant: of a backing string and its views, only one may have spare capacity, and no reachable
//! string ends after it. Bytes that any string can observe are therefore never overwritten.

use super::prepend::MIN_SHARED_TAIL_LEN;
use super::{MAX_STRING_LEN, Str, check_length, count_chars};
use crate::byte_ops::{self, CHUNK_SIZE};
use crate::layout::{Header, IS_STRING_VIEW, STRING_SIZE, StringObject};
use crate::object::{Object, Strong};
use crate::{heap, utf8};
use std::fmt;

/// A shared string shorter than this is copied, which is as fast as creating a view.
const MIN_VIEW_APPEND_LEN: usize = 128;

impl Strong<Str> {
    #[inline(always)]
    pub fn push(&mut self, tail: &Str) {
        let StringObject { len, cap, .. } = self.fields();
        if len | cap == 0 {
            *self = tail.retain();
        } else if tail.byte_len() < MIN_SHARED_TAIL_LEN {
            self.push_padded(tail.chunk(), tail.as_str(), tail.char_count());
        } else {
            self.push_long_tail(tail);
        }
    }

    #[inline(never)]
    fn push_long_tail(&mut self, tail: &Str) {
        let StringObject { len, cap, .. } = self.fields();
        if len == 0 && tail.byte_len() > cap as usize {
            *self = tail.retain();
        } else if len as usize + tail.byte_len() > cap as usize
            && let Some(joined) = tail.try_prepend(self)
        {
            *self = joined;
        } else {
            self.push_with_char_count(tail.as_str(), tail.char_count());
        }
    }

    /// Appends `slice`, which lies in `source`.
    #[inline(always)]
    pub fn push_slice(&mut self, source: &Str, slice: &str) {
        self.push_padded(source.chunk_at(slice), slice, source.count_chars_in(slice));
    }

    /// `padded` starts with the bytes of `tail`. Its fixed size makes it faster to copy.
    #[inline(always)]
    fn push_padded<const N: usize>(
        &mut self,
        padded: Option<[u8; N]>,
        tail: &str,
        char_count: usize,
    ) {
        let StringObject { header, len, cap, .. } = self.fields();
        match padded {
            Some(padded) if header.count == 1 && len as usize + N <= cap as usize => {
                // SAFETY: the string is uniquely owned, and has sufficient capacity.
                unsafe { self.extend_from_padded(padded, tail.len(), char_count) }
            }
            _ => self.push_with_char_count(tail, char_count),
        }
    }

    /// Returns a compact copy if most of the capacity is unused, otherwise `self`.
    pub fn shrink_to_fit(self) -> Strong<Str> {
        let is_mostly_unused =
            self.fields().cap as usize > 2 * self.byte_len() + MIN_VIEW_APPEND_LEN;
        if is_mostly_unused { Str::with_char_count(self.as_str(), self.char_count()) } else { self }
    }

    #[inline]
    pub fn push_str(&mut self, tail: &str) {
        self.push_with_char_count(tail, count_chars(tail));
    }

    #[inline(always)]
    pub fn push_char(&mut self, tail: char) {
        // SAFETY: the string is alive, and `self` is a reference to it.
        if unsafe { (*self.header().cast::<StringObject>()).try_push_ascii(u32::from(tail).into()) }
        {
            return;
        }
        let StringObject { header, len, cap, .. } = self.fields();
        if header.count == 1 && len as usize + 4 <= cap as usize {
            let (bytes, len) = utf8::encode_char(tail);
            // SAFETY: the string is uniquely owned, and has sufficient capacity.
            unsafe { self.extend_from_padded(bytes, len, 1) }
        } else {
            self.push_char_slow(tail);
        }
    }

    #[inline(never)]
    fn push_char_slow(&mut self, tail: char) {
        if !self.is_empty() {
            return self.push_with_char_count(tail.encode_utf8(&mut [0; 4]), 1);
        }
        // This usually starts a token that is built one character at a time.
        let (token, (bytes, len)) = (Str::with_capacity(2 * CHUNK_SIZE), utf8::encode_char(tail));
        // SAFETY: the string is new, and has sufficient capacity.
        unsafe { token.extend_from_padded(bytes, len, 1) };
        *self = token;
    }

    #[inline(always)]
    pub fn push_int(&mut self, value: i64) {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(value);
        self.push_with_char_count(digits, digits.len());
    }

    #[inline(always)]
    fn push_with_char_count(&mut self, tail: &str, char_count: usize) {
        let StringObject { header, len, cap, .. } = self.fields();
        if header.count == 1 && len as usize + tail.len() <= cap as usize {
            // SAFETY: the string is uniquely owned, and has sufficient capacity.
            unsafe { self.extend_in_place(tail, char_count) }
        } else if !tail.is_empty() {
            self.push_reallocating(tail, char_count);
        }
    }

    /// `tail` may alias this string's bytes, so they are released last.
    #[inline(never)]
    fn push_reallocating(&mut self, tail: &str, char_count: usize) {
        let required_len = self.byte_len() + tail.len();
        if required_len > 2 * CHUNK_SIZE {
            return self.push_long(tail, char_count);
        }
        // Further appends are likely after a unique string, or after a literal plus one character.
        let StringObject { header, cap, .. } = self.fields();
        let is_final = required_len <= CHUNK_SIZE && (cap != 0 || char_count > 1);
        let capacity = if header.count == 1 {
            4
        } else if is_final {
            1
        } else {
            2
        } * CHUNK_SIZE;
        let copy = Str::with_capacity(capacity);
        // SAFETY: the copy is new, and has capacity for both texts and for one chunk.
        unsafe {
            match self.chunk() {
                Some(chunk) => copy.extend_from_padded(chunk, self.byte_len(), self.char_count()),
                None => copy.extend_in_place(self.as_str(), self.char_count()),
            }
            copy.extend_in_place(tail, char_count);
        }
        *self = copy;
    }

    /// Appends the first `char_count` code points of the endless repetition of `pattern`, which
    /// must not be empty.
    #[inline]
    pub fn push_cycled(&mut self, pattern: &Str, char_count: usize) {
        let StringObject { header, len, cap, .. } = self.fields();
        if let &[byte] = pattern.as_bytes()
            && header.count == 1
            && len as usize + char_count <= cap as usize
        {
            // SAFETY: the string is uniquely owned and has the capacity. One-byte text is ASCII.
            return unsafe {
                self.extend_uninit(char_count, char_count).write_bytes(byte, char_count)
            };
        }
        let copy_count = char_count.div_ceil(pattern.char_count());
        self.push(&pattern.repeat(copy_count).substring(0..char_count));
    }

    #[inline(never)]
    fn push_long(&mut self, tail: &str, char_count: usize) {
        self.reclaim_spare_capacity();
        let StringObject { header, len, cap, .. } = self.fields();
        let (len, cap) = (len as usize, cap as usize);
        let required_len = len + tail.len();
        check_length(required_len);
        let capacity = if header.count == 1 {
            required_len * 2
        } else if len >= MIN_VIEW_APPEND_LEN && cap != 0 {
            required_len + required_len / 2
        } else {
            required_len
        }
        .min(MAX_STRING_LEN);
        let can_reallocate =
            header.count == 1 && header.aux == 0 && header.flags & IS_STRING_VIEW == 0;
        // SAFETY: each path extends a uniquely owned string that has capacity for `tail`.
        unsafe {
            if header.count == 1 && required_len <= cap {
                return self.extend_in_place(tail, char_count);
            }
            if can_reallocate && !self.as_bytes().as_ptr_range().contains(&tail.as_ptr()) {
                self.reallocate(capacity);
                return self.extend_in_place(tail, char_count);
            }
            let extended = if len >= MIN_VIEW_APPEND_LEN && required_len <= cap {
                self.transfer_capacity_to_view()
            } else {
                let copy = Str::with_capacity(capacity);
                copy.extend_in_place(self.as_str(), self.char_count());
                // If only views refer to a backing string, its reference count shows when its spare
                // capacity can be reclaimed.
                if header.count > 1 && len >= MIN_SHARED_TAIL_LEN {
                    copy.transfer_capacity_to_view()
                } else {
                    copy
                }
            };
            extended.extend_in_place(tail, char_count);
            *self = extended;
        }
    }

    /// # Safety
    /// This is the only reference to a string that is not pooled and not a view.
    unsafe fn reallocate(&mut self, cap: usize) {
        self.drop_index_caches();
        // SAFETY: guaranteed by the caller. The old address is overwritten without being released.
        unsafe {
            let moved = heap::grow_large_object(self.header(), STRING_SIZE + cap);
            let fields = moved.cast::<StringObject>();
            (*fields).data = fields.add(1).cast();
            (*fields).cap = cap as u32;
            std::ptr::from_mut(self).write(Strong::from_raw(moved));
        }
    }
}

impl Str {
    /// Concatenates `parts`, with `separator` between them.
    pub fn join(parts: &[&Str], separator: &Str) -> Strong<Str> {
        let Some((first, rest)) = parts.split_first() else { return Str::empty().retain() };
        let separator_sizes =
            (rest.len() * separator.byte_len(), rest.len() * separator.char_count());
        let (len, char_count) = parts.iter().fold(separator_sizes, |(len, char_count), part| {
            (len + part.byte_len(), char_count + part.char_count())
        });
        check_length(len);
        if rest.is_empty() {
            return first.retain();
        }
        let out = Str::with_capacity(MAX_STRING_LEN.min(len + CHUNK_SIZE));
        let is_padded = len + CHUNK_SIZE <= MAX_STRING_LEN;
        let get_chunk = |part: &Str| part.padded_chunk().filter(|_| is_padded);
        // SAFETY: the string is new, with capacity for every part, plus one chunk if `is_padded`.
        unsafe {
            let mut end = out.extend_uninit(len, char_count);
            let mut write = |part: &Str, chunk: Option<[u8; CHUNK_SIZE]>| {
                match chunk {
                    Some(chunk) => end.cast::<[u8; CHUNK_SIZE]>().write(chunk),
                    None => byte_ops::copy_bytes(part.as_bytes(), end),
                }
                end = end.add(part.byte_len());
            };
            let separator_chunk = get_chunk(separator);
            write(first, get_chunk(first));
            for part in rest {
                write(separator, separator_chunk);
                write(part, get_chunk(part));
            }
        }
        out
    }

    /// Returns the string repeated `count` times.
    pub fn repeat(&self, count: usize) -> Strong<Str> {
        let len = self.byte_len().saturating_mul(count);
        let mut out = Str::with_capacity(len);
        if len == 0 {
            return out;
        }
        if let &[byte] = self.as_bytes() {
            // SAFETY: the string is new and has capacity for `len` bytes. One-byte text is ASCII.
            unsafe { out.extend_uninit(len, len).write_bytes(byte, len) };
            return out;
        }
        out.push(self);
        while out.byte_len() < len {
            let copied = &out.as_str()[..out.byte_len().min(len - out.byte_len())];
            // SAFETY: the string is new, and has capacity for all repetitions.
            unsafe {
                out.extend_in_place(copied, copied.len() / self.byte_len() * self.char_count())
            };
        }
        out
    }

    /// # Safety
    /// The string is uniquely owned and has capacity for `tail`, which has `char_count` code
    /// points.
    #[inline(always)]
    pub(super) unsafe fn extend_in_place(&self, tail: &str, char_count: usize) {
        // SAFETY: guaranteed by the caller. No string covers the spare capacity, so `tail` does not
        // overlap it.
        unsafe { byte_ops::copy_bytes(tail.as_bytes(), self.extend_uninit(tail.len(), char_count)) }
    }

    /// Appends `bytes[..len]`, which is `char_count` code points, with one write of all `N` bytes.
    ///
    /// # Safety
    /// The string is uniquely owned, and has capacity for `N` more bytes.
    #[inline(always)]
    pub(super) unsafe fn extend_from_padded<const N: usize>(
        &self,
        bytes: [u8; N],
        len: usize,
        char_count: usize,
    ) {
        // SAFETY: guaranteed by the caller.
        unsafe { self.extend_uninit(len, char_count).cast::<[u8; N]>().write(bytes) }
    }

    /// Extends the string by `len` bytes, and returns their address. The caller must initialise
    /// them.
    #[inline(always)]
    pub(super) unsafe fn extend_uninit(&self, len: usize, char_count: usize) -> *mut u8 {
        let fields = self.as_raw_ptr();
        // SAFETY: the caller guarantees unique ownership and sufficient capacity.
        unsafe {
            let end = (*fields).data.add((*fields).len as usize);
            (*fields).len += len as u32;
            (*fields).char_count += char_count as u32;
            (*fields).hash = 0;
            end
        }
    }

    /// Claims the capacity after this string if no other string covers it. This keeps a loop linear
    /// even if it discards some appended results, or trims either end.
    #[inline]
    fn reclaim_spare_capacity(&self) {
        let (StringObject { len, cap, data, .. }, buffer) = (self.fields(), self.backing_string());
        if cap != 0 || (len as usize) < MIN_VIEW_APPEND_LEN {
            return;
        }
        if buffer.fields().header.count != 1 {
            self.take_capacity_from_parent();
        } else {
            self.truncate_offset_table();
            let capacity = buffer.retained_size() - (data as usize - buffer.fields().data as usize);
            // SAFETY: the string is alive, and no string covers the bytes after it.
            unsafe {
                (*buffer.as_raw_ptr()).cap = 0;
                (*self.as_raw_ptr()).cap = capacity.min(MAX_STRING_LEN) as u32;
            }
        }
    }

    /// Returns a uniquely owned view of the same text, which takes this string's spare capacity.
    fn transfer_capacity_to_view(&self) -> Strong<Str> {
        let view = self.new_view(self.as_str(), self.char_count());
        // SAFETY: both strings are alive, and only one of them has the capacity at any time.
        unsafe { (*view.as_raw_ptr()).cap = std::mem::take(&mut (*self.as_raw_ptr()).cap) };
        view
    }

    /// Returns a zero-capacity view of `slice`, which lies in this string and has `char_count` code
    /// points.
    #[inline(never)]
    pub(super) fn new_view(&self, slice: &str, char_count: usize) -> Strong<Str> {
        let view = Str::with_capacity(size_of::<*mut Header>() + size_of::<usize>());
        let (fields, data) = (view.as_raw_ptr(), slice.as_ptr().cast_mut());
        // SAFETY: the view is new, and its allocation includes the two words after its fields.
        unsafe {
            let header = Header { flags: IS_STRING_VIEW, ..(*fields).header };
            let (len, char_count) = (slice.len() as u32, char_count as u32);
            fields.write(StringObject { header, len, cap: 0, char_count, hash: 0, data });
            fields.add(1).cast::<*mut Header>().write(self.backing_string().retain().into_raw());
            view.first_index_address().write(0);
        }
        view
    }

    /// Returns the address of the word in which a view caches the index of its first code point in
    /// its backing string. The word is 0 until that index is known.
    pub(super) fn first_index_address(&self) -> *mut usize {
        self.as_raw_ptr().wrapping_add(1).cast::<usize>().wrapping_add(1)
    }

    /// Returns the string that owns this string's bytes.
    #[inline]
    pub(super) fn backing_string(&self) -> &Str {
        if self.fields().header.flags & IS_STRING_VIEW == 0 {
            return self;
        }
        // SAFETY: a view stores its backing string in the word after its fields.
        unsafe { Str::from_header(*self.0.get().add(1).cast::<*mut Header>()) }
    }
}

impl fmt::Write for Strong<Str> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}
