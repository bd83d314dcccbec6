//! Writes output files.
//!
//! Invariant: a regular file is replaced atomically, and neither an error nor a termination signal
//! leaves a temporary file behind.

use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use mir_schema::mir::Module;

use crate::error::CliError;
use crate::stdio::is_standard_stream;

const BUFFER_SIZE: usize = 128 << 10;
const FILE_MODE: u32 = 0o666;
const EXECUTABLE_MODE: u32 = 0o777;

/// Writes `bytes` to standard output. Returns [`CliError::BrokenPipe`] if it is a closed pipe.
pub fn write_stdout(bytes: impl AsRef<[u8]>) -> Result<(), CliError> {
    write_output(Path::new("-"), bytes)
}

/// Writes `bytes` to `path`. Follows symbolic links, and preserves an existing file's permissions.
pub fn write_output(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), CliError> {
    write_buffered(path, FILE_MODE, |writer| writer.write_all(bytes.as_ref()))
}

/// Like [`write_output`], but streams the JSON of `module`.
pub fn write_mir(path: &Path, module: &Module) -> Result<(), CliError> {
    write_buffered(path, FILE_MODE, |writer| mir_schema::write_json(module, writer))
}

/// Like [`write_output`], but also grants execute permission wherever read permission is granted.
pub fn write_executable(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), CliError> {
    write_buffered(path, EXECUTABLE_MODE, |writer| writer.write_all(bytes.as_ref()))
}

/// Returns an error if `output_path` has the same device and inode as one of `input_paths`.
pub fn ensure_output_is_not_input<'a>(
    output_path: &Path,
    input_paths: impl IntoIterator<Item = &'a Path>,
) -> Result<(), CliError> {
    let get_file_id = |path: &Path| {
        let metadata = path.metadata().ok()?;
        (metadata.is_file() && !is_standard_stream(path)).then(|| (metadata.dev(), metadata.ino()))
    };
    let Some(output_id) = get_file_id(output_path) else { return Ok(()) };
    if input_paths.into_iter().any(|path| get_file_id(path) == Some(output_id)) {
        return Err(CliError::OutputOverwritesInput { path: output_path.into() });
    }
    Ok(())
}

fn write_buffered(
    path: &Path,
    mode: u32,
    write_content: impl FnOnce(&mut BufWriter<&mut dyn Write>) -> io::Result<()>,
) -> Result<(), CliError> {
    let write_and_flush = |writer: &mut dyn Write| {
        let mut buffered = BufWriter::with_capacity(BUFFER_SIZE, writer);
        write_content(&mut buffered).and_then(|()| buffered.flush())
    };
    if is_standard_stream(path) {
        return write_and_flush(&mut ny_os::open_stdout()).map_err(CliError::from_stdout_error);
    }
    ny_os::replace_file(path, mode, |file| write_and_flush(file))
        .map_err(|source| CliError::from_write_error(path.display(), source))
}
