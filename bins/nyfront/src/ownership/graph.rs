//! A control-flow graph of the accesses to locals, and the search for reads of a local whose value
//! has been given up.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::resolve::LocalId;
use crate::syntax::ast::Ident;

pub type NodeId = usize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AccessKind {
    Read,
    /// A declaration or an assignment.
    Write,
    Move,
    Release,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub local: LocalId,
    pub kind: AccessKind,
    pub name: Ident,
}

#[derive(Default)]
struct Node {
    /// `None` for a control-flow join.
    access: Option<Access>,
    predecessors: SmallVec<NodeId, 2>,
    successors: SmallVec<NodeId, 2>,
}

#[derive(Default)]
pub struct AccessGraph {
    nodes: Vec<Node>,
}

impl AccessGraph {
    pub fn add_node(&mut self, access: Option<Access>) -> NodeId {
        self.nodes.push(Node { access, ..Node::default() });
        self.nodes.len() - 1
    }

    pub fn add_edge(&mut self, from: NodeId, to: NodeId) {
        self.nodes[from].successors.push(to);
        self.nodes[to].predecessors.push(from);
    }

    pub fn has_predecessors(&self, node: NodeId) -> bool {
        !self.nodes[node].predecessors.is_empty()
    }

    /// Returns each read that some path reaches from a `move` or a `release` of its local without
    /// a write, paired with that access. The cost is linear in the live range of each such local.
    pub fn find_invalid_reads(&self) -> Vec<(Ident, Access)> {
        let accesses = || (0..).zip(&self.nodes).filter_map(|(id, node)| Some((id, node.access?)));
        let mut reads: HashMap<LocalId, Vec<NodeId>> = accesses()
            .filter(|(_, access)| access.kind >= AccessKind::Move)
            .map(|(_, access)| (access.local, Vec::new()))
            .collect();
        for (id, access) in accesses().filter(|(_, access)| access.kind == AccessKind::Read) {
            reads.entry(access.local).and_modify(|nodes| nodes.push(id));
        }
        // For each node, the last local that was found to be live there.
        let mut live_locals = vec![None; self.nodes.len()];
        let mut invalid_reads = Vec::new();
        for (local, reads) in reads {
            let mut causes = self.mark_live_range(local, reads, &mut live_locals);
            // A read that both kinds reach is attributed to the `release`.
            causes.sort_unstable_by_key(|&(id, access)| (std::cmp::Reverse(access.kind), id));
            for (start, cause) in causes {
                let mut worklist = vec![start];
                while let Some(id) = worklist.pop() {
                    for &next in &self.nodes[id].successors {
                        if live_locals[next].take_if(|live| *live == local).is_some() {
                            let read = self.nodes[next].access.filter(|it| it.local == local);
                            invalid_reads.extend(read.map(|read| (read.name, cause)));
                            worklist.push(next);
                        }
                    }
                }
            }
        }
        invalid_reads
    }

    /// Marks the nodes from which a path reaches one of `reads` with no other kind of access to
    /// `local`. Returns the `move` and `release` accesses that precede a marked node.
    fn mark_live_range(
        &self,
        local: LocalId,
        reads: Vec<NodeId>,
        live_locals: &mut [Option<LocalId>],
    ) -> Vec<(NodeId, Access)> {
        let (mut worklist, mut causes) = (reads, Vec::new());
        while let Some(id) = worklist.pop() {
            let node = &self.nodes[id];
            match node.access.filter(|access| access.local == local) {
                Some(Access { kind: AccessKind::Write, .. }) => {}
                Some(access) if access.kind >= AccessKind::Move => causes.push((id, access)),
                _ if live_locals[id].replace(local) == Some(local) => {}
                _ => worklist.extend(&node.predecessors),
            }
        }
        causes
    }
}
