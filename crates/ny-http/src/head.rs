//! The start line and the header fields of a message, and what they say about its framing.

use std::mem::MaybeUninit;
use std::ops::Range;

use httparse::{Header, ParserConfig, Status};

use crate::MessageError;

pub const MAX_HEAD_BYTES: usize = 32 << 10;
pub const MAX_HEADER_COUNT: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageKind {
    Request,
    Response,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyLength {
    Exactly(u64),
    Chunked,
    UntilClose,
}

/// The ranges are into the head's own bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StartLine {
    Request { method: Range<usize>, target: Range<usize> },
    Response { status: u16 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Head {
    bytes: Vec<u8>,
    /// The name and the value of each field.
    fields: Vec<[Range<usize>; 2]>,
    pub start_line: StartLine,
    pub is_http_1_0: bool,
}

fn reject<T>(reason: &'static str) -> Result<T, MessageError> {
    Err(MessageError::Malformed(reason))
}

impl Head {
    /// Parses the head at the start of `input`, or returns `None` if it is incomplete.
    // Its frame is large, so it must not be part of a caller that waits.
    #[inline(never)]
    pub(crate) fn parse(kind: MessageKind, input: &[u8]) -> Result<Option<Head>, MessageError> {
        let mut storage = [const { MaybeUninit::uninit() }; MAX_HEADER_COUNT];
        let find_range = |part: &[u8]| {
            // An empty part need not point into `input`.
            let start = part.first().and_then(|first| input.element_offset(first)).unwrap_or(0);
            start..start + part.len()
        };
        let build_head = |len: usize, start_line, version, headers: &[Header]| Head {
            bytes: input[..len].to_vec(),
            fields: headers
                .iter()
                .map(|it| [it.name.as_bytes(), it.value].map(find_range))
                .collect(),
            start_line,
            is_http_1_0: version == Some(0),
        };
        let (mut request, mut response) =
            (httparse::Request::new(&mut []), httparse::Response::new(&mut []));
        let config = ParserConfig::default();
        let status = match kind {
            MessageKind::Request => {
                config.parse_request_with_uninit_headers(&mut request, input, &mut storage)
            }
            MessageKind::Response => {
                config.parse_response_with_uninit_headers(&mut response, input, &mut storage)
            }
        };
        let len = match status {
            Ok(Status::Complete(len)) if len <= MAX_HEAD_BYTES => len,
            Ok(Status::Partial) if input.len() < MAX_HEAD_BYTES => return Ok(None),
            Ok(_) | Err(httparse::Error::TooManyHeaders) => return Err(MessageError::HeadTooLarge),
            Err(_) => return reject("the start line or a header is not valid HTTP/1.1"),
        };
        Ok(Some(match response.code {
            Some(status) => {
                build_head(len, StartLine::Response { status }, response.version, response.headers)
            }
            None => {
                let [method, target] = [request.method, request.path]
                    .map(|it| find_range(it.unwrap_or("").as_bytes()));
                build_head(
                    len,
                    StartLine::Request { method, target },
                    request.version,
                    request.headers,
                )
            }
        }))
    }

    pub(crate) fn byte_count(&self) -> usize {
        self.bytes.len()
    }

    /// Returns the method and the target, which are empty for a response.
    pub fn get_request_line(&self) -> [&str; 2] {
        let StartLine::Request { method, target } = &self.start_line else { return [""; 2] };
        [method, target].map(|range| str::from_utf8(&self.bytes[range.clone()]).unwrap_or_default())
    }

    /// Returns the status, which is 0 for a request.
    pub fn get_status(&self) -> u16 {
        if let StartLine::Response { status } = self.start_line { status } else { 0 }
    }

    pub fn iter_fields(&self) -> impl Iterator<Item = [&[u8]; 2]> {
        self.fields.iter().map(|field| field.clone().map(|range| &self.bytes[range]))
    }

    fn find_values(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        let fields =
            self.iter_fields().filter(|field| field[0].eq_ignore_ascii_case(name.as_bytes()));
        fields.map(|field| field[1])
    }

    fn find_single_value(&self, name: &str) -> Result<Option<&[u8]>, MessageError> {
        let mut values = self.find_values(name);
        match (values.next(), values.next()) {
            (value, None) => Ok(value),
            _ => reject("Host, Content-Length or Transfer-Encoding is repeated"),
        }
    }

    /// Returns `true` if the list in the fields called `name` contains `token`.
    pub fn has_token(&self, name: &str, token: &str) -> bool {
        let mut items = self.find_values(name).flat_map(|value| value.split(|&byte| byte == b','));
        items.any(|item| item.trim_ascii().eq_ignore_ascii_case(token.as_bytes()))
    }

    /// Returns `true` if the sender can use the connection for another message.
    pub fn is_persistent(&self) -> bool {
        !self.has_token("connection", "close")
            && (!self.is_http_1_0 || self.has_token("connection", "keep-alive"))
    }

    /// Returns how the body is delimited. A response to HEAD has none, whatever this says.
    pub fn get_body_length(&self) -> Result<BodyLength, MessageError> {
        let default = match self.start_line {
            StartLine::Response { status: 100..200 | 204 | 304 } => {
                return Ok(BodyLength::Exactly(0));
            }
            StartLine::Response { .. } => BodyLength::UntilClose,
            StartLine::Request { .. }
                if self.find_single_value("host")?.is_none() && !self.is_http_1_0 =>
            {
                return reject("the Host header is missing");
            }
            StartLine::Request { .. } => BodyLength::Exactly(0),
        };
        match (
            self.find_single_value("transfer-encoding")?,
            self.find_single_value("content-length")?,
        ) {
            (None, None) => Ok(default),
            (Some(_), Some(_)) => reject("it has both Transfer-Encoding and Content-Length"),
            (Some(coding), None)
                if coding.eq_ignore_ascii_case(b"chunked") && !self.is_http_1_0 =>
            {
                Ok(BodyLength::Chunked)
            }
            (Some(_), None) => {
                reject("the only supported Transfer-Encoding is chunked, in HTTP/1.1")
            }
            (None, Some(digits)) if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) => {
                reject("Content-Length is not a decimal number")
            }
            (None, Some(digits)) => {
                let length = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
                Ok(BodyLength::Exactly(length.unwrap_or(u64::MAX)))
            }
        }
    }
}
