//! Lowers the syntax tree to MIR, in one traversal. The meaning of each name comes from
//! [`Resolution`].

mod annotation_types;
mod annotations;
mod c_functions;
mod call;
mod construct;
mod contracts;
mod control;
mod emit;
mod entry;
mod exits;
mod expr;
mod inheritance;
mod interactive;
mod interpolation;
mod invariants;
mod keyed_loop;
mod lifetimes;
mod local_functions;
mod members;
mod names;
mod ownership;
mod pattern;
mod records;
mod scope;
mod startup;
mod stmt;
mod tasks;
mod variants;

use foldhash::{HashMap, HashSet};
use mir_schema::Name as MirName;
use mir_schema::mir::{self, ValueId};

use crate::collector::{DiagnosticCollector, DiagnosticPriority};
use crate::declare::{BoxId, MethodBody, Program, RESULT};
use crate::diagnostic::Diagnostic;
use crate::modules::{FileId, ROOT};
use crate::options::Options;
use crate::resolve::{LazyGlobal, LocalId, Resolution};
use crate::source::{SourceFile, Span};
use crate::ssa::type_hints::TypeHintAnnotator;
use crate::ssa::{SsaBuilder, Variable};
use crate::syntax::ast::{self, FunctionBody, Ident, Parameter, Stmt, StmtKind};
use crate::syntax::symbol::{Sym, word};
pub use entry::{TEST_PASSED_STATUS, find_test_functions};

const ENTRY_FUNCTION_NAME: &str = "main";

pub fn lower_program<'a>(
    program: &Program<'_, 'a>,
    resolution: &Resolution<'a>,
    options: &Options,
    diagnostics: &mut DiagnosticCollector,
) -> mir::Module {
    let mut lowerer = Lowerer::new(program, resolution, options, diagnostics);
    match &program.module_graph.inputs {
        Some(inputs) => lowerer.lower_input_entry(inputs.get_current()),
        None => lowerer.lower_entry(),
    }
    lowerer.define_global_initializers();
    let extern_declarations = lowerer.collect_extern_declarations();
    for function in &program.functions {
        lowerer.file = function.file;
        let header = FunctionHeader::for_declared(
            function.mir_name,
            lowerer.mir_name(function.ast.name.sym),
            function.ast,
        );
        let position = (function.file, function.ast.name.span);
        if let Some(&declaration) = extern_declarations.get(&position) {
            lowerer.lower_c_function(header, function, declaration);
            continue;
        }
        lowerer.define_function(header, |this| {
            this.record_main_call(function);
            this.lower_function_body(function.ast, false);
        });
    }
    for id in 0..program.boxes.len() {
        lowerer.lower_box_members(id);
    }
    for id in 0..program.records.len() {
        lowerer.lower_record_defaults(id);
        lowerer.lower_record_invariants(id);
    }
    lowerer.into_module()
}

struct Lowerer<'l, 'a> {
    program: &'l Program<'l, 'a>,
    resolution: &'l Resolution<'a>,
    options: &'l Options,
    diagnostics: &'l mut DiagnosticCollector,
    features: ProgramFeatures,
    file: FileId,
    /// The box whose member is being lowered.
    current_box: Option<BoxId>,
    function: FunctionState<'a>,
    /// The number of closures that enclose the current code.
    closure_depth: usize,
    /// The number of `cleanup` and `fini` blocks that enclose the current code.
    cleanup_depth: usize,
    locals: scope::Locals,
    /// The globals that generated code declares, in order and as a set.
    hidden_globals: (Vec<MirName>, HashSet<MirName>),
    /// The lazy globals, by the position of their names.
    lazy_globals: HashMap<(FileId, Span), &'l LazyGlobal<'a>>,
    /// The boxes whose uses check whether their set-up has failed.
    guarded_setups: HashSet<BoxId>,
    checked_types: annotation_types::CheckedTypes<'a>,
    /// The check of each annotated local that is assigned after its declaration.
    local_checks: HashMap<LocalId, annotations::TypeCheck>,
    /// `None` until a contract clause is lowered.
    implicit_calls: Option<contracts::ImplicitCalls>,
    invariants: invariants::Invariants,
    used_enums: Vec<bool>,
    /// For the REPL, the number of names that have been generated for each source position.
    generated_name_counts: HashMap<(FileId, u32), usize>,
    mir_names: Vec<Option<MirName>>,
    annotator: Option<TypeHintAnnotator>,
    builder_pool: Vec<SsaBuilder>,
    cell_boxes: Vec<mir::BoxDecl>,
    c_functions: Vec<mir::CFunction>,
    functions: Vec<mir::Function>,
}

