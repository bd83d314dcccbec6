//! Reads source files and manifests, and reports I/O and encoding errors.

use std::cell::OnceCell;
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::collector::{DiagnosticCollector, DiagnosticPriority};
use crate::diagnostic::Diagnostic;
use crate::file_system::FileSystem;
use crate::source::SourceFile;

pub struct SourceReader<'f> {
    pub file_system: &'f dyn FileSystem,
    working_directory: OnceCell<PathBuf>,
}

impl<'f> SourceReader<'f> {
    pub fn new(file_system: &'f dyn FileSystem) -> Self {
        Self { file_system, working_directory: OnceCell::new() }
    }

    pub fn working_directory(&self) -> &Path {
        self.working_directory
            .get_or_init(|| self.file_system.get_working_directory().unwrap_or_else(|_| ".".into()))
    }

    /// Formats `path` for diagnostics: relative to the working directory if it is inside it.
    pub fn format_path(&self, path: &Path) -> String {
        path.strip_prefix(self.working_directory()).unwrap_or(path).display().to_string()
    }

    /// Reads `path` and registers it under `display_path`. Returns `None` after reporting an error.
    pub fn read_source(
        &self,
        path: &Path,
        display_path: &str,
        diagnostics: &mut DiagnosticCollector,
    ) -> Option<Arc<SourceFile>> {
        let error = match self.file_system.read_file(path).map(String::from_utf8) {
            Ok(Ok(text)) if !is_utf16(text.as_bytes()) => {
                return register_source(display_path, text, diagnostics);
            }
            Ok(Ok(text)) => diagnose_encoding(text.as_bytes(), display_path, diagnostics),
            Ok(Err(invalid)) => diagnose_encoding(invalid.as_bytes(), display_path, diagnostics),
            Err(cause) if cause.kind() == io::ErrorKind::IsADirectory => {
                make_read_error(display_path, cause).help("name the file where the program starts")
            }
            Err(cause) => make_read_error(display_path, cause),
        };
        diagnostics.add_with_priority(DiagnosticPriority::RootCause, error);
        None
    }
}

/// Adds `text` to the sources that diagnostics quote. Returns `None` after reporting an error.
pub fn register_source(
    display_path: &str,
    text: String,
    diagnostics: &mut DiagnosticCollector,
) -> Option<Arc<SourceFile>> {
    match SourceFile::new(display_path.to_owned(), text) {
        Ok(file) => Some(diagnostics.sources.add_file(file)),
        Err(cause) => {
            let error = make_read_error(display_path, cause);
            diagnostics.add_with_priority(DiagnosticPriority::RootCause, error);
            None
        }
    }
}

fn make_read_error(display_path: &str, cause: impl Display) -> Diagnostic {
    Diagnostic::error(format!("cannot read `{display_path}`: {cause}"))
}

/// Detects UTF-16 by its byte order mark, or by the zero bytes of two leading ASCII characters.
fn is_utf16(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xFF, 0xFE, ..]
            | [0xFE, 0xFF, ..]
            | [1..128, 0, 1..128, 0, ..]
            | [0, 1..128, 0, 1..128, ..]
    )
}

fn diagnose_encoding(
    bytes: &[u8],
    display_path: &str,
    diagnostics: &mut DiagnosticCollector,
) -> Diagnostic {
    let error_at_start = |message| Diagnostic::error(message).at(display_path, 1, 1);
    if is_utf16(bytes) {
        return error_at_start("this file is UTF-16, not UTF-8").help("save it as UTF-8");
    }
    if bytes.contains(&0) {
        return error_at_start("this file is binary, not UTF-8 text");
    }
    let decode = |text: String| SourceFile::new(display_path.to_owned(), text);
    if let Ok(file) = decode(String::from_utf8_lossy(bytes).into()) {
        diagnostics.sources.add_file(file);
    }
    let valid_prefix = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    match decode(valid_prefix.into()) {
        Ok(prefix) => Diagnostic::error("this file is not valid UTF-8")
            .help("save it as UTF-8")
            .at_offset(&prefix, prefix.text().len()),
        Err(cause) => make_read_error(display_path, cause),
    }
}
