//! The `mir-llvm` executable: compiles MIR to native code.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use mir_llvm::{CompileError, Options, OutputKind};
use mir_opt::cli::Input;
use mir_opt::{InferenceDiagnostic, OptLevel, Target};
use ny_cli::{self as cli, CliError, ProgressIndicator, Timings, ToolMessage};

const EXAMPLES: &str = "\
Examples:
  mir-llvm --in app.json --out app --emit exe
  mir-llvm --in app.json --out app.o && cc app.o \"$(mir-llvm --print-runtime)\" -lm -o app
  mir-llvm --in app.json --out - --emit asm";

/// Compiles a MIR program to native code
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct CommandLine {
    #[command(flatten)]
    input: Option<Input>,
    /// The file to write, or - for standard output
    #[arg(long, value_name = "FILE", required = true)]
    out: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value = "obj")]
    emit: OutputKind,
    /// Add debug information
    #[arg(short = 'g')]
    debug: bool,
    /// Make an executable that needs no shared library
    #[arg(long = "static")]
    is_static: bool,
    /// Use this processor's instructions; `native` means this machine's
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,
    /// Link a static plugin into the executable; may be repeated
    #[arg(long, value_name = "ARCHIVE")]
    link_plugin: Vec<PathBuf>,
    /// Pass an argument, such as -lz, to the C compiler that links the executable; may be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    link_arg: Vec<OsString>,
    /// Write remarks, progress, timings and errors to standard error as JSON lines
    #[arg(long)]
    json_messages: bool,
    /// Print the path of the libnyrt.a to link an object with
    #[arg(long, exclusive = true)]
    print_runtime: bool,
}

#[global_allocator]
static ALLOCATOR: nyrt::process::CheckedAllocator = nyrt::process::CheckedAllocator;

nyrt::prepare_process_before_main!();

fn main() -> ExitCode {
    let command: CommandLine = match cli::parse_arguments(std::env::args_os()) {
        Ok(command) => command,
        Err(error) => return error.report(),
    };
    let json_messages = command.json_messages;
    mir_llvm::set_fatal_error_handler(move |error| {
        std::process::exit(report_error(to_cli_error(error), json_messages).into())
    });
    let show_timings = command.input.as_ref().is_some_and(|input| input.timings);
    let mut timings = Timings::new(show_timings);
    let result = run_compiler(command, &mut timings);
    if show_timings && json_messages {
        for (stage, elapsed) in timings.stages() {
            let nanoseconds = u64::try_from(elapsed.as_nanos()).unwrap_or(u64::MAX);
            ToolMessage::Timing { stage: stage.to_owned(), nanoseconds }.write_to_stderr();
        }
    } else {
        timings.print_report();
    }
    ExitCode::from(result.map_or_else(|error| report_error(error, json_messages), |()| 0))
}

fn run_compiler(command: CommandLine, timings: &mut Timings) -> Result<(), CliError> {
    let (Some(input), Some(output_path)) = (command.input, command.out) else {
        let archive = mir_llvm::extract_runtime_archive().map_err(to_cli_error)?;
        return cli::write_stdout([archive.as_os_str().as_bytes(), b"\n"].concat());
    };
    let has_link_options =
        command.is_static || !command.link_plugin.is_empty() || !command.link_arg.is_empty();
    if command.emit != OutputKind::Exe && has_link_options {
        return Err(CliError::usage("--link-arg, --static and --link-plugin need --emit exe"));
    }
    let input_paths = command.link_plugin.iter().chain([&input.path]);
    cli::ensure_output_is_not_input(&output_path, input_paths.map(PathBuf::as_path))?;

    let target = if command.debug { Target::NativeDebug } else { Target::Native };
    let program = if command.json_messages {
        let output = input.optimise_module(target, timings)?;
        for InferenceDiagnostic { file, line, column, message } in output.remarks {
            ToolMessage::Remark { file, line, column, message }.write_to_stderr();
        }
        output.program
    } else {
        input.compile(target, timings)?
    };
    let options = Options {
        emit: command.emit,
        optimise: input.level == OptLevel::O2,
        cpu: command.cpu,
        debug_info: command.debug,
        is_static: command.is_static,
        plugin_paths: command.link_plugin,
        link_args: command.link_arg,
    };
    let mut indicator = ProgressIndicator::default();
    let on_progress = |completed_units, total_units| match command.json_messages {
        true => ToolMessage::Progress { completed_units, total_units }.write_to_stderr(),
        false => indicator.update_progress(completed_units, total_units),
    };
    let bytes = mir_llvm::compile_program(&program, &options, timings, on_progress)
        .map_err(to_cli_error)?;
    match options.emit {
        OutputKind::Exe => cli::write_executable(&output_path, bytes),
        _ => cli::write_output(&output_path, bytes),
    }
}

fn to_cli_error(error: CompileError) -> CliError {
    match error {
        CompileError::UnknownCpu => CliError::usage(error),
        CompileError::InvalidPlugin { .. } => CliError::invalid_input(error),
        _ => CliError::execution_failed(error),
    }
}

/// Prints `error`, and returns its exit status.
fn report_error(error: CliError, json_messages: bool) -> u8 {
    let status = error.exit_status();
    if json_messages && !error.is_silent() {
        ToolMessage::Error { message: error.to_string() }.write_to_stderr();
    } else {
        let _ = error.report();
    }
    status
}
