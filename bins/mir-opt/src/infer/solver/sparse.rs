//! Solves a specialization one instruction at a time, along def-use edges, as in Wegman and
//! Zadeck's sparse conditional constant propagation.
//!
//! A traversal of the blocks may advance a chain of dependencies, such as `a = b; b = c; c = d`, by
//! only one link, which makes repeated traversal quadratic. A long specialization that exceeds
//! `MAX_TRAVERSALS` therefore changes to this analysis, which evaluates an instruction again only
//! if an operand or a type variable that it read has grown.
//!
//! It narrows no types, so it computes a superset of what a traversal would, which is sound. Once
//! the worklist is empty, a traversal records the narrowed type of each operand.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use ny_lir::cfg::{BlockId, OnError, Term, Value};
use ny_lir::id::{IdVec, filled_table};
use smallvec::SmallVec;

use super::{Dependent, InstLocation, Solver};
use crate::hir::{Function, Inst, Op};
use crate::infer::specialization::SpecializationId;
use crate::infer::ty::Ty;

const MAX_TRAVERSALS: u32 = 48;
/// A function with fewer instructions and values than this is always traversed.
const MIN_SPARSE_SIZE: usize = 400;
/// The step that reads the function's parameters.
const PARAMS: InstLocation = InstLocation { block: BlockId::ENTRY, index: u32::MAX };

#[derive(Default)]
pub(super) struct SparseAnalyses {
    /// Lacks a specialization while it is being analysed.
    states: HashMap<SpecializationId, SparseState>,
    /// The steps that read a type variable which has since grown.
    queued_steps: HashMap<SpecializationId, Vec<InstLocation>>,
    /// The specializations that need a traversal to update their `inferred_types`.
    outdated: BTreeSet<SpecializationId>,
}

/// The *steps* of a block are its instructions, its terminator, and then each argument of its jump.
struct SparseState {
    value_types: IdVec<Value, Ty>,
    users: IdVec<Value, SmallVec<InstLocation, 2>>,
    /// The number of leading steps of each block that are reachable.
    reachable_counts: IdVec<BlockId, u32>,
    worklist: Vec<InstLocation>,
}

impl SparseAnalyses {
    pub fn contains(&self, id: SpecializationId) -> bool {
        self.states.contains_key(&id)
    }

    pub fn enqueue_inst(&mut self, id: SpecializationId, location: InstLocation) {
        self.queued_steps.entry(id).or_default().push(location);
    }

    /// Removes the queued steps of `id`, and yields each once. An evaluation registers its step
    /// with every variable that it reads, so duplicates would multiply in each round.
    fn take_queued_steps(&mut self, id: SpecializationId) -> impl Iterator<Item = InstLocation> {
        let mut seen_steps = HashSet::default();
        self.queued_steps.remove(&id).into_iter().flatten().filter(move |&it| seen_steps.insert(it))
    }

    pub fn pop_outdated(&mut self) -> Option<SpecializationId> {
        self.outdated.pop_last()
    }

    /// Sets the `param_types` of loop headers to their fixed point, if `id` is analysed sparsely.
    pub fn seed_loop_params(
        &self,
        id: SpecializationId,
        function: &Function,
        param_types: &mut IdVec<Value, Ty>,
    ) {
        let Some(state) = self.states.get(&id) else { return };
        for header in function.blocks.keys().filter(|&it| function.cfg.has_retreating_edge(it)) {
            for &param in &function.blocks[header].params {
                param_types[param] = state.value_types[param];
            }
        }
    }
}

impl SparseState {
    fn new(function: &Function, value_types: IdVec<Value, Ty>) -> Self {
        let mut users: IdVec<Value, SmallVec<_, 2>> =
            filled_table(value_types.len(), SmallVec::new());
        for (block, body) in function.blocks.iter_enumerated() {
            let mut add_user = |value: Value, index: usize| {
                users[value].push(InstLocation { block, index: index as u32 });
            };
            for (index, inst) in body.insts.iter().enumerate() {
                get_evaluated_operands(inst).iter().for_each(|&arg| add_user(arg, index));
            }
            let first_operand =
                body.insts.len() + usize::from(matches!(body.term, Term::Jump { .. }));
            for (index, &operand) in (first_operand..).zip(body.term.operands()) {
                add_user(operand, index);
            }
            if let Some(condition) = function.conditions[block] {
                add_user(condition.subject, body.insts.len());
            }
        }
        let reachable_counts = filled_table(function.blocks.len(), 0);
        let mut state = Self { value_types, users, reachable_counts, worklist: Vec::new() };
        state.mark_reachable(BlockId::ENTRY, 0);
        state.worklist.push(PARAMS);
        state
    }

    fn mark_reachable(&mut self, block: BlockId, index: u32) {
        if self.reachable_counts[block] == index {
            self.reachable_counts[block] += 1;
            self.worklist.push(InstLocation { block, index });
        }
    }

