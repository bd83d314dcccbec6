//! The HTTP client, and its idle connections.

use super::Response;
use super::headers::write_headers;
use crate::builtins::arguments::parse_options;
use crate::builtins::os_call::{open_with_gc_retry, raise_io_error};
use crate::builtins::prelude::*;
use crate::environment;
use crate::net::{Socket, SocketHandle};
use crate::object::MAX_STRING_LEN;
use crate::state::{Extension, ExtensionSlot, get_extension};
use crate::suspension::is_pending_exception;
use crate::task::compute_deadline;
use ny_http::{BodyLength, Head, MessageError, MessageKind, MessageReader, MessageWriter, Url};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, ErrorKind as IoErrorKind, Read, Write};
use std::rc::Rc;
use std::time::{Duration, Instant};

const DEFAULT_TIMEOUT_MS: usize = 30_000;
const MAX_IDLE_CONNECTIONS: usize = 64;

trait Transport: Read + Write {}

impl<T: Read + Write> Transport for T {}

struct Connection {
    /// Whether it uses TLS, the host and the port.
    origin: (bool, String, u16),
    socket: Rc<Socket>,
    reader: MessageReader<Box<dyn Transport>>,
}

/// The most recently used connection is last.
#[derive(Default)]
struct IdleConnections(RefCell<VecDeque<Connection>>);

// SAFETY: no other type uses this slot.
unsafe impl Extension for IdleConnections {
    const SLOT: ExtensionSlot = ExtensionSlot::HttpConnections;
}

struct EncodedRequest<'a> {
    method: &'a str,
    url: Url,
    bytes: Vec<u8>,
    requests_close: bool,
    deadline: Instant,
}

pub fn send_request(
    method: &str,
    url_text: &str,
    options: &Val,
) -> RuntimeResult<Strong<Native<Response>>> {
    let raise_invalid = |message: String| raise_error(ErrorKind::ValueError, message);
    let [headers, body, timeout] =
        parse_options("HttpBox.request", 2, options, ["headers", "body", "timeoutMs"])?;
    let timeout_ms = timeout.to_count()?.unwrap_or(DEFAULT_TIMEOUT_MS);
    if !ny_http::is_token(method) {
        return Err(raise_invalid(format!("{method:?} is not a valid HTTP method")));
    }
    let url = Url::parse(url_text)
        .map_err(|reason| raise_invalid(format!("invalid URL {url_text:?}: {reason}")))?;
    let method = &method.to_ascii_uppercase();

    let mut writer = MessageWriter::start_request(method, &url.target);
    let written = write_headers(&mut writer, headers.to_map()?, ["host", "user-agent", "accept"])?;
    let defaults = [("host", url.authority.as_str()), ("user-agent", "nyash"), ("accept", "*/*")];
    for ((name, value), _) in defaults.into_iter().zip(written.is_present).filter(|it| !it.1) {
        writer.add_field(name, value);
    }
    if written.requests_close {
        writer.add_field("connection", "close");
    }
    let data = body.to_data()?;
    let content = data.as_deref().unwrap_or_default();
    if data.is_some() || matches!(method.as_str(), "POST" | "PUT" | "PATCH") {
        writer.add_field("content-length", itoa::Buffer::new().format(content.len()));
    }
    let bytes = writer.finish(content);
    drop(data);

    let deadline = compute_deadline(Duration::from_millis(timeout_ms as u64));
    let request =
        EncodedRequest { method, url, bytes, requests_close: written.requests_close, deadline };
    match request.perform() {
        Ok((head, body)) => Ok(Response::create(head, body)),
        Err(MessageError::Io(error))
            if error.kind() == IoErrorKind::TimedOut && Instant::now() >= deadline =>
        {
            Err(raise_error(
                ErrorKind::TimeoutError,
                format!("{method} {url_text} timed out after {timeout_ms} ms"),
            ))
        }
        Err(MessageError::Io(error)) => {
            Err(raise_io_error(&format!("{method} {url_text}"), &error))
        }
        Err(error) => {
            Err(raise_io_error(&format!("{method} {url_text}"), &io::Error::other(error)))
        }
    }
}

/// Returns `true` if the peer, not the deadline or a cancellation, has ended the connection.
fn is_disconnection(error: &io::Error) -> bool {
    !is_pending_exception(error) && error.kind() != IoErrorKind::TimedOut
}

impl EncodedRequest<'_> {
    fn perform(&self) -> Result<(Head, Vec<u8>), MessageError> {
        let origin = (self.url.is_secure, self.url.host.clone(), self.url.port);
        let idle_connections = &get_extension::<IdleConnections>().0;
        let take_idle = || {
            let mut connections = idle_connections.borrow_mut();
            let index = connections.iter().rposition(|connection| connection.origin == origin)?;
            connections.remove(index)
        };
        let mut reused =
            std::iter::from_fn(take_idle).find(|connection| connection.socket.is_idle());
        let (mut connection, head) = loop {
            // A server may close an idle connection just as a request is sent on it.
            let may_retry = reused.is_some() && !matches!(self.method, "POST" | "PATCH");
            let mut connection = reused.take().map_or_else(|| self.connect(origin.clone()), Ok)?;
            match self.exchange_heads(&mut connection) {
                Ok(Some(head)) => break (connection, head),
                Ok(None) if may_retry => {}
                Ok(None) => return Err(MessageError::Incomplete),
                Err(MessageError::Io(error)) if may_retry && is_disconnection(&error) => {}
                Err(error) => return Err(error),
            }
        };
        let length =
            if self.method == "HEAD" { BodyLength::Exactly(0) } else { head.get_body_length()? };
        let body = connection.reader.read_body(length, MAX_STRING_LEN)?;
        let is_complete = length != BodyLength::UntilClose && !connection.reader.has_unread_bytes();
        if is_complete && head.is_persistent() && head.get_status() != 101 && !self.requests_close {
            let mut connections = idle_connections.borrow_mut();
            if connections.len() >= MAX_IDLE_CONNECTIONS.min(ny_os::get_descriptor_limit() / 8) {
                connections.pop_front();
            }
            connections.push_back(connection);
        }
        Ok((head, body))
    }

    fn connect(&self, origin: (bool, String, u16)) -> io::Result<Connection> {
        let Url { host, port, is_secure, .. } = &self.url;
        let socket =
            Rc::new(open_with_gc_retry(|| Socket::connect(host, *port, Some(self.deadline)))?);
        let handle = SocketHandle(Rc::clone(&socket));
        let transport: Box<dyn Transport> = if *is_secure {
            // The program may have set `SSL_CERT_FILE`.
            environment::export_variables();
            Box::new(ny_http::start_tls(host, handle)?)
        } else {
            Box::new(handle)
        };
        Ok(Connection { origin, socket, reader: MessageReader::new(transport) })
    }

    /// Sends the request, and returns the head of the final response.
    fn exchange_heads(&self, connection: &mut Connection) -> Result<Option<Head>, MessageError> {
        connection.socket.set_deadline(Some(self.deadline));
        let reader = &mut connection.reader;
        // A server that rejects the body may answer, and close the connection, before its end.
        let write_result =
            reader.stream.write_all(&self.bytes).and_then(|()| reader.stream.flush());
        write_result.or_else(|error| if is_disconnection(&error) { Ok(()) } else { Err(error) })?;
        loop {
            match reader.read_head(MessageKind::Response)? {
                Some(head) if matches!(head.get_status(), 100 | 102..200) => {}
                head => return Ok(head),
            }
        }
    }
}
