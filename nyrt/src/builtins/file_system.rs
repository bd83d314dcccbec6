//! The functions of FileBox that take a path: whole files, directories and metadata.

use super::arguments::Data;
use super::open_file::{OpenFile, is_output_stream, open_for_reading, open_path, read_text_file};
use super::os_call::{
    as_path, open_with_gc_retry, path_to_string, raise_io_error, run_path_operation,
    run_transfer_operation,
};
use super::prelude::*;
use crate::byte_buffer::Buffer;
use crate::environment;
use ny_os::decode_os_string;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, FileType};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{self, Path};
use walkdir::WalkDir;

/// The mode of a new file, before the umask is applied.
const DEFAULT_FILE_MODE: u32 = 0o666;

pub struct FileStat {
    size: i64,
    modified_ms: i64,
    mode: u32,
    file_type: FileType,
}

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for FileStat {
    const CLASS: ClassId = ClassId::FILE_STAT;

    fn format_text(&self) -> Option<Strong<Str>> {
        let FileStat { size, modified_ms, mode, file_type } = self;
        Some(Str::new(&format!(
            "FileStatBox {{ size: {size}, modifiedMs: {modified_ms}, isFile: {}, isDir: {}, \
             isSymlink: {}, mode: {mode} }}",
            file_type.is_file(),
            file_type.is_dir(),
            file_type.is_symlink(),
        )))
    }
}

