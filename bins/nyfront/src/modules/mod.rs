//! Reads and parses the root file and everything that it imports, each file once.

mod inputs;
mod manifest;
mod plugins;
mod reader;
mod resolver;
mod target;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use crate::collector::DiagnosticCollector;
use crate::diagnostic::Diagnostic;
use crate::source::{SourceFile, Span};
use crate::syntax::symbol::{Sym, SymbolTable, word};
use crate::syntax::{self, ast};
pub use inputs::InputFiles;
pub use reader::{SourceReader, register_source};
pub use resolver::ModuleResolver;

/// An index into [`ModuleGraph::files`], and into the `files` of the MIR module.
pub type FileId = usize;

pub const ROOT: FileId = 0;

pub struct ModuleGraph<'a> {
    pub files: Vec<SourceModule<'a>>,
    /// Depth-first postorder: each file follows its imports, except within a cycle. The root is
    /// last.
    pub load_order: Vec<FileId>,
    /// `Some` for the REPL. The root is then empty, and is first in `load_order`.
    pub inputs: Option<InputFiles>,
}

pub struct SourceModule<'a> {
    pub source: Arc<SourceFile>,
    pub ast: ast::File<'a>,
    pub imports: Vec<ResolvedImport>,
}

pub struct ResolvedImport {
    pub file: FileId,
    pub alias: Sym,
}

impl ModuleGraph<'_> {
    pub fn emit_diagnostic(
        &self,
        diagnostics: &mut DiagnosticCollector,
        file: FileId,
        span: Span,
        diagnostic: Diagnostic,
    ) {
        diagnostics.in_file(&self.files[file].source).add_diagnostic(span, diagnostic);
    }
}

pub struct ModuleLoader<'l, 'a> {
    pub symbols: &'l mut SymbolTable<'a>,
    pub resolver: &'l ModuleResolver<'l>,
    pub diagnostics: &'l mut DiagnosticCollector,
}

impl<'a> ModuleLoader<'_, 'a> {
    /// Parses `source`. An unreadable file, for which `source` is `None`, is treated as empty.
    pub fn parse_module(
        &mut self,
        display_path: String,
        source: Option<Arc<SourceFile>>,
    ) -> SourceModule<'a> {
        let source = source.unwrap_or_else(|| Arc::new(SourceFile::empty(display_path)));
        let ast = syntax::parse_file(&source, self.symbols, self.diagnostics);
        SourceModule { source, ast, imports: Vec::new() }
    }

    pub fn load_imports(&mut self, root: SourceModule<'a>) -> ModuleGraph<'a> {
        if root.ast.summary.imports.is_empty() {
            return ModuleGraph { files: vec![root], load_order: vec![ROOT], inputs: None };
        }
        let mut graph = ModuleGraph { files: vec![root], load_order: Vec::new(), inputs: None };
        let mut files_by_path = HashMap::from_iter([(self.resolver.root().to_owned(), ROOT)]);
        self.load_transitive_imports(&mut graph, &mut files_by_path, ROOT);
        graph
    }

    /// Loads the files that `start` imports at any depth and that are not in `files_by_path`. The
    /// imports of `start` are relative to the root's path.
    fn load_transitive_imports(
        &mut self,
        graph: &mut ModuleGraph<'a>,
        files_by_path: &mut HashMap<PathBuf, FileId>,
        start: FileId,
    ) {
        let root_path = self.resolver.root().to_owned();
        let mut aliases = HashMap::default();
        let mut stack: Vec<(FileId, PathBuf, usize)> = vec![(start, root_path, 0)];
        while let Some((file, path, next_import)) = stack.last_mut() {
            let file = *file;
            let Some(&import) = graph.files[file].ast.summary.imports.get(*next_import) else {
                graph.load_order.push(file);
                stack.pop();
                continue;
            };
            *next_import += 1;
            if import.target.sym == word::NYASHSTD {
                continue;
            }
            let target = self.symbols.text(import.target.sym);
            let resolved_path = match self.resolver.resolve_module(target, path, self.diagnostics) {
                Ok(resolved_path) => resolved_path,
                Err(error) => {
                    graph.emit_diagnostic(self.diagnostics, file, import.target.span, error);
                    continue;
                }
            };
            let imported =
                *files_by_path.entry(resolved_path).or_insert_with_key(|resolved_path| {
                    stack.push((graph.files.len(), resolved_path.clone(), 0));
                    graph.files.push(self.load_module(resolved_path));
                    graph.files.len() - 1
                });
            let alias = import.alias.unwrap_or_else(|| ast::Ident {
                sym: self.symbols.intern(target::get_default_alias(target)),
                span: import.target.span,
            });
            if *aliases.entry((file, alias.sym)).or_insert(imported) != imported {
                let text = self.symbols.text(alias.sym);
                let error = Diagnostic::error(format!("`{text}` already names another module"))
                    .help("rename one of them with `as`");
                graph.emit_diagnostic(self.diagnostics, file, alias.span, error);
            }
            graph.files[file].imports.push(ResolvedImport { file: imported, alias: alias.sym });
        }
    }

    fn load_module(&mut self, path: &Path) -> SourceModule<'a> {
        let reader = &self.resolver.reader;
        let display_path = reader.format_path(path);
        let source = reader.read_source(path, &display_path, self.diagnostics);
        self.parse_module(display_path, source)
    }
}
