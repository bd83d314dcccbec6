//! Calls from the runtime into user code.

use crate::error::{PendingException, RuntimeResult, raise_stack_overflow};
use crate::layout::{TAG_RAISED, Value};
use crate::stack;
use crate::state::{Hooks, get_program};
use crate::value::{Owned, Val};

pub fn call_to_text(instance: &Val) -> RuntimeResult<Owned> {
    // SAFETY: the hook borrows a live value.
    call_hook(|hooks| unsafe { (hooks.to_text)(instance.raw()) })
}

/// Calls the closure `function`, which a built-in has received as a `Callback`.
#[inline]
pub fn call_function(function: &Val, argument: &Val) -> RuntimeResult<Owned> {
    // SAFETY: the hook borrows live values.
    call_hook(|hooks| unsafe { (hooks.callback)(function.raw(), argument.raw()) })
}

#[inline]
fn call_hook(call: impl FnOnce(Hooks) -> Value) -> RuntimeResult<Owned> {
    if stack::is_limit_exceeded() {
        return Err(raise_stack_overflow());
    }
    let result = call(get_program().hooks.expect("user code runs only after `load_program`"));
    if result.tag == TAG_RAISED {
        return Err(PendingException);
    }
    // SAFETY: a hook returns an owned value.
    Ok(unsafe { Owned::from_raw(result) })
}