entries! {
    /// The text of a file, without a leading BOM. Raises IOError if it cannot be read or is not
    /// UTF-8.
    FileReadText: Stateless(FILE) ["readText"] (path: Str) -> [Str] RAISES IO
        = run_path_operation("read", path, read_text_file)?;
    /// The bytes of a file. Failure raises IOError.
    FileReadWholeBuffer: Global ["FileBox.readBuffer"] (path: Str)
        -> [Object(ClassId::BUFFER)] RAISES IO FRESH = read_binary_file(path)?;
    /// Creates or [atomically replaces](files.md#replacing-a-file) a file with a String or a
    /// BufferBox. Failure raises IOError.
    FileWriteAll: Stateless(FILE) ["writeAll"] (path: Str, data: Any) -> [Null] RAISES IO = {
        let data = Data::from_argument("writeAll", 1, data)?;
        run_path_operation("write to", path, |path| write_file(path, &data))?
    };
    /// Appends a String or a BufferBox to a file, which it creates if necessary. Failure raises
    /// IOError.
    FileAppendAll: Stateless(FILE) ["appendAll"] (path: Str, data: Any) -> [Null] RAISES IO = {
        let data = Data::from_argument("appendAll", 1, data)?;
        run_path_operation("append to", path, |path| append_to_file(path, &data))?
    };
    /// Copies a file in constant memory, replacing `to` as `writeAll` does. A new file gets the
    /// permissions of `from`. Failure raises IOError.
    FileCopy: Stateless(FILE) ["copy"] (from: Str, to: Str) -> [Null] RAISES IO
        = run_transfer_operation("copy", from, to, copy_file)?;
    /// Moves a file or directory, replacing a file at `to`. Failure raises IOError.
    FileRename: Stateless(FILE) ["rename"] (from: Str, to: Str) -> [Null] RAISES IO
        = run_transfer_operation("rename", from, to, |from, to| fs::rename(from, to))?;

    /// Whether a file or directory exists at `path`.
    FileExists: Stateless(FILE) ["exists"] (path: Str) -> [Bool] IO = as_path(path).exists();
    /// Whether `path` is a directory, or a symbolic link to one.
    FileIsDir: Stateless(FILE) ["isDir"] (path: Str) -> [Bool] IO = as_path(path).is_dir();
    /// Whether `path` is a regular file, or a symbolic link to one.
    FileIsFile: Stateless(FILE) ["isFile"] (path: Str) -> [Bool] IO = as_path(path).is_file();
    /// The metadata of `path`, or null if it is absent. It does not follow a symbolic link. Any
    /// other failure raises IOError.
    FileGetStat: Stateless(FILE) ["stat"] (path: Str)
        -> [Null, Object(ClassId::FILE_STAT)] RAISES IO FRESH
        = run_path_operation("read the metadata of", path, read_file_stat)?.map(Native::new);

    /// The sorted names in a directory. Each opens its file, even if the name is
    /// [not UTF-8](limits.md#names-that-are-not-utf-8). Failure raises IOError.
    FileList: Stateless(FILE) ["list"] (directory: Str)
        -> [Container(ClassId::ARRAY, &[Str])] RAISES IO FRESH
        = create_sorted_array(run_path_operation("list", directory, list_directory)?);
    /// The sorted paths of all that is not a directory beneath `path`, each starting with `path`. It
    /// never follows a symbolic link. Failure raises IOError.
    FileWalk: Stateless(FILE) ["walk"] (path: Str)
        -> [Container(ClassId::ARRAY, &[Str])] RAISES IO FRESH
        = create_sorted_array(run_path_operation("walk", path, walk_directory)?);
    /// Creates a directory and its parents. Failure raises IOError.
    FileMkdir: Stateless(FILE) ["mkdir"] (path: Str) -> [Null] RAISES IO
        = run_path_operation("create the directory", path, |path| fs::create_dir_all(path))?;
    /// Creates an empty directory in `$TMPDIR` or `/tmp` that only this user can access, and returns
    /// its absolute path. The program must remove it. Failure raises IOError.
    FileCreateTempDir: Stateless(FILE) ["createTempDir"] () -> [Str] RAISES IO
        = create_temporary_directory()?;
    /// Removes a file or an empty directory. Failure raises IOError.
    FileRemove: Stateless(FILE) ["remove"] (path: Str) -> [Null] RAISES IO
        = run_path_operation("remove", path, remove_path)?;
    /// Removes `path` and all beneath it, if it exists. It never follows a symbolic link. Raises
    /// IOError on failure, and for `/` or a path that ends in `.` or `..`.
    FileRemoveAll: Stateless(FILE) ["removeAll"] (path: Str) -> [Null] RAISES IO
        = run_path_operation("remove", path, remove_tree)?;

    /// Creates a symbolic link at `path` that points to `target`. Failure raises IOError.
    FileSymlink: Stateless(FILE) ["symlink"] (target: Str, path: Str) -> [Null] RAISES IO
        = run_path_operation("create the link", path, |path| symlink(as_path(target), path))?;
    /// The target of a symbolic link. Failure raises IOError.
    FileReadLink: Stateless(FILE) ["readLink"] (path: Str) -> [Str] RAISES IO
        = path_to_string(run_path_operation("read the link", path, Path::read_link)?);
    /// The absolute path of an existing file, without symbolic links. Failure raises IOError.
    FileRealPath: Stateless(FILE) ["realPath"] (path: Str) -> [Str] RAISES IO
        = path_to_string(run_path_operation("resolve", path, Path::canonicalize)?);

    /// The text of a file without a leading BOM, or null if it cannot be read or is not UTF-8.
    EnvFileRead: Global ["env.file.read"] (path: Str) -> [Null, Str] IO
        = read_text_file(&as_path(path)).ok();
    /// The absolute path of the working directory. Failure raises IOError.
    EnvCwd: Global ["env.cwd"] () -> [Str] RAISES IO = path_to_string(
        std::env::current_dir().map_err(|error| raise_io_error("get the working directory", &error))?
    );

    /// The size in bytes.
    FileStatSize: Field(FILE_STAT) ["size"] (stat: Native<FileStat>) -> [Int] = stat.size;
    /// The time of the last modification, in milliseconds since 1970.
    FileStatModifiedMs: Field(FILE_STAT) ["modifiedMs"] (stat: Native<FileStat>) -> [Int]
        = stat.modified_ms;
    /// Whether it is a regular file.
    FileStatIsFile: Field(FILE_STAT) ["isFile"] (stat: Native<FileStat>) -> [Bool]
        = stat.file_type.is_file();
    /// Whether it is a directory.
    FileStatIsDir: Field(FILE_STAT) ["isDir"] (stat: Native<FileStat>) -> [Bool]
        = stat.file_type.is_dir();
    /// Whether it is a symbolic link.
    FileStatIsSymlink: Field(FILE_STAT) ["isSymlink"] (stat: Native<FileStat>) -> [Bool]
        = stat.file_type.is_symlink();
    /// The permission bits, such as 420 for `rw-r--r--`.
    FileStatMode: Field(FILE_STAT) ["mode"] (stat: Native<FileStat>) -> [Int] = i64::from(stat.mode);
}

pub(super) fn read_binary_file(path: &Str) -> RuntimeResult<Strong<Native<Buffer>>> {
    let mut bytes = Vec::new();
    run_path_operation("read", path, |path| open_for_reading(path)?.0.read_to_end(&mut bytes))?;
    Ok(Native::new(Buffer::from_bytes(bytes)))
}

fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if is_output_stream(path) {
        return append_to_file(path, bytes);
    }
    let write_content = |file: &mut fs::File| file.write_all(bytes);
    open_with_gc_retry(|| ny_os::replace_file(path, DEFAULT_FILE_MODE, write_content))
}

