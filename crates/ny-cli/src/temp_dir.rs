//! Temporary directories that a termination signal cannot leak.

use std::path::Path;

use ny_os::SignalDeferralGuard;

use crate::error::CliError;

/// A temporary directory that is removed on drop, even after Ctrl-C.
///
/// While any instance exists, SIGINT, SIGTERM and SIGHUP are deferred; they terminate the process
/// when the last instance is dropped. Hold one only around short operations or a child process,
/// which receives Ctrl-C directly. A loop must poll `is_interrupted`.
pub struct SignalSafeTempDir {
    // Fields drop in declaration order, so the directory is removed before a signal is delivered.
    directory: tempfile::TempDir,
    signal_guard: SignalDeferralGuard,
}

impl SignalSafeTempDir {
    pub fn new() -> Result<Self, CliError> {
        let signal_guard = SignalDeferralGuard::install();
        let directory = tempfile::Builder::new()
            .prefix("nyash-")
            .tempdir()
            .map_err(|source| CliError::from_write_error("a temporary directory", source))?;
        Ok(Self { directory, signal_guard })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    /// Returns `true` if a termination signal is pending.
    pub fn is_interrupted(&self) -> bool {
        self.signal_guard.is_pending()
    }
}
