//! Tests the third-party interfaces: MIR from other front ends, and plugins.

mod c_functions;
#[path = "../harness/expectation.rs"]
pub mod expectation;
mod mir_files;
mod mutants;
mod mutation;
mod plugins;
#[path = "../harness/toolchain.rs"]
pub mod toolchain;

use toolchain::{Sandbox, workspace_root};

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// Creates a sandbox with a copy of the files in `directories`, relative to the workspace root.
    fn from_directories(directories: &[&str]) -> Self {
        let sandbox = Self::new();
        for directory in directories {
            sandbox
                .create_command("cp")
                .arg("-R")
                .arg(workspace_root().join(directory).join("."))
                .arg(".")
                .assert()
                .success();
        }
        sandbox
    }

    fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.read_file(name)).unwrap()
    }
}

/// Returns the contents of the code blocks of `page` in `language`. Panics if there are none, so
/// that a test of documentation cannot pass vacuously.
fn read_code_blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(workspace_root().join(page)).unwrap();
    let blocks = text.split("```").skip(1).step_by(2);
    let blocks: Vec<_> = blocks
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.into()))
        .collect();
    assert!(!blocks.is_empty(), "{page} has no `{language}` code block");
    blocks
}
