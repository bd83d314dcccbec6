//! The embedded `libnyrt.a`, and its cached copy for the linker.
//!
//! Invariant: the copy is written atomically, under a content-addressed name, in a directory that
//! only the current user can write. The linked archive is therefore identical to the embedded one.

use crate::error::CompileError;
use ny_cli::write_output;
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

static RUNTIME_ARCHIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libnyrt.a"));

/// Returns the path of the cached runtime archive, writing the file if it is missing or corrupt.
pub fn extract_runtime_archive() -> Result<PathBuf, CompileError> {
    let user_id = rustix::process::geteuid().as_raw();
    let get_absolute_path =
        |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = get_absolute_path("XDG_CACHE_HOME")
        .or_else(|| Some(get_absolute_path("HOME")?.join(".cache")));
    if let Some(archive) =
        cache.and_then(|cache| install_archive(&cache.join("nyash"), user_id).ok())
    {
        return Ok(archive);
    }
    let directory = std::env::temp_dir().join(format!("nyash-{user_id}"));
    install_archive(&directory, user_id)
        .map_err(|source| CompileError::RuntimeCache { directory, source })
}

fn install_archive(cache: &Path, user_id: u32) -> io::Result<PathBuf> {
    let directory = cache.join(concat!("runtime-", env!("NYRT_HASH")));
    create_private_directory(cache, user_id)?;
    create_private_directory(&directory, user_id)?;
    let archive = directory.join("libnyrt.a");
    if !fs::read(&archive).is_ok_and(|actual| actual == RUNTIME_ARCHIVE) {
        write_output(&archive, RUNTIME_ARCHIVE).map_err(io::Error::other)?;
    }
    Ok(archive)
}

fn create_private_directory(directory: &Path, user_id: u32) -> io::Result<()> {
    const WRITABLE_BY_OTHERS: u32 = 0o022;
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let actual = fs::symlink_metadata(directory)?;
    if actual.is_dir() && actual.uid() == user_id && actual.mode() & WRITABLE_BY_OTHERS == 0 {
        Ok(())
    } else {
        Err(io::Error::other("the path is not a directory that only the current user can write"))
    }
}
