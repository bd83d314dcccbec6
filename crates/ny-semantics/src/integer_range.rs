//! The value ranges of the sized integer types.

/// The inclusive range of a sized integer type, clamped to the range of a 64-bit Integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntegerRange {
    pub min: i64,
    pub max: i64,
}

impl IntegerRange {
    /// The range of `i64` and `isize`. A field of either type does not check its writes.
    pub const FULL: Self = Self { min: i64::MIN, max: i64::MAX };

    /// Returns `None` if `type_name` is not a sized integer type.
    pub fn from_type_name(type_name: &str) -> Option<Self> {
        let (min, max) = match type_name {
            "i8" => (i8::MIN.into(), i8::MAX.into()),
            "i16" => (i16::MIN.into(), i16::MAX.into()),
            "i32" => (i32::MIN.into(), i32::MAX.into()),
            "i64" | "isize" => return Some(Self::FULL),
            "u8" => (0, u8::MAX.into()),
            "u16" => (0, u16::MAX.into()),
            "u32" => (0, u32::MAX.into()),
            "u64" | "usize" => (0, i64::MAX),
            _ => return None,
        };
        Some(Self { min, max })
    }

    pub const fn contains(self, value: i64) -> bool {
        self.min <= value && value <= self.max
    }
}
