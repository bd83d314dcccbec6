//! `ny test`.
//!
//! Each test runs in a separate process, so tests share no state.

use std::env;
use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use mir_opt::Target;
use ny_cli::{CliError, EXIT_FAILURE, EXIT_INVALID_INPUT, write_stdout};

use crate::cli::{Backend, RunTestArgs, TestArgs};
use crate::native::InMemoryExecutable;
use crate::run::run_on_vm;
use crate::session::Session;
use crate::source_files::find_files;
use crate::test_process::{TestOutcome, run_in_parallel, run_test_process};

const EXIT_TEST_FAILED: u8 = 1;

#[derive(Default)]
struct TestCounts {
    passed: usize,
    failed: usize,
    filtered_out: usize,
    compile_failures: usize,
}

/// A test to run, or without a `command` a file that does not compile.
struct TestJob {
    title: String,
    command: Option<Command>,
    /// The executable of `command`, which exists only while it is open.
    _executable: Option<Arc<InMemoryExecutable>>,
}

pub fn run_tests(test: &TestArgs, session: &mut Session) -> Result<u8, CliError> {
    let (mut counts, mut jobs) = (TestCounts::default(), Vec::new());
    for file in find_files(&test.paths, is_test_file, "; --filter selects tests by name")? {
        match prepare_jobs(&file, test, &mut counts, session) {
            Err(error) if error.exit_status() == EXIT_INVALID_INPUT => {
                session.report_error(error);
                counts.compile_failures += 1;
                jobs.push(TestJob {
                    title: file.display().to_string(),
                    command: None,
                    _executable: None,
                });
            }
            result => jobs.extend(result?),
        }
    }
    let thread_count =
        test.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let timeout = Duration::from_secs(test.timeout.into());
    let run_job =
        |job: TestJob| (job.title, job.command.map(|command| run_test_process(command, timeout)));
    let report_result = |(title, result): (String, Option<io::Result<TestOutcome>>)| {
        let Some(result) = result else {
            return write_stdout(format!("FAIL  {title} does not compile\n"));
        };
        let outcome = result
            .map_err(|cause| CliError::execution_failed(format!("cannot run {title}: {cause}")))?;
        *if has_passed(&outcome) { &mut counts.passed } else { &mut counts.failed } += 1;
        write_stdout(format_test_result(&title, &outcome, timeout))
    };
    session
        .timings
        .time_stage("run", || run_in_parallel(jobs, thread_count, run_job, report_result))?;
    let TestCounts { passed, failed, filtered_out, compile_failures } = counts;
    let mut summary = format!("{passed} passed, {failed} failed");
    for (count, label) in [(filtered_out, "filtered out"), (compile_failures, "did not compile")] {
        summary.extend((count > 0).then(|| format!(", {count} {label}")));
    }
    write_stdout(summary + "\n")?;
    match (compile_failures, failed, passed) {
        (1.., _, _) => Ok(EXIT_INVALID_INPUT),
        (0, 1.., _) => Ok(EXIT_TEST_FAILED),
        (0, 0, 1..) => Ok(0),
        (0, 0, 0) => {
            let reason = match filtered_out {
                0 => "a test is a function `test_*()` in a file `*_test.nyash`",
                _ => "the filter matches no test",
            };
            Err(CliError::with_status(EXIT_TEST_FAILED, format!("no test ran; {reason}")))
        }
    }
}

/// Runs one test on the VM, in the child process that `run_tests` starts.
pub fn run_single_test(test: &RunTestArgs, session: &mut Session) -> Result<u8, CliError> {
    session.suppress_warnings();
    let loaded = session.load_module(&test.file, test_compile_options())?;
    env::set_current_dir(get_test_directory(&test.file)).map_err(CliError::execution_failed)?;
    run_on_vm(loaded, test.backend, &test.codegen, vec![test.name.clone()], session)
}

pub fn is_test_file(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    name.ends_with(b"_test.nyash") || name.ends_with(b"_test.hako")
}

fn test_compile_options() -> nyfront::Options {
    nyfront::Options { tests: true, ..Default::default() }
}

fn get_test_directory(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Compiles `file`, and returns its selected tests.
fn prepare_jobs(
    file: &Path,
    test: &TestArgs,
    counts: &mut TestCounts,
    session: &mut Session,
) -> Result<Vec<TestJob>, CliError> {
    let loaded = session.load_module(file, test_compile_options())?;
    let format_title = |name: &str| format!("{}::{name}", file.display());
    let filter = test.filter.as_deref().unwrap_or_default();
    let selected: Vec<_> =
        loaded.tests.iter().filter(|name| format_title(name).contains(filter)).collect();
    counts.filtered_out += loaded.tests.len() - selected.len();
    if selected.is_empty() {
        return Ok(Vec::new());
    }
    session.emit_type_warnings(&loaded);
    // The test processes' output is captured, so this process must compute the remarks.
    if test.codegen.remarks && test.backend != Backend::Llvm {
        session.optimise_module(
            loaded.module.clone(),
            &loaded.sources,
            &test.codegen,
            Target::Vm,
        )?;
    }
    let build_executable =
        || InMemoryExecutable::build(&loaded, &test.codegen, session).map(Arc::new);
    let executable = (test.backend == Backend::Llvm).then(build_executable).transpose()?;
    let own_path = env::current_exe().map_err(CliError::execution_failed)?;
    let create_job = |name: &String| {
        let mut command =
            executable.as_ref().map_or_else(|| Command::new(&own_path), |it| it.create_command());
        match executable {
            Some(_) => command.current_dir(get_test_directory(file)),
            None => command.args(test.codegen.build_run_test_args(test.backend, file)),
        };
        command.arg(name);
        TestJob {
            title: format_title(name),
            command: Some(command),
            _executable: executable.clone(),
        }
    };
    Ok(selected.into_iter().map(create_job).collect())
}

fn has_passed(outcome: &TestOutcome) -> bool {
    outcome.status == Some(nyfront::TEST_PASSED_STATUS.into())
}

fn format_test_result(title: &str, outcome: &TestOutcome, timeout: Duration) -> String {
    let note = match outcome.status {
        _ if has_passed(outcome) => return format!("ok    {title}\n"),
        // An uncaught error has already printed its message.
        Some(status) if status == i32::from(EXIT_FAILURE) => None,
        Some(status) => {
            Some(format!("the program ended before the test did (exit status: {status})"))
        }
        None => Some(format!(
            "the test timed out after {} s; --timeout sets the limit",
            timeout.as_secs()
        )),
    };
    let lines = outcome.output.lines().chain(note.as_deref()).map(|line| format!("      {line}\n"));
    format!("FAIL  {title}\n{}", lines.collect::<String>())
}
