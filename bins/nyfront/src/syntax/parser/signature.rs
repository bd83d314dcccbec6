//! Types, parameters, contracts, and the definitions of functions and methods.

use super::{PARENS, ParseResult, Parser, SmallList};
use crate::syntax::ast::*;
use crate::syntax::symbol::word;
use crate::syntax::token::TokenKind;

impl<'a> Parser<'_, 'a> {
    /// Parses `: Type` if it is present.
    pub(super) fn type_annotation(&mut self) -> ParseResult<Option<&'a Type<'a>>> {
        if !self.eat(TokenKind::Colon) {
            return Ok(None);
        }
        self.type_expr().map(|declared_type| Some(self.alloc(declared_type)))
    }

    /// Parses `name: Type`, where `name` may be a reserved word.
    pub(super) fn typed_name(&mut self) -> ParseResult<TypedName<'a>> {
        let name = self.member_name()?;
        self.expect(TokenKind::Colon)?;
        Ok(TypedName { name, declared_type: self.type_expr()? })
    }

    pub(super) fn type_expr(&mut self) -> ParseResult<Type<'a>> {
        if !self.is_name_at(0) && !self.is_word(word::VOID) {
            return Err(self.report_expected("a type"));
        }
        let name = self.take_name();
        let mut parsed_type = Type::from_name(name);
        if name.sym == word::FN && self.is_at_args() {
            parsed_type.function = Some(self.parse_nested(Self::function_type)?);
        } else {
            if self.eat(TokenKind::Dot) {
                parsed_type.segments = self.separated_list(TokenKind::Dot, Self::member_name)?;
            }
            parsed_type.arguments = self.type_arguments()?;
        }
        parsed_type.suffixes = self.type_suffixes();
        Ok(Type { range: self.get_range_from(name.span), ..parsed_type })
    }

    /// Parses what follows `fn` in a type.
    fn function_type(&mut self) -> ParseResult<&'a FunctionType<'a>> {
        let parameters = self
            .delimited_list(PARENS, |parser| Ok((parser.parameter_mode(), parser.type_expr()?)))?;
        let return_type = self.type_annotation()?;
        Ok(self.alloc(FunctionType { parameters, return_type }))
    }

    fn type_suffixes(&mut self) -> &'a [TypeSuffix] {
        let mut suffixes = SmallList::new();
        while !self.token.starts_line {
            match self.token.kind {
                TokenKind::LBracket if self.is_followed_by(TokenKind::RBracket) => {
                    self.bump();
                    suffixes.push(TypeSuffix::Array);
                }
                TokenKind::Question => suffixes.push(TypeSuffix::Optional),
                TokenKind::QuestionQuestion => suffixes.extend([TypeSuffix::Optional; 2]),
                _ => break,
            }
            self.bump();
        }
        self.alloc_slice(&suffixes)
    }

    /// Parses `<Type, ..>` if it is present.
    pub(super) fn type_arguments(&mut self) -> ParseResult<Option<&'a [Type<'a>]>> {
        if !self.eat(TokenKind::Lt) {
            return Ok(None);
        }
        let mut arguments = Vec::new();
        while !self.eat_closing_angle() {
            arguments.push(self.parse_nested(Self::type_expr)?);
            self.eat(TokenKind::Comma);
        }
        Ok(Some(self.alloc_slice(&arguments)))
    }

    /// Consumes one `>`, which may be the first character of `>>` or `>=`.
    fn eat_closing_angle(&mut self) -> bool {
        self.token.kind = match self.token.kind {
            TokenKind::Shr => TokenKind::Gt,
            TokenKind::Ge => TokenKind::Assign,
            _ => return self.eat(TokenKind::Gt),
        };
        true
    }

    fn parameter(&mut self) -> ParseResult<Parameter<'a>> {
        let mode = self.parameter_mode();
        Ok(Parameter { mode, name: self.name()?, declared_type: self.type_annotation()? })
    }

    pub(super) fn signature_without_contracts(&mut self) -> ParseResult<Signature<'a>> {
        let parameters = self.delimited_list(PARENS, Self::parameter)?;
        let return_type = self.type_annotation()?;
        let return_sources = if return_type.is_some() { self.return_sources() } else { &[] };
        Ok(Signature { parameters, return_type, return_sources, contracts: &[] })
    }

    pub(super) fn signature(&mut self) -> ParseResult<Signature<'a>> {
        let signature = self.signature_without_contracts()?;
        let mut contracts = SmallList::new();
        while let Some(contract) = self.contract()? {
            contracts.push(contract);
        }
        Ok(Signature { contracts: self.alloc_slice(&contracts), ..signature })
    }

    fn contract(&mut self) -> ParseResult<Option<Contract<'a>>> {
        let make_contract = if self.eat_word(word::REQUIRES) {
            Contract::Requires
        } else if self.eat_word(word::ENSURES) {
            Contract::Ensures
        } else if self.is_followed_by_name() && self.eat_word(word::USES) {
            return Ok(Some(Contract::Uses(self.name_list()?)));
        } else {
            return Ok(None);
        };
        let condition = self.expr_before_block()?;
        Ok(Some(make_contract(self.alloc(condition))))
    }

    /// Parses the signature, body and handlers of the function or method `name`.
    pub(super) fn function_definition(&mut self, name: Ident) -> ParseResult<&'a Function<'a>> {
        let signature = self.signature()?;
        self.receiver_fields.clear();
        let body = FunctionBody::Block(self.block()?);
        self.finish_function(name, signature, body).map(|function| self.alloc(function))
    }

    /// Parses any handlers after `body`. `receiver_fields` must have been cleared before `body`.
    pub(super) fn finish_function(
        &mut self,
        name: Ident,
        signature: Signature<'a>,
        body: FunctionBody<'a>,
    ) -> ParseResult<Function<'a>> {
        let handlers = self.handlers()?;
        let receiver_fields = self.alloc_slice(&self.receiver_fields);
        Ok(Function { name, signature, body, handlers, receiver_fields })
    }

    /// Parses the body of a closure or a local function, which takes no handlers.
    pub(super) fn nested_function(
        &mut self,
        name: Ident,
        signature: Signature<'a>,
    ) -> ParseResult<&'a Function<'a>> {
        let body = FunctionBody::Block(self.block()?);
        Ok(self.alloc(Function { name, signature, body, handlers: None, receiver_fields: &[] }))
    }
}
