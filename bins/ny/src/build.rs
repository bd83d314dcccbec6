//! `ny build`.

use std::path::{Path, PathBuf};

use ny_cli::{self as cli, CliError};

use crate::cli::BuildArgs;
use crate::native;
use crate::session::{LoadedModule, Session};

pub fn build_program(build: &BuildArgs, session: &mut Session) -> Result<(), CliError> {
    if build.dump_mir || build.dump_dot {
        return dump_mir(build, session);
    }
    let output_path = build.out.clone().map_or_else(|| derive_output_path(&build.file), Ok)?;
    let requested = nyfront::Options { value_names: build.codegen.remarks, ..Default::default() };
    let loaded = session.load_module(&build.file, requested)?;
    let others = build.codegen.native.link_plugin.iter().chain([&build.file]).map(PathBuf::as_path);
    cli::ensure_output_is_not_input(&output_path, loaded.sources.sources.paths().chain(others))?;
    if output_path.is_dir() {
        let directory = output_path.display();
        return Err(CliError::usage(format!(
            "`{directory}` is a directory; name the executable with -o"
        )));
    }
    session.emit_type_warnings(&loaded);
    native::write_executable(&loaded, &build.codegen, &output_path, session)
}

fn derive_output_path(file: &Path) -> Result<PathBuf, CliError> {
    match file.file_stem() {
        Some(stem) if stem != "-" => Ok(stem.into()),
        _ => Err(CliError::usage("name the executable with -o")),
    }
}

fn dump_mir(build: &BuildArgs, session: &mut Session) -> Result<(), CliError> {
    let requested = nyfront::Options { value_names: true, type_hints: true, ..Default::default() };
    let LoadedModule { module, sources, .. } = session.load_module(&build.file, requested)?;
    let text = |path: &str| {
        sources.sources.text(path).map(String::from).or_else(|| cli::read_source_text(path))
    };
    cli::write_stdout(if build.dump_dot {
        mir_schema::to_dot(&module, text)
    } else {
        mir_schema::to_text(&module, text)
    })
}
