//! Lowers type checks. A check that the inferred type proves emits no code.

use mir_schema::mir::{self, CompareOp};
use ny_lir::{BlockId, Op, Repr, Term, Value, ValueTest};
use ny_semantics::IntegerRange;
use nyrt::builtins::Builtin;
use nyrt::layout::ClassId;
use smallvec::SmallVec;

use super::emit::{Emitter, TypedValue};
use crate::hir::{Check, DeclId, Selector};
use crate::infer::{Ty, mask};

impl Emitter<'_, '_> {
    /// Emits code that raises unless `check` accepts `operand`. Returns the narrowed operand.
    pub fn emit_check(&mut self, check: Check, operand: TypedValue) -> Option<TypedValue> {
        let accepted = self.cx.query.narrow_by_check(check, operand.ty);
        if accepted.is_never() {
            let reason = check.build_trap_reason(&self.cx.inference.program().decls);
            return self.emit_trap(reason, operand);
        }
        if !self.cx.query.is_class_proven(check, operand.ty) {
            self.emit_send(Selector::Check(check), &[operand], false, Ty::NULL)?;
        }
        let operand = TypedValue { ty: accepted, ..operand };
        if let Some(range) = self.find_unproven_range(check, operand) {
            self.emit_range_check(check, range, operand);
        }
        Some(operand)
    }

    /// Returns `true` if `emit_check` would emit no code.
    pub fn is_check_proven(&self, check: Check, operand: TypedValue) -> bool {
        self.cx.query.is_class_proven(check, operand.ty)
            && self.find_unproven_range(check, operand).is_none()
    }

    /// Checks `fields` as the record `decl` requires, and allocates the record.
    pub fn emit_new_record(
        &mut self,
        decl: DeclId,
        fields: &[TypedValue],
        result: Ty,
    ) -> Option<TypedValue> {
        let mut fields: SmallVec<TypedValue, 6> = fields.into();
        for (index, field) in fields.iter_mut().enumerate() {
            if let Some(check) = self.cx.inference.program().decls[decl].get_field_check(index) {
                *field = self.emit_check(check, *field)?;
            }
        }
        Some(self.emit_new_instance(decl, &fields, result))
    }

    fn find_unproven_range(&self, check: Check, operand: TypedValue) -> Option<IntegerRange> {
        let range = check.get_range(&self.cx.inference.program().decls)?;
        let known = self.integer_ranges.get_range(&self.builder, operand.value);
        let is_proven = !operand.ty.may_be(mask::INT)
            || (range.contains(known.min) && range.contains(known.max));
        (!is_proven).then_some(range)
    }

    fn emit_range_check(&mut self, check: Check, range: IntegerRange, operand: TypedValue) {
        let [failure, done] = [(); 2].map(|()| self.create_block());
        if operand.ty != Ty::INT {
            let is_integer = self.emit_test(ValueTest::Class(ClassId::INT), operand.value);
            self.emit_branch_or_continue(is_integer, done);
        }
        let integer = self.coerce_value(TypedValue { ty: Ty::INT, ..operand }, Repr::Int);
        let known = self.integer_ranges.get_range(&self.builder, operand.value);
        let lower_bound = (known.min < range.min).then_some((CompareOp::Ge, range.min));
        let upper_bound = (known.max > range.max).then_some((CompareOp::Le, range.max));
        for (op, bound) in lower_bound.into_iter().chain(upper_bound) {
            let bound = self.intern_int(bound);
            let is_within = self.emit_pure(Op::Compare(op), &[integer, bound], Ty::BOOL).value;
            self.emit_branch_or_continue(is_within, failure);
        }
        self.terminate_block(Term::jump(done), failure);
        let program = self.cx.inference.program();
        let message = check.format_range_message(range, &program.decls, &program.interner);
        let message = self.lower_literal(mir::Const::String(program.interner.intern(&message)));
        let args = [message, TypedValue { value: integer, ty: Ty::INT }];
        self.emit_runtime_call(Builtin::RaiseOutOfRange, &args, Ty::NEVER);
        self.current_block = done;
    }

    fn emit_branch_or_continue(&mut self, cond: Value, otherwise: BlockId) {
        let then = self.create_block();
        self.terminate_block(Term::Branch { cond, then, otherwise }, then);
    }
}
