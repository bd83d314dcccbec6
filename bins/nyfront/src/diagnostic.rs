//! Diagnostics as plain data, and the only code that renders them.

use std::io::{self, IsTerminal};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
pub use ny_cli::Lint;
use ny_cli::write_stderr;
use serde::Serialize;

use crate::source::{LineColumn, SourceFile, Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    /// An optimisation remark, which explains why code is slow.
    Remark,
}

/// Lines and columns count from 1. Columns and widths are in code points.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub width: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    #[serde(flatten)]
    pub location: Option<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// The name of a warning.
    #[serde(rename = "name", skip_serializing_if = "Option::is_none")]
    pub lint: Option<Lint>,
    /// The text that probably belongs at the location instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replacement: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum MessageFormat {
    /// Text that shows the source line
    #[default]
    Human,
    /// One JSON object on each line
    Json,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            message: message.into(),
            location: None,
            help: None,
            lint: None,
            replacement: None,
        }
    }

    pub fn warning(lint: Lint, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, lint: Some(lint), ..Self::error(message) }
    }

    /// Proposes `name` instead of the name at the location.
    pub fn suggest(self, name: &str) -> Self {
        Self { replacement: Some(name.into()), ..self.help(format!("did you mean `{name}`?")) }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Sets the location to one code point. `file` is spelled as in the `files` of the MIR module.
    pub fn at(self, file: &str, line: u32, column: u32) -> Self {
        Self { location: Some(Location { file: file.to_owned(), line, column, width: 1 }), ..self }
    }

    /// Extends the location over the identifier that starts at it, if there is one.
    pub fn widen_to_word(mut self, sources: &Sources) -> Self {
        if let Some(Location { file, line, column, width }) = &mut self.location
            && let Some(text) = sources.line(file, *line)
        {
            let rest = text.chars().skip(column.saturating_sub(1) as usize);
            let word = rest.take_while(|&character| unicode_ident::is_xid_continue(character));
            *width = (*width).max(word.count() as u32);
        }
        self
    }

    /// Sets the location to the code point at the byte `offset` of `source`.
    pub(crate) fn at_offset(self, source: &SourceFile, offset: usize) -> Self {
        let LineColumn { line, column } = source.get_line_column(offset as u32);
        self.at(source.path(), line, column)
    }

    /// Sets the location to `span`, or to its first code point if it extends over several lines.
    pub(crate) fn with_span(self, source: &SourceFile, span: Span) -> Self {
        let LineColumn { line, column } = source.get_line_column(span.start);
        let end = source.get_line_column(span.end);
        let width = if end.line == line { end.column - column } else { 1 };
        let file = source.path().to_owned();
        Self { location: Some(Location { file, line, column, width }), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Returns the human-readable form, which quotes the source line if `sources` contains it.
    pub fn render(&self, sources: &Sources, colour: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Remark => Level::NOTE.with_name("remark"),
        };
        let title = level.primary_title(&self.message);
        let mut group = Group::with_title(
            self.lint.into_iter().fold(title, |title, lint| title.id(lint.name())),
        );
        if let Some(Location { file, line, column, width }) = &self.location {
            let (line_number, column) = (*line as usize, *column as usize);
            group = match sources.line(file, *line) {
                Some(text) => {
                    let offset = |n| text.char_indices().nth(n).map_or(text.len(), |(at, _)| at);
                    let first = column.saturating_sub(1);
                    let highlight = offset(first)..offset(first + *width as usize);
                    let snippet = Snippet::source(text).path(file).line_start(line_number);
                    group.element(snippet.annotation(AnnotationKind::Primary.span(highlight)))
                }
                None => group.element(Origin::path(file).line(line_number).char_column(column)),
            };
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

/// Writes diagnostics to standard error, in colour only on a terminal.
pub fn emit_diagnostics(diagnostics: &[Diagnostic], sources: &Sources, format: MessageFormat) {
    let is_colour_disabled = || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    for diagnostic in diagnostics {
        write_stderr(match format {
            MessageFormat::Human => {
                let colour = io::stderr().is_terminal() && !is_colour_disabled();
                diagnostic.render(sources, colour) + "\n\n"
            }
            MessageFormat::Json => format!("{}\n", serde_json::json!(diagnostic)),
        });
    }
}

/// Formats `count` and `noun`, as in "1 value" or "2 values".
pub(crate) fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Returns the candidate with the smallest edit distance to `name`, if one is close enough. Ties
/// are broken by code point order, so the order of `candidates` does not matter.
pub fn find_similar_name<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    /// Bounds the edit distance computation, which is quadratic in the length.
    const MAX_NAME_LENGTH: usize = 100;
    let (lowercase_name, max_distance) = (name.to_lowercase(), name.chars().count() / 3);
    candidates
        .into_iter()
        .filter(|&other| name.len() <= MAX_NAME_LENGTH && other != name)
        .filter(|other| other.len().abs_diff(name.len()) <= name.len() / 3 + 1)
        .map(|other| (strsim::osa_distance(&lowercase_name, &other.to_lowercase()), other))
        .filter(|&(distance, _)| distance <= max_distance)
        .min()
        .map(|(_, other)| other)
}
