//! Orders blocks so that a dominance query is a comparison of indices.
//!
//! The order is a preorder of the dominator tree, with siblings in reverse postorder. A block
//! therefore follows all its predecessors except those of retreating edges, and directly precedes
//! the blocks that it dominates.

use mir_schema::dominators::Dominators;
use nyrt::prefetch::prefetch_slice;

use super::{Block, BlockId, Blocks, Term, Values};
use crate::id::{IdVec, filled_table};

const UNMAPPED_BLOCK: u32 = u32::MAX;

/// Dominators and predecessors. Valid until an edge changes.
#[derive(Clone)]
pub struct CfgInfo {
    idom: IdVec<BlockId, BlockId>,
    /// One past the last block that each block dominates.
    subtree_end: IdVec<BlockId, u32>,
    preds: PredecessorTable,
}

impl CfgInfo {
    /// Starts loading the tables into the cache.
    pub fn prefetch(&self) {
        prefetch_slice(&self.idom.raw);
        prefetch_slice(&self.subtree_end.raw);
        prefetch_slice(&self.preds.offsets);
        prefetch_slice(&self.preds.edges);
    }

    pub fn block_count(&self) -> usize {
        self.idom.len()
    }

    pub fn idom(&self, block: BlockId) -> BlockId {
        self.idom[block]
    }

    /// A block dominates itself.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        dominator <= block && block.0 < self.subtree_end[dominator]
    }

    /// Returns `true` if `block` is the target of an edge from itself or a later block.
    pub fn has_retreating_edge(&self, block: BlockId) -> bool {
        self.preds(block).last().is_some_and(|&pred| pred >= block)
    }

    pub fn has_cycle(&self) -> bool {
        self.idom.keys().any(|block| self.has_retreating_edge(block))
    }

    /// Returns `true` if `block` is one of several entries into a cycle.
    pub fn is_irreducible(&self, block: BlockId) -> bool {
        self.preds(block).last().is_some_and(|&pred| pred >= block && !self.dominates(block, pred))
    }
}

impl std::ops::Deref for CfgInfo {
    type Target = PredecessorTable;

    fn deref(&self) -> &PredecessorTable {
        &self.preds
    }
}

#[derive(Clone)]
pub struct PredecessorTable {
    offsets: Vec<u32>,
    edges: Vec<BlockId>,
}

impl PredecessorTable {
    pub fn new<Op>(blocks: &Blocks<Op>) -> Self {
        let mut start = vec![0u32; blocks.len() + 2];
        for block in blocks {
            block.for_each_successor(|to| start[to.index() + 2] += 1);
        }
        for index in 2..start.len() {
            start[index] += start[index - 1];
        }
        let mut edges = vec![BlockId::ENTRY; start[blocks.len() + 1] as usize];
        for (from, block) in blocks.iter_enumerated() {
            block.for_each_successor(|to| {
                let next = &mut start[to.index() + 1];
                edges[*next as usize] = from;
                *next += 1;
            });
        }
        Self { offsets: start, edges }
    }

    /// Returns one predecessor per edge, in ascending order.
    pub fn preds(&self, block: BlockId) -> &[BlockId] {
        &self.edges[self.offsets[block.index()] as usize..self.offsets[block.index() + 1] as usize]
    }
}

/// Drops unreachable blocks and renumbers the rest in dominator preorder.
pub fn normalise_cfg<Op>(blocks: &mut Blocks<Op>) -> CfgInfo {
    let search = DepthFirstSearch::new(blocks);
    reorder_blocks(blocks, &search.reverse_postorder);
    let preds = PredecessorTable::new(blocks);
    let idom = search.compute_immediate_dominators(&preds);

    let mut size: IdVec<BlockId, u32> = filled_table(blocks.len(), 1);
    for block in blocks.keys().skip(1).rev() {
        size[idom[block]] += size[block];
    }
    let mut new_index: IdVec<BlockId, BlockId> = filled_table(blocks.len(), BlockId::ENTRY);
    let mut next: IdVec<BlockId, u32> = filled_table(blocks.len(), 1);
    for block in blocks.keys().skip(1) {
        new_index[block] = BlockId(next[idom[block]]);
        next[idom[block]] += size[block];
        next[block] = new_index[block].0 + 1;
    }
    if new_index.iter_enumerated().all(|(block, &to)| block == to) {
        return CfgInfo { idom, subtree_end: next, preds };
    }

    let mut order = vec![BlockId::ENTRY; blocks.len()];
    for (block, to) in new_index.iter_enumerated() {
        order[to.index()] = block;
    }
    reorder_blocks(blocks, &order);
    CfgInfo {
        idom: order.iter().map(|&block| new_index[idom[block]]).collect(),
        subtree_end: order.iter().map(|&block| next[block]).collect(),
        preds: PredecessorTable::new(blocks),
    }
}

