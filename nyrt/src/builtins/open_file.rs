//! An open file, device or pipe, with its read and write buffers.
//!
//! Only writes to a regular file are buffered. Any other destination may have a reader that is
//! waiting, or may share its output with the program's standard streams.

use super::os_call::open_with_gc_retry;
use crate::file_writer::FileWriter;
use crate::input::TextReader;
use crate::object::{Str, Strong};
use crate::output;
use crate::stream::Stream;
use std::fs::{File, Metadata};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

pub type FileReader = TextReader<Stream<Arc<File>>>;

pub struct OpenFile {
    reader: FileReader,
    /// `Some` for a regular file that is open for writing.
    writer: Option<FileWriter>,
    can_read: bool,
    can_write: bool,
}

/// Returns a duplicate of standard output or standard error if `path` is a symbolic link to it, as
/// `/dev/stdout` is. Reopening a redirected stream would truncate it and write at another offset.
fn duplicate_output_stream(path: &Path) -> Option<File> {
    if !path.is_symlink() {
        return None;
    }
    let get_file_id = |metadata: Metadata| (metadata.dev(), metadata.ino());
    let target_id = get_file_id(path.metadata().ok()?);
    [io::stdout().as_fd(), io::stderr().as_fd()]
        .into_iter()
        .filter_map(|descriptor| descriptor.try_clone_to_owned().map(File::from).ok())
        .find(|file| file.metadata().is_ok_and(|metadata| get_file_id(metadata) == target_id))
}

/// Returns `true` if `path` is a standard output stream, or exists and is not a regular file.
pub fn is_output_stream(path: &Path) -> bool {
    let is_not_regular = |metadata: io::Result<Metadata>| metadata.is_ok_and(|it| !it.is_file());
    is_not_regular(path.symlink_metadata())
        && (is_not_regular(path.metadata()) || duplicate_output_stream(path).is_some())
}

/// Opens `path` in a valid `mode`, and rejects a directory.
pub fn open_path(path: &Path, mode: &str) -> io::Result<(File, Metadata)> {
    output::flush_files();
    // Opening a FIFO blocks until another process opens it, perhaps after a prompt.
    if output::has_buffered_output()
        && path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo())
    {
        output::flush();
    }
    let mut options = File::options();
    options.read(mode.contains('r')).write(mode != "r").create(mode != "r");
    options.truncate(mode == "w").append(mode == "a");
    let file = open_with_gc_retry(|| options.open(path))?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        return Err(io::Error::from_raw_os_error(libc::EISDIR));
    }
    Ok((file, metadata))
}

pub fn open_for_reading(path: &Path) -> io::Result<(Stream<File>, Metadata)> {
    let (file, metadata) = open_path(path, "r")?;
    Ok((Stream::new(file, !metadata.is_file()), metadata))
}

/// Returns the text of the file at `path`, without a leading BOM.
pub fn read_text_file(path: &Path) -> io::Result<Strong<Str>> {
    let (stream, metadata) = open_for_reading(path)?;
    TextReader::read_all_text(stream, metadata.len() as usize)
}

impl OpenFile {
    pub fn open(path: &Path, mode: &str) -> io::Result<OpenFile> {
        let (can_read, can_write) = (matches!(mode, "r" | "rw"), matches!(mode, "w" | "a" | "rw"));
        if !can_read && !can_write {
            let message = format!(r#"invalid mode {mode:?}; expected "r", "w", "a" or "rw""#);
            return Err(io::Error::other(message));
        }
        let (stream, writer) = match can_write.then(|| duplicate_output_stream(path)).flatten() {
            Some(file) => (Stream::new(Arc::new(file), true), None),
            None => {
                let (file, metadata) = open_path(path, mode)?;
                let file = Arc::new(file);
                let writer = (can_write && metadata.is_file())
                    .then(|| FileWriter::new(file.clone(), &metadata, path.display().to_string()));
                (Stream::new(file, !metadata.is_file()), writer)
            }
        };
        Ok(OpenFile { reader: TextReader::new(stream), writer, can_read, can_write })
    }

    #[inline]
    pub fn prepare_reader(&mut self) -> io::Result<&mut FileReader> {
        if !self.can_read {
            return Err(io::Error::other("it is open for writing only"));
        }
        Ok(&mut self.reader)
    }

    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.can_write {
            return Err(io::Error::other("it is open for reading only"));
        }
        if self.can_read {
            self.discard_read_ahead(bytes)?;
        }
        match &self.writer {
            Some(writer) => writer.write_all(bytes),
            None => self.reader.buffered_source.get_mut().write_all(bytes),
        }
    }

    /// For a file that has had no other read or write.
    pub fn write_unbuffered(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.reader.buffered_source.get_mut().write_all(bytes)
    }

    /// As [`OpenFile::write_unbuffered`], for all that `source` holds.
    pub fn copy_from(&mut self, source: &mut File) -> io::Result<()> {
        io::copy(source, self.reader.buffered_source.get_mut()).map(drop)
    }

    /// Seeks back over the read buffer, so that `written_bytes` start at the logical position.
    fn discard_read_ahead(&mut self, written_bytes: &[u8]) -> io::Result<()> {
        self.reader.record_skipped_bytes(written_bytes);
        let source = &mut self.reader.buffered_source;
        if self.writer.is_some() && !source.buffer().is_empty() {
            let position = source.stream_position()?;
            source.seek(SeekFrom::Start(position))?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.writer.as_ref().map_or(Ok(()), FileWriter::flush)
    }

    /// Closes the file even if the flush fails.
    pub fn close(mut self) -> io::Result<()> {
        self.flush()?;
        drop(self.writer);
        let file = self.reader.buffered_source.into_inner().into_inner();
        Arc::into_inner(file).map_or(Ok(()), ny_os::close_file)
    }
}
