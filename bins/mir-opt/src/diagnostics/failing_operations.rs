//! Finds the instructions that raise whenever they run.

use mir_schema::mir::{Const, UnOp};
use ny_lir::cfg::{BlockId, Value};
use ny_semantics::ErrorKind;
use nyrt::layout::ClassId;

use super::members::{describe_missing_member, iter_builtin_members};
use super::type_names::format_type;
use crate::hir::{DispatchTarget, Function, Op, OverloadSetId, Selector, SyntheticFunction};
use crate::infer::{Ty, TypeQuery, TypedInst, get_accepted_classes, mask};
use crate::program_tables::TrapReason;

/// The largest argument count that is tried when suggesting another arity for a method.
const MAX_SUGGESTED_ARITY: u32 = 12;

/// Returns the reason why `typed` fails for every value of its operand types, if it does.
pub fn diagnose_instruction(query: &mut TypeQuery, typed: &TypedInst) -> Option<String> {
    let program = query.inference.program();
    if !typed.result.is_never() && !matches!(typed.inst.op, Op::Fail(_)) {
        return None;
    }
    let diagnose_operands = |symbol: &str| {
        let types: Vec<String> = typed.args.iter().map(|&arg| format_type(query, arg)).collect();
        Some(format!(
            "`{symbol}` always fails here: it cannot be applied to {}",
            types.join(" and ")
        ))
    };
    match typed.inst.op {
        Op::Unary(op) => diagnose_operands(if op == UnOp::Neg { "-" } else { "~" }),
        Op::Binary(op) => diagnose_operands(op.symbol()),
        Op::Compare(op) => diagnose_operands(op.symbol()),
        Op::Send(selector) | Op::SendUnitSubstring(selector) => {
            diagnose_send(query, selector, typed.args)
        }
        Op::Builtin(set) | Op::CallSynthetic(SyntheticFunction::PreludeEntry(set)) => {
            diagnose_arguments(query, set, typed.args)
        }
        Op::Fail(reason @ TrapReason::Message(ErrorKind::NameError, _)) => {
            Some(reason.to_error_template(&program.interner).format_message(""))
        }
        _ => None,
    }
}

fn diagnose_send(query: &mut TypeQuery, selector: Selector, args: &[Ty]) -> Option<String> {
    let mut cases = query.resolve_cases(args[0], selector);
    // An unknown method of a map calls the closure stored under that key, so it fails if the map
    // holds no closure.
    if let Selector::Method(name, arity) = selector {
        for case in &mut cases {
            if let Some(set) = case.target.find_overload_set() {
                case.target = DispatchTarget::Builtin(set);
            } else if matches!(case.target, DispatchTarget::Call(_))
                && case.object.is_none()
                && case.class.is_some()
                && !query.compute_element_type(case.receiver).may_be(mask::DECLARED)
            {
                case.target = DispatchTarget::Fail(TrapReason::MissingMethod(name, arity));
            }
        }
    }
    let mut viable = cases.iter().filter(|case| !matches!(case.target, DispatchTarget::Fail(_)));
    match (viable.next().map(|case| case.target), viable.next(), cases.last()?.target) {
        (None, _, DispatchTarget::Fail(reason)) => {
            let message = format_trap_message(query, reason, args[0]);
            Some(message + &describe_accepted_arities(query, selector, args[0]).unwrap_or_default())
        }
        (Some(DispatchTarget::Builtin(set)), None, _) => diagnose_arguments(query, set, args),
        _ => None,
    }
}

/// Lists the argument counts for which `receiver` has a method with the name of `selector`.
fn describe_accepted_arities(
    query: &mut TypeQuery,
    selector: Selector,
    receiver: Ty,
) -> Option<String> {
    let Selector::Method(name, _) = selector else { return None };
    let is_accepted = |&arity: &u32| {
        query.resolve_cases(receiver, Selector::Method(name, arity)).iter().any(|case| {
            case.target.find_overload_set().is_some()
                || matches!((case.target, case.object), (DispatchTarget::Call(_), Some(_)))
        })
    };
    let arities: Vec<String> =
        (0..=MAX_SUGGESTED_ARITY).filter(is_accepted).map(|arity| arity.to_string()).collect();
    (!arities.is_empty()).then(|| format!("; it takes {}", arities.join(" or ")))
}

