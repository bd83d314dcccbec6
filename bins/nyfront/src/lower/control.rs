//! Conditions, branches and loops.

use mir_schema::mir::{Const, TypeOp, ValueId};

use super::Lowerer;
use super::lifetimes::ScopeMark;
use crate::diagnostic::{Diagnostic, Lint};
use crate::source::Span;
use crate::ssa::{Label, Variable};
use crate::syntax::ast::*;
use crate::syntax::symbol::word;

impl<'a> Lowerer<'_, 'a> {
    /// Branches to `if_true` or `if_false` on the truthiness of `condition`.
    pub(super) fn lower_branch(&mut self, condition: &Expr<'a>, if_true: Label, if_false: Label) {
        match condition.kind {
            ExprKind::Literal(Literal::Bool(is_true)) => {
                self.function.ssa.jump(if is_true { if_true } else { if_false })
            }
            ExprKind::Unary(UnaryOp::Not, operand) => self.lower_branch(operand, if_false, if_true),
            ExprKind::Logical(op @ (LogicalOp::And | LogicalOp::Or), [earlier @ .., last]) => {
                for operand in earlier {
                    let next = self.create_label();
                    let (then, otherwise) =
                        if op == LogicalOp::And { (next, if_false) } else { (if_true, next) };
                    self.lower_branch(operand, then, otherwise);
                    self.function.ssa.enter_block(next);
                }
                self.lower_branch(last, if_true, if_false);
            }
            _ => {
                let value = self.lower_expr(condition);
                self.function.ssa.branch(value, if_true, if_false);
            }
        }
    }

    /// Branches to `otherwise` if `condition` is falsy, and continues on the truthy path.
    pub(super) fn lower_test(&mut self, condition: &Expr<'a>, otherwise: Label) {
        let then = self.create_label();
        self.lower_branch(condition, then, otherwise);
        self.function.ssa.enter_block(then);
    }

    /// As `lower_test`, but ends the lifetimes of the temporaries of `condition` before the branch.
    pub(super) fn lower_isolated_test(&mut self, condition: &Expr<'a>, otherwise: Label) {
        if !self.features.observes_lifetimes {
            return self.lower_test(condition, otherwise);
        }
        let is_true = self.with_temporaries(|this| this.lower_to_bool(condition));
        self.emit_branch_or_continue(is_true, otherwise);
    }

    /// Branches to `otherwise` unless `condition` holds, and returns the names that it binds with
    /// their values.
    fn lower_condition(
        &mut self,
        condition: &Condition<'a>,
        otherwise: Label,
    ) -> Vec<(Ident, ValueId)> {
        let Some(pattern) = condition.pattern else {
            self.lower_test(&condition.subject, otherwise);
            return Vec::new();
        };
        let subject = self.lower_expr(&condition.subject);
        self.match_pattern(pattern, subject, otherwise)
    }

    pub(super) fn lower_if_chain(
        &mut self,
        arms: &[(Condition<'a>, Block<'a>)],
        otherwise: Option<Block<'a>>,
    ) {
        let end = self.create_label();
        for (index, (condition, body)) in arms.iter().enumerate() {
            let is_last_path = index + 1 == arms.len() && otherwise.is_none();
            let next = if is_last_path { end } else { self.create_label() };
            let bindings = self.lower_condition(condition, next);
            self.with_bindings(bindings, |this| this.lower_block(*body));
            self.function.ssa.jump(end);
            self.function.ssa.enter_block(next);
        }
        if let Some(otherwise) = otherwise {
            self.lower_block(otherwise);
            self.function.ssa.jump(end);
            self.function.ssa.enter_block(end);
        }
    }

    pub(super) fn with_bindings(
        &mut self,
        bindings: Vec<(Ident, ValueId)>,
        body: impl FnOnce(&mut Self),
    ) {
        self.with_scope(|this| {
            for (name, value) in bindings {
                this.declare_local(name, value);
            }
            body(this);
        });
    }

    pub(super) fn lower_guard(
        &mut self,
        condition: &Condition<'a>,
        otherwise: Block<'a>,
        span: Span,
    ) {
        let (start, failed, end) =
            (self.function.ssa.current_position(), self.create_label(), self.create_label());
        let mut bindings = Vec::new();
        for (name, value) in self.lower_condition(condition, failed) {
            let variable = self.function.ssa.create_variable_since(start);
            self.function.ssa.write_variable(variable, value);
            bindings.push((name, variable));
        }
        self.function.ssa.jump(end);
        self.function.ssa.enter_block(failed);
        self.lower_block(otherwise);
        if let Some((name, _)) = bindings.first().filter(|_| self.function.ssa.is_reachable()) {
            let name = self.get_symbol_text(name.sym);
            let warning = Diagnostic::warning(
                Lint::GuardFallthrough,
                format!("the `else` block can fall through, leaving `{name}` null"),
            );
            self.emit_diagnostic(
                span,
                warning.help("end it with `return`, `break`, `continue` or `throw`"),
            );
        }
        self.function.ssa.jump(end);
        self.function.ssa.enter_block(end);
        for (name, variable) in bindings {
            let value = self.function.ssa.read_variable(variable);
            self.declare_local(name, value);
        }
    }

    pub(super) fn lower_conditional_loop(&mut self, condition: Option<&Expr<'a>>, body: Block<'a>) {
        let exit = self.create_label();
        let header = self.function.ssa.begin_loop();
        if let Some(condition) = condition {
            self.lower_isolated_test(condition, exit);
        }
        let next = if self.features.observes_lifetimes { self.create_label() } else { header };
        self.with_loop_targets(exit, next, |this| this.lower_loop_body(body));
        if self.features.observes_lifetimes {
            self.function.ssa.enter_block(next);
        }
        if !self.function.ssa.is_targeted(exit) {
            // The enclosing scopes never exit, so no other `keepalive` would cover their locals.
            self.emit_keepalive_since(ScopeMark::default());
        }
        self.function.ssa.end_loop(header);
        self.function.ssa.enter_block(exit);
    }

    pub(super) fn lower_for_loop(&mut self, for_loop: &ForLoop<'a>) {
        let span = for_loop.variable.span;
        let source = self.lower_expr(&for_loop.source);
        let (first, end) = match &for_loop.end {
            Some(end) => {
                let end_value = self.lower_expr(end);
                (
                    self.cast_range_bound(&for_loop.source, source),
                    Some(self.cast_range_bound(end, end_value)),
                )
            }
            None => {
                let end = self.features.uses_channels.then(|| {
                    let (if_other, end) = (self.emit_if_channel(span, source), self.create_label());
                    self.function.ssa.jump(end);
                    self.function.ssa.enter_block(if_other);
                    end
                });
                self.emit_type_op(for_loop.source.span, TypeOp::Cast, source, word::ARRAY_BOX);
                if let Some(end) = end {
                    self.function.ssa.jump(end);
                    self.function.ssa.enter_block(end);
                }
                self.register_temporary(source);
                (self.emit_constant(span, Const::Int(0)), None)
            }
        };
        let (counter, exit, next) =
            (self.function.ssa.create_variable(), self.create_label(), self.create_label());
        self.function.ssa.write_variable(counter, first);

        let header = self.function.ssa.begin_loop();
        let index = self.function.ssa.read_variable(counter);
        let join = (end.is_none() && self.features.uses_channels).then(|| {
            let (join, if_array) = (self.begin_join(), self.emit_if_channel(span, source));
            let value = self.emit_channel_step(for_loop.source.span, source, exit);
            self.jump_to_join(join, value);
            self.function.ssa.enter_block(if_array);
            join
        });
        let limit =
            end.unwrap_or_else(|| self.emit_method_call(span, source, word::LENGTH, Vec::new()));
        let is_in_range = self.emit_binary(span, BinaryOp::Lt, index, limit);
        self.emit_branch_or_continue(is_in_range, exit);
        let element = match end {
            Some(_) => index,
            None => self.emit_method_call(span, source, word::GET, vec![index]),
        };
        let element = join.map_or(element, |join| self.finish_join(join, element));
        self.with_loop_targets(exit, next, |this| {
            this.with_scope(|this| {
                this.declare_local(for_loop.variable, element);
                this.lower_loop_body(for_loop.body);
            });
        });
        self.function.ssa.enter_block(next);
        self.emit_increment(span, counter, index);
        self.function.ssa.end_loop(header);
        self.function.ssa.enter_block(exit);
    }

    pub(super) fn lower_loop_body(&mut self, body: Block<'a>) {
        self.emit_interrupt_check(body.range, super::interactive::LOOP_INTERRUPT_CHECK);
        self.lower_block(body);
    }

    /// Writes `index + 1` to `counter`.
    pub(super) fn emit_increment(&mut self, span: Span, counter: Variable, index: ValueId) {
        let one = self.emit_constant(span, Const::Int(1));
        let next_index = self.emit_binary(span, BinaryOp::Add, index, one);
        self.function.ssa.write_variable(counter, next_index);
    }

    fn cast_range_bound(&mut self, expr: &Expr, value: ValueId) -> ValueId {
        match expr.kind {
            ExprKind::Literal(Literal::Int(_)) => value,
            _ => self.emit_type_op(expr.span, TypeOp::Cast, value, word::INTEGER),
        }
    }
}
