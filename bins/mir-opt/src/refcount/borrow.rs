//! Borrow inference: finds the values that need no reference count of their own.
//!
//! A borrowed value is reached through a chain of slots from an object that stays alive: a borrowed
//! parameter, a constant, or an owned value. That owned value is its *anchor*, and its live range
//! is extended to cover the borrower's. The alias classes of the chain's slots are its *hazards*.
//! Borrowing is safe unless a write to a hazard may release the slot's object while the value is
//! live. Values start as borrowed and only change to owned, so the iteration terminates.

use super::live_set::LiveSet;
use super::{RefcountContext, may_be_object, returns_borrowed};
use crate::effects::{self, AliasSet};
use ny_lir::cfg::{self, BlockId, CfgInfo, DefBlocks, Value};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{FuncId, Function, Inst, Op};

#[derive(Clone, Copy, PartialEq)]
pub enum Ownership {
    /// Never an object, or not yet visited by the solver.
    Uncounted,
    Owned,
    /// The result of a cast that takes ownership of its operand.
    Moved,
    Borrowed {
        anchor: Option<Value>,
        hazards: AliasSet,
    },
}

const UNANCHORED_BORROW: Ownership = Ownership::Borrowed { anchor: None, hazards: 0 };

/// After this many iterations, block parameters are owned rather than borrowed.
const MAX_OPTIMISTIC_ITERATIONS: usize = 6;
/// A value that is live across more releasing writes than this in one block is assumed to be live
/// across all of that block's writes.
const MAX_TRACKED_WRITES: usize = 64;

impl Ownership {
    pub fn is_owned(self) -> bool {
        matches!(self, Self::Owned | Self::Moved)
    }

    /// Returns the owned value that must be live wherever `value` is used.
    pub fn owner(self, value: Value) -> Option<Value> {
        match self {
            Self::Uncounted => None,
            Self::Owned | Self::Moved => Some(value),
            Self::Borrowed { anchor, .. } => anchor,
        }
    }

    fn hazards(self) -> AliasSet {
        if let Self::Borrowed { hazards, .. } = self { hazards } else { 0 }
    }
}

#[derive(Clone, Copy, Default)]
struct LiveRangeInfo {
    /// The alias classes from which an object may be released while the value is live.
    crossed_releases: AliasSet,
    /// The value is the result of a cast that is the last use of its operand.
    is_last_use_of_operand: bool,
}

pub fn infer_ownership(
    cx: &RefcountContext,
    id: FuncId,
    function: &Function,
    cfg_info: &CfgInfo,
    def_blocks: &DefBlocks,
) -> IdVec<Value, Ownership> {
    let ownership = function.values.keys().map(|value| {
        if function.constant(value).is_some() && may_be_object(function, value) {
            UNANCHORED_BORROW
        } else {
            Ownership::Uncounted
        }
    });
    let mut solver = OwnershipSolver {
        cx,
        function,
        cfg_info,
        def_blocks,
        live_ranges: compute_live_ranges(cx, id, function, cfg_info, def_blocks),
        ownership: ownership.collect(),
        needs_iteration: false,
    };
    for (index, &param) in
        function.params().iter().enumerate().filter(|&(_, &param)| may_be_object(function, param))
    {
        solver.ownership[param] = if cx.owned_params.owns_param(id, index) {
            Ownership::Owned
        } else {
            UNANCHORED_BORROW
        };
    }
    for iteration in 0.. {
        solver.run_iteration(iteration < MAX_OPTIMISTIC_ITERATIONS);
        if !std::mem::take(&mut solver.needs_iteration) {
            break;
        }
    }
    solver.ownership
}

struct OwnershipSolver<'a> {
    cx: &'a RefcountContext<'a>,
    function: &'a Function,
    cfg_info: &'a CfgInfo,
    def_blocks: &'a DefBlocks,
    live_ranges: IdVec<Value, LiveRangeInfo>,
    ownership: IdVec<Value, Ownership>,
    /// A loop header's parameter is borrowed, and its back-edge arguments may have changed.
    needs_iteration: bool,
}

