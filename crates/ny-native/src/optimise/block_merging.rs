//! Appends each block that has one predecessor to that predecessor, and folds the constants that
//! its parameters then become. Cranelift's compile time depends on the number of blocks.

use ny_lir::id::{IdVec, filled_table};

use super::count_predecessors;
use crate::ir::{Block, Function, Terminator, Type, Value, Var, fold_operation};

type Replacements = IdVec<Var, Option<Value>>;

pub fn merge_blocks(function: &mut Function) {
    let mut predecessor_counts = count_predecessors(function);
    let mut replacements: Replacements = filled_table(function.var_types.len(), None);
    for &id in &function.reverse_postorder {
        let mut block = std::mem::take(&mut function.blocks[id]);
        fold_block(&mut block, &function.var_types, &mut replacements);
        while let Terminator::Jump { target, ref args } = block.terminator
            && target != id
            && predecessor_counts[target] == 1
        {
            predecessor_counts[target] = 0;
            let mut successor = std::mem::take(&mut function.blocks[target]);
            for (&param, &arg) in successor.params.iter().zip(args) {
                replacements[param] = Some(arg);
            }
            fold_block(&mut successor, &function.var_types, &mut replacements);
            block.insts.append(&mut successor.insts);
            block.terminator = successor.terminator;
        }
        function.blocks[id] = block;
    }
}

/// Applies `replacements` to `block`, and removes the instructions that fold.
fn fold_block(block: &mut Block, var_types: &IdVec<Var, Type>, replacements: &mut Replacements) {
    let substitute = |values: &mut [Value], replacements: &Replacements| {
        for value in values {
            if let Value::Var(var, _) = *value {
                *value = replacements[var].unwrap_or(*value);
            }
        }
    };
    block.insts.retain_mut(|inst| {
        substitute(&mut inst.args, replacements);
        let [result] = inst.results[..] else { return true };
        replacements[result] = fold_operation(&inst.op, &inst.args, var_types[result]);
        replacements[result].is_none()
    });
    substitute(block.terminator.operands_mut(), replacements);
    block.terminator.fold_constant();
}
