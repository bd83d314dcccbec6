//! NIR: a control-flow graph of scalar operations, loads, stores and calls, in SSA form.
//!
//! Phis are block parameters. Only [`Terminator::Jump`] passes arguments.

mod builder;
mod callee;
mod fold;
mod region;

use ny_lir::id::{IdVec, define_id, filled_table};
use ny_lir::{CompareOp, Repr, SourceLocId, StringId};
use nyrt::layout::ClassId;
use smallvec::SmallVec;

pub use builder::Builder;
pub use callee::{Call, CallFrequency, Callee, Helper, RaiseKind, RefcountOp, RuntimeFunction};
pub use fold::fold_operation;
pub use region::{ArrayComponent, MemoryRegion};

define_id!(BlockId, "block");
define_id!(
    /// The result of an instruction, or a block parameter.
    Var,
    "%"
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F64,
    Ptr,
}

impl Type {
    /// Returns the type that holds `repr`. For `Dyn`, returns the payload type.
    pub fn from_repr(repr: Repr) -> Self {
        match repr {
            Repr::Bool => Self::Bool,
            Repr::Int | Repr::Char | Repr::Dyn => Self::I64,
            Repr::Float => Self::F64,
            Repr::Ref => Self::Ptr,
        }
    }

    pub fn bit_count(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I32 => 32,
            Self::I64 | Self::F64 | Self::Ptr => 64,
        }
    }

    /// Returns the constant of this type that has the low bits of `bits`.
    pub fn const_int(self, bits: i64) -> Value {
        Value::Const(bits & (u64::MAX >> (64 - self.bit_count())).cast_signed(), self)
    }

    pub fn const_zero(self) -> Value {
        self.const_int(0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Var(Var, Type),
    /// The bits of a constant, zero-extended. The only `Ptr` constant is null.
    Const(i64, Type),
    Address(Symbol),
}

pub type Values = SmallVec<Value, 3>;

impl Value {
    pub fn ty(self) -> Type {
        match self {
            Self::Var(_, ty) | Self::Const(_, ty) => ty,
            Self::Address(_) => Type::Ptr,
        }
    }

    pub fn as_constant(self) -> Option<i64> {
        if let Self::Const(bits, _) = self { Some(bits) } else { None }
    }
}

/// Data whose address the code generator supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    String(StringId),
    StaticInstance(ClassId),
    /// The head of the object free list of a size class.
    FreeList(u16),
    /// The head of the buffer free list of a size class.
    BufferList(u16),
    AsciiStrings,
    CharWindows,
    StackLimit,
    /// An index into [`Function::data`].
    Data(u32),
    /// The words that pass the JIT's arguments and results that have no register.
    TransferBuffer,
}

/// Static data that belongs to one function. It is aligned for a word.
#[derive(Clone, Debug)]
pub struct Data {
    pub bytes: Box<[u8]>,
    pub is_writable: bool,
}

/// Integer operations wrap. A shift amount is less than the width, and a divisor is neither 0 nor
/// -1. `Add`, `Sub`, `Mul` and `Div` also apply to `F64`, with IEEE 754 rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    /// Preserves the sign.
    Shr,
    Min,
    Max,
}

/// The result's type is the target of a conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// Negates a `Bool`.
    Not,
    FloatNeg,
    /// The absolute value of an `F64`, or the wrapping one of an `I64`.
    Abs,
    Sqrt,
    ZeroExtend,
    SignExtend,
    Truncate,
    /// Converts between `I64` and either `F64` or `Ptr`, preserving the bits.
    Reinterpret,
    /// Rounds an `F64` to single precision, and returns the bits as an `I32`.
    DemoteToFloatBits,
    /// Converts the single-precision number whose bits are an `I32` to an `F64`.
    PromoteFloatBits,
    IntToFloat,
    /// Truncates toward zero and saturates. NaN becomes 0.
    FloatToInt,
    /// Rounds toward negative infinity, then converts as `FloatToInt` does.
    FloorToInt,
    /// Rounds toward positive infinity, then converts as `FloatToInt` does.
    CeilToInt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// A signed comparison of integers, or an IEEE 754 comparison of floats.
    Compare(CompareOp),
    UnsignedLess,
}

/// What is known about the result of a load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LoadFact {
    None,
    NonNull,
    /// The unsigned result is at least `start` and less than `end`.
    Range {
        start: i64,
        end: i64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Compare(Condition),
    /// `condition, if_true, if_false`.
    Select,
    /// `base, index`: the address `base + index * element_size`, in the same allocation as `base`.
    ElementAddress {
        element_size: u32,
    },
    /// `address`.
    Load(MemoryRegion, LoadFact),
    /// `value, address`.
    Store(MemoryRegion),
    Call(Call),
    StackPointer,
    /// The address of the top of the current frame.
    FrameAddress,
    /// Returns its operand, a pointer through which this many bytes can be loaded speculatively.
    AssumeDereferenceable(u32),
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub args: Values,
    pub results: SmallVec<Var, 2>,
    /// For debug information.
    pub source_loc: SourceLocId,
}

