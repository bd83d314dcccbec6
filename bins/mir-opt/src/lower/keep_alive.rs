//! Keeps variables alive on the paths that never reach the `keepalive` at the end of their scope.
//!
//! Such a path ends at a diverging instruction or stays in a loop. Inference and the passes may
//! make it the only path, so each diverging block and each loop header gets a `KeepAlive` of the
//! values that are live there.

use std::collections::BTreeSet;

use ny_lir::Function;
use ny_lir::cfg::{self, BlockId, Value};
use ny_lir::id::{IdVec, filled_table};

use crate::hir;

pub struct KeepAliveInserter {
    /// For each HIR value, whether the program can observe its deallocation.
    pub is_observable: IdVec<Value, bool>,
    /// For each HIR block, in order: an instruction index and a LIR block in which it diverges.
    pub diverging_blocks: IdVec<BlockId, Vec<(usize, BlockId)>>,
}

impl KeepAliveInserter {
    /// Returns `None` if `source` has no `KeepAlive` instruction.
    pub fn for_function(source: &hir::Function) -> Option<Self> {
        let mut insts = source.blocks.iter().flat_map(|block| &block.insts);
        insts.any(|inst| inst.op == hir::Op::KeepAlive).then(|| Self {
            is_observable: filled_table(source.constants.len(), false),
            diverging_blocks: filled_table(source.blocks.len(), Vec::new()),
        })
    }

    /// Inserts the `KeepAlive` instructions into `function`. `values` maps HIR values to LIR
    /// values.
    pub fn insert_keepalives(
        mut self,
        source: &hir::Function,
        values: &IdVec<Value, Option<Value>>,
        function: &mut Function,
    ) {
        let filter_observable = |value: Value| self.is_observable[value].then_some(value);
        let def_blocks = cfg::compute_def_blocks(&source.blocks, source.constants.len());
        let live_in =
            cfg::compute_live_in(&source.blocks, &source.cfg, &def_blocks, filter_observable);
        let lower_values =
            |live: &BTreeSet<Value>| live.iter().filter_map(|&value| values[value]).collect();
        for (id, block) in source.blocks.iter_enumerated() {
            let (diverging_blocks, is_loop_header) =
                (&mut self.diverging_blocks[id], source.cfg.has_retreating_edge(id));
            if diverging_blocks.is_empty() && !is_loop_header {
                continue;
            }
            let live = cfg::visit_live_across(block, &live_in, filter_observable, |index, live| {
                while let Some((_, diverging)) =
                    diverging_blocks.pop_if(|&mut (inst_index, _)| inst_index == index)
                {
                    function.blocks[diverging].append_keepalive(lower_values(live));
                }
            });
            if is_loop_header {
                function.blocks[id].insert_keepalive(0, lower_values(&live));
            }
        }
    }
}
