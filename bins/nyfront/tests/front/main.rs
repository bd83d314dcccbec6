//! Tests of what the front end emits and reports. Run-time behaviour is tested in `tests/cases`.

mod command;
mod diagnostics;
mod file_system;
mod limits;
mod lowering;
mod modules;
mod name_index;
mod ownership;
mod preferred_plugins;
mod syntax;

use std::path::Path;

use mir_schema::Verified;
use mir_schema::mir::Op;
use nyfront::{Compilation, Options};

fn compile_source(source: &str, options: &Options) -> Compilation {
    nyfront::compile_text(Path::new("test.nyash"), source, options)
}

fn render_diagnostics(compilation: &Compilation) -> String {
    let rendered =
        compilation.diagnostics.iter().map(|one| one.render(&compilation.sources, false));
    rendered.collect::<Vec<_>>().join("\n\n")
}

fn verify_compilation(compilation: Compilation) -> Verified {
    assert!(!compilation.has_errors(), "{}", render_diagnostics(&compilation));
    mir_schema::verify_module(compilation.module.unwrap()).unwrap()
}

fn compile_module(source: &str) -> Verified {
    verify_compilation(compile_source(source, &Options { type_hints: true, ..Options::default() }))
}

fn iter_operations(module: &Verified) -> impl Iterator<Item = &Op> {
    let blocks = module.functions.iter().flat_map(|function| &function.blocks);
    blocks.flat_map(|block| &block.instructions).map(|instruction| &instruction.op)
}
