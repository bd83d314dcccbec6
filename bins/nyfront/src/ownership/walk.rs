//! Builds the [`AccessGraph`] of one file, in evaluation order.

use super::graph::{Access, AccessGraph, AccessKind, NodeId};
use crate::modules::FileId;
use crate::resolve::Resolution;
use crate::syntax::ast::*;
use crate::syntax::symbol::word;

/// A cleanup block is visited once for normal completion and once for all other exits. At this
/// depth of cleanup blocks it is visited only once, which bounds the size of the graph.
const MAX_CLEANUP_SPLIT_DEPTH: usize = 3;

pub fn build_access_graph(ast: &File, file: FileId, resolution: &Resolution) -> AccessGraph {
    let mut walker = Walker {
        resolution,
        file,
        graph: AccessGraph::default(),
        flow: FlowState::default(),
        cleanup_depth: 0,
    };
    walker.flow.current = Some(walker.create_join());
    ast.items.iter().for_each(|item| walker.visit_item(item));
    walker.visit_statements(ast.statements());
    walker.graph
}

#[derive(Clone, Copy, Default)]
struct FlowState {
    /// `None` in unreachable code.
    current: Option<NodeId>,
    /// The join at which the innermost `catch`, `cleanup` or `fini` block starts. Any state of the
    /// code that it protects may reach it.
    handler: Option<NodeId>,
    break_target: Option<NodeId>,
    continue_target: Option<NodeId>,
    /// The join at which the `ensures` clauses of the function start.
    return_target: Option<NodeId>,
}

/// The handler of a protected region, and the handler outside it.
type HandlerFrame = (NodeId, Option<NodeId>);

struct Walker<'w, 'a> {
    resolution: &'w Resolution<'a>,
    file: FileId,
    graph: AccessGraph,
    flow: FlowState,
    cleanup_depth: usize,
}

impl Walker<'_, '_> {
    fn create_join(&mut self) -> NodeId {
        self.graph.add_node(None)
    }

    /// Adds an edge from the current node to `target`, if both exist.
    fn branch_to(&mut self, target: impl Into<Option<NodeId>>) {
        if let (Some(from), Some(to)) = (self.flow.current, target.into()) {
            self.graph.add_edge(from, to);
        }
    }

    fn jump_to(&mut self, target: impl Into<Option<NodeId>>) {
        self.branch_to(target);
        self.flow.current = None;
    }

    fn enter_node(&mut self, node: NodeId) {
        self.branch_to(node);
        self.flow.current = self.graph.has_predecessors(node).then_some(node);
    }

    /// Visits a path that leaves the current node and ends at `end`.
    fn visit_branch(&mut self, end: NodeId, path: impl FnOnce(&mut Self)) {
        let start = self.flow.current;
        path(self);
        self.branch_to(end);
        self.flow.current = start;
    }

    fn record_access(&mut self, name: Ident, kind: AccessKind) {
        let Some(local) = self.resolution.find_local(self.file, name) else { return };
        let node = self.graph.add_node(Some(Access { local, kind, name }));
        self.enter_node(node);
        if kind != AccessKind::Read {
            self.branch_to(self.flow.handler);
        }
    }

    fn record_writes(&mut self, names: impl IntoIterator<Item = Ident>) {
        names.into_iter().for_each(|name| self.record_access(name, AccessKind::Write));
    }

    /// Visits code that runs separately. It sees the current state of the enclosing locals, and
    /// does not affect the code that follows.
    fn visit_body(&mut self, body: impl FnOnce(&mut Self)) {
        let outer = self.flow;
        self.flow = FlowState { current: outer.current, ..FlowState::default() };
        body(self);
        self.flow = outer;
    }

    fn visit_item(&mut self, item: &Item) {
        match item.kind {
            ItemKind::Function(function) | ItemKind::Extension(_, function) => {
                self.visit_function(function)
            }
            ItemKind::Box(decl) => decl.iter_members().for_each(|it| self.visit_member(it)),
            ItemKind::Record(decl) => self
                .visit_body(|this| this.visit_exprs(decl.default_values.iter().flatten().copied())),
            _ => {}
        }
    }

    fn visit_member(&mut self, member: &Member) {
        self.visit_body(|this| match member.kind {
            MemberKind::Method(function) => this.visit_function(function),
            MemberKind::Property(property) => this.visit_function(&property.getter),
            MemberKind::StaticBlock(block) => this.visit_block(block),
            MemberKind::Field(field) => this.visit_exprs(field.initializer),
            MemberKind::FieldList(_, fields) => {
                this.visit_exprs(fields.iter().filter_map(|field| field.initializer))
            }
            _ => {}
        });
    }

