//! Partial escape analysis: replaces the fields of a new object with variables, and allocates it
//! only on the paths where it escapes.
//!
//! After Stadler, Würthinger and Mössenböck, "Partial Escape Analysis and Scalar Replacement for
//! Java". An object is *virtual* from its `New` to its first use as anything but the base of a load
//! or store, where it is *materialised*. At a control-flow join it stays virtual only if it is
//! virtual in every predecessor. A block parameter can be virtual too, if each of its arguments is
//! a virtual object that is dead afterwards. An object is therefore materialised at most once,
//! which preserves its identity.

use foldhash::{HashMap, HashSet};
use nyrt::layout::ClassId;

use super::PassContext;
use super::ssa_updater::SsaUpdater;
use crate::function_builder::FunctionBuilder;
use ny_lir::cfg::{self, BlockId, CfgInfo, LiveIn, OnError, SourceLocId, Term, Value, Values};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Function, Inst, Op, Repr, TagSet, ValueInfo};

/// With more slots than this, the variables cost more than the allocation.
const MAX_SLOTS: usize = 10;

/// The class of each value that is virtual at its definition.
type VirtualObjects = IdVec<Value, Option<ClassId>>;

/// Returns the values that need SSA reconstruction, or `None` if `function` is unchanged.
pub fn scalar_replace_objects(
    function: &mut FunctionBuilder,
    cx: &PassContext,
) -> Option<SsaUpdater> {
    if !find_virtual_objects(function, cx).iter().any(Option::is_some) {
        return None;
    }
    let cfg_info = cfg::split_edges(&mut function.blocks);
    let mut virtuals = find_virtual_objects(function, cx);
    mark_virtual_params(function, &cfg_info, &mut virtuals);
    let def_blocks = cfg::compute_def_blocks(&function.blocks, function.values.len());
    let live = cfg::compute_live_in(&function.blocks, &cfg_info, &def_blocks, |value| {
        virtuals[value].map(|_| value)
    });
    let mut analysis = EscapeAnalysis {
        function,
        cfg_info: &cfg_info,
        live: &live,
        virtuals,
        materialised: HashSet::default(),
        worklist: Vec::new(),
    };
    analysis.propagate_escapes(&def_blocks, cx);
    let EscapeAnalysis { virtuals, materialised, .. } = analysis;
    Some(rewrite_virtual_objects(function, &virtuals, &materialised, &live, cx))
}

/// Returns the index of the slot that `op` loads or stores, if its base has class `class`.
fn find_accessed_slot(op: Op, class: ClassId, cx: &PassContext) -> Option<usize> {
    let (Op::Load(field) | Op::Store(field)) = op else { return None };
    cx.find_slot_index(class, field)
}

/// Returns the operands that must be materialised before `inst`.
fn get_escaping_operands<'a>(
    inst: &'a Inst,
    virtuals: &VirtualObjects,
    cx: &PassContext,
) -> &'a [Value] {
    let is_access = |first: &Value| {
        virtuals[*first].is_some_and(|class| find_accessed_slot(inst.op, class, cx).is_some())
    };
    &inst.args[usize::from(inst.args.first().is_some_and(is_access))..]
}

/// Finds the allocations that are still virtual at the end of their defining block.
fn find_virtual_objects(function: &Function, cx: &PassContext) -> VirtualObjects {
    let mut virtuals: VirtualObjects = filled_table(function.values.len(), None);
    for block in &function.blocks {
        let mut allocated = Values::new();
        for inst in &block.insts {
            if !allocated.is_empty() {
                let escaped = get_escaping_operands(inst, &virtuals, cx);
                allocated.retain(|object| {
                    !escaped.contains(object) || {
                        virtuals[*object] = None;
                        false
                    }
                });
            }
            if let (Op::New(class), Some(dst), ..=MAX_SLOTS) = (inst.op, inst.dst, inst.args.len())
                && !cx.class_layout(class).is_observable
            {
                virtuals[dst] = Some(class);
                allocated.push(dst);
            }
        }
        if let Term::Return(Some(result)) = block.term
            && allocated.contains(&result)
        {
            virtuals[result] = None;
        }
    }
    virtuals
}

