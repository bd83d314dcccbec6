//! Scopes: each `co`, and the program. A scope ends only after its tasks have.

use super::scheduler::{Scheduler, WakeReason};
use crate::error::{self, Exception, RuntimeResult, raise_error};
use crate::error_templates::ErrorKind;
use crate::object::{ErrorBox, Native};
use crate::suspension::WaitToken;
use crate::value::{Owned, Val};
use crate::{output, uncaught};

pub type ScopeId = usize;

pub const PROGRAM_SCOPE: ScopeId = 0;

#[derive(Default)]
pub struct Scope {
    /// The task that has entered it, and that task's previous scope.
    owner: usize,
    parent: ScopeId,
    /// The value of the owner's `scope_depth` inside it.
    depth: u32,
    /// The serial number and the id of each task that has waited and has not ended.
    pub members: Vec<(u64, usize)>,
    /// The first error, as a `Native<Exception>`.
    failure: Option<Owned>,
    pub has_cancelled_members: bool,
    /// The owner's wait for the members.
    joiner: Option<WaitToken>,
}

pub fn as_exception(failure: &Val) -> &Exception {
    failure.downcast::<Native<Exception>>().expect("a failure is an exception")
}

pub fn has_kind(exception: &Exception, kind: ErrorKind) -> bool {
    let error = exception.value.downcast::<Native<ErrorBox>>();
    error.is_some_and(|error| error.kind.as_str() == kind.name())
}

impl Scheduler {
    /// Returns the scope that was current before.
    pub fn enter_scope(&self) -> ScopeId {
        let state = &mut *self.state.borrow_mut();
        let task = &mut state.tasks[state.current];
        task.scope_depth += 1;
        let (owner, parent, depth) = (state.current, task.current_scope, task.scope_depth);
        task.current_scope =
            state.scopes.insert(Scope { owner, parent, depth, ..Scope::default() });
        parent
    }

    /// Leaves the innermost scope of the current task, normally or because of `error`.
    pub fn exit_scope(&self, error: Option<Exception>) -> RuntimeResult<()> {
        let mut state = self.state.borrow_mut();
        let task = state.get_current();
        let (id, depth) = (task.current_scope, task.scope_depth);
        drop(state);
        if depth == 0 {
            return Err(raise_error(
                ErrorKind::StateError,
                "`scope_exit` has no matching `scope_enter`",
            ));
        }
        let error = self.join_scope(id, error);
        let mut state = self.state.borrow_mut();
        let Scope { parent, members, .. } = state.scopes.remove(id);
        // Only a deadlock in the handlers of cancelled tasks leaves any member.
        for member in members {
            let state = &mut *state;
            let members = &mut state.scopes[parent].members;
            state.tasks[member.1].membership = (parent, members.len());
            members.push(member);
        }
        if error.as_ref().is_some_and(|error| has_kind(error, ErrorKind::Deadlock)) {
            let state = &mut *state;
            let links = state.tasks.iter_mut().map(|task| &mut task.current_scope);
            let links = links.chain(state.scopes.iter_mut().map(|(_, scope)| &mut scope.parent));
            links.filter(|link| **link == id).for_each(|link| *link = parent);
        }
        let task = state.get_current();
        (task.current_scope, task.scope_depth) = (parent, depth - 1);
        drop(state);
        error.map_or(Ok(()), |error| Err(error::rethrow_exception(error)))
    }

    /// Leaves the set-ups and scopes that hand-written MIR has left open.
    pub(super) fn exit_open_scopes(&self, mut result: RuntimeResult<()>) -> RuntimeResult<()> {
        while self.exit_setup() {}
        while self.state.borrow_mut().get_current().scope_depth != 0 {
            result = self.exit_scope(result.err().map(|_| error::take_exception()));
        }
        result
    }

