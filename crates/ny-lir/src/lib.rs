//! LIR: the typed, low-level IR that the back ends translate mechanically. `docs/lir.md` is its
//! reference.
//!
//! All decisions are explicit. Dispatch is a [`Term::Switch`] with direct calls. Every check is an
//! instruction, and so is every reference-count change, except those that an operation documents.
//! Back ends accept only a [`VerifiedProgram`], and do not check it again.
//!
//! Blocks are in reverse postorder with each loop contiguous, and all are reachable. An error edge
//! may start in the middle of a block.

mod c_function;
pub mod cfg;
pub mod id;
mod loop_entry;
mod loop_region;
mod operator;
mod print;
pub mod properties;
mod value_facts;
mod verify;

use std::sync::Arc;

pub use mir_schema::mir::{BinOp, CType, CompareOp};
use nyrt::builtins::Builtin;
use nyrt::layout::{ClassId, Storage};
use nyrt::metadata::ProgramMetadata;

pub use crate::c_function::CFunctionId;
pub use crate::cfg::{BlockId, OnError, SourceLocId, Term, Value, Values};
use crate::id::IdVec;
pub use crate::operator::Operator;
pub use crate::print::display_function;
pub use crate::verify::{
    RuleViolation, VerifiedProgram, VerifyError, VerifyLevel, verify_function, verify_program,
};
pub use loop_entry::{LoopEntry, compute_loop_headers};
pub use loop_region::{FrameMap, LoopRegion, WordLocation};

pub type Block = crate::cfg::Block<Op>;
pub type Inst = crate::cfg::Inst<Op>;

define_id!(FuncId, "f");
define_id!(
    /// An index into [`Program::strings`].
    StringId,
    "s"
);
define_id!(
    /// An index into [`ProgramMetadata::error_templates`].
    ErrorTemplateId,
    "e"
);

pub struct Program {
    pub metadata: Arc<ProgramMetadata>,
    pub functions: IdVec<FuncId, Function>,
    /// The text of each immortal string constant.
    pub strings: IdVec<StringId, Arc<str>>,
    /// The type of each slot of each user class, excluding the slot's initial zero value.
    pub slots: Vec<Vec<ValueInfo>>,
    /// The classes that have a static instance, which is immortal and zero-initialised.
    pub static_classes: Vec<ClassId>,
    /// Has no parameters, and returns the exit status as an Int.
    pub entry: FuncId,
    /// The runtime's callback. Its parameter is a borrowed `Dyn` and its result is an owned `Dyn`.
    /// If it can raise, its convention is [`ErrorConvention::StatusReturn`].
    pub to_string_hook: Option<FuncId>,
    /// Calls a closure with one argument, for the runtime. Only a program that has it can run tasks.
    pub callback_hook: Option<FuncId>,
}

/// The program-wide tables that printing or verifying one function needs. The optimiser also
/// implements it, for functions that are not part of a [`Program`] yet.
pub trait ProgramView {
    fn metadata(&self) -> &ProgramMetadata;
    fn function(&self, id: FuncId) -> &Function;
    fn string(&self, id: StringId) -> &str;
    /// `index` is a [`ClassId::user_index`].
    fn class_name(&self, index: usize) -> &str;
    /// `index` is a [`ClassId::user_index`].
    fn slot_types(&self, index: usize) -> &[ValueInfo];
}

impl Program {
    /// Returns the functions that the runtime calls: the entry point and the hook.
    pub fn root_functions(&self) -> impl Iterator<Item = FuncId> + use<> {
        [Some(self.entry), self.to_string_hook, self.callback_hook].into_iter().flatten()
    }
}

impl ProgramView for Program {
    fn metadata(&self) -> &ProgramMetadata {
        &self.metadata
    }

    fn function(&self, id: FuncId) -> &Function {
        &self.functions[id]
    }

    fn string(&self, id: StringId) -> &str {
        self.strings[id].as_ref()
    }

    fn class_name(&self, index: usize) -> &str {
        &self.metadata.classes[index].name
    }

    fn slot_types(&self, index: usize) -> &[ValueInfo] {
        &self.slots[index]
    }
}

#[derive(Clone)]
pub struct Function {
    /// The name in stack traces. All specialisations of a function share it.
    pub name: Arc<str>,
    /// The location of the declaration.
    pub source_loc: SourceLocId,
    pub values: IdVec<Value, ValueInfo>,
    pub blocks: IdVec<BlockId, Block>,
    /// The representation of the returned value, which the caller owns.
    pub result: Option<Repr>,
    pub error_convention: ErrorConvention,
}

/// How a function propagates an error to its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorConvention {
    /// The function never propagates an error.
    NoThrow,
    /// No caller has a handler, so an error terminates the program: each frame appends its source
    /// location to the stack trace and releases nothing. Callers need no status check.
    Abort,
    /// The function returns a status that its callers check.
    StatusReturn,
}

