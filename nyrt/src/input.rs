//! Reads text from a file or from standard input.
//!
//! Text is UTF-8. A leading byte order mark is stripped.

use crate::byte_buffer::Buffer;
use crate::heap::ExternalAllocation;
use crate::object::{MAX_STRING_LEN, Native, Str, Strong};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};

pub const BUFFER_SIZE: usize = 64 << 10;
/// The buffer for a file that reports a smaller size, as those in `/proc` do.
const MIN_BUFFER_SIZE: usize = 4 << 10;
/// The most memory that `read_buffer` reserves before it knows that the source has so many bytes.
const MAX_SPECULATIVE_CAPACITY: usize = 4 << 20;

pub struct TextReader<R> {
    pub buffered_source: BufReader<R>,
    /// Whether nothing has been read or written yet.
    at_start: bool,
    /// The 1-based line number of the next byte.
    line_number: usize,
    /// Whether the buffered bytes are known to be ASCII.
    is_ascii: bool,
    /// The bytes that a failed or cancelled read had taken. They precede those of `buffered_source`,
    /// whose buffer is empty while there are any.
    unfinished_bytes: Vec<u8>,
    _buffer_allocation: ExternalAllocation,
}

pub fn strip_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

pub fn check_string_length(byte_count: usize) -> io::Result<()> {
    if byte_count > MAX_STRING_LEN {
        return Err(io::Error::new(ErrorKind::FileTooLarge, "a string cannot reach 2 GiB"));
    }
    Ok(())
}

impl<R: Read> TextReader<R> {
    pub fn new(source: R) -> TextReader<R> {
        TextReader::with_capacity(BUFFER_SIZE, source)
    }

    pub fn with_capacity(capacity: usize, source: R) -> TextReader<R> {
        TextReader {
            buffered_source: BufReader::with_capacity(capacity, source),
            at_start: true,
            line_number: 1,
            is_ascii: false,
            unfinished_bytes: Vec::new(),
            _buffer_allocation: ExternalAllocation::new(capacity),
        }
    }

    /// Returns all the text of `source`. If it has `expected_size` bytes, they are held only once.
    pub fn read_all_text(source: R, expected_size: usize) -> io::Result<Strong<Str>> {
        check_string_length(expected_size)?;
        let capacity = expected_size.clamp(MIN_BUFFER_SIZE, BUFFER_SIZE);
        let mut reader = TextReader::with_capacity(capacity, source);
        let mut text = Str::with_capacity(expected_size);
        while reader.append_text_chunk(&mut text)? {}
        Ok(text.shrink_to_fit())
    }

    /// Appends the buffered text to `text`, after filling the buffer if it is empty. Returns `false`
    /// at end of input. Invalid UTF-8 is an error only once all text before it has been appended.
    pub fn append_text_chunk(&mut self, text: &mut Strong<Str>) -> io::Result<bool> {
        self.is_ascii = false;
        let buffered = match self.buffered_source.fill_buf() {
            Ok([]) => return Ok(false),
            Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(true),
            result => result?,
        };
        let chunk = simdutf8::compat::from_utf8(buffered)
            .or_else(|error| simdutf8::compat::from_utf8(&buffered[..error.valid_up_to()]))
            .unwrap_or_default();
        let mut append = |chunk: &str| {
            check_string_length(text.byte_len() + chunk.len()).map(|()| text.push_str(chunk))
        };
        if chunk.is_empty() {
            // The first character is invalid, or continues in the next buffer.
            let (length, mut character) = (buffered[0].leading_ones().min(4), Vec::new());
            (&mut self.buffered_source).take(length.into()).read_to_end(&mut character)?;
            return append(self.decode_text(&character)?).map(|()| true);
        }
        append(if std::mem::take(&mut self.at_start) { strip_bom(chunk) } else { chunk })?;
        self.line_number += count_newlines(chunk.as_bytes());
        let length = chunk.len();
        self.buffered_source.consume(length);
        Ok(true)
    }

    /// Returns the next `count` bytes, or fewer at end of input, or `None` if there are none.
    pub fn read_buffer(&mut self, count: usize) -> io::Result<Option<Strong<Native<Buffer>>>> {
        self.is_ascii = false;
        let missing_count = count.saturating_sub(self.unfinished_bytes.len());
        let bytes = &mut self.unfinished_bytes;
        bytes.reserve_exact(missing_count.min(MAX_SPECULATIVE_CAPACITY));
        (&mut self.buffered_source).take(missing_count as u64).read_to_end(bytes)?;
        let mut bytes = self.take_unfinished_bytes(count);
        bytes.shrink_to_fit();
        self.record_skipped_bytes(&bytes);
        Ok((count == 0 || !bytes.is_empty()).then(|| Native::new(Buffer::from_bytes(bytes))))
    }

