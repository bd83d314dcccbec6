//! The command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, Parser, ValueEnum, ValueHint};
use mir_opt::OptLevel;
use ny_cli::{CliError, parse_arguments};
use nyfront::MessageFormat;
use nyfront::diagnostic::find_similar_name;

use crate::fmt::FmtArgs;

const COMMANDS: [&str; 9] = ["run", "build", "check", "test", "fmt", "repl", "new", "lsp", "help"];

const TOP_LEVEL_OPTIONS: [&str; 4] = ["-h", "--help", "-V", "--version"];
const RUN_TEST_FLAG: &str = "--run-test";

const EXAMPLES: &str = "\
Examples:
  ny app.nyash one two        run a program; everything after the file goes to it
  ny build app.nyash -o app   build a native executable
  ny check app.nyash          report errors without running the program
  ny test                     run the tests in this directory";

const RUN_EXAMPLES: &str = "\
Examples:
  ny run app.nyash one two
  ny run -O0 app.nyash --verbose
  ny run --backend llvm app.nyash";

const BUILD_EXAMPLES: &str = "\
Examples:
  ny build app.nyash
  ny build app.nyash --static -o tool
  ny build app.nyash --dump-dot | dot -Tsvg -O";

const CHECK_EXAMPLES: &str = "\
Examples:
  ny check app.nyash
  ny check --deny-warnings --message-format json *.nyash";

const TEST_EXAMPLES: &str = "\
Examples:
  ny test
  ny test --backend llvm --filter parse tests/";

/// Runs, builds, checks and tests Nyash programs
#[derive(Parser)]
#[command(name = "ny", version, after_help = EXAMPLES)]
#[command(override_usage = "ny <COMMAND>\n       ny <FILE> [ARGS]...")]
pub enum Command {
    /// Run a program
    #[command(after_help = RUN_EXAMPLES)]
    Run(RunArgs),
    /// Compile a program to a native executable
    #[command(after_help = BUILD_EXAMPLES)]
    Build(BuildArgs),
    /// Report compile errors and probable mistakes, without running the program
    #[command(after_help = CHECK_EXAMPLES)]
    Check(CheckArgs),
    /// Run the test_* functions of *_test.nyash files
    #[command(after_help = TEST_EXAMPLES)]
    Test(TestArgs),
    /// Create a project, with a manifest and a test
    New {
        /// The directory to create
        #[arg(value_name = "NAME", value_hint = ValueHint::DirPath)]
        directory: PathBuf,
    },
    /// Format source files
    Fmt(FmtArgs),
    /// Run the language server on standard input and output
    Lsp,
    /// Evaluate code interactively; also `ny` alone, on a terminal
    Repl(crate::repl::ReplArgs),
    #[command(skip)]
    RunTest(RunTestArgs),
}

#[derive(Args, Default)]
pub struct RunArgs {
    /// Source, MIR if the name ends in .json, or - for standard input; then the program's arguments
    #[arg(required = true, trailing_var_arg = true, num_args = 1.., value_names = ["FILE", "ARGS"])]
    #[arg(value_hint = ValueHint::FilePath)]
    command_line: Vec<OsString>,
    #[arg(skip)]
    pub file: PathBuf,
    #[arg(skip)]
    pub args: Vec<OsString>,
    /// The back end that runs the program
    #[arg(long, value_enum, default_value_t)]
    pub backend: Backend,
    #[command(flatten)]
    pub codegen: CodegenOptions,
}

#[derive(Args)]
pub struct BuildArgs {
    /// Source, MIR if the name ends in .json, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: PathBuf,
    /// The executable to write [default: FILE's name without its extension]
    #[arg(short, long, value_name = "EXE")]
    pub out: Option<PathBuf>,
    /// Print the MIR as text, and build nothing
    #[arg(long, conflicts_with_all = ["out", "dump_dot"])]
    pub dump_mir: bool,
    /// Print a Graphviz graph of each function, and build nothing
    #[arg(long, conflicts_with = "out")]
    pub dump_dot: bool,
    #[command(flatten)]
    pub codegen: CodegenOptions,
}

