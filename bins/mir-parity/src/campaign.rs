//! Compares a set of programs, from files or from the generator, and reports each result.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, thread};

use ny_cli::{SignalSafeTempDir, write_output, write_stdout};

use crate::cli::Cli;
use crate::compare::{Comparison, Mismatch, MismatchKind};
use crate::discovery::find_programs;
use crate::error::ParityError;
use crate::generate::generate_focused_program;
use crate::memory::MemoryCheck;
use crate::process::Limits;
use crate::shrink::shrink_program;
use crate::side::Side;

/// The address-space limit in bytes. A miscompiled or partly shrunk program may allocate without
/// bound.
const GENERATED_ADDRESS_SPACE: u64 = 4 << 30;

/// The result counts of a campaign.
#[derive(Debug, Default)]
pub struct Summary {
    pub compared_count: u64,
    pub failed_count: u64,
}

/// Compares the programs that `cli` selects, and writes the results to standard output.
pub fn run_campaign(cli: &Cli) -> Result<Summary, ParityError> {
    let comparison = Comparison {
        sides: [cli.lhs, cli.rhs],
        limits: Limits {
            timeout: cli.timeout,
            address_space: cli.generate.map(|_| GENERATED_ADDRESS_SPACE),
        },
        is_strict: cli.generate.is_some(),
        memory_check: if cli.valgrind { MemoryCheck::Valgrind } else { MemoryCheck::Pooled },
        args: &cli.args,
        tool_directory: cli.bin.as_deref(),
    };
    let summary = match cli.generate {
        Some(count) if cli.print => {
            (0..count).try_for_each(|n| {
                write_stdout(generate_focused_program(
                    cli.seed.wrapping_add(n),
                    cli.scenario.as_deref(),
                ))
            })?;
            return Ok(Summary::default());
        }
        Some(count) => compare_generated(cli, comparison, count)?,
        None => compare_files(cli, comparison)?,
    };
    write_stdout(format!(
        "{} against {}: {} of {} match\n",
        cli.lhs,
        cli.rhs,
        summary.compared_count - summary.failed_count,
        summary.compared_count
    ))?;
    Ok(summary)
}

/// Compares the programs sequentially, since they may access the same files.
fn compare_files(cli: &Cli, comparison: Comparison) -> Result<Summary, ParityError> {
    let programs =
        cli.paths.iter().map(|path| find_programs(path)).collect::<Result<Vec<_>, _>>()?;
    let temp_dir = SignalSafeTempDir::new()?;
    let mut summary = Summary::default();
    for program in programs.iter().flatten() {
        let mismatch = comparison.find_mismatch(program, &temp_dir)?;
        summary.compared_count += 1;
        summary.failed_count += u64::from(mismatch.is_some());
        write_stdout(match mismatch {
            Some(mismatch) => format_mismatch(program, &mismatch, cli.show_diff),
            None => format!("match {}\n", program.display()),
        })?;
    }
    Ok(summary)
}

fn format_mismatch(
    program: &Path,
    Mismatch { kind, detail }: &Mismatch,
    show_diff: bool,
) -> String {
    let detail = if show_diff || !kind.is_difference() { detail } else { "" };
    format!("FAIL  {}: {kind}\n{detail}", program.display())
}

