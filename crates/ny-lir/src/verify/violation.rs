//! Violations of the verifier rules within one function.

use crate::{BlockId, FuncId, Repr, Value};

/// The rule that a function violates.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum RuleViolation {
    #[error("{0} is out of range")]
    IdOutOfRange(String),
    #[error("an edge targets the entry block")]
    EdgeToEntry,
    #[error("{0:?} has parameters, but is the target of an edge that passes no arguments")]
    MissingBlockArguments(BlockId),
    #[error("{0:?} is defined twice")]
    DuplicateDefinition(Value),
    #[error("{0:?} is not defined on every path to its uses")]
    UndefinedValue(Value),
    #[error("{operation} cannot have operands {operands:?} and result {result:?}")]
    ReprMismatch { operation: String, operands: Vec<Repr>, result: Option<Repr> },
    #[error("the switch cases are not strictly ascending")]
    UnsortedSwitchCases,
    #[error("the error edge of the call to {0:?} does not match the callee's error convention")]
    ErrorConventionMismatch(FuncId),
    #[error("a function with the `NoThrow` convention cannot unwind")]
    UnwindInNoThrowFunction,
}

/// A violation and the block that contains it.
pub type LocatedViolation = (BlockId, RuleViolation);

pub fn require_in_range(is_in_range: bool, id: impl std::fmt::Debug) -> Result<(), RuleViolation> {
    if is_in_range { Ok(()) } else { Err(RuleViolation::IdOutOfRange(format!("{id:?}"))) }
}
