//! The part of the state that compiled code addresses by symbol. `layout` specifies each format.

use super::debug_assert_owner_thread;
use crate::layout::{Header, SIZE_CLASS_COUNT, StringObject, char_window};
use std::cell::{Cell, UnsafeCell};
use std::ops::Deref;
use std::ptr::null_mut;

/// A field of the runtime's state that needs a symbol of its own.
#[repr(transparent)]
pub struct Exported<T>(T);

// SAFETY: the statics are private to the crate, whose invariant is that only the thread that holds
// the `Runtime` accesses them.
unsafe impl<T> Sync for Exported<T> {}

impl<T> Deref for Exported<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        debug_assert_owner_thread();
        &self.0
    }
}

/// The head of the free list of each size class.
pub type FreeLists = [Cell<*mut Header>; SIZE_CLASS_COUNT];

/// The free lists for objects.
#[unsafe(no_mangle)]
pub static ny_free_lists: Exported<FreeLists> = Exported([const { Cell::new(null_mut()) }; _]);

/// The free lists for the buffers of arrays and maps.
#[unsafe(no_mangle)]
pub static ny_buffer_lists: Exported<FreeLists> = Exported([const { Cell::new(null_mut()) }; _]);

/// A frame below this address must raise StackOverflow. It is 0 while no program stack is active.
#[unsafe(no_mangle)]
pub static ny_stack_limit: Exported<Cell<usize>> = Exported(Cell::new(0));

/// The decoded ranges of recently indexed non-ASCII strings.
#[unsafe(no_mangle)]
pub static ny_char_windows: Exported<[Cell<char_window::Slot>; char_window::SLOT_COUNT]> =
    Exported([const { Cell::new(char_window::Slot::EMPTY) }; _]);

/// The empty string, then the string of each ASCII code.
#[unsafe(no_mangle)]
pub static ny_ascii_strings: Exported<[UnsafeCell<StringObject>; 129]> = {
    let mut strings = [const { UnsafeCell::new(new_ascii_string(0)) }; _];
    let mut index = 1;
    while index < strings.len() {
        strings[index] = UnsafeCell::new(new_ascii_string(index));
        index += 1;
    }
    Exported(strings)
};

static ASCII_BYTES: [u8; 128] = {
    let mut bytes = [0; 128];
    let mut code = 0;
    while code < bytes.len() {
        bytes[code] = code as u8;
        code += 1;
    }
    bytes
};

/// Returns the initial value of `ny_ascii_strings[index]`.
const fn new_ascii_string(index: usize) -> StringObject {
    let len = (index != 0) as u32;
    StringObject::new_constant(&ASCII_BYTES[index.saturating_sub(1)], len, len)
}

/// Restores the initial values. The free lists point into the heap, and the strings hold reference
/// counts and cached hashes, none of which is valid for the next runtime.
pub(super) fn reset_all() {
    ny_free_lists.iter().chain(ny_buffer_lists.iter()).for_each(|list| list.set(null_mut()));
    for (index, string) in ny_ascii_strings.iter().enumerate() {
        // SAFETY: strings are accessed only by value or through raw pointers, on this thread.
        unsafe { *string.get() = new_ascii_string(index) };
    }
}
