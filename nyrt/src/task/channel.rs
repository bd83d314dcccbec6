//! Channels. A waiter is a task, for an operation that is awaited directly, or else a future.
//!
//! Invariant: if a receiver is waiting, the buffer is empty and no sender is waiting.

use super::futures::{as_future, create_pending_future};
use super::scheduler::{WakeReason, get_scheduler};
use crate::error::{self, PendingException, RuntimeResult, raise_error};
use crate::error_templates::ErrorKind;
use crate::future::{Future, FutureStatus, Listener, ListenerQueue, Producer};
use crate::layout::ClassId;
use crate::object::{Native, Object, Payload};
use crate::value::{Owned, Val};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

#[derive(Default)]
pub struct Channel {
    capacity: usize,
    is_closed: Cell<bool>,
    buffer: RefCell<VecDeque<Owned>>,
    senders: RefCell<ListenerQueue>,
    receivers: RefCell<ListenerQueue>,
}

// SAFETY: no other payload has this class, and `trace` visits each value that it owns once.
unsafe impl Payload for Channel {
    const CLASS: ClassId = ClassId::CHANNEL;

    fn trace(&self, visit: &mut dyn FnMut(&Val)) {
        if let Ok(buffer) = self.buffer.try_borrow() {
            buffer.iter().for_each(|value| visit(value));
        }
        for queue in [&self.senders, &self.receivers].into_iter().flat_map(RefCell::try_borrow) {
            queue.trace(visit);
        }
    }
}

fn as_channel(value: &Val) -> &Native<Channel> {
    value.downcast().expect("a receiver refers to its channel")
}

#[cold]
fn raise_closed() -> PendingException {
    raise_error(ErrorKind::StateError, "cannot send to a closed channel")
}

fn pop_waiter(queue: &RefCell<ListenerQueue>) -> Option<Listener> {
    let mut waiters = std::iter::from_fn(|| queue.borrow_mut().0.pop_front());
    waiters.find(|waiter| get_scheduler().state.borrow().is_listening(waiter))
}

#[inline(always)]
fn push_waiter(queue: &RefCell<ListenerQueue>, waiter: Listener) {
    get_scheduler().state.borrow().add_listener(&mut queue.borrow_mut(), waiter);
}

/// Exchanges `value` for that of the first waiter in `queue`, and ends its wait. Returns `value`
/// itself as the error if there is no waiter.
#[inline(always)]
fn exchange_with_waiter(queue: &RefCell<ListenerQueue>, value: Owned) -> Result<Owned, Owned> {
    loop {
        let Some(waiter) = queue.borrow_mut().0.pop_front() else { return Err(value) };
        match waiter {
            Listener::Task(token) => {
                let mut state = get_scheduler().state.borrow_mut();
                if state.wake(token, WakeReason::Event) {
                    return Ok(std::mem::replace(
                        &mut state.tasks[token.task].transferred_value,
                        value,
                    ));
                }
            }
            Listener::Future(future) if as_future(&future).is_pending() => {
                return Ok(exchange_with_future(future, value));
            }
            Listener::Future(_) => {}
        }
    }
}

#[inline(never)]
fn exchange_with_future(future: Owned, value: Owned) -> Owned {
    let previous = as_future(&future).outcome.borrow().clone();
    get_scheduler().settle_future(&future, FutureStatus::Ready, value);
    previous
}

/// Waits in `queue` with `value`. Returns the value that the task holds when it is woken.
#[inline(always)]
fn wait_in_queue(queue: &RefCell<ListenerQueue>, value: Owned) -> RuntimeResult<Owned> {
    let scheduler = get_scheduler();
    let token = scheduler.begin_wait()?;
    push_waiter(queue, Listener::Task(token));
    let replace_value = |value| {
        std::mem::replace(
            &mut scheduler.state.borrow_mut().tasks[token.task].transferred_value,
            value,
        )
    };
    if !value.is_null() {
        replace_value(value);
    }
    let result = scheduler.suspend();
    let value = replace_value(Owned::NULL);
    result.map(|_| value)
}

impl Channel {
    pub fn new(capacity: usize) -> Channel {
        Channel { capacity, ..Channel::default() }
    }

