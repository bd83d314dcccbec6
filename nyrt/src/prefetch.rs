//! Cache prefetch hints.
//!
//! The IR of a large program exceeds the cache, and a traversal that follows its pointers waits for
//! one miss at a time. Requesting a function's memory first overlaps those misses.

const CACHE_LINE_SIZE: usize = 64;
/// Prefetching more than this could evict the first lines before they are used.
const MAX_PREFETCH_BYTES: usize = 32 << 10;

/// Requests the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch_line(address: *const u8) {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: every x86-64 processor has SSE, and a prefetch never faults.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
        }
        _ => {
            let _ = address;
        }
    }
}

/// Requests the `len` bytes at `start`, which need not be valid.
#[inline]
pub fn prefetch_bytes(start: *const u8, len: usize) {
    let mut offset = 0;
    while offset < len.min(MAX_PREFETCH_BYTES) {
        prefetch_line(start.wrapping_add(offset));
        offset += CACHE_LINE_SIZE;
    }
}

#[inline]
pub fn prefetch_slice<T>(items: &[T]) {
    prefetch_bytes(items.as_ptr().cast(), size_of_val(items));
}
