//! The descriptor of an opcode.

use super::Handler;
use crate::format::Params;

/// An opcode's encoding, handlers and algebraic properties.
pub struct Opcode {
    pub name: &'static str,
    /// A hash of the name. Combined with a variant, it identifies a handler.
    pub id: u64,
    pub params: Params,
    pub handler: fn(variant: u8) -> Handler,
    /// The opcode that is equivalent when the first two operands are swapped.
    pub swapped: Option<&'static Opcode>,
    /// The jump that is taken exactly when this one is not.
    pub negated: Option<&'static Opcode>,
    /// Whether its only effect is to write its single output.
    pub is_pure: bool,
    /// The name and type of each input, as written in the declaration.
    #[cfg(all(test, not(feature = "profile")))]
    pub declared_inputs: &'static [(&'static str, &'static str)],
    #[cfg(all(test, not(feature = "profile")))]
    pub execute: unsafe fn(&mut super::Machine, u8) -> Result<(), super::ControlTransfer>,
}

impl Opcode {
    /// Returns the FNV-1a hash of `name`, shifted to leave the low byte for a variant.
    pub const fn hash_name(name: &str) -> u64 {
        let (mut hash, mut bytes) = (0xcbf2_9ce4_8422_2325_u64, name.as_bytes());
        while let [byte, rest @ ..] = bytes {
            hash = (hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
            bytes = rest;
        }
        hash << u8::BITS
    }

    #[inline]
    pub fn is(&self, other: &Opcode) -> bool {
        std::ptr::eq(self, other)
    }
}
