//! Runs programs that carry their own expectations, on every back end at both levels.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use jsonschema::Validator;
use libtest_mimic::Trial;
use mir_parity::{find_programs, split_leak_report};
use serde_json::Value;

use crate::expectation::Expectation;
use crate::toolchain::{CommandOutput, Sandbox, workspace_root};

const PROGRAM_DIRECTORIES: [&str; 3] = ["tests/cases", "apps/tests", "bins/mir-vm/training"];
const SIDES: [&str; 8] =
    ["vm:O0", "vm", "jit", "jit:eager", "jit:random", "jit:random:O0", "llvm:O0", "llvm"];
const EXIT_INVALID_INPUT: i32 = 65;
const EXIT_UNCAUGHT_ERROR: i32 = 70;
const VALGRIND_EXIT_CODE_FLAG: &str = "--error-exitcode=97";

static SCHEMA: LazyLock<Validator> = LazyLock::new(|| {
    let text = fs::read(workspace_root().join("schema/mir-v0.5.schema.json")).unwrap();
    jsonschema::validator_for(&serde_json::from_slice(&text).unwrap()).unwrap()
});

pub fn collect_trials() -> Vec<Trial> {
    let files = PROGRAM_DIRECTORIES
        .iter()
        .flat_map(|directory| find_programs(&workspace_root().join(directory)).unwrap());
    let sources =
        files.filter(|file| file.extension() != Some("json".as_ref()) && !needs_plugins(file));
    let mut trials: Vec<_> = sources
        .map(|file| crate::create_trial(get_trial_name(&file), move || check_source(&file)))
        .collect();
    trials.push(crate::create_trial(
        "programs/only_builtin_exit_disables_leak_check".into(),
        only_builtin_exit_disables_leak_check,
    ));
    trials
}

/// Returns `true` if the manifest of `file` lists plugins. The interop tests build those and run
/// it.
fn needs_plugins(file: &Path) -> bool {
    let manifest = fs::read_to_string(file.with_file_name("nyash.toml"));
    manifest.is_ok_and(|manifest| manifest.contains("[libraries"))
}

pub fn get_trial_name(file: &Path) -> String {
    file.strip_prefix(workspace_root()).unwrap().display().to_string()
}

pub fn check_source(file: &Path) {
    let expected = Expectation::parse(&fs::read_to_string(file).unwrap());
    let sandbox = Sandbox::new();
    let emit = || {
        CommandOutput::capture(
            sandbox.create_command("nyfront").arg(file).args(["--emit-mir-json", "-"]),
        )
    };
    let emitted = emit();
    if expected.status == EXIT_INVALID_INPUT {
        expected.assert_matches(&emitted);
        let output = CommandOutput::capture(sandbox.create_command("ny").arg("run").arg(file));
        expected.assert_matches(&output);
        output.assert_that(
            output.stderr == emitted.stderr,
            format_args!("the stderr of nyfront:\n{}", emitted.stderr),
        );
        return;
    }
    emitted.assert_status(0).assert_that(emitted == emit(), "the same bytes from a second run");
    let mir = sandbox.write_file("program.json", &emitted.stdout);
    check_mir(&mir, &expected, Some((file, &emitted.stderr)));
}

/// `source` is the file that `mir` was compiled from, with the compiler's warnings.
pub fn check_mir(mir: &Path, expected: &Expectation, source: Option<(&Path, &str)>) {
    let json = serde_json::from_slice(&fs::read(mir).unwrap()).unwrap();
    if let Err(error) = SCHEMA.validate(&json) {
        panic!("the MIR violates the schema at {}: {error}", error.instance_path());
    }
    let chosen = env::var("NYASH_SIDES").unwrap_or(SIDES.join(","));
    let mut first_stderr = None;
    for side in chosen.split(',') {
        assert!(SIDES.contains(&side), "NYASH_SIDES takes some of {}", SIDES.join(","));
        let output = run_side(side, mir, expected, source);
        expected.assert_matches(&output);
        let (stderr, live) = split_leak_report(&output.stderr);
        let stderr = strip_stack_depth(stderr);
        // `exit` and an uncaught error end the program without releasing its objects.
        let may_leave_objects =
            expected.status == EXIT_UNCAUGHT_ERROR || live.is_none() && calls_exit(&json);
        output.assert_that(live == Some(0) || may_leave_objects, "no live objects");
        let first = first_stderr.get_or_insert_with(|| stderr.clone());
        output
            .assert_that(stderr == *first, format_args!("the stderr of the other sides:\n{first}"));
    }
}

