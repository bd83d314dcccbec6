//! A terminal status line that shows the progress of a long native compilation.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::stdio::write_stderr;

const INITIAL_DELAY: Duration = Duration::from_secs(1);
const REFRESH_INTERVAL: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[K";

/// Prints nothing unless standard error is a terminal. The line is cleared when all units are
/// complete, or when the indicator is dropped.
#[derive(Default)]
pub struct ProgressIndicator {
    display_thread: Option<(Sender<usize>, JoinHandle<()>)>,
}

impl ProgressIndicator {
    pub fn update_progress(&mut self, completed_units: usize, total_units: usize) {
        if completed_units >= total_units {
            return self.stop_display();
        }
        if self.display_thread.is_none() && io::stderr().is_terminal() {
            let (sender, updates) = mpsc::channel();
            let thread =
                std::thread::Builder::new().spawn(move || run_display(&updates, total_units));
            self.display_thread = thread.ok().map(|thread| (sender, thread));
        }
        if let Some((sender, _)) = &self.display_thread {
            // A stopped display thread must not fail the compilation.
            let _ = sender.send(completed_units);
        }
    }

    fn stop_display(&mut self) {
        if let Some((sender, thread)) = self.display_thread.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

impl Drop for ProgressIndicator {
    fn drop(&mut self) {
        self.stop_display();
    }
}

/// Redraws the status line until the sender of `updates` is dropped.
fn run_display(updates: &Receiver<usize>, total_units: usize) {
    let (start, mut completed_units, mut is_visible) = (Instant::now(), 0, false);
    loop {
        match updates.recv_timeout(REFRESH_INTERVAL) {
            Ok(count) => completed_units = count,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        if start.elapsed() >= INITIAL_DELAY {
            let seconds = start.elapsed().as_secs();
            write_stderr(format_args!(
                "{CLEAR_LINE}Compiling: {completed_units} of {total_units} units, {seconds} s"
            ));
            is_visible = true;
        }
    }
    if is_visible {
        write_stderr(CLEAR_LINE);
    }
}
