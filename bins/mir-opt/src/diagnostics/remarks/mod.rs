//! Reports the operations inside loops that check types at run time, with the origin of each
//! polymorphic operand, and the stores that add null to what those loops read.

mod null_sources;
mod origins;

use foldhash::HashMap;
use mir_schema::mir::{BinOp, CompareOp};
use ny_lir::cfg::Loops;

use self::null_sources::NullableSlots;
pub use self::origins::ValueNames;
use super::type_names::format_type;
use super::{InferenceDiagnostic, resolve_locations};
use crate::hir::{DispatchTarget, Op, Selector};
use crate::infer::{
    InferenceResult, ObjectId, Ty, TypeQuery, TypedInst, find_polymorphic_factories, mask,
};
use crate::program_tables::ProgramTables;

pub fn collect_remarks(
    inference: &InferenceResult,
    tables: &ProgramTables,
    names: &ValueNames,
) -> Vec<InferenceDiagnostic> {
    if inference.is_dynamic() {
        return Vec::new();
    }
    let mut query = TypeQuery::new(inference);
    let factories = describe_shared_factories(inference);
    let (mut messages, mut nullable_slots) = (Vec::new(), NullableSlots::default());
    for (id, is_called_in_loop) in query.find_reachable_specializations() {
        let (specialization, function) =
            (&inference.specializations()[id], inference.get_function(id));
        let loops = Loops::compute(&function.cfg, function.blocks.len());
        // The description of the shared factory that made the container each value was read from.
        let mut factories_by_value = HashMap::default();
        for block in function.blocks.keys() {
            let is_in_loop = is_called_in_loop || loops.innermost_loop(block).is_some();
            specialization.inferred_types.visit_insts(function, block, |typed| {
                if let (Op::Send(_), Some(dst)) = (typed.inst.op, typed.inst.dst) {
                    let mut receivers = inference.types().get_objects(typed.args[0]).iter();
                    factories_by_value
                        .extend(receivers.find_map(|it| Some((dst, factories.get(it)?))));
                }
                if !is_in_loop {
                    return;
                }
                nullable_slots.record_reads(&mut query, &typed);
                if let Some((index, cost)) = find_dynamic_operand(&mut query, &typed) {
                    let (value, ty) =
                        (typed.inst.args[index], format_type(&query, typed.args[index]));
                    let is_call = matches!(typed.inst.op, Op::Send(Selector::Invoke(_)));
                    let ty = if is_call { "one of several functions".into() } else { ty };
                    let origin =
                        names.describe_value(inference.program(), specialization.function, value);
                    let factory =
                        typed.inst.args.iter().find_map(|arg| factories_by_value.get(arg));
                    let factory = factory.map_or("", |description| description);
                    messages.push((
                        typed.inst.source_loc,
                        format!("{cost}: {origin} may be {ty}{factory}"),
                    ));
                }
            });
        }
    }
    messages.extend(nullable_slots.describe_sources(&mut query, names));
    resolve_locations(tables, messages)
}

/// Returns the index of the operand that makes `typed` dynamic, and a description of the cost.
fn find_dynamic_operand(query: &mut TypeQuery, typed: &TypedInst) -> Option<(usize, String)> {
    // A union of one type with null costs only a null check, so it does not count.
    let is_polymorphic = |ty: &Ty| {
        let groups = [mask::BOOL, mask::INT, mask::FLOAT, mask::TEXT, mask::BOX];
        groups.into_iter().filter(|&group| ty.may_be(group)).count() > 1
    };
    let symbol = match typed.inst.op {
        Op::Binary(BinOp::Add) if typed.args.iter().any(|arg| arg.is_within(mask::TEXT)) => {
            return None;
        }
        Op::Binary(op) => op.symbol(),
        Op::Compare(CompareOp::Eq | CompareOp::Ne) if typed.args.contains(&Ty::NULL) => {
            return None;
        }
        Op::Compare(op) => op.symbol(),
        Op::Send(selector) | Op::SendUnitSubstring(selector) => {
            return describe_dynamic_dispatch(query, selector, typed.args[0]).map(|cost| (0, cost));
        }
        _ => return None,
    };
    let index = typed.args.iter().position(is_polymorphic)?;
    Some((index, format!("`{symbol}` checks types at run time")))
}

fn describe_dynamic_dispatch(
    query: &mut TypeQuery,
    selector: Selector,
    receiver: Ty,
) -> Option<String> {
    let cases = query.resolve_cases(receiver, selector);
    let mut targets = cases
        .iter()
        .map(|case| case.target)
        .filter(|target| !matches!(target, DispatchTarget::Fail(_)));
    let first = targets.next()?;
    if targets.all(|other| other == first) {
        return None;
    }
    let interner = &query.inference.program().interner;
    match selector {
        Selector::Method(name, _) => {
            Some(format!("`{}` is chosen at run time", interner.resolve(name)))
        }
        Selector::Get(name) | Selector::Set(name) => {
            Some(format!("the field `{}` is found at run time", interner.resolve(name)))
        }
        Selector::Invoke(_) => Some("the function is chosen at run time".into()),
        _ => None,
    }
}

/// Maps each object that a factory creates for several call sites to a description of that factory.
fn describe_shared_factories(inference: &InferenceResult) -> HashMap<ObjectId, String> {
    let mut descriptions = HashMap::default();
    for factory in find_polymorphic_factories(inference) {
        let (function, count) =
            (inference.get_function(factory.specialization), factory.call_site_count);
        if count > 1 && function.synthetic.is_none() && !inference.is_clone(factory.specialization)
        {
            for &object in
                inference.types().get_objects(inference.get_result_type(factory.specialization))
            {
                descriptions.entry(object).or_insert_with(|| {
                    format!(
                        "; `{}` creates its container for {count} call sites and was not cloned, so they share one type",
                        function.name
                    )
                });
            }
        }
    }
    descriptions
}
