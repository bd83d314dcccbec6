//! Definite-assignment analysis: finds the fields of a new box that can be read before they are
//! assigned.
//!
//! The box is tracked from its allocation, through the methods that are called on it, until every
//! field is assigned or the box escapes. Only the fields that may be observed unassigned have null
//! in their type.

use std::collections::BTreeMap;

use foldhash::HashMap;
use ny_lir::cfg::{BlockId, Term, Value};

use super::decls::HIDDEN_FIELD_COUNT;
use super::{DeclId, FieldSet, FnId, Function, Inst, Op, Program, Selector};

/// The effect of a region of code on the tracked box, as bit sets of field indices.
#[derive(Clone, Copy)]
pub(super) struct AssignmentSummary {
    /// The fields that are neither assigned nor observed at some return.
    unassigned: u128,
    observed_unassigned: u128,
}

pub(super) type SummaryCache = HashMap<(FnId, DeclId, u128), AssignmentSummary>;

/// Bounds the instructions that are analysed after each `new`, so that the total cost is linear in
/// the size of the function.
const MAX_INSTS_PER_ALLOCATION_SITE: usize = 256;
const MAX_CALL_DEPTH: usize = 12;

struct TrackedInstance<'a> {
    function: &'a Function,
    decl: DeclId,
    instance: Value,
    call_depth: usize,
}

impl Program {
    /// Returns the fields that may be observed as null in the `decl` box that instruction `index`
    /// of `block` allocates.
    pub fn find_nullable_fields(
        &mut self,
        function: &Function,
        block: BlockId,
        index: usize,
        decl: DeclId,
    ) -> FieldSet {
        let Some(instance) = function.blocks[block].insts[index].dst else { return FieldSet::ALL };
        let declared = self.compute_declared_field_mask(decl);
        let tracked = TrackedInstance { function, decl, instance, call_depth: 0 };
        FieldSet(
            self.analyse_blocks(
                &tracked,
                (block, index + 1),
                declared,
                MAX_INSTS_PER_ALLOCATION_SITE,
            )
            .observed_unassigned
                | !declared,
        )
    }

    fn compute_declared_field_mask(&self, decl: DeclId) -> u128 {
        let count = (self.decls[decl].fields.len() - HIDDEN_FIELD_COUNT) as u32;
        !u128::MAX.checked_shl(count).unwrap_or(0)
    }

    /// Returns the effect of `callee` on the box that is passed as its first argument.
    fn summarise_call(
        &mut self,
        callee: FnId,
        decl: DeclId,
        unassigned: u128,
        call_depth: usize,
    ) -> AssignmentSummary {
        let escape_summary = AssignmentSummary { unassigned: 0, observed_unassigned: unassigned };
        if call_depth > MAX_CALL_DEPTH {
            return escape_summary;
        }
        if let Some(&cached) = self.init_summaries.get(&(callee, decl, unassigned)) {
            return cached;
        }
        // A recursive call uses this conservative summary.
        self.init_summaries.insert((callee, decl, unassigned), escape_summary);
        let function = self.functions[callee].clone();
        let tracked = TrackedInstance {
            function: &function,
            decl,
            instance: function.params()[0],
            call_depth,
        };
        let summary = self.analyse_blocks(&tracked, (BlockId::ENTRY, 0), unassigned, usize::MAX);
        self.init_summaries.insert((callee, decl, unassigned), summary);
        summary
    }

    fn analyse_blocks(
        &mut self,
        tracked: &TrackedInstance,
        start: (BlockId, usize),
        unassigned: u128,
        mut remaining_steps: usize,
    ) -> AssignmentSummary {
        let mut total = AssignmentSummary { unassigned: 0, observed_unassigned: 0 };
        let mut worklist = BTreeMap::from([(start.0, unassigned)]);
        let mut visited = HashMap::default();
        while let Some((id, mut unassigned)) = worklist.pop_first() {
            visited.insert(id, unassigned);
            let block = &tracked.function.blocks[id];
            let mut unassigned_before_last = unassigned;
            for inst in &block.insts[if id == start.0 { start.1 } else { 0 }..] {
                unassigned_before_last = unassigned;
                if unassigned == 0 || remaining_steps == 0 {
                    break;
                }
                if matches!(inst.op, Op::Check(_)) {
                    continue;
                }
                remaining_steps -= 1;
                let summary = self.analyse_inst(tracked, inst, unassigned);
                total.observed_unassigned |= summary.observed_unassigned;
                unassigned = summary.unassigned;
            }
            if remaining_steps == 0 {
                total.observed_unassigned |= unassigned_before_last;
                continue;
            }
            remaining_steps -= 1;
            if block.term.operands().contains(&tracked.instance) {
                total.observed_unassigned |= std::mem::take(&mut unassigned);
            }
            if let Term::Return(_) = block.term {
                total.unassigned |= unassigned;
            }
            let mut propagate_edge = |target: BlockId, unassigned: u128| {
                if target > id && unassigned != 0 {
                    *worklist.entry(target).or_default() |= unassigned;
                } else if target <= id && target > start.0 {
                    // The loop is not analysed again, so a field that was assigned on the first
                    // visit of `target` but is unassigned here counts as observed.
                    total.observed_unassigned |=
                        unassigned & !visited.get(&target).copied().unwrap_or(0);
                }
            };
            block.term.for_each_target(|target| propagate_edge(target, unassigned));
            if let Some(handler) = block.handler() {
                propagate_edge(handler, unassigned_before_last);
            }
        }
        total
    }

    fn analyse_inst(
        &mut self,
        tracked: &TrackedInstance,
        inst: &Inst,
        unassigned: u128,
    ) -> AssignmentSummary {
        let escape_summary = AssignmentSummary { unassigned: 0, observed_unassigned: unassigned };
        if inst.op == Op::KeepAlive || !inst.args.contains(&tracked.instance) {
            return AssignmentSummary { unassigned, observed_unassigned: 0 };
        }
        if inst.args[1..].contains(&tracked.instance) {
            return escape_summary;
        }
        let decls = &self.decls;
        let get_field_bit = |name| {
            let index = decls
                .find_field_index(tracked.decl, name)
                .filter(|_| decls.find_getter(tracked.decl, name).is_none())?;
            Some(1u128.checked_shl(index).unwrap_or(0))
        };
        let callee = match inst.op {
            Op::Send(Selector::Set(name) | Selector::StoreSlot(name)) => {
                return get_field_bit(name).map_or(escape_summary, |bit| AssignmentSummary {
                    unassigned: unassigned & !bit,
                    observed_unassigned: 0,
                });
            }
            Op::Send(Selector::Get(name)) => {
                return get_field_bit(name).map_or(escape_summary, |bit| AssignmentSummary {
                    unassigned: unassigned & !bit,
                    observed_unassigned: unassigned & bit,
                });
            }
            Op::Send(Selector::Method(name, arity)) if name != decls.names.fini => {
                decls.find_method(tracked.decl, name, arity)
            }
            Op::Call(callee) => Some(callee),
            _ => None,
        };
        callee.map_or(escape_summary, |callee| {
            self.summarise_call(callee, tracked.decl, unassigned, tracked.call_depth + 1)
        })
    }
}
