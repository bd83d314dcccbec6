//! Liveness analysis by walking backwards from each use to its definition. The cost is linear in
//! the total size of the live ranges.

use std::collections::BTreeSet;

use super::{Block, BlockId, Blocks, PredecessorTable, Value, Values};
use crate::id::{IdVec, filled_table};

/// The block that defines each value.
pub type DefBlocks = IdVec<Value, BlockId>;

/// The sorted live-in values of each block, excluding its parameters.
pub type LiveIn = IdVec<BlockId, Values>;

pub fn compute_def_blocks<Op>(blocks: &Blocks<Op>, value_count: usize) -> DefBlocks {
    let mut def_blocks: DefBlocks = filled_table(value_count, BlockId::ENTRY);
    for (id, block) in blocks.iter_enumerated().skip(1) {
        block.definitions().for_each(|defined| def_blocks[defined] = id);
    }
    def_blocks
}

/// `resolve_use` maps each used value to the value that the use keeps live, if any.
pub fn compute_live_in<Op>(
    blocks: &Blocks<Op>,
    predecessors: &PredecessorTable,
    def_blocks: &DefBlocks,
    resolve_use: impl Fn(Value) -> Option<Value>,
) -> LiveIn {
    let mut uses = Vec::with_capacity(blocks.len());
    for (id, block) in blocks.iter_enumerated().skip(1) {
        // `for_each` compiles to nested loops, unlike external iteration over this chain.
        block.operands().filter_map(&resolve_use).for_each(|value| {
            if def_blocks[value] != id && uses.last() != Some(&(value, id)) {
                uses.push((value, id));
            }
        });
    }
    compute_live_ranges(blocks.len(), predecessors, uses, |value, block| def_blocks[value] == block)
}

/// Visits the instructions of `block` in reverse, passing each index and the values live across
/// that instruction. Returns the values live at the start of the block, including its parameters.
pub fn visit_live_across<Op>(
    block: &Block<Op>,
    live_in: &LiveIn,
    resolve_use: impl Fn(Value) -> Option<Value>,
    mut visit: impl FnMut(usize, &BTreeSet<Value>),
) -> BTreeSet<Value> {
    let mut live: BTreeSet<Value> =
        block.term.operands().iter().copied().filter_map(&resolve_use).collect();
    block.for_each_successor(|next| live.extend(&live_in[next]));
    for (index, inst) in block.insts.iter().enumerate().rev() {
        inst.dst.iter().for_each(|dst| _ = live.remove(dst));
        visit(index, &live);
        live.extend(inst.args.iter().copied().filter_map(&resolve_use));
    }
    live
}

/// `uses` lists the upward-exposed uses: each value with a block that uses it before any
/// definition.
pub fn compute_live_ranges(
    block_count: usize,
    predecessors: &PredecessorTable,
    mut uses: Vec<(Value, BlockId)>,
    defines: impl Fn(Value, BlockId) -> bool,
) -> LiveIn {
    let mut live: LiveIn = filled_table(block_count, Values::new());
    uses.sort_unstable_by_key(|&(value, _)| value);
    let mut pending = Vec::new();
    for (value, used_in) in uses {
        let mut mark_live_in = |block: BlockId, pending: &mut Vec<BlockId>| {
            if live[block].last() != Some(&value) {
                live[block].push(value);
                pending.push(block);
            }
        };
        mark_live_in(used_in, &mut pending);
        while let Some(block) = pending.pop() {
            for &pred in predecessors.preds(block).iter().filter(|&&pred| !defines(value, pred)) {
                mark_live_in(pred, &mut pending);
            }
        }
    }
    live
}
