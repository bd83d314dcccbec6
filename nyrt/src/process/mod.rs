//! Process-wide set-up for an executable's `main`, and the exit path for fatal errors.
//!
//! Any thread may call these functions, whether or not it holds the `Runtime`.
//!
//! The library exits the process only where it cannot return to the host: when memory is exhausted,
//! which an allocator cannot report and which may interrupt a heap update, and when a program is
//! terminated while no program stack is active.

mod allocator;
mod pooled;

pub use allocator::CheckedAllocator;
pub use pooled::PooledAllocator;

use crate::file_writer::finish_writes;
use crate::state::try_get_state;
use ny_semantics::exit_status::{EXIT_BROKEN_PIPE, EXIT_FAILURE};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;

/// Stops glibc from returning freed memory to the kernel eagerly, only to fault it in again. The
/// thresholds are those that glibc reaches by itself after freeing one very large block.
pub fn raise_malloc_thresholds() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these settings affect only where later blocks are allocated.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 64 << 20);
    }
}

/// Makes a write to a closed standard stream, or beyond the file size limit, fail with an error.
pub extern "C" fn prepare_process() {
    reopen_closed_standard_streams();
    ny_os::ignore_file_size_signal();
}

/// Opens each closed standard stream as a read-only `/dev/null`, so that writes to it fail.
/// Otherwise the next opened file would get its descriptor and receive the program's output.
fn reopen_closed_standard_streams() {
    while let Ok(null) = File::open("/dev/null")
        && null.as_raw_fd() <= libc::STDERR_FILENO
    {
        std::mem::forget(null);
    }
}

/// Makes the executable call [`prepare_process`] before `main`. By the time a Rust
/// `main` starts, `std` has replaced each closed stream with one that discards all writes.
#[macro_export]
macro_rules! prepare_process_before_main {
    () => {
        #[used]
        #[unsafe(link_section = ".init_array")]
        static INIT_ARRAY_ENTRY: extern "C" fn() = $crate::process::prepare_process;
    };
}

/// Writes `line` and a newline to standard error. The error is the exit status for a closed pipe;
/// any other failure is ignored, because there is nowhere left to report it.
pub(crate) fn write_stderr_line(line: &str) -> Result<(), u8> {
    write_stderr_text(&[line, "\n"].concat())
}

/// As [`write_stderr_line`], with no newline.
pub(crate) fn write_stderr_text(text: &str) -> Result<(), u8> {
    match ny_os::open_stderr().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(EXIT_BROKEN_PIPE),
        _ => Ok(()),
    }
}

/// Reports a failed write to standard output, unless the pipe was closed. Returns the exit status.
#[cold]
pub(crate) fn report_stdout_error(error: io::Error) -> u8 {
    if error.kind() == io::ErrorKind::BrokenPipe {
        return EXIT_BROKEN_PIPE;
    }
    let message = format!("error: cannot write to standard output: {error}");
    write_stderr_line(&message).err().unwrap_or(EXIT_FAILURE)
}

/// Flushes the program's output and files if this thread holds the `Runtime`. The error is the exit
/// status.
pub(crate) fn try_flush_output() -> Result<(), u8> {
    let Some(state) = try_get_state() else { return Ok(()) };
    let result = state.output.try_borrow_mut().map_or(Ok(()), |mut buffer| buffer.flush());
    match finish_writes(result.map_or_else(report_stdout_error, |()| 0)) {
        0 => Ok(()),
        status => Err(status),
    }
}

pub(crate) fn exit_process(status: u8) -> ! {
    std::process::exit(status.into())
}

/// Reports an error that the program cannot catch, and exits. Allocates only if the flush fails.
#[cold]
pub(crate) fn exit_with_fatal_error(message: &str) -> ! {
    if let Err(status) = try_flush_output() {
        exit_process(status);
    }
    for part in ["error: ", message, "\n"] {
        let _ = ny_os::open_stderr().write_all(part.as_bytes());
    }
    exit_process(EXIT_FAILURE)
}

/// Flushes the program's output, reports memory exhaustion and exits with status 70.
#[cold]
pub fn exit_out_of_memory() -> ! {
    exit_with_fatal_error("out of memory")
}