/// Whole-program properties that affect the lowering of every function.
struct ProgramFeatures {
    /// A weak reference, a plugin or the peer of a connection can observe when a box is freed.
    observes_lifetimes: bool,
    calls_fini: bool,
    redefines_is: bool,
    redefines_as: bool,
    uses_nyashstd: bool,
    uses_channels: bool,
    starts_tasks: bool,
}

impl ProgramFeatures {
    fn detect(program: &Program) -> Self {
        let files = || program.module_graph.files.iter().map(|module| &module.ast.summary);
        let defines = |name| program.boxes.iter().any(|info| info.methods.contains_key(&(name, 1)));
        Self {
            observes_lifetimes: !program.plugins.is_empty()
                || files().any(|file| file.mentions_weak || file.opens_connections),
            starts_tasks: files().any(|file| file.starts_tasks),
            calls_fini: files().any(|file| file.method_calls.contains(&(word::FINI, 0)))
                || program.boxes.iter().flat_map(|info| &info.own_methods).any(|method| {
                    matches!(method.body, MethodBody::Delegated { method: word::FINI, .. })
                }),
            uses_channels: program.module_graph.files.iter().enumerate().any(|(file, module)| {
                module.ast.summary.instantiated_boxes.contains(&word::CHANNEL)
                    && program.find_item(file, word::CHANNEL).is_none()
            }),
            redefines_is: defines(word::IS),
            redefines_as: defines(word::AS),
            uses_nyashstd: files()
                .flat_map(|file| &file.imports)
                .any(|import| import.target.sym == word::NYASHSTD),
        }
    }
}

#[derive(Default)]
struct FunctionState<'a> {
    ssa: SsaBuilder,
    /// The name that stack traces display.
    display_name: Option<MirName>,
    is_top_level: bool,
    /// The index of each captured local, with the value that represents it in this function.
    captures: Vec<(usize, ValueId)>,
    capture_values: HashMap<usize, ValueId>,
    scopes: Vec<scope::Scope>,
    /// The locals and the temporaries that must stay alive. See `lifetimes`.
    live_locals: Vec<Variable>,
    temporaries: Vec<Variable>,
    /// Variables that held temporaries of this statement on a mutually exclusive path.
    reusable_temporaries: Vec<Variable>,
    statement_start: Option<crate::ssa::BlockOrderIndex>,
    cleanup_stack: exits::CleanupStack<'a>,
    result_check: Option<annotations::ResultCheck>,
}

#[derive(Clone, Copy)]
struct FunctionHeader<'a> {
    name: MirName,
    display_name: Option<MirName>,
    span: Option<Span>,
    /// The first parameter is `me`.
    has_receiver: bool,
    params: &'a [Parameter<'a>],
}

impl<'a> FunctionHeader<'a> {
    fn for_generated(name: MirName) -> Self {
        Self { name, display_name: None, span: None, has_receiver: true, params: &[] }
    }

    fn for_declared(name: MirName, display_name: MirName, ast: &ast::Function<'a>) -> Self {
        let (display_name, span) = (Some(display_name), Some(ast.name.span));
        Self { name, display_name, span, has_receiver: false, params: ast.signature.parameters }
    }
}

impl<'l, 'a> Lowerer<'l, 'a> {
    fn new(
        program: &'l Program<'l, 'a>,
        resolution: &'l Resolution<'a>,
        options: &'l Options,
        diagnostics: &'l mut DiagnosticCollector,
    ) -> Self {
        let boxes = program.boxes.iter().map(|info| info.mir_name);
        let declared = boxes.chain(program.records.iter().map(|record| record.mir_name));
        let plugins = program.plugins.iter().map(|plugin| plugin.name);
        Self {
            program,
            resolution,
            options,
            diagnostics,
            features: ProgramFeatures::detect(program),
            file: ROOT,
            current_box: None,
            function: FunctionState::default(),
            closure_depth: 0,
            cleanup_depth: 0,
            locals: scope::Locals::new(resolution.locals.len()),
            hidden_globals: Default::default(),
            lazy_globals: (resolution.lazy_globals.iter())
                .map(|global| ((global.file, global.name.span), global))
                .collect(),
            guarded_setups: HashSet::default(),
            checked_types: annotation_types::CheckedTypes::new(program),
            local_checks: HashMap::default(),
            implicit_calls: None,
            invariants: invariants::Invariants::new(program),
            used_enums: program.enums.iter().map(|info| info.file.is_some()).collect(),
            generated_name_counts: HashMap::default(),
            mir_names: vec![None; program.symbols.count()],
            annotator: options
                .type_hints
                .then(|| TypeHintAnnotator::new(program.interner.clone(), declared, plugins)),
            builder_pool: Vec::new(),
            cell_boxes: Vec::new(),
            c_functions: Vec::new(),
            functions: Vec::new(),
        }
    }

