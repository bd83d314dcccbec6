//! Runs a child process within limits.
//!
//! Invariant: no child outlives the call that started it.

use std::fs::{self, File};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use ny_cli::SignalSafeTempDir;
use rustix::process::{Resource, Rlimit, setrlimit};

use crate::error::ParityError;

const MAX_OUTPUT_BYTES: u64 = 256 << 20;
const MIN_POLL_INTERVAL: Duration = Duration::from_micros(200);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(10);
/// The status of a Rust program that panics and unwinds.
const PANIC_STATUS: i32 = 101;

#[derive(Clone, Copy)]
pub struct Limits {
    pub timeout: Duration,
    pub address_space: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Termination {
    Exited(i32),
    Signalled(i32),
    Panicked,
    TimedOut,
    OutputLimitExceeded,
}

pub struct ProcessOutput {
    pub termination: Termination,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub fn run_process(
    command: &mut Command,
    limits: Limits,
    temp_dir: &SignalSafeTempDir,
) -> Result<ProcessOutput, ParityError> {
    let output = capture_output(command, limits, temp_dir);
    if temp_dir.is_interrupted() {
        return Err(ParityError::Interrupted);
    }
    output.map_err(|cause| ParityError::RunProcess { program: command.get_program().into(), cause })
}

fn capture_output(
    command: &mut Command,
    limits: Limits,
    temp_dir: &SignalSafeTempDir,
) -> io::Result<ProcessOutput> {
    let paths = ["stdout", "stderr"].map(|name| temp_dir.path().join(name));
    let files = [File::create(&paths[0])?, File::create(&paths[1])?];
    command.stdin(Stdio::null()).stdout(files[0].try_clone()?).stderr(files[1].try_clone()?);
    if let Some(bytes) = limits.address_space {
        // Set the limit before `exec`. Any later, the child may already have reserved a stack too
        // large for it.
        let limit = Rlimit { current: Some(bytes), maximum: Some(bytes) };
        let apply = move || {
            // It fails only if there is a lower limit already.
            let _ = setrlimit(Resource::As, limit);
            Ok(())
        };
        // SAFETY: one system call, with no allocation or lock, is safe between fork and exec.
        unsafe { command.pre_exec(apply) };
    }
    // A child that is killed cannot remove its own temporary files.
    let mut child = command.env("TMPDIR", temp_dir.path()).spawn()?;
    let termination = wait_with_limits(&mut child, &files, limits.timeout, temp_dir);
    child.kill()?;
    child.wait()?;
    let stderr = String::from_utf8_lossy(&fs::read(&paths[1])?).into_owned();
    let termination = match termination? {
        Termination::Exited(PANIC_STATUS) if stderr.contains("panicked at") => {
            Termination::Panicked
        }
        termination => termination,
    };
    Ok(ProcessOutput { termination, stdout: fs::read(&paths[0])?, stderr })
}

fn wait_with_limits(
    child: &mut Child,
    outputs: &[File],
    timeout: Duration,
    temp_dir: &SignalSafeTempDir,
) -> io::Result<Termination> {
    let start = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            let signalled = Termination::Signalled(status.signal().unwrap_or_default());
            return Ok(status.code().map_or(signalled, Termination::Exited));
        }
        if start.elapsed() > timeout || temp_dir.is_interrupted() {
            return Ok(Termination::TimedOut);
        }
        for output in outputs {
            if output.metadata()?.len() > MAX_OUTPUT_BYTES {
                return Ok(Termination::OutputLimitExceeded);
            }
        }
        std::thread::sleep((start.elapsed() / 16).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL));
    }
}
