//! Lowers `==`, `!=` and truthiness tests, none of which can raise.

use mir_schema::mir::CompareOp;
use ny_lir::cfg::{BlockId, Term, Value, Values};
use ny_lir::{Const, Op, Repr, ValueTest};
use nyrt::builtins::Builtin;
use nyrt::layout::ClassId;

use super::emit::{Emitter, TypedValue};
use super::type_cases::is_nullable_of;
use crate::infer::{AbstractObjectKind, ClassMask, ObjectId, Ty, mask};

/// Values from different groups are never equal.
const COMPARABLE_CLASS_GROUPS: [ClassMask; 4] =
    [mask::BOOL, mask::NUMBER, mask::TEXT, mask::BOX | mask::NULL];

/// The classes whose values are compared by one instruction or one typed call.
const PRIMITIVE_GROUPS: [ClassMask; 4] = [mask::TEXT, mask::BOOL, mask::INT, mask::FLOAT];

/// The runtime compares records with more fields than this, and so all recursive records.
const MAX_FIELDS_COMPARED: usize = 8;

impl Emitter<'_, '_> {
    pub fn emit_equality(&mut self, op: CompareOp, lhs: TypedValue, rhs: TypedValue) -> TypedValue {
        let equal = self.emit_is_equal(lhs, rhs);
        TypedValue {
            value: if op == CompareOp::Ne { self.emit_not(equal) } else { equal },
            ty: Ty::BOOL,
        }
    }

    fn emit_is_equal(&mut self, lhs: TypedValue, rhs: TypedValue) -> Value {
        // An expired weak reference equals null.
        let may_compare_weak =
            |weak: Ty, other: Ty| self.may_be_weak(weak) && other.may_be(mask::NULL | mask::WEAK);
        if may_compare_weak(lhs.ty, rhs.ty) || may_compare_weak(rhs.ty, lhs.ty) {
            return self.emit_fixed_type_call(Builtin::Equal, &[lhs, rhs]).value;
        }
        if lhs.ty == Ty::NULL || rhs.ty == Ty::NULL {
            let other = if lhs.ty == Ty::NULL { rhs } else { lhs };
            if other.ty == Ty::NULL || !other.ty.may_be(mask::NULL) {
                return self.builder.intern_constant(Const::Bool(other.ty == Ty::NULL));
            }
            return self.emit_test(ValueTest::Class(ClassId::NULL), other.value);
        }
        if !COMPARABLE_CLASS_GROUPS
            .iter()
            .any(|&group| lhs.ty.may_be(group) && rhs.ty.may_be(group))
        {
            return self.builder.intern_constant(Const::Bool(false));
        }
        if let Some(equal) = self.try_emit_same_repr_equality(lhs, rhs) {
            return equal;
        }
        if let Some(records) =
            self.match_inline_comparable_records(lhs.ty, rhs.ty, &mut { MAX_FIELDS_COMPARED })
        {
            return self.emit_fieldwise_equality([lhs, rhs], records);
        }
        if lhs.ty.is_within(mask::NUMBER) && rhs.ty.is_within(mask::NUMBER) {
            return self.emit_float_comparison(CompareOp::Eq, [lhs, rhs]).value;
        }
        for (monomorphic, other) in [(lhs, rhs), (rhs, lhs)] {
            let classes = if monomorphic.ty.is_within(mask::TEXT) {
                mask::TEXT
            } else {
                monomorphic.ty.classes()
            };
            let mixes_numbers =
                monomorphic.ty.may_be(mask::NUMBER) && other.ty.may_be(mask::NUMBER & !classes);
            if PRIMITIVE_GROUPS.contains(&classes) && !mixes_numbers {
                return self.emit_guarded_equality(monomorphic, other, classes);
            }
        }
        for (nullable, other) in [(lhs, rhs), (rhs, lhs)] {
            if self.is_equality_inline_without_null(nullable.ty, other.ty) {
                let emit_case = |emitter: &mut Self, operand| {
                    Some(emitter.emit_equality(CompareOp::Eq, operand, other))
                };
                return self.emit_null_cases(nullable, Ty::BOOL, emit_case).value;
            }
        }
        self.emit_fixed_type_call(Builtin::Equal, &[lhs, rhs]).value
    }

