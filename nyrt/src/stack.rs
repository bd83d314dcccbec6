//! The native stack that programs run on, its overflow check, and early termination.
//!
//! Unbounded recursion touches the whole stack, so its initial size suits ordinary frames. Much
//! more address space is reserved below it. A function that may have a large frame reports it, and
//! the stack grows into the reservation until it can hold `GUARANTEED_CALL_DEPTH` such frames.

use crate::file_writer::finish_writes;
use crate::process::{exit_out_of_memory, exit_process};
use crate::state::{get_state, ny_stack_limit};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null_mut;
use std::{error, fmt};

/// Debug builds need more, because the VM's unoptimised frames are large.
const STACK_SIZE: usize = if cfg!(debug_assertions) { 256 << 20 } else { 128 << 20 };
const RESERVED_SIZE: usize = 16 << 30;
const GUARANTEED_CALL_DEPTH: usize = 10_500;
/// The smallest acceptable stack under a memory limit.
const MIN_STACK_SIZE: usize = 8 << 20;
/// The bytes below the limit, for the frames of built-ins and of functions without a check.
const RED_ZONE_SIZE: usize = 2 << 20;
const GUARD_SIZE: usize = 64 << 10;

/// The program ended without returning: it called `exit`, or a write to a standard stream failed.
/// Its output has been flushed and any error has been reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EarlyExit {
    /// The exit status for the process.
    pub status: u8,
}

impl fmt::Display for EarlyExit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "the program exited with status {}", self.status)
    }
}

impl error::Error for EarlyExit {}

/// The addresses that the overflow checks of one stack use.
#[derive(Clone, Copy)]
pub struct StackBounds {
    /// The lowest address that the stack can grow to.
    bottom: usize,
    pub top: usize,
    pub limit: usize,
}

impl StackBounds {
    #[inline]
    pub fn get_active() -> StackBounds {
        let (bottom, top) = get_state().stack.extent.get();
        StackBounds { bottom, top, limit: ny_stack_limit.get() }
    }

    #[inline]
    pub fn set_active(self) {
        get_state().stack.extent.set((self.bottom, self.top));
        ny_stack_limit.set(self.limit);
    }
}

/// The address space of a stack for program code.
pub struct StackMapping {
    start: *mut libc::c_void,
    size: usize,
}

impl StackMapping {
    /// Exits the process if memory is exhausted.
    pub fn new() -> (StackMapping, StackBounds) {
        let initial_size =
            ny_os::fit_stack_size(STACK_SIZE, MIN_STACK_SIZE).next_multiple_of(GUARD_SIZE);
        let (start, size) = map_stack(initial_size);
        let (bottom, top) = (start as usize + GUARD_SIZE, start as usize + size);
        let end = top.saturating_sub(initial_size).max(bottom);
        if !commit_stack_range(end, top) {
            exit_out_of_memory();
        }
        (StackMapping { start, size }, StackBounds { bottom, top, limit: end + RED_ZONE_SIZE })
    }
}

