//! Splits a control-flow join with many edges and many parameters into a tree of small joins.
//!
//! If each of N edges changes one of N parameters, the join has N² arguments. A join of a few
//! neighbouring edges needs parameters only for the arguments that differ among them, so the tree
//! has O(N log N). `nyfront` keeps such variables in memory, but another front end may not.

use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Block, BlockId, Function, Term, Value, Values};

/// A join with fewer arguments in total is never split, because each level costs a jump.
const MIN_ARGUMENT_COUNT: usize = 16_384;
const EDGES_PER_JOIN: usize = 8;

/// The blocks of `function` must be in reverse postorder. New blocks are appended.
pub fn split_wide_joins(function: &mut Function) {
    let block_count = function.blocks.len();
    if function.blocks.iter().all(|block| block.params.len() * block_count < MIN_ARGUMENT_COUNT) {
        return;
    }
    let mut sources: IdVec<BlockId, Vec<BlockId>> = filled_table(block_count, Vec::new());
    for (id, block) in function.blocks.iter_enumerated() {
        if let Term::Jump { target, .. } = block.term {
            sources[target].push(id);
        }
    }
    for (join, sources) in sources.iter_enumerated() {
        if sources.len() * function.blocks[join].params.len() >= MIN_ARGUMENT_COUNT {
            // A new join of a forward edge and a back edge would become the loop's header.
            let (forward, back) = sources.split_at(sources.partition_point(|&from| from < join));
            build_join_tree(function, join, forward.to_vec());
            build_join_tree(function, join, back.to_vec());
        }
    }
}

/// Adds levels of joins between `sources` and `join` while each level at least halves the
/// arguments that `sources` pass.
fn build_join_tree(function: &mut Function, join: BlockId, mut sources: Vec<BlockId>) {
    while sources.len() > EDGES_PER_JOIN {
        let groups = sources.chunks(EDGES_PER_JOIN);
        let varying: Vec<_> = groups.clone().map(|it| find_varying_indices(function, it)).collect();
        let varying_count: usize = varying.iter().map(Vec::len).sum();
        if 2 * varying_count > groups.len() * function.blocks[join].params.len() {
            return;
        }
        let joins =
            groups.zip(&varying).map(|(group, indices)| add_join(function, join, group, indices));
        sources = joins.collect();
    }
}

fn get_jump_args(function: &Function, block: BlockId) -> &[Value] {
    function.blocks[block].term.operands()
}

/// Returns the indices of the jump arguments that differ among `sources`.
fn find_varying_indices(function: &Function, sources: &[BlockId]) -> Vec<usize> {
    let first_args = get_jump_args(function, sources[0]);
    let is_varying = |&index: &usize| {
        sources.iter().any(|&source| get_jump_args(function, source)[index] != first_args[index])
    };
    (0..first_args.len()).filter(is_varying).collect()
}

/// Redirects the jumps from `sources` to `join` through a new block, which it returns. An argument
/// that is not in `varying_indices` is defined at every source, and so dominates the new block.
fn add_join(
    function: &mut Function,
    join: BlockId,
    sources: &[BlockId],
    varying_indices: &[usize],
) -> BlockId {
    let mut args = Values::from(get_jump_args(function, sources[0]));
    let mut params = Values::new();
    for &index in varying_indices {
        let info = function.values[function.blocks[join].params[index]];
        args[index] = function.values.push_and_get_key(info);
        params.push(args[index]);
    }
    let term = Term::Jump { target: join, args };
    let target = function.blocks.push_and_get_key(Block { params, insts: Vec::new(), term });
    for &source in sources {
        let old_args = get_jump_args(function, source);
        let args = varying_indices.iter().map(|&index| old_args[index]).collect();
        function.blocks[source].term = Term::Jump { target, args };
    }
    target
}
