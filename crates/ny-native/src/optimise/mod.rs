//! Removes the redundancy that lowering introduces, for a code generator that does not.
//!
//! `mir-opt` cannot see the loads and branches inside a fast path, and Cranelift cannot use the
//! memory regions. LLVM does all of this itself.

mod block_merging;
mod division;
mod if_conversion;
mod jump_threading;
mod load_elimination;
mod tail_merging;

use ny_lir::id::{IdVec, filled_table};

use crate::ir::{BlockId, Function};

pub fn optimise_function(function: &mut Function) {
    let passes: [fn(&mut Function); _] = [
        tail_merging::merge_identical_blocks,
        tail_merging::merge_raise_blocks,
        jump_threading::thread_jumps,
        block_merging::merge_blocks,
        load_elimination::eliminate_redundant_loads,
        if_conversion::convert_branches_to_selects,
        block_merging::merge_blocks,
        division::reduce_divisions,
    ];
    for run_pass in passes {
        run_pass(function);
        function.update_block_order();
    }
}

/// Returns the number of edges to each block.
fn count_predecessors(function: &Function) -> IdVec<BlockId, u32> {
    let mut counts = filled_table(function.blocks.len(), 0);
    for &id in &function.reverse_postorder {
        function.blocks[id].for_each_successor(|successor| counts[successor] += 1);
    }
    counts
}
