//! Tests the pass options of the `mir-opt` executable.

use std::process::{Command, Output};

fn run_mir_opt(arguments: &[&str]) -> Output {
    let input = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/mir-v0.5/calls.json");
    Command::new(env!("CARGO_BIN_EXE_mir-opt"))
        .args(["--in", input])
        .args(arguments)
        .output()
        .expect("mir-opt starts")
}

#[test]
fn printing_and_verifying_do_not_change_the_output() {
    let output = run_mir_opt(&["--print-after", "gvn,refcount", "--verify-each"]);
    assert!(output.status.success());
    assert_eq!(output.stdout, run_mir_opt(&[]).stdout);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(stderr.contains("// after gvn\nfn ") && stderr.contains("// after refcount\nfn "));
    assert!(!stderr.contains("// after dce"), "{stderr}");
}

#[test]
fn disabling_inlining_leaves_more_calls() {
    let count_calls = |output: Output| {
        assert!(output.status.success());
        String::from_utf8_lossy(&output.stdout).matches("Call[").count()
    };
    assert!(
        count_calls(run_mir_opt(&["--disable-pass", "inline"])) > count_calls(run_mir_opt(&[]))
    );
}

#[test]
fn invalid_pass_options_are_usage_errors() {
    for arguments in
        [["--disable-pass", "refcount"], ["--print-after", "unknown"], ["--verify-each", "--check"]]
    {
        assert_eq!(run_mir_opt(&arguments).status.code(), Some(2), "{arguments:?}");
    }
}
