//! Raising and catching errors, and the start and end of a program.

use super::prelude::*;
use crate::error::{self, Exception};
use crate::metadata::{Class, ClassKind};
use crate::object::ErrorBox;
use crate::{output, stack, state};

entries! {
    /// `throw value`.
    Throw: Internal [] (value: Escapes) -> [Never] RAISES IO = propagate_error(error::throw_value(value.retain()))?;
    /// Takes the pending error, with its call stack.
    Catch: Internal [] () -> [Object(ClassId::RAISED_ERROR)] IO = Native::new(error::take_exception());
    /// The value that was thrown.
    CaughtValue: Internal [] (caught: Native<Exception>) -> [Any] = caught.value.clone();
    /// Rethrows a caught error with its original call stack.
    Rethrow: Internal [] (caught: Native<Exception>) -> [Never] RAISES IO
        = propagate_error(error::rethrow_exception(Exception::clone(caught)))?;

    /// An error of this kind, whose text is the message.
    ErrorNew: Constructor("ErrorBox") [] (kind: Str, message: Text)
        -> [Object(ClassId::ERROR)] RAISES READS_CONTENT FRESH
        = error::new_error(kind.retain(), text::format_value(message)?);
    /// The kind, such as `TypeError`.
    ErrorGetKind: Method(ERROR) ["kind"] (error: Native<ErrorBox>) -> [Str] = error.kind.clone();
    /// The message.
    ErrorGetMessage: Method(ERROR) ["message"] (error: Native<ErrorBox>) -> [Str]
        = error.message.clone();

    /// Raises an error of kind Panic.
    Panic: Global ["panic"] (message: Text) -> [Never] RAISES READS_CONTENT IO = raise_panic(message)?;
    /// Raises Panic unless the condition is truthy.
    Assert: Global ["assert"] (condition: Any) -> [Null] RAISES IO
        = if !condition.is_truthy() { propagate_error(raise_error(ErrorKind::Panic, "assertion failed"))? };
    /// Raises Panic with the message unless the condition is truthy.
    AssertWith: Global ["assert"] (condition: Any, message: Text) -> [Null] RAISES READS_CONTENT IO
        = if !condition.is_truthy() { raise_panic(message)? };
    /// Flushes the output and exits with `status & 255`. No handlers run.
    Exit: Global ["exit"] (status: Int) -> [Never] IO = exit_program(status);

    /// The program's arguments, without its name.
    Args: Global ["env.args"] () -> [Container(ClassId::ARRAY, &[Str])] FRESH
        = Array::from_elements(state::get_state().arguments.borrow().iter().map(String::as_str));
    /// The exit status for the program's result. A `Result::Err` is written to standard error.
    ExitStatus: Internal [] (result: Text) -> [Int] RAISES READS_CONTENT IO = compute_exit_status(result)?;
}

fn propagate_error(raised: PendingException) -> RuntimeResult<()> {
    Err(raised)
}

fn raise_panic(message: &Val) -> RuntimeResult<()> {
    Err(raise_error(ErrorKind::Panic, text::format_value(message)?.as_str()))
}

fn exit_program(status: i64) {
    output::flush();
    stack::terminate_program(status as u8)
}

fn is_result_err(class: &Class) -> bool {
    matches!(class.kind, ClassKind::Variant { .. })
        && class.name == "Result::Err"
        && !class.slots.is_empty()
}

fn compute_exit_status(result: &Val) -> RuntimeResult<i64> {
    Ok(match result.view() {
        View::Int(status) => status & 255,
        View::Bool(status) => status.into(),
        View::Instance(instance) if is_result_err(instance.class()) => {
            super::console::print_error_line("Error: ", &Owned::from(instance.slot(0)))?;
            1
        }
        _ => 0,
    })
}
