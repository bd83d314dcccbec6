//! What the toolchain's executables share: argument parsing, errors and their exit statuses,
//! input, atomic output, temporary directories and stage timings.
//!
//! In every path parameter, `-` means standard input or standard output. Nothing in this crate
//! calls `process::exit`: errors are returned to `main`, which calls [`CliError::report`].

mod error;
mod input;
mod lint;
mod output;
mod progress;
mod stdio;
mod temp_dir;
mod timings;
mod tool_lookup;
mod tool_message;

use std::ffi::OsString;

pub use error::CliError;
pub use input::{read_input, read_mir, read_source_text};
pub use lint::{Lint, UNKNOWN_VALUE_FUNCTION};
pub use ny_os::{decode_os_string, open_stdin};
pub use ny_semantics::exit_status::{
    EXIT_BROKEN_PIPE, EXIT_FAILURE, EXIT_INVALID_INPUT, EXIT_USAGE,
};
pub use output::{
    ensure_output_is_not_input, write_executable, write_mir, write_output, write_stdout,
};
pub use progress::ProgressIndicator;
pub use stdio::{format_input_name, is_standard_stream, write_stderr};
pub use temp_dir::SignalSafeTempDir;
pub use timings::Timings;
pub use tool_lookup::find_tool_executable;
pub use tool_message::ToolMessage;

/// Parses `arguments`, the first of which is the program name.
///
/// `--help` and `--version` also return [`CliError::Arguments`], with exit status 0.
pub fn parse_arguments<Command: clap::Parser>(
    arguments: impl IntoIterator<Item = OsString>,
) -> Result<Command, CliError> {
    Command::try_parse_from(arguments).map_err(CliError::Arguments)
}
