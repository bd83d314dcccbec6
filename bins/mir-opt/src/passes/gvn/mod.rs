//! Global value numbering: one traversal in dominator preorder that rewrites each instruction.
//!
//! This file has the traversal and the table of replacements. The submodules are the rewrites. They
//! share one traversal because each exposes work for the others:
//!
//! - `fold`, `fold_operators` and `fold_strings` fold constants and apply algebraic identities;
//! - `available_values` eliminates common subexpressions and forwards stores to loads;
//! - `allocation_sinking` merges initialising stores into their `New`;
//! - `narrowing` tracks the tags that dominating tests prove;
//! - `guard_fusion` merges a type guard into the array load that it checks.

mod allocation_sinking;
mod available_values;
mod fold;
mod fold_operators;
mod fold_strings;
mod guard_fusion;
mod narrowing;

use foldhash::HashMap;
use nyrt::builtins::Builtin;
use smallvec::SmallVec;

use self::available_values::{AvailableValue, ExpressionKey};
use self::narrowing::TagFact;
use super::PassContext;
use crate::function_builder::FunctionBuilder;
use crate::passes::clobbers::ClobberTracker;
use ny_lir::cfg::{BlockId, CfgInfo, Loops, OnError, SourceLocId, Term, Value};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Inst, Op, ValueInfo};

/// The fields of a class with more slots than this are not kept in values for long. `nyfront` puts
/// variables in such a class because too many values would otherwise be live.
const MAX_PROMOTED_SLOTS: usize = 64;

/// The instruction that defines a value. Unused entries of `args` hold the value itself.
#[derive(Clone, Copy)]
struct Definition {
    op: Op,
    args: [Value; 3],
    block: BlockId,
}

struct Simplifier<'a, 'cx> {
    function: &'a mut FunctionBuilder,
    cx: &'a mut PassContext<'cx>,
    cfg_info: &'a CfgInfo,
    loops: Loops,
    clobbers: ClobberTracker,
    available_values: HashMap<ExpressionKey, AvailableValue>,
    /// The replacement of each value, valid in the blocks that the given block dominates.
    replacements: IdVec<Value, Option<(Value, BlockId)>>,
    definitions: IdVec<Value, Option<Definition>>,
    /// The narrowed tags of each tested value, oldest first.
    tag_facts: HashMap<Value, SmallVec<TagFact, 2>>,
    block: BlockId,
    /// The number of instructions that have been emitted in all blocks.
    emitted_count: u32,
    /// The rewritten instructions of the current block.
    emitted_insts: Vec<Inst>,
    /// The `New` instructions whose results have not been used yet.
    deferred_allocations: Vec<Inst>,
    edges_changed: bool,
}

/// Returns `true` if an edge was removed. Blocks that became unreachable may then be invalid.
pub fn simplify_instructions(
    function: &mut FunctionBuilder,
    cfg_info: &CfgInfo,
    cx: &mut PassContext,
) -> bool {
    let loops = Loops::compute(cfg_info, function.blocks.len());
    let mut has_live_pred: IdVec<BlockId, bool> = filled_table(function.blocks.len(), false);
    let mut is_reachable: IdVec<BlockId, bool> = filled_table(function.blocks.len(), false);
    has_live_pred[BlockId::ENTRY] = true;
    let mut simplifier = Simplifier {
        clobbers: ClobberTracker::new(function, &loops, cx.effects),
        available_values: HashMap::with_capacity_and_hasher(
            function.values.len(),
            Default::default(),
        ),
        replacements: filled_table(function.values.len(), None),
        definitions: filled_table(function.values.len(), None),
        tag_facts: HashMap::default(),
        block: BlockId::ENTRY,
        emitted_count: 0,
        emitted_insts: Vec::new(),
        deferred_allocations: Vec::new(),
        edges_changed: false,
        function,
        cx,
        cfg_info,
        loops,
    };
    for id in simplifier.function.blocks.keys() {
        is_reachable[id] =
            has_live_pred[id] || (cfg_info.is_irreducible(id) && is_reachable[cfg_info.idom(id)]);
        if is_reachable[id] {
            simplifier.enter_block(id, &is_reachable);
            simplifier.rewrite_block();
            simplifier.function.blocks[id].for_each_successor(|next| has_live_pred[next] = true);
        }
    }
    simplifier.edges_changed
}

impl Simplifier<'_, '_> {
    fn enter_block(&mut self, id: BlockId, is_reachable: &IdVec<BlockId, bool>) {
        let cfg_info = self.cfg_info;
        self.block = id;
        let forward_preds =
            cfg_info.preds(id).iter().copied().filter(|&pred| pred < id && is_reachable[pred]);
        self.clobbers.enter_block(id, cfg_info, forward_preds.clone());
        if let &[pred] = cfg_info.preds(id) {
            self.narrow_along_edge(pred);
        }
        if id == BlockId::ENTRY || cfg_info.has_retreating_edge(id) {
            return;
        }
        for index in 0..self.function.blocks[id].params.len() {
            let blocks = &self.function.blocks;
            let mut inputs = forward_preds.clone().map(|pred| blocks[pred].term.operands()[index]);
            if let Some(unique_input) =
                inputs.next().filter(|&first| inputs.all(|other| other == first))
            {
                self.record_replacement(blocks[id].params[index], unique_input, BlockId::ENTRY);
            }
        }
    }

