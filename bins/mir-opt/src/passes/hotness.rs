//! Estimates each function's hotness statically, from the nesting depth of the loops and recursive
//! SCCs that enclose it.

use super::outline::FunctionOutline;
use crate::call_graph::CallGraphScc;
use ny_lir::FuncId;
use ny_lir::id::{IdVec, filled_table};

/// In instructions. SSA reconstruction takes time proportional to variables times blocks.
const MAX_HOT_FUNCTION_SIZE: usize = 4_000;

#[derive(Clone, Copy, Default)]
pub struct Hotness {
    /// The maximum number of loops and recursive SCCs that enclose a call of the function.
    pub entry_loop_depth: usize,
    /// `entry_loop_depth` plus the depth of the function's own most deeply nested loop.
    max_loop_depth: usize,
    /// Whether the expensive passes run on the function.
    pub is_hot: bool,
}

impl Hotness {
    pub fn is_called_in_loop(self) -> bool {
        self.entry_loop_depth > 0
    }
}

/// Marks the most deeply nested functions as hot, up to `budget` instructions in total. The budget
/// keeps compile time linear in program size while inner loops are still optimised.
pub fn estimate_hotness(
    outlines: &IdVec<FuncId, FunctionOutline>,
    sccs: &[CallGraphScc],
    hooks: &[FuncId],
    mut budget: usize,
) -> IdVec<FuncId, Hotness> {
    let mut hotness: IdVec<FuncId, Hotness> = filled_table(outlines.len(), Hotness::default());
    hooks.iter().for_each(|&hook| hotness[hook].entry_loop_depth = 1);
    for scc in sccs.iter().rev() {
        let caller_depth =
            scc.members.iter().map(|&id| hotness[id].entry_loop_depth).max().unwrap_or(0);
        let entry_loop_depth = caller_depth + usize::from(scc.is_recursive);
        for &id in &scc.members {
            for &(callee, loop_depth) in &outlines[id].calls {
                let callee_depth = &mut hotness[callee].entry_loop_depth;
                *callee_depth = (entry_loop_depth + loop_depth).max(*callee_depth);
            }
            let max_loop_depth = entry_loop_depth + outlines[id].max_loop_depth;
            hotness[id] = Hotness { entry_loop_depth, max_loop_depth, is_hot: false };
        }
    }
    let mut candidates: Vec<FuncId> =
        hotness.keys().filter(|&id| hotness[id].max_loop_depth > 0).collect();
    candidates.sort_by_key(|&id| std::cmp::Reverse(hotness[id].max_loop_depth));
    for id in candidates {
        let size = outlines[id].size;
        if size <= budget.min(MAX_HOT_FUNCTION_SIZE) {
            budget -= size;
            hotness[id].is_hot = true;
        }
    }
    hotness
}
