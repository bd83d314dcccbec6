//! The state that all handlers of one program share.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::code_cache::CodeCache;
use super::frame::CallSite;
use super::stack::Stack;
use super::tier::Tier;
use super::{Fp, Pc};

pub struct Vm {
    pub stack: Stack,
    /// The native stack address below which a taken jump returns to the dispatch loop.
    pub dispatch_stack_limit: Cell<usize>,
    /// The registers to resume with, after a handler has returned to the dispatch loop.
    pub suspended: Cell<Option<(Pc, Fp, u64, f64)>>,
    /// The frame that most recently called a built-in, and therefore the caller of any hook.
    pub innermost_frame: Cell<Fp>,
    /// The call site through which Rust enters a function. A `Halt` follows it.
    pub(super) host_call: *mut CallSite,
    pub code_cache: RefCell<CodeCache>,
    /// While compiled code runs, the end of the registers of `innermost_frame`.
    pub(super) native_caller_end: Cell<Fp>,
    /// `Some` if the bytecode has counters.
    pub tier: Option<Rc<dyn Tier>>,
}

impl Vm {
    pub fn new(stack: Stack, code_cache: CodeCache, host_call: *mut CallSite) -> Self {
        Self {
            dispatch_stack_limit: Cell::new(0),
            suspended: Cell::new(None),
            innermost_frame: stack.base.clone(),
            host_call,
            native_caller_end: stack.base.clone(),
            tier: None,
            code_cache: RefCell::new(code_cache),
            stack,
        }
    }
}
