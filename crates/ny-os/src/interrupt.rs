//! Records SIGINT, for a host that stops the running program instead of exiting.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::signal_deferral::swap_signal_action;

/// SIGINT has arrived since [`reset_interrupt`].
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
/// SIGINT has arrived since [`take_pending_interrupt`].
static IS_PENDING: AtomicBool = AtomicBool::new(false);

extern "C" fn record_interrupt(_signal: libc::c_int) {
    set_interrupted();
    IS_PENDING.store(true, Ordering::Relaxed);
}

/// Makes SIGINT set the flags of this module instead of ending the process.
pub fn install_interrupt_handler() {
    let mut action = swap_signal_action(libc::SIGINT, None);
    action.sa_sigaction = record_interrupt as extern "C" fn(libc::c_int) as usize;
    action.sa_flags = libc::SA_RESTART;
    swap_signal_action(libc::SIGINT, Some(&action));
}

/// Makes [`is_interrupted`] return `true`, as SIGINT does.
pub fn set_interrupted() {
    IS_INTERRUPTED.store(true, Ordering::Relaxed);
}

pub fn reset_interrupt() {
    IS_PENDING.store(false, Ordering::Relaxed);
    IS_INTERRUPTED.store(false, Ordering::Relaxed);
}

/// Returns `true` from the arrival of SIGINT until [`reset_interrupt`].
#[inline]
pub fn is_interrupted() -> bool {
    IS_INTERRUPTED.load(Ordering::Relaxed)
}

/// Returns `true` once after each arrival of SIGINT.
#[inline]
pub fn take_pending_interrupt() -> bool {
    IS_PENDING.load(Ordering::Relaxed) && IS_PENDING.swap(false, Ordering::Relaxed)
}

/// Sleeps for `duration`, or until a signal handler has run.
pub fn sleep_interruptibly(duration: Duration) {
    let request = libc::timespec {
        tv_sec: duration.as_secs().try_into().unwrap_or(libc::time_t::MAX),
        tv_nsec: duration.subsec_nanos().into(),
    };
    // SAFETY: `request` is valid, and the pointer for the remaining time may be null.
    unsafe { libc::nanosleep(&request, std::ptr::null_mut()) };
}
