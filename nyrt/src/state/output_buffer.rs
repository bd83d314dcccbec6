//! The buffer in front of standard output.

use std::io::{self, Write};

const BUFFER_SIZE: usize = 64 << 10;

/// A stream that has a buffer of its own.
#[derive(Clone, Copy)]
struct OutputStream {
    write_all: fn(&[u8]) -> io::Result<()>,
    flush: fn() -> io::Result<()>,
}

/// Unlike `BufWriter`, it discards its contents when a write fails, so a failure is reported once.
pub struct OutputBuffer {
    /// Never reallocated. Its capacity is 0 if there is a `redirection`.
    bytes: Vec<u8>,
    redirection: Option<OutputStream>,
    /// Whether standard output is a terminal.
    pub is_line_buffered: bool,
}

impl OutputBuffer {
    pub(super) fn new() -> OutputBuffer {
        // SAFETY: `isatty` has no preconditions. `io::stdout` would allocate a second buffer.
        let is_line_buffered = unsafe { libc::isatty(libc::STDOUT_FILENO) } != 0;
        OutputBuffer { bytes: Vec::with_capacity(BUFFER_SIZE), redirection: None, is_line_buffered }
    }

    /// Passes all later writes and flushes to these functions. The buffer must have been flushed.
    pub fn redirect_to(
        &mut self,
        write_all: fn(&[u8]) -> io::Result<()>,
        flush: fn() -> io::Result<()>,
    ) {
        (self.bytes, self.redirection) = (Vec::new(), Some(OutputStream { write_all, flush }));
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty() && self.redirection.is_none()
    }

    #[inline]
    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() > self.bytes.capacity() - self.bytes.len() {
            return self.flush_and_write(bytes);
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    #[cold]
    #[inline(never)]
    fn flush_and_write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Some(stream) = self.redirection {
            return (stream.write_all)(bytes);
        }
        self.flush()?;
        if bytes.len() > BUFFER_SIZE {
            return ny_os::open_stdout().write_all(bytes);
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if let Some(stream) = self.redirection {
            return (stream.flush)();
        }
        let result = ny_os::open_stdout().write_all(&self.bytes);
        self.bytes.clear();
        result
    }
}
