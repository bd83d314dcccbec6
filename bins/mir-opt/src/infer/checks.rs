//! Relates inferred types to the types that checks require.

use super::dispatch::DispatchCase;
use super::ty::Ty;
use super::type_table::TypeTable;
use crate::hir::{Check, Decls, DispatchTarget};

/// Returns `true` if `check` accepts the class of every value of type `ty`. It allocates nothing,
/// because most checks of an annotated program end here.
pub fn is_class_proven(decls: &Decls, types: &TypeTable, check: Check, ty: Ty) -> bool {
    let mut instances = types.get_objects(ty).iter().filter_map(|&id| types.objects[id].decl());
    !ty.has_escaped_instances()
        && types.iter_builtin_classes(ty).all(|class| check.accepts_builtin(decls, class))
        && instances.all(|decl| check.accepts_declared(decls, decl))
}

/// Returns the join of the receivers of the `cases` that do not fail.
pub fn join_accepted_cases(types: &mut TypeTable, cases: &[DispatchCase]) -> Ty {
    let accepted = cases.iter().filter(|case| !matches!(case.target, DispatchTarget::Fail(_)));
    accepted.fold(Ty::NEVER, |union, case| types.join(union, case.receiver))
}
