//! The inputs and errors of a compilation.

use std::io;

use foldhash::HashMap;
use ny_lir::id::IdVec;
use ny_lir::{BlockId, FuncId, LoopRegion, Program, StringId};
use nyrt::abi::StateAddresses;
use nyrt::layout::ClassId;

/// A point at which the interpreter can enter compiled code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryPoint {
    pub function: FuncId,
    /// A loop header, or [`BlockId::ENTRY`] for the start of the function.
    pub block: BlockId,
}

impl EntryPoint {
    pub fn function_start(function: FuncId) -> Self {
        Self { function, block: BlockId::ENTRY }
    }

    /// Returns the function's name and, for a loop, its header as `mir-opt` prints it.
    pub fn format_name(self, program: &Program) -> String {
        let name = &program.functions[self.function].name;
        match self.block {
            BlockId::ENTRY => name.to_string(),
            header => format!("{name} (from loop {header:?})"),
        }
    }
}

/// The address of the compiled code of an [`EntryPoint`].
#[derive(Clone, Copy, Debug)]
pub struct CodeAddress(pub(crate) usize);

/// Code to compile together, so that calls within it are direct.
pub struct CompileRequest {
    pub function: FuncId,
    /// If `None`, the whole function is compiled.
    pub region: Option<LoopRegion>,
    /// Further functions to compile whole.
    pub callees: Vec<FuncId>,
}

impl CompileRequest {
    pub fn iter_entry_points(&self) -> impl Iterator<Item = EntryPoint> {
        let block = self.region.as_ref().map_or(BlockId::ENTRY, LoopRegion::header);
        let callees = self.callees.iter().copied().map(EntryPoint::function_start);
        [EntryPoint { function: self.function, block }].into_iter().chain(callees)
    }
}

/// The addresses of the objects that the interpreter has allocated for the program's constants.
pub struct ConstantAddresses {
    pub strings: IdVec<StringId, usize>,
    pub static_instances: HashMap<ClassId, usize>,
}

/// Every address that generated code may contain, other than those of functions. The compiler
/// thread never dereferences one.
pub struct Environment {
    pub constants: ConstantAddresses,
    pub runtime_state: StateAddresses,
    pub function_table: usize,
    pub pending_callee: usize,
    pub transfer_buffer: usize,
}

/// The reason why code stays in the interpreter.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("the JIT does not support this processor")]
    UnsupportedArchitecture,
    #[error("cannot start the compiler thread: {0}")]
    Thread(io::Error),
    #[error("cannot map executable memory: {0}")]
    ExecutableMemory(io::Error),
    #[error("a stack frame of {0} bytes is too large")]
    FrameTooLarge(u32),
    #[error("compiling it could exceed the memory limit")]
    InsufficientMemory,
    #[error("Cranelift failed: {0}")]
    Cranelift(String),
}

impl CompileError {
    /// Returns `true` if every later compilation would fail too.
    pub fn is_permanent(&self) -> bool {
        !matches!(self, Self::FrameTooLarge(_) | Self::InsufficientMemory | Self::Cranelift(_))
    }
}
