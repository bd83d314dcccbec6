//! Detection of memory errors, most of which the runtime's pool allocator would hide.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use ny_cli::SignalSafeTempDir;

use crate::error::ParityError;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemoryCheck {
    /// The default allocator, with no checks.
    Pooled,
    /// Freed blocks are overwritten, so that a dangling pointer crashes or changes the output.
    Poisoned,
    Valgrind,
}

/// glibc overwrites a freed block only if it bypasses the thread cache.
const POISON_TUNABLES: &str = "glibc.malloc.perturb=165:glibc.malloc.tcache_count=0";

fn get_log_path(temp_dir: &SignalSafeTempDir) -> PathBuf {
    temp_dir.path().join("valgrind.log")
}

impl MemoryCheck {
    /// Returns `command` with this check enabled. Only its program and arguments are preserved.
    pub fn instrument_command(self, mut command: Command, temp_dir: &SignalSafeTempDir) -> Command {
        match self {
            Self::Pooled => return command,
            Self::Poisoned => _ = command.env("GLIBC_TUNABLES", POISON_TUNABLES),
            Self::Valgrind => {
                let mut valgrind = Command::new("valgrind");
                // Valgrind expands `%` in this option, so the path is passed in an environment
                // variable.
                valgrind.env("PARITY_LOG", get_log_path(temp_dir)).arg("--log-file=%q{PARITY_LOG}");
                valgrind.arg("--quiet").arg(command.get_program()).args(command.get_args());
                command = valgrind;
            }
        }
        command.env("NYASH_NO_POOL", "1");
        command
    }

    /// Returns the errors that valgrind logged in the last run, if any.
    pub fn read_report(self, temp_dir: &SignalSafeTempDir) -> Result<Option<String>, ParityError> {
        if self != Self::Valgrind {
            return Ok(None);
        }
        let report = fs::read(get_log_path(temp_dir)).map_err(ParityError::ReadValgrindLog)?;
        Ok((!report.is_empty()).then(|| String::from_utf8_lossy(&report).into_owned()))
    }
}