fn append_to_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = OpenFile::open(path, "a")?;
    file.write_unbuffered(bytes)?;
    file.close()
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    let (mut source, metadata) = open_path(from, "r")?;
    if is_output_stream(to) {
        return OpenFile::open(to, "a")?.copy_from(&mut source);
    }
    let mode = if metadata.is_file() { metadata.mode() & 0o777 } else { DEFAULT_FILE_MODE };
    open_with_gc_retry(|| ny_os::replace_file_with_copy(to, mode, &source))
}

fn read_file_stat(path: &Path) -> io::Result<Option<FileStat>> {
    let metadata = match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(None),
        result => result?,
    };
    let subsecond_ms = metadata.mtime_nsec() / 1_000_000;
    Ok(Some(FileStat {
        size: metadata.len() as i64,
        modified_ms: metadata.mtime().saturating_mul(1000).saturating_add(subsecond_ms),
        mode: metadata.mode() & 0o7777,
        file_type: metadata.file_type(),
    }))
}

fn create_sorted_array(mut names: Vec<String>) -> Strong<Array> {
    names.sort_unstable();
    Array::from_elements(names)
}

fn list_directory(directory: &Path) -> io::Result<Vec<String>> {
    let get_name = |entry: fs::DirEntry| decode_os_string(&entry.file_name()).into_owned();
    open_with_gc_retry(|| fs::read_dir(directory))?.map(|entry| entry.map(get_name)).collect()
}

fn walk_directory(root: &Path) -> io::Result<Vec<String>> {
    let mut paths = Vec::new();
    for entry in WalkDir::new(root).follow_root_links(false) {
        let entry = entry.map_err(|error| convert_walk_error(error, root))?;
        if !entry.file_type().is_dir() {
            paths.push(decode_os_string(entry.path().as_os_str()).into_owned());
        }
    }
    Ok(paths)
}

/// Returns the system's reason, after the path that failed unless that is `root`.
fn convert_walk_error(error: walkdir::Error, root: &Path) -> io::Error {
    let failed_path = error.path().filter(|&path| path != root).map(Path::to_owned);
    let reason = error.into_io_error().unwrap_or_else(|| io::Error::from_raw_os_error(libc::ELOOP));
    match failed_path {
        Some(path) => io::Error::other(format!("`{}`: {reason}", path.display())),
        None => reason,
    }
}

fn create_temporary_directory() -> RuntimeResult<Strong<Str>> {
    let parent = environment::get_variable("TMPDIR").filter(|path| !path.is_empty());
    let parent = parent.unwrap_or_else(|| Str::new("/tmp"));
    run_path_operation("create a temporary directory in", &parent, |parent| {
        // `tempdir_in` would add the random name to its error.
        let create_directory = |path: &Path| DirBuilder::new().mode(0o700).create(path);
        let mut builder = tempfile::Builder::new();
        builder.prefix("nyash-").disable_cleanup(true);
        Ok(path_to_string(builder.make_in(path::absolute(parent)?, create_directory)?.path()))
    })
}

fn remove_path(path: &Path) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) }
}

fn remove_tree(path: &Path) -> io::Result<()> {
    let path = validate_removable_path(path)?;
    match read_file_stat(path)? {
        Some(stat) if stat.file_type.is_dir() => open_with_gc_retry(|| fs::remove_dir_all(path)),
        Some(_) => fs::remove_file(path),
        None => Ok(()),
    }
}

/// Returns `path` without trailing slashes, which would make the system follow a link. Rejects the
/// directories that can be emptied but not removed, as `rm` does.
fn validate_removable_path(path: &Path) -> io::Result<&Path> {
    let mut bytes = path.as_os_str().as_bytes();
    while let [prefix @ .., b'/'] = bytes {
        bytes = prefix;
    }
    let is_root = bytes.is_empty() && path.has_root();
    if is_root || matches!(bytes.rsplit(|&byte| byte == b'/').next(), Some(b"." | b"..")) {
        return Err(io::Error::other("the path must not be `/`, or end in `.` or `..`"));
    }
    Ok(OsStr::from_bytes(bytes).as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removable_paths_name_a_directory_entry() {
        let validate = |path| validate_removable_path(Path::new(path)).ok().and_then(Path::to_str);
        for path in ["/", "//", ".", "..", "./", "a/.", "a/../", "/."] {
            assert_eq!(validate(path), None, "{path}");
        }
        for (path, expected) in [("a//", "a"), ("../a", "../a"), ("a/...", "a/..."), ("", "")] {
            assert_eq!(validate(path), Some(expected));
        }
    }
}