impl Drop for StackMapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` created, and its owner has left the stack.
        unsafe { libc::munmap(self.start, self.size) };
    }
}

/// One call of [`switch_stacks`]. It is stored in that call's frame, on the host's stack.
struct Activation<'a> {
    body: *mut (dyn FnMut() + 'a),
    host_context: MaybeUninit<libc::ucontext_t>,
    early_exit: Option<EarlyExit>,
}

fn get_activation<'a>() -> *mut Activation<'a> {
    get_state().stack.activation.get().cast()
}

#[inline]
pub fn is_limit_exceeded() -> bool {
    let marker = 0u8;
    (&raw const marker as usize) < ny_stack_limit.get()
}

/// Grows the stack for deep recursion with frames like the caller's, which starts at `frame_top`.
#[inline(never)]
pub fn grow_for_large_frames(frame_top: usize) {
    let marker = 0u8;
    let stack_pointer = &raw const marker as usize;
    let (bottom, top) = get_state().stack.extent.get();
    // Wait until half of the stack is used, because not every large function recurses.
    let initial_size = STACK_SIZE.min(top.saturating_sub(ny_stack_limit.get()));
    if stack_pointer + initial_size / 2 > top {
        return;
    }
    let frame_size = frame_top.saturating_sub(stack_pointer);
    // A frame is allocated before it is checked, so the red zone must hold one as well.
    let red_zone_size = RED_ZONE_SIZE + frame_size;
    let end = top.saturating_sub(GUARANTEED_CALL_DEPTH * frame_size + red_zone_size).max(bottom);
    let end = end.next_multiple_of(GUARD_SIZE);
    if end + red_zone_size < ny_stack_limit.get() && commit_stack_range(end, top) {
        ny_stack_limit.set(end + red_zone_size);
    }
}

/// Makes `end..top` of a stack mapping accessible, and returns `true` on success. The rest of the
/// mapping serves as the guard region.
fn commit_stack_range(end: usize, top: usize) -> bool {
    // SAFETY: this only adds permissions, within the stack's own mapping.
    unsafe { libc::mprotect(end as *mut _, top - end, libc::PROT_READ | libc::PROT_WRITE) == 0 }
}

extern "C" fn run_entry_trampoline() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this emits no instruction. It marks the frame as the outermost for unwinders.
    unsafe {
        std::arch::asm!(".cfi_undefined rip");
    }
    // SAFETY: `switch_stacks` set the activation, and is suspended until this function returns.
    unsafe { (*(*get_activation()).body)() };
    // Prevents a tail call, which would remove the marked frame.
    std::hint::black_box(());
}

/// Runs `body` on the current thread, on a new stack whose limit is in `ny_stack_limit`.
///
/// A second thread would take longer to start, and would make `malloc` take locks.
///
/// # Safety
/// Whenever `body` reaches [`terminate_program`], its frames can be deallocated without unwinding.
pub unsafe fn run_on_program_stack<T>(body: impl FnOnce() -> T) -> Result<T, EarlyExit> {
    let (mut body, mut result) = (Some(body), None);
    // A panic cannot unwind past the trampoline, so it is resumed on the host's stack.
    switch_stacks(&mut || result = body.take().map(|body| catch_unwind(AssertUnwindSafe(body))))?;
    Ok(result.expect("`body` has returned").unwrap_or_else(|panic| resume_unwind(panic)))
}

/// Abandons the program stack, so that [`run_on_program_stack`] returns an [`EarlyExit`]. Exits the
/// process if no program stack is active. The heap must be consistent, as for an allocation.
#[cold]
pub fn terminate_program(status: u8) -> ! {
    let status = finish_writes(status);
    let activation = get_activation();
    if !activation.is_null() {
        // SAFETY: `switch_stacks` is suspended in the saved context, and the caller of
        // `run_on_program_stack` allows the frames on the program stack to be abandoned.
        unsafe {
            (*activation).early_exit = Some(EarlyExit { status });
            libc::setcontext((*activation).host_context.as_ptr());
        }
    }
    exit_process(status)
}

/// Makes [`terminate_program`] exit the process, which has been forked and must not return to the host.
pub fn detach_from_host() {
    get_state().stack.activation.set(null_mut());
}

fn switch_stacks(body: &mut dyn FnMut()) -> Result<(), EarlyExit> {
    let (mapping, bounds) = StackMapping::new();
    let mut activation = Activation { body, host_context: MaybeUninit::zeroed(), early_exit: None };
    let activation = &raw mut activation;
    let state = &get_state().stack;
    let outer_activation = state.activation.replace(activation.cast());
    let outer_bounds = StackBounds::get_active();
    bounds.set_active();
    let mut program_context = MaybeUninit::<libc::ucontext_t>::zeroed();
    let program_context = program_context.as_mut_ptr();
    // SAFETY: both contexts and the stack stay valid until `host_context` is resumed. That happens
    // once: when the trampoline returns, or in `terminate_program`.
    let early_exit = unsafe {
        let host_context = (*activation).host_context.as_mut_ptr();
        libc::getcontext(program_context);
        (*program_context).uc_stack.ss_sp = mapping.start;
        (*program_context).uc_stack.ss_size = mapping.size;
        (*program_context).uc_link = host_context;
        libc::makecontext(program_context, run_entry_trampoline, 0);
        libc::swapcontext(host_context, program_context);
        (*activation).early_exit
    };
    outer_bounds.set_active();
    state.activation.set(outer_activation);
    early_exit.map_or(Ok(()), Err)
}

/// Reserves address space for a stack of at least `initial_size` bytes, if possible. Returns its
/// lowest address and its size.
fn map_stack(initial_size: usize) -> (*mut libc::c_void, usize) {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
    // Under an address-space limit, a reservation for growth would take space from the heap.
    let mut size = if ny_os::has_address_space_limit() { initial_size } else { RESERVED_SIZE };
    while size >= MIN_STACK_SIZE {
        // SAFETY: a new anonymous mapping overlaps no existing memory.
        let stack = unsafe { libc::mmap(null_mut(), size, libc::PROT_NONE, flags, -1, 0) };
        if stack != libc::MAP_FAILED {
            return (stack, size);
        }
        size = (size / 4).next_multiple_of(GUARD_SIZE);
    }
    exit_out_of_memory()
}
