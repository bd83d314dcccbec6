//! The signatures of built-ins, which the compiler relies on.
//!
//! Every entry is an `extern "C" fn(words...) -> Value` of at most six words. A Dyn argument is two
//! words (payload, tag) and a float is passed as its bits. The caller guards the arguments, and
//! owns the result unless the entry has `BORROWED_RESULT`. Tag `RAISED` means an error is pending.

use crate::layout::ClassId;
use std::ops::BitOr;

/// Entries that share an owner, a name and an arity are overloads, most specific first. Resolution
/// selects the first whose parameters match statically, or else the last, with guards.
#[derive(Debug)]
pub struct Signature {
    pub owner: Owner,
    /// For a constructor, the name of its box. Empty for an internal entry.
    pub names: &'static [&'static str],
    /// The entry's other owners, each with its names. [`Signature::find_owners`] includes them.
    pub other_owners: &'static [(Owner, &'static [&'static str])],
    /// The receiver comes first when the owner is `Method`, `Field` or `AnyValue`.
    pub params: &'static [Param],
    /// One name for each of `params`, for the reference page.
    pub param_names: &'static [&'static str],
    /// The union of all types that the entry can return. Memory safety depends on it, since
    /// inference trusts it.
    pub return_types: &'static [ReturnType],
    pub effects: Effects,
    pub symbol: &'static str,
    pub doc: &'static str,
    /// The prelude of `mir-opt` implements the entry, which has no function in the runtime. Its
    /// `return_types` and `effects` are not trusted.
    pub is_in_prelude: bool,
}

impl Signature {
    /// The name of the entry's variant of `Builtin`.
    pub fn variant_name(&self) -> &'static str {
        &self.symbol["ny_".len()..]
    }

    /// Every owner of this entry, with the names it has there.
    pub fn names_by_owner(&self) -> impl Iterator<Item = (Owner, &'static [&'static str])> + use<> {
        std::iter::once((self.owner, self.names)).chain(self.other_owners.iter().copied())
    }

    /// The owners under which this entry is called `name`.
    pub fn find_owners(&self, name: &str) -> impl Iterator<Item = Owner> {
        self.names_by_owner()
            .filter(move |(_, names)| names.contains(&name))
            .map(|(owner, _)| owner)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    /// A method whose receiver, of this class, is parameter 0.
    Method(ClassId),
    /// A method of this class that ignores its receiver, which is not a parameter.
    Stateless(ClassId),
    /// A read-only field of this class. The receiver is the only parameter.
    Field(ClassId),
    /// A method of every value whose class has none of that name and arity.
    AnyValue,
    /// `new` of the box with this name.
    Constructor(&'static str),
    /// A function such as `print`, `env.get`, `JSONBox.decode` or an `externcall` name.
    Global,
    /// Only the compiler calls it.
    Internal,
}

impl Owner {
    /// Whether parameter 0 is the receiver.
    pub const fn passes_receiver(self) -> bool {
        matches!(self, Owner::Method(_) | Owner::Field(_) | Owner::AnyValue)
    }
}

/// The type of an argument, and how it is passed. It is borrowed unless documented as consumed; a
/// consumed argument is consumed even on error. Object parameters are never null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Param {
    /// Dyn.
    Any,
    Bool,
    Int,
    Float,
    /// An Integer or a Float, passed as a float.
    Number,
    /// An Integer or a Float, passed as a Dyn.
    Numeric,
    /// A code point, or -1 for the empty string.
    Char,
    Str,
    Object(ClassId),
    /// Any object.
    Ref,
    /// Dyn. It, or any value that it contains, may be converted to text, so user code may run.
    Text,
    /// Dyn, consumed. It becomes content of argument 0, or of the result when that is a `Container`.
    Stored,
    /// Dyn. The runtime may retain or traverse it, and return it later as `ReturnType::Any`.
    Escapes,
    /// A function. Only an entry of the prelude takes one.
    Function,
    /// Dyn. The runtime may retain it, and call it with one argument through `Hooks::callback`.
    Callback,
    /// A string, consumed.
    OwnedStr,
    /// As `Text`, but consumed.
    OwnedText,
}

impl Param {
    /// Returns `true` if the argument is passed as two words, payload then tag.
    pub const fn is_dyn(self) -> bool {
        use Param::*;
        matches!(self, Any | Numeric | Text | Stored | Escapes | Function | Callback | OwnedText)
    }

    pub const fn is_consumed(self) -> bool {
        matches!(self, Param::Stored | Param::OwnedStr | Param::OwnedText)
    }
}

/// One type that a built-in can return. The result is always a tagged `Value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReturnType {
    Null,
    Bool,
    Int,
    Float,
    /// A string of at most one code point, returned with the Int tag as that code point or -1.
    /// It is never part of a larger union.
    Char,
    Str,
    Object(ClassId),
    /// An address, returned with the Int tag. The optimiser converts it to a `pointer` or null
    /// before a program sees it.
    Address,
    /// That argument itself.
    Arg(u8),
    /// An element of an array, a value of a map, the target of a weak reference, the value of a
    /// future or an item of a channel.
    ContentOf(u8),
    /// The content of the content of that argument.
    NestedContentOf(u8),
    /// A new array, map, weak reference, future or channel with such content.
    Container(ClassId, &'static [ReturnType]),
    Any,
    /// It does not return normally.
    Never,
}

/// The side effects of a call, other than those that its `Param`s imply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Effects(u8);

impl Effects {
    pub const PURE: Effects = Effects(0);
    /// It may return `RAISED`.
    pub const RAISES: Effects = Effects(1);
    /// It reads the length or elements of an array or map.
    pub const READS_CONTENT: Effects = Effects(1 << 1);
    /// It changes the length or elements of the array or map that is argument 0.
    pub const WRITES_CONTENT: Effects = Effects(1 << 2);
    /// It may release an element, or transfer its ownership to the caller.
    pub const RELEASES_CONTENT: Effects = Effects(1 << 3);
    /// Any other state or side effect: the call is never removed or merged.
    pub const IO: Effects = Effects(1 << 4);
    /// The result is a new object with identity: removable if unused, never merged.
    pub const FRESH: Effects = Effects(1 << 5);
    /// The result is content of argument 0, or immortal, and is not retained.
    pub const BORROWED_RESULT: Effects = Effects(1 << 6);
    /// Other tasks may run during the call, so in a program that has any, it reads and writes all
    /// memory. A `Callback` runs only during such a call.
    pub const SUSPENDS: Effects = Effects(1 << 7);

    pub const fn union(self, other: Effects) -> Effects {
        Effects(self.0 | other.0)
    }

    pub const fn contains(self, other: Effects) -> bool {
        self.0 & other.0 == other.0
    }

    pub const fn intersects(self, other: Effects) -> bool {
        self.0 & other.0 != 0
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl BitOr for Effects {
    type Output = Effects;

    fn bitor(self, other: Effects) -> Effects {
        self.union(other)
    }
}