    /// Waits until scope `id` has no member, after cancelling them if there is an `error`. Returns the
    /// error with which the scope ends.
    pub(super) fn join_scope(
        &self,
        id: ScopeId,
        mut error: Option<Exception>,
    ) -> Option<Exception> {
        // The cancellations that arrive while the scope already ends with an error apply afterwards.
        let (mut is_cancel_requested, mut failed_scope) = (false, None);
        let (mut is_aborting, mut has_deadlocked) = (false, false);
        loop {
            if !is_aborting && let Some(exception) = &error {
                is_aborting = true;
                if !has_kind(exception, ErrorKind::Cancelled) {
                    self.record_failure(id, Native::new(exception.clone()).into());
                }
                self.cancel_members(id, false);
            }
            let mut state = self.state.borrow_mut();
            let is_empty = state.scopes[id].members.is_empty();
            let task = state.get_current();
            task.failed_scope.take_if(|scope| *scope == id);
            if is_empty {
                break;
            }
            // A scope outlasts its tasks even in a sync method, once they have been cancelled.
            let sync_depth = if is_aborting { std::mem::take(&mut task.sync_depth) } else { 0 };
            if is_aborting {
                is_cancel_requested |= std::mem::take(&mut task.is_cancel_requested);
                failed_scope = task.failed_scope.take().or(failed_scope);
            }
            drop(state);
            let reason = self.begin_wait().map(|token| {
                self.state.borrow_mut().scopes[id].joiner = Some(token);
                self.suspend_without_raising()
            });
            self.state.borrow_mut().get_current().sync_depth += sync_depth;
            match reason {
                Ok(WakeReason::Event) => continue,
                Ok(reason) if is_aborting => {
                    if reason == WakeReason::Deadlock
                        && std::mem::replace(&mut has_deadlocked, true)
                    {
                        self.raise_wake_reason(reason);
                        return Some(error::take_exception());
                    }
                    self.cancel_members(id, true);
                    continue;
                }
                Ok(reason) => _ = self.raise_wake_reason(reason),
                Err(_) => {}
            }
            error = Some(error::take_exception());
        }
        let mut state = self.state.borrow_mut();
        let failure = state.scopes[id].failure.take();
        let task = state.get_current();
        task.is_cancel_requested |= is_cancel_requested;
        task.failed_scope = task.failed_scope.or(failed_scope);
        drop(state);
        failure.map(|failure| as_exception(&failure).clone()).or(error)
    }

    /// Cancels the members of scope `id` in the order of their first waits. It does so only once,
    /// unless `is_repeated` is set.
    fn cancel_members(&self, id: ScopeId, is_repeated: bool) {
        let mut state = self.state.borrow_mut();
        let scope = &mut state.scopes[id];
        if std::mem::replace(&mut scope.has_cancelled_members, true) && !is_repeated {
            return;
        }
        let mut members = scope.members.clone();
        members.sort_unstable();
        members.retain(|&(_, task)| state.request_cancellation(task));
        drop(state);
        members.iter().for_each(|&(_, task)| self.interrupt_wait(task));
    }

    /// Makes `failure` the error of scope `id`, or logs it if the scope has another one already.
    fn record_failure(&self, id: ScopeId, failure: Owned) {
        let first =
            self.state.borrow_mut().scopes[id].failure.get_or_insert(failure.clone()).clone();
        let [first, exception] = [&first, &failure].map(|it| as_exception(it));
        let [first_value, value] = [first, exception].map(|it| it.value.raw());
        if (first_value.tag, first_value.payload) != (value.tag, value.payload) {
            let report = uncaught::format_exception(exception);
            output::write_error_line(&format!(
                "{report}\n  (raised while a scope was ending with another error)"
            ));
        }
    }

    /// Handles the `failure` of a member of scope `id`, which no task is waiting for.
    pub(super) fn fail_scope(&self, id: ScopeId, failure: Owned) {
        let mut state = self.state.borrow_mut();
        if id == PROGRAM_SCOPE {
            let serial = state.take_serial();
            state.unobserved_failures.insert(failure.raw().payload as usize, (serial, failure));
            return;
        }
        let is_first = state.scopes[id].failure.is_none();
        drop(state);
        self.record_failure(id, failure);
        if !is_first {
            return;
        }
        self.cancel_members(id, false);
        let mut state = self.state.borrow_mut();
        let Scope { owner, depth, joiner, .. } = state.scopes[id];
        // An owner that has reached the end of the scope has nothing left to cancel.
        if joiner.is_none() {
            let outer =
                state.tasks[owner].failed_scope.filter(|&it| state.scopes[it].depth < depth);
            state.tasks[owner].failed_scope = outer.or(Some(id));
            drop(state);
            self.interrupt_wait(owner);
        }
    }

    /// Removes the current task, which has ended, from its scope.
    pub(super) fn leave_scope(&self) {
        let state = &mut *self.state.borrow_mut();
        let (id, position) = state.get_current().membership;
        let scope = &mut state.scopes[id];
        scope.members.swap_remove(position);
        if let Some(&(_, moved)) = scope.members.get(position) {
            state.tasks[moved].membership.1 = position;
        }
        if let Some(token) = scope.joiner.filter(|_| scope.members.is_empty()) {
            state.wake(token, WakeReason::Event);
        }
    }
}
