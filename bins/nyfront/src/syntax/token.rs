//! Tokens. Keywords are `Word`s like any other name, because most are keywords only in context.

use super::symbol::Sym;
use crate::source::Span;

#[derive(Clone, Copy)]
pub struct Token {
    pub kind: TokenKind,
    /// No other token precedes this one on its line.
    pub starts_line: bool,
    /// The word, the decoded string, or the spelling of the number.
    pub sym: Sym,
    pub span: Span,
}

impl Token {
    pub fn is_word(self, sym: Sym) -> bool {
        self.sym == sym && self.kind == TokenKind::Word
    }

    /// Returns `true` if no whitespace or comment separates this token from `next`.
    pub fn is_adjacent_to(self, next: Token) -> bool {
        self.span.end == next.span.start
    }
}

macro_rules! token_kinds {
    ($($name:ident $text:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum TokenKind {
            Word,
            Number,
            Str,
            /// The `f"` of an interpolated string.
            InterpolationStart,
            InterpolationText,
            /// The colon in a placeholder and the text after it. The symbol omits the colon.
            FormatSpec,
            InterpolationEnd,
            /// Text for which the lexer has reported an error.
            Invalid,
            End,
            $($name),*
        }

        impl TokenKind {
            pub fn description(self) -> &'static str {
                match self {
                    TokenKind::Word => "a name",
                    TokenKind::Number => "a number",
                    TokenKind::Str | TokenKind::InterpolationStart => "a string",
                    TokenKind::InterpolationText => "the text of a string",
                    TokenKind::FormatSpec => "a format specification",
                    TokenKind::InterpolationEnd => "the end of a string",
                    TokenKind::Invalid => "invalid text",
                    TokenKind::End => "the end of the file",
                    $(TokenKind::$name => concat!("`", $text, "`"),)*
                }
            }
        }
    };
}

token_kinds! {
    LParen "(" RParen ")" LBracket "[" RBracket "]" LBrace "{" RBrace "}" PercentBrace "%{"
    Comma "," Semicolon ";" Colon ":" ColonColon "::" Dot "." DotDot ".." At "@" FatArrow "=>"
    Question "?" QuestionDot "?." QuestionQuestion "??" Assign "=" PlusAssign "+=" MinusAssign "-="
    StarAssign "*=" SlashAssign "/=" Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Shl "<<"
    Shr ">>" Lt "<" Le "<=" Gt ">" Ge ">=" Eq "==" Ne "!=" Amp "&" Caret "^" Bar "|" AmpAmp "&&"
    BarBar "||" Pipe "|>" Bang "!" Tilde "~" PlaceholderStart "{" PlaceholderEnd "}"
}

impl TokenKind {
    /// Returns 1 for an opening bracket of any kind, -1 for a closing one, and otherwise 0.
    pub fn bracket_depth_delta(self) -> i32 {
        match self {
            TokenKind::LParen
            | TokenKind::LBracket
            | TokenKind::LBrace
            | TokenKind::PercentBrace
            | TokenKind::InterpolationStart
            | TokenKind::PlaceholderStart => 1,
            TokenKind::RParen
            | TokenKind::RBracket
            | TokenKind::RBrace
            | TokenKind::InterpolationEnd
            | TokenKind::PlaceholderEnd => -1,
            _ => 0,
        }
    }
}
