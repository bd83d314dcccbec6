//! Blocks, declarations and assignments.

use mir_schema::mir::{Op, ValueId};

use super::Lowerer;
use super::exits::{ExitKind, TryBody};
use crate::declare::Item;
use crate::diagnostic::{Diagnostic, Lint};
use crate::ssa::Variable;
use crate::syntax::ast::*;
use crate::syntax::symbol::word;

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn lower_block(&mut self, block: Block<'a>) {
        self.lower_statements(block.statements, None);
    }

    /// Lowers `statements` in a new scope. If the last one has a value, writes it to `result`.
    pub(super) fn lower_statements(&mut self, statements: &[Stmt<'a>], result: Option<Variable>) {
        let is_executable = |statement: &&Stmt| !matches!(statement.kind, StmtKind::Import(_));
        let mut remaining = statements.iter().filter(is_executable).peekable();
        self.with_scope(|this| {
            let (mut was_reachable, mut attached_fini) = (false, None);
            while let Some(statement) = attached_fini.take().or_else(|| remaining.next()) {
                let is_reachable = this.function.ssa.is_reachable();
                if std::mem::replace(&mut was_reachable, is_reachable) && !is_reachable {
                    this.emit_lint(statement.span, |_| {
                        Diagnostic::warning(Lint::UnreachableCode, "this code is unreachable")
                    });
                }
                let result = result.filter(|_| remaining.peek().is_none());
                this.with_temporaries(|this| this.lower_statement(statement, result));
                // `local x fini { .. }` is two statements, so temporaries end before the `fini`.
                if let StmtKind::Local(_, fini) = statement.kind {
                    attached_fini = fini;
                }
            }
        });
    }

    fn lower_statement(&mut self, statement: &Stmt<'a>, result: Option<Variable>) {
        let span = statement.span;
        match statement.kind {
            StmtKind::Import(_) | StmtKind::Error => {}
            StmtKind::Local(bindings, _) => {
                for binding in bindings {
                    let value = match binding.initializer {
                        Some(initializer) => self.lower_expr(initializer),
                        None => self.emit_null(),
                    };
                    self.emit_binding_check(binding, value);
                    self.declare_local(binding.name, value);
                }
            }
            StmtKind::Assign(assignment) => self.lower_assignment(assignment),
            StmtKind::Expr(expr) => {
                if let ExprKind::Ident(sym) = expr.kind {
                    self.reject_foreign_keyword(Ident { sym, span });
                }
                self.lower_expr_into(expr, result);
            }
            StmtKind::If(arms, otherwise) => self.lower_if_chain(arms, otherwise.copied()),
            StmtKind::Guard(condition, otherwise) => self.lower_guard(condition, otherwise, span),
            StmtKind::Loop(condition, body) => self.lower_conditional_loop(condition, body),
            StmtKind::ForLoop(for_loop @ &ForLoop { key: Some(key), .. }) => {
                self.lower_keyed_loop(key, for_loop)
            }
            StmtKind::Release(name) => self.lower_release(name),
            StmtKind::ForLoop(for_loop) => self.lower_for_loop(for_loop),
            StmtKind::Break => {
                self.check_exit(ExitKind::Break, span);
                self.emit_loop_exit(ExitKind::Break);
            }
            StmtKind::Continue => {
                self.check_exit(ExitKind::Continue, span);
                self.emit_loop_exit(ExitKind::Continue);
            }
            StmtKind::Return(value) => {
                self.check_exit(ExitKind::Return, span);
                let value = value.map(|value| self.lower_expr(value));
                self.emit_return_at(Some(span), value);
            }
            StmtKind::Throw(value) => {
                let value = self.lower_expr(value);
                self.emit_diverging(span, Op::Throw { value });
            }
            StmtKind::Block(block) | StmtKind::Try(block, None) => self.lower_block(block),
            StmtKind::TaskScope(block) => self.lower_task_scope(span, block),
            StmtKind::Context(binding, block) => self.lower_context(binding, block),
            StmtKind::Try(block, Some(handlers)) => {
                self.lower_try(TryBody::Statements(block.statements), handlers, None)
            }
            StmtKind::Handled(inner, handlers) => {
                let body = match inner.kind {
                    StmtKind::Expr(_) => TryBody::Expression(inner),
                    _ => TryBody::Statements(std::slice::from_ref(inner)),
                };
                self.lower_try(body, handlers, result)
            }
            StmtKind::Fini(handler) => self.register_fini(handler),
            StmtKind::Nowait(name, value) => self.lower_nowait(name, value),
            StmtKind::Function(function) => self.lower_local_function(function),
        }
    }

    /// Lowers `context name = value { .. }` as `{ local name = value { .. } }`.
    fn lower_context(&mut self, binding: &'a Binding<'a>, block: Block<'a>) {
        let span = binding.name.span;
        let kinds = [StmtKind::Local(std::slice::from_ref(binding), None), StmtKind::Block(block)];
        self.lower_statements(&kinds.map(|kind| Stmt { kind, span, range: span }), None);
    }

    fn lower_assignment(&mut self, assignment: &Assignment<'a>) {
        match assignment.target {
            AssignTarget::Variable(name) if let Some(global) = self.find_lazy_global(name) => {
                self.lower_lazy_global_declaration(global)
            }
            AssignTarget::Variable(name) => {
                let value = self.lower_assigned_value(assignment, |this| this.lower_name(name));
                self.assign_variable(name, value);
            }
            AssignTarget::Field(receiver, name) => {
                let (receiver, field) = (self.lower_expr(&receiver), self.mir_name(name.sym));
                let value = self.lower_assigned_value(assignment, |this| {
                    this.emit_field_get(name.span, receiver, field)
                });
                self.emit_field_set(name.span, receiver, field, value);
            }
            AssignTarget::Index(Expr { kind: ExprKind::Ident(name), span, .. }, ..)
                if matches!(self.find_item(Ident { sym: name, span }), Some(Item::Table(_))) =>
            {
                let message = format!("the table `{}` is read-only", self.get_symbol_text(name));
                self.emit_diagnostic(span, Diagnostic::error(message));
            }
            AssignTarget::Index(receiver, index, span) => {
                let emit_call = match receiver.kind {
                    ExprKind::Me => Self::emit_receiver_call,
                    _ => Self::emit_method_call,
                };
                let (receiver, index) = (self.lower_expr(&receiver), self.lower_expr(index));
                let get = |this: &mut Self| emit_call(this, span, receiver, word::GET, vec![index]);
                let value = self.lower_assigned_value(assignment, get);
                emit_call(self, span, receiver, word::SET, vec![index, value]);
            }
        }
    }

    fn lower_assigned_value(
        &mut self,
        assignment: &Assignment<'a>,
        read_current: impl FnOnce(&mut Self) -> ValueId,
    ) -> ValueId {
        let Some((op, span)) = assignment.compound_op else {
            return self.lower_expr(&assignment.value);
        };
        let (lhs, rhs) = (read_current(self), self.lower_expr(&assignment.value));
        self.emit_binary(span, op, lhs, rhs)
    }
}
