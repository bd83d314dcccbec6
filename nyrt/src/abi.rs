//! The entry points for compiled code and the VM, other than the built-ins. The `ny_` functions are
//! exported as C symbols. Those that raise return `Value::RAISED`.
//!
//! A host loads a program into a [`Runtime`]. Inside [`Runtime::run_on_program_stack`] it then runs
//! the program, calls [`ny_report_uncaught`] if the result is `RAISED`, and calls [`ny_finish`].
//!
//! # Safety
//! Every function here, and every built-in, may be called only on the thread that holds the
//! [`Runtime`]. The individual safety sections call this *holding the runtime*.

pub use crate::heap::{ny_free, release, release_value, retain, retain_value};
pub use crate::state::{Hooks, InterpreterHooks, InterpreterRegisters};

use crate::layout::{ClassId, Header, Value};
use crate::metadata::ProgramMetadata;
use crate::object::{Instance, Object};
use crate::runtime::Runtime;
use crate::value::Val;
use crate::{error, heap, output, stack, state, suspension, uncaught};
use ny_semantics::exit_status::EXIT_FAILURE;
use std::cell::Cell;

/// [`Runtime::load_program`] for native code, which embeds `ProgramMetadata::to_bytes`.
///
/// # Safety
/// As for [`Runtime::load_program`], and the caller holds the runtime. `metadata` points to
/// `metadata_len` bytes, and `statics` to `static_count` pointers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ny_start(
    metadata: *const u8,
    metadata_len: usize,
    to_text: unsafe extern "C" fn(Value) -> Value,
    callback: unsafe extern "C" fn(Value, Value) -> Value,
    statics: *const *mut Header,
    static_count: usize,
) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        let bytes = std::slice::from_raw_parts(metadata, metadata_len);
        let Some(metadata) = ProgramMetadata::from_bytes(bytes) else {
            output::write_error_line("error: this program was compiled for another runtime");
            stack::terminate_program(EXIT_FAILURE);
        };
        let statics: Vec<_> = (0..static_count).map(|index| *statics.add(index)).collect();
        let hooks = Hooks { to_text, callback, interpreter: None };
        Runtime::assume_held().load_program(metadata.into(), hooks, &statics);
    }
}

/// [`Runtime::new_static_instance`] for native code.
///
/// # Safety
/// The caller holds the runtime.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ny_static_instance(class: ClassId, size: usize) -> *mut Header {
    Instance::new_immortal(class, size)
}

/// Returns the head of the object free list for `size_class`, for inline allocation and freeing.
///
/// # Safety
/// The caller holds the runtime while it uses the result, and follows the protocol in `layout`.
/// `size_class` is less than `SIZE_CLASS_COUNT`.
#[inline(always)]
pub unsafe fn get_free_list<'a>(size_class: usize) -> &'a Cell<*mut Header> {
    // SAFETY: guaranteed by the caller.
    unsafe { state::ny_free_lists.get_unchecked(size_class) }
}

/// Pops uninitialised memory for an object from the free list of `size_class`, without a call.
///
/// # Safety
/// As for [`get_free_list`].
#[inline(always)]
pub unsafe fn try_pop_object(size_class: usize) -> Option<*mut Header> {
    // SAFETY: guaranteed by the caller.
    heap::pop_cell(unsafe { get_free_list(size_class) })
}

/// Releases and frees `object` without a call, and returns `true`, if this is its last reference and
/// it needs no other clean-up.
///
/// # Safety
/// As for [`get_free_list`]. The caller owns a reference to `object`, which is an instance of
/// `size_class` that holds no references.
#[inline(always)]
pub unsafe fn try_free_pointer_free(object: *mut Header, size_class: usize) -> bool {
    // SAFETY: guaranteed by the caller. When pooling is disabled, every free list is empty.
    unsafe {
        let list = get_free_list(size_class);
        let can_free = (*object).count == 1 && (*object).flags == 0 && !list.get().is_null();
        if can_free {
            (*object).count = 0;
            heap::push_cell(list, object);
        }
        can_free
    }
}

/// The addresses of the state that compiled code accesses directly. `layout` specifies each format.
#[derive(Clone, Copy, Debug)]
pub struct StateAddresses {
    pub free_lists: usize,
    pub buffer_lists: usize,
    pub ascii_strings: usize,
    pub char_windows: usize,
    pub stack_limit: usize,
}

/// Returns the addresses that a linker would resolve for native code.
pub fn get_state_addresses() -> StateAddresses {
    StateAddresses {
        free_lists: (&raw const state::ny_free_lists).expose_provenance(),
        buffer_lists: (&raw const state::ny_buffer_lists).expose_provenance(),
        ascii_strings: (&raw const state::ny_ascii_strings).expose_provenance(),
        char_windows: (&raw const state::ny_char_windows).expose_provenance(),
        stack_limit: (&raw const state::ny_stack_limit).expose_provenance(),
    }
}