    /// Adds a function whose code `body` emits. Returns the indices of the locals that it captures.
    fn define_function(
        &mut self,
        header: FunctionHeader,
        body: impl FnOnce(&mut Self),
    ) -> Vec<usize> {
        let mut function = mir::Function {
            name: header.name,
            display_name: header.display_name,
            pos: header.span.and_then(|span| self.get_source_position(span)),
            captures: Vec::new(),
            params: Vec::with_capacity(header.params.len() + 1),
            blocks: Vec::new(),
            value_names: Vec::new(),
        };
        // Reserving the slot orders the function before its closures, and makes their numbered
        // names unique.
        let index = self.functions.len();
        self.functions.push(function.clone());
        let ssa = self.builder_pool.pop().unwrap_or_default();
        let state = FunctionState { ssa, display_name: header.display_name, ..Default::default() };
        let outer = Box::new(std::mem::replace(&mut self.function, state));
        self.function.ssa.start_function();
        self.with_scope(|this| {
            let span = header.span.unwrap_or_default();
            let receiver = header.has_receiver.then_some(Ident { sym: word::ME, span });
            for name in receiver.into_iter().chain(header.params.iter().map(|it| it.name)) {
                let value = this.function.ssa.create_value();
                function.params.push(value);
                this.declare_local(name, value);
            }
            body(this);
        });
        self.function.ssa.ret(None);
        self.move_variables_to_frames();

        let FunctionState { mut ssa, captures, .. } = std::mem::replace(&mut self.function, *outer);
        function.captures = captures.iter().map(|&(_, value)| value).collect();
        let value_count = ssa.finish_function(&mut function);
        if let Some(annotator) = &mut self.annotator {
            annotator.annotate_function(&mut function, value_count);
        }
        self.builder_pool.push(ssa);
        self.functions[index] = function;
        captures.into_iter().map(|(local, _)| local).collect()
    }

    /// Adds a function with `arity` unnamed parameters. `call` receives them and returns the result.
    fn define_forwarding_function(
        &mut self,
        header: FunctionHeader,
        arity: usize,
        call: impl FnOnce(&mut Self, Vec<ValueId>) -> ValueId,
    ) {
        let name = Ident { sym: word::UNDERSCORE, span: Span::default() };
        let params = vec![Parameter { mode: None, name, declared_type: None }; arity];
        self.define_function(FunctionHeader { params: &params, ..header }, |this| {
            let count = this.locals.count();
            let args = (count - arity..count).map(|local| this.read_local(local)).collect();
            let result = call(this, args);
            this.emit_return(Some(result));
        });
    }

    fn lower_function_body(&mut self, ast: &ast::Function<'a>, returns_last_value: bool) {
        ast.prefetch_body();
        let returns_last_value = returns_last_value
            && !ast.signature.return_type.is_some_and(|annotation| self.is_void_type(annotation));
        self.emit_interrupt_check(ast.name.span, interactive::CALL_INTERRUPT_CHECK);
        self.emit_signature_checks(ast);
        self.with_contracts(ast, |this| this.lower_function_statements(ast, returns_last_value));
    }

    fn lower_function_statements(&mut self, ast: &ast::Function<'a>, returns_last_value: bool) {
        let result = returns_last_value.then(|| self.function.ssa.create_variable());
        let statements = match ast.body {
            FunctionBody::Block(block) => block.statements,
            FunctionBody::Expr(value) => {
                &[Stmt { kind: StmtKind::Expr(value), span: value.span, range: value.range }]
            }
        };
        match ast.handlers {
            Some(handlers) => self.with_scope(|this| {
                let body = match ast.body {
                    FunctionBody::Block(_) => exits::TryBody::Statements(statements),
                    FunctionBody::Expr(_) => exits::TryBody::Expression(&statements[0]),
                };
                this.with_temporaries(|this| this.lower_try(body, handlers, result));
            }),
            None => self.lower_statements(statements, result),
        }
        if let Some(result) = result {
            let value = self.function.ssa.read_variable(result);
            self.emit_return(Some(value));
        }
    }

