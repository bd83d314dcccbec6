//! The `mir-opt` executable: checks, rewrites, shows and optimises MIR.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, ValueEnum};
use mir_opt::cli::Input;
use mir_opt::{Instrumentation, Pass, Target};
use ny_cli::{self as cli, CliError, Timings};

const EXAMPLES: &str = "\
Examples:
  mir-opt --in app.json                          the optimised code, with every value's type
  mir-opt --in app.json --print-after inline --disable-pass gvn --verify-each
  mir-opt --in app.json --check
  mir-opt --in hakorune.json --emit-mir-json app.json
  mir-opt --in app.json --dump-dot | dot -Tsvg -O";

/// Checks, rewrites and optimises MIR. By default it prints the optimised code
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Command {
    #[command(flatten)]
    input: Input,
    /// The back end to optimise for
    #[arg(long, value_enum, default_value = "native")]
    target: Target,
    #[command(flatten)]
    passes: PassOptions,
    #[command(flatten)]
    action: AlternativeAction,
}

#[derive(Args)]
#[group(conflicts_with = "AlternativeAction")]
struct PassOptions {
    /// Print each function to standard error after each run of these passes
    #[arg(long, value_enum, value_name = "PASS", value_delimiter = ',')]
    print_after: Vec<Pass>,
    /// Skip these optimisation passes
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = build_optional_pass_parser())]
    disable_pass: Vec<Pass>,
    /// Verify each function after each run of a pass
    #[arg(long)]
    verify_each: bool,
}

/// Returns a parser that accepts the name of any pass that is not required.
fn build_optional_pass_parser() -> impl TypedValueParser<Value = Pass> {
    let optional_passes = Pass::value_variants().iter().filter(|pass| !pass.is_required());
    PossibleValuesParser::new(optional_passes.filter_map(Pass::to_possible_value))
        .try_map(|name| Pass::from_str(&name, false))
}

#[derive(Args)]
#[group(multiple = false)]
struct AlternativeAction {
    /// Only check that the file is valid
    #[arg(long)]
    check: bool,
    /// Write the module as MIR v0.5 to this file, or - for standard output
    #[arg(long, value_name = "OUT")]
    emit_mir_json: Option<PathBuf>,
    /// Print the MIR as text, with variable names and source lines
    #[arg(long)]
    dump_mir: bool,
    /// Print a Graphviz graph of each function
    #[arg(long)]
    dump_dot: bool,
}

nyrt::prepare_process_before_main!();

fn main() -> ExitCode {
    let command: Command = match cli::parse_arguments(std::env::args_os()) {
        Ok(command) => command,
        Err(error) => return error.report(),
    };
    let mut timings = Timings::new(command.input.timings);
    let result = run_command(&command, &mut timings);
    timings.print_report();
    result.map_or_else(CliError::report, |()| ExitCode::SUCCESS)
}

fn run_command(
    Command { input, target, passes, action }: &Command,
    timings: &mut Timings,
) -> Result<(), CliError> {
    if action.check {
        input.read(timings).map(drop)
    } else if let Some(path) = &action.emit_mir_json {
        let module = input.read(timings)?;
        timings.time_stage("write", || cli::write_mir(path, &module))
    } else if action.dump_mir {
        cli::write_stdout(mir_schema::to_text(&*input.read(timings)?, cli::read_source_text))
    } else if action.dump_dot {
        cli::write_stdout(mir_schema::to_dot(&*input.read(timings)?, cli::read_source_text))
    } else {
        let instrumentation = Instrumentation {
            collects_warnings: false,
            disabled_passes: &passes.disable_pass,
            print_after: &passes.print_after,
            on_dump: Some(&mut |pass, text| {
                cli::write_stderr(format_args!("// after {pass}\n{text}"));
            }),
            verify_each: passes.verify_each,
        };
        let program = input.compile_instrumented(*target, instrumentation, timings)?;
        cli::write_stdout(program.to_string())
    }
}
