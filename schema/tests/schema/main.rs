//! Tests of the crate through its public interface.

mod dumps;
mod graphs;
mod import;
mod interner;
mod json;
mod rules;

use std::path::Path;

use mir_schema::Verified;
use serde_json::{Value, json};

fn read_project_file(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).unwrap()
}

/// Returns the contents of the files in `tests/mir-v0.5`.
fn read_corpus() -> Vec<String> {
    let cases = read_project_file("tests/mir-v0.5/cases.jsonl");
    let cases = cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    cases
        .map(|case| {
            read_project_file(&format!("tests/mir-v0.5/{}", case["file"].as_str().unwrap()))
        })
        .collect()
}

fn read_json_module(module: &Value) -> Result<Verified, String> {
    mir_schema::read_module(module.to_string().as_bytes()).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_rejected(module: &Value, expected: &str) {
    let error = read_json_module(module).map(drop).expect_err(expected);
    assert!(error.contains(expected), "expected `{expected}` in:\n{error}");
}

/// Builds a function whose blocks are numbered from 0.
fn build_function(name: &str, params: u32, blocks: Value) -> Value {
    let blocks = blocks.as_array().unwrap().iter().enumerate();
    let blocks: Vec<_> = blocks.map(|(id, code)| json!({"id": id, "instructions": code})).collect();
    json!({"name": name, "params": (0..params).collect::<Vec<_>>(), "blocks": blocks})
}

fn build_module(blocks: Value) -> Value {
    json!({"schema_version": "0.5", "functions": [build_function("main", 0, blocks)]})
}

fn build_int(dst: u32, value: i64) -> Value {
    json!({"op": "const", "dst": dst, "value": {"type": "i64", "value": value}})
}

fn build_string(dst: u32, value: &str) -> Value {
    json!({"op": "const", "dst": dst, "value": {"type": "string", "value": value}})
}

fn build_copy(dst: u32, src: u32) -> Value {
    json!({"op": "copy", "dst": dst, "src": src})
}

fn build_jump(target: u32) -> Value {
    json!({"op": "jump", "target": target})
}

fn build_branch(cond: u32, then: u32, otherwise: u32) -> Value {
    json!({"op": "branch", "cond": cond, "then": then, "else": otherwise})
}

fn build_ret(value: u32) -> Value {
    json!({"op": "ret", "value": value})
}

/// A seeded xorshift generator.
struct XorShiftRng(u64);

impl XorShiftRng {
    fn next_u64(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    fn next_below(&mut self, bound: usize) -> usize {
        (self.next_u64() % bound as u64) as usize
    }
}
