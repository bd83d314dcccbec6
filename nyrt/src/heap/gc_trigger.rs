//! Computes the heap-size thresholds that trigger empty-page reclamation and cycle collection.
//!
//! Empty pages are reclaimed each time the heap grows by an eighth, so that memory freed in one
//! size class can serve the others. The whole heap is searched for cycles when it has at least
//! doubled, and later if that was unproductive. Each reclamation also collects the young pages
//! while that is productive, and at exponentially longer intervals otherwise. Short-lived cycles
//! therefore never make the heap double, so old data is rarely traced. The cost of each step is
//! linear in the bytes allocated.

use super::collect::{Generation, collect_cycles};
use super::pages;
use crate::memory::PAGE_SIZE;
use crate::state::{HeapState, get_state};
use std::cell::Cell;

/// The minimum growth between two reclamations. The garbage of one interval still fits in cache.
const MIN_GROWTH_BYTES: usize = 3 << 20;
/// The minimum growth after a productive full collection, whose interval should fit in the L2 cache.
const MIN_PRODUCTIVE_GROWTH_BYTES: usize = 512 << 10;
/// The growth, beyond doubling, that is allowed after an unproductive full collection: the live
/// size, within these bounds.
const MIN_BACKOFF_BYTES: usize = 28 << 20;
const MAX_BACKOFF_BYTES: usize = 64 << 20;
/// The maximum number of reclamations between two young collections.
const MAX_YOUNG_DELAY: u32 = 16;
/// Old garbage is collected at the latest when young collections have freed this many times the
/// size of the heap.
const MAX_YOUNG_TURNOVER: usize = 8;
/// A collection is productive if it frees this many bytes for each object or reference traced.
const MIN_BYTES_FREED_PER_TRACE: usize = 2;
/// The growth, beyond doubling, that is allowed after a productive full collection: the live size, up
/// to this bound.
const MAX_PRODUCTIVE_SLACK_BYTES: usize = 24 << 20;
/// The objects of a shorter array fit in the cache wherever they are.
const MIN_SCATTERING_LEN: usize = 4096;

/// Sets the initial thresholds. `may_cycle` is `false` if the program cannot create a cycle.
pub fn reset_thresholds(may_cycle: bool) {
    let heap = &get_state().heap;
    heap.collection_threshold.set(may_cycle.then_some(MIN_GROWTH_BYTES));
    heap.reclaim_threshold.set(MIN_GROWTH_BYTES);
}

#[inline]
pub fn record_allocation(size: usize) {
    get_state().heap.footprint.update(|footprint| footprint + size);
}

#[inline]
pub fn record_deallocation(size: usize) {
    let HeapState { footprint, reclaim_threshold, collection_threshold, .. } = &get_state().heap;
    footprint.update(|footprint| footprint - size);
    // Lower the thresholds as the heap shrinks, or garbage would refill it to its former size.
    let max_threshold = 4 * footprint.get() + MIN_BACKOFF_BYTES;
    if collection_threshold.get().is_some_and(|threshold| threshold > max_threshold) {
        collection_threshold.set(Some(max_threshold));
        reclaim_threshold.update(|threshold| threshold.min(max_threshold));
    }
}

/// Freeing the elements of a sorted or shuffled array leaves the free lists in random order, and
/// each later allocation would miss the cache. Makes the next allocation reclaim memory in that case,
/// which groups the free cells by page.
#[inline]
pub fn record_freed_array(len: usize) {
    #[cold]
    fn regroup_free_cells(len: usize) {
        let heap = &get_state().heap;
        // Reclaiming visits every page.
        if len >= heap.footprint.get() / PAGE_SIZE && pages::has_scattered_free_list() {
            pages::park_free_cells();
            heap.reclaim_threshold.set(0);
        }
    }
    if len >= MIN_SCATTERING_LEN {
        regroup_free_cells(len);
    }
}

/// Reclaims memory if allocating `requested_size` more bytes would exceed the threshold.
#[inline]
pub fn reclaim_if_needed(requested_size: usize) {
    let heap = &get_state().heap;
    if heap.footprint.get().saturating_add(requested_size) > heap.reclaim_threshold.get() {
        reclaim_memory(requested_size);
    }
}

