//! Visits every body, and opens a scope wherever the language does.

use super::nonlocal::Usage;
use super::{BindingKind, Body, LazyGlobal, Resolver};
use crate::declare::{self, BoxId, MethodBody};
use crate::lints::expressions;
use crate::lints::name_uses::NameUse;
use crate::source::Span;
use crate::syntax::ast::*;
use crate::syntax::symbol::word;

/// Returns the pipeline `stage` as a postfix expression whose last operation is the call that
/// receives the piped value.
pub fn expand_pipeline_stage<'e, 'a>(stage: &'e Expr<'a>) -> (&'e Expr<'a>, Vec<PostfixOp<'a>>) {
    let (base, mut ops) = match stage.kind {
        ExprKind::Postfix(base, ops) => (base, ops.to_vec()),
        _ => (stage, Vec::new()),
    };
    match ops.last_mut().map(|last| &mut last.kind) {
        Some(PostfixOpKind::Method(..) | PostfixOpKind::Call(_)) => {}
        Some(kind @ &mut PostfixOpKind::Field(name)) => *kind = PostfixOpKind::Method(name, &[]),
        _ => ops.push(PostfixOp {
            kind: PostfixOpKind::Call(&[]),
            is_null_safe: false,
            span: stage.span,
            range: stage.range,
        }),
    }
    (base, ops)
}

/// Returns the name that declares the local `result` of an `ensures` clause. Its span is empty.
pub fn make_result_binding(clause: &Expr) -> Ident {
    let start = clause.range.start;
    Ident { sym: word::RESULT_VALUE, span: Span { start, end: start } }
}

