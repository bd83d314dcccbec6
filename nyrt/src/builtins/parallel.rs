//! `parallelMap`. The prelude has its loop; each worker is a forked process, which gives it a copy of
//! the whole heap and needs no atomic reference counts.

mod pool;
mod shared_counters;
mod transfer;

use super::os_call::raise_io_error;
use super::prelude::*;
use crate::error::{self, Exception, raise_with_type_name};
use crate::state::{Extension, ExtensionSlot, get_extension};
use pool::{Pool, Role, Worker};
use std::cell::RefCell;
use transfer::{Message, Outcome};

/// More workers than this would exhaust descriptors before they gained anything.
const MAX_WORKER_COUNT: usize = 256;

/// A worker that calls `parallelMap` has both roles.
#[derive(Default)]
struct Workers {
    pool: RefCell<Option<Pool>>,
    own: RefCell<Option<Worker>>,
}

// SAFETY: no other type uses this slot.
unsafe impl Extension for Workers {
    const SLOT: ExtensionSlot = ExtensionSlot::Workers;
}

entries! {
    /// What `map` returns, [computed on all cores](concurrency.md#several-cores) from copies of the data.
    ArrayParallelMap: Method(ARRAY) ["parallelMap"] (array: Array, transform: Function) -> [Object(ClassId::ARRAY)];
    /// `worker_count` sets the number of workers.
    ArrayParallelMapWith: Method(ARRAY) ["parallelMap"] (array: Array, transform: Function, worker_count: Any)
        -> [Object(ClassId::ARRAY)];

    /// The number of processors that the process may use.
    CountProcessors: Internal [] () -> [Int] IO = std::thread::available_parallelism().map_or(1, usize::from);
    /// Forks the workers for `element_count` elements. Returns true in each of them.
    WorkersStart: Internal [] (element_count: Int, worker_count: Any) -> [Bool] RAISES IO
        = start_workers(element_count as usize, worker_count)?;
    /// Returns the next index that this worker must compute, or -1.
    WorkerTakeIndex: Internal [] () -> [Int] IO = with_worker(|it| it.take_index().map_or(-1, |index| index as i64));
    /// Sends one result for each index that this worker has taken, and exits.
    WorkerFinish: Internal [] (results: Array) -> [Never] READS_CONTENT IO = finish_worker(results);
    /// Sends the error of the index that this worker has taken last, and exits.
    WorkerFail: Internal [] (caught: Native<Exception>) -> [Never] READS_CONTENT IO
        = with_worker(|worker| fail_worker(worker, worker.get_current_index(), caught));
    /// Waits for the workers, and appends their results in order.
    WorkersCollect: Internal [] (results: Array) -> [Null] RAISES WRITES_CONTENT IO = collect_results(results)?;
}

fn with_worker<T>(action: impl FnOnce(&mut Worker) -> T) -> T {
    action(
        get_extension::<Workers>()
            .own
            .borrow_mut()
            .as_mut()
            .expect("only a worker runs this part of the prelude"),
    )
}

fn start_workers(element_count: usize, worker_count: &Val) -> RuntimeResult<bool> {
    let worker_count = match worker_count.as_int() {
        Some(count @ 1..) => (count as usize).min(MAX_WORKER_COUNT).min(element_count),
        Some(count) => {
            return Err(raise_error(
                ErrorKind::ValueError,
                format!("`worker_count` must be 1 or more, not {count}"),
            ));
        }
        None => {
            return Err(raise_with_type_name(
                "`worker_count` must be an Integer, not ",
                worker_count,
            ));
        }
    };
    let role = Pool::start(element_count, worker_count);
    let workers = get_extension::<Workers>();
    Ok(
        match role.map_err(|error| raise_io_error("start the workers of `parallelMap`", &error))? {
            Role::Parent(pool) => workers.pool.replace(Some(pool)).is_some(),
            Role::Worker(worker) => {
                workers.own.replace(Some(worker));
                true
            }
        },
    )
}

fn finish_worker(results: &Array) {
    with_worker(|worker| match transfer::encode_results(results, worker.get_taken_ranges()) {
        Ok(message) => worker.send_and_exit(&message),
        Err(position) => {
            let index = worker.get_taken_ranges().iter().cloned().flatten().nth(position);
            fail_worker(worker, index.unwrap_or(0), &error::take_exception());
        }
    });
}

fn fail_worker(worker: &mut Worker, index: usize, exception: &Exception) {
    worker.stop_others_at(index);
    let message = transfer::encode_failure(index, exception).or_else(|PendingException| {
        let replacement =
            Exception::from_parts(error::take_exception().value, exception.get_trace());
        transfer::encode_failure(index, &replacement)
    });
    worker.send_and_exit(&message.expect("an ErrorBox can be copied"))
}

fn collect_results(results: &Array) -> RuntimeResult<()> {
    let pool = get_extension::<Workers>().pool.take().expect("the prelude has started the workers");
    let messages =
        pool.wait_for_messages().map_err(|error| raise_io_error("finish `parallelMap`", &error))?;
    let mut messages: Vec<Message> = messages.iter().map(|bytes| Message::parse(bytes)).collect();
    messages.sort_by_key(|message| message.get_failed_index().unwrap_or(usize::MAX));
    let mut chunks = Vec::new();
    for message in messages {
        // SAFETY: a fork of this process has encoded it.
        match unsafe { message.decode() } {
            Outcome::Failure(exception) => return Err(error::rethrow_exception(exception)),
            Outcome::Results(ranges, values) => {
                let mut values = values.into_iter();
                chunks.extend(
                    ranges
                        .into_iter()
                        .map(|it| (it.start, Vec::from_iter(values.by_ref().take(it.len())))),
                );
            }
        }
    }
    chunks.sort_unstable_by_key(|chunk| chunk.0);
    chunks.into_iter().for_each(|chunk| results.extend(chunk.1));
    Ok(())
}
