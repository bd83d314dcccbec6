//! Runs several programs on one heap, as the REPL does.
//!
//! All of them run on one program stack, because the scheduler records that stack's bounds once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use ny_lir::VerifiedProgram;
use nyrt::layout::{ClassId, Header, TAG_RAISED};
use nyrt::{Runtime, abi};

use crate::codegen::ConstantAllocator;
use crate::interpreter::Interpreter;
use crate::machine::OutOfMemoryError;

/// Allocates each constant once for all programs, so that a static instance keeps its state.
struct SharedConstants<'r> {
    runtime: &'r Runtime,
    strings: RefCell<HashMap<Arc<str>, *mut Header>>,
    static_instances: RefCell<HashMap<ClassId, *mut Header>>,
}

impl ConstantAllocator for SharedConstants<'_> {
    fn allocate_string(&self, text: &Arc<str>) -> *mut Header {
        let allocate = || self.runtime.allocate_string(text);
        *self.strings.borrow_mut().entry(Arc::clone(text)).or_insert_with(allocate)
    }

    fn allocate_static_instance(&self, class: ClassId, size: usize) -> *mut Header {
        let allocate = || self.runtime.allocate_static_instance(class, size);
        *self.static_instances.borrow_mut().entry(class).or_insert_with(allocate)
    }
}

/// Interprets each of `programs` in turn, and returns the exit status. An uncaught error is reported
/// and ends only its own program, whereas `exit` ends the sequence. Each program must join its
/// tasks, and call `nyash.interrupt.loop` in each loop, so that no task outlives it.
///
/// # Safety
/// Each program accepts the objects of the earlier ones, as `mir_opt::compile_incremental` ensures
/// for one `HeapSchema`.
pub unsafe fn run_program_sequence(
    runtime: Runtime,
    programs: &mut dyn Iterator<Item = VerifiedProgram>,
) -> Result<u8, OutOfMemoryError> {
    let (strings, static_instances) = Default::default();
    let constants = SharedConstants { runtime: &runtime, strings, static_instances };
    let mut current = None;
    let run_all = || {
        for program in programs {
            let interpreter = current.insert(Interpreter::new(&constants, program, None)?);
            // SAFETY: guaranteed by the caller.
            unsafe { run_entry(&runtime, interpreter) };
        }
        // SAFETY: this thread holds the runtime, the hooks are active, and no program runs afterwards.
        let finish = |last: &Interpreter| last.with_hooks(|_, _| unsafe { abi::ny_finish(0) });
        Ok(current.as_ref().map_or(0, finish) as u8)
    };
    // SAFETY: the machine and `programs` are stored outside the program stack, so an early exit skips
    // no destructor of them.
    let result = unsafe { runtime.run_on_program_stack(run_all) };
    result.unwrap_or_else(|early_exit| Ok(early_exit.status))
}

/// # Safety
/// As for [`Runtime::replace_program`], and the program stack is active.
unsafe fn run_entry(runtime: &Runtime, interpreter: &Interpreter) {
    let program = &interpreter.program;
    // SAFETY: guaranteed by the caller. The entry function has no parameters.
    interpreter.with_hooks(|vm, hooks| unsafe {
        runtime.replace_program(Arc::clone(&program.metadata), hooks, &program.static_instances());
        let result = vm.call_function(program.entry, &[]);
        runtime.finish_entry_call(result.tag == TAG_RAISED);
    });
}
