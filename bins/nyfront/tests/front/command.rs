use std::fs;
use std::process::Output;

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

fn run_nyfront(input: &[u8], args: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_nyfront"))
        .arg("-")
        .args(args)
        .write_stdin(input)
        .output()
        .unwrap()
}

#[test]
fn json_is_written_to_standard_output() {
    let output = run_nyfront(b"#!/usr/bin/env ny\nprint('a' + 1)", &["--emit-mir-json", "-"]);
    assert!(output.status.success() && output.stderr.is_empty());
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap()["schema_version"], "0.5");
    assert_eq!(mir_schema::read_module(&output.stdout).unwrap().files, ["<stdin>"]);
}

#[test]
fn failed_compilation_does_not_modify_the_output_file() {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("out.json");
    fs::write(&path, "earlier").unwrap();
    let output = run_nyfront(b"print(x)", &["--emit-mir-json", path.to_str().unwrap()]);
    assert_eq!(output.status.code(), Some(65));
    assert!(!output.stderr.contains(&0x1b), "colour is for terminals");
    assert_eq!(fs::read_to_string(path).unwrap(), "earlier");
}

#[test]
fn parse_only_neither_imports_nor_resolves() {
    assert!(run_nyfront(b"using missing\nprint(x)", &["--parse-only"]).status.success());
    assert_eq!(run_nyfront(b"print(", &["--parse-only"]).status.code(), Some(65));
    assert_eq!(run_nyfront(b"", &[]).status.code(), Some(2));
}

#[test]
fn json_message_format_includes_the_location() {
    let output =
        run_nyfront(b"print(1)\nprint('\xE9')", &["--parse-only", "--message-format", "json"]);
    let expected = json!({
        "severity": "error", "message": "this file is not valid UTF-8", "help": "save it as UTF-8",
        "file": "<stdin>", "line": 2, "column": 8, "width": 1,
    });
    assert_eq!(serde_json::from_slice::<Value>(&output.stderr).unwrap(), expected);
}