/// Returns `true` if the program stack is nearly full.
///
/// # Safety
/// The caller holds the runtime.
#[inline]
pub unsafe fn is_stack_limit_exceeded() -> bool {
    stack::is_limit_exceeded()
}

/// Returns the immortal string for the Char `code`, if `code` is in `-1..=127`.
///
/// # Safety
/// The caller holds the runtime.
#[inline(always)]
pub unsafe fn get_ascii_string(code: i64) -> Option<*mut Header> {
    state::ny_ascii_strings.get(code.wrapping_add(1) as usize).map(|string| string.get().cast())
}

/// Returns uninitialised memory for an object of `size` bytes. The free-list pop is inlined.
///
/// # Safety
/// The caller holds the runtime, and initialises the object as `layout` requires.
#[inline(always)]
pub unsafe fn alloc_object(size: usize) -> *mut Header {
    heap::alloc_object(size)
}

/// [`alloc_object`] for native code whose inline fast path found the free list empty.
///
/// # Safety
/// As for [`alloc_object`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ny_alloc(size: usize) -> *mut Header {
    heap::alloc_object(size)
}

/// Raises `error_templates[template_index]`, with the type name of the borrowed `value`.
///
/// # Safety
/// The caller holds the runtime, and `value` is valid and live.
#[unsafe(no_mangle)]
#[cold]
pub unsafe extern "C" fn ny_fault(template_index: u32, value: Value) -> Value {
    let template = &state::get_metadata().error_templates[template_index as usize];
    // SAFETY: guaranteed by the caller.
    error::raise_from_template(template, unsafe { Val::from_raw(&value) });
    Value::RAISED
}

/// Appends `source_locations[location_index]` to the stack trace of the pending exception. Index 0
/// appends nothing.
///
/// # Safety
/// The caller holds the runtime.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ny_trace(location_index: u32) {
    error::push_trace_frame(location_index);
}

/// Called on entry by a function whose frame may exceed 10 KB. `frame` is the frame's address, and
/// `pushed_size` is the number of bytes that a call may add to it.
///
/// # Safety
/// The caller holds the runtime.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ny_large_frame(frame: *const u8, pushed_size: usize) {
    stack::grow_for_large_frames(frame as usize + pushed_size);
}

/// Raises StackOverflow.
///
/// # Safety
/// The caller holds the runtime.
#[unsafe(no_mangle)]
#[cold]
pub unsafe extern "C" fn ny_stack_overflow() -> Value {
    error::raise_stack_overflow();
    Value::RAISED
}

/// Raises ArithmeticError.
///
/// # Safety
/// The caller holds the runtime.
#[unsafe(no_mangle)]
#[cold]
pub unsafe extern "C" fn ny_division_by_zero() -> Value {
    error::raise_division_by_zero();
    Value::RAISED
}

/// Cancels any tasks, then writes the pending exception and its stack trace to standard error.
/// Returns the exit status.
///
/// # Safety
/// The caller holds the runtime, and the program's hooks can be called.
#[unsafe(no_mangle)]
#[cold]
pub unsafe extern "C" fn ny_report_uncaught() -> i32 {
    let exception = error::take_exception();
    if let Some(scheduler) = suspension::find_scheduler() {
        return scheduler.finish_program(EXIT_FAILURE.into(), Some(exception));
    }
    output::write_error_line(&uncaught::format_exception(&exception));
    EXIT_FAILURE.into()
}

/// Waits for any tasks, flushes the output, and returns `status` unless a task has failed. A failed
/// flush terminates the program early.
///
/// If `NYASH_LEAK_CHECK` is set, it also writes `live objects: N` to standard error.
///
/// # Safety
/// The caller holds the runtime, the program's hooks can be called, and no program code runs
/// afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ny_finish(status: i32) -> i32 {
    let status = suspension::find_scheduler().map_or(status, |it| it.finish_program(status, None));
    output::flush();
    if std::env::var_os("NYASH_LEAK_CHECK").is_some() {
        output::write_error_line(&format!("live objects: {}", release_all_objects()));
    }
    crate::file_writer::finish_writes(status as u8).into()
}

/// Clears the static boxes and collects all cycles. Returns the number of objects still live.
pub(crate) fn release_all_objects() -> usize {
    for &instance in &state::get_program().static_instances {
        // SAFETY: `load_program` requires these to be valid instances.
        unsafe { Instance::from_header(instance) }.clear_slots();
    }
    heap::collect_all_cycles();
    heap::count_live_objects()
}
