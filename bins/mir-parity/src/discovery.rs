//! Finds the programs in a directory tree.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::error::ParityError;

/// Directories that contain imported modules, not programs.
const IMPORT_DIRECTORIES: [&str; 2] = ["lib", "support"];

/// Returns `path` if it is a file, or else the source and MIR files under it, sorted by name.
pub fn find_programs(path: &Path) -> Result<Vec<PathBuf>, ParityError> {
    let is_import_directory = |entry: &DirEntry| {
        entry.depth() > 0 && IMPORT_DIRECTORIES.iter().any(|name| entry.file_name() == *name)
    };
    let mut programs = Vec::new();
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| !is_import_directory(entry)) {
        let entry = entry?;
        let extension = entry.path().extension().and_then(|extension| extension.to_str());
        let is_program = entry.depth() == 0 || matches!(extension, Some("nyash" | "hako" | "json"));
        if is_program && !entry.file_type().is_dir() {
            programs.push(entry.into_path());
        }
    }
    if programs.is_empty() {
        return Err(ParityError::NoPrograms(path.to_owned()));
    }
    Ok(programs)
}
