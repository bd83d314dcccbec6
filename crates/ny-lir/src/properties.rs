//! The effects of each operation: what it reads, writes, consumes and may raise.
//!
//! The optimiser's analyses derive from [`Op::properties`]. It matches every operation without a
//! wildcard, and [`OpProperties`] has no default, so an operation whose effects are not stated
//! here does not compile.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use mir_schema::mir::BinOp;
use nyrt::builtins::{Builtin, Effects, Param};
use nyrt::layout::ClassId;

use crate::{Field, FuncId, Op, TagSet, ValueTest};

/// Mutable state that an operation accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryLocation {
    /// This slot of any instance.
    Field(Field),
    /// The length and elements of the array or map that is operand 0.
    Receiver,
    /// The length and elements of every array and map.
    AnyContainer,
    /// The flag that records whether an object has been finalised.
    FinalisedFlag,
    All,
}

/// The mutable state that an operation writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryWrite {
    Nothing,
    /// `may_release` is set if `location` may lose its reference to an object.
    To {
        location: MemoryLocation,
        may_release: bool,
    },
    /// Everything that this function writes.
    OfCallee(FuncId),
}

/// A set of operand indices below 8, which covers the parameters of every built-in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandSet(u8);

impl OperandSet {
    pub const EMPTY: Self = Self(0);

    const fn single(index: usize) -> Self {
        Self(1 << index)
    }

    #[inline]
    fn from_params(params: &[Param], predicate: impl Fn(Param) -> bool) -> Self {
        Self(params.iter().rev().fold(0, |bits, &param| bits << 1 | u8::from(predicate(param))))
    }

    pub const fn contains(self, index: usize) -> bool {
        index < u8::BITS as usize && self.0 >> index & 1 != 0
    }
}

/// The operands whose reference an operation takes over, even if it raises. It borrows the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConsumedOperands {
    Only(OperandSet),
    All,
    /// The arguments for the parameters that this function owns.
    OwnedByCallee(FuncId),
}

/// How the result of an operation is counted, if it is an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultKind {
    /// The operation returns a reference that the function must release or move.
    Owned,
    /// Owned, and a new object with its own identity, so two executions cannot be merged.
    Fresh,
    /// Not retained: it is operand 0, is reachable from it through `reads`, or is immortal.
    Borrowed,
}

/// The effects of an operation, whatever its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpProperties {
    /// The mutable state that its result, or whether it raises, depends on.
    pub reads: Option<MemoryLocation>,
    pub writes: MemoryWrite,
    pub consumes: ConsumedOperands,
    pub result: ResultKind,
    /// Whether it can raise for some operands. An instruction's `on_error` may be more precise.
    pub may_raise: bool,
    /// It has an effect besides `writes` and raising, so it is never removed or merged.
    pub has_side_effect: bool,
    /// It calls other code, which may use a borrowed operand after releasing an object.
    pub is_call: bool,
    /// Other tasks may run during it. In a program that has any, it then writes all memory.
    pub may_suspend: bool,
    /// The operands that it may convert to a string, which can call a `toString` of the program.
    pub stringifies: OperandSet,
    /// The operands that may be weak references whose target it inspects.
    pub inspects_weak: OperandSet,
}

impl OpProperties {
    /// An operation whose result depends only on its operands.
    const PURE: Self = Self {
        reads: None,
        writes: MemoryWrite::Nothing,
        consumes: ConsumedOperands::Only(OperandSet::EMPTY),
        result: ResultKind::Owned,
        may_raise: false,
        has_side_effect: false,
        is_call: false,
        may_suspend: false,
        stringifies: OperandSet::EMPTY,
        inspects_weak: OperandSet::EMPTY,
    };

    /// An operation that returns an unretained value from `location`.
    const fn load(location: MemoryLocation) -> Self {
        Self { reads: Some(location), result: ResultKind::Borrowed, ..Self::PURE }
    }

    /// An operation that moves operand `value_index` into `location`.
    const fn store(location: MemoryLocation, value_index: usize, may_release: bool) -> Self {
        Self {
            writes: MemoryWrite::To { location, may_release },
            consumes: ConsumedOperands::Only(OperandSet::single(value_index)),
            ..Self::PURE
        }
    }

    const fn from_test(test: ValueTest) -> Self {
        match test {
            ValueTest::Alive => Self { reads: Some(MemoryLocation::FinalisedFlag), ..Self::PURE },
            ValueTest::Class(_) | ValueTest::Object | ValueTest::Number => Self::PURE,
        }
    }

