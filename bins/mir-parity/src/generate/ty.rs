//! The types that the generator assigns to values.

use std::rc::Rc;

#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    /// One of [`BASES`].
    Base(&'static str),
    /// An instance of that generated box, or of one that descends from it.
    Class(usize),
    /// One of [`WRAPPERS`], around its element.
    Wrapper(&'static str, Rc<Ty>),
}

/// A `char` is a string of at most one code point. A `box` is an instance of any generated box.
pub const BASE_TYPES: [&str; 7] = ["int", "float", "bool", "str", "char", "any", "box"];
/// An `array` has at least two elements, and a `map` the key "a". A `func` takes an `int`.
pub const WRAPPERS: [&str; 8] =
    ["array", "map", "nullable", "func", "record", "enum", "option", "cell"];

pub const INT: Ty = Ty::Base("int");
pub const ANY: Ty = Ty::Base("any");
pub const BOX: Ty = Ty::Base("box");

impl Ty {
    pub fn wrapped_in(self, wrapper: &'static str) -> Ty {
        Ty::Wrapper(wrapper, Rc::new(self))
    }

    /// The suffix of the rules for this type.
    pub fn kind(&self) -> &'static str {
        match self {
            Ty::Base(kind) | Ty::Wrapper(kind, _) => kind,
            Ty::Class(_) => "class",
        }
    }

    /// What `T` means in the rules for this type.
    pub fn element(&self) -> &Ty {
        match self {
            Ty::Wrapper(_, element) => element,
            _ => self,
        }
    }

    /// Returns `true` if an `any` may hold this type. Containers that contained each other could
    /// have text of exponential length.
    pub fn may_be_any(&self) -> bool {
        match self {
            Ty::Wrapper("array" | "map", element) => !element.contains_any(),
            Ty::Wrapper(_, element) => element.may_be_any(),
            _ => true,
        }
    }

    fn contains_any(&self) -> bool {
        match self {
            Ty::Wrapper(_, element) => element.contains_any(),
            _ => *self == ANY,
        }
    }
}
