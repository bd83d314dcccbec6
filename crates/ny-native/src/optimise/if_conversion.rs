//! Replaces a branch between two short computations with both and a selection, which the processor
//! cannot mispredict.

use super::count_predecessors;
use crate::ir::{
    BinaryOp, Block, BlockId, Function, Inst, Likelihood, Op, Terminator, Type, UnaryOp, Value,
    Values,
};

/// The most instructions that replace a branch, including the selections.
const MAX_CONVERTED_INSTS: usize = 4;

pub fn convert_branches_to_selects(function: &mut Function) {
    let predecessor_counts = count_predecessors(function);
    // Successors come first, so that an arm may be the result of a conversion.
    for &id in function.reverse_postorder.iter().rev() {
        let Terminator::Branch { cond, then, otherwise, likelihood: Likelihood::Unknown } =
            function.blocks[id].terminator
        else {
            continue;
        };
        let arms = [then, otherwise].map(|arm| {
            // Jump threading gives an arm several predecessors, none of which may take its code.
            let block = &function.blocks[arm];
            match_speculatable_arm(block)
                .filter(|_| predecessor_counts[arm] == 1 || block.insts.is_empty())
        });
        let [Some((target, then_args)), Some((other_target, other_args))] = arms else { continue };
        let pairs: Vec<_> = then_args.iter().copied().zip(other_args.iter().copied()).collect();
        let selected = || pairs.iter().filter(|pair| pair.0 != pair.1);
        let inst_count = function.blocks[then].insts.len()
            + function.blocks[otherwise].insts.len()
            + selected().count();
        // Cranelift selects between floats with a branch.
        if target != other_target
            || inst_count > MAX_CONVERTED_INSTS
            || selected().any(|pair| pair.0.ty() == Type::F64)
        {
            continue;
        }
        let [mut insts, other_insts] =
            [then, otherwise].map(|arm| std::mem::take(&mut function.blocks[arm].insts));
        insts.extend(other_insts);
        let source_loc = function.blocks[id].terminator_source_loc;
        let select = |(if_true, if_false): (Value, Value)| {
            if if_true == if_false {
                return if_true;
            }
            let result = function.var_types.push_and_get_key(if_true.ty());
            let args = [cond, if_true, if_false].into();
            insts.push(Inst { op: Op::Select, args, results: [result].into(), source_loc });
            Value::Var(result, if_true.ty())
        };
        let args = pairs.into_iter().map(select).collect();
        function.blocks[id].insts.extend(insts);
        function.blocks[id].terminator = Terminator::Jump { target, args };
    }
}

/// Returns the target and the arguments of the jump that ends `arm`, if the rest of it is cheap and
/// safe to execute unconditionally.
fn match_speculatable_arm(arm: &Block) -> Option<(BlockId, &Values)> {
    let is_speculatable = |inst: &Inst| match inst.op {
        Op::Binary(op) => {
            !matches!(op, BinaryOp::Div | BinaryOp::Rem) && inst.args[0].ty() != Type::F64
        }
        Op::Unary(op) => matches!(op, UnaryOp::Not | UnaryOp::ZeroExtend | UnaryOp::Truncate),
        Op::Compare(_) | Op::Select => true,
        _ => false,
    };
    match &arm.terminator {
        Terminator::Jump { target, args } if arm.insts.iter().all(is_speculatable) => {
            Some((*target, args))
        }
        _ => None,
    }
}
