//! Compiles the inputs of the REPL.
//!
//! Each input yields a whole program with the declarations of all inputs so far, whose entry function
//! runs only the new input. The MIR name of each class and global is the same in all these programs.

mod file_snapshot;
mod names;
mod top_level_variables;

use std::path::Path;

use crate::collector::DiagnosticCollector;
use crate::declare::Program;
use crate::modules::{ModuleLoader, ModuleResolver, SourceReader, register_source};
use crate::source::SourceFile;
use crate::syntax::symbol::SymbolTable;
use crate::syntax::{self, Arena};
use crate::{Compilation, NameIndex, Options, lower, ownership, resolve};
use file_snapshot::FileSnapshot;
pub use names::VisibleNames;

struct Input {
    display_path: String,
    text: String,
    /// The index of the last input whose types and variables this one sees. It is set once a later
    /// declaration would make this input fail to compile.
    horizon: Option<usize>,
}

/// The inputs that have compiled.
pub struct InputCompiler {
    options: Options,
    inputs: Vec<Input>,
    files: FileSnapshot,
    names: VisibleNames,
}

impl InputCompiler {
    pub fn new(options: Options) -> Self {
        Self { options, inputs: Vec::new(), files: Default::default(), names: Default::default() }
    }

    /// Returns the names that the inputs and their imports declare.
    pub fn get_names(&self) -> &VisibleNames {
        &self.names
    }

    /// Compiles `text`, which messages call `display_path`, as the next input. If there is an error,
    /// it has no effect on later inputs. Otherwise the caller must run the module.
    pub fn compile_input(&mut self, display_path: String, text: String) -> Compilation {
        let files = self.files.clone();
        let horizons: Vec<_> = self.inputs.iter().map(|input| input.horizon).collect();
        self.inputs.push(Input { display_path, text, horizon: None });
        loop {
            let compilation = self.compile_inputs();
            if compilation.module.is_some() {
                return compilation;
            }
            if !self.limit_failing_inputs(&compilation) {
                self.inputs.pop();
                for (input, horizon) in self.inputs.iter_mut().zip(horizons) {
                    input.horizon = horizon;
                }
                self.files = files;
                return compilation;
            }
        }
    }

    /// Hides the last input from each earlier one in which `compilation` has an error. Returns `false`
    /// if it is already hidden from all of them.
    fn limit_failing_inputs(&mut self, compilation: &Compilation) -> bool {
        let errors = || compilation.diagnostics.iter().filter(|it| it.is_error());
        let (earlier_count, mut has_changed) = (self.inputs.len() - 1, false);
        for input in self.inputs[..earlier_count].iter_mut().filter(|it| it.horizon.is_none()) {
            if errors().flat_map(|it| &it.location).any(|it| it.file == input.display_path) {
                (input.horizon, has_changed) = (Some(earlier_count - 1), true);
            }
        }
        has_changed
    }

    fn compile_inputs(&mut self) -> Compilation {
        let (arena, mut diagnostics) = (Arena::new(), DiagnosticCollector::default());
        let mut symbols = SymbolTable::new(&arena);
        let resolver = ModuleResolver::new(SourceReader::new(&self.files), Path::new("<repl>"));
        let mut loader = ModuleLoader {
            symbols: &mut symbols,
            resolver: &resolver,
            diagnostics: &mut diagnostics,
        };
        let parse_input = |Input { display_path, text, .. }: &Input| {
            let source = register_source(display_path, text.clone(), loader.diagnostics);
            let mut module = loader.parse_module(display_path.clone(), source);
            module.ast.items = top_level_variables::convert_to_globals(module.ast.items, &arena);
            module
        };
        let modules = self.inputs.iter().map(parse_input).collect();
        let graph = loader.load_inputs(modules);
        let mut module = None;
        if let Some(inputs) = graph.inputs.as_ref().filter(|_| !diagnostics.has_errors()) {
            let options = &self.options;
            let mut program = Program::new(&graph, &symbols, options, &resolver, &mut diagnostics);
            for (&file, input) in inputs.files.iter().zip(&self.inputs) {
                let horizon = input.horizon.map_or(inputs.get_current(), |it| inputs.files[it]);
                program.scope.set_horizon(file, horizon);
            }
            let mut resolution = resolve::resolve_program(&program, options, &mut diagnostics);
            // The next input runs after any error.
            (resolution.has_handlers, resolution.has_handlers_in_setup) = (true, true);
            ownership::check_ownership(&program, &resolution, &mut diagnostics);
            let lowered = lower::lower_program(&program, &resolution, options, &mut diagnostics);
            if !diagnostics.has_errors() {
                self.names = VisibleNames::collect(&program, &resolution, &lowered);
                module = Some(lowered);
            }
        }
        let (mut diagnostics, sources) = diagnostics.finish();
        // A later input may read the name that looks misspelt.
        diagnostics.retain(|it| {
            it.lint.is_none_or(|lint| lint.is_default() && lint != ny_cli::Lint::MisspeltName)
        });
        let (tests, name_index) = (Vec::new(), NameIndex::default());
        Compilation {
            module,
            diagnostics,
            sources,
            tests,
            name_index,
            expression_statements: Vec::new(),
        }
    }
}

/// Returns `true` if the only syntax errors of `text` are due to its end, as in an unclosed block.
pub fn is_incomplete(text: &str) -> bool {
    let Ok(source) = SourceFile::new(String::new(), text.to_owned()) else { return false };
    let (arena, mut diagnostics) = (Arena::new(), DiagnosticCollector::default());
    syntax::parse_file(&source, &mut SymbolTable::new(&arena), &mut diagnostics);
    let is_unexpected_end = |message: &str| {
        message.ends_with("is never closed") || message.ends_with("found the end of the file")
    };
    diagnostics.has_errors()
        && (diagnostics.finish().0.iter())
            .all(|diagnostic| !diagnostic.is_error() || is_unexpected_end(&diagnostic.message))
}
