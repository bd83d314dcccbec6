//! The ready queue, the timers, and the protocol of a wait.
//!
//! A wait has three steps. [`Scheduler::begin_wait`] returns a token, the caller stores it wherever
//! the event will come from, and [`Scheduler::suspend`] runs other tasks until someone wakes it.

use super::coroutines::{Coroutines, MAIN_COROUTINE};
use super::reactor::Reactor;
use super::scopes::{PROGRAM_SCOPE, Scope, ScopeId};
use super::setup::Setup;
use crate::error::{Exception, PendingException, RuntimeResult, raise_error};
use crate::error_templates::ErrorKind;
use crate::future::{Future, Listener, ListenerQueue, Producer, TimerKey};
use crate::object::{Native, Strong};
use crate::output;
use crate::state::{Extension, ExtensionSlot, get_state};
use crate::suspension::{self, WaitToken};
use crate::value::Owned;
use foldhash::HashMap;
use slab::Slab;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// A longer delay is treated as this one, so that every deadline can be represented.
const MAX_DELAY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum WakeReason {
    /// Another task has done what this one waited for.
    #[default]
    Event,
    Io,
    Timer,
    Interrupt,
    Deadlock,
}

/// The record of a task. It is indexed by the id of its coroutine, and is reused with that id.
#[derive(Default)]
pub struct Task {
    /// Odd while the task waits.
    pub generation: u64,
    pub wake_reason: WakeReason,
    /// The task that is inside `nowait` for this one, until its first wait.
    pub starter: Option<usize>,
    /// The number of tasks that are inside `nowait` below this one.
    pub start_depth: u32,
    /// The number of running methods of sync boxes.
    pub sync_depth: u32,
    /// That of the latest set-up that it has entered or was started in.
    pub setup_serial: u64,
    pub future: Option<Strong<Native<Future>>>,
    /// The frame that ends the stack trace of its error.
    pub start_location: u32,
    pub awaited_future: Option<Owned>,
    /// The value that a direct channel operation sends or has received, or null.
    pub transferred_value: Owned,
    /// The scope that waits for this task, and the position in its list.
    pub membership: (ScopeId, usize),
    /// The scope of the tasks that this one starts.
    pub current_scope: ScopeId,
    /// The number of scopes that it has entered and not left.
    pub scope_depth: u32,
    pub is_cancel_requested: bool,
    /// The outermost of its own scopes that has failed without raising Cancelled in it yet.
    pub failed_scope: Option<ScopeId>,
    pub is_deadlocked: bool,
}

pub enum ReadyItem {
    Task(usize),
    /// Finishes the first of `State::due_delays`.
    Delay,
    /// Fires one expired timer. The task that it wakes runs before the next timer fires, so a late
    /// wake-up of the process does not change the order of events.
    Timer,
}

#[derive(Default)]
pub struct State {
    pub tasks: Vec<Task>,
    pub current: usize,
    pub ready: VecDeque<ReadyItem>,
    pub due_delays: VecDeque<Owned>,
    pub timers: BTreeMap<TimerKey, Listener>,
    is_timer_queued: bool,
    /// The coarse time at which timers and I/O were last examined.
    last_poll_tick: i64,
    pub next_serial: u64,
    pub scopes: Slab<Scope>,
    /// The running set-ups, innermost last.
    pub setups: Vec<Setup>,
    /// The failures outside any `co` that nothing has awaited, by address, with their serial numbers.
    pub unobserved_failures: HashMap<usize, (u64, Owned)>,
    /// The cancellations that unwound the tasks of the latest deadlock.
    pub deadlock_traces: Vec<Exception>,
    pub deadlocked_task_count: usize,
    pub has_finished: bool,
}

pub struct Scheduler {
    pub(super) state: RefCell<State>,
    pub(super) coroutines: Coroutines,
    pub(super) reactor: OnceCell<Rc<Reactor>>,
}

impl Default for Scheduler {
    fn default() -> Self {
        let scopes = Slab::from_iter([(PROGRAM_SCOPE, Scope::default())]);
        let state = State { tasks: vec![Task::default()], scopes, ..State::default() };
        Self { state: state.into(), coroutines: Coroutines::default(), reactor: OnceCell::new() }
    }
}

// SAFETY: no other type uses this slot.
unsafe impl Extension for Scheduler {
    const SLOT: ExtensionSlot = ExtensionSlot::Scheduler;
}

