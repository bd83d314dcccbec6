//! Standard output and standard error.
//!
//! Standard output is buffered, by line on a terminal. It is flushed before each write to standard
//! error, before a read that may block, and on every exit path. A failed write terminates the
//! program, so it is never silent.

use crate::file_writer;
use crate::process::{self, report_stdout_error};
use crate::stack::terminate_program;
use crate::state::{OutputBuffer, get_state};
use ny_semantics::exit_status::EXIT_FAILURE;
use std::io;

/// Runs `write` on the buffer, and terminates the program if it fails.
#[inline(always)]
fn with_output_buffer(write: impl FnOnce(&mut OutputBuffer) -> io::Result<()>) {
    // The borrow must end before `terminate_program` abandons this frame.
    let result = write(&mut get_state().output.borrow_mut());
    if let Err(error) = result {
        terminate_program(report_stdout_error(error));
    }
}

pub fn write_text(text: &str) {
    with_output_buffer(|buffer| {
        buffer.write_all(text.as_bytes())?;
        if buffer.is_line_buffered && text.contains('\n') { buffer.flush() } else { Ok(()) }
    });
}

/// Writes whole lines, which need not be UTF-8.
pub fn write_lines(bytes: &[u8]) {
    with_output_buffer(|buffer| {
        buffer.write_all(bytes)?;
        if buffer.is_line_buffered { buffer.flush() } else { Ok(()) }
    });
}

pub fn write_line(text: &str) {
    with_output_buffer(|buffer| {
        buffer.write_all(text.as_bytes())?;
        buffer.write_all(b"\n")?;
        if buffer.is_line_buffered { buffer.flush() } else { Ok(()) }
    });
}

/// Flushes the open files, then standard output.
pub fn flush() {
    flush_files();
    with_output_buffer(OutputBuffer::flush);
}

/// Makes buffered file writes visible to the file system. Terminates the program if a write has
/// failed for a file that the program can no longer reach.
#[inline]
pub fn flush_files() {
    if !file_writer::flush_all() {
        with_output_buffer(OutputBuffer::flush);
        terminate_program(EXIT_FAILURE);
    }
}

pub fn has_buffered_output() -> bool {
    !get_state().output.borrow().is_empty()
}

/// Flushes standard output, then writes `line` and a newline to standard error.
pub fn write_error_line(line: &str) {
    write_error_text(&[line, "\n"].concat());
}

/// Flushes standard output, then writes `text` to standard error.
pub fn write_error_text(text: &str) {
    flush();
    if let Err(status) = process::write_stderr_text(text) {
        terminate_program(status);
    }
}