/// Removes the frame count after a stack overflow, since it depends on the back end's frame size.
fn strip_stack_depth(stderr: &str) -> String {
    let overflowed = stderr.contains("StackOverflow");
    let lines = stderr.split_inclusive('\n');
    lines.filter(|line| !(overflowed && line.ends_with(" more calls\n"))).collect()
}

/// Returns `true` if the module `mir` has an `externcall` of the built-in `exit`.
fn calls_exit(mir: &Value) -> bool {
    fn get_items<'a>(parent: &'a Value, key: &str) -> &'a [Value] {
        parent[key].as_array().unwrap_or_else(|| panic!("`{key}` is not an array"))
    }
    let blocks = get_items(mir, "functions").iter().flat_map(|it| get_items(it, "blocks"));
    let mut instructions = blocks.flat_map(|block| get_items(block, "instructions"));
    instructions.any(|it| it["op"] == "externcall" && it["func"] == "exit")
}

fn only_builtin_exit_disables_leak_check() {
    for (source, expected) in [
        ("exit(1)", true),
        ("print(\"exit\")", false),
        ("function on_exit() { }\non_exit()", false),
        ("box Door { exit() { } }\nnew Door().exit()", false),
    ] {
        let sandbox = Sandbox::with_files(&[("app.nyash", source)]);
        let output = sandbox.run_shell("nyfront app.nyash --emit-mir-json -");
        let mir = serde_json::from_str(&output.assert_status(0).stdout).unwrap();
        assert_eq!(calls_exit(&mir), expected, "{source}");
    }
}

/// Runs the program on `side`. The returned standard error always starts with the source's
/// warnings.
fn run_side(
    side: &str,
    mir: &Path,
    expected: &Expectation,
    source: Option<(&Path, &str)>,
) -> CommandOutput {
    let (tools, directory) = (Sandbox::new(), Sandbox::new());
    let executable = tools.path("program");
    let level = if side.ends_with(":O0") { "-O0" } else { "-O2" };
    let warnings = source.map_or("", |(_, warnings)| warnings);
    let mut words: Vec<&OsStr> = match source {
        // This side compiles in process, without JSON, as `ny run` does for users.
        Some((file, _)) if side == "jit" => {
            let options = ["ny", "run", "--message-format=json"].map(OsStr::new);
            options.into_iter().chain([file.as_ref(), "--".as_ref()]).collect()
        }
        _ if !side.starts_with("llvm") => {
            let backend = if side.starts_with("vm") { "--backend=vm" } else { "--backend=jit" };
            let options = ["mir-vm", backend, level, "--in"].map(OsStr::new);
            options.into_iter().chain([mir.as_ref(), "--".as_ref()]).collect()
        }
        _ => {
            let mut compiler = tools.create_command("mir-llvm");
            compiler.args([level, "--emit", "exe", "--in"]).arg(mir).arg("--out").arg(&executable);
            CommandOutput::capture(&mut compiler).assert_status(0);
            vec![executable.as_ref()]
        }
    };
    let uses_valgrind = env::var_os("NYASH_VALGRIND").is_some();
    if uses_valgrind {
        words.splice(..0, ["valgrind", "--quiet", VALGRIND_EXIT_CODE_FLAG].map(OsStr::new));
    }
    let mut command = directory.create_command(words[0]);
    command.args(&words[1..]).args(&expected.args).write_stdin(expected.stdin.clone());
    command.env("NYASH_LEAK_CHECK", "1").envs(uses_valgrind.then_some(("NYASH_NO_POOL", "1")));
    match side.split(':').nth(1) {
        Some("eager") => command.env("NYASH_TIER_UP", "eager"),
        Some("random") => command.env("NYASH_TIER_UP", format!("random:{}", expected.stdout.len())),
        _ => command.env_remove("NYASH_TIER_UP"),
    };
    let mut output = CommandOutput::capture(&mut command);
    // `ny run` also gives the warnings of inference, which no other side does.
    let is_warning =
        |line: &&str| line.starts_with('{') && line.contains(r#""severity":"warning""#);
    let lines = output.stderr.split_inclusive('\n').skip_while(is_warning);
    output.stderr = std::iter::once(warnings).chain(lines).collect();
    output
}
