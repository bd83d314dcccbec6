//! Replaces the content of a file.
//!
//! Invariant: a regular file is replaced atomically, and neither an error nor a termination signal
//! leaves a temporary file behind. Nothing is synced, so a power failure may lose the new content.

use crate::blocking::{PollRequest, set_nonblocking};
use crate::{SignalDeferralGuard, ignore_file_size_signal};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsFd, IntoRawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const PERMISSION_BITS: u32 = 0o777;
const SET_ID_AND_STICKY_BITS: u32 = 0o7000;
/// A copy checks for a deferred signal after this many bytes, or after waiting this long for input.
const COPY_STEP_SIZE: u64 = 8 << 20;
const COPY_STEP_TIMEOUT: Duration = Duration::from_millis(100);

/// Replaces the file at `path` with what `write_content` writes, following symbolic links. A device,
/// a FIFO or an open descriptor such as `/dev/stdout` is appended to instead.
///
/// A new file gets `mode`, less the umask. An existing file keeps its mode, and its owner where that
/// is permitted. It gains the execute bits of `mode` wherever it grants read permission.
pub fn replace_file(
    path: &Path,
    mode: u32,
    write_content: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    replace_file_with_guard(path, mode, |file, _| write_content(file))
}

/// [`replace_file`] with all that `source` holds. A termination signal interrupts the copy, however
/// long or slow `source` is. No other process may share its open file description.
pub fn replace_file_with_copy(path: &Path, mode: u32, source: &File) -> io::Result<()> {
    set_nonblocking(source.as_fd());
    replace_file_with_guard(path, mode, |file, signal_guard| {
        while !signal_guard.is_some_and(SignalDeferralGuard::is_pending) {
            // Between two files, `io::copy` lets the kernel move the bytes.
            match io::copy(&mut source.take(COPY_STEP_SIZE), file) {
                Ok(COPY_STEP_SIZE) => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    let mut request = PollRequest::new(Some(Instant::now() + COPY_STEP_TIMEOUT));
                    request.add(Some(source.as_fd()), libc::POLLIN);
                    request.wait()?;
                }
                result => return result.map(drop),
            }
        }
        Err(ErrorKind::Interrupted.into())
    })
}

/// `write_content` gets the guard that defers signals, if there is a temporary file to protect.
fn replace_file_with_guard(
    path: &Path,
    mode: u32,
    write_content: impl FnOnce(&mut File, Option<&SignalDeferralGuard>) -> io::Result<()>,
) -> io::Result<()> {
    // This also rejects a cycle of symbolic links, so `resolve_symlinks` terminates.
    let existing = match fs::metadata(path) {
        Ok(existing) => Some(existing),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let is_special_file = existing.as_ref().is_some_and(|existing| !existing.is_file());
    let Some(target) = resolve_symlinks(path)?.filter(|_| !is_special_file) else {
        return write_content(&mut File::options().append(true).open(path)?, None);
    };
    // A rename ignores the permissions of the file that it replaces.
    if existing.is_some()
        && let Err(error) = File::options().write(true).open(&target)
        && error.kind() == ErrorKind::PermissionDenied
    {
        return Err(error);
    }

    ignore_file_size_signal();
    let signal_guard = SignalDeferralGuard::install();
    // The temporary file must never be readable by more users than the file that it replaces.
    let initial_mode = if existing.is_some() { 0o600 } else { mode };
    let create_file =
        |path: &Path| File::options().write(true).create_new(true).mode(initial_mode).open(path);
    let (mut file, temporary_path) =
        tempfile::Builder::new().make_in(parent_directory(&target), create_file)?.into_parts();
    write_content(&mut file, Some(&signal_guard))?;
    if let Some(existing) = existing {
        copy_owner_and_mode(&existing, &file, mode)?;
    }
    close_file(file)?;
    Ok(temporary_path.persist(target)?)
}

/// Must follow the last write to `file`, because a write may clear the set-ID bits.
fn copy_owner_and_mode(source: &Metadata, file: &File, requested_mode: u32) -> io::Result<()> {
    let mut mode = source.mode() & PERMISSION_BITS;
    mode |= (mode >> 2) & requested_mode & 0o111;
    if fchown(file, Some(source.uid()), Some(source.gid())).is_ok() {
        mode |= source.mode() & SET_ID_AND_STICKY_BITS;
    } else {
        // An unprivileged process can still keep a group that it belongs to.
        let _ = fchown(file, None, Some(source.gid()));
    }
    file.set_permissions(Permissions::from_mode(mode))
}

/// Closes `file`. Some file systems report a failed write only here, and dropping a `File` discards
/// that error.
pub fn close_file(file: File) -> io::Result<()> {
    // SAFETY: `into_raw_fd` transfers ownership of the descriptor, which is not used again.
    match unsafe { libc::close(file.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Returns the final target of `path`, which need not exist. Returns `None` if `path` denotes an
/// open file descriptor, such as `/dev/stdout`, which must be appended to and never replaced.
fn resolve_symlinks(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_owned();
    while let Ok(link_target) = fs::read_link(&path) {
        let directory = parent_directory(&path).canonicalize()?;
        if directory.starts_with("/proc") {
            return Ok(None);
        }
        path = directory.join(link_target);
    }
    Ok(Some(path))
}

fn parent_directory(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
