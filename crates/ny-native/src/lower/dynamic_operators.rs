//! Inline fast paths for the operators on values whose tag is known only at run time.

use ny_lir::{CompareOp, Const, Operator, Repr, TagSet, ValueTest};
use ny_semantics::arith::EXACT_FLOAT_LIMIT;
use nyrt::builtins::Builtin;
use nyrt::layout::{ClassId, TAG_FLOAT, TAG_INT, TAG_NULL, TAG_REF};

use super::errors::InstLowering;
use super::operand::Operand;
use crate::ir::{BlockId, CallFrequency, Type, Value};

const NUMBER_TAGS: TagSet = TagSet::INT.union(TagSet::FLOAT);

impl InstLowering<'_> {
    /// Emits a fast path for two Ints, then one for any two numbers.
    pub fn lower_numeric_operator(
        &self,
        builtin: Builtin,
        operator: Operator,
        args: [Operand; 2],
    ) -> Option<Operand> {
        let [left, right] = args;
        let apply = |left: Operand, right: Operand| match operator {
            Operator::Comparison(op) => self.emit_comparison(op, left, right),
            Operator::Arithmetic(op) if left.repr == Repr::Int => {
                self.emit_int_op(op, left.value, right.value)
            }
            Operator::Arithmetic(op) => self.emit_float_op(op, left.value, right.value),
        };
        let may_be_floats = operator.has_float_instruction()
            && args.iter().all(|arg| arg.may_be(NUMBER_TAGS))
            && args.iter().any(|arg| arg.may_be(TagSet::FLOAT));
        let frequency = if args.iter().any(|arg| arg.may_be(TagSet::STRING.union(TagSet::FLOAT))) {
            CallFrequency::Normal
        } else {
            CallFrequency::Cold
        };
        let emit_non_int_path = || {
            if !may_be_floats {
                return self.emit_builtin_call(builtin, &args, frequency);
            }
            self.emit_fast_path_with_fallback(builtin, &args, frequency, |slow_path| {
                let [left_is_number, right_is_number] =
                    args.map(|arg| self.emit_value_test(arg, ValueTest::Number).value);
                self.branch_likely(self.and(left_is_number, right_is_number), slow_path);
                let floats = args.map(|arg| self.convert_to_float(arg));
                if let Operator::Comparison(_) = operator {
                    self.branch_if_rounded(args, slow_path);
                }
                Some(apply(floats[0], floats[1]))
            })
        };
        if !args.iter().all(|arg| arg.may_be(TagSet::INT)) {
            return emit_non_int_path();
        }
        let emit_int_path = |other| {
            self.branch_likely(
                self.and(self.emit_tag_test(left, TAG_INT), self.emit_tag_test(right, TAG_INT)),
                other,
            );
            self.convert_to_result(apply(
                self.convert_repr(left, Repr::Int),
                self.convert_repr(right, Repr::Int),
            ))
        };
        self.emit_optional_diamond(emit_int_path, emit_non_int_path)
    }

    /// Branches to `slow_path` if one of `numbers` is an Int that a Float may not represent exactly.
    fn branch_if_rounded(&self, numbers: [Operand; 2], slow_path: BlockId) {
        let limit = EXACT_FLOAT_LIMIT as i64;
        for number in numbers.into_iter().filter(|number| number.may_be(TagSet::INT)) {
            let biased = self.add_const(self.emit_payload(number), limit);
            let is_small = self.icmp_ult(biased, self.const_word(2 * limit));
            self.branch_very_likely(
                self.or(is_small, self.emit_tag_test(number, TAG_FLOAT)),
                slow_path,
            );
        }
    }

    /// Tests whether `value` is null, a Bool or an Int, whose payloads can be compared bitwise.
    fn emit_is_null_bool_or_int(&self, value: Operand) -> Value {
        match value.may_be(TagSet::FLOAT.union(TagSet::OBJECT)) {
            true => self.icmp_ult(self.emit_tag(value), self.const_word(TAG_FLOAT as i64)),
            false => Type::Bool.const_int(1),
        }
    }

    pub fn lower_truthy(&self, value: Operand) -> Option<Operand> {
        self.emit_fast_path_with_fallback(
            Builtin::Truthy,
            &[value],
            CallFrequency::Cold,
            |slow_path| {
                let emit_word_path = |other| {
                    self.branch_unweighted(self.emit_is_null_bool_or_int(value), other);
                    Operand::bool(self.icmp_non_zero(self.emit_payload(value)))
                };
                let emit_float_path = || {
                    let [number, zero] = [
                        self.convert_repr(value, Repr::Float),
                        self.emit_constant(Const::Float(0)),
                    ];
                    self.emit_comparison(CompareOp::Ne, number, zero)
                };
                let emit_object_path = |other| {
                    self.branch_unweighted(self.emit_tag_test(value, TAG_REF), other);
                    self.emit_object_truthiness(value, slow_path)
                };
                Some(self.emit_diamond(emit_word_path, || match value.may_be(TagSet::OBJECT) {
                    true => self.emit_diamond(emit_object_path, emit_float_path),
                    false => emit_float_path(),
                }))
            },
        )
    }

    /// Branches to `slow_path` if `object` is a weak reference.
    fn emit_object_truthiness(&self, object: Operand, slow_path: BlockId) -> Operand {
        let class = self.load_class_id(self.emit_pointer(object));
        self.branch_very_likely(self.icmp_ne_const(class, ClassId::WEAK.0.into()), slow_path);
        let emit_string_path = |other| {
            self.branch_unweighted(self.icmp_eq_const(class, ClassId::STRING.0.into()), other);
            Operand::bool(
                self.icmp_non_zero(self.load_byte_count(self.convert_repr(object, Repr::Ref))),
            )
        };
        self.emit_diamond(emit_string_path, || self.emit_constant(Const::Bool(true)))
    }

    /// Calls the runtime only for a large Int with a Float, for a box with null or another box, and
    /// for two distinct strings of the same length.
    pub fn lower_equal(&self, args: [Operand; 2]) -> Option<Operand> {
        let [left, right] = args;
        let may_both_be = |tags| args.iter().all(|arg| arg.may_be(tags));
        let has_floats =
            may_both_be(NUMBER_TAGS) && args.iter().any(|arg| arg.may_be(TagSet::FLOAT));
        let has_objects = may_both_be(TagSet::OBJECT.union(TagSet::NULL))
            && args.iter().any(|arg| arg.may_be(TagSet::OBJECT));
        let emit_bitwise_path = |other| {
            let [left_is_word, right_is_word] = args.map(|arg| self.emit_is_null_bool_or_int(arg));
            self.branch_likely(self.and(left_is_word, right_is_word), other);
            let same_tag = self.icmp_eq(self.emit_tag(left), self.emit_tag(right));
            Operand::bool(
                self.and(same_tag, self.icmp_eq(self.emit_payload(left), self.emit_payload(right))),
            )
        };
        self.emit_fast_path_with_fallback(
            Builtin::Equal,
            &args,
            CallFrequency::Normal,
            |slow_path| {
                let emit_number_path = |other| {
                    let [left_is_number, right_is_number] =
                        args.map(|arg| self.emit_value_test(arg, ValueTest::Number).value);
                    self.branch_unweighted(self.and(left_is_number, right_is_number), other);
                    self.branch_if_rounded(args, slow_path);
                    self.emit_comparison(
                        CompareOp::Eq,
                        self.convert_to_float(left),
                        self.convert_to_float(right),
                    )
                };
                let emit_remaining_path = || match has_objects {
                    true => self.emit_reference_equality(args, slow_path),
                    false => self.emit_constant(Const::Bool(false)),
                };
                Some(self.emit_diamond(emit_bitwise_path, || match has_floats {
                    true => self.emit_diamond(emit_number_path, emit_remaining_path),
                    false => emit_remaining_path(),
                }))
            },
        )
    }

    /// Compares `args`, which are not two numbers and not two nulls, or branches to `slow_path`.
    fn emit_reference_equality(&self, args: [Operand; 2], slow_path: BlockId) -> Operand {
        let emit_pointer_path = |unequal| {
            for arg in args {
                let is_reference =
                    self.or(self.emit_tag_test(arg, TAG_REF), self.emit_tag_test(arg, TAG_NULL));
                self.branch_unweighted(is_reference, unequal);
            }
            for arg in args {
                let is_string = self.emit_value_test(arg, ValueTest::Class(ClassId::STRING));
                self.branch_likely(is_string.value, slow_path);
            }
            let [left, right] = args.map(|arg| self.convert_repr(arg, Repr::Ref));
            self.branch_unweighted(
                self.icmp_eq(self.load_byte_count(left), self.load_byte_count(right)),
                unequal,
            );
            self.branch_unweighted(self.icmp_eq(left.value, right.value), slow_path);
            self.emit_constant(Const::Bool(true))
        };
        self.emit_diamond(emit_pointer_path, || self.emit_constant(Const::Bool(false)))
    }
}
