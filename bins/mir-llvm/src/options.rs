//! The options of native compilation.

use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum OutputKind {
    /// An object file that exports `ny_main`
    Obj,
    /// An executable
    Exe,
    /// LLVM IR as text, after optimisation
    LlvmIr,
    /// Assembly
    Asm,
}

pub struct Options {
    pub emit: OutputKind,
    pub optimise: bool,
    /// An LLVM CPU name, or `native`. `None` selects the portable baseline.
    pub cpu: Option<String>,
    pub debug_info: bool,
    pub is_static: bool,
    /// Static libraries to link into an executable.
    pub plugin_paths: Vec<PathBuf>,
    /// Arguments for the C compiler that links an executable. They follow all of its other inputs.
    pub link_args: Vec<OsString>,
}
