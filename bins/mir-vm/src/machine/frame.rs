//! The calling convention.
//!
//! A frame is an array of untagged 8-byte registers, preceded by a [`FrameHeader`]. A call
//! therefore uses no native stack; only the runtime's hooks re-enter the machine.

use super::{Fp, Pc};
use crate::format::{CodeUnit, HEADER_UNITS};

/// The encoding of a `Call` instruction, which the callee reads when it returns.
#[repr(C, packed(4))]
pub struct CallSite {
    header: [CodeUnit; HEADER_UNITS],
    frame_offset: CodeUnit,
    pub callee: CodeUnit,
    pub entry: Pc,
    /// The caller's registers that receive the result, as byte offsets.
    pub payload: CodeUnit,
    pub tag: CodeUnit,
}

impl CallSite {
    /// The size in code units.
    pub const UNITS: usize = size_of::<Self>() / size_of::<CodeUnit>();
}

/// The three registers below a frame.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FrameHeader {
    zero: u64,
    /// The instruction that pushed the frame.
    pub call: *mut CallSite,
    pub caller: Fp,
}

impl FrameHeader {
    #[inline(always)]
    pub fn new(call: *mut CallSite, caller: Fp) -> Self {
        Self { zero: 0, call, caller }
    }

    #[inline(always)]
    pub fn of(frame: Fp) -> *mut Self {
        frame.cast::<Self>().wrapping_sub(1)
    }
}
