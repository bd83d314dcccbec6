//! The only file access of the front end.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::source::MAX_FILE_SIZE;

/// Provides source files and manifests. An editor implements it to overlay unsaved buffers on
/// [`OsFileSystem`].
pub trait FileSystem {
    /// Returns the content of the file `path`.
    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>>;

    fn is_file(&self, path: &Path) -> bool;

    fn is_directory(&self, path: &Path) -> bool;

    /// Returns the absolute path that identifies the existing file `path`. Two imports load the
    /// same module if and only if their canonical paths are equal.
    fn canonicalize_path(&self, path: &Path) -> io::Result<PathBuf>;

    /// Returns the directory that relative paths start from. It is also searched for modules.
    fn get_working_directory(&self) -> io::Result<PathBuf>;
}

/// The file system of the operating system. The path `-` denotes standard input.
#[derive(Clone, Copy, Debug, Default)]
pub struct OsFileSystem;

impl FileSystem for OsFileSystem {
    /// Fails for a file or stream above [`MAX_FILE_SIZE`], without reading the excess.
    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        let too_large = || io::Error::other(crate::source::FileTooLargeError);
        let (input, size): (Box<dyn Read>, u64) = if ny_cli::is_standard_stream(path) {
            (Box::new(ny_cli::open_stdin()), 0)
        } else {
            let file = File::open(path)?;
            let size = file.metadata()?.len();
            (Box::new(file), size)
        };
        if size > MAX_FILE_SIZE {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(size as usize + 1);
        if input.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_SIZE {
            return Err(too_large());
        }
        Ok(bytes)
    }

    fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }

    fn is_directory(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn canonicalize_path(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(path)
    }

    fn get_working_directory(&self) -> io::Result<PathBuf> {
        std::env::current_dir()
    }
}
