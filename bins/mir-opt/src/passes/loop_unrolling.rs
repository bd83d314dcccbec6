//! Full unrolling of innermost loops with a small constant trip count, such as one over the
//! neighbours of a cell. Value numbering then folds the induction variable in each copy.

use ny_lir::cfg::{BlockId, CfgInfo, Term, Value};
use ny_lir::{BinOp, Const, Function, Op};

use super::inner_loops::{InnerLoop, InnerLoops, insert_preheaders};
use super::ssa_updater::SsaUpdater;
use crate::effects::EffectAnalysis;
use crate::function_builder::FunctionBuilder;

const MAX_TRIP_COUNT: usize = 8;
/// The size of all copies of one loop, in instructions.
const MAX_UNROLLED_SIZE: usize = 200;

/// Returns the values that need SSA reconstruction, or `None` if `function` is unchanged.
pub fn unroll_loops(
    function: &mut FunctionBuilder,
    cfg_info: &CfgInfo,
    effects: &EffectAnalysis,
) -> Option<SsaUpdater> {
    let loops = InnerLoops::find(function, cfg_info, effects);
    let mut ssa_updater: Option<SsaUpdater> = None;
    insert_preheaders(function, &loops, |function, inner_loop| {
        let (trip_count, exit) = compute_trip_count(function, cfg_info, inner_loop)?;
        let size = inner_loop.instructions(function).count() + inner_loop.body.len();
        // Beside a call, the loop's own instructions cost next to nothing.
        let has_call = inner_loop.instructions(function).any(|inst| matches!(inst.op, Op::Call(_)));
        if has_call || trip_count * size > MAX_UNROLLED_SIZE {
            return None;
        }
        let ssa_updater = ssa_updater.get_or_insert_default();
        // The last copy runs only its header, whose test fails.
        let mut next = inner_loop.clone_body(function, false, ssa_updater);
        function.blocks[next].term = Term::jump(exit);
        for _ in 0..trip_count {
            let copy = inner_loop.clone_body(function, false, ssa_updater);
            for block in &mut function.blocks[copy..] {
                block.for_each_successor_mut(|target| {
                    *target = if *target == inner_loop.header() { next } else { *target };
                });
            }
            next = copy;
        }
        Some(next)
    });
    ssa_updater
}

/// Returns the number of times that the header's test passes, and the block that follows the loop.
fn compute_trip_count(
    function: &Function,
    cfg_info: &CfgInfo,
    inner_loop: &InnerLoop,
) -> Option<(usize, BlockId)> {
    let header = &function.blocks[inner_loop.header()];
    let Term::Branch { cond, otherwise: exit, .. } = header.term else { return None };
    let find_definition =
        |value| inner_loop.instructions(function).find(|it| it.dst == Some(value));
    let get_integer = |value: Value| match function.constant(value)? {
        Const::Int(integer) => Some(integer),
        _ => None,
    };
    let test = find_definition(cond).filter(|_| !inner_loop.contains(exit))?;
    let Op::Compare(op) = test.op else { return None };
    let (variable, limit) = (test.args[0], get_integer(test.args[1])?);
    let index = header.params.iter().position(|&param| param == variable)?;
    let (mut start, mut step) = (None, None);
    for &pred in cfg_info.preds(inner_loop.header()) {
        let arg = function.blocks[pred].term.operands()[index];
        let (known, integer) = if inner_loop.contains(pred) {
            let increment = find_definition(arg)
                .filter(|it| it.op == Op::Int(BinOp::Add) && it.args[0] == variable)?;
            (&mut step, get_integer(increment.args[1])?)
        } else {
            (&mut start, get_integer(arg)?)
        };
        if *known.get_or_insert(integer) != integer {
            return None;
        }
    }
    let values = std::iter::successors(start, |value| value.checked_add(step?));
    Some((values.take(MAX_TRIP_COUNT + 1).position(|value| !op.evaluate(value, limit))?, exit))
}
