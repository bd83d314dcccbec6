//! The only place where the program waits for a child process.
//!
//! Invariant: no borrow of the child is held during a wait, so other tasks may use it between steps.

use crate::output;
use crate::suspension::{WaitQueue, is_pending_exception};
use ny_os::Child;
use std::cell::RefCell;
use std::io;

pub struct SharedChild {
    pub child: RefCell<Child>,
    /// One task's step may consume the event that another is waiting for.
    waiters: WaitQueue,
}

impl SharedChild {
    pub fn new(child: Child) -> SharedChild {
        SharedChild { child: child.into(), waiters: WaitQueue::default() }
    }

    /// Serves the pipes and the deadline of the child until `is_ready` returns `true`.
    pub fn wait_until(&self, is_ready: impl Fn(&Child) -> bool) -> io::Result<()> {
        while !is_ready(&self.child.borrow()) {
            // The child may be waiting for this output, or may write to the same destination.
            output::flush();
            let request = self.child.borrow().get_poll_request();
            if self.waiters.wait_or_poll(request)? {
                self.waiters.wake_all();
                self.child.borrow_mut().advance()?;
            }
        }
        Ok(())
    }

    /// Waits until `has_ended` returns `true`, and returns the exit status. Kills the child if the
    /// wait is cancelled.
    pub fn wait_for_status(&self, has_ended: fn(&Child) -> bool) -> io::Result<i32> {
        match self.wait_until(has_ended) {
            Err(error) if is_pending_exception(&error) => self.kill().and(Err(error)),
            result => result.and_then(|()| self.child.borrow_mut().reap()),
        }
    }

    /// Kills and reaps the child. That takes so little time that no other task runs meanwhile.
    pub fn kill(&self) -> io::Result<()> {
        let mut child = self.child.borrow_mut();
        child.kill()?;
        while !child.has_exited() {
            child.get_poll_request().wait()?;
            child.advance()?;
        }
        self.waiters.wake_all();
        child.reap().map(drop)
    }
}
