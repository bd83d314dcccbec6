//! The look-up of a String key, which is the most frequent operation on a dictionary.
//!
//! The fast path makes no call, so it saves no registers. It applies when the key's hash is cached,
//! and the key is short or is the same object as the stored one.

use super::{Key, Map};
use crate::layout::{Header, MAP_ENTRY_WORDS, MapEntry};
use crate::object::{Object, Str};

impl Map {
    /// [`Map::find_offset`] for a string.
    #[inline(always)]
    pub fn find_text_offset(&self, text: &Str) -> Option<usize> {
        match self.try_find_hashed_text(text) {
            Some(entry_index) => entry_index.map(|index| index * MAP_ENTRY_WORDS),
            None => self.find_text_offset_slow(text),
        }
    }

    #[inline(never)]
    fn find_text_offset_slow(&self, text: &Str) -> Option<usize> {
        self.find_offset(Key::str(text))
    }

    /// Returns the result of [`Map::find`], or `None` if the fast path does not apply.
    #[inline(always)]
    fn try_find_hashed_text(&self, text: &Str) -> Option<Option<usize>> {
        let hash = text.cached_hash();
        if hash == 0 || self.is_shaped() {
            return None;
        }
        // SAFETY: the map is a dictionary, and is not modified. An entry with a string's hash owns
        // a string key.
        unsafe {
            let entries: *const MapEntry = self.fields().entries;
            let candidate = match self.index() {
                Some(index) => index.find_first_candidate(hash),
                None => {
                    (0..self.fields().used as usize).find(|&it| (*entries.add(it)).hash == hash)
                }
            };
            let Some(entry_index) = candidate else { return Some(None) };
            let entry = &*entries.add(entry_index);
            let is_match = entry.hash == hash
                && (entry.key == text.header() as u64
                    || text.try_pack_chunk()?
                        == Str::from_header(entry.key as *mut Header).try_pack_chunk()?);
            is_match.then_some(Some(entry_index))
        }
    }
}
