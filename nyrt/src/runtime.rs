//! The handle that owns the runtime's state.

use crate::layout::{ClassId, Header};
use crate::metadata::ProgramMetadata;
use crate::object::{Instance, Object, Str};
use crate::stack::{self, EarlyExit};
use crate::state::{self, Hooks, ProgramState, get_state};
use crate::{heap, process};
use std::marker::PhantomData;
use std::sync::Arc;
use std::{error, fmt};

/// Exclusive ownership of the heap and all other state that one program needs.
///
/// At most one `Runtime` exists in a process at a time, because compiled code addresses the state
/// by symbol. Dropping it finalises plugins, closes files and frees all of its memory, after which
/// any thread can acquire a new one. A `main` that is about to exit may `mem::forget` it instead.
///
/// ```
/// use nyrt::{Runtime, RuntimeInUse};
///
/// let runtime = Runtime::try_acquire()?;
/// assert_eq!(Runtime::try_acquire().err(), Some(RuntimeInUse));
/// drop(runtime);
/// assert!(Runtime::try_acquire().is_ok());
/// # Ok::<(), RuntimeInUse>(())
/// ```
///
/// It cannot be moved to another thread:
///
/// ```compile_fail,E0277
/// let runtime = nyrt::Runtime::try_acquire().unwrap();
/// std::thread::spawn(move || drop(runtime));
/// ```
///
/// It cannot be shared with one:
///
/// ```compile_fail,E0277
/// let runtime = nyrt::Runtime::try_acquire().unwrap();
/// std::thread::scope(|scope| {
///     scope.spawn(|| drop(runtime.new_immortal_string("text")));
/// });
/// ```
///
/// Objects are exposed only as raw pointers, so safe code cannot use one after the drop:
///
/// ```compile_fail,E0133
/// let runtime = nyrt::Runtime::try_acquire().unwrap();
/// let string = runtime.new_immortal_string("text");
/// drop(runtime);
/// nyrt::abi::retain(string);
/// ```
#[derive(Debug)]
pub struct Runtime {
    /// Makes the type neither `Send` nor `Sync`.
    thread_affinity: PhantomData<*mut ()>,
}

/// The error when a [`Runtime`] already exists, on this thread or another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuntimeInUse;

impl fmt::Display for RuntimeInUse {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the runtime is already in use: a process runs one program at a time")
    }
}

impl error::Error for RuntimeInUse {}

impl Runtime {
    /// Creates a runtime with an empty heap and no program.
    ///
    /// If `NYASH_NO_POOL` is set, every block comes from `malloc`, so that valgrind can track it.
    pub fn try_acquire() -> Result<Runtime, RuntimeInUse> {
        let is_pooling_enabled = std::env::var_os("NYASH_NO_POOL").is_none();
        if !state::try_initialize(is_pooling_enabled) {
            return Err(RuntimeInUse);
        }
        Ok(Runtime { thread_affinity: PhantomData })
    }

    /// Returns an alias of the existing handle, for an entry point that is not passed one.
    ///
    /// # Safety
    /// The calling thread holds the runtime while it uses the result.
    pub(crate) unsafe fn assume_held<'a>() -> &'a Runtime {
        const { &Runtime { thread_affinity: PhantomData } }
    }

    /// Sets the program's command-line arguments, which exclude the program name.
    pub fn set_arguments(&self, arguments: Vec<String>) {
        get_state().arguments.replace(arguments);
    }

    /// Returns a string constant that is valid until the runtime is dropped.
    pub fn new_immortal_string(&self, text: &str) -> *mut Header {
        Str::new_immortal(text).header()
    }

    /// Returns a zero-initialised instance of `size` bytes that is valid until the runtime is dropped.
    pub fn new_static_instance(&self, class: ClassId, size: usize) -> *mut Header {
        Instance::new_immortal(class, size)
    }

    /// Loads a program. `static_instances` are the singleton instances of its static boxes.
    ///
    /// # Panics
    /// If this runtime already has a program.
    ///
    /// # Safety
    /// `metadata` describes the program's objects correctly, and `hooks` and `static_instances`
    /// belong to that program. The instances stay valid until the runtime is dropped.
    pub unsafe fn load_program(
        &self,
        metadata: Arc<ProgramMetadata>,
        hooks: Hooks,
        static_instances: &[*mut Header],
    ) {
        assert!(state::get_program().hooks.is_none(), "this runtime already has a program");
        let may_cycle = metadata.classes.iter().any(|class| class.may_cycle);
        heap::reset_thresholds(metadata.arrays_may_cycle || may_cycle);
        // SAFETY: only a loaded program can create objects that refer to the metadata.
        unsafe { state::install_program(ProgramState::new(metadata, hooks, static_instances)) };
    }

    /// Runs `body` on the current thread, on a large stack that compiled code checks for overflow.
    ///
    /// Returns an [`EarlyExit`] if the program calls `exit` or cannot write its output.
    ///
    /// # Safety
    /// An early exit deallocates the frames of `body` without running their destructors. Whenever
    /// `body` runs program code or calls `abi`, no frame in it may depend on its destructor for
    /// soundness, as a pinned local or `thread::scope` does. After an early exit, no program code
    /// may resume.
    pub unsafe fn run_on_program_stack<T>(&self, body: impl FnOnce() -> T) -> Result<T, EarlyExit> {
        // SAFETY: guaranteed by the caller.
        unsafe { stack::run_on_program_stack(body) }
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        // A failure is reported on standard error; there is no caller to return its status to.
        let _ = process::try_flush_output();
        // SAFETY: this thread holds the runtime, and nothing borrows it, so no program is running.
        // Extensions go first because they may own values.
        unsafe {
            get_state().extensions.drop_all();
            heap::dispose_all_objects();
            state::deinitialize();
        }
    }
}
