//! The loaded program.

use crate::layout::{Header, Value};
use crate::metadata::ProgramMetadata;
use crate::pointer_map::PointerMap;
use std::ops::Range;
use std::sync::Arc;

/// The callbacks through which the runtime calls user code. Arguments are borrowed; the result is
/// owned, or `RAISED`.
#[derive(Clone, Copy)]
pub struct Hooks {
    /// Calls the text method of an instance whose class has `has_to_text`.
    pub to_text: unsafe extern "C" fn(instance: Value) -> Value,
    /// Calls a function that a built-in has received as a `Callback`.
    pub callback: unsafe extern "C" fn(function: Value, argument: Value) -> Value,
    /// `None` for native code, whose only state is on the native stack.
    pub interpreter: Option<&'static dyn InterpreterHooks>,
}

/// The state of an interpreter that belongs to one task.
pub type InterpreterRegisters = [usize; 6];

/// Lets the runtime switch the tasks of an interpreter, which has its own stack for each native one.
///
/// # Safety
/// `get_frame_range` returns memory that can be read and written, and that only the tasks of one
/// stack use.
pub unsafe trait InterpreterHooks {
    fn save_registers(&self, registers: &mut InterpreterRegisters);
    fn restore_registers(&self, registers: &InterpreterRegisters);
    /// Starts with no frames on the stack that goes with the native stack `index`, which is not 0.
    fn enter_stack(&self, index: usize);
    /// Returns the addresses of the frames of a suspended task, which are in place.
    fn get_frame_range(&self, registers: &InterpreterRegisters) -> Range<usize>;
    /// Waits until the interpreter's other threads are idle.
    fn prepare_fork(&self);
    /// Called in a forked process, which has no other thread and has no use for any existing stack.
    fn enter_forked_process(&self);
}

#[derive(Default)]
pub struct ProgramState {
    pub metadata: Arc<ProgramMetadata>,
    /// One for each of `metadata.classes`.
    pub(super) pointer_maps: Box<[PointerMap]>,
    /// `None` until a program is loaded.
    pub hooks: Option<Hooks>,
    /// The singleton instances of static boxes.
    pub static_instances: Box<[*mut Header]>,
    /// The metadata of replaced programs that a loaded plugin box may refer to.
    pub retired_metadata: Vec<Arc<ProgramMetadata>>,
}

impl ProgramState {
    pub fn new(
        metadata: Arc<ProgramMetadata>,
        hooks: Hooks,
        static_instances: &[*mut Header],
    ) -> ProgramState {
        ProgramState {
            pointer_maps: metadata.classes.iter().map(PointerMap::from_class).collect(),
            metadata,
            hooks: Some(hooks),
            static_instances: static_instances.into(),
            retired_metadata: Vec::new(),
        }
    }
}
