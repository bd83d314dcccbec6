//! Handlers, and the dispatch from one to the next.
//!
//! A handler ends by calling the next one, with the machine's registers as the arguments. An
//! optimising build compiles that tail call to a jump, but Rust does not guarantee it, so
//! correctness does not depend on it. Invariant: every taken jump, call and return reads the native
//! stack pointer, and returns to [`run_dispatch_loop`] if the stack has grown by
//! [`MAX_DISPATCH_STACK_BYTES`]; and bytecode has such a jump at least every
//! [`MAX_STRAIGHT_LINE_INSTRUCTIONS`] instructions. Native stack use is therefore bounded in any
//! build.

use std::hint::cold_path;
use std::marker::PhantomData;

use super::unwind::find_error_handler;
use super::vm::Vm;
use super::{ControlTransfer, Fp, Handler, Machine, Pc};

/// The maximum number of consecutive instructions without a taken jump.
pub const MAX_STRAIGHT_LINE_INSTRUCTIONS: usize = 96;
/// The native stack that a chain of handlers may use before it returns to the dispatch loop.
const MAX_DISPATCH_STACK_BYTES: usize = if cfg!(debug_assertions) { 0 } else { 1024 };

/// The semantics of an opcode.
pub trait Execute {
    /// The number of its variants.
    const VARIANT_COUNT: u8;

    /// Executes the instruction at `m.pc`, and on success advances `m.pc` past it.
    ///
    /// # Safety
    /// As for [`Handler`].
    unsafe fn execute(m: &mut Machine, variant: u8) -> Result<(), ControlTransfer>;
}

/// The instructions that one handler executes.
pub trait Sequence {
    /// # Safety
    /// As for [`Handler`].
    unsafe fn run_instructions(m: Machine);
}

/// The end of a sequence.
pub struct DispatchNext;

impl Sequence for DispatchNext {
    #[inline(always)]
    unsafe fn run_instructions(m: Machine) {
        // SAFETY: every instruction starts with its handler.
        unsafe { m.tail_call(m.pc.cast::<Handler>().read_unaligned()) }
    }
}

/// One variant of an opcode, then `Rest`.
pub struct SequenceStep<Op, const VARIANT: u8, Rest>(PhantomData<(Op, Rest)>);

impl<Op: Execute, const VARIANT: u8, Rest: Sequence> Sequence for SequenceStep<Op, VARIANT, Rest> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run_instructions(mut m: Machine) {
        // SAFETY: guaranteed by the caller holds for each instruction that control reaches.
        unsafe {
            match m.execute_and_count::<Op>(VARIANT) {
                Ok(()) => Rest::run_instructions(m),
                Err(ControlTransfer::SlowPath) => m.tail_call(slow_path_handler::<Op, VARIANT>),
                Err(transfer) => m.transfer_control(transfer),
            }
        }
    }
}

/// The [`Handler`] of a sequence.
///
/// # Safety
/// As for [`Handler`].
pub unsafe fn run_sequence<S: Sequence>(pc: Pc, fp: Fp, vm: &Vm, word: u64, float: f64) {
    // SAFETY: guaranteed by the caller.
    unsafe { S::run_instructions(Machine::new(pc, fp, vm, word, float)) }
}

/// Re-executes an instruction with its slow paths enabled. Keeping them out of the fast-path
/// handler means that it saves no processor registers.
#[cold]
#[inline(never)]
unsafe fn slow_path_handler<Op: Execute, const VARIANT: u8>(
    pc: Pc,
    fp: Fp,
    vm: &Vm,
    word: u64,
    float: f64,
) {
    let mut m = Machine { is_slow_path: true, ..Machine::new(pc, fp, vm, word, float) };
    // SAFETY: only the instruction's fast-path handler calls this, before any side effect.
    unsafe {
        match Op::execute(&mut m, VARIANT) {
            Ok(()) => DispatchNext::run_instructions(m),
            Err(transfer) => m.transfer_control(transfer),
        }
    }
}

