//! The fixed-point iteration.
//!
//! Every location that outlives a call (a field, the elements of a container, a parameter, a
//! result) is a type variable whose type only grows. A specialization is analysed when it is
//! created, and again whenever a variable that it read has grown, until no variable grows. The
//! types of its local values are recomputed each time, so only the last analysis is kept. A long
//! specialization that needs many analyses is solved one instruction at a time; see `sparse`.

mod analysis;
mod bounds;
mod builtins;
mod calls;
mod checks;
mod interpreter;
mod maps;
mod objects;
mod operators;
mod send;
mod shared_heap;
mod sparse;
#[cfg(test)]
mod tests;

use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};
use ny_lir::cfg::SourceLocId;
use ny_lir::id::IdVec;
use nyrt::layout::ClassId;
use smallvec::SmallVec;

pub use self::analysis::solve_for_analysis;
use self::bounds::BoundsAnalysis;
use self::calls::SpecializationCount;
use self::objects::AbstractHeap;
use self::sparse::SparseAnalyses;
use super::result::{CloningPlan, InferenceResult, RESERVED_VAR_COUNT, THROWN_VAR};
use super::specialization::{InstLocation, SpecializationId};
use super::split::ClassSplits;
use super::ty::Ty;
use super::type_table::TypeVarId;
use crate::OptLevel;
use crate::hir::{DeclId, DeclKind, FnId, Program, SyntheticFunction};

/// The specialization budget is this many instructions plus the size of the program.
const BASE_SPECIALIZATION_BUDGET: usize = 20_000;

/// A reader of a type variable.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Dependent {
    specialization: SpecializationId,
    /// The instruction that read it, in a sparse analysis.
    location: Option<InstLocation>,
}

/// The solver's bookkeeping for one type variable.
#[derive(Default)]
struct TypeVarState {
    /// The specializations to analyse again when the type grows.
    dependents: SmallVec<Dependent, 2>,
    /// The program may convert the variable's values to strings.
    is_stringified: bool,
}

impl TypeVarState {
    fn add_dependent(&mut self, reader: Option<Dependent>) {
        if let Some(reader) = reader
            && self.dependents.last() != Some(&reader)
        {
            self.dependents.push(reader);
        }
    }
}

struct Solver<'a> {
    /// The solution so far.
    result: InferenceResult,
    splits: &'a ClassSplits,
    var_states: IdVec<TypeVarId, TypeVarState>,
    heap: AbstractHeap,
    bounds: BoundsAnalysis,
    specialization_counts: HashMap<FnId, SpecializationCount>,
    /// The instructions that remain for second and later specializations of functions.
    specialization_budget: usize,
    /// Yields the newest specialization first, and so callees before their callers.
    worklist: BinaryHeap<SpecializationId>,
    is_queued: IdVec<SpecializationId, bool>,
    /// The specialization that is being analysed, if any.
    current: Option<Dependent>,
    /// The number of times that the blocks of each specialization have been traversed.
    traversal_counts: IdVec<SpecializationId, u32>,
    sparse: SparseAnalyses,
    /// The number of nested `solve_worklist` calls made for new callees.
    call_depth: usize,
    /// The stringified types whose objects have not been marked yet.
    newly_stringified: Vec<Ty>,
    /// For the checker, the failing instructions that yield a value of unknown type.
    recovered_locations: Option<HashSet<SourceLocId>>,
}

/// Solves `program` with the given class `splits` and `cloning`.
pub fn solve_once(
    program: Program,
    level: OptLevel,
    inst_count: usize,
    splits: &ClassSplits,
    cloning: &CloningPlan,
) -> InferenceResult {
    let mut solver = Solver::new(program, level, inst_count, splits, cloning);
    solver.solve_entry();
    solver.result
}

