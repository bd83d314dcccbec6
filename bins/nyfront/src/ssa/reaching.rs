//! Computes the reaching definition of each read, inserts phis, and removes the trivial ones.
//!
//! The backward search skips blocks. If the last write before block B is in block W, and A is the
//! first dominator of B after W, then no path from A to B writes the variable, unless it follows
//! the back edge of a loop that writes it later. The search therefore jumps to A, or to the header
//! of that loop. This keeps the time nearly linear for a function with thousands of variables and
//! branches.

use foldhash::HashMap;
use mir_schema::mir::ValueId;
use smallvec::SmallVec;

use super::dominators::DominatorTree;
use super::{AccessKind, NULL, SsaBuilder, Variable};

pub(super) struct InsertedPhi {
    pub dst: ValueId,
    pub variable: Variable,
    pub block: u32,
    /// One for each predecessor, in order.
    pub inputs: SmallVec<ValueId, 4>,
}

/// A union-find forest that maps placeholders and removed phis to their replacement values.
pub(super) struct ValueAliases(Vec<ValueId>);

impl ValueAliases {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn resolve(&mut self, mut value: ValueId) -> ValueId {
        loop {
            let next = self.0[value.0 as usize];
            if next == value {
                return value;
            }
            self.0[value.0 as usize] = self.0[next.0 as usize];
            value = self.0[value.0 as usize];
        }
    }
}

/// Returns the non-trivial phis, sorted by block, and the replacement of every placeholder.
pub(super) fn resolve_reads(builder: &SsaBuilder) -> (Vec<InsertedPhi>, ValueAliases) {
    let mut search = DefinitionSearch {
        builder,
        dominators: DominatorTree::new(builder),
        entry_values: HashMap::default(),
        phis: Vec::new(),
        aliases: ValueAliases((0..builder.value_count).map(ValueId).collect()),
    };
    for access in &builder.accesses {
        if let AccessKind::Read(local_value) = access.kind {
            search.aliases.0[access.value.0 as usize] = local_value
                .unwrap_or_else(|| search.find_entry_value(access.block, access.variable));
        }
    }
    let mut completed_count = 0;
    while let Some(&InsertedPhi { variable, block, .. }) = search.phis.get(completed_count) {
        let inputs = builder.predecessors(block).iter().map(|&from| {
            search
                .find_last_write(from, variable)
                .unwrap_or_else(|| search.find_entry_value(from, variable))
        });
        search.phis[completed_count].inputs = inputs.collect();
        completed_count += 1;
    }
    let DefinitionSearch { mut phis, mut aliases, .. } = search;
    phis.sort_unstable_by_key(|phi| (phi.block, phi.variable.0));
    remove_trivial_phis(&mut phis, &mut aliases);
    (phis, aliases)
}

struct DefinitionSearch<'b> {
    builder: &'b SsaBuilder,
    dominators: DominatorTree,
    entry_values: HashMap<(Variable, u32), ValueId>,
    phis: Vec<InsertedPhi>,
    aliases: ValueAliases,
}

impl DefinitionSearch<'_> {
    fn find_last_write(&self, block: u32, variable: Variable) -> Option<ValueId> {
        let writes = &self.builder.writes[variable.0 as usize];
        writes.binary_search_by_key(&block, |write| write.0).ok().map(|index| writes[index].1)
    }

    /// Returns the header of the innermost loop that contains both `block` and `next_write`, if
    /// that header is after `lower_bound`.
    fn find_enclosing_header(&self, block: u32, next_write: u32, lower_bound: u32) -> Option<u32> {
        let get = |index: Option<u32>| index.map(|index| &self.builder.loops[index as usize]);
        let innermost = get(self.builder.block_states[block as usize].innermost_loop);
        std::iter::successors(innermost, |inner| get(inner.outer))
            .take_while(|enclosing| enclosing.header > lower_bound)
            .find_map(|enclosing| (next_write <= enclosing.last_block).then_some(enclosing.header))
    }

    fn find_entry_value(&mut self, mut block: u32, variable: Variable) -> ValueId {
        let writes = &self.builder.writes[variable.0 as usize];
        let mut visited = SmallVec::<u32, 8>::new();
        let value = loop {
            let later = writes.partition_point(|write| write.0 < block);
            let Some(&(write_block, value)) = writes[..later].last() else { break NULL };
            let next_write = writes.get(later);
            if let Some(header) =
                next_write.and_then(|next| self.find_enclosing_header(block, next.0, write_block))
            {
                break self.get_or_insert_phi(header, variable);
            }
            let dominator = self.dominators.find_first_dominator_after(write_block, block);
            if self.dominators.parent(dominator) == write_block {
                break value;
            }
            // If `dominator` is a loop header, its loop does not write the variable.
            let predecessors = self.builder.predecessors(dominator);
            if predecessors.get(1).is_some_and(|&second| second < dominator) {
                break self.get_or_insert_phi(dominator, variable);
            }
            block = predecessors[0];
            let local_write = self.find_last_write(block, variable);
            match local_write.or_else(|| self.entry_values.get(&(variable, dominator)).copied()) {
                Some(value) => break value,
                None => visited.push(dominator),
            }
        };
        self.entry_values.extend(visited.into_iter().map(|block| ((variable, block), value)));
        value
    }

    fn get_or_insert_phi(&mut self, block: u32, variable: Variable) -> ValueId {
        *self.entry_values.entry((variable, block)).or_insert_with(|| {
            let dst = ValueId(self.aliases.len() as u32);
            self.aliases.0.push(dst);
            self.phis.push(InsertedPhi { dst, variable, block, inputs: SmallVec::new() });
            dst
        })
    }
}

/// A phi is trivial if its inputs, other than itself, are all one value.
fn remove_trivial_phis(phis: &mut Vec<InsertedPhi>, aliases: &mut ValueAliases) {
    loop {
        let before = phis.len();
        phis.retain(|phi| {
            let inputs = phi.inputs.iter().map(|&input| aliases.resolve(input));
            let mut others = inputs.filter(|&input| input != phi.dst);
            let first = others.next().unwrap_or(NULL);
            let is_nontrivial = others.any(|input| input != first);
            if !is_nontrivial {
                aliases.0[phi.dst.0 as usize] = first;
            }
            is_nontrivial
        });
        if phis.len() == before {
            return;
        }
    }
}