/// The machine representation of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Repr {
    /// 0 or 1.
    Bool,
    Int,
    Float,
    /// A string of at most one code point, as an integer: -1 when empty.
    Char,
    /// An object pointer, or 0 for null.
    Ref,
    /// A payload and a tag.
    Dyn,
}

impl Repr {
    /// Returns the number of 64-bit words that a value of this representation occupies.
    pub const fn word_count(self) -> usize {
        if matches!(self, Self::Dyn) { 2 } else { 1 }
    }
}

/// The tags that a value may have, as a bit set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TagSet(pub u8);

impl TagSet {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOL: Self = Self(2);
    pub const INT: Self = Self(4);
    pub const FLOAT: Self = Self(8);
    pub const STRING: Self = Self(16);
    /// Any object except a string.
    pub const BOX: Self = Self(32);
    pub const OBJECT: Self = Self(48);
    pub const ANY: Self = Self(63);

    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub const fn is_subset_of(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// A set of arrays and maps. Containers in different alias classes never alias.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AliasClass(pub u32);

impl AliasClass {
    /// The containers that escape inference's points-to analysis.
    pub const ESCAPED: Self = Self(0);
}

impl ValueInfo {
    pub const fn new(repr: Repr, tags: TagSet) -> Self {
        Self { repr, tags, class: None, alias_class: None, constant: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueInfo {
    pub repr: Repr,
    /// The possible tags, which let a back end omit tests on a `Ref` or a `Dyn`.
    pub tags: TagSet,
    /// The value's class when it is a box, if only one class is possible.
    pub class: Option<ClassId>,
    /// The value's alias class when it is an array or a map, if known.
    pub alias_class: Option<AliasClass>,
    /// A constant has no defining instruction. Its `repr` is [`Const::natural_repr`] or `Dyn`.
    pub constant: Option<Const>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Const {
    /// Its natural representation is `Ref`.
    Null,
    Bool(bool),
    Int(i64),
    /// The IEEE 754 bit pattern.
    Float(u64),
    /// Never `Dyn`.
    Char(i64),
    Str(StringId),
    /// The static instance of one of [`Program::static_classes`].
    Static(ClassId),
}

/// A predicate on a `Ref` or a `Dyn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueTest {
    /// The operand has this class, which may be the class of null or of a scalar.
    Class(ClassId),
    /// The operand is an object of any class: neither null nor a scalar.
    Object,
    /// The operand is an Int or a Float.
    Number,
    /// The operand, a `Ref` that is not null, has not been finalised.
    Alive,
}

/// A slot of an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// The byte offset from the start of the object header.
    pub offset: u32,
    /// Fields with different `alias` ids never overlap.
    pub alias: u32,
    pub repr: Repr,
    /// The slot's possible tags, excluding its initial zero value.
    pub tags: TagSet,
}

/// A slot of the elements of an array that stores records inline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ElementSlot {
    /// The byte offset from the start of an element.
    pub offset: u16,
    /// In bytes.
    pub element_size: u16,
    pub repr: Repr,
    /// The possible tags of the slot's current value, excluding zero.
    pub tags: TagSet,
}

impl ElementSlot {
    /// Returns the slot as a field at the address of its element. Its `alias` is meaningless.
    pub fn to_field(self) -> Field {
        Field { offset: self.offset.into(), alias: 0, repr: self.repr, tags: self.tags }
    }
}

/// Static information about an array's storage kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StorageInfo {
    /// The array has this storage kind, or has capacity 0. It is `Mixed` only after a test of the
    /// storage, and then never in a push.
    Exactly(Storage),
    /// The array holds only null and one kind of scalar, and probably has this storage kind.
    Likely(Storage),
    Unknown,
}

/// An operation. Operands are borrowed unless documented as consumed, and a consumed operand is
/// consumed even when the operation raises. An `array` or `instance` operand is a non-null `Ref`.
/// An unused result may have no `dst`, unless it is an owned object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Nyash integer arithmetic on two Ints. `Div` and `Rem` raise on a zero divisor.
    Int(BinOp),
    /// `Add`, `Sub`, `Mul` or `Div` on two Floats, by IEEE 754.
    Float(BinOp),
    FloatNeg,
    /// Negates a Bool.
    Not,
    /// Converts an Int, or a `Dyn` that is a number.
    ToFloat,
    /// Compares two operands with the same representation, never `Dyn`. Floats follow IEEE 754; the
    /// others compare as signed words.
    Compare(CompareOp),
    /// Changes the representation, with no check or reference-count change: to `Dyn`, from `Dyn`,
    /// from `Ref` to a `Ref` with fewer tags, or between `Char` and `Int`.
    Cast,
    /// The class of a `Ref` or a `Dyn`, as an Int.
    ClassOf,
    Is(ValueTest),
    /// Raises the error template with the operand as its argument, unless the test is true.
    Guard(ValueTest, ErrorTemplateId),
    /// Raises the error template with the operand, a `Dyn`, as its argument. Must be the last
    /// instruction of its block.
    Fail(ErrorTemplateId),
    /// Raises StackOverflow when the stack pointer is below the limit. Every call-graph cycle
    /// contains one, as the first instruction of a function.
    CheckStack,
    /// Allocates an instance with a reference count of 1. Consumes one operand per slot, in the
    /// slot's representation.
    New(ClassId),
    /// Loads a slot of an instance without retaining the result.
    Load(Field),
    /// `instance, value`. Consumes the value and writes it, then releases the old one. It releases
    /// nothing if the field's tags include no object, as when the old value has been moved out.
    Store(Field),
    /// `array, index`. Returns the element without retaining it, or null if `index` is out of
    /// bounds. The result is a `Ref` for `Exactly(Ref)`, and otherwise a `Dyn`.
    ArrayGet(StorageInfo),
    /// `ArrayGet`, then `Guard` on the element, then `Cast` to the result's representation. The
    /// test is `Object` or a scalar's `Class`, so null fails it. With [`OnError::Never`], the index
    /// is in bounds.
    ArrayGetChecked(StorageInfo, ValueTest, ErrorTemplateId),
    /// `array, index, value`, like [`Builtin::ArraySet`]. Consumes `value`, which has the storage
    /// kind's representation for `Exactly`, and otherwise any except `Char`. The old element can be
    /// an object only if `holds_objects` is true. With [`OnError::Never`], `index` is less than the
    /// length.
    ArraySet {
        storage_info: StorageInfo,
        holds_objects: bool,
    },
    /// `array, value`, as [`Builtin::ArrayPush`], with the value as for `ArraySet`.
    ArrayPush(StorageInfo),
    /// Like [`Builtin::ArrayPop`]. The result is owned, and is represented as for `ArrayGet`.
    ArrayPop(StorageInfo),
    /// `array, index`. Like `Load`, for an inline record. `index` is in bounds.
    LoadElement(ElementSlot),
    /// `array, index, value`. Like `Store`, for an inline record. `index` is in bounds.
    StoreElement(ElementSlot),
    /// Operands and result have the callee's representations. Reference counting is explicit.
    Call(FuncId),
    /// Calls a C function, or raises IOError if it cannot be loaded. The operands are in range, and
    /// are represented as [`Repr::from_c_parameter`] states; [`Repr::from_c_result`] has the result.
    CallC(CFunctionId),
    /// Calls a built-in. Each operand has its parameter's representation. A result that is not
    /// `Dyn` is the payload of the returned value. A back end may inline a fast path, based on the
    /// operands' tags and constants.
    Runtime(Builtin),
    /// Increments the reference count of a `Ref` or a `Dyn`, if it is an object.
    Retain,
    /// Decrements the reference count of a `Ref` or a `Dyn`, if it is an object, and frees it at
    /// zero.
    Release,
    /// Extends the live ranges of its operands, and has no other effect.
    KeepAlive,
}

impl Op {
    /// An `ArraySet` on `Ref` storage that does not release the old element, because that is null
    /// or its reference has been moved out.
    pub const ARRAY_OVERWRITE: Self =
        Self::ArraySet { storage_info: StorageInfo::Exactly(Storage::Ref), holds_objects: false };
}

impl Block {
    pub fn insert_keepalive(&mut self, index: usize, args: Values) {
        if !args.is_empty() {
            let (op, source_loc) = (Op::KeepAlive, SourceLocId::NONE);
            self.insts
                .insert(index, Inst { op, dst: None, args, source_loc, on_error: OnError::Never });
        }
    }

