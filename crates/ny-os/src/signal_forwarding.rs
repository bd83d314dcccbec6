//! Forwards termination signals to child process groups.
//!
//! A child in a group of its own does not receive the terminal's Ctrl-C, so it would outlive this
//! process.
//!
//! The registry is a linked list whose slots are reused and never freed, so a signal handler can
//! traverse it at any time without a lock.

use libc::{c_int, pid_t};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

const FORWARDED_SIGNALS: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];
const VACANT: pid_t = 0;

#[derive(Default)]
struct Slot {
    group_id: AtomicI32,
    next: OnceLock<Box<Slot>>,
}

static FIRST_SLOT: OnceLock<Box<Slot>> = OnceLock::new();

/// Keeps a process group registered. Drop it before reaping the group's leader, after which the id
/// may be reused.
pub struct SignalForwardingGuard(&'static Slot);

impl SignalForwardingGuard {
    pub fn register(group_id: pid_t) -> SignalForwardingGuard {
        let mut slot = FIRST_SLOT.get_or_init(Box::default);
        while slot.group_id.compare_exchange(VACANT, group_id, SeqCst, SeqCst).is_err() {
            slot = slot.next.get_or_init(Box::default);
        }
        SignalForwardingGuard(slot)
    }
}

impl Drop for SignalForwardingGuard {
    fn drop(&mut self) {
        self.0.group_id.store(VACANT, SeqCst);
    }
}

/// Sends `signal` to each registered group, if it is one that requests termination.
pub(crate) fn forward_signal(signal: c_int) {
    if !FORWARDED_SIGNALS.contains(&signal) {
        return;
    }
    for slot in std::iter::successors(FIRST_SLOT.get(), |slot| slot.next.get()) {
        let group_id = slot.group_id.load(SeqCst);
        if group_id != VACANT {
            // SAFETY: `kill` is async-signal-safe, and has no preconditions.
            unsafe { libc::kill(-group_id, signal) };
        }
    }
}
