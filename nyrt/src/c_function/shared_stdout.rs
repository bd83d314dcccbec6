//! Keeps the program's output in order with that of C functions, at no cost for each call.
//!
//! From the first call of a C function, the program writes to C's `stdout` stream instead of to a
//! buffer of its own.

use crate::output;
use crate::state::get_state;
use std::io;

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
}

pub fn share_stdout() {
    output::flush();
    // SAFETY: `F_GETFL` only reads the descriptor's flags.
    let flags = unsafe { libc::fcntl(libc::STDOUT_FILENO, libc::F_GETFL) };
    // A C stream discards its buffer when a write would block.
    if flags & libc::O_NONBLOCK == 0 {
        get_state().output.borrow_mut().redirect_to(write_to_stream, flush_stream);
    }
}

fn write_to_stream(bytes: &[u8]) -> io::Result<()> {
    // SAFETY: `bytes` is valid for its length, and the C library has initialised `stdout`.
    let written_count = unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout) };
    if written_count == bytes.len() { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn flush_stream() -> io::Result<()> {
    // SAFETY: the C library has initialised `stdout`.
    if unsafe { libc::fflush(stdout) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
