//! A child process with its pipes, as a state machine that never blocks.
//!
//! The owner waits for the events of [`Child::get_poll_request`] and calls [`Child::advance`], until
//! the state that it needs is reached. Each step serves every pipe, so no amount of input or output
//! can deadlock.

use crate::blocking::{PollRequest, set_nonblocking};
use crate::process_handle::ProcessHandle;
use crate::signal_deferral::swap_signal_action;
use crate::termination;
use libc::{c_int, pid_t};
use std::io::{self, Cursor, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// Bounds the bytes read from one pipe in a step, so that a fast writer cannot postpone the deadline.
const MAX_BYTES_PER_STEP: usize = 1 << 20;
/// How often to check for an exit where the kernel provides no process descriptor.
const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(2);

/// The children that were still running when they were dropped. Each later spawn reaps those that
/// have exited.
static DETACHED_PROCESSES: Mutex<Vec<Arc<ProcessHandle>>> = Mutex::new(Vec::new());

pub struct Child {
    id: u32,
    process: Arc<ProcessHandle>,
    watchdog: Option<JoinHandle<()>>,
    /// Becomes readable when the process exits.
    exit_descriptor: Option<OwnedFd>,
    has_exited: bool,
    deadline: Option<Instant>,
    was_killed: bool,
    has_timed_out: bool,
    pub stdin: InputPipe,
    pub stdout: OutputPipe,
    pub stderr: OutputPipe,
}

impl Child {
    /// Starts `command`, as the leader of a new process group if `creates_group` is set. A step that
    /// finds it unfinished after `timeout` kills it.
    pub fn spawn(
        command: &mut Command,
        creates_group: bool,
        timeout: Option<Duration>,
    ) -> io::Result<Child> {
        (DETACHED_PROCESSES.lock().unwrap_or_else(PoisonError::into_inner))
            .retain(|process| !process.try_reap());
        enable_exit_statuses();
        if creates_group {
            termination::install_handlers();
            command.process_group(0);
        }
        let mut handle = command.spawn()?;
        let id = handle.id();
        Ok(Child {
            id,
            stdin: InputPipe { pipe: handle.stdin.take().map(make_nonblocking), ..<_>::default() },
            stdout: OutputPipe::new(handle.stdout.take().map(make_nonblocking)),
            stderr: OutputPipe::new(handle.stderr.take().map(make_nonblocking)),
            process: ProcessHandle::new(handle, creates_group),
            watchdog: None,
            exit_descriptor: open_exit_descriptor(id),
            has_exited: false,
            deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            was_killed: false,
            has_timed_out: false,
        })
    }

    /// Enforces the timeout, if there is one, even while no step is taken or after `self` is dropped.
    /// The child must lead a group. It is killed if this fails.
    pub fn start_watchdog(&mut self) -> io::Result<()> {
        let Some(deadline) = self.deadline else { return Ok(()) };
        let watchdog = self.process.clone().start_watchdog(deadline);
        if watchdog.is_err() {
            self.kill()?;
        }
        self.watchdog = Some(watchdog?);
        Ok(())
    }

    pub fn id(&self) -> u32 {
        self.id
    }

    pub fn has_exited(&self) -> bool {
        self.has_exited
    }

    pub fn has_timed_out(&self) -> bool {
        self.has_timed_out || self.process.has_timed_out()
    }

    /// Returns `true` if the process has exited and all of its output has been read. A descendant
    /// may keep the pipes open for longer than the process runs.
    pub fn is_finished(&self) -> bool {
        self.has_exited && self.stdout.is_closed() && self.stderr.is_closed()
    }

    /// Returns the events after which [`Child::advance`] can make progress.
    pub fn get_poll_request(&self) -> PollRequest {
        let needs_exit_polling = !self.has_exited && self.exit_descriptor.is_none();
        let next_exit_check = needs_exit_polling.then(|| Instant::now() + EXIT_POLL_INTERVAL);
        let mut request = PollRequest::new(self.deadline.into_iter().chain(next_exit_check).min());
        let input = self.stdin.pipe.as_ref().filter(|_| self.stdin.has_queued_bytes());
        request.add(input.map(AsFd::as_fd), libc::POLLOUT);
        request.add(self.stdout.pipe.as_ref().map(AsFd::as_fd), libc::POLLIN);
        request.add(self.stderr.pipe.as_ref().map(AsFd::as_fd), libc::POLLIN);
        request.add(self.exit_descriptor.as_ref().map(AsFd::as_fd), libc::POLLIN);
        request
    }

    /// Transfers what the pipes allow, detects an exit, and enforces the deadline.
    pub fn advance(&mut self) -> io::Result<()> {
        // The exit is checked first, so that the reads below see all that the process wrote.
        if !self.has_exited && self.process.check_exit()? {
            (self.has_exited, self.exit_descriptor) = (true, None);
        }
        self.stdin.write_queued_bytes();
        self.stdout.read_available_bytes()?;
        self.stderr.read_available_bytes()?;
        if self.deadline.take_if(|deadline| Instant::now() >= *deadline).is_some()
            && !self.is_finished()
        {
            self.has_timed_out = true;
            self.kill()?;
        }
        if self.was_killed && self.has_exited {
            // A descendant that has left the group may hold the pipes open indefinitely.
            (self.stdout.pipe, self.stderr.pipe) = (None, None);
            self.stdin.discard_queued_bytes();
        }
        Ok(())
    }

    /// Sends SIGKILL. The pipes close once the process has exited.
    pub fn kill(&mut self) -> io::Result<()> {
        (self.was_killed, self.deadline) = (true, None);
        self.send_signal(libc::SIGKILL)
    }

    /// Signals the child's group if it leads one, and otherwise the child. Does nothing once the
    /// child is reaped.
    pub fn send_signal(&self, signal: c_int) -> io::Result<()> {
        self.process.send_signal(signal)
    }

    /// Reaps the process, which must have exited. Returns its exit status as a shell reports it.
    pub fn reap(&mut self) -> io::Result<i32> {
        debug_assert!(self.has_exited, "`wait` would block");
        self.process.reap()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.process.try_reap() {
            let mut processes = DETACHED_PROCESSES.lock().unwrap_or_else(PoisonError::into_inner);
            processes.push(self.process.clone());
        } else if self.process.reap().is_ok()
            && let Some(watchdog) = self.watchdog.take()
        {
            let _ = watchdog.join();
        }
    }
}

/// The child's standard input, with the bytes that the pipe has not yet accepted.
#[derive(Default)]
pub struct InputPipe {
    pipe: Option<PipeWriter>,
    queue: Cursor<Vec<u8>>,
    closes_when_drained: bool,
    has_discarded_bytes: bool,
}

impl InputPipe {
    /// Returns `true` if [`InputPipe::queue_bytes`] can deliver anything.
    pub fn is_open(&self) -> bool {
        self.pipe.is_some() && !self.closes_when_drained
    }

    pub fn has_queued_bytes(&self) -> bool {
        !self.queue.get_ref().is_empty()
    }

    /// Returns `true` if the child closed its input before all queued bytes were written.
    pub fn has_discarded_bytes(&self) -> bool {
        self.has_discarded_bytes
    }

    pub fn queue_bytes(&mut self, bytes: &[u8]) {
        self.queue.get_mut().extend_from_slice(bytes);
        self.write_queued_bytes();
    }

    /// Closes the pipe after the queued bytes.
    pub fn close(&mut self) {
        self.closes_when_drained = true;
        self.write_queued_bytes();
    }

    fn write_queued_bytes(&mut self) {
        while let unwritten @ [_, ..] = &self.queue.get_ref()[self.queue.position() as usize..] {
            match self.pipe.as_mut().map(|pipe| pipe.write(unwritten)) {
                Some(Ok(count)) => self.queue.set_position(self.queue.position() + count as u64),
                Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => return,
                // A write to a non-blocking pipe can otherwise fail only with `EPIPE`.
                _ => return self.discard_queued_bytes(),
            }
        }
        self.queue = Cursor::default();
        self.pipe.take_if(|_| self.closes_when_drained);
    }

    fn discard_queued_bytes(&mut self) {
        self.has_discarded_bytes |= self.has_queued_bytes();
        (self.pipe, self.queue) = (None, Cursor::default());
    }
}

/// The child's standard output or standard error, with the bytes that have been read from the pipe.
pub struct OutputPipe {
    pipe: Option<PipeReader>,
    received: Cursor<Vec<u8>>,
}

impl OutputPipe {
    fn new(pipe: Option<PipeReader>) -> OutputPipe {
        OutputPipe { pipe, received: Cursor::default() }
    }

    pub fn is_closed(&self) -> bool {
        self.pipe.is_none()
    }

    pub fn has_received_bytes(&self) -> bool {
        !self.received.get_ref().is_empty()
    }

    /// Moves received bytes to `buffer`, and returns their number.
    pub fn read_received_bytes(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.received.read(buffer)?;
        let consumed_count = self.received.position() as usize;
        if consumed_count > self.received.get_ref().len() / 2 {
            self.received.get_mut().drain(..consumed_count);
            self.received.set_position(0);
        }
        Ok(count)
    }

    pub fn take_received_bytes(&mut self) -> Vec<u8> {
        let consumed_count = self.received.position() as usize;
        let mut bytes = std::mem::take(&mut self.received).into_inner();
        bytes.drain(..consumed_count);
        bytes
    }

    fn read_available_bytes(&mut self) -> io::Result<()> {
        let Some(pipe) = &self.pipe else { return Ok(()) };
        match pipe.take(MAX_BYTES_PER_STEP as u64).read_to_end(self.received.get_mut()) {
            Ok(..MAX_BYTES_PER_STEP) => self.pipe = None,
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            _ => {}
        }
        Ok(())
    }
}

fn make_nonblocking<Pipe: From<OwnedFd>>(pipe: impl Into<OwnedFd>) -> Pipe {
    let descriptor = pipe.into();
    set_nonblocking(descriptor.as_fd());
    descriptor.into()
}

/// Restores the default action of SIGCHLD if the parent process ignored it, because the kernel would
/// then discard exit statuses.
fn enable_exit_statuses() {
    let mut action = swap_signal_action(libc::SIGCHLD, None);
    if action.sa_sigaction == libc::SIG_IGN {
        action.sa_sigaction = libc::SIG_DFL;
        swap_signal_action(libc::SIGCHLD, Some(&action));
    }
}

/// Returns `None` before Linux 5.3, and where a sandbox denies the system call.
fn open_exit_descriptor(process_id: u32) -> Option<OwnedFd> {
    // SAFETY: `pidfd_open` takes no pointer, and returns a new descriptor with `O_CLOEXEC`.
    unsafe {
        let descriptor = libc::syscall(libc::SYS_pidfd_open, process_id as pid_t, 0);
        (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor as c_int))
    }
}
