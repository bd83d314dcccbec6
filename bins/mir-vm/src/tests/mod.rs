//! The VM's unit tests. They build LIR directly, so that the optimiser cannot change their
//! coverage.

mod builder;
mod bytecode;
#[cfg(not(feature = "profile"))]
mod fixture;
#[cfg(not(feature = "profile"))]
mod fusions;
mod limits;
mod random;
mod reference;

use std::sync::{Mutex, PoisonError};

use ny_lir::{FuncId, Function, Program, VerifiedProgram};
use nyrt::Runtime;
use nyrt::layout::TAG_RAISED;

use crate::interpreter::Interpreter;
use crate::machine::Vm;
use crate::tiering::TierUp;

/// The first function is the entry.
fn build_program(functions: Vec<Function>) -> VerifiedProgram {
    let program = Program {
        metadata: Default::default(),
        functions: functions.into(),
        strings: Vec::new().into(),
        static_classes: Vec::new(),
        slots: Vec::new(),
        entry: FuncId(0),
        to_string_hook: None,
        callback_hook: None,
    };
    ny_lir::verify_program(program, ny_lir::VerifyLevel::Structure).unwrap()
}

/// Calls `body` with a new runtime. The lock serialises the tests, because only one can exist.
fn with_runtime<T>(body: impl FnOnce(&Runtime) -> T) -> T {
    static LOCK: Mutex<()> = Mutex::new(());
    let _guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    let runtime = Runtime::try_acquire().unwrap();
    body(&runtime)
}

fn with_vm<T>(functions: Vec<Function>, body: impl FnOnce(&Vm) -> T) -> T {
    with_tiers(functions, None, body)
}

fn with_tiers<T>(
    functions: Vec<Function>,
    tier_up: Option<TierUp>,
    body: impl FnOnce(&Vm) -> T,
) -> T {
    with_runtime(|runtime| {
        let interpreter = Interpreter::new(runtime, build_program(functions), tier_up).unwrap();
        interpreter.with_runtime(runtime, Vec::new(), body)
    })
}

fn dump_bytecode(program: VerifiedProgram) -> String {
    with_runtime(|runtime| crate::dump_bytecode(runtime, program))
}

/// Returns the Int result of the first function, or `None` if it raises.
fn run_entry_function(functions: Vec<Function>) -> Option<i64> {
    run_with_tiers(functions, None)
}

/// Like [`run_entry_function`]. The functions must not recurse without bound.
fn run_with_tiers(functions: Vec<Function>, tier_up: Option<TierUp>) -> Option<i64> {
    // SAFETY: the entry function has no parameters.
    let result = with_tiers(functions, tier_up, |vm| unsafe { vm.call_function(FuncId(0), &[]) });
    (result.tag != TAG_RAISED).then_some(result.payload.cast_signed())
}
