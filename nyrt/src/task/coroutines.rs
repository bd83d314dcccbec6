//! Stackful coroutines that share a few large stacks.
//!
//! A coroutine starts at the top of one stack and stays bound to it. At most one of a stack's
//! coroutines is *resident*. The used frames of the others have been copied to the heap, and are
//! copied back to the same addresses before they resume. A coroutine can therefore recurse as deep as
//! the main one, but costs only the bytes that it uses, and no mapping of its own.

use super::context_switch::{BYTES_BELOW_CONTEXT, Context, call_on_stack, switch_context};
use crate::stack::{StackBounds, StackMapping};
use crate::state::{InterpreterHooks, InterpreterRegisters, get_program};

use std::cell::RefCell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Range;

/// The coroutine that runs on the program's own stack, which has index 0 and is never shared.
pub const MAIN_COROUTINE: usize = 0;
/// Includes the program's own stack.
const MAX_STACK_COUNT: usize = 9;
const MAX_STACK_COUNT_UNDER_LIMIT: usize = 4;
/// The largest buffer of saved frames that a coroutine leaves to the next one with its id.
const MAX_REUSED_BUFFER_SIZE: usize = 2 << 10;
/// Enough for the allocator, and for reporting that memory is exhausted.
const SCRATCH_STACK_SIZE: usize = 256 << 10;

#[derive(Default)]
struct Coroutine {
    stack_index: usize,
    context: Context,
    registers: InterpreterRegisters,
    /// While it is not resident: its native frames, then its interpreter frames.
    saved_frames: Vec<MaybeUninit<u8>>,
    /// The addresses from which `saved_frames` were copied.
    saved_ranges: [Range<usize>; 2],
}

struct SharedStack {
    _mapping: Option<StackMapping>,
    /// Not current while the running coroutine uses this stack.
    bounds: StackBounds,
    resident: Option<usize>,
    bound_count: usize,
}

struct Pool {
    coroutines: Vec<Coroutine>,
    /// The coroutines that have exited, and the stacks to which none is bound.
    unused_ids: Vec<usize>,
    unused_stacks: Vec<usize>,
    /// Once every stack is in use, new coroutines are bound to them in rotation.
    last_vacated_stack: usize,
    stacks: Vec<SharedStack>,
    max_stack_count: usize,
    current: usize,
    interpreter: Option<&'static dyn InterpreterHooks>,
    /// The stack on which one coroutine's frames are replaced by another's.
    scratch_stack: Box<[MaybeUninit<u128>]>,
}

pub struct Coroutines(RefCell<Pool>);

impl Default for Coroutines {
    fn default() -> Self {
        let (bounds, resident) = (StackBounds::get_active(), Some(MAIN_COROUTINE));
        let is_limited = ny_os::get_available_memory().is_some();
        Self(RefCell::new(Pool {
            coroutines: vec![Coroutine::default()],
            unused_ids: Vec::new(),
            unused_stacks: Vec::new(),
            last_vacated_stack: 0,
            stacks: vec![SharedStack { _mapping: None, bounds, resident, bound_count: 1 }],
            max_stack_count: if is_limited { MAX_STACK_COUNT_UNDER_LIMIT } else { MAX_STACK_COUNT },
            current: MAIN_COROUTINE,
            interpreter: get_program().hooks.and_then(|hooks| hooks.interpreter),
            scratch_stack: Box::new_uninit_slice(SCRATCH_STACK_SIZE / size_of::<u128>()),
        }))
    }
}

impl Coroutines {
    /// Prevents the use of the ids below `count`. No coroutine has been started yet.
    pub fn reserve_ids(&self, count: usize) {
        self.0.borrow_mut().coroutines.resize_with(count, Coroutine::default);
    }

    /// Returns the id of the coroutine that [`Self::start`] will create next.
    #[inline(always)]
    pub fn peek_next_id(&self) -> usize {
        let pool = self.0.borrow();
        pool.unused_ids.last().copied().unwrap_or(pool.coroutines.len())
    }

