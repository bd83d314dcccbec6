//! Shares code among error paths. A failed check then costs a jump, which is cheaper to compile than
//! calls.

use foldhash::HashMap;
use ny_lir::id::IdVec;

use crate::ir::{Block, BlockId, Callee, Function, Helper, Op, Terminator, Value};

/// Merges the blocks that make the same helper calls and then continue at the same block, such as
/// those that release the same values when an error propagates.
pub fn merge_identical_blocks(function: &mut Function) {
    let mut replacements: IdVec<BlockId, BlockId> = function.blocks.keys().collect();
    let mut distinct_blocks = HashMap::default();
    // Successors come first, so that a chain of blocks merges in one pass.
    for &id in function.reverse_postorder.iter().rev() {
        let Block { params, insts, terminator: Terminator::Jump { target, args }, .. } =
            &mut function.blocks[id]
        else {
            continue;
        };
        *target = replacements[*target];
        let calls = insts.iter().map(|inst| match &inst.op {
            Op::Call(call) if matches!(call.callee, Callee::Helper(_)) => {
                Some((call.callee, inst.args.clone()))
            }
            _ => None,
        });
        if params.is_empty()
            && args.is_empty()
            && !insts.is_empty()
            && let Some(calls) = calls.collect::<Option<Vec<_>>>()
        {
            replacements[id] = *distinct_blocks.entry((calls, *target)).or_insert(id);
            if replacements[id] != id {
                insts.clear();
                *target = replacements[id];
            }
        }
    }
}

/// Shares one call among the blocks that raise an error with constant arguments and then continue at
/// the same block.
pub fn merge_raise_blocks(function: &mut Function) {
    let mut shared_blocks = HashMap::default();
    for index in 0..function.reverse_postorder.len() {
        let id = function.reverse_postorder[index];
        let block = &mut function.blocks[id];
        let (Some(inst), &Terminator::Jump { target, ref args }) =
            (block.insts.last(), &block.terminator)
        else {
            continue;
        };
        let Op::Call(call) = &inst.op else { continue };
        let Callee::Helper(helper @ Helper::Raise { .. }) = call.callee else { continue };
        if !args.is_empty() || inst.args.iter().any(|arg| arg.as_constant().is_none()) {
            continue;
        }
        let mut call = block.insts.pop().expect("the block ends with a call");
        let args = call.args.clone();
        let shared_block = *shared_blocks.entry((helper, target)).or_insert_with(|| {
            let create_param = |arg: &mut Value| {
                let param = function.var_types.push_and_get_key(arg.ty());
                *arg = Value::Var(param, arg.ty());
                param
            };
            let params = call.args.iter_mut().map(create_param).collect();
            let terminator = Terminator::Jump { target, args: [].into() };
            function.append_block(Block {
                params,
                insts: vec![call],
                terminator,
                ..Block::default()
            })
        });
        function.blocks[id].terminator = Terminator::Jump { target: shared_block, args };
    }
}
