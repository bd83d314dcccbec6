//! The register machine that executes bytecode.

mod code_cache;
mod dispatch;
mod frame;
mod host_call;
mod opcode;
pub mod operand;
mod stack;
mod tasks;
mod tier;
mod unwind;
mod vm;

use std::hint::cold_path;

use nyrt::layout::{TAG_RAISED, Value};

pub use code_cache::{Bytecode, CodeCache, ErrorEdge, LoopMap};
pub use dispatch::{
    DispatchNext, Execute, MAX_STRAIGHT_LINE_INSTRUCTIONS, SequenceStep, run_sequence,
    select_handler,
};
pub use frame::{CallSite, FrameHeader};
pub use opcode::Opcode;
pub use stack::{OutOfMemoryError, Stack};
pub use tier::{Counter, Tier, TierOutcome};
pub use vm::Vm;

use crate::format::CodeUnit;

/// The address of an instruction.
pub type Pc = *const CodeUnit;
/// The address of a frame's first register.
pub type Fp = *mut u64;

/// Executes the instruction at `Pc`, given the word and float accumulators.
///
/// # Safety
/// That instruction was encoded for this handler, and `Fp` is a frame of its function.
pub type Handler = unsafe fn(Pc, Fp, &Vm, u64, f64);

/// The state that handlers pass to each other in processor registers.
#[derive(Clone, Copy)]
pub struct Machine<'a> {
    /// The current instruction.
    pub pc: Pc,
    pub fp: Fp,
    pub vm: &'a Vm,
    pub word_accumulator: u64,
    pub float_accumulator: f64,
    is_slow_path: bool,
}

/// The reason that an instruction does not fall through to the next.
pub enum ControlTransfer {
    /// The instruction has set `pc`.
    Jump,
    /// The instruction has set `pc`, and this is the target's handler.
    JumpTo(Handler),
    /// The instruction has had no side effect, and must be re-executed with slow paths enabled.
    SlowPath,
    /// An error is pending.
    Raise,
    Halt,
}

impl<'a> Machine<'a> {
    #[inline(always)]
    pub fn new(pc: Pc, fp: Fp, vm: &'a Vm, word: u64, float: f64) -> Self {
        Self { pc, fp, vm, word_accumulator: word, float_accumulator: float, is_slow_path: false }
    }

    #[inline(always)]
    pub fn register_pointer(&self, offset: CodeUnit) -> *mut u64 {
        self.fp.wrapping_byte_add(offset as usize)
    }

    #[inline(always)]
    pub fn jump<T>(&mut self, target: Pc) -> Result<T, ControlTransfer> {
        self.pc = target;
        Err(ControlTransfer::Jump)
    }

    #[inline(always)]
    pub fn jump_if(&mut self, condition: bool, target: Pc) -> Result<(), ControlTransfer> {
        if condition { self.jump(target) } else { Ok(()) }
    }

    /// Starts a slow path. The instruction must not have had any side effect yet.
    #[inline(always)]
    pub fn enter_slow_path(&self) -> Result<(), ControlTransfer> {
        cold_path();
        if self.is_slow_path { Ok(()) } else { Err(ControlTransfer::SlowPath) }
    }

    /// Raises the error template `error_id` for `value`, as a slow path.
    ///
    /// # Safety
    /// `value` is live.
    #[inline(always)]
    pub unsafe fn raise_error<T>(&self, error_id: u32, value: Value) -> Result<T, ControlTransfer> {
        self.enter_slow_path()?;
        // SAFETY: guaranteed by the caller.
        unsafe { nyrt::abi::ny_fault(error_id, value) };
        Err(ControlTransfer::Raise)
    }

    /// Calls a built-in.
    ///
    /// # Safety
    /// `entry` is the built-in's address, and `words` match its signature.
    #[inline(always)]
    pub unsafe fn call_builtin<const N: usize>(
        &self,
        entry: *const (),
        words: [u64; N],
    ) -> Result<Value, ControlTransfer> {
        macro_rules! call {
            ($($word:ident)*) => {
                std::mem::transmute::<*const (), unsafe extern "C" fn($($word: u64),*) -> Value>(
                    entry,
                )($($word),*)
            };
        }
        self.vm.innermost_frame.set(self.fp);
        // SAFETY: guaranteed by the caller.
        let result = unsafe {
            match words[..] {
                [] => call!(),
                [a] => call!(a),
                [a, b] => call!(a b),
                [a, b, c] => call!(a b c),
                [a, b, c, d] => call!(a b c d),
                [a, b, c, d, e] => call!(a b c d e),
                [a, b, c, d, e, f, ..] => call!(a b c d e f),
            }
        };
        if result.tag == TAG_RAISED {
            cold_path();
            return Err(ControlTransfer::Raise);
        }
        Ok(result)
    }
}
