//! Resolves the target of an import to a file. It tries the manifests, then the directory of the
//! importing file, then the search path.
//!
//! Invariant: the file system is not accessed until a module or a plugin is resolved.

use std::cell::OnceCell;

use std::path::{Path, PathBuf};

use mir_schema::Interner;
use mir_schema::mir::PluginBox;

use super::manifest::{self, Manifest};
use super::plugins;
use super::reader::SourceReader;
use super::target::{is_path, list_candidate_files};
use crate::collector::DiagnosticCollector;
use crate::diagnostic::Diagnostic;

pub struct ModuleResolver<'f> {
    pub reader: SourceReader<'f>,
    root_argument: PathBuf,
    root: OnceCell<PathBuf>,
    manifests: OnceCell<Vec<Manifest>>,
    mentions_preference: OnceCell<bool>,
}

impl<'f> ModuleResolver<'f> {
    pub fn new(reader: SourceReader<'f>, root: &Path) -> Self {
        Self {
            reader,
            root_argument: root.to_owned(),
            root: OnceCell::new(),
            manifests: OnceCell::new(),
            mentions_preference: OnceCell::new(),
        }
    }

    /// Returns the canonical path of the root file. If that file does not exist, as for standard
    /// input, the path is taken relative to the working directory.
    pub fn root(&self) -> &Path {
        self.root.get_or_init(|| {
            self.reader
                .file_system
                .canonicalize_path(&self.root_argument)
                .unwrap_or_else(|_| self.reader.working_directory().join(&self.root_argument))
        })
    }

    fn list_manifest_directories(&self) -> Vec<&Path> {
        let mut directories: Vec<&Path> = self.root().ancestors().skip(1).collect();
        if !directories.contains(&self.reader.working_directory()) {
            directories.push(self.reader.working_directory());
        }
        directories
    }

    fn load_manifests(&self, diagnostics: &mut DiagnosticCollector) -> &[Manifest] {
        self.manifests.get_or_init(|| {
            self.list_manifest_directories()
                .into_iter()
                .filter_map(|directory| {
                    manifest::read_manifest(directory, &self.reader, diagnostics)
                })
                .collect()
        })
    }

    /// Returns the directory of the nearest manifest above the root file, or else that file's own.
    pub fn find_project_directory(&self) -> &Path {
        let mut directories = self.root().ancestors().skip(1);
        let has_manifest =
            |it: &&Path| manifest::find_manifest_file(it, self.reader.file_system).is_some();
        directories.clone().find(has_manifest).or_else(|| directories.next()).unwrap_or(self.root())
    }

    /// Returns the names in `warnings.allow` of every manifest.
    pub fn list_allowed_lints(&self, diagnostics: &mut DiagnosticCollector) -> Vec<&str> {
        let lists = self
            .load_manifests(diagnostics)
            .iter()
            .map(|it| manifest::get_nested_value(&it.table, &["warnings", "allow"]));
        lists.flat_map(manifest::iter_strings).collect()
    }

    /// Returns `true` if a manifest prefers the plugin box `name` to the built-in one.
    ///
    /// Nearly every program creates a built-in box, so no manifest is parsed for this unless the
    /// text of one contains the key.
    pub fn is_plugin_preferred(&self, name: &str, diagnostics: &mut DiagnosticCollector) -> bool {
        const KEY: &str = "prefer_over_builtin";
        let file_system = self.reader.file_system;
        let contains_key = |directory: &Path| {
            manifest::find_manifest_file(directory, file_system)
                .and_then(|path| file_system.read_file(&path).ok())
                .is_some_and(|bytes| String::from_utf8_lossy(&bytes).contains(KEY))
        };
        let may_be_preferred = self.manifests.get().is_some()
            || *(self.mentions_preference)
                .get_or_init(|| self.list_manifest_directories().into_iter().any(contains_key));
        let is_preferred_in = |manifest: &Manifest| {
            let libraries = manifest.table.get("libraries").and_then(toml::Value::as_table);
            let mut settings = libraries.into_iter().flat_map(toml::Table::values);
            settings.find_map(|library| library.get(name)?.get(KEY)?.as_bool())
        };
        may_be_preferred
            && self.load_manifests(diagnostics).iter().find_map(is_preferred_in) == Some(true)
    }

    pub fn find_plugin(
        &self,
        name: &str,
        interner: &Interner,
        diagnostics: &mut DiagnosticCollector,
    ) -> Option<PluginBox> {
        let manifests = self.load_manifests(diagnostics);
        manifests.iter().find_map(|manifest| {
            plugins::find_plugin_box(manifest, name, &self.reader, interner, diagnostics)
        })
    }

    /// Returns all boxes of the library that provides the plugin box `name`.
    pub fn list_sibling_plugins(
        &self,
        name: &str,
        diagnostics: &mut DiagnosticCollector,
    ) -> Vec<&str> {
        let mut manifests = self.load_manifests(diagnostics).iter();
        manifests
            .find_map(|manifest| plugins::list_library_boxes(manifest, name))
            .unwrap_or_default()
    }

    /// Returns the canonical path of the module that the file `importer` imports as `target`.
    pub fn resolve_module(
        &self,
        target: &str,
        importer: &Path,
        diagnostics: &mut DiagnosticCollector,
    ) -> Result<PathBuf, Diagnostic> {
        let manifests = self.load_manifests(diagnostics);
        let file_system = self.reader.file_system;
        let by_manifest = manifests.iter().flat_map(|manifest| {
            let name = manifest.resolve_alias(target);
            if name != target && is_path(name) {
                return [list_candidate_files(&manifest.directory, name), Vec::new()];
            }
            [manifest.find_named_files(name, file_system), manifest.find_in_module_roots(name)]
        });
        let mut unaliased = manifests.iter().map(|manifest| manifest.resolve_alias(target));
        let name = unaliased.find(|&name| name != target).unwrap_or(target);
        let in_importer_directory =
            || list_candidate_files(importer.parent().unwrap_or(importer), name);
        let on_search_path = || {
            let directories = manifests.iter().flat_map(Manifest::search_path);
            directories
                .chain([self.reader.working_directory().to_owned()])
                .flat_map(|directory| list_candidate_files(&directory, name))
                .collect()
        };
        let levels = by_manifest
            .chain(std::iter::once_with(in_importer_directory))
            .chain(std::iter::once_with(on_search_path));
        let mut tried = Vec::new();
        for level in levels {
            let existing = level.iter().filter(|path| file_system.is_file(path));
            let mut matches: Vec<PathBuf> =
                existing.flat_map(|path| file_system.canonicalize_path(path)).collect();
            matches.sort();
            matches.dedup();
            if matches.len() > 1 {
                let error = Diagnostic::error(format!("the module `{target}` is ambiguous"));
                return Err(error.help(self.format_path_list("it could be", &matches)));
            }
            match matches.pop() {
                Some(path) => return Ok(path),
                None => tried.extend(level),
            }
        }
        let error = Diagnostic::error(format!("cannot find the module `{target}`"));
        if target.contains('\\') {
            return Err(error.help("the parts of a path are separated by `/`"));
        }
        Err(error.help(self.format_path_list("tried", &tried)))
    }

    fn format_path_list(&self, title: &str, paths: &[PathBuf]) -> String {
        let mut lines = vec![format!("{title}:")];
        for path in paths {
            let line =
                format!("  {}", self.reader.format_path(&path.components().collect::<PathBuf>()));
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        lines.join("\n")
    }
}
