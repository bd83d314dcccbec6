//! Programs and tools under `ulimit -v`, `-d` and `-f`.

use crate::toolchain::{APP_RUNNERS, Sandbox};

trials![
    raising_a_memory_limit_never_breaks_a_program,
    heap_gets_most_of_a_memory_limit,
    stack_overflow_is_catchable_under_a_memory_limit,
    mir_llvm_runs_under_a_memory_limit,
    file_size_limit_fails_a_tool_without_leaving_files,
    file_size_limit_raises_in_a_program,
];

const HELLO: &str = "print(\"hello\")\n";
/// The `ulimit` flags for the address space and for the data segment.
const MEMORY_LIMIT_FLAGS: [&str; 2] = ["-v", "-d"];

fn raising_a_memory_limit_never_breaks_a_program() {
    let sandbox = Sandbox::with_built_app("print(\"x\".repeat(10000000).length())\n");
    for (runner, flag) in
        APP_RUNNERS.iter().flat_map(|it| MEMORY_LIMIT_FLAGS.map(|flag| (it, flag)))
    {
        let mut has_succeeded = false;
        for mebibytes in (20..300).step_by(4) {
            let output = sandbox.run_shell(&format!("ulimit {flag} {}; {runner}", mebibytes << 10));
            has_succeeded |= output.status == Some(0);
            if has_succeeded || mebibytes >= 112 {
                output.assert_status(0).assert_stdout("10000000\n");
            }
        }
    }
}

fn heap_gets_most_of_a_memory_limit() {
    let sandbox = Sandbox::with_built_app(
        "local blocks = []\n\
         loop i in 0..250 { blocks.push(\"x\".repeat(1000000 + i)) }\n\
         print(blocks.length())\n",
    );
    for (runner, flag) in
        APP_RUNNERS.iter().flat_map(|it| MEMORY_LIMIT_FLAGS.map(|flag| (it, flag)))
    {
        sandbox
            .run_shell(&format!("ulimit {flag} 400000; {runner}"))
            .assert_status(0)
            .assert_stdout("250\n");
    }
}

fn stack_overflow_is_catchable_under_a_memory_limit() {
    let sandbox = Sandbox::with_built_app(
        "global depth = 0\n\
         function recurse() { depth += 1\nreturn recurse() + 1 }\n\
         recurse() catch (StackOverflow e) { print(depth > 10000) }\n",
    );
    for (runner, flag) in
        APP_RUNNERS.iter().flat_map(|it| MEMORY_LIMIT_FLAGS.map(|flag| (it, flag)))
    {
        sandbox
            .run_shell(&format!("ulimit {flag} 120000; {runner}"))
            .assert_status(0)
            .assert_stdout("true\n");
    }
}

fn mir_llvm_runs_under_a_memory_limit() {
    let sandbox = Sandbox::with_files(&[("app.nyash", HELLO)]);
    sandbox.run_shell("nyfront app.nyash --emit-mir-json app.json").assert_status(0);
    for kibibytes in (400_000..700_000).step_by(10_000) {
        sandbox
            .run_shell(&format!("ulimit -v {kibibytes}; mir-llvm --in app.json --out app.o"))
            .assert_status(0);
    }
}

fn file_size_limit_fails_a_tool_without_leaving_files() {
    let source = HELLO.repeat(200);
    let sandbox = Sandbox::with_files(&[("app.nyash", &source), ("out", "old"), ("tmp/keep", "")]);
    sandbox.run_shell("nyfront app.nyash --emit-mir-json app.json").assert_status(0);
    let expected_names = sandbox.list_directory(".");
    for command in [
        "nyfront app.nyash --emit-mir-json out",
        "mir-llvm --in app.json --out out",
        "ny build app.nyash -o out",
    ] {
        sandbox
            .run_shell(&format!("ulimit -f 1; TMPDIR=$PWD/tmp {command}"))
            .assert_status(70)
            .assert_stderr_contains("File too large");
        assert_eq!(sandbox.list_directory("."), expected_names, "{command}");
        assert_eq!(sandbox.read_file("out"), b"old", "{command}");
    }
}

fn file_size_limit_raises_in_a_program() {
    let sandbox = Sandbox::with_built_app(
        "local file = new FileBox()\n\
         file.open(\"out\", \"w\")\n\
         file.write(\"x\".repeat(5000)) catch (IOError e) { print(e.message()) }\n",
    );
    for runner in APP_RUNNERS {
        sandbox
            .run_shell(&format!("ulimit -f 1; {runner}"))
            .assert_status(0)
            .assert_stdout_contains("cannot write to `out`: File too large");
    }
}
