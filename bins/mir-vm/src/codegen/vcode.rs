//! Virtual-register code: one function as instructions on unlimited one-word SSA variables.
//!
//! Blocks keep the LIR's numbers and order, and each has at least one instruction. Conditional
//! jumps and error edges may leave from anywhere in a block; only a final `Jump` passes values,
//! through the block's copies.

use std::ops::Range;

use ny_lir::{BlockId, LoopEntry, SourceLocId};

use crate::format::Param;
use crate::machine::Opcode;

/// A variable: an index into tables of length [`VCode::variable_count`].
pub type Var = usize;

/// A linear position in a function. Instruction `i` reads at `2i + 1` and writes at `2i + 2`; a
/// block that starts with it defines its parameters at `2i`.
pub type Position = u32;

pub const fn start_position(instruction: usize) -> Position {
    2 * instruction as Position
}

pub const fn read_position(instruction: usize) -> Position {
    start_position(instruction) + 1
}

pub const fn write_position(instruction: usize) -> Position {
    start_position(instruction) + 2
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Var(Var),
    Const(u64),
    /// A value that lives only in an accumulator.
    Acc,
    /// A register counted from the end of the frame, where a callee's frame is pushed.
    Outgoing(usize),
    Block(usize),
}

impl Operand {
    /// A register that any instruction may overwrite: the header of a frame not yet pushed.
    pub const SCRATCH: Self = Self::Outgoing(0);
}

/// The source location and handler block for an error that an instruction raises.
#[derive(Clone, Copy)]
pub struct ErrorTarget {
    pub site: SourceLocId,
    pub handler: Option<BlockId>,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub op: &'static Opcode,
    /// The index of its first operand in [`VCode::operands`].
    pub first_operand: u32,
    /// An index into [`VCode::error_targets`].
    pub error_target_index: u32,
}

impl Instruction {
    pub const NO_ERROR_TARGET: u32 = u32::MAX;

    #[inline]
    pub fn operand_range(&self) -> Range<usize> {
        self.first_operand as usize..self.first_operand as usize + self.op.params.all().len()
    }

    #[inline]
    pub fn params(&self) -> impl Iterator<Item = (Param, usize)> + use<> {
        self.op.params.all().iter().copied().zip(self.first_operand as usize..)
    }
}

#[derive(Clone)]
pub struct Block {
    pub params: Range<Var>,
    pub code: Range<usize>,
    /// Indices into [`VCode::copies`].
    pub copies: Range<usize>,
    /// The successor that the block's final branch is predicted not to take.
    pub unlikely_successor: Option<BlockId>,
}

/// A loop that has a counter.
pub struct CountedLoop {
    pub entry: LoopEntry,
    /// The words of the entry's inputs, as indices into [`VCode::operands`].
    pub input_operands: Range<usize>,
}

#[derive(Default)]
pub struct VCode {
    pub counted_loops: Vec<CountedLoop>,
    pub blocks: Vec<Block>,
    pub code: Vec<Instruction>,
    pub operands: Vec<Operand>,
    /// A parameter of a jump's target, and its value.
    pub copies: Vec<(Var, Operand)>,
    pub error_targets: Vec<ErrorTarget>,
    pub variable_count: usize,
    /// The number of outgoing registers that the calls need.
    pub outgoing_register_count: usize,
}

impl VCode {
    pub fn clear(&mut self) {
        self.counted_loops.clear();
        self.blocks.clear();
        self.code.clear();
        self.operands.clear();
        self.copies.clear();
        self.error_targets.clear();
        self.variable_count = 0;
        self.outgoing_register_count = 0;
    }

    #[inline]
    pub fn error_target(&self, instruction: &Instruction) -> Option<ErrorTarget> {
        self.error_targets.get(instruction.error_target_index as usize).copied()
    }
}

/// Resets `table` to `len` copies of `value`, reusing its allocation.
pub fn reset_table<T: Clone>(table: &mut Vec<T>, len: usize, value: T) {
    table.clear();
    table.resize(len, value);
}

/// Many short linked lists in one allocation. Each is iterated in reverse insertion order.
pub struct ListPool<T> {
    heads: Vec<u32>,
    nodes: Vec<(T, u32)>,
}

impl<T> Default for ListPool<T> {
    fn default() -> Self {
        Self { heads: Vec::new(), nodes: Vec::new() }
    }
}

impl<T: Copy> ListPool<T> {
    pub fn reset(&mut self, list_count: usize) {
        reset_table(&mut self.heads, list_count, u32::MAX);
        self.nodes.clear();
    }

    #[inline]
    pub fn push(&mut self, list: usize, item: T) {
        let next = std::mem::replace(&mut self.heads[list], self.nodes.len() as u32);
        self.nodes.push((item, next));
    }

    #[inline]
    pub fn iter(&self, list: usize) -> impl Iterator<Item = T> {
        let node = |index: u32| self.nodes.get(index as usize);
        std::iter::successors(node(self.heads[list]), move |last| node(last.1)).map(|node| node.0)
    }
}