#[derive(Args)]
pub struct CheckArgs {
    /// Source files, or directories to search for them; each file is the root of a program
    #[arg(default_value = ".", value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub common: CommonOptions,
}

#[derive(Args)]
pub struct TestArgs {
    /// Test files, or directories to search for them
    #[arg(default_value = ".", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Run only the tests whose FILE::NAME contains this
    #[arg(short, long, value_name = "TEXT")]
    pub filter: Option<String>,
    /// The time after which a test is killed and fails
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
    /// The number of tests to run in parallel [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<std::num::NonZeroUsize>,
    /// The back end that runs the tests
    #[arg(long, value_enum, default_value_t)]
    pub backend: Backend,
    #[command(flatten)]
    pub codegen: CodegenOptions,
}

/// The arguments of the child process that `ny test` starts to run one test on the VM.
#[derive(Parser)]
pub struct RunTestArgs {
    #[arg(long, value_enum, default_value_t)]
    pub backend: Backend,
    pub file: PathBuf,
    pub name: String,
    #[command(flatten)]
    pub codegen: CodegenOptions,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Backend {
    /// Start in the interpreter, and compile hot code to machine code
    #[default]
    Jit,
    /// Use only the interpreter
    Vm,
    /// Compile the whole program with LLVM first
    Llvm,
}

/// The options of every command that generates code.
#[derive(Args, Default)]
pub struct CodegenOptions {
    /// The optimisation level
    #[arg(short = 'O', value_enum, default_value_t, value_name = "LEVEL")]
    pub level: OptLevel,
    /// List what stays dynamic inside loops, and why
    #[arg(long)]
    pub remarks: bool,
    #[command(flatten)]
    pub common: CommonOptions,
    #[command(flatten)]
    pub native: NativeOptions,
}

#[derive(Args, Clone, Default)]
pub struct CommonOptions {
    /// Run the checks of `ny check`, and exit 65 on any warning
    #[arg(long)]
    pub deny_warnings: bool,
    /// How to write compile-time messages to standard error
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT")]
    pub message_format: MessageFormat,
    /// Ignore the plugins that manifests declare
    #[arg(long, conflicts_with = "prefer_plugins")]
    pub no_plugins: bool,
    /// Use a plugin box even where a built-in box has its name
    #[arg(long)]
    pub prefer_plugins: bool,
    /// The same for one box; may be repeated
    #[arg(long, value_name = "BOX", conflicts_with = "no_plugins")]
    pub prefer_plugin: Vec<String>,
    /// Print the time of each stage to standard error
    #[arg(long)]
    pub timings: bool,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Native code")]
pub struct NativeOptions {
    /// Add debug information, for gdb, perf and valgrind
    #[arg(short = 'g')]
    pub debug: bool,
    /// Use this processor's instructions; `native` means this machine's
    #[arg(long, value_name = "NAME")]
    pub cpu: Option<String>,
    /// Link statically, so that no shared library is needed at run time
    #[arg(long = "static")]
    pub is_static: bool,
    /// Link a static plugin into the executable; may be repeated
    #[arg(long, value_name = "ARCHIVE")]
    pub link_plugin: Vec<PathBuf>,
    /// Pass an argument, such as -lz, to the C compiler that links the executable; may be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub link_arg: Vec<OsString>,
}

impl Command {
    pub(crate) fn from_args(arguments: Vec<OsString>) -> Result<Self, CliError> {
        let command = match &arguments[..] {
            [_] if crate::repl::is_on_terminal() => Self::Repl(Default::default()),
            [_, first, ..] if first == RUN_TEST_FLAG => {
                Self::RunTest(parse_arguments(arguments[1..].to_vec())?)
            }
            [_, first, args @ ..] if is_file_argument(first) => {
                parse_script_invocation(first.as_ref(), args)?
            }
            [name, first, ..]
                if !COMMANDS.iter().chain(&TOP_LEVEL_OPTIONS).any(|it| first == it) =>
            {
                parse_implied_run(name, &arguments[1..])?
            }
            _ => parse_arguments(arguments)?,
        };
        let command = match command {
            Self::Run(run) => Self::Run(run.split_command_line()),
            other => other,
        };
        match &command {
            Self::Run(RunArgs { backend, codegen, .. })
            | Self::Test(TestArgs { backend, codegen, .. })
                if *backend != Backend::Llvm && codegen.native != NativeOptions::default() =>
            {
                Err(CliError::usage(
                    "-g, --cpu, --link-arg, --static and --link-plugin need --backend llvm",
                ))
            }
            _ => Ok(command),
        }
    }

