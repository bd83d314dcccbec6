//! Allocates the pages that back the size-class free lists.
//!
//! Pages are carved from chunks that come from `malloc` and return to it, so memory released by
//! small objects can serve large blocks, and vice versa.

use super::{HUGE_PAGE_SIZE, advise_huge_pages};

pub const PAGE_SIZE: usize = 8 << 10;
/// One page less than a huge page, so `malloc`'s header fits before the next aligned chunk.
const CHUNK_SIZE: usize = HUGE_PAGE_SIZE - PAGE_SIZE;
const PAGES_PER_CHUNK: usize = CHUNK_SIZE / PAGE_SIZE;
/// The number of empty pages retained for the next allocation peak.
const RETAINED_PAGE_COUNT: usize = 8 * PAGES_PER_CHUNK;

/// Invariant: each page of each chunk is in exactly one of the two lists of addresses.
#[derive(Default)]
pub struct PageAllocator {
    used_pages: Vec<usize>,
    /// The last page is allocated first.
    empty_pages: Vec<usize>,
    has_allocated_chunk: bool,
}

impl PageAllocator {
    pub fn used_pages(&self) -> &[usize] {
        &self.used_pages
    }

    /// Returns the address of an uninitialised page, or `None` if memory is exhausted.
    pub fn alloc_page(&mut self) -> Option<usize> {
        if self.empty_pages.is_empty() {
            self.add_chunk();
        }
        let page = self.empty_pages.pop()?;
        self.used_pages.push(page);
        Some(page)
    }

    /// Frees each used page for which `is_empty` returns `true`.
    pub fn free_pages_if(&mut self, mut is_empty: impl FnMut(usize) -> bool) {
        self.empty_pages.extend(self.used_pages.extract_if(.., |&mut page| is_empty(page)));
        self.free_surplus_chunks(RETAINED_PAGE_COUNT);
    }

    /// Adds the pages of a new chunk, or none if memory is exhausted.
    fn add_chunk(&mut self) {
        let mut block = std::ptr::null_mut();
        // SAFETY: the alignment is a power of two.
        if unsafe { libc::posix_memalign(&mut block, HUGE_PAGE_SIZE, CHUNK_SIZE) } != 0 {
            return;
        }
        let chunk = block as usize;
        // Skip the first chunk, so that a small program avoids zeroing a whole huge page.
        if std::mem::replace(&mut self.has_allocated_chunk, true) {
            advise_huge_pages(chunk, HUGE_PAGE_SIZE);
        }
        self.empty_pages.extend((chunk..chunk + CHUNK_SIZE).step_by(PAGE_SIZE).rev());
    }

    /// Sorts the empty pages, and frees fully empty chunks while `retained_count` pages remain.
    fn free_surplus_chunks(&mut self, retained_count: usize) {
        self.empty_pages.sort_unstable_by(|a, b| b.cmp(a));
        let mut surplus = self.empty_pages.len().saturating_sub(retained_count);
        let mut retained_pages = Vec::new();
        for pages in self.empty_pages.chunk_by(|a, b| a / HUGE_PAGE_SIZE == b / HUGE_PAGE_SIZE) {
            if pages.len() == PAGES_PER_CHUNK && surplus >= PAGES_PER_CHUNK {
                surplus -= PAGES_PER_CHUNK;
                // SAFETY: the lowest page starts a chunk from `add_chunk`, none of which is in use.
                unsafe { libc::free(pages[PAGES_PER_CHUNK - 1] as *mut _) };
            } else {
                retained_pages.extend_from_slice(pages);
            }
        }
        self.empty_pages = retained_pages;
    }
}

impl Drop for PageAllocator {
    fn drop(&mut self) {
        self.empty_pages.append(&mut self.used_pages);
        self.free_surplus_chunks(0);
    }
}
