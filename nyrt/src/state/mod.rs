//! All mutable state of the runtime, which the `Runtime` handle owns.
//!
//! The state is at a fixed address, so compiled code passes no context pointer and the allocation
//! and release paths load none. This module only defines the data; higher layers operate on it.
//!
//! Invariant: the state is initialised exactly between [`try_initialize`] and [`deinitialize`], and
//! only the thread that initialised it accesses it. Debug builds check every access.

mod char_window;
mod exported;
mod extension;
mod heap;
mod offset_table;
mod output_buffer;
mod program;
mod strings;

pub use exported::{
    FreeLists, ny_ascii_strings, ny_buffer_lists, ny_char_windows, ny_free_lists, ny_stack_limit,
};
pub use extension::{Extension, ExtensionSlot};
pub use heap::{HeapState, LargeObjectHeader};
pub use offset_table::MAX_DISCARDABLE_TABLE_LEN;
pub use output_buffer::OutputBuffer;
pub use program::{Hooks, InterpreterHooks, InterpreterRegisters, ProgramState};
pub use strings::{SliceRecord, StringState};

use crate::layout::ClassId;
use crate::metadata::{Class, ProgramMetadata};
use crate::pointer_map::PointerMap;
use extension::ExtensionTable;
use std::cell::{Cell, RefCell, UnsafeCell};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct RuntimeState {
    pub heap: HeapState,
    pub strings: StringState,
    pub stack: StackState,
    pub output: RefCell<OutputBuffer>,
    /// The command-line arguments, without the program name.
    pub arguments: RefCell<Vec<String>>,
    pub extensions: ExtensionTable,
    /// Written only by [`install_program`].
    program: UnsafeCell<ProgramState>,
}

#[derive(Default)]
pub struct StackState {
    /// The lowest and highest addresses that the active program stack may use.
    pub extent: Cell<(usize, usize)>,
    /// The innermost `stack::Activation`, or null when no program stack is active.
    pub activation: Cell<*mut ()>,
}

struct StateStorage(UnsafeCell<MaybeUninit<RuntimeState>>);

// SAFETY: only the thread that set `IS_ACQUIRED` accesses the contents.
unsafe impl Sync for StateStorage {}

static STORAGE: StateStorage = StateStorage(UnsafeCell::new(MaybeUninit::uninit()));
static IS_ACQUIRED: AtomicBool = AtomicBool::new(false);

thread_local! {
    // It has no destructor, so the allocator and `atexit` handlers can read it.
    static IS_OWNER_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Initialises the state for the calling thread. Returns `false` if it is already initialised.
pub fn try_initialize(is_pooling_enabled: bool) -> bool {
    if IS_ACQUIRED.swap(true, Ordering::Acquire) {
        return false;
    }
    let state = RuntimeState {
        heap: HeapState::new(is_pooling_enabled),
        strings: StringState::new(),
        stack: StackState::default(),
        output: RefCell::new(OutputBuffer::new()),
        arguments: RefCell::default(),
        extensions: ExtensionTable::default(),
        program: UnsafeCell::default(),
    };
    // SAFETY: the swap gave this thread exclusive access, and no reference to the state exists.
    unsafe { (*STORAGE.0.get()).write(state) };
    IS_OWNER_THREAD.set(true);
    true
}

/// Drops the state, and lets any thread initialise it again.
///
/// # Safety
/// The calling thread initialised the state. No reference into the state or the heap is used again.
pub unsafe fn deinitialize() {
    get_state().strings.char_windows.clear();
    exported::reset_all();
    IS_OWNER_THREAD.set(false);
    // SAFETY: the state is initialised and unreferenced.
    unsafe { (*STORAGE.0.get()).assume_init_drop() };
    IS_ACQUIRED.store(false, Ordering::Release);
}

#[inline(always)]
fn debug_assert_owner_thread() {
    debug_assert!(IS_OWNER_THREAD.get(), "this thread does not hold the `Runtime`");
}

/// Returns the state. Despite `'static`, references derived from it are valid only until the
/// `Runtime` is dropped, so they must not escape the crate or be stored outside the state and heap.
#[inline(always)]
pub fn get_state() -> &'static RuntimeState {
    debug_assert_owner_thread();
    // SAFETY: by the crate's invariant, the caller runs on the thread that holds the `Runtime`.
    unsafe { (*STORAGE.0.get()).assume_init_ref() }
}

/// Returns the state if the calling thread holds the `Runtime`. For code that any thread can reach.
pub fn try_get_state() -> Option<&'static RuntimeState> {
    IS_OWNER_THREAD.get().then(get_state)
}

/// Returns the runtime's instance of `T`, creating it on first use.
#[inline(always)]
pub fn get_extension<T: Extension>() -> &'static T {
    get_state().extensions.get_or_create()
}

/// Returns the loaded program, which is empty before [`install_program`].
#[inline(always)]
pub fn get_program() -> &'static ProgramState {
    // SAFETY: `install_program` is the only writer, and runs while no reference exists.
    unsafe { &*get_state().program.get() }
}

/// # Safety
/// No reference from [`get_program`] is used again.
pub unsafe fn install_program(program: ProgramState) {
    // SAFETY: guaranteed by the caller.
    unsafe { *get_state().program.get() = program };
}

#[inline]
pub fn get_metadata() -> &'static ProgramMetadata {
    &get_program().metadata
}

/// Returns the metadata of the user class `id`.
#[inline]
pub fn get_class(id: ClassId) -> &'static Class {
    &get_metadata().classes[usize::from(id.0 - ClassId::FIRST_USER.0)]
}

/// # Safety
/// `id` is a user class of the loaded program.
#[inline(always)]
pub unsafe fn get_pointer_map(id: ClassId) -> &'static PointerMap {
    let index = usize::from(id.0) - usize::from(ClassId::FIRST_USER.0);
    // SAFETY: there is one pointer map for each user class.
    unsafe { get_program().pointer_maps.get_unchecked(index) }
}
