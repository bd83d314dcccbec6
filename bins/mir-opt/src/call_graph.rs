//! The call graph of LIR functions.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::function_builder::FunctionBuilder;
use ny_lir::id::IdVec;
use ny_lir::{FuncId, Function, Op};

/// A strongly connected component (SCC) of the call graph.
pub struct CallGraphScc {
    pub members: Vec<FuncId>,
    pub is_recursive: bool,
}

/// The functions that the runtime calls.
pub struct Roots {
    pub entry: FuncId,
    pub hooks: Vec<FuncId>,
}

pub fn iter_callees(function: &Function) -> impl Iterator<Item = FuncId> + '_ {
    function.blocks.iter().flat_map(|block| &block.insts).filter_map(|inst| match inst.op {
        Op::Call(callee) => Some(callee),
        _ => None,
    })
}

/// Returns the SCCs in postorder: each comes after every SCC that it calls.
/// `callee_lists` yields the callees of each function, in the order of their ids.
pub fn compute_scc_postorder(
    callee_lists: impl ExactSizeIterator<Item: Iterator<Item = FuncId>>,
) -> Vec<CallGraphScc> {
    let mut graph = DiGraph::<(), ()>::with_capacity(callee_lists.len(), callee_lists.len());
    for _ in 0..callee_lists.len() {
        graph.add_node(());
    }
    for (caller, callees) in callee_lists.enumerate() {
        for callee in callees {
            graph.add_edge(NodeIndex::new(caller), NodeIndex::new(callee.index()), ());
        }
    }
    let sccs = kosaraju_scc(&graph).into_iter().map(|nodes| CallGraphScc {
        is_recursive: nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]),
        members: nodes.into_iter().map(|node| node.index().into()).collect(),
    });
    sccs.collect()
}

/// Marks every function that is reachable from `worklist`, including its initial members.
pub fn compute_reachable(
    functions: &IdVec<FuncId, FunctionBuilder>,
    mut worklist: Vec<FuncId>,
) -> IdVec<FuncId, bool> {
    let mut is_reachable: IdVec<FuncId, bool> = ny_lir::id::filled_table(functions.len(), false);
    while let Some(next) = worklist.pop() {
        if !std::mem::replace(&mut is_reachable[next], true) {
            ny_lir::cfg::prefetch_blocks(&functions[next].blocks);
            iter_callees(&functions[next]).for_each(|callee| worklist.push(callee));
        }
    }
    is_reachable
}
