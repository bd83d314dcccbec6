//! Copies a join that only tests its parameters into its predecessors.
//!
//! A fast path joins its arms, and the LIR then branches on the result. Each arm can branch on its
//! own value instead, which is often a constant. No other block may use a value that the join
//! defines, so SSA form needs no repair.

use ny_lir::id::{IdVec, filled_table};
use smallvec::SmallVec;

use crate::ir::{Block, BlockId, Function, Inst, Op, Terminator, Value, Var, fold_operation};

const MAX_DUPLICATED_INSTS: usize = 3;

pub fn thread_jumps(function: &mut Function) {
    let has_external_use = find_joins_with_external_uses(function);
    // Successors come first, so that a chain of joins collapses in one pass.
    let mut is_visited: IdVec<BlockId, _> = filled_table(function.blocks.len(), false);
    for index in (0..function.reverse_postorder.len()).rev() {
        let id = function.reverse_postorder[index];
        if let Terminator::Jump { target, ref args } = function.blocks[id].terminator
            && is_visited[target]
            && !has_external_use[target]
            && is_small_test(&function.blocks[target])
        {
            let (join, args) = (function.blocks[target].clone(), args.clone());
            append_specialised_copy(function, id, join, &args);
        }
        is_visited[id] = true;
    }
}

/// Marks each block that defines a value that another block uses.
fn find_joins_with_external_uses(function: &mut Function) -> IdVec<BlockId, bool> {
    let mut def_blocks: IdVec<Var, _> = filled_table(function.var_types.len(), Function::ENTRY);
    let mut has_external_use = filled_table(function.blocks.len(), false);
    for &id in &function.reverse_postorder {
        let block = &mut function.blocks[id];
        let results = block.insts.iter().flat_map(|inst| &inst.results);
        block.params.iter().chain(results).for_each(|&var| def_blocks[var] = id);
        let args = block.insts.iter().flat_map(|inst| &inst.args);
        for &operand in args.chain(&*block.terminator.operands_mut()) {
            if let Value::Var(var, _) = operand {
                has_external_use[def_blocks[var]] |= def_blocks[var] != id;
            }
        }
    }
    has_external_use
}

fn is_small_test(block: &Block) -> bool {
    let is_pure = |inst: &Inst| matches!(inst.op, Op::Unary(_) | Op::Binary(_) | Op::Compare(_));
    matches!(block.terminator, Terminator::Branch { .. })
        && !block.params.is_empty()
        && block.insts.len() <= MAX_DUPLICATED_INSTS
        && block.insts.iter().all(is_pure)
}

/// Replaces the jump that ends block `id` with `join`, whose parameters receive `args`.
fn append_specialised_copy(function: &mut Function, id: BlockId, mut join: Block, args: &[Value]) {
    let mut values: SmallVec<(Var, Value), 8> =
        join.params.iter().copied().zip(args.iter().copied()).collect();
    let substitute = |operands: &mut [Value], values: &[(Var, Value)]| {
        for operand in operands {
            let is_operand = |var| matches!(*operand, Value::Var(used, _) if used == var);
            *operand =
                values.iter().find(|pair| is_operand(pair.0)).map_or(*operand, |pair| pair.1);
        }
    };
    for mut inst in join.insts {
        substitute(&mut inst.args, &values);
        let (original, ty) = (inst.results[0], function.var_types[inst.results[0]]);
        let value = fold_operation(&inst.op, &inst.args, ty).unwrap_or_else(|| {
            let result = function.var_types.push_and_get_key(ty);
            inst.results[0] = result;
            function.blocks[id].insts.push(inst);
            Value::Var(result, ty)
        });
        values.push((original, value));
    }
    substitute(join.terminator.operands_mut(), &values);
    join.terminator.fold_constant();
    function.blocks[id].terminator = join.terminator;
}