/// How much more often a branch goes to `then` than to `otherwise`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likelihood {
    Unknown,
    Likely,
    VeryLikely,
}

#[derive(Clone, Debug, Default)]
pub enum Terminator {
    Jump {
        target: BlockId,
        args: Values,
    },
    Branch {
        cond: Value,
        then: BlockId,
        otherwise: BlockId,
        likelihood: Likelihood,
    },
    Switch {
        value: Value,
        cases: Box<[(i64, BlockId)]>,
        default: BlockId,
    },
    Return(Values),
    /// Unwinds the native stack to the nearest [`Call::landing_pad`].
    ForcedUnwind,
    #[default]
    Unreachable,
}

impl Terminator {
    /// Returns a jump instead if `cond` is a constant.
    pub fn new_branch(
        cond: Value,
        then: BlockId,
        otherwise: BlockId,
        likelihood: Likelihood,
    ) -> Self {
        let mut branch = Self::Branch { cond, then, otherwise, likelihood };
        branch.fold_constant();
        branch
    }

    /// Replaces a branch or a switch on a constant with a jump. Returns `true` if it did.
    pub fn fold_constant(&mut self) -> bool {
        let target = match self {
            Self::Branch { cond: Value::Const(0, _), otherwise, .. } => *otherwise,
            Self::Branch { cond: Value::Const(..), then, .. } => *then,
            Self::Switch { value: Value::Const(bits, _), cases, default } => {
                cases.iter().find(|case| case.0 == *bits).map_or(*default, |case| case.1)
            }
            _ => return false,
        };
        *self = Self::Jump { target, args: Values::new() };
        true
    }

    pub fn operands_mut(&mut self) -> &mut [Value] {
        match self {
            Self::Jump { args: values, .. } | Self::Return(values) => values,
            Self::Branch { cond: value, .. } | Self::Switch { value, .. } => {
                std::slice::from_mut(value)
            }
            Self::ForcedUnwind | Self::Unreachable => &mut [],
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: SmallVec<Var, 2>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    pub terminator_source_loc: SourceLocId,
}

impl Block {
    /// Visits the target of each edge, including those to landing pads.
    pub fn for_each_successor(&self, mut visit: impl FnMut(BlockId)) {
        for inst in &self.insts {
            if let Op::Call(Call { landing_pad: Some(landing_pad), .. }) = inst.op {
                visit(landing_pad);
            }
        }
        match &self.terminator {
            Terminator::Jump { target, .. } => visit(*target),
            Terminator::Branch { then, otherwise, .. } => {
                visit(*otherwise);
                visit(*then);
            }
            Terminator::Switch { cases, default, .. } => {
                visit(*default);
                cases.iter().rev().for_each(|case| visit(case.1));
            }
            Terminator::Return(_) | Terminator::ForcedUnwind | Terminator::Unreachable => {}
        }
    }
}

/// The parameters of the entry block are those of the function.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub blocks: IdVec<BlockId, Block>,
    pub var_types: IdVec<Var, Type>,
    pub data: Vec<Data>,
    /// The reachable blocks in the preferred code order: fast paths first.
    pub layout: Vec<BlockId>,
    /// The reachable blocks in reverse postorder, in which each definition precedes its uses.
    pub reverse_postorder: Vec<BlockId>,
}

impl Function {
    pub const ENTRY: BlockId = BlockId(0);

    /// Adds `block` after all others.
    pub fn append_block(&mut self, block: Block) -> BlockId {
        let id = self.blocks.push_and_get_key(block);
        self.layout.push(id);
        id
    }

    /// Recomputes `reverse_postorder`, and removes the unreachable blocks from `layout`.
    pub fn update_block_order(&mut self) {
        let mut is_visited: IdVec<BlockId, _> = filled_table(self.blocks.len(), false);
        let mut order = Vec::with_capacity(self.blocks.len());
        let mut stack = vec![(Self::ENTRY, false)];
        while let Some((block, is_exit_event)) = stack.pop() {
            if is_exit_event {
                order.push(block);
            } else if !std::mem::replace(&mut is_visited[block], true) {
                stack.push((block, true));
                let first_successor = stack.len();
                self.blocks[block].for_each_successor(|successor| stack.push((successor, false)));
                // The successor that is visited last comes first in the result.
                stack[first_successor..].reverse();
            }
        }
        order.reverse();
        self.reverse_postorder = order;
        self.layout.retain(|&block| is_visited[block]);
    }

    pub fn param_types(&self) -> impl Iterator<Item = Type> {
        self.blocks[Self::ENTRY].params.iter().map(|&param| self.var_types[param])
    }
}
