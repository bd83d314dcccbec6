//! Blocking I/O on descriptors that may have `O_NONBLOCK` set.
//!
//! The flag belongs to an open file description that other processes share, so it cannot be
//! cleared. An operation that fails with `EAGAIN` waits in `poll` and is retried instead.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::time::Instant;

/// A reader or writer that never returns [`ErrorKind::WouldBlock`].
pub struct Blocking<T>(pub T);

impl<T: AsFd> Blocking<T> {
    /// Runs `operation` until it does not block, waiting for the poll `events` between attempts.
    fn retry_until_ready<R>(
        &mut self,
        events: libc::c_short,
        mut operation: impl FnMut(&mut T) -> io::Result<R>,
    ) -> io::Result<R> {
        loop {
            match operation(&mut self.0) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    wait_for_events(self.0.as_fd(), events)?;
                }
                result => return result,
            }
        }
    }
}

#[cold]
fn wait_for_events(descriptor: BorrowedFd, events: libc::c_short) -> io::Result<()> {
    let mut request = PollRequest::new(None);
    request.add(Some(descriptor), events);
    request.wait()
}

/// Sets `O_NONBLOCK` on a newly opened pipe or file, which has no other status flag to preserve.
pub fn set_nonblocking(descriptor: BorrowedFd) {
    // SAFETY: the descriptor is open, and `F_SETFL` takes no pointer.
    unsafe { libc::fcntl(descriptor.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
}

/// The descriptors and the deadline of one wait.
pub struct PollRequest {
    descriptors: Vec<libc::pollfd>,
    deadline: Option<Instant>,
}

impl PollRequest {
    pub fn new(deadline: Option<Instant>) -> PollRequest {
        PollRequest { descriptors: Vec::new(), deadline }
    }

    /// `descriptor` must stay open until the request has been used.
    pub fn add(&mut self, descriptor: Option<BorrowedFd>, events: libc::c_short) {
        let entry = descriptor.map(|it| libc::pollfd { fd: it.as_raw_fd(), events, revents: 0 });
        self.descriptors.extend(entry);
    }

    pub fn get_deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Returns `true` if [`Self::wait`] would not block.
    pub fn is_ready(&self) -> bool {
        let mut descriptors = self.descriptors.clone();
        // SAFETY: the pointer is valid for that many entries.
        let count = unsafe { libc::poll(descriptors.as_mut_ptr(), descriptors.len() as _, 0) };
        count > 0 || self.deadline.is_some_and(|deadline| deadline <= Instant::now())
    }

    /// Duplicates each descriptor, and pairs it with `true` if the wait is for writing.
    pub fn duplicate_descriptors(&self) -> impl Iterator<Item = io::Result<(OwnedFd, bool)>> {
        self.descriptors.iter().map(|entry| {
            // SAFETY: `fcntl` rejects a closed descriptor, and otherwise returns a new one.
            match unsafe { libc::fcntl(entry.fd, libc::F_DUPFD_CLOEXEC, 0) } {
                -1 => Err(io::Error::last_os_error()),
                // SAFETY: nothing else owns the new descriptor.
                raw => Ok((unsafe { OwnedFd::from_raw_fd(raw) }, entry.events == libc::POLLOUT)),
            }
        })
    }

    /// Blocks until an event or the deadline. Also returns after a signal, a hang-up or an error
    /// condition, so the caller must retry its operation.
    pub fn wait(mut self) -> io::Result<()> {
        let timeout_ms = self.deadline.map_or(-1, |deadline| {
            let remaining = deadline.saturating_duration_since(Instant::now());
            remaining.as_micros().div_ceil(1000).try_into().unwrap_or(libc::c_int::MAX)
        });
        let count = self.descriptors.len() as libc::nfds_t;
        // SAFETY: the pointer is valid for `count` entries.
        if unsafe { libc::poll(self.descriptors.as_mut_ptr(), count, timeout_ms) } >= 0 {
            return Ok(());
        }
        let error = io::Error::last_os_error();
        if error.kind() == ErrorKind::Interrupted { Ok(()) } else { Err(error) }
    }
}

impl<T: Read + AsFd> Read for Blocking<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.retry_until_ready(libc::POLLIN, |source| source.read(buffer))
    }

    // Forwarded because a `File` preallocates from its size. A failed attempt keeps what it read.
    fn read_to_end(&mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        let initial_length = buffer.len();
        self.retry_until_ready(libc::POLLIN, |source| source.read_to_end(buffer))?;
        Ok(buffer.len() - initial_length)
    }
}

impl<T: Write + AsFd> Write for Blocking<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry_until_ready(libc::POLLOUT, |destination| destination.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.retry_until_ready(libc::POLLOUT, Write::flush)
    }
}

/// Standard output without the line buffer that `io::stdout` adds.
struct UnbufferedStdout(ManuallyDrop<File>);

impl AsFd for UnbufferedStdout {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Write for UnbufferedStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn open_stdin() -> Blocking<io::Stdin> {
    Blocking(io::stdin())
}

/// Returns standard output, unbuffered. Does not allocate.
pub fn open_stdout() -> impl Write {
    // SAFETY: the descriptor is never closed through this handle.
    let file = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDOUT_FILENO) });
    Blocking(UnbufferedStdout(file))
}

/// Returns standard error, unbuffered. Does not allocate.
pub fn open_stderr() -> impl Write {
    Blocking(io::stderr())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::net::UnixStream;

    #[test]
    fn transfer_larger_than_the_socket_buffer_completes() {
        let (reader, writer) = UnixStream::pair().unwrap();
        reader.set_nonblocking(true).unwrap();
        writer.set_nonblocking(true).unwrap();
        let expected: Vec<u8> = (0..4_000_000).map(|index| (index % 251) as u8).collect();
        let mut actual = Vec::new();
        std::thread::scope(|scope| {
            scope.spawn(|| Blocking(writer).write_all(&expected).unwrap());
            assert_eq!(Blocking(reader).read_to_end(&mut actual).unwrap(), expected.len());
        });
        assert!(actual == expected);
    }
}
