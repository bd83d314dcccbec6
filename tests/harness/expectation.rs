//! The expected results that the comments of a test program declare.

use crate::toolchain::CommandOutput;

#[derive(Default)]
pub struct Expectation {
    pub args: Vec<String>,
    pub stdin: String,
    pub stdout: String,
    pub status: i32,
    pub stderr_substrings: Vec<String>,
}

impl Expectation {
    pub fn parse(source: &str) -> Self {
        let mut expected = Self::default();
        for line in source.lines() {
            let directive = |name: &str| {
                let (_, value) = line.split_once(&format!("// {name}:"))?;
                Some(value.strip_prefix(' ').unwrap_or(value))
            };
            expected.stdout.extend(directive("expect").map(|text| format!("{text}\n")));
            expected.stdin.extend(directive("stdin").map(|text| format!("{text}\n")));
            expected.stderr_substrings.extend(directive("expect stderr").map(String::from));
            expected
                .args
                .extend(directive("args").unwrap_or_default().split_whitespace().map(String::from));
            if let Some(status) = directive("expect exit") {
                expected.status = status.trim().parse().expect("an exit status is a number");
            }
        }
        expected
    }

    pub fn assert_matches(&self, output: &CommandOutput) {
        output.assert_stdout(&self.stdout).assert_status(self.status);
        for part in &self.stderr_substrings {
            output.assert_stderr_contains(part);
        }
    }
}
