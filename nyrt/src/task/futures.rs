//! Awaiting, finishing, cancelling and combining futures.
//!
//! One event can propagate through a chain of combinators of any length, so it is processed from a
//! queue of [`Step`]s instead of by recursion.

use super::channel::Channel;
use super::scheduler::{ReadyItem, Scheduler, WakeReason, compute_deadline, raise_cancelled};
use super::scopes::as_exception;
use crate::error::{self, RuntimeResult, raise_error};
use crate::error_templates::ErrorKind;
use crate::future::{Future, FutureStatus, Listener, Producer};
use crate::object::{Array, Native, Object};
use crate::value::{Owned, Val};
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

enum Step {
    /// Tells a combinator that one of its members has finished.
    Notify {
        combinator: Owned,
        member: Owned,
    },
    Cancel(Owned),
    /// Cancels the channel operations behind a future that no task may be waiting for any more.
    Abandon(Owned),
    /// Returns to their channels the values that a finished future has not delivered.
    Reclaim(Owned),
}

type Steps = VecDeque<Step>;

#[inline]
pub fn as_future(value: &Val) -> &Native<Future> {
    value.downcast().expect("the scheduler stores only futures here")
}

fn iter_members(array: &Val) -> impl Iterator<Item = Owned> {
    array.downcast::<Array>().expect("the members of a combinator are in an array").iter()
}

pub fn create_pending_future(producer: Producer, outcome: Owned) -> Owned {
    let future = Future::new(FutureStatus::Pending, outcome);
    future.update_links(|links| links.producer = Some(producer));
    future.into()
}

fn get_outcome(future: &Val) -> (FutureStatus, Owned) {
    (as_future(future).status.get(), as_future(future).outcome.borrow().clone())
}

/// Returns the futures that the combinator with this `producer` is made of.
fn list_sources(producer: Option<Producer>) -> Vec<Owned> {
    match producer {
        Some(Producer::Timeout { future, .. }) => vec![future],
        Some(Producer::All { array, .. } | Producer::Race { array }) => {
            iter_members(&array).collect()
        }
        _ => Vec::new(),
    }
}

/// Returns the finished `future` and each future that its undelivered values have come through.
fn collect_value_sources(future: &Val) -> Vec<Owned> {
    let (mut sources, mut visited, mut index) =
        (vec![future.retain()], foldhash::HashSet::default(), 0);
    while let Some(source) = sources.get(index) {
        let inner = list_sources(as_future(source).get_producer());
        sources.extend(inner.into_iter().filter(|it| visited.insert(it.raw().payload)));
        index += 1;
    }
    sources
}

impl Scheduler {
    pub fn await_future(&self, future: &Native<Future>) -> RuntimeResult<Owned> {
        let handle = Owned::from(future.retain());
        if future.is_pending() {
            let result = self.begin_wait().and_then(|token| {
                self.add_future_listener(future, Listener::Task(token));
                self.state.borrow_mut().get_current().awaited_future = Some(handle.clone());
                self.suspend()
            });
            let awaited = self.state.borrow_mut().get_current().awaited_future.take();
            drop(awaited);
            result.inspect_err(|_| self.run_steps([Step::Abandon(handle.clone())].into()))?;
        }
        if future.links.borrow().is_some() {
            self.deliver_values(&handle);
        }
        match get_outcome(&handle) {
            (FutureStatus::Failed, failure) => {
                let address = failure.raw().payload as usize;
                self.state.borrow_mut().unobserved_failures.remove(&address);
                Err(error::rethrow_exception(as_exception(&failure).clone()))
            }
            (FutureStatus::Cancelled, _) => Err(raise_cancelled("future")),
            (_, value) => Ok(value),
        }
    }

    /// Makes the values of the finished `future` final, or cancels it if one has been reclaimed.
    fn deliver_values(&self, future: &Val) {
        let sources = collect_value_sources(future);
        if sources.iter().all(|it| as_future(it).status.get() == FutureStatus::Ready) {
            sources.iter().for_each(|it| drop(as_future(it).links.take()));
        } else {
            self.run_steps([Step::Reclaim(future.retain())].into());
        }
    }

    pub fn cancel_future(&self, future: &Val) {
        self.run_steps([Step::Cancel(future.retain())].into());
    }

    pub fn create_delay(&self, duration: Duration) -> Owned {
        let future = create_pending_future(Producer::Delay(None), Owned::NULL);
        let mut state = self.state.borrow_mut();
        if duration.is_zero() {
            state.due_delays.push_back(future.clone());
            state.ready.push_back(ReadyItem::Delay);
        } else {
            let timer =
                state.add_timer(compute_deadline(duration), Listener::Future(future.clone()));
            as_future(&future).update_links(|it| it.producer = Some(Producer::Delay(Some(timer))));
        }
        future
    }