    /// Joins `ty` into the type of `value`, and enqueues its reachable users if that type grows.
    fn join_value(&mut self, solver: &mut Solver, value: Value, ty: Ty) {
        let joined = solver.result.types.join(self.value_types[value], ty);
        if std::mem::replace(&mut self.value_types[value], joined) != joined {
            let users = self.users[value].iter();
            self.worklist.extend(users.filter(|it| it.index < self.reachable_counts[it.block]));
        }
    }

    fn evaluate_step(
        &mut self,
        solver: &mut Solver,
        id: SpecializationId,
        function: &Function,
        location: InstLocation,
    ) {
        if location == PARAMS {
            for (index, &param) in function.params().iter().enumerate() {
                let ty = solver.read_var(solver.result.specializations[id].param_var(index));
                self.join_value(solver, param, ty);
            }
            return;
        }
        let InstLocation { block, index } = location;
        let Some(inst) = function.blocks[block].insts.get(index as usize) else {
            return self.evaluate_terminator(solver, id, function, location);
        };
        let operands = get_evaluated_operands(inst).iter();
        let mut args: SmallVec<Ty, 6> = operands.map(|&arg| self.value_types[arg]).collect();
        let function_id = solver.result.specializations[id].function;
        let result = solver.infer_inst((function_id, function), inst.op, &mut args, location);
        let result = solver.widen_type(result);
        if let OnError::Goto(handler) = inst.on_error {
            self.mark_reachable(handler, 0);
        }
        if let Some(dst) = inst.dst {
            self.join_value(solver, dst, result);
        }
        if !result.is_never() {
            self.mark_reachable(block, index + 1);
        }
    }

    fn evaluate_terminator(
        &mut self,
        solver: &mut Solver,
        id: SpecializationId,
        function: &Function,
        InstLocation { block, index }: InstLocation,
    ) {
        solver.count_steps(1);
        let body = &function.blocks[block];
        match body.term {
            Term::Jump { target, ref args } => {
                let passed_count = index as usize - body.insts.len();
                if let Some(last) = passed_count.checked_sub(1) {
                    let param = function.blocks[target].params[last];
                    self.join_value(solver, param, self.value_types[args[last]]);
                }
                match passed_count < args.len() {
                    true => self.mark_reachable(block, index + 1),
                    false => self.mark_reachable(target, 0),
                }
            }
            Term::Branch { then, otherwise, .. } => {
                for target in [then, otherwise] {
                    let narrowed =
                        solver.narrow_along_edge(function, &self.value_types, block, target);
                    if narrowed.is_none_or(|(_, ty)| !ty.is_never()) {
                        self.mark_reachable(target, 0);
                    }
                }
            }
            Term::Return(Some(value)) => {
                solver.join_into(
                    self.value_types[value],
                    solver.result.specializations[id].result_var,
                );
            }
            _ => {}
        }
    }
}

/// Returns the operands that the result of `inst` depends on. A `KeepAlive` may have thousands.
fn get_evaluated_operands(inst: &Inst) -> &[Value] {
    if inst.op == Op::KeepAlive { &[] } else { &inst.args }
}

impl Solver<'_> {
    /// Counts a traversal of `function` for `id`. Returns `false` if `id` has exceeded its limit
    /// and has not been analysed sparsely yet.
    pub(super) fn try_begin_traversal(
        &mut self,
        id: SpecializationId,
        function: &Function,
    ) -> bool {
        self.traversal_counts[id] += 1;
        self.traversal_counts[id] <= MAX_TRAVERSALS
            || function.inst_count + function.constants.len() < MIN_SPARSE_SIZE
            || self.sparse.contains(id)
    }

    /// Evaluates the queued steps of `id` and the steps that they affect.
    pub(super) fn analyse_sparsely(&mut self, id: SpecializationId) {
        let function =
            self.result.program.functions[self.result.specializations[id].function].clone();
        let mut state = self.sparse.states.remove(&id).unwrap_or_else(|| {
            SparseState::new(&function, self.iter_constant_types(&function).collect())
        });
        state.worklist.extend(self.sparse.take_queued_steps(id));
        let caller = self.current;
        while let Some(location) = state.worklist.pop() {
            self.current = Some(Dependent { specialization: id, location: Some(location) });
            state.evaluate_step(self, id, &function, location);
        }
        self.current = caller;
        self.sparse.states.insert(id, state);
        self.sparse.outdated.insert(id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_that_several_variables_enqueue_is_evaluated_once() {
        let id = SpecializationId(0);
        let [first, second] = [0, 1].map(|index| InstLocation { block: BlockId::ENTRY, index });
        let mut analyses = SparseAnalyses::default();
        for step in [first, second, first, second] {
            analyses.enqueue_inst(id, step);
        }
        assert_eq!(analyses.take_queued_steps(id).collect::<Vec<_>>(), [first, second]);
        assert_eq!(analyses.take_queued_steps(id).count(), 0);
    }
}
