//! HIR: the untyped representation that inference reads.
//!
//! It is MIR with names resolved, and with every operation that depends on the receiver's class
//! expressed as [`Op::Send`]. A class resolves a selector to a [`DispatchTarget`]. A target that
//! needs several instructions is a [`SyntheticFunction`], so later stages handle only a few
//! primitive targets.

mod chain_fusion;
mod checks;
mod condition;
mod decls;
mod definite_assignment;
mod field_set;
mod from_mir;
mod function_body;
mod global_init_analysis;
mod loop_outlining;
mod map_literals;
mod overloads;
mod prelude;
mod resolve;
mod static_init;
mod synthetic;

use std::sync::Arc;

use foldhash::HashMap;
use mir_schema::mir::{BinOp, CompareOp, Const, UnOp};
use mir_schema::{Interner, Name};
use ny_lir::cfg::{self, BlockId, Blocks, CfgInfo, SourceLocId, Value};
use ny_lir::id::{IdVec, define_id};
use nyrt::layout::ClassId;
use nyrt::prefetch::prefetch_slice;

pub use self::chain_fusion::fuse_chains;
pub use self::checks::Check;
pub use self::condition::{Condition, Predicate};
pub use self::decls::{DeclId, DeclKind, Decls, HIDDEN_FIELD_COUNT};
pub use self::field_set::FieldSet;
pub use self::from_mir::build_program;
pub use self::loop_outlining::outline_loops;
pub use self::map_literals::form_map_literals;
pub use self::overloads::{OverloadSet, OverloadSetId, OverloadSets};
pub use self::resolve::{DispatchTarget, Receiver};
pub use self::synthetic::{CallTarget, SyntheticFunction};

use crate::program_tables::TrapReason;

pub type Inst = cfg::Inst<Op>;

define_id!(FnId, "fn");

pub struct Program {
    /// Resolves every `Name` in the program.
    pub interner: Interner,
    pub functions: IdVec<FnId, Arc<Function>>,
    pub decls: Decls,
    pub overload_sets: OverloadSets,
    pub main: FnId,
    /// The functions of the module in which no `ret` has a value.
    pub void_functions: foldhash::HashSet<FnId>,
    /// The names of the methods that are called on plugin boxes, in order of first use.
    pub plugin_methods: Vec<Name>,
    /// `Some` if the program shares its heap with other programs. It then lists the classes that they
    /// have used, in the order of class ids, each with `true` if it is that of a shared instance.
    pub resident_classes: Option<Vec<(DeclId, bool)>>,
    /// The `None` and the `Some` that a channel returns, if the module creates one.
    option_variants: Option<[DeclId; 2]>,
    synthetic_functions: HashMap<SyntheticFunction, FnId>,
    init_summaries: definite_assignment::SummaryCache,
}

pub struct Function {
    pub name: Arc<str>,
    pub location: SourceLocId,
    pub blocks: Blocks<Op>,
    pub cfg: CfgInfo,
    /// For each value, its constant if it is one.
    pub constants: IdVec<Value, Option<Const>>,
    /// For each block that ends in a branch, the condition that it tests.
    pub conditions: IdVec<BlockId, Option<Condition>>,
    /// `None` for a function that comes from the MIR module.
    pub synthetic: Option<SyntheticFunction>,
    /// Includes terminators. Excludes checks, so that annotations affect no size limit.
    pub inst_count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Unary(UnOp),
    Binary(BinOp),
    Compare(CompareOp),
    /// Dispatches the selector on the class of operand 0.
    Send(Selector),
    /// A `Send` of `substring` whose end index is provably its start index plus one.
    SendUnitSubstring(Selector),
    Call(FnId),
    CallSynthetic(SyntheticFunction),
    Builtin(OverloadSetId),
    /// Allocates an instance. A box takes no operands and starts with null fields. Any other class
    /// takes one operand for each field.
    New(DeclId),
    /// Like `New`, but first applies the checks of the record's fields to the operands.
    NewRecord(DeclId),
    /// Allocates a map. The operands alternate between a distinct constant key and its value.
    NewMap,
    /// Raises unless the check accepts the operand.
    Check(Check),
    /// Returns the shared instance without initialising it.
    SharedInstance(DeclId),
    KeepAlive,
    /// Raises an error that reports the class of its operand.
    Fail(TrapReason),
}

