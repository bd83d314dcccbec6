//! Prefix, infix and postfix operators.

use super::{BRACES, PARENS, ParseResult, Parser, SmallList};
use crate::diagnostic::{Diagnostic, Lint};
use crate::source::Span;
use crate::syntax::ast::*;
use crate::syntax::symbol::word;
use crate::syntax::token::{Token, TokenKind};

#[derive(Clone, Copy)]
enum InfixOp {
    Binary(BinaryOp),
    Logical(LogicalOp),
}

/// Returns the operator of `token` and its precedence. A higher precedence binds more tightly.
#[inline(always)]
fn get_infix_op(token: Token) -> Option<(InfixOp, u8)> {
    let binary = |op, precedence| Some((InfixOp::Binary(op), precedence));
    let logical = |op, precedence| Some((InfixOp::Logical(op), precedence));
    match token.kind {
        TokenKind::Star => binary(BinaryOp::Mul, 11),
        TokenKind::Slash => binary(BinaryOp::Div, 11),
        TokenKind::Percent => binary(BinaryOp::Rem, 11),
        TokenKind::Shl => binary(BinaryOp::Shl, 10),
        TokenKind::Shr => binary(BinaryOp::Shr, 10),
        TokenKind::Plus => binary(BinaryOp::Add, 9),
        TokenKind::Minus => binary(BinaryOp::Sub, 9),
        TokenKind::Lt => binary(BinaryOp::Lt, 8),
        TokenKind::Le => binary(BinaryOp::Le, 8),
        TokenKind::Gt => binary(BinaryOp::Gt, 8),
        TokenKind::Ge => binary(BinaryOp::Ge, 8),
        TokenKind::Eq => binary(BinaryOp::Eq, 7),
        TokenKind::Ne => binary(BinaryOp::Ne, 7),
        TokenKind::Amp => binary(BinaryOp::BitAnd, 6),
        TokenKind::Caret => binary(BinaryOp::BitXor, 5),
        TokenKind::Bar => binary(BinaryOp::BitOr, 4),
        TokenKind::AmpAmp => logical(LogicalOp::And, 3),
        TokenKind::Word if token.sym == word::AND => logical(LogicalOp::And, 3),
        TokenKind::BarBar => logical(LogicalOp::Or, 2),
        TokenKind::Word if token.sym == word::OR => logical(LogicalOp::Or, 2),
        TokenKind::QuestionQuestion => logical(LogicalOp::Coalesce, 1),
        _ => None,
    }
}

pub(super) fn is_infix_operator(token: Token) -> bool {
    get_infix_op(token).is_some()
}

