//! Wakes the tasks whose descriptors have become ready. Events are edge-triggered, so a descriptor is
//! registered once, and a task waits only after an operation has found that it would block.

use super::scheduler::{Scheduler, State, WakeReason, get_scheduler};
use crate::error::RuntimeResult;
use crate::suspension::WaitToken;
use mio::unix::SourceFd;
use mio::{Events, Poll, Token};
use ny_os::PollRequest;
use slab::Slab;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::rc::Rc;
use std::time::{Duration, Instant};

const MAX_EVENTS_PER_POLL: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    Read,
    Write,
}

#[derive(Default)]
struct Source {
    /// Indexed by [`Interest`].
    waiters: [VecDeque<WaitToken>; 2],
    /// A read would block, unless `has_hung_up`.
    is_drained: bool,
    has_hung_up: bool,
}

pub struct Reactor {
    poll: RefCell<(Poll, Events)>,
    sources: RefCell<Slab<Source>>,
    waiter_count: Cell<usize>,
}

/// The reactor's record of one descriptor. Closing the descriptor ends its events.
pub struct Registration {
    reactor: Rc<Reactor>,
    key: usize,
}

/// Registers a duplicate of a descriptor for one wait, so that several tasks can wait for the same
/// descriptor, and its owner can close it meanwhile.
pub struct TemporaryRegistration(Registration, Interest, OwnedFd);

impl Reactor {
    #[inline]
    pub fn has_waiters(&self) -> bool {
        self.waiter_count.get() != 0
    }

    pub fn poll(&self, state: &mut State, timeout: Option<Duration>) {
        let (poll, events) = &mut *self.poll.borrow_mut();
        // With valid arguments, only a signal makes it fail. The caller then polls again.
        _ = poll.poll(events, timeout);
        let mut sources = self.sources.borrow_mut();
        for event in events.iter() {
            let Some(source) = sources.get_mut(event.token().0) else { continue };
            let has_hung_up = event.is_read_closed() || event.is_error();
            let is_readable = event.is_readable() || has_hung_up;
            let is_writable = event.is_writable() || event.is_write_closed() || event.is_error();
            source.has_hung_up |= has_hung_up;
            source.is_drained &= !is_readable;
            for (waiters, is_ready) in source.waiters.iter_mut().zip([is_readable, is_writable]) {
                if is_ready {
                    waiters.drain(..).for_each(|token| _ = state.wake(token, WakeReason::Io));
                }
            }
        }
    }
}

impl Registration {
    /// Reports the events of `descriptor`, which must not block.
    pub fn new(descriptor: BorrowedFd) -> io::Result<Registration> {
        Self::with_interest(descriptor, mio::Interest::READABLE | mio::Interest::WRITABLE)
    }

    fn with_interest(descriptor: BorrowedFd, interest: mio::Interest) -> io::Result<Registration> {
        let reactor = get_scheduler().get_reactor()?;
        let key = reactor.sources.borrow_mut().insert(Source::default());
        let registration = Registration { reactor: Rc::clone(reactor), key };
        let source = &mut SourceFd(&descriptor.as_raw_fd());
        reactor.poll.borrow().0.registry().register(source, Token(key), interest)?;
        Ok(registration)
    }

    /// Returns `false` in a forked worker, for a descriptor that it has inherited.
    pub fn is_in_current_process(&self) -> bool {
        get_scheduler().reactor.get().is_some_and(|reactor| Rc::ptr_eq(reactor, &self.reactor))
    }

    /// Returns `true` if a read is known to block, which saves the system call.
    pub fn is_drained(&self) -> bool {
        let source = &self.reactor.sources.borrow()[self.key];
        source.is_drained && !source.has_hung_up
    }

    pub fn mark_drained(&self) {
        self.reactor.sources.borrow_mut()[self.key].is_drained = true;
    }

    /// Waits for the next event. Fails with `TimedOut` at `deadline`.
    pub fn wait(&self, interest: Interest, deadline: Option<Instant>) -> io::Result<()> {
        if !self.is_in_current_process() {
            return Err(io::Error::other(
                "a worker of `parallelMap` cannot use its parent's socket",
            ));
        }
        let scheduler = get_scheduler();
        match scheduler.suspend_for_io(scheduler.begin_wait()?, [(self, interest)], deadline)? {
            WakeReason::Timer => Err(io::ErrorKind::TimedOut.into()),
            _ => Ok(()),
        }
    }

    /// Ends every wait for the descriptor.
    pub fn wake_all(&self) {
        let source = &mut self.reactor.sources.borrow_mut()[self.key];
        source.has_hung_up = true;
        if self.is_in_current_process() {
            let mut state = get_scheduler().state.borrow_mut();
            let tokens = source.waiters.iter_mut().flat_map(|waiters| waiters.drain(..));
            tokens.for_each(|token| _ = state.wake(token, WakeReason::Io));
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.reactor.sources.borrow_mut().remove(self.key);
    }
}

impl TemporaryRegistration {
    pub fn get_subscription(&self) -> (&Registration, Interest) {
        (&self.0, self.1)
    }
}

impl Drop for TemporaryRegistration {
    fn drop(&mut self) {
        // Closing a duplicate does not end its events.
        _ = self
            .0
            .reactor
            .poll
            .borrow()
            .0
            .registry()
            .deregister(&mut SourceFd(&self.2.as_raw_fd()));
    }
}

impl Scheduler {
    fn get_reactor(&self) -> io::Result<&Rc<Reactor>> {
        if let Some(reactor) = self.reactor.get() {
            return Ok(reactor);
        }
        let poll = RefCell::new((Poll::new()?, Events::with_capacity(MAX_EVENTS_PER_POLL)));
        let reactor = Reactor { poll, sources: RefCell::default(), waiter_count: Cell::new(0) };
        Ok(self.reactor.get_or_init(|| Rc::new(reactor)))
    }

    pub(super) fn register_request(
        &self,
        request: &PollRequest,
    ) -> io::Result<Vec<TemporaryRegistration>> {
        let register = |(descriptor, is_write): (OwnedFd, bool)| {
            let (interest, events) = match is_write {
                true => (Interest::Write, mio::Interest::WRITABLE),
                false => (Interest::Read, mio::Interest::READABLE),
            };
            let registration = Registration::with_interest(descriptor.as_fd(), events)?;
            Ok(TemporaryRegistration(registration, interest, descriptor))
        };
        request.duplicate_descriptors().map(|entry| register(entry?)).collect()
    }

    /// Like [`Self::suspend_until`], but `token` is also woken by an event of `subscriptions`.
    pub(super) fn suspend_for_io<'a>(
        &self,
        token: WaitToken,
        subscriptions: impl IntoIterator<Item = (&'a Registration, Interest)>,
        deadline: Option<Instant>,
    ) -> RuntimeResult<WakeReason> {
        let mut reactor = None;
        for (registration, interest) in subscriptions {
            let source = &mut registration.reactor.sources.borrow_mut()[registration.key];
            self.state.borrow().add_waiter(&mut source.waiters[interest as usize], token);
            reactor = Some(&registration.reactor);
        }
        reactor.inspect(|reactor| reactor.waiter_count.update(|count| count + 1));
        let result = self.suspend_until(token, deadline);
        reactor.inspect(|reactor| reactor.waiter_count.update(|count| count - 1));
        result
    }
}
