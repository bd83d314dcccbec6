//! Effect analysis: refines [`Op::properties`] with the types of an instruction's operands and
//! with a summary of each callee.
//!
//! Mutable memory is partitioned into alias classes, one bit each. Several fields or groups of
//! containers may share a bit, which loses only precision.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use ny_lir::id::{IdVec, filled_table};
use ny_lir::properties::{ConsumedOperands, MemoryLocation, MemoryWrite, OperandSet, ResultKind};
use ny_lir::{Field, FuncId, Function, Inst, OnError, Op, TagSet, Value};

use crate::call_graph::CallGraphScc;
use crate::function_builder::FunctionBuilder;
use crate::hooks::Hooks;

/// A set of alias classes.
pub type AliasSet = u64;

pub const ALL_ALIAS_CLASSES: AliasSet = !0;
const CONTAINER_BITS: u32 = 24;
const ALL_CONTAINERS: AliasSet = (1 << CONTAINER_BITS) - 1;
const FINALISED_FLAG: AliasSet = 1 << CONTAINER_BITS;
const FIRST_FIELD_BIT: u32 = CONTAINER_BITS + 1;

pub fn field_alias_set(field: Field) -> AliasSet {
    1 << (FIRST_FIELD_BIT + field.alias % (AliasSet::BITS - FIRST_FIELD_BIT))
}

/// Returns the alias classes of `location`, for an instruction with operands `args`.
#[inline]
fn resolve_location(function: &Function, location: MemoryLocation, args: &[Value]) -> AliasSet {
    match location {
        MemoryLocation::Field(field) => field_alias_set(field),
        MemoryLocation::Receiver => function.values[args[0]]
            .alias_class
            .map_or(ALL_CONTAINERS, |class| 1 << (class.0 % CONTAINER_BITS)),
        MemoryLocation::AnyContainer => ALL_CONTAINERS,
        MemoryLocation::FinalisedFlag => FINALISED_FLAG,
        MemoryLocation::All => ALL_ALIAS_CLASSES,
    }
}

/// Returns `true` if `op` maps numbers to a number, and has no effect other than raising. These
/// operations are the most frequent, so queries test for them before they compute any properties.
#[inline(always)]
pub fn is_arithmetic(op: Op) -> bool {
    matches!(op, Op::Int(_) | Op::Float(_))
}

/// Returns the alias classes that the result of `op` on `args` depends on.
pub fn compute_read_set(function: &Function, op: Op, args: &[Value]) -> AliasSet {
    op.properties().reads.map_or(0, |location| resolve_location(function, location, args))
}

/// Returns `true` if one of the `operands` of `inst` may be an object other than a string.
fn has_box_operand(function: &Function, inst: &Inst, operands: OperandSet) -> bool {
    let mut args = inst.args.iter().enumerate();
    operands != OperandSet::EMPTY
        && args.any(|(index, &arg)| {
            operands.contains(index) && function.tags(arg).intersects(TagSet::BOX)
        })
}

#[derive(Clone, Copy, Default)]
pub struct WriteEffects {
    pub clobbers: AliasSet,
    /// The subset of `clobbers` from which an object may be released.
    pub releases: AliasSet,
}

#[derive(Clone, Copy, Default)]
struct EffectSummary {
    writes: WriteEffects,
    may_raise: bool,
}

/// The effects of each function whose SCC has been summarised.
pub struct EffectAnalysis {
    summaries: IdVec<FuncId, EffectSummary>,
    /// Whether converting an object to a string can call a function of the program.
    has_to_string_hook: bool,
    /// Whether a function of the program can run during a wait.
    has_tasks: bool,
    has_weak_references: bool,
}

impl EffectAnalysis {
    pub fn new(function_count: usize, hooks: Hooks<FuncId>, has_weak_references: bool) -> Self {
        let summaries = filled_table(function_count, EffectSummary::default());
        let (has_to_string_hook, has_tasks) = (hooks.to_string.is_some(), hooks.callback.is_some());
        Self { summaries, has_to_string_hook, has_tasks, has_weak_references }
    }

    pub fn may_raise(&self, function: FuncId) -> bool {
        self.summaries[function].may_raise
    }

    /// Computes one summary for all members of `scc`. Their other callees must be summarised.
    pub fn summarise_scc(
        &mut self,
        functions: &IdVec<FuncId, FunctionBuilder>,
        scc: &CallGraphScc,
    ) {
        // Recursion can overflow the stack.
        let mut summary = EffectSummary { may_raise: scc.is_recursive, ..EffectSummary::default() };
        scc.members.iter().for_each(|&id| self.summaries[id] = summary);
        for function in scc.members.iter().map(|&id| &functions[id]) {
            for inst in function.blocks.iter().flat_map(|block| &block.insts) {
                let writes = self.compute_writes(function, inst);
                summary.writes.clobbers |= writes.clobbers;
                summary.writes.releases |= writes.releases;
                summary.may_raise |= inst.on_error == OnError::Propagate;
            }
        }
        scc.members.iter().for_each(|&id| self.summaries[id] = summary);
    }

    #[inline(always)]
    pub fn compute_writes(&self, function: &Function, inst: &Inst) -> WriteEffects {
        match is_arithmetic(inst.op) {
            true => WriteEffects::default(),
            false => self.compute_writes_from_properties(function, inst),
        }
    }

    fn compute_writes_from_properties(&self, function: &Function, inst: &Inst) -> WriteEffects {
        if (self.has_tasks && inst.op.properties().may_suspend)
            || (self.has_to_string_hook
                && has_box_operand(function, inst, inst.op.properties().stringifies))
        {
            return WriteEffects { clobbers: ALL_ALIAS_CLASSES, releases: ALL_ALIAS_CLASSES };
        }
        match inst.op.properties().writes {
            MemoryWrite::Nothing => WriteEffects::default(),
            MemoryWrite::To { location, may_release } => {
                let clobbers = resolve_location(function, location, &inst.args);
                WriteEffects { clobbers, releases: if may_release { clobbers } else { 0 } }
            }
            MemoryWrite::OfCallee(callee) => self.summaries[callee].writes,
        }
    }

    /// Returns `true` if `inst` can replace a later identical instruction, provided that nothing
    /// that it reads has been written in between.
    #[inline]
    pub fn is_cse_candidate(&self, function: &Function, inst: &Inst) -> bool {
        is_arithmetic(inst.op) || self.has_reusable_result(function, inst)
    }

    fn has_reusable_result(&self, function: &Function, inst: &Inst) -> bool {
        let properties = inst.op.properties();
        // Sharing the result of an append would prevent the next one from working in place.
        let consumes_receiver = match properties.consumes {
            ConsumedOperands::Only(operands) => operands.contains(0),
            ConsumedOperands::All | ConsumedOperands::OwnedByCallee(_) => true,
        };
        // A weak reference changes when its target is freed, which writes no alias class.
        let may_read_weak = || {
            self.has_weak_references && has_box_operand(function, inst, properties.inspects_weak)
        };
        properties.result != ResultKind::Fresh
            && !consumes_receiver
            && !may_read_weak()
            && self.is_side_effect_free(function, inst)
    }

    /// Returns `true` if `inst` has no effect other than defining its result or raising.
    #[inline]
    pub fn is_side_effect_free(&self, function: &Function, inst: &Inst) -> bool {
        is_arithmetic(inst.op)
            || (!inst.op.properties().has_side_effect
                && self.compute_writes(function, inst).clobbers == 0)
    }
}
