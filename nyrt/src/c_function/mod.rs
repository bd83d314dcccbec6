//! Calls of the C functions that a program declares.
//!
//! Compiled code calls a C function directly, and uses this module only to find it and to convert
//! strings. The VM queues the arguments, and [`call_with_queued_arguments`] makes the call.
//!
//! Memory safety depends on the program's declarations, which nothing can check.

mod calling_convention;
mod resolve;
mod shared_stdout;
mod strings;

pub use calling_convention::ReturnRegister;
pub use resolve::resolve_function;
pub use strings::{copy_string_argument, read_string_result};

use crate::error::RuntimeResult;
use crate::layout::STRING_DATA;
use crate::state::{self, Extension, ExtensionSlot, get_extension};
use calling_convention::Arguments;
use ny_semantics::c_type::CType;
use std::cell::{Cell, RefCell};
use strings::StringCopies;

struct CFunctionState {
    /// The address of each of `ProgramMetadata::c_functions`, or 0 until it is resolved.
    addresses: Box<[Cell<usize>]>,
    queued_words: RefCell<Vec<u64>>,
    string_copies: StringCopies,
}

impl Default for CFunctionState {
    fn default() -> Self {
        Self {
            addresses: vec![Cell::new(0); state::get_metadata().c_functions.len()].into(),
            queued_words: RefCell::default(),
            string_copies: StringCopies::default(),
        }
    }
}

// SAFETY: no other type uses this slot.
unsafe impl Extension for CFunctionState {
    const SLOT: ExtensionSlot = ExtensionSlot::CFunctions;
}

/// Forgets the resolved addresses, before a program with other C functions is loaded.
pub fn reset_addresses() {
    state::get_state().extensions.leak::<CFunctionState>();
}

/// Queues the payload of one operand of the LIR operation `CallC`.
#[inline]
pub fn queue_argument(word: u64) {
    get_extension::<CFunctionState>().queued_words.borrow_mut().push(word);
}

/// Calls `ProgramMetadata::c_functions[index]`, and returns the register that holds its result.
///
/// # Safety
/// The queued words are the payloads of live operands of a `CallC` of that function, and the
/// function matches its declaration.
pub unsafe fn call_with_queued_arguments<T: ReturnRegister>(index: usize) -> RuntimeResult<T> {
    let mut arguments = Arguments::default();
    let mut words = get_extension::<CFunctionState>().queued_words.borrow_mut();
    for (word, c_type) in words.drain(..).zip(&state::get_metadata().c_functions[index].params) {
        match c_type {
            CType::F64 => arguments.push_float(word),
            CType::F32 => arguments.push_float((f64::from_bits(word) as f32).to_bits().into()),
            CType::Bytes => {
                // SAFETY: the operand is a live String or BufferBox, and both have the address of
                // their bytes at this offset.
                arguments.push_word(unsafe { *(word as *const u64).byte_add(STRING_DATA) });
            }
            _ => arguments.push_word(word),
        }
    }
    drop(words);
    let address = resolve_function(index)?;
    // SAFETY: guaranteed by the caller.
    Ok(unsafe { arguments.call_function(address) })
}
