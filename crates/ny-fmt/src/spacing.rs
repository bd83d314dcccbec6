//! Selects the spaces between two tokens on one line.
//!
//! The parser reads spaces after a contextual keyword: `weak (x)` and `some -1` apply a prefix
//! operator, while `weak(x)` is a call and `some - 1` a subtraction. The roles record which reading
//! applied, and each is printed with the spaces that select it.

use nyfront::syntax::token::TokenKind::*;

use crate::roles::{AnnotatedToken, Role};

pub fn get_spacing(previous: AnnotatedToken, next: AnnotatedToken) -> &'static str {
    if next.has_role(Role::Successor) && !matches!(previous.kind(), Comma | Semicolon | RBrace) {
        // Nothing else shows where one statement ends and the next starts.
        "  "
    } else if needs_space(previous, next) {
        " "
    } else {
        ""
    }
}

fn needs_space(previous: AnnotatedToken, next: AnnotatedToken) -> bool {
    match (previous.kind(), next.kind()) {
        // `??` is one token.
        (Question, Question | QuestionQuestion) => true,
        // The compiler warns of a line that starts with a binary `-` and no space. That is often a
        // mistake, which formatting must not hide.
        (Minus, _) if previous.token.starts_line && previous.has_role(Role::Infix) => {
            !previous.token.is_adjacent_to(next.token)
        }
        _ => !attaches_to_next(previous) && !attaches_to_previous(previous, next),
    }
}

fn attaches_to_next(token: AnnotatedToken) -> bool {
    match token.kind() {
        LParen | LBracket | PercentBrace => true,
        Dot | QuestionDot | DotDot | ColonColon | At | Bang | Tilde => true,
        LBrace => token.has_role(Role::MapBrace),
        Minus | Lt => !token.has_role(Role::Infix),
        _ => false,
    }
}

fn attaches_to_previous(previous: AnnotatedToken, token: AnnotatedToken) -> bool {
    match token.kind() {
        _ if token.has_role(Role::Attached) => true,
        _ if token.has_role(Role::ElementStart) => false,
        Comma | Semicolon => previous.kind() != LBrace,
        RParen | RBracket | Dot | QuestionDot | DotDot | ColonColon => true,
        LParen | LBracket => !token.has_role(Role::OperandStart) && previous.kind() != Assign,
        Colon | Question | QuestionQuestion | Lt | Gt | Shr | Ge => !token.has_role(Role::Infix),
        _ => false,
    }
}

/// Returns `true` if a space separates a `/* */` comment from `next`, on the same line.
pub fn needs_space_after_comment(next: AnnotatedToken) -> bool {
    !matches!(next.kind(), Comma | Semicolon | RParen | RBracket)
}

/// Returns `true` if a space separates `previous` from a `/* */` comment on the same line.
pub fn needs_space_before_comment(previous: AnnotatedToken) -> bool {
    !matches!(previous.kind(), LParen | LBracket)
}
