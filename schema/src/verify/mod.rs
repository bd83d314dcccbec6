//! The verifier. The memory safety of optimised code depends on these rules.
//!
//! Declarations (`symbols`):
//! - No function, box, enum, table, field, method, property or variant is declared twice.
//! - Every name that must resolve does, with the correct kind and argument count.
//! - Only `closure` and `task_start` refer to a function with captures.
//! - No declaration or instruction uses a member name that the optimiser reserves.
//!
//! Control flow (`graph`, `body`):
//! - Block ids are unique, every edge targets an existing block, and none targets the entry.
//! - Only the last instruction of a block has `on_error`. The block then ends in `unreachable`, or
//!   jumps to a block with no other predecessor and no phis.
//! - A handler is reached by error edges only and starts with `catch`, which occurs nowhere else.
//!
//! Values (`body`):
//! - Each is defined once, and its definition dominates every use.
//! - A phi has exactly one input for each predecessor.
//!
//! Unreachable blocks are removed without being checked.

mod body;
mod graph;
mod numbering;
mod symbols;

use std::ops::Deref;

use crate::Error;
use crate::error::IrLocation;
use crate::mir::Module;
pub use symbols::MAX_VARIANT_ARITY;

/// A verified module in normal form: the blocks of each function are reachable and in reverse
/// postorder, and a block's id equals its index.
#[derive(Clone, Debug, PartialEq)]
pub struct Verified {
    module: Module,
    value_counts: Vec<u32>,
}

impl Verified {
    /// Returns an exclusive upper bound on the value ids of `functions[function_index]`, linear in
    /// the function's size. Some ids below it may be undefined.
    pub fn value_count(&self, function_index: usize) -> usize {
        self.value_counts[function_index] as usize
    }

    pub fn into_module(self) -> Module {
        self.module
    }
}

impl Deref for Verified {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.module
    }
}

/// Verifies `module` and converts it to normal form, in near-linear time.
pub fn verify_module(mut module: Module) -> Result<Verified, Error> {
    let mut functions = std::mem::take(&mut module.functions);
    let symbol_table = symbols::SymbolTable::from_module(&module, &functions)?;
    let mut value_counts = Vec::with_capacity(functions.len());
    for (index, function) in functions.iter_mut().enumerate() {
        let location = IrLocation::for_function(index, module.interner.resolve(function.name));
        let graph = graph::ControlFlowGraph::new(function, location)?;
        let values = numbering::make_values_dense(function);
        body::check_body(function, &graph, &values, &symbol_table, location)?;
        graph.reorder_blocks(function);
        value_counts.push(values.value_count);
    }
    module.functions = functions;
    Ok(Verified { module, value_counts })
}