/// Returns the unfused handler for `variant` of `Op`.
pub fn select_handler<Op: Execute>(variant: u8) -> Handler {
    macro_rules! match_variant {
        ($($variant:literal)*) => {
            const { assert!(Op::VARIANT_COUNT as usize <= [$($variant),*].len()) };
            $(if const { $variant < Op::VARIANT_COUNT } {
                if variant == $variant {
                    return run_sequence::<SequenceStep<Op, $variant, DispatchNext>>;
                }
            })*
        };
    }
    match_variant!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17);
    unreachable!("variant {variant} is out of range for its opcode")
}

impl Machine<'_> {
    #[inline(always)]
    unsafe fn execute_and_count<Op: Execute>(
        &mut self,
        variant: u8,
    ) -> Result<(), ControlTransfer> {
        let counters = self.pc.cast_mut().wrapping_add(2);
        // SAFETY: guaranteed by the caller. When profiling, two counters follow the handler.
        unsafe {
            let outcome = Op::execute(self, variant);
            if cfg!(feature = "profile") {
                let jumped =
                    matches!(outcome, Err(ControlTransfer::Jump | ControlTransfer::JumpTo(_)));
                let counter = counters.add(usize::from(jumped));
                *counter = (*counter).saturating_add(1);
            }
            outcome
        }
    }

    #[inline(always)]
    unsafe fn tail_call(self, handler: Handler) {
        // SAFETY: guaranteed by the caller.
        unsafe { handler(self.pc, self.fp, self.vm, self.word_accumulator, self.float_accumulator) }
    }

    #[inline(always)]
    unsafe fn transfer_control(self, transfer: ControlTransfer) {
        // SAFETY: a jump leaves `pc` at an instruction, and a raise at the one that raised.
        unsafe {
            match transfer {
                ControlTransfer::Jump | ControlTransfer::JumpTo(_)
                    if read_stack_pointer() < self.vm.dispatch_stack_limit.get() =>
                {
                    cold_path();
                    self.tail_call(suspend_dispatch)
                }
                ControlTransfer::Jump | ControlTransfer::SlowPath => {
                    DispatchNext::run_instructions(self)
                }
                ControlTransfer::JumpTo(handler) => self.tail_call(handler),
                ControlTransfer::Raise => self.tail_call(unwind_to_handler),
                ControlTransfer::Halt => {}
            }
        }
    }
}

#[cold]
#[inline(never)]
fn suspend_dispatch(pc: Pc, fp: Fp, vm: &Vm, word: u64, float: f64) {
    vm.suspended.set(Some((pc, fp, word, float)));
}

#[cold]
#[inline(never)]
unsafe fn unwind_to_handler(pc: Pc, fp: Fp, vm: &Vm, word: u64, float: f64) {
    // SAFETY: guaranteed by the caller.
    let (pc, fp) = unsafe { find_error_handler(vm, pc, fp) };
    suspend_dispatch(pc, fp, vm, word, float)
}

/// Runs from `pc` until an instruction halts.
///
/// # Safety
/// As for [`Handler`].
pub unsafe fn run_dispatch_loop(vm: &Vm, pc: Pc, fp: Fp) {
    let outer_limit = vm
        .dispatch_stack_limit
        .replace(read_stack_pointer().wrapping_sub(MAX_DISPATCH_STACK_BYTES + 1));
    suspend_dispatch(pc, fp, vm, 0, 0.0);
    while let Some((pc, fp, word, float)) = vm.suspended.take() {
        // SAFETY: these are the caller's registers, or those that a handler saved.
        unsafe { DispatchNext::run_instructions(Machine::new(pc, fp, vm, word, float)) };
    }
    vm.dispatch_stack_limit.set(outer_limit);
}

/// Returns the native stack pointer, or 0 on other architectures, where every jump then suspends.
#[inline(always)]
fn read_stack_pointer() -> usize {
    let pointer;
    cfg_select! {
        target_arch = "x86_64" => {
            // SAFETY: this only copies a processor register.
            unsafe {
                std::arch::asm!(
                    "mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)
                );
            }
        }
        target_arch = "aarch64" => {
            // SAFETY: this only copies a processor register.
            unsafe {
                std::arch::asm!(
                    "mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags)
                );
            }
        }
        _ => {
            pointer = 0;
        }
    }
    pointer
}
