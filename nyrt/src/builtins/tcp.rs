//! TcpBox: listeners and streams.

use super::arguments::Data;
use super::os_call::{open_with_gc_retry, raise_io_error};
use super::prelude::*;
use super::string::validate_count;
use crate::input::TextReader;
use crate::net::{Listener, Socket, SocketHandle, format_address};
use crate::suspension::TaskMutex;
use std::io::{self, Write};
use std::rc::Rc;

const READ_BUFFER_SIZE: usize = 16 << 10;

pub struct TcpListener(Listener);

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for TcpListener {
    const CLASS: ClassId = ClassId::TCP_LISTENER;
}

pub struct TcpStream {
    socket: Rc<Socket>,
    reader: TaskMutex<TextReader<SocketHandle>>,
    /// Keeps the bytes of one `write` together.
    writer: TaskMutex<SocketHandle>,
    /// Completes "read from", for error messages.
    peer_name: String,
}

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for TcpStream {
    const CLASS: ClassId = ClassId::TCP_STREAM;
}

entries! {
    /// [Listens](network.md#tcp) on an address. Port 0 picks a free one.
    TcpListen: Global ["TcpBox.listen"] (host: Str, port: Int)
        -> [Object(ClassId::TCP_LISTENER)] RAISES IO FRESH SUSPENDS
        = Native::new(TcpListener(bind_listener(host, port)?));
    /// Connects to the first address of `host` that accepts.
    TcpConnect: Global ["TcpBox.connect"] (host: Str, port: Int)
        -> [Object(ClassId::TCP_STREAM)] RAISES IO FRESH SUSPENDS = connect_stream(host.as_str(), validate_port(port)?)?;

    /// The port that it listens on.
    TcpPort: Method(TCP_LISTENER) ["port"] (listener: Native<TcpListener>) -> [Int] = i64::from(listener.0.port);
    /// Waits for a connection. Raises IOError once the listener is closed.
    TcpAccept: Method(TCP_LISTENER) ["accept"] (listener: Native<TcpListener>)
        -> [Object(ClassId::TCP_STREAM)] RAISES IO FRESH SUSPENDS = accept_stream(&listener.0)?;
    /// Stops listening, and ends every wait in `accept`.
    TcpCloseListener: Method(TCP_LISTENER) ["close"] (listener: Native<TcpListener>) -> [Null] IO
        = listener.0.close();

    /// The next line without its LF or CRLF, or null at the end. Raises IOError if it is not UTF-8.
    TcpReadLine: Method(TCP_STREAM) ["readLine"] (stream: Native<TcpStream>)
        -> [Null, Str] RAISES IO SUSPENDS
        = stream.convert_error("read from", stream.reader.with_lock(TextReader::read_line))?;
    /// Up to `max_count` bytes, as soon as there is one. Null at the end.
    TcpReadBuffer: Method(TCP_STREAM) ["readBuffer"] (stream: Native<TcpStream>, max_count: Int)
        -> [Null, Object(ClassId::BUFFER)] RAISES IO FRESH SUSPENDS = {
            let max_count = validate_count("readBuffer", max_count)?;
            stream.convert_error("read from", stream.reader.with_lock(|it| it.read_available(max_count)))?
        };
    /// Writes all of a String or a BufferBox, and returns the number of bytes.
    TcpWrite: Method(TCP_STREAM) ["write"] (stream: Native<TcpStream>, data: Any)
        -> [Int] RAISES IO SUSPENDS = stream.write(data)?;
    /// Tells the peer that no more bytes follow. The stream can still be read.
    TcpCloseOutput: Method(TCP_STREAM) ["closeOutput"] (stream: Native<TcpStream>) -> [Null] RAISES IO
        = stream.convert_error("close the output to", stream.socket.close_output())?;
    /// Closes the connection. A wait for it then raises IOError.
    TcpClose: Method(TCP_STREAM) ["close"] (stream: Native<TcpStream>) -> [Null] IO = stream.socket.close();
}

fn validate_port(port: i64) -> RuntimeResult<u16> {
    u16::try_from(port).map_err(|_| {
        raise_error(ErrorKind::ValueError, format!("`port` must be from 0 to 65535, not {port}"))
    })
}

pub(super) fn bind_listener(host: &Str, port: i64) -> RuntimeResult<Listener> {
    let (host, port) = (host.as_str(), validate_port(port)?);
    open_with_gc_retry(|| Listener::bind(host, port)).map_err(|error| {
        raise_io_error(&format!("listen on {}", format_address(host, port)), &error)
    })
}

fn connect_stream(host: &str, port: u16) -> RuntimeResult<Strong<Native<TcpStream>>> {
    let address = format_address(host, port);
    match open_with_gc_retry(|| Socket::connect(host, port, None)) {
        Ok(socket) => Ok(TcpStream::create(socket, address)),
        Err(error) => Err(raise_io_error(&format!("connect to {address}"), &error)),
    }
}

fn accept_stream(listener: &Listener) -> RuntimeResult<Strong<Native<TcpStream>>> {
    let accept = || listener.accept()?.ok_or_else(|| io::Error::other("the listener is closed"));
    match open_with_gc_retry(accept) {
        Ok(socket) => Ok(TcpStream::create(socket, format!("a client of port {}", listener.port))),
        Err(error) => Err(raise_io_error(&format!("accept on port {}", listener.port), &error)),
    }
}

impl TcpStream {
    fn create(socket: Socket, peer_name: String) -> Strong<Native<TcpStream>> {
        let handle = SocketHandle(Rc::new(socket));
        let reader = TaskMutex::new(TextReader::with_capacity(READ_BUFFER_SIZE, handle.clone()));
        Native::new(TcpStream {
            socket: Rc::clone(&handle.0),
            reader,
            writer: TaskMutex::new(handle),
            peer_name,
        })
    }

    fn convert_error<T>(&self, verb: &str, result: io::Result<T>) -> RuntimeResult<T> {
        result.map_err(|error| raise_io_error(&format!("{verb} {}", self.peer_name), &error))
    }

    fn write(&self, data: &Val) -> RuntimeResult<usize> {
        #[expect(
            clippy::unnecessary_to_owned,
            reason = "another task may change the buffer during a wait"
        )]
        let bytes = match Data::from_argument("write", 0, data)? {
            Data::Text(text) => text.as_bytes(),
            Data::Buffer(buffer) => &buffer.to_vec(),
        };
        let result = self.writer.with_lock(|writer| writer.write_all(bytes));
        self.convert_error("write to", result).map(|()| bytes.len())
    }
}