    /// Gives `value` to a receiver or queues it. Returns it if neither is possible.
    #[inline(always)]
    pub fn try_send(&self, value: Owned) -> Option<Owned> {
        if self.is_closed.get() {
            return Some(value);
        }
        let value = exchange_with_waiter(&self.receivers, value).err()?;
        if self.buffer.borrow().len() >= self.capacity {
            return Some(value);
        }
        self.buffer.borrow_mut().push_back(value);
        None
    }

    #[inline(always)]
    pub fn try_receive(&self) -> Option<Owned> {
        let queued = self.buffer.borrow_mut().pop_front();
        if self.senders.borrow().0.is_empty()
            || (queued.is_some() && self.buffer.borrow().len() >= self.capacity)
        {
            return queued;
        }
        let sent = exchange_with_waiter(&self.senders, Owned::NULL).ok();
        if queued.is_none() {
            return sent;
        }
        self.buffer.borrow_mut().extend(sent);
        queued
    }

    #[inline(always)]
    pub fn send(&self, value: Owned) -> RuntimeResult<()> {
        let Some(value) = self.try_send(value) else { return Ok(()) };
        if self.is_closed.get() || !wait_in_queue(&self.senders, value)?.is_null() {
            return Err(raise_closed());
        }
        Ok(())
    }

    /// Returns null once the channel is closed and empty.
    #[inline(always)]
    pub fn receive(&self) -> RuntimeResult<Owned> {
        match self.try_receive() {
            None if !self.is_closed.get() => wait_in_queue(&self.receivers, Owned::NULL),
            value => Ok(value.into()),
        }
    }

    /// Returns a future of null.
    pub fn start_send(&self, value: Owned) -> RuntimeResult<Owned> {
        match self.try_send(value) {
            None => Ok(Future::new(FutureStatus::Ready, Owned::NULL).into()),
            Some(_) if self.is_closed.get() => Err(raise_closed()),
            Some(value) => {
                let future = create_pending_future(Producer::Send, value);
                push_waiter(&self.senders, Listener::Future(future.clone()));
                Ok(future)
            }
        }
    }

    /// Returns a future of the next value, or of `end_marker` once the channel is closed and empty.
    pub fn start_receive(channel: &Native<Channel>, end_marker: &Val) -> Owned {
        let serial = get_scheduler().state.borrow_mut().take_serial();
        let producer = Producer::Receive { channel: channel.retain().into(), serial };
        let future = create_pending_future(producer, end_marker.retain());
        match channel.try_receive().or_else(|| channel.is_closed.get().then(|| end_marker.retain()))
        {
            Some(value) => get_scheduler().settle_future(&future, FutureStatus::Ready, value),
            None => push_waiter(&channel.receivers, Listener::Future(future.clone())),
        }
        future
    }

    /// Undoes the receipt of each value from its channel. They are in the order of their receipt. A
    /// buffer may exceed its capacity as a result.
    pub(super) fn return_values(receipts: impl Iterator<Item = (Owned, Owned)>) {
        let offer = |(channel, value): (Owned, Owned)| {
            let value = exchange_with_waiter(&as_channel(&channel).receivers, value).err()?;
            Some((channel, value))
        };
        for (channel, value) in receipts.filter_map(offer).collect::<Vec<_>>().into_iter().rev() {
            as_channel(&channel).buffer.borrow_mut().push_front(value);
        }
    }

    pub fn close(&self) {
        self.is_closed.set(true);
        let scheduler = get_scheduler();
        while let Some(waiter) = pop_waiter(&self.receivers).or_else(|| pop_waiter(&self.senders)) {
            match waiter {
                Listener::Task(token) => {
                    _ = scheduler.state.borrow_mut().wake(token, WakeReason::Event)
                }
                Listener::Future(future) => {
                    if matches!(as_future(&future).get_producer(), Some(Producer::Send)) {
                        raise_closed();
                        let failure = Native::new(error::take_exception()).into();
                        scheduler.settle_future(&future, FutureStatus::Failed, failure);
                    } else {
                        let end_marker = as_future(&future).outcome.borrow().clone();
                        scheduler.settle_future(&future, FutureStatus::Ready, end_marker);
                    }
                }
            }
        }
    }
}
