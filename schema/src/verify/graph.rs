//! The control-flow graph of the reachable blocks of one function.
//!
//! A *node* is a reachable block, numbered in depth-first preorder. Node 0 is the entry.

use foldhash::HashMap;

use super::numbering::is_dense;
use crate::Error;
use crate::error::IrLocation;
use crate::mir::{Block, BlockId, Function};

const INVALID_INDEX: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
pub struct Node {
    /// The index in the function's block list.
    pub block_index: u32,
    /// The parent in the depth-first tree.
    pub parent: u32,
    pub normal_in_degree: u32,
    pub error_in_degree: u32,
    postorder: u32,
    /// The head of the linked list of incoming edges.
    last_edge: u32,
}

#[derive(Clone, Copy)]
struct Edge {
    from: u32,
    /// The previously added edge with the same target.
    previous_edge: u32,
}

/// Maps a block id to its index in the block list.
enum BlockIndex {
    Table(Vec<u32>),
    Map(HashMap<BlockId, u32>),
}

impl BlockIndex {
    fn new(blocks: &[Block], location: IrLocation) -> Result<Self, Error> {
        let bound = blocks.iter().map(|block| u64::from(block.id.0) + 1).max().unwrap_or(0);
        let mut indices = match is_dense(bound, blocks.len()) {
            true => Self::Table(vec![INVALID_INDEX; bound as usize]),
            false => Self::Map(HashMap::default()),
        };
        for (index, Block { id, .. }) in blocks.iter().enumerate() {
            let slot = match &mut indices {
                Self::Table(table) => &mut table[id.0 as usize],
                Self::Map(map) => map.entry(*id).or_insert(INVALID_INDEX),
            };
            if std::mem::replace(slot, index as u32) != INVALID_INDEX {
                return Err(location
                    .with_block(index, *id)
                    .into_error(format!("two blocks have the id {}", id.0)));
            }
        }
        Ok(indices)
    }

    #[inline]
    fn get(&self, id: BlockId) -> Option<usize> {
        let index = match self {
            Self::Table(table) => table.get(id.0 as usize),
            Self::Map(map) => map.get(&id),
        };
        index.filter(|&&index| index != INVALID_INDEX).map(|&index| index as usize)
    }
}

pub struct ControlFlowGraph {
    pub nodes: Vec<Node>,
    edges: Vec<Edge>,
    block_indices: BlockIndex,
    node_of_block: Vec<u32>,
}

impl ControlFlowGraph {
    pub fn new(function: &Function, location: IrLocation) -> Result<Self, Error> {
        let blocks = &function.blocks;
        let Some(entry) = blocks.first() else {
            return Err(location.into_error("the function has no blocks"));
        };
        let mut graph = Self {
            nodes: Vec::with_capacity(blocks.len()),
            edges: Vec::with_capacity(2 * blocks.len()),
            block_indices: BlockIndex::new(blocks, location)?,
            node_of_block: vec![INVALID_INDEX; blocks.len()],
        };
        let mut next_postorder = 0;
        let mut stack = Vec::with_capacity(blocks.len());
        stack.push((graph.add_node(0, 0), entry.terminator.targets(), entry.handler()));
        while let Some((from, targets, handler)) = stack.last_mut() {
            let from = *from;
            // The successor visited first is last in reverse postorder: handlers, then `else`
            // targets.
            let is_error = handler.is_some();
            let Some(target) = handler.take().or_else(|| targets.next_back()) else {
                graph.nodes[from as usize].postorder = next_postorder;
                next_postorder += 1;
                stack.pop();
                continue;
            };
            let Some(index) = graph.block_indices.get(target).filter(|&index| index != 0) else {
                let source = graph.nodes[from as usize].block_index as usize;
                let block = &blocks[source];
                let instruction_index =
                    block.phis.len() + block.instructions.len() - usize::from(is_error);
                let reason = match target == entry.id {
                    true => "is the entry block, which no edge may target",
                    false => "does not exist",
                };
                let location =
                    location.with_block(source, block.id).with_instruction(instruction_index);
                return Err(location.into_error(format!("block {} {reason}", target.0)));
            };
            if graph.node_of_block[index] == INVALID_INDEX {
                let block = &blocks[index];
                stack.push((
                    graph.add_node(index, from),
                    block.terminator.targets(),
                    block.handler(),
                ));
            }
            let to = &mut graph.nodes[graph.node_of_block[index] as usize];
            to.error_in_degree += u32::from(is_error);
            to.normal_in_degree += u32::from(!is_error);
            graph.edges.push(Edge { from, previous_edge: to.last_edge });
            to.last_edge = graph.edges.len() as u32 - 1;
        }
        Ok(graph)
    }

    fn add_node(&mut self, block: usize, parent: u32) -> u32 {
        let node = self.nodes.len() as u32;
        self.nodes.push(Node {
            block_index: block as u32,
            parent,
            last_edge: INVALID_INDEX,
            ..Node::default()
        });
        self.node_of_block[block] = node;
        node
    }

    pub fn has_block(&self, id: BlockId) -> bool {
        self.block_indices.get(id).is_some()
    }

    /// Returns the node of the block at `index` in the block list, or `None` if it is unreachable.
    #[inline]
    pub fn find_node_by_index(&self, index: usize) -> Option<u32> {
        Some(self.node_of_block[index]).filter(|&node| node != INVALID_INDEX)
    }

    #[inline]
    pub fn find_node_by_id(&self, id: BlockId) -> Option<u32> {
        self.find_node_by_index(self.block_indices.get(id)?)
    }

    pub fn predecessors(&self, node: u32) -> impl Iterator<Item = u32> {
        let edge = |index: u32| self.edges.get(index as usize);
        let last = edge(self.nodes[node as usize].last_edge);
        std::iter::successors(last, move |current| edge(current.previous_edge))
            .map(|current| current.from)
    }

    /// Removes unreachable blocks, then renumbers and sorts the rest in reverse postorder.
    pub fn reorder_blocks(&self, function: &mut Function) {
        let last = self.nodes.len() as u32 - 1;
        let rename = |id: &mut BlockId| {
            let node = self.find_node_by_id(*id).map(|node| &self.nodes[node as usize]);
            *id = BlockId(node.map_or(INVALID_INDEX, |node| last - node.postorder));
        };
        for block in &mut function.blocks {
            rename(&mut block.id);
            block.for_each_successor_mut(rename);
            for phi in &mut block.phis {
                phi.incoming.iter_mut().for_each(|(_, from)| rename(from));
                phi.incoming.retain(|(_, from)| from.0 != INVALID_INDEX);
            }
        }
        let blocks = &mut function.blocks;
        blocks.retain(|block| block.id.0 != INVALID_INDEX);
        // Each swap moves one block to its final index.
        for index in 0..blocks.len() {
            while blocks[index].id.0 as usize != index {
                let final_index = blocks[index].id.0 as usize;
                blocks.swap(index, final_index);
            }
        }
    }
}