    #[inline(always)]
    fn from_builtin(builtin: Builtin) -> Self {
        let signature = builtin.signature();
        let (effects, params) = (signature.effects, signature.params);
        let reads = if reads_only_receiver(builtin) {
            Some(MemoryLocation::Receiver)
        } else {
            effects.contains(Effects::READS_CONTENT).then_some(MemoryLocation::AnyContainer)
        };
        let writes = if builtin == Builtin::FiniEnd {
            MemoryWrite::To { location: MemoryLocation::All, may_release: true }
        } else if effects.contains(Effects::WRITES_CONTENT) {
            let has_container_receiver =
                matches!(params.first(), Some(Param::Object(ClassId::ARRAY | ClassId::MAP)));
            MemoryWrite::To {
                location: match has_container_receiver {
                    true => MemoryLocation::Receiver,
                    false => MemoryLocation::AnyContainer,
                },
                may_release: effects.contains(Effects::RELEASES_CONTENT),
            }
        } else {
            MemoryWrite::Nothing
        };
        let result = if effects.contains(Effects::BORROWED_RESULT) {
            ResultKind::Borrowed
        } else if effects.contains(Effects::FRESH) {
            ResultKind::Fresh
        } else {
            ResultKind::Owned
        };
        let may_stringify = !effects.is_empty() && builtin != Builtin::Throw;
        Self {
            reads,
            writes,
            consumes: ConsumedOperands::Only(OperandSet::from_params(params, Param::is_consumed)),
            result,
            may_raise: effects.contains(Effects::RAISES),
            has_side_effect: effects.contains(Effects::IO),
            is_call: true,
            may_suspend: effects.contains(Effects::SUSPENDS),
            stringifies: OperandSet::from_params(params, |param| {
                may_stringify && matches!(param, Param::Text | Param::OwnedText | Param::Escapes)
            }),
            inspects_weak: OperandSet::from_params(params, Param::is_dyn),
        }
    }
}

/// Returns `true` if `builtin` reads its receiver but no container nested in it.
fn reads_only_receiver(builtin: Builtin) -> bool {
    use Builtin::*;
    matches!(
        builtin,
        ArrayLength
            | ArrayLengthAs
            | ArrayHasIndex
            | ArrayIsEmpty
            | MapFind
            | MapFindInt
            | MapFindStr
            | MapLoadSlot
            | MapValueAt
            | MapSize
    )
}

impl Op {
    /// Returns the effects of this operation.
    // Always inlined, so that a caller computes only the fields that it reads.
    #[inline(always)]
    pub fn properties(self) -> OpProperties {
        use MemoryLocation::Receiver;
        const PURE: OpProperties = OpProperties::PURE;
        const SIDE_EFFECT: OpProperties = OpProperties { has_side_effect: true, ..PURE };
        match self {
            Self::Int(op) => {
                OpProperties { may_raise: matches!(op, BinOp::Div | BinOp::Rem), ..PURE }
            }
            Self::Float(_)
            | Self::FloatNeg
            | Self::Not
            | Self::ToFloat
            | Self::Compare(_)
            | Self::ClassOf => PURE,
            Self::Cast => OpProperties { result: ResultKind::Borrowed, ..PURE },
            Self::Is(test) => OpProperties::from_test(test),
            Self::Guard(test, _) => {
                OpProperties { may_raise: true, ..OpProperties::from_test(test) }
            }
            Self::Fail(_) | Self::CheckStack => OpProperties { may_raise: true, ..SIDE_EFFECT },
            Self::New(_) => {
                OpProperties { consumes: ConsumedOperands::All, result: ResultKind::Fresh, ..PURE }
            }
            Self::Load(field) => OpProperties::load(MemoryLocation::Field(field)),
            Self::Store(field) => {
                let may_release = field.tags.intersects(TagSet::OBJECT);
                OpProperties::store(MemoryLocation::Field(field), 1, may_release)
            }
            Self::ArrayGet(_) | Self::LoadElement(_) => OpProperties::load(Receiver),
            Self::StoreElement(slot) => {
                OpProperties::store(Receiver, 2, slot.tags.intersects(TagSet::OBJECT))
            }
            Self::ArrayGetChecked(..) => {
                OpProperties { may_raise: true, ..OpProperties::load(Receiver) }
            }
            Self::ArraySet { holds_objects, .. } => {
                OpProperties { may_raise: true, ..OpProperties::store(Receiver, 2, holds_objects) }
            }
            Self::ArrayPush(_) => OpProperties::store(Receiver, 1, false),
            Self::ArrayPop(_) => OpProperties {
                reads: Some(Receiver),
                writes: MemoryWrite::To { location: Receiver, may_release: true },
                ..PURE
            },
            Self::Call(callee) => OpProperties {
                reads: Some(MemoryLocation::All),
                writes: MemoryWrite::OfCallee(callee),
                consumes: ConsumedOperands::OwnedByCallee(callee),
                may_raise: true,
                is_call: true,
                ..SIDE_EFFECT
            },
            Self::CallC(_) => OpProperties { may_raise: true, is_call: true, ..SIDE_EFFECT },
            Self::Runtime(builtin) => OpProperties::from_builtin(builtin),
            Self::Retain | Self::KeepAlive => SIDE_EFFECT,
            Self::Release => OpProperties { consumes: ConsumedOperands::All, ..SIDE_EFFECT },
        }
    }
}
