//! Loop peeling: duplicates the first iteration of an innermost loop in front of it.
//!
//! Loop-invariant values are then available on entry to the loop, and value numbering removes them
//! from its body. Unlike hoisting, this needs no proof that speculative execution is safe, so it
//! also applies to guards.

use super::inner_loops::{InnerLoop, InnerLoops, insert_preheaders};
use super::ssa_updater::SsaUpdater;
use super::unbox::get_scalar_repr;
use crate::effects::{self, EffectAnalysis};
use crate::function_builder::FunctionBuilder;
use ny_lir::cfg::{CfgInfo, Term, Values};
use ny_lir::{Function, Op, Repr, TagSet};

/// Peels each loop in which that unboxes a parameter, and each loop that satisfies `is_candidate`
/// and has invariant work. Returns the values that need SSA reconstruction, or `None` if `function`
/// is unchanged.
pub fn peel_loops(
    function: &mut FunctionBuilder,
    cfg_info: &CfgInfo,
    effects: &EffectAnalysis,
    is_candidate: impl Fn(&Function, &InnerLoop) -> bool,
) -> Option<SsaUpdater> {
    let loops = InnerLoops::find(function, cfg_info, effects);
    let mut ssa_updater: Option<SsaUpdater> = None;
    insert_preheaders(function, &loops, |function, inner_loop| {
        let is_profitable = stabilises_param_type(function, inner_loop)
            || (is_candidate(function, inner_loop)
                && has_loop_invariant_work(function, cfg_info, &loops, inner_loop, effects));
        is_profitable
            .then(|| inner_loop.clone_body(function, false, ssa_updater.get_or_insert_default()))
    });
    ssa_updater
}

/// Returns `true` if a tagged header parameter has a single scalar tag from the second iteration
/// on, such as a Float accumulator that is initialised to the Integer 0.
fn stabilises_param_type(function: &Function, inner_loop: &InnerLoop) -> bool {
    let back_edges = inner_loop.body.iter().filter_map(|&id| match &function.blocks[id].term {
        Term::Jump { target, args } if *target == inner_loop.header() => Some(args),
        _ => None,
    });
    function.blocks[inner_loop.header()].params.iter().enumerate().any(|(index, &param)| {
        let tags = back_edges
            .clone()
            .fold(TagSet::NONE, |all, args| all.union(function.tags(args[index])));
        function.repr(param) == Repr::Dyn && get_scalar_repr(tags).is_some()
    })
}

fn has_loop_invariant_work(
    function: &Function,
    cfg_info: &CfgInfo,
    loops: &InnerLoops,
    inner_loop: &InnerLoop,
    effects: &EffectAnalysis,
) -> bool {
    let mut invariant = Values::new();
    for inst in
        inner_loop.blocks_dominating_latches(cfg_info).flat_map(|id| &function.blocks[id].insts)
    {
        let is_invariant = inst
            .args
            .iter()
            .all(|arg| !loops.is_defined_in(inner_loop, *arg) || invariant.contains(arg))
            && effects::compute_read_set(function, inst.op, &inst.args) & inner_loop.writes == 0
            && effects.is_cse_candidate(function, inst);
        match inst.op {
            _ if !is_invariant => {}
            // These are free, or no more expensive than testing a saved result.
            Op::Cast | Op::Compare(_) | Op::Is(_) | Op::Not => invariant.extend(inst.dst),
            _ => return true,
        }
    }
    false
}