    fn may_be_weak(&self, ty: Ty) -> bool {
        self.cx.has_weak_references && ty.may_be(mask::WEAK)
    }

    /// Returns `true` if `nullable` includes null, and its other values compare with those of
    /// `other` without a generic call.
    fn is_equality_inline_without_null(&mut self, nullable: Ty, other: Ty) -> bool {
        if is_nullable_of(nullable, &[mask::NUMBER]) && other.may_be(mask::NUMBER) {
            return other.is_within(mask::NUMBER | mask::NULL);
        }
        let [lhs, rhs] =
            [nullable, other].map(|ty| self.cx.query.types.exclude_classes(ty, mask::NULL));
        is_nullable_of(nullable, &PRIMITIVE_GROUPS)
            || (nullable.may_be(mask::NULL)
                && self
                    .match_inline_comparable_records(lhs, rhs, &mut { MAX_FIELDS_COMPARED })
                    .is_some())
    }

    fn try_emit_same_repr_equality(&mut self, lhs: TypedValue, rhs: TypedValue) -> Option<Value> {
        let both_within =
            |classes: ClassMask| lhs.ty.is_within(classes) && rhs.ty.is_within(classes);
        let repr = match (lhs.ty.repr(), rhs.ty.repr()) {
            // A longer string converts to an integer that is not a code point.
            (Repr::Char, _) | (_, Repr::Char) if both_within(mask::TEXT) => Repr::Char,
            _ if both_within(mask::TEXT) => {
                return Some(self.emit_fixed_type_call(Builtin::StrEqual, &[lhs, rhs]).value);
            }
            (Repr::Ref, Repr::Ref)
                if self.is_compared_by_identity(lhs.ty) || self.is_compared_by_identity(rhs.ty) =>
            {
                Repr::Ref
            }
            (left @ (Repr::Bool | Repr::Int | Repr::Float), right) if left == right => left,
            _ => return None,
        };
        let args = [self.coerce_value(lhs, repr), self.coerce_value(rhs, repr)];
        Some(self.emit_pure(Op::Compare(CompareOp::Eq), &args, Ty::BOOL).value)
    }

    /// Returns `true` if each value of `ty` equals only itself.
    fn is_compared_by_identity(&self, ty: Ty) -> bool {
        let (inference, types) = (self.cx.inference, &self.cx.query.types);
        let is_compared_by_value = |&id: &ObjectId| match types.objects[id].kind {
            AbstractObjectKind::Instance { decl, shared, .. } => {
                !shared && inference.program().decls[decl].is_value_type()
            }
            AbstractObjectKind::Container { .. } => false,
        };
        !ty.has_escaped_instances()
            && !ty.may_be(mask::TEXT)
            && !ty.may_be(mask::of(ClassId::JSON_NUMBER))
            && !types.get_objects(ty).iter().any(is_compared_by_value)
    }

    /// Returns the objects of `lhs` and `rhs` if both are the same record or variant and its
    /// fields, including nested ones, fit in `field_budget`.
    fn match_inline_comparable_records(
        &self,
        lhs: Ty,
        rhs: Ty,
        field_budget: &mut usize,
    ) -> Option<[ObjectId; 2]> {
        let (inference, types) = (self.cx.inference, &self.cx.query.types);
        let objects = [types.get_unique_object(lhs)?, types.get_unique_object(rhs)?];
        let [left, right] = objects.map(|object| types.objects[object].decl());
        let decl = &inference.program().decls[left.filter(|_| left == right)?];
        *field_budget =
            field_budget.checked_sub(decl.fields.len()).filter(|_| decl.is_value_type())?;
        for index in 0..decl.fields.len() {
            let [left, right] = objects.map(|object| inference.get_field_type(object, index));
            if left.may_be(mask::DECLARED) && right.may_be(mask::DECLARED) {
                self.match_inline_comparable_records(left, right, field_budget)?;
            }
        }
        Some(objects)
    }

