//! The files that the server sees: the editor's buffers, over those on disk.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use nyfront::{FileSystem, OsFileSystem};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use walkdir::WalkDir;

const ENCODED_BYTES: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub struct Document {
    /// As the editor spells it, which may be through a symbolic link.
    pub uri: String,
    pub text: String,
}

pub struct Workspace {
    pub root: PathBuf,
    /// By canonical path.
    pub documents: BTreeMap<PathBuf, Document>,
}

/// Returns the canonical path of `uri`. A URI that names no file, such as `untitled:1`, gets a path below `/`.
pub fn parse_uri(uri: &str) -> PathBuf {
    let bytes = percent_decode_str(uri.strip_prefix("file://").unwrap_or(uri)).collect();
    let path = Path::new("/").join(OsString::from_vec(bytes));
    path.canonicalize().unwrap_or(path)
}

impl Workspace {
    pub fn format_uri(&self, path: &Path) -> String {
        match self.documents.get(path) {
            Some(document) => document.uri.clone(),
            None => {
                format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ENCODED_BYTES))
            }
        }
    }

    /// Returns the source files of the workspace that contain `text`.
    pub fn find_files_containing(&self, text: &str) -> Vec<PathBuf> {
        let entries = WalkDir::new(&self.root).into_iter();
        let entries = entries
            .filter_entry(|it| it.depth() == 0 || !it.file_name().as_bytes().starts_with(b"."));
        let paths = entries.flatten().map(|entry| entry.into_path());
        let mut paths: Vec<_> = paths
            .filter(|path| path.extension().is_some_and(|it| it == "nyash" || it == "hako"))
            .collect();
        paths.extend(self.documents.keys().cloned());
        paths.sort();
        paths.dedup();
        paths.retain(|path| {
            self.read_file(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text))
        });
        paths
    }
}

impl FileSystem for Workspace {
    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.documents
            .get(path)
            .map_or_else(|| OsFileSystem.read_file(path), |it| Ok(it.text.clone().into()))
    }

    fn is_file(&self, path: &Path) -> bool {
        self.documents.contains_key(path) || path.is_file()
    }

    fn is_directory(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn canonicalize_path(&self, path: &Path) -> io::Result<PathBuf> {
        if self.documents.contains_key(path) {
            Ok(path.into())
        } else {
            self.root.join(path).canonicalize()
        }
    }

    fn get_working_directory(&self) -> io::Result<PathBuf> {
        Ok(self.root.clone())
    }
}
