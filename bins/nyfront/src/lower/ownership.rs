//! `take`, `copy` and `release`.

use mir_schema::mir::{Op, ValueId};

use super::Lowerer;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{AssignTarget, Ident};
use crate::syntax::symbol::word;

impl<'a> Lowerer<'_, 'a> {
    /// Returns the value of `target` and stores null in it. Evaluates its operands once.
    pub(super) fn lower_take(&mut self, target: &AssignTarget<'a>) -> ValueId {
        match *target {
            AssignTarget::Variable(name) => {
                let (value, null) = (self.lower_name(name), self.emit_null());
                self.assign_variable(name, null);
                value
            }
            AssignTarget::Field(receiver, name) => {
                let (receiver, field) = (self.lower_expr(&receiver), self.mir_name(name.sym));
                let (value, null) =
                    (self.emit_field_get(name.span, receiver, field), self.emit_null());
                self.emit_field_set(name.span, receiver, field, null);
                value
            }
            AssignTarget::Index(receiver, index, span) => {
                let (receiver, index) = (self.lower_expr(&receiver), self.lower_expr(index));
                let value = self.emit_method_call(span, receiver, word::GET, vec![index]);
                let null = self.emit_null();
                self.emit_method_call(span, receiver, word::SET, vec![index, null]);
                value
            }
        }
    }

    pub(super) fn emit_copy(&mut self, span: Span, src: ValueId) -> ValueId {
        self.emit_fallible(span, |dst| Op::ShallowCopy { dst, src })
    }

    pub(super) fn lower_release(&mut self, name: Ident) {
        if self.find_local(name).is_none() {
            let message = format!("`{}` is not a local variable", self.get_symbol_text(name.sym));
            let error = Diagnostic::error(message).help("to clear a global, assign `null` to it");
            return self.emit_diagnostic(name.span, error);
        }
        let null = self.emit_null();
        self.store_variable(name, null);
    }
}
