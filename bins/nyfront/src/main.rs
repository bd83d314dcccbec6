//! The `nyfront` executable, which compiles source to MIR.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use ny_cli::{self as cli, CliError, EXIT_INVALID_INPUT, Timings};
use nyfront::{Compilation, MessageFormat, Options, PluginMode, diagnostic};

#[global_allocator]
static ALLOCATOR: nyrt::process::PooledAllocator = nyrt::process::PooledAllocator;

nyrt::prepare_process_before_main!();

const EXAMPLES: &str = "\
Examples:
  nyfront app.nyash --emit-mir-json app.json
  nyfront app.nyash --emit-mir-json - | mir-vm --in -
  nyfront app.nyash --dump-dot | dot -Tsvg -O";

/// Compiles a Nyash program to MIR v0.5
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Command {
    /// The program's root file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    output: Output,
    /// Ignore the plugins that manifests declare
    #[arg(long, conflicts_with = "prefer_plugins")]
    no_plugins: bool,
    /// Use a plugin box even where a built-in box has its name
    #[arg(long)]
    prefer_plugins: bool,
    /// The same for one box; may be repeated
    #[arg(long, value_name = "BOX", conflicts_with = "no_plugins")]
    prefer_plugin: Vec<String>,
    /// How to write errors and warnings to standard error
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    message_format: MessageFormat,
    /// Print the time of each stage to standard error
    #[arg(long)]
    timings: bool,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Output {
    /// Write the MIR as JSON to this file, or - for standard output
    #[arg(long, value_name = "OUT")]
    emit_mir_json: Option<PathBuf>,
    /// Check the syntax of FILE alone, and write nothing
    #[arg(long)]
    parse_only: bool,
    /// Print the MIR as text, with variable names and source lines
    #[arg(long)]
    dump_mir: bool,
    /// Print a Graphviz graph of each function
    #[arg(long)]
    dump_dot: bool,
}

fn main() -> ExitCode {
    let command: Command = match cli::parse_arguments(std::env::args_os()) {
        Ok(command) => command,
        Err(error) => return error.report(),
    };
    let mut timings = Timings::new(command.timings);
    let outcome = run_command(&command, &mut timings);
    timings.print_report();
    outcome.map_or_else(CliError::report, |()| ExitCode::SUCCESS)
}

fn run_command(command: &Command, timings: &mut Timings) -> Result<(), CliError> {
    let Output { emit_mir_json, parse_only, dump_mir, dump_dot } = &command.output;
    let options = Options {
        plugins: PluginMode::from_flags(command.no_plugins, command.prefer_plugins),
        preferred_plugins: command.prefer_plugin.clone(),
        value_names: *dump_mir || *dump_dot,
        type_hints: true,
        parse_only: *parse_only,
        ..Options::default()
    };
    let compilation = timings.time_stage("front end", || nyfront::compile(&command.file, &options));
    diagnostic::emit_diagnostics(
        &compilation.diagnostics,
        &compilation.sources,
        command.message_format,
    );
    if compilation.has_errors() {
        return Err(CliError::silent(EXIT_INVALID_INPUT));
    }
    let Compilation { module: Some(module), sources, .. } = compilation else { return Ok(()) };
    let module = timings.time_stage("verify", || nyfront::verify(module))?;
    if let Some(out) = emit_mir_json {
        cli::ensure_output_is_not_input(out, sources.paths().chain([command.file.as_path()]))?;
    }
    let source_text = |path: &str| sources.text(path).map(str::to_owned);
    let write_result = timings.time_stage("write", || match emit_mir_json {
        Some(path) => cli::write_mir(path, &module),
        None if *dump_dot => cli::write_stdout(mir_schema::to_dot(&module, source_text)),
        None => cli::write_stdout(mir_schema::to_text(&module, source_text)),
    });
    // The process is about to end, and freeing a large module takes as long as verifying it.
    std::mem::forget(module);
    write_result
}
