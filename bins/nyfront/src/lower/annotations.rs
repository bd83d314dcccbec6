//! Checks each value that enters an annotated parameter, result, local or field.

use foldhash::HashMap;
use mir_schema::Name as MirName;
use mir_schema::mir::{self, Op, ValueId};

use super::Lowerer;
use super::annotation_types::TypeScope;
use crate::declare::BoxId;
use crate::source::Span;
use crate::syntax::ast::{Binding, Function, Ident, Type};

/// The operands of an `assert_type`, apart from the value.
#[derive(Clone, Copy)]
pub(super) struct TypeCheck {
    expected: MirName,
    subject: MirName,
}

impl TypeCheck {
    fn to_op(self, value: ValueId) -> Op {
        Op::AssertType { value, expected: self.expected, subject: self.subject }
    }
}

/// The check of a function's result, with the span of its annotation.
#[derive(Clone, Copy)]
pub(super) struct ResultCheck(TypeCheck, Span);

impl<'a> Lowerer<'_, 'a> {
    fn build_check(&mut self, role: &str, name: Ident, annotation: &Type<'a>) -> Option<TypeCheck> {
        let expected = self.resolve_annotation(self.get_type_scope(), annotation)?;
        let subject = self.intern(&[role, " `", self.get_symbol_text(name.sym), "`"].concat());
        Some(TypeCheck { expected, subject })
    }

    /// Records that each later write to the local that `name` declares must pass `check`.
    fn register_local_check(&mut self, name: Ident, check: TypeCheck) {
        if let Some(id) = self.resolution.find_local(self.file, name)
            && self.resolution.locals[id].is_reassigned
        {
            self.local_checks.insert(id, check);
        }
    }

    /// Checks the arguments of `function`, and makes each return check its result.
    pub(super) fn emit_signature_checks(&mut self, function: &Function<'a>) {
        for parameter in function.signature.parameters {
            let name = parameter.name;
            let annotation = parameter.declared_type;
            if let Some(check) = annotation.and_then(|it| self.build_check("parameter", name, it)) {
                let value = self.lower_name(name);
                self.emit_effect(name.span, check.to_op(value));
                self.register_local_check(name, check);
            }
        }
        self.function.result_check = function.signature.return_type.and_then(|annotation| {
            let check = self.build_check("the result of", function.name, annotation)?;
            Some(ResultCheck(check, annotation.range))
        });
    }

    /// Checks `value`, the initial value of `binding`, unless the binding has no initializer.
    pub(super) fn emit_binding_check(&mut self, binding: &Binding<'a>, value: ValueId) {
        let (name, annotation) = (binding.name, binding.declared_type);
        if let Some(check) = annotation.and_then(|it| self.build_check("variable", name, it)) {
            if binding.initializer.is_some() {
                self.emit_effect(name.span, check.to_op(value));
            }
            self.register_local_check(name, check);
        }
    }

    /// Checks `value`, which is about to be assigned to the variable `name`.
    pub(super) fn emit_assignment_check(&mut self, name: Ident, value: ValueId) {
        let id = self.resolution.find_local(self.file, name);
        if let Some(&check) = id.and_then(|id| self.local_checks.get(&id)) {
            self.emit_effect(name.span, check.to_op(value));
        }
    }

    /// Checks the result `value` of a function that has run all its cleanup blocks. The check has
    /// no error edge, because a function's own handlers do not apply once it has returned.
    pub(super) fn emit_result_check(&mut self, span: Option<Span>, value: Option<ValueId>) {
        if let Some(ResultCheck(check, annotation_span)) = self.function.result_check
            && self.function.ssa.is_reachable()
        {
            let value = value.unwrap_or_else(|| self.emit_null());
            let pos = self.get_source_position(span.unwrap_or(annotation_span));
            self.function.ssa.emit(check.to_op(value), pos);
        }
    }

    /// Gives each field of `decl`, the declaration of the box `id`, the type of its most derived
    /// annotation.
    pub(super) fn add_box_field_checks(&mut self, id: BoxId, decl: &mut mir::BoxDecl) {
        let mut checked_types = HashMap::default();
        for owner in self.program.iter_lookup_order(id).rev() {
            let scope = TypeScope { file: owner.file, type_parameters: owner.type_parameters };
            for field in &owner.fields {
                if let Some(annotation) = field.declared_type {
                    // A weak field converts any box to a `WeakRef`, so that type needs no check.
                    let is_converted =
                        field.is_weak && self.get_symbol_text(annotation.name.sym) == "WeakRef";
                    let checked_type = self.resolve_annotation(scope, annotation);
                    let name = self.mir_name(field.name.sym);
                    checked_types.insert(name, checked_type.filter(|_| !is_converted));
                }
            }
        }
        for field in &mut decl.field_decls {
            field.checked_type = checked_types.get(&field.name).copied().flatten();
            field.declared_type = field.declared_type.filter(|_| field.checked_type.is_none());
        }
    }

    /// Gives each field of `decl`, the declaration of the record `id`, the type of its annotation.
    pub(super) fn add_record_field_checks(&mut self, id: usize, decl: &mut mir::BoxDecl) {
        let record = &self.program.records[id];
        let type_parameters = record.ast.type_parameters.unwrap_or_default();
        let scope = TypeScope { file: record.file, type_parameters };
        for field in record.ast.fields {
            if let checked_type @ Some(_) = self.resolve_annotation(scope, &field.declared_type) {
                let name = self.mir_name(field.name.sym);
                let field =
                    mir::FieldDecl { name, declared_type: None, checked_type, is_weak: false };
                decl.field_decls.push(field);
            }
        }
    }
}
