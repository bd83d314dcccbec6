//! Control-flow graphs in SSA form, generic over the operations that they hold.
//!
//! Phis are block parameters. Only [`Term::Jump`] passes arguments, so the
//! target of any other edge has no parameters. Constants are values with no
//! defining instruction, usable anywhere.

mod dominance;
mod liveness;
mod loops;

use nyrt::prefetch::prefetch_slice;
use smallvec::SmallVec;

pub use self::dominance::{CfgInfo, PredecessorTable, normalise_cfg, reorder_blocks, split_edges};
pub use self::liveness::{
    DefBlocks, LiveIn, compute_def_blocks, compute_live_in, compute_live_ranges, visit_live_across,
};
pub use self::loops::Loops;
use crate::id::{IdVec, define_id};

define_id!(
    /// An SSA value. Meaningful only within the function that defines it.
    Value,
    "v"
);
define_id!(BlockId, "b");
define_id!(
    /// An index into the program metadata's `source_locations`.
    SourceLocId,
    "@"
);

impl BlockId {
    /// The entry block. Its parameters are the function's, and it has no predecessors.
    pub const ENTRY: Self = Self(0);
}

impl Default for SourceLocId {
    fn default() -> Self {
        Self::NONE
    }
}

impl SourceLocId {
    /// Adds no frame to a stack trace.
    pub const NONE: Self = Self(0);
}

pub type Values = SmallVec<Value, 4>;
pub type Blocks<Op> = IdVec<BlockId, Block<Op>>;

#[derive(Clone, Debug)]
pub struct Block<Op> {
    pub params: Values,
    pub insts: Vec<Inst<Op>>,
    pub term: Term,
}

#[derive(Clone, Debug)]
pub struct Inst<Op> {
    pub op: Op,
    pub dst: Option<Value>,
    pub args: Values,
    pub source_loc: SourceLocId,
    pub on_error: OnError,
}

/// The control flow when an instruction raises, after its source location is appended to the
/// error's stack trace. The instruction's result is then undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OnError {
    /// The instruction is proven not to raise.
    Never,
    /// The error propagates to the caller, and there is nothing to release.
    Propagate,
    /// Control transfers to this block with the error pending.
    Goto(BlockId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    /// All arguments are read before any parameter is written.
    Jump {
        target: BlockId,
        args: Values,
    },
    Branch {
        cond: Value,
        then: BlockId,
        otherwise: BlockId,
    },
    /// Branches on an integer. The cases are sorted and distinct.
    Switch {
        value: Value,
        cases: Box<[(i64, BlockId)]>,
        default: BlockId,
    },
    Return(Option<Value>),
    /// Propagates the pending error to the caller.
    Unwind,
    /// Never executed.
    Unreachable,
}

impl Term {
    pub fn jump(target: BlockId) -> Self {
        Self::Jump { target, args: Values::new() }
    }

    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Jump { args, .. } => args,
            Self::Branch { cond: value, .. } | Self::Switch { value, .. } => {
                std::slice::from_ref(value)
            }
            Self::Return(value) => value.as_slice(),
            Self::Unwind | Self::Unreachable => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Jump { args, .. } => args,
            Self::Branch { cond: value, .. } | Self::Switch { value, .. } => {
                std::slice::from_mut(value)
            }
            Self::Return(value) => value.as_mut_slice(),
            Self::Unwind | Self::Unreachable => &mut [],
        }
    }

    /// Returns the target of a branch or switch whose operand equals `word`.
    pub fn select_target(&self, word: i64) -> Option<BlockId> {
        match self {
            &Self::Branch { then, otherwise, .. } => Some(if word != 0 { then } else { otherwise }),
            Self::Switch { cases, default, .. } => Some(
                cases
                    .binary_search_by_key(&word, |case| case.0)
                    .map_or(*default, |index| cases[index].1),
            ),
            _ => None,
        }
    }

    /// Visits each target, once for each edge.
    pub fn for_each_target(&self, mut visit: impl FnMut(BlockId)) {
        match self {
            Self::Jump { target, .. } => visit(*target),
            Self::Branch { then, otherwise, .. } => {
                visit(*then);
                visit(*otherwise);
            }
            Self::Switch { cases, default, .. } => {
                cases.iter().for_each(|case| visit(case.1));
                visit(*default);
            }
            Self::Return(_) | Self::Unwind | Self::Unreachable => {}
        }
    }

    pub fn for_each_target_mut(&mut self, mut visit: impl FnMut(&mut BlockId)) {
        match self {
            Self::Jump { target, .. } => visit(target),
            Self::Branch { then, otherwise, .. } => {
                visit(then);
                visit(otherwise);
            }
            Self::Switch { cases, default, .. } => {
                cases.iter_mut().for_each(|case| visit(&mut case.1));
                visit(default);
            }
            Self::Return(_) | Self::Unwind | Self::Unreachable => {}
        }
    }
}

/// Starts loading `blocks` and their instructions into the cache.
pub fn prefetch_blocks<Op>(blocks: &Blocks<Op>) {
    prefetch_slice(&blocks.raw);
    blocks.iter().for_each(|block| prefetch_slice(&block.insts));
}

impl crate::Function {
    /// Starts loading the function into the cache, ahead of a traversal.
    pub fn prefetch(&self) {
        prefetch_slice(&self.values.raw);
        prefetch_blocks(&self.blocks);
    }
}

impl<Op> Default for Block<Op> {
    fn default() -> Self {
        Self { params: Values::new(), insts: Vec::new(), term: Term::Unreachable }
    }
}

impl<Op> Block<Op> {
    /// Visits the targets of the terminator, then those of error edges.
    pub fn for_each_successor(&self, mut visit: impl FnMut(BlockId)) {
        self.term.for_each_target(&mut visit);
        for inst in &self.insts {
            if let OnError::Goto(handler) = inst.on_error {
                visit(handler);
            }
        }
    }

    pub fn for_each_successor_mut(&mut self, mut visit: impl FnMut(&mut BlockId)) {
        self.term.for_each_target_mut(&mut visit);
        for inst in &mut self.insts {
            if let OnError::Goto(handler) = &mut inst.on_error {
                visit(handler);
            }
        }
    }

    /// Returns the error target of the last instruction. Before reference counts are inserted, no
    /// other instruction has an error edge, and a block with one never ends in a conditional
    /// branch.
    pub fn handler(&self) -> Option<BlockId> {
        match self.insts.last()?.on_error {
            OnError::Goto(handler) => Some(handler),
            OnError::Never | OnError::Propagate => None,
        }
    }

    /// Returns the block's parameters and instruction results.
    pub fn definitions(&self) -> impl Iterator<Item = Value> + '_ {
        self.params.iter().copied().chain(self.insts.iter().filter_map(|inst| inst.dst))
    }

    /// Returns every operand, including those of the terminator.
    pub fn operands(&self) -> impl Iterator<Item = Value> + '_ {
        self.insts.iter().flat_map(|inst| &inst.args).chain(self.term.operands()).copied()
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.insts.iter_mut().flat_map(|inst| &mut inst.args).chain(self.term.operands_mut())
    }
}
