//! The command-line options shared by every executable that reads and optimises MIR.

use std::path::PathBuf;

use mir_schema::Verified;
use ny_cli::{self as cli, CliError, Timings};

use crate::{Instrumentation, OptLevel, Options, Output, Target};
use ny_lir::VerifiedProgram;

#[derive(clap::Args)]
pub struct Input {
    /// The MIR JSON file, or - for standard input
    #[arg(long = "in", value_name = "FILE")]
    pub path: PathBuf,
    /// How much to optimise
    #[arg(short = 'O', value_enum, default_value_t, value_name = "LEVEL")]
    pub level: OptLevel,
    /// List what stays dynamic inside loops, and why
    #[arg(long)]
    pub remarks: bool,
    /// Print the time of each stage to standard error
    #[arg(long)]
    pub timings: bool,
}

impl Input {
    pub fn read(&self, timings: &mut Timings) -> Result<Verified, CliError> {
        timings.time_stage("read", || cli::read_mir(&self.path))
    }

    /// Reads and optimises the program, and returns it with any remarks.
    pub fn optimise_module(
        &self,
        target: Target,
        timings: &mut Timings,
    ) -> Result<Output, CliError> {
        self.optimise_instrumented(target, Instrumentation::default(), timings)
    }

    fn optimise_instrumented(
        &self,
        target: Target,
        instrumentation: Instrumentation,
        timings: &mut Timings,
    ) -> Result<Output, CliError> {
        let options = Options { level: self.level, target, remarks: self.remarks };
        crate::compile_instrumented(self.read(timings)?, &options, instrumentation, timings)
            .map_err(CliError::invalid_input)
    }

    /// Reads and optimises the program, and prints any remarks.
    pub fn compile(
        &self,
        target: Target,
        timings: &mut Timings,
    ) -> Result<VerifiedProgram, CliError> {
        self.compile_instrumented(target, Instrumentation::default(), timings)
    }

    /// Like [`Self::compile`], but disables, prints and verifies passes as requested.
    pub fn compile_instrumented(
        &self,
        target: Target,
        instrumentation: Instrumentation,
        timings: &mut Timings,
    ) -> Result<VerifiedProgram, CliError> {
        let output = self.optimise_instrumented(target, instrumentation, timings)?;
        for remark in &output.remarks {
            let location = format!("{}:{}:{}", remark.file, remark.line, remark.column);
            cli::write_stderr(format_args!("{location}: remark: {}\n", remark.message));
        }
        Ok(output.program)
    }
}