fn diagnose_arguments(query: &TypeQuery, set: OverloadSetId, args: &[Ty]) -> Option<String> {
    let set = &query.inference.program().overload_sets[set];
    // No overload of a prelude entry accepts the arguments of all the others.
    if set.is_in_prelude() && set.overloads.len() > 1 {
        return None;
    }
    let params = set.most_general().signature().params;
    let mut pairs = params.iter().zip(&args[set.ignored_operand_count()..]).enumerate();
    let (index, (&param, &arg)) = pairs
        .find(|&(_, (&param, &arg))| !query.types.may_match(arg, get_accepted_classes(param)))?;
    Some(format_trap_message(query, set.build_argument_trap_reason(index, param), arg))
}

/// Returns the run-time error message of `reason` for an offending value of type `operand`.
fn format_trap_message(query: &TypeQuery, reason: TrapReason, operand: Ty) -> String {
    let template = reason.to_error_template(&query.inference.program().interner);
    template.format_message(&format_type(query, operand))
}

/// Returns `true` if the failing `typed` is probably never reached, because of a condition that
/// inference does not follow. Its function then serves several types, or tests the operand itself.
pub fn is_probably_guarded(query: &TypeQuery, function: &Function, typed: &TypedInst) -> bool {
    let program = query.inference.program();
    let is_tested = |operand: &Value| {
        let mut users = function
            .blocks
            .iter()
            .flat_map(|block| &block.insts)
            .filter(|inst| inst.args.contains(operand));
        users.any(|inst| match inst.op {
            Op::Send(Selector::Method(name, 0)) => program.interner.resolve(name).contains("type"),
            Op::Send(selector) => selector.is_type_test(),
            Op::Compare(_) => inst.args.iter().all(|&arg| function.constants[arg].is_none()),
            Op::Binary(_) => function.constants[inst.args[0]].is_some_and(
                |it| matches!(it, Const::String(text) if program.interner.resolve(text).is_empty()),
            ),
            _ => false,
        })
    };
    let has_builtin_member = |name| {
        ClassId::BUILTIN.iter().any(|&class| iter_builtin_members(class).any(|it| it.0 == name))
    };
    let is_misspelt = matches!(typed.inst.op, Op::Send(Selector::Method(name, _) | Selector::Get(name))
        if program.decls.classes_with_name(name).is_empty() && !has_builtin_member(program.interner.resolve(name)));
    let is_guarded = match typed.inst.op {
        // An ErrorBox passes every type test, as far as inference knows.
        Op::Send(_) if typed.args[0] == Ty::from_class(ClassId::ERROR) && !is_misspelt => {
            return true;
        }
        // What is left of an operand after its type tests.
        _ if let (Some(&ty), Some(operand)) = (typed.args.first(), typed.inst.args.first())
            && (ty == Ty::from_class(ClassId::ERROR) || ty.classes().count_ones() > 2)
            && is_tested(operand)
            && !is_misspelt =>
        {
            true
        }
        Op::Send(Selector::Method(name, _) | Selector::Get(name)) => {
            let receiver = &typed.inst.args[0];
            // A member that the receiver has is called wrongly.
            !is_misspelt
                && !describe_missing_member(query, typed.args[0], name)
                    .members
                    .iter()
                    .any(|it| it.0 == program.interner.resolve(name))
                && (is_tested(receiver)
                    || (typed.args[0] == Ty::NULL && function.params().contains(receiver)))
        }
        Op::Call(_) => typed.inst.args.iter().any(is_tested),
        _ => false,
    };
    is_guarded && typed.location.block != BlockId::ENTRY
}
