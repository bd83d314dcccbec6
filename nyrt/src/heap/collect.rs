//! The cycle collector: trial deletion over the young pages, or over the whole heap.
//!
//! The *candidates* are the objects in the examined pages whose class may be part of a cycle. After
//! subtracting the references that they hold, a candidate's reference count is positive only if it
//! has an external reference: from the stack, a static box, an acyclic object or an object that is
//! not examined. Every candidate unreachable from those is garbage. Any set of pages can therefore
//! be collected alone, with no root set and no write barrier.
//!
//! Each of the three passes visits the pages in address order. The reference counts of strings are
//! never subtracted, so a container may omit strings when it is traced.

use super::children::for_each_child;
use super::pages::{self, Cells, PageRef, Pool};
use super::{free, free_object, gc_trigger, large};
use crate::layout::{ClassId, GC_CANDIDATE, GC_UNREACHED, HAS_NATIVE_PAYLOAD, Header};
use crate::process::exit_out_of_memory;
use crate::state::{get_metadata, get_pointer_map};

/// The number of pages between the one that is traced and the one that is prefetched.
const PREFETCH_DISTANCE: usize = 6;
/// The number of pages that are swept before their freed buffers are parked, while still in cache.
const SWEEP_BATCH_LEN: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Generation {
    /// The pages that have served allocations since memory was last reclaimed.
    Young,
    All,
}

pub struct CollectionReport {
    /// The number of candidates, plus the number of references that they hold.
    pub traced_count: usize,
    pub garbage_count: usize,
}

/// Collects until a fixed point, because garbage may hold other cycles through acyclic objects.
pub fn collect_all_cycles() {
    while collect_cycles(Generation::All).garbage_count != 0 {}
}

/// Frees the garbage cycles that lie entirely in `generation`.
pub fn collect_cycles(generation: Generation) -> CollectionReport {
    pages::park_free_cells();
    let pages = pages::list_object_pages(generation == Generation::Young);
    let mut large_objects = Vec::new();
    if generation == Generation::All {
        large::for_each_object(&mut |object| push_object(&mut large_objects, object));
    }
    let mut collector = Collector {
        containers_may_cycle: get_metadata().arrays_may_cycle,
        traced_count: 0,
        unreached_count: 0,
        worklist: Vec::new(),
    };
    // SAFETY: allocated objects are initialised whenever a collection can start, and parked cells
    // have the class `NULL` and no `GC_CANDIDATE` flag.
    unsafe {
        let pages = filter_pages(&pages, |cells| collector.subtract_references(cells));
        collector.subtract_references(large_objects.iter().copied());
        let pages = filter_pages(&pages, |cells| collector.mark_reachable(cells));
        collector.mark_reachable(large_objects.iter().copied());
        if collector.unreached_count != 0 {
            free_unreached(&pages, large_objects);
        }
    }
    pages::park_free_cells();
    CollectionReport {
        traced_count: collector.traced_count,
        garbage_count: collector.unreached_count,
    }
}

/// Returns the page to prefetch during a visit of `pages[index]`. Most references lead to a page
/// that was allocated at about the same time.
fn select_prefetched_page(pages: &[PageRef], index: usize) -> PageRef {
    pages[(index + PREFETCH_DISTANCE).min(pages.len() - 1)]
}

/// Returns the pages for whose cells `visit` returns `true`.
///
/// # Safety
/// The pages are in use.
unsafe fn filter_pages(pages: &[PageRef], mut visit: impl FnMut(Cells) -> bool) -> Vec<PageRef> {
    let is_selected = |&index: &usize| {
        // SAFETY: guaranteed by the caller.
        visit(
            unsafe { pages[index].iter_cells() }.prefetching(select_prefetched_page(pages, index)),
        )
    };
    (0..pages.len()).filter(is_selected).map(|index| pages[index]).collect()
}

#[inline(always)]
fn push_object(list: &mut Vec<*mut Header>, object: *mut Header) {
    list.try_reserve(1).unwrap_or_else(|_| exit_out_of_memory());
    list.push(object);
}

/// Returns the amount by which trial deletion changes the reference count of `child`.
#[inline(always)]
unsafe fn get_reference_weight(child: *mut Header) -> u32 {
    // SAFETY: the caller passes an allocated object.
    u32::from(unsafe { (*child).class } != ClassId::STRING)
}

struct Collector {
    containers_may_cycle: bool,
    traced_count: usize,
    /// The number of objects that have the flag `GC_UNREACHED`.
    unreached_count: usize,
    worklist: Vec<*mut Header>,
}

impl Collector {
    #[inline(always)]
    unsafe fn may_cycle(&self, cell: *mut Header) -> bool {
        // SAFETY: the class in the header determines the layout.
        unsafe {
            match (*cell).class {
                class if class >= ClassId::FIRST_USER => get_pointer_map(class).may_cycle,
                ClassId::NULL | ClassId::STRING | ClassId::WEAK => false,
                _ => self.containers_may_cycle,
            }
        }
    }

