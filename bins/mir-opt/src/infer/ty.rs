//! A type: the set of values that an expression may have.
//!
//! A type has two parts. Its *bits* are the classes that it includes in full. Its *member set*,
//! which is interned in a `TypeTable`, lists abstract objects and opaque built-in classes. This
//! module has the operations that need no table.

use mir_schema::Interner;
use mir_schema::mir::Const;
use ny_lir::{Repr, TagSet};
use nyrt::layout::ClassId;

use super::classes::{ClassFilter, ClassMask, mask};

/// The member sets that have the same index in every table.
pub(super) const EMPTY_SET: u32 = 0;
pub(super) const ALL_OPAQUE_SET: u32 = 1;
/// The set of the single opaque class `c` has the index `FIRST_OPAQUE_SET + c`.
pub(super) const FIRST_OPAQUE_SET: u32 = 2;

/// Types are canonical, so two types of one table are the same set exactly when they are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    /// Never has `mask::OPAQUE`, and is disjoint from `member_classes`.
    pub(super) bits: ClassMask,
    /// The classes of the members, cached so that class tests need no table.
    pub(super) member_classes: ClassMask,
    /// The index of the member set in the table.
    pub(super) set: u32,
}

impl Ty {
    /// The bottom type: the expression raises or does not terminate.
    pub const NEVER: Self = Self::from_bits(0);
    pub const NULL: Self = Self::from_bits(mask::NULL);
    pub const BOOL: Self = Self::from_bits(mask::BOOL);
    pub const INT: Self = Self::from_bits(mask::INT);
    pub const FLOAT: Self = Self::from_bits(mask::FLOAT);
    pub const CHAR: Self = Self::from_bits(mask::CHAR);
    pub const STRING: Self = Self::from_bits(mask::STRING);
    /// The top type: every primitive, every opaque class and every escaped object.
    pub const ANY: Self = Self {
        bits: mask::PER_CLASS | mask::DECLARED,
        member_classes: mask::OPAQUE,
        set: ALL_OPAQUE_SET,
    };

    /// Returns the type with no members. `bits` must not have `mask::OPAQUE`.
    pub const fn from_bits(bits: ClassMask) -> Self {
        debug_assert!(bits & mask::OPAQUE == 0, "opaque classes belong in the member set");
        Self { bits, member_classes: 0, set: EMPTY_SET }
    }

    /// Returns the type of the values of the built-in `class`. For a container class, these are
    /// the escaped containers.
    pub const fn from_class(class: ClassId) -> Self {
        match mask::of(class) {
            mask::OPAQUE => Self {
                bits: 0,
                member_classes: mask::OPAQUE,
                set: FIRST_OPAQUE_SET + class.0 as u32,
            },
            bit => Self::from_bits(bit),
        }
    }

    pub fn from_constant(constant: Const, interner: &Interner) -> Self {
        match constant {
            Const::Null => Self::NULL,
            Const::Bool(_) => Self::BOOL,
            Const::Int(_) => Self::INT,
            Const::Float(_) => Self::FLOAT,
            Const::String(text) if interner.resolve(text).chars().nth(1).is_none() => Self::CHAR,
            Const::String(_) => Self::STRING,
        }
    }

    /// The primitive classes, and the classes whose escaped objects are included.
    pub fn bits(self) -> ClassMask {
        self.bits
    }

    /// Every class that a value of this type may have.
    pub fn classes(self) -> ClassMask {
        self.bits | self.member_classes
    }

    pub fn is_never(self) -> bool {
        self == Self::NEVER
    }

    /// Returns `true` if some value of this type has one of `classes`.
    pub fn may_be(self, classes: ClassMask) -> bool {
        self.classes() & classes != 0
    }

    /// Returns `true` if `filter` accepts every value of this type.
    #[inline]
    pub fn is_within(self, filter: impl Into<ClassFilter>) -> bool {
        match filter.into() {
            ClassFilter::Mask(classes) => self.classes() & !classes == 0,
            ClassFilter::Opaque(class) => self == Self::from_class(class) || self.is_never(),
        }
    }

    /// Returns `true` if the type includes every escaped instance of a declared class.
    pub fn has_escaped_instances(self) -> bool {
        self.bits & mask::DECLARED != 0
    }

    /// Replaces `CHAR` with `STRING`, as storing in a container does: it holds string objects.
    pub fn widen_char_to_string(self) -> Self {
        if self.bits & mask::CHAR == 0 {
            self
        } else {
            Self { bits: self.bits & !mask::CHAR | mask::STRING, ..self }
        }
    }

    /// The cheapest representation that can hold every value of this type.
    pub fn repr(self) -> Repr {
        match self.classes() {
            mask::BOOL => Repr::Bool,
            mask::INT => Repr::Int,
            mask::FLOAT => Repr::Float,
            mask::CHAR => Repr::Char,
            classes if classes & mask::SCALAR == 0 => Repr::Ref,
            _ => Repr::Dyn,
        }
    }

    pub fn tag_set(self) -> TagSet {
        const TAGS_BY_MASK: [(ClassMask, TagSet); 6] = [
            (mask::NULL, TagSet::NULL),
            (mask::BOOL, TagSet::BOOL),
            (mask::INT, TagSet::INT),
            (mask::FLOAT, TagSet::FLOAT),
            (mask::TEXT, TagSet::STRING),
            (mask::BOX, TagSet::BOX),
        ];
        let possible = TAGS_BY_MASK.into_iter().filter(|&(classes, _)| self.may_be(classes));
        possible.fold(TagSet::NONE, |tags, (_, tag)| tags.union(tag))
    }
}
