//! The dominator tree, with ancestor searches in logarithmic time.
//!
//! Each node also has a skew-binary jump pointer to an ancestor, as in Myers' "An Applicative
//! Random-Access Stack" (1983). Back edges are ignored, because they do not affect dominators.

use super::SsaBuilder;

#[derive(Clone, Copy, Default)]
struct DominatorNode {
    parent: u32,
    jump_ancestor: u32,
    depth: u32,
}

pub(super) struct DominatorTree {
    nodes: Vec<DominatorNode>,
}

impl DominatorTree {
    pub fn new(builder: &SsaBuilder) -> Self {
        let mut tree = Self { nodes: Vec::with_capacity(builder.block_states.len()) };
        tree.nodes.push(DominatorNode::default());
        for block in 1..builder.block_states.len() as u32 {
            let forward = builder.predecessors(block).iter().copied().filter(|&from| from < block);
            let parent =
                forward.reduce(|a, b| tree.find_common_dominator(a, b)).unwrap_or_default();
            let parent_node = tree.get_node(parent);
            let jump_node = tree.get_node(parent_node.jump_ancestor);
            let has_equal_jumps = parent_node.depth - jump_node.depth
                == jump_node.depth - tree.get_node(jump_node.jump_ancestor).depth;
            let jump_ancestor = if has_equal_jumps { jump_node.jump_ancestor } else { parent };
            tree.nodes.push(DominatorNode { parent, jump_ancestor, depth: parent_node.depth + 1 });
        }
        tree
    }

    fn get_node(&self, block: u32) -> DominatorNode {
        self.nodes[block as usize]
    }

    pub fn parent(&self, block: u32) -> u32 {
        self.get_node(block).parent
    }

    /// Returns the lowest-numbered dominator of `block` that is greater than `lower_bound`, which
    /// must be less than `block`.
    pub fn find_first_dominator_after(&self, lower_bound: u32, mut block: u32) -> u32 {
        loop {
            let DominatorNode { parent, jump_ancestor, .. } = self.get_node(block);
            if parent <= lower_bound {
                return block;
            }
            block = if jump_ancestor > lower_bound { jump_ancestor } else { parent };
        }
    }

    fn find_common_dominator(&self, mut a: u32, mut b: u32) -> u32 {
        while a != b {
            let (lower, higher) = (a.min(b), a.max(b));
            (a, b) = (lower, self.parent(self.find_first_dominator_after(lower, higher)));
        }
        a
    }
}
