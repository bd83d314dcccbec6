//! Size-class free lists over aligned pages.
//!
//! A free cell is either on the free list of its size class, which compiled code uses, or *parked*
//! on a list of its page. Reclaiming memory parks all free cells, and a free list is refilled from
//! one page at a time. That identifies the empty pages, and the *young* pages that new objects are
//! in, at a constant cost per freed cell.
//!
//! Invariant: a page holds cells of one size and one pool. A free object cell has reference count
//! zero, and a parked one also has the class `NULL`. The collector therefore finds every object by
//! walking the pages, with no registration.

use super::gc_trigger;
use crate::layout::{ClassId, FREE_LIST_NEXT, Header};
use crate::memory::{PAGE_SIZE, prefetch};
use crate::process::exit_out_of_memory;
use crate::state::{FreeLists, get_state, ny_buffer_lists, ny_free_lists};
use std::cell::Cell;
use std::ptr::{NonNull, null_mut};

/// A page is reused once its cell count divided by this is parked. A fuller page would add more live
/// objects to the young generation than it has capacity for new ones.
const REUSABLE_FRACTION_DIVISOR: u16 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Pool {
    Objects,
    Buffers,
}

/// The header of a page. Its cells follow.
#[repr(C, align(16))]
struct Page {
    pool: Pool,
    is_young: bool,
    cell_size: u16,
    cell_count: u16,
    parked_count: u16,
    first_parked: *mut Header,
    /// The next reusable page of the same pool and size class.
    next_reusable: *mut Page,
}

#[inline]
fn next_link_address(cell: *mut Header) -> *mut *mut Header {
    cell.wrapping_byte_add(FREE_LIST_NEXT).cast()
}

#[inline]
fn size_in_words(size: usize) -> usize {
    size.div_ceil(8).max(2)
}

/// `list` is one of the runtime's free lists.
#[inline(always)]
pub fn pop_cell(list: &Cell<*mut Header>) -> Option<*mut Header> {
    let cell = Some(list.get()).filter(|cell| !cell.is_null())?;
    // SAFETY: each free cell links to the next.
    list.set(unsafe { *next_link_address(cell) });
    Some(cell)
}

/// # Safety
/// `cell` is unused, and belongs to the pool and size class of `list`.
#[inline(always)]
pub unsafe fn push_cell(list: &Cell<*mut Header>, cell: *mut Header) {
    // SAFETY: every cell is large enough for the link.
    unsafe { *next_link_address(cell) = list.replace(cell) };
}

