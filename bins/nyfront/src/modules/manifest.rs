//! Reads the manifest of a directory. Other tools share the file, so unknown keys are ignored.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use toml::{Table, Value};

use super::reader::SourceReader;
use super::target::{is_path, list_candidate_files};
use crate::collector::{DiagnosticCollector, DiagnosticPriority};
use crate::diagnostic::Diagnostic;
use crate::file_system::FileSystem;

const MANIFEST_FILE_NAMES: [&str; 3] = ["hako.toml", "hakorune.toml", "nyash.toml"];

pub struct Manifest {
    pub directory: PathBuf,
    pub table: Table,
    modules: HashMap<String, Vec<PathBuf>>,
    module_roots: Vec<(String, PathBuf)>,
}

pub fn find_manifest_file(directory: &Path, file_system: &dyn FileSystem) -> Option<PathBuf> {
    let mut paths = MANIFEST_FILE_NAMES.iter().map(|name| directory.join(name));
    paths.find(|path| file_system.is_file(path))
}

pub fn read_manifest(
    directory: &Path,
    reader: &SourceReader,
    diagnostics: &mut DiagnosticCollector,
) -> Option<Manifest> {
    let path = find_manifest_file(directory, reader.file_system)?;
    let table = read_toml(&path, reader, diagnostics)?;
    let mut modules: HashMap<String, Vec<PathBuf>> = HashMap::default();
    let mut add = |name, path| modules.entry(name).or_default().push(path);
    visit_dotted_entries(table.get("modules"), "", &mut |name, file| {
        add(name, directory.join(file))
    });
    for member in iter_strings(get_nested_value(&table, &["modules", "workspace", "members"])) {
        let path = directory.join(member);
        let Some(member) = reader
            .file_system
            .is_file(&path)
            .then(|| read_toml(&path, reader, diagnostics))
            .flatten()
        else {
            continue;
        };
        if let Some(prefix) = get_nested_value(&member, &["module", "name"]).and_then(Value::as_str)
        {
            let directory = path.parent().unwrap_or(directory);
            visit_dotted_entries(member.get("exports"), prefix, &mut |name, file| {
                add(name, directory.join(file))
            });
        }
    }
    let mut module_roots = Vec::new();
    visit_dotted_entries(table.get("module_roots"), "", &mut |prefix, root| {
        module_roots.push((prefix, directory.join(root)));
    });
    Some(Manifest { directory: directory.to_owned(), table, modules, module_roots })
}

/// Reads and parses the TOML file `path`. Returns `None` after reporting an error.
pub fn read_toml(
    path: &Path,
    reader: &SourceReader,
    diagnostics: &mut DiagnosticCollector,
) -> Option<Table> {
    let source = reader.read_source(path, &reader.format_path(path), diagnostics)?;
    let table = source.text().parse().map_err(|cause: toml::de::Error| {
        let offset = cause.span().map_or(0, |span| span.start);
        let error = Diagnostic::error(format!("invalid TOML: {}", cause.message()));
        diagnostics
            .add_with_priority(DiagnosticPriority::RootCause, error.at_offset(&source, offset));
    });
    table.ok()
}

/// Returns the value that `keys` select in nested tables.
pub fn get_nested_value<'t>(table: &'t Table, keys: &[&str]) -> Option<&'t Value> {
    let (first, rest) = keys.split_first()?;
    rest.iter().try_fold(table.get(*first)?, |value, key| value.get(key))
}

/// Returns the strings of the array `value`. A single string is treated as a one-element array.
pub fn iter_strings(value: Option<&Value>) -> impl Iterator<Item = &str> {
    let elements = value.and_then(Value::as_array).into_iter().flatten();
    elements.chain(value).filter_map(Value::as_str)
}

/// Visits the strings of nested tables with their keys joined by dots. The TOML parser bounds the
/// depth.
fn visit_dotted_entries(value: Option<&Value>, prefix: &str, visit: &mut dyn FnMut(String, &str)) {
    for (key, value) in value.and_then(Value::as_table).into_iter().flatten() {
        let name = if prefix.is_empty() { key.clone() } else { format!("{prefix}.{key}") };
        match value.as_str() {
            Some(text) => visit(name, text),
            None => visit_dotted_entries(Some(value), &name, visit),
        }
    }
}

impl Manifest {
    pub fn resolve_alias<'t>(&'t self, target: &'t str) -> &'t str {
        get_nested_value(&self.table, &["using", "aliases", target])
            .or_else(|| get_nested_value(&self.table, &["aliases", target]))
            .and_then(Value::as_str)
            .unwrap_or(target)
    }

    /// Returns the files that `[modules]` or a package entry maps the exact name `target` to.
    pub fn find_named_files(&self, target: &str, file_system: &dyn FileSystem) -> Vec<PathBuf> {
        let mut files = self.modules.get(target).cloned().unwrap_or_default();
        files.extend(self.find_package_entry(target, file_system));
        files
    }

    fn find_package_entry(&self, name: &str, file_system: &dyn FileSystem) -> Option<PathBuf> {
        let setting =
            |key| get_nested_value(&self.table, &["using", name, key]).and_then(Value::as_str);
        let path = self.directory.join(setting("path")?);
        if !file_system.is_directory(&path) {
            return Some(path);
        }
        let default_main = format!("{}.hako", path.file_name().unwrap_or_default().display());
        Some(path.join(setting("main").unwrap_or(&default_main)))
    }

    /// Returns the candidate files for `target` under the longest matching prefix in
    /// `[module_roots]`.
    pub fn find_in_module_roots(&self, target: &str) -> Vec<PathBuf> {
        let matches = self.module_roots.iter().filter_map(|(prefix, directory)| {
            Some((
                directory,
                target.strip_prefix(prefix)?.strip_prefix('.').filter(|_| !is_path(target))?,
            ))
        });
        let longest = matches.min_by_key(|(_, rest)| rest.len());
        longest.map(|(directory, rest)| list_candidate_files(directory, rest)).unwrap_or_default()
    }

    pub fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        let listed = iter_strings(get_nested_value(&self.table, &["using", "paths"]));
        listed.map(|directory| self.directory.join(directory)).chain([self.directory.clone()])
    }
}