#[inline]
pub fn get_scheduler() -> &'static Scheduler {
    #[cold]
    fn start_scheduler() -> &'static Scheduler {
        let scheduler: &Scheduler = get_state().extensions.get_or_create();
        suspension::install_scheduler(scheduler);
        scheduler
    }
    get_state().extensions.get().unwrap_or_else(start_scheduler)
}

#[cold]
pub fn raise_cancelled(subject: &str) -> PendingException {
    raise_error(ErrorKind::Cancelled, format!("the {subject} was cancelled"))
}

impl Task {
    /// Returns `true` if its next wait must raise Cancelled.
    #[inline(always)]
    pub fn is_interrupted(&self) -> bool {
        self.is_cancel_requested || self.failed_scope.is_some()
    }
}

impl State {
    #[inline(always)]
    pub fn get_current(&mut self) -> &mut Task {
        &mut self.tasks[self.current]
    }

    #[inline(always)]
    pub fn is_waiting(&self, token: WaitToken) -> bool {
        self.tasks[token.task].generation == token.generation
    }

    /// Returns `false` if `token` is stale.
    #[inline(always)]
    pub fn wake(&mut self, token: WaitToken, reason: WakeReason) -> bool {
        let is_waiting = self.is_waiting(token);
        if is_waiting {
            let task = &mut self.tasks[token.task];
            (task.generation, task.wake_reason) = (token.generation + 1, reason);
            self.ready.push_back(ReadyItem::Task(token.task));
        }
        is_waiting
    }

    /// Ends the wait of task `id`. Returns `false` if it is not waiting.
    pub fn wake_task(&mut self, id: usize, reason: WakeReason) -> bool {
        self.wake(WaitToken { task: id, generation: self.tasks[id].generation | 1 }, reason)
    }

    #[inline]
    pub fn is_listening(&self, listener: &Listener) -> bool {
        match listener {
            Listener::Task(token) => self.is_waiting(*token),
            Listener::Future(future) => super::futures::as_future(future).is_pending(),
        }
    }

    /// Appends `listener`. Removes the stale listeners first if the queue would otherwise grow.
    #[inline(always)]
    pub fn add_listener(&self, ListenerQueue(queue): &mut ListenerQueue, listener: Listener) {
        if queue.len() == queue.capacity() {
            self.remove_stale_listeners(queue);
        }
        queue.push_back(listener);
    }

    #[cold]
    fn remove_stale_listeners(&self, queue: &mut VecDeque<Listener>) {
        queue.retain(|it| self.is_listening(it));
        queue.reserve_exact(queue.len().max(1));
    }

    /// Appends `token`. Removes the stale tokens first if the queue would otherwise grow.
    pub fn add_waiter(&self, queue: &mut VecDeque<WaitToken>, token: WaitToken) {
        if queue.len() == queue.capacity() {
            queue.retain(|&it| self.is_waiting(it));
            queue.reserve(queue.len());
        }
        queue.push_back(token);
    }

    pub fn take_serial(&mut self) -> u64 {
        self.next_serial += 1;
        self.next_serial
    }

    pub fn add_timer(&mut self, deadline: Instant, listener: Listener) -> TimerKey {
        let key = (deadline, self.take_serial());
        self.timers.insert(key, listener);
        key
    }

    fn queue_expired_timer(&mut self) {
        if !self.is_timer_queued && self.get_next_deadline().is_some_and(|it| it <= Instant::now())
        {
            self.is_timer_queued = true;
            self.ready.push_back(ReadyItem::Timer);
        }
    }

    /// Returns `false` if every timer is a delay for which nothing is waiting any more.
    fn has_effective_timer(&self) -> bool {
        self.timers.values().any(|listener| {
            let Listener::Future(future) = listener else { return true };
            super::futures::as_future(future).update_links(|links| {
                !matches!(links.producer, Some(Producer::Delay(_)))
                    || links.listeners.0.iter().any(|it| self.is_listening(it))
            })
        })
    }

    fn get_next_deadline(&self) -> Option<Instant> {
        self.timers.first_key_value().map(|(&(deadline, _), _)| deadline)
    }
}

pub fn compute_deadline(delay: Duration) -> Instant {
    Instant::now() + delay.min(MAX_DELAY)
}

/// Returns a value that changes every few milliseconds, and is much cheaper to read than the time.
#[inline]
fn read_coarse_clock() -> i64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is valid, and this clock always exists.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &mut now) };
    now.tv_sec ^ now.tv_nsec
}

