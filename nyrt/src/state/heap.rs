//! The state of the heap.

use crate::layout::{Header, MAX_SMALL_SIZE, SIZE_CLASS_COUNT};
use crate::memory::PageAllocator;
use crate::side_table::SideTable;
use std::cell::{Cell, RefCell, UnsafeCell};

/// Precedes each large object, and links it into a doubly linked list.
pub struct LargeObjectHeader {
    pub previous: *mut LargeObjectHeader,
    pub next: *mut LargeObjectHeader,
    /// The size of the block in bytes, including this header.
    pub size: usize,
}

/// For each pool and size class, the first page that can refill the free list, or null.
pub struct ReusablePages(pub [[Cell<*mut ()>; SIZE_CLASS_COUNT]; 2]);

impl Default for ReusablePages {
    fn default() -> ReusablePages {
        ReusablePages([const { [const { Cell::new(std::ptr::null_mut()) }; _] }; _])
    }
}

#[derive(Default)]
pub struct HeapState {
    /// The size in bytes of the largest pooled block; 0 when pooling is disabled.
    pub max_pooled_size: usize,
    pub pages: RefCell<PageAllocator>,
    pub reusable_pages: ReusablePages,
    pub first_large_object: Cell<*mut LargeObjectHeader>,
    /// References whose release was deferred to bound the recursion depth.
    pub deferred_releases: UnsafeCell<Vec<*mut Header>>,
    /// The bytes in cells that are not parked, large blocks and external allocations.
    pub footprint: Cell<usize>,
    /// The footprint above which the next allocation reclaims memory.
    pub reclaim_threshold: Cell<usize>,
    /// The footprint above which reclaiming also collects cycles; `None` if no cycle can form.
    pub collection_threshold: Cell<Option<usize>>,
    /// The number of reclamations that skip the young collection, in total and still to come.
    pub young_delay: Cell<u32>,
    pub remaining_young_delay: Cell<u32>,
    /// The bytes that young collections have freed since the last full one.
    pub young_freed_bytes: Cell<usize>,
    /// Maps each box that has a weak reference to that reference.
    pub weak_references: RefCell<SideTable<*mut Header, *mut Header>>,
    /// The head of the list of live `MapCursor`s, or null.
    pub newest_map_cursor: Cell<*const ()>,
    /// The memory of immortal objects, which are accessed through `Vec::as_mut_ptr`.
    pub immortal_blocks: RefCell<Vec<Vec<u64>>>,
}

impl HeapState {
    pub(super) fn new(is_pooling_enabled: bool) -> HeapState {
        let max_pooled_size = if is_pooling_enabled { MAX_SMALL_SIZE } else { 0 };
        HeapState { max_pooled_size, ..HeapState::default() }
    }
}
