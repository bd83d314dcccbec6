//! Tests of behaviour specific to `mir-llvm`. The shared test cases cover language semantics.

mod command;
mod debugging;
mod large_programs;
mod linking;
mod lowering;

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const HELLO_SOURCE: &str = "print(\"hello\")\n";

/// A temporary directory that contains `app.nyash` and its MIR, `app.json`.
struct TestProject(TempDir);

impl TestProject {
    fn new(source: &str) -> TestProject {
        TestProject::with_files(source, &[])
    }

    fn with_files(source: &str, files: &[(&str, &str)]) -> TestProject {
        let project = TestProject(tempfile::tempdir().unwrap());
        for (name, text) in files.iter().chain(&[("app.nyash", source)]) {
            std::fs::write(project.path(name), text).unwrap();
        }
        let compiled = nyfront::compile(&project.path("app.nyash"), &nyfront::Options::default());
        let module = compiled.module.unwrap_or_else(|| panic!("{:?}", compiled.diagnostics));
        std::fs::write(project.path("app.json"), mir_schema::to_json(&module)).unwrap();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read_file(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn create_command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path()).timeout(std::time::Duration::from_secs(120));
        command
    }

    fn create_mir_llvm_command(&self) -> Command {
        let mut command = self.create_command(env!("CARGO_BIN_EXE_mir-llvm"));
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    fn create_compile_command(&self, output: &str, flags: &[&str]) -> Command {
        let mut command = self.create_mir_llvm_command();
        command.args(["--in", "app.json", "--out", output]).args(flags);
        command
    }

    /// Builds the executable `app`.
    fn build_executable(&self, flags: &[&str]) -> &TestProject {
        self.create_compile_command("app", flags)
            .args(["--emit", "exe"])
            .assert()
            .success()
            .stderr("");
        self
    }

    fn run_executable(&self, args: &[&str]) -> Assert {
        self.create_command(self.path("app")).env_clear().args(args).assert()
    }
}

fn get_stdout(assert: &Assert) -> String {
    String::from_utf8_lossy(&assert.get_output().stdout).into_owned()
}

fn get_stderr(assert: &Assert) -> String {
    String::from_utf8_lossy(&assert.get_output().stderr).into_owned()
}

#[track_caller]
fn assert_contains_in_order(text: &str, fragments: &[&str]) {
    fragments.iter().fold(text, |rest, fragment| match rest.split_once(fragment) {
        Some((_, after)) => after,
        None => panic!("{fragment:?} is missing or out of order in:\n{text}"),
    });
}
