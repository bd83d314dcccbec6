//! Native compilation, by running `mir-llvm` and reading its JSON-lines messages.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use mir_opt::InferenceDiagnostic;
use ny_check::ProgramSources;
use ny_cli::{self as cli, CliError, ProgressIndicator, ToolMessage};
use nyfront::MessageFormat;
use rustix::fs::{MemfdFlags, memfd_create};

use crate::cli::CodegenOptions;
use crate::session::{LoadedModule, Session};

const INSTALL_INSTRUCTIONS: &str = "\
native code needs `mir-llvm` and LLVM 22; `ny run` needs neither.
Install LLVM (`sudo apt-get install llvm-22-dev` on Debian or Ubuntu), then add `mir-llvm` to the \
`cargo install` command that installed `ny`";

/// The dynamic loader's exit status when a shared library is missing.
const EXIT_LOADER_FAILED: i32 = 127;

/// An executable in an anonymous in-memory file, which needs no cleanup however the process exits.
pub struct InMemoryExecutable(File);

impl InMemoryExecutable {
    pub fn build(
        loaded: &LoadedModule,
        codegen: &CodegenOptions,
        session: &mut Session,
    ) -> Result<Self, CliError> {
        let in_memory = || -> io::Result<_> {
            // The runtime searches for plugins beside the path that names the file, so it finds the
            // same ones as the VM. The name is limited to 249 bytes.
            let own_path = std::env::current_exe().unwrap_or_default();
            let descriptor = memfd_create(own_path, MemfdFlags::CLOEXEC)
                .or_else(|_| memfd_create("nyash", MemfdFlags::CLOEXEC))?;
            let file = File::from(descriptor);
            Ok((file.try_clone()?, file))
        };
        let (file, child_stdout) = in_memory().map_err(|cause| {
            CliError::execution_failed(format!("cannot create an in-memory file: {cause}"))
        })?;
        run_mir_llvm(loaded, codegen, "-".as_ref(), child_stdout.into(), session)
            .map(|()| Self(file))
    }

    pub fn create_command(&self) -> Command {
        Command::new(format!("/proc/self/fd/{}", self.0.as_raw_fd()))
    }
}

pub fn write_executable(
    loaded: &LoadedModule,
    codegen: &CodegenOptions,
    output_path: &Path,
    session: &mut Session,
) -> Result<(), CliError> {
    run_mir_llvm(loaded, codegen, output_path, Stdio::inherit(), session)
}

fn run_mir_llvm(
    loaded: &LoadedModule,
    codegen: &CodegenOptions,
    output_path: &Path,
    stdout: Stdio,
    session: &mut Session,
) -> Result<(), CliError> {
    let tool = cli::find_tool_executable("mir-llvm").map_err(|missing| {
        CliError::execution_failed(format!("{missing}\n{INSTALL_INSTRUCTIONS}"))
    })?;
    let mut command = Command::new(&tool);
    command.args(build_arguments(codegen, output_path));
    command.stdin(Stdio::piped()).stdout(stdout).stderr(Stdio::piped());

    let to_spawn_error =
        |cause| CliError::execution_failed(format!("cannot run {}: {cause}", tool.display()));
    // Spawn first, so that the child loads LLVM while this process serialises the MIR.
    let mut child = command.spawn().map_err(to_spawn_error)?;
    let json = session.timings.time_stage("write", || mir_schema::to_json(&loaded.module));
    // The child writes no messages before it has read all of its input or failed, so this cannot
    // deadlock. After a write error, the child's exit status identifies the cause.
    let _ = child.stdin.take().expect("stdin is piped").write_all(&json);
    drop(json);
    let stderr = child.stderr.take().expect("stderr is piped");
    let error_text = process_messages(stderr, &loaded.sources, session);
    let status = child.wait().map_err(to_spawn_error)?;
    check_exit_status(status, error_text.map_err(to_spawn_error)?.trim_end())
}

/// Handles each line of `mir-llvm`'s standard error as it arrives, and returns the text of any error.
fn process_messages(
    stderr: impl Read,
    sources: &ProgramSources,
    session: &mut Session,
) -> io::Result<String> {
    let is_human_format = session.options.message_format == MessageFormat::Human;
    let mut indicator = ProgressIndicator::default();
    let mut error_text = String::new();
    for line in BufReader::new(stderr).split(b'\n') {
        let line = line?;
        match ToolMessage::parse_line(&line) {
            Some(ToolMessage::Remark { file, line, column, message }) => {
                session
                    .emit_remarks([InferenceDiagnostic { file, line, column, message }], sources);
            }
            Some(ToolMessage::Progress { completed_units, total_units }) if is_human_format => {
                indicator.update_progress(completed_units, total_units);
            }
            Some(ToolMessage::Progress { .. }) => {}
            Some(ToolMessage::Timing { stage, nanoseconds }) => {
                session.timings.record_stage(stage, Duration::from_nanos(nanoseconds));
            }
            Some(ToolMessage::Error { message }) => error_text.extend([&message, "\n"]),
            // Plain text from LLVM or the dynamic loader must not corrupt JSON output.
            None if !is_human_format => error_text.extend([&String::from_utf8_lossy(&line), "\n"]),
            None => cli::write_stderr(format_args!("{}\n", String::from_utf8_lossy(&line))),
        }
    }
    Ok(error_text)
}

fn build_arguments(codegen: &CodegenOptions, output_path: &Path) -> Vec<OsString> {
    // With `name=value` syntax, a value that starts with `-` is not parsed as an option.
    let option = |name: &str, value: &OsStr| [name.as_ref(), value].join("=".as_ref());
    let flags = [
        Some("--in=-"),
        Some("--emit=exe"),
        Some("--json-messages"),
        codegen.remarks.then_some("--remarks"),
        Some(codegen.level_flag()),
        codegen.native.debug.then_some("-g"),
        codegen.native.is_static.then_some("--static"),
        codegen.common.timings.then_some("--timings"),
    ];
    let mut arguments: Vec<_> = flags.into_iter().flatten().map(OsString::from).collect();
    arguments.push(option("--out", output_path.as_ref()));
    arguments.extend(codegen.native.cpu.iter().map(|cpu| option("--cpu", cpu.as_ref())));
    arguments
        .extend(codegen.native.link_plugin.iter().map(|it| option("--link-plugin", it.as_ref())));
    arguments.extend(codegen.native.link_arg.iter().map(|it| option("--link-arg", it)));
    arguments
}

fn check_exit_status(status: ExitStatus, error_text: &str) -> Result<(), CliError> {
    let error_with_suffix =
        |suffix: &str| CliError::execution_failed(format!("{error_text}\n{suffix}").trim_start());
    match status.code() {
        Some(0) => Ok(()),
        Some(EXIT_LOADER_FAILED) => Err(error_with_suffix(INSTALL_INSTRUCTIONS)),
        Some(status) => Err(CliError::with_status(status as u8, error_text)),
        None => {
            let signal = status.signal().unwrap_or_default();
            Err(error_with_suffix(&format!("mir-llvm was terminated by signal {signal}")))
        }
    }
}
