//! Raw memory from the operating system and `malloc`.

mod page_allocator;

pub use page_allocator::{PAGE_SIZE, PageAllocator};

pub const HUGE_PAGE_SIZE: usize = 2 << 20;

/// Starts loading the cache line of `address`, which need not be valid.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    cfg_select! {
        // SAFETY: SSE is part of x86-64, and a prefetch never faults.
        target_arch = "x86_64" => unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(address.cast())
        },
        _ => _ = address,
    }
}

/// Requests transparent huge pages, which save a large heap most page faults and TLB misses.
pub fn advise_huge_pages(start: usize, len: usize) {
    // SAFETY: this advice changes no contents, and the kernel may ignore or reject it.
    unsafe {
        let page_offset = start % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::madvise((start - page_offset) as *mut _, page_offset + len, libc::MADV_HUGEPAGE);
    }
}

/// Requests huge pages for `block` if its `size` spans at least two. Returns `block`.
///
/// # Safety
/// `block` was allocated by `malloc`.
pub unsafe fn advise_huge_pages_if_large(block: *mut u8, size: usize) -> *mut u8 {
    if size >= 2 * HUGE_PAGE_SIZE {
        // Advise the whole block, because `realloc` cannot remap a range with mixed advice.
        // SAFETY: guaranteed by the caller.
        advise_huge_pages(block as usize, unsafe { libc::malloc_usable_size(block.cast()) });
    }
    block
}

/// Tells valgrind that `range` of a stack may be written, although it is below the stack pointer that
/// valgrind last saw there. Outside valgrind, the instructions have no effect.
#[inline]
pub fn mark_addressable(range: &std::ops::Range<usize>) {
    const MAKE_MEM_UNDEFINED: usize = 0x4d43_0001;
    // A frame also owns the red zone of the System V ABI.
    const RED_ZONE_SIZE: usize = 128;
    let start = range.start - if range.is_empty() { 0 } else { RED_ZONE_SIZE };
    let _request = [MAKE_MEM_UNDEFINED, start, range.end - start, 0, 0, 0];
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the rotations add up to 128 bits, so they leave `rdi` unchanged.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") &raw const _request, inout("rdx") 0usize => _, options(nostack),
        );
    }
}
