//! The errors of native compilation.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

use crate::llvm::LlvmError;
use crate::plugin_archive::PluginArchiveError;

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("--cpu needs a 64-bit processor that LLVM knows, such as x86-64-v3 or native")]
    UnknownCpu,
    #[error("cannot link the plugin {}: {source}", path.display())]
    InvalidPlugin { path: PathBuf, source: PluginArchiveError },
    #[error(transparent)]
    Llvm(#[from] LlvmError),
    /// Passed only to the handler of [`crate::set_fatal_error_handler`].
    #[error("LLVM fatal error: {reason}")]
    LlvmFatal { reason: String },
    /// LLVM's verifier rejected a module. `dump_path` is the file that contains its IR.
    #[error(
        "internal error: mir-llvm generated invalid IR; {}\n{verifier_output}",
        describe_dump(dump_path)
    )]
    InvalidIr { verifier_output: String, dump_path: io::Result<PathBuf> },
    #[error(
        "cannot cache the runtime library in {}: {source}; set XDG_CACHE_HOME to a directory that you own",
        directory.display()
    )]
    RuntimeCache { directory: PathBuf, source: io::Error },
    #[error(transparent)]
    TemporaryDirectory(io::Error),
    #[error("cannot link in {}: {source}", directory.display())]
    LinkerFile { directory: PathBuf, source: io::Error },
    #[error(
        "linking needs `{tool}`, which is not on the PATH; install a C compiler: \
         `sudo apt-get install gcc libc6-dev` on Debian or Ubuntu, `sudo dnf install gcc` on Fedora"
    )]
    ToolNotFound { tool: String },
    #[error("cannot run `{tool}`: {source}")]
    ToolSpawn { tool: String, source: io::Error },
    #[error("`{tool}` failed ({status})\n{stderr}")]
    ToolFailed { tool: String, status: ExitStatus, stderr: String },
}

fn describe_dump(dump_path: &io::Result<PathBuf>) -> String {
    match dump_path {
        Ok(path) => format!("the module is in {}", path.display()),
        Err(cause) => format!("the module could not be saved: {cause}"),
    }
}
