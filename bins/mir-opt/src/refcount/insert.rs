//! Inserts `Retain` and `Release`, given the ownership of each value.
//!
//! An owned value is moved by its last use if that use consumes it. Otherwise it is released
//! directly after its last use, or on the edge along which it becomes dead. That includes error
//! edges, whenever a handler in this function or a caller can catch the error.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::borrow::Ownership;
use super::live_set::LiveSet;
use super::{RefcountContext, returns_borrowed};
use ny_lir::cfg::{
    self, BlockId, CfgInfo, DefBlocks, LiveIn, OnError, SourceLocId, Term, Value, Values,
};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Block, ErrorConvention, Function, Inst, Op};

/// A longer chain of landing pads is ordered by the positions of its values' definitions.
const MAX_PADS_IN_VALUE_ORDER: usize = 16;

pub fn insert_retains_and_releases(
    cx: &RefcountContext,
    function: &mut Function,
    cfg_info: &CfgInfo,
    def_blocks: &DefBlocks,
    ownership: &IdVec<Value, Ownership>,
) {
    let mut inserter = RefcountInserter {
        cx,
        live_in: cfg::compute_live_in(&function.blocks, cfg_info, def_blocks, |value| {
            ownership[value].owner(value)
        }),
        live: LiveSet::new(function),
        def_positions: compute_def_positions(function),
        function,
        ownership,
        reversed_insts: Vec::new(),
        landing_pads: HashMap::default(),
        unwind_block: None,
        source_loc: SourceLocId::NONE,
    };
    // Reverse order, so that an edge's releases are prepended to an already rewritten block.
    for id in inserter.function.blocks.keys().rev() {
        inserter.rewrite_block(id, cfg_info);
    }
}

struct RefcountInserter<'a> {
    cx: &'a RefcountContext<'a>,
    function: &'a mut Function,
    ownership: &'a IdVec<Value, Ownership>,
    live_in: LiveIn,
    def_positions: IdVec<Value, u32>,
    /// The owned values that are live after the current instruction.
    live: LiveSet,
    /// The rewritten suffix of the current block, in reverse order.
    reversed_insts: Vec<Inst>,
    /// Blocks that release one value and then jump, keyed by that value and the jump target.
    landing_pads: HashMap<(Value, BlockId), BlockId>,
    unwind_block: Option<BlockId>,
    source_loc: SourceLocId,
}

/// Numbers the values in the order of their definitions, which inlining makes differ from the
/// order of their ids.
fn compute_def_positions(function: &Function) -> IdVec<Value, u32> {
    let mut positions: IdVec<Value, u32> = filled_table(function.values.len(), 0);
    for (position, value) in (0..).zip(function.blocks.iter().flat_map(Block::definitions)) {
        positions[value] = position;
    }
    positions
}

fn make_refcount_inst(op: Op, value: Value, source_loc: SourceLocId) -> Inst {
    Inst { op, dst: None, args: Values::from([value]), source_loc, on_error: OnError::Never }
}

