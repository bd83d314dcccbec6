//! The operations and terminators, and their operands.

pub use ny_semantics::{BinOp, CompareOp};
use serde::{Deserialize, Serialize};

use super::encoding::is_default;
use super::{BlockId, ValueId};
use crate::Name;

/// A type hint from the producer. No consumer relies on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    I64,
    F64,
    Bool,
    Void,
    /// A box of this name. A string is `StringBox`.
    Handle(Name),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Const {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum UnOp {
    Neg,
    /// Negates the operand's truthiness, and returns a Bool.
    Not,
    BitNot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum CmpKind {
    String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum TypeOp {
    /// `src.is(target_type)`.
    Check,
    /// `src.as(target_type)`.
    Cast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(tag = "type")]
pub enum Callee {
    /// A function of the module, with the right number of arguments.
    Global { name: Name },
    /// A closure. Any other value raises TypeError, and an incorrect argument count raises
    /// NameError.
    Value { value: ValueId },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op {
    Const {
        dst: ValueId,
        value: Const,
    },
    Copy {
        dst: ValueId,
        src: ValueId,
    },
    Unop {
        dst: ValueId,
        operation: UnOp,
        src: ValueId,
    },
    Binop {
        dst: ValueId,
        #[cfg_attr(feature = "json-schema", schemars(with = "super::json_schema::BinOpSchema"))]
        operation: BinOp,
        lhs: ValueId,
        rhs: ValueId,
        #[serde(skip_serializing_if = "Option::is_none")]
        dst_type: Option<Hint>,
    },
    Compare {
        dst: ValueId,
        #[cfg_attr(
            feature = "json-schema",
            schemars(with = "super::json_schema::CompareOpSchema")
        )]
        operation: CompareOp,
        lhs: ValueId,
        rhs: ValueId,
        #[serde(skip_serializing_if = "Option::is_none")]
        cmp_kind: Option<CmpKind>,
    },
    Select {
        dst: ValueId,
        cond: ValueId,
        then_val: ValueId,
        else_val: ValueId,
    },
    Typeop {
        dst: ValueId,
        operation: TypeOp,
        src: ValueId,
        target_type: Name,
    },
    /// Raises TypeError unless `value` has the type, which is one of the module's `type_decls`.
    AssertType {
        value: ValueId,
        #[serde(rename = "type")]
        expected: Name,
        /// The description of the value in the error message.
        subject: Name,
    },
    Call {
        #[serde(skip_serializing_if = "Option::is_none")]
        dst: Option<ValueId>,
        callee: Callee,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        args: Vec<ValueId>,
        #[serde(skip_serializing_if = "Option::is_none")]
        dst_type: Option<Hint>,
    },
    /// Calls a method of the receiver's dynamic type, or else the closure in its field of that
    /// name. An unknown method raises NameError.
    Boxcall {
        #[serde(skip_serializing_if = "Option::is_none")]
        dst: Option<ValueId>,
        #[serde(rename = "box")]
        receiver: ValueId,
        method: Name,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        args: Vec<ValueId>,
        #[serde(skip_serializing_if = "Option::is_none")]
        dst_type: Option<Hint>,
    },
    /// Calls one of the module's `c_functions`, with the right number of arguments, or else a
    /// built-in function, such as `print` or `env.get`. An unknown name or argument count of a
    /// built-in raises NameError.
    Externcall {
        #[serde(skip_serializing_if = "Option::is_none")]
        dst: Option<ValueId>,
        func: Name,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        args: Vec<ValueId>,
        #[serde(skip_serializing_if = "Option::is_none")]
        dst_type: Option<Hint>,
    },
    /// Allocates a box. A declared box has null fields: `args` is ignored, and no constructor runs.
    /// A plugin or built-in box is constructed from `args`. An unknown name raises NameError.
    Newbox {
        dst: ValueId,
        #[serde(rename = "type")]
        box_type: Name,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        args: Vec<ValueId>,
    },
    /// The shared instance of a declared box.
    StaticGet {
        dst: ValueId,
        #[serde(rename = "type")]
        box_type: Name,
    },
    FieldGet {
        dst: ValueId,
        #[serde(rename = "box")]
        receiver: ValueId,
        field: Name,
    },
    FieldSet {
        #[serde(rename = "box")]
        receiver: ValueId,
        field: Name,
        value: ValueId,
    },
    /// `args` holds one value for each field, in order.
    RecordMake {
        dst: ValueId,
        #[serde(rename = "type")]
        box_type: Name,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        args: Vec<ValueId>,
    },
    /// A copy of the record `src` with `field` replaced. Raises TypeError unless `src` is a record
    /// with that field.
    RecordWith {
        dst: ValueId,
        src: ValueId,
        field: Name,
        value: ValueId,
    },
    VariantMake {
        dst: ValueId,
        #[serde(rename = "enum")]
        enum_name: Name,
        variant: Name,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        args: Vec<ValueId>,
    },
    /// True if `value` is that variant. Never raises.
    VariantTest {
        dst: ValueId,
        value: ValueId,
        #[serde(rename = "enum")]
        enum_name: Name,
        variant: Name,
    },
    /// The variant's index. A value of another type raises TypeError.
    VariantTag {
        dst: ValueId,
        value: ValueId,
        #[serde(rename = "enum")]
        enum_name: Name,
    },
    /// The payload value at `index`. Raises TypeError unless `value` is that variant.
    VariantProject {
        dst: ValueId,
        value: ValueId,
        #[serde(rename = "enum")]
        enum_name: Name,
        variant: Name,
        #[serde(default, skip_serializing_if = "is_default")]
        index: u32,
    },
    /// A function value that holds one value for each capture of `function`.
    Closure {
        dst: ValueId,
        function: Name,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        captures: Vec<ValueId>,
    },
    WeakNew {
        dst: ValueId,
        box_val: ValueId,
    },
    WeakLoad {
        dst: ValueId,
        weak_ref: ValueId,
    },
    FutureNew {
        dst: ValueId,
        value: ValueId,
    },
    Await {
        dst: ValueId,
        future: ValueId,
    },
    /// Starts a task that calls `function` with one value for each of its captures, and runs it up to
    /// its first wait. The result is its future.
    TaskStart {
        dst: ValueId,
        function: Name,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        captures: Vec<ValueId>,
    },
    /// Opens a scope for the tasks that the current one starts.
    ScopeEnter,
    /// Waits for the tasks of the innermost scope. With the caught `error`, it first cancels them, and
    /// always raises.
    ScopeExit {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<ValueId>,
    },
    /// A shallow copy of a user box, an array or a map. An immutable value is returned as it is.
    /// Anything else raises TypeError.
    ShallowCopy {
        dst: ValueId,
        src: ValueId,
    },
    /// An element of a table. An index out of range raises IndexError.
    StaticDataLoad {
        dst: ValueId,
        symbol: Name,
        index: ValueId,
    },
    /// The values are not freed before this point.
    Keepalive {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        values: Vec<ValueId>,
    },
    /// Raises `value`. The instructions after it are never executed.
    Throw {
        value: ValueId,
    },
    /// Raises an ErrorBox. `kind` is one of the runtime's error kinds.
    Raise {
        kind: Name,
        message: Name,
    },
    /// Takes the pending error: the raised value with its stack trace. Only `caught_value`,
    /// `rethrow` and `scope_exit` accept the result.
    Catch {
        dst: ValueId,
    },
    /// The value that was raised.
    CaughtValue {
        dst: ValueId,
        error: ValueId,
    },
    /// Raises a caught error again, with its original stack trace. Adds no frame.
    Rethrow {
        error: ValueId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Terminator {
    Jump {
        target: BlockId,
    },
    /// Tests the truthiness of `cond`.
    Branch {
        cond: ValueId,
        then: BlockId,
        #[serde(rename = "else")]
        otherwise: BlockId,
    },
    /// Without a value, returns null.
    Ret {
        #[serde(skip_serializing_if = "Option::is_none")]
        value: Option<ValueId>,
    },
    /// Follows an instruction that always raises. Reaching it raises StateError.
    Unreachable,
}
