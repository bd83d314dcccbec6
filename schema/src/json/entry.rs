//! Deserializes one element of a block's `instructions`.
//!
//! The key `op` may come last, and serde's internally tagged enums would buffer every object to
//! find it. Instead, one flat struct has the fields of all operations, and `op` selects among them.

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};

use super::literal::{ScalarOrObject, TypedLiteral, WireType};
use crate::mir::{BlockId, Callee, CmpKind, Hint, Instruction, Op, Phi, Pos, Terminator, ValueId};
use crate::name::{Interner, Name, with_scoped_interner};

pub enum Entry {
    Phi(Phi),
    Instruction {
        instruction: Instruction,
        /// The receiver's box type, if Hakorune marks it as `Known`.
        known_box: Option<Name>,
    },
    Terminator(Terminator),
    /// An instruction that was replaced by zero or more operations.
    Expanded(Vec<Op>),
    /// Hakorune's hint that the variables with these values were overwritten.
    Release(Vec<ValueId>),
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = InstructionFields::deserialize(deserializer)?;
        with_scoped_interner(|interner| fields.into_entry(interner))
            .map_err(de::Error::custom)?
            .map_err(de::Error::custom)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OpName {
    Const,
    Copy,
    Unop,
    Binop,
    Compare,
    Select,
    Typeop,
    AssertType,
    Call,
    Boxcall,
    Externcall,
    Newbox,
    StaticGet,
    FieldGet,
    FieldSet,
    RecordMake,
    RecordWith,
    VariantMake,
    VariantTest,
    VariantTag,
    VariantProject,
    Closure,
    WeakNew,
    WeakLoad,
    FutureNew,
    Await,
    TaskStart,
    ScopeEnter,
    ScopeExit,
    ShallowCopy,
    StaticDataLoad,
    Keepalive,
    Throw,
    Raise,
    Catch,
    CaughtValue,
    Rethrow,
    Phi,
    Jump,
    Branch,
    Ret,
    Unreachable,
    MirCall,
    ReleaseStrong,
    #[serde(alias = "debug", alias = "debug_log", alias = "safepoint", alias = "barrier")]
    Nop,
}

#[derive(Deserialize)]
#[serde(expecting = "an instruction")]
struct InstructionFields {
    op: OpName,
    dst: Option<ValueId>,
    pos: Option<Pos>,
    value: Option<ScalarOrObject<TypedLiteral>>,
    lhs: Option<ValueId>,
    rhs: Option<ValueId>,
    #[serde(alias = "cmp", alias = "op_kind")]
    operation: Option<Name>,
    dst_type: Option<WireType>,
    args: Option<Vec<ValueId>>,
    r#box: Option<ValueId>,
    method: Option<Name>,
    field: Option<Name>,
    target: Option<BlockId>,
    cond: Option<ValueId>,
    then: Option<BlockId>,
    r#else: Option<BlockId>,
    incoming: Option<Vec<(ValueId, BlockId)>>,
    src: Option<ValueId>,
    on_error: Option<BlockId>,
    cmp_kind: Option<Name>,
    then_val: Option<ValueId>,
    else_val: Option<ValueId>,
    target_type: Option<Name>,
    callee: Option<CalleeFields>,
    mir_call: Option<MirCall>,
    /// A name in `externcall`; an unused id in Hakorune's `call`.
    func: Option<ScalarOrObject<de::IgnoredAny>>,
    r#type: Option<Name>,
    r#enum: Option<Name>,
    variant: Option<Name>,
    payload: Option<ValueId>,
    index: Option<u32>,
    function: Option<Name>,
    captures: Option<Vec<ValueId>>,
    box_val: Option<ValueId>,
    weak_ref: Option<ValueId>,
    future: Option<ValueId>,
    symbol: Option<Name>,
    values: Option<Vec<ValueId>>,
    kind: Option<Name>,
    message: Option<Name>,
    /// Not a `Name`, because other operations ignore this key whatever its value.
    subject: Option<ScalarOrObject<de::IgnoredAny>>,
    error: Option<ValueId>,
}

#[derive(Deserialize)]
#[serde(expecting = "a call")]
struct MirCall {
    callee: CalleeFields,
    args: Option<Vec<ValueId>>,
}

#[derive(Clone, Copy, Deserialize)]
enum CalleeType {
    Global,
    Value,
    Method,
    Extern,
    Constructor,
    Closure,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(expecting = "a callee")]
struct CalleeFields {
    r#type: CalleeType,
    name: Option<Name>,
    value: Option<ValueId>,
    method: Option<Name>,
    receiver: Option<ValueId>,
    box_name: Option<Name>,
    certainty: Option<Name>,
}

fn require_field<T>(field: Option<T>, key: &str) -> Result<T, String> {
    field.ok_or_else(|| format!("missing field `{key}`"))
}

impl InstructionFields {
    fn into_entry(mut self, interner: &Interner) -> Result<Entry, String> {
        if let Some(call) = self.mir_call.take() {
            self.callee = Some(call.callee);
            self.args = call.args.or(self.args);
        }
        let (pos, on_error) = (self.pos, self.on_error);
        let known_box = self.callee.and_then(|callee| callee.find_known_box(interner));
        let dst_type = self.dst_type.and_then(|dst_type| dst_type.to_hint(interner));
        let mut args = self.args.take().unwrap_or_default();
        macro_rules! require {
            ($field:ident) => {
                require_field(self.$field, stringify!($field).trim_start_matches("r#"))?
            };
        }
        let op = match self.op {
            OpName::Const => match require!(value) {
                ScalarOrObject::Object(value) => {
                    Op::Const { dst: require!(dst), value: value.to_constant(interner)? }
                }
                _ => return Err("the `value` of a `const` must be {\"type\", \"value\"}".into()),
            },
            OpName::Copy => Op::Copy { dst: require!(dst), src: require!(src) },
            OpName::Unop => Op::Unop {
                dst: require!(dst),
                operation: self.parse_operation(interner)?,
                src: require!(src),
            },
            OpName::Binop => Op::Binop {
                dst: require!(dst),
                operation: self.parse_operation(interner)?,
                lhs: require!(lhs),
                rhs: require!(rhs),
                dst_type,
            },
            OpName::Compare => Op::Compare {
                dst: require!(dst),
                operation: self.parse_operation(interner)?,
                lhs: require!(lhs),
                rhs: require!(rhs),
                cmp_kind: self
                    .cmp_kind
                    .filter(|&kind| interner.resolve(kind) == "string")
                    .map(|_| CmpKind::String),
            },
            OpName::Select => Op::Select {
                dst: require!(dst),
                cond: require!(cond),
                then_val: require!(then_val),
                else_val: require!(else_val),
            },
            OpName::Typeop => Op::Typeop {
                dst: require!(dst),
                operation: self.parse_operation(interner)?,
                src: require!(src),
                target_type: require!(target_type),
            },
            OpName::AssertType => match require!(subject) {
                ScalarOrObject::String(subject) => Op::AssertType {
                    value: self.parse_value_operand()?,
                    expected: require!(r#type),
                    subject,
                },
                _ => return Err("the `subject` of an `assert_type` must be a string".into()),
            },
            OpName::Call | OpName::MirCall => {
                require!(callee).into_call_op(self.dst, args, dst_type)?
            }
            OpName::Boxcall => Op::Boxcall {
                dst: self.dst,
                receiver: require!(r#box),
                method: require!(method),
                args,
                dst_type,
            },
            OpName::Externcall => match require!(func) {
                ScalarOrObject::String(func) => {
                    Op::Externcall { dst: self.dst, func, args, dst_type }
                }
                _ => return Err("the `func` of an `externcall` must be a name".into()),
            },
            OpName::Newbox => Op::Newbox { dst: require!(dst), box_type: require!(r#type), args },
            OpName::StaticGet => Op::StaticGet { dst: require!(dst), box_type: require!(r#type) },
            OpName::FieldGet => Op::FieldGet {
                dst: require!(dst),
                receiver: require!(r#box),
                field: require!(field),
            },
            OpName::FieldSet => Op::FieldSet {
                receiver: require!(r#box),
                field: require!(field),
                value: self.parse_value_operand()?,
            },
            OpName::RecordMake => {
                Op::RecordMake { dst: require!(dst), box_type: require!(r#type), args }
            }
            OpName::RecordWith => Op::RecordWith {
                dst: require!(dst),
                src: require!(src),
                field: require!(field),
                value: self.parse_value_operand()?,
            },
            OpName::VariantMake => {
                args.extend(self.payload);
                Op::VariantMake {
                    dst: require!(dst),
                    enum_name: require!(r#enum),
                    variant: require!(variant),
                    args,
                }
            }
            OpName::VariantTest => Op::VariantTest {
                dst: require!(dst),
                value: self.parse_value_operand()?,
                enum_name: require!(r#enum),
                variant: require!(variant),
            },
            OpName::VariantTag => Op::VariantTag {
                dst: require!(dst),
                value: self.parse_value_operand()?,
                enum_name: require!(r#enum),
            },
            OpName::VariantProject => Op::VariantProject {
                dst: require!(dst),
                value: self.parse_value_operand()?,
                enum_name: require!(r#enum),
                variant: require!(variant),
                index: self.index.unwrap_or(0),
            },
            OpName::Closure => Op::Closure {
                dst: require!(dst),
                function: require!(function),
                captures: self.captures.unwrap_or_default(),
            },
            OpName::WeakNew => Op::WeakNew { dst: require!(dst), box_val: require!(box_val) },
            OpName::WeakLoad => Op::WeakLoad { dst: require!(dst), weak_ref: require!(weak_ref) },
            OpName::FutureNew => {
                Op::FutureNew { dst: require!(dst), value: self.parse_value_operand()? }
            }
            OpName::Await => Op::Await { dst: require!(dst), future: require!(future) },
            OpName::TaskStart => Op::TaskStart {
                dst: require!(dst),
                function: require!(function),
                captures: self.captures.unwrap_or_default(),
            },
            OpName::ScopeEnter => Op::ScopeEnter,
            OpName::ScopeExit => Op::ScopeExit { error: self.error },
            OpName::ShallowCopy => Op::ShallowCopy { dst: require!(dst), src: require!(src) },
            OpName::StaticDataLoad => Op::StaticDataLoad {
                dst: require!(dst),
                symbol: require!(symbol),
                index: ValueId(require!(index)),
            },
            OpName::Keepalive => Op::Keepalive { values: self.values.unwrap_or_default() },
            OpName::Throw => Op::Throw { value: self.parse_value_operand()? },
            OpName::Raise => Op::Raise { kind: require!(kind), message: require!(message) },
            OpName::Catch => Op::Catch { dst: require!(dst) },
            OpName::CaughtValue => Op::CaughtValue { dst: require!(dst), error: require!(error) },
            OpName::Rethrow => Op::Rethrow { error: require!(error) },
            _ if on_error.is_some() => return Err("this operation cannot have `on_error`".into()),
            OpName::ReleaseStrong => return Ok(Entry::Release(self.values.unwrap_or_default())),
            OpName::Nop => return Ok(Entry::Expanded(Vec::new())),
            OpName::Phi => {
                return Ok(Entry::Phi(Phi {
                    dst: require!(dst),
                    incoming: require!(incoming),
                    dst_type,
                }));
            }
            OpName::Jump => {
                return Ok(Entry::Terminator(Terminator::Jump { target: require!(target) }));
            }
            OpName::Branch => {
                let (cond, then, otherwise) = (require!(cond), require!(then), require!(r#else));
                return Ok(Entry::Terminator(Terminator::Branch { cond, then, otherwise }));
            }
            OpName::Ret => {
                let value = self.value.map(|_| self.parse_value_operand()).transpose()?;
                return Ok(Entry::Terminator(Terminator::Ret { value }));
            }
            OpName::Unreachable => return Ok(Entry::Terminator(Terminator::Unreachable)),
        };
        Ok(Entry::Instruction { instruction: Instruction { op, pos, on_error }, known_box })
    }

    /// Parses the field `value` as a value id.
    fn parse_value_operand(&self) -> Result<ValueId, String> {
        match require_field(self.value, "value")? {
            ScalarOrObject::Int(id) if let Ok(id) = id.try_into() => Ok(ValueId(id)),
            _ => Err("`value` must be a value id".into()),
        }
    }

    fn parse_operation<T: DeserializeOwned>(&self, interner: &Interner) -> Result<T, String> {
        let operation = interner.resolve(require_field(self.operation, "operation")?);
        T::deserialize(StrDeserializer::new(operation))
            .map_err(|error: de::value::Error| format!("in `operation`: {error}"))
    }
}

impl CalleeFields {
    fn find_known_box(self, interner: &Interner) -> Option<Name> {
        let name = self.box_name.filter(|&name| interner.resolve(name) != "RuntimeDataBox")?;
        self.certainty
            .is_none_or(|certainty| interner.resolve(certainty) == "Known")
            .then_some(name)
    }

    fn into_call_op(
        self,
        dst: Option<ValueId>,
        args: Vec<ValueId>,
        dst_type: Option<Hint>,
    ) -> Result<Op, String> {
        let name = |other: Option<Name>| require_field(self.name.or(other), "callee.name");
        Ok(match self.r#type {
            CalleeType::Global => {
                Op::Call { dst, callee: Callee::Global { name: name(None)? }, args, dst_type }
            }
            CalleeType::Value => {
                let callee = Callee::Value { value: require_field(self.value, "callee.value")? };
                Op::Call { dst, callee, args, dst_type }
            }
            CalleeType::Method => {
                let receiver = require_field(self.receiver, "callee.receiver")?;
                Op::Boxcall { dst, receiver, method: name(self.method)?, args, dst_type }
            }
            CalleeType::Extern => Op::Externcall { dst, func: name(None)?, args, dst_type },
            CalleeType::Constructor => {
                Op::Newbox { dst: require_field(dst, "dst")?, box_type: name(self.box_name)?, args }
            }
            CalleeType::Closure => {
                return Err(
                    "Hakorune's JSON omits the body of a closure, so this file cannot run; \
                     compile its source with `nyfront` instead"
                        .into(),
                );
            }
        })
    }
}
