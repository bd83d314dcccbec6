//! The blocking operations that become waits in a program with tasks.
//!
//! They reach the scheduler through [`SchedulerHooks`], which it installs when it is first used. A
//! program without tasks therefore does not link it, and simply blocks.

use crate::error::{Exception, PendingException, RuntimeResult};
use crate::state::{Extension, ExtensionSlot, get_extension, get_state};
use ny_os::PollRequest;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io;
use std::time::Duration;

/// Identifies one wait of one task. It is stale once that wait has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WaitToken {
    pub task: usize,
    pub generation: u64,
}

pub trait SchedulerHooks {
    fn sleep(&self, duration: Duration) -> RuntimeResult<()>;

    /// Waits until `queue` is woken or `request` is ready. Returns `true` in the second case.
    fn wait_for_event(&self, queue: &WaitQueue, request: Option<PollRequest>) -> io::Result<bool>;

    /// Ends the wait. Returns `false` if `token` is stale.
    fn wake_waiter(&self, token: WaitToken) -> bool;

    /// Ends the program's scope, reports `error` or an unhandled failure, and returns the exit status.
    fn finish_program(&self, status: i32, error: Option<Exception>) -> i32;
}

#[derive(Default)]
struct InstalledHooks(Cell<Option<&'static dyn SchedulerHooks>>);

// SAFETY: no other type uses this slot.
unsafe impl Extension for InstalledHooks {
    const SLOT: ExtensionSlot = ExtensionSlot::SchedulerHooks;
}

pub fn install_scheduler(hooks: &'static dyn SchedulerHooks) {
    get_extension::<InstalledHooks>().0.set(Some(hooks));
}

#[inline]
pub fn find_scheduler() -> Option<&'static dyn SchedulerHooks> {
    get_state().extensions.get::<InstalledHooks>()?.0.get()
}

/// Carries the pending exception, such as Cancelled, through code that returns `io::Result`.
impl From<PendingException> for io::Error {
    fn from(_: PendingException) -> Self {
        io::Error::from_raw_os_error(libc::ECANCELED)
    }
}

/// Returns `true` if `error` stands for an exception that is already pending.
pub fn is_pending_exception(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::ECANCELED)
}

/// The tasks that wait for a change to one resource, in order.
#[derive(Default)]
pub struct WaitQueue(pub RefCell<VecDeque<WaitToken>>);

impl WaitQueue {
    /// Waits until this queue is woken or `request` is ready. Returns `true` in the second case.
    pub fn wait_or_poll(&self, request: PollRequest) -> io::Result<bool> {
        match find_scheduler() {
            Some(scheduler) => scheduler.wait_for_event(self, Some(request)),
            None => request.wait().map(|()| true),
        }
    }

    /// Returns `false` if no task was waiting.
    #[inline]
    pub fn wake_first(&self) -> bool {
        let wake = |token| find_scheduler().is_some_and(|scheduler| scheduler.wake_waiter(token));
        std::iter::from_fn(|| self.0.borrow_mut().pop_front()).any(wake)
    }

    pub fn wake_all(&self) {
        while self.wake_first() {}
    }
}

/// Gives one task at a time access to a value, across its waits.
pub struct TaskMutex<T> {
    value: RefCell<T>,
    waiters: WaitQueue,
}

impl<T> TaskMutex<T> {
    pub fn new(value: T) -> Self {
        Self { value: RefCell::new(value), waiters: WaitQueue::default() }
    }

    #[inline]
    pub fn with_lock<R>(&self, action: impl FnOnce(&mut T) -> io::Result<R>) -> io::Result<R> {
        let result = loop {
            match self.value.try_borrow_mut() {
                Ok(mut value) => break action(&mut value),
                Err(_) => self.wait_for_release()?,
            }
        };
        self.waiters.wake_first();
        result
    }

    #[cold]
    fn wait_for_release(&self) -> io::Result<()> {
        let scheduler = find_scheduler().expect("only another task can hold the lock");
        scheduler.wait_for_event(&self.waiters, None).map(drop)
    }
}
