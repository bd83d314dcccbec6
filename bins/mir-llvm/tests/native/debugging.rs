//! Stack traces of uncaught errors, gdb backtraces and symbol names.

use crate::{TestProject, assert_contains_in_order, get_stderr, get_stdout};

/// `inner` is small enough to inline; `outer` is recursive.
const NESTED_CALLS_SOURCE: &str = "\
function inner(n) {
  print(n)
  return 10 / n
}
function outer(n, depth) {
  if depth == 0 { return inner(n) + 1 }
  return outer(n, depth - 1) + 1
}
function main(args) {
  print(outer(args.length(), args.length() + 2))
}
";

#[test]
fn stack_trace_is_independent_of_build_flags() {
    let project = TestProject::new(NESTED_CALLS_SOURCE);
    let report = |flags| {
        project.build_executable(flags).create_command("strip").arg("app").assert().success();
        get_stderr(&project.run_executable(&[]).code(70).stdout("0\n"))
    };
    let unoptimised = report(&["-O0"]);
    let frames = [
        "division by zero",
        "inner",
        ":3:",
        "outer",
        ":6:",
        "outer",
        ":7:",
        "outer",
        ":7:",
        "main",
        ":10:",
    ];
    assert_contains_in_order(&unoptimised, &frames);
    assert_eq!(report(&["-O2"]), unoptimised);
    assert_eq!(report(&["-O2", "-g", "--static"]), unoptimised);
}

#[test]
fn gdb_supports_line_breakpoints_and_backtraces() {
    let project = TestProject::new(NESTED_CALLS_SOURCE);
    for level in ["-O0", "-O2"] {
        let mut gdb = project.build_executable(&["-g", level]).create_command("gdb");
        gdb.args([
            "-nx",
            "-batch",
            "-ex",
            "break app.nyash:2",
            "-ex",
            "run",
            "-ex",
            "backtrace",
            "./app",
        ]);
        let session = get_stdout(&gdb.assert().success());
        let frames = [
            "print(n)",
            "#0",
            "inner",
            "app.nyash:2",
            "#1",
            "outer",
            "app.nyash:6",
            "outer",
            "app.nyash:7",
            "main",
            "app.nyash:10",
        ];
        assert_contains_in_order(&session, &frames);
    }
}

#[test]
fn debug_build_keeps_symbols_of_functions_with_loops() {
    let source = "function spin(n) { loop(n > 1) { n = n / 2 }\n return n }\n\
                  loop i in 0..1000 { print(spin(i)) }\n";
    let symbols = TestProject::new(source)
        .build_executable(&["-g"])
        .create_command("nm")
        .arg("app")
        .assert()
        .success();
    assert_contains_in_order(&get_stdout(&symbols), &["nyash.spin"]);
}

#[test]
fn symbol_table_has_function_names_without_debug_info() {
    let project = TestProject::new(NESTED_CALLS_SOURCE);
    assert_contains_in_order(
        &get_stdout(
            &project.build_executable(&[]).create_command("nm").arg("app").assert().success(),
        ),
        &["nyash.outer"],
    );
}
