//! CFG simplification: forwards jumps through empty blocks, and merges each block that has a single
//! predecessor into it.

use crate::function_builder::FunctionBuilder;
use ny_lir::cfg::{self, BlockId, CfgInfo, Term, Value};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Const, Function};

/// Bounds forwarding, because empty blocks may form a cycle.
const MAX_FORWARDING_STEPS: usize = 6;

pub fn simplify_cfg(function: &mut FunctionBuilder) -> CfgInfo {
    if function.blocks.len() > 1 {
        forward_empty_blocks(function);
        merge_blocks(function);
    }
    cfg::normalise_cfg(&mut function.blocks)
}

fn forward_empty_blocks(function: &mut Function) {
    let is_forwarding = find_forwarding_blocks(function);
    // Reverse order, so that a chain of empty blocks is collapsed before its head is visited.
    for id in function.blocks.keys().rev() {
        let mut block = std::mem::take(&mut function.blocks[id]);
        for _ in 0..MAX_FORWARDING_STEPS {
            let Term::Jump { target, ref args } = block.term else { break };
            let may_branch = block.handler().is_none();
            match (is_forwarding[target] && target != id)
                .then(|| forward_terminator(function, target, args, may_branch))
                .flatten()
            {
                Some(term) => block.term = term,
                None => break,
            }
        }
        block.for_each_successor_mut(|target| {
            for _ in 0..MAX_FORWARDING_STEPS {
                match &function.blocks[*target] {
                    next if !next.params.is_empty() || !next.insts.is_empty() => break,
                    cfg::Block { term: Term::Jump { target: successor, args }, .. }
                        if args.is_empty() =>
                    {
                        *target = *successor
                    }
                    _ => break,
                }
            }
        });
        if let Term::Branch { then, otherwise, .. } = block.term
            && then == otherwise
        {
            block.term = Term::jump(then);
        }
        function.blocks[id] = block;
    }
}

/// Marks the blocks that have no instructions, and whose parameters no other block uses.
fn find_forwarding_blocks(function: &Function) -> IdVec<BlockId, bool> {
    let mut is_forwarding: IdVec<BlockId, bool> =
        function.blocks.iter().map(|block| block.insts.is_empty()).collect();
    let mut def_blocks: IdVec<Value, Option<BlockId>> = IdVec::new();
    for (id, block) in function
        .blocks
        .iter_enumerated()
        .filter(|(id, block)| is_forwarding[*id] && !block.params.is_empty())
    {
        def_blocks.resize(function.values.len(), None);
        block.params.iter().for_each(|&param| def_blocks[param] = Some(id));
    }
    if !def_blocks.is_empty() {
        for (id, block) in function.blocks.iter_enumerated() {
            for def_block in block
                .operands()
                .filter_map(|operand| def_blocks[operand])
                .filter(|&other| other != id)
            {
                is_forwarding[def_block] = false;
            }
        }
    }
    is_forwarding
}

/// Returns the terminator that is equivalent to a jump with `args` to the forwarding block
/// `target`.
fn forward_terminator(
    function: &Function,
    target: BlockId,
    args: &[Value],
    may_branch: bool,
) -> Option<Term> {
    let block = &function.blocks[target];
    let is_profitable = match block.term {
        Term::Jump { .. } => true,
        Term::Branch { cond, .. } => may_branch && block.params.contains(&cond),
        Term::Return(_) => may_branch,
        _ => false,
    };
    // Substitution is quadratic in the parameters.
    if !is_profitable || block.params.len() > 16 {
        return None;
    }
    let mut term = block.term.clone();
    for operand in term.operands_mut() {
        if let Some(index) = block.params.iter().position(|param| param == operand) {
            *operand = args[index];
        }
    }
    if let Term::Branch { cond, then, otherwise } = term
        && let Some(Const::Bool(known)) = function.constant(cond)
    {
        return Some(Term::jump(if known { then } else { otherwise }));
    }
    Some(term)
}

fn merge_blocks(function: &mut Function) {
    let mut edge_counts: IdVec<BlockId, u32> = filled_table(function.blocks.len(), 0);
    let mut reachable = Vec::with_capacity(function.blocks.len());
    reachable.push(BlockId::ENTRY);
    let mut next = 0;
    while let Some(&id) = reachable.get(next) {
        next += 1;
        function.blocks[id].for_each_successor(|to| {
            edge_counts[to] += 1;
            if edge_counts[to] == 1 {
                reachable.push(to);
            }
        });
    }
    // Breadth-first order visits a block after its dominators, which record the renamings that
    // apply to it.
    let mut renamed: IdVec<Value, Value> = IdVec::new();
    for id in reachable {
        let mut block = std::mem::take(&mut function.blocks[id]);
        while let Term::Jump { target, ref args } = block.term
            && edge_counts[target] == 1
            && block.handler().is_none()
        {
            let mut absorbed = std::mem::take(&mut function.blocks[target]);
            if renamed.is_empty() && !args.is_empty() {
                renamed = function.values.keys().collect();
            }
            for (&param, &arg) in absorbed.params.iter().zip(args) {
                renamed[param] = renamed[arg];
            }
            block.insts.append(&mut absorbed.insts);
            block.term = absorbed.term;
        }
        if !renamed.is_empty() {
            block.operands_mut().for_each(|operand| *operand = renamed[*operand]);
        }
        function.blocks[id] = block;
    }
}
