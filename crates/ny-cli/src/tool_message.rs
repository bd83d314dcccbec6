//! The JSON-lines protocol of `mir-llvm --json-messages`, which `ny` reads.

use serde::{Deserialize, Serialize};

use crate::stdio::write_stderr;

/// One line of standard error.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ToolMessage {
    /// An optimisation remark. `line` and `column` are 1-based.
    Remark { file: String, line: u32, column: u32, message: String },
    /// Sent before code generation starts, and after each codegen unit.
    Progress { completed_units: usize, total_units: usize },
    /// The duration of one stage of `--timings`.
    Timing { stage: String, nanoseconds: u64 },
    /// The reason for a non-zero exit status.
    Error { message: String },
}

impl ToolMessage {
    /// Returns `None` if `line` is not a message. LLVM and the dynamic loader write plain text to
    /// the same stream.
    pub fn parse_line(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }

    pub fn write_to_stderr(&self) {
        let json = serde_json::to_string(self).expect("strings and integers always serialise");
        write_stderr(json + "\n");
    }
}
