//! Compiles and runs one program with the real executables, on both sides.
//!
//! Invariant: a match means that both sides compiled the program and ran it to completion.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use ny_cli::{EXIT_FAILURE, EXIT_INVALID_INPUT, SignalSafeTempDir, find_tool_executable};
use similar::TextDiff;

use crate::error::ParityError;
use crate::memory::MemoryCheck;
use crate::process::{self, Limits, ProcessOutput, Termination};
use crate::side::{Backend, Side};

const MAX_DETAIL_LINES: usize = 60;

#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub sides: [Side; 2],
    pub limits: Limits,
    /// Whether standard error must match too, and no object may leak.
    pub is_strict: bool,
    pub memory_check: MemoryCheck,
    pub args: &'a [OsString],
    pub tool_directory: Option<&'a Path>,
}

/// The kind of a mismatch, which shrinking preserves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MismatchKind {
    /// The side is `None` for the front end, which both sides share.
    Compile(Option<Side>, Termination),
    Run(Side, Termination),
    Leak(Side),
    Memory(Side),
    Stdout,
    Status,
    Stderr,
}

pub struct Mismatch {
    pub kind: MismatchKind,
    pub detail: String,
}

/// Why a comparison ends early.
enum EarlyExit {
    Mismatch(Mismatch),
    Error(ParityError),
}

impl EarlyExit {
    /// Adds the setting that reproduces a mismatch to its detail.
    fn in_tier_up_mode(mut self, mode: Option<&str>) -> Self {
        if let (Self::Mismatch(mismatch), Some(mode)) = (&mut self, mode) {
            mismatch.detail += &format!("    with NYASH_TIER_UP={mode}\n");
        }
        self
    }
}

impl From<ParityError> for EarlyExit {
    fn from(error: ParityError) -> Self {
        Self::Error(error)
    }
}

fn fail_with_mismatch<T>(kind: MismatchKind, text: &str) -> Result<T, EarlyExit> {
    let detail = text.lines().take(MAX_DETAIL_LINES).map(|line| format!("    {line}\n")).collect();
    Err(EarlyExit::Mismatch(Mismatch { kind, detail }))
}

/// Splits the `NYASH_LEAK_CHECK` report off the end of `stderr`. Returns the preceding text and the
/// live object count.
pub fn split_leak_report(stderr: &str) -> (&str, Option<u64>) {
    let report = stderr.rsplit_once("live objects: ");
    let report = report.and_then(|(rest, count)| Some((rest, count.trim_end().parse().ok()?)));
    report.map_or((stderr, None), |(rest, count)| (rest, Some(count)))
}

