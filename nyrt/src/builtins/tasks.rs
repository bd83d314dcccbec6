//! FutureBox, and the operations behind `nowait`, `co` and `sync box`.

use super::clock::convert_milliseconds;
use super::prelude::*;
use crate::error::{Exception, raise_with_type_name};
use crate::future::{Future, FutureStatus};
use crate::hooks;
use crate::task::get_scheduler;

entries! {
    /// A future that has already finished with the value.
    FutureNew: Constructor("FutureBox") [] (value: Stored)
        -> [Container(ClassId::FUTURE, &[Arg(0)])] FRESH = Future::new(FutureStatus::Ready, value);
    /// Waits as `await` does, then returns the value or raises the error.
    Await: Method(FUTURE) ["get"] (future: Native<Future>) -> [ContentOf(0)] RAISES IO SUSPENDS
        = match future.get_value().filter(|_| future.links.borrow().is_none()) {
            Some(value) => value,
            None => get_scheduler().await_future(future)?,
        };
    /// Whether it has finished, with a value or an error, or has been cancelled.
    FutureReady: Method(FUTURE) ["ready"] (future: Native<Future>) -> [Bool] IO = !future.is_pending();
    /// [Cancels](concurrency.md#cancellation) it, unless it has finished.
    FutureCancel: Method(FUTURE) ["cancel"] (future: Native<Future>) -> [Null] IO
        = get_scheduler().cancel_future(&Owned::from(future.retain()));
    /// A future of the same outcome. If the time passes first, it cancels this one and fails with
    /// TimeoutError.
    FutureTimeout: Method(FUTURE) ["timeout"] (future: Native<Future>, milliseconds: Number)
        -> [Container(ClassId::FUTURE, &[ContentOf(0)])] IO
        = get_scheduler().create_timeout(future, convert_milliseconds(milliseconds));
    /// A future of the array of their values, or of the first error.
    FutureAll: Global ["FutureBox.all"] (futures: Array)
        -> [Container(ClassId::FUTURE, &[Container(ClassId::ARRAY, &[NestedContentOf(0)])])]
        RAISES READS_CONTENT IO = get_scheduler().create_all(&*copy_futures("FutureBox.all", futures)?);
    /// A future of the first outcome, which cancels the other futures. An empty array raises ValueError.
    FutureRace: Global ["FutureBox.race"] (futures: Array)
        -> [Container(ClassId::FUTURE, &[NestedContentOf(0)])] RAISES READS_CONTENT IO = {
            if futures.is_empty() {
                return Err(raise_error(ErrorKind::ValueError, "`FutureBox.race` needs at least one future"));
            }
            get_scheduler().create_race(&*copy_futures("FutureBox.race", futures)?)
        };
    /// A future that finishes with null after this time.
    FutureDelay: Global ["env.future.delay"] (milliseconds: Number)
        -> [Container(ClassId::FUTURE, &[Null])] IO FRESH
        = get_scheduler().create_delay(convert_milliseconds(milliseconds));

    /// The future for `TaskStart`.
    TaskNewFuture: Internal [] () -> [Container(ClassId::FUTURE, &[])] FRESH
        = Future::new(FutureStatus::Pending, Owned::NULL);
    /// Runs `body(null)` as a task, up to its first wait. `location` is the index of the frame that a
    /// later error gets.
    TaskStart: Internal [] (future: Native<Future>, body: Callback, location: Int)
        -> [Null] RAISES IO SUSPENDS = {
            let body = body.retain();
            let run_body = move || hooks::call_function(&body, &Owned::NULL).map(drop);
            get_scheduler().start_task(future, location as u32, run_body)?
        };
    /// The optimiser replaces it by false for a task that cannot wait, which it then calls directly.
    TaskMayWait: Internal [] () -> [Bool] = true;
    /// Finishes the future of a task that was called directly.
    TaskMarkReady: Internal [] (future: Native<Future>) -> [Null] IO = future.status.set(FutureStatus::Ready);
    /// Stores the result of the running task, whose future this is.
    TaskSetResult: Internal [] (future: Native<Future>, value: Stored) -> [Null] IO
        = drop(future.outcome.replace(value));

    /// Starts a `co`.
    ScopeEnter: Internal [] () -> [Null] IO = _ = get_scheduler().enter_scope();
    /// Ends a `co` normally.
    ScopeExit: Internal [] () -> [Null] RAISES IO SUSPENDS = get_scheduler().exit_scope(None)?;
    /// Ends a `co` because of an error.
    ScopeAbort: Internal [] (caught: Native<Exception>) -> [Never] RAISES IO SUSPENDS
        = get_scheduler().exit_scope(Some(Exception::clone(caught)))?;
    /// Starts a method of a sync box: a wait raises StateError until the matching `nyash.sync.exit`.
    SyncEnter: Global ["nyash.sync.enter"] () -> [Null] IO = get_scheduler().enter_sync_method();
    /// Starts a lazy initialiser: until the matching `nyash.setup.exit`, only the tasks that it starts run.
    SetupEnter: Global ["nyash.setup.enter"] () -> [Null] IO = get_scheduler().enter_setup();
    /// Ends a lazy initialiser.
    SetupExit: Global ["nyash.setup.exit"] () -> [Null] IO = _ = get_scheduler().exit_setup();
    /// Ends a method of a sync box.
    SyncExit: Global ["nyash.sync.exit"] () -> [Null] IO = get_scheduler().exit_sync_method();
}

fn copy_futures(function_name: &str, futures: &Array) -> RuntimeResult<Strong<Array>> {
    if let Some(other) = futures.iter().find(|it| it.class() != ClassId::FUTURE) {
        let prefix = format!("`{function_name}` needs an array of futures, but it holds ");
        return Err(raise_with_type_name(&prefix, &other));
    }
    Ok(Array::from_elements(futures.iter()))
}
