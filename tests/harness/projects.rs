//! `ny new`, the format of the project's own programs, the default warnings, and the limits of `ny test`.

use crate::toolchain::{CommandOutput, Sandbox, workspace_root};

trials![
    own_programs_are_formatted,
    new_project_passes_every_command,
    commands_show_probable_bugs_by_default,
    test_fails_on_timeout_false_and_parameters
];

fn own_programs_are_formatted() {
    let directories =
        ["apps", "bins/mir-opt/prelude"].map(|directory| workspace_root().join(directory));
    CommandOutput::capture(
        Sandbox::new().create_command("ny").args(["fmt", "--check"]).args(directories),
    )
    .assert_stdout("")
    .assert_status(0);
}

fn new_project_passes_every_command() {
    let sandbox = Sandbox::new();
    sandbox.run_shell("ny new app").assert_status(0);
    let commands = "cd app && ny check --deny-warnings && ny fmt --check . && ny test > /dev/null && ny main.nyash cat";
    sandbox
        .run_shell(commands)
        .assert_status(0)
        .assert_stdout("Hello, cat!\n")
        .assert_stderr_empty();
    sandbox.run_shell("ny new app").assert_status(2).assert_stderr_contains("exists");
}

fn commands_show_probable_bugs_by_default() {
    let sandbox = Sandbox::with_files(&[
        (
            "app/a_test.nyash",
            "using \"../library.nyash\"\nlocal unused = 1\n\" a\".trim()\nfunction test_a() { }",
        ),
        ("library.nyash", "\" b\".toUpper()"),
    ]);
    for command in ["run", "build", "test"] {
        let output = sandbox.run_shell(&format!("ny {command} app/a_test.nyash"));
        output.assert_status(0).assert_stderr_contains("warning[discarded-result]");
        output.assert_that(output.stderr.matches("warning[").count() == 1, "one warning");
    }
}

fn test_fails_on_timeout_false_and_parameters() {
    let tests = "function test_endless() { loop { } }
        function test_false() { return 1 == 2 }
        function test_parameter(value) { }
        function test_directory() { return FileBox.readText(\"data\") == \"text\" }";
    let sandbox = Sandbox::with_files(&[("sub/a_test.nyash", tests), ("sub/data", "text")]);
    for backend in ["jit", "llvm"] {
        let run_tests =
            |options| sandbox.run_shell(&format!("ny test --backend {backend} {options}"));
        run_tests("--timeout 1 -f endless")
            .assert_status(1)
            .assert_stdout_contains("timed out after 1 s");
        run_tests("-f _false").assert_status(1).assert_stdout_contains("the test returned false");
        run_tests("-f parameter")
            .assert_status(1)
            .assert_stdout_contains("must take no parameters");
        run_tests("-f directory").assert_status(0);
    }
}
