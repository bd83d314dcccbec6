//! `f"..."`, as a chain of concatenations.

use mir_schema::mir::{Const, ValueId};
use ny_semantics::format_spec::FormatSpec;

use super::Lowerer;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{BinaryOp, Ident, InterpolationPart};

impl<'a> Lowerer<'_, 'a> {
    /// Converts each value to text before the next one is evaluated.
    pub(super) fn lower_interpolation(
        &mut self,
        span: Span,
        parts: &[InterpolationPart<'a>],
    ) -> ValueId {
        let (mut text, rest) = match parts {
            [InterpolationPart::Text(first), rest @ ..] => (self.emit_literal_text(*first), rest),
            _ => (self.emit_constant(span, Const::String(self.intern(""))), parts),
        };
        for part in rest {
            let (span, tail) = match part {
                InterpolationPart::Text(literal) => {
                    (literal.span, self.emit_literal_text(*literal))
                }
                InterpolationPart::Value(expr, spec) => {
                    let value = self.lower_expr(expr);
                    (expr.span, spec.map_or(value, |spec| self.emit_format(expr.span, value, spec)))
                }
            };
            text = self.emit_binary(span, BinaryOp::Add, text, tail);
        }
        text
    }

    fn emit_literal_text(&mut self, literal: Ident) -> ValueId {
        let text = self.mir_name(literal.sym);
        self.emit_constant(literal.span, Const::String(text))
    }

    fn emit_format(&mut self, span: Span, value: ValueId, spec: Ident) -> ValueId {
        if let Err(error) = self.get_symbol_text(spec.sym).parse::<FormatSpec>() {
            let error = Diagnostic::error(error.to_string())
                .help("the syntax is `[[fill]<|>|^][0][width][,][.precision][x|b]`");
            return self.emit_error_and_recover(spec.span, error);
        }
        let args = vec![value, self.emit_literal_text(spec)];
        self.emit_extern_call(span, self.intern("nyash.format"), args)
    }
}
