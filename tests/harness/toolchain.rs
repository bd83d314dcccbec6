//! The executables under test, and a fresh directory to run them in.

use std::ffi::OsStr;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs, process};

use assert_cmd::Command;
use tempfile::TempDir;

/// The commands that run the program of [`Sandbox::with_built_app`] on each back end.
pub const APP_RUNNERS: [&str; 2] = ["ny run app.nyash", "./app"];

/// The timeout of each command. It only stops a hung test.
const TIMEOUT: Duration = Duration::from_secs(300);

pub fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the harness lies in the workspace")
}

/// The directory of the executables.
pub fn tool_directory() -> &'static Path {
    static TOOL_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| {
        env::var_os("NYASH_BIN").map_or_else(build_tools, |bin| workspace_root().join(bin))
    });
    &TOOL_DIRECTORY
}

/// Builds the workspace's executables and returns their directory. Cargo builds for a test only the
/// executables of the test's own package.
fn build_tools() -> PathBuf {
    let profile = if cfg!(debug_assertions) { "checked" } else { "release" };
    let mut cargo = process::Command::new(env!("CARGO"));
    // With `--tests` the features are those of `cargo test`, so no library is built twice.
    cargo.args(["build", "--workspace", "--bins", "--tests", "--profile"]).arg(profile);
    // Build scripts watch the variables that Cargo set for this package.
    let is_package_variable =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| is_package_variable(&name.to_string_lossy()))
    {
        cargo.env_remove(name);
    }
    cargo.args(["--message-format", "json-render-diagnostics"]).current_dir(workspace_root());
    let output = cargo.stderr(process::Stdio::inherit()).output().unwrap();
    if !output.status.success() {
        process::exit(1);
    }
    let artifact = serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<serde_json::Value>()
        .map(Result::unwrap)
        .filter(|message| message["executable"].is_string() && message["profile"]["test"] == false)
        .find(|message| message["target"]["name"] == "ny")
        .expect("Cargo reports the `ny` executable");
    Path::new(artifact["executable"].as_str().unwrap()).parent().unwrap().to_owned()
}

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Creates a sandbox with `files`, each a pair of name and content.
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        for (name, text) in files {
            sandbox.write_file(name, text);
        }
        sandbox
    }

    /// Returns a sandbox with `source` in `app.nyash`, compiled to the executable `app`.
    pub fn with_built_app(source: &str) -> Self {
        let sandbox = Self::with_files(&[("app.nyash", source)]);
        sandbox.run_shell("ny build app.nyash").assert_status(0);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read_file(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn list_directory(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(directory)).unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Installs `tools`, and no others, in the directory `bin`.
    pub fn install_tools(&self, tools: &[&str]) {
        fs::create_dir_all(self.path("bin")).unwrap();
        for tool in tools {
            // A tool resolves symlinks before it looks up other tools, so the first one is copied.
            let (from, to) = (tool_directory().join(tool), self.path("bin").join(tool));
            if *tool == tools[0] {
                self.create_command("cp").arg(from).arg(to).assert().success();
            } else {
                symlink(from, to).unwrap();
            }
        }
    }

    /// Writes the executable file `name`.
    pub fn write_script(&self, name: &str, text: &str) {
        // Write from another process: if a forked child inherited a writable descriptor, running
        // the file would fail with ETXTBSY.
        self.write_file(name, "");
        self.create_command("tee").arg(name).write_stdin(text).assert().success();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn create_std_command(&self, program: impl AsRef<OsStr>) -> process::Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let search = env::join_paths(
            [tool_directory().to_owned()].into_iter().chain(env::split_paths(&inherited)),
        );
        let mut command = process::Command::new(program);
        command.current_dir(self.0.path()).env("PATH", search.unwrap());
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    /// Returns a command with a timeout, and with the tools under test first in `PATH`.
    pub fn create_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::from_std(self.create_std_command(program));
        command.timeout(TIMEOUT);
        command
    }

    /// Runs `line` in bash with `pipefail`, so a pipeline has the status of its last failing
    /// command.
    pub fn run_shell(&self, line: &str) -> CommandOutput {
        CommandOutput::capture(self.create_command("bash").args(["-o", "pipefail", "-c", line]))
    }
}

/// The exit status and output of a command.
#[derive(Debug, PartialEq)]
pub struct CommandOutput {
    command: String,
    /// `None` if a signal terminated the command.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    pub fn capture(command: &mut Command) -> Self {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let line = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        let output =
            command.output().unwrap_or_else(|cause| panic!("cannot run `{line}`: {cause}"));
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into());
        Self { command: line, status: output.status.code(), stdout, stderr }
    }

    pub fn assert_that(&self, condition: bool, expected: impl std::fmt::Display) -> &Self {
        let Self { command, status, stderr, .. } = self;
        let status = status.map_or("a signal".into(), |status| format!("status {status}"));
        assert!(
            condition,
            "`{command}`\nexpected {expected}\nit ended with {status}; its stderr:\n{stderr}"
        );
        self
    }

    pub fn assert_status(&self, status: i32) -> &Self {
        self.assert_that(self.status == Some(status), format_args!("status {status}"))
    }

    pub fn assert_stdout(&self, stdout: &str) -> &Self {
        let diff = || {
            similar::TextDiff::from_lines(stdout, &self.stdout)
                .unified_diff()
                .header("expected", "stdout")
                .to_string()
        };
        if self.stdout == stdout {
            self
        } else {
            self.assert_that(false, format_args!("other output\n{}", diff()))
        }
    }

    pub fn assert_stdout_contains(&self, text: &str) -> &Self {
        self.assert_that(self.stdout.contains(text), format_args!("`{text}` in:\n{}", self.stdout))
    }

    pub fn assert_stderr_contains(&self, text: &str) -> &Self {
        self.assert_that(self.stderr.contains(text), format_args!("`{text}` on stderr"))
    }

    pub fn assert_stderr_empty(&self) -> &Self {
        self.assert_that(self.stderr.is_empty(), "nothing on stderr")
    }
}