    /// Inserts a `KeepAlive` at the end of the block, or before a final `Fail`.
    pub fn append_keepalive(&mut self, args: Values) {
        let ends_with_fail = self.insts.last().is_some_and(|last| matches!(last.op, Op::Fail(_)));
        self.insert_keepalive(self.insts.len() - usize::from(ends_with_fail), args);
    }
}

impl Function {
    pub fn params(&self) -> &[Value] {
        &self.blocks[BlockId::ENTRY].params
    }

    /// Returns the approximate instruction count, which all size heuristics use.
    pub fn size(&self) -> usize {
        let terminator_size = |term: &Term| match term {
            Term::Switch { cases, .. } => 1 + cases.len() / 2,
            _ => 1,
        };
        self.blocks.iter().map(|block| block.insts.len() + terminator_size(&block.term)).sum()
    }

    /// Returns `true` if the function keeps alive an object whose lifetime is observable. A pass
    /// must then not add a path that neither returns nor contains the function's `KeepAlive`s.
    pub fn has_keepalive(&self) -> bool {
        self.blocks.iter().flat_map(|block| &block.insts).any(|inst| inst.op == Op::KeepAlive)
    }

    pub fn repr(&self, value: Value) -> Repr {
        self.values[value].repr
    }

    pub fn tags(&self, value: Value) -> TagSet {
        self.values[value].tags
    }

    pub fn constant(&self, value: Value) -> Option<Const> {
        self.values[value].constant
    }
}
