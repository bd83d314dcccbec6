//! The loops of a finished function, and the values needed to start executing at a loop's header.

use crate::cfg::{PredecessorTable, compute_def_blocks, compute_live_in};
use crate::id::{IdVec, filled_table};
use crate::{BlockId, Function, Value, Values};

/// A point at which another tier can take over a running function.
#[derive(Clone, Debug)]
pub struct LoopEntry {
    pub header: BlockId,
    /// The values other than constants and the header's parameters that are live at the header.
    pub live_values: Values,
}

impl LoopEntry {
    /// Returns the entry of each loop of `function`, in block order. An irreducible function has
    /// none, because a value that is live at a header could be redefined after it.
    pub fn find_all(function: &Function) -> Vec<Self> {
        let mut headers = Vec::new();
        for (id, block) in function.blocks.iter_enumerated() {
            block.for_each_successor(|target| headers.extend((target <= id).then_some(target)));
        }
        if headers.is_empty() {
            return Vec::new();
        }
        headers.sort_unstable();
        headers.dedup();
        let cfg = PredecessorTable::new(&function.blocks);
        let has_second_entry = |&header: &BlockId| {
            let last_latch = cfg.preds(header).last().unwrap_or(&header);
            (header.0 + 1..=last_latch.0).any(|block| cfg.preds(BlockId(block))[0] < header)
        };
        if headers.iter().any(has_second_entry) {
            return Vec::new();
        }
        let last_header = headers[headers.len() - 1];
        let def_blocks = compute_def_blocks(&function.blocks, function.values.len());
        let mut live_in = compute_live_in(&function.blocks, &cfg, &def_blocks, |value| {
            // A value that is live at a header is defined before it.
            (def_blocks[value] < last_header && function.constant(value).is_none()).then_some(value)
        });
        let create_entry =
            |header| Self { header, live_values: std::mem::take(&mut live_in[header]) };
        headers.into_iter().map(create_entry).collect()
    }

    /// Returns the header's parameters, then the other live values.
    pub fn iter_inputs<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = Value> {
        function.blocks[self.header].params.iter().chain(&self.live_values).copied()
    }
}

/// Returns the header of each block's innermost loop. Relies on LIR loops being contiguous.
pub fn compute_loop_headers(function: &Function) -> IdVec<BlockId, Option<BlockId>> {
    let mut last_latch: IdVec<BlockId, _> = filled_table(function.blocks.len(), None);
    for (id, block) in function.blocks.iter_enumerated() {
        block.term.for_each_target(|target| {
            if target <= id {
                last_latch[target] = Some(id);
            }
        });
    }
    let mut open: Vec<(BlockId, BlockId)> = Vec::new();
    (function.blocks.keys())
        .map(|id| {
            while open.pop_if(|&mut (_, latch)| latch < id).is_some() {}
            open.extend(last_latch[id].map(|latch| (id, latch)));
            open.last().map(|&(header, _)| header)
        })
        .collect()
}
