//! The members of a box.

use super::{BRACES, ParseResult, Parser, SmallList};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::*;
use crate::syntax::symbol::word;
use crate::syntax::token::TokenKind;

/// A member's modifiers and its kind.
type MemberParts<'a> = (&'a [Ident], MemberKind<'a>);

impl<'a> Parser<'_, 'a> {
    /// Parses the braces of a box declaration and the members between them.
    pub(super) fn members(&mut self, box_kind: BoxKind) -> ParseResult<&'a [Member<'a>]> {
        self.member_list(match box_kind {
            BoxKind::Interface => Self::interface_member,
            BoxKind::Plain | BoxKind::Static => Self::member_or_group,
        })
    }

    fn member_list(
        &mut self,
        parse_member: fn(&mut Self) -> ParseResult<MemberParts<'a>>,
    ) -> ParseResult<&'a [Member<'a>]> {
        let mut members = Vec::new();
        self.parse_braced(|parser| {
            if parser.eat(TokenKind::Comma) || parser.eat(TokenKind::Semicolon) {
                return;
            }
            let first = parser.token.span;
            let (modifiers, kind) =
                parser.parse_with_recovery(parse_member).unwrap_or((&[], MemberKind::Error));
            members.push(Member { modifiers, kind, range: parser.get_range_from(first) });
        })?;
        Ok(self.alloc_slice(&members))
    }

    fn interface_member(&mut self) -> ParseResult<MemberParts<'a>> {
        let mode = self.is_receiver_mode_at(0).then(|| self.take_name());
        let (name, signature) = (self.member_name()?, self.signature()?);
        let kind = MemberKind::MethodSignature(name, self.alloc(signature));
        Ok((self.alloc_slice(mode.as_slice()), kind))
    }

    fn member_or_group(&mut self) -> ParseResult<MemberParts<'a>> {
        if matches!(self.peek_word(0), Some(word::PUBLIC | word::PRIVATE))
            && self.is_at_field_list()
        {
            return Ok((&[], MemberKind::Group(self.take_name(), self.member_list(Self::member)?)));
        }
        self.member()
    }

    fn member(&mut self) -> ParseResult<MemberParts<'a>> {
        use word::*;
        if self.is_at_rune() {
            return Ok((&[], MemberKind::Rune(self.rune()?)));
        }
        self.reject_gate()?;
        if self.is_at(TokenKind::At) {
            return Err(self.report_expected("a member"));
        }
        if let Some(condition) = self.invariant()? {
            return Ok((&[], MemberKind::Invariant(self.alloc(condition))));
        }
        let modifiers = self.modifiers();
        let kind = match self.peek_word(0) {
            None if self.is_at(TokenKind::LBrace) => self.block_first_property()?,
            None => return Err(self.report_expected("a field or a method")),
            Some(STATIC) if self.is_followed_by(TokenKind::LBrace) => {
                self.bump();
                MemberKind::StaticBlock(self.block()?)
            }
            Some(INIT | PUBLIC | PRIVATE) if self.is_at_field_list() => {
                MemberKind::FieldList(self.take_name(), self.delimited_list(BRACES, Self::field)?)
            }
            Some(FINI) if self.is_at_field_list() => return Err(self.report_fini_member()),
            Some(DELEGATE) if self.peek_word(2) == Some(EXPOSES) => self.delegate()?,
            Some(TRANSITION) if self.peek(2).kind == TokenKind::ColonColon => self.transition()?,
            Some(_) if self.peek(1).kind == TokenKind::LParen => {
                let name = self.take_name();
                MemberKind::Method(self.function_definition(name)?)
            }
            Some(_) => self.field_or_property()?,
        };
        Ok((modifiers, kind))
    }

    fn modifiers(&mut self) -> &'a [Ident] {
        use word::*;
        let mut modifiers = SmallList::new();
        while let Some(OVERRIDE | STATIC | METHOD | FUNCTION | PUBLIC | PRIVATE) = self.peek_word(0)
            && self.is_followed_by(TokenKind::Word)
        {
            modifiers.push(self.take_name());
        }
        if self.is_receiver_mode_at(0) {
            modifiers.push(self.take_name());
        }
        self.alloc_slice(&modifiers)
    }

    fn is_at_field_list(&self) -> bool {
        self.peek(1).kind == TokenKind::LBrace && !self.is_block_first_property_at(1)
    }

    fn is_block_first_property_at(&self, lookahead: usize) -> bool {
        let after_block = self.find_bracket_end(lookahead);
        self.peek_word(after_block) == Some(word::AS) && self.peek_word(after_block + 1).is_some()
    }

    fn field(&mut self) -> ParseResult<Field<'a>> {
        let is_weak = self.is_followed_by(TokenKind::Word) && self.eat_word(word::WEAK);
        self.summary.mentions_weak |= is_weak;
        let name = self.member_name()?;
        let (declared_type, initializer) = (self.type_annotation()?, self.initializer()?);
        Ok(Field { name, is_weak, declared_type, initializer })
    }

    fn property_kind(&mut self) -> Option<PropertyKind> {
        if !self.is_followed_by(TokenKind::Word) || self.peek(2).kind != TokenKind::Colon {
            return None;
        }
        let kind = match self.peek_word(0)? {
            word::GET => PropertyKind::Computed,
            word::ONCE => PropertyKind::Once,
            word::BIRTH_ONCE => PropertyKind::BirthOnce,
            _ => return None,
        };
        self.bump();
        Some(kind)
    }

    fn field_or_property(&mut self) -> ParseResult<MemberKind<'a>> {
        let kind = self.property_kind();
        // The `{` of a property's body must not start a record literal.
        let field @ Field { name, is_weak, declared_type, initializer } =
            self.with_block_context(kind.is_some(), Self::field)?;
        let has_body = self.is_at(TokenKind::FatArrow)
            || (self.is_at(TokenKind::LBrace) && !self.is_block_first_property_at(0));
        let may_have_body = declared_type.is_some() && initializer.is_none() && !is_weak;
        if kind.is_none() && !(has_body && may_have_body) {
            return Ok(MemberKind::Field(self.alloc(field)));
        }
        if let Some(initializer) = initializer {
            let error = Diagnostic::error("a property cannot have an initialiser")
                .help("return the value from its body, or declare a field instead");
            return Err(self.report_error(initializer.range, error));
        }
        self.receiver_fields.clear();
        let body = if self.eat(TokenKind::FatArrow) {
            FunctionBody::Expr(self.with_handler_context(true, Self::boxed_expr)?)
        } else {
            FunctionBody::Block(self.block()?)
        };
        let signature = Signature { return_type: declared_type, ..Signature::default() };
        let getter = self.finish_function(name, signature, body)?;
        let property = Property { kind, is_block_first: false, getter };
        Ok(MemberKind::Property(self.alloc(property)))
    }

    /// Parses `{ body } as once name: Type`.
    fn block_first_property(&mut self) -> ParseResult<MemberKind<'a>> {
        self.receiver_fields.clear();
        let body = FunctionBody::Block(self.block()?);
        self.expect_word(word::AS)?;
        let kind = self.property_kind();
        let TypedName { name, declared_type } = self.typed_name()?;
        let signature =
            Signature { return_type: Some(self.alloc(declared_type)), ..Signature::default() };
        let getter = self.finish_function(name, signature, body)?;
        let property = Property { kind, is_block_first: true, getter };
        Ok(MemberKind::Property(self.alloc(property)))
    }

    fn delegate(&mut self) -> ParseResult<MemberKind<'a>> {
        self.bump();
        let field = self.member_name()?;
        self.bump();
        let methods = self.delimited_list(BRACES, |parser| {
            let method = parser.member_name()?;
            let alias = parser.eat_word(word::AS).then(|| parser.member_name()).transpose()?;
            Ok(ExposedMethod { method, alias })
        })?;
        Ok(MemberKind::Delegate(field, methods))
    }

    fn transition(&mut self) -> ParseResult<MemberKind<'a>> {
        self.bump();
        let from = self.transition_state()?;
        self.expect(TokenKind::Minus)?;
        self.expect(TokenKind::Gt)?;
        let to = self.transition_state()?;
        self.expect_word(word::BY)?;
        let method = self.member_name()?;
        Ok(MemberKind::Transition(self.alloc(Transition { from, to, method })))
    }

    /// Parses `Enum::Variant`.
    fn transition_state(&mut self) -> ParseResult<(Ident, Ident)> {
        let enum_name = self.member_name()?;
        self.expect(TokenKind::ColonColon)?;
        Ok((enum_name, self.member_name()?))
    }
}
