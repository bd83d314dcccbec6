//! Collects the declarations of all files into one [`Program`], before any code is lowered.

mod boxes;
mod layout;
mod lookup;
mod native_parents;
mod plugins;
mod type_names;

use foldhash::{HashMap, HashSet};
use mir_schema::mir::{self, PluginBox};
use mir_schema::{Interner, MAX_VARIANT_ARITY, Name as MirName};

use crate::collector::DiagnosticCollector;
use crate::diagnostic::{Diagnostic, Lint};
use crate::modules::{FileId, ModuleGraph, ModuleResolver, ROOT};
use crate::options::Options;
use crate::source::Span;
use crate::syntax::ast::{self, BoxKind, Ident, ItemKind};
use crate::syntax::symbol::{Sym, SymbolTable, word};
use crate::{builtins, constant};
pub use boxes::{BoxInfo, MethodBody, PropertyInfo};
use lookup::GlobalScope;
pub use lookup::{
    AssignedGlobals, BoxId, Definition, EnumId, FunctionId, Item, LookupContext, OPTION, RESULT,
};
pub use native_parents::TO_STRING_METHODS;

pub struct FunctionInfo<'a> {
    pub mir_name: MirName,
    pub file: FileId,
    pub ast: &'a ast::Function<'a>,
}

impl FunctionInfo<'_> {
    /// Returns `true` if the function can be the entry point.
    pub fn is_main(&self) -> bool {
        self.file == ROOT && self.ast.name.sym == word::MAIN && self.ast.arity() <= 1
    }
}

pub struct RecordInfo<'a> {
    pub mir_name: MirName,
    pub file: FileId,
    pub ast: ast::RecordDecl<'a>,
}

pub struct EnumInfo<'a> {
    pub mir_name: MirName,
    /// `None` for the predefined enums.
    pub file: Option<FileId>,
    pub ast: ast::EnumDecl<'a>,
}

pub struct Program<'p, 'a> {
    pub module_graph: &'p ModuleGraph<'a>,
    pub symbols: &'p SymbolTable<'a>,
    /// Interns the names of the MIR module, which takes ownership of it.
    pub interner: Interner,
    pub scope: GlobalScope,
    pub boxes: Vec<BoxInfo<'a>>,
    pub functions: Vec<FunctionInfo<'a>>,
    pub records: Vec<RecordInfo<'a>>,
    pub enums: Vec<EnumInfo<'a>>,
    pub tables: Vec<mir::Table>,
    pub globals: Vec<MirName>,
    pub plugins: Vec<PluginBox>,
    /// The index of each variant, by enum and name.
    pub variants: HashMap<(EnumId, Sym), usize>,
    pub enums_by_variant: HashMap<Sym, Vec<EnumId>>,
    declared_items: HashMap<(FileId, Sym), (Span, Item)>,
    name_use_counts: HashMap<String, u32>,
}

impl<'p, 'a> Program<'p, 'a> {
    pub fn new(
        graph: &'p ModuleGraph<'a>,
        symbols: &'p SymbolTable<'a>,
        options: &Options,
        resolver: &ModuleResolver,
        diagnostics: &mut DiagnosticCollector,
    ) -> Self {
        let mut program = Self {
            module_graph: graph,
            symbols,
            interner: Interner::new(),
            scope: GlobalScope::new(graph),
            boxes: Vec::new(),
            functions: Vec::new(),
            records: Vec::new(),
            enums: Vec::new(),
            tables: Vec::new(),
            globals: Vec::new(),
            plugins: Vec::new(),
            variants: HashMap::default(),
            enums_by_variant: HashMap::default(),
            declared_items: HashMap::default(),
            name_use_counts: HashMap::default(),
        };
        program.predefine_enum(word::OPTION, [(word::NONE_VARIANT, 0), (word::SOME_VARIANT, 1)]);
        program.predefine_enum(word::RESULT, [(word::OK_VARIANT, 1), (word::ERR_VARIANT, 1)]);
        for file in 0..graph.files.len() {
            program.declare_items(file, diagnostics);
            program.declare_functions(file, diagnostics);
        }
        program.declare_aliases();
        program.discover_plugins(options, resolver, diagnostics);
        program.attach_extensions(diagnostics);
        program.rename_shared_types();
        program.complete_boxes(diagnostics);
        program
    }

