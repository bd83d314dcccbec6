//! The errors that end a command, and the exit status of each.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstream::{AutoStream, ColorChoice};
use ny_semantics::exit_status::{EXIT_BROKEN_PIPE, EXIT_FAILURE, EXIT_INVALID_INPUT, EXIT_USAGE};

use crate::stdio::{format_input_name, write_stderr};

/// The reason that a command stops early.
#[derive(Debug, thiserror::Error)]
pub enum CliError {
    /// The command line is invalid, or requests the help or the version.
    #[error(transparent)]
    Arguments(clap::Error),
    #[error("cannot read {}: {source}", format_input_name(path))]
    Read { path: PathBuf, source: io::Error },
    #[error(
        "{} is source: compile it to MIR with `nyfront FILE --emit-mir-json OUT`, or run it with \
         `ny run`",
        format_input_name(path)
    )]
    SourceInsteadOfMir { path: PathBuf },
    #[error("{}: {source}", format_input_name(path))]
    InvalidMir { path: PathBuf, source: Box<mir_schema::Error> },
    #[error("cannot write {destination}: {source}")]
    Write { destination: String, source: io::Error },
    #[error("the output pipe is closed")]
    BrokenPipe,
    #[error("output path `{}` would overwrite an input file", path.display())]
    OutputOverwritesInput { path: PathBuf },
    #[error("cannot find `{name}` beside this program or on PATH")]
    ToolNotFound { name: String },
    /// An error that one executable defines, rendered as `message`.
    #[error("{message}")]
    Command { status: u8, message: String },
    /// The diagnostics are already printed, so only the exit status remains.
    #[error("exit status {status}")]
    AlreadyReported { status: u8 },
}

impl CliError {
    /// Creates an error that exits with `status`.
    pub fn with_status(status: u8, message: impl Display) -> Self {
        Self::Command { status, message: message.to_string() }
    }

    /// Creates an error that exits with [`EXIT_USAGE`].
    pub fn usage(message: impl Display) -> Self {
        Self::with_status(EXIT_USAGE, message)
    }

    /// Creates an error that exits with [`EXIT_INVALID_INPUT`].
    pub fn invalid_input(message: impl Display) -> Self {
        Self::with_status(EXIT_INVALID_INPUT, message)
    }

    /// Creates an error that exits with [`EXIT_FAILURE`].
    pub fn execution_failed(message: impl Display) -> Self {
        Self::with_status(EXIT_FAILURE, message)
    }

    /// Creates an error that exits with `status` and prints nothing.
    pub fn silent(status: u8) -> Self {
        Self::AlreadyReported { status }
    }

    pub(crate) fn from_write_error(destination: impl Display, source: io::Error) -> Self {
        match source.kind() {
            io::ErrorKind::BrokenPipe => Self::BrokenPipe,
            _ => Self::Write { destination: destination.to_string(), source },
        }
    }

    pub(crate) fn from_stdout_error(source: io::Error) -> Self {
        Self::from_write_error("to standard output", source)
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Arguments(error) if !error.use_stderr() => 0,
            Self::Arguments(_) | Self::OutputOverwritesInput { .. } => EXIT_USAGE,
            Self::Read { .. } | Self::SourceInsteadOfMir { .. } | Self::InvalidMir { .. } => {
                EXIT_INVALID_INPUT
            }
            Self::Write { .. } | Self::ToolNotFound { .. } => EXIT_FAILURE,
            Self::BrokenPipe => EXIT_BROKEN_PIPE,
            Self::Command { status, .. } | Self::AlreadyReported { status } => *status,
        }
    }

    /// Returns `true` if the error has no message for the user.
    pub fn is_silent(&self) -> bool {
        match self {
            Self::BrokenPipe | Self::AlreadyReported { .. } => true,
            Self::Command { message, .. } => message.is_empty(),
            _ => false,
        }
    }

    /// Prints the error, and returns the exit code for `main`.
    pub fn report(self) -> ExitCode {
        if let Self::Arguments(error) = &self {
            // `clap::Error::print` fails on a full non-blocking pipe.
            let render_message = |colour_choice| match colour_choice {
                ColorChoice::Never => error.render().to_string(),
                _ => error.render().ansi().to_string(),
            };
            if error.use_stderr() {
                write_stderr(render_message(AutoStream::choice(&io::stderr())));
            } else {
                let help = render_message(AutoStream::choice(&io::stdout()));
                if let Err(source) = ny_os::open_stdout().write_all(help.as_bytes()) {
                    return Self::from_stdout_error(source).report();
                }
            }
        } else if !self.is_silent() {
            write_stderr(format_args!("error: {self}\n"));
        }
        ExitCode::from(self.exit_status())
    }
}
