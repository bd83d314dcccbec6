//! `extern "library" { function ... }`.

use super::{ParseResult, Parser};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::*;
use crate::syntax::symbol::word;
use crate::syntax::token::TokenKind;

impl<'a> Parser<'_, 'a> {
    pub(super) fn is_at_extern_block(&self) -> bool {
        self.is_word(word::EXTERN)
            && self.is_followed_by(TokenKind::Str)
            && self.peek(2).kind == TokenKind::LBrace
    }

    pub(super) fn extern_block(&mut self) -> ParseResult<ItemKind<'a>> {
        self.bump();
        let library = self.take_name();
        let mut functions = Vec::new();
        self.parse_braced(|parser| {
            if !parser.eat(TokenKind::Semicolon) {
                functions.extend(parser.parse_with_recovery(Self::extern_function).ok());
            }
        })?;
        let functions = self.alloc_slice(&functions);
        Ok(ItemKind::Extern(self.alloc(ExternBlock { library, functions })))
    }

    fn extern_function(&mut self) -> ParseResult<ExternFunction<'a>> {
        self.expect_word(word::FUNCTION)?;
        let name = self.name()?;
        self.reject_ellipsis()?;
        let signature = self.signature_without_contracts()?;
        let symbol =
            self.eat(TokenKind::Assign).then(|| self.expect(TokenKind::Str)).transpose()?;
        if self.is_at(TokenKind::LBrace) {
            let error = Diagnostic::error("a function in an `extern` block has no body");
            return Err(self.report_error(self.token.span, error));
        }
        let body = FunctionBody::Block(Block { statements: &[], range: name.span });
        Ok(ExternFunction {
            function: Function { name, signature, body, handlers: None, receiver_fields: &[] },
            symbol: symbol.map(|token| Ident { sym: token.sym, span: token.span }),
        })
    }

    /// Fails if the parameter list at the current token contains C's `...`.
    fn reject_ellipsis(&mut self) -> ParseResult<()> {
        let tokens = self.tokens[self.position..].iter();
        let mut list =
            tokens.take_while(|it| it.kind != TokenKind::RParen && !it.is_word(word::FUNCTION));
        let Some(&ellipsis) = list.find(|token| token.kind == TokenKind::DotDot) else {
            return Ok(());
        };
        let error = Diagnostic::error("a C function is declared with a fixed list of parameters")
            .help("declare a variadic function once for each list of argument types");
        Err(self.report_error(ellipsis.span, error))
    }
}
