//! Runs LLVM on the codegen units of a program in parallel.
//!
//! Invariant: each unit has its own context and target machine, and results are sorted by unit
//! index, so thread scheduling cannot affect the output.

use crate::error::CompileError;
use crate::llvm::{self, Builder, FileKind, Linkage, LlvmError, Module, TargetMachine};
use crate::options::{Options, OutputKind};
use crate::plan::{CodegenPlan, Tier, has_high_phi_count};
use crate::translate::{TranslationInput, erase_hints, translate_unit};
use ny_cli::Timings;
use std::cell::Cell;
use std::ffi::CStr;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const FULL_PIPELINE: &str = "default<O2>";
/// `mir-opt` has already inlined and numbered values. These passes remove the redundancy that the
/// fast paths add, and hoist their loads out of loops.
const REDUCED_PIPELINE: &str = "function(simplifycfg,early-cse<memssa>,\
    instcombine<no-verify-fixpoint>,loop-mssa(licm,loop-rotate),simplifycfg)";

/// This must be a global option, because a named pipeline ignores the pass builder's SLP setting.
const DISABLE_SLP_VECTORIZER: &CStr = c"-vectorize-slp=false";

/// Some LLVM analyses recurse along def-use chains.
const WORKER_STACK_BYTES: usize = 256 << 20;
const MIN_WORKER_STACK_BYTES: usize = 8 << 20;
/// Under a memory limit, each worker needs this much available memory, except the first.
const MEMORY_PER_WORKER_BYTES: usize = 1 << 30;

const MAX_VERIFIER_OUTPUT_LINES: usize = 8;

const STAGE_NAMES: [&str; 3] = ["llvm ir", "llvm optimise", "llvm codegen"];

thread_local! {
    /// Set during `probe_cpu`, when a fatal error means that the CPU name is invalid.
    static IS_PROBING_CPU: Cell<bool> = const { Cell::new(false) };
}

/// Installs the process-wide handler for the errors from which LLVM cannot return, which include
/// [`CompileError::UnknownCpu`]. Only the first call has an effect. Without a handler, LLVM prints
/// the reason and terminates the process. Memory exhaustion bypasses `handler`, which may allocate,
/// and exits with status 70.
pub fn set_fatal_error_handler(handler: impl Fn(CompileError) -> ! + Send + Sync + 'static) {
    llvm::install_out_of_memory_handler();
    llvm::install_fatal_error_handler(Box::new(move |reason| {
        handler(match IS_PROBING_CPU.get() {
            true => CompileError::UnknownCpu,
            false => CompileError::LlvmFatal { reason: reason.to_owned() },
        })
    }));
}

/// Returns the output of each unit. Stage durations are summed over the threads, then scaled so
/// that their total equals the wall-clock time.
pub fn compile_units(
    input: TranslationInput<'_>,
    options: &Options,
    timings: &mut Timings,
    mut on_progress: impl FnMut(usize, usize) + Send,
) -> Result<Vec<Vec<u8>>, CompileError> {
    if has_high_phi_count(input.program) {
        llvm::set_global_options(&[DISABLE_SLP_VECTORIZER]);
    }
    if let Some(cpu) = &options.cpu {
        IS_PROBING_CPU.set(true);
        let result = probe_cpu(cpu);
        IS_PROBING_CPU.set(false);
        result?;
    }
    let start = Instant::now();
    let unit_count = input.plan.units.len();
    on_progress(0, unit_count);
    let next_index = AtomicUsize::new(0);
    let shared_state = Mutex::new((Vec::new(), on_progress));
    let run_worker = || {
        for unit_index in std::iter::repeat_with(|| next_index.fetch_add(1, Ordering::Relaxed))
            .take_while(|&unit_index| unit_index < unit_count)
        {
            let result = compile_unit(input, options, unit_index);
            let (results, on_progress) =
                &mut *shared_state.lock().unwrap_or_else(PoisonError::into_inner);
            results.push((unit_index, result));
            on_progress(results.len(), unit_count);
        }
    };
    let thread_count = choose_thread_count(unit_count);
    let stack_size =
        ny_os::fit_stack_size(thread_count * WORKER_STACK_BYTES, MIN_WORKER_STACK_BYTES)
            / thread_count;
    ny_os::limit_malloc_arenas();
    std::thread::scope(|scope| {
        let spawn_worker = |_| {
            let builder = std::thread::Builder::new().stack_size(stack_size);
            builder.spawn_scoped(scope, run_worker).ok()
        };
        if (0..thread_count).filter_map(spawn_worker).count() == 0 {
            run_worker();
        }
    });

    let (mut results, _) = shared_state.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_by_key(|&(unit_index, _)| unit_index);
    let (outputs, durations): (Vec<_>, Vec<_>) =
        results.into_iter().map(|(_, result)| result).collect::<Result<_, _>>()?;
    let total: Duration = durations.iter().flatten().sum();
    let scale = start.elapsed().div_duration_f64(total.max(Duration::from_nanos(1)));
    for (stage, name) in STAGE_NAMES.into_iter().enumerate() {
        let elapsed: Duration = durations.iter().map(|durations| durations[stage]).sum();
        timings.record_stage(name, elapsed.mul_f64(scale));
    }
    Ok(outputs)
}

