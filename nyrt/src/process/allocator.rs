//! The global allocator for executables that run programs.

use super::exit_out_of_memory;
use std::alloc::{GlobalAlloc, Layout, System};

/// The system allocator, except that allocation failure flushes the output and exits with a
/// message.
pub struct CheckedAllocator;

#[inline]
fn check_allocation(block: *mut u8) -> *mut u8 {
    if block.is_null() { exit_out_of_memory() } else { block }
}

// SAFETY: every request goes to `System` unchanged, and exiting does not unwind.
unsafe impl GlobalAlloc for CheckedAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: guaranteed by the caller.
        check_allocation(unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: guaranteed by the caller.
        check_allocation(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: guaranteed by the caller.
        check_allocation(unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: guaranteed by the caller.
        unsafe { System.dealloc(block, layout) }
    }
}
