//! The start and the end of a task, and of the program.

use super::scheduler::{Scheduler, State, Task, WakeReason};
use super::scopes::{PROGRAM_SCOPE, ScopeId, as_exception, has_kind};
use crate::error::{self, Exception, PendingException, RuntimeResult};
use crate::error_templates::ErrorKind;
use crate::future::{Future, FutureStatus, Listener};
use crate::object::{Native, Object, Strong};
use crate::suspension::{SchedulerHooks, WaitQueue, WaitToken};
use crate::value::Owned;
use crate::{output, uncaught};
use ny_os::PollRequest;
use ny_semantics::exit_status::EXIT_FAILURE;
use std::io;
use std::time::Duration;

/// The most tasks that can be inside `nowait` at once, which bounds a recursion through it.
const MAX_START_DEPTH: u32 = 50_000;
const MAX_DEADLOCK_TRACES: usize = 20;

impl State {
    /// Makes the current task, which is about to wait for the first time, known to its scope and to
    /// its future. A task that never waits needs neither.
    pub fn register_current_task(&mut self) {
        let (id, serial) = (self.current, self.take_serial());
        let task = &mut self.tasks[id];
        let members = &mut self.scopes[task.membership.0].members;
        task.membership.1 = members.len();
        members.push((serial, id));
        task.start_depth = 0;
        if let Some(future) = &task.future {
            future.task.set(id as u32);
        }
    }
}

impl Scheduler {
    /// Runs `body` as a task, up to its first wait. `body` stores its result in `future`. An error
    /// that it raises later gets the frame `start_location`.
    #[inline]
    pub fn start_task(
        &'static self,
        future: &Native<Future>,
        start_location: u32,
        body: impl FnOnce() -> RuntimeResult<()> + 'static,
    ) -> RuntimeResult<()> {
        self.start_member(future, None, start_location, body)
    }

    /// Like [`Self::start_task`], for a task of the runtime. It belongs to the current scope, but the
    /// tasks that it starts belong to `outer_scope`.
    pub fn start_internal_task(
        &'static self,
        outer_scope: ScopeId,
        body: impl FnOnce() -> RuntimeResult<()> + 'static,
    ) -> RuntimeResult<()> {
        let future = Future::new(FutureStatus::Pending, Owned::NULL);
        self.start_member(&future, Some(outer_scope), 0, body)
    }

    #[inline(always)]
    fn start_member(
        &'static self,
        future: &Native<Future>,
        outer_scope: Option<ScopeId>,
        start_location: u32,
        body: impl FnOnce() -> RuntimeResult<()> + 'static,
    ) -> RuntimeResult<()> {
        let mut state = self.state.borrow_mut();
        let (starter, task) = (state.current, state.get_current());
        let (scope, start_depth) = (task.current_scope, task.start_depth + 1);
        // The starter has not seen the cancellation of the scope yet.
        let is_cancelled = task.is_interrupted() && state.scopes[scope].has_cancelled_members;
        let setup_serial = state.setups.last().map_or(0, |setup| setup.serial);
        if start_depth > MAX_START_DEPTH {
            drop(state);
            return Err(error::raise_stack_overflow());
        }
        state.current = self.coroutines.peek_next_id();
        if state.current == state.tasks.len() {
            state.tasks.push(Default::default());
        }
        let task = state.get_current();
        (task.starter, task.start_depth, task.sync_depth) = (Some(starter), start_depth, 0);
        (task.membership.0, task.current_scope) = (scope, outer_scope.unwrap_or(scope));
        (task.is_cancel_requested, task.is_deadlocked, task.setup_serial) =
            (is_cancelled, false, setup_serial);
        (task.future, task.start_location) = (Some(future.retain()), start_location);
        drop(state);
        let run_task = move || self.finish_task(body());
        // SAFETY: `run_task` borrows only the scheduler, and returns a starter or a ready task.
        unsafe { self.coroutines.start(run_task) };
        if future.status.get() == FutureStatus::Failed { Err(PendingException) } else { Ok(()) }
    }

    /// Returns the task to run next, after making it current.
    #[inline(always)]
    fn finish_task(&self, mut result: RuntimeResult<()>) -> usize {
        let mut state = self.state.borrow_mut();
        if state.get_current().scope_depth != 0 || !state.setups.is_empty() {
            drop(state);
            result = self.exit_open_scopes(result);
            state = self.state.borrow_mut();
        }
        let task = state.get_current();
        let future = task.future.take().expect("a task has a future");
        let Some(starter) = task.starter.take() else {
            drop(state);
            return self.finish_resumed_task(future, result);
        };
        // Nothing can be listening yet. An error stays pending, for the starter.
        future.status.set(if result.is_ok() { FutureStatus::Ready } else { FutureStatus::Failed });
        state.current = starter;
        starter
    }

