//! TimeBox and TimerBox.

use super::prelude::*;
use crate::{output, suspension};
use std::cell::Cell;
use std::time::{Duration, Instant, SystemTime};

struct TimeBox;

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for TimeBox {
    const CLASS: ClassId = ClassId::TIME;
}

pub struct Timer(Cell<Instant>);

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for Timer {
    const CLASS: ClassId = ClassId::TIMER;
}

entries! {
    /// Milliseconds since 1970.
    EnvNowMs: Global ["env.now_ms"] () -> [Int] IO = get_unix_time().as_millis() as i64;

    /// The wall clock.
    TimeNew: Constructor("TimeBox") [] () -> [Object(ClassId::TIME)] FRESH = Native::new(TimeBox);
    /// Seconds since 1970.
    TimeNow: Stateless(TIME) ["now"] () -> [Int] IO = get_unix_time().as_secs() as i64;
    /// Flushes the output and waits, while other tasks run. A negative duration is treated as 0.
    TimeSleep: Stateless(TIME) ["sleep"] (milliseconds: Number) -> [Null] RAISES IO SUSPENDS
        = sleep_for(convert_milliseconds(milliseconds))?;

    /// A stopwatch that starts now.
    TimerNew: Constructor("TimerBox") [] () -> [Object(ClassId::TIMER)] IO FRESH
        = Native::new(Timer(Cell::new(Instant::now())));
    /// Milliseconds on a monotonic clock.
    TimerNow: Stateless(TIMER) ["now_ms" "now"] () -> [Int] IO = get_monotonic_milliseconds();
    /// Milliseconds since the timer was created or reset.
    TimerElapsed: Method(TIMER) ["elapsed"] (timer: Native<Timer>) -> [Int] IO
        = timer.0.get().elapsed().as_millis() as i64;
    /// Resets the elapsed time to 0.
    TimerReset: Method(TIMER) ["reset"] (timer: Native<Timer>) -> [Null] IO
        = timer.0.set(Instant::now());
}

pub(super) fn get_unix_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn get_monotonic_milliseconds() -> i64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is valid, and this clock always exists.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec * 1000 + now.tv_nsec / 1_000_000
}

pub(super) fn convert_milliseconds(milliseconds: f64) -> Duration {
    // The cast saturates, and maps NaN and negative numbers to 0.
    Duration::from_micros((milliseconds * 1000.0) as u64)
}

fn sleep_for(duration: Duration) -> RuntimeResult<()> {
    if let Some(scheduler) = suspension::find_scheduler() {
        return scheduler.sleep(duration);
    }
    output::flush();
    std::thread::sleep(duration);
    Ok(())
}
