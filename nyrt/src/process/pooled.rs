//! The global allocator for executables that compile programs.
//!
//! Compilation allocates millions of small, short-lived blocks. They come from per-size free lists,
//! backed by chunks that are never returned. `mimalloc` is as fast on a large program, but
//! increases the start-up time of a small one.
//!
//! Invariant: a block's size class depends only on its layout, so blocks need no header. A block
//! that another thread frees joins that thread's free list.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::null_mut;

use super::CheckedAllocator;
use crate::memory::{HUGE_PAGE_SIZE, advise_huge_pages, advise_huge_pages_if_large};
use crate::prefetch::prefetch_line;

/// Every size is rounded up to a multiple of this, which is also the alignment of every block.
const SIZE_GRANULARITY: usize = 16;
/// Up to this size, each multiple of `SIZE_GRANULARITY` is a size class. Above it, there are four
/// classes per power of two.
const MAX_LINEAR_SIZE: usize = 1024;
const MAX_POOLED_SIZE: usize = 64 << 10;
const SIZE_CLASS_COUNT: usize = round_to_size_class(MAX_POOLED_SIZE).0 + 1;
const INITIAL_CHUNK_SIZE: usize = 32 << 10;

pub struct PooledAllocator;

struct ThreadLocalPool {
    /// Indexed by size class. A free block starts with the address of the next.
    free_lists: [Cell<*mut u8>; SIZE_CLASS_COUNT],
    /// The start of the unused part of the most recent chunk.
    bump_pointer: Cell<*mut u8>,
    remaining_bytes: Cell<usize>,
    chunk_size: Cell<usize>,
}

thread_local! {
    // It has no destructor, so it stays usable during thread teardown.
    static POOL: ThreadLocalPool = const {
        ThreadLocalPool {
            free_lists: [const { Cell::new(null_mut()) }; _],
            bump_pointer: Cell::new(null_mut()),
            remaining_bytes: Cell::new(0),
            chunk_size: Cell::new(INITIAL_CHUNK_SIZE),
        }
    };
}

/// Returns the size class for `size`, and the block size of that class.
#[inline]
const fn round_to_size_class(size: usize) -> (usize, usize) {
    if size <= MAX_LINEAR_SIZE {
        return (size.div_ceil(SIZE_GRANULARITY), size.next_multiple_of(SIZE_GRANULARITY));
    }
    let power = (size - 1).ilog2();
    let quarters = ((size - 1) >> (power - 2)) + 1;
    (
        MAX_LINEAR_SIZE / SIZE_GRANULARITY
            + 4 * (power - MAX_LINEAR_SIZE.ilog2()) as usize
            + quarters
            - 4,
        quarters << (power - 2),
    )
}

#[inline]
fn find_size_class(size: usize, align: usize) -> Option<(usize, usize)> {
    (size <= MAX_POOLED_SIZE && align <= SIZE_GRANULARITY).then(|| round_to_size_class(size))
}

impl ThreadLocalPool {
    #[inline]
    fn alloc_block(&self, (class, size): (usize, usize)) -> *mut u8 {
        let block = self.free_lists[class].get();
        if block.is_null() {
            return self.bump_allocate(size);
        }
        // SAFETY: `dealloc` wrote the link, and nothing has used the block since.
        let next = unsafe { block.cast::<*mut u8>().read() };
        prefetch_line(next);
        self.free_lists[class].set(next);
        block
    }

    #[inline]
    fn bump_allocate(&self, size: usize) -> *mut u8 {
        while self.remaining_bytes.get() < size {
            self.add_chunk();
        }
        self.remaining_bytes.update(|remaining| remaining - size);
        self.bump_pointer.replace(self.bump_pointer.get().wrapping_add(size))
    }

    #[cold]
    fn add_chunk(&self) {
        let size = self.chunk_size.replace((2 * self.chunk_size.get()).min(HUGE_PAGE_SIZE));
        let align = if size == HUGE_PAGE_SIZE { HUGE_PAGE_SIZE } else { SIZE_GRANULARITY };
        // SAFETY: `align` is a power of two, and `size` is a multiple of it. `CheckedAllocator`
        // never returns null.
        self.bump_pointer
            .set(unsafe { CheckedAllocator.alloc(Layout::from_size_align_unchecked(size, align)) });
        if size == HUGE_PAGE_SIZE {
            advise_huge_pages(self.bump_pointer.get() as usize, size);
        }
        self.remaining_bytes.set(size);
    }
}

// SAFETY: a pooled block has the size and alignment for every layout of its class, and is on a free
// list only between `dealloc` and `alloc`. All other requests are forwarded to `CheckedAllocator`
// unchanged.
unsafe impl GlobalAlloc for PooledAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match find_size_class(layout.size(), layout.align()) {
            Some(class) => POOL.with(|pool| pool.alloc_block(class)),
            // SAFETY: guaranteed by the caller. `CheckedAllocator` takes its blocks from `malloc`.
            None => unsafe {
                advise_huge_pages_if_large(CheckedAllocator.alloc(layout), layout.size())
            },
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller transfers ownership of `block`, and a pooled block can hold a link.
        unsafe {
            match find_size_class(layout.size(), layout.align()) {
                Some((class, _)) => {
                    let next = POOL.with(|pool| pool.free_lists[class].replace(block));
                    block.cast::<*mut u8>().write(next);
                }
                None => CheckedAllocator.dealloc(block, layout),
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: guaranteed by the caller. The new block has at least `layout.size()` bytes.
        unsafe {
            if find_size_class(layout.size(), layout.align()).is_none() {
                return CheckedAllocator.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            block.write_bytes(0, layout.size());
            block
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller guarantees a valid new layout, and both blocks cover the bytes copied.
        unsafe {
            match [layout.size(), size].map(|size| find_size_class(size, layout.align())) {
                [None, None] => {
                    advise_huge_pages_if_large(CheckedAllocator.realloc(block, layout, size), size)
                }
                [old, new] if old == new => block,
                _ => {
                    let new_block =
                        self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    new_block.copy_from_nonoverlapping(block, layout.size().min(size));
                    self.dealloc(block, layout);
                    new_block
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[global_allocator]
    static ALLOCATOR: PooledAllocator = PooledAllocator;

    #[test]
    fn each_size_class_has_one_aligned_block_size() {
        let mut sizes = [None; SIZE_CLASS_COUNT];
        for size in 1..=MAX_POOLED_SIZE {
            let (class, rounded) = round_to_size_class(size);
            assert!(rounded >= size && rounded % SIZE_GRANULARITY == 0);
            assert_eq!(*sizes[class].get_or_insert(rounded), rounded);
        }
    }

    #[test]
    fn realloc_preserves_content_across_size_classes() {
        let create_block = |size: usize| vec![size as u8; size];
        let mut blocks: Vec<Vec<u8>> =
            (0..8000).map(|n| create_block(n % (3 * MAX_LINEAR_SIZE))).collect();
        for (index, block) in blocks.iter_mut().enumerate() {
            let size = index % (3 * MAX_LINEAR_SIZE);
            block.reserve_exact(index % 50);
            block.truncate(size - size / 3);
            block.shrink_to_fit();
            assert!(vec![0u8; size].iter().all(|&byte| byte == 0));
        }
        for (index, block) in blocks.iter().enumerate() {
            let size = index % (3 * MAX_LINEAR_SIZE);
            assert_eq!(block[..], create_block(size)[..size - size / 3]);
        }
    }
}
