//! The code generator on architectures for which the JIT has no calling convention.

use std::sync::Arc;

use ny_lir::VerifiedProgram;

use crate::code::CompiledBatch;
use crate::request::{CompileError, CompileRequest, Environment};

pub enum CodeGenerator {}

impl CodeGenerator {
    pub fn new(_: Arc<VerifiedProgram>, _: Environment) -> Result<Self, CompileError> {
        Err(CompileError::UnsupportedArchitecture)
    }

    pub fn compile_batch(&mut self, _: &CompileRequest) -> Result<CompiledBatch, CompileError> {
        match *self {}
    }
}
