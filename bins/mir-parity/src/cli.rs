//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;

use crate::generate::list_scenarios;
use crate::side::Side;

const EXAMPLES: &str = "\
Examples:
  mir-parity --lhs vm --rhs llvm app.nyash --show-diff
  mir-parity --lhs vm:O0 --rhs vm programs/ module.json
  mir-parity --lhs vm:O0 --rhs llvm --generate 1000 --seed 7

Exits 0 when every program matches, and 1 when one does not.
A crash, a time-out or a failed compile is never a match.";

/// Runs programs on two back ends and compares their output and exit status.
#[derive(Parser)]
#[command(name = "mir-parity", version, after_help = EXAMPLES)]
pub struct Cli {
    /// Source files, MIR files, or directories to search for both
    #[arg(value_name = "FILE|DIR", required_unless_present = "generate")]
    pub(crate) paths: Vec<PathBuf>,
    /// One side: vm, jit or llvm, optionally followed by :O0
    #[arg(long, value_name = "SIDE", default_value = "vm")]
    pub(crate) lhs: Side,
    /// The other side
    #[arg(long, value_name = "SIDE", default_value = "llvm")]
    pub(crate) rhs: Side,
    /// The timeout of each compilation and each run
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds)]
    pub(crate) timeout: Duration,
    /// Show how the outputs differ
    #[arg(long)]
    pub(crate) show_diff: bool,
    /// Run both sides under valgrind, and fail on anything that it reports
    #[arg(long)]
    pub(crate) valgrind: bool,
    /// Compare N generated programs, with their standard error and live objects
    #[arg(long, value_name = "N", conflicts_with_all = ["paths", "args"])]
    pub(crate) generate: Option<u64>,
    /// The seed of the first generated program; the next has S + 1, and so on
    #[arg(long, value_name = "S", default_value_t = 1, requires = "generate")]
    pub(crate) seed: u64,
    /// Generate small programs that each expand this rule
    #[arg(long, value_name = "RULE", requires = "generate", value_parser = list_scenarios())]
    pub(crate) scenario: Option<String>,
    /// Where to save generated programs that fail
    #[arg(long, value_name = "DIR", default_value = "parity-failures", requires = "generate")]
    pub(crate) save: PathBuf,
    /// Save a failing program without shrinking it
    #[arg(long, requires = "generate")]
    pub(crate) no_shrink: bool,
    /// Continue after a generated program fails
    #[arg(long, requires = "generate")]
    pub(crate) keep_going: bool,
    /// Print the generated programs instead of running them
    #[arg(long, requires = "generate")]
    pub(crate) print: bool,
    /// The number of generated programs to compare in parallel [default: one for each core]
    #[arg(short, long, value_name = "N", requires = "generate")]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// The directory of the tools to compare [default: that of mir-parity, then PATH]
    #[arg(long, value_name = "DIR")]
    pub(crate) bin: Option<PathBuf>,
    /// Arguments for the programs
    #[arg(last = true)]
    pub(crate) args: Vec<OsString>,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}
