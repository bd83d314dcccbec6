//! Optimises MIR into the typed LIR that both back ends run.
//!
//! ```text
//! MIR ─▶ hir ─▶ infer ─▶ lower ─▶ passes ─▶ refcount ─▶ LIR
//! ```

mod call_graph;
pub mod cli;
mod diagnostics;
mod effects;
mod function_builder;
mod heap_schema;
mod hir;
mod hooks;
mod infer;
mod lower;
mod passes;
mod pipeline;
mod program_tables;
mod refcount;

pub use diagnostics::{
    Analysis, InferenceDiagnostic, MissingMember, PositionTypes, Warning, analyse_module,
    iter_builtin_members,
};

pub use heap_schema::HeapSchema;
pub use lower::TooManyClassesError;
pub use passes::{Instrumentation, Pass};
pub use pipeline::{compile, compile_incremental, compile_instrumented};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum OptLevel {
    /// Treat every value as dynamic. The reference that the optimiser is tested against
    #[value(name = "0")]
    O0,
    /// Infer types, inline and simplify
    #[default]
    #[value(name = "2")]
    O2,
}

/// The back end that the LIR is tuned for. Each back end can run LIR that targets another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    Vm,
    /// The VM, with hot code compiled by Cranelift
    Jit,
    Native,
    /// Native code for debuggers and profilers: a function with a loop keeps its own name
    NativeDebug,
}

impl Target {
    fn uses_llvm(self) -> bool {
        matches!(self, Self::Native | Self::NativeDebug)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub level: OptLevel,
    pub target: Target,
    /// Whether to report the operations in loops that remain dynamically typed.
    pub remarks: bool,
}

pub struct Output {
    pub program: ny_lir::VerifiedProgram,
    pub remarks: Vec<InferenceDiagnostic>,
    /// Empty without [`Instrumentation::collects_warnings`].
    pub warnings: Vec<Warning>,
}
