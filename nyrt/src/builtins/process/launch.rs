//! Starts a child process from the `argv` and `options` of `ProcessBox.run` or `ProcessBox.spawn`.

use crate::builtins::arguments::parse_options;
use crate::builtins::os_call::{as_path, open_with_gc_retry, raise_io_error};
use crate::builtins::prelude::*;
use crate::{environment, output, suspension};
use ny_os::{Child, encode_os_string};
use std::borrow::Cow;
use std::ffi::OsStr;
use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaunchMode {
    Run,
    Spawn,
}

pub struct LaunchedChild {
    pub child: Child,
    /// `argv[0]`, for error messages.
    pub program: String,
    pub is_binary: bool,
}

pub fn launch_child(mode: LaunchMode, argv: &Array, options: &Val) -> RuntimeResult<LaunchedChild> {
    let function_name = match mode {
        LaunchMode::Run => "ProcessBox.run",
        LaunchMode::Spawn => "ProcessBox.spawn",
    };
    let keys = ["cwd", "env", "stdin", "timeoutMs", "capture", "binary"];
    let [directory, variables, input, timeout, capture, binary] =
        parse_options(function_name, 1, options, keys)?;
    let mut command = create_command(argv)?;
    if let Some(variables) = variables.to_map()? {
        set_variables(&mut command, variables)?;
    }
    let directory = directory.to_str()?;
    if let Some(directory) = directory {
        command.current_dir(convert_to_os_string(directory, || "option `cwd`".into())?);
    }
    let timeout = timeout.to_count()?.map(|count| Duration::from_millis(count as u64));
    let is_captured = capture.to_bool()?.unwrap_or(true);
    let is_binary = binary.to_bool()?.unwrap_or(false);
    let input = input.to_data()?;

    let is_interactive = is_captured && mode == LaunchMode::Spawn;
    if input.is_some() || is_interactive {
        command.stdin(Stdio::piped());
    } else if is_captured {
        command.stdin(Stdio::null());
    }
    if is_captured {
        command.stdout(Stdio::piped());
    }
    if is_captured && mode == LaunchMode::Run {
        command.stderr(Stdio::piped());
    }
    // Outside the terminal's foreground group a child cannot prompt, so it gets its own group only
    // if the program may need to kill its descendants.
    let may_be_cancelled =
        suspension::find_scheduler().is_some() && (is_captured || !io::stdin().is_terminal());
    let creates_group = timeout.is_some() || is_interactive || may_be_cancelled;

    environment::export_variables();
    output::flush();
    let program = command.get_program().display().to_string();
    let mut child = open_with_gc_retry(|| Child::spawn(&mut command, creates_group, timeout))
        .map_err(|error| {
            let location = directory.filter(|directory| !as_path(directory).is_dir());
            let location =
                location.map(|it| format!(" in the directory `{it}`")).unwrap_or_default();
            raise_io_error(&format!("run `{program}`{location}"), &error)
        })?;
    if mode == LaunchMode::Spawn {
        (child.start_watchdog())
            .map_err(|error| raise_io_error(&format!("set the timeout of `{program}`"), &error))?;
    }
    if let Some(input) = input {
        child.stdin.queue_bytes(&input);
        child.stdin.close();
    }
    Ok(LaunchedChild { child, program, is_binary })
}

fn create_command(argv: &Array) -> RuntimeResult<Command> {
    let mut command: Option<Command> = None;
    for (index, argument) in argv.iter().enumerate() {
        let describe_argument = || format!("`argv[{index}]`");
        let argument = expect_string(&argument, describe_argument)?;
        let argument = convert_to_os_string(argument, describe_argument)?;
        match &mut command {
            Some(command) => _ = command.arg(argument),
            None => command = Some(Command::new(argument)),
        }
    }
    command.ok_or_else(|| raise_error(ErrorKind::ValueError, "`argv` must start with a program"))
}

/// A null value removes the variable.
fn set_variables(command: &mut Command, variables: &Map) -> RuntimeResult<()> {
    for (name, entry_index) in variables.sorted_keys() {
        let (name, value) = (name.as_str(), variables.value_at(entry_index));
        if !environment::is_valid_variable_name(name) {
            let message = format!("invalid environment variable name {name:?}");
            return Err(raise_error(ErrorKind::ValueError, message));
        }
        if value.is_null() {
            command.env_remove(encode_os_string(name));
            continue;
        }
        let describe_variable = || format!("the environment variable `{name}`");
        let value = expect_string(&value, describe_variable)?;
        command.env(encode_os_string(name), convert_to_os_string(value, describe_variable)?);
    }
    Ok(())
}

fn expect_string(value: &Val, describe_value: impl Fn() -> String) -> RuntimeResult<&Str> {
    value.downcast().ok_or_else(|| {
        let message = format!("{} must be a String, not {}", describe_value(), value.type_name());
        raise_error(ErrorKind::TypeError, message)
    })
}

fn convert_to_os_string(
    text: &Str,
    describe_value: impl Fn() -> String,
) -> RuntimeResult<Cow<'_, OsStr>> {
    if text.as_bytes().contains(&0) {
        let message = format!("{} cannot contain U+0000", describe_value());
        return Err(raise_error(ErrorKind::ValueError, message));
    }
    Ok(encode_os_string(text.as_str()))
}
