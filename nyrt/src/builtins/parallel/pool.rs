//! The worker processes: how they share the indices, and how their output and results arrive.
//!
//! Workers take ranges of indices in rising order. After an error, they finish only the lower indices,
//! so the error that the parent raises is the one that `map` would have.

use super::shared_counters::SharedCounters;
use crate::net::NameResolver;
use crate::state::{get_program, get_state};
use crate::task::Scheduler;
use crate::{file_writer, output, stack};
use ny_os::{ForkedChild, PollRequest};
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::ops::Range;
use std::os::fd::AsFd;
use std::sync::atomic::Ordering::Relaxed;

/// The first index that no worker has taken.
const NEXT_INDEX: usize = 0;
/// The lowest index that has failed, or else the number of elements.
const END_INDEX: usize = 1;
/// Each worker publishes the index that it is computing, on a cache line of its own.
const COUNTERS_PER_LINE: usize = 16;
/// The published index of a worker that is sending its message.
const NO_INDEX: usize = usize::MAX;
/// A worker takes its share of the remaining indices divided by this, so that all finish together.
const RANGE_DIVISOR: usize = 16;

pub enum Role {
    Parent(Pool),
    Worker(Worker),
}

/// The parent's end of a pipe.
struct Stream {
    pipe: Option<PipeReader>,
    received: Vec<u8>,
}

struct WorkerHandle {
    process: ForkedChild,
    /// Its message, its standard output and its standard error.
    streams: [Stream; 3],
    has_ended: bool,
}

pub struct Pool {
    counters: SharedCounters,
    workers: Vec<WorkerHandle>,
}

pub struct Worker {
    counters: SharedCounters,
    number: usize,
    worker_count: usize,
    remaining: Range<usize>,
    taken_ranges: Vec<Range<usize>>,
    message_pipe: PipeWriter,
}

fn get_counter_index(worker_number: usize) -> usize {
    (1 + worker_number) * COUNTERS_PER_LINE
}

impl Pool {
    pub fn start(element_count: usize, worker_count: usize) -> io::Result<Role> {
        let counters = SharedCounters::new(get_counter_index(worker_count))?;
        counters[END_INDEX].store(element_count, Relaxed);
        let interpreter = get_program().hooks.and_then(|hooks| hooks.interpreter);
        output::flush();
        interpreter.inspect(|it| it.prepare_fork());
        let mut workers = Vec::new();
        for number in 0..worker_count {
            let [message, stdout, stderr] = [io::pipe()?, io::pipe()?, io::pipe()?];
            // SAFETY: the JIT's thread is idle, and the worker replaces the state of the other threads.
            let Some(process) = (unsafe { ForkedChild::fork(stdout.1.as_fd(), stderr.1.as_fd())? })
            else {
                workers.into_iter().for_each(|sibling: WorkerHandle| sibling.process.disown());
                stack::detach_from_host();
                interpreter.inspect(|it| it.enter_forked_process());
                get_state().extensions.leak::<NameResolver>();
                Scheduler::reset_after_fork();
                let (remaining, taken_ranges, message_pipe) = (0..0, Vec::new(), message.1);
                return Ok(Role::Worker(Worker {
                    counters,
                    number,
                    worker_count,
                    remaining,
                    taken_ranges,
                    message_pipe,
                }));
            };
            let streams = [message.0, stdout.0, stderr.0].map(|pipe| {
                ny_os::set_nonblocking(pipe.as_fd());
                Stream { pipe: Some(pipe), received: Vec::new() }
            });
            workers.push(WorkerHandle { process, streams, has_ended: false });
        }
        Ok(Role::Parent(Pool { counters, workers }))
    }

