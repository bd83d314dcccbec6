//! The stack of frames. Its address range is reserved once and never moves, and its pages are
//! committed on first use.
//!
//! Invariant: the margin above the limit fits one frame of every function. That suffices because
//! every cycle in the call graph contains a function that checks the limit.

use std::cell::{Cell, RefCell};
use std::fmt;

use super::Fp;
use super::frame::FrameHeader;
use crate::format::REGISTER_SIZE;

/// The stack size available to any recursion, unless a memory limit reduces it.
const DEFAULT_STACK_BYTES: usize = 64 << 20;
const MIN_STACK_BYTES: usize = 2 << 20;
/// The number of frames that fit regardless of size: 10,000 calls, each through a dispatcher.
const MIN_CALL_DEPTH: usize = 21_000;

/// The address space for even the smallest usable stack could not be reserved.
#[derive(Debug)]
pub struct OutOfMemoryError;

impl fmt::Display for OutOfMemoryError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("out of memory")
    }
}

impl std::error::Error for OutOfMemoryError {}

/// One address range for frames. The runtime has one native stack for each.
struct Region {
    base: Fp,
    capacity: usize,
    size: usize,
}

pub struct Stack {
    /// The bounds of the active region.
    pub base: Cell<Fp>,
    pub max_limit: Cell<Fp>,
    /// A frame above this one must be checked.
    pub limit: Cell<Fp>,
    regions: RefCell<Vec<Region>>,
    margin: usize,
    max_frame_bytes: usize,
}

impl Stack {
    /// `register_counts` yields an upper bound on each function's register count.
    pub fn new(register_counts: impl Iterator<Item = usize>) -> Result<Self, OutOfMemoryError> {
        let (total_bytes, max_frame_bytes) = register_counts
            .map(|registers| registers * REGISTER_SIZE as usize)
            .fold((0, 0), |(total_bytes, max_frame_bytes), frame| {
                (total_bytes + frame, frame.max(max_frame_bytes))
            });
        // A hook's frames are placed above the largest frame and its outgoing arguments.
        let margin = total_bytes + 4 * max_frame_bytes;
        let [base, max_limit, limit] = [(); 3].map(|()| Cell::new(std::ptr::null_mut()));
        let stack =
            Self { base, max_limit, limit, regions: RefCell::default(), margin, max_frame_bytes };
        stack.enter_region(0).map(|()| stack)
    }

    /// Activates the region `index`, which is created if necessary.
    #[inline]
    pub fn enter_region(&self, index: usize) -> Result<(), OutOfMemoryError> {
        let mut regions = self.regions.borrow_mut();
        while index >= regions.len() {
            regions.push(self.reserve_region()?);
        }
        let Region { base, capacity, .. } = regions[index];
        self.base.set(base);
        self.limit.set(base.wrapping_byte_add(capacity.min(DEFAULT_STACK_BYTES)));
        self.max_limit.set(base.wrapping_byte_add(capacity));
        Ok(())
    }

    /// Makes the active region the first, and leaks the others. A forked process has no use for them.
    pub fn retain_active_region(&self) {
        let mut regions = self.regions.borrow_mut();
        regions.extract_if(.., |region| region.base != self.base.get()).for_each(std::mem::forget);
    }

    #[cold]
    fn reserve_region(&self) -> Result<Region, OutOfMemoryError> {
        let Self { margin, max_frame_bytes, .. } = *self;
        let preferred_capacity = DEFAULT_STACK_BYTES + max_frame_bytes * MIN_CALL_DEPTH;
        let mut capacity = ny_os::fit_stack_size(preferred_capacity, MIN_STACK_BYTES)
            .next_multiple_of(REGISTER_SIZE as usize);
        let base = loop {
            match reserve_memory(capacity + margin) {
                Some(base) => break base,
                None if capacity > max_frame_bytes => capacity /= 4,
                None => return Err(OutOfMemoryError),
            }
        };
        Ok(Region { base, capacity, size: capacity + margin })
    }

    /// Returns `true` if a function may run in `frame`, raising the limit if necessary.
    ///
    /// # Safety
    /// The headers of `frame` and of its callers are initialised.
    pub unsafe fn ensure_capacity(&self, frame: Fp) -> bool {
        let get_caller = |&frame: &Fp| {
            // SAFETY: guaranteed by the caller; the chain of frames ends at `base`.
            (frame != self.base.get()).then(|| unsafe { (*FrameHeader::of(frame)).caller })
        };
        let is_shallow =
            || std::iter::successors(Some(frame), get_caller).nth(MIN_CALL_DEPTH).is_none();
        frame <= self.limit.get() || (is_shallow() && self.raise_limit(frame))
    }

    /// Raises the limit above `frame`. Returns `false` if the reservation is too small.
    fn raise_limit(&self, frame: Fp) -> bool {
        self.limit.set(frame.wrapping_byte_add(DEFAULT_STACK_BYTES / 8).min(self.max_limit.get()));
        frame <= self.limit.get()
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `reserve_region` created.
        unsafe { libc::munmap(self.base.cast(), self.size) };
    }
}

fn reserve_memory(size: usize) -> Option<Fp> {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
    // SAFETY: a new anonymous mapping aliases no existing memory.
    let base = unsafe { libc::mmap(std::ptr::null_mut(), size, protection, flags, -1, 0) };
    (base != libc::MAP_FAILED).then_some(base.cast())
}