    /// Flags the candidates in `cells`, and subtracts the references that they hold. Returns `true`
    /// if there is a candidate.
    #[inline(never)]
    unsafe fn subtract_references(&mut self, cells: impl Iterator<Item = *mut Header>) -> bool {
        let mut traced_count = 0;
        // SAFETY: each candidate and its children are allocated.
        unsafe {
            for candidate in cells.filter(|&cell| self.may_cycle(cell)) {
                (*candidate).flags |= GC_CANDIDATE;
                traced_count += 1;
                for_each_child(candidate, |child| {
                    (*child).count -= get_reference_weight(child);
                    traced_count += 1;
                });
            }
        }
        self.traced_count += traced_count;
        traced_count != 0
    }

    /// Restores the references that the reachable candidates in `cells` hold, and flags the others
    /// as unreached. Returns `true` if it flagged any.
    ///
    /// A restored reference makes a later candidate reachable by the time it is visited. Only a
    /// reference to an earlier, unreached one needs the worklist.
    #[inline(never)]
    unsafe fn mark_reachable(&mut self, cells: impl Iterator<Item = *mut Header>) -> bool {
        let (mut flagged_count, mut unflagged_count) = (0, 0);
        // SAFETY: each candidate and its children are allocated.
        unsafe {
            for candidate in cells.filter(|&cell| (*cell).flags & GC_CANDIDATE != 0) {
                if (*candidate).count == 0 {
                    (*candidate).flags ^= GC_CANDIDATE | GC_UNREACHED;
                    flagged_count += 1;
                    continue;
                }
                (*candidate).flags &= !GC_CANDIDATE;
                let mut next = Some(candidate);
                while let Some(object) = next {
                    for_each_child(object, |child| {
                        (*child).count += get_reference_weight(child);
                        if (*child).flags & GC_UNREACHED != 0 {
                            (*child).flags &= !GC_UNREACHED;
                            unflagged_count += 1;
                            push_object(&mut self.worklist, child);
                        }
                    });
                    next = self.worklist.pop();
                }
            }
        }
        self.unreached_count = self.unreached_count + flagged_count - unflagged_count;
        flagged_count != 0
    }
}

/// Frees the unreached objects, and then the other objects that only they held.
///
/// A freed cell keeps the flag `GC_UNREACHED`, which tells its other holders to ignore it.
#[inline(never)]
unsafe fn free_unreached(pages: &[PageRef], mut postponed: Vec<*mut Header>) {
    // SAFETY: only garbage refers to garbage. No page is released, and no other object except a
    // string is freed, until every subtracted reference has been visited.
    unsafe {
        let release_subtracted = |child: *mut Header| {
            if (*child).class == ClassId::STRING {
                free::release(child);
            } else if (*child).count | u32::from((*child).flags & GC_UNREACHED) == 0 {
                free::defer_release(child);
            }
        };
        postponed.retain(|&object| (*object).flags & GC_UNREACHED != 0);
        let mut parked_bytes = 0;
        for (index, page) in pages.iter().enumerate() {
            if index % SWEEP_BATCH_LEN == 0 {
                Pool::Buffers.park_free_cells();
            }
            parked_bytes += page.park_cells_if(select_prefetched_page(pages, index), |cell| {
                let (class, flags) = ((*cell).class, (*cell).flags);
                if flags & GC_UNREACHED == 0 || class == ClassId::NULL {
                    return false;
                }
                let is_native = flags & HAS_NATIVE_PAYLOAD != 0
                    || (class < ClassId::FIRST_USER
                        && !matches!(class, ClassId::ARRAY | ClassId::MAP));
                if is_native {
                    push_object(&mut postponed, cell);
                } else {
                    free::dispose_object(cell, release_subtracted);
                }
                !is_native
            });
        }
        gc_trigger::record_deallocation(parked_bytes);
        free_postponed(&postponed);
    }
    free::drain_deferred_releases();
}

/// Frees the garbage that is large or has a native payload. A large object's header does not
/// outlive it, and dropping a payload may free any object, which needs exact reference counts.
unsafe fn free_postponed(objects: &[*mut Header]) {
    // SAFETY: the objects are garbage, and all are disposed of before any is freed.
    unsafe {
        let is_garbage = |child: *mut Header| (*child).flags & GC_UNREACHED != 0;
        for &object in objects {
            for_each_child(object, |child| {
                if !is_garbage(child) {
                    (*child).count += get_reference_weight(child);
                }
            });
        }
        let release = |child: *mut Header| {
            if !is_garbage(child) {
                free::release(child);
            }
        };
        let sizes: Vec<_> =
            objects.iter().map(|&object| free::dispose_object(object, release)).collect();
        objects.iter().zip(sizes).for_each(|(&object, size)| free_object(object, size));
    }
}
