//! Copies tokens and comments to the output, and replaces the whitespace between them.

use std::iter::repeat_n;

use nyfront::source::Span;
use nyfront::syntax::ast::{Comment, CommentKind};
use nyfront::syntax::token::{Token, TokenKind};

use crate::alignment::{TrailingComment, align_comments, measure_last_line};
use crate::indentation::Indentation;
use crate::roles::{AnnotatedToken, Role, RoleTable};
use crate::spacing::{get_spacing, needs_space_after_comment, needs_space_before_comment};

const INDENT_WIDTH: usize = 2;

/// Formats `text`, which must have no syntax errors.
pub fn print_tokens(
    text: &str,
    mut tokens: &[Token],
    mut comments: &[Comment],
    roles: &RoleTable,
) -> String {
    let mut printer = Printer {
        text,
        offset: 0,
        previous: None,
        follows_comment: false,
        indentation: Indentation::default(),
        output: String::with_capacity(text.len() + text.len() / 8),
        trailing_comments: Vec::new(),
    };
    while let Some(token) = take_token(&mut tokens) {
        let token = roles.annotate(token);
        let count = comments.iter().take_while(|it| it.span.start < token.token.span.start).count();
        printer.print_comments(&comments[..count], token);
        comments = &comments[count..];
        printer.print_token(token);
    }
    align_comments(printer.output, &printer.trailing_comments)
}

/// Removes the first of `tokens`. A whole `f"..."` literal becomes one string token.
fn take_token(tokens: &mut &[Token]) -> Option<Token> {
    let mut token = *tokens.split_off_first()?;
    if token.kind == TokenKind::InterpolationStart {
        let mut depth = 1;
        while depth > 0 {
            let part = tokens.split_off_first()?;
            depth += part.kind.bracket_depth_delta();
            token.span.end = part.span.end;
        }
        token.kind = TokenKind::Str;
    }
    Some(token)
}

struct Printer<'s> {
    text: &'s str,
    /// The end, in `text`, of the last token or comment that was printed.
    offset: usize,
    previous: Option<AnnotatedToken>,
    /// A comment was printed after `previous`.
    follows_comment: bool,
    indentation: Indentation,
    output: String,
    trailing_comments: Vec<TrailingComment>,
}

impl<'s> Printer<'s> {
    fn print_token(&mut self, token: AnnotatedToken) {
        let span = token.token.span;
        if token.kind() == TokenKind::End {
            self.output.extend(self.has_output().then_some('\n'));
            return;
        }
        let whitespace = self.get_whitespace_before(span);
        if self.starts_line(whitespace) {
            let level = self.indentation.get_line_level(token);
            self.start_line(whitespace, level, !token.is_closing_bracket());
        } else if self.follows_comment {
            self.output.extend(needs_space_after_comment(token).then_some(' '));
        } else if let Some(previous) = self.previous {
            self.output.push_str(get_spacing(previous, token));
        }
        match token.kind() {
            // In `x: List<T>= y`, one token ends the type and starts the initialiser.
            TokenKind::Ge if !token.has_role(Role::Infix) => self.output.push_str("> ="),
            _ => self.output.push_str(self.get_text(span)),
        }
        self.indentation.advance(token);
        (self.offset, self.previous, self.follows_comment) =
            (span.end as usize, Some(token), false);
    }

    /// Prints the `comments` that precede the token `next`.
    fn print_comments(&mut self, comments: &[Comment], next: AnnotatedToken) {
        for &comment in comments {
            // A comment inside an `f"..."` literal was copied with it.
            if comment.span.start as usize >= self.offset {
                self.print_comment(comment, next);
                (self.offset, self.follows_comment) = (comment.span.end as usize, true);
            }
        }
    }

    fn print_comment(&mut self, comment: Comment, next: AnnotatedToken) {
        let (whitespace, text) =
            (self.get_whitespace_before(comment.span), self.get_text(comment.span));
        if self.starts_line(whitespace) {
            let level = self.indentation.get_comment_level(next);
            self.start_line(whitespace, level, true);
            let old_indent = whitespace.rsplit('\n').next().unwrap_or_default();
            self.push_comment_text(text, old_indent, level);
        } else if comment.kind == CommentKind::Line {
            let source_column = measure_last_line(&self.text[..comment.span.start as usize]);
            self.output.push(' ');
            let start = self.output.len();
            self.push_comment_text(text, "", 0);
            let end = self.output.len();
            self.trailing_comments.push(TrailingComment { start, end, source_column });
        } else {
            if self.follows_comment || self.previous.is_some_and(needs_space_before_comment) {
                self.output.push(' ');
            }
            self.push_comment_text(text, "", 0);
        }
    }

    /// Appends the comment `text` without trailing whitespace. If all of its later lines start with
    /// `old_indent`, they are indented to `level` instead, so that they move with the first line.
    fn push_comment_text(&mut self, text: &str, old_indent: &str, level: usize) {
        let mut lines = text.split('\n').map(str::trim_end);
        self.output.extend(lines.next());
        let is_movable = lines.clone().all(|line| line.is_empty() || line.starts_with(old_indent));
        for line in lines {
            self.output.push('\n');
            if is_movable && !line.is_empty() {
                self.push_indent(level);
                self.output.push_str(&line[old_indent.len()..]);
            } else {
                self.output.push_str(line);
            }
        }
    }

    /// Replaces `whitespace` with a line break, at most one blank line, and the indentation.
    fn start_line(&mut self, whitespace: &str, level: usize, allows_blank_line: bool) {
        if self.has_output() {
            let follows_bracket = !self.follows_comment
                && self.previous.is_some_and(AnnotatedToken::is_opening_bracket);
            let has_blank_line = whitespace.bytes().filter(|&byte| byte == b'\n').count() > 1;
            let keeps_blank_line = has_blank_line && allows_blank_line && !follows_bracket;
            self.output.push_str(if keeps_blank_line { "\n\n" } else { "\n" });
        }
        self.push_indent(level);
    }

    fn push_indent(&mut self, level: usize) {
        self.output.extend(repeat_n(' ', level * INDENT_WIDTH));
    }

    /// Returns `true` if the token or comment after `whitespace` is the first of its line.
    fn starts_line(&self, whitespace: &str) -> bool {
        whitespace.bytes().any(|byte| byte == b'\n') || !self.has_output()
    }

    fn has_output(&self) -> bool {
        !self.output.is_empty()
    }

    fn get_whitespace_before(&self, span: Span) -> &'s str {
        &self.text[self.offset..span.start as usize]
    }

    fn get_text(&self, span: Span) -> &'s str {
        &self.text[span.start as usize..span.end as usize]
    }
}
