//! Immortal strings: constants, and the strings of at most one code point.
//!
//! They are valid until the `Runtime` is dropped, which is what `'static` means in this crate.

use super::{Str, check_length, count_chars};
use crate::heap;
use crate::layout::{STRING_SIZE, StringObject};
use crate::object::Object;
use crate::state::{get_state, ny_ascii_strings};
use crate::value::Char;
use std::ptr::NonNull;

impl Str {
    #[inline]
    pub fn empty() -> &'static Str {
        Str::from_ascii_table(0)
    }

    #[inline]
    pub fn from_char(character: Char) -> &'static Str {
        match character.0 {
            None => Str::empty(),
            Some(ascii) if ascii.is_ascii() => Str::from_ascii_table(ascii as usize + 1),
            Some(other) => Str::from_non_ascii_char(other),
        }
    }

    #[inline(always)]
    fn from_ascii_table(index: usize) -> &'static Str {
        // SAFETY: each element is an immortal string.
        unsafe { Str::from_header(ny_ascii_strings[index].get().cast()) }
    }

    #[inline]
    fn from_non_ascii_char(character: char) -> &'static Str {
        match get_state().strings.non_ascii_chars.get(character) {
            // SAFETY: `intern_char` inserts only immortal strings.
            Some(string) => unsafe { Str::from_header(string.as_ptr()) },
            None => Str::intern_char(character),
        }
    }

    #[cold]
    fn intern_char(character: char) -> &'static Str {
        let string = Str::new_immortal(character.encode_utf8(&mut [0; 4]));
        get_state().strings.non_ascii_chars.insert(character, NonNull::from(string).cast());
        string
    }

    /// Returns an immortal copy of `text`.
    pub fn new_immortal(text: &str) -> &'static Str {
        check_length(text.len());
        let object = heap::alloc_immortal(STRING_SIZE + text.len());
        // SAFETY: the block is new and immortal, and is large enough for the fields and the bytes.
        unsafe {
            let data = object.cast::<u8>().add(STRING_SIZE);
            data.copy_from_nonoverlapping(text.as_ptr(), text.len());
            let (len, char_count) = (text.len() as u32, count_chars(text) as u32);
            object.cast::<StringObject>().write(StringObject::new_constant(data, len, char_count));
            Str::from_header(object)
        }
    }
}
