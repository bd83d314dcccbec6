//! Executable memory.
//!
//! Invariant: a page is never writable and executable at once. Each batch has a mapping of its own,
//! which is filled, then made executable, and never changed again.

use std::io;

use memmap2::{Mmap, MmapMut};

use crate::request::{CodeAddress, EntryPoint};

/// The machine code of one request. Code may run only while its batch is alive.
pub struct CompiledBatch {
    /// Each entry point, with its address and its size in bytes.
    pub entry_points: Vec<(EntryPoint, CodeAddress, usize)>,
    pub _code: Mmap,
    /// The inline caches and tables that the code refers to.
    pub _data: Vec<Vec<u64>>,
}

/// Returns an executable, read-only copy of `code`, which must not be empty.
pub fn map_executable(code: &[u8]) -> io::Result<Mmap> {
    let mut mapping = MmapMut::map_anon(code.len())?;
    mapping.copy_from_slice(code);
    #[cfg(target_arch = "aarch64")]
    {
        unsafe extern "C" {
            fn __clear_cache(start: *mut u8, end: *mut u8);
        }
        let range = mapping.as_mut_ptr_range();
        // SAFETY: this only flushes the caches for a range that is mapped.
        unsafe { __clear_cache(range.start, range.end) };
    }
    mapping.make_exec()
}
