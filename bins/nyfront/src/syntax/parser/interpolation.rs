//! `f"..."` literals.

use super::{ParseResult, Parser};
use crate::syntax::ast::*;
use crate::syntax::token::TokenKind;

impl<'a> Parser<'_, 'a> {
    pub(super) fn interpolation(&mut self) -> ParseResult<ExprKind<'a>> {
        self.bump();
        let mut parts = Vec::new();
        while !self.eat(TokenKind::InterpolationEnd) {
            parts.push(if self.is_at(TokenKind::InterpolationText) {
                InterpolationPart::Text(self.take_name())
            } else {
                self.placeholder()?
            });
        }
        Ok(ExprKind::Interpolation(self.alloc_slice(&parts)))
    }

    fn placeholder(&mut self) -> ParseResult<InterpolationPart<'a>> {
        self.expect(TokenKind::PlaceholderStart)?;
        let value = self.with_block_context(false, Self::expr)?;
        let spec = self.is_at(TokenKind::FormatSpec).then(|| self.take_name());
        self.expect(TokenKind::PlaceholderEnd)?;
        Ok(InterpolationPart::Value(value, spec))
    }
}
