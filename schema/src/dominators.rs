//! Dominance, by the simple form of Lengauer and Tarjan's algorithm ("A Fast
//! Algorithm for Finding Dominators in a Flowgraph", TOPLAS 1979).
//!
//! It takes O(e log n) on any graph. The usual iterative algorithm is quadratic
//! when a long chain of blocks shares one handler.
//!
//! Vertices are numbered in the preorder of a depth-first search from the entry.

/// Terminates a bucket list. The entry vertex is in no bucket, so its number is free for this.
const END_OF_BUCKET: u32 = 0;

#[derive(Clone, Copy, Default)]
struct Vertex {
    semi: u32,
    idom: u32,
    parent: u32,
    /// An ancestor in the depth-first tree. Path compression moves it upward.
    ancestor: u32,
    /// The vertex with the minimum `semi` on the path from this vertex up to, but excluding,
    /// `ancestor`.
    min_semi_vertex: u32,
    /// The head of the list of vertices whose semidominator is this vertex.
    bucket_head: u32,
    next_in_bucket: u32,
    /// The preorder number in the dominator tree. This vertex dominates those whose number is in
    /// `subtree_start..subtree_start + subtree_size`.
    subtree_start: u32,
    subtree_size: u32,
}

pub struct Dominators(Vec<Vertex>);

impl Dominators {
    /// `parents` yields each vertex's parent in the depth-first tree.
    pub fn new<I: Iterator<Item = u32>>(
        parents: impl Iterator<Item = u32>,
        predecessors: impl Fn(u32) -> I,
    ) -> Self {
        let vertices = (0..).zip(parents).map(|(number, parent)| Vertex {
            semi: number,
            parent,
            ancestor: parent,
            min_semi_vertex: number,
            subtree_size: 1,
            ..Vertex::default()
        });
        let mut tree = Self(vertices.collect());
        tree.find_immediate_dominators(predecessors);
        tree.number_subtrees();
        tree
    }

    /// Returns `true` if every path from the entry to `vertex` contains `dominator`.
    #[inline]
    pub fn dominates(&self, dominator: u32, vertex: u32) -> bool {
        let (dominator, vertex) = (&self.0[dominator as usize], &self.0[vertex as usize]);
        vertex.subtree_start.wrapping_sub(dominator.subtree_start) < dominator.subtree_size
    }

    #[inline]
    pub fn immediate_dominator(&self, vertex: u32) -> u32 {
        self.0[vertex as usize].idom
    }

    #[inline]
    fn vertex_mut(&mut self, vertex: u32) -> &mut Vertex {
        &mut self.0[vertex as usize]
    }

    fn find_immediate_dominators<I: Iterator<Item = u32>>(
        &mut self,
        predecessors: impl Fn(u32) -> I,
    ) {
        let vertex_count = self.0.len() as u32;
        let mut path = Vec::new();
        for vertex in (1..vertex_count).rev() {
            let mut semi = vertex;
            for predecessor in predecessors(vertex) {
                let min_vertex = self.eval(predecessor, vertex + 1, &mut path);
                semi = semi.min(self.vertex_mut(min_vertex).semi);
            }
            self.vertex_mut(vertex).semi = semi;
            self.vertex_mut(vertex).next_in_bucket =
                std::mem::replace(&mut self.vertex_mut(semi).bucket_head, vertex);

            let parent = self.vertex_mut(vertex).parent;
            let mut member =
                std::mem::replace(&mut self.vertex_mut(parent).bucket_head, END_OF_BUCKET);
            while member != END_OF_BUCKET {
                let min_vertex = self.eval(member, vertex, &mut path);
                self.vertex_mut(member).idom =
                    if self.vertex_mut(min_vertex).semi < parent { min_vertex } else { parent };
                member = self.vertex_mut(member).next_in_bucket;
            }
        }
        for vertex in 1..vertex_count {
            let Vertex { idom, semi, .. } = *self.vertex_mut(vertex);
            if idom != semi {
                self.vertex_mut(vertex).idom = self.vertex_mut(idom).idom;
            }
        }
    }

    /// The paper's EVAL: returns the vertex with the minimum `semi` on the forest path up from
    /// `vertex`. Vertices numbered `first_linked` or higher are linked to their parents.
    #[inline]
    fn eval(&mut self, vertex: u32, first_linked: u32, path: &mut Vec<u32>) -> u32 {
        let mut top = vertex;
        while self.vertex_mut(top).ancestor >= first_linked {
            path.push(top);
            top = self.vertex_mut(top).ancestor;
        }
        while let Some(lower) = path.pop() {
            let Vertex { ancestor, min_semi_vertex: min_vertex, .. } = *self.vertex_mut(top);
            let lower_min_vertex = self.vertex_mut(lower).min_semi_vertex;
            if self.vertex_mut(min_vertex).semi < self.vertex_mut(lower_min_vertex).semi {
                self.vertex_mut(lower).min_semi_vertex = min_vertex;
            }
            self.vertex_mut(lower).ancestor = ancestor;
            top = lower;
        }
        self.vertex_mut(vertex).min_semi_vertex
    }

    /// Numbers the dominator tree in preorder. A dominator has a lower vertex number than the
    /// vertices that it dominates, so two linear scans suffice.
    fn number_subtrees(&mut self) {
        let vertex_count = self.0.len() as u32;
        for vertex in (1..vertex_count).rev() {
            let Vertex { idom, subtree_size: size, .. } = *self.vertex_mut(vertex);
            self.vertex_mut(vertex).subtree_start = self.vertex_mut(idom).subtree_size;
            self.vertex_mut(idom).subtree_size += size;
        }
        for vertex in 1..vertex_count {
            let idom = self.vertex_mut(vertex).idom;
            self.vertex_mut(vertex).subtree_start += self.vertex_mut(idom).subtree_start;
        }
    }
}
