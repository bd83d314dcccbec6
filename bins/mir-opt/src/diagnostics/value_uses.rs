//! Finds the values that are discarded, tested or compared in a way that their type makes pointless.

use foldhash::HashMap;
use mir_schema::mir::CompareOp;
use ny_cli::Lint;
use ny_lir::cfg::{OnError, Value};
use ny_lir::id::{IdVec, filled_table};
use nyrt::builtins::{Builtin, Effects, Param, ReturnType};
use nyrt::layout::ClassId;

use super::type_names::{format_type, list_class_names};
use super::warnings::Finding;
use crate::hir::{CallTarget, DeclKind, DispatchTarget, FnId, Function, Op, Predicate, Selector};
use crate::infer::{ClassMask, SpecializationId, Ty, TypeQuery, TypedInst, mask};

#[derive(Clone, Copy, Default)]
struct Uses {
    is_operand: bool,
    /// It is returned, or passed to a block parameter.
    is_forwarded: bool,
    is_condition: bool,
}

#[derive(Default)]
pub struct ValueChecker {
    uses: HashMap<FnId, IdVec<Value, Uses>>,
}

fn find_uses(function: &Function) -> IdVec<Value, Uses> {
    let mut uses: IdVec<Value, Uses> = filled_table(function.constants.len(), Uses::default());
    for (id, block) in function.blocks.iter_enumerated() {
        for inst in block.insts.iter().filter(|inst| inst.op != Op::KeepAlive) {
            // The check of a result annotation is not a use of the result.
            let is_check = matches!(inst.op, Op::Check(_));
            inst.args.iter().for_each(|&arg| {
                *if is_check { &mut uses[arg].is_forwarded } else { &mut uses[arg].is_operand } =
                    true
            });
        }
        block.term.operands().iter().for_each(|&operand| uses[operand].is_forwarded = true);
        if let Some(condition) =
            function.conditions[id].filter(|it| matches!(it.predicate, Predicate::Truthy))
        {
            uses[condition.subject].is_condition = true;
        }
    }
    uses
}

/// Returns `true` if every value of `ty` is a variant of one of the predefined enums `names`.
fn is_variant_of(query: &TypeQuery, ty: Ty, names: &[&str]) -> bool {
    let program = query.inference.program();
    let mut decls = query.types.get_objects(ty).iter().map(|&id| query.types.objects[id].decl());
    ty.is_within(mask::DECLARED)
        && !ty.has_escaped_instances()
        && decls.all(|decl| {
            decl.map(|it| &program.decls[it]).is_some_and(|decl| {
                matches!(decl.kind, DeclKind::Variant { .. })
                    && names.contains(&program.interner.resolve(decl.type_names[0]))
            })
        })
}

fn is_error(query: &TypeQuery, ty: Ty) -> bool {
    let names = list_class_names(query, ty);
    let is_one_class = ty == Ty::from_class(ClassId::ERROR)
        || (ty.is_within(mask::DECLARED) && query.types.get_unique_object(ty).is_some());
    is_one_class && names.iter().any(|name| name == "ErrorBox")
}

impl ValueChecker {
    pub fn check_instruction(
        &mut self,
        query: &mut TypeQuery,
        id: SpecializationId,
        typed: &TypedInst,
    ) -> Option<Finding> {
        let (inference, result) = (query.inference, typed.result);
        let function = inference.get_function(id);
        let is_call = matches!(
            typed.inst.op,
            Op::Call(_)
                | Op::Send(Selector::Method(..) | Selector::Invoke(_))
                | Op::SendUnitSubstring(_)
        );
        if result.is_never()
            || !(is_call
                || matches!(
                    typed.inst.op,
                    Op::Compare(_) | Op::Binary(_) | Op::Send(Selector::Get(_) | Selector::With(_))
                ))
        {
            return None;
        }
        let uses = self
            .uses
            .entry(inference.specializations()[id].function)
            .or_insert_with(|| find_uses(function));
        let uses = typed.inst.dst.map_or(Uses::default(), |dst| uses[dst]);
        if uses.is_condition
            && (is_variant_of(query, result, &["Result", "Option"])
                || result.is_within(mask::of(ClassId::FUTURE)))
        {
            let message = format!(
                "this condition is always true, because it is {}",
                format_type(query, result)
            );
            return Some(Finding::new(Lint::ConstantCondition, message));
        }
        if is_call
            && result == Ty::NULL
            && (uses.is_operand || uses.is_condition)
            && is_void_call(query, typed)
        {
            return Some(Finding::new(
                Lint::VoidResult,
                "this call returns no value, but its result is used",
            ));
        }
        if !uses.is_operand && !uses.is_forwarded && result != Ty::NULL {
            let message = match typed.inst.op {
                _ if is_call && is_variant_of(query, result, &["Result"]) => {
                    "this Result is discarded, and its error with it"
                }
                _ if is_call && is_error(query, result) => "this error is discarded, not thrown",
                Op::Compare(_) | Op::Binary(_) | Op::Send(Selector::With(_))
                    if !matches!(typed.inst.on_error, OnError::Goto(_)) =>
                {
                    "the result of this operator is discarded"
                }
                _ if is_call && is_pure_call(query, typed) => {
                    "this call changes nothing, and its result is discarded"
                }
                _ => return None,
            };
            return Some(Finding::new(Lint::DiscardedResult, message));
        }
        let Op::Compare(CompareOp::Eq | CompareOp::Ne) = typed.inst.op else { return None };
        is_impossible_equality(query, function, typed).then(|| {
            let operands =
                [0, 1].map(|index| query.types.exclude_classes(typed.args[index], mask::NULL));
            let [left, right] = operands.map(|ty| format_type(query, ty));
            Finding::new(Lint::ImpossibleComparison, format!("{left} never equals {right}"))
        })
    }
}

