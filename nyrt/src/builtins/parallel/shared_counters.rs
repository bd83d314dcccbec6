//! Atomic counters that a process shares with its forks.

use std::io;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;

pub struct SharedCounters(NonNull<[AtomicUsize]>);

impl SharedCounters {
    /// Each of the `count` counters starts at 0. `count` is not 0.
    pub fn new(count: usize) -> io::Result<SharedCounters> {
        let (protection, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping overlaps no existing memory.
        let start = unsafe {
            libc::mmap(std::ptr::null_mut(), count * size_of::<usize>(), protection, flags, -1, 0)
        };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        Ok(SharedCounters(NonNull::slice_from_raw_parts(
            start.ok_or_else(io::Error::last_os_error)?,
            count,
        )))
    }
}

impl Deref for SharedCounters {
    type Target = [AtomicUsize];

    fn deref(&self) -> &[AtomicUsize] {
        // SAFETY: the mapping is zeroed and aligned, and lives as long as `self`.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for SharedCounters {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` created.
        unsafe { libc::munmap(self.0.as_ptr().cast(), size_of_val::<[AtomicUsize]>(self)) };
    }
}