impl<'a> Solver<'a> {
    /// `program` has `inst_count` instructions.
    fn new(
        program: Program,
        level: OptLevel,
        inst_count: usize,
        splits: &'a ClassSplits,
        cloning: &CloningPlan,
    ) -> Self {
        let decl_count = program.decls.all.len();
        let mut solver = Solver {
            result: InferenceResult::new(program, cloning.clone(), level == OptLevel::O0),
            splits,
            var_states: IdVec::new(),
            heap: AbstractHeap::new(decl_count),
            bounds: BoundsAnalysis::default(),
            specialization_counts: HashMap::default(),
            specialization_budget: BASE_SPECIALIZATION_BUDGET + inst_count,
            worklist: BinaryHeap::new(),
            is_queued: IdVec::new(),
            current: None,
            traversal_counts: IdVec::new(),
            sparse: SparseAnalyses::default(),
            call_depth: 0,
            newly_stringified: Vec::new(),
            recovered_locations: None,
        };
        solver.allocate_vars(RESERVED_VAR_COUNT + decl_count);
        // The runtime throws errors of its own, and prints any error that is not caught.
        solver.result.var_types[THROWN_VAR] = Ty::from_class(ClassId::ERROR);
        solver.var_states[THROWN_VAR].is_stringified = true;
        if solver.result.is_dynamic {
            solver.allow_unknown_values();
        }
        solver.add_resident_objects();
        // The runtime creates plugin boxes, so each may occur in a value of unknown type. The join with
        // `ANY` makes them escape.
        for decl in solver.result.program.decls.all.keys() {
            if let DeclKind::Plugin(_) = solver.result.program.decls[decl].kind {
                let object = solver.intern_unsplit_instance(decl, false);
                let types = &mut solver.result.types;
                types.join(Ty::ANY, types.objects[object].ty);
            }
        }
        solver
    }

    fn solve_entry(&mut self) {
        let start = self.result.program.get_or_define_synthetic(SyntheticFunction::Start);
        self.result.entry = self.specialize_function(start, &[], None);
        self.solve_pending();
    }

    fn solve_pending(&mut self) {
        self.solve_worklist(SpecializationId(0));
        while let Some(id) = self.sparse.pop_outdated() {
            self.analyse_specialization(id);
            self.solve_worklist(SpecializationId(0));
        }
    }
}

/// Returns the variable whose dependents are enqueued when an instance of `decl` escapes. It has no
/// type of its own.
fn get_escape_var(decl: DeclId) -> TypeVarId {
    (RESERVED_VAR_COUNT + decl.index()).into()
}

impl Solver<'_> {
    /// Returns the type of `var`, and makes the current specialization depend on it.
    fn read_var(&mut self, var: TypeVarId) -> Ty {
        self.var_states[var].add_dependent(self.current);
        self.result.var_types[var]
    }

    /// Joins `ty` into `var`, and enqueues its dependents if its type grows.
    fn join_into(&mut self, ty: Ty, var: TypeVarId) {
        let old = self.result.var_types[var];
        let new = self.result.types.join(old, ty);
        if new != old {
            self.result.var_types[var] = new;
            self.enqueue_dependents(var);
            if self.var_states[var].is_stringified {
                self.newly_stringified.push(new);
            }
        }
    }

    fn enqueue_dependents(&mut self, var: TypeVarId) {
        for dependent in std::mem::take(&mut self.var_states[var].dependents) {
            if let Some(location) = dependent.location {
                self.sparse.enqueue_inst(dependent.specialization, location);
            }
            self.enqueue_specialization(dependent.specialization);
        }
    }

    fn enqueue_specialization(&mut self, id: SpecializationId) {
        if !std::mem::replace(&mut self.is_queued[id], true) {
            self.worklist.push(id);
        }
    }

    /// Allocates `count` consecutive variables of type `NEVER`, and returns the first.
    fn allocate_vars(&mut self, count: usize) -> TypeVarId {
        let first = self.var_states.next_key();
        self.var_states.resize_with(first.index() + count, TypeVarState::default);
        self.result.var_types.resize(first.index() + count, Ty::NEVER);
        first
    }

    /// Analyses the queued specializations whose id is at least `oldest`, until none remains. Those
    /// that are being analysed further up the stack are all older, so none is re-entered.
    fn solve_worklist(&mut self, oldest: SpecializationId) {
        loop {
            self.propagate_object_flags();
            let Some(&next) = self.worklist.peek().filter(|&&next| next >= oldest) else { return };
            self.worklist.pop();
            self.is_queued[next] = false;
            if self.sparse.contains(next) || !self.analyse_specialization(next) {
                self.analyse_sparsely(next);
            }
        }
    }

    /// Returns `ty` unchanged at `-O2`. At `-O0`, widens every type but `NEVER` to `ANY`.
    fn widen_type(&mut self, ty: Ty) -> Ty {
        if self.result.is_dynamic && !ty.is_never() {
            self.result.types.join(Ty::ANY, ty)
        } else {
            ty
        }
    }
}