impl Comparison<'_> {
    /// Returns the first mismatch, or `None` if both sides behave identically.
    pub fn find_mismatch(
        &self,
        program: &Path,
        temp_dir: &SignalSafeTempDir,
    ) -> Result<Option<Mismatch>, ParityError> {
        match self.compare_sides(program, temp_dir) {
            Ok(()) => Ok(None),
            Err(EarlyExit::Mismatch(mismatch)) => Ok(Some(mismatch)),
            Err(EarlyExit::Error(error)) => Err(error),
        }
    }

    fn compare_sides(&self, program: &Path, temp_dir: &SignalSafeTempDir) -> Result<(), EarlyExit> {
        let mir = self.compile_to_mir(program, temp_dir)?;
        let [lhs, rhs] = self.sides;
        // The seed depends only on the program, so that a saved failure can be reproduced.
        let seed = std::fs::read(program)
            .map_or(0, |bytes| bytes.iter().map(|&byte| u64::from(byte)).sum());
        let run_all_modes = |side: Side| {
            let run = |mode: Option<String>| {
                let output = self.run_side(side, mode.as_deref(), &mir, temp_dir);
                Ok((output.map_err(|exit| exit.in_tier_up_mode(mode.as_deref()))?, mode))
            };
            side.list_tier_up_modes(seed)
                .into_iter()
                .map(run)
                .collect::<Result<Vec<_>, EarlyExit>>()
        };
        let (left_runs, right_runs) = (run_all_modes(lhs)?, run_all_modes(rhs)?);
        for (left, left_mode) in &left_runs {
            for (right, right_mode) in &right_runs {
                let mode = right_mode.as_deref().or(left_mode.as_deref());
                self.compare_outputs(left, right).map_err(|exit| exit.in_tier_up_mode(mode))?;
            }
        }
        Ok(())
    }

    fn compare_outputs(
        &self,
        left: &ProcessOutput,
        right: &ProcessOutput,
    ) -> Result<(), EarlyExit> {
        if left.stdout != right.stdout {
            let [left, right] =
                [&left, &right].map(|output| String::from_utf8_lossy(&output.stdout));
            return fail_with_mismatch(MismatchKind::Stdout, &self.format_diff(&left, &right));
        }
        if left.termination != right.termination {
            let [left, right] =
                [left, right].map(|output| format!("{}\n{}", output.termination, output.stderr));
            return fail_with_mismatch(MismatchKind::Status, &self.format_diff(&left, &right));
        }
        let [left, right] = [&left, &right].map(|output| split_leak_report(&output.stderr).0);
        if self.is_strict && left != right {
            return fail_with_mismatch(MismatchKind::Stderr, &self.format_diff(left, right));
        }
        Ok(())
    }

    fn compile_to_mir(
        &self,
        program: &Path,
        temp_dir: &SignalSafeTempDir,
    ) -> Result<PathBuf, EarlyExit> {
        // A `./` prefix prevents a name that starts with `-` from being parsed as an option.
        let directory =
            if program.as_os_str().as_encoded_bytes().starts_with(b"-") { "." } else { "" };
        let program = Path::new(directory).join(program);
        if program.extension().is_some_and(|extension| extension == "json") {
            return Ok(program);
        }
        let mir = temp_dir.path().join("program.json");
        self.run_compiler(
            None,
            self.create_tool_command("nyfront")?.arg(program).arg("--emit-mir-json").arg(&mir),
            temp_dir,
        )?;
        Ok(mir)
    }

    fn run_side(
        &self,
        side: Side,
        tier_up_mode: Option<&str>,
        mir: &Path,
        temp_dir: &SignalSafeTempDir,
    ) -> Result<ProcessOutput, EarlyExit> {
        let create_mir_command = |name| {
            let mut tool = self.create_tool_command(name)?;
            tool.arg(side.level_flag()).arg("--in").arg(mir);
            Ok::<_, ParityError>(tool)
        };
        let mut command;
        if side.backend == Backend::Llvm {
            let executable = temp_dir.path().join("program");
            let mut compiler = create_mir_command("mir-llvm")?;
            self.run_compiler(
                Some(side),
                compiler.args(["--emit", "exe", "--out"]).arg(&executable),
                temp_dir,
            )?;
            command = Command::new(executable);
        } else {
            command = create_mir_command("mir-vm")?;
            command.args(["--backend", side.backend.name(), "--"]);
        }
        let mut command = self.memory_check.instrument_command(command, temp_dir);
        command.envs(tier_up_mode.map(|mode| ("NYASH_TIER_UP", mode)));
        if self.is_strict {
            command.env("NYASH_LEAK_CHECK", "1");
        }
        let output = process::run_process(command.args(self.args), self.limits, temp_dir)?;
        if let Some(report) = self.memory_check.read_report(temp_dir)? {
            return fail_with_mismatch(MismatchKind::Memory(side), &report);
        }
        let Termination::Exited(status) = output.termination else {
            return fail_with_mismatch(MismatchKind::Run(side, output.termination), &output.stderr);
        };
        // The status alone does not distinguish rejected MIR from a program that returns 65.
        if side.backend != Backend::Llvm && status == i32::from(EXIT_INVALID_INPUT) {
            self.run_compiler(Some(side), &mut create_mir_command("mir-opt")?, temp_dir)?;
        }
        // An uncaught error may end the program without releasing anything.
        let must_not_leak = self.is_strict && status != i32::from(EXIT_FAILURE);
        if must_not_leak && split_leak_report(&output.stderr).1 != Some(0) {
            return fail_with_mismatch(MismatchKind::Leak(side), &output.stderr);
        }
        Ok(output)
    }

    fn run_compiler(
        &self,
        side: Option<Side>,
        command: &mut Command,
        temp_dir: &SignalSafeTempDir,
    ) -> Result<(), EarlyExit> {
        let output = process::run_process(command, self.limits, temp_dir)?;
        match output.termination {
            Termination::Exited(0) => Ok(()),
            termination => {
                fail_with_mismatch(MismatchKind::Compile(side, termination), &output.stderr)
            }
        }
    }

    fn create_tool_command(&self, name: &str) -> Result<Command, ParityError> {
        Ok(Command::new(match self.tool_directory {
            Some(directory) => directory.join(name),
            None => find_tool_executable(name)?,
        }))
    }

    fn format_diff(&self, left: &str, right: &str) -> String {
        let [lhs, rhs] = self.sides.map(|side| side.to_string());
        let diff = TextDiff::configure().timeout(self.limits.timeout).diff_lines(left, right);
        diff.unified_diff().header(&lhs, &rhs).to_string()
    }
}

impl MismatchKind {
    /// Returns `true` if both sides ran to completion with different results.
    pub fn is_difference(self) -> bool {
        matches!(self, Self::Stdout | Self::Status | Self::Stderr)
    }
}

impl fmt::Display for MismatchKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compile(None, termination) => {
                write!(f, "failed to compile: nyfront {termination}")
            }
            Self::Compile(Some(side), termination) => {
                write!(f, "failed to compile: {side} {termination}")
            }
            Self::Run(side, termination) => write!(f, "{side} {termination}"),
            Self::Leak(side) => write!(f, "{side} did not free every object"),
            Self::Memory(side) => write!(f, "valgrind found errors on {side}"),
            Self::Stdout => f.write_str("standard output differs"),
            Self::Status => f.write_str("exit status differs"),
            Self::Stderr => f.write_str("standard error differs"),
        }
    }
}

impl fmt::Display for Termination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exited with {status}"),
            Self::Signalled(signal) => write!(f, "crashed with signal {signal}"),
            Self::Panicked => f.write_str("crashed with a panic"),
            Self::TimedOut => f.write_str("timed out"),
            Self::OutputLimitExceeded => f.write_str("exceeded the output limit"),
        }
    }
}
