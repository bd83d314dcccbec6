//! `mir-parity` detects each kind of mismatch, and finds none in generated programs.

use crate::toolchain::{Sandbox, tool_directory};

trials![
    generated_programs_match_on_vm,
    generated_programs_match_on_llvm,
    directories_are_searched_for_source_and_mir,
    mismatch_prints_diff,
    timeout_is_a_mismatch,
    compile_failure_is_a_mismatch,
    crash_is_a_mismatch,
    valgrind_error_is_a_mismatch,
    a_generated_failure_is_saved_and_shrunk,
    generated_programs_are_checked_for_leaks_and_stderr,
];

fn generated_programs_match_on_vm() {
    let output = Sandbox::new().run_shell(
        "mir-parity --lhs vm:O0 --rhs vm --generate 60 --seed 1 --no-shrink --show-diff",
    );
    output.assert_stdout_contains("60 of 60 match").assert_status(0);
}

fn generated_programs_match_on_llvm() {
    let output = Sandbox::new().run_shell(
        "mir-parity --lhs vm:O0 --rhs llvm --generate 12 --seed 1000 --no-shrink --show-diff",
    );
    output.assert_stdout_contains("12 of 12 match").assert_status(0);
}

fn directories_are_searched_for_source_and_mir() {
    let sandbox = Sandbox::with_files(&[
        ("all/a.nyash", "function main(args) { print(args); return 65 }"),
        ("all/sub/b.hako", "print(1 / 0)"),
        ("all/lib/part.nyash", "not a program"),
        ("all/notes.txt", "not a program"),
    ]);
    sandbox.run_shell("nyfront all/a.nyash --emit-mir-json all/c.json").assert_status(0);
    let report = "match all/a.nyash\nmatch all/c.json\nmatch all/sub/b.hako\nvm against llvm:O0: 3 of 3 match\n";
    sandbox
        .run_shell("mir-parity --lhs vm --rhs llvm:O0 all -- x")
        .assert_stdout(report)
        .assert_status(0);
    sandbox.run_shell("mir-parity absent").assert_status(2).assert_stderr_contains("absent");
    sandbox
        .run_shell("mkdir empty && mir-parity empty")
        .assert_status(2)
        .assert_stderr_contains("no programs");
    sandbox.run_shell("mir-parity --lhs wasm all").assert_status(2);
}

/// The first side to run creates a directory that the second one observes.
fn mismatch_prints_diff() {
    let seen =
        "local files = new FileBox()\nlocal seen = files.exists(\"mark\")\nfiles.mkdir(\"mark\")\n";
    let sandbox = Sandbox::with_files(&[
        ("out.nyash", &format!("{seen}print(seen)")),
        ("status.nyash", &format!("{seen}return seen")),
    ]);
    let output = sandbox.run_shell("mir-parity --lhs vm --rhs llvm out.nyash --show-diff");
    output
        .assert_status(1)
        .assert_stdout_contains("FAIL  out.nyash: standard output differs")
        .assert_stdout_contains("-false")
        .assert_stdout_contains("+true");
    sandbox
        .run_shell("rmdir mark && mir-parity status.nyash")
        .assert_status(1)
        .assert_stdout_contains("exit status differs")
        .assert_stdout_contains("0 of 1");
}

fn timeout_is_a_mismatch() {
    let sandbox = Sandbox::with_files(&[("endless.nyash", "loop {}")]);
    sandbox
        .run_shell("mir-parity --lhs vm --rhs vm --timeout 1 endless.nyash")
        .assert_status(1)
        .assert_stdout_contains("timed out");
}

fn compile_failure_is_a_mismatch() {
    let sandbox = Sandbox::with_files(&[("bad.nyash", "print("), ("bad.json", "{}")]);
    sandbox
        .run_shell("mir-parity bad.nyash")
        .assert_status(1)
        .assert_stdout_contains("failed to compile")
        .assert_stdout_contains("bad.nyash:1:");
    sandbox
        .run_shell("mir-parity --lhs vm:O0 --rhs vm bad.json")
        .assert_status(1)
        .assert_stdout_contains("failed to compile");
}

/// Returns a sandbox whose `bin/mir-vm` is the shell script `script`, in which `vm` runs the real
/// VM.
fn create_sandbox_with_mock_vm(script: &str) -> Sandbox {
    let sandbox = Sandbox::with_files(&[("app.nyash", "print(1)")]);
    sandbox.install_tools(&["nyfront", "mir-opt"]);
    let real = tool_directory().join("mir-vm");
    sandbox.write_script(
        "bin/mir-vm",
        &format!("#!/bin/sh\nvm() {{ '{}' \"$@\"; }}\n{script}\n", real.display()),
    );
    sandbox
}

fn crash_is_a_mismatch() {
    for (script, report) in [
        ("vm \"$@\"; ulimit -c 0; kill -SEGV $$", "crashed with signal 11"),
        ("echo 'thread main panicked at x.rs' >&2; exit 101", "crashed with a panic"),
    ] {
        create_sandbox_with_mock_vm(script)
            .run_shell("mir-parity --bin bin --lhs vm --rhs vm app.nyash")
            .assert_status(1)
            .assert_stdout_contains(report);
    }
}

fn valgrind_error_is_a_mismatch() {
    let sandbox = Sandbox::with_files(&[("app.nyash", "print(1)")]);
    sandbox.write_script("bin/valgrind", "#!/bin/sh\necho 'Invalid read' > \"$PARITY_LOG\"\n");
    let output =
        sandbox.run_shell("PATH=$PWD/bin:$PATH mir-parity --valgrind --rhs vm:O0 app.nyash");
    output.assert_status(1).assert_stdout_contains("valgrind found errors on vm");
}

const GENERATE: &str = "mir-parity --bin bin --lhs vm:O0 --rhs vm --generate 5 --seed 3 --jobs 1";

fn a_generated_failure_is_saved_and_shrunk() {
    let sandbox = create_sandbox_with_mock_vm(
        "if [ \"$1\" = -O2 ] && grep -q isOutOfFuel \"$3\"; then echo wrong; fi; vm -O0 --in \"$3\"",
    );
    sandbox
        .run_shell(GENERATE)
        .assert_status(1)
        .assert_stdout_contains("standard output differs")
        .assert_stdout_contains("0 of 1 match");
    assert_eq!(
        sandbox.read_file("parity-failures/seed-3.nyash"),
        mir_parity::generate::generate_program(3).as_bytes()
    );
    let shrunk =
        String::from_utf8(sandbox.read_file("parity-failures/seed-3-shrunk.nyash")).unwrap();
    assert!(shrunk.contains("isOutOfFuel") && shrunk.lines().count() < 10, "{shrunk}");
}

fn generated_programs_are_checked_for_leaks_and_stderr() {
    for (script, report) in [
        ("echo 'live objects: 2' >&2", "did not free every object"),
        ("printf '%s\\nlive objects: 0\\n' \"$1\" >&2", "standard error differs"),
    ] {
        create_sandbox_with_mock_vm(script)
            .run_shell(&format!("{GENERATE} --no-shrink"))
            .assert_status(1)
            .assert_stdout_contains(report);
    }
}