impl<'a> Resolver<'_, 'a> {
    pub(super) fn visit_program(&mut self) {
        let program = self.program;
        // Top-level code comes first: whether `nowait` declares a local depends on its globals.
        for &file in &program.module_graph.load_order {
            self.file = file;
            self.with_scope(Self::visit_top_level_code);
        }
        for (id, function) in program.functions.iter().enumerate() {
            (self.file, self.body) = (function.file, Body::Function(id));
            self.visit_declared_function(function.ast);
        }
        for id in 0..program.boxes.len() {
            self.visit_box_members(id);
        }
        for (file, module) in program.module_graph.files.iter().enumerate() {
            self.file = file;
            module.ast.items.iter().for_each(|item| self.visit_declaration(item));
        }
    }

    fn visit_top_level_code(&mut self) {
        for item in self.program.module_graph.files[self.file].ast.items {
            match item.kind {
                ItemKind::Global(name, statement) => self.visit_global(name, statement),
                ItemKind::Stmt(statement) => self.visit_statement(statement),
                _ => {}
            }
        }
    }

    fn visit_global(&mut self, name: Ident, statement: &Stmt<'a>) {
        let (file, first_local) = (self.file, self.resolution.locals.len());
        if let StmtKind::Assign(Assignment { value: initializer, .. }) = statement.kind
            && let Some(declare::Item::Global(field)) =
                self.program.find_declared_item(file, name.sym)
            && !self.scopes.contains(name.sym)
            && self
                .startup
                .begin_initializer(LazyGlobal { field, file, name, initializer }, first_local)
        {
            self.body = Body::GlobalInitializer(field);
            self.visit_expr(initializer);
            self.body = Body::TopLevel;
            return self.visit_assignment_target(name);
        }
        self.visit_statement(statement);
    }

    fn visit_box_members(&mut self, id: BoxId) {
        let info = &self.program.boxes[id];
        self.current_box = Some(id);
        for method in &info.own_methods {
            if let MethodBody::Declared(function) = method.body {
                self.file = method.file;
                self.body = match method.name.sym {
                    word::BIRTH => Body::Construction(id),
                    name => Body::Member(name),
                };
                self.visit_declared_function(function);
            }
        }
        self.file = info.file;
        for property in &info.own_properties {
            self.body = match property.kind {
                PropertyKind::BirthOnce => Body::Setup(id),
                PropertyKind::Computed | PropertyKind::Once => Body::Member(property.ast.name.sym),
            };
            self.visit_function(property.ast);
        }
        self.body = Body::Setup(id);
        for field in &info.fields {
            self.visit_annotation(field.declared_type);
            self.visit_exprs(field.initializer);
        }
        info.static_blocks.iter().for_each(|&block| self.visit_block(block));
    }

    /// Visits the parts of a box or record declaration that are not members.
    fn visit_declaration(&mut self, item: &Item<'a>) {
        let (program, file) = (self.program, self.file);
        match item.kind {
            ItemKind::Box(decl)
                if let Some(declare::Item::Box(id)) =
                    program.find_declared_item(file, decl.name.sym) =>
            {
                (self.current_box, self.body) = (Some(id), Body::Construction(id));
                decl.parents.iter().for_each(|&parent| self.visit_type_name(None, parent));
                for member in decl.iter_members() {
                    if let MemberKind::Invariant(clause) = member.kind {
                        self.visit_clause(clause);
                    }
                }
            }
            ItemKind::Record(decl)
                if let Some(declare::Item::Record(id)) =
                    program.find_declared_item(file, decl.name.sym) =>
            {
                (self.current_box, self.body) = (None, Body::Record(id));
                self.visit_exprs(decl.default_values.iter().flatten().copied());
                self.with_scope(|this| {
                    for field in decl.fields {
                        this.visit_annotation(Some(&field.declared_type));
                        if !decl.invariants.is_empty() {
                            this.declare_local(field.name, BindingKind::Parameter);
                        }
                    }
                    decl.invariants.iter().for_each(|clause| this.visit_clause(clause));
                });
            }
            _ => {}
        }
    }

    fn visit_annotation(&mut self, annotation: Option<&Type<'a>>) {
        let Some(annotation) = annotation else { return };
        match *annotation.segments {
            [] => self.visit_type_name(None, annotation.name),
            [name] => self.visit_type_name(Some(annotation.name), name),
            _ => {}
        }
        for argument in annotation.arguments.unwrap_or_default() {
            self.visit_annotation(Some(argument));
        }
        if let Some(function) = annotation.function {
            function.parameters.iter().for_each(|(_, it)| self.visit_annotation(Some(it)));
            self.visit_annotation(function.return_type);
        }
    }

    fn visit_declared_function(&mut self, function: &Function<'a>) {
        self.returns_value = false;
        self.visit_function(function);
        self.check_function_end(function, self.returns_value);
    }

    fn visit_function(&mut self, function: &Function<'a>) {
        function.prefetch_body();
        self.with_scope(|this| {
            for parameter in function.signature.parameters {
                this.visit_annotation(parameter.declared_type);
                let is_edit = parameter.mode.is_some_and(|mode| mode.sym == word::EDIT);
                let kind =
                    if is_edit { BindingKind::EditParameter } else { BindingKind::Parameter };
                this.declare_local(parameter.name, kind);
            }
            function.signature.contracts.iter().for_each(|contract| this.visit_contract(contract));
            this.visit_annotation(function.signature.return_type);
            match function.body {
                FunctionBody::Block(block) => this.visit_block(block),
                FunctionBody::Expr(value) => this.visit_expr(value),
            }
            this.visit_handlers(function.handlers);
        });
    }

    fn visit_contract(&mut self, contract: &Contract<'a>) {
        match *contract {
            Contract::Requires(clause) => self.visit_clause(clause),
            Contract::Ensures(clause) => self.with_scope(|this| {
                this.declare_local(make_result_binding(clause), BindingKind::Pattern);
                this.visit_clause(clause);
            }),
            Contract::Uses(_) => {}
        }
    }

    fn visit_clause(&mut self, clause: &Expr<'a>) {
        let was_in_clause = std::mem::replace(&mut self.is_in_clause, true);
        self.visit_expr(clause);
        self.is_in_clause = was_in_clause;
    }

    pub(super) fn visit_closure(&mut self, function: &Function<'a>) {
        self.scopes.closure_depth += 1;
        self.outer_writes.enter_closure();
        let returns_value = self.returns_value;
        self.visit_function(function);
        self.returns_value = returns_value;
        self.outer_writes.exit_closure();
        self.scopes.closure_depth -= 1;
    }

    fn record_handler(&mut self) {
        self.resolution.has_handlers = true;
        self.startup.record_handler(self.body);
    }

    /// Records a `return` or a `?`.
    fn record_return(&mut self) {
        if self.is_top_level() {
            self.startup.pin_initializer(self.body);
        }
    }

    fn visit_handlers(&mut self, handlers: Option<&Handlers<'a>>) {
        let Some(handlers) = handlers else { return };
        self.record_handler();
        handlers.catches.iter().for_each(|catch| self.visit_catch_clause(catch));
        handlers.cleanup.into_iter().for_each(|block| self.visit_block(block));
    }

    fn visit_catch_clause(&mut self, catch: &CatchClause<'a>) {
        if let Some(path) = catch.type_name {
            self.visit_type_name(path.qualifier, path.name);
            self.check_tested_type(path);
        }
        self.with_scope(|this| {
            if let Some(variable) = catch.variable {
                this.declare_local(variable, BindingKind::Pattern);
            }
            this.visit_block(catch.body);
        });
    }

    fn visit_block(&mut self, block: Block<'a>) {
        let as_function = |statement: &Stmt<'a>| match statement.kind {
            StmtKind::Function(function) => Some(function),
            _ => None,
        };
        self.with_scope(|this| {
            let mut remaining = block.statements;
            while let Some(statement) = remaining.first() {
                let functions: Vec<_> = remaining.iter().map_while(as_function).collect();
                if functions.is_empty() {
                    this.visit_statement(statement);
                } else {
                    this.visit_local_functions(&functions);
                }
                remaining = &remaining[functions.len().max(1)..];
            }
        });
    }

    fn visit_binding(&mut self, binding: &Binding<'a>) {
        self.visit_annotation(binding.declared_type);
        self.visit_exprs(binding.initializer);
        let id = self.declare_local(binding.name, BindingKind::Local);
        if binding.initializer.is_some_and(|value| matches!(value.kind, ExprKind::Closure(_))) {
            self.outer_writes.bind_latest_closure(id);
        }
    }

    fn visit_assignment_target(&mut self, name: Ident) {
        self.visit_name(name, Usage::Assignment { is_compound: false });
    }

    fn visit_statement(&mut self, statement: &Stmt<'a>) {
        match statement.kind {
            StmtKind::Import(_) | StmtKind::Break | StmtKind::Continue | StmtKind::Error => {}
            StmtKind::Local(bindings, fini) => {
                bindings.iter().for_each(|binding| self.visit_binding(binding));
                fini.into_iter().for_each(|fini| self.visit_statement(fini));
            }
            StmtKind::Assign(assignment) => {
                self.emit_lint(expressions::check_assignment(assignment));
                self.visit_target(&assignment.target, assignment.compound_op.is_some());
                self.visit_expr(&assignment.value);
            }
            StmtKind::Release(name) => self.visit_assignment_target(name),
            StmtKind::Expr(value) => {
                self.resolution.expression_statements.push((self.file, value.range));
                self.visit_expr(value);
            }
            StmtKind::Throw(value) => self.visit_expr(value),
            StmtKind::If(arms, otherwise) => {
                for (condition, body) in arms {
                    self.visit_expr(&condition.subject);
                    self.with_scope(|this| {
                        this.visit_patterns(condition.pattern);
                        this.visit_block(*body);
                    });
                }
                otherwise.into_iter().for_each(|&block| self.visit_block(block));
            }
            StmtKind::Guard(condition, otherwise) => {
                // Lowering checks a guard that binds a name.
                if condition.pattern.is_none() {
                    self.check_guard(statement.span, otherwise);
                }
                self.visit_expr(&condition.subject);
                self.visit_block(otherwise);
                self.visit_patterns(condition.pattern);
            }
            StmtKind::Loop(condition, body) => {
                self.visit_exprs(condition);
                self.visit_block(body);
            }
            StmtKind::ForLoop(for_loop) => {
                self.visit_expr(&for_loop.source);
                self.visit_exprs(&for_loop.end);
                self.with_scope(|this| {
                    for name in for_loop.key.into_iter().chain([for_loop.variable]) {
                        this.declare_local(name, BindingKind::LoopVariable);
                    }
                    this.visit_block(for_loop.body);
                });
            }
            StmtKind::Return(value) => {
                self.returns_value |=
                    value.is_some_and(|it| !matches!(it.kind, ExprKind::Literal(Literal::Null)));
                self.record_return();
                self.visit_exprs(value);
            }
            StmtKind::Block(block) | StmtKind::TaskScope(block) => self.visit_block(block),
            StmtKind::Context(binding, block) => self.with_scope(|this| {
                this.visit_binding(binding);
                this.visit_block(block);
            }),
            StmtKind::Try(block, handlers) => {
                self.visit_block(block);
                self.visit_handlers(handlers);
            }
            StmtKind::Handled(inner, handlers) => {
                self.with_scope(|this| this.visit_statement(inner));
                self.visit_handlers(Some(handlers));
            }
            StmtKind::Fini(block) => {
                self.record_handler();
                self.visit_block(block);
            }
            StmtKind::Nowait(name, value) => {
                self.visit_expr(value);
                if self.is_variable(name.sym) {
                    self.visit_assignment_target(name);
                } else {
                    self.declare_local(name, BindingKind::Pattern);
                }
            }
            StmtKind::Function(function) => self.visit_local_functions(&[function]),
        }
    }

    /// If `is_compound`, the target is also read.
    fn visit_target(&mut self, target: &AssignTarget<'a>, is_compound: bool) {
        match target {
            &AssignTarget::Variable(name) => {
                self.visit_name(name, Usage::Assignment { is_compound })
            }
            AssignTarget::Field(receiver, name) => {
                self.record_member_access(
                    *name,
                    matches!(receiver.kind, ExprKind::Me),
                    !is_compound,
                );
                self.startup.record_member_use(self.body, name.sym);
                self.visit_expr(receiver);
            }
            AssignTarget::Index(receiver, index, _) => self.visit_exprs([receiver, *index]),
        }
    }

    /// Declares the names of the first of the alternative `patterns` that binds any. Lowering
    /// rejects alternatives that bind names.
    fn visit_patterns<'p>(&mut self, patterns: impl IntoIterator<Item = &'p Pattern<'a>>)
    where
        'a: 'p,
    {
        let first_local = self.resolution.locals.len();
        for pattern in patterns {
            let may_bind = self.resolution.locals.len() == first_local;
            let bind = |this: &mut Self, name: Ident| {
                if may_bind && name.sym != word::UNDERSCORE {
                    this.declare_local(name, BindingKind::Pattern);
                }
            };
            match pattern.kind {
                PatternKind::Wildcard | PatternKind::Literal(_) => {}
                PatternKind::Some(name) => bind(self, name),
                PatternKind::Named(Path { qualifier: None, name }, Binders::Bare)
                    if name.sym != word::NONE
                        && self.program.is_binding_pattern(self.file, name.sym) =>
                {
                    bind(self, name)
                }
                PatternKind::Named(path, binders) | PatternKind::Variant(path, _, binders) => {
                    self.index_member_name(
                        if let PatternKind::Variant(_, name, _) = pattern.kind {
                            name
                        } else {
                            path.name
                        },
                    );
                    if matches!(pattern.kind, PatternKind::Variant(..))
                        || path.qualifier.is_some()
                        || !self.program.is_variant_name(self.file, path.name.sym)
                    {
                        self.visit_type_name(path.qualifier, path.name);
                        if matches!(pattern.kind, PatternKind::Named(..)) {
                            self.check_tested_type(path);
                        }
                    }
                    match binders {
                        Binders::Bare => {}
                        Binders::Positional(names) => names.iter().for_each(|&it| bind(self, it)),
                        Binders::Named(pairs) => {
                            for &(field, name) in pairs {
                                self.name_uses.record_use(field.sym, NameUse::MemberRead);
                                self.index_member_name(field);
                                bind(self, name);
                            }
                        }
                    }
                }
            }
        }
    }

    fn visit_exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr<'a>>)
    where
        'a: 'e,
    {
        exprs.into_iter().for_each(|expr| self.visit_expr(expr));
    }

    fn visit_field_values(&mut self, fields: &[(Ident, Expr<'a>)]) {
        fields.iter().for_each(|field| self.index_member_name(field.0));
        self.visit_exprs(fields.iter().map(|(_, value)| value));
    }

    /// Visits `from owner.member` or `owner::member`, which may pass `me`.
    fn visit_scoped_name(&mut self, (owner, member): (Path, Ident)) {
        self.visit_type_name(owner.qualifier, owner.name);
        self.index_member_name(member);
        self.startup.record_member_use(self.body, member.sym);
        if self.scopes.is_in_local_function()
            && !matches!(self.program.resolve_path(self.file, owner), Some(declare::Item::Enum(_)))
        {
            self.scopes.record_receiver_use();
        }
    }

    fn visit_expr(&mut self, expr: &Expr<'a>) {
        let span = expr.span;
        match expr.kind {
            ExprKind::Literal(Literal::Str(value)) => self.check_string(value, span, false),
            ExprKind::Literal(_) | ExprKind::Error => {}
            ExprKind::Interpolation(parts) => {
                for part in parts {
                    if let InterpolationPart::Value(value, _) = part {
                        self.visit_expr(value);
                    }
                }
            }
            ExprKind::Take(target) => self.visit_target(target, true),
            ExprKind::Catch(result, clause) => {
                self.visit_expr(result);
                self.visit_catch_clause(clause);
            }
            ExprKind::Ident(sym) => self.visit_name(Ident { sym, span }, Usage::Value),
            ExprKind::Me => self.scopes.record_receiver_use(),
            ExprKind::Unary(_, operand) => self.visit_expr(operand),
            ExprKind::Binary(first, operations) => {
                self.emit_lint(expressions::check_binary(first, operations));
                self.visit_expr(first);
                self.visit_exprs(operations.iter().map(|operation| &operation.right));
            }
            ExprKind::Logical(LogicalOp::Or, operands) => {
                self.emit_lint(expressions::check_disjunction(operands));
                self.visit_exprs(operands);
            }
            ExprKind::Logical(_, operands)
            | ExprKind::Array(operands)
            | ExprKind::Extern(_, operands) => self.visit_exprs(operands),
            ExprKind::Conditional(arms, otherwise) => {
                self.visit_exprs(arms.iter().flat_map(|(condition, value)| [condition, value]));
                self.visit_expr(otherwise);
            }
            ExprKind::Pipeline(first, stages) => {
                self.visit_expr(first);
                for stage in stages {
                    let (base, ops) = expand_pipeline_stage(stage);
                    self.visit_postfix(base, &ops, true);
                }
            }
            ExprKind::Postfix(base, ops) => self.visit_postfix(base, ops, false),
            ExprKind::Assign(&name, value) => {
                self.visit_expr(value);
                self.visit_assignment_target(name);
            }
            ExprKind::New(target, arguments) => {
                self.visit_type_name(target.path.qualifier, target.path.name);
                self.visit_exprs(arguments);
                self.visit_field_values(target.fields.unwrap_or_default());
            }
            ExprKind::From(&(name, member), arguments) => {
                self.visit_scoped_name((Path { qualifier: None, name }, member));
                self.visit_exprs(arguments);
            }
            ExprKind::Scoped(&names, payload) => {
                self.visit_scoped_name(names);
                match *payload {
                    Payload::Bare => {}
                    Payload::Positional(arguments) => self.visit_exprs(arguments),
                    Payload::Named(fields) => self.visit_field_values(fields),
                }
            }
            ExprKind::Record(path, fields) => {
                self.visit_type_name(path.qualifier, path.name);
                self.visit_field_values(fields);
            }
            ExprKind::Map(entries) => {
                entries
                    .iter()
                    .for_each(|(key, _)| self.name_uses.record_use(key.sym, NameUse::Text));
                self.emit_lint(expressions::check_map_keys(entries));
                self.visit_exprs(entries.iter().map(|(_, value)| value));
            }
            ExprKind::Block(block) => self.visit_block(block),
            ExprKind::Closure(function) => self.visit_closure(function),
            ExprKind::Task(function) => {
                // The program goes on after a task has failed.
                self.record_handler();
                self.visit_closure(function);
            }
            ExprKind::Check(_, items) => self.visit_exprs(items.iter().map(|it| &it.condition)),
            ExprKind::Match(subject, arms) => {
                self.visit_expr(subject);
                for arm in arms {
                    self.with_scope(|this| {
                        this.visit_patterns(arm.patterns);
                        this.visit_exprs(arm.guard);
                        this.visit_expr(&arm.body);
                    });
                }
            }
        }
    }

    /// If `is_piped`, the last of `ops` is a call that receives one more argument.
    fn visit_postfix(&mut self, base: &Expr<'a>, ops: &[PostfixOp<'a>], is_piped: bool) {
        if let (ExprKind::Ident(sym), Some(first)) = (base.kind, ops.first()) {
            let piped_count = usize::from(is_piped && ops.len() == 1);
            let receiver = |sym, argument_count| Usage::Receiver {
                member: Ident { sym, span: first.span },
                argument_count,
            };
            let usage = match first.kind {
                PostfixOpKind::Call(arguments) => Usage::Callee(arguments.len() + piped_count),
                PostfixOpKind::Method(member, arguments) => {
                    receiver(member, Some(arguments.len() + piped_count))
                }
                PostfixOpKind::Field(member) => receiver(member, None),
                _ => Usage::Value,
            };
            self.visit_name(Ident { sym, span: base.span }, usage);
        } else {
            self.visit_expr(base);
        }
        for (index, op) in ops.iter().enumerate() {
            match (base.kind, op.kind) {
                (
                    _,
                    PostfixOpKind::Method(
                        word::IS | word::AS,
                        &[Expr { kind: ExprKind::Literal(Literal::Str(sym)), span, .. }],
                    ),
                ) => {
                    self.check_type_string(Ident { sym, span });
                }
                (_, PostfixOpKind::Field(sym) | PostfixOpKind::Method(sym, _)) => {
                    let is_on_receiver = index == 0 && matches!(base.kind, ExprKind::Me);
                    self.record_member_access(Ident { sym, span: op.span }, is_on_receiver, false);
                }
                (
                    ExprKind::Ident(word::PRINT),
                    PostfixOpKind::Call(
                        &[Expr { kind: ExprKind::Literal(Literal::Str(value)), span, .. }],
                    ),
                ) => {
                    self.check_string(value, span, true);
                }
                _ => {}
            }
            match op.kind {
                PostfixOpKind::Field(name) => self.startup.record_member_use(self.body, name),
                PostfixOpKind::Method(name @ word::PARALLEL_MAP, [transform, others @ ..]) => {
                    self.startup.record_member_use(self.body, name);
                    self.visit_expr(transform);
                    self.check_parallel_transform(transform);
                    self.visit_exprs(others);
                }
                PostfixOpKind::Method(name, arguments) => {
                    self.startup.record_member_use(self.body, name);
                    self.visit_exprs(arguments);
                }
                PostfixOpKind::Call(arguments) => self.visit_exprs(arguments),
                PostfixOpKind::Index(index) => self.visit_expr(index),
                PostfixOpKind::Error => {}
                PostfixOpKind::Propagate => self.record_return(),
                PostfixOpKind::With(fields) => self.visit_field_values(fields),
            }
        }
    }
}