    pub fn get_symbol_text(&self, sym: Sym) -> &'a str {
        self.symbols.text(sym)
    }

    /// Returns the nearest declared item called `name`. Ignores globals that assignments define.
    pub fn find_item(&self, from: FileId, name: Sym) -> Option<Item> {
        self.resolve_name(from, name, LookupContext::Type)?.as_item()
    }

    /// Returns the item that `file` itself declares as `name`, excluding import aliases.
    pub fn find_declared_item(&self, file: FileId, name: Sym) -> Option<Item> {
        self.declared_items.get(&(file, name)).map(|&(_, item)| item)
    }

    /// Returns each item with its file and name, in unspecified order.
    pub fn iter_declared_items(&self) -> impl Iterator<Item = (FileId, Ident, Item)> {
        let items = self.declared_items.iter();
        items.map(|(&(file, sym), &(span, item))| (file, Ident { sym, span }, item))
    }

    /// Resolves `qualifier.name`, if in `context` the `qualifier` resolves to a module.
    pub fn find_qualified_item(
        &self,
        from: FileId,
        qualifier: Sym,
        name: Sym,
        context: LookupContext,
    ) -> Option<Item> {
        match self.resolve_name(from, qualifier, context)? {
            Definition::Module(file) => self.find_declared_item(file, name),
            Definition::Item(_) | Definition::Function(_) => None,
        }
    }

    /// Returns the function that `file` itself declares as `name`, with `arity` if there is one.
    pub fn find_declared_function(
        &self,
        file: FileId,
        name: Sym,
        arity: Option<usize>,
    ) -> Option<FunctionId> {
        let mut overloads = self.scope.functions.get_all(name);
        let found = overloads.find(|&(id, actual)| {
            self.functions[id].file == file && arity.is_none_or(|expected| expected == actual)
        });
        found.map(|(id, _)| id)
    }

    /// Returns the static boxes that have a set-up, in the order in which they are set up.
    pub fn list_static_boxes_with_setup(&self) -> Vec<BoxId> {
        let needs_setup =
            |&id: &BoxId| self.boxes[id].kind == BoxKind::Static && self.boxes[id].setup.is_some();
        let mut boxes: Vec<BoxId> = (0..self.boxes.len()).filter(needs_setup).collect();
        boxes.sort_by_key(|&id| self.scope.get_load_position(self.boxes[id].file));
        boxes
    }

    /// Returns the field of the global `name` if `file` is an input of the REPL. All inputs share it.
    pub fn find_input_global_field(&self, file: FileId, name: Sym) -> Option<MirName> {
        let intern_field =
            || self.interner.intern(&format!("{}#input", self.get_symbol_text(name)));
        self.module_graph.is_input(file).then(intern_field)
    }

    /// Returns an unused MIR name: `spelling`, or else `spelling#N`.
    fn make_unique_name(&mut self, spelling: &str) -> MirName {
        let count = self.name_use_counts.entry(spelling.to_owned()).or_default();
        *count += 1;
        if *count == 1 {
            self.interner.intern(spelling)
        } else {
            self.interner.intern(&format!("{spelling}#{count}"))
        }
    }

    /// As `make_unique_name`, but never returns the name of a built-in box, because literals refer
    /// to it.
    fn make_unique_type_name(&mut self, name: Sym) -> MirName {
        let text = self.get_symbol_text(name);
        if builtins::is_type(text) {
            self.name_use_counts.entry(text.to_owned()).or_insert(1);
        }
        self.make_unique_name(text)
    }

    /// Declares `Option` or `Result`. Each of `variants` is a name and an arity of 0 or 1.
    fn predefine_enum(&mut self, name: Sym, variants: [(Sym, usize); 2]) {
        let (arena, ident) = (self.symbols.arena, |sym| Ident { sym, span: Span::default() });
        let payload_types = &*arena.alloc([ast::Type::from_name(ident(word::UNDERSCORE))]);
        let variants = arena.alloc(variants.map(|(sym, arity)| ast::Variant {
            name: ident(sym),
            payload: ast::VariantPayload::Positional(&payload_types[..arity]),
        }));
        self.add_enum(None, ast::EnumDecl { name: ident(name), type_parameters: None, variants });
    }

    fn add_enum(&mut self, file: Option<FileId>, ast: ast::EnumDecl<'a>) -> EnumId {
        let (id, spelling) = (self.enums.len(), self.get_symbol_text(ast.name.sym));
        for (index, variant) in ast.variants.iter().enumerate() {
            self.variants.insert((id, variant.name.sym), index);
            self.enums_by_variant.entry(variant.name.sym).or_default().push(id);
        }
        let mir_name = if file.is_some() {
            self.make_unique_type_name(ast.name.sym)
        } else {
            self.make_unique_name(spelling)
        };
        self.enums.push(EnumInfo { mir_name, file, ast });
        id
    }

    fn declare_item(&mut self, file: FileId, name: Ident, item: Item) {
        self.declared_items.insert((file, name.sym), (name.span, item));
        self.scope.items.insert(name.sym, file, item);
    }

    fn declare_items(&mut self, file: FileId, diagnostics: &mut DiagnosticCollector) {
        let declarations = collect_declarations(&self.module_graph.files[file].ast);
        let mut effective_declarations: HashMap<Sym, Vec<usize>> = HashMap::default();
        for (index, &(name, declaration)) in declarations.iter().enumerate() {
            let parts = effective_declarations.entry(name.sym).or_default();
            if parts.last().is_some_and(|&last| !declarations[last].1.can_merge_with(declaration)) {
                self.warn_duplicate(file, name, diagnostics);
                parts.clear();
            }
            parts.push(index);
        }
        for (index, &(name, declaration)) in declarations.iter().enumerate() {
            let parts = &effective_declarations[&name.sym];
            if parts[0] != index {
                continue;
            }
            let item = match declaration {
                Declaration::Box(first) => {
                    let id = self.add_box(file, name, first.kind);
                    for &part in parts {
                        if let Declaration::Box(part) = declarations[part].1 {
                            self.boxes[id].merge_declaration(part);
                        }
                    }
                    Item::Box(id)
                }
                Declaration::Record(ast) => {
                    self.reject_duplicate_names(
                        file,
                        ast.fields.iter().map(|field| field.name),
                        diagnostics,
                    );
                    let mir_name = self.make_unique_type_name(name.sym);
                    self.records.push(RecordInfo { mir_name, file, ast: *ast });
                    Item::Record(self.records.len() - 1)
                }
                Declaration::Enum(ast) => {
                    self.reject_duplicate_names(
                        file,
                        ast.variants.iter().map(|variant| variant.name),
                        diagnostics,
                    );
                    ast.variants.iter().for_each(|it| self.check_variant(file, it, diagnostics));
                    Item::Enum(self.add_enum(Some(file), *ast))
                }
                Declaration::Table(ast) => {
                    let values = constant::evaluate_table(
                        ast,
                        self.symbols,
                        diagnostics.in_file(&self.module_graph.files[file].source),
                    );
                    let symbol = self.make_unique_name(self.get_symbol_text(name.sym));
                    self.tables.push(mir::Table { symbol, values });
                    Item::Table(self.tables.len() - 1)
                }
                Declaration::Brand => Item::Brand,
                Declaration::Global => {
                    let field = self
                        .find_input_global_field(file, name.sym)
                        .unwrap_or_else(|| self.make_unique_name(self.get_symbol_text(name.sym)));
                    self.globals.push(field);
                    Item::Global(field)
                }
            };
            self.declare_item(file, name, item);
        }
    }

    fn declare_functions(&mut self, file: FileId, diagnostics: &mut DiagnosticCollector) {
        let mut functions = Vec::new();
        for item in self.module_graph.files[file].ast.items {
            match item.kind {
                ItemKind::Function(function) => functions.push((file, function)),
                ItemKind::Extern(block) => {
                    functions.extend(block.functions.iter().map(|it| (file, &it.function)));
                }
                _ => {}
            }
        }
        for (_, ast) in self.remove_redeclared_functions(functions, diagnostics) {
            let mir_name = self.make_unique_name(&format!(
                "{}/{}",
                self.get_symbol_text(ast.name.sym),
                ast.arity()
            ));
            self.scope.functions.insert(ast.name.sym, file, (self.functions.len(), ast.arity()));
            self.functions.push(FunctionInfo { mir_name, file, ast });
        }
    }

    fn remove_redeclared_functions(
        &self,
        mut functions: Vec<(FileId, &'a ast::Function<'a>)>,
        diagnostics: &mut DiagnosticCollector,
    ) -> Vec<(FileId, &'a ast::Function<'a>)> {
        let signature = |function: &ast::Function| (function.name.sym, function.arity());
        let mut last = HashMap::with_capacity_and_hasher(functions.len(), Default::default());
        for &(file, function) in &functions {
            if last.insert(signature(function), function).is_some() {
                self.warn_duplicate(file, function.name, diagnostics);
            }
        }
        functions.retain(|&(_, function)| std::ptr::eq(last[&signature(function)], function));
        functions
    }

    fn declare_aliases(&mut self) {
        let mut default_boxes = vec![None; self.module_graph.files.len()];
        let is_library =
            |info: &BoxInfo| info.kind == BoxKind::Static && info.name.sym != word::MAIN_BOX;
        for (id, info) in self.boxes.iter().enumerate() {
            let default_box = default_boxes[info.file].get_or_insert(id);
            if is_library(info) && !is_library(&self.boxes[*default_box]) {
                *default_box = id;
            }
        }
        for (file, module) in self.module_graph.files.iter().enumerate() {
            for import in &module.imports {
                self.scope.modules.insert(import.alias, file, import.file);
                let named = self.find_declared_item(import.file, import.alias);
                let item = named.or(default_boxes[import.file].map(Item::Box));
                if let Some(item) =
                    item.filter(|_| self.find_declared_item(file, import.alias).is_none())
                {
                    self.scope.items.insert(import.alias, file, item);
                }
            }
        }
    }

    fn warn_duplicate(&self, file: FileId, name: Ident, diagnostics: &mut DiagnosticCollector) {
        let message = format!(
            "`{}` is declared again; the last declaration wins",
            self.get_symbol_text(name.sym)
        );
        self.module_graph.emit_diagnostic(
            diagnostics,
            file,
            name.span,
            Diagnostic::warning(Lint::DuplicateDeclaration, message),
        );
    }

    fn check_variant(
        &self,
        file: FileId,
        variant: &ast::Variant,
        diagnostics: &mut DiagnosticCollector,
    ) {
        self.reject_duplicate_names(
            file,
            variant.fields().iter().map(|field| field.name),
            diagnostics,
        );
        if variant.arity() > MAX_VARIANT_ARITY as usize {
            let message = format!("a variant can carry at most {MAX_VARIANT_ARITY} values");
            self.module_graph.emit_diagnostic(
                diagnostics,
                file,
                variant.name.span,
                Diagnostic::error(message),
            );
        }
    }

    fn reject_duplicate_names(
        &self,
        file: FileId,
        names: impl Iterator<Item = Ident>,
        diagnostics: &mut DiagnosticCollector,
    ) {
        let mut seen = HashSet::default();
        for name in names.filter(|name| !seen.insert(name.sym)) {
            let error = Diagnostic::error(format!(
                "`{}` is declared twice",
                self.get_symbol_text(name.sym)
            ));
            self.module_graph.emit_diagnostic(diagnostics, file, name.span, error);
        }
    }
}