    /// Forwards the workers' output until they have ended. Returns the messages that matter, or an error
    /// if a worker has died.
    pub fn wait_for_messages(mut self) -> io::Result<Vec<Vec<u8>>> {
        let mut messages = Vec::new();
        while self.workers.iter().any(|worker| !worker.has_ended) {
            let mut request = PollRequest::new(None);
            for stream in self.workers.iter().flat_map(|worker| &worker.streams) {
                request.add(stream.pipe.as_ref().map(AsFd::as_fd), libc::POLLIN);
            }
            request.wait()?;
            for (number, worker) in self.workers.iter_mut().enumerate().filter(|it| !it.1.has_ended)
            {
                worker.streams[0].receive_available()?;
                let index = self.counters[get_counter_index(number)].load(Relaxed);
                // `map` would never have reached this index, whose computation need not end.
                let is_obsolete =
                    index != NO_INDEX && index > self.counters[END_INDEX].load(Relaxed);
                worker.has_ended = is_obsolete || worker.streams[0].pipe.is_none();
                let status = match (is_obsolete, worker.has_ended) {
                    (true, _) => worker.process.kill().map(|_| None)?,
                    (false, true) => Some(worker.process.wait()?),
                    (false, false) => None,
                };
                worker.forward_output()?;
                match status {
                    Some(status) if status.success() && index == NO_INDEX => {
                        messages.push(std::mem::take(&mut worker.streams[0].received));
                    }
                    Some(status) if index == NO_INDEX => {
                        return Err(io::Error::other(format!("a worker ended with {status}")));
                    }
                    Some(status) => {
                        return Err(io::Error::other(format!(
                            "the worker for index {index} ended with {status}"
                        )));
                    }
                    None => {}
                }
            }
        }
        Ok(messages)
    }
}

impl Stream {
    fn receive_available(&mut self) -> io::Result<()> {
        /// Bounds one step, so that a worker that prints without pause does not starve the others.
        const MAX_STEP_BYTES: u64 = 1 << 20;
        match self
            .pipe
            .as_ref()
            .map(|pipe| pipe.take(MAX_STEP_BYTES).read_to_end(&mut self.received))
        {
            Some(Ok(count)) if (count as u64) < MAX_STEP_BYTES => self.pipe = None,
            Some(Err(error)) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            _ => {}
        }
        Ok(())
    }
}

impl WorkerHandle {
    /// Writes the complete lines that have arrived, or everything once the worker has ended.
    fn forward_output(&mut self) -> io::Result<()> {
        for (stream, is_stderr) in self.streams[1..].iter_mut().zip([false, true]) {
            let old_len = stream.received.len();
            stream.receive_available()?;
            let line_end =
                memchr::memrchr(b'\n', &stream.received[old_len..]).map(|it| old_len + it + 1);
            let len = if self.has_ended { stream.received.len() } else { line_end.unwrap_or(0) };
            let lines = stream.received.drain(..len);
            if !is_stderr {
                output::write_lines(lines.as_slice());
            } else if len != 0 {
                output::flush();
                ny_os::open_stderr().write_all(lines.as_slice())?;
            }
        }
        if self.has_ended {
            self.streams.iter_mut().for_each(|stream| stream.pipe = None);
        }
        Ok(())
    }
}

impl Worker {
    #[inline]
    pub fn take_index(&mut self) -> Option<usize> {
        let end = self.counters[END_INDEX].load(Relaxed);
        if self.remaining.is_empty() {
            let remaining_count = end.saturating_sub(self.counters[NEXT_INDEX].load(Relaxed));
            let len = (remaining_count / (self.worker_count * RANGE_DIVISOR)).max(1);
            let start = self.counters[NEXT_INDEX].fetch_add(len, Relaxed);
            self.remaining = start..start + len;
            self.taken_ranges.push(start..start);
        }
        let index = self.remaining.next().filter(|&index| index < end)?;
        self.taken_ranges.last_mut()?.end += 1;
        self.counters[get_counter_index(self.number)].store(index, Relaxed);
        Some(index)
    }

    pub fn get_current_index(&self) -> usize {
        self.counters[get_counter_index(self.number)].load(Relaxed)
    }

    pub fn get_taken_ranges(&self) -> &[Range<usize>] {
        &self.taken_ranges
    }

    /// Records that `index` has failed.
    pub fn stop_others_at(&self, index: usize) {
        self.counters[get_counter_index(self.number)].store(NO_INDEX, Relaxed);
        self.counters[END_INDEX].fetch_min(index, Relaxed);
    }

    pub fn send_and_exit(&mut self, message: &[u8]) -> ! {
        output::flush();
        self.counters[get_counter_index(self.number)].store(NO_INDEX, Relaxed);
        let status =
            file_writer::finish_writes(self.message_pipe.write_all(message).is_err().into());
        // SAFETY: the exit handlers belong to the parent, so they must not run.
        unsafe { libc::_exit(status.into()) }
    }
}