    fn visit_function(&mut self, function: &Function) {
        self.visit_body(|this| {
            this.record_writes(function.signature.parameters.iter().map(|it| it.name));
            let exit = this.create_join();
            this.flow.return_target = Some(exit);
            this.visit_protected(function.handlers, |this| match function.body {
                FunctionBody::Block(block) => this.visit_block(block),
                FunctionBody::Expr(value) => this.visit_expr(value),
            });
            this.enter_node(exit);
            this.flow.return_target = None;
            for contract in function.signature.contracts {
                if let Contract::Ensures(clause) = contract {
                    this.visit_expr(clause);
                }
            }
        });
    }

    fn push_handler(&mut self) -> HandlerFrame {
        let handler = self.create_join();
        self.branch_to(handler);
        (handler, self.flow.handler.replace(handler))
    }

    /// Ends the region that `frame` protects with the cleanup `block`.
    fn pop_cleanup(&mut self, (handler, outer): HandlerFrame, block: Block) {
        self.flow.handler = outer;
        self.cleanup_depth += 1;
        let completion = self.flow.current;
        self.enter_node(handler);
        self.visit_block(block);
        self.branch_to(outer);
        if self.cleanup_depth <= MAX_CLEANUP_SPLIT_DEPTH || completion.is_none() {
            self.flow.current = completion;
            if completion.is_some() {
                self.visit_block(block);
            }
        }
        self.cleanup_depth -= 1;
    }

    fn visit_protected(&mut self, handlers: Option<&Handlers>, body: impl FnOnce(&mut Self)) {
        let Some(handlers) = handlers else { return body(self) };
        let cleanup = handlers.cleanup.map(|block| (self.push_handler(), block));
        let ((handler, outer), end) = (self.push_handler(), self.create_join());
        body(self);
        self.jump_to(end);
        self.flow.handler = outer;
        self.enter_node(handler);
        for clause in handlers.catches {
            self.visit_branch(end, |this| this.visit_catch_clause(clause));
        }
        self.jump_to(outer);
        self.enter_node(end);
        if let Some((frame, block)) = cleanup {
            self.pop_cleanup(frame, block);
        }
    }

    fn visit_catch_clause(&mut self, clause: &CatchClause) {
        self.record_writes(clause.variable);
        self.visit_block(clause.body);
    }

    fn visit_block(&mut self, block: Block) {
        self.visit_statements(block.statements);
    }