    /// Suspends the current coroutine and runs `body` in a new one. `body` returns the id of the
    /// coroutine to resume in its place.
    ///
    /// # Safety
    /// No coroutine uses a pointer into the frames of another, except that `body` is moved out of the
    /// caller's. The result of `body` is a suspended coroutine.
    #[inline(always)]
    pub unsafe fn start<F: FnOnce() -> usize>(&self, body: F) {
        unsafe extern "C" fn run_body<F: FnOnce() -> usize>(argument: *mut ()) -> Context {
            // SAFETY: the starter is still resident, on another stack, and has given up this tuple.
            unsafe {
                let (this, body) = argument.cast::<(&Coroutines, F)>().read();
                this.exit_to(body())
            }
        }
        let mut pool = self.0.borrow_mut();
        let starter = pool.deactivate_current();
        let top = pool.add_coroutine();
        let saved = &raw mut pool.coroutines[starter].context;
        drop(pool);
        let mut argument = ManuallyDrop::new((self, body));
        // SAFETY: the stack has no resident frames, and `saved` is written before the pool changes.
        unsafe { call_on_stack(saved, top, run_body::<F>, (&raw mut argument).cast()) }
    }

    /// Suspends the current coroutine, and resumes `target`.
    ///
    /// # Safety
    /// `target` is suspended, and no coroutine uses a pointer into the frames of another.
    #[inline(always)]
    pub unsafe fn resume(&self, target: usize) {
        let mut pool = self.0.borrow_mut();
        let previous = pool.deactivate_current();
        let running_index = pool.coroutines[previous].stack_index;
        let context = pool.activate(target, running_index);
        let saved = &raw mut pool.coroutines[previous].context;
        drop(pool);
        // SAFETY: guaranteed by the caller; `saved` is written before the pool changes.
        unsafe {
            match context {
                Some(context) => switch_context(saved, context),
                None => self.replace_own_frames(saved),
            }
        }
    }

    /// Removes the current coroutine, and returns the context of `target` unless it has switched to it.
    #[inline(always)]
    unsafe fn exit_to(&self, target: usize) -> Context {
        let mut pool = self.0.borrow_mut();
        let current = pool.current;
        let coroutine = &mut pool.coroutines[current];
        if coroutine.saved_frames.capacity() > MAX_REUSED_BUFFER_SIZE {
            coroutine.saved_frames = Vec::new();
        }
        let stack_index = coroutine.stack_index;
        pool.unused_ids.push(current);
        let stack = &mut pool.stacks[stack_index];
        (stack.resident, stack.bound_count) = (None, stack.bound_count - 1);
        stack.bounds.limit = StackBounds::get_active().limit;
        if stack.bound_count == 0 {
            pool.unused_stacks.push(stack_index);
        }
        let context = pool.activate(target, stack_index);
        drop(pool);
        context.unwrap_or_else(|| {
            // SAFETY: `target` is current, and the saved context is never resumed.
            unsafe { self.replace_own_frames(&mut 0) };
            unreachable!("a coroutine that has exited is never resumed")
        })
    }

    /// Resumes the current coroutine, whose frames belong where the caller's are.
    unsafe fn replace_own_frames(&self, saved: *mut Context) {
        unsafe extern "C" fn load_current(this: *mut ()) -> Context {
            // SAFETY: the argument is `self`, which is not on a coroutine's stack.
            unsafe { &*this.cast::<Coroutines>() }.0.borrow_mut().make_current_resident()
        }
        // SAFETY: only this function uses the scratch stack, which it has left before it runs again.
        // Nothing has borrowed the pool since the caller derived `saved` from it.
        unsafe {
            let top = (*self.0.as_ptr()).scratch_stack.as_mut_ptr_range().end.expose_provenance();
            call_on_stack(saved, top, load_current, std::ptr::from_ref(self).cast_mut().cast());
        }
    }
}

impl Pool {
    /// Saves the global state of the current coroutine, and returns its id.
    #[inline(always)]
    fn deactivate_current(&mut self) -> usize {
        let coroutine = &mut self.coroutines[self.current];
        self.stacks[coroutine.stack_index].bounds.limit = StackBounds::get_active().limit;
        if let Some(interpreter) = self.interpreter {
            interpreter.save_registers(&mut coroutine.registers);
        }
        self.current
    }