impl Pool {
    #[inline]
    fn free_lists(self) -> &'static FreeLists {
        match self {
            Pool::Objects => &ny_free_lists,
            Pool::Buffers => &ny_buffer_lists,
        }
    }

    #[inline]
    pub fn alloc_cell(self, size: usize) -> *mut Header {
        loop {
            match self.try_pop_cell(size) {
                Some(cell) => return cell,
                None => self.refill_free_list(size_in_words(size)),
            }
        }
    }

    /// Pops a cell without making a call. Returns `None` if the free list is empty, which it always
    /// is when pooling is disabled.
    #[inline(always)]
    pub fn try_pop_cell(self, size: usize) -> Option<*mut Header> {
        pop_cell(&self.free_lists()[size_in_words(size)])
    }

    /// # Safety
    /// `cell` was allocated from this pool with `size`.
    #[inline]
    pub unsafe fn free_cell(self, cell: *mut Header, size: usize) {
        // SAFETY: `alloc_cell` accepted `size`, and every cell is large enough for the link.
        unsafe { push_cell(self.free_lists().get_unchecked(size_in_words(size)), cell) }
    }

    fn get_reusable_pages(self, word_count: usize) -> &'static Cell<*mut ()> {
        &get_state().heap.reusable_pages.0[self as usize][word_count]
    }

    /// Moves the parked cells of one page to the free list for `word_count`, which is empty.
    #[cold]
    fn refill_free_list(self, word_count: usize) {
        gc_trigger::reclaim_if_needed(PAGE_SIZE);
        let reusable_pages = self.get_reusable_pages(word_count);
        // SAFETY: reusable pages are in use, and nothing else refers to their headers now.
        unsafe {
            let mut page = reusable_pages.get().cast::<Page>();
            if page.is_null() {
                page = self.create_page(word_count * 8);
            }
            let page = &mut *page;
            reusable_pages.set(page.next_reusable.cast());
            page.is_young = true;
            self.free_lists()[word_count].set(std::mem::take(&mut page.first_parked));
            let cell_count = usize::from(std::mem::take(&mut page.parked_count));
            gc_trigger::record_allocation(cell_count * word_count * 8);
        }
    }

    /// Moves every cell on a free list of this pool to the parked list of its page.
    pub fn park_free_cells(self) {
        let get_page = |cell: *mut Header| (cell as usize & !(PAGE_SIZE - 1)) as *mut Page;
        let mut parked_bytes = 0;
        for list in self.free_lists() {
            let mut cell = list.replace(null_mut());
            while !cell.is_null() {
                let (page, first, mut cell_count) = (get_page(cell), cell, 0);
                // SAFETY: free cells lie in used pages, and link to free cells.
                unsafe {
                    // Consecutive cells of one page move as a whole.
                    let last = loop {
                        cell.cast::<u64>().write(0);
                        cell_count += 1;
                        let last = cell;
                        cell = *next_link_address(cell);
                        if get_page(cell) != page {
                            break last;
                        }
                    };
                    *next_link_address(last) = (*page).first_parked;
                    parked_bytes += PageRef(page).add_parked_cells(first, cell_count);
                }
            }
        }
        gc_trigger::record_deallocation(parked_bytes);
    }

    /// Returns a new page whose cells of `cell_size` bytes are all parked, in address order.
    fn create_page(self, cell_size: usize) -> *mut Page {
        let page = get_state().heap.pages.borrow_mut().alloc_page();
        let page = page.unwrap_or_else(|| exit_out_of_memory()) as *mut Page;
        let cell_count = ((PAGE_SIZE - size_of::<Page>()) / cell_size) as u16;
        // SAFETY: the page is unused, and the cells lie inside it.
        unsafe {
            page.write(Page {
                pool: self,
                is_young: false,
                cell_size: cell_size as u16,
                cell_count,
                parked_count: cell_count,
                first_parked: page.add(1).cast(),
                next_reusable: null_mut(),
            });
            let mut last = null_mut();
            for cell in PageRef(page).iter_cells() {
                cell.cast::<u64>().write(0);
                *next_link_address(cell) = cell.wrapping_byte_add(cell_size);
                last = cell;
            }
            *next_link_address(last) = null_mut();
        }
        page
    }
}

/// An iterator over the cells of a page, in address order.
pub struct Cells {
    next: *mut Header,
    end: *mut Header,
    cell_size: usize,
    prefetch_offset: usize,
}

impl Cells {
    /// Makes each step prefetch the corresponding address of `page`.
    pub fn prefetching(self, page: PageRef) -> Cells {
        let prefetch_offset = page.0.addr().wrapping_sub(self.next.addr() & !(PAGE_SIZE - 1));
        Cells { prefetch_offset, ..self }
    }
}

impl Iterator for Cells {
    type Item = *mut Header;

    #[inline(always)]
    fn next(&mut self) -> Option<*mut Header> {
        let cell = Some(self.next).filter(|&cell| cell != self.end)?;
        prefetch(cell.wrapping_byte_add(self.prefetch_offset).cast());
        self.next = cell.wrapping_byte_add(self.cell_size);
        Some(cell)
    }
}

/// A page that is in use. It is valid until the next [`release_empty_pages`].
#[derive(Clone, Copy)]
pub struct PageRef(*mut Page);

impl PageRef {
    /// # Safety
    /// The page is still in use.
    #[inline(always)]
    pub unsafe fn iter_cells(self) -> Cells {
        // SAFETY: guaranteed by the caller.
        let Page { cell_size, cell_count, .. } = unsafe { self.0.read() };
        let first = self.0.wrapping_add(1).cast::<Header>();
        let cell_size = usize::from(cell_size);
        let end = first.wrapping_byte_add(usize::from(cell_count) * cell_size);
        Cells { next: first, end, cell_size, prefetch_offset: 0 }
    }

