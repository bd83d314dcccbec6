//! What the built-ins that call the operating system share: paths, errors and retries.

use super::prelude::*;
use crate::{heap, output, suspension};
use ny_os::{decode_os_string, encode_os_string};
use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::path::Path;

/// `action` completes "cannot".
#[cold]
pub fn raise_io_error(action: &str, error: &io::Error) -> PendingException {
    if suspension::is_pending_exception(error) {
        return PendingException;
    }
    raise_error(ErrorKind::IOError, format!("cannot {action}: {error}"))
}

pub fn as_path(path: &Str) -> Cow<'_, Path> {
    match encode_os_string(path.as_str()) {
        Cow::Borrowed(path) => Cow::Borrowed(path.as_ref()),
        Cow::Owned(path) => Cow::Owned(path.into()),
    }
}

/// The inverse of [`as_path`].
pub fn path_to_string(path: impl AsRef<OsStr>) -> Strong<Str> {
    Str::new(&decode_os_string(path.as_ref()))
}

/// Runs `operation` after flushing buffered file writes, and raises IOError if it fails.
pub fn run_path_operation<T>(
    verb: &str,
    path: &Str,
    operation: impl FnOnce(&Path) -> io::Result<T>,
) -> RuntimeResult<T> {
    output::flush_files();
    operation(&as_path(path)).map_err(|error| raise_io_error(&format!("{verb} `{path}`"), &error))
}

/// [`run_path_operation`] for an operation from one path to another.
pub fn run_transfer_operation(
    verb: &str,
    from: &Str,
    to: &Str,
    operation: impl FnOnce(&Path, &Path) -> io::Result<()>,
) -> RuntimeResult<()> {
    output::flush_files();
    operation(&as_path(from), &as_path(to))
        .map_err(|error| raise_io_error(&format!("{verb} `{from}` to `{to}`"), &error))
}

/// Retries `open` after a cycle collection if no descriptor is free, since garbage cycles may own
/// them.
pub fn open_with_gc_retry<T>(mut open: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    match open() {
        Err(error) if error.raw_os_error() == Some(libc::EMFILE) => {
            heap::collect_all_cycles();
            open()
        }
        opened => opened,
    }
}
