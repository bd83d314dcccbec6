//! Links objects into one relocatable object or an executable, using the system C compiler.
//!
//! Invariant: the tools write only to one temporary directory, so a failed or interrupted link
//! leaves no files behind.

use crate::error::CompileError;
use crate::options::Options;
use crate::plugin_archive::{PluginArchive, SymbolRename};
use crate::runtime_archive::extract_runtime_archive;
use crate::static_c_functions::generate_address_table;
use ny_cli::SignalSafeTempDir;
use ny_lir::Program;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The parts of Rust's standard library that only report a panic in the runtime, or run once. Their
/// symbols would add 45 KB to every executable.
const UNNAMED_MODULES: &[&str] = &[
    "addr2line",
    "backtrace",
    "gimli",
    "miniz_oxide",
    "panicking",
    "rustc_demangle",
    "once_lock",
    "postcard",
    "serde_core",
];

pub fn merge_objects(objects: &[Vec<u8>]) -> Result<Vec<u8>, CompileError> {
    let temp_dir = create_temp_dir()?;
    let object = run_linker(objects, &temp_dir, &[], ["-r", "-nostdlib"].map(OsStr::new))?;
    std::fs::read(object).map_err(|source| to_file_error(&temp_dir, source))
}

pub fn link_executable(
    program: &Program,
    objects: &[Vec<u8>],
    plugins: &[PluginArchive],
    options: &Options,
) -> Result<Vec<u8>, CompileError> {
    let mut libraries = vec![extract_runtime_archive()?];
    let temp_dir = create_temp_dir()?;
    for (index, plugin) in plugins.iter().enumerate() {
        libraries.push(localise_plugin_symbols(plugin, &temp_dir, index)?);
    }
    if let Some(source) = options.is_static.then(|| generate_address_table(program)).flatten() {
        libraries.insert(0, write_linker_input(&temp_dir, "c_functions.c", source.as_bytes())?);
    }
    let linkage = if options.is_static { "-static" } else { "-static-libgcc" };
    let flags = [linkage, "-Wl,--gc-sections,--as-needed"].map(OsStr::new).into_iter();
    let flags = flags.chain(options.link_args.iter().map(OsStr::new));
    let system_libraries = ["-lm", "-ldl", "-lpthread"].map(OsStr::new);
    let executable = run_linker(objects, &temp_dir, &libraries, flags.chain(system_libraries))?;
    let patterns = UNNAMED_MODULES.iter().map(|name| format!("--strip-symbol=_R*{name}*"));
    let mut objcopy = Command::new("objcopy");
    objcopy.args(["--wildcard", "--strip-symbol=GCC_except_table*"]).args(patterns);
    run_tool(objcopy.arg(&executable))?;
    std::fs::read(executable).map_err(|source| to_file_error(&temp_dir, source))
}

fn write_linker_input(
    temp_dir: &SignalSafeTempDir,
    file_name: &str,
    contents: &[u8],
) -> Result<PathBuf, CompileError> {
    let path = temp_dir.path().join(file_name);
    std::fs::write(&path, contents).map_err(|source| to_file_error(temp_dir, source))?;
    Ok(path)
}

fn to_file_error(temp_dir: &SignalSafeTempDir, source: io::Error) -> CompileError {
    CompileError::LinkerFile { directory: temp_dir.path().to_owned(), source }
}

/// Returns the path of the output.
fn run_linker<'a>(
    objects: &[Vec<u8>],
    temp_dir: &SignalSafeTempDir,
    libraries: &[PathBuf],
    flags: impl IntoIterator<Item = &'a OsStr>,
) -> Result<PathBuf, CompileError> {
    let output = temp_dir.path().join("out");
    let mut cc = create_cc_command(temp_dir, &output);
    for (index, object) in objects.iter().enumerate() {
        cc.arg(write_linker_input(temp_dir, &format!("part{index}.o"), object)?);
    }
    run_tool(cc.args(libraries).args(flags))?;
    Ok(output)
}

/// Links a plugin's archive into one object in which only the plugin ABI symbols are global. Its
/// other symbols, including a Rust plugin's copy of the standard library, then cannot collide.
fn localise_plugin_symbols(
    plugin: &PluginArchive,
    temp_dir: &SignalSafeTempDir,
    index: usize,
) -> Result<PathBuf, CompileError> {
    let object = temp_dir.path().join(format!("plugin{index}.o"));
    let (mut cc, mut objcopy) = (create_cc_command(temp_dir, &object), Command::new("objcopy"));
    cc.args(["-r", "-nostdlib", "-Wl,-d"]);
    // The final link would merge section groups by name, and so leave local symbols dangling.
    // Removing the group headers keeps their members. Gold lacks `--force-group-allocation`.
    objcopy.args(["-R", ".group"]);
    for typebox in &plugin.typebox_symbols {
        cc.args(["-u", typebox]);
        objcopy.args(["--keep-global-symbol", typebox]);
    }
    for SymbolRename { original_name, new_name } in plugin.symbol_renames() {
        cc.args(["-u", original_name]);
        objcopy.args([
            "--redefine-sym",
            &format!("{original_name}={new_name}"),
            "--keep-global-symbol",
            new_name,
        ]);
    }
    // The `./` prefix stops `cc` from parsing a path that starts with `-` or `@` as an option.
    run_tool(cc.arg(Path::new(".").join(&plugin.path)))?;
    // Embedded bitcode would keep the old symbol names, and its version may be unreadable by the
    // linker.
    run_tool(objcopy.args(["-R", ".llvmbc", "-R", ".llvmcmd"]).arg(&object))?;
    Ok(object)
}

fn create_cc_command(temp_dir: &SignalSafeTempDir, output: &Path) -> Command {
    let mut cc = Command::new("cc");
    cc.env("TMPDIR", temp_dir.path()).arg("-o").arg(output);
    // gcc locates its subprograms by searching the PATH for its own executable.
    if std::env::var_os("PATH").is_none() {
        cc.env("PATH", "/usr/bin:/bin");
    }
    cc
}

fn run_tool(command: &mut Command) -> Result<(), CompileError> {
    let output = command.stdin(Stdio::null()).output();
    let tool = command.get_program().display().to_string();
    Err(match output {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => {
            let stderr = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
            CompileError::ToolFailed { tool, status: output.status, stderr }
        }
        Err(source) if source.kind() == ErrorKind::NotFound => CompileError::ToolNotFound { tool },
        Err(source) => CompileError::ToolSpawn { tool, source },
    })
}

fn create_temp_dir() -> Result<SignalSafeTempDir, CompileError> {
    SignalSafeTempDir::new()
        .map_err(|error| CompileError::TemporaryDirectory(io::Error::other(error)))
}