    fn emit_fieldwise_equality(
        &mut self,
        operands: [TypedValue; 2],
        objects: [ObjectId; 2],
    ) -> Value {
        let layouts = self.cx.layouts;
        let instances = operands.map(|operand| self.coerce_value(operand, Repr::Ref));
        let [unequal_block, join] = [(); 2].map(|()| self.create_block());
        for ((index, left), (_, right)) in layouts.slots(objects[0]).zip(layouts.slots(objects[1]))
        {
            let [left, right] = [(0, left), (1, right)].map(|(position, field)| {
                let ty = self.cx.inference.get_field_type(objects[position], index);
                self.emit_pure(Op::Load(field), &[instances[position]], ty)
            });
            let (cond, then) = (self.emit_is_equal(left, right), self.create_block());
            self.terminate_block(Term::Branch { cond, then, otherwise: unequal_block }, then);
        }
        let equal = self.builder.intern_constant(Const::Bool(true));
        self.emit_result_join(equal, unequal_block, join)
    }

    /// Merges the result at `join`: `is_equal` from the current block, and false from
    /// `unequal_block`.
    fn emit_result_join(
        &mut self,
        is_equal: Value,
        unequal_block: BlockId,
        join: BlockId,
    ) -> Value {
        self.terminate_block(
            Term::Jump { target: join, args: Values::from([is_equal]) },
            unequal_block,
        );
        let false_value = self.builder.intern_constant(Const::Bool(false));
        self.terminate_block(Term::Jump { target: join, args: Values::from([false_value]) }, join);
        let result = self.add_value(Repr::Bool, Ty::BOOL);
        self.builder.blocks[join].params.push(result);
        result
    }

    /// Compares `monomorphic`, which is within `classes`, with `other`, whose remaining classes
    /// cannot equal it.
    fn emit_guarded_equality(
        &mut self,
        monomorphic: TypedValue,
        other: TypedValue,
        classes: ClassMask,
    ) -> Value {
        let [matching, non_matching] =
            [classes, !classes].map(|part| self.cx.query.types.restrict_to_classes(other.ty, part));
        let test = self
            .find_discriminating_test(matching, non_matching)
            .expect("`classes` is a single class");
        let cond = self.emit_test(test, other.value);
        let [then, otherwise, join] = [(); 3].map(|()| self.create_block());
        self.terminate_block(Term::Branch { cond, then, otherwise }, then);
        let equal = self.emit_is_equal(monomorphic, TypedValue { ty: matching, ..other });
        self.emit_result_join(equal, otherwise, join)
    }

    pub fn emit_truthiness(&mut self, typed: TypedValue) -> Value {
        let TypedValue { value, ty } = typed;
        // Null has the same payload as false, 0 and 0.0.
        let scalar = match ty.classes() & !mask::NULL {
            0 => return self.builder.intern_constant(Const::Bool(false)),
            mask::BOOL => Ty::BOOL,
            mask::INT => Ty::INT,
            mask::FLOAT => Ty::FLOAT,
            _ if ty == Ty::CHAR => {
                let args = [
                    self.coerce_value(typed, Repr::Char),
                    self.builder.intern_constant(Const::Char(-1)),
                ];
                return self.emit_pure(Op::Compare(CompareOp::Ne), &args, Ty::BOOL).value;
            }
            _ if ty == Ty::STRING => {
                let length = self.emit_fixed_type_call(Builtin::StrLength, &[typed]);
                return self.emit_truthiness(length);
            }
            _ if is_nullable_of(ty, &[mask::TEXT]) => {
                let emit_case = |emitter: &mut Self, text| {
                    Some(TypedValue { value: emitter.emit_truthiness(text), ty: Ty::BOOL })
                };
                return self.emit_null_cases(typed, Ty::BOOL, emit_case).value;
            }
            classes if classes & !mask::BOX != 0 || self.may_be_weak(ty) => {
                return self.emit_fixed_type_call(Builtin::Truthy, &[typed]).value;
            }
            _ if ty.may_be(mask::NULL) => return self.emit_test(ValueTest::Object, value),
            _ => return self.builder.intern_constant(Const::Bool(true)),
        };
        let repr = scalar.repr();
        let payload = if self.builder.repr(value) == repr {
            value
        } else {
            self.emit_cast(value, repr, scalar)
        };
        if repr == Repr::Bool {
            return payload;
        }
        let zero = self.builder.intern_zero(repr);
        self.emit_pure(Op::Compare(CompareOp::Ne), &[payload, zero], Ty::BOOL).value
    }
}
