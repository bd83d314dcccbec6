//! Calls from Rust and from compiled code into bytecode.
//!
//! Each call pushes a *host frame* below the callee's. Its first two registers receive the result, and
//! the third holds the callee's id.

use std::ops::Range;
use std::ptr::null_mut;

use ny_lir::FuncId;
use nyrt::abi;
use nyrt::layout::Value;

use super::Fp;
use super::dispatch::run_dispatch_loop;
use super::frame::FrameHeader;
use super::vm::Vm;
use crate::format::FRAME_HEADER_REGISTERS;

pub(super) const HOST_CALLEE_REGISTER: usize = 2;

impl Vm {
    /// Runs `function` above the innermost frame. The result's tag is `TAG_RAISED` if it raised,
    /// and is otherwise meaningful only if `function` returns a `Dyn`.
    ///
    /// # Safety
    /// `function` has one `Dyn` parameter for each of `arguments`, which are live.
    pub unsafe fn call_function(&self, function: FuncId, arguments: &[Value]) -> Value {
        let words = arguments.iter().flat_map(|value| [value.payload, value.tag]);
        // SAFETY: guaranteed by the caller. The stack has a margin above any checked frame.
        unsafe {
            let frame = self.push_host_frame(self.get_hook_caller());
            if !self.stack.ensure_capacity(frame) {
                return abi::ny_stack_overflow();
            }
            self.run_frame(function, frame, words)
        }
    }

    /// Like [`Self::call_function`], for a call from compiled code. The stack needs no check here: a
    /// recursive `function` checks it, and can then release the arguments that it owns.
    ///
    /// # Safety
    /// [`Self::with_native_caller`] is active, and `words` are the arguments of `function`.
    pub unsafe fn call_from_native(
        &self,
        function: FuncId,
        words: impl Iterator<Item = u64>,
    ) -> Value {
        let caller = self.innermost_frame.get()..self.native_caller_end.get();
        // SAFETY: guaranteed by the caller. The stack has a margin above any checked frame.
        unsafe { self.run_frame(function, self.push_host_frame(caller), words) }
    }

    /// Returns registers that include those of the frame that is calling a built-in.
    #[inline]
    pub fn get_hook_caller(&self) -> Range<Fp> {
        let caller = self.innermost_frame.get();
        if caller == self.stack.base.get() {
            return caller..caller;
        }
        caller..caller.wrapping_add(self.code_cache.borrow().max_register_count() as usize)
    }

    /// Calls `run_native`, which runs compiled code for the frame that occupies `caller`.
    #[inline]
    pub fn with_native_caller<T>(&self, caller: Range<Fp>, run_native: impl FnOnce() -> T) -> T {
        self.innermost_frame.set(caller.start);
        let outer_end = self.native_caller_end.replace(caller.end);
        let result = run_native();
        self.native_caller_end.set(outer_end);
        result
    }

    /// Writes a host frame above `caller`, and returns the frame for its callee.
    ///
    /// # Safety
    /// `caller` covers the innermost frame.
    unsafe fn push_host_frame(&self, caller: Range<Fp>) -> Fp {
        // SAFETY: the stack has a margin above any frame that has passed its stack check.
        unsafe {
            let host_frame = caller.end.add(FRAME_HEADER_REGISTERS as usize);
            let result = host_frame.cast::<Value>();
            let frame = host_frame.add(HOST_CALLEE_REGISTER + 1 + FRAME_HEADER_REGISTERS as usize);
            *FrameHeader::of(host_frame) = FrameHeader::new(null_mut(), caller.start);
            *FrameHeader::of(frame) = FrameHeader::new(self.host_call, host_frame);
            *result = Value::NULL;
            frame
        }
    }

    /// # Safety
    /// `frame` is from [`Self::push_host_frame`], and `words` are the arguments of `function`.
    unsafe fn run_frame(
        &self,
        function: FuncId,
        frame: Fp,
        words: impl Iterator<Item = u64>,
    ) -> Value {
        let entry = self.code_cache.borrow_mut().get_or_compile(function);
        // SAFETY: guaranteed by the caller.
        unsafe {
            let host_frame = (*FrameHeader::of(frame)).caller;
            *host_frame.add(HOST_CALLEE_REGISTER) = function.0.into();
            words.enumerate().for_each(|(index, word)| *frame.add(index) = word);
            run_dispatch_loop(self, entry, frame);
            self.innermost_frame.set((*FrameHeader::of(host_frame)).caller);
            *host_frame.cast()
        }
    }
}