impl OwnershipSolver<'_> {
    fn run_iteration(&mut self, params_may_borrow: bool) {
        let function = self.function;
        let (mut changed, mut depends_on_back_edge) = (false, false);
        for (id, block) in function.blocks.iter_enumerated() {
            for (index, &param) in block.params.iter().enumerate() {
                if id != BlockId::ENTRY
                    && may_be_object(function, param)
                    && self.ownership[param] != Ownership::Owned
                {
                    let ownership = if params_may_borrow {
                        self.infer_param_ownership(id, index)
                    } else {
                        Ownership::Owned
                    };
                    changed |= self.update_ownership(param, ownership);
                    depends_on_back_edge |= self.cfg_info.has_retreating_edge(id)
                        && self.ownership[param] != Ownership::Owned;
                }
            }
            for inst in &block.insts {
                if let Some(dst) = inst.dst.filter(|&dst| may_be_object(function, dst)) {
                    changed |= self.update_ownership(dst, self.infer_result_ownership(inst, dst));
                }
            }
        }
        self.needs_iteration = changed && depends_on_back_edge;
    }

    /// Sets the ownership of `value`, promoting an unsafe borrow to `Owned`. Returns `true` if it
    /// changed.
    fn update_ownership(&mut self, value: Value, ownership: Ownership) -> bool {
        let old = self.ownership[value];
        let new = match ownership {
            Ownership::Borrowed { hazards, .. }
                if old.is_owned() || hazards & self.live_ranges[value].crossed_releases != 0 =>
            {
                Ownership::Owned
            }
            _ => ownership,
        };
        self.ownership[value] = new;
        new != old
    }

    fn infer_result_ownership(&self, inst: &Inst, dst: Value) -> Ownership {
        if !returns_borrowed(inst.op) {
            return Ownership::Owned;
        }
        let (source, from) = (inst.args[0], self.ownership[inst.args[0]]);
        let anchor = from.owner(source);
        match inst.op {
            Op::Cast if from.is_owned() && self.live_ranges[dst].is_last_use_of_operand => {
                Ownership::Moved
            }
            // Extending a container's lifetime for a borrowed element would be observable.
            _ if self.cx.exact_lifetimes && inst.op != Op::Cast && anchor.is_some() => {
                Ownership::Owned
            }
            _ => Ownership::Borrowed {
                anchor,
                hazards: from.hazards()
                    | effects::compute_read_set(self.function, inst.op, &inst.args),
            },
        }
    }

    /// Returns `true` if `value` is defined on every path to `block`. An instruction's result is
    /// undefined along its own error edge.
    fn is_defined_on_entry(&self, value: Value, block: BlockId) -> bool {
        let def_block = &self.function.blocks[self.def_blocks[value]];
        let may_have_raised = def_block.handler().is_some()
            && def_block.insts.last().is_some_and(|last| last.dst == Some(value));
        self.def_blocks[value] != block
            && self.cfg_info.dominates(self.def_blocks[value], block)
            && !may_have_raised
    }

    fn infer_param_ownership(&self, block: BlockId, index: usize) -> Ownership {
        let (mut anchor, mut hazards) = (None, 0);
        for &pred in self.cfg_info.preds(block) {
            let input = self.function.blocks[pred].term.operands()[index];
            hazards |= self.ownership[input].hazards();
            let Some(owner) = self.ownership[input].owner(input) else { continue };
            let is_available = self.is_defined_on_entry(owner, block);
            if !is_available
                || self.cx.exact_lifetimes
                || anchor.replace(owner).is_some_and(|other| other != owner)
            {
                return Ownership::Owned;
            }
        }
        Ownership::Borrowed { anchor, hazards }
    }
}

fn compute_live_ranges(
    cx: &RefcountContext,
    id: FuncId,
    function: &Function,
    cfg_info: &CfgInfo,
    def_blocks: &DefBlocks,
) -> IdVec<Value, LiveRangeInfo> {
    let mut is_tracked: IdVec<Value, bool> = (function.values.keys())
        .map(|value| function.constant(value).is_none() && may_be_object(function, value))
        .collect();
    // A borrowed parameter has no hazards and is never moved, so its live range is irrelevant.
    for (index, &param) in function.params().iter().enumerate() {
        is_tracked[param] &= cx.owned_params.owns_param(id, index);
    }
    let tracked = |value: Value| is_tracked[value].then_some(value);
    let live_in = cfg::compute_live_in(&function.blocks, cfg_info, def_blocks, tracked);
    let mut live_ranges: IdVec<Value, LiveRangeInfo> =
        filled_table(function.values.len(), LiveRangeInfo::default());
    let mut live = LiveSet::new(function);
    // The releasing writes between the current instruction and the end of the block, and for each
    // live value how many of them follow its last use.
    let mut releases: Vec<AliasSet> = Vec::new();
    let mut after_last_use: IdVec<Value, u32> = filled_table(function.values.len(), 0);
    for block in &function.blocks {
        let mut all_releases = 0;
        releases.clear();
        block.for_each_successor(|next| live.extend(live_in[next].iter().copied()));
        live.extend(block.term.operands().iter().filter_map(|&operand| tracked(operand)));
        live.members().iter().for_each(|&value| after_last_use[value] = 0);
        let crossed_releases = |releases: &[AliasSet], all: AliasSet, skipped: u32| match &releases
            [skipped as usize..]
        {
            crossed if crossed.len() > MAX_TRACKED_WRITES => all,
            crossed => crossed.iter().fold(0, |combined, alias_set| combined | alias_set),
        };
        for inst in block.insts.iter().rev().filter(|inst| !effects::is_arithmetic(inst.op)) {
            if let Some(dst) = inst.dst.filter(|&dst| live.remove(dst)) {
                live_ranges[dst].crossed_releases |=
                    crossed_releases(&releases, all_releases, after_last_use[dst]);
                live_ranges[dst].is_last_use_of_operand =
                    inst.op == Op::Cast && !live.contains(inst.args[0]);
            }
            let released = cx.effects.compute_writes(function, inst).releases;
            // A store has finished using its operands before it releases the old value. A callee
            // may use a borrowed operand after releasing an object.
            let is_call = inst.op.properties().is_call;
            for (index, &arg) in inst.args.iter().enumerate() {
                let is_borrowed_by_callee =
                    is_call && !cx.owned_params.consumes_operand(inst, index);
                let after =
                    releases.len() as u32 + u32::from(released != 0 && !is_borrowed_by_callee);
                if tracked(arg).is_some() && (live.insert(arg) || after < after_last_use[arg]) {
                    after_last_use[arg] = after;
                }
            }
            if released != 0 {
                releases.push(released);
                all_releases |= released;
            }
        }
        for &value in live.members().iter().filter(|_| all_releases != 0) {
            live_ranges[value].crossed_releases |=
                crossed_releases(&releases, all_releases, after_last_use[value]);
        }
        live.clear();
    }
    live_ranges
}