fn choose_thread_count(unit_count: usize) -> usize {
    let core_count = std::thread::available_parallelism().map_or(1, usize::from);
    let max_count =
        ny_os::get_available_memory().map_or(usize::MAX, |bytes| bytes / MEMORY_PER_WORKER_BYTES);
    core_count.min(unit_count).min(max_count).max(1)
}

/// Compiles an empty function for `cpu`. LLVM's C API cannot validate a CPU name, but code
/// generation for an unknown CPU is a fatal error.
fn probe_cpu(cpu: &str) -> Result<(), LlvmError> {
    let machine = TargetMachine::new(Some(cpu), false)?;
    let mut module = machine.create_module("probe");
    Builder::new(&module, module.add_function("probe", &[], module.void_type(), Linkage::Public))
        .ret(None);
    machine.emit_file(&mut module, FileKind::Object).map(drop)
}

/// Returns the output of one unit, and the duration of each stage in [`STAGE_NAMES`].
fn compile_unit(
    input: TranslationInput<'_>,
    options: &Options,
    unit_index: usize,
) -> Result<(Vec<u8>, [Duration; 3]), CompileError> {
    let start = Instant::now();
    let tier = input.plan.units[unit_index].tier;
    let optimise = tier != Tier::Unoptimised;
    let machine = TargetMachine::new(options.cpu.as_deref(), optimise)?;
    if tier == Tier::Reduced {
        machine.enable_fast_isel();
    }
    let mut module = machine.create_module("nyash");
    translate_unit(&module, input, unit_index);
    apply_noinline(&module, input.plan, unit_index);
    module.verify_ir().map_err(|LlvmError(output)| CompileError::InvalidIr {
        verifier_output: Vec::from_iter(output.lines().take(MAX_VERIFIER_OUTPUT_LINES)).join("\n"),
        dump_path: save_invalid_ir(&module.to_ir_text()),
    })?;
    let lowering_end = Instant::now();

    if optimise {
        machine.run_passes(
            &mut module,
            if tier == Tier::Full { FULL_PIPELINE } else { REDUCED_PIPELINE },
        )?;
        erase_hints(&mut module);
    }
    let optimisation_end = Instant::now();

    let bytes = match options.emit {
        OutputKind::LlvmIr => module.to_ir_text().into_bytes(),
        OutputKind::Asm => machine.emit_file(&mut module, FileKind::Assembly)?,
        OutputKind::Obj | OutputKind::Exe => machine.emit_file(&mut module, FileKind::Object)?,
    };
    Ok((bytes, [lowering_end - start, optimisation_end - lowering_end, optimisation_end.elapsed()]))
}

fn apply_noinline(module: &Module, plan: &CodegenPlan, unit_index: usize) {
    let functions = plan.units[unit_index].functions.iter().map(|&id| &plan.functions[id]);
    for function in functions.filter(|function| !function.may_be_inlined) {
        let definition =
            module.find_function(&function.symbol).expect("the unit defines its functions");
        definition.add_attribute(module.create_enum_attribute("noinline", 0));
    }
}

/// Writes `ir` to a temporary file that outlives the process, and returns its path.
fn save_invalid_ir(ir: &str) -> io::Result<PathBuf> {
    let (mut file, path) =
        tempfile::Builder::new().prefix("mir-llvm-").suffix(".ll").tempfile()?.keep()?;
    file.write_all(ir.as_bytes()).map(|()| path)
}