#[derive(Clone, Copy)]
enum Declaration<'a> {
    Box(&'a ast::BoxDecl<'a>),
    Record(&'a ast::RecordDecl<'a>),
    Enum(&'a ast::EnumDecl<'a>),
    Table(&'a ast::TableDecl<'a>),
    Brand,
    Global,
}

impl Declaration<'_> {
    fn can_merge_with(self, later: Self) -> bool {
        match (self, later) {
            (Self::Box(a), Self::Box(b)) => a.kind == BoxKind::Static && b.kind == BoxKind::Static,
            (Self::Global, Self::Global) => true,
            _ => false,
        }
    }
}

/// Returns the declarations of `file` that define an [`Item`], in source order.
fn collect_declarations<'a>(file: &ast::File<'a>) -> Vec<(Ident, Declaration<'a>)> {
    let declarations = file.items.iter().filter_map(|item| match item.kind {
        ItemKind::Box(decl) => Some((decl.name, Declaration::Box(decl))),
        ItemKind::Record(decl) => Some((decl.name, Declaration::Record(decl))),
        ItemKind::Enum(decl) => Some((decl.name, Declaration::Enum(decl))),
        ItemKind::Table(decl) => Some((decl.name, Declaration::Table(decl))),
        ItemKind::Brand(decl) => Some((decl.name, Declaration::Brand)),
        ItemKind::Global(name, _) => Some((name, Declaration::Global)),
        ItemKind::Rune(_)
        | ItemKind::Function(_)
        | ItemKind::Extension(..)
        | ItemKind::Extern(_)
        | ItemKind::TypeAlias(_)
        | ItemKind::Stmt(_)
        | ItemKind::Error => None,
    });
    declarations.collect()
}
