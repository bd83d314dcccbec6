//! Queries on a solution that may construct types which the solver never interned.

use ny_lir::cfg::Loops;
use ny_lir::id::{IdVec, filled_table};
use nyrt::builtins::Effects;
use smallvec::SmallVec;

use super::checks::{is_class_proven, join_accepted_cases};
use super::dispatch::{self, DispatchCase, DispatchCases, select_dispatcher};
use super::result::{InferenceResult, collect_element_vars};
use super::specialization::{CallSite, SpecializationId, TypedInst};
use super::ty::Ty;
use super::type_table::TypeTable;
use crate::hir::{CallTarget, Check, DispatchTarget, Op, Selector};

/// A reader of an [`InferenceResult`], with a private copy of its type table so that joins and
/// restrictions leave the result unchanged.
pub struct TypeQuery<'a> {
    pub inference: &'a InferenceResult,
    /// Extends `inference.types()`. Types that this query returns are valid only in this table.
    pub types: TypeTable,
}

impl<'a> TypeQuery<'a> {
    /// Takes time linear in the size of the type table, so create one query for each traversal.
    pub fn new(inference: &'a InferenceResult) -> Self {
        Self { inference, types: inference.types.clone_without_cache() }
    }

    /// Returns one case for each class that `receiver` may have.
    pub fn resolve_cases(&mut self, receiver: Ty, selector: Selector) -> DispatchCases {
        let InferenceResult { program, escaped_instances, .. } = self.inference;
        let types = &mut self.types;
        dispatch::resolve_cases(program, types, escaped_instances, receiver, selector, drop)
    }

    /// Returns the effects of the built-ins that `typed` may call directly.
    pub fn compute_builtin_effects(&mut self, typed: &TypedInst) -> Effects {
        let sets: SmallVec<_, 2> = match typed.inst.op {
            Op::Builtin(set) => [set].into(),
            Op::Send(selector) => {
                let cases = self.resolve_cases(typed.args[0], selector).into_iter();
                cases.filter_map(|case| case.target.find_overload_set()).collect()
            }
            _ => return Effects::PURE,
        };
        let overloads =
            sets.iter().flat_map(|&set| &self.inference.program.overload_sets[set].overloads);
        overloads.map(|builtin| builtin.signature().effects).fold(Effects::PURE, Effects::union)
    }

    /// Returns `true` if `check` accepts the class of every value of type `ty`.
    pub fn is_class_proven(&self, check: Check, ty: Ty) -> bool {
        is_class_proven(&self.inference.program.decls, &self.types, check, ty)
    }

    /// Returns the subset of `ty` whose classes `check` accepts.
    pub fn narrow_by_check(&mut self, check: Check, ty: Ty) -> Ty {
        if self.is_class_proven(check, ty) {
            return ty;
        }
        let cases = self.resolve_cases(ty, Selector::Check(check));
        join_accepted_cases(&mut self.types, &cases)
    }

    /// Returns the join of the element types of the containers in `ty`.
    pub fn compute_element_type(&mut self, ty: Ty) -> Ty {
        let vars = collect_element_vars(&self.types, ty).into_iter();
        vars.fold(Ty::NEVER, |union, var| self.types.join(union, self.inference.var_types[var]))
    }

    /// Returns the specialization that the solver assigned to a call of `callee` with `args` at `site`.
    ///
    /// # Panics
    ///
    /// Panics unless the call comes from a reachable instruction with its inferred operand types.
    pub fn get_specialization(
        &self,
        callee: CallTarget,
        args: impl IntoIterator<Item = Ty>,
        site: CallSite,
    ) -> SpecializationId {
        let args: SmallVec<Ty, 6> = args.into_iter().collect();
        let function = self.inference.program.get_callee_id(callee);
        let cloned_site = self.inference.find_cloned_site(function, site);
        let key =
            self.inference.compute_specialization_key(&self.types, function, &args, cloned_site);
        self.inference.specialization_ids[&key]
    }

    /// Returns the specializations that are reachable with the final types, each with whether it
    /// may be called from inside a loop or by itself.
    pub fn find_reachable_specializations(&mut self) -> Vec<(SpecializationId, bool)> {
        let inference = self.inference;
        let mut visited: IdVec<SpecializationId, Option<bool>> =
            filled_table(inference.specializations.len(), None);
        let mut worklist: Vec<_> = inference.iter_roots().map(|root| (root, false)).collect();
        while let Some((id, is_in_loop)) = worklist.pop() {
            if visited[id] >= Some(is_in_loop) {
                continue;
            }
            visited[id] = Some(is_in_loop);
            let function = inference.get_function(id);
            let loops = Loops::compute(&function.cfg, function.blocks.len());
            for block in function.blocks.keys() {
                let is_in_loop = is_in_loop || loops.innermost_loop(block).is_some();
                inference.specializations[id].inferred_types.visit_insts(function, block, |inst| {
                    let callees = self.find_callees(id, &inst).into_iter();
                    worklist.extend(callees.map(|callee| (callee, is_in_loop || callee == id)));
                });
            }
        }
        let entries = visited.into_iter_enumerated();
        entries.filter_map(|(id, is_in_loop)| Some((id, is_in_loop?))).collect()
    }

    /// Calls `visit` once with each reachable instruction, its specialization and its callees.
    pub fn visit_reachable_insts(
        &mut self,
        mut visit: impl FnMut(SpecializationId, &TypedInst, &[SpecializationId]),
    ) {
        let inference = self.inference;
        let mut is_visited: IdVec<SpecializationId, bool> =
            filled_table(inference.specializations.len(), false);
        let mut worklist: Vec<_> = inference.iter_roots().collect();
        while let Some(id) = worklist.pop() {
            if std::mem::replace(&mut is_visited[id], true) {
                continue;
            }
            let function = inference.get_function(id);
            for block in function.blocks.keys() {
                inference.specializations[id].inferred_types.visit_insts(function, block, |inst| {
                    let callees = self.find_callees(id, &inst);
                    visit(id, &inst, &callees);
                    worklist.extend(callees);
                });
            }
        }
    }

    /// Returns the specializations that an instruction of `caller` may call.
    pub fn find_callees(
        &mut self,
        caller: SpecializationId,
        &TypedInst { inst, location, args, .. }: &TypedInst,
    ) -> SmallVec<SpecializationId, 2> {
        let (site, caller) = (CallSite { caller, location }, self.inference.get_function(caller));
        let callee = match inst.op {
            _ if args.contains(&Ty::NEVER) => return SmallVec::new(),
            Op::Call(function) => CallTarget::Function(function),
            Op::CallSynthetic(synthetic) => CallTarget::Synthetic(synthetic),
            Op::Send(selector) | Op::SendUnitSubstring(selector) => {
                match select_dispatcher(&self.types, caller, args[0], selector) {
                    Some(dispatcher) => dispatcher,
                    None => return self.find_send_callees(selector, args, site),
                }
            }
            _ => return SmallVec::new(),
        };
        [self.get_specialization(callee, args.iter().copied(), site)].into()
    }

    fn find_send_callees(
        &mut self,
        selector: Selector,
        args: &[Ty],
        site: CallSite,
    ) -> SmallVec<SpecializationId, 2> {
        let cases = self.resolve_cases(args[0], selector).into_iter();
        let callees = cases.filter_map(|DispatchCase { receiver, target, .. }| {
            let DispatchTarget::Call(callee) = target else { return None };
            let args = [receiver].into_iter().chain(args[1..].iter().copied());
            Some(self.get_specialization(callee, args, site))
        });
        callees.collect()
    }
}