impl RefcountInserter<'_> {
    fn rewrite_block(&mut self, id: BlockId, cfg_info: &CfgInfo) {
        let mut insts = std::mem::take(&mut self.function.blocks[id].insts);
        self.source_loc = insts.last().map_or(SourceLocId::NONE, |last| last.source_loc);
        self.rewrite_terminator(id, cfg_info);
        while let Some(inst) = insts.pop() {
            self.rewrite_instruction(inst);
        }
        // `CheckStack` must stay first, so its error edge also releases the unused parameters.
        let check = self.reversed_insts.pop_if(|first| first.op == Op::CheckStack);
        let params = self.function.blocks[id].params.clone();
        for &param in params.iter().filter(|&&param| self.ownership[param].is_owned()) {
            if self.live.insert(param) {
                self.emit_refcount_op(Op::Release, param);
            }
        }
        if let Some(check) = check {
            let on_error = self.build_error_edge(OnError::Propagate);
            self.reversed_insts.push(Inst { on_error, ..check });
        }
        self.live.clear();
        insts.extend(self.reversed_insts.drain(..).rev());
        self.function.blocks[id].insts = insts;
    }

    fn emit_refcount_op(&mut self, op: Op, value: Value) {
        self.reversed_insts.push(make_refcount_inst(op, value, self.source_loc));
    }

    fn rewrite_terminator(&mut self, id: BlockId, cfg_info: &CfgInfo) {
        let mut term = std::mem::replace(&mut self.function.blocks[id].term, Term::Unreachable);
        term.for_each_target(|next| self.live.extend(self.live_in[next].iter().copied()));
        match &term {
            Term::Jump { target, args } => {
                let params = &self.function.blocks[*target].params;
                let consumed: SmallVec<bool, 8> =
                    params.iter().map(|&param| self.ownership[param].is_owned()).collect();
                self.release_borrowed_operands(args, &consumed);
                self.retain_consumed_operands(args, &consumed);
            }
            Term::Return(Some(result)) => self.retain_consumed_operands(&[*result], &[true]),
            _ if self.live.members().is_empty() => {}
            _ => {
                let mut last = None;
                term.for_each_target_mut(|target| {
                    let (_, edge_target) = *last.insert(match last {
                        Some((previous_target, edge_target)) if previous_target == *target => {
                            (previous_target, edge_target)
                        }
                        _ => (*target, self.release_on_edge(id, *target, cfg_info)),
                    });
                    *target = edge_target;
                });
            }
        }
        self.function.blocks[id].term = term;
    }

    /// Releases the values that die on the edge `from` -> `to`. Returns the edge's new target:
    /// `to`, or a new block if the edge had to be split.
    fn release_on_edge(&mut self, from: BlockId, to: BlockId, cfg_info: &CfgInfo) -> BlockId {
        if self.live_in[to].len() == self.live.members().len() {
            return to;
        }
        let releases = self
            .find_dead_values(Some(to))
            .into_iter()
            .map(|value| make_refcount_inst(Op::Release, value, self.source_loc));
        if cfg_info.preds(to) == [from] {
            self.function.blocks[to].insts.splice(..0, releases.collect::<Vec<_>>());
            return to;
        }
        let block =
            Block { params: Values::new(), insts: releases.collect(), term: Term::jump(to) };
        self.function.blocks.push_and_get_key(block)
    }

    /// Returns the live values that are not live into `block` (all of them for `None`), in
    /// ascending order.
    fn find_dead_values(&self, block: Option<BlockId>) -> Values {
        let live_in = block.map_or(&[][..], |block| &self.live_in[block]);
        let mut dead_values: Values = self
            .live
            .members()
            .iter()
            .copied()
            .filter(|value| live_in.binary_search(value).is_err())
            .collect();
        dead_values.sort_unstable();
        dead_values
    }

    fn rewrite_instruction(&mut self, mut inst: Inst) {
        self.source_loc = inst.source_loc;
        let ownership = inst.dst.map_or(Ownership::Uncounted, |dst| self.ownership[dst]);
        let is_counted = |&arg: &Value| self.ownership[arg] != Ownership::Uncounted;
        if ownership == Ownership::Uncounted
            && !inst.args.iter().any(is_counted)
            && !matches!(inst.on_error, OnError::Goto(_))
        {
            inst.on_error = self.build_error_edge(inst.on_error);
            if inst.op != Op::KeepAlive {
                self.reversed_insts.push(inst);
            }
            return;
        }
        let consumed: SmallVec<bool, 8> = (0..inst.args.len())
            .map(|index| {
                ownership == Ownership::Moved || self.cx.owned_params.consumes_operand(&inst, index)
            })
            .collect();
        let owned_result = inst.dst.filter(|_| ownership.is_owned());
        let is_unused = owned_result.is_some_and(|dst| !self.live.remove(dst));
        self.release_borrowed_operands(&inst.args, &consumed);
        if let OnError::Goto(handler) = inst.on_error {
            for value in self.live_in[handler].clone() {
                if self.live.insert(value) {
                    self.emit_refcount_op(Op::Release, value);
                }
            }
        }
        match (owned_result, is_unused, ownership == Ownership::Owned && returns_borrowed(inst.op))
        {
            (Some(dst), false, true) => self.emit_refcount_op(Op::Retain, dst),
            (Some(dst), true, false) => self.emit_refcount_op(Op::Release, dst),
            _ => {}
        }
        inst.on_error = self.build_error_edge(inst.on_error);
        let args = inst.args.clone();
        if inst.op != Op::KeepAlive {
            self.reversed_insts.push(inst);
        }
        self.retain_consumed_operands(&args, &consumed);
    }

    /// Releases the owner of each borrowed operand for which this is the last use.
    fn release_borrowed_operands(&mut self, args: &[Value], consumed: &[bool]) {
        for (&arg, _) in args.iter().zip(consumed).filter(|&(_, &consumed)| !consumed) {
            if let Some(owner) =
                self.ownership[arg].owner(arg).filter(|&owner| self.live.insert(owner))
            {
                self.emit_refcount_op(Op::Release, owner);
            }
        }
    }

    /// Retains each consumed operand, unless it is owned and this is its last use.
    fn retain_consumed_operands(&mut self, args: &[Value], consumed: &[bool]) {
        let mut retained = Values::new();
        let consumed_args =
            || args.iter().zip(consumed).filter(|&(_, &consumed)| consumed).map(|(&arg, _)| arg);
        for arg in consumed_args() {
            let ownership = self.ownership[arg];
            if ownership != Ownership::Uncounted && !(ownership.is_owned() && self.live.insert(arg))
            {
                retained.push(arg);
            }
        }
        // An anchor whose live range ends here is released once its borrower has been retained.
        for arg in consumed_args() {
            if let Some(anchor) =
                self.ownership[arg].owner(arg).filter(|&anchor| self.live.insert(anchor))
            {
                self.emit_refcount_op(Op::Release, anchor);
            }
        }
        retained.into_iter().for_each(|arg| self.emit_refcount_op(Op::Retain, arg));
    }

    /// Routes an error edge through landing pads that release each live value that the handler does
    /// not use.
    fn build_error_edge(&mut self, on_error: OnError) -> OnError {
        let handler = match on_error {
            OnError::Goto(handler) => Some(handler),
            OnError::Propagate
                if self.function.error_convention == ErrorConvention::StatusReturn
                    && !self.live.members().is_empty() =>
            {
                None
            }
            _ => return on_error,
        };
        let mut dead_values = self.find_dead_values(handler);
        if dead_values.len() > MAX_PADS_IN_VALUE_ORDER {
            dead_values.sort_unstable_by_key(|&value| self.def_positions[value]);
        }
        let blocks = &mut self.function.blocks;
        let mut add_unwind =
            || blocks.push_and_get_key(Block { term: Term::Unwind, ..Block::default() });
        let mut next =
            handler.unwrap_or_else(|| *self.unwind_block.get_or_insert_with(&mut add_unwind));
        // Earlier values tend to have longer live ranges, so releasing them last maximises
        // the sharing of landing pads.
        for value in dead_values {
            next = *self.landing_pads.entry((value, next)).or_insert_with(|| {
                let insts = vec![make_refcount_inst(Op::Release, value, SourceLocId::NONE)];
                blocks.push_and_get_key(Block {
                    params: Values::new(),
                    insts,
                    term: Term::jump(next),
                })
            });
        }
        OnError::Goto(next)
    }
}