fn compare_generated(
    cli: &Cli,
    comparison: Comparison,
    count: u64,
) -> Result<Summary, ParityError> {
    let [next_index, compared, failed] = [0; 3].map(AtomicU64::new);
    let should_stop = AtomicBool::new(false);
    let compare_seeds = || {
        let temp_dir = SignalSafeTempDir::new()?;
        while !should_stop.load(Relaxed) {
            let index = next_index.fetch_add(1, Relaxed);
            if index >= count {
                break;
            }
            let seed = cli.seed.wrapping_add(index);
            let source = generate_focused_program(seed, cli.scenario.as_deref());
            let mut comparison = comparison;
            // Only odd seeds disable the pool allocator, which needs coverage too.
            if seed % 2 == 1 && !cli.valgrind {
                comparison.memory_check = MemoryCheck::Poisoned;
            }
            let start = Instant::now();
            let mismatch = check_source(comparison, &source, &temp_dir)?;
            compared.fetch_add(1, Relaxed);
            let Some(mismatch) = mismatch else { continue };
            failed.fetch_add(1, Relaxed);
            should_stop.fetch_or(!cli.keep_going, Relaxed);
            save_failure(cli, &format!("seed-{seed}.nyash"), &source, &mismatch)?;
            if !cli.no_shrink {
                let (shrunk_source, mismatch) =
                    reduce_failure(comparison, &source, mismatch, start.elapsed(), &temp_dir)?;
                save_failure(cli, &format!("seed-{seed}-shrunk.nyash"), &shrunk_source, &mismatch)?;
            }
        }
        Ok::<_, ParityError>(())
    };
    let jobs = cli.jobs.or(thread::available_parallelism().ok()).map_or(1, usize::from);
    thread::scope(|scope| {
        let worker = || compare_seeds().inspect_err(|_| should_stop.store(true, Relaxed));
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker does not panic"))
    })?;
    Ok(Summary { compared_count: compared.into_inner(), failed_count: failed.into_inner() })
}

fn check_source(
    comparison: Comparison,
    source: &str,
    temp_dir: &SignalSafeTempDir,
) -> Result<Option<Mismatch>, ParityError> {
    let program = temp_dir.path().join("program.nyash");
    write_output(&program, source)?;
    comparison.find_mismatch(&program, temp_dir)
}

/// Shrinks the failing program `source`, whose comparison took `elapsed`.
fn reduce_failure(
    mut comparison: Comparison,
    source: &str,
    mut mismatch: Mismatch,
    elapsed: Duration,
    temp_dir: &SignalSafeTempDir,
) -> Result<(String, Mismatch), ParityError> {
    // Removing lines can make a loop infinite.
    comparison.limits.timeout = comparison.limits.timeout.min(elapsed * 2 + Duration::from_secs(1));
    // An optimiser bug also reproduces on the VM, where each attempt is much faster.
    let vm_comparison =
        Comparison { sides: comparison.sides.map(Side::with_vm_backend), ..comparison };
    if let Some(vm_mismatch) = check_source(vm_comparison, source, temp_dir)? {
        (comparison, mismatch) = (vm_comparison, vm_mismatch);
    }
    let expected_signature = get_failure_signature(&mismatch);
    let shrunk_source = shrink_program(source, |candidate| {
        let found = check_source(comparison, candidate, temp_dir)?;
        let found = found.filter(|found| get_failure_signature(found) == expected_signature);
        Ok::<_, ParityError>(found.map(|found| mismatch = found).is_some())
    })?;
    Ok((shrunk_source, mismatch))
}

/// Returns the signature that shrinking must preserve, so that it does not drift to another bug.
fn get_failure_signature(Mismatch { kind, detail }: &Mismatch) -> (MismatchKind, Option<String>) {
    let cause = match kind {
        // Most removals produce a program that the front end rejects for an unrelated reason.
        MismatchKind::Compile(None, _) => detail.lines().next(),
        _ => detail.lines().find_map(|line| Some(line.split_once("panicked at")?.1)),
    };
    (*kind, cause.map(str::to_owned))
}

fn save_failure(
    cli: &Cli,
    name: &str,
    source: &str,
    mismatch: &Mismatch,
) -> Result<(), ParityError> {
    fs::create_dir_all(&cli.save)
        .map_err(|cause| ParityError::CreateDirectory { path: cli.save.clone(), cause })?;
    let path = cli.save.join(name);
    write_output(&path, source)?;
    Ok(write_stdout(format_mismatch(&path, mismatch, cli.show_diff))?)
}
