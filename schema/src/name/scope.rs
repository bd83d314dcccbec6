//! Supplies an interner to the trait methods that cannot take one as a parameter: `Serialize`,
//! `Deserialize` and `Debug` of [`Name`].
//!
//! Invariant: the thread-local handle is set only for the duration of `run_in_scope`, so it never
//! keeps an interner alive. Outside a scope, serde returns an error and `Debug` prints the id.

use std::cell::RefCell;
use std::fmt;
use std::mem::DropGuard;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{Interner, Name};

thread_local! {
    static SCOPED_INTERNER: RefCell<Option<Interner>> = const { RefCell::new(None) };
}

impl Interner {
    /// Runs `operation` with `self` as this thread's scoped interner. Scopes may nest.
    pub(crate) fn run_in_scope<T>(&self, operation: impl FnOnce() -> T) -> T {
        let outer = SCOPED_INTERNER.replace(Some(self.clone()));
        let _restore_guard = DropGuard::new(outer, |outer| SCOPED_INTERNER.set(outer));
        operation()
    }
}

/// Calls `operation`, which must not open a scope, with the scoped interner. Returns an error
/// message outside a scope.
#[inline]
pub fn with_scoped_interner<T>(operation: impl FnOnce(&Interner) -> T) -> Result<T, &'static str> {
    SCOPED_INTERNER
        .with_borrow(|interner| interner.as_ref().map(operation))
        .ok_or("a MIR name can be converted only by `read_module` or `write_json`")
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        with_scoped_interner(|interner| interner.resolve(*self).fmt(f))
            .unwrap_or_else(|_| write!(f, "Name({})", self.index()))
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        with_scoped_interner(|interner| serializer.serialize_str(interner.resolve(*self)))
            .map_err(ser::Error::custom)?
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NameVisitor;
        impl de::Visitor<'_> for NameVisitor {
            type Value = Name;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Name, E> {
                with_scoped_interner(|interner| interner.intern(text)).map_err(E::custom)
            }
        }
        deserializer.deserialize_str(NameVisitor)
    }
}
