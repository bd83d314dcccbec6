//! Tasks, scopes, futures and channels. `docs/concurrency.md` specifies their behaviour.
//!
//! Invariant: no borrow of the scheduler's state, of a future or of a channel is held while program
//! code runs or across a switch of tasks.

mod channel;
mod context_switch;
mod coroutines;
mod drain;
mod futures;
mod lifecycle;
mod reactor;
mod scheduler;
mod scopes;
mod setup;

pub use channel::Channel;
pub use reactor::{Interest, Registration};
pub use scheduler::{Scheduler, compute_deadline, get_scheduler};
pub use scopes::{ScopeId, has_kind};