/// Returns `true` if `is_accepted` holds for each target of the method call `typed` that does not fail.
fn are_all_targets(
    query: &mut TypeQuery,
    typed: &TypedInst,
    is_accepted: impl Fn(DispatchTarget) -> bool,
) -> bool {
    match typed.inst.op {
        Op::Call(callee) => is_accepted(DispatchTarget::Call(CallTarget::Function(callee))),
        Op::Send(selector) | Op::SendUnitSubstring(selector)
            if !typed.args[0].has_escaped_instances() =>
        {
            let mut targets =
                query.resolve_cases(typed.args[0], selector).into_iter().map(|case| case.target);
            targets.all(|target| matches!(target, DispatchTarget::Fail(_)) || is_accepted(target))
        }
        _ => false,
    }
}

fn is_void_call(query: &mut TypeQuery, typed: &TypedInst) -> bool {
    let program = query.inference.program();
    are_all_targets(query, typed, |target| match (target, target.find_overload_set()) {
        (_, Some(set)) => matches!(
            program.overload_sets[set].most_general().signature().return_types,
            [ReturnType::Null]
        ),
        (DispatchTarget::Call(CallTarget::Function(callee)), _) => {
            program.void_functions.contains(&callee)
        }
        _ => false,
    })
}

fn is_pure_call(query: &mut TypeQuery, typed: &TypedInst) -> bool {
    let program = query.inference.program();
    // Inside a `try`, a call may be there for its error.
    let raising = if matches!(typed.inst.on_error, OnError::Goto(_)) {
        Effects::RAISES
    } else {
        Effects::PURE
    };
    let observable = Effects::IO
        | Effects::WRITES_CONTENT
        | Effects::RELEASES_CONTENT
        | Effects::SUSPENDS
        | raising;
    typed.args.first().is_some_and(|it| {
        it.is_within(
            mask::TEXT
                | mask::NUMBER
                | mask::NULL
                | mask::of(ClassId::ARRAY)
                | mask::of(ClassId::MAP),
        )
    }) && are_all_targets(query, typed, |target| {
        target.find_overload_set().map(|set| program.overload_sets[set].most_general()).is_some_and(
            |builtin| {
                let signature = builtin.signature();
                builtin == Builtin::ArrayFilter
                    || !(signature.effects.intersects(observable)
                        || signature.params.contains(&Param::Function))
            },
        )
    })
}

/// Returns the classes with which a non-null value of `ty` may compare equal.
fn get_equality_classes(ty: Ty) -> ClassMask {
    let widen = |classes| if ty.may_be(classes) { classes } else { 0 };
    (ty.bits() | widen(mask::NUMBER) | widen(mask::TEXT)) & !mask::NULL
}

fn is_impossible_equality(query: &TypeQuery, function: &Function, typed: &TypedInst) -> bool {
    let [left, right] = [0, 1].map(|index| typed.args[index]);
    let [left_classes, right_classes] = [left, right].map(get_equality_classes);
    if left_classes == 0
        || right_classes == 0
        || left_classes & right_classes != 0
        || [left, right].iter().any(|it| it.may_be(mask::WEAK))
    {
        return false;
    }
    // `flag == 1 || flag == "1"` accepts several types on purpose.
    let interner = &query.inference.program().interner;
    let mut insts = function.blocks.iter().flat_map(|block| &block.insts);
    !insts.any(|inst| {
        matches!(inst.op, Op::Compare(_))
            && inst.args[0] == typed.inst.args[0]
            && function.constants[inst.args[1]].is_some_and(|it| {
                get_equality_classes(Ty::from_constant(it, interner)) & left_classes != 0
            })
    })
}
