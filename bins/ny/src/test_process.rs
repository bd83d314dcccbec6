//! Runs the processes of tests in parallel, each with a timeout.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

/// Further output of a test is discarded.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

pub struct TestOutcome {
    /// As a shell reports it, or `None` after the timeout.
    pub status: Option<i32>,
    pub output: String,
}

/// Standard output and standard error share one pipe, which preserves their relative order.
pub fn run_test_process(mut command: Command, timeout: Duration) -> io::Result<TestOutcome> {
    let (mut reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let mut child = ny_os::Child::spawn(&mut command, true, Some(timeout))?;
    child.start_watchdog()?;
    // `command` owns the pipe's write end, which must be closed for the read to reach end of file.
    drop(command);
    let mut output = Vec::new();
    (&mut reader).take(MAX_OUTPUT_BYTES).read_to_end(&mut output)?;
    if let count @ 1.. = io::copy(&mut reader, &mut io::sink())? {
        output.extend(format!("\n({count} more bytes)").bytes());
    }
    while !child.has_exited() {
        child.get_poll_request().wait()?;
        child.advance()?;
    }
    let (has_timed_out, status) = (child.has_timed_out(), child.reap()?);
    Ok(TestOutcome {
        status: (!has_timed_out).then_some(status),
        output: String::from_utf8_lossy(&output).into(),
    })
}

/// Calls `run` for each of `jobs` on `thread_count` threads, and `report` for each result in order.
pub fn run_in_parallel<Job: Send, Output: Send, Error>(
    jobs: Vec<Job>,
    thread_count: usize,
    run: impl Fn(Job) -> Output + Sync,
    mut report: impl FnMut(Output) -> Result<(), Error>,
) -> Result<(), Error> {
    let (thread_count, queue) =
        (thread_count.min(jobs.len()), Mutex::new(jobs.into_iter().enumerate()));
    let take_job = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, thread_count) {
            let run = &run;
            scope.spawn(move || {
                std::iter::from_fn(take_job)
                    .try_for_each(|(index, job)| sender.send((index, run(job))).ok())
            });
        }
        let (mut finished, mut next_index) = (BTreeMap::new(), 0);
        for (index, output) in receiver {
            finished.insert(index, output);
            while let Some(output) = finished.remove(&next_index) {
                report(output)?;
                next_index += 1;
            }
        }
        Ok(())
    })
}
