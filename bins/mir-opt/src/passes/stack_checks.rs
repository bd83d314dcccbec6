//! Required lowering: inserts a `CheckStack` on every cycle of the call graph.

use ny_lir::{BlockId, FuncId, Function, Inst, OnError, Op, SourceLocId, Values};

use crate::call_graph;

/// Prepends a `CheckStack` to `function` if it still calls one of `scc_members`, which are sorted.
pub fn insert_stack_check(function: &mut Function, scc_members: &[FuncId]) {
    if call_graph::iter_callees(function).any(|callee| scc_members.binary_search(&callee).is_ok()) {
        let check = Inst {
            op: Op::CheckStack,
            dst: None,
            args: Values::new(),
            source_loc: SourceLocId::NONE,
            on_error: OnError::Propagate,
        };
        function.blocks[BlockId::ENTRY].insts.insert(0, check);
    }
}