impl<'a> Parser<'_, 'a> {
    pub(super) fn expr(&mut self) -> ParseResult<Expr<'a>> {
        self.parse_nested(|parser| {
            let first = parser.conditional()?;
            if !parser.is_at(TokenKind::Pipe) {
                return Ok(first);
            }
            let pipeline = parser.with_handler_context(true, |parser| parser.pipeline(first))?;
            parser.catch_suffix(pipeline)
        })
    }

    /// Builds the expression that extends from the token at `span` to the last consumed token.
    pub(super) fn finish_expr(&self, kind: ExprKind<'a>, span: Span) -> Expr<'a> {
        Expr { kind, span, range: self.get_range_from(span) }
    }

    /// Builds the expression that extends from its operand `first` to the last consumed token.
    fn extend_expr(&self, first: &Expr<'a>, kind: ExprKind<'a>) -> Expr<'a> {
        Expr { kind, span: first.span, range: self.get_range_from(first.range) }
    }

    pub(super) fn boxed_expr(&mut self) -> ParseResult<&'a Expr<'a>> {
        self.expr().map(|expr| self.alloc(expr))
    }

    pub(super) fn expr_before_block(&mut self) -> ParseResult<Expr<'a>> {
        self.with_block_context(true, Self::expr)
    }

    fn pipeline(&mut self, first: Expr<'a>) -> ParseResult<Expr<'a>> {
        self.bump();
        let stages = self.separated_list(TokenKind::Pipe, Self::conditional)?;
        for stage in stages {
            if let ExprKind::Ident(name) = stage.kind {
                self.summary.method_calls.push((name, 1));
                self.summary.mentions_weak |= name == word::WEAK;
            } else if let ExprKind::Postfix(_, [.., last]) = stage.kind {
                match last.kind {
                    PostfixOpKind::Field(name) => self.summary.method_calls.push((name, 1)),
                    PostfixOpKind::Method(name, args) => {
                        self.summary.method_calls.push((name, args.len() + 1));
                    }
                    _ => {}
                }
            }
        }
        Ok(self.extend_expr(&first, ExprKind::Pipeline(self.alloc(first), stages)))
    }

    fn conditional(&mut self) -> ParseResult<Expr<'a>> {
        let first = self.infix_expr(0)?;
        if self.is_at(TokenKind::Question) { self.conditional_arms(first) } else { Ok(first) }
    }

    fn conditional_arms(&mut self, first: Expr<'a>) -> ParseResult<Expr<'a>> {
        let (mut arms, mut last) = (Vec::new(), first);
        while self.eat(TokenKind::Question) {
            arms.push((last, self.expr()?));
            self.expect(TokenKind::Colon)?;
            last = self.infix_expr(0)?;
        }
        let kind = ExprKind::Conditional(self.alloc_slice(&arms), self.alloc(last));
        Ok(self.extend_expr(&first, kind))
    }

    /// Parses operands joined by operators whose precedence exceeds `min_precedence`.
    fn infix_expr(&mut self, min_precedence: u8) -> ParseResult<Expr<'a>> {
        let mut left = match self.eat_simple_operand() {
            Some(operand) => operand,
            None => self.unary().and_then(|operand| self.catch_suffix(operand))?,
        };
        loop {
            left.kind = match get_infix_op(self.token) {
                Some((InfixOp::Binary(_), precedence)) if precedence > min_precedence => {
                    self.binary(left, min_precedence)?
                }
                Some((InfixOp::Logical(op), precedence)) if precedence > min_precedence => {
                    self.logical(left, op, precedence)?
                }
                _ => return Ok(left),
            };
            left.range = self.get_range_from(left.range);
        }
    }

    /// Parses a name or a decimal Integer that no suffix follows. Most operands are such tokens,
    /// and this saves them the descent through `unary`, `primary` and `postfix`.
    #[inline(always)]
    fn eat_simple_operand(&mut self) -> Option<Expr<'a>> {
        use TokenKind::*;
        let (Token { kind, sym, span, .. }, next) = (self.token, self.peek(1));
        let may_start_suffix = match next.kind {
            Dot | QuestionDot | Question | ColonColon | LParen | LBracket | LBrace => true,
            Word => matches!(next.sym, word::WITH | word::CATCH),
            _ => false,
        };
        let kind = match kind {
            _ if may_start_suffix => return None,
            Word if !sym.is_predefined() => ExprKind::Ident(sym),
            Number => ExprKind::Literal(Literal::Int(self.symbols.text(sym).parse().ok()?)),
            _ => return None,
        };
        self.bump();
        Some(Expr { kind, span, range: span })
    }

    /// Parses the `catch (error) { value }` that follows `result`, if it is present.
    fn catch_suffix(&mut self, result: Expr<'a>) -> ParseResult<Expr<'a>> {
        if !self.is_word(word::CATCH) || self.is_before_handlers {
            return Ok(result);
        }
        let clause = self.catch_clause()?;
        if let Some(type_name) = clause.type_name {
            let error = Diagnostic::error("a `catch` that produces a value takes no type")
                .help("it handles every `Err`; test the payload inside the block");
            return Err(self.report_error(type_name.name.span, error));
        }
        let kind = ExprKind::Catch(self.alloc(result), self.alloc(clause));
        self.postfix(self.extend_expr(&result, kind))
    }

    #[inline]
    fn right_operand(&mut self, precedence: u8) -> ParseResult<Expr<'a>> {
        self.bump();
        self.parse_nested(|parser| parser.infix_expr(precedence))
    }

    fn binary(&mut self, first: Expr<'a>, min_precedence: u8) -> ParseResult<ExprKind<'a>> {
        let mut operations = SmallList::new();
        while let Some((InfixOp::Binary(op), precedence)) = get_infix_op(self.token)
            && precedence > min_precedence
        {
            let span = self.token.span;
            if op == BinaryOp::Sub
                && self.token.starts_line
                && self.token.is_adjacent_to(self.peek(1))
            {
                self.warn_leading_minus();
            }
            operations.push(BinaryOperation { op, span, right: self.right_operand(precedence)? });
        }
        Ok(ExprKind::Binary(self.alloc(first), self.alloc_slice(&operations)))
    }

    #[cold]
    fn warn_leading_minus(&mut self) {
        let warning =
            Diagnostic::warning(Lint::AmbiguousMinus, "this `-` subtracts from the line before")
                .help("put a space after it to subtract, or end the line before with `;` or `,`");
        self.diagnostics.add_diagnostic(self.token.span, warning);
    }

    fn logical(
        &mut self,
        first: Expr<'a>,
        op: LogicalOp,
        precedence: u8,
    ) -> ParseResult<ExprKind<'a>> {
        let mut operands = SmallList::from([first]);
        while get_infix_op(self.token).is_some_and(|(_, next)| next == precedence) {
            operands.push(self.right_operand(precedence)?);
        }
        Ok(ExprKind::Logical(op, self.alloc_slice(&operands)))
    }

    pub(super) fn unary(&mut self) -> ParseResult<Expr<'a>> {
        let op = match (self.token.kind, self.token.sym) {
            (TokenKind::Minus, _) if self.is_at_negative_literal() => return self.literal_expr(),
            (TokenKind::Minus, _) => UnaryOp::Neg,
            (TokenKind::Bang, _) | (TokenKind::Word, word::NOT) => UnaryOp::Not,
            (TokenKind::Tilde, _) => UnaryOp::BitNot,
            (TokenKind::Word, word::AWAIT) => UnaryOp::Await,
            (TokenKind::Word, word::WEAK) if self.is_followed_by_operand() => UnaryOp::Weak,
            (TokenKind::Word, word::MOVE) if self.is_at_ownership_prefix() => UnaryOp::Move,
            (TokenKind::Word, word::SHARE) if self.is_at_ownership_prefix() => UnaryOp::Share,
            (TokenKind::Word, word::EDIT) if self.is_at_ownership_prefix() => UnaryOp::Edit,
            (TokenKind::Word, word::COPY) if self.is_at_ownership_prefix() => UnaryOp::Copy,
            (TokenKind::Word, word::NOWAIT) => {
                let keyword = self.take_name();
                return self.task_expr(keyword);
            }
            (TokenKind::Word, word::TAKE) if self.is_at_ownership_prefix() => {
                return self.take_expr();
            }
            _ => {
                let base = self.primary()?;
                return self.postfix(base);
            }
        };
        self.summary.mentions_weak |= op == UnaryOp::Weak;
        self.summary.has_move_or_release |= op == UnaryOp::Move;
        let span = self.bump().span;
        let operand = self.parse_nested(Self::unary)?;
        Ok(self.finish_expr(ExprKind::Unary(op, self.alloc(operand)), span))
    }

    /// Parses what follows `nowait` or `nowait name =`.
    pub(super) fn task_expr(&mut self, keyword: Ident) -> ParseResult<Expr<'a>> {
        self.summary.starts_tasks = true;
        let (body, signature) =
            (FunctionBody::Expr(self.parse_nested(Self::boxed_expr)?), Signature::default());
        let function =
            Function { name: keyword, signature, body, handlers: None, receiver_fields: &[] };
        Ok(self.finish_expr(ExprKind::Task(self.alloc(function)), keyword.span))
    }

    /// `-5` is one literal, but in `-5.abs()` the sign applies last.
    fn is_at_negative_literal(&self) -> bool {
        self.peek(1).kind == TokenKind::Number
            && !matches!(self.peek(2).kind, TokenKind::Dot | TokenKind::QuestionDot)
    }

    /// Returns `true` if the next token is on the same line and starts an expression, and could not
    /// instead continue an expression in which the current word is a variable.
    pub(super) fn is_followed_by_operand(&self) -> bool {
        let next = self.peek(1);
        let is_spaced = !self.token.is_adjacent_to(next);
        !next.starts_line
            && match next.kind {
                TokenKind::Number
                | TokenKind::Str
                | TokenKind::InterpolationStart
                | TokenKind::Bang
                | TokenKind::Tilde
                | TokenKind::PercentBrace => true,
                TokenKind::LParen | TokenKind::LBracket => is_spaced,
                TokenKind::Minus => is_spaced && next.is_adjacent_to(self.peek(2)),
                TokenKind::Word => {
                    use word::*;
                    !next.sym.is_reserved()
                        || matches!(next.sym, ME | THIS | NEW | NOT | AWAIT | NOWAIT)
                        || matches!(next.sym, TRUE | FALSE | NULL | VOID)
                }
                _ => false,
            }
    }

    fn postfix(&mut self, base: Expr<'a>) -> ParseResult<Expr<'a>> {
        let mut ops = SmallList::new();
        loop {
            let (token, mut span) = (self.token, self.token.span);
            let kind = match token.kind {
                TokenKind::Dot | TokenKind::QuestionDot => {
                    self.bump();
                    if self.is_at_missing_operand() {
                        self.report_expected("a name");
                        PostfixOpKind::Error
                    } else {
                        span = self.token.span;
                        self.member_access()?
                    }
                }
                TokenKind::LParen if !token.starts_line => PostfixOpKind::Call(self.args()?),
                TokenKind::LBracket if !token.starts_line => self.index_access()?,
                TokenKind::Question if self.is_postfix_question() => {
                    self.bump();
                    PostfixOpKind::Propagate
                }
                TokenKind::Word if token.sym == word::WITH && self.is_followed_by_fields() => {
                    self.bump();
                    PostfixOpKind::With(self.fields()?)
                }
                _ => break,
            };
            let is_null_safe = token.kind == TokenKind::QuestionDot;
            ops.push(PostfixOp {
                kind,
                is_null_safe,
                span,
                range: self.get_range_from(token.span),
            });
        }
        let Some(first) = ops.first() else { return Ok(base) };
        match (base.kind, first.kind) {
            (ExprKind::Me, PostfixOpKind::Field(name)) => self.receiver_fields.push(name),
            (ExprKind::Ident(name @ (word::TCP_BOX | word::HTTP_BOX)), _)
            | (ExprKind::Ident(name @ word::PROCESS_BOX), PostfixOpKind::Method(word::SPAWN, _)) => {
                self.summary.opens_connections = true;
                self.summary.starts_tasks |= name == word::HTTP_BOX;
            }
            (ExprKind::Ident(word::WEAK), PostfixOpKind::Call(_)) => {
                self.summary.mentions_weak = true
            }
            (ExprKind::Ident(name), PostfixOpKind::Call(args)) => {
                self.summary.method_calls.extend([(name, args.len()), (name, args.len() + 1)]);
            }
            _ => {}
        }
        let kind = ExprKind::Postfix(self.alloc(base), self.alloc_slice(&ops));
        Ok(self.extend_expr(&base, kind))
    }

    /// Returns `true` if the current token ends an expression and has not been reported yet.
    pub(super) fn is_at_missing_operand(&self) -> bool {
        use TokenKind::*;
        self.unexpected_token_position != Some(self.position)
            && (self.token.kind.bracket_depth_delta() < 0
                || matches!(self.token.kind, Comma | Semicolon | FormatSpec | End))
    }

    fn member_access(&mut self) -> ParseResult<PostfixOpKind<'a>> {
        let name = self.member_name()?.sym;
        if !self.is_at_args() {
            return Ok(PostfixOpKind::Field(name));
        }
        let args = self.args()?;
        self.summary.method_calls.push((name, args.len()));
        Ok(PostfixOpKind::Method(name, args))
    }

    fn index_access(&mut self) -> ParseResult<PostfixOpKind<'a>> {
        self.bump();
        let index = self.with_block_context(false, Self::boxed_expr)?;
        self.expect(TokenKind::RBracket)?;
        Ok(PostfixOpKind::Index(index))
    }

    fn is_postfix_question(&self) -> bool {
        let next = self.peek(1);
        next.starts_line
            || next.kind.bracket_depth_delta() < 0
            || matches!(next.kind, TokenKind::Comma | TokenKind::Semicolon | TokenKind::FormatSpec)
    }

    pub(super) fn is_at_args(&self) -> bool {
        self.is_at(TokenKind::LParen) && !self.token.starts_line
    }

    pub(super) fn args(&mut self) -> ParseResult<&'a [Expr<'a>]> {
        self.delimited_list(PARENS, Self::expr)
    }

    /// Returns `true` if the fields of a record literal follow the current token.
    pub(super) fn is_followed_by_fields(&self) -> bool {
        self.is_labeled_field_list_at(1) || self.is_shorthand_field_list_at(1)
    }

    /// Returns `true` if `{ name :` starts at `lookahead`. No block starts that way.
    pub(super) fn is_labeled_field_list_at(&self, lookahead: usize) -> bool {
        self.peek(lookahead).kind == TokenKind::LBrace
            && self.peek(lookahead + 1).kind == TokenKind::Word
            && self.peek(lookahead + 2).kind == TokenKind::Colon
    }

    /// Returns `true` if `{}`, or `{` and a field without a value, starts at `lookahead`, on the
    /// current line and where no block is expected.
    pub(super) fn is_shorthand_field_list_at(&self, lookahead: usize) -> bool {
        use TokenKind::*;
        let brace = self.peek(lookahead);
        if brace.kind != LBrace || brace.starts_line || self.is_before_block {
            return false;
        }
        let names_end = (lookahead + 1..).find(|&index| !self.is_name_at(index));
        names_end.is_some_and(|end| match self.peek(end).kind {
            Comma | Colon => true,
            // `{ .. } as name: Type` is a property.
            RBrace => !(self.peek(end + 1).is_word(word::AS) && self.is_name_at(end + 2)),
            _ => false,
        })
    }

    pub(super) fn fields(&mut self) -> ParseResult<&'a [(Ident, Expr<'a>)]> {
        self.delimited_list(BRACES, |parser| {
            let is_shorthand = parser.is_name_at(0) && parser.peek(1).kind != TokenKind::Colon;
            let name = parser.member_name()?;
            if is_shorthand {
                return Ok((name, parser.finish_expr(ExprKind::Ident(name.sym), name.span)));
            }
            parser.expect(TokenKind::Colon)?;
            Ok((name, parser.expr()?))
        })
    }
}
