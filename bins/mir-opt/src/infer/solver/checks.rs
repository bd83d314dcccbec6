//! Narrows a value to the type that a check requires.

use super::Solver;
use crate::hir::{Check, DeclId, Op, Selector};
use crate::infer::checks::{is_class_proven, join_accepted_cases};
use crate::infer::ty::Ty;

impl Solver<'_> {
    /// Narrows `ty` to the classes that `check` accepts. Returns `false` if there is none.
    pub(super) fn apply_check(&mut self, check: Check, ty: &mut Ty) -> bool {
        if !is_class_proven(&self.result.program.decls, &self.result.types, check, *ty) {
            let cases = self.resolve_cases(*ty, Selector::Check(check));
            *ty = join_accepted_cases(&mut self.result.types, &cases);
        }
        !ty.is_never()
    }

    /// Applies the checks of the record `decl` to `fields`. Returns `false` if one always fails.
    pub(super) fn apply_field_checks(&mut self, decl: DeclId, fields: &mut [Ty]) -> bool {
        fields.iter_mut().enumerate().all(|(index, field)| {
            let check = self.result.program.decls[decl].get_field_check(index);
            check.is_none_or(|check| self.apply_check(check, field))
        })
    }

    /// Returns `true` if `op` only checks or aggregates `args`, and cannot raise for them. Its
    /// error edge then adds nothing to the types in the handler.
    pub(super) fn is_proven_infallible(&self, op: Op, args: &[Ty]) -> bool {
        let decls = &self.result.program.decls;
        let is_proven = |check: Check, ty| {
            check.get_range(decls).is_none()
                && is_class_proven(decls, &self.result.types, check, ty)
        };
        match op {
            Op::Check(check) => is_proven(check, args[0]),
            Op::NewRecord(decl) => args.iter().enumerate().all(|(index, &ty)| {
                decls[decl].get_field_check(index).is_none_or(|check| is_proven(check, ty))
            }),
            _ => false,
        }
    }
}
