//! Arithmetic, classes and guards.

use mir_schema::mir::BinOp;
use ny_lir::{ErrorTemplateId, Repr, TagSet, Value, ValueTest};
use nyrt::layout::{ClassId, TAG_REF};

use super::{NULL_OPERANDS, Operand, Selector, ValueOperands, const_operand};
use crate::opcodes::{self as op, Reciprocal};

impl Selector<'_> {
    pub(super) fn lower_int_arithmetic(
        &mut self,
        op: BinOp,
        a: Operand,
        b: Operand,
    ) -> ValueOperands {
        if let Operand::Const(constant) = b {
            let by_reciprocal = |Reciprocal { factor, shift }| {
                [a, Operand::Const(factor.cast_unsigned()), const_operand(shift), b]
            };
            let inputs = || Reciprocal::new(constant.cast_signed()).map(by_reciprocal);
            let is_power = constant.is_power_of_two() && constant.cast_signed() > 0;
            let mask = const_operand(constant.wrapping_sub(1));
            match op {
                BinOp::Div if is_power => {
                    return self.emit_instruction(
                        &op::DivPower,
                        &[a, mask, const_operand(constant.ilog2())],
                    );
                }
                BinOp::Rem if is_power => return self.emit_instruction(&op::RemPower, &[a, mask]),
                BinOp::Sub => {
                    return self.emit_instruction(
                        &op::IntAdd,
                        &[a, const_operand(constant.wrapping_neg())],
                    );
                }
                BinOp::Div if let Some(inputs) = inputs() => {
                    return self.emit_instruction(&op::DivConst, &inputs[..3]);
                }
                BinOp::Rem if let Some(inputs) = inputs() => {
                    return self.emit_instruction(&op::RemConst, &inputs);
                }
                _ => {}
            }
        }
        let opcode = match op {
            BinOp::Add => &op::IntAdd,
            BinOp::Sub => &op::IntSub,
            BinOp::Mul => &op::IntMul,
            BinOp::Div => &op::IntDiv,
            BinOp::Rem => &op::IntRem,
            BinOp::And => &op::IntAnd,
            BinOp::Or => &op::IntOr,
            BinOp::Xor => &op::IntXor,
            BinOp::Shl => &op::IntShl,
            BinOp::Shr => &op::IntShr,
        };
        self.emit_instruction(opcode, &[a, b])
    }

    pub(super) fn lower_float_arithmetic(
        &mut self,
        op: BinOp,
        a: Operand,
        b: Operand,
    ) -> ValueOperands {
        match (op, b) {
            (BinOp::Add, _) => self.emit_instruction(&op::FloatAdd, &[a, b]),
            // IEEE 754 defines a difference as this sum.
            (BinOp::Sub, Operand::Const(bits)) => self.emit_instruction(
                &op::FloatAdd,
                &[a, const_operand((-f64::from_bits(bits)).to_bits())],
            ),
            (BinOp::Sub, _) => self.emit_instruction(&op::FloatSub, &[a, b]),
            (BinOp::Mul, _) => self.emit_instruction(&op::FloatMul, &[a, b]),
            (BinOp::Div, _) => self.emit_instruction(&op::FloatDiv, &[a, b]),
            _ => unreachable!("the LIR has no {op:?} on Floats"),
        }
    }

    pub(super) fn convert_to_float(&mut self, value: Value) -> ValueOperands {
        if !self.is_dyn(value) {
            return self.emit_instruction(&op::IntToFloat, &[self.payload_operand(value)]);
        }
        let words = self.lower_to_tagged(value);
        self.emit_instruction(&op::NumberToFloat, &words)
    }

    /// Returns `true` if the payload of `value` is always an object pointer or null.
    pub(super) fn is_pointer(&self, value: Value) -> bool {
        self.function.repr(value) == Repr::Ref
            || self.function.tags(value).is_subset_of(TagSet::OBJECT.union(TagSet::NULL))
    }

    pub(super) fn lower_class_of(&mut self, value: Value) -> Operand {
        let kinds = self.function.tags(value);
        if kinds.is_subset_of(TagSet::OBJECT) {
            return self.emit_instruction(&op::ClassOfObject, &[self.payload_operand(value)])[0];
        }
        if self.is_pointer(value) {
            return self.emit_instruction(&op::ClassOfRef, &[self.payload_operand(value)])[0];
        }
        let words = self.lower_to_tagged(value);
        match words[1] {
            _ if !kinds.intersects(TagSet::BOX) => words[1],
            Operand::Const(TAG_REF) => self.emit_instruction(&op::ClassOfObject, &words[..1])[0],
            Operand::Const(_) => words[1],
            _ => self.emit_instruction(&op::ClassOfDyn, &words)[0],
        }
    }

    pub(super) fn lower_guard(
        &mut self,
        test: ValueTest,
        error_id: ErrorTemplateId,
        value: Value,
    ) -> ValueOperands {
        let payload = self.payload_operand(value);
        match self.simplify_test(test, value) {
            ValueTest::Alive => {
                self.emit_instruction(&op::GuardAlive, &[payload, const_operand(error_id.0)])
            }
            ValueTest::Object if self.is_pointer(value) => {
                self.emit_instruction(&op::GuardObject, &[payload, const_operand(error_id.0)])
            }
            ValueTest::Class(class) if class >= ClassId::STRING && self.is_pointer(value) => self
                .emit_instruction(
                    &op::GuardClass,
                    &[payload, const_operand(class.0), const_operand(error_id.0)],
                ),
            test => {
                let words = self.lower_to_tagged(value);
                self.emit_dyn_guard(test, error_id, words);
                NULL_OPERANDS
            }
        }
    }

    pub(super) fn emit_dyn_guard(
        &mut self,
        test: ValueTest,
        error_id: ErrorTemplateId,
        [payload, tag]: ValueOperands,
    ) {
        let error_id = const_operand(error_id.0);
        let expected = match test {
            ValueTest::Number => {
                self.emit_instruction(&op::GuardNumber, &[payload, tag, error_id]);
                return;
            }
            ValueTest::Class(class) => TAG_REF.min(class.0.into()),
            ValueTest::Object | ValueTest::Alive => TAG_REF,
        };
        if tag != const_operand(expected) {
            self.emit_instruction(
                &op::GuardTag,
                &[payload, tag, const_operand(expected), error_id],
            );
        }
        if let ValueTest::Class(class) = test
            && class >= ClassId::STRING
        {
            self.emit_instruction(&op::GuardClass, &[payload, const_operand(class.0), error_id]);
        }
    }
}
