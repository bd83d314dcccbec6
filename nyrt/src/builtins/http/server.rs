//! The HTTP server: one task accepts, and one task serves each connection.
//!
//! Invariant: a connection has a deadline whenever the server waits for its client.

use super::Request;
use super::response::{Exchange, ResponseEncoder};
use crate::builtins::arguments::parse_options;
use crate::builtins::os_call::raise_io_error;
use crate::builtins::prelude::*;
use crate::builtins::tcp::bind_listener;
use crate::net::{Listener, Socket, SocketHandle};
use crate::object::MAX_STRING_LEN;
use crate::suspension::{WaitQueue, is_pending_exception};
use crate::task::{ScopeId, get_scheduler, has_kind};
use crate::{error, hooks, output, uncaught};
use ny_http::{BodyLength, Head, MessageError, MessageKind, MessageReader};
use ny_os::PollRequest;
use slab::Slab;
use std::cell::{Cell, RefCell};
use std::io::{self, ErrorKind as IoErrorKind, Read, Write};
use std::rc::Rc;
use std::time::{Duration, Instant};

const DEFAULT_IDLE_TIMEOUT_MS: usize = 10_000;
const MAX_IDLE_TIMEOUT_MS: usize = u32::MAX as usize;
const DEFAULT_MAX_BODY_BYTES: usize = 16 << 20;
const DEFAULT_MAX_CONNECTIONS: usize = 10_000;
/// When a new client finds the server full, the clients that are this far behind time out.
const MAX_STALL_WHEN_FULL: Duration = Duration::from_millis(500);
const RETRY_INTERVAL_WHEN_FULL: Duration = Duration::from_millis(100);
/// Closing a socket with unread input resets it, and the client may lose the response. After an error,
/// the server therefore discards input within these limits.
const LINGER_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_LINGER_BYTES: u64 = 64 << 20;
/// A task that could go on without a wait lets the others run after this many connections or requests.
const YIELD_INTERVAL: usize = 64;

pub struct Server(pub Rc<ServerState>);

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for Server {
    const CLASS: ClassId = ClassId::HTTP_SERVER;
}

pub struct ServerState {
    pub listener: Listener,
    idle_timeout: Duration,
    max_body_bytes: usize,
    max_connections: usize,
    connections: RefCell<Slab<Rc<Connection>>>,
    /// Woken when a connection ends or the server is closed.
    capacity_waiters: WaitQueue,
    encoder: ResponseEncoder,
}

struct Connection {
    socket: Rc<Socket>,
    /// A handler is running, or its response is being written.
    is_responding: Cell<bool>,
}

impl Server {
    pub fn listen(host: &Str, port: i64, options: &Val) -> RuntimeResult<Strong<Native<Server>>> {
        let keys = ["idleTimeoutMs", "maxBodyBytes", "maxConnections"];
        let [timeout, body_bytes, connections] = parse_options("HttpBox.listen", 2, options, keys)?;
        let [timeout_ms, connection_count] =
            [&timeout, &connections].map(|it| match it.to_count()? {
                Some(0) => Err(it.raise_invalid_value("1 or more", &0)),
                count => Ok(count),
            });
        let timeout_ms = timeout_ms?.unwrap_or(DEFAULT_IDLE_TIMEOUT_MS).min(MAX_IDLE_TIMEOUT_MS);
        // A quarter of the descriptors is left for the handlers.
        let max_connections = connection_count?.unwrap_or(DEFAULT_MAX_CONNECTIONS);
        let max_connections = max_connections.min(ny_os::get_descriptor_limit() / 4 * 3);
        let max_body_bytes =
            body_bytes.to_count()?.unwrap_or(DEFAULT_MAX_BODY_BYTES).min(MAX_STRING_LEN);
        Ok(Native::new(Server(Rc::new(ServerState {
            listener: bind_listener(host, port)?,
            idle_timeout: Duration::from_millis(timeout_ms as u64),
            max_body_bytes,
            max_connections,
            connections: RefCell::default(),
            capacity_waiters: WaitQueue::default(),
            encoder: ResponseEncoder::default(),
        }))))
    }
}

