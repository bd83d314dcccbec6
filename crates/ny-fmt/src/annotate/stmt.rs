//! Blocks and statements.

use nyfront::syntax::ast::*;
use nyfront::syntax::token::TokenKind;

use super::Annotator;
use crate::roles::Role;

impl Annotator<'_> {
    /// Visits a block that is indented relative to the line of its `{`.
    pub(super) fn visit_block(&mut self, block: &Block) {
        block.statements.iter().for_each(|statement| self.visit_statement(statement));
        for statement in block.statements.iter().skip(1) {
            self.roles.add(statement.range.start, Role::Successor);
        }
    }

    /// Visits a block that is indented relative to the first line of its statement.
    pub(super) fn visit_body(&mut self, block: &Block) {
        self.roles.add(block.range.start, Role::BodyBrace);
        self.visit_block(block);
    }

    pub(super) fn visit_statement(&mut self, statement: &Stmt) {
        self.mark_element(statement.range);
        let starts_with_loop = || self.source.get_span_text(statement.span) == "loop";
        match statement.kind {
            StmtKind::Import(import) => self.mark_module_name(import.target),
            StmtKind::Local(bindings, fini) => {
                bindings.iter().for_each(|binding| self.visit_optional_expr(binding.initializer));
                fini.into_iter().for_each(|fini| self.visit_statement(fini));
            }
            StmtKind::Assign(assignment) => {
                self.visit_target(&assignment.target);
                self.visit_expr(&assignment.value);
            }
            StmtKind::Expr(value) | StmtKind::Throw(value) | StmtKind::Nowait(_, value) => {
                self.visit_expr(value);
            }
            StmtKind::Return(value) => self.visit_optional_expr(value),
            StmtKind::If(arms, else_block) => {
                for (condition, block) in arms {
                    self.visit_condition(condition);
                    self.visit_body(block);
                }
                else_block.into_iter().for_each(|block| self.visit_body(block));
            }
            StmtKind::Guard(condition, block) => {
                self.visit_condition(condition);
                self.visit_body(&block);
            }
            StmtKind::Loop(condition, block) => {
                if let Some(condition) = condition
                    && condition.is_parenthesized()
                    && starts_with_loop()
                {
                    self.roles.add(condition.range.start, Role::Attached);
                }
                self.visit_optional_expr(condition);
                self.visit_body(&block);
            }
            StmtKind::ForLoop(for_loop) => {
                if for_loop.has_parenthesized_header && !starts_with_loop() {
                    self.mark_next(statement.span, TokenKind::LParen, Role::OperandStart);
                }
                self.visit_expr(&for_loop.source);
                self.visit_optional_expr(for_loop.end.as_ref());
                self.visit_body(&for_loop.body);
            }
            StmtKind::Block(block) | StmtKind::TaskScope(block) | StmtKind::Fini(block) => {
                self.visit_body(&block);
            }
            StmtKind::Context(binding, block) => {
                self.visit_optional_expr(binding.initializer);
                self.visit_body(&block);
            }
            StmtKind::Try(block, handlers) => {
                self.visit_body(&block);
                self.visit_handlers(handlers);
            }
            StmtKind::Handled(inner, handlers) => {
                self.visit_statement(inner);
                self.visit_handlers(Some(handlers));
            }
            StmtKind::Function(function) => self.visit_function(function),
            StmtKind::Break | StmtKind::Continue | StmtKind::Release(_) | StmtKind::Error => {}
        }
    }

    fn visit_condition(&mut self, condition: &Condition) {
        condition.pattern.into_iter().for_each(|pattern| self.visit_pattern(pattern));
        self.visit_expr(&condition.subject);
    }

    pub(super) fn visit_handlers(&mut self, handlers: Option<&Handlers>) {
        let Some(Handlers { catches, cleanup }) = handlers else { return };
        catches.iter().for_each(|clause| self.visit_catch_clause(clause));
        cleanup.iter().for_each(|block| self.visit_block(block));
    }

    pub(super) fn visit_catch_clause(&mut self, clause: &CatchClause) {
        let (header, _) = self.split_tokens(clause.body.range.start);
        if header.last().is_some_and(|token| token.kind == TokenKind::RParen) {
            let body = clause.body.range;
            self.mark_previous(body, |token| token.kind == TokenKind::LParen, Role::OperandStart);
        }
        self.visit_block(&clause.body);
    }
}
