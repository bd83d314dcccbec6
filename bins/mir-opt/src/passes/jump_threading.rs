//! Jump threading: redirects an edge along which a block's branch condition is known to a copy of
//! that block that jumps directly to the known target.
//!
//! Each return of an inlined function that yields `Some(x)` or `None`, or a value or null, then
//! leads directly to the code for its case, where the value needs no allocation or tag.

use smallvec::SmallVec;

use super::ssa_updater::SsaUpdater;
use crate::function_builder::FunctionBuilder;
use ny_lir::cfg::{CfgInfo, Term, Value};
use ny_lir::{Block, Const, Function, Op, ValueInfo};

/// The maximum number of instructions duplicated for one edge.
const MAX_DUPLICATED_INSTS: usize = 8;

/// Returns the values that need SSA reconstruction, or `None` if `function` is unchanged.
pub fn thread_jumps(function: &mut FunctionBuilder, cfg_info: &CfgInfo) -> Option<SsaUpdater> {
    let mut ssa_updater: Option<SsaUpdater> = None;
    let may_add_unreachable = !function.has_keepalive();
    for id in function.blocks.keys().skip(1) {
        // Duplicating a loop header would make its loop irreducible.
        if function.blocks[id].params.is_empty() || cfg_info.has_retreating_edge(id) {
            continue;
        }
        for &pred in cfg_info.preds(id) {
            let Some(copy) = specialise_block(
                function,
                &function.blocks[id],
                function.blocks[pred].term.operands(),
            )
            .filter(|copy| may_add_unreachable || copy.term != Term::Unreachable) else {
                continue;
            };
            copy.definitions()
                .for_each(|defined| ssa_updater.get_or_insert_default().add_variable(defined));
            let copy = function.blocks.push_and_get_key(copy);
            function.blocks[pred].term.for_each_target_mut(|target| *target = copy);
        }
    }
    ssa_updater
}

/// Returns a copy of `block` specialised for `args`, if they determine its successor.
fn specialise_block(function: &Function, block: &Block, args: &[Value]) -> Option<Block> {
    let mut known: SmallVec<(Value, ValueInfo), 8> = SmallVec::new();
    let lookup = |known: &[(Value, ValueInfo)], value: Value| {
        let param =
            || Some(function.values[args[block.params.iter().position(|&other| other == value)?]]);
        known.iter().find(|(other, _)| *other == value).map(|&(_, info)| info).or_else(param)
    };
    let word = |known: &[_], value| {
        lookup(known, value).unwrap_or(function.values[value]).constant?.as_word()
    };
    let copy = |count: usize, term| Block {
        params: block.params.clone(),
        insts: block.insts[..count].to_vec(),
        term,
    };
    for (index, inst) in block.insts.iter().enumerate().take(MAX_DUPLICATED_INSTS) {
        let Some(operand) = inst.args.first().and_then(|&first| lookup(&known, first)) else {
            continue;
        };
        let result = match inst.op {
            Op::Guard(test, _) if operand.evaluate_test(test) == Some(false) => {
                return Some(copy(index + 1, Term::Unreachable));
            }
            Op::Is(test) => operand.evaluate_test(test).map(Const::Bool),
            Op::ClassOf => operand.exact_class().map(|class| Const::Int(class.0.into())),
            Op::Not => word(&known, inst.args[0]).map(|boolean| Const::Bool(boolean == 0)),
            Op::Compare(op) => {
                let operands = word(&known, inst.args[0]).zip(word(&known, inst.args[1]));
                operands.map(|(lhs, rhs)| Const::Bool(op.evaluate(lhs, rhs)))
            }
            _ => None,
        };
        if let (Some(dst), Some(_)) = (inst.dst, result) {
            known.push((dst, ValueInfo { constant: result, ..function.values[dst] }));
        }
    }
    let condition = lookup(&known, *block.term.operands().first()?)?.constant?.as_word()?;
    let target = block
        .term
        .select_target(condition)
        .filter(|_| block.insts.len() <= MAX_DUPLICATED_INSTS)?;
    Some(copy(block.insts.len(), Term::jump(target)))
}