/// Splits critical edges and normalises the CFG. Afterwards, only a block with a single successor
/// passes arguments or precedes a control-flow join.
pub fn split_edges<Op>(blocks: &mut Blocks<Op>) -> CfgInfo {
    let preds = PredecessorTable::new(blocks);
    for id in blocks.keys() {
        let mut block = std::mem::take(&mut blocks[id]);
        let mut successors = 0;
        block.for_each_successor(|_| successors += 1);
        if successors > 1 || block.handler().is_some() {
            let mut args = match &mut block.term {
                Term::Jump { args, .. } => std::mem::take(args),
                _ => Values::new(),
            };
            // The terminator's edge is visited first, so it receives the arguments.
            block.for_each_successor_mut(|target| {
                if !args.is_empty() || preds.preds(*target).len() > 1 {
                    let term = Term::Jump { target: *target, args: std::mem::take(&mut args) };
                    *target = blocks.push_and_get_key(Block { term, ..Block::default() });
                }
            });
        }
        blocks[id] = block;
    }
    normalise_cfg(blocks)
}

/// Keeps only the blocks in `order`, in that order. `order` must include all their successors.
pub fn reorder_blocks<Op>(blocks: &mut Blocks<Op>, order: &[BlockId]) {
    if order.iter().enumerate().all(|(index, block)| block.index() == index) {
        blocks.truncate(order.len());
        return;
    }
    let mut new_index: IdVec<BlockId, BlockId> =
        filled_table(blocks.len(), BlockId(UNMAPPED_BLOCK));
    for (index, &block) in order.iter().enumerate() {
        new_index[block] = index.into();
    }
    let moved = order.iter().map(|&id| {
        let mut block = std::mem::take(&mut blocks[id]);
        block.for_each_successor_mut(|target| *target = new_index[*target]);
        block
    });
    *blocks = moved.collect();
}

/// A depth-first search from the entry.
struct DepthFirstSearch {
    /// Ties are ordered with a block's first successor first.
    reverse_postorder: Vec<BlockId>,
    /// For each block in preorder: its parent's index in this list, and its index in
    /// `reverse_postorder`.
    preorder: Vec<(u32, BlockId)>,
}

impl DepthFirstSearch {
    fn new<Op>(blocks: &Blocks<Op>) -> Self {
        enum DfsEvent {
            Enter { parent: u32 },
            Exit { visit: u32 },
        }
        let mut is_visited: IdVec<BlockId, bool> = filled_table(blocks.len(), false);
        let (mut order, mut preorder) =
            (Vec::with_capacity(blocks.len()), Vec::with_capacity(blocks.len()));
        let mut stack = Vec::with_capacity(2 * blocks.len());
        stack.push((BlockId::ENTRY, DfsEvent::Enter { parent: 0 }));
        while let Some((block, event)) = stack.pop() {
            match event {
                DfsEvent::Enter { parent } if !std::mem::replace(&mut is_visited[block], true) => {
                    let visit = preorder.len() as u32;
                    preorder.push((parent, BlockId::ENTRY));
                    stack.push((block, DfsEvent::Exit { visit }));
                    blocks[block].for_each_successor(|to| {
                        if !is_visited[to] {
                            stack.push((to, DfsEvent::Enter { parent: visit }));
                        }
                    });
                }
                DfsEvent::Enter { .. } => {}
                DfsEvent::Exit { visit } => {
                    preorder[visit as usize].1 = order.len().into();
                    order.push(block);
                }
            }
        }
        order.reverse();
        preorder
            .iter_mut()
            .for_each(|(_, new_index)| new_index.0 = order.len() as u32 - 1 - new_index.0);
        Self { reverse_postorder: order, preorder }
    }

    /// Requires that the blocks have been renumbered in reverse postorder.
    fn compute_immediate_dominators(&self, preds: &PredecessorTable) -> IdVec<BlockId, BlockId> {
        let block_at = |visit: u32| self.preorder[visit as usize].1;
        let mut visit_of: IdVec<BlockId, u32> = filled_table(self.preorder.len(), 0);
        (0..).zip(&self.preorder).for_each(|(visit, &(_, block))| visit_of[block] = visit);
        let parents = self.preorder.iter().map(|&(parent, _)| parent);
        let tree = Dominators::new(parents, |visit| {
            preds.preds(block_at(visit)).iter().map(|&pred| visit_of[pred])
        });
        visit_of.iter().map(|&visit| block_at(tree.immediate_dominator(visit))).collect()
    }
}
