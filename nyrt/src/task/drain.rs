//! Ends the tasks that have outlived their scopes, before their program is replaced.

use super::scheduler::{Scheduler, raise_cancelled};
use super::scopes::PROGRAM_SCOPE;
use crate::error;

impl Scheduler {
    /// Cancels the remaining tasks until all have ended. One remains only if it caught its cancellation
    /// and deadlocked again. The interrupt flag makes each loop raise, so it cannot do that forever.
    pub fn drain_tasks(&self) {
        while !self.state.borrow().scopes[PROGRAM_SCOPE].members.is_empty() {
            ny_os::set_interrupted();
            raise_cancelled("task");
            self.join_scope(PROGRAM_SCOPE, Some(error::take_exception()));
        }
        // The deadlock has been reported. These errors follow from it, and refer to this program.
        let mut state = self.state.borrow_mut();
        state.unobserved_failures.clear();
        state.deadlock_traces.clear();
    }
}