    fn make_closure_header(&mut self, ast: &ast::Function<'a>) -> FunctionHeader<'a> {
        let closure_name = self.get_symbol_text(ast.name.sym);
        let function = self.intern_generated_name("", ast.name, self.functions.len());
        let display_name = match self.function.display_name {
            Some(outer) if !self.function.is_top_level => {
                self.intern(&format!("{}.{closure_name}", self.program.interner.resolve(outer)))
            }
            _ => self.mir_name(ast.name.sym),
        };
        FunctionHeader::for_declared(function, display_name, ast)
    }

    fn lower_closure(&mut self, ast: &ast::Function<'a>, returns_last_value: bool) -> ValueId {
        let (function, captures) =
            self.define_closure(ast, |this| this.lower_function_body(ast, returns_last_value));
        self.emit_infallible(ast.name.span, |dst| mir::Op::Closure { dst, function, captures })
    }

    /// Adds the function of the closure `ast`, whose code `body` emits. Returns its name and captures.
    fn define_closure(
        &mut self,
        ast: &ast::Function<'a>,
        body: impl FnOnce(&mut Self),
    ) -> (MirName, Vec<ValueId>) {
        let header = self.make_closure_header(ast);
        self.closure_depth += 1;
        let captured = self.define_function(header, body);
        self.closure_depth -= 1;
        (header.name, captured.into_iter().map(|local| self.read_local_storage(local)).collect())
    }

    fn into_module(mut self) -> mir::Module {
        let program = self.program;
        let mut enum_decls = Vec::new();
        for (id, info) in program.enums.iter().enumerate() {
            if self.used_enums[id] {
                let methods = if id == RESULT { self.emit_result_methods() } else { Vec::new() };
                enum_decls.push(mir::EnumDecl { methods, ..program.build_enum_decl(info) });
            }
        }
        let mut boxes = Vec::new();
        for id in 0..program.boxes.len() {
            let mut decl = program.build_box_decl(id);
            self.add_box_field_checks(id, &mut decl);
            decl.methods.extend(self.define_forwarded_methods(id));
            self.add_invariant_methods(id, &mut decl);
            decl.setup = self.define_exclusive_setup(id);
            boxes.push(decl);
        }
        for (id, record) in program.records.iter().enumerate() {
            let mut decl = program.build_record_decl(record);
            self.add_record_field_checks(id, &mut decl);
            boxes.push(decl);
        }
        boxes.extend(self.build_contract_state_decl());
        let mut globals = program.globals.clone();
        globals.extend(self.resolution.implicit_globals.iter().map(|&(field, ..)| field));
        globals.append(&mut self.hidden_globals.0);
        if !globals.is_empty() {
            // The REPL stores globals as undeclared fields, so that a new one changes no layout.
            if program.module_graph.inputs.is_some() {
                globals.clear();
            }
            boxes.push(Program::make_fields_only_box(self.intern(names::GLOBALS_BOX), globals));
        }
        boxes.append(&mut self.cell_boxes);
        mir::Module {
            interner: program.interner.clone(),
            entry: self.intern(ENTRY_FUNCTION_NAME),
            files: program
                .module_graph
                .files
                .iter()
                .map(|module| module.source.path().to_owned())
                .collect(),
            user_box_decls: boxes,
            enum_decls,
            static_data_plans: program.tables.clone(),
            plugin_boxes: program.plugins.clone(),
            type_decls: self.checked_types.decls,
            c_functions: self.c_functions,
            functions: self.functions,
        }
    }

    fn get_symbol_text(&self, sym: Sym) -> &'a str {
        self.program.get_symbol_text(sym)
    }

    fn intern(&self, text: &str) -> MirName {
        self.program.interner.intern(text)
    }

    /// Returns the MIR name with the text of `sym`. Each symbol is interned at most once.
    fn mir_name(&mut self, sym: Sym) -> MirName {
        let program = self.program;
        *self.mir_names[sym.index()]
            .get_or_insert_with(|| program.interner.intern(program.get_symbol_text(sym)))
    }

    fn source(&self) -> &'l SourceFile {
        &self.program.module_graph.files[self.file].source
    }

    #[cold]
    fn emit_diagnostic(&mut self, span: Span, diagnostic: Diagnostic) {
        self.emit_diagnostic_with_priority(DiagnosticPriority::Normal, span, diagnostic);
    }

    #[cold]
    fn emit_diagnostic_with_priority(
        &mut self,
        priority: DiagnosticPriority,
        span: Span,
        diagnostic: Diagnostic,
    ) {
        self.diagnostics.add_with_priority(priority, diagnostic.with_span(self.source(), span));
    }

    /// Reports `error`, and returns a placeholder value so that lowering continues. The module will
    /// be discarded.
    #[cold]
    fn emit_error_and_recover(&mut self, span: Span, error: Diagnostic) -> ValueId {
        self.emit_diagnostic(span, error);
        self.emit_unknown_value(span)
    }

    fn emit_lint(&mut self, span: Span, warning: impl FnOnce(&Self) -> Diagnostic) {
        if self.options.lints {
            self.emit_diagnostic_with_priority(DiagnosticPriority::Lint, span, warning(self));
        }
    }
}
