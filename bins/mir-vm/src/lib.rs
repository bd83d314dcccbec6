//! Runs LIR on a typed register machine. `docs/vm.md` describes the design.
//!
//! The modules form layers. Each imports only from those listed before it:
//!
//! 1. `format`: the instruction encoding.
//! 2. `machine`: frames, dispatch, the code cache and unwinding. It obtains bytecode through a
//!    callback, and refers to no particular opcode.
//! 3. `opcodes`: the instruction set.
//! 4. `fusion`: superinstructions.
//! 5. `codegen`: LIR to bytecode.
//! 6. `dump`: the disassembler.
//! 7. `tiering`: moves hot code to the JIT.
//! 8. `interpreter`: connects the machine to the code generator, the JIT and the runtime.
//! 9. `sequence`: runs several programs on one heap.

mod codegen;
mod dump;
mod format;
mod fusion;
mod interpreter;
mod machine;
mod opcodes;
mod sequence;
#[cfg(test)]
mod tests;
mod tiering;

pub use dump::dump_bytecode;
pub use interpreter::{ExecutionResult, run_program};
pub use machine::OutOfMemoryError;
pub use sequence::run_program_sequence;
pub use tiering::{CompilationRecord, InvalidTierUpError, TierUp};
