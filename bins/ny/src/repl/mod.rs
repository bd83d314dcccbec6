//! `ny repl`. Each input is compiled to a whole program, and all of them run on one heap.

mod completion;
mod input_reader;
mod line_editor;

use std::collections::HashSet;
use std::io::{self, IsTerminal};

use clap::Args;
use mir_opt::HeapSchema;
use ny_cli::{CliError, Timings};
use ny_lir::VerifiedProgram;
use nyfront::diagnostic::{self, Location};
use nyfront::interactive::InputCompiler;
use nyfront::{Compilation, MessageFormat, PluginMode};

use input_reader::InputReader;

const INVALID_UTF8_MESSAGE: &str = "error: the input is not valid UTF-8\n";

#[derive(Args, Default)]
pub struct ReplArgs {
    /// Ignore the plugins that manifests declare
    #[arg(long)]
    no_plugins: bool,
    /// Print the time of each compilation stage of each input to standard error
    #[arg(long)]
    timings: bool,
}

pub fn is_on_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

pub fn run_repl(arguments: &ReplArgs) -> Result<u8, CliError> {
    let runtime = nyrt::Runtime::try_acquire().map_err(CliError::execution_failed)?;
    ny_os::install_interrupt_handler();
    let plugins = PluginMode::from_flags(arguments.no_plugins, false);
    let mut repl = Repl {
        reader: InputReader::open()?,
        compiler: InputCompiler::new(nyfront::Options { plugins, ..Default::default() }),
        schema: HeapSchema::default(),
        input_count: 0,
        emitted_warnings: HashSet::new(),
        prints_timings: arguments.timings,
    };
    let mut failure = None;
    let mut programs = std::iter::from_fn(|| {
        repl.read_program().map_err(|error| failure = Some(error)).ok().flatten()
    });
    // SAFETY: every program is compiled with `repl.schema`.
    let status = unsafe { mir_vm::run_program_sequence(runtime, &mut programs) };
    failure.map_or(status.map_err(CliError::execution_failed), Err)
}

struct Repl {
    reader: InputReader,
    compiler: InputCompiler,
    schema: HeapSchema,
    input_count: usize,
    /// Each compilation repeats the warnings of the earlier inputs, possibly with other help.
    emitted_warnings: HashSet<(Option<Location>, String)>,
    prints_timings: bool,
}

impl Repl {
    /// Reads inputs until one compiles. Returns `None` at the end of standard input.
    fn read_program(&mut self) -> Result<Option<VerifiedProgram>, CliError> {
        while let Some(text) = self.reader.read_input(self.compiler.get_names())? {
            ny_os::reset_interrupt();
            if !text.trim().is_empty()
                && let Some(program) = self.compile_input(text)?
            {
                return Ok(Some(program));
            }
        }
        Ok(None)
    }

    /// Emits the diagnostics of `text`, and returns `None` if one is an error.
    fn compile_input(&mut self, text: String) -> Result<Option<VerifiedProgram>, CliError> {
        self.input_count += 1;
        let (name, mut timings) =
            (format!("<input {}>", self.input_count), Timings::new(self.prints_timings));
        let Compilation { module, mut diagnostics, sources, .. } =
            timings.time_stage("front end", || self.compiler.compile_input(name, text));
        diagnostics.retain(|it| {
            it.is_error() || self.emitted_warnings.insert((it.location.clone(), it.message.clone()))
        });
        diagnostic::emit_diagnostics(&diagnostics, &sources, MessageFormat::Human);
        let Some(module) = module else { return Ok(None) };
        let module = timings.time_stage("verify", || nyfront::verify(module))?;
        let program = mir_opt::compile_incremental(module, &mut self.schema, &mut timings);
        timings.print_report();
        program.map(Some).map_err(CliError::invalid_input)
    }
}
