//! The part of the machine's state that belongs to one task. The runtime decides when to switch.

use std::cell::Cell;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;

use ny_lir::FuncId;
use nyrt::abi::InterpreterRegisters;

use super::frame::FrameHeader;
use super::host_call::HOST_CALLEE_REGISTER;
use super::{Fp, OutOfMemoryError, Vm};

impl Vm {
    #[inline]
    fn get_task_pointers(&self) -> [&Cell<Fp>; 5] {
        let stack = &self.stack;
        [
            &stack.base,
            &self.innermost_frame,
            &stack.limit,
            &stack.max_limit,
            &self.native_caller_end,
        ]
    }

    #[inline]
    pub fn save_task(&self) -> InterpreterRegisters {
        let mut registers = [self.dispatch_stack_limit.get(); _];
        for (register, pointer) in registers.iter_mut().zip(self.get_task_pointers()) {
            *register = pointer.get().expose_provenance();
        }
        registers
    }

    #[inline]
    pub fn restore_task(&self, &[ref addresses @ .., dispatch_stack_limit]: &InterpreterRegisters) {
        for (&address, pointer) in addresses.iter().zip(self.get_task_pointers()) {
            pointer.set(with_exposed_provenance_mut(address));
        }
        self.dispatch_stack_limit.set(dispatch_stack_limit);
    }

    /// Starts with no frames in the stack's region `index`.
    #[inline]
    pub fn start_task(&self, index: usize) -> Result<(), OutOfMemoryError> {
        self.stack.enter_region(index)?;
        self.innermost_frame.set(self.stack.base.get());
        self.native_caller_end.set(self.stack.base.get());
        Ok(())
    }

    /// Returns the addresses of the frames of a task that is inside a built-in.
    ///
    /// # Safety
    /// The registers are from [`Self::save_task`], and the task's frames have not been overwritten.
    pub unsafe fn find_task_frames(
        &self,
        &[base, innermost, ..]: &InterpreterRegisters,
    ) -> Range<usize> {
        if innermost == base {
            return base..base;
        }
        let frame: Fp = with_exposed_provenance_mut(innermost);
        // SAFETY: a call has pushed the frame, either from bytecode or over a host frame.
        let function = unsafe {
            let FrameHeader { call, caller, .. } = *FrameHeader::of(frame);
            if call == self.host_call {
                *caller.add(HOST_CALLEE_REGISTER) as u32
            } else {
                (*call).callee
            }
        };
        let code_cache = self.code_cache.borrow();
        let bytecode = code_cache.get_bytecode(FuncId(function)).expect("the function is running");
        base..frame.wrapping_add(bytecode.register_count as usize).addr()
    }
}
