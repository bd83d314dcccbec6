//! Memory for objects, and for the buffers of arrays and maps.
//!
//! Small blocks come from free lists and large ones from `malloc`. Any allocation may first run the
//! cycle collector, so at every allocation all objects must be consistent and no reference count
//! may be too low.

mod children;
mod collect;
mod free;
mod gc_trigger;
mod large;
mod pages;

pub use collect::collect_all_cycles;
pub use free::{ny_free, release, release_value, retain, retain_value};
pub use gc_trigger::{ExternalAllocation, reset_thresholds};
pub use large::get_large_object_size;
#[cfg(test)]
pub use {
    collect::{Generation, collect_cycles},
    pages::release_empty_pages,
};

use crate::layout::{ClassId, Header, IMMORTAL_COUNT};
use crate::state::get_state;
use pages::Pool;
pub use pages::{pop_cell, push_cell};

#[inline]
pub fn is_pooled(size: usize) -> bool {
    size <= get_state().heap.max_pooled_size
}

/// Returns uninitialised memory for an object of `size` bytes. `size` must not be zero.
#[inline]
pub fn alloc_object(size: usize) -> *mut Header {
    if is_pooled(size) { Pool::Objects.alloc_cell(size) } else { large::alloc_object(size) }
}

/// [`alloc_object`] for a pooled `size`, or `None` if the free list is empty. It makes no call, so
/// a fast path that uses it spills no registers.
#[inline(always)]
pub fn try_pop_object(size: usize) -> Option<*mut Header> {
    Pool::Objects.try_pop_cell(size)
}

/// [`try_pop_object`] for a buffer.
#[inline(always)]
pub fn try_pop_buffer(size: usize) -> Option<*mut u8> {
    Pool::Buffers.try_pop_cell(size).map(<*mut _>::cast)
}

/// Reallocates a large object to at least `size` bytes.
///
/// # Safety
/// `object` is not pooled, and no other pointer to it exists.
pub unsafe fn grow_large_object(object: *mut Header, size: usize) -> *mut Header {
    // SAFETY: guaranteed by the caller.
    unsafe { large::realloc_object(object, size) }
}

/// # Safety
/// `object` is dead, its reference count is zero, and `size` is its allocation size. For a large
/// object, any size that is not pooled is acceptable.
#[inline]
unsafe fn free_object(object: *mut Header, size: usize) {
    // SAFETY: the same size test selected the allocator of the block.
    unsafe {
        if is_pooled(size) {
            Pool::Objects.free_cell(object, size)
        } else {
            large::free_object(object)
        }
    }
}

/// Returns uninitialised, word-aligned memory of `size` bytes. `size` must not be zero.
#[inline]
pub fn alloc_buffer(size: usize) -> *mut u8 {
    if is_pooled(size) { Pool::Buffers.alloc_cell(size).cast() } else { large::alloc_block(size) }
}

/// Reallocates `buffer` to the larger `new_size`. An `old_size` of zero means that there is no
/// buffer.
///
/// # Safety
/// `buffer` was allocated with `old_size` bytes.
#[inline]
pub unsafe fn grow_buffer(buffer: *mut u8, old_size: usize, new_size: usize) -> *mut u8 {
    if old_size == 0 {
        return alloc_buffer(new_size);
    }
    // SAFETY: `old_size` determines which allocator owns the block, and the new block is no
    // smaller.
    unsafe {
        if !is_pooled(old_size) {
            return large::realloc_block(buffer, old_size, new_size);
        }
        let new_buffer = alloc_buffer(new_size);
        new_buffer.copy_from_nonoverlapping(buffer, old_size);
        free_buffer(buffer, old_size);
        new_buffer
    }
}

/// # Safety
/// `buffer` was allocated with `size` bytes and is not used again.
#[inline]
pub unsafe fn free_buffer(buffer: *mut u8, size: usize) {
    // SAFETY: the same size test selected the allocator of the block.
    unsafe {
        if is_pooled(size) {
            Pool::Buffers.free_cell(buffer.cast(), size);
        } else {
            large::free_block(buffer, size);
        }
    }
}

/// Returns zeroed memory that lives as long as the runtime. Heap walks do not visit it.
pub fn alloc_immortal(size: usize) -> *mut Header {
    let mut blocks = get_state().heap.immortal_blocks.borrow_mut();
    blocks.push_mut(vec![0; size.div_ceil(8)]).as_mut_ptr().cast()
}

/// Calls `visit` on every allocated mortal object. `visit` must not allocate or free an object.
fn for_each_object(mut visit: impl FnMut(*mut Header)) {
    pages::for_each_object(&mut visit);
    large::for_each_object(&mut visit);
}

pub fn count_live_objects() -> usize {
    let mut count = 0;
    for_each_object(|_| count += 1);
    count
}

/// Drops the payloads and frees the `malloc` blocks of all objects, reachable or not. The pages and
/// immortal blocks are freed when the state is dropped.
///
/// # Safety
/// The heap is consistent, and no object is used again.
pub unsafe fn dispose_all_objects() {
    // SAFETY: pinning every object first means that dropping a payload frees no object. Object
    // memory therefore stays valid, and the lists being walked unchanged, until the last step.
    unsafe {
        for_each_object(|object| (*object).count = IMMORTAL_COUNT);
        for_each_object(|object| {
            if (*object).class != ClassId::STRING {
                free::dispose_object(object, |_| {});
            }
        });
        large::free_all_objects();
    }
}