    fn rewrite_block(&mut self) {
        let id = self.block;
        let had_handler = self.function.blocks[id].handler().is_some();
        let mut insts = std::mem::take(&mut self.function.blocks[id].insts);
        for mut inst in insts.drain(..) {
            inst.args.iter_mut().for_each(|arg| *arg = self.resolve_value(*arg));
            self.rewrite_instruction(inst);
        }
        self.materialise_all_allocations();
        insts.append(&mut self.emitted_insts);
        self.function.blocks[id].insts = insts;
        self.edges_changed |= had_handler && self.function.blocks[id].handler().is_none();

        let mut term = std::mem::replace(&mut self.function.blocks[id].term, Term::Unreachable);
        term.operands_mut().iter_mut().for_each(|operand| *operand = self.resolve_value(*operand));
        self.function.blocks[id].term = self.fold_terminator(term);
        self.clobbers.leave_block(id);
    }

    fn rewrite_instruction(&mut self, mut inst: Inst) {
        if self.forward_to_deferred_allocation(&inst) {
            return;
        }
        if let Some(replacement) =
            self.fold_instruction(&mut inst).or_else(|| self.find_common_subexpression(&inst))
        {
            if let Some(dst) = inst.dst {
                self.record_replacement(dst, replacement, BlockId::ENTRY);
            }
            return;
        }
        match inst.op {
            Op::New(_) if inst.args.len() <= MAX_PROMOTED_SLOTS => self.defer_allocation(inst),
            Op::Guard(test, _) => {
                let (operand, ends_block) =
                    (inst.args[0], matches!(inst.on_error, OnError::Goto(_)));
                self.fuse_guard_with_load(inst, test);
                if !ends_block {
                    self.narrow_by_test(operand, test, true);
                }
            }
            Op::StoreElement(slot)
                if self.find_available(Op::LoadElement(slot), &inst.args[..2], slot.repr)
                    == Some(inst.args[2]) => {}
            Op::Runtime(Builtin::MapSet) => {
                self.reuse_map_lookup(&mut inst);
                self.push_instruction(inst);
            }
            _ => self.push_instruction(inst),
        }
    }

    /// Emits an instruction that cannot raise, unless it folds or is available. Returns its result.
    fn emit_value(
        &mut self,
        op: Op,
        args: &[Value],
        result: ValueInfo,
        source_loc: SourceLocId,
    ) -> Value {
        let dst = self.function.add_value(result);
        let mut inst =
            Inst { op, dst: Some(dst), args: args.into(), source_loc, on_error: OnError::Never };
        self.fold_instruction(&mut inst)
            .or_else(|| self.find_common_subexpression(&inst))
            .unwrap_or_else(|| {
                self.push_instruction(inst);
                dst
            })
    }

    fn push_instruction(&mut self, inst: Inst) {
        if let OnError::Goto(_) = inst.on_error {
            // An instruction with an error edge must be the last of its block.
            self.materialise_all_allocations();
        } else if !self.deferred_allocations.is_empty() {
            inst.args.iter().for_each(|&arg| self.materialise_allocation(arg));
        }
        self.clobbers.record_write(self.cx.effects.compute_writes(self.function, &inst).clobbers);
        self.record_definition(&inst);
        if let Some(scope) = self.find_success_scope(&inst) {
            self.record_available_values(&inst, scope);
        }
        self.emitted_count += 1;
        self.emitted_insts.push(inst);
    }

    /// Returns the block whose dominator subtree is reached only if `inst` does not raise.
    fn find_success_scope(&self, inst: &Inst) -> Option<BlockId> {
        match (inst.on_error, &self.function.blocks[self.block].term) {
            (OnError::Goto(_), &Term::Jump { target, .. }) => {
                (self.cfg_info.preds(target).len() == 1).then_some(target)
            }
            (OnError::Goto(_), _) => None,
            _ => Some(self.block),
        }
    }

    fn record_definition(&mut self, inst: &Inst) {
        if let Some(dst) = inst.dst {
            let args = [0, 1, 2].map(|index| inst.args.get(index).copied().unwrap_or(dst));
            if dst.index() >= self.definitions.len() {
                self.definitions.resize(dst.index() + 1, None);
            }
            self.definitions[dst] = Some(Definition { op: inst.op, args, block: self.block });
        }
    }

    fn get_definition(&self, value: Value) -> Option<Definition> {
        *self.definitions.get(value)?
    }

    fn record_replacement(&mut self, old: Value, new: Value, scope: BlockId) {
        if let Some(slot) = self.replacements.get_mut(old).filter(|_| old != new) {
            *slot = Some((new, scope));
        }
    }

    fn resolve_value(&self, mut value: Value) -> Value {
        while let Some(&Some((next, scope))) = self.replacements.get(value)
            && self.cfg_info.dominates(scope, self.block)
        {
            value = next;
        }
        value
    }
}
