//! Compiles Nyash source to MIR.
//!
//! The stages, in order: [`syntax`] parses one file, `modules` loads every imported file, `declare`
//! collects their declarations, `resolve` binds each name to its definition, `ownership` finds
//! reads after `move` and `release`, and `lower` emits code through `ssa`. The crate does not
//! depend on how MIR is optimised or run, and never loads a plugin. All file access goes through
//! [`FileSystem`].

mod builtins;
mod collector;
mod constant;
mod declare;
pub mod diagnostic;
mod file_system;
mod foreign_syntax_hints;
pub mod interactive;
mod lints;
mod lower;
mod modules;
mod operators;
mod options;
mod ownership;
mod resolve;
pub mod source;
mod ssa;
pub mod syntax;
mod warning_filter;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use mir_schema::Verified;
use mir_schema::mir::Module;
use ny_cli::format_input_name;

pub use collector::DiagnosticCollector;
use declare::Program;
pub use diagnostic::{Diagnostic, MessageFormat, Severity};
pub use file_system::{FileSystem, OsFileSystem};
pub use lower::TEST_PASSED_STATUS;
pub use modules::register_source;
use modules::{ModuleLoader, ModuleResolver, SourceReader};
pub use options::{Options, PluginMode};
pub use resolve::{NameIndex, NameLocation, Symbol, SymbolKind};
pub use source::{MAX_FILE_SIZE, Sources};
use source::{SourceFile, Span};
use syntax::Arena;
pub use syntax::MAX_NESTING;
use syntax::symbol::SymbolTable;
pub use warning_filter::filter_warnings;

pub struct Compilation {
    /// `None` with [`Options::parse_only`], or if there is an error and [`Options::lints`] is not set.
    pub module: Option<Module>,
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    pub sources: Sources,
    /// With [`Options::tests`], the names of the root file's tests in source order.
    pub tests: Vec<String>,
    /// Empty without [`Options::name_index`].
    pub name_index: NameIndex,
    /// The range of each expression statement, with the index of its file in the module.
    pub expression_statements: Vec<(usize, Span)>,
}

impl Compilation {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Compiles the file `root`, or standard input for `-`, with everything that it imports.
pub fn compile(root: &Path, options: &Options) -> Compilation {
    compile_with_file_system(&OsFileSystem, root, options)
}

/// Compiles the file `root`, and reads every source file and manifest from `file_system`.
pub fn compile_with_file_system(
    file_system: &dyn FileSystem,
    root: &Path,
    options: &Options,
) -> Compilation {
    let (reader, mut diagnostics) =
        (SourceReader::new(file_system), DiagnosticCollector::default());
    let source = reader.read_source(root, &format_input_name(root), &mut diagnostics);
    compile_root(reader, root, source, diagnostics, options)
}

/// Compiles `text` as if it were the content of the file `root`.
pub fn compile_text(root: &Path, text: &str, options: &Options) -> Compilation {
    let mut diagnostics = DiagnosticCollector::default();
    let source = register_source(&format_input_name(root), text.into(), &mut diagnostics);
    compile_root(SourceReader::new(&OsFileSystem), root, source, diagnostics, options)
}

/// The verifier rejected the output of the front end. This is a compiler bug, not a program error.
#[derive(Debug)]
pub struct InvalidMirError(pub mir_schema::Error);

impl fmt::Display for InvalidMirError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "nyfront emitted invalid MIR: {}", self.0)
    }
}

impl std::error::Error for InvalidMirError {}

impl From<InvalidMirError> for ny_cli::CliError {
    fn from(error: InvalidMirError) -> Self {
        Self::execution_failed(error)
    }
}

/// Verifies a module from [`compile`].
pub fn verify(module: Module) -> Result<Verified, InvalidMirError> {
    mir_schema::verify_module(module).map_err(InvalidMirError)
}

/// `source` is the content of `root`, or `None` if reading it failed.
fn compile_root(
    reader: SourceReader,
    root: &Path,
    source: Option<Arc<SourceFile>>,
    mut diagnostics: DiagnosticCollector,
    options: &Options,
) -> Compilation {
    let (mut tests, mut name_index) = (Vec::new(), NameIndex::default());
    let (mut expression_statements, file_system, root_path) =
        (Vec::new(), reader.file_system, root);
    let arena = Arena::new();
    let (mut symbols, resolver) = (SymbolTable::new(&arena), ModuleResolver::new(reader, root));
    let mut loader =
        ModuleLoader { symbols: &mut symbols, resolver: &resolver, diagnostics: &mut diagnostics };
    let root = loader.parse_module(format_input_name(root), source);
    let graph = (!options.parse_only).then(|| loader.load_imports(root));
    // `Error` nodes hide declarations, so after a syntax error the later stages report spurious ones.
    let (has_syntax_errors, mut discarded) =
        (diagnostics.has_errors(), DiagnosticCollector::default());
    let module = graph.filter(|_| options.lints || !has_syntax_errors).map(|graph| {
        let diagnostics = if has_syntax_errors { &mut discarded } else { &mut diagnostics };
        let program = Program::new(&graph, &symbols, options, &resolver, diagnostics);
        let mut resolution = resolve::resolve_program(&program, options, diagnostics);
        expression_statements = std::mem::take(&mut resolution.expression_statements);
        lints::check_box_declarations(&program, diagnostics);
        ownership::check_ownership(&program, &resolution, diagnostics);
        if options.name_index {
            name_index = NameIndex::new(&program, &resolution);
        }
        if options.tests {
            let functions = lower::find_test_functions(&program);
            tests.extend(functions.map(|test| symbols.text(test.ast.name.sym).to_owned()));
        }
        lower::lower_program(&program, &resolution, options, diagnostics)
    });
    let module = module.filter(|_| options.lints || !diagnostics.has_errors());
    let (mut diagnostics, sources) = diagnostics.finish();
    filter_warnings(file_system, root_path, &sources, options.lints, &mut diagnostics);
    Compilation { module, diagnostics, sources, tests, name_index, expression_statements }
}
