//! The ownership words: `move`, `share`, `edit`, `take`, `copy` and `release`.

use super::stmt::to_assign_target;
use super::{ParseResult, Parser};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::*;
use crate::syntax::symbol::word;
use crate::syntax::token::TokenKind;

impl<'a> Parser<'_, 'a> {
    /// Returns `true` if the current word is a prefix operator, and not a variable that the next
    /// token is applied to or merely follows.
    pub(super) fn is_at_ownership_prefix(&self) -> bool {
        use TokenKind::*;
        let after_next = self.peek(2).kind;
        let continues_variable = match (self.peek(1).kind, self.peek(1).sym) {
            (LParen | LBracket | Minus, _) => true,
            (Word, word::WITH | word::FINI | word::CLEANUP | word::FINALLY)
                if after_next == LBrace =>
            {
                true
            }
            (Word, word::REQUIRES | word::ENSURES | word::USES) if self.is_before_block => true,
            // The next word starts an assignment, which is another statement.
            _ => matches!(after_next, Assign | PlusAssign | MinusAssign | StarAssign | SlashAssign),
        };
        !continues_variable && self.is_followed_by_operand()
    }

    pub(super) fn take_expr(&mut self) -> ParseResult<Expr<'a>> {
        let span = self.bump().span;
        let operand = self.parse_nested(Self::unary)?;
        let Some(target) = to_assign_target(operand) else {
            let error = Diagnostic::error("the operand of `take` must be assignable")
                .help("write a variable, `x.field` or `x[index]`");
            return Err(self.report_error(operand.span, error));
        };
        Ok(self.finish_expr(ExprKind::Take(self.alloc(target)), span))
    }

    /// Parses what follows `release`.
    pub(super) fn release_statement(&mut self) -> ParseResult<StmtKind<'a>> {
        self.summary.has_move_or_release = true;
        let operand = self.unary()?;
        let ExprKind::Ident(sym) = operand.kind else {
            let error = Diagnostic::error("the operand of `release` must be a local variable")
                .help("to clear a field or an element, assign `null` to it");
            return Err(self.report_error(operand.span, error));
        };
        Ok(StmtKind::Release(Ident { sym, span: operand.span }))
    }

    /// Parses the `take` or `edit` that precedes a parameter or its type, if it is present.
    pub(super) fn parameter_mode(&mut self) -> Option<Ident> {
        let is_mode = matches!(self.peek_word(0), Some(word::TAKE | word::EDIT));
        (is_mode && self.is_followed_by_name()).then(|| self.take_name())
    }

    /// Returns `true` if the token at `lookahead` is the `take` or `edit` that precedes a method.
    pub(super) fn is_receiver_mode_at(&self, lookahead: usize) -> bool {
        let name = self.peek(lookahead + 1);
        matches!(self.peek_word(lookahead), Some(word::TAKE | word::EDIT))
            && name.kind == TokenKind::Word
            && !name.starts_line
            && self.peek(lookahead + 2).kind == TokenKind::LParen
    }

    /// Parses the `from a, b` that follows a return type, if it is present.
    pub(super) fn return_sources(&mut self) -> &'a [Ident] {
        let mut sources = Vec::new();
        let mut has_next = self.is_word(word::FROM) && self.is_followed_by(TokenKind::Word);
        while has_next {
            self.bump();
            sources.push(self.take_name());
            // In an interface, a comma may also precede the next method.
            has_next = self.is_at(TokenKind::Comma)
                && self.peek(1).kind == TokenKind::Word
                && self.peek(2).kind != TokenKind::LParen
                && !self.is_receiver_mode_at(1);
        }
        self.alloc_slice(&sources)
    }
}