    pub fn create_timeout(&self, source: &Native<Future>, duration: Duration) -> Owned {
        if !source.is_pending() {
            return source.retain().into();
        }
        let future = Owned::from(Future::new(FutureStatus::Pending, Owned::NULL));
        let listener = Listener::Future(future.clone());
        let timer = self.state.borrow_mut().add_timer(compute_deadline(duration), listener);
        let milliseconds = duration.as_micros() as f64 / 1000.0;
        let producer = Producer::Timeout { future: source.retain().into(), timer, milliseconds };
        as_future(&future).update_links(|links| links.producer = Some(producer));
        self.add_future_listener(source, Listener::Future(future.clone()));
        future
    }

    /// Every element of `members` is a future, and the array never changes.
    pub fn create_all(&self, members: &Array) -> Owned {
        if members.is_empty() {
            return Future::new(FutureStatus::Ready, Array::new().into()).into();
        }
        let array = members.retain().into();
        self.create_combinator(Producer::All { array, remaining_count: members.len() }, members)
    }

    /// Like [`Self::create_all`]. `members` is not empty.
    pub fn create_race(&self, members: &Array) -> Owned {
        self.create_combinator(Producer::Race { array: members.retain().into() }, members)
    }

    fn create_combinator(&self, producer: Producer, members: &Array) -> Owned {
        let (combinator, mut steps) = (create_pending_future(producer, Owned::NULL), Steps::new());
        for member in members.iter() {
            if as_future(&member).is_pending() {
                self.add_future_listener(as_future(&member), Listener::Future(combinator.clone()));
            } else {
                steps.push_back(Step::Notify { combinator: combinator.clone(), member });
            }
        }
        self.run_steps(steps);
        combinator
    }

    fn add_future_listener(&self, future: &Future, listener: Listener) {
        future
            .update_links(|links| self.state.borrow().add_listener(&mut links.listeners, listener));
    }

    /// Returns `true` if a task is waiting for `future`, directly or through combinators.
    pub(super) fn is_awaited(&self, future: &Val) -> bool {
        let (state, mut worklist) = (self.state.borrow(), vec![future.retain()]);
        let mut visited = foldhash::HashSet::default();
        while let Some(future) = worklist.pop() {
            let links = as_future(&future).links.borrow();
            for listener in links.iter().flat_map(|links| &links.listeners.0) {
                match listener {
                    _ if !state.is_listening(listener) => {}
                    Listener::Task(_) => return true,
                    Listener::Future(combinator) => {
                        let is_new = visited.insert(combinator.raw().payload);
                        worklist.extend(is_new.then(|| combinator.clone()));
                    }
                }
            }
        }
        false
    }

    /// Handles the timer of a delay or a timeout.
    pub(super) fn expire_future(&self, future: &Val) {
        let mut steps = Steps::new();
        match as_future(future).get_producer() {
            Some(Producer::Delay(_)) => {
                self.finish_future(future, FutureStatus::Ready, Owned::NULL, &mut steps);
            }
            Some(Producer::Timeout { future: source, milliseconds, .. }) => {
                raise_error(ErrorKind::TimeoutError, format!("timed out after {milliseconds} ms"));
                let failure = Native::new(error::take_exception()).into();
                self.propagate_cancellation(&source, &mut steps);
                self.finish_future(future, FutureStatus::Failed, failure, &mut steps);
            }
            _ => {}
        }
        self.run_steps(steps);
    }

    pub(super) fn settle_future(&self, future: &Val, status: FutureStatus, outcome: Owned) {
        let mut steps = Steps::new();
        self.finish_future(future, status, outcome, &mut steps);
        self.run_steps(steps);
    }

    /// Ends the wait of task `id`, if it is waiting, so that it raises Cancelled.
    pub(super) fn interrupt_wait(&self, id: usize) {
        self.run_steps(self.wake_for_interrupt(id).into_iter().collect());
    }

    fn wake_for_interrupt(&self, id: usize) -> Option<Step> {
        let mut state = self.state.borrow_mut();
        let was_waiting = state.wake_task(id, WakeReason::Interrupt);
        state.tasks[id].awaited_future.take_if(|_| was_waiting).map(Step::Abandon)
    }

    fn finish_future(&self, handle: &Val, status: FutureStatus, outcome: Owned, steps: &mut Steps) {
        let future = as_future(handle);
        let has_value =
            status == FutureStatus::Ready && outcome.header() != future.outcome.borrow().header();
        future.status.set(status);
        drop(future.outcome.replace(outcome));
        let Some(mut links) = future.links.take() else { return };
        let listeners = std::mem::take(&mut links.listeners.0);
        if let Some(Producer::Delay(Some(timer)) | Producer::Timeout { timer, .. }) = links.producer
        {
            self.state.borrow_mut().timers.remove(&timer);
        }
        let is_undelivered = match &links.producer {
            Some(Producer::Receive { .. }) => has_value,
            producer => {
                status == FutureStatus::Ready
                    && list_sources(producer.clone())
                        .iter()
                        .any(|it| as_future(it).links.borrow().is_some())
            }
        };
        if is_undelivered {
            future.links.replace(Some(links));
        }
        for listener in listeners {
            match listener {
                Listener::Task(token) => _ = self.state.borrow_mut().wake(token, WakeReason::Event),
                Listener::Future(combinator) => {
                    steps.push_back(Step::Notify { combinator, member: handle.retain() });
                }
            }
        }
    }

