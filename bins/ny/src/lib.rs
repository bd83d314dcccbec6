//! The `ny` driver, which runs, builds, checks and tests programs.
//!
//! The front end, the optimiser and the VM run in this process. Native compilation runs the
//! `mir-llvm` executable, so that `ny` installs and starts without LLVM.

mod build;
mod check;
mod cli;
mod fmt;
mod native;
mod new;
mod repl;
mod run;
mod session;
mod source_files;
mod test;
mod test_process;

use std::ffi::OsString;
use std::os::fd::AsFd;
use std::process::ExitCode;

pub use cli::Command;
use ny_cli::CliError;
use session::Session;

/// The result of a command.
pub struct Completion {
    pub exit_code: ExitCode,
    /// The program that ran on the VM, if any. Dropping it frees the program and its heap.
    pub vm_execution: Option<mir_vm::ExecutionResult>,
}

/// Runs the command line `arguments`, whose first element is the program name.
pub fn run_command(arguments: Vec<OsString>) -> Completion {
    let command = match Command::from_args(arguments) {
        Ok(command) => command,
        Err(error) => return Completion { exit_code: error.report(), vm_execution: None },
    };
    let mut session = Session::new(command.common());
    let result: Result<u8, CliError> = match &command {
        Command::Run(options) => run::run_program(options, &mut session),
        Command::Build(options) => build::build_program(options, &mut session).map(|()| 0),
        Command::Check(options) => check::check_files(options, &mut session),
        Command::New { directory } => new::create_project(directory).map(|()| 0),
        Command::Lsp => run_language_server(),
        Command::Test(options) => test::run_tests(options, &mut session),
        Command::Fmt(options) => fmt::format_files(options, &mut session),
        Command::Repl(options) => repl::run_repl(options),
        Command::RunTest(options) => test::run_single_test(options, &mut session),
    };
    let status = result.unwrap_or_else(|error| session.report_error(error));
    session.timings.print_report();
    Completion { exit_code: ExitCode::from(status), vm_execution: session.vm_execution }
}

/// As the protocol requires, the exit status is 1 unless the client has requested a shutdown.
fn run_language_server() -> Result<u8, CliError> {
    let serve = || {
        let input = std::fs::File::from(std::io::stdin().as_fd().try_clone_to_owned()?);
        ny_lsp::run_server(input, &mut std::io::stdout().lock())
    };
    Ok(u8::from(!serve().map_err(|error| CliError::execution_failed(error.to_string()))?))
}
