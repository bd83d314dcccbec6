//! Handles the signals that would terminate the process: it flushes the file buffers, forwards the
//! signal to child process groups, and then takes the default action.
//!
//! Invariant: that cleanup never overlaps a [`CriticalSection`], on any thread. A signal that arrives
//! during one is handled at its end, and none starts once the cleanup has begun.

use crate::signal_deferral::swap_signal_action;
use crate::signal_forwarding;
use libc::{SIGABRT, SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, c_int};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Once, OnceLock};

/// A shell reports a fatal signal as this plus the signal's number.
pub(crate) const SIGNAL_STATUS_BASE: i32 = 128;
const HANDLED_SIGNALS: [c_int; 9] =
    [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGABRT];

/// The first signal received, or 0, plus `SECTION_UNIT` for each critical section.
static STATE: AtomicU32 = AtomicU32::new(0);
const SECTION_UNIT: u32 = 1 << 8;

/// Flushes the file buffers. It is async-signal-safe, and requires that no critical section exists
/// or can start.
pub(crate) static FLUSH_HOOK: OnceLock<unsafe fn()> = OnceLock::new();

/// Handles only the signals that have their default action.
pub(crate) fn install_handlers() {
    static INSTALLATION: Once = Once::new();
    INSTALLATION.call_once(|| {
        for signal in HANDLED_SIGNALS {
            let mut action = swap_signal_action(signal, None);
            if action.sa_sigaction == libc::SIG_DFL {
                action.sa_sigaction = handle_signal as extern "C" fn(c_int) as usize;
                action.sa_flags = libc::SA_RESTART | libc::SA_NODEFER;
                swap_signal_action(signal, Some(&action));
            }
        }
    });
}

/// Defers termination while it exists.
pub(crate) struct CriticalSection(());

impl CriticalSection {
    pub(crate) fn enter() -> CriticalSection {
        let add_section =
            |state| (state == 0 || state >= SECTION_UNIT).then_some(state + SECTION_UNIT);
        while STATE.try_update(SeqCst, SeqCst, add_section).is_err() {
            // SAFETY: `pause` has no preconditions. Another thread is terminating the process.
            unsafe { libc::pause() };
        }
        CriticalSection(())
    }
}

impl Drop for CriticalSection {
    fn drop(&mut self) {
        if let signal @ 1..SECTION_UNIT = STATE.fetch_sub(SECTION_UNIT, SeqCst) - SECTION_UNIT {
            terminate_process(signal as c_int);
        }
    }
}

extern "C" fn handle_signal(signal: c_int) {
    let add_signal =
        |state: u32| state.is_multiple_of(SECTION_UNIT).then_some(state + signal as u32);
    if STATE.try_update(SeqCst, SeqCst, add_signal) == Ok(0) {
        terminate_process(signal);
    }
}

/// Uses only async-signal-safe operations.
#[cold]
fn terminate_process(signal: c_int) -> ! {
    if let Some(flush_buffers) = FLUSH_HOOK.get() {
        // SAFETY: `STATE` has a signal and no critical section, so none can start.
        unsafe { flush_buffers() };
    }
    signal_forwarding::forward_signal(signal);
    // SAFETY: these functions have no preconditions.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
        // The first process of a container is not subject to the default action.
        libc::_exit(SIGNAL_STATUS_BASE + signal)
    }
}