    fn run_steps(&self, mut steps: Steps) {
        let mut receipts = BTreeMap::new();
        while let Some(step) = steps.pop_front() {
            match step {
                Step::Notify { combinator, member } => {
                    self.notify_combinator(&combinator, &member, &mut steps)
                }
                Step::Cancel(future) => self.propagate_cancellation(&future, &mut steps),
                Step::Abandon(future) => self.abandon_future(&future, &mut steps),
                Step::Reclaim(future) => receipts.extend(self.reclaim_values(&future, &mut steps)),
            }
        }
        Channel::return_values(receipts.into_values());
    }

    fn notify_combinator(&self, combinator: &Val, member: &Val, steps: &mut Steps) {
        if !as_future(combinator).is_pending() {
            return;
        }
        let is_ready = as_future(member).status.get() == FutureStatus::Ready;
        let producer = as_future(combinator).update_links(|links| {
            if let Some(Producer::All { remaining_count, .. }) = &mut links.producer {
                *remaining_count -= 1;
            }
            links.producer.clone()
        });
        let (status, outcome) = match &producer {
            Some(Producer::All { remaining_count: 1.., .. }) if is_ready => return,
            Some(Producer::All { array, .. }) if is_ready => {
                // A member may have been reclaimed since it finished.
                let is_complete =
                    iter_members(array).all(|it| as_future(&it).get_value().is_some());
                let values = iter_members(array).map(|member| get_outcome(&member).1);
                match is_complete {
                    true => (FutureStatus::Ready, Array::from_elements(values).into()),
                    false => (FutureStatus::Cancelled, Owned::NULL),
                }
            }
            _ => get_outcome(member),
        };
        match &producer {
            Some(Producer::Race { array }) => {
                let losers = iter_members(array).filter(|it| it.header() != member.header());
                steps.extend(losers.flat_map(|it| [Step::Cancel(it.clone()), Step::Reclaim(it)]));
                let array = Array::from_elements([member.retain()]).into();
                as_future(combinator)
                    .update_links(|links| links.producer = Some(Producer::Race { array }));
            }
            Some(Producer::All { array, .. }) if status != FutureStatus::Ready => {
                steps.extend(iter_members(array).map(Step::Abandon));
            }
            _ => {}
        }
        self.finish_future(combinator, status, outcome, steps);
    }

    fn propagate_cancellation(&self, future: &Val, steps: &mut Steps) {
        if !as_future(future).is_pending() {
            return;
        }
        match as_future(future).get_producer() {
            // The future finishes when the task has run its handlers.
            Some(Producer::Task(id)) => {
                let is_due = self.state.borrow_mut().request_cancellation(id);
                return steps.extend(is_due.then(|| self.wake_for_interrupt(id)).flatten());
            }
            Some(Producer::Timeout { future, .. }) => return steps.push_back(Step::Cancel(future)),
            Some(Producer::All { array, .. } | Producer::Race { array }) => {
                steps.extend(
                    iter_members(&array)
                        .flat_map(|it| [Step::Cancel(it.clone()), Step::Reclaim(it)]),
                );
            }
            _ => {}
        }
        self.finish_future(future, FutureStatus::Cancelled, Owned::NULL, steps);
    }

    fn abandon_future(&self, future: &Val, steps: &mut Steps) {
        let producer = as_future(future).get_producer();
        if matches!(producer, None | Some(Producer::Task(_) | Producer::Delay(_)))
            || self.is_awaited(future)
        {
            return;
        }
        match producer {
            Some(Producer::Timeout { future, .. }) => steps.push_back(Step::Abandon(future)),
            Some(Producer::All { array, .. } | Producer::Race { array }) => {
                steps.extend(iter_members(&array).map(Step::Abandon));
            }
            _ => steps.extend([Step::Cancel(future.retain()), Step::Reclaim(future.retain())]),
        }
    }

    /// Cancels `future` if it holds undelivered values. For a `recv`, returns its serial number, its
    /// channel and its value.
    fn reclaim_values(&self, future: &Val, steps: &mut Steps) -> Option<(u64, (Owned, Owned))> {
        let (status, value) = get_outcome(future);
        let links =
            as_future(future).links.borrow_mut().take_if(|_| status == FutureStatus::Ready)?;
        self.finish_future(future, FutureStatus::Cancelled, Owned::NULL, steps);
        if let Some(Producer::Receive { channel, serial }) = links.producer {
            return Some((serial, (channel, value)));
        }
        steps.extend(list_sources(links.producer).into_iter().map(Step::Reclaim));
        None
    }
}
