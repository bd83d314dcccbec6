//! Signals and reaps a child process, from its owner or from a watchdog thread.
//!
//! Invariant: the child's id is used only while it cannot have been reused. Every use holds the lock
//! under which the child is reaped.

use crate::signal_forwarding::SignalForwardingGuard;
use crate::termination::SIGNAL_STATUS_BASE;
use libc::{c_int, pid_t};
use std::os::unix::process::ExitStatusExt;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Instant;
use std::{io, process};

const WATCHDOG_STACK_SIZE: usize = 128 << 10;

pub(crate) struct ProcessHandle {
    state: Mutex<ProcessState>,
    reap_event: Condvar,
}

struct ProcessState {
    process: process::Child,
    /// `Some` if the process leads a group of its own, until it is reaped.
    group: Option<SignalForwardingGuard>,
    /// `Some` once reaped.
    status: Option<i32>,
    has_timed_out: bool,
}

impl ProcessHandle {
    pub(crate) fn new(process: process::Child, leads_group: bool) -> Arc<ProcessHandle> {
        let group = leads_group.then(|| SignalForwardingGuard::register(process.id() as pid_t));
        let state = ProcessState { process, group, status: None, has_timed_out: false };
        Arc::new(ProcessHandle { state: Mutex::new(state), reap_event: Condvar::new() })
    }

    fn lock_state(&self) -> MutexGuard<'_, ProcessState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns `true` if the process has exited, without reaping it.
    pub(crate) fn check_exit(&self) -> io::Result<bool> {
        self.lock_state().check_exit()
    }

    /// Signals the group if the process leads one, and otherwise the process. Does nothing once it
    /// is reaped.
    pub(crate) fn send_signal(&self, signal: c_int) -> io::Result<()> {
        self.lock_state().send_signal(signal)
    }

    /// Waits for the process, and returns its exit status as a shell reports it.
    pub(crate) fn reap(&self) -> io::Result<i32> {
        let status = self.lock_state().reap();
        self.reap_event.notify_one();
        status
    }

    /// Reaps the process if it has exited. Returns `false` if it is still running.
    pub(crate) fn try_reap(&self) -> bool {
        let is_running = matches!(self.check_exit(), Ok(false));
        if !is_running {
            let _ = self.reap();
        }
        !is_running
    }

    /// Returns `true` if the watchdog has killed a process.
    pub(crate) fn has_timed_out(&self) -> bool {
        self.lock_state().has_timed_out
    }

    /// Starts a thread that kills the group and reaps the process at `deadline`. It ends earlier if
    /// the process is reaped.
    pub(crate) fn start_watchdog(self: Arc<Self>, deadline: Instant) -> io::Result<JoinHandle<()>> {
        thread::Builder::new().stack_size(WATCHDOG_STACK_SIZE).spawn(move || {
            let timeout = deadline.saturating_duration_since(Instant::now());
            let (mut state, _) = (self.reap_event)
                .wait_timeout_while(self.lock_state(), timeout, |state| state.status.is_none())
                .unwrap_or_else(PoisonError::into_inner);
            // The owner repeats a failed operation when it waits, and reports the error.
            let _ = state.enforce_timeout();
        })
    }
}

impl ProcessState {
    fn check_exit(&self) -> io::Result<bool> {
        if self.status.is_some() {
            return Ok(true);
        }
        let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        // SAFETY: an all-zero `siginfo_t` is valid, and `waitid` leaves its id zero if nothing has
        // exited.
        unsafe {
            let mut info = std::mem::zeroed();
            match libc::waitid(libc::P_PID, self.process.id(), &mut info, flags) {
                0 => Ok(info.si_pid() != 0),
                _ => Err(io::Error::last_os_error()),
            }
        }
    }

    fn send_signal(&self, signal: c_int) -> io::Result<()> {
        let id = self.process.id() as pid_t;
        // SAFETY: `kill` has no preconditions.
        let send = |target| unsafe { libc::kill(target, signal) } == 0;
        // The child may have moved to another group, leaving its own empty.
        if self.status.is_some() || self.group.is_some() && send(-id) || send(id) {
            return Ok(());
        }
        Err(io::Error::last_os_error())
    }

    fn reap(&mut self) -> io::Result<i32> {
        self.group = None;
        // `wait` returns the same status when it is called again.
        let status = self.process.wait()?;
        self.status = status.code().or(status.signal().map(|it| SIGNAL_STATUS_BASE + it));
        self.status.ok_or_else(|| io::Error::from_raw_os_error(libc::ECHILD))
    }

    fn enforce_timeout(&mut self) -> io::Result<()> {
        if self.status.is_some() {
            return Ok(());
        }
        let had_exited = self.check_exit()?;
        if !had_exited {
            self.send_signal(libc::SIGKILL)?;
        }
        self.reap()?;
        // Only without its leader does the group show whether descendants remain. They reserve its
        // id, and Linux allocates ids cyclically, so an empty group's is not reused at once.
        // SAFETY: `kill` has no preconditions.
        self.has_timed_out =
            !had_exited || unsafe { libc::kill(-(self.process.id() as pid_t), libc::SIGKILL) } == 0;
        Ok(())
    }
}
