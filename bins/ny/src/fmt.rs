//! `ny fmt`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use ny_cli::{
    CliError, EXIT_INVALID_INPUT, format_input_name, is_standard_stream, write_output, write_stdout,
};
use nyfront::{FileSystem, OsFileSystem};

use crate::session::Session;
use crate::source_files::{find_files, is_source_file};

const EXIT_UNFORMATTED: u8 = 1;

const EXAMPLES: &str = "\
Examples:
  ny fmt .
  ny fmt --check src/ app.nyash
  ny fmt - < app.nyash";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct FmtArgs {
    /// Source files, directories to search for them, or - for standard input
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Write no file; list the files that would change, and exit 1 if there are any
    #[arg(long)]
    check: bool,
}

/// Formats every file, continuing after a failure, and returns the highest exit status.
pub fn format_files(fmt: &FmtArgs, session: &mut Session) -> Result<u8, CliError> {
    let (streams, paths): (Vec<_>, Vec<_>) =
        fmt.paths.iter().cloned().partition(|path| is_standard_stream(path));
    let files = find_files(&paths, is_source_file, "")?;
    let mut status = 0;
    for file in streams.first().into_iter().chain(&files) {
        status = status.max(match format_file(file, fmt.check, session) {
            Ok(file_status) => file_status,
            Err(error @ CliError::BrokenPipe) => return Err(error),
            Err(error) => session.report_error(error),
        });
    }
    Ok(status)
}

fn format_file(file: &Path, is_check: bool, session: &mut Session) -> Result<u8, CliError> {
    let name = format_input_name(file);
    let bytes = OsFileSystem
        .read_file(file)
        .map_err(|source| CliError::Read { path: file.into(), source })?;
    let text = String::from_utf8(bytes)
        .map_err(|_| CliError::invalid_input(format!("{name} is not valid UTF-8")))?;
    let formatted = ny_fmt::format_named_source(&name, &text).map_err(|error| {
        session.emit_diagnostics(&error.diagnostics, &error.sources);
        CliError::silent(EXIT_INVALID_INPUT)
    })?;
    let is_changed = formatted != text;
    if is_check && is_changed {
        write_stdout(name + "\n")?;
        return Ok(EXIT_UNFORMATTED);
    }
    if !is_check && (is_changed || is_standard_stream(file)) {
        write_output(file, formatted)?;
    }
    Ok(0)
}
