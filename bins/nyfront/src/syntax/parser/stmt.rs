//! Blocks and statements.

use super::{PARENS, ParseError, ParseResult, Parser};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::*;
use crate::syntax::symbol::word;
use crate::syntax::token::TokenKind;

impl<'a> Parser<'_, 'a> {
    pub(super) fn block(&mut self) -> ParseResult<Block<'a>> {
        let (mut statements, opening) = (Vec::new(), self.token.span);
        self.parse_braced(|parser| {
            if !parser.eat(TokenKind::Semicolon) {
                let span = parser.token.span;
                let kind = parser.parse_with_recovery(Self::statement_kind);
                statements.push(parser.finish_statement(kind.unwrap_or(StmtKind::Error), span));
            }
        })?;
        Ok(Block { statements: self.alloc_slice(&statements), range: self.get_range_from(opening) })
    }

    pub(super) fn is_at_statement_keyword(&self) -> bool {
        use word::*;
        matches!(
            self.peek_word(0),
            Some(LOCAL | IF | LOOP | WHILE | BREAK | CONTINUE | RETURN | THROW | TRY)
        ) || self.is_at_nowait_statement()
    }

    fn is_at_nowait_statement(&self) -> bool {
        self.is_word(word::NOWAIT)
            && self.peek(1).kind == TokenKind::Word
            && self.peek(2).kind == TokenKind::Assign
    }

    pub(super) fn statement(&mut self) -> ParseResult<Stmt<'a>> {
        let span = self.token.span;
        self.statement_kind().map(|kind| self.finish_statement(kind, span))
    }

    /// Builds the statement that extends from the token at `span` to the last consumed token.
    fn finish_statement(&self, kind: StmtKind<'a>, span: Span) -> Stmt<'a> {
        Stmt { kind, span, range: self.get_range_from(span) }
    }

    fn statement_kind(&mut self) -> ParseResult<StmtKind<'a>> {
        match self.token.kind {
            TokenKind::Word => self.word_statement(),
            TokenKind::At => self.short_local(),
            TokenKind::LBrace if !self.is_key_after_brace() => self.block_statement(),
            _ => self.expression_statement(),
        }
    }

    /// Parses a statement that starts with a word, which may be a keyword.
    fn word_statement(&mut self) -> ParseResult<StmtKind<'a>> {
        self.reject_fastmem()?;
        self.reject_gate()?;
        let parse_rest: fn(&mut Self) -> ParseResult<StmtKind<'a>> = match self.token.sym {
            word::USING => Self::import,
            word::IMPORT | word::INCLUDE if self.is_at_import() => Self::import,
            word::LOCAL => Self::local_declaration,
            word::OUTBOX if self.is_followed_by_name() => Self::local_declaration,
            word::IF => Self::if_chain,
            word::LOOP | word::FOR if self.is_at_for_loop() => Self::for_loop,
            word::LOOP if self.peek(1).kind == TokenKind::LBrace => {
                |parser| Ok(StmtKind::Loop(None, parser.block()?))
            }
            word::LOOP | word::WHILE => Self::conditional_loop,
            word::BREAK => |_| Ok(StmtKind::Break),
            word::CONTINUE => |_| Ok(StmtKind::Continue),
            word::RETURN => Self::return_statement,
            word::THROW => |parser| parser.boxed_expr().map(StmtKind::Throw),
            word::TRY => |parser| Ok(StmtKind::Try(parser.block()?, parser.handlers()?)),
            word::NOWAIT if self.is_at_nowait_statement() => return self.nowait_statement(),
            word::FUNCTION => Self::local_function,
            word::STATIC if self.peek_word(1) == Some(word::FUNCTION) => {
                |parser| parser.expect_word(word::FUNCTION).and_then(|()| parser.local_function())
            }
            word::GUARD if self.is_at_guard() => Self::guard_statement,
            word::RELEASE
                if self.is_followed_by(TokenKind::Word) && self.is_at_ownership_prefix() =>
            {
                Self::release_statement
            }
            word::FINI | word::CLEANUP if self.is_followed_by(TokenKind::LBrace) => {
                |parser| parser.block().map(StmtKind::Fini)
            }
            word::CO | word::TASK_SCOPE if self.is_followed_by(TokenKind::LBrace) => {
                |parser| parser.block().map(StmtKind::TaskScope)
            }
            word::CONTEXT | word::SCOPED if self.is_followed_by_name() => Self::context_statement,
            _ if self.is_at_box_decl() => {
                let error = Diagnostic::error("a box can be declared only at the top level");
                return Err(self.report_error(self.token.span, error));
            }
            _ => return self.expression_statement(),
        };
        self.bump();
        parse_rest(self)
    }

    fn local_declaration(&mut self) -> ParseResult<StmtKind<'a>> {
        let bindings = self.separated_list(TokenKind::Comma, Self::binding)?;
        let has_fini = matches!(self.peek_word(0), Some(word::FINI | word::CLEANUP))
            && self.is_followed_by(TokenKind::LBrace);
        if !has_fini {
            return Ok(StmtKind::Local(bindings, None));
        }
        let (span, fini) = (self.bump().span, StmtKind::Fini(self.block()?));
        Ok(StmtKind::Local(bindings, Some(self.alloc(self.finish_statement(fini, span)))))
    }

    fn binding(&mut self) -> ParseResult<Binding<'a>> {
        let (name, declared_type) = (self.name()?, self.type_annotation()?);
        Ok(Binding { name, declared_type, initializer: self.initializer()? })
    }

    /// Parses `= value` if it is present.
    pub(super) fn initializer(&mut self) -> ParseResult<Option<&'a Expr<'a>>> {
        self.eat(TokenKind::Assign).then(|| self.boxed_expr()).transpose()
    }

    /// Parses `@name = value`.
    fn short_local(&mut self) -> ParseResult<StmtKind<'a>> {
        self.bump();
        let binding = self.binding()?;
        if binding.initializer.is_none() {
            return Err(self.report_expected("`=`"));
        }
        Ok(StmtKind::Local(self.alloc([binding]), None))
    }

    fn context_statement(&mut self) -> ParseResult<StmtKind<'a>> {
        let binding = self.with_block_context(true, Self::binding)?;
        Ok(StmtKind::Context(self.alloc(binding), self.block()?))
    }

    fn if_chain(&mut self) -> ParseResult<StmtKind<'a>> {
        let mut arms = Vec::new();
        let else_block = loop {
            arms.push((self.if_condition()?, self.block()?));
            // Semicolons may precede `else`. Without an `else` they are not part of the statement.
            let end = self.position;
            while self.eat(TokenKind::Semicolon) {}
            if !self.eat_word(word::ELSE) {
                self.seek(end);
                break None;
            }
            if !self.eat_word(word::IF) {
                break Some(self.block().map(|block| self.alloc(block))?);
            }
        };
        Ok(StmtKind::If(self.alloc_slice(&arms), else_block))
    }

    fn if_condition(&mut self) -> ParseResult<Condition<'a>> {
        let mut pattern = None;
        if self.is_word(word::SOME) && self.is_name_at(1) && self.peek(2).kind == TokenKind::Assign
        {
            let (span, variable) = (self.bump().span, self.take_name());
            self.bump();
            let (kind, range) = (PatternKind::Some(variable), span.to(variable.span));
            pattern = Some(self.alloc(Pattern { kind, span, range }));
        }
        let subject = self.expr_before_block()?;
        if self.is_at(TokenKind::Assign) {
            let error = Diagnostic::error("expected `{`, found `=`").help("`==` compares");
            return Err(self.report_error(self.token.span, error));
        }
        Ok(Condition { pattern, subject })
    }

    /// `guard(x)` is a function call unless `else` follows on its line.
    fn is_at_guard(&self) -> bool {
        if self.is_followed_by(TokenKind::LParen) && self.token.is_adjacent_to(self.peek(1)) {
            return self
                .find_token_ahead(1, |token| token.is_word(word::ELSE), |token| token.starts_line)
                .is_some();
        }
        self.is_followed_by_operand()
    }

    fn guard_statement(&mut self) -> ParseResult<StmtKind<'a>> {
        let mut pattern = None;
        if self.is_word(word::LET) && self.is_followed_by_operand() {
            self.bump();
            pattern = Some(self.pattern().map(|pattern| self.alloc(pattern))?);
            self.expect(TokenKind::Assign)?;
        }
        let subject = self.expr()?;
        self.expect_word(word::ELSE)?;
        Ok(StmtKind::Guard(self.alloc(Condition { pattern, subject }), self.block()?))
    }

    fn conditional_loop(&mut self) -> ParseResult<StmtKind<'a>> {
        let condition = self.expr_before_block()?;
        Ok(StmtKind::Loop(Some(self.alloc(condition)), self.block()?))
    }

    fn is_at_for_loop(&self) -> bool {
        let lookahead = if self.peek(1).kind == TokenKind::LParen { 2 } else { 1 };
        let has_key =
            self.is_name_at(lookahead) && self.peek(lookahead + 1).kind == TokenKind::Comma;
        let lookahead = if has_key { lookahead + 2 } else { lookahead };
        self.is_name_at(lookahead) && self.peek_word(lookahead + 1) == Some(word::IN)
    }

    fn for_loop(&mut self) -> ParseResult<StmtKind<'a>> {
        let has_parenthesized_header = self.eat(TokenKind::LParen);
        let has_key = self.peek(1).kind == TokenKind::Comma;
        let key = has_key.then(|| (self.take_name(), self.bump()).0);
        let variable = self.take_name();
        self.bump();
        let source = self.expr_before_block()?;
        let end = self.eat(TokenKind::DotDot).then(|| self.expr_before_block()).transpose()?;
        if let (Some(key), Some(_)) = (key, end) {
            let error = Diagnostic::error("a range loop takes one variable");
            return Err(self.report_error(key.span.to(variable.span), error));
        }
        if has_parenthesized_header {
            self.expect(TokenKind::RParen)?;
        }
        let body = self.block()?;
        let for_loop = ForLoop { key, variable, source, end, has_parenthesized_header, body };
        Ok(StmtKind::ForLoop(self.alloc(for_loop)))
    }

    fn return_statement(&mut self) -> ParseResult<StmtKind<'a>> {
        let has_no_value = self.token.starts_line
            || matches!(self.token.kind, TokenKind::RBrace | TokenKind::Semicolon)
            || (self.is_at_statement_keyword() && !self.is_word(word::IF));
        Ok(StmtKind::Return((!has_no_value).then(|| self.boxed_expr()).transpose()?))
    }

    fn nowait_statement(&mut self) -> ParseResult<StmtKind<'a>> {
        let (keyword, name) = (self.take_name(), self.name()?);
        self.expect(TokenKind::Assign)?;
        let task = self.task_expr(keyword)?;
        Ok(StmtKind::Nowait(name, self.alloc(task)))
    }

    fn local_function(&mut self) -> ParseResult<StmtKind<'a>> {
        let (name, signature) = (self.name()?, self.signature()?);
        self.nested_function(name, signature).map(StmtKind::Function)
    }

    fn block_statement(&mut self) -> ParseResult<StmtKind<'a>> {
        let block = self.block()?;
        Ok(match self.handlers()? {
            None => StmtKind::Block(block),
            handlers => StmtKind::Try(block, handlers),
        })
    }

    /// Parses `catch` clauses and a `cleanup` block. Returns `None` if neither is present.
    pub(super) fn handlers(&mut self) -> ParseResult<Option<&'a Handlers<'a>>> {
        let mut catches = Vec::new();
        while self.is_word(word::CATCH) {
            catches.push(self.catch_clause()?);
        }
        let has_cleanup = matches!(self.peek_word(0), Some(word::CLEANUP | word::FINALLY))
            && self.is_followed_by(TokenKind::LBrace);
        if catches.is_empty() && !has_cleanup {
            return Ok(None);
        }
        let cleanup = has_cleanup.then(|| (self.bump(), self.block()).1).transpose()?;
        Ok(Some(self.alloc(Handlers { catches: self.alloc_slice(&catches), cleanup })))
    }

    pub(super) fn catch_clause(&mut self) -> ParseResult<CatchClause<'a>> {
        let span = self.bump().span;
        let has_names = self.is_at(TokenKind::LParen);
        let names = if has_names { self.delimited_list(PARENS, Self::path)? } else { &[] };
        let (type_name, variable) = match *names {
            [] => (None, None),
            [Path { qualifier: None, name }] => (None, Some(name)),
            [type_name, Path { qualifier: None, name }] => (Some(type_name), Some(name)),
            [path] | [_, path] => {
                let error = Diagnostic::error("the variable of `catch` must be a plain name")
                    .help("write `catch (Module.Type name)`");
                return Err(self.report_error(path.name.span, error));
            }
            _ => {
                let error = Diagnostic::error("`catch` takes at most a type and a name");
                return Err(self.report_error(span, error));
            }
        };
        Ok(CatchClause { type_name, variable, body: self.block()? })
    }

    fn expression_statement(&mut self) -> ParseResult<StmtKind<'a>> {
        let first = self.with_handler_context(true, Self::expr)?;
        let kind = match self.token.kind {
            TokenKind::Assign => self.assignment(first, None),
            TokenKind::PlusAssign => self.assignment(first, Some(BinaryOp::Add)),
            TokenKind::MinusAssign => self.assignment(first, Some(BinaryOp::Sub)),
            TokenKind::StarAssign => self.assignment(first, Some(BinaryOp::Mul)),
            TokenKind::SlashAssign => self.assignment(first, Some(BinaryOp::Div)),
            _ => Ok(StmtKind::Expr(self.alloc(first))),
        }?;
        if self.is_at_cleanup_statement() {
            return Ok(kind);
        }
        let range = self.get_range_from(first.range);
        Ok(match self.handlers()? {
            Some(handlers) => {
                StmtKind::Handled(self.alloc(Stmt { kind, span: first.span, range }), handlers)
            }
            None => kind,
        })
    }

    /// Returns `true` at a `cleanup` that is not a handler of the statement before it.
    fn is_at_cleanup_statement(&self) -> bool {
        self.is_word(word::CLEANUP)
            && self.token.starts_line
            && self.tokens[self.position.saturating_sub(1)].kind != TokenKind::RBrace
    }

    fn assignment(&mut self, left: Expr<'a>, op: Option<BinaryOp>) -> ParseResult<StmtKind<'a>> {
        let target = to_assign_target(left).ok_or_else(|| self.report_invalid_target(left.span))?;
        let span = self.bump().span;
        let (compound_op, value) = (op.map(|op| (op, span)), self.expr()?);
        Ok(StmtKind::Assign(self.alloc(Assignment { target, compound_op, value })))
    }

    #[cold]
    fn report_invalid_target(&mut self, span: Span) -> ParseError {
        let error = Diagnostic::error("this cannot be assigned to")
            .help("the left side must be a variable, `x.field` or `x[index]`");
        self.report_error(span, error)
    }
}

pub(super) fn to_assign_target(left: Expr) -> Option<AssignTarget> {
    let span = left.span;
    match left.kind {
        ExprKind::Ident(sym) => Some(AssignTarget::Variable(Ident { sym, span })),
        ExprKind::Postfix(base, [ops @ .., last]) if !last.is_null_safe => {
            let receiver = ops.last().map_or(*base, |previous| Expr {
                kind: ExprKind::Postfix(base, ops),
                span,
                range: base.range.to(previous.range),
            });
            match last.kind {
                PostfixOpKind::Field(sym) => {
                    Some(AssignTarget::Field(receiver, Ident { sym, span: last.span }))
                }
                PostfixOpKind::Index(index) => {
                    Some(AssignTarget::Index(receiver, index, last.span))
                }
                _ => None,
            }
        }
        _ => None,
    }
}
