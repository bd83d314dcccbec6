//! The standard streams, and the path `-` that denotes them.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

/// Writes `text` to standard error. Unlike `eprint!`, it does not panic if the write fails.
pub fn write_stderr(text: impl Display) {
    // No stream remains on which to report a failure.
    let _ = ny_os::open_stderr().write_all(text.to_string().as_bytes());
}

pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Returns the name that messages use for the input `path`.
pub fn format_input_name(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".into() } else { path.display().to_string() }
}
