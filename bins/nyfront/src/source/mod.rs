//! Source files, byte ranges within them, and the conversion of offsets to lines and columns.
//!
//! Invariant: stored text has no BOM and no CRLF, so no later stage depends on either.

mod line_index;

use std::path::Path;
use std::sync::Arc;

pub use line_index::LineColumn;
use line_index::LineIndex;

/// The maximum size of a source file or manifest, in bytes. It keeps every offset within `u32`.
pub const MAX_FILE_SIZE: u64 = 256 << 20;

/// A half-open range of byte offsets into the text of one [`SourceFile`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// Returns the range from the start of `self` to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }
}

/// The error for text that is longer than [`MAX_FILE_SIZE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileTooLargeError;

impl std::fmt::Display for FileTooLargeError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "it is larger than {} MiB", MAX_FILE_SIZE >> 20)
    }
}

impl std::error::Error for FileTooLargeError {}

/// The normalized text of one file, with its line index.
pub struct SourceFile {
    path: String,
    text: String,
    line_index: LineIndex,
}

impl SourceFile {
    /// `path` is the name that diagnostics display. Removes a BOM from `text` and converts its line
    /// endings to LF; spans refer to the result.
    pub fn new(path: String, text: String) -> Result<Self, FileTooLargeError> {
        if text.len() as u64 > MAX_FILE_SIZE {
            return Err(FileTooLargeError);
        }
        let text = normalize_text(text);
        Ok(Self { path, line_index: LineIndex::new(&text), text })
    }

    pub(crate) fn empty(path: String) -> Self {
        Self { path, text: String::new(), line_index: LineIndex::new("") }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns the text of `span`, or `""` if `span` is not a valid range of this file.
    pub fn get_span_text(&self, span: Span) -> &str {
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }

    /// Converts a byte offset in constant time. An offset past the end is clamped to the end.
    #[inline]
    pub fn get_line_column(&self, offset: u32) -> LineColumn {
        self.line_index.get_line_column(&self.text, (offset as usize).min(self.text.len()))
    }

    /// Returns the text of the 1-based `line`, without its line ending.
    pub fn get_line(&self, line: u32) -> Option<&str> {
        self.text[self.line_index.get_line_start(line)?..].split('\n').next()
    }
}

fn normalize_text(mut text: String) -> String {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if !text.contains('\r') {
        return text;
    }
    // In a file without any LF, CR is the line ending. Otherwise a line comment would extend to
    // the end of that file.
    text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n")
}

/// The files that a compilation read. Diagnostics quote lines from them.
#[derive(Default)]
pub struct Sources {
    files: Vec<Arc<SourceFile>>,
}

impl Sources {
    pub(crate) fn add_file(&mut self, file: SourceFile) -> Arc<SourceFile> {
        let file = Arc::new(file);
        self.files.push(Arc::clone(&file));
        file
    }

    /// Returns the file whose display path is `path`.
    pub fn find_file(&self, path: &str) -> Option<&SourceFile> {
        self.files.iter().map(Arc::as_ref).find(|file| file.path == path)
    }

    /// Returns the text of the file whose display path is `path`.
    pub fn text(&self, path: &str) -> Option<&str> {
        self.find_file(path).map(SourceFile::text)
    }

    /// Returns the path of every file that was read, including manifests.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| Path::new(&file.path))
    }

    /// Returns the 1-based `line` of the file `path`, without its line ending.
    pub fn line(&self, path: &str, line: u32) -> Option<&str> {
        self.find_file(path)?.get_line(line)
    }
}
