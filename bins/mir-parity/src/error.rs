//! The errors that prevent a comparison. A program that fails to match is not one of them.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use ny_cli::CliError;

#[derive(Debug, thiserror::Error)]
pub enum ParityError {
    #[error(transparent)]
    ReadDirectory(#[from] walkdir::Error),
    #[error("no programs in {}", .0.display())]
    NoPrograms(PathBuf),
    #[error("cannot create {}: {cause}", path.display())]
    CreateDirectory { path: PathBuf, cause: io::Error },
    #[error("cannot run {}: {cause}", program.display())]
    RunProcess { program: OsString, cause: io::Error },
    #[error("cannot read valgrind's report: {0}")]
    ReadValgrindLog(io::Error),
    /// A termination signal arrived while a child process was running.
    #[error("interrupted")]
    Interrupted,
    /// A tool look-up, a temporary directory or an output write failed.
    #[error(transparent)]
    Cli(#[from] CliError),
}

impl From<ParityError> for CliError {
    fn from(error: ParityError) -> Self {
        match error {
            ParityError::Cli(error) => error,
            ParityError::ReadDirectory(_) | ParityError::NoPrograms(_) => Self::usage(error),
            ParityError::CreateDirectory { .. }
            | ParityError::RunProcess { .. }
            | ParityError::ReadValgrindLog(_)
            | ParityError::Interrupted => Self::execution_failed(error),
        }
    }
}
