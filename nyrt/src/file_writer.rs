//! Buffers small writes to regular files.
//!
//! Invariant: the program cannot observe the buffering. Every built-in that reads the file system,
//! waits or runs another program first calls `output::flush_files`, and two writers of one file never
//! both hold bytes.
//!
//! Invariant: a failed write is reported exactly once. The writer's next operation returns the error.
//! If the writer is dropped or the program ends first, the error goes to standard error and the
//! program fails.

use crate::state::{Extension, ExtensionSlot, get_extension, get_state};
use ny_os::FileBuffer;
use ny_semantics::exit_status::EXIT_FAILURE;
use std::cell::{Cell, RefCell};
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;
use std::sync::Arc;

/// A write of this many bytes amortises its own system call, and reports its own failure.
const MIN_UNBUFFERED_WRITE_SIZE: usize = 4 << 10;

pub struct FileWriter(Rc<WriteBuffer>);

struct WriteBuffer {
    file: Arc<File>,
    path: String,
    /// The device and the inode.
    file_id: (u64, u64),
    /// `None` until the first small write.
    bytes: RefCell<Option<FileBuffer>>,
    /// The failure of a flush that the owner did not request.
    unreported_error: RefCell<Option<io::Error>>,
    /// Whether the buffer is in `PendingWrites::active_buffers`.
    is_active: Cell<bool>,
}

#[derive(Default)]
struct PendingWrites {
    /// The buffers that were written to since the last [`flush_all`], at most one for each file.
    active_buffers: RefCell<Vec<Rc<WriteBuffer>>>,
    /// The buffers that have had an unreported error.
    failed_buffers: RefCell<Vec<Rc<WriteBuffer>>>,
    /// Whether a writer was dropped with an unreported error.
    has_unreportable_error: Cell<bool>,
}

// SAFETY: no other type uses this slot.
unsafe impl Extension for PendingWrites {
    const SLOT: ExtensionSlot = ExtensionSlot::PendingFileWrites;
}

#[inline(always)]
fn find_pending_writes() -> Option<&'static PendingWrites> {
    get_state().extensions.get()
}

impl FileWriter {
    /// `metadata` is that of `file`, and `path` names it in error messages.
    pub fn new(file: Arc<File>, metadata: &Metadata, path: String) -> FileWriter {
        FileWriter(Rc::new(WriteBuffer {
            file,
            path,
            file_id: (metadata.dev(), metadata.ino()),
            bytes: RefCell::default(),
            unreported_error: RefCell::default(),
            is_active: Cell::new(false),
        }))
    }

    #[inline]
    pub fn write_all(&self, bytes: &[u8]) -> io::Result<()> {
        if self.0.is_active.get()
            && bytes.len() < MIN_UNBUFFERED_WRITE_SIZE
            && self.0.bytes.borrow_mut().as_mut().is_some_and(|buffer| buffer.try_append(bytes))
        {
            return Ok(());
        }
        self.flush_and_write(bytes)
    }

    #[inline(never)]
    fn flush_and_write(&self, bytes: &[u8]) -> io::Result<()> {
        self.flush()?;
        if !self.0.is_active.replace(true) {
            let pending = get_extension::<PendingWrites>();
            pending.deactivate_buffer(|other| other.file_id == self.0.file_id);
            pending.active_buffers.borrow_mut().push(self.0.clone());
        }
        if bytes.len() < MIN_UNBUFFERED_WRITE_SIZE {
            let mut buffer = self.0.bytes.borrow_mut();
            if buffer.get_or_insert_with(|| FileBuffer::new(self.0.file.clone())).try_append(bytes)
            {
                return Ok(());
            }
        }
        (&*self.0.file).write_all(bytes)
    }

    pub fn flush(&self) -> io::Result<()> {
        self.0.unreported_error.take().map_or_else(|| self.0.write_buffered_bytes(), Err)
    }
}

impl Drop for FileWriter {
    fn drop(&mut self) {
        let Some(pending) = find_pending_writes() else { return };
        let is_own_buffer = |buffer: &Rc<WriteBuffer>| Rc::ptr_eq(buffer, &self.0);
        if self.0.is_active.get() {
            pending.deactivate_buffer(is_own_buffer);
        }
        if self.0.unreported_error.borrow().is_some() {
            pending.has_unreportable_error.set(true);
        } else {
            pending.failed_buffers.borrow_mut().retain(|buffer| !is_own_buffer(buffer));
        }
    }
}

impl WriteBuffer {
    /// Discards the bytes even on failure, so that the failure is reported once.
    fn write_buffered_bytes(&self) -> io::Result<()> {
        // The buffer is borrowed here only if its first allocation ran out of memory.
        let Ok(mut bytes) = self.bytes.try_borrow_mut() else { return Ok(()) };
        bytes.as_mut().map_or(Ok(()), FileBuffer::flush)
    }
}

impl PendingWrites {
    /// Flushes and deactivates the active buffer that `is_match` accepts, if there is one.
    fn deactivate_buffer(&self, is_match: impl Fn(&Rc<WriteBuffer>) -> bool) {
        let index = self.active_buffers.borrow().iter().rposition(is_match);
        if let Some(buffer) = index.map(|it| self.active_buffers.borrow_mut().swap_remove(it)) {
            self.flush_removed_buffer(buffer);
        }
    }

    fn flush_removed_buffer(&self, buffer: Rc<WriteBuffer>) {
        buffer.is_active.set(false);
        if let Err(error) = buffer.write_buffered_bytes() {
            buffer.unreported_error.replace(Some(error));
            self.failed_buffers.borrow_mut().push(buffer);
        }
    }

    #[inline(never)]
    fn flush_active_buffers(&self) {
        // The list is borrowed here only if growing it ran out of memory.
        while let Some(buffer) =
            self.active_buffers.try_borrow_mut().ok().and_then(|mut it| it.pop())
        {
            self.flush_removed_buffer(buffer);
        }
    }
}

/// Flushes every writer. Returns `false` if a dropped writer has failed, so the program must end.
#[inline]
pub fn flush_all() -> bool {
    find_pending_writes().is_none_or(|pending| {
        pending.flush_active_buffers();
        !pending.has_unreportable_error.get()
    })
}

/// Flushes every writer at the end of the program, and writes each unreported error to standard
/// error. Returns the exit status: `status`, unless it is 0 and there was an error.
pub fn finish_writes(mut status: u8) -> u8 {
    let Some(pending) = find_pending_writes() else { return status };
    pending.flush_active_buffers();
    for buffer in pending.failed_buffers.try_borrow().iter().flat_map(|buffers| buffers.iter()) {
        if let Some(error) = buffer.unreported_error.take() {
            let path = &buffer.path;
            let _ = writeln!(ny_os::open_stderr(), "error: cannot write to `{path}`: {error}");
            status = if status == 0 { EXIT_FAILURE } else { status };
        }
    }
    pending.has_unreportable_error.set(false);
    status
}