    /// Makes `target` current and returns its context, or `None` if its frames would overwrite those
    /// on the stack `running_index`.
    #[inline(always)]
    fn activate(&mut self, target: usize, running_index: usize) -> Option<Context> {
        self.current = target;
        let coroutine = &self.coroutines[target];
        let stack = &self.stacks[coroutine.stack_index];
        stack.bounds.set_active();
        if let Some(interpreter) = self.interpreter {
            interpreter.restore_registers(&coroutine.registers);
        }
        match stack.resident {
            Some(resident) if resident == target => Some(coroutine.context),
            _ => (coroutine.stack_index != running_index).then(|| self.make_current_resident()),
        }
    }

    /// Makes a new coroutine current. Returns the top of its stack.
    #[inline(always)]
    fn add_coroutine(&mut self) -> usize {
        let stack_index = self.unused_stacks.pop().unwrap_or_else(|| self.vacate_stack());
        self.current = self.unused_ids.pop().unwrap_or_else(|| self.add_record());
        self.coroutines[self.current].stack_index = stack_index;
        let stack = &mut self.stacks[stack_index];
        (stack.resident, stack.bound_count) = (Some(self.current), stack.bound_count + 1);
        stack.bounds.set_active();
        if let Some(interpreter) = self.interpreter {
            interpreter.enter_stack(stack_index);
        }
        stack.bounds.top
    }

    #[cold]
    fn add_record(&mut self) -> usize {
        self.coroutines.push(Coroutine::default());
        self.coroutines.len() - 1
    }

    /// Returns the index of a stack without a resident, other than that of the running coroutine.
    #[inline(never)]
    fn vacate_stack(&mut self) -> usize {
        if self.stacks.len() < self.max_stack_count {
            let (mapping, bounds) = StackMapping::new();
            let _mapping = Some(mapping);
            self.stacks.push(SharedStack { _mapping, bounds, resident: None, bound_count: 0 });
            return self.stacks.len() - 1;
        }
        let running_index = self.coroutines[self.current].stack_index;
        loop {
            let next = self.last_vacated_stack + 1;
            self.last_vacated_stack = if next == self.stacks.len() { 1 } else { next };
            if self.last_vacated_stack != running_index {
                self.evict_resident(self.last_vacated_stack);
                return self.last_vacated_stack;
            }
        }
    }

    /// Returns the addresses of the native and the interpreter frames of the suspended resident `id`.
    fn get_frame_ranges(&self, id: usize) -> [Range<usize>; 2] {
        let Coroutine { stack_index, context, ref registers, .. } = self.coroutines[id];
        let native = context - BYTES_BELOW_CONTEXT..self.stacks[stack_index].bounds.top;
        let empty = native.end..native.end;
        [native, self.interpreter.map_or(empty, |it| it.get_frame_range(registers))]
    }

    fn evict_resident(&mut self, stack_index: usize) {
        let Some(id) = self.stacks[stack_index].resident.take() else { return };
        let ranges = self.get_frame_ranges(id);
        let size = ranges[0].len() + ranges[1].len();
        self.coroutines[id].saved_ranges = ranges.clone();
        let saved = &mut self.coroutines[id].saved_frames;
        if !(size..=4 * size).contains(&saved.capacity()) {
            *saved = Vec::with_capacity(size);
        }
        saved.clear();
        for range in ranges.into_iter().filter(|range| !range.is_empty()) {
            let start = std::ptr::with_exposed_provenance(range.start);
            // SAFETY: the range is part of a mapped stack, on which nothing is running.
            saved.extend_from_slice(unsafe { std::slice::from_raw_parts(start, range.len()) });
        }
    }

    /// Nothing may be running on the stack of the current coroutine. Returns its context.
    #[inline(never)]
    fn make_current_resident(&mut self) -> Context {
        let stack_index = self.coroutines[self.current].stack_index;
        self.evict_resident(stack_index);
        self.stacks[stack_index].resident = Some(self.current);
        let coroutine = &self.coroutines[self.current];
        let mut source = coroutine.saved_frames.as_ptr();
        for range in coroutine.saved_ranges.iter().filter(|range| !range.is_empty()) {
            let target = std::ptr::with_exposed_provenance_mut::<MaybeUninit<u8>>(range.start);
            crate::memory::mark_addressable(range);
            // SAFETY: `evict_resident` saved exactly these ranges, which no other frames now occupy.
            unsafe {
                target.copy_from_nonoverlapping(source, range.len());
                source = source.add(range.len());
            }
        }
        coroutine.context
    }
}