    /// Parks each cell for which `is_dead` returns `true`, and returns their total size in bytes.
    ///
    /// # Safety
    /// This is an object page that is still in use. `is_dead` accepts only allocated cells with
    /// reference count zero, and parks no cell itself.
    #[inline(always)]
    pub unsafe fn park_cells_if(
        self,
        prefetched_page: PageRef,
        mut is_dead: impl FnMut(*mut Header) -> bool,
    ) -> usize {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let (mut first, mut cell_count) = (null_mut(), 0);
            let mut link = &raw mut first;
            for cell in self.iter_cells().prefetching(prefetched_page) {
                if is_dead(cell) {
                    (*cell).class = ClassId::NULL;
                    *std::mem::replace(&mut link, next_link_address(cell)) = cell;
                    cell_count += 1;
                }
            }
            *link = (*self.0).first_parked;
            self.add_parked_cells(first, cell_count)
        }
    }

    /// Makes `first` the head of the parked list, which has gained `cell_count` cells. Returns
    /// their total size in bytes.
    #[inline(always)]
    unsafe fn add_parked_cells(self, first: *mut Header, cell_count: u16) -> usize {
        // SAFETY: the page is in use, and nothing else refers to its header now.
        let page = unsafe { &mut *self.0 };
        page.first_parked = first;
        page.parked_count += cell_count;
        usize::from(cell_count) * usize::from(page.cell_size)
    }
}

/// Returns the pages of the object pool, or with `only_young` those that have refilled a free list
/// since the last [`release_empty_pages`].
pub fn list_object_pages(only_young: bool) -> Vec<PageRef> {
    let allocator = get_state().heap.pages.borrow();
    let pages = allocator.used_pages().iter().map(|&page| PageRef(page as *mut Page));
    // SAFETY: each used page starts with a header.
    let is_selected = |page: &PageRef| unsafe {
        (*page.0).pool == Pool::Objects && ((*page.0).is_young || !only_young)
    };
    pages.filter(is_selected).collect()
}

pub fn for_each_object(visit: &mut impl FnMut(*mut Header)) {
    for page in list_object_pages(false) {
        // SAFETY: every cell of an object page starts with a header.
        unsafe { page.iter_cells().filter(|&cell| (*cell).count != 0).for_each(&mut *visit) }
    }
}

/// Returns `true` if some object free list starts with many cells, most of them on different pages.
pub fn has_scattered_free_list() -> bool {
    const SAMPLE_LEN: usize = 128;
    Pool::Objects.free_lists().iter().any(|list| {
        // SAFETY: each free cell links to the next.
        let get_next =
            |&cell: &NonNull<Header>| NonNull::new(unsafe { *next_link_address(cell.as_ptr()) });
        let cells = std::iter::successors(NonNull::new(list.get()), get_next).take(SAMPLE_LEN);
        let mut previous_page = 0;
        let starts_page = |cell: &NonNull<Header>| {
            let page = cell.addr().get() / PAGE_SIZE;
            std::mem::replace(&mut previous_page, page) != page
        };
        cells.filter(starts_page).count() > SAMPLE_LEN * 3 / 4
    })
}

/// Moves every cell on a free list to the parked list of its page.
pub fn park_free_cells() {
    Pool::Objects.park_free_cells();
    Pool::Buffers.park_free_cells();
}

/// Returns the pages whose cells are all parked to the page allocator, lists those that can refill
/// a free list, and makes every page old.
pub fn release_empty_pages() {
    let heap = &get_state().heap;
    heap.reusable_pages.0.as_flattened().iter().for_each(|list| list.set(null_mut()));
    heap.pages.borrow_mut().free_pages_if(|address| {
        // SAFETY: each used page starts with a header, to which nothing else refers now.
        let page = unsafe { &mut *(address as *mut Page) };
        page.is_young = false;
        let is_empty = page.parked_count == page.cell_count;
        if !is_empty && page.parked_count >= page.cell_count.div_ceil(REUSABLE_FRACTION_DIVISOR) {
            let list = page.pool.get_reusable_pages(size_in_words(page.cell_size.into()));
            page.next_reusable = list.replace(address as *mut ()).cast();
        }
        is_empty
    });
}