/// Optimistically marks each block parameter as virtual if its first argument is.
/// `propagate_escapes` checks the other arguments.
fn mark_virtual_params(function: &Function, cfg_info: &CfgInfo, virtuals: &mut VirtualObjects) {
    for (id, block) in function.blocks.iter_enumerated().skip(1) {
        let first_args = function.blocks[cfg_info.preds(id)[0]].term.operands();
        for (&param, &arg) in block.params.iter().zip(first_args) {
            virtuals[param] = virtuals[arg];
        }
    }
}

struct EscapeAnalysis<'a> {
    function: &'a Function,
    cfg_info: &'a CfgInfo,
    live: &'a LiveIn,
    virtuals: VirtualObjects,
    /// The objects that are materialised on entry to a block.
    materialised: HashSet<(Value, BlockId)>,
    /// Objects that are materialised by the end of a block, not yet propagated to its successors.
    worklist: Vec<(Value, BlockId)>,
}

impl EscapeAnalysis<'_> {
    fn propagate_escapes(&mut self, def_blocks: &cfg::DefBlocks, cx: &PassContext) {
        let mut escaping_params = Vec::new();
        for (id, block) in self.function.blocks.iter_enumerated() {
            let returned =
                if let Term::Return(result) = &block.term { result.as_slice() } else { &[] };
            let escaped = block
                .insts
                .iter()
                .flat_map(|inst| get_escaping_operands(inst, &self.virtuals, cx))
                .chain(returned);
            let escaped: Values =
                escaped.copied().filter(|&object| self.virtuals[object].is_some()).collect();
            self.worklist.extend(escaped.into_iter().map(|value| (value, id)));
            let Term::Jump { target, ref args } = block.term else { continue };
            for (&arg, &param) in args.iter().zip(&self.function.blocks[target].params) {
                if self.virtuals[param].is_none() {
                    self.worklist.extend(self.virtuals[arg].map(|_| (arg, id)));
                } else if self.virtuals[arg] != self.virtuals[param]
                    || self.live[target].binary_search(&arg).is_ok()
                    || args.iter().filter(|&&other| other == arg).count() > 1
                {
                    escaping_params.push(param);
                }
            }
        }
        loop {
            while let Some(param) = escaping_params.pop() {
                self.materialise_param(param, def_blocks[param]);
            }
            let Some((value, id)) = self.worklist.pop() else { return };
            let block = &self.function.blocks[id];
            block.for_each_successor(|next| {
                if self.live[next].binary_search(&value).is_ok()
                    && self.materialised.insert((value, next))
                {
                    self.worklist.push((value, next));
                }
            });
            if let Term::Jump { target, ref args } = block.term {
                let passed = args.iter().zip(&self.function.blocks[target].params);
                escaping_params
                    .extend(passed.filter(|&(&arg, _)| arg == value).map(|(_, &param)| param));
            }
        }
    }

    /// Marks `param` as not virtual, so that its arguments escape.
    fn materialise_param(&mut self, param: Value, def_block: BlockId) {
        if self.virtuals[param].take().is_none() {
            return;
        }
        self.worklist.push((param, def_block));
        let index = self.function.blocks[def_block]
            .params
            .iter()
            .position(|&object| object == param)
            .expect("`param` is a parameter of `def_block`");
        for &pred in self.cfg_info.preds(def_block) {
            let arg = self.function.blocks[pred].term.operands()[index];
            self.worklist.extend(self.virtuals[arg].map(|_| (arg, pred)));
        }
    }
}

fn make_nothrow_inst(op: Op, dst: Value, args: &[Value], source_loc: SourceLocId) -> Inst {
    Inst { op, dst: Some(dst), args: args.into(), source_loc, on_error: OnError::Never }
}

