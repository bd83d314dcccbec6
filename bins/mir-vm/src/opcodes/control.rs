//! Moves, jumps and calls.

use std::hint::{cold_path, select_unpredictable};

use ny_lir::FuncId;

use super::prelude::*;
use crate::format::{CodeUnit, HEADER_UNITS};
use crate::machine::{CallSite, Counter, FrameHeader, Handler, Pc, TierOutcome};

/// The encoding of a `Case` instruction. It is never executed, so its header holds its target's
/// handler, and a mispredicted switch is detected one load earlier.
#[repr(C, packed(4))]
struct CaseEntry {
    handler: Handler,
    counters: [CodeUnit; HEADER_UNITS - 2],
    key: i64,
    target: Pc,
}

const _: () = assert!(size_of::<CaseEntry>() == Case::PARAMS.unit_count(0) * size_of::<CodeUnit>());

#[inline(always)]
unsafe fn jump_to_case(m: &mut Machine, cases: Pc, index: usize) -> Result<(), ControlTransfer> {
    // SAFETY: the caller guarantees that `index` is in the case table.
    let case = unsafe { &*cases.cast::<CaseEntry>().add(index) };
    m.pc = case.target;
    Err(ControlTransfer::JumpTo(case.handler))
}

#[inline(always)]
unsafe fn return_to_caller(
    m: &mut Machine,
    payload: u64,
    tag: Option<u64>,
) -> Result<(), ControlTransfer> {
    // SAFETY: a call pushed this frame, and its call site names the result registers.
    unsafe {
        let FrameHeader { call, caller, .. } = *FrameHeader::of(m.fp);
        (m.fp, m.word_accumulator) = (caller, payload);
        *m.register_pointer((*call).payload) = payload;
        if let Some(tag) = tag {
            *m.register_pointer((*call).tag) = tag;
        }
        m.jump(call.add(1).cast())
    }
}

/// Declares jumps that compare two numbers, in pairs that negate each other.
macro_rules! declare_jumps {
    ($word:ty: $(
        $name:ident swapped $swapped:ident,
        $negated:ident swapped $negated_swapped:ident = $test:ident;
    )*) => {
        opcodes! { m; $(
            $name(a: RegOrAcc<$word>, b: AnyMode<$word>, target: Target) -> (),
            swapped: $swapped, negated: $negated {
                m.jump_if(a.$test(&b), target)
            }
            $negated(a: RegOrAcc<$word>, b: AnyMode<$word>, target: Target) -> (),
            swapped: $negated_swapped, negated: $name {
                m.jump_if(!a.$test(&b), target)
            }
        )*}
    };
}

declare_jumps! { i64:
    JumpEq swapped JumpEq, JumpNe swapped JumpNe = eq;
    JumpLt swapped JumpGt, JumpGe swapped JumpLe = lt;
    JumpGt swapped JumpLt, JumpLe swapped JumpGe = gt;
}

declare_jumps! { f64:
    FloatEq swapped FloatEq, FloatNe swapped FloatNe = eq;
    FloatLt swapped FloatGt, FloatNotLt swapped FloatNotGt = lt;
    FloatGt swapped FloatLt, FloatNotGt swapped FloatNotLt = gt;
    FloatLe swapped FloatGe, FloatNotLe swapped FloatNotGe = le;
    FloatGe swapped FloatLe, FloatNotGe swapped FloatNotLe = ge;
}

/// Declares branchless selects between two words.
macro_rules! declare_selects {
    ($($name:ident swapped $swapped:ident = $test:ident;)*) => {
        opcodes! { m; $(
            $name(
                a: RegOrAcc<i64>, b: AnyMode<i64>, if_true: RegOrImm<u64>, if_false: RegOrImm<u64>
            ) -> Out<u64>, swapped: $swapped, is_pure: true {
                Ok(select_unpredictable(a.$test(&b), if_true, if_false))
            }
        )*}
    };
}

declare_selects! {
    ChooseEq swapped ChooseEq = eq;
    ChooseLt swapped ChooseGt = lt;
    ChooseGt swapped ChooseLt = gt;
}

