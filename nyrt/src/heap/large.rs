//! Blocks from `malloc`. Large objects form a linked list, so that the collector can enumerate
//! them.

use super::gc_trigger;
use crate::layout::Header;
use crate::memory::advise_huge_pages_if_large;
use crate::process::exit_out_of_memory;
use crate::state::{LargeObjectHeader, get_state};
use std::ptr::null_mut;

#[inline(never)]
pub fn alloc_block(size: usize) -> *mut u8 {
    gc_trigger::reclaim_if_needed(size);
    // SAFETY: `malloc` accepts any size.
    record_block(unsafe { libc::malloc(size) }, 0, size)
}

/// # Safety
/// `block` is a block of `old_size` bytes from this module, and `new_size` is larger.
#[inline(never)]
pub unsafe fn realloc_block(block: *mut u8, old_size: usize, new_size: usize) -> *mut u8 {
    gc_trigger::reclaim_if_needed(new_size - old_size);
    // SAFETY: the block came from `malloc`.
    record_block(unsafe { libc::realloc(block.cast(), new_size) }, old_size, new_size)
}

fn record_block(block: *mut libc::c_void, old_size: usize, new_size: usize) -> *mut u8 {
    if block.is_null() {
        exit_out_of_memory();
    }
    gc_trigger::record_allocation(new_size - old_size);
    // SAFETY: the block came from `malloc`.
    unsafe { advise_huge_pages_if_large(block.cast(), new_size) }
}

/// # Safety
/// `block` is a block of `size` bytes from this module, and is not used again.
#[inline(never)]
pub unsafe fn free_block(block: *mut u8, size: usize) {
    gc_trigger::record_deallocation(size);
    // SAFETY: the block came from `malloc`.
    unsafe { libc::free(block.cast()) }
}

#[inline(never)]
pub fn alloc_object(size: usize) -> *mut Header {
    let size = size + size_of::<LargeObjectHeader>();
    // SAFETY: the block is new, and `size` includes the list node.
    unsafe { link_object(alloc_block(size).cast(), size) }
}

/// Returns the usable size of `object` in bytes.
///
/// # Safety
/// `object` is a large object.
pub unsafe fn get_large_object_size(object: *mut Header) -> usize {
    // SAFETY: a large object is preceded by its list node.
    unsafe { (*object.cast::<LargeObjectHeader>().sub(1)).size - size_of::<LargeObjectHeader>() }
}

/// # Safety
/// `object` is a large object, and no other pointer to it exists.
pub unsafe fn realloc_object(object: *mut Header, size: usize) -> *mut Header {
    let size = size + size_of::<LargeObjectHeader>();
    // SAFETY: the object is unlinked while it moves.
    unsafe {
        let node = unlink_object(object);
        let size = size.max((*node).size);
        link_object(realloc_block(node.cast(), (*node).size, size).cast(), size)
    }
}

/// # Safety
/// `object` is a large object that is not used again.
#[inline(never)]
pub unsafe fn free_object(object: *mut Header) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        let node = unlink_object(object);
        free_block(node.cast(), (*node).size);
    }
}

/// # Safety
/// No large object is used again.
pub unsafe fn free_all_objects() {
    let first = &get_state().heap.first_large_object;
    while !first.get().is_null() {
        // SAFETY: each list node precedes an object, which the caller no longer uses.
        unsafe { free_object(first.get().add(1).cast()) };
    }
}

unsafe fn link_object(node: *mut LargeObjectHeader, size: usize) -> *mut Header {
    let next = get_state().heap.first_large_object.replace(node);
    // SAFETY: `node` starts a block of `size` bytes, and all linked nodes are valid.
    unsafe {
        node.write(LargeObjectHeader { previous: null_mut(), next, size });
        if let Some(next) = next.as_mut() {
            next.previous = node;
        }
        node.add(1).cast()
    }
}

unsafe fn unlink_object(object: *mut Header) -> *mut LargeObjectHeader {
    // SAFETY: a large object is preceded by its list node, and all linked nodes are valid.
    unsafe {
        let node = object.cast::<LargeObjectHeader>().sub(1);
        let LargeObjectHeader { previous, next, .. } = *node;
        match previous.as_mut() {
            Some(previous) => previous.next = next,
            None => get_state().heap.first_large_object.set(next),
        }
        if let Some(next) = next.as_mut() {
            next.previous = previous;
        }
        node
    }
}

pub fn for_each_object(visit: &mut impl FnMut(*mut Header)) {
    let mut node = get_state().heap.first_large_object.get();
    while !node.is_null() {
        // SAFETY: all linked nodes are valid, and each precedes an object.
        unsafe {
            visit(node.add(1).cast());
            node = (*node).next;
        }
    }
}