impl Scheduler {
    /// Raises if the current task may not wait, or has been cancelled.
    #[inline(always)]
    pub(super) fn begin_wait(&self) -> RuntimeResult<WaitToken> {
        let mut state = self.state.borrow_mut();
        let (id, task) = (state.current, state.get_current());
        if task.sync_depth != 0 || task.is_interrupted() {
            drop(state);
            return Err(self.reject_wait());
        }
        task.generation += 1;
        Ok(WaitToken { task: id, generation: task.generation })
    }

    #[cold]
    fn reject_wait(&self) -> PendingException {
        if self.state.borrow_mut().get_current().sync_depth != 0 {
            return raise_error(ErrorKind::StateError, "a method of a sync box cannot wait");
        }
        self.raise_wake_reason(WakeReason::Interrupt)
    }

    #[cold]
    pub(super) fn raise_wake_reason(&self, reason: WakeReason) -> PendingException {
        if reason == WakeReason::Deadlock {
            let message = "every task is waiting, and no timer or I/O is pending";
            return raise_error(ErrorKind::Deadlock, message);
        }
        let mut state = self.state.borrow_mut();
        let task = state.get_current();
        // A failed scope replaces its Cancelled by the failure, so a request must stay pending.
        if task.failed_scope.take().is_none() {
            task.is_cancel_requested = false;
        }
        drop(state);
        raise_cancelled("task")
    }

    /// Runs other tasks until the current one is woken.
    #[inline(always)]
    pub(super) fn suspend(&self) -> RuntimeResult<WakeReason> {
        match self.suspend_without_raising() {
            reason @ (WakeReason::Interrupt | WakeReason::Deadlock) => {
                Err(self.raise_wake_reason(reason))
            }
            reason => Ok(reason),
        }
    }

    #[inline(always)]
    pub(super) fn suspend_without_raising(&self) -> WakeReason {
        let mut state = self.state.borrow_mut();
        let id = state.current;
        let next = if let Some(starter) = state.get_current().starter
            && !state.is_paused(starter)
        {
            state.get_current().starter = None;
            state.register_current_task();
            starter
        } else if let Some(&ReadyItem::Task(next)) = state.ready.front()
            && state.setups.is_empty()
            && !self.is_poll_due(&state)
        {
            state.ready.pop_front();
            next
        } else {
            drop(state);
            let next = self.select_next_task();
            state = self.state.borrow_mut();
            next
        };
        state.current = next;
        drop(state);
        if next != id {
            // SAFETY: a starter and a ready task are suspended. Waits share only heap data.
            unsafe { self.coroutines.resume(next) };
        }
        self.state.borrow().tasks[id].wake_reason
    }

    /// Like [`Self::suspend`], but `token` is also woken at `deadline`.
    pub(super) fn suspend_until(
        &self,
        token: WaitToken,
        deadline: Option<Instant>,
    ) -> RuntimeResult<WakeReason> {
        let Some(deadline) = deadline else { return self.suspend() };
        let timer = self.state.borrow_mut().add_timer(deadline, Listener::Task(token));
        let result = self.suspend();
        if !matches!(result, Ok(WakeReason::Timer)) {
            self.state.borrow_mut().timers.remove(&timer);
        }
        result
    }

    /// A zero `duration` lets every task that is ready run first.
    pub fn sleep_for(&self, duration: Duration) -> RuntimeResult<()> {
        let token = self.begin_wait()?;
        if !duration.is_zero() {
            return self.suspend_until(token, Some(compute_deadline(duration))).map(drop);
        }
        self.state.borrow_mut().wake(token, WakeReason::Timer);
        self.suspend()?;
        // The task was ready throughout, so a cancellation could not wake it.
        let is_interrupted = self.state.borrow_mut().get_current().is_interrupted();
        if is_interrupted { Err(self.raise_wake_reason(WakeReason::Interrupt)) } else { Ok(()) }
    }

