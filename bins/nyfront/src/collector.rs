//! Collects the diagnostics of one compilation.
//!
//! Invariant: at most `MAX_ERRORS` errors are kept, which bounds the cost of computing suggestions.

use crate::diagnostic::{Diagnostic, find_similar_name};
use crate::source::{SourceFile, Sources, Span};

const MAX_ERRORS: usize = 50;

#[derive(Default)]
pub struct DiagnosticCollector {
    diagnostics: Vec<(DiagnosticPriority, Diagnostic)>,
    error_count: usize,
    /// The files that the diagnostics refer to.
    pub(crate) sources: Sources,
}

/// An error suppresses all diagnostics of lower priority, which may be its consequences.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DiagnosticPriority {
    Lint,
    Normal,
    /// The code parses, but not as its author intended; or a file or a manifest cannot be read.
    RootCause,
}

impl DiagnosticCollector {
    pub(crate) fn add_diagnostic(&mut self, diagnostic: Diagnostic) {
        self.add_with_priority(DiagnosticPriority::Normal, diagnostic);
    }

    pub(crate) fn add_with_priority(
        &mut self,
        priority: DiagnosticPriority,
        diagnostic: Diagnostic,
    ) {
        self.error_count += usize::from(diagnostic.is_error());
        if self.error_count <= MAX_ERRORS {
            self.diagnostics.push((priority, diagnostic));
        }
    }

    pub(crate) fn in_file<'r>(&'r mut self, source: &'r SourceFile) -> FileDiagnostics<'r> {
        FileDiagnostics { collector: self, source }
    }

    pub fn has_errors(&self) -> bool {
        self.error_count > 0
    }

    /// Returns `true` if further errors would be dropped.
    pub(crate) fn is_full(&self) -> bool {
        self.error_count > MAX_ERRORS
    }

    /// Adds "did you mean" to `diagnostic` if a candidate is close to `name`.
    pub(crate) fn suggest_similar_name<'a>(
        &self,
        diagnostic: Diagnostic,
        name: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Diagnostic {
        let is_within_limit =
            self.diagnostics.len() < 4 * MAX_ERRORS && self.error_count < MAX_ERRORS;
        match is_within_limit.then(|| find_similar_name(name, candidates)).flatten() {
            Some(similar) => diagnostic.suggest(similar),
            None => diagnostic,
        }
    }

    /// Returns the diagnostics in source order, without duplicates, and the files that they refer
    /// to.
    pub fn finish(self) -> (Vec<Diagnostic>, Sources) {
        let errors = self.diagnostics.iter().filter(|(_, diagnostic)| diagnostic.is_error());
        let min_priority =
            errors.map(|&(priority, _)| priority).max().unwrap_or(DiagnosticPriority::Lint);
        let unsuppressed =
            self.diagnostics.into_iter().filter(|&(priority, _)| priority >= min_priority);
        let mut sorted: Vec<_> = unsuppressed.map(|(_, diagnostic)| diagnostic).collect();
        sorted.sort_by(|a, b| (&a.location, &a.message).cmp(&(&b.location, &b.message)));
        sorted.dedup();
        if self.error_count > MAX_ERRORS && min_priority < DiagnosticPriority::RootCause {
            sorted.push(Diagnostic::error(format!("too many errors; only {MAX_ERRORS} are shown")));
        }
        (sorted, self.sources)
    }
}

/// Adds diagnostics about one file to a [`DiagnosticCollector`].
pub struct FileDiagnostics<'r> {
    collector: &'r mut DiagnosticCollector,
    source: &'r SourceFile,
}

impl<'r> FileDiagnostics<'r> {
    pub fn source(&self) -> &'r SourceFile {
        self.source
    }

    pub fn is_full(&self) -> bool {
        self.collector.is_full()
    }

    pub fn add_diagnostic(&mut self, span: Span, diagnostic: Diagnostic) {
        self.collector.add_diagnostic(diagnostic.with_span(self.source, span));
    }
}
