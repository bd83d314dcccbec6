//! Sets of fields.

/// A bit set of field indices. An index beyond the last bit is a member of every set.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FieldSet(pub(super) u128);

impl FieldSet {
    pub const ALL: Self = Self(u128::MAX);

    pub fn remove(&mut self, index: u32) {
        self.0 &= !1u128.checked_shl(index).unwrap_or(0);
    }

    pub fn contains(self, index: usize) -> bool {
        self.0.checked_shr(index as u32).is_none_or(|shifted| shifted & 1 == 1)
    }
}
