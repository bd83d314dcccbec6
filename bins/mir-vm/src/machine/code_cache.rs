//! The bytecode of the functions that have been called, indexed by function and by address.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use ny_lir::id::IdVec;
use ny_lir::{FrameMap, FuncId, SourceLocId};

use super::Pc;
use crate::format::CodeUnit;

/// The code of one function. Only a call on a nearly full stack executes its first instruction.
pub struct Bytecode {
    pub units: Box<[CodeUnit]>,
    /// Sorted by offset.
    pub error_edges: Box<[ErrorEdge]>,
    /// The number of registers that it accesses, including its callees' arguments.
    pub register_count: u32,
    /// One for each loop that has a counter, in block order.
    pub loop_maps: Rc<[LoopMap]>,
}

/// A loop header at which execution can switch tiers.
pub struct LoopMap {
    pub frame: FrameMap,
    /// The offset of the header, in code units.
    pub offset: u32,
}

/// The source location and error handler of the instruction at `offset`. Offsets are in code units.
#[derive(Clone, Copy)]
pub struct ErrorEdge {
    pub offset: u32,
    pub site: SourceLocId,
    pub handler: Option<u32>,
}

/// Generates the bytecode of one function. Called at most once per function.
pub type CompileCallback = Box<dyn FnMut(FuncId) -> Bytecode>;

/// Invariant: bytecode is never moved or freed before the cache is dropped, because call sites and
/// frames hold its addresses.
pub struct CodeCache {
    compile_function: CompileCallback,
    functions: IdVec<FuncId, Option<Bytecode>>,
    functions_by_entry: BTreeMap<Pc, FuncId>,
    max_register_count: u32,
    compile_time: Duration,
}

impl CodeCache {
    pub fn new(function_count: usize, compile_function: CompileCallback) -> Self {
        Self {
            compile_function,
            functions: std::iter::repeat_with(|| None).take(function_count).collect(),
            functions_by_entry: BTreeMap::new(),
            max_register_count: 0,
            compile_time: Duration::ZERO,
        }
    }

    /// Returns the address of the first instruction of `function`, compiling it if necessary.
    pub fn get_or_compile(&mut self, function: FuncId) -> Pc {
        if let Some(code) = &mut self.functions[function] {
            return code.units.as_mut_ptr();
        }
        let start_time = Instant::now();
        let code = (self.compile_function)(function);
        self.max_register_count = self.max_register_count.max(code.register_count);
        let entry = self.functions[function].insert(code).units.as_mut_ptr();
        self.functions_by_entry.insert(entry, function);
        self.compile_time += start_time.elapsed();
        entry
    }

    /// Returns the error edge of the instruction at `pc`, if any, and its function's entry address.
    pub fn find_error_edge(&self, pc: Pc) -> Option<(ErrorEdge, Pc)> {
        let preceding = self.functions_by_entry.range(..=pc).next_back();
        let (&entry, &function) = preceding.expect("`pc` must be in a compiled function");
        let edges = &self.functions[function].as_ref()?.error_edges;
        let offset = (pc.addr() - entry.addr()) / size_of::<CodeUnit>();
        let index = edges.binary_search_by_key(&offset, |edge| edge.offset as usize).ok()?;
        Some((edges[index], entry))
    }

    pub fn get_bytecode(&self, function: FuncId) -> Option<&Bytecode> {
        self.functions[function].as_ref()
    }

    pub fn compiled_functions(&self) -> impl Iterator<Item = (FuncId, &Bytecode)> {
        self.functions.iter_enumerated().filter_map(|(id, code)| Some((id, code.as_ref()?)))
    }

    /// The largest [`Bytecode::register_count`] of any compiled function.
    pub fn max_register_count(&self) -> u32 {
        self.max_register_count
    }

    /// The total time spent compiling.
    pub fn compile_time(&self) -> Duration {
        self.compile_time
    }
}