    /// Returns the next task to run, after waiting for one if necessary.
    #[inline(never)]
    pub(super) fn select_next_task(&self) -> usize {
        loop {
            let mut state = self.state.borrow_mut();
            if state.ready.is_empty() || self.is_poll_due(&state) {
                drop(state);
                self.poll_events();
                state = self.state.borrow_mut();
            }
            let item = state.ready.pop_front();
            drop(state);
            match item {
                Some(ReadyItem::Task(id)) if self.state.borrow().is_paused(id) => {
                    self.state.borrow_mut().pause_task(id)
                }
                Some(ReadyItem::Task(id)) => return id,
                Some(ReadyItem::Delay) => self.finish_due_delay(),
                Some(ReadyItem::Timer) => self.fire_expired_timer(),
                None => {}
            }
        }
    }

    /// Returns `true` if timers and I/O must be examined although some task is ready.
    #[inline(always)]
    fn is_poll_due(&self, state: &State) -> bool {
        (!state.timers.is_empty()
            || self.reactor.get().is_some_and(|reactor| reactor.has_waiters()))
            && read_coarse_clock() != state.last_poll_tick
    }

    /// Queues the tasks and timers that are ready. Blocks until there is one if the queue is empty.
    #[inline(never)]
    fn poll_events(&self) {
        if self.state.borrow().ready.is_empty() {
            output::flush();
        }
        let state = &mut *self.state.borrow_mut();
        if ny_os::take_pending_interrupt() {
            state.wake_task(MAIN_COROUTINE, WakeReason::Interrupt);
        }
        let timeout = match state.ready.is_empty() {
            true => {
                state.get_next_deadline().map(|it| it.saturating_duration_since(Instant::now()))
            }
            false => Some(Duration::ZERO),
        };
        match (self.reactor.get().filter(|reactor| reactor.has_waiters()), timeout) {
            (Some(reactor), _) => reactor.poll(state, timeout),
            (None, Some(timeout)) if timeout.is_zero() || state.has_effective_timer() => {
                ny_os::sleep_interruptibly(timeout)
            }
            (None, _) if let Some(setup) = state.setups.last() => {
                _ = state.wake_task(setup.task, WakeReason::Deadlock)
            }
            (None, _) => {
                let is_waiting = |task: &&mut Task| task.generation % 2 == 1;
                let tasks = state.tasks[MAIN_COROUTINE + 1..].iter_mut().filter(is_waiting);
                state.deadlocked_task_count = tasks.map(|task| task.is_deadlocked = true).count();
                state.deadlock_traces.clear();
                state.wake_task(MAIN_COROUTINE, WakeReason::Deadlock);
            }
        }
        state.queue_expired_timer();
        state.last_poll_tick = read_coarse_clock();
    }

    #[inline(never)]
    fn fire_expired_timer(&self) {
        let mut state = self.state.borrow_mut();
        state.is_timer_queued = false;
        // The timer that was queued may have been removed since.
        let is_expired = state.get_next_deadline().is_some_and(|it| it <= Instant::now());
        let listener = is_expired.then(|| state.timers.pop_first()).flatten();
        drop(state);
        match listener {
            Some((_, Listener::Task(token))) => {
                self.state.borrow_mut().wake(token, WakeReason::Timer);
            }
            Some((_, Listener::Future(future))) => self.expire_future(&future),
            None => {}
        }
        self.state.borrow_mut().queue_expired_timer();
    }

    #[inline(never)]
    fn finish_due_delay(&self) {
        let future = self.state.borrow_mut().due_delays.pop_front();
        future.inspect(|future| self.expire_future(future));
    }

    #[inline]
    pub fn enter_sync_method(&self) {
        self.state.borrow_mut().get_current().sync_depth += 1;
    }

    #[inline]
    pub fn exit_sync_method(&self) {
        let mut state = self.state.borrow_mut();
        let task = state.get_current();
        task.sync_depth = task.sync_depth.saturating_sub(1);
    }

    /// Forgets every task and descriptor, in a forked process that must not run or poll them.
    pub fn reset_after_fork() {
        let old = get_state().extensions.get::<Scheduler>().map(|it| it.state.borrow());
        let (task_count, generation) =
            old.map_or((1, 0), |it| (it.tasks.len(), it.tasks[MAIN_COROUTINE].generation));
        get_state().extensions.leak::<Scheduler>();
        // The heap still has the ids and tokens of the parent's tasks, so none may be valid again.
        let scheduler = get_scheduler();
        let tasks = &mut scheduler.state.borrow_mut().tasks;
        tasks.resize_with(task_count, Task::default);
        tasks[MAIN_COROUTINE].generation = (generation | 1) + 1;
        scheduler.coroutines.reserve_ids(task_count);
    }
}
