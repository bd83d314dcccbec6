//! Environment variables and standard input.

use super::os_call::raise_io_error;
use super::prelude::*;
use crate::environment;
use crate::input::TextReader;
use crate::state::{Extension, ExtensionSlot, get_extension};
use crate::stream::Stream;
use crate::suspension::{TaskMutex, WaitQueue, find_scheduler};
use ny_os::PollRequest;
use std::fs::File;
use std::io::{self, Read};
use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, FromRawFd};

/// Standard input without a buffer, which would hide bytes from the scheduler.
struct RawStdin;

impl Read for RawStdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the descriptor is open, and is never closed through this handle.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDIN_FILENO) });
        if find_scheduler().is_some() {
            crate::output::flush();
            let mut request = PollRequest::new(None);
            request.add(Some(file.as_fd()), libc::POLLIN);
            WaitQueue::default().wait_or_poll(request)?;
        }
        Stream::new(&*file, true).read(buffer)
    }
}

struct StdinReader(TaskMutex<TextReader<RawStdin>>);

impl Default for StdinReader {
    fn default() -> StdinReader {
        StdinReader(TaskMutex::new(TextReader::new(RawStdin)))
    }
}

// SAFETY: no other type uses this slot.
unsafe impl Extension for StdinReader {
    const SLOT: ExtensionSlot = ExtensionSlot::StdinReader;
}

entries! {
    /// The environment variable, or null.
    EnvGet: Global ["env.get"] (name: Str) -> [Null, Str] IO
        = environment::get_variable(name.as_str());
    /// Sets the environment variable to the text of the value. Null sets `""`.
    EnvSet: Global ["env.set"] (name: Str, value: Text) -> [Null] RAISES READS_CONTENT IO
        = set_variable(&name.retain(), value)?;

    /// The next line of standard input without its LF or CRLF, or null at the end.
    ConsoleReadLine: Stateless(CONSOLE) ["readLine"] () -> [Null, Str] RAISES IO SUSPENDS
        = read_input(TextReader::read_line)?;
    /// The rest of standard input.
    ConsoleReadAll: Stateless(CONSOLE) ["readAll"] () -> [Str] RAISES IO SUSPENDS
        = read_input(TextReader::read_remaining_text)?;
}

fn set_variable(name: &Str, value: &Val) -> RuntimeResult<()> {
    let value = if value.is_null() { Str::empty().retain() } else { text::format_value(value)? };
    let (name, value) = (name.as_str(), value.as_str());
    if !environment::is_valid_variable_name(name) {
        return Err(raise_error(
            ErrorKind::ValueError,
            format!("invalid environment variable name {name:?}"),
        ));
    }
    if value.contains('\0') {
        return Err(raise_error(
            ErrorKind::ValueError,
            "an environment variable cannot contain U+0000",
        ));
    }
    environment::set_variable(name, value);
    Ok(())
}

#[inline]
fn read_input<T>(
    read: impl FnOnce(&mut TextReader<RawStdin>) -> io::Result<T>,
) -> RuntimeResult<T> {
    get_extension::<StdinReader>()
        .0
        .with_lock(read)
        .map_err(|error| raise_io_error("read standard input", &error))
}