    #[inline(never)]
    fn finish_resumed_task(
        &self,
        future: Strong<Native<Future>>,
        result: RuntimeResult<()>,
    ) -> usize {
        if result.is_err() {
            self.publish_failure(future.into());
        } else if future.links.borrow().is_none() {
            future.status.set(FutureStatus::Ready);
            drop(future);
        } else {
            let value = future.outcome.replace(Owned::NULL);
            self.settle_future(&Owned::from(future), FutureStatus::Ready, value);
        }
        self.leave_scope();
        let next = self.select_next_task();
        self.state.borrow_mut().current = next;
        next
    }

    /// Finishes `future` with the pending exception.
    #[cold]
    fn publish_failure(&self, future: Owned) {
        let mut state = self.state.borrow_mut();
        let &mut Task { membership: (scope, _), is_deadlocked, start_location, .. } =
            state.get_current();
        drop(state);
        error::push_trace_frame(start_location);
        let exception = error::take_exception();
        if has_kind(&exception, ErrorKind::Cancelled) {
            self.settle_future(&future, FutureStatus::Cancelled, Owned::NULL);
            if is_deadlocked && self.state.borrow().deadlock_traces.len() < MAX_DEADLOCK_TRACES {
                self.state.borrow_mut().deadlock_traces.push(exception);
            }
            return;
        }
        let (is_awaited, failure) = (self.is_awaited(&future), Owned::from(Native::new(exception)));
        self.settle_future(&future, FutureStatus::Failed, failure.clone());
        if !is_awaited {
            self.fail_scope(scope, failure);
        }
    }

    fn report_uncaught(&self, exception: &Exception) {
        let mut report = uncaught::format_exception(exception);
        if has_kind(exception, ErrorKind::Deadlock) {
            let state = self.state.borrow();
            for trace in &state.deadlock_traces {
                report.push_str("\nanother task is waiting");
                uncaught::append_stack_trace(&mut report, trace);
            }
            if let count @ 1.. =
                state.deadlocked_task_count.saturating_sub(state.deadlock_traces.len())
            {
                report.push_str(&format!("\nwaiting tasks not shown: {count}"));
            }
        }
        output::write_error_line(&report);
    }
}

impl SchedulerHooks for Scheduler {
    fn sleep(&self, duration: Duration) -> RuntimeResult<()> {
        self.sleep_for(duration)
    }

    fn wait_for_event(&self, queue: &WaitQueue, request: Option<PollRequest>) -> io::Result<bool> {
        if request.as_ref().is_some_and(PollRequest::is_ready) {
            return Ok(true);
        }
        let registrations = request.as_ref().map(|it| self.register_request(it)).transpose()?;
        let token = self.begin_wait()?;
        self.state.borrow().add_waiter(&mut queue.0.borrow_mut(), token);
        let deadline = request.and_then(|request| request.get_deadline());
        let registrations = registrations.iter().flatten().map(|it| it.get_subscription());
        Ok(self.suspend_for_io(token, registrations, deadline)? != WakeReason::Event)
    }

    fn wake_waiter(&self, token: WaitToken) -> bool {
        self.state.borrow_mut().wake(token, WakeReason::Event)
    }

    fn finish_program(&self, status: i32, error: Option<Exception>) -> i32 {
        if std::mem::replace(&mut self.state.borrow_mut().has_finished, true) {
            return status;
        }
        let result = error.map_or(Ok(()), |error| Err(error::rethrow_exception(error)));
        let error = self.exit_open_scopes(result).err().map(|_| error::take_exception());
        self.state.borrow_mut().get_current().sync_depth = 0;
        let error = self.join_scope(PROGRAM_SCOPE, error);
        let mut failures: Vec<_> =
            self.state.borrow_mut().unobserved_failures.drain().map(|(_, it)| it).collect();
        failures.sort_by_key(|&(serial, _)| serial);
        let failures = failures.iter().map(|(_, failure)| as_exception(failure));
        let error_count = failures.chain(&error).map(|it| self.report_uncaught(it)).count();

        let mut state = self.state.borrow_mut();
        state.deadlock_traces.clear();
        let (timers, delays) = (std::mem::take(&mut state.timers), state.due_delays.split_off(0));
        drop(state);
        for listener in timers.into_values().chain(delays.into_iter().map(Listener::Future)) {
            if let Listener::Future(future) = listener {
                self.cancel_future(&future);
            }
        }
        if error_count == 0 { status } else { EXIT_FAILURE.into() }
    }
}
