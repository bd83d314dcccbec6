//! MIR v0.5: a small, dynamically typed SSA form. One module is a whole program.
//!
//! The names of functions, boxes and enums are opaque identifiers, unique within a module. No
//! consumer parses them.

mod c_functions;
mod declarations;
mod encoding;
#[cfg(feature = "json-schema")]
mod json_schema;
mod operands;
mod operations;

use serde::{Deserialize, Serialize};

pub use self::c_functions::*;
pub use self::declarations::*;
use self::encoding::WirePos;
pub(crate) use self::encoding::parse_non_finite;
pub use self::operations::*;
use crate::name::{Interner, Name};

/// An SSA value. Meaningful only within the function that defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct ValueId(pub u32);

/// A basic block. Meaningful only within its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct BlockId(pub u32);

/// A source position: an index into [`Module::files`], then a 1-based line and a 1-based column in
/// code points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(from = "WirePos", into = "WirePos")]
pub struct Pos {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Module {
    /// Resolves every [`Name`] in the module.
    #[serde(skip)]
    pub interner: Interner,
    /// The entry function. It has no parameters, and its result determines the exit status.
    pub entry: Name,
    /// Paths of the source files, as messages show them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub user_box_decls: Vec<BoxDecl>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub enum_decls: Vec<EnumDecl>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub static_data_plans: Vec<Table>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plugin_boxes: Vec<PluginBox>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub type_decls: Vec<TypeDecl>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub c_functions: Vec<CFunction>,
    pub functions: Vec<Function>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Function {
    pub name: Name,
    /// The name shown in stack traces, if it differs from `name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<Name>,
    /// The source position of the declaration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pos: Option<Pos>,
    /// The values that a `closure` instruction supplies. A function that has
    /// any can be called only through a closure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub captures: Vec<ValueId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub params: Vec<ValueId>,
    /// The first block is the entry block, which has no predecessors.
    pub blocks: Vec<Block>,
    /// The source variable name of each value. Only dumps use it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub value_names: Vec<(ValueId, Name)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub id: BlockId,
    /// All phis of a block read their inputs before any is written.
    pub phis: Vec<Phi>,
    pub instructions: Vec<Instruction>,
    pub terminator: Terminator,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Phi {
    pub dst: ValueId,
    /// One pair for each predecessor, by a normal edge or an error edge.
    pub incoming: Vec<(ValueId, BlockId)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dst_type: Option<Hint>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
pub struct Instruction {
    #[serde(flatten)]
    pub op: Op,
    /// An instruction with no position adds no frame to a call stack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pos: Option<Pos>,
    /// The handler block for an error that this instruction raises. If absent, the error propagates
    /// to the caller.
    ///
    /// An instruction with a handler is the last of its block. The terminator is `unreachable`, or
    /// a `jump` to a block with no other predecessor and no phis, in which the result becomes
    /// available. A handler is reached by error edges only, and its first instruction is `catch`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_error: Option<BlockId>,
}
