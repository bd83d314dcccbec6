//! Compares the inline fast paths with the runtime functions, which -O0 calls exclusively.

use crate::{TestProject, assert_contains_in_order, get_stderr, get_stdout};

#[test]
fn fast_paths_agree_with_the_runtime_on_edge_values() {
    let project = TestProject::new(include_str!("edges.nyash"));
    let output = |level| {
        let run = project
            .build_executable(&[level])
            .create_command(project.path("app"))
            .env("NYASH_LEAK_CHECK", "1")
            .assert();
        get_stdout(&run.success().stderr("live objects: 0\n"))
    };
    let (unoptimised, optimised) = (output("-O0"), output("-O2"));
    assert!(unoptimised.ends_with("done\n"));
    for (expected, actual) in unoptimised.lines().zip(optimised.lines()) {
        assert_eq!(actual, expected);
    }
    assert_eq!(optimised.len(), unoptimised.len());
}

#[test]
fn infinite_tail_recursion_raises_stack_overflow() {
    let project = TestProject::new("function spin(n) { return spin(n + 1) }\nspin(0)\n");
    assert_contains_in_order(
        &get_stderr(&project.build_executable(&[]).run_executable(&[]).code(70)),
        &["StackOverflow", "spin", "more calls"],
    );
}

#[test]
fn function_names_do_not_collide_with_c_symbols() {
    let source = "function memcpy(n) { if n == 0 { return \"a\" }\n return ny_free(n - 1) + n }\n\
                  function ny_free(n) { return memcpy(n) + \"b\" }\nprint(memcpy(2))\n";
    TestProject::new(source)
        .build_executable(&["-O0"])
        .run_executable(&[])
        .success()
        .stdout("ab1b2\n");
}

#[test]
fn stack_limit_load_is_not_invariant() {
    let project = TestProject::new("function spin(n) { return spin(n + 1) }\nspin(0)\n");
    let mut command = project.create_compile_command("-", &["--emit", "llvm-ir"]);
    let ir = get_stdout(&command.assert().success());
    assert_contains_in_order(&ir, &["load ptr, ptr @ny_stack_limit"]);
    assert!(!ir.contains("!invariant.load"));
}
