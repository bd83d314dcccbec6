//! Finds and clones innermost loops, for loop peeling and loop versioning.

use foldhash::HashMap;

use super::clobbers;
use super::ssa_updater::SsaUpdater;
use crate::effects::{AliasSet, EffectAnalysis};
use crate::function_builder::FunctionBuilder;
use ny_lir::cfg::{self, BlockId, CfgInfo, DefBlocks, Loops, Value};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Function, Inst};

/// In instructions.
const MAX_LOOP_SIZE: usize = 160;

pub struct InnerLoop {
    /// In ascending order, so the header is first.
    pub body: Vec<BlockId>,
    pub writes: AliasSet,
}

pub struct InnerLoops {
    pub loops: Vec<InnerLoop>,
    def_blocks: DefBlocks,
}

impl InnerLoop {
    pub fn header(&self) -> BlockId {
        self.body[0]
    }

    pub fn contains(&self, block: BlockId) -> bool {
        self.body.binary_search(&block).is_ok()
    }

    pub fn instructions<'a>(&self, function: &'a Function) -> impl Iterator<Item = &'a Inst> {
        self.body.iter().flat_map(|&id| &function.blocks[id].insts)
    }

    /// Returns the blocks that execute in every iteration that takes a back edge.
    pub fn blocks_dominating_latches(&self, cfg_info: &CfgInfo) -> impl Iterator<Item = BlockId> {
        let latches = || cfg_info.preds(self.header()).iter().filter(|&&pred| self.contains(pred));
        self.body
            .iter()
            .copied()
            .filter(move |&id| latches().all(|&latch| cfg_info.dominates(id, latch)))
    }

    /// Appends a copy of the loop and returns its header. The copy's back edges lead to its own
    /// header if `keep_back_edges` is set, and otherwise to the original's.
    pub fn clone_body(
        &self,
        function: &mut Function,
        keep_back_edges: bool,
        ssa_updater: &mut SsaUpdater,
    ) -> BlockId {
        let first = function.blocks.next_key();
        for &id in &self.body {
            let mut copy = function.blocks[id].clone();
            copy.definitions().for_each(|defined| ssa_updater.add_variable(defined));
            copy.for_each_successor_mut(|target| {
                if let Some(index) = self
                    .body
                    .binary_search(target)
                    .ok()
                    .filter(|&index| index > 0 || keep_back_edges)
                {
                    *target = (first.index() + index).into();
                }
            });
            function.blocks.push(copy);
        }
        first
    }
}

impl InnerLoops {
    pub fn find(function: &Function, cfg_info: &CfgInfo, effects: &EffectAnalysis) -> Self {
        let loops = Loops::compute(cfg_info, function.blocks.len());
        let mut bodies: IdVec<BlockId, Vec<BlockId>> =
            filled_table(function.blocks.len(), Vec::new());
        let mut is_outer: IdVec<BlockId, bool> = filled_table(function.blocks.len(), false);
        for (id, header) in
            function.blocks.keys().filter_map(|id| Some((id, loops.innermost_loop(id)?)))
        {
            bodies[header].push(id);
            loops.parent_loop(header).into_iter().for_each(|outer| is_outer[outer] = true);
        }
        let writes = clobbers::compute_loop_writes(function, &loops, effects);
        let inner_loop = bodies.into_iter().filter(|body| {
            let size: usize = body.iter().map(|&id| function.blocks[id].insts.len() + 1).sum();
            (1..=MAX_LOOP_SIZE).contains(&size) && !is_outer[body[0]]
        });
        Self {
            loops: inner_loop.map(|body| InnerLoop { writes: writes[body[0]], body }).collect(),
            def_blocks: cfg::compute_def_blocks(&function.blocks, function.values.len()),
        }
    }

    pub fn is_defined_in(&self, inner_loop: &InnerLoop, value: Value) -> bool {
        inner_loop.contains(self.def_blocks[value])
    }
}

/// Calls `build_preheader` for each loop. If it appends blocks and returns the first, every entry
/// edge of the loop is redirected to that block.
pub fn insert_preheaders(
    function: &mut FunctionBuilder,
    loops: &InnerLoops,
    mut build_preheader: impl FnMut(&mut FunctionBuilder, &InnerLoop) -> Option<BlockId>,
) {
    let mut entries = HashMap::default();
    for inner_loop in &loops.loops {
        let first_added = function.blocks.next_key();
        if let Some(entry) = build_preheader(function, inner_loop) {
            entries.insert(
                inner_loop.header(),
                (inner_loop, first_added..function.blocks.next_key(), entry),
            );
        }
    }
    for (id, block) in function.blocks.iter_mut_enumerated().filter(|_| !entries.is_empty()) {
        block.for_each_successor_mut(|target| match entries.get(target) {
            Some((inner_loop, added, entry))
                if !inner_loop.contains(id) && !added.contains(&id) =>
            {
                *target = *entry
            }
            _ => {}
        });
    }
}
