//! Reads input files.

use std::fs;
use std::io::Read;
use std::path::Path;

use mir_schema::Verified;

use crate::error::CliError;
use crate::stdio::is_standard_stream;

pub fn read_input(path: &Path) -> Result<Vec<u8>, CliError> {
    let result = if is_standard_stream(path) {
        let mut bytes = Vec::new();
        ny_os::open_stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        fs::read(path)
    };
    result.map_err(|source| CliError::Read { path: path.into(), source })
}

/// Reads and verifies a MIR file of any dialect.
pub fn read_mir(path: &Path) -> Result<Verified, CliError> {
    if path.extension().is_some_and(|extension| extension == "nyash" || extension == "hako") {
        return Err(CliError::SourceInsteadOfMir { path: path.into() });
    }
    mir_schema::read_module(&read_input(path)?)
        .map_err(|error| CliError::InvalidMir { path: path.into(), source: error.into() })
}

/// Reads a source file that a module lists, for the dumps. Returns `None` unless `path` is a
/// readable regular file that contains UTF-8.
pub fn read_source_text(path: &str) -> Option<String> {
    // Reading a pipe or a device could block forever.
    Path::new(path).is_file().then(|| fs::read_to_string(path).ok())?
}
