//! Sets of classes, derived from the runtime's class table.
//!
//! Each primitive class and each container class has a bit in a [`ClassMask`]. Every other
//! built-in class is *opaque*: inference tracks nothing about the contents of its instances. The
//! opaque classes share one bit, and a type lists them individually in its interned member set, so
//! their number is not limited by the width of a mask.

use nyrt::layout::ClassId;

/// A bit set of classes. The constants are in [`mask`].
pub type ClassMask = u16;

/// An exclusive upper bound on the ids of built-in classes.
pub const BUILTIN_CLASS_LIMIT: usize = ClassId::FIRST_USER.0 as usize;

const PRIMITIVE_CLASSES: [ClassId; 5] =
    [ClassId::NULL, ClassId::BOOL, ClassId::INT, ClassId::FLOAT, ClassId::STRING];

/// The built-in classes whose element type is inferred for each allocation site.
pub const CONTAINER_CLASSES: &[ClassId] = ClassId::CONTAINERS;

/// The number of classes that have a bit of their own.
const CLASS_BIT_COUNT: usize = PRIMITIVE_CLASSES.len() + CONTAINER_CLASSES.len();

// `OPAQUE`, `CHAR` and `DECLARED` follow the per-class bits.
const _: () = assert!(
    CLASS_BIT_COUNT + 3 <= ClassMask::BITS as usize,
    "too many container classes: make `ClassMask` a wider integer"
);

/// The mask of each built-in class, indexed by class id.
const MASKS_BY_CLASS: [ClassMask; BUILTIN_CLASS_LIMIT] = {
    let mut masks = [mask::OPAQUE; BUILTIN_CLASS_LIMIT];
    let mut bit = 0;
    while bit < CLASS_BIT_COUNT {
        masks[get_class_of_bit(bit).0 as usize] = 1 << bit;
        bit += 1;
    }
    masks
};

const fn get_class_of_bit(bit: usize) -> ClassId {
    match bit.checked_sub(PRIMITIVE_CLASSES.len()) {
        None => PRIMITIVE_CLASSES[bit],
        Some(index) => CONTAINER_CLASSES[index],
    }
}

/// Named [`ClassMask`] values.
pub mod mask {
    use nyrt::layout::ClassId;

    use super::{CLASS_BIT_COUNT, ClassMask, MASKS_BY_CLASS};

    /// Returns the bit of the built-in `class`, which is [`OPAQUE`] for every opaque class.
    pub const fn of(class: ClassId) -> ClassMask {
        MASKS_BY_CLASS[class.0 as usize]
    }

    pub const NULL: ClassMask = of(ClassId::NULL);
    pub const BOOL: ClassMask = of(ClassId::BOOL);
    pub const INT: ClassMask = of(ClassId::INT);
    pub const FLOAT: ClassMask = of(ClassId::FLOAT);
    /// Any string. A type with this bit never also has [`CHAR`].
    pub const STRING: ClassMask = of(ClassId::STRING);
    pub const WEAK: ClassMask = of(ClassId::WEAK);
    /// Any opaque built-in class.
    pub const OPAQUE: ClassMask = 1 << CLASS_BIT_COUNT;
    /// A string of at most one code point.
    pub const CHAR: ClassMask = OPAQUE << 1;
    /// Any class that the program declares.
    pub const DECLARED: ClassMask = OPAQUE << 2;

    /// The primitive and container classes, each of which has a bit of its own.
    pub const PER_CLASS: ClassMask = OPAQUE - 1;
    pub const NUMBER: ClassMask = INT | FLOAT;
    pub const SCALAR: ClassMask = BOOL | NUMBER;
    pub const TEXT: ClassMask = STRING | CHAR;
    pub const OBJECT: ClassMask = !(NULL | SCALAR);
    pub const BOX: ClassMask = OBJECT & !TEXT;
    pub const ALL: ClassMask = !0;
}

/// A set of classes that an operand is checked against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassFilter {
    Mask(ClassMask),
    /// One opaque class, which a mask cannot distinguish from the others.
    Opaque(ClassId),
}

impl ClassFilter {
    /// Returns the filter that accepts exactly the values of the built-in `class`.
    pub fn from_class(class: ClassId) -> Self {
        match mask::of(class) {
            mask::STRING => Self::Mask(mask::TEXT),
            mask::OPAQUE => Self::Opaque(class),
            bit => Self::Mask(bit),
        }
    }
}

impl From<ClassMask> for ClassFilter {
    fn from(classes: ClassMask) -> Self {
        Self::Mask(classes)
    }
}

/// Iterates over the primitive and container classes in `classes`. `CHAR` counts as `STRING`.
pub fn iter_mask_classes(classes: ClassMask) -> impl Iterator<Item = ClassId> {
    let string = if classes & mask::CHAR == 0 { 0 } else { mask::STRING };
    let mut remaining = (classes | string) & mask::PER_CLASS;
    std::iter::from_fn(move || {
        let class = (remaining != 0).then(|| get_class_of_bit(remaining.trailing_zeros() as usize));
        remaining &= remaining.wrapping_sub(1);
        class
    })
}

/// Returns the index of the container `class` in [`CONTAINER_CLASSES`].
pub fn get_container_index(class: ClassId) -> usize {
    mask::of(class).trailing_zeros() as usize - PRIMITIVE_CLASSES.len()
}

#[cfg(test)]
mod tests {
    use nyrt::builtins::{Builtin, ReturnType};

    use super::*;

    #[test]
    fn each_class_bit_maps_back_to_its_class() {
        for &class in PRIMITIVE_CLASSES.iter().chain(CONTAINER_CLASSES) {
            assert_eq!(iter_mask_classes(mask::of(class)).collect::<Vec<_>>(), [class]);
        }
        for (index, &class) in CONTAINER_CLASSES.iter().enumerate() {
            assert_eq!(get_container_index(class), index);
        }
    }

    #[test]
    fn builtin_signatures_return_containers_of_container_classes_only() {
        fn check_return_types(builtin: Builtin, return_types: &[ReturnType]) {
            for return_type in return_types {
                if let ReturnType::Container(class, elements) = return_type {
                    assert!(CONTAINER_CLASSES.contains(class), "{builtin:?} returns {class:?}");
                    check_return_types(builtin, elements);
                }
            }
        }
        for &builtin in Builtin::ALL {
            check_return_types(builtin, builtin.signature().return_types);
        }
    }
}
