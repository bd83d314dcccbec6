//! Reads consecutive messages from a stream.

use std::io::{self, Read};
use std::ops::Range;

use crate::{BodyLength, Head, MAX_HEAD_BYTES, MAX_HEADER_COUNT, MessageKind};

const INITIAL_BUFFER_SIZE: usize = 4 << 10;
/// The limit on the line that starts a chunk, and on the chunk extensions that exceed a body's size.
const MAX_CHUNK_LINE_BYTES: usize = 4 << 10;

#[derive(Debug, thiserror::Error)]
pub enum MessageError {
    #[error("the message is malformed: {0}")]
    Malformed(&'static str),
    #[error("the headers exceed {MAX_HEAD_BYTES} bytes or {MAX_HEADER_COUNT} fields")]
    HeadTooLarge,
    #[error("the body exceeds {0} bytes")]
    BodyTooLarge(usize),
    #[error("the connection was closed before the end of the message")]
    Incomplete,
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub struct MessageReader<S> {
    pub stream: S,
    buffer: Vec<u8>,
    /// The part of `buffer` that has been received and not consumed.
    unread: Range<usize>,
}

impl<S: Read> MessageReader<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, buffer: Vec::new(), unread: 0..0 }
    }

    pub fn has_unread_bytes(&self) -> bool {
        !self.unread.is_empty()
    }

    fn get_unread(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    /// Reads once, and returns the new bytes.
    fn fill_buffer(&mut self) -> io::Result<&[u8]> {
        if self.unread.start != 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        let start = self.unread.end;
        if start == self.buffer.len() {
            self.buffer.resize(INITIAL_BUFFER_SIZE.max(2 * start), 0);
        }
        self.unread.end += self.stream.read(&mut self.buffer[start..])?;
        Ok(&self.buffer[start..self.unread.end])
    }

    /// Returns the next head, or `None` if the stream ends before its first byte.
    pub fn read_head(&mut self, kind: MessageKind) -> Result<Option<Head>, MessageError> {
        let mut should_parse = self.has_unread_bytes();
        loop {
            if should_parse && let Some(head) = Head::parse(kind, self.get_unread())? {
                self.unread.start += head.byte_count();
                return Ok(Some(head));
            }
            let old_len = self.unread.len();
            let received = self.fill_buffer()?;
            if received.is_empty() {
                let is_blank = self.get_unread().trim_ascii().is_empty();
                return if is_blank { Ok(None) } else { Err(MessageError::Incomplete) };
            }
            // Parsing after every byte of a slow sender would take quadratic time.
            should_parse = old_len == 0
                || received.contains(&b'\n')
                || old_len + received.len() >= MAX_HEAD_BYTES;
        }
    }

    pub fn read_body(
        &mut self,
        length: BodyLength,
        max_len: usize,
    ) -> Result<Vec<u8>, MessageError> {
        let mut body = Vec::new();
        match length {
            BodyLength::Exactly(count) => self.append_exactly(count, max_len, &mut body)?,
            BodyLength::Chunked => self.append_chunks(max_len, &mut body)?,
            BodyLength::UntilClose => {
                self.append_up_to(max_len.saturating_add(1), &mut body)?;
                if body.len() > max_len {
                    return Err(MessageError::BodyTooLarge(max_len));
                }
            }
        }
        Ok(body)
    }

    /// Memory grows with the bytes that arrive, not with the `count` that the sender claims.
    fn append_up_to(&mut self, count: usize, body: &mut Vec<u8>) -> io::Result<()> {
        let buffered_count = count.min(self.unread.len());
        body.extend_from_slice(&self.get_unread()[..buffered_count]);
        self.unread.start += buffered_count;
        if buffered_count < count {
            (&mut self.stream).take((count - buffered_count) as u64).read_to_end(body)?;
        }
        Ok(())
    }

    fn append_exactly(
        &mut self,
        count: u64,
        max_len: usize,
        body: &mut Vec<u8>,
    ) -> Result<(), MessageError> {
        if count > (max_len - body.len()) as u64 {
            return Err(MessageError::BodyTooLarge(max_len));
        }
        let expected_len = body.len() + count as usize;
        self.append_up_to(count as usize, body)?;
        if body.len() == expected_len { Ok(()) } else { Err(MessageError::Incomplete) }
    }

    fn append_chunks(&mut self, max_len: usize, body: &mut Vec<u8>) -> Result<(), MessageError> {
        // Each byte of data pays for a line of its own, which bounds the bytes that carry none.
        const OVERHEAD_PER_DATA_BYTE: usize = 32;
        let mut overhead = 0;
        loop {
            let line = self.read_line()?;
            overhead += line.len();
            let size = match httparse::parse_chunk_size(line) {
                Ok(httparse::Status::Complete((_, size))) if line[0].is_ascii_hexdigit() => size,
                _ => {
                    return Err(MessageError::Malformed(
                        "a chunk size is not a hexadecimal number",
                    ));
                }
            };
            if overhead > 2 * MAX_CHUNK_LINE_BYTES + OVERHEAD_PER_DATA_BYTE * body.len() {
                return Err(MessageError::Malformed("the chunk extensions are too long"));
            }
            if size == 0 {
                break;
            }
            self.append_exactly(size, max_len, body)?;
            if self.read_line()? != b"\r\n" {
                return Err(MessageError::Malformed("a chunk is longer than its size"));
            }
        }
        // Trailer fields are discarded.
        for _ in 0..=MAX_HEADER_COUNT {
            if self.read_line()? == b"\r\n" {
                return Ok(());
            }
        }
        Err(MessageError::HeadTooLarge)
    }

    /// Returns the next line of a chunked body, with its CRLF.
    fn read_line(&mut self) -> Result<&[u8], MessageError> {
        let mut scanned_count = 0;
        let len = loop {
            let unread = &self.get_unread()[..self.unread.len().min(MAX_CHUNK_LINE_BYTES)];
            if let Some(index) = unread[scanned_count..].iter().position(|&byte| byte == b'\n') {
                break scanned_count + index + 1;
            }
            scanned_count = unread.len();
            if scanned_count == MAX_CHUNK_LINE_BYTES {
                return Err(MessageError::Malformed("a line of the chunked body is too long"));
            }
            if self.fill_buffer()?.is_empty() {
                return Err(MessageError::Incomplete);
            }
        };
        self.unread.start += len;
        let line = &self.buffer[self.unread.start - len..self.unread.start];
        match line.strip_suffix(b"\r\n") {
            Some(text) if !text.contains(&b'\r') => Ok(line),
            _ => Err(MessageError::Malformed("a line of the chunked body does not end with CRLF")),
        }
    }
}
