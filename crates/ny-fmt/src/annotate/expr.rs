//! Expressions and patterns.

use nyfront::source::Span;
use nyfront::syntax::ast::*;
use nyfront::syntax::token::TokenKind;

use super::Annotator;
use crate::roles::Role;

impl Annotator<'_> {
    pub(super) fn visit_optional_expr(&mut self, expr: Option<&Expr>) {
        expr.into_iter().for_each(|expr| self.visit_expr(expr));
    }

    pub(super) fn visit_expr(&mut self, expr: &Expr) {
        self.roles.add(expr.range.start, Role::OperandStart);
        match expr.kind {
            ExprKind::Unary(_, operand) | ExprKind::Assign(_, operand) => self.visit_expr(operand),
            ExprKind::Take(target) => self.visit_target(target),
            ExprKind::Catch(result, clause) => {
                self.visit_expr(result);
                self.visit_catch_clause(clause);
            }
            ExprKind::Binary(first, operations) => {
                self.visit_expr(first);
                for operation in operations {
                    self.roles.add(operation.span.start, Role::Infix);
                    self.visit_expr(&operation.right);
                }
            }
            ExprKind::Logical(_, operands) => self.visit_operands(operands.iter()),
            ExprKind::Conditional(arms, otherwise) => {
                let operands = arms.iter().flat_map(|(condition, value)| [condition, value]);
                self.visit_operands(operands.chain([otherwise]));
            }
            ExprKind::Pipeline(first, stages) => {
                self.visit_operands([first].into_iter().chain(stages));
            }
            ExprKind::Postfix(base, operations) => {
                self.visit_expr(base);
                operations.iter().for_each(|operation| self.visit_postfix(operation));
            }
            ExprKind::New(target, arguments) => {
                self.visit_list(arguments);
                if let Some(fields) = target.fields {
                    self.visit_fields(fields, expr.range);
                }
            }
            ExprKind::From(_, elements)
            | ExprKind::Extern(_, elements)
            | ExprKind::Array(elements)
            | ExprKind::Scoped(_, &Payload::Positional(elements)) => self.visit_list(elements),
            ExprKind::Record(_, fields) | ExprKind::Scoped(_, &Payload::Named(fields)) => {
                self.visit_fields(fields, expr.range);
            }
            ExprKind::Map(entries) => {
                self.roles.add(expr.span.start, Role::MapBrace);
                self.attach_closing_brace(expr.range);
                self.visit_entries(entries);
            }
            ExprKind::Block(block) => self.visit_block(&block),
            ExprKind::Closure(function) | ExprKind::Task(function) => {
                self.visit_function_parts(function);
            }
            ExprKind::Check(_, items) => {
                for CheckItem { label, condition } in items {
                    self.mark_element(label.map_or(condition.range, |label| label.span));
                    self.visit_expr(condition);
                }
            }
            ExprKind::Match(subject, arms) => {
                self.visit_expr(subject);
                arms.iter().for_each(|arm| self.visit_match_arm(arm));
            }
            // The printer copies an interpolated string whole.
            ExprKind::Interpolation(_)
            | ExprKind::Scoped(_, Payload::Bare)
            | ExprKind::Literal(_)
            | ExprKind::Ident(_)
            | ExprKind::Me
            | ExprKind::Error => {}
        }
    }

    /// Visits `operands`, and marks the token between each two as an infix operator.
    fn visit_operands<'e>(&mut self, operands: impl Iterator<Item = &'e Expr<'e>>) {
        let mut previous_end = None;
        for operand in operands {
            if let Some(end) = previous_end.replace(operand.range.end) {
                self.roles.add_range(end..operand.range.start, Role::Infix);
            }
            self.visit_expr(operand);
        }
    }

    pub(super) fn visit_list(&mut self, elements: &[Expr]) {
        for element in elements {
            self.mark_element(element.range);
            self.visit_expr(element);
        }
    }

    fn visit_entries(&mut self, entries: &[(Ident, Expr)]) {
        for (key, value) in entries {
            self.mark_element(key.span);
            self.visit_expr(value);
        }
    }

    /// Visits the `fields` that end `range`.
    fn visit_fields(&mut self, fields: &[(Ident, Expr)], range: Span) {
        if fields.is_empty() {
            self.attach_closing_brace(range);
        }
        self.visit_entries(fields);
    }

    /// Attaches the `}` that ends `range`, apart from any closing parentheses.
    fn attach_closing_brace(&mut self, range: Span) {
        let end = Span { start: range.end, ..range };
        self.mark_previous(end, |token| token.kind == TokenKind::RBrace, Role::Attached);
    }

    fn visit_postfix(&mut self, operation: &PostfixOp) {
        match operation.kind {
            PostfixOpKind::Method(_, arguments) | PostfixOpKind::Call(arguments) => {
                self.visit_list(arguments);
            }
            PostfixOpKind::Index(index) => self.visit_expr(index),
            PostfixOpKind::With(fields) => self.visit_fields(fields, operation.range),
            PostfixOpKind::Field(_) | PostfixOpKind::Propagate | PostfixOpKind::Error => {}
        }
    }

    pub(super) fn visit_target(&mut self, target: &AssignTarget) {
        match target {
            AssignTarget::Variable(_) => {}
            AssignTarget::Field(receiver, _) => self.visit_expr(receiver),
            AssignTarget::Index(receiver, index, _) => {
                self.visit_expr(receiver);
                self.visit_expr(index);
            }
        }
    }

    fn visit_match_arm(&mut self, arm: &MatchArm) {
        arm.patterns.first().into_iter().for_each(|first| self.mark_element(first.range));
        arm.patterns.iter().for_each(|pattern| self.visit_pattern(pattern));
        self.visit_optional_expr(arm.guard);
        self.visit_expr(&arm.body);
    }

    pub(super) fn visit_pattern(&mut self, pattern: &Pattern) {
        if let PatternKind::Named(_, Binders::Named(binders))
        | PatternKind::Variant(_, _, Binders::Named(binders)) = pattern.kind
        {
            binders.iter().for_each(|(field, _)| self.mark_element(field.span));
        }
    }
}
