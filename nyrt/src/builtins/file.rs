//! The methods of FileBox that operate on its open file.

use super::arguments::Data;
use super::buffer::{array_to_bytes, bytes_to_array};
use super::file_system::read_binary_file;
use super::open_file::OpenFile;
use super::os_call::{as_path, raise_io_error};
use super::prelude::*;
use super::string::validate_count;
use crate::byte_buffer::Buffer;
use crate::input::TextReader;
use ny_os::encode_os_string;
use std::cell::RefCell;
use std::io;
use std::path::Path;

#[derive(Default)]
pub struct FileBox(RefCell<FileState>);

#[derive(Default)]
struct FileState {
    /// The last path given to `open`.
    path: String,
    open: Option<OpenFile>,
    /// The reason that the last `open` failed.
    open_error: Option<io::Error>,
}

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for FileBox {
    const CLASS: ClassId = ClassId::FILE;
}

entries! {
    /// A box with no file open. Freeing it flushes and closes its file.
    FileNew: Constructor("FileBox") [] () -> [Object(ClassId::FILE)] FRESH
        = Native::new(FileBox::default());
    /// Closes any open file, and opens this one for reading. Returns 1 on success and 0 on failure.
    /// After a failure, a read or write raises IOError with the cause.
    FileOpen: Method(FILE) ["open"] (file: Native<FileBox>, path: Str) -> [Int] IO
        = file.open(path, "r");
    /// As `open(path)`. Mode `"r"` reads, `"w"` truncates, `"a"` appends, and `"rw"` keeps the
    /// content. All but `"r"` create the file. Any other mode returns 0.
    FileOpenAs: Method(FILE) ["open"] (file: Native<FileBox>, path: Str, mode: Str) -> [Int] IO
        = file.open(path, mode.as_str());
    /// The rest of the file, line ends unchanged, without a leading BOM. Raises IOError when the
    /// file is not open or not UTF-8.
    FileRead: Method(FILE) ["read"] (file: Native<FileBox>) -> [Str] RAISES IO
        = file.with_open_file("read", |open| open.prepare_reader()?.read_remaining_text())?;
    /// The next line without its LF or CRLF, or null at the end. Raises as `read` does.
    FileReadLine: Method(FILE) ["readLine"] (file: Native<FileBox>) -> [Null, Str] RAISES IO
        = file.with_open_file("read", |open| open.prepare_reader()?.read_line())?;
    /// The rest of the file as an array of Integers, or null if it cannot be read.
    FileReadBytes: Method(FILE) ["readBytes"] (file: Native<FileBox>)
        -> [Null, Container(ClassId::ARRAY, &[Int])] IO FRESH
        = file.read_bytes().map(|bytes| bytes_to_array(&bytes));
    /// The next `count` bytes, or fewer if the file ends first. Null at the end. Failure raises
    /// IOError. With a path for `count`, it is `FileBox.readBuffer`.
    FileReadBuffer: Method(FILE) ["readBuffer"] (file: Native<FileBox>, count: Any)
        -> [Null, Object(ClassId::BUFFER)] RAISES IO FRESH = file.read_buffer(count)?;
    /// Writes the bytes of a BufferBox or the text of any other value, and returns the number of
    /// bytes. Small writes are [buffered](files.md#open-files). Failure raises IOError.
    FileWrite: Method(FILE) ["write"] (file: Native<FileBox>, value: Text)
        -> [Int] RAISES READS_CONTENT IO = write_value(file, value)?;
    /// Writes an array of Integers from 0 to 255, and returns their number. Failure raises IOError.
    FileWriteBytes: Method(FILE) ["writeBytes"] (file: Native<FileBox>, bytes: Array)
        -> [Int] RAISES READS_CONTENT IO = file.write(&array_to_bytes(bytes)?)?;
    /// Passes the buffered writes to the operating system. Failure raises IOError.
    FileFlush: Method(FILE) ["flush"] (file: Native<FileBox>) -> [Null] RAISES IO
        = file.with_open_file("write to", OpenFile::flush)?;
    /// Flushes and closes the file, if one is open. Failure raises IOError.
    FileClose: Method(FILE) ["close"] (file: Native<FileBox>) -> [Null] RAISES IO = file.close()?;
    /// Whether the last path given to `open` exists.
    FileStillExists: Method(FILE) ["exists"] (file: Native<FileBox>) -> [Bool] IO
        = Path::new(&encode_os_string(&file.0.borrow().path)).exists();
}

impl FileBox {
    fn open(&self, path: &Str, mode: &str) -> i64 {
        let mut state = self.0.borrow_mut();
        *state = FileState { path: path.to_string(), ..FileState::default() };
        match OpenFile::open(&as_path(path), mode) {
            Ok(file) => state.open = Some(file),
            Err(error) => state.open_error = Some(error),
        }
        state.open.is_some().into()
    }

    #[inline]
    fn with_open_file<T>(
        &self,
        verb: &str,
        operation: impl FnOnce(&mut OpenFile) -> io::Result<T>,
    ) -> RuntimeResult<T> {
        let FileState { path, open, open_error } = &mut *self.0.borrow_mut();
        let Some(open) = open else { return Err(raise_not_open(verb, path, open_error.as_ref())) };
        operation(open).map_err(|error| raise_io_error(&format!("{verb} `{path}`"), &error))
    }

    fn read_bytes(&self) -> Option<Vec<u8>> {
        self.0
            .borrow_mut()
            .open
            .as_mut()?
            .prepare_reader()
            .and_then(TextReader::read_remaining_bytes)
            .ok()
    }

    #[inline]
    fn write(&self, bytes: &[u8]) -> RuntimeResult<usize> {
        self.with_open_file("write to", |open| open.write(bytes)).map(|()| bytes.len())
    }

    /// `count_or_path` selects between the two forms of `readBuffer`.
    fn read_buffer(&self, count_or_path: &Val) -> RuntimeResult<Option<Strong<Native<Buffer>>>> {
        let count = match count_or_path.view() {
            View::Int(count) => validate_count("readBuffer", count)?,
            View::Str(path) => return read_binary_file(path).map(Some),
            _ => {
                return Err(raise_argument_type_error(
                    "readBuffer",
                    0,
                    "an Integer",
                    count_or_path,
                ));
            }
        };
        self.with_open_file("read", |open| open.prepare_reader()?.read_buffer(count))
    }

    fn close(&self) -> RuntimeResult<()> {
        let FileState { path, open, .. } = &mut *self.0.borrow_mut();
        let result = open.take().map_or(Ok(()), OpenFile::close);
        result.map_err(|error| raise_io_error(&format!("write to `{path}`"), &error))
    }
}

#[inline]
fn write_value(file: &Native<FileBox>, value: &Val) -> RuntimeResult<usize> {
    match Data::from_value(value) {
        Some(data) => file.write(&data),
        // A text method may release the last reference to `file`.
        None => file.retain().write(text::format_value(value)?.as_bytes()),
    }
}

#[cold]
fn raise_not_open(verb: &str, path: &str, open_error: Option<&io::Error>) -> PendingException {
    let target = match (path, open_error) {
        ("", None) => "a file".into(),
        _ => format!("`{path}`"),
    };
    let cause = match open_error {
        Some(error) => format!("it is not open, because `open` failed: {error}"),
        None => "it is not open".into(),
    };
    raise_io_error(&format!("{verb} {target}"), &io::Error::other(cause))
}
