//! The stress programs, at sizes where a recursive algorithm overflows the stack and a quadratic
//! one times out.

use std::fs;

use libtest_mimic::Trial;

use crate::expectation::Expectation;
use crate::toolchain::{CommandOutput, Sandbox, workspace_root};

const SIZES: [(&str, u32); 5] = [
    ("long_chains", 2_500_000),
    ("rings", 1_000_000),
    ("deep_values", 500_000),
    ("append_and_scan", 2_000_000),
    ("map_keys", 500_000),
];

pub fn collect_trials() -> Vec<Trial> {
    let trial = |(name, size)| {
        crate::create_trial(format!("full_size::{name}"), move || run_stress_program(name, size))
    };
    SIZES.map(trial).into()
}

fn run_stress_program(name: &str, size: u32) {
    let file = workspace_root().join(format!("tests/cases/stress/{name}.nyash"));
    let expected = Expectation::parse(&fs::read_to_string(&file).unwrap());
    for backend in ["vm", "llvm"] {
        let sandbox = Sandbox::new();
        let mut ny = sandbox.create_command("ny");
        ny.args(["run", "--backend", backend]).arg(&file).args(["--", &size.to_string()]);
        expected.assert_matches(&CommandOutput::capture(&mut ny));
    }
}
