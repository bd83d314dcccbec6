//! Joins the diagnostics of the front end with the warnings of type inference, for `ny` and the
//! language server.

use std::path::{Path, PathBuf};

use mir_opt::{Analysis, InferenceDiagnostic, MissingMember, Warning};
use mir_schema::Verified;
use ny_cli::{Lint, UNKNOWN_VALUE_FUNCTION};
use nyfront::diagnostic::{Location, find_similar_name};
use nyfront::source::Span;
use nyfront::{Compilation, Diagnostic, FileSystem, Options, Severity, Sources};

/// What is needed to present the warnings about one program.
#[derive(Default)]
pub struct ProgramSources {
    pub root: PathBuf,
    pub sources: Sources,
    /// The files of the module, and the expression statements in them.
    files: Vec<String>,
    expression_statements: Vec<(usize, Span)>,
}

impl ProgramSources {
    /// Takes the sources out of `compilation`.
    pub fn take_from(root: &Path, compilation: &mut Compilation) -> Self {
        Self {
            root: root.into(),
            sources: std::mem::take(&mut compilation.sources),
            files: compilation.module.iter().flat_map(|module| module.files.clone()).collect(),
            expression_statements: std::mem::take(&mut compilation.expression_statements),
        }
    }

    pub fn convert_diagnostic(
        &self,
        inferred: InferenceDiagnostic,
        severity: Severity,
    ) -> Diagnostic {
        let InferenceDiagnostic { file, line, column, message } = inferred;
        Diagnostic {
            severity,
            ..Diagnostic::error(message).at(&file, line, column).widen_to_word(&self.sources)
        }
    }

    /// Returns the `warnings` to show, with their suggestions. See [`nyfront::filter_warnings`] for `shows_all`.
    pub fn present_warnings(
        &self,
        file_system: &dyn FileSystem,
        warnings: Vec<Warning>,
        shows_all: bool,
    ) -> Vec<Diagnostic> {
        let mut diagnostics =
            warnings.into_iter().filter_map(|it| self.convert_warning(it)).collect();
        nyfront::filter_warnings(
            file_system,
            &self.root,
            &self.sources,
            shows_all,
            &mut diagnostics,
        );
        diagnostics
    }

    fn convert_warning(
        &self,
        Warning { diagnostic, lint, missing_member }: Warning,
    ) -> Option<Diagnostic> {
        let warning = Diagnostic {
            lint: Some(lint),
            ..self.convert_diagnostic(diagnostic, Severity::Warning)
        };
        // The value of an unused variable is unused too, but is not discarded.
        if warning.message.contains(UNKNOWN_VALUE_FUNCTION)
            || (lint == Lint::DiscardedResult
                && !self.is_in_expression_statement(warning.location.as_ref()?))
        {
            return None;
        }
        let Some(MissingMember { name, members }) = missing_member else { return Some(warning) };
        let is_call = warning.message.contains("method");
        let candidates =
            members.iter().filter(|member| member.1 == is_call).map(|member| member.0.as_str());
        // Among names this short, one that differs by a letter is usually unrelated.
        match find_similar_name(&name, candidates.clone()).filter(|_| name.len() > 3) {
            _ if !is_call && members.contains(&(name.clone(), true)) => {
                Some(warning.help(format!("to call a method, write `{name}(...)`")))
            }
            // Keys such as `value` and `values` are often both meant.
            Some(similar) if lint == Lint::MisspeltName && name.starts_with(similar) => None,
            Some(similar) if !(is_call && candidates.clone().any(|it| it == name)) => {
                Some(warning.suggest(similar))
            }
            _ => (lint != Lint::MisspeltName).then_some(warning),
        }
    }

    fn is_in_expression_statement(&self, Location { file, line, column, .. }: &Location) -> bool {
        let Some(source) = self.sources.find_file(file) else { return false };
        let get_position = |offset| {
            let position = source.get_line_column(offset);
            (position.line, position.column)
        };
        let statements = self.expression_statements.iter().filter(|it| self.files[it.0] == *file);
        let innermost = statements
            .filter(|it| get_position(it.1.start) <= (*line, *column))
            .max_by_key(|it| it.1.start);
        innermost.is_some_and(|it| (*line, *column) < get_position(it.1.end))
    }
}

pub struct CheckedProgram {
    /// Its `diagnostics` include those of inference. Its module and its sources have been taken.
    pub compilation: Compilation,
    pub sources: ProgramSources,
    /// Without its warnings.
    pub analysis: Analysis,
}

/// Gives every error and warning of the program `root`. With [`Options::type_probes`], also its types.
pub fn check_program(
    file_system: &dyn FileSystem,
    root: &Path,
    options: &Options,
) -> CheckedProgram {
    let options = Options { lints: true, ..options.clone() };
    let mut compilation = nyfront::compile_with_file_system(file_system, root, &options);
    let sources = ProgramSources::take_from(root, &mut compilation);
    // After an error, the module need not be valid.
    let module = compilation.module.take().and_then(|module| nyfront::verify(module).ok());
    let mut analysis = module
        .map(|it: Verified| mir_opt::analyse_module(it, options.type_probes))
        .unwrap_or_default();
    let mut warnings =
        sources.present_warnings(file_system, std::mem::take(&mut analysis.warnings), true);
    if compilation.has_errors() {
        // The other warnings say that some code is absent, and that code may be what has the error.
        warnings.retain(|it| {
            matches!(
                it.lint,
                Some(Lint::FailingOperation | Lint::TypeMismatch | Lint::ImpossibleComparison)
            )
        });
        warnings.retain(|it| !it.message.contains("null"));
    }
    merge_warnings(&mut compilation.diagnostics, warnings);
    CheckedProgram { compilation, sources, analysis }
}

/// Merges `warnings` into `diagnostics` in source order, without those whose position already has one.
fn merge_warnings(diagnostics: &mut Vec<Diagnostic>, mut warnings: Vec<Diagnostic>) {
    let get_position =
        |it: &Diagnostic| it.location.clone().map(|it| (it.file, it.line, it.column));
    let mut positions: std::collections::HashSet<_> =
        diagnostics.iter().map(get_position).collect();
    warnings.retain(|it| positions.insert(get_position(it)));
    diagnostics.extend(warnings);
    diagnostics.sort_by_cached_key(|it| (it.location.is_none(), get_position(it)));
}