/// An operation whose implementation depends on the receiver's class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Selector {
    /// Calls the method with this name and argument count.
    Method(Name, u32),
    /// Calls a closure with this many arguments.
    Invoke(u32),
    Get(Name),
    Set(Name),
    /// `Get` and `Set` of a declared field, bypassing getters and field constraints. Only synthetic
    /// functions and table loads use these.
    LoadSlot(Name),
    StoreSlot(Name),
    With(Name),
    ShallowCopy,
    /// Describes the fields of an instance for the prelude's `inspect`. Null for any other value.
    ListFields,
    Is(Name),
    /// Returns the receiver if `Is` holds, and raises otherwise.
    As(Name),
    /// Tests for one built-in class. Unlike `Is`, it is false for a declared class of the same
    /// name.
    IsBuiltin(ClassId),
    /// Returns null if the check accepts the receiver's class, and raises otherwise. It is never
    /// the selector of an instruction: a check that is not proven uses it to enumerate its cases.
    Check(Check),
    IsDecl(DeclId),
    IsBox,
    IsFunction,
    Project(DeclId, u32),
    /// Returns the index of the receiver's variant in the enum with this name.
    Tag(Name),
    /// Calls the method that converts a box to a string.
    ToString,
    /// Finalises the value of a strong field, as part of `fini()` on its owner.
    FiniField(FiniMode),
}

/// The part of `fini()` that a synthetic function performs on one box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FiniMode {
    /// All of it, for a box that is this many fields away from the receiver of `fini()`.
    Depth(u8),
    /// Pushes the box on an explicit stack. Also takes the stack's two arrays.
    Push,
    /// Performs one step for a box from the stack. Also takes the arrays and the step's number.
    Step,
}

impl Selector {
    /// The number of operands, the receiver included.
    pub fn operand_count(self) -> usize {
        match self {
            Self::FiniField(FiniMode::Push) => 3,
            Self::FiniField(FiniMode::Step) => 4,
            Self::Method(_, arity) | Self::Invoke(arity) => 1 + arity as usize,
            Self::Set(_) | Self::StoreSlot(_) | Self::With(_) => 2,
            _ => 1,
        }
    }

    /// Returns `true` if the selector only tests the receiver's class. Such a test never raises.
    pub fn is_type_test(self) -> bool {
        matches!(
            self,
            Self::Is(_) | Self::IsBuiltin(_) | Self::IsDecl(_) | Self::IsBox | Self::IsFunction
        )
    }
}

impl Function {
    fn new(
        name: Arc<str>,
        location: SourceLocId,
        mut blocks: Blocks<Op>,
        constants: IdVec<Value, Option<Const>>,
        synthetic: Option<SyntheticFunction>,
    ) -> Self {
        let cfg_info = cfg::normalise_cfg(&mut blocks);
        let conditions = condition::analyse_branch_conditions(&blocks, &constants);
        let insts = blocks.iter().flat_map(|block| &block.insts);
        let inst_count =
            blocks.len() + insts.filter(|inst| !matches!(inst.op, Op::Check(_))).count();
        Self { name, location, blocks, cfg: cfg_info, constants, conditions, synthetic, inst_count }
    }

    /// Starts loading the function into the cache, ahead of a traversal.
    pub fn prefetch(&self) {
        prefetch_slice(&self.constants.raw);
        prefetch_slice(&self.conditions.raw);
        self.cfg.prefetch();
        cfg::prefetch_blocks(&self.blocks);
    }

    pub fn is_in_prelude(&self) -> bool {
        matches!(
            self.synthetic,
            Some(SyntheticFunction::PreludeEntry(_) | SyntheticFunction::Prelude(_))
        )
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[BlockId::ENTRY].params
    }
}
