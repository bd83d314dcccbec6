//! Finds the writes that a worker of `parallelMap` makes to its copy of the caller's objects.

use foldhash::HashSet;
use ny_cli::Lint;
use ny_lir::cfg::SourceLocId;
use nyrt::builtins::Effects;

use super::warnings::Finding;
use crate::hir::{Op, Selector, SyntheticFunction};
use crate::infer::{SpecializationId, Ty, TypeQuery, TypedInst};

const MESSAGE: &str = "this write is lost: a worker of `parallelMap` changes only its own copy";
const WORKER_LOOP: SyntheticFunction = SyntheticFunction::Prelude("ArrayParallelMapWith");

/// `reachable` holds every reachable specialization.
pub fn find_lost_writes(
    query: &mut TypeQuery,
    reachable: impl Iterator<Item = SpecializationId>,
) -> Vec<(SourceLocId, Finding)> {
    let inference = query.inference;
    let mut worklist: Vec<_> =
        reachable.filter(|&id| inference.get_function(id).synthetic == Some(WORKER_LOOP)).collect();
    let (mut visited, mut allocated) = (HashSet::default(), HashSet::default());
    let mut writes: Vec<(SourceLocId, Ty)> = Vec::new();
    while let Some(id) = worklist.pop() {
        let function = inference.get_function(id);
        // Each process can initialise a static box for itself.
        if matches!(function.synthetic, Some(SyntheticFunction::InitStatic(_)))
            || !visited.insert(id)
        {
            continue;
        }
        for block in function.blocks.keys() {
            inference.specializations()[id].inferred_types.visit_insts(function, block, |typed| {
                worklist.extend(query.find_callees(id, &typed));
                let effects = compute_effects(query, &typed);
                if effects.contains(Effects::FRESH) {
                    allocated.extend(query.types.get_objects(typed.result).iter().copied());
                }
                if effects.contains(Effects::WRITES_CONTENT) {
                    writes
                        .extend(typed.args.first().map(|&target| (typed.inst.source_loc, target)));
                }
            });
        }
    }
    let is_lost = |&(_, target): &(SourceLocId, Ty)| {
        let objects = query.types.get_objects(target);
        !objects.is_empty() && !objects.iter().any(|object| allocated.contains(object))
    };
    writes
        .into_iter()
        .filter(is_lost)
        .map(|(location, _)| (location, Finding::new(Lint::LostWrite, MESSAGE)))
        .collect()
}

/// Returns the effects of `typed` itself, without those of the functions that it calls.
fn compute_effects(query: &mut TypeQuery, typed: &TypedInst) -> Effects {
    match typed.inst.op {
        Op::New(_) | Op::NewRecord(_) | Op::NewMap | Op::Send(Selector::ShallowCopy) => {
            Effects::FRESH
        }
        Op::Send(Selector::Set(_)) => Effects::WRITES_CONTENT,
        _ => query.compute_builtin_effects(typed),
    }
}
