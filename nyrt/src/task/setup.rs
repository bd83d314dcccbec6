//! The set-up of a static box or a `once` property. While one runs, only its task and the tasks that
//! it starts may run, and it is not cancelled, so no task sees a value that is half initialised.

use super::scheduler::{ReadyItem, Scheduler, State};
use super::scopes::ScopeId;

pub struct Setup {
    pub task: usize,
    /// A task may run if its `setup_serial` is at least this.
    pub serial: u64,
    /// The cancellations that apply once it has ended.
    is_cancel_requested: bool,
    failed_scope: Option<ScopeId>,
    /// The tasks that became ready meanwhile, in order.
    paused_tasks: Vec<usize>,
}

impl State {
    #[inline(always)]
    pub fn is_paused(&self, id: usize) -> bool {
        self.setups.last().is_some_and(|setup| self.tasks[id].setup_serial < setup.serial)
    }

    pub fn pause_task(&mut self, id: usize) {
        self.setups.last_mut().expect("a set-up is running").paused_tasks.push(id);
    }

    /// Records a request to cancel task `id`. Returns `false` if it must not interrupt the task yet.
    pub fn request_cancellation(&mut self, id: usize) -> bool {
        match self.setups.iter_mut().find(|setup| setup.task == id) {
            Some(setup) => setup.is_cancel_requested = true,
            None => self.tasks[id].is_cancel_requested = true,
        }
        self.tasks[id].is_cancel_requested
    }
}

impl Scheduler {
    pub fn enter_setup(&self) {
        let state = &mut *self.state.borrow_mut();
        let serial = state.take_serial();
        let task = &mut state.tasks[state.current];
        task.setup_serial = serial;
        state.setups.push(Setup {
            task: state.current,
            serial,
            is_cancel_requested: std::mem::take(&mut task.is_cancel_requested),
            failed_scope: task.failed_scope.take(),
            paused_tasks: Vec::new(),
        });
    }

    /// Ends the innermost set-up. Returns `false` if the current task is not running one.
    pub fn exit_setup(&self) -> bool {
        let state = &mut *self.state.borrow_mut();
        let Some(setup) = state.setups.pop_if(|setup| setup.task == state.current) else {
            return false;
        };
        let task = state.get_current();
        task.is_cancel_requested |= setup.is_cancel_requested;
        task.failed_scope = setup.failed_scope.or(task.failed_scope);
        setup
            .paused_tasks
            .into_iter()
            .rev()
            .for_each(|id| state.ready.push_front(ReadyItem::Task(id)));
        true
    }
}
