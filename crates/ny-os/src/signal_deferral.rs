//! Defers termination signals, so that the process can remove its temporary files first.
//!
//! Invariant: the handler is installed exactly while a `SignalDeferralGuard` exists. Dropping the
//! last guard restores the previous actions and raises the pending signal, if any.

use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, PoisonError};

use libc::c_int;

const TERMINATION_SIGNALS: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

struct HandlerState {
    guard_count: usize,
    previous_actions: Vec<(c_int, libc::sigaction)>,
}

static HANDLER_STATE: Mutex<HandlerState> =
    Mutex::new(HandlerState { guard_count: 0, previous_actions: Vec::new() });
/// The most recent deferred signal, or 0.
static PENDING_SIGNAL: AtomicI32 = AtomicI32::new(0);

extern "C" fn record_signal(signal: c_int) {
    PENDING_SIGNAL.store(signal, Ordering::SeqCst);
}

/// Returns the current action of `signal`, and installs `new_action` if it is `Some`.
pub(crate) fn swap_signal_action(
    signal: c_int,
    new_action: Option<&libc::sigaction>,
) -> libc::sigaction {
    let new_action = new_action.map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: an all-zero `sigaction` is valid, and both pointers are valid or null. `new_action`
    // is a previous action, or a handler of this crate, which is async-signal-safe.
    unsafe {
        let mut old_action = std::mem::zeroed();
        libc::sigaction(signal, new_action, &mut old_action);
        old_action
    }
}

pub struct SignalDeferralGuard(());

impl SignalDeferralGuard {
    pub fn install() -> Self {
        let mut state = HANDLER_STATE.lock().unwrap_or_else(PoisonError::into_inner);
        if state.guard_count == 0 {
            for signal in TERMINATION_SIGNALS {
                let mut action = swap_signal_action(signal, None);
                // An ignored signal, as under `nohup`, must stay ignored, also in child processes.
                if action.sa_sigaction != libc::SIG_IGN {
                    action.sa_sigaction = record_signal as extern "C" fn(c_int) as usize;
                    action.sa_flags = libc::SA_RESTART;
                    let previous_action = swap_signal_action(signal, Some(&action));
                    state.previous_actions.push((signal, previous_action));
                }
            }
        }
        state.guard_count += 1;
        Self(())
    }

    pub fn is_pending(&self) -> bool {
        PENDING_SIGNAL.load(Ordering::SeqCst) != 0
    }
}

impl Drop for SignalDeferralGuard {
    fn drop(&mut self) {
        let mut state = HANDLER_STATE.lock().unwrap_or_else(PoisonError::into_inner);
        state.guard_count -= 1;
        if state.guard_count > 0 {
            return;
        }
        for (signal, action) in state.previous_actions.drain(..) {
            swap_signal_action(signal, Some(&action));
        }
        let signal = PENDING_SIGNAL.swap(0, Ordering::SeqCst);
        if signal != 0 {
            // SAFETY: `raise` has no preconditions.
            unsafe { libc::raise(signal) };
        }
    }
}
