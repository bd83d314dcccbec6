//! Interprets the target of an import, which is a file path or a dotted module name.

use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 2] = [".hako", ".nyash"];

pub fn is_path(target: &str) -> bool {
    target.contains('/') || EXTENSIONS.iter().any(|extension| target.ends_with(extension))
}

pub fn get_default_alias(target: &str) -> &str {
    if is_path(target) {
        Path::new(target).file_stem().and_then(|stem| stem.to_str()).unwrap_or(target)
    } else {
        target.rsplit('.').next().unwrap_or(target)
    }
}

/// Returns the paths under `directory` that `target` may refer to.
pub fn list_candidate_files(directory: &Path, target: &str) -> Vec<PathBuf> {
    if is_path(target) {
        return vec![directory.join(target)];
    }
    let stem = target.trim_start_matches('.').replace('.', "/");
    EXTENSIONS.iter().map(|extension| directory.join(format!("{stem}{extension}"))).collect()
}
