//! The state of a FutureBox. The module `task` has the operations that change it.

use crate::layout::ClassId;
use crate::object::{Native, Payload, Str, Strong};
use crate::suspension::WaitToken;
use crate::value::{Owned, Val};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::Instant;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FutureStatus {
    Pending,
    Ready,
    Failed,
    Cancelled,
}

/// A deadline, with a serial number that orders equal ones.
pub type TimerKey = (Instant, u64);

/// What will finish a pending future. A finished one keeps its producer while it holds a value from a
/// channel that no task has received. Each `Owned` is named after its class.
#[derive(Clone)]
pub enum Producer {
    Task(usize),
    Delay(Option<TimerKey>),
    Timeout {
        future: Owned,
        timer: TimerKey,
        milliseconds: f64,
    },
    All {
        array: Owned,
        remaining_count: usize,
    },
    Race {
        array: Owned,
    },
    /// The future's `outcome` is the value to send.
    Send,
    /// The future's `outcome` is the result for a closed channel. `serial` orders the calls.
    Receive {
        channel: Owned,
        serial: u64,
    },
}

/// A task or a future that waits for an event.
pub enum Listener {
    Task(WaitToken),
    Future(Owned),
}

/// Listeners in order of arrival. A listener that stops waiting stays in the queue for a while.
#[derive(Default)]
pub struct ListenerQueue(pub VecDeque<Listener>);

impl ListenerQueue {
    pub fn trace(&self, visit: &mut dyn FnMut(&Val)) {
        for listener in &self.0 {
            if let Listener::Future(future) = listener {
                visit(future);
            }
        }
    }
}

#[derive(Default)]
pub struct FutureLinks {
    pub producer: Option<Producer>,
    pub listeners: ListenerQueue,
}

pub struct Future {
    pub status: Cell<FutureStatus>,
    /// The task that will finish it, or 0. This producer is not in `links`, which saves their allocation.
    pub task: Cell<u32>,
    /// The value if the status is `Ready`, or the `Native<Exception>` if it is `Failed`.
    pub outcome: RefCell<Owned>,
    /// `None` until the future has a producer or a listener, which keeps a finished one small.
    pub links: RefCell<Option<Box<FutureLinks>>>,
}

// SAFETY: no other payload has this class, and `trace` visits each value that it owns once.
unsafe impl Payload for Future {
    const CLASS: ClassId = ClassId::FUTURE;

    #[inline]
    fn trace(&self, visit: &mut dyn FnMut(&Val)) {
        if let Ok(outcome) = self.outcome.try_borrow() {
            visit(&outcome);
        }
        if let Ok(links) = self.links.try_borrow()
            && let Some(links) = &*links
        {
            links.listeners.trace(visit);
            if let Some(
                Producer::Timeout { future: source, .. }
                | Producer::All { array: source, .. }
                | Producer::Race { array: source }
                | Producer::Receive { channel: source, .. },
            ) = &links.producer
            {
                visit(source);
            }
        }
    }

    fn format_text(&self) -> Option<Strong<Str>> {
        Some(Str::new(match self.status.get() {
            FutureStatus::Ready => return None,
            FutureStatus::Pending => "Future(pending)",
            FutureStatus::Failed => "Future(failed)",
            FutureStatus::Cancelled => "Future(cancelled)",
        }))
    }
}

impl Future {
    #[inline]
    pub fn new(status: FutureStatus, outcome: Owned) -> Strong<Native<Future>> {
        Native::new(Future {
            status: status.into(),
            task: Cell::new(0),
            outcome: outcome.into(),
            links: None.into(),
        })
    }

    #[inline]
    pub fn is_pending(&self) -> bool {
        self.status.get() == FutureStatus::Pending
    }

    /// Returns the value if the status is `Ready`.
    #[inline]
    pub fn get_value(&self) -> Option<Owned> {
        (self.status.get() == FutureStatus::Ready).then(|| self.outcome.borrow().clone())
    }

    pub fn update_links<T>(&self, update: impl FnOnce(&mut FutureLinks) -> T) -> T {
        update(self.links.borrow_mut().get_or_insert_default())
    }

    pub fn get_producer(&self) -> Option<Producer> {
        match self.task.get() {
            id @ 1.. if self.is_pending() => Some(Producer::Task(id as usize)),
            _ => self.links.borrow().as_ref()?.producer.clone(),
        }
    }
}