    fn visit_statements<'s>(&mut self, statements: impl IntoIterator<Item = &'s Stmt<'s>>) {
        let mut cleanups = Vec::new();
        for statement in statements {
            self.visit_statement(statement);
            if let StmtKind::Fini(block)
            | StmtKind::Local(_, Some(&Stmt { kind: StmtKind::Fini(block), .. })) =
                statement.kind
            {
                cleanups.push((self.push_handler(), block));
            }
        }
        cleanups.into_iter().rev().for_each(|(frame, block)| self.pop_cleanup(frame, block));
    }

    fn visit_binding(&mut self, binding: &Binding) {
        self.visit_exprs(binding.initializer);
        self.record_writes([binding.name]);
    }

    fn visit_statement(&mut self, statement: &Stmt) {
        match statement.kind {
            StmtKind::Import(_) | StmtKind::Fini(_) | StmtKind::Error => {}
            StmtKind::Local(bindings, _) => bindings.iter().for_each(|it| self.visit_binding(it)),
            StmtKind::Assign(Assignment { target, compound_op, value }) => {
                self.visit_update(target, compound_op.is_some(), Some(value))
            }
            StmtKind::Release(name) => self.record_access(name, AccessKind::Release),
            StmtKind::Expr(value) => self.visit_expr(value),
            StmtKind::If(arms, otherwise) => {
                let end = self.create_join();
                for (condition, body) in arms {
                    self.visit_expr(&condition.subject);
                    self.visit_branch(end, |this| {
                        this.visit_patterns(condition.pattern);
                        this.visit_block(*body);
                    });
                }
                if let Some(&block) = otherwise {
                    self.visit_block(block);
                }
                self.enter_node(end);
            }
            StmtKind::Guard(condition, otherwise) => {
                self.visit_expr(&condition.subject);
                self.visit_optional(|this| this.visit_block(otherwise));
                self.visit_patterns(condition.pattern);
            }
            StmtKind::Loop(condition, body) => self.visit_loop(body, |this, exit| {
                let condition = condition
                    .filter(|it| !matches!(it.kind, ExprKind::Literal(Literal::Bool(true))));
                this.visit_exprs(condition);
                this.branch_to(condition.map(|_| exit));
            }),
            StmtKind::ForLoop(for_loop) => {
                self.visit_exprs([&for_loop.source].into_iter().chain(&for_loop.end));
                self.visit_loop(for_loop.body, |this, exit| {
                    this.branch_to(exit);
                    this.record_writes(for_loop.key.into_iter().chain([for_loop.variable]));
                });
            }
            StmtKind::Break => self.jump_to(self.flow.break_target),
            StmtKind::Continue => self.jump_to(self.flow.continue_target),
            StmtKind::Return(value) => {
                self.visit_exprs(value);
                self.jump_to(self.flow.return_target);
            }
            StmtKind::Throw(value) => {
                self.visit_expr(value);
                self.jump_to(None);
            }
            StmtKind::Block(block) | StmtKind::TaskScope(block) => self.visit_block(block),
            StmtKind::Context(binding, block) => {
                self.visit_binding(binding);
                self.visit_block(block);
            }
            StmtKind::Try(block, handlers) => {
                self.visit_protected(handlers, |this| this.visit_block(block))
            }
            StmtKind::Handled(inner, handlers) => {
                self.visit_protected(Some(handlers), |this| this.visit_statement(inner))
            }
            StmtKind::Nowait(name, value) => {
                self.visit_expr(value);
                self.record_writes([name]);
            }
            StmtKind::Function(function) => {
                self.record_writes([function.name]);
                self.visit_function(function);
            }
        }
    }

    /// `header` visits what precedes each iteration, and receives the exit of the loop.
    fn visit_loop(&mut self, body: Block, header: impl FnOnce(&mut Self, NodeId)) {
        let (start, exit, outer) = (self.create_join(), self.create_join(), self.flow);
        self.enter_node(start);
        header(self, exit);
        (self.flow.break_target, self.flow.continue_target) = (Some(exit), Some(start));
        self.visit_block(body);
        self.jump_to(start);
        self.flow = FlowState { current: None, ..outer };
        self.enter_node(exit);
    }

    /// Visits code that may be skipped.
    fn visit_optional(&mut self, path: impl FnOnce(&mut Self)) {
        let end = self.create_join();
        self.visit_branch(end, path);
        self.enter_node(end);
    }

    /// Visits a write to `target`, which `is_read` first, of `value` or of null.
    fn visit_update(&mut self, target: &AssignTarget, is_read: bool, value: Option<&Expr>) {
        match target {
            AssignTarget::Variable(name) if is_read => self.record_access(*name, AccessKind::Read),
            AssignTarget::Variable(_) => {}
            AssignTarget::Field(receiver, _) => self.visit_expr(receiver),
            AssignTarget::Index(receiver, index, _) => self.visit_exprs([receiver, *index]),
        }
        self.visit_exprs(value);
        if let AssignTarget::Variable(name) = *target {
            self.record_writes([name]);
        }
    }

    fn visit_patterns<'p>(&mut self, patterns: impl IntoIterator<Item = &'p Pattern<'p>>) {
        for pattern in patterns {
            match pattern.kind {
                PatternKind::Wildcard
                | PatternKind::Literal(_)
                | PatternKind::Variant(.., Binders::Bare) => {}
                PatternKind::Some(name) | PatternKind::Named(Path { name, .. }, Binders::Bare) => {
                    self.record_writes([name])
                }
                PatternKind::Named(_, Binders::Positional(names))
                | PatternKind::Variant(.., Binders::Positional(names)) => {
                    self.record_writes(names.iter().copied())
                }
                PatternKind::Named(_, Binders::Named(pairs))
                | PatternKind::Variant(.., Binders::Named(pairs)) => {
                    self.record_writes(pairs.iter().map(|pair| pair.1))
                }
            }
        }
    }

    fn visit_exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr<'e>>) {
        exprs.into_iter().for_each(|expr| self.visit_expr(expr));
    }

    fn visit_field_values(&mut self, fields: &[(Ident, Expr)]) {
        self.visit_exprs(fields.iter().map(|(_, value)| value));
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr.kind {
            ExprKind::Literal(_) | ExprKind::Me | ExprKind::Error => {}
            ExprKind::Ident(sym) => {
                self.record_access(Ident { sym, span: expr.span }, AccessKind::Read)
            }
            ExprKind::Interpolation(parts) => {
                self.visit_exprs(parts.iter().filter_map(|part| match part {
                    InterpolationPart::Text(_) => None,
                    InterpolationPart::Value(value, _) => Some(value),
                }))
            }
            ExprKind::Unary(op, operand) => {
                self.visit_expr(operand);
                if let (UnaryOp::Move, ExprKind::Ident(sym)) = (op, operand.kind) {
                    self.record_access(Ident { sym, span: operand.span }, AccessKind::Move);
                }
            }
            ExprKind::Take(target) => self.visit_update(target, true, None),
            ExprKind::Catch(result, clause) => {
                self.visit_expr(result);
                self.visit_optional(|this| this.visit_catch_clause(clause));
            }
            ExprKind::Binary(first, operations) => {
                self.visit_expr(first);
                self.visit_exprs(operations.iter().map(|operation| &operation.right));
            }
            ExprKind::Logical(_, operands) => {
                let end = self.create_join();
                for operand in operands {
                    self.visit_expr(operand);
                    self.branch_to(end);
                }
                self.enter_node(end);
            }
            ExprKind::Conditional(arms, otherwise) => {
                let end = self.create_join();
                for (condition, value) in arms {
                    self.visit_expr(condition);
                    self.visit_branch(end, |this| this.visit_expr(value));
                }
                self.visit_expr(otherwise);
                self.enter_node(end);
            }
            ExprKind::Pipeline(first, stages) => {
                self.visit_exprs([first].into_iter().chain(stages))
            }
            ExprKind::Postfix(base, ops) => self.visit_postfix(base, ops),
            ExprKind::Assign(&name, value) => {
                self.visit_expr(value);
                self.record_writes([name]);
            }
            ExprKind::New(target, arguments) => {
                self.visit_exprs(arguments);
                self.visit_field_values(target.fields.unwrap_or_default());
            }
            ExprKind::From(_, operands)
            | ExprKind::Scoped(_, &Payload::Positional(operands))
            | ExprKind::Array(operands)
            | ExprKind::Extern(_, operands) => self.visit_exprs(operands),
            ExprKind::Scoped(_, Payload::Bare) => {}
            ExprKind::Scoped(_, &Payload::Named(fields))
            | ExprKind::Record(_, fields)
            | ExprKind::Map(fields) => self.visit_field_values(fields),
            ExprKind::Block(block) => self.visit_block(block),
            ExprKind::Closure(function) | ExprKind::Task(function) => self.visit_function(function),
            ExprKind::Check(_, items) => self.visit_exprs(items.iter().map(|it| &it.condition)),
            ExprKind::Match(subject, arms) => self.visit_match(subject, arms),
        }
    }

    fn visit_match(&mut self, subject: &Expr, arms: &[MatchArm]) {
        self.visit_expr(subject);
        let end = self.create_join();
        for arm in arms {
            let next = self.create_join();
            self.branch_to(next);
            self.visit_patterns(arm.patterns);
            self.visit_exprs(arm.guard);
            self.branch_to(next);
            self.visit_expr(&arm.body);
            self.jump_to(end);
            self.enter_node(next);
        }
        // A subject that fits no arm raises.
        self.jump_to(None);
        self.enter_node(end);
    }

    fn visit_postfix(&mut self, base: &Expr, ops: &[PostfixOp]) {
        self.visit_expr(base);
        for op in ops {
            match op.kind {
                PostfixOpKind::Method(_, arguments) | PostfixOpKind::Call(arguments) => {
                    self.visit_exprs(arguments)
                }
                PostfixOpKind::Index(index) => self.visit_expr(index),
                PostfixOpKind::With(fields) => self.visit_field_values(fields),
                PostfixOpKind::Propagate => self.branch_to(self.flow.return_target),
                PostfixOpKind::Field(_) | PostfixOpKind::Error => {}
            }
        }
        if let ExprKind::Ident(sym @ (word::EXIT | word::PANIC)) = base.kind
            && let [PostfixOp { kind: PostfixOpKind::Call(_), .. }] = ops
            && let name = (Ident { sym, span: base.span })
            && self.resolution.find_local(self.file, name).is_none()
            && self.resolution.find_definition(self.file, name).is_none()
        {
            self.jump_to(None);
        }
    }
}
