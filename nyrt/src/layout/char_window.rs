//! The cache through which compiled code indexes non-ASCII text.
//!
//! A *window* is a range of a string's code points, decoded to one 32-bit *cell* each. The string's
//! address selects a slot of a direct-mapped table:
//!
//! ```text
//! slot = ny_char_windows[select_slot(string)]
//! if slot.string == string and index - slot.start < slot.len (unsigned) {
//!     code = slot.cells[index - slot.start] & CODE_MASK
//! } else { call StrCharAt }
//! ```
//!
//! Any call of the runtime may change the slots.

use super::Header;
use std::mem::offset_of;
use std::ptr::{null, null_mut};

/// An exported `[Slot; SLOT_COUNT]`.
pub const SYMBOL: &str = "ny_char_windows";
pub const SLOT_COUNT: usize = 1024;

/// The number of low bits of a cell that hold the code point. The rest are private to the runtime.
pub const CODE_BITS: u32 = 21;
pub const CODE_MASK: u32 = (1 << CODE_BITS) - 1;

/// 2⁶⁴ divided by the golden ratio, which spreads evenly spaced addresses over the slots.
pub const HASH_MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
pub const HASH_SHIFT: u32 = u64::BITS - SLOT_COUNT.ilog2();

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Slot {
    /// Null if the slot is unused.
    pub string: *mut Header,
    /// The index of the code point in the first cell.
    pub start: u32,
    pub len: u32,
    pub cells: *const u32,
    /// Private to the runtime.
    pub block_offsets: *const u32,
}

impl Slot {
    pub const EMPTY: Slot =
        Slot { string: null_mut(), start: 0, len: 0, cells: null(), block_offsets: null() };
}

pub const SLOT_SIZE: usize = size_of::<Slot>();
pub const SLOT_STRING: usize = offset_of!(Slot, string);
pub const SLOT_START: usize = offset_of!(Slot, start);
pub const SLOT_LEN: usize = offset_of!(Slot, len);
pub const SLOT_CELLS: usize = offset_of!(Slot, cells);

/// Returns the index of the slot for `string`.
#[inline(always)]
pub fn select_slot(string: *mut Header) -> usize {
    ((string as u64).wrapping_mul(HASH_MULTIPLIER) >> HASH_SHIFT) as usize
}
