//! Searches directories for source files.

use std::io;
use std::path::{Path, PathBuf};

use ny_cli::CliError;
use walkdir::{DirEntry, WalkDir};

pub fn is_source_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "nyash" || extension == "hako")
}

/// Returns the files under `paths` that `is_match` accepts, sorted and without hidden entries. An
/// explicitly listed file is included regardless of its name.
///
/// `not_found_hint` is appended to the error for an element of `paths` that does not exist.
pub fn find_files(
    paths: &[PathBuf],
    is_match: impl Fn(&Path) -> bool,
    not_found_hint: &str,
) -> Result<Vec<PathBuf>, CliError> {
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let mut files = Vec::new();
    for entry in
        paths.iter().flat_map(|path| WalkDir::new(path).into_iter().filter_entry(is_visible))
    {
        let entry = entry.map_err(|error| convert_walk_error(error, not_found_hint))?;
        let path = entry.path();
        if (entry.depth() == 0 || is_match(path)) && !path.is_dir() {
            files.push(path.strip_prefix(".").unwrap_or(path).to_owned());
        }
    }
    files.sort();
    files.dedup();
    Ok(files)
}

fn convert_walk_error(error: walkdir::Error, not_found_hint: &str) -> CliError {
    let (Some(path), Some(cause)) = (error.path(), error.io_error()) else {
        return CliError::usage(error);
    };
    let is_missing_argument = error.depth() == 0 && cause.kind() == io::ErrorKind::NotFound;
    let hint = if is_missing_argument { not_found_hint } else { "" };
    CliError::usage(format!("cannot read `{}`: {cause}{hint}", path.display()))
}
