//! Typed indices, and the dense tables that they index.

/// A `Vec` indexed by one kind of id.
pub type IdVec<I, T> = typed_index_collections::TiVec<I, T>;

/// Returns a table of `len` copies of `value`.
pub fn filled_table<I, T: Clone>(len: usize, value: T) -> IdVec<I, T> {
    vec![value; len].into()
}

#[macro_export]
macro_rules! define_id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<usize> for $name {
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl From<$name> for usize {
            fn from(id: $name) -> usize {
                id.index()
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }
    };
}
pub use crate::define_id;
