//! A connected socket.

use super::resolver::{resolve_host, try_each_address};
use crate::task::{Interest, Registration};
use mio::net::TcpStream;
use std::cell::{Cell, RefCell};
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// The time that each transferred byte adds to a deadline that progress extends.
const TIME_PER_BYTE: Duration = Duration::from_millis(1);

pub struct Socket {
    /// `None` once it is closed. It is borrowed only during a system call.
    stream: RefCell<Option<TcpStream>>,
    registration: Registration,
    deadline: Cell<Option<Instant>>,
    /// If set, progress extends the deadline, to at most this far ahead.
    max_extension: Cell<Option<Duration>>,
}

impl Socket {
    pub(super) fn new(stream: TcpStream) -> io::Result<Socket> {
        let registration = Registration::new(stream.as_fd())?;
        // A small message would otherwise wait for the acknowledgement of the previous one.
        stream.set_nodelay(true)?;
        Ok(Socket {
            stream: Some(stream).into(),
            registration,
            deadline: None.into(),
            max_extension: None.into(),
        })
    }

    pub fn connect(host: &str, port: u16, deadline: Option<Instant>) -> io::Result<Socket> {
        try_each_address(resolve_host(host, port, deadline)?, |address| {
            let socket = Socket::new(TcpStream::connect(address)?)?;
            socket.set_deadline(deadline);
            loop {
                socket.wait(Interest::Write)?;
                socket.with_stream(|stream| stream.take_error()?.map_or(Ok(()), Err))?;
                match socket.with_stream(TcpStream::peer_addr) {
                    Err(error) if error.kind() == ErrorKind::NotConnected => {}
                    result => return result.map(|_| socket),
                }
            }
        })
    }

    /// Makes every wait fail with `TimedOut` from `deadline` on.
    pub fn set_deadline(&self, deadline: Option<Instant>) {
        self.deadline.set(deadline);
        self.max_extension.set(None);
    }

    /// Makes a wait fail once the peer is `timeout` behind a rate of 1,000 bytes a second.
    pub fn require_progress(&self, timeout: Duration) {
        self.deadline.set(Some(Instant::now() + timeout));
        self.max_extension.set(Some(timeout));
    }

    pub fn get_deadline(&self) -> Option<Instant> {
        self.deadline.get()
    }

    /// Makes the current wait and every later one fail with `TimedOut`.
    pub fn expire(&self) {
        self.set_deadline(Some(Instant::now()));
        self.registration.wake_all();
    }

    pub fn close(&self) {
        drop(self.stream.take());
        self.registration.wake_all();
    }

    /// Tells the peer that no more bytes follow.
    pub fn close_output(&self) -> io::Result<()> {
        self.with_stream(|stream| stream.shutdown(Shutdown::Write))
    }

    /// Returns `true` if this process can use it, and the peer has neither sent anything nor closed it.
    pub fn is_idle(&self) -> bool {
        let result = self.with_stream(|stream| stream.peek(&mut [0]));
        self.registration.is_in_current_process()
            && result.is_err_and(|it| it.kind() == ErrorKind::WouldBlock)
    }

    /// Writes what the system accepts without a wait, and returns the count.
    pub fn write_without_waiting(&self, bytes: &[u8]) -> io::Result<usize> {
        match self.with_stream(|mut stream| stream.write(bytes)) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(0),
            result => result.map(|count| self.record_progress(count)),
        }
    }

    fn with_stream<T>(&self, action: impl FnOnce(&TcpStream) -> io::Result<T>) -> io::Result<T> {
        action(self.stream.borrow().as_ref().ok_or_else(|| io::Error::other("it is closed"))?)
    }

    fn wait(&self, interest: Interest) -> io::Result<()> {
        let deadline = self.deadline.get();
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(ErrorKind::TimedOut.into());
        }
        self.registration.wait(interest, deadline)
    }

    fn record_progress(&self, byte_count: usize) -> usize {
        if let (Some(deadline), Some(max_extension)) =
            (self.deadline.get(), self.max_extension.get())
        {
            let extended = deadline + TIME_PER_BYTE * byte_count as u32;
            self.deadline.set(Some(extended.min(Instant::now() + max_extension)));
        }
        byte_count
    }
}

/// Reads and writes a [`Socket`] as if it blocked.
#[derive(Clone)]
pub struct SocketHandle(pub Rc<Socket>);

impl Read for SocketHandle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let socket = &*self.0;
        loop {
            if !socket.registration.is_drained() {
                let result = socket.with_stream(|mut stream| stream.read(buffer));
                // A short read has emptied the system's buffer, so the next one can wait first.
                if !result.as_ref().is_ok_and(|&count| count == buffer.len()) {
                    socket.registration.mark_drained();
                }
                if !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
                    return result.map(|count| socket.record_progress(count));
                }
            }
            socket.wait(Interest::Read)?;
        }
    }
}

impl Write for SocketHandle {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.0.write_without_waiting(bytes)? {
                0 if !bytes.is_empty() => self.0.wait(Interest::Write)?,
                count => return Ok(count),
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
