//! Tests of `ny repl`, which need only the `ny` executable.

mod piped;
mod terminal;

use std::path::Path;
use std::process::Command;

/// Returns a command for `ny` whose working directory and history are in `directory`.
fn create_ny_command(directory: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ny"));
    command.current_dir(directory).env("XDG_STATE_HOME", directory).env("TERM", "xterm");
    command
}
