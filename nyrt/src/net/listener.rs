//! A listening socket.

use super::Socket;
use super::resolver::{resolve_host, try_each_address};
use crate::task::{Interest, Registration};
use mio::net::TcpListener;
use ny_os::PollRequest;
use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd};

pub struct Listener {
    /// `None` once it is closed. It is borrowed only during a system call.
    listener: RefCell<Option<TcpListener>>,
    registration: Registration,
    pub port: u16,
}

impl Listener {
    /// Of the addresses of a name, it prefers IPv4, so that `localhost` accepts `127.0.0.1`.
    pub fn bind(host: &str, port: u16) -> io::Result<Listener> {
        let mut addresses = resolve_host(host, port, None)?;
        if addresses.iter().any(SocketAddr::is_ipv4) {
            addresses.retain(SocketAddr::is_ipv4);
        }
        let listener = try_each_address(addresses, TcpListener::bind)?;
        // SAFETY: the descriptor is open. A repeated call only changes the backlog.
        unsafe { libc::listen(listener.as_raw_fd(), libc::SOMAXCONN) };
        let (registration, port) =
            (Registration::new(listener.as_fd())?, listener.local_addr()?.port());
        Ok(Listener { listener: Some(listener).into(), registration, port })
    }

    pub fn is_closed(&self) -> bool {
        self.listener.borrow().is_none()
    }

    pub fn close(&self) {
        drop(self.listener.take());
        self.registration.wake_all();
    }

    /// Waits for a connection. Returns `None` if the listener is closed.
    pub fn accept(&self) -> io::Result<Option<Socket>> {
        loop {
            let Some(result) = self.listener.borrow().as_ref().map(TcpListener::accept) else {
                return Ok(None);
            };
            match result {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.registration.wait(Interest::Read, None)?
                }
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                result => return Socket::new(result?.0).map(Some),
            }
        }
    }

    /// Waits until a client is waiting to be accepted, or the listener is closed.
    pub fn wait_for_client(&self) -> io::Result<()> {
        let is_idle = |listener: &TcpListener| {
            let mut request = PollRequest::new(None);
            request.add(Some(listener.as_fd()), libc::POLLIN);
            !request.is_ready()
        };
        while self.listener.borrow().as_ref().is_some_and(is_idle) {
            self.registration.wait(Interest::Read, None)?;
        }
        Ok(())
    }
}
