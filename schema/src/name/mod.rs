//! String interning, which keeps instructions small and lets names compare as integers.

mod scope;
mod table;

use std::fmt;
use std::num::NonZeroU32;
use std::sync::Arc;

pub(crate) use self::scope::with_scoped_interner;
use self::table::StringTable;

/// The id of a string in an [`Interner`]. It is meaningful only to the interner that returned it,
/// except for the associated constants, which are valid in every interner.
///
/// Ids depend on the order of interning, so no output may depend on the iteration order of a hash
/// map keyed by names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(NonZeroU32);

macro_rules! define_predefined_names {
    ($($constant:ident = $text:literal,)*) => {
        /// The strings that every interner starts with, in id order.
        const PREDEFINED_STRINGS: &[&str] = &[$($text),*];

        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum PredefinedIndex { $($constant),* }

        impl Name {
            $(
                #[doc = concat!("`", $text, "`")]
                pub const $constant: Self = Self::from_index(PredefinedIndex::$constant as usize);
            )*
        }
    };
}

define_predefined_names! {
    ARRAY_BOX = "ArrayBox",
    BIRTH = "birth",
    MAIN_BOX = "Main",
    PRINT = "print",
    SETUP_BEGUN = "<set-up begun>",
    SIDE_TABLE = "<side table>",
    STRING_BOX = "StringBox",
}

impl Name {
    const fn from_index(index: usize) -> Self {
        assert!(index < u32::MAX as usize, "an interner holds fewer than 2^32 strings");
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    const fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// An append-only set of strings, each identified by a [`Name`].
///
/// A clone is a handle to the same set, so a compiler stage can keep one without borrowing the
/// module. The strings are freed with the last handle.
///
/// ```
/// use mir_schema::{Interner, Name};
///
/// let interner = Interner::new();
/// let name = interner.intern("Point");
/// assert_eq!(interner.clone().resolve(name), "Point");
/// assert_eq!(interner.intern("StringBox"), Name::STRING_BOX);
/// ```
#[derive(Clone)]
pub struct Interner(Arc<StringTable>);

impl Interner {
    /// Creates an interner that contains only the strings of the [`Name`] constants.
    pub fn new() -> Self {
        Self(Arc::new(StringTable::from_strings(PREDEFINED_STRINGS)))
    }

    /// Returns the name of `text`, adding `text` to the set if it is absent.
    pub fn intern(&self, text: &str) -> Name {
        Name::from_index(self.0.insert(text))
    }

    /// Returns the string that `name` identifies.
    ///
    /// # Panics
    ///
    /// May panic, or return an unrelated string, if `name` comes from another interner.
    #[inline]
    #[track_caller]
    pub fn resolve(&self, name: Name) -> &str {
        self.0.get(name.index()).expect("`name` belongs to another interner")
    }

    /// Formats `value` with `{:?}`, showing each [`Name`] in it as a quoted string, not as an id.
    pub fn format_debug(&self, value: &impl fmt::Debug) -> String {
        self.run_in_scope(|| format!("{value:?}"))
    }
}

impl Default for Interner {
    fn default() -> Self {
        Self::new()
    }
}

/// Two handles are equal if they refer to the same set, which makes their names comparable.
impl PartialEq for Interner {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Interner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interner").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn string_table_is_freed_with_the_module() {
        let file = br#"{"functions": [{"name": "main", "blocks": [{"id": 0, "instructions": [{"op": "ret"}]}]}]}"#;
        let module = crate::read_module(file).unwrap();
        crate::to_json(&module);
        let table = Arc::downgrade(&module.interner.0);
        drop(module);
        assert_eq!(table.strong_count(), 0);
    }
}
