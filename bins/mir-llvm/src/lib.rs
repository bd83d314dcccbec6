//! Compiles LIR to native code with LLVM.
//!
//! The stages are `plan`, then `translate` and `codegen` for each codegen unit, then `link`. This crate
//! makes no decisions about types, dispatch or ownership, and only its `llvm` module imports
//! `llvm-sys`.

mod codegen;
mod error;
mod link;
mod llvm;
mod options;
mod plan;
mod plugin_archive;
mod runtime_archive;
mod static_c_functions;
mod translate;

pub use codegen::set_fatal_error_handler;
pub use error::CompileError;
pub use llvm::LlvmError;
pub use options::{Options, OutputKind};
pub use plugin_archive::PluginArchiveError;
pub use runtime_archive::extract_runtime_archive;

use ny_cli::Timings;
use ny_lir::VerifiedProgram;
use plugin_archive::PluginArchive;

/// Compiles `program`, and returns the contents of the file that `options.emit` selects.
///
/// `on_progress` receives the completed and total numbers of codegen units, before the first unit
/// and after each one.
pub fn compile_program(
    program: &VerifiedProgram,
    options: &Options,
    timings: &mut Timings,
    on_progress: impl FnMut(usize, usize) + Send,
) -> Result<Vec<u8>, CompileError> {
    let plugins = options.plugin_paths.iter().enumerate().map(|(index, path)| {
        PluginArchive::read(path, index)
            .map_err(|source| CompileError::InvalidPlugin { path: path.clone(), source })
    });
    let plugins = plugins.collect::<Result<Vec<_>, _>>()?;
    let allow_split = matches!(options.emit, OutputKind::Obj | OutputKind::Exe);
    let mut plan = plan::plan_codegen(program, options.optimise, allow_split);
    if options.debug_info {
        plan::forbid_inlining_loops(program, &mut plan);
    }
    let debug_directory = options
        .debug_info
        .then(|| std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned());
    let input = translate::TranslationInput {
        program,
        plan: &plan,
        plugins: &plugins,
        debug_directory: debug_directory.as_deref(),
    };
    let outputs = codegen::compile_units(input, options, timings, on_progress)?;
    match options.emit {
        OutputKind::Exe => timings
            .time_stage("link", || link::link_executable(program, &outputs, &plugins, options)),
        OutputKind::Obj if outputs.len() > 1 => {
            timings.time_stage("link", || link::merge_objects(&outputs))
        }
        OutputKind::Obj | OutputKind::LlvmIr | OutputKind::Asm => Ok(outputs.concat()),
    }
}