impl ServerState {
    pub fn close(&self) {
        self.listener.close();
        self.capacity_waiters.wake_all();
        let connections = self.connections.borrow();
        connections
            .iter()
            .filter(|(_, it)| !it.is_responding.get())
            .for_each(|(_, it)| it.socket.expire());
    }

    /// Closes the server if the calling task is cancelled.
    pub fn serve(self: &Rc<Self>, handler: &Val) -> RuntimeResult<()> {
        let outer_scope = get_scheduler().enter_scope();
        let error = self.accept_connections(handler, outer_scope).err().map(|error| {
            raise_io_error(&format!("accept on port {}", self.listener.port), &error);
            error::take_exception()
        });
        self.close();
        get_scheduler().exit_scope(error)
    }

    fn accept_connections(self: &Rc<Self>, handler: &Val, outer_scope: ScopeId) -> io::Result<()> {
        for count in 1usize.. {
            if count % YIELD_INTERVAL == 0 {
                get_scheduler().sleep_for(Duration::ZERO)?;
            }
            while self.connections.borrow().len() >= self.max_connections
                && !self.listener.is_closed()
            {
                self.wait_for_capacity()?;
            }
            let socket = match self.listener.accept() {
                Ok(Some(socket)) => Rc::new(socket),
                Ok(None) => break,
                Err(error) if is_pending_exception(&error) || error.raw_os_error().is_none() => {
                    return Err(error);
                }
                // The system lacks descriptors or memory, or reports an error of the new connection.
                Err(_) => {
                    self.wait_for_capacity()?;
                    continue;
                }
            };
            let (server, handler) = (Rc::clone(self), handler.retain());
            let connection = Rc::new(Connection { socket, is_responding: Cell::new(false) });
            get_scheduler().start_internal_task(outer_scope, move || {
                server.run_connection(connection, &handler)
            })?;
        }
        Ok(())
    }

    /// Once a client is waiting, times out the stalled connections and gives one time to end.
    fn wait_for_capacity(&self) -> io::Result<()> {
        self.listener.wait_for_client()?;
        let latest_deadline =
            Instant::now() + self.idle_timeout.saturating_sub(MAX_STALL_WHEN_FULL);
        for (_, connection) in self.connections.borrow().iter() {
            if connection.socket.get_deadline().is_some_and(|deadline| deadline <= latest_deadline)
            {
                connection.socket.expire();
            }
        }
        let deadline = Instant::now() + RETRY_INTERVAL_WHEN_FULL;
        self.capacity_waiters.wait_or_poll(PollRequest::new(Some(deadline))).map(drop)
    }

    fn run_connection(&self, connection: Rc<Connection>, handler: &Val) -> RuntimeResult<()> {
        let key = self.connections.borrow_mut().insert(Rc::clone(&connection));
        let result = self.serve_requests(&connection, handler);
        self.connections.borrow_mut().remove(key);
        self.capacity_waiters.wake_all();
        // A client that resets its connection or stops reading is not an error of the server.
        if result.is_err_and(|error| is_pending_exception(&error)) {
            Err(PendingException)
        } else {
            Ok(())
        }
    }