#[cold]
fn reclaim_memory(requested_size: usize) {
    let heap = &get_state().heap;
    let get_footprint = || heap.footprint.get().saturating_add(requested_size);
    let get_interval = || (get_footprint() / 8).max(MIN_GROWTH_BYTES);
    pages::park_free_cells();
    let mut max_interval = usize::MAX;
    if let Some(threshold) = heap.collection_threshold.get() {
        // Collect at the reclamation that is nearest to the threshold.
        let is_due = || get_footprint().saturating_add(get_interval() / 2) > threshold;
        let is_overdue = heap.young_freed_bytes.get() / MAX_YOUNG_TURNOVER > get_footprint();
        // With little old data, a full collection is as fast as a young one and frees more.
        if !is_overdue && threshold > 2 * MIN_GROWTH_BYTES {
            collect_young_if_due(heap);
        }
        if is_overdue || is_due() {
            let is_productive = run_collection(Generation::All) || is_overdue;
            schedule_young_collection(heap, is_productive);
            max_interval = compute_allowed_growth(get_footprint(), is_productive);
            heap.collection_threshold.set(Some(get_footprint().saturating_add(max_interval)));
        }
    }
    pages::release_empty_pages();
    heap.reclaim_threshold.set(get_footprint().saturating_add(get_interval().min(max_interval)));
}

/// Returns the growth in bytes from one full collection, which left `live_bytes`, to the next.
fn compute_allowed_growth(live_bytes: usize, was_productive: bool) -> usize {
    if was_productive {
        let small_growth = live_bytes.saturating_mul(4);
        let growth = live_bytes.saturating_add(live_bytes.min(MAX_PRODUCTIVE_SLACK_BYTES));
        return growth.max(small_growth.clamp(MIN_PRODUCTIVE_GROWTH_BYTES, MIN_GROWTH_BYTES));
    }
    // A program that has created few garbage cycles so far is unlikely to create many.
    live_bytes.saturating_add(live_bytes.clamp(MIN_BACKOFF_BYTES, MAX_BACKOFF_BYTES))
}

fn collect_young_if_due(heap: &HeapState) {
    match heap.remaining_young_delay.get().checked_sub(1) {
        Some(remaining_delay) => heap.remaining_young_delay.set(remaining_delay),
        None => schedule_young_collection(heap, run_collection(Generation::Young)),
    }
}

fn schedule_young_collection(heap: &HeapState, was_productive: bool) {
    let delay = (2 * heap.young_delay.get()).clamp(2, MAX_YOUNG_DELAY);
    heap.young_delay.set(if was_productive { 0 } else { delay });
    heap.remaining_young_delay.set(heap.young_delay.get());
}

/// Collects `generation`, and returns `true` if that was productive.
fn run_collection(generation: Generation) -> bool {
    let HeapState { footprint, young_freed_bytes, .. } = &get_state().heap;
    let old_footprint = footprint.get();
    let traced_count = collect_cycles(generation).traced_count;
    let freed_bytes = old_footprint.saturating_sub(footprint.get());
    young_freed_bytes
        .update(|total| if generation == Generation::All { 0 } else { total + freed_bytes });
    freed_bytes > traced_count * MIN_BYTES_FREED_PER_TRACE
}

/// Accounts for memory that a box owns outside the heap, so that garbage which holds such a box
/// triggers a collection as early as heap garbage of the same size.
#[derive(Default)]
pub struct ExternalAllocation(Cell<usize>);

impl ExternalAllocation {
    pub fn new(size: usize) -> ExternalAllocation {
        let allocation = ExternalAllocation::default();
        allocation.grow_to(size);
        allocation
    }

    /// Raises the recorded size to `size` bytes. Like an allocation, it may run the cycle collector.
    #[inline]
    pub fn grow_to(&self, size: usize) {
        if let Some(growth @ 1..) = size.checked_sub(self.0.get()) {
            reclaim_if_needed(growth);
            record_allocation(growth);
            self.0.set(size);
        }
    }
}

impl Drop for ExternalAllocation {
    fn drop(&mut self) {
        record_deallocation(self.0.get());
    }
}
