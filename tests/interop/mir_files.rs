//! MIR files from other front ends, through the executables.

use serde_json::Value;

use crate::read_code_blocks;
use crate::toolchain::Sandbox;

/// Runs each file that `cases.jsonl` lists: as it is, rewritten as v0.5, and natively.
fn check_cases(directory: &str) {
    let sandbox = Sandbox::from_directories(&[directory]);
    let cases = sandbox.read_text("cases.jsonl");
    assert_eq!(cases.lines().count() + 1, sandbox.list_directory(".").len(), "a file has no case");
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let (file, stdout) = (case["file"].as_str().unwrap(), case["stdout"].as_str().unwrap());
        sandbox
            .run_shell(&format!("mir-opt --in {file} --check"))
            .assert_status(0)
            .assert_stdout("")
            .assert_stderr_empty();
        for line in [
            format!("mir-vm --in {file} -O0"),
            format!("mir-vm --in {file}"),
            format!("mir-opt --in {file} --emit-mir-json - | mir-vm --in -"),
            format!("mir-llvm --in {file} --emit exe --out app && ./app"),
        ] {
            sandbox
                .run_shell(&line)
                .assert_stdout(stdout)
                .assert_status(case["exit"].as_i64().unwrap() as i32);
        }
    }
}

#[test]
fn v0_5_files_remain_compatible() {
    check_cases("tests/mir-v0.5");
}

#[test]
fn hakorune_dialect_files_run() {
    check_cases("tests/mir-hakorune");
}

#[test]
fn tutorial_output_matches_documentation() {
    const PAGE: &str = "docs/tutorial-front-end.md";
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(crate::workspace_root().join("apps"), sandbox.path("apps")).unwrap();
    let output = sandbox.run_shell(&format!("set -e\n{}", read_code_blocks(PAGE, "sh")[0]));
    output.assert_status(0).assert_stdout_contains(&read_code_blocks(PAGE, "text")[0].repeat(2));
    assert_eq!(
        read_code_blocks(PAGE, "text")[0],
        sandbox.read_text("apps/toy-frontend/collatz.out")
    );

    sandbox.write_file("zero.toy", "x = 0\nprint(1 / x)\n");
    let failing = "python3 apps/toy-frontend/toy.py zero.toy | mir-vm --in -";
    sandbox.run_shell(failing).assert_status(70).assert_stderr_contains("zero.toy:2:");
}

#[test]
fn documented_modules_print_expected_output() {
    for (page, stdout) in [("tutorial-front-end", "42\n"), ("mir", "division failed\n")] {
        let module = &read_code_blocks(&format!("docs/{page}.md"), "json")[0];
        Sandbox::with_files(&[("x.json", module)])
            .run_shell("mir-vm --in x.json")
            .assert_status(0)
            .assert_stdout(stdout);
    }
}

#[test]
fn every_tool_reports_error_location() {
    let broken = r#"{"functions": [{"name": "main", "blocks": [
        {"id": 40, "instructions": [{"op": "ret", "value": 9}]}]}]}"#;
    let sandbox = Sandbox::with_files(&[("x.json", broken), ("out", "old")]);
    for tool in ["mir-opt --check", "mir-opt --emit-mir-json out", "mir-vm", "mir-llvm --out out"] {
        let output = sandbox.run_shell(&format!("{tool} --in x.json"));
        output
            .assert_status(65)
            .assert_stdout("")
            .assert_stderr_contains("function `main`, block 40, instruction 0");
        output.assert_stderr_contains("$.functions[0].blocks[0].instructions[0]");
        assert_eq!(sandbox.read_text("out"), "old");
    }
}

#[test]
fn graphviz_renders_each_function_with_escaped_text() {
    let source = r#"function greet(name) { return "<b>\"{" + name + "}|\\N&amp;猫" }
loop i in 0..2 { try { print(greet(i)) } catch (failure) { print(failure) } }
"#;
    let sandbox = Sandbox::with_files(&[("app.nyash", source)]);
    let output = sandbox.run_shell("nyfront app.nyash --dump-dot | dot -Tsvg");
    output
        .assert_status(0)
        .assert_stdout_contains("name%0")
        .assert_stdout_contains("app.nyash:1: function greet(name)");
    output.assert_stdout_contains(r"&quot;}|\\N&amp;amp;猫&quot;");
    assert!(output.stdout.matches("<svg ").count() >= 2);
}

#[test]
fn documented_pipelines_build_working_executables() {
    let sandbox =
        Sandbox::with_files(&[("app.hako", "print(6 * 7)\n"), ("app.nyash", "print(6 * 7)\n")]);
    let pages = ["docs/from-hakorune.md", "docs/native.md"];
    for commands in pages.iter().flat_map(|page| read_code_blocks(page, "sh")) {
        sandbox.run_shell(&format!("rm -f app; set -e\n{commands}")).assert_status(0);
        sandbox.run_shell("./app").assert_status(0).assert_stdout("42\n");
    }
}
