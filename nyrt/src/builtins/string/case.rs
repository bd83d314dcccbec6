//! Upper and lower case, as the standard library maps them.

use crate::object::{MAX_STRING_LEN, Str, Strong};
use crate::state::{Extension, ExtensionSlot, get_extension};
use crate::value::Char;
use std::cell::Cell;

/// A direct-mapped cache of one-to-one case mappings, indexed by the code point's low bits. It
/// avoids the standard library's table search.
type CaseCache = [Cell<(char, char)>; 2048];

struct CaseCaches {
    uppercase: CaseCache,
    lowercase: CaseCache,
}

impl Default for CaseCaches {
    fn default() -> CaseCaches {
        const EMPTY_ENTRY: (char, char) = ('\0', '\0');
        CaseCaches {
            uppercase: [const { Cell::new(EMPTY_ENTRY) }; _],
            lowercase: [const { Cell::new(EMPTY_ENTRY) }; _],
        }
    }
}

// SAFETY: no other type uses this slot.
unsafe impl Extension for CaseCaches {
    const SLOT: ExtensionSlot = ExtensionSlot::CaseCaches;
}

pub fn to_upper(string: &Str) -> Strong<Str> {
    let upper = string.map_ascii(u8::to_ascii_uppercase);
    upper.unwrap_or_else(|| {
        map_chars(string, &get_extension::<CaseCaches>().uppercase, char::to_uppercase)
    })
}

pub fn to_lower(string: &Str) -> Strong<Str> {
    match string.map_ascii(u8::to_ascii_lowercase) {
        Some(lower) => lower,
        // The only mapping that depends on its neighbours.
        None if string.contains(Str::from_char(Char(Some('Σ')))) => {
            Str::new(&string.as_str().to_lowercase())
        }
        None => map_chars(string, &get_extension::<CaseCaches>().lowercase, char::to_lowercase),
    }
}

fn map_chars<I>(string: &Str, cache: &CaseCache, map: impl Fn(char) -> I) -> Strong<Str>
where
    I: ExactSizeIterator<Item = char>,
{
    let mut out = Str::with_capacity(MAX_STRING_LEN.min(string.byte_len() + 4));
    for character in string.as_str().chars() {
        let slot = &cache[character as usize % cache.len()];
        let (key, result) = slot.get();
        if key == character {
            out.push_char(result);
            continue;
        }
        let results = map(character);
        let is_single = results.len() == 1;
        for result in results {
            out.push_char(result);
            if is_single {
                slot.set((character, result));
            }
        }
    }
    out
}
