//! Selects the warnings to show: by their lint, their file, `ny:allow` comments and the manifests.

use std::path::Path;

use crate::collector::DiagnosticCollector;
use crate::diagnostic::{Diagnostic, Location};
use crate::file_system::FileSystem;
use crate::modules::{ModuleResolver, SourceReader};
use crate::source::Sources;

const ALLOW_MARKER: &str = "ny:allow ";

/// Removes the silenced warnings of the program `root` from `diagnostics`. Unless `shows_all` is set,
/// it also removes those that are not probable bugs, and those in files outside the project.
pub fn filter_warnings(
    file_system: &dyn FileSystem,
    root: &Path,
    sources: &Sources,
    shows_all: bool,
    diagnostics: &mut Vec<Diagnostic>,
) {
    if diagnostics.iter().all(|diagnostic| diagnostic.lint.is_none()) {
        return;
    }
    let resolver = ModuleResolver::new(SourceReader::new(file_system), root);
    // The compilation reports an invalid manifest if it needs that manifest.
    let allowed = resolver.list_allowed_lints(&mut DiagnosticCollector::default());
    let project_directory = resolver.find_project_directory();
    let is_in_project = |file: &str| {
        let path = file_system.canonicalize_path(Path::new(file));
        path.map_or(true, |path| path.starts_with(project_directory))
    };
    diagnostics.retain(|diagnostic| {
        let (Some(lint), Some(location)) = (diagnostic.lint, &diagnostic.location) else {
            return true;
        };
        !allowed.contains(&lint.name())
            && !is_allowed_by_comment(sources, location, lint.name())
            && (shows_all || (lint.is_default() && is_in_project(&location.file)))
    });
}

/// A comment applies to its own line, and to the next one if its line has no code.
fn is_allowed_by_comment(
    sources: &Sources,
    Location { file, line, .. }: &Location,
    name: &str,
) -> bool {
    let previous =
        sources.line(file, line - 1).filter(|text| text.trim_start().starts_with(['/', '#']));
    let mut lists = previous
        .into_iter()
        .chain(sources.line(file, *line))
        .filter_map(|text| text.split_once(ALLOW_MARKER));
    lists.any(|(_, list)| list.split([',', ' ']).any(|allowed| allowed == name))
}
