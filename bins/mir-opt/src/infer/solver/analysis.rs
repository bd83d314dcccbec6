//! The solver's mode for the checker, in which failing operations and uncalled functions do not hide
//! the code behind them. Its solution is never lowered.

use foldhash::HashSet;
use ny_lir::cfg::SourceLocId;
use ny_semantics::ErrorKind;
use smallvec::SmallVec;

use super::{InstLocation, Solver};
use crate::OptLevel;
use crate::hir::{DeclId, FnId, Function, HIDDEN_FIELD_COUNT, Op, Program};
use crate::infer::result::{CloningPlan, InferenceResult};
use crate::infer::specialization::SpecializationId;
use crate::infer::split::ClassSplits;
use crate::infer::ty::Ty;
use crate::program_tables::TrapReason;

/// Each round passes one more definite error on every path.
const MAX_ROUNDS: usize = 12;

/// A function to analyse even if nothing calls it, with the box of which it is a method.
pub type AnalysisRoot = (FnId, Option<DeclId>);

/// Solves `program`, and then each of `roots` that is still uncalled, with arguments of unknown type.
///
/// At each fixed point, `find_failures` returns the instructions that always fail. Solving then
/// continues as if they returned a value of unknown type.
pub fn solve_for_analysis(
    program: Program,
    roots: &[AnalysisRoot],
    mut find_failures: impl FnMut(&InferenceResult) -> HashSet<SourceLocId>,
) {
    let (splits, cloning) = (ClassSplits::default(), CloningPlan::default());
    let inst_count = program.functions.iter().map(|function| function.inst_count).sum();
    let mut solver = Solver::new(program, OptLevel::O2, inst_count, &splits, &cloning);
    solver.recovered_locations = Some(HashSet::default());
    solver.allow_unknown_values();
    solver.solve_entry();
    let mut pending_roots = Some(roots);
    for _ in 0..MAX_ROUNDS {
        let failures = find_failures(&solver.result);
        if !solver.recover_from(failures)
            && !pending_roots.take().is_some_and(|roots| solver.add_roots(roots))
        {
            return;
        }
        solver.solve_pending();
    }
}

impl Solver<'_> {
    /// Like [`Self::infer_operation`], but a failure that is already known or cannot be judged gives `ANY`.
    #[cold]
    pub(super) fn infer_with_recovery(
        &mut self,
        function: (FnId, &Function),
        op: Op,
        args: &mut [Ty],
        location: InstLocation,
    ) -> Ty {
        let original: SmallVec<Ty, 6> = (&*args).into();
        let result = self.infer_operation(function, op, args, location);
        let source_loc =
            function.1.blocks[location.block].insts[location.index as usize].source_loc;
        let is_recoverable = || match op {
            _ if self.recovered_locations.as_ref().is_some_and(|it| it.contains(&source_loc)) => {
                true
            }
            Op::Fail(reason) => matches!(reason, TrapReason::Message(ErrorKind::NameError, _)),
            Op::Send(_) | Op::SendUnitSubstring(_) | Op::Check(_) | Op::NewRecord(_) => {
                original.iter().any(|arg| arg.has_escaped_instances())
            }
            _ => false,
        };
        if !result.is_never() || function.1.synthetic.is_some() || !is_recoverable() {
            return result;
        }
        args.copy_from_slice(&original);
        Ty::ANY
    }

    /// Returns `false` if none of `failures` is new.
    fn recover_from(&mut self, mut failures: HashSet<SourceLocId>) -> bool {
        let recovered = self.recovered_locations.get_or_insert_default();
        failures.retain(|&location| recovered.insert(location));
        for id in self.result.specializations.keys().filter(|_| !failures.is_empty()) {
            let function =
                self.result.program.functions[self.result.specializations[id].function].clone();
            for (block, body) in function.blocks.iter_enumerated() {
                for (index, _) in
                    (0..).zip(&body.insts).filter(|(_, inst)| failures.contains(&inst.source_loc))
                {
                    if self.sparse.contains(id) {
                        self.sparse.enqueue_inst(id, InstLocation { block, index });
                    }
                    self.enqueue_specialization(id);
                }
            }
        }
        !failures.is_empty()
    }

    /// Returns `false` if every one of `roots` is called.
    fn add_roots(&mut self, roots: &[AnalysisRoot]) -> bool {
        let uncalled =
            roots.iter().filter(|(function, _)| !self.specialization_counts.contains_key(function));
        for (function, owner) in uncalled.copied().collect::<Vec<_>>() {
            let mut args = vec![Ty::ANY; self.result.program.functions[function].params().len()];
            if let (Some(receiver), Some(owner)) = (args.first_mut(), owner) {
                *receiver = self.get_or_invent_instance(owner);
            }
            let id: SpecializationId = self.specialize_function(function, &args, None);
            self.result.analysis_roots.push(id);
        }
        !self.result.analysis_roots.is_empty()
    }

    /// Returns the type of an instance of `decl`. If the program creates none, its fields have unknown types.
    fn get_or_invent_instance(&mut self, decl: DeclId) -> Ty {
        let existing = self.result.types.objects.iter().find(|object| object.decl() == Some(decl));
        existing.map(|object| object.ty).unwrap_or_else(|| {
            let object = self.intern_unsplit_instance(decl, false);
            let field_count = self.result.program.decls[decl].fields.len();
            for index in 0..field_count {
                let ty = if index + HIDDEN_FIELD_COUNT < field_count { Ty::ANY } else { Ty::NULL };
                self.join_into(ty, self.result.types.objects[object].field_var(index));
            }
            self.result.types.objects[object].ty
        })
    }
}