fn rewrite_virtual_objects(
    function: &mut FunctionBuilder,
    virtuals: &VirtualObjects,
    materialised: &HashSet<(Value, BlockId)>,
    live: &LiveIn,
    cx: &PassContext,
) -> SsaUpdater {
    let mut ssa_updater = SsaUpdater::default();
    let mut slots: HashMap<Value, Values> = HashMap::default();
    for (value, class) in
        virtuals.iter_enumerated().filter_map(|(value, class)| Some((value, (*class)?)))
    {
        let fields = cx
            .class_layout(class)
            .slot_types
            .iter()
            .map(|&slot_type| function.add_value(get_slot_variable_type(slot_type)));
        let fields: Values = fields.collect();
        fields.iter().chain([&value]).for_each(|&variable| ssa_updater.add_variable(variable));
        slots.insert(value, fields);
    }
    let expand = |values: &[Value], params: &[Value]| -> Values {
        let pairs = values.iter().zip(params);
        pairs
            .flat_map(|(value, &param)| {
                if virtuals[param].is_some() {
                    &slots[value][..]
                } else {
                    std::slice::from_ref(value)
                }
            })
            .copied()
            .collect()
    };
    let params: IdVec<BlockId, Values> =
        function.blocks.iter().map(|block| block.params.clone()).collect();
    for (id, block) in function.blocks.iter_mut_enumerated() {
        let live_on_entry = live[id]
            .iter()
            .filter(|&&object| !materialised.contains(&(object, id)))
            .chain(&block.params);
        let virtual_objects =
            live_on_entry.copied().filter(|&object| virtuals[object].is_some()).collect();
        let mut rewriter = Rewriter {
            virtuals,
            slots: &slots,
            virtual_objects,
            insts: Vec::new(),
            source_loc: SourceLocId::NONE,
        };
        for inst in std::mem::take(&mut block.insts) {
            rewriter.rewrite_instruction(inst, &mut ssa_updater, cx);
        }
        match &mut block.term {
            Term::Jump { target, args } => {
                let concrete_args = args
                    .iter()
                    .zip(&params[*target])
                    .filter(|&(_, &param)| virtuals[param].is_none());
                concrete_args.for_each(|(&arg, _)| rewriter.materialise_object(arg));
                live[*target]
                    .iter()
                    .filter(|&&object| materialised.contains(&(object, *target)))
                    .for_each(|&object| rewriter.materialise_object(object));
                *args = expand(args, &params[*target]);
            }
            term => {
                term.operands().iter().for_each(|&operand| rewriter.materialise_object(operand))
            }
        }
        (block.params, block.insts) = (expand(&params[id], &params[id]), rewriter.insts);
    }
    ssa_updater
}

/// A slot may hold null before its initialisation, even if no load observes that.
fn get_slot_variable_type(slot_type: ValueInfo) -> ValueInfo {
    let initial_tags =
        if matches!(slot_type.repr, Repr::Ref | Repr::Dyn) { TagSet::NULL } else { TagSet::NONE };
    ValueInfo { tags: slot_type.tags.union(initial_tags), ..slot_type }
}

struct Rewriter<'a> {
    virtuals: &'a VirtualObjects,
    /// The variables that replace the slots of each virtual object.
    slots: &'a HashMap<Value, Values>,
    virtual_objects: HashSet<Value>,
    insts: Vec<Inst>,
    source_loc: SourceLocId,
}

impl Rewriter<'_> {
    fn rewrite_instruction(&mut self, inst: Inst, ssa_updater: &mut SsaUpdater, cx: &PassContext) {
        self.source_loc = inst.source_loc;
        get_escaping_operands(&inst, self.virtuals, cx)
            .iter()
            .for_each(|&arg| self.materialise_object(arg));
        if let Some(allocated) = inst.dst.filter(|&dst| self.virtuals[dst].is_some()) {
            self.slots[&allocated]
                .iter()
                .zip(&inst.args)
                .for_each(|(&slot, &arg)| self.emit_assignment(slot, arg));
            self.virtual_objects.insert(allocated);
            return;
        }
        let base = inst.args.first().filter(|first| self.virtual_objects.contains(first));
        match (
            base.and_then(|object| {
                Some(self.slots[object][find_accessed_slot(inst.op, self.virtuals[*object]?, cx)?])
            }),
            inst.dst,
        ) {
            (Some(slot), Some(loaded)) => {
                ssa_updater.add_variable(loaded);
                self.emit_assignment(loaded, slot);
            }
            (Some(slot), None) => self.emit_assignment(slot, inst.args[1]),
            (None, _) => self.insts.push(inst),
        }
    }

    fn emit_assignment(&mut self, variable: Value, value: Value) {
        self.insts.push(make_nothrow_inst(Op::Cast, variable, &[value], self.source_loc));
    }

    fn materialise_object(&mut self, value: Value) {
        if let Some(class) = self.virtuals[value].filter(|_| self.virtual_objects.remove(&value)) {
            self.insts.push(make_nothrow_inst(
                Op::New(class),
                value,
                &self.slots[&value],
                self.source_loc,
            ));
        }
    }
}