    fn serve_requests(&self, connection: &Connection, handler: &Val) -> io::Result<()> {
        let socket = &connection.socket;
        let mut reader = MessageReader::new(SocketHandle(Rc::clone(socket)));
        for count in 1usize.. {
            socket.set_deadline(Some(Instant::now() + self.idle_timeout));
            let head = match reader.read_head(MessageKind::Request) {
                Ok(Some(head)) => head,
                Ok(None) => break,
                // An unrequested response could be taken for that of the client's next request.
                Err(MessageError::Io(error))
                    if (count > 1 || self.listener.is_closed()) && !reader.has_unread_bytes() =>
                {
                    return Err(error);
                }
                Err(error) => return self.reject_request(reader.stream, error),
            };
            let body = match self.read_body(&mut reader, &head) {
                Ok(body) => body,
                Err(error) => return self.reject_request(reader.stream, error),
            };
            connection.is_responding.set(true);
            socket.set_deadline(None);
            let mut exchange = Exchange::from_request(&head);
            let response =
                self.run_handler(handler, Request::create(head, body).into(), &mut exchange);
            socket.require_progress(self.idle_timeout);
            reader.stream.write_all(&response)?;
            if count % YIELD_INTERVAL == 0 {
                get_scheduler().sleep_for(Duration::ZERO)?;
            }
            connection.is_responding.set(false);
            if !exchange.keeps_alive || self.listener.is_closed() {
                return if reader.has_unread_bytes() {
                    discard_input(reader.stream)
                } else {
                    Ok(())
                };
            }
        }
        Ok(())
    }

    fn read_body(
        &self,
        reader: &mut MessageReader<SocketHandle>,
        head: &Head,
    ) -> Result<Vec<u8>, MessageError> {
        let length = head.get_body_length()?;
        match length {
            BodyLength::Exactly(0) => return Ok(Vec::new()),
            BodyLength::Exactly(count) if count > self.max_body_bytes as u64 => {
                return Err(MessageError::BodyTooLarge(self.max_body_bytes));
            }
            _ => reader.stream.0.require_progress(self.idle_timeout),
        }
        if !reader.has_unread_bytes()
            && !head.is_http_1_0
            && head.has_token("expect", "100-continue")
        {
            reader.stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
        }
        reader.read_body(length, self.max_body_bytes)
    }

    /// Returns the encoded response.
    fn run_handler(&self, handler: &Val, request: Owned, exchange: &mut Exchange) -> Vec<u8> {
        let result = hooks::call_function(handler, &request);
        exchange.keeps_alive &= !self.listener.is_closed();
        result.and_then(|result| self.encoder.encode_result(&result, exchange)).unwrap_or_else(
            |_| {
                let exception = error::take_exception();
                if self.listener.is_closed() && has_kind(&exception, ErrorKind::Cancelled) {
                    return self.encoder.encode_error(503, "Service Unavailable", exchange);
                }
                let request = request.downcast::<Native<Request>>().expect("it is a request");
                let ([method, _], (path, _)) =
                    (request.head.get_request_line(), request.split_target());
                let report = uncaught::format_exception(&exception);
                output::write_error_line(&format!(
                    "{report}\n  while handling {method} {}",
                    path.escape_debug()
                ));
                self.encoder.encode_error(500, "Internal Server Error", exchange)
            },
        )
    }

    fn reject_request(&self, mut stream: SocketHandle, error: MessageError) -> io::Result<()> {
        let (status, message) = match error {
            MessageError::Io(error) if error.kind() != IoErrorKind::TimedOut => return Err(error),
            MessageError::Io(_) => (408, "the request did not arrive in time".into()),
            MessageError::HeadTooLarge => (431, error.to_string()),
            MessageError::BodyTooLarge(_) => (413, error.to_string()),
            MessageError::Malformed(_) | MessageError::Incomplete => (400, error.to_string()),
        };
        stream
            .write_all(&self.encoder.encode_error(status, &message, &mut { Exchange::CLOSING }))?;
        if status == 408 { Ok(()) } else { discard_input(stream) }
    }
}

fn discard_input(stream: SocketHandle) -> io::Result<()> {
    stream.0.close_output()?;
    stream.0.set_deadline(Some(Instant::now() + LINGER_TIMEOUT));
    io::copy(&mut stream.take(MAX_LINGER_BYTES), &mut io::sink()).map(drop)
}
