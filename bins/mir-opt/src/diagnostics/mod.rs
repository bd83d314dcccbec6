//! Warnings and optimisation remarks that are derived from inferred types.

mod analysis;
mod failed_checks;
mod failing_calls;
mod failing_operations;
mod lost_writes;
mod members;
mod remarks;
mod type_names;
mod unset_fields;
mod value_uses;
mod warnings;

use ny_cli::Lint;
use ny_lir::cfg::SourceLocId;

pub use self::analysis::{Analysis, PositionTypes, analyse_module};
pub use self::members::{MissingMember, iter_builtin_members};
pub(crate) use self::remarks::{ValueNames, collect_remarks};
use self::warnings::Finding;
use crate::infer::InferenceResult;
use crate::program_tables::ProgramTables;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct InferenceDiagnostic {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub message: String,
}

#[derive(Clone, Debug)]
pub struct Warning {
    pub diagnostic: InferenceDiagnostic,
    pub lint: Lint,
    pub missing_member: Option<MissingMember>,
}

/// Returns the warnings about the code that `inference` has reached, in source order.
pub(crate) fn collect_warnings(
    inference: &InferenceResult,
    tables: &ProgramTables,
) -> Vec<Warning> {
    resolve_warnings(tables, warnings::find_warnings(inference))
}

fn resolve_location(
    tables: &ProgramTables,
    id: SourceLocId,
    message: String,
) -> Option<InferenceDiagnostic> {
    let location =
        (id != SourceLocId::NONE).then(|| tables.metadata.source_locations[id.index()])?;
    let file = tables.metadata.files[location.file as usize].clone();
    Some(InferenceDiagnostic { file, line: location.line, column: location.column, message })
}

/// Returns the `findings` that have a source location, in source order and without duplicates.
fn resolve_warnings(
    tables: &ProgramTables,
    findings: impl IntoIterator<Item = (SourceLocId, Finding)>,
) -> Vec<Warning> {
    let resolve = |(id, Finding { lint, message, missing_member })| {
        Some(Warning { diagnostic: resolve_location(tables, id, message)?, lint, missing_member })
    };
    let mut warnings: Vec<_> = findings.into_iter().filter_map(resolve).collect();
    warnings.sort_by(|a, b| a.diagnostic.cmp(&b.diagnostic));
    warnings.dedup_by(|a, b| a.diagnostic == b.diagnostic);
    warnings
}

/// Like [`resolve_warnings`], for plain `messages`.
fn resolve_locations(
    tables: &ProgramTables,
    messages: impl IntoIterator<Item = (SourceLocId, String)>,
) -> Vec<InferenceDiagnostic> {
    let mut diagnostics: Vec<_> = messages
        .into_iter()
        .filter_map(|(id, message)| resolve_location(tables, id, message))
        .collect();
    diagnostics.sort_unstable();
    diagnostics.dedup();
    diagnostics
}
