//! Redirects an edge past an empty block that branches on a condition which is known along it.
//!
//! Each `==` of a chain on a value that may be null starts with the same tag test. After this pass
//! the chain has one, and its comparisons can become a switch. The skipped blocks define nothing, so
//! SSA form is preserved.

use ny_lir::cfg::CfgInfo;
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Block, BlockId, Function, Term, Value};
use smallvec::SmallVec;

/// Older facts are forgotten.
const MAX_FACTS: usize = 4;
/// The most blocks that one edge skips, which keeps a long chain from taking quadratic time.
const MAX_SKIPPED_BLOCKS: usize = 256;

/// Conditions with their known outcomes.
type Facts = SmallVec<(Value, bool), MAX_FACTS>;

fn match_empty_branch(block: &Block) -> Option<(Value, BlockId, BlockId)> {
    let Term::Branch { cond, then, otherwise } = block.term else { return None };
    (block.insts.is_empty() && block.params.is_empty()).then_some((cond, then, otherwise))
}

/// Returns `true` if an edge changed.
pub fn thread_correlated_branches(function: &mut Function, cfg_info: &CfgInfo) -> bool {
    let mut is_retested: IdVec<Value, bool> = filled_table(function.values.len(), false);
    function
        .blocks
        .iter()
        .filter_map(match_empty_branch)
        .for_each(|(cond, ..)| is_retested[cond] = true);
    // The facts that hold on every forward edge seen so far, or `None` before the first.
    let mut entry_facts: IdVec<BlockId, Option<Facts>> = filled_table(function.blocks.len(), None);
    entry_facts[BlockId::ENTRY] = Some(Facts::new());
    let mut changed = false;
    for id in function.blocks.keys() {
        let facts = match entry_facts[id].take() {
            _ if cfg_info.is_irreducible(id) => Facts::new(),
            Some(facts) => facts,
            None => continue,
        };
        let mut add_edge = |target: BlockId, facts: &Facts| match &mut entry_facts[target] {
            Some(common) => common.retain(|fact| facts.contains(fact)),
            empty => *empty = Some(facts.clone()),
        };
        function.blocks[id].handler().into_iter().for_each(|handler| add_edge(handler, &facts));
        let mut term = function.blocks[id].term.clone();
        let branch =
            if let Term::Branch { cond, then, .. } = term { Some((cond, then)) } else { None };
        term.for_each_target_mut(|target| {
            let mut facts = facts.clone();
            if let Some((cond, then)) = branch.filter(|&(cond, _)| is_retested[cond]) {
                facts.retain(|fact| fact.0 != cond);
                if facts.len() == MAX_FACTS {
                    facts.remove(0);
                }
                facts.push((cond, then == *target));
            }
            let destination = find_destination(function, cfg_info, *target, &facts);
            changed |= std::mem::replace(target, destination) != destination;
            add_edge(destination, &facts);
        });
        function.blocks[id].term = match term {
            Term::Branch { then, otherwise, .. } if then == otherwise => Term::jump(then),
            term => term,
        };
    }
    changed
}

/// Returns the first block from `target` on whose branch `facts` do not decide.
fn find_destination(
    function: &Function,
    cfg_info: &CfgInfo,
    target: BlockId,
    facts: &Facts,
) -> BlockId {
    let successors = std::iter::successors(Some(target), |&block| {
        // Skipping a loop header would make its loop irreducible.
        let (cond, then, otherwise) = match_empty_branch(&function.blocks[block])
            .filter(|_| !cfg_info.has_retreating_edge(block))?;
        let &(_, outcome) = facts.iter().find(|fact| fact.0 == cond)?;
        Some(if outcome { then } else { otherwise })
    });
    successors.take(MAX_SKIPPED_BLOCKS).last().unwrap_or(target)
}
