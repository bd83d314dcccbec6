//! A write buffer that is flushed when a signal terminates the process.
//!
//! Invariant: the first `length` bytes are initialised, and change only in a [`CriticalSection`].
//! Appending writes beyond them and then publishes the new length, so it needs no lock.

use crate::termination::{self, CriticalSection};
use std::cell::UnsafeCell;
use std::fs::File;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

const CAPACITY: usize = 32 << 10;

/// Every buffer, indexed by its descriptor. It is locked only in a critical section.
static REGISTRY: Mutex<Vec<Option<Arc<Storage>>>> = Mutex::new(Vec::new());

struct Storage {
    file: Arc<File>,
    length: AtomicUsize,
    bytes: Box<MaybeUninit<UnsafeCell<[u8; CAPACITY]>>>,
}

// SAFETY: only the `FileBuffer` writes to `bytes`, and never to those that another thread can read.
unsafe impl Sync for Storage {}

impl Storage {
    #[inline]
    fn as_mut_ptr(&self) -> *mut u8 {
        UnsafeCell::raw_get(self.bytes.as_ptr()).cast()
    }

    /// # Safety
    /// `length` is not reset during the call.
    unsafe fn write_to_file(&self) -> io::Result<()> {
        let length = self.length.load(Ordering::Acquire);
        // SAFETY: these bytes are initialised, and change only after `length` is reset.
        (&*self.file).write_all(unsafe { std::slice::from_raw_parts(self.as_mut_ptr(), length) })
    }
}

/// Dropping it discards the bytes that have not been flushed.
pub struct FileBuffer(Arc<Storage>);

impl FileBuffer {
    /// `file` must be a regular file, so that a write does not block, and have no other buffer.
    pub fn new(file: Arc<File>) -> FileBuffer {
        termination::FLUSH_HOOK.get_or_init(|| flush_before_termination);
        termination::install_handlers();
        let storage = Arc::new(Storage { file, length: 0.into(), bytes: Box::new_uninit() });
        set_registry_entry(&storage.file, Some(storage.clone()));
        FileBuffer(storage)
    }

    /// Returns `false`, and appends nothing, if `bytes` do not fit.
    #[inline]
    pub fn try_append(&mut self, bytes: &[u8]) -> bool {
        let length = self.0.length.load(Ordering::Relaxed);
        if bytes.len() > CAPACITY - length {
            return false;
        }
        // SAFETY: the range is within the capacity, and nothing reads beyond `length`.
        unsafe { self.0.as_mut_ptr().add(length).copy_from(bytes.as_ptr(), bytes.len()) };
        self.0.length.store(length + bytes.len(), Ordering::Release);
        true
    }

    /// Empties the buffer even on failure.
    pub fn flush(&mut self) -> io::Result<()> {
        let _section = CriticalSection::enter();
        // SAFETY: only this function resets `length`, and `self` is borrowed exclusively.
        let result = unsafe { self.0.write_to_file() };
        self.0.length.store(0, Ordering::Release);
        result
    }
}

impl Drop for FileBuffer {
    fn drop(&mut self) {
        set_registry_entry(&self.0.file, None);
    }
}

fn set_registry_entry(file: &File, entry: Option<Arc<Storage>>) {
    let _section = CriticalSection::enter();
    let mut registry = REGISTRY.lock().unwrap_or_else(PoisonError::into_inner);
    let index = file.as_raw_fd() as usize;
    if registry.len() <= index {
        registry.resize(index + 1, None);
    }
    registry[index] = entry;
}

/// Writes every buffer to its file. It neither blocks on a lock nor allocates.
///
/// # Safety
/// No critical section exists, or can start.
unsafe fn flush_before_termination() {
    let Ok(registry) = REGISTRY.try_lock() else { return };
    for storage in registry.iter().flatten() {
        // SAFETY: `length` is reset only in a critical section.
        if unsafe { storage.write_to_file() }.is_err() {
            let message = b"error: cannot flush a file before terminating on a signal\n";
            // SAFETY: `message` is valid for its length.
            unsafe { libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len()) };
        }
    }
}
