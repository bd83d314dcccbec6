//! Keeps each imported file as it was first read, because its code has run and its objects are live.

use std::cell::RefCell;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;

use crate::file_system::{FileSystem, OsFileSystem};

#[derive(Clone, Default)]
pub struct FileSnapshot {
    contents: RefCell<HashMap<PathBuf, Rc<[u8]>>>,
    canonical_paths: RefCell<HashMap<PathBuf, PathBuf>>,
}

/// Returns the entry of `cache` for `path`, which `load` supplies on first use. An error is not cached.
fn get_or_load<T: Clone>(
    cache: &RefCell<HashMap<PathBuf, T>>,
    path: &Path,
    load: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    if let Some(cached) = cache.borrow().get(path) {
        return Ok(cached.clone());
    }
    load().inspect(|loaded| _ = cache.borrow_mut().insert(path.to_owned(), loaded.clone()))
}

impl FileSystem for FileSnapshot {
    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        let read = || OsFileSystem.read_file(path).map(Rc::from);
        get_or_load(&self.contents, path, read).map(|bytes| bytes.to_vec())
    }

    fn is_file(&self, path: &Path) -> bool {
        let (contents, canonical_paths) = (self.contents.borrow(), self.canonical_paths.borrow());
        contents.contains_key(canonical_paths.get(path).map_or(path, PathBuf::as_path))
            || OsFileSystem.is_file(path)
    }

    fn is_directory(&self, path: &Path) -> bool {
        OsFileSystem.is_directory(path)
    }

    fn canonicalize_path(&self, path: &Path) -> io::Result<PathBuf> {
        get_or_load(&self.canonical_paths, path, || OsFileSystem.canonicalize_path(path))
    }

    fn get_working_directory(&self) -> io::Result<PathBuf> {
        OsFileSystem.get_working_directory()
    }
}
