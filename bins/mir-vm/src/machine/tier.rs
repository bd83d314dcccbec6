//! The interface through which bytecode transfers control to a faster tier.

use nyrt::layout::Value;

use super::vm::Vm;
use super::{Fp, Pc};

/// The operands of a `Count` instruction.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Counter {
    /// The number of executions that remain before the instruction consults the [`Tier`].
    pub countdown: u32,
    pub function: u32,
    /// 0 for the start of the function, or 1 plus an index into its loop maps.
    pub site_index: u32,
}

pub enum TierOutcome {
    /// Nothing has run; the interpreter continues.
    Continue,
    /// The function has returned this, or raised an error that it does not handle.
    Finished(Value),
    /// The function continues at this loop header, whose inputs have been written.
    Resume(Pc),
}

pub trait Tier {
    /// Called when the countdown of `counter` is 0. It may set a new one.
    ///
    /// # Safety
    /// The instruction that contains `counter` is executing in the frame `fp` of `vm`.
    unsafe fn on_counter_expired(&self, vm: &Vm, counter: *mut Counter, fp: Fp) -> TierOutcome;
}
