//! The stages that all commands share: from a file to verified MIR, and from MIR to LIR.
//!
//! Invariant: every compile-time message goes through `emit_diagnostics`, so `--message-format`
//! applies to all of them.

use std::collections::HashSet;
use std::path::Path;

use mir_opt::{InferenceDiagnostic, Instrumentation, OptLevel, Target, Warning};
use mir_schema::Verified;
use ny_check::ProgramSources;
use ny_cli::{self as cli, CliError, EXIT_INVALID_INPUT, Timings};
use ny_lir::VerifiedProgram;
use nyfront::{Diagnostic, MessageFormat, OsFileSystem, PluginMode, Severity, Sources, diagnostic};

use crate::cli::{CodegenOptions, CommonOptions};

pub struct Session {
    pub options: CommonOptions,
    pub timings: Timings,
    /// Owns the program that ran on the VM, so that `main` can skip freeing it.
    pub vm_execution: Option<mir_vm::ExecutionResult>,
    /// Deduplicates the diagnostics of a file that several programs import.
    emitted: HashSet<Diagnostic>,
    shows_warnings: bool,
}

pub struct LoadedModule {
    pub module: Verified,
    pub sources: ProgramSources,
    pub tests: Vec<String>,
}

impl Session {
    pub fn new(options: CommonOptions) -> Self {
        let timings = Timings::new(options.timings);
        Self { options, timings, vm_execution: None, emitted: HashSet::new(), shows_warnings: true }
    }

    pub fn suppress_warnings(&mut self) {
        self.shows_warnings = false;
    }

    fn complete_options(&self, requested: nyfront::Options) -> nyfront::Options {
        let plugins = PluginMode::from_flags(self.options.no_plugins, self.options.prefer_plugins);
        nyfront::Options {
            plugins,
            preferred_plugins: self.options.prefer_plugin.clone(),
            ..requested
        }
    }

    /// Emits every error and warning of `file`, which is source or MIR.
    pub fn check_file(&mut self, file: &Path, requested: nyfront::Options) -> Result<(), CliError> {
        let options = self.complete_options(requested);
        let (diagnostics, sources) =
            self.timings.time_stage("check", || -> Result<_, CliError> {
                if !is_mir_file(file) {
                    let checked = ny_check::check_program(&OsFileSystem, file, &options);
                    return Ok((checked.compilation.diagnostics, checked.sources));
                }
                let (sources, analysis) = (
                    ProgramSources::default(),
                    mir_opt::analyse_module(cli::read_mir(file)?, false),
                );
                Ok((sources.present_warnings(&OsFileSystem, analysis.warnings, true), sources))
            })?;
        self.emit_diagnostics(&diagnostics, &sources.sources);
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Err(CliError::silent(EXIT_INVALID_INPUT));
        }
        if self.options.deny_warnings && !diagnostics.is_empty() {
            let name = cli::format_input_name(file);
            return Err(CliError::invalid_input(format!("--deny-warnings rejects {name}")));
        }
        Ok(())
    }

    /// Compiles `file`, or reads it if it is MIR, and emits the diagnostics of the front end.
    pub fn load_module(
        &mut self,
        file: &Path,
        requested: nyfront::Options,
    ) -> Result<LoadedModule, CliError> {
        if self.options.deny_warnings {
            self.check_file(file, requested.clone())?;
        }
        if is_mir_file(file) {
            let module = self.timings.time_stage("read", || cli::read_mir(file))?;
            self.suppress_warnings();
            return Ok(LoadedModule {
                module,
                sources: ProgramSources::default(),
                tests: Vec::new(),
            });
        }
        let options = self.complete_options(requested);
        let mut compilation =
            self.timings.time_stage("front end", || nyfront::compile(file, &options));
        let sources = ProgramSources::take_from(file, &mut compilation);
        if self.shows_warnings || compilation.has_errors() {
            self.emit_diagnostics(&compilation.diagnostics, &sources.sources);
        }
        let module = compilation.module.ok_or(CliError::silent(EXIT_INVALID_INPUT))?;
        let module = self.timings.time_stage("verify", || nyfront::verify(module))?;
        Ok(LoadedModule { module, sources, tests: compilation.tests })
    }

    /// Emits the default warnings of inference, for a module that this process does not optimise.
    pub fn emit_type_warnings(&mut self, loaded: &LoadedModule) {
        if self.shows_warnings {
            let analysis = self
                .timings
                .time_stage("warnings", || mir_opt::analyse_module(loaded.module.clone(), false));
            self.emit_default_warnings(analysis.warnings, &loaded.sources);
        }
    }

    fn emit_default_warnings(&mut self, warnings: Vec<Warning>, sources: &ProgramSources) {
        self.emit_diagnostics(
            &sources.present_warnings(&OsFileSystem, warnings, false),
            &sources.sources,
        );
    }

    /// Optimises `module`, and emits the default warnings of inference and any remarks.
    pub fn optimise_module(
        &mut self,
        module: Verified,
        sources: &ProgramSources,
        codegen: &CodegenOptions,
        target: Target,
    ) -> Result<VerifiedProgram, CliError> {
        let options = mir_opt::Options { level: codegen.level, target, remarks: codegen.remarks };
        let collects_warnings = self.shows_warnings && codegen.level == OptLevel::O2;
        let instrumentation = Instrumentation { collects_warnings, ..Instrumentation::default() };
        let output =
            mir_opt::compile_instrumented(module, &options, instrumentation, &mut self.timings)
                .map_err(CliError::invalid_input)?;
        self.emit_default_warnings(output.warnings, sources);
        self.emit_remarks(output.remarks, sources);
        Ok(output.program)
    }

    pub fn emit_remarks(
        &mut self,
        remarks: impl IntoIterator<Item = InferenceDiagnostic>,
        sources: &ProgramSources,
    ) {
        let remarks =
            remarks.into_iter().map(|remark| sources.convert_diagnostic(remark, Severity::Remark));
        self.emit_diagnostics(&remarks.collect::<Vec<_>>(), &sources.sources);
    }

    /// Prints `error` in the selected message format, and returns its exit status.
    pub fn report_error(&mut self, error: CliError) -> u8 {
        let status = error.exit_status();
        match self.options.message_format {
            _ if error.is_silent() => {}
            MessageFormat::Human => drop(error.report()),
            MessageFormat::Json => {
                self.emit_diagnostics(&[Diagnostic::error(error.to_string())], &Sources::default())
            }
        }
        status
    }

    pub fn emit_diagnostics(&mut self, messages: &[Diagnostic], sources: &Sources) {
        let unseen: Vec<_> =
            messages.iter().filter(|&item| self.emitted.insert(item.clone())).cloned().collect();
        diagnostic::emit_diagnostics(&unseen, sources, self.options.message_format);
    }
}

fn is_mir_file(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "json")
}
