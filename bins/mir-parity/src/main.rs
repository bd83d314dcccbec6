use std::process::ExitCode;

use ny_cli::CliError;

fn main() -> ExitCode {
    run_command().unwrap_or_else(CliError::report)
}

fn run_command() -> Result<ExitCode, CliError> {
    let summary = mir_parity::run_campaign(&ny_cli::parse_arguments(std::env::args_os())?)?;
    Ok(ExitCode::from(u8::from(summary.failed_count > 0)))
}
