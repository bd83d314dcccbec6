//! Formats Nyash source in the style that `docs/formatting.md` specifies.
//!
//! `annotate` derives the `roles` of ambiguous tokens from the syntax tree. `printer` then copies
//! the tokens and comments, with the whitespace that `spacing` and `indentation` select.
//!
//! Invariant: only whitespace changes, and two tokens share a line in the output exactly if they do
//! in the input, because the grammar depends on line breaks. The crate does no I/O.
//!
//! ```
//! assert_eq!(ny_fmt::format_source("print( 1+2 )").unwrap(), "print(1 + 2)\n");
//! ```

mod alignment;
mod annotate;
mod encoding;
mod indentation;
mod printer;
mod roles;
mod spacing;

use std::fmt;

use nyfront::syntax::symbol::SymbolTable;
use nyfront::syntax::{Arena, parse_file_with_tokens};
use nyfront::{Diagnostic, DiagnosticCollector, Sources, register_source};

/// The source has syntax errors, or exceeds [`nyfront::MAX_FILE_SIZE`].
pub struct FormatError {
    /// The errors, in source order.
    pub diagnostics: Vec<Diagnostic>,
    /// The text that [`Diagnostic::render`] quotes.
    pub sources: Sources,
}

impl fmt::Debug for FormatError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostics.fmt(formatter)
    }
}

impl fmt::Display for FormatError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut messages = self.diagnostics.iter().map(|error| error.render(&self.sources, false));
        messages.try_for_each(|message| writeln!(formatter, "{message}"))
    }
}

impl std::error::Error for FormatError {}

/// Returns `text`, the content of a whole file, formatted.
pub fn format_source(text: &str) -> Result<String, FormatError> {
    format_named_source("<source>", text)
}

/// Like [`format_source`], but diagnostics refer to the file as `name`.
pub fn format_named_source(name: &str, text: &str) -> Result<String, FormatError> {
    let (arena, mut collector) = (Arena::new(), DiagnosticCollector::default());
    if let Some(source) = register_source(name, text.to_owned(), &mut collector) {
        let (file, tokens) =
            parse_file_with_tokens(&source, &mut SymbolTable::new(&arena), &mut collector);
        if !collector.has_errors() {
            let roles = annotate::compute_roles(&source, &tokens, file.items);
            let output = printer::print_tokens(source.text(), &tokens, &file.comments, &roles);
            return Ok(encoding::restore_encoding(text, output));
        }
    }
    let (mut diagnostics, sources) = collector.finish();
    diagnostics.retain(Diagnostic::is_error);
    Err(FormatError { diagnostics, sources })
}
