//! Tracks the alias classes that may be written between a program point and one that it dominates.
//!
//! Memory versions form a tree, with a node for each write. At a control-flow join, one node stands
//! for every write on any path from the immediate dominator.

use crate::effects::{ALL_ALIAS_CLASSES, AliasSet, EffectAnalysis};
use ny_lir::Function;
use ny_lir::cfg::{BlockId, CfgInfo, Loops};
use ny_lir::id::{IdVec, filled_table};

/// A state of memory: an index into `ClobberTracker::versions`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct MemoryVersion(u32);

/// The most versions that a query visits. Beyond it, all memory is assumed to be clobbered.
const MAX_LOOKBACK: usize = 48;

pub struct ClobberTracker {
    /// For each version, its parent and the alias classes written since that parent.
    versions: Vec<(MemoryVersion, AliasSet)>,
    exit_versions: IdVec<BlockId, MemoryVersion>,
    loop_writes: IdVec<BlockId, AliasSet>,
    pub current_version: MemoryVersion,
}

/// Returns, for each loop header, the alias classes that its loop may write.
pub fn compute_loop_writes(
    function: &Function,
    loops: &Loops,
    effects: &EffectAnalysis,
) -> IdVec<BlockId, AliasSet> {
    let mut writes: IdVec<BlockId, AliasSet> = filled_table(function.blocks.len(), 0);
    for (id, block) in function.blocks.iter_enumerated().rev() {
        let Some(header) = loops.innermost_loop(id) else { continue };
        writes[header] |= block
            .insts
            .iter()
            .fold(0, |all, inst| all | effects.compute_writes(function, inst).clobbers);
        if let Some(outer) = loops.parent_loop(header).filter(|_| id == header) {
            writes[outer] |= writes[header];
        }
    }
    writes
}

impl ClobberTracker {
    pub fn new(function: &Function, loops: &Loops, effects: &EffectAnalysis) -> Self {
        let loop_writes = compute_loop_writes(function, loops, effects);
        let at_exit = filled_table(function.blocks.len(), MemoryVersion::default());
        Self {
            versions: vec![(MemoryVersion::default(), 0)],
            exit_versions: at_exit,
            loop_writes,
            current_version: MemoryVersion::default(),
        }
    }

    /// Starts `block`. `preds` are its reachable predecessors, excluding retreating edges.
    pub fn enter_block(
        &mut self,
        block: BlockId,
        cfg_info: &CfgInfo,
        preds: impl Iterator<Item = BlockId>,
    ) {
        let start = self.exit_versions[cfg_info.idom(block)];
        let loop_clobbers = if cfg_info.is_irreducible(block) {
            ALL_ALIAS_CLASSES
        } else {
            self.loop_writes[block]
        };
        let written = preds.fold(loop_clobbers, |all, pred| {
            all | self.compute_clobbers_between(start, self.exit_versions[pred])
        });
        self.current_version = start;
        self.record_write(written);
    }

    pub fn leave_block(&mut self, block: BlockId) {
        self.exit_versions[block] = self.current_version;
    }

    pub fn record_write(&mut self, alias_set: AliasSet) {
        if alias_set != 0 {
            self.versions.push((self.current_version, alias_set));
            self.current_version = MemoryVersion(self.versions.len() as u32 - 1);
        }
    }

    pub fn is_unchanged_since(&self, version: MemoryVersion, alias_set: AliasSet) -> bool {
        alias_set == 0
            || self.compute_clobbers_between(version, self.current_version) & alias_set == 0
    }

    fn compute_clobbers_between(
        &self,
        earlier: MemoryVersion,
        mut later: MemoryVersion,
    ) -> AliasSet {
        let mut written = 0;
        for _ in 0..MAX_LOOKBACK {
            if later == earlier {
                return written;
            }
            let (parent, alias_set) = self.versions[later.0 as usize];
            (later, written) = (parent, written | alias_set);
        }
        ALL_ALIAS_CLASSES
    }
}
