//! Operands and patterns.

use super::expr::is_infix_operator;
use super::{BRACES, BRACKETS, PARENS, ParseResult, Parser};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::*;
use crate::syntax::number;
use crate::syntax::symbol::word;
use crate::syntax::token::{Token, TokenKind};

impl<'a> Parser<'_, 'a> {
    pub(super) fn primary(&mut self) -> ParseResult<Expr<'a>> {
        let span = self.token.span;
        let kind = match self.token.kind {
            _ if self.is_after_operator_without_operand() => return Ok(self.missing_operand()),
            TokenKind::Word => self.word_operand(),
            TokenKind::InterpolationStart => self.interpolation(),
            TokenKind::LParen => return self.parenthesized_expr(),
            TokenKind::LBracket => self.delimited_list(BRACKETS, Self::expr).map(ExprKind::Array),
            TokenKind::PercentBrace => {
                self.map_literal(TokenKind::PercentBrace, TokenKind::FatArrow)
            }
            TokenKind::LBrace if self.is_at_map_literal() => {
                self.map_literal(TokenKind::LBrace, TokenKind::Colon)
            }
            TokenKind::LBrace => self.block().map(ExprKind::Block),
            _ => return self.literal_expr(),
        };
        Ok(self.finish_expr(kind?, span))
    }

    /// Returns `true` if the previous token requires an operand, and the current one instead ends
    /// the expression or starts the next statement.
    fn is_after_operator_without_operand(&self) -> bool {
        let is_at_next_statement = self.token.starts_line
            && self.is_at_statement_keyword()
            && !self.is_word(word::IF)
            && self.unexpected_token_position != Some(self.position);
        (is_at_next_statement || self.is_at_missing_operand())
            && self.position.checked_sub(1).is_some_and(|index| {
                let previous = self.tokens[index];
                previous.kind == TokenKind::Assign || is_infix_operator(previous)
            })
    }

    #[cold]
    fn missing_operand(&mut self) -> Expr<'a> {
        self.report_expected("an expression");
        let end = self.get_range_from(self.token.span).end;
        let span = Span { start: end, end };
        Expr { kind: ExprKind::Error, span, range: span }
    }

    pub(super) fn literal_expr(&mut self) -> ParseResult<Expr<'a>> {
        let span = self.token.span;
        let literal = self.literal("an expression")?;
        Ok(self.finish_expr(ExprKind::Literal(literal), span))
    }

    fn literal(&mut self, expected: &str) -> ParseResult<Literal> {
        let is_negative = self.peek(1).kind == TokenKind::Number && self.eat(TokenKind::Minus);
        let literal = match (self.token.kind, self.token.sym) {
            (TokenKind::Str, text) => Literal::Str(text),
            (TokenKind::Word, word::TRUE) => Literal::Bool(true),
            (TokenKind::Word, word::FALSE) => Literal::Bool(false),
            (TokenKind::Word, word::NULL | word::VOID) => Literal::Null,
            (TokenKind::Number, spelling) => {
                number::parse_number(self.symbols.text(spelling), is_negative).map_err(
                    |message| self.report_error(self.token.span, Diagnostic::error(message)),
                )?
            }
            _ => return Err(self.report_expected(expected)),
        };
        self.bump();
        Ok(literal)
    }

    fn parenthesized_expr(&mut self) -> ParseResult<Expr<'a>> {
        let opening = self.bump().span;
        let is_assignment = self.is_name_at(0) && self.peek(1).kind == TokenKind::Assign;
        let target = is_assignment.then(|| (self.take_name(), self.bump()).0);
        let inner = self.with_block_context(false, Self::expr)?;
        let range = opening.to(self.expect(TokenKind::RParen)?.span);
        Ok(target.map_or(Expr { range, ..inner }, |name| Expr {
            kind: ExprKind::Assign(self.alloc(name), self.alloc(inner)),
            span: name.span,
            range,
        }))
    }

    fn is_at_map_literal(&self) -> bool {
        self.peek(1).kind == TokenKind::RBrace || self.is_key_after_brace()
    }

    /// Returns `true` if `key :` follows the current `{`, which therefore cannot start a block.
    pub(super) fn is_key_after_brace(&self) -> bool {
        matches!(self.peek(1).kind, TokenKind::Word | TokenKind::Str)
            && self.peek(2).kind == TokenKind::Colon
    }

    fn map_literal(&mut self, open: TokenKind, separator: TokenKind) -> ParseResult<ExprKind<'a>> {
        let entries = self.delimited_list((open, TokenKind::RBrace), |parser| {
            if !(parser.is_at(TokenKind::Str)
                || (open == TokenKind::LBrace && parser.is_at(TokenKind::Word)))
            {
                return Err(parser.report_expected("a string as the key"));
            }
            let key = parser.take_name();
            parser.expect(separator)?;
            Ok((key, parser.expr()?))
        });
        entries.map(ExprKind::Map)
    }

    fn word_operand(&mut self) -> ParseResult<ExprKind<'a>> {
        let is_followed_by_block = self.is_followed_by(TokenKind::LBrace) && !self.is_before_block;
        match self.token.sym {
            word::ME | word::THIS => {
                self.bump();
                Ok(ExprKind::Me)
            }
            word::NEW => self.new_expr(),
            sym if sym.is_reserved() => self.literal("an expression").map(ExprKind::Literal),
            word::FROM if self.is_followed_by_name() && self.peek(2).kind == TokenKind::Dot => {
                self.parent_call()
            }
            word::SOME if self.is_followed_by_operand() => {
                self.bump();
                self.boxed_expr().map(|payload| ExprKind::Unary(UnaryOp::Some, payload))
            }
            word::FN if is_followed_by_block || self.is_followed_by_closure_signature() => {
                self.closure()
            }
            word::EXTERNCALL if self.is_followed_by_extern_name() => self.extern_call(),
            word::CHECK if is_followed_by_block || self.is_followed_by(TokenKind::Str) => {
                self.check_expr()
            }
            word::MATCH if self.is_at_match() => self.match_expr(),
            _ if self.is_at_scoped_expr() => self.scoped_expr(),
            _ if self.is_followed_by_fields() || self.is_at_qualified_record() => {
                let path = self.path()?;
                Ok(ExprKind::Record(self.alloc(path), self.fields()?))
            }
            _ => Ok(ExprKind::Ident(self.bump().sym)),
        }
    }

    fn is_at_qualified_name(&self) -> bool {
        self.peek(1).kind == TokenKind::Dot && self.is_name_at(2)
    }

    fn is_at_scoped_expr(&self) -> bool {
        let path_length = if self.is_at_qualified_name() { 3 } else { 1 };
        self.peek(path_length).kind == TokenKind::ColonColon
    }

    /// Returns `true` at `Module.Name` if the fields of a record literal follow on the same line.
    fn is_at_qualified_record(&self) -> bool {
        self.is_at_qualified_name()
            && !self.peek(3).starts_line
            && (self.is_labeled_field_list_at(3) || self.is_shorthand_field_list_at(3))
    }

    pub(super) fn path(&mut self) -> ParseResult<Path> {
        let first = self.name()?;
        Ok(if self.eat(TokenKind::Dot) {
            Path { qualifier: Some(first), name: self.member_name()? }
        } else {
            Path { qualifier: None, name: first }
        })
    }

    fn new_expr(&mut self) -> ParseResult<ExprKind<'a>> {
        self.bump();
        let path = self.path()?;
        let type_arguments = self.type_arguments()?;
        self.summary.instantiated_boxes.push(path.name.sym);
        let has_argument_list = self.is_at(TokenKind::LParen);
        let args = if has_argument_list { self.args()? } else { &[] };
        let has_fields = (self.is_labeled_field_list_at(0) && !self.token.starts_line)
            || (!has_argument_list && self.is_shorthand_field_list_at(0));
        let fields = has_fields.then(|| self.fields()).transpose()?;
        let target = NewTarget { path, type_arguments, has_argument_list, fields };
        Ok(ExprKind::New(self.alloc(target), args))
    }

    fn parent_call(&mut self) -> ParseResult<ExprKind<'a>> {
        self.bump();
        let parent = self.take_name();
        self.bump();
        let method = self.member_name()?;
        let args = self.args()?;
        self.record_parent_call(parent, method, args);
        Ok(ExprKind::From(self.alloc((parent, method)), args))
    }

    fn record_parent_call(&mut self, parent: Ident, method: Ident, args: &[Expr]) {
        // `|>` may add an argument.
        self.summary.method_calls.extend([(method.sym, args.len()), (method.sym, args.len() + 1)]);
        if method.sym.is_constructor_name_of(parent.sym) {
            self.constructed_parents.push(parent.sym);
        }
    }

    fn scoped_expr(&mut self) -> ParseResult<ExprKind<'a>> {
        let owner = self.path()?;
        self.bump();
        let has_fields = self.is_followed_by_fields();
        let member = self.member_name()?;
        let payload = if has_fields {
            Payload::Named(self.fields()?)
        } else if self.is_at_args() {
            Payload::Positional(self.args()?)
        } else {
            Payload::Bare
        };
        let args = if let Payload::Positional(args) = payload { args } else { &[] };
        self.record_parent_call(owner.name, member, args);
        Ok(ExprKind::Scoped(self.alloc((owner, member)), self.alloc(payload)))
    }

    /// In `if fn(x) { .. }`, `fn` is a variable and the block belongs to the `if`.
    fn is_followed_by_closure_signature(&self) -> bool {
        if self.is_before_block || !self.is_followed_by(TokenKind::LParen) {
            return false;
        }
        let after_parameters = self.find_bracket_end(1);
        match self.peek(after_parameters).kind {
            TokenKind::LBrace => true,
            TokenKind::Colon => self.is_return_type_and_block_at(after_parameters + 1),
            _ => false,
        }
    }

    /// Distinguishes `fn(x): Type { .. }` from the call of a variable in `c ? fn(x) : value`.
    fn is_return_type_and_block_at(&self, lookahead: usize) -> bool {
        use TokenKind::*;
        let ends_type = |token: Token| {
            token.starts_line
                || match token.kind {
                    Word => {
                        use word::*;
                        matches!(token.sym, MATCH | CHECK)
                            || (token.sym.is_reserved() && !matches!(token.sym, VOID | ME | THIS))
                    }
                    Dot | Comma | Colon | Lt | Gt | Shr | LParen | LBracket | Question => false,
                    _ => true,
                }
        };
        self.find_token_ahead(lookahead, |token| token.kind == LBrace, ends_type)
            .is_some_and(|brace| !self.is_labeled_field_list_at(brace))
    }

    fn closure(&mut self) -> ParseResult<ExprKind<'a>> {
        let keyword = self.take_name();
        let signature = if self.is_at(TokenKind::LParen) {
            self.signature_without_contracts()?
        } else {
            Signature::default()
        };
        self.nested_function(keyword, signature).map(ExprKind::Closure)
    }

    fn is_followed_by_extern_name(&self) -> bool {
        self.is_followed_by(TokenKind::Str)
            || (self.is_followed_by(TokenKind::LParen) && self.peek(2).kind == TokenKind::Str)
    }

    fn extern_call(&mut self) -> ParseResult<ExprKind<'a>> {
        let keyword = self.bump().span;
        let is_first_argument = !self.is_at(TokenKind::Str);
        let (name, args) = if !is_first_argument {
            (self.take_name(), self.args()?)
        } else if let [first, args @ ..] = self.args()?
            && let ExprKind::Literal(Literal::Str(sym)) = first.kind
        {
            (Ident { sym, span: first.span }, args)
        } else {
            let error = Diagnostic::error("`externcall` needs a literal name");
            return Err(self.report_error(keyword, error));
        };
        Ok(ExprKind::Extern(self.alloc(ExternTarget { name, is_first_argument }), args))
    }

    fn check_expr(&mut self) -> ParseResult<ExprKind<'a>> {
        self.bump();
        let label = self.is_at(TokenKind::Str).then(|| self.take_name());
        let items = self.delimited_list(BRACES, |parser| {
            let has_label = parser.is_at(TokenKind::Str) && parser.peek(1).kind == TokenKind::Colon;
            let label = has_label.then(|| (parser.take_name(), parser.bump()).0);
            Ok(CheckItem { label, condition: parser.expr()? })
        })?;
        Ok(ExprKind::Check(label.map(|label| self.alloc(label)), items))
    }

    /// `match(x)` and `match[i]` are uses of a variable unless arms follow.
    fn is_at_match(&self) -> bool {
        if !self.is_followed_by(TokenKind::LParen) && !self.is_followed_by(TokenKind::LBracket) {
            return self.is_followed_by_operand();
        }
        let ends_subject = |token: Token| {
            token.starts_line || matches!(token.kind, TokenKind::Comma | TokenKind::FatArrow)
        };
        self.find_token_ahead(1, |token| token.kind == TokenKind::LBrace, ends_subject).is_some_and(
            |brace| {
                self.find_token_ahead(
                    brace + 1,
                    |token| token.kind == TokenKind::FatArrow,
                    |_| false,
                )
                .is_some()
            },
        )
    }

    fn match_expr(&mut self) -> ParseResult<ExprKind<'a>> {
        self.bump();
        let subject = self.expr_before_block()?;
        Ok(ExprKind::Match(self.alloc(subject), self.delimited_list(BRACES, Self::match_arm)?))
    }

    fn match_arm(&mut self) -> ParseResult<MatchArm<'a>> {
        let patterns = self.separated_list(TokenKind::Bar, Self::pattern)?;
        let guard = self.eat_word(word::IF).then(|| self.boxed_expr()).transpose()?;
        self.expect(TokenKind::FatArrow)?;
        let span = self.token.span;
        let body = if self.is_at(TokenKind::LBrace) && !self.is_key_after_brace() {
            self.block().map(|block| self.finish_expr(ExprKind::Block(block), span))?
        } else if self.is_at_statement_keyword() {
            let error = Diagnostic::error("a match arm needs braces around a statement");
            return Err(self.report_error(span, error.help("write `=> { ... }`")));
        } else {
            self.expr()?
        };
        Ok(MatchArm { patterns, guard, body })
    }

    pub(super) fn pattern(&mut self) -> ParseResult<Pattern<'a>> {
        let span = self.token.span;
        let kind = if self.eat_word(word::UNDERSCORE) {
            PatternKind::Wildcard
        } else if self.is_name_at(0) {
            let path = self.path()?;
            if self.eat(TokenKind::ColonColon) {
                PatternKind::Variant(path, self.member_name()?, self.binders()?)
            } else {
                PatternKind::Named(path, self.binders()?)
            }
        } else {
            PatternKind::Literal(self.literal("a pattern")?)
        };
        Ok(Pattern { kind, span, range: self.get_range_from(span) })
    }

    fn binders(&mut self) -> ParseResult<Binders<'a>> {
        match self.token.kind {
            TokenKind::LParen => self.delimited_list(PARENS, Self::name).map(Binders::Positional),
            TokenKind::LBrace => {
                let pairs = self.delimited_list(BRACES, |parser| {
                    let field = parser.member_name()?;
                    Ok((field, if parser.eat(TokenKind::Colon) { parser.name()? } else { field }))
                });
                pairs.map(Binders::Named)
            }
            _ => Ok(Binders::Bare),
        }
    }
}