    /// Like [`Self::read_buffer`], but returns as soon as there is at least one byte.
    pub fn read_available(
        &mut self,
        max_count: usize,
    ) -> io::Result<Option<Strong<Native<Buffer>>>> {
        let available_count = match self.unfinished_bytes.len() {
            0 if max_count != 0 => self.buffered_source.fill_buf()?.len(),
            count => count,
        };
        if available_count == 0 && max_count != 0 {
            return Ok(None);
        }
        self.read_buffer(available_count.min(max_count))
    }

    fn take_unfinished_bytes(&mut self, max_count: usize) -> Vec<u8> {
        match max_count < self.unfinished_bytes.len() {
            true => self.unfinished_bytes.drain(..max_count).collect(),
            false => std::mem::take(&mut self.unfinished_bytes),
        }
    }

    /// Returns the next line without its LF or CRLF, or `None` at end of input.
    #[inline]
    pub fn read_line(&mut self) -> io::Result<Option<Strong<Str>>> {
        let buffered = self.buffered_source.buffer();
        let Some(end) = memchr::memchr(b'\n', buffered) else { return self.read_line_slow() };
        // The first line, which may have a BOM, skips this path because the buffer starts empty.
        let line = strip_line_terminator(&buffered[..=end]);
        let line = match self.is_ascii {
            // SAFETY: the whole buffer was checked when it was last filled.
            true => Ok(unsafe { Str::from_ascii(line) }),
            false => decode_utf8(line, self.line_number).map(Str::new),
        };
        self.line_number += 1;
        self.buffered_source.consume(end + 1);
        line.map(Some)
    }

    #[inline(never)]
    fn read_line_slow(&mut self) -> io::Result<Option<Strong<Str>>> {
        let end = memchr::memchr(b'\n', &self.unfinished_bytes);
        if end.is_none() {
            let (mut source, line) = self.limit_to_max_string_len();
            source.read_until(b'\n', line)?;
        }
        let line = self.take_unfinished_bytes(end.map_or(usize::MAX, |end| end + 1));
        self.is_ascii = self.buffered_source.buffer().is_ascii();
        let text = self.decode_text(&line)?;
        Ok((!text.is_empty())
            .then(|| Str::new(&text[..strip_line_terminator(text.as_bytes()).len()])))
    }

    /// Returns the remaining text, with its line terminators unchanged.
    pub fn read_remaining_text(&mut self) -> io::Result<Strong<Str>> {
        let (mut source, bytes) = self.limit_to_max_string_len();
        source.read_to_end(bytes)?;
        let bytes = std::mem::take(&mut self.unfinished_bytes);
        self.decode_text(&bytes).map(Str::new)
    }

    pub fn read_remaining_bytes(&mut self) -> io::Result<Vec<u8>> {
        self.is_ascii = false;
        self.buffered_source.read_to_end(&mut self.unfinished_bytes)?;
        let bytes = std::mem::take(&mut self.unfinished_bytes);
        self.record_skipped_bytes(&bytes);
        Ok(bytes)
    }

    /// Advances the text position over `bytes`, which were written or read without decoding.
    pub fn record_skipped_bytes(&mut self, bytes: &[u8]) {
        self.at_start &= bytes.is_empty();
        self.line_number += count_newlines(bytes);
    }

    /// Limits reads to one byte more than the maximum string length, so that an unbounded source is
    /// rejected. Also returns the bytes to append to.
    fn limit_to_max_string_len(&mut self) -> (io::Take<&mut BufReader<R>>, &mut Vec<u8>) {
        self.is_ascii = false;
        ((&mut self.buffered_source).take(MAX_STRING_LEN as u64 + 1), &mut self.unfinished_bytes)
    }

    fn decode_text<'a>(&mut self, bytes: &'a [u8]) -> io::Result<&'a str> {
        let (at_start, line_number) = (self.at_start, self.line_number);
        self.record_skipped_bytes(bytes);
        check_string_length(bytes.len())?;
        decode_utf8(bytes, line_number).map(|text| if at_start { strip_bom(text) } else { text })
    }
}

fn count_newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

#[inline]
fn strip_line_terminator(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// `line_number` is that of the first byte.
#[inline]
fn decode_utf8(bytes: &[u8], line_number: usize) -> io::Result<&str> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| create_utf8_error(bytes, line_number))
}

#[cold]
fn create_utf8_error(bytes: &[u8], first_line_number: usize) -> io::Error {
    let valid_prefix = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let line_number = first_line_number + count_newlines(valid_prefix.as_bytes());
    io::Error::new(ErrorKind::InvalidData, format!("line {line_number} is not UTF-8 text"))
}
