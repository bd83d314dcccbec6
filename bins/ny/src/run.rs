//! `ny run`.

use std::os::unix::process::CommandExt;

use mir_opt::Target;
use ny_cli::CliError;

use crate::cli::{Backend, CodegenOptions, RunArgs};
use crate::native::InMemoryExecutable;
use crate::session::{LoadedModule, Session};

pub fn run_program(run: &RunArgs, session: &mut Session) -> Result<u8, CliError> {
    let requested = nyfront::Options { value_names: run.codegen.remarks, ..Default::default() };
    let loaded = session.load_module(&run.file, requested)?;
    match run.backend {
        Backend::Jit | Backend::Vm => {
            let arguments =
                run.args.iter().map(|argument| ny_cli::decode_os_string(argument).into()).collect();
            run_on_vm(loaded, run.backend, &run.codegen, arguments, session)
        }
        Backend::Llvm => {
            session.emit_type_warnings(&loaded);
            let executable = InMemoryExecutable::build(&loaded, &run.codegen, session)?;
            std::mem::take(&mut session.timings).print_report();
            // `exec` replaces this process, so signals and the exit status need no forwarding.
            let cause = executable.create_command().arg0(&run.file).args(&run.args).exec();
            Err(CliError::execution_failed(format!("cannot start the compiled program: {cause}")))
        }
    }
}

pub fn run_on_vm(
    LoadedModule { module, sources, .. }: LoadedModule,
    backend: Backend,
    codegen: &CodegenOptions,
    arguments: Vec<String>,
    session: &mut Session,
) -> Result<u8, CliError> {
    let tier_up = (backend == Backend::Jit).then(mir_vm::TierUp::from_environment);
    let tier_up = tier_up.transpose().map_err(CliError::usage)?;
    let target = if tier_up.is_some() { Target::Jit } else { Target::Vm };
    let program = session.optimise_module(module, &sources, codegen, target)?;
    drop(sources);
    let runtime = nyrt::Runtime::try_acquire()
        .map_err(|error| CliError::execution_failed(error.to_string()))?;
    nyrt::process::raise_malloc_thresholds();
    let execution = mir_vm::run_program(runtime, program, arguments, tier_up)
        .map_err(CliError::execution_failed)?;
    let execution = session.vm_execution.insert(execution);
    session.timings.record_stage("bytecode", execution.compile_time);
    session.timings.record_stage("run", execution.run_time);
    execution.compilations.iter().for_each(|record| session.timings.record_note(record));
    Ok(execution.exit_status)
}
