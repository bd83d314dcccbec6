//! Natural loops, each identified by its header. An irreducible cycle is not a natural loop, so a
//! pass must not assume that a block outside all loops executes at most once.

use super::{BlockId, CfgInfo};
use crate::id::{IdVec, filled_table};

pub struct Loops {
    /// The innermost loop that contains each block. A header belongs to its own loop.
    innermost_loop: IdVec<BlockId, Option<BlockId>>,
    /// For each header, the loop that immediately encloses its loop.
    parent_loop: IdVec<BlockId, Option<BlockId>>,
}

impl Loops {
    pub fn compute(cfg: &CfgInfo, block_count: usize) -> Self {
        let mut loops = Self {
            innermost_loop: filled_table(block_count, None),
            parent_loop: filled_table(block_count, None),
        };
        let mut pending = Vec::new();
        for header in
            (0..block_count).rev().map(BlockId::from).filter(|&b| cfg.has_retreating_edge(b))
        {
            pending.extend(cfg.preds(header).iter().filter(|&&pred| cfg.dominates(header, pred)));
            if !pending.is_empty() {
                loops.innermost_loop[header] = Some(header);
            }
            while let Some(block) = pending.pop() {
                let Some(inner) = loops.enclosing_loops(block).last() else {
                    loops.innermost_loop[block] = Some(header);
                    pending.extend(cfg.preds(block));
                    continue;
                };
                if inner != header {
                    loops.parent_loop[inner] = Some(header);
                    pending.extend(cfg.preds(inner));
                }
            }
        }
        loops
    }

    pub fn innermost_loop(&self, block: BlockId) -> Option<BlockId> {
        self.innermost_loop[block]
    }

    /// Returns the loop that immediately encloses the loop of `header`.
    pub fn parent_loop(&self, header: BlockId) -> Option<BlockId> {
        self.parent_loop[header]
    }

    /// Returns the loops that contain `block`, innermost first.
    pub fn enclosing_loops(&self, block: BlockId) -> impl Iterator<Item = BlockId> + '_ {
        std::iter::successors(self.innermost_loop[block], |&header| self.parent_loop[header])
    }

    pub fn has_loops(&self) -> bool {
        self.innermost_loop.iter().any(Option::is_some)
    }

    /// Returns a stable reordering of the blocks in which each loop is contiguous.
    pub fn compute_contiguous_order(&self) -> Vec<BlockId> {
        let count = self.innermost_loop.len();
        let is_header = |block: BlockId| self.innermost_loop[block] == Some(block);
        let parent = |block: BlockId| {
            if is_header(block) { self.parent_loop[block] } else { self.innermost_loop[block] }
        };
        let mut size: IdVec<BlockId, usize> = filled_table(count, 1);
        for block in self.innermost_loop.keys().rev() {
            if let Some(header) = parent(block) {
                size[header] += size[block];
            }
        }
        let mut next: IdVec<BlockId, usize> = filled_table(count, 0);
        let mut next_outside = 0;
        let mut order = vec![BlockId::ENTRY; count];
        for block in self.innermost_loop.keys() {
            let cursor = parent(block).map_or(&mut next_outside, |header| &mut next[header]);
            let new_index = *cursor;
            *cursor += size[block];
            order[new_index] = block;
            next[block] = new_index + 1;
        }
        order
    }
}
