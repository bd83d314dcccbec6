//! The verifier, which is the only constructor of [`VerifiedProgram`].
//!
//! [`VerifyLevel::Structure`] takes linear time and runs on every program. It checks that:
//!
//! - every id of a function, block, value, string, class, source location or error template is in
//!   range, and no edge targets an entry block;
//! - no value has two definitions;
//! - the operands and result of each instruction and terminator have the required representations;
//! - only a `Jump` targets a block that has parameters, and switch cases are strictly ascending;
//! - each call handles errors as its callee's convention requires, and a `NoThrow` function has no
//!   `Unwind`.
//!
//! [`VerifyLevel::Full`] also checks that each value is defined on every path to each of its uses,
//! which requires a dataflow analysis.
//!
//! Reference-count balance, array bounds and tag sets are not checked here.

mod references;
mod ssa;
mod structure;
#[cfg(test)]
mod tests;
mod violation;

use std::ops::Deref;

use self::violation::LocatedViolation;
pub use self::violation::RuleViolation;
use crate::{BlockId, FuncId, Function, Program, ProgramView};

/// A program that has passed [`verify_program`]. It cannot be mutated.
pub struct VerifiedProgram(Program);

impl VerifiedProgram {
    pub fn into_program(self) -> Program {
        self.0
    }
}

impl std::fmt::Display for VerifiedProgram {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl Deref for VerifiedProgram {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.0
    }
}

/// Selects the rules that the verifier checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VerifyLevel {
    /// The rules that take time linear in the size of the program.
    Structure,
    /// All rules.
    Full,
}

impl Default for VerifyLevel {
    /// `Full` in a build with debug assertions, and `Structure` otherwise.
    fn default() -> Self {
        if cfg!(debug_assertions) { Self::Full } else { Self::Structure }
    }
}

/// A violation of a verifier rule, which indicates a bug in the producer of the LIR.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum VerifyError {
    #[error("invalid LIR: entry point or hook {0:?} does not exist")]
    MissingRootFunction(FuncId),
    #[error("invalid LIR in function `{function_name}`, block {block:?}: {violation}")]
    InvalidFunction { function_name: String, block: BlockId, violation: RuleViolation },
}

impl VerifyError {
    fn new(function: &Function, (block, violation): LocatedViolation) -> Self {
        Self::InvalidFunction { function_name: function.name.to_string(), block, violation }
    }
}

/// Checks `program` against the rules of `level`, and returns the first violation.
pub fn verify_program(
    program: Program,
    level: VerifyLevel,
) -> Result<VerifiedProgram, VerifyError> {
    if let Some(root) = program.root_functions().find(|&id| program.functions.get(id).is_none()) {
        return Err(VerifyError::MissingRootFunction(root));
    }
    for function in &program.functions {
        function.prefetch();
        references::check_references(&program, function)
            .and_then(|()| check_body(&program, function, level))
            .map_err(|violation| VerifyError::new(function, violation))?;
    }
    Ok(VerifiedProgram(program))
}

/// Checks the rules that hold between optimiser passes: SSA form, edges and representations.
/// References to the tables of `program` must be in range.
pub fn verify_function(program: &dyn ProgramView, function: &Function) -> Result<(), VerifyError> {
    check_body(program, function, VerifyLevel::Full)
        .map_err(|violation| VerifyError::new(function, violation))
}

fn check_body(
    program: &dyn ProgramView,
    function: &Function,
    level: VerifyLevel,
) -> Result<(), LocatedViolation> {
    structure::check_structure(program, function)?;
    match level {
        VerifyLevel::Structure => Ok(()),
        VerifyLevel::Full => ssa::check_definitions_reach_uses(function),
    }
}
