//! Splits a `Send` into one case for each class that its receiver may have.

use ny_lir::id::IdVec;
use nyrt::layout::ClassId;
use smallvec::SmallVec;

use super::classes::{ClassFilter, iter_mask_classes, mask};
use super::ty::Ty;
use super::type_table::{AbstractObjectKind, ObjectId, TypeTable};
use crate::hir::{
    CallTarget, DeclId, DispatchTarget, Function, Program, Receiver, Selector, SyntheticFunction,
};

/// A send whose receiver lists more objects than this calls a shared dispatcher function.
const MAX_INLINE_CASES: usize = 12;

#[derive(Clone, Copy)]
pub struct DispatchCase {
    pub receiver: Ty,
    /// The run-time class id, or `None` for the default case: all the escaped instances that have
    /// no case of their own.
    pub class: Option<u32>,
    /// The receiver, if it is one declared instance.
    pub object: Option<ObjectId>,
    pub target: DispatchTarget,
}

pub type DispatchCases = SmallVec<DispatchCase, 2>;

/// The escaped objects of each declaration.
pub type EscapedInstances = IdVec<DeclId, SmallVec<ObjectId, 2>>;

/// Returns the shared function to call instead of dispatching inline in `caller`, if `receiver`
/// has too many cases.
pub fn select_dispatcher(
    types: &TypeTable,
    caller: &Function,
    receiver: Ty,
    selector: Selector,
) -> Option<CallTarget> {
    let is_megamorphic = match selector {
        Selector::IsDecl(_) | Selector::Project(..) => false,
        _ => {
            receiver.has_escaped_instances()
                || (!selector.is_type_test()
                    && types.get_objects(receiver).len() > MAX_INLINE_CASES)
        }
    };
    let caller_is_dispatcher = matches!(
        caller.synthetic,
        Some(SyntheticFunction::Dispatch(_) | SyntheticFunction::RuntimeCallback(_))
    );
    (is_megamorphic && !caller_is_dispatcher)
        .then_some(CallTarget::Synthetic(SyntheticFunction::Dispatch(selector)))
}

/// Returns the cases of sending `selector` to `receiver`. Calls `on_escaped_read` with each
/// declaration whose entry in `escaped_instances` the result depends on.
pub fn resolve_cases(
    program: &Program,
    types: &mut TypeTable,
    escaped_instances: &EscapedInstances,
    receiver: Ty,
    selector: Selector,
    mut on_escaped_read: impl FnMut(DeclId),
) -> DispatchCases {
    let build_builtin_case = |class: ClassId, receiver| DispatchCase {
        receiver,
        class: Some(class.0.into()),
        object: None,
        target: program.resolve_send(Receiver::Builtin(class), selector),
    };
    let mut cases = DispatchCases::new();
    for class in iter_mask_classes(receiver.classes()) {
        let narrowed = types.restrict_to_classes(receiver, ClassFilter::from_class(class));
        cases.push(build_builtin_case(class, narrowed));
    }
    for &class in types.get_opaque_classes(receiver) {
        cases.push(build_builtin_case(class, Ty::from_class(class)));
    }
    let mut objects = types.clone_objects(receiver);
    if receiver.has_escaped_instances() {
        for decl in program.find_candidate_classes(selector) {
            on_escaped_read(decl);
            objects.extend(&escaped_instances[decl]);
        }
        cases.push(DispatchCase {
            receiver: Ty::from_bits(mask::DECLARED),
            class: None,
            object: None,
            target: program.resolve_send(Receiver::Other, selector),
        });
    }
    for id in objects {
        let object = &types.objects[id];
        if let AbstractObjectKind::Instance { decl, shared, class_index, .. } = object.kind {
            cases.push(DispatchCase {
                receiver: object.ty,
                class: Some(u32::from(ClassId::FIRST_USER.0) + class_index),
                object: Some(id),
                target: program.resolve_send(Receiver::Declared { decl, shared }, selector),
            });
        }
    }
    cases
}
