//! Compiles hot functions and loops with Cranelift, on a background thread.
//!
//! The interpreter decides what to compile and when to enter it; this crate knows nothing about
//! bytecode. `docs/jit.md` describes the design.

mod abi;
mod code;
mod jit;
mod perf_map;
mod request;

cfg_select! {
    any(target_arch = "x86_64", target_arch = "aarch64") => {
        mod cranelift;
        use cranelift::CodeGenerator;
    }
    _ => {
        mod unsupported;
        use unsupported::CodeGenerator;
    }
}

pub use abi::{Host, RegisterArguments};
pub use jit::{CompileOutcome, Jit};
pub use ny_native::lower::TAG_FIRST_LOOP_EXIT;
pub use request::{CodeAddress, CompileError, CompileRequest, ConstantAddresses, EntryPoint};