opcodes! { m;
    Nop() -> () { Ok(()) }
    Move(value: AnyMode<u64>) -> OutReg, is_pure: true { Ok(value) }
    Jump(target: Target) -> () { m.jump(target) }

    /// Jumps to case `value - low` of the `count` that follow, or to the default case after them.
    Switch(value: RegOrAcc<u64>, low: Imm64<u64>, count: Imm32, cases: InputsEnd) -> () {
        let mut index = value.wrapping_sub(low);
        if index > count.into() {
            cold_path();
            index = count.into();
        }
        jump_to_case(m, cases, index as usize)
    }
    /// Binary-searches the `count` sorted cases that follow for `value`. The default case is last.
    Search(value: RegOrAcc<i64>, count: Imm32, cases: InputsEnd) -> () {
        let sorted = std::slice::from_raw_parts(cases.cast::<CaseEntry>(), count as usize);
        let found = sorted.binary_search_by_key(&value, |case| case.key);
        jump_to_case(m, cases, found.unwrap_or(sorted.len()))
    }
    Case(_key: Imm64<i64>, _target: Target) -> () { panic_unreachable() }

    /// Pushes a frame at byte offset `frame`, where the arguments already are. `entry` is the
    /// callee's second instruction; its first is executed only on a nearly full stack.
    Call(frame: Imm32, _callee: Imm32, entry: Imm64<Pc>) -> CallResult {
        let (mut entry, frame) = (entry, m.register_pointer(frame));
        if frame > m.vm.stack.limit.get() {
            m.enter_slow_path()?;
            entry = entry.sub(HEADER_UNITS);
        }
        *FrameHeader::of(frame) = FrameHeader::new(m.pc.cast_mut().cast(), m.fp);
        m.fp = frame;
        m.jump(entry)
    }
    /// The stub for an unlinked callee: compiles it if necessary, and patches the call site.
    Resolve() -> () {
        let call: *mut CallSite = (*FrameHeader::of(m.fp)).call;
        let entry = m.vm.code_cache.borrow_mut().get_or_compile(FuncId((*call).callee));
        (*call).entry = entry.add(HEADER_UNITS);
        m.jump(entry)
    }
    CheckStack() -> () {
        // A recursion through compiled code also uses the native stack.
        if m.vm.stack.ensure_capacity(m.fp) && !abi::is_stack_limit_exceeded() {
            Ok(())
        } else {
            abi::ny_stack_overflow();
            Err(ControlTransfer::Raise)
        }
    }
    /// Counts an execution of a function or loop, and offers it to the next tier at zero. The
    /// operands are a [`Counter`].
    Count(countdown: Imm32, _function: Imm32, _site_index: Imm32) -> () {
        let counter = m.pc.add(HEADER_UNITS).cast_mut().cast::<Counter>();
        if let Some(countdown) = countdown.checked_sub(1) {
            (*counter).countdown = countdown;
            Ok(())
        } else {
            m.enter_slow_path()?;
            match m.vm.tier.as_ref().map(|tier| tier.on_counter_expired(m.vm, counter, m.fp)) {
                None | Some(TierOutcome::Continue) => Ok(()),
                Some(TierOutcome::Finished(Value { tag: TAG_RAISED, .. })) => Err(ControlTransfer::Raise),
                Some(TierOutcome::Finished(result)) => return_to_caller(m, result.payload, Some(result.tag)),
                Some(TierOutcome::Resume(header)) => m.jump(header),
            }
        }
    }
    /// Keeps `_word` in a register for the preceding `Count`. It is never encoded.
    KeepLive(_word: Reg<u64>) -> () { panic_unreachable() }
    Return(value: AnyMode<u64>) -> () { return_to_caller(m, value, None) }
    ReturnDyn(payload: AnyMode<u64>, tag: RegOrImm<u64>) -> () {
        return_to_caller(m, payload, Some(tag))
    }
    /// Propagates the pending error to the caller.
    Unwind() -> () { Err(ControlTransfer::Raise) }
    Fail(error_id: Imm32, value: Dyn) -> () { m.raise_error(error_id, value) }
    Unreachable() -> () { panic_unreachable() }
    /// Returns to Rust.
    Halt() -> () { Err(ControlTransfer::Halt) }
}

fn panic_unreachable() -> Result<(), ControlTransfer> {
    unreachable!("control reached code that the optimiser proved unreachable")
}