    pub(crate) fn common(&self) -> CommonOptions {
        match self {
            Self::Check(check) => check.common.clone(),
            Self::Fmt(_) | Self::Repl(_) | Self::New { .. } | Self::Lsp => CommonOptions::default(),

            Self::Run(RunArgs { codegen, .. })
            | Self::Build(BuildArgs { codegen, .. })
            | Self::Test(TestArgs { codegen, .. })
            | Self::RunTest(RunTestArgs { codegen, .. }) => codegen.common.clone(),
        }
    }
}

impl CodegenOptions {
    pub fn level_flag(&self) -> &'static str {
        match self.level {
            OptLevel::O0 => "-O0",
            OptLevel::O2 => "-O2",
        }
    }

    /// Returns the arguments that make `ny` run one test of `file` with these options. The caller
    /// appends the test name.
    pub fn build_run_test_args(&self, backend: Backend, file: &Path) -> Vec<OsString> {
        let flags = [
            Some(RUN_TEST_FLAG),
            Some(self.level_flag()),
            (backend == Backend::Vm).then_some("--backend=vm"),
            self.common.no_plugins.then_some("--no-plugins"),
            self.common.prefer_plugins.then_some("--prefer-plugins"),
        ];
        let preferred = self.common.prefer_plugin.iter().flat_map(|name| ["--prefer-plugin", name]);
        let arguments = flags.into_iter().flatten().chain(preferred).chain(["--"]);
        arguments.map(OsString::from).chain([file.into()]).collect()
    }
}

impl RunArgs {
    /// Moves `command_line` into `file` and `args`, without a `--` that directly follows the file.
    fn split_command_line(mut self) -> Self {
        if let [file, args @ ..] = &std::mem::take(&mut self.command_line)[..] {
            self.file = file.into();
            self.args = args.strip_prefix(&["--".into()]).unwrap_or(args).to_vec();
        }
        self
    }
}

/// Parses a command line such as `ny --backend llvm app.nyash`, which implies `run`.
fn parse_implied_run(name: &OsString, arguments: &[OsString]) -> Result<Command, CliError> {
    let command = parse_arguments([&[name.clone(), "run".into()], arguments].concat())?;
    if let Command::Run(run) = &command
        && let Some(file) = run.command_line.first()
        && COMMANDS.iter().any(|command| file == command)
        && !Path::new(file).is_file()
    {
        let file = file.display();
        return Err(CliError::usage(format!("options go after the command: `ny {file} OPTIONS`")));
    }
    Ok(command)
}

fn is_file_argument(argument: &OsString) -> bool {
    let is_option = argument != "-" && argument.as_encoded_bytes().starts_with(b"-");
    !is_option && !COMMANDS.iter().any(|command| argument == command)
}

/// Parses `ny FILE ARGS`.
fn parse_script_invocation(file: &Path, args: &[OsString]) -> Result<Command, CliError> {
    let argument = file.to_str().filter(|argument| argument.chars().all(char::is_alphabetic));
    if let Some(argument) = argument.filter(|_| !file.exists()) {
        let hint = match find_similar_name(argument, COMMANDS) {
            Some(command) => format!("did you mean `ny {command}`?"),
            None => "`ny --help` lists the commands".into(),
        };
        return Err(CliError::usage(format!(
            "`{argument}` is neither a command nor a file; {hint}"
        )));
    }
    Ok(Command::Run(RunArgs {
        command_line: [&[file.into()], args].concat(),
        ..RunArgs::default()
    }))
}
