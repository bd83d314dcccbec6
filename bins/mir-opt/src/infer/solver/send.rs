//! Infers the result of a `Send`, and narrows types by the outcome of a test.

use mir_schema::mir::Const;
use nyrt::builtins::Builtin;
use smallvec::SmallVec;

use super::{InstLocation, Solver, get_escape_var};
use crate::hir::{DispatchTarget, Predicate, Selector};
use crate::infer::classes::mask;
use crate::infer::dispatch::{self, DispatchCase, DispatchCases};
use crate::infer::result::InferenceResult;
use crate::infer::ty::Ty;

impl Solver<'_> {
    /// Returns the cases of a send, and makes the current specialization depend on the escaped
    /// instances that could add a case.
    pub(super) fn resolve_cases(&mut self, receiver: Ty, selector: Selector) -> DispatchCases {
        let InferenceResult { program, types, escaped_instances, .. } = &mut self.result;
        dispatch::resolve_cases(program, types, escaped_instances, receiver, selector, |decl| {
            self.var_states[get_escape_var(decl)].add_dependent(self.current);
        })
    }

    /// Returns the result type of a send, and narrows `args` to the types for which it succeeds.
    pub(super) fn infer_send(
        &mut self,
        selector: Selector,
        args: &mut [Ty],
        is_unit_substring: bool,
        location: InstLocation,
    ) -> Ty {
        let mut cases = self.resolve_cases(args[0], selector);
        let case_count = cases.len();
        cases.retain(|case| !matches!(case.target, DispatchTarget::Fail(_)));
        if let [case] = cases[..] {
            args[0] = case.receiver;
            return self.infer_case(case, args, is_unit_substring, location);
        }
        let mut result = Ty::NEVER;
        for &case in &cases {
            let mut args: SmallVec<Ty, 4> = (&*args).into();
            args[0] = case.receiver;
            let case_result = self.infer_case(case, &mut args, is_unit_substring, location);
            result = self.result.types.join(result, case_result);
        }
        if cases.len() < case_count {
            let types = &mut self.result.types;
            args[0] = cases.iter().fold(Ty::NEVER, |union, case| types.join(union, case.receiver));
        }
        result
    }

    fn infer_case(
        &mut self,
        case: DispatchCase,
        args: &mut [Ty],
        is_unit_substring: bool,
        location: InstLocation,
    ) -> Ty {
        let get_field_var = |solver: &Self, index: u32| {
            let object = case.object.expect("a field access resolves only for an instance");
            solver.result.types.objects[object].field_var(index as usize)
        };
        match case.target {
            DispatchTarget::Call(callee) => self.infer_call(callee, args, location),
            DispatchTarget::Builtin(set) => {
                let result = self.infer_builtin_call(set, args, location);
                match self.result.program.overload_sets[set].most_general() {
                    _ if result.is_never() => result,
                    Builtin::StrSubstring if is_unit_substring => Ty::CHAR,
                    Builtin::ArrayGet if !self.result.is_dynamic => {
                        self.infer_in_bounds_read(args[0], location).unwrap_or(result)
                    }
                    _ => result,
                }
            }
            DispatchTarget::Load(index) => self.read_var(get_field_var(self, index)),
            DispatchTarget::Store(index) => {
                self.join_into(args[1], get_field_var(self, index));
                Ty::NULL
            }
            DispatchTarget::CheckedStore(index, check) => {
                if !self.apply_check(check, &mut args[1]) {
                    return Ty::NEVER;
                }
                let stored = self.widen_type(args[1]);
                self.join_into(stored, get_field_var(self, index));
                Ty::NULL
            }
            DispatchTarget::Constant(constant) => {
                Ty::from_constant(constant, &self.result.program.interner)
            }
            DispatchTarget::Identity => args[0],
            DispatchTarget::Fail(_) => Ty::NEVER,
        }
    }

    /// Returns the subset of `ty` for which `predicate` can evaluate to `outcome`.
    pub(super) fn narrow_by_predicate(
        &mut self,
        ty: Ty,
        predicate: Predicate,
        outcome: bool,
    ) -> Ty {
        // A weak reference whose target has been freed is falsy and equals null.
        let classes = match (predicate, outcome) {
            (Predicate::Truthy, true) | (Predicate::EqualsNull, false) => !mask::NULL,
            (Predicate::Truthy, false) => !mask::BOX | mask::WEAK,
            (Predicate::EqualsNull, true) => mask::NULL | mask::WEAK,
            (Predicate::TypeTest(selector), _) => {
                return self.narrow_by_type_test(ty, selector, outcome);
            }
        };
        self.result.types.restrict_to_classes(ty, classes)
    }

    fn narrow_by_type_test(&mut self, ty: Ty, selector: Selector, outcome: bool) -> Ty {
        // Some escaped instance may always fail the test, so failure excludes none of them.
        let (untested, tested) = if !outcome && ty.has_escaped_instances() {
            (Ty::from_bits(mask::DECLARED), self.result.types.exclude_classes(ty, mask::DECLARED))
        } else {
            (Ty::NEVER, ty)
        };
        let cases = self.resolve_cases(tested, selector);
        let opposite = DispatchTarget::Constant(Const::Bool(!outcome));
        let possible = cases.iter().filter(|case| case.target != opposite);
        possible.fold(untested, |union, case| self.result.types.join(union, case.receiver))
    }
}
