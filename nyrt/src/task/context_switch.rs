//! Saves and restores the processor's state. A *context* is the address, on its own stack, of the
//! state that a suspended call has saved.

pub type Context = usize;

/// Runs on a new stack, and returns the context to resume when it is done.
pub type Entry = unsafe extern "C" fn(argument: *mut ()) -> Context;

cfg_select! {
    all(target_arch = "x86_64", not(feature = "portable-tasks")) => {
        /// The number of bytes below a context that are in use.
        pub const BYTES_BELOW_CONTEXT: usize = 0;

        macro_rules! save_context_and_run {
            ($($instruction:literal),*) => {
                std::arch::naked_asm!(
                    ".cfi_startproc", ".cfi_undefined rip",
                    "push rbp", "push rbx", "push r12", "push r13", "push r14", "push r15",
                    "mov [rdi], rsp",
                    $($instruction,)*
                    "pop r15", "pop r14", "pop r13", "pop r12", "pop rbx", "pop rbp",
                    "ret", ".cfi_endproc",
                )
            };
        }

        /// Writes the current context to `saved`, and resumes `target`.
        ///
        /// # Safety
        /// `target` has not been resumed yet, and its frames are at their original addresses.
        #[unsafe(naked)]
        pub unsafe extern "C" fn switch_context(saved: *mut Context, target: Context) {
            save_context_and_run!("mov rsp, rsi")
        }

        /// Writes the current context to `saved`, and calls `entry(argument)` on the stack below `top`.
        ///
        /// # Safety
        /// The stack is unused and `top` is a multiple of 16. The result of `entry` is as for
        /// [`switch_context`].
        #[unsafe(naked)]
        pub unsafe extern "C" fn call_on_stack(
            saved: *mut Context,
            top: usize,
            entry: Entry,
            argument: *mut (),
        ) {
            save_context_and_run!(
                "mov rsp, rsi", "mov rdi, rcx", "xor ebp, ebp", "call rdx", "mov rsp, rax"
            )
        }
    }
    _ => {
        use std::cell::Cell;
        use std::mem::MaybeUninit;

        /// The number of bytes below a context that may be in use: the rest of the saving frame.
        pub const BYTES_BELOW_CONTEXT: usize = size_of::<libc::ucontext_t>() + 1024;
        /// `makecontext` uses the size of a stack only to find its top.
        const NOMINAL_STACK_SIZE: usize = 4096;

        thread_local! {
            static PENDING_CALL: Cell<Option<(Entry, *mut ())>> = const { Cell::new(None) };
        }

        /// Writes the current context to `saved`, and resumes `target`.
        ///
        /// # Safety
        /// `target` has not been resumed yet, and its frames are at their original addresses.
        #[inline(never)]
        pub unsafe fn switch_context(saved: *mut Context, target: Context) {
            let mut context = MaybeUninit::<libc::ucontext_t>::zeroed();
            // SAFETY: guaranteed by the caller. `context` lives until it is resumed.
            unsafe {
                *saved = context.as_mut_ptr() as usize;
                libc::swapcontext(context.as_mut_ptr(), target as *const _);
            }
        }

        /// Writes the current context to `saved`, and calls `entry(argument)` on the stack below `top`.
        ///
        /// # Safety
        /// The stack is unused and `top` is a multiple of 16. The result of `entry` is as for
        /// [`switch_context`].
        pub unsafe fn call_on_stack(saved: *mut Context, top: usize, entry: Entry, argument: *mut ()) {
            extern "C" fn run_pending_call() {
                let (entry, argument) = PENDING_CALL.take().expect("`call_on_stack` has set it");
                // SAFETY: guaranteed by the caller of `call_on_stack`.
                unsafe { libc::setcontext(entry(argument) as *const _) };
            }
            PENDING_CALL.set(Some((entry, argument)));
            let mut context = MaybeUninit::<libc::ucontext_t>::zeroed();
            let context = context.as_mut_ptr();
            // SAFETY: guaranteed by the caller. `context` is not used after the switch to it.
            unsafe {
                libc::getcontext(context);
                (*context).uc_stack.ss_sp = (top - NOMINAL_STACK_SIZE) as *mut _;
                (*context).uc_stack.ss_size = NOMINAL_STACK_SIZE;
                libc::makecontext(context, run_pending_call, 0);
                switch_context(saved, context as usize);
            }
        }
    }
}
