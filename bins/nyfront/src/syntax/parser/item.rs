//! Top-level declarations, runes and imports.

use super::{BRACES, BRACKETS, PARENS, ParseResult, Parser};
use crate::syntax::ast::*;
use crate::syntax::symbol::word;
use crate::syntax::token::TokenKind;

impl<'a> Parser<'_, 'a> {
    pub(super) fn items(&mut self) -> &'a [Item<'a>] {
        let mut items = Vec::new();
        while !self.is_at(TokenKind::End) {
            if self.eat(TokenKind::Semicolon) {
                continue;
            }
            let first = self.token.span;
            let kind = self.parse_with_recovery(Self::item).unwrap_or(ItemKind::Error);
            items.push(Item { kind, range: self.get_range_from(first) });
        }
        self.alloc_slice(&items)
    }

    fn item(&mut self) -> ParseResult<ItemKind<'a>> {
        if self.is_at_rune() {
            return self.rune().map(ItemKind::Rune);
        }
        if self.is_at_box_decl() {
            return self.box_decl();
        }
        if self.is_at_extern_block() {
            return self.extern_block();
        }
        let is_named = self.is_followed_by_name();
        let after_name = self.peek(2).kind;
        let has_body = is_named && matches!(after_name, TokenKind::LBrace | TokenKind::Lt);
        match (self.peek_word(0), self.peek_word(1)) {
            (Some(word::FUNCTION), _) | (Some(word::STATIC), Some(word::FUNCTION)) => {
                self.function_decl()
            }
            (Some(word::STATIC), Some(word::CONST)) => self.table_decl(),
            (Some(word::RECORD), _) if has_body => self.record_decl(),
            (Some(word::ENUM), _) if has_body => self.enum_decl(),
            (Some(word::BRAND), _) if is_named && after_name == TokenKind::Colon => {
                self.type_definition().map(ItemKind::Brand)
            }
            (Some(word::TYPE), _) if is_named && after_name == TokenKind::Assign => {
                self.type_definition().map(ItemKind::TypeAlias)
            }
            (Some(word::GLOBAL), _) if is_named && after_name == TokenKind::Assign => {
                self.bump();
                let name = Ident { sym: self.token.sym, span: self.token.span };
                self.statement().map(|statement| ItemKind::Global(name, self.alloc(statement)))
            }
            _ => self.statement().map(|statement| ItemKind::Stmt(self.alloc(statement))),
        }
    }

    pub(super) fn is_at_rune(&self) -> bool {
        use word::*;
        self.is_at(TokenKind::At)
            && matches!(self.peek_word(1), Some(RUNE | HINT | CONTRACT | INTRINSIC_CANDIDATE))
            && !matches!(self.peek(2).kind, TokenKind::Assign | TokenKind::Colon)
    }

    pub(super) fn rune(&mut self) -> ParseResult<&'a Rune<'a>> {
        self.bump();
        let keyword = self.take_name();
        let name = (keyword.sym == word::RUNE).then(|| self.member_name()).transpose()?;
        name.map_or(Ok(()), |name| self.reject_gate_rune(name))?;
        let has_arguments = self.is_at(TokenKind::LParen);
        let arguments =
            has_arguments.then(|| self.delimited_list(PARENS, Self::module_name)).transpose()?;
        Ok(self.alloc(Rune { keyword, name, arguments }))
    }

    pub(super) fn is_at_import(&self) -> bool {
        self.is_followed_by(TokenKind::Str)
            || (self.is_word(word::IMPORT) && self.is_followed_by_name())
    }

    /// Parses what follows `using`, `import` or `include`.
    pub(super) fn import(&mut self) -> ParseResult<StmtKind<'a>> {
        let target = self.module_name()?;
        let has_alias = self.is_followed_by(TokenKind::Word) && self.eat_word(word::AS);
        let import = Import { target, alias: has_alias.then(|| self.name()).transpose()? };
        self.summary.imports.push(import);
        Ok(StmtKind::Import(self.alloc(import)))
    }

    /// Parses a string, or words joined by `.` and `-`.
    fn module_name(&mut self) -> ParseResult<Ident> {
        if self.is_at(TokenKind::Str) {
            return Ok(self.take_name());
        }
        let (mut text, first) = (String::new(), self.token.span);
        loop {
            if !matches!(self.token.kind, TokenKind::Word | TokenKind::Number) {
                return Err(self.report_expected("a module name"));
            }
            let segment = self.bump();
            text.push_str(self.symbols.text(segment.sym));
            match self.token.kind {
                TokenKind::Dot => text.push('.'),
                TokenKind::Minus if segment.is_adjacent_to(self.token) => text.push('-'),
                TokenKind::Number if segment.is_adjacent_to(self.token) => continue,
                _ => break,
            }
            self.bump();
        }
        Ok(Ident { sym: self.symbols.intern(&text), span: self.get_range_from(first) })
    }

    /// Parses the keyword, name and type parameters of a declaration.
    fn declaration_head(&mut self) -> ParseResult<(Ident, Option<&'a [Type<'a>]>)> {
        self.bump();
        Ok((self.name()?, self.type_arguments()?))
    }

    /// Parses `brand Name: Type` or `type Name = Type`. The first three tokens are known.
    fn type_definition(&mut self) -> ParseResult<&'a TypedName<'a>> {
        self.bump();
        let name = self.take_name();
        self.bump();
        let declared_type = self.type_expr()?;
        Ok(self.alloc(TypedName { name, declared_type }))
    }

    fn function_decl(&mut self) -> ParseResult<ItemKind<'a>> {
        self.eat_word(word::STATIC);
        self.bump();
        let name = self.name()?;
        if !self.eat(TokenKind::Dot) {
            return self.function_definition(name).map(ItemKind::Function);
        }
        let method_name = self.member_name()?;
        Ok(ItemKind::Extension(name, self.function_definition(method_name)?))
    }

    fn table_decl(&mut self) -> ParseResult<ItemKind<'a>> {
        self.bump();
        let (name, type_parameters) = self.declaration_head()?;
        self.expect(TokenKind::Colon)?;
        let declared_type = self.type_expr()?;
        self.expect(TokenKind::Assign)?;
        let elements = self.delimited_list(BRACKETS, Self::expr)?;
        Ok(ItemKind::Table(self.alloc(TableDecl {
            name,
            type_parameters,
            declared_type,
            elements,
        })))
    }

    /// Parses `invariant condition` if it is present.
    pub(super) fn invariant(&mut self) -> ParseResult<Option<Expr<'a>>> {
        if !self.is_word(word::INVARIANT) || !self.is_followed_by_operand() {
            return Ok(None);
        }
        self.bump();
        self.expr().map(Some)
    }

    fn record_decl(&mut self) -> ParseResult<ItemKind<'a>> {
        let (name, type_parameters) = self.declaration_head()?;
        let (mut fields, mut default_values, mut invariants) = (Vec::new(), Vec::new(), Vec::new());
        self.delimited_list(BRACES, |parser| {
            match parser.invariant()? {
                Some(condition) => invariants.push(condition),
                None => {
                    fields.push(parser.typed_name()?);
                    default_values.push(parser.initializer()?);
                }
            }
            Ok(())
        })?;
        Ok(ItemKind::Record(self.alloc(RecordDecl {
            name,
            type_parameters,
            fields: self.alloc_slice(&fields),
            default_values: self.alloc_slice(&default_values),
            invariants: self.alloc_slice(&invariants),
        })))
    }

    fn enum_decl(&mut self) -> ParseResult<ItemKind<'a>> {
        let (name, type_parameters) = self.declaration_head()?;
        let variants = self.delimited_list(BRACES, Self::variant)?;
        Ok(ItemKind::Enum(self.alloc(EnumDecl { name, type_parameters, variants })))
    }

    fn variant(&mut self) -> ParseResult<Variant<'a>> {
        let name = self.member_name()?;
        let payload = match self.token.kind {
            TokenKind::LParen => {
                VariantPayload::Positional(self.delimited_list(PARENS, Self::type_expr)?)
            }
            TokenKind::LBrace => {
                VariantPayload::Named(self.delimited_list(BRACES, Self::typed_name)?)
            }
            _ => VariantPayload::Unit,
        };
        Ok(Variant { name, payload })
    }

    pub(super) fn is_at_box_decl(&self) -> bool {
        match self.peek_word(0) {
            Some(word::BOX | word::FLOW) => {
                self.is_followed_by_name()
                    && matches!(
                        self.peek(2).kind,
                        TokenKind::LBrace | TokenKind::Lt | TokenKind::Word
                    )
            }
            Some(word::STATIC | word::SYNC | word::INTERFACE) => {
                self.peek_word(1) == Some(word::BOX) && self.is_name_at(2)
            }
            _ => false,
        }
    }

    fn interface_name(&mut self) -> ParseResult<Type<'a>> {
        let (name, arguments) = (self.name()?, self.type_arguments()?);
        Ok(Type { arguments, range: self.get_range_from(name.span), ..Type::from_name(name) })
    }

    fn box_decl(&mut self) -> ParseResult<ItemKind<'a>> {
        let keyword = Ident { sym: self.token.sym, span: self.token.span };
        let kind = match keyword.sym {
            word::STATIC | word::FLOW => BoxKind::Static,
            word::INTERFACE => BoxKind::Interface,
            _ => BoxKind::Plain,
        };
        if !matches!(keyword.sym, word::BOX | word::FLOW) {
            self.bump();
        }
        let (name, type_parameters) = self.declaration_head()?;
        let parents = if self.eat_word(word::FROM) { self.name_list()? } else { &[] };
        let has_interfaces = self.eat_word(word::IMPLEMENTS) || self.eat_word(word::INTERFACE);
        let interfaces = if has_interfaces {
            self.separated_list(TokenKind::Comma, Self::interface_name)?
        } else {
            &[]
        };
        let members = self.members(kind)?;
        let constructed_parents = self.alloc_slice(&self.constructed_parents);
        self.constructed_parents.clear();
        Ok(ItemKind::Box(self.alloc(BoxDecl {
            keyword,
            kind,
            name,
            type_parameters,
            parents,
            interfaces,
            members,
            constructed_parents,
        })))
    }
}
