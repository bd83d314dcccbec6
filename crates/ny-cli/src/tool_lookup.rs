//! Finds the other executables of the toolchain.

use std::env;
use std::path::PathBuf;

use crate::error::CliError;

/// Returns the path of the executable `name`. The current executable's directory takes precedence
/// over `PATH`, because the executables in it come from the same build.
pub fn find_tool_executable(name: &str) -> Result<PathBuf, CliError> {
    let adjacent_path = env::current_exe().map(|executable| executable.with_file_name(name));
    let search_path = env::var_os("PATH").unwrap_or_default();
    let directories = env::split_paths(&search_path).filter(|directory| directory.is_absolute());
    adjacent_path
        .into_iter()
        .chain(directories.map(|directory| directory.join(name)))
        .find(|path| path.is_file())
        .ok_or_else(|| CliError::ToolNotFound { name: name.into() })
}
