//! The `mir-vm` executable: runs MIR.

use std::ffi::OsString;
use std::mem::ManuallyDrop;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use mir_opt::Target;
use mir_opt::cli::Input;
use mir_vm::TierUp;
use ny_cli::{self as cli, CliError, Timings};

#[global_allocator]
static ALLOCATOR: nyrt::process::PooledAllocator = nyrt::process::PooledAllocator;

nyrt::prepare_process_before_main!();

const EXAMPLES: &str = "\
Examples:
  mir-vm --in app.json -- one two
  nyfront app.nyash --emit-mir-json - | mir-vm --in -
  mir-vm --in app.json --dump-bytecode";

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Backend {
    /// Start in the interpreter, and compile hot code to machine code
    #[default]
    Jit,
    /// Use only the interpreter
    Vm,
}

/// Runs a MIR program
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Command {
    #[command(flatten)]
    input: Input,
    /// What runs the program
    #[arg(long, value_enum, default_value_t)]
    backend: Backend,
    /// Print the bytecode instead of running it
    #[arg(long)]
    dump_bytecode: bool,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<OsString>,
}

fn main() -> ExitCode {
    let command: Command = match cli::parse_arguments(std::env::args_os()) {
        Ok(command) => command,
        Err(error) => return error.report(),
    };
    let mut timings = Timings::new(command.input.timings);
    let outcome = run_command(command, &mut timings);
    timings.print_report();
    outcome.map_or_else(CliError::report, ExitCode::from)
}

/// Returns the exit status.
fn run_command(command: Command, timings: &mut Timings) -> Result<u8, CliError> {
    let tier_up = (command.backend == Backend::Jit).then(TierUp::from_environment);
    let tier_up = tier_up.transpose().map_err(CliError::usage)?;
    let program =
        command.input.compile(if tier_up.is_some() { Target::Jit } else { Target::Vm }, timings)?;
    let runtime = nyrt::Runtime::try_acquire().map_err(CliError::execution_failed)?;
    if command.dump_bytecode {
        return cli::write_stdout(mir_vm::dump_bytecode(&runtime, program)).map(|()| 0);
    }
    nyrt::process::raise_malloc_thresholds();
    let arguments = command.args.iter().map(|it| cli::decode_os_string(it).into()).collect();
    // The process is about to exit, so skip freeing the program.
    let execution = mir_vm::run_program(runtime, program, arguments, tier_up)
        .map(ManuallyDrop::new)
        .map_err(CliError::execution_failed)?;
    timings.record_stage("bytecode", execution.compile_time);
    timings.record_stage("run", execution.run_time);
    execution.compilations.iter().for_each(|record| timings.record_note(record));
    if let Some(profile) = execution.format_profile() {
        cli::write_stderr(profile);
    }
    Ok(execution.exit_status)
}
