//! Arithmetic and comparison.

use super::errors::{ErrorSource, InstLowering};
use super::ir_builder::IrBuilder;
use super::operand::Operand;
use crate::ir::{BinaryOp, Condition, Type, UnaryOp, Value};
use ny_lir::Repr;
use ny_lir::{BinOp, CompareOp};
use nyrt::layout::TAG_INT;

impl InstLowering<'_> {
    pub fn emit_int_op(&self, op: BinOp, left: Value, right: Value) -> Operand {
        let shift_amount = || self.and(right, self.const_word(63));
        let (opcode, right) = match op {
            BinOp::Add => (BinaryOp::Add, right),
            BinOp::Sub => (BinaryOp::Sub, right),
            BinOp::Mul => (BinaryOp::Mul, right),
            BinOp::And => (BinaryOp::And, right),
            BinOp::Or => (BinaryOp::Or, right),
            BinOp::Xor => (BinaryOp::Xor, right),
            BinOp::Shl => (BinaryOp::Shl, shift_amount()),
            BinOp::Shr => (BinaryOp::Shr, shift_amount()),
            BinOp::Div => return self.emit_division(BinaryOp::Div, left, right),
            BinOp::Rem => return self.emit_division(BinaryOp::Rem, left, right),
        };
        Operand::int(self.binary(opcode, left, right))
    }

    /// A single comparison excludes both divisors on which the CPU may trap: 0 and -1.
    fn emit_division(&self, opcode: BinaryOp, left: Value, right: Value) -> Operand {
        let emit_plain_division = || Operand::int(self.binary(opcode, left, right));
        if right.as_constant().is_some_and(|divisor| divisor != 0 && divisor != -1) {
            return emit_plain_division();
        }
        self.emit_diamond(
            |special| {
                self.branch_very_likely(
                    self.icmp_ult(self.const_word(1), self.add_const(right, 1)),
                    special,
                );
                emit_plain_division()
            },
            || {
                self.emit_check(self.icmp_non_zero(right), ErrorSource::DivisionByZero);
                let zero = self.const_word(0);
                Operand::int(if opcode == BinaryOp::Div {
                    self.binary(BinaryOp::Sub, zero, left)
                } else {
                    zero
                })
            },
        )
    }

    pub fn emit_float_op(&self, op: BinOp, left: Value, right: Value) -> Operand {
        let opcode = match op {
            BinOp::Add => BinaryOp::Add,
            BinOp::Sub => BinaryOp::Sub,
            BinOp::Mul => BinaryOp::Mul,
            BinOp::Div => BinaryOp::Div,
            _ => unreachable!("the LIR has no {op:?} of Floats"),
        };
        Operand::float(self.binary(opcode, left, right))
    }
}

impl IrBuilder<'_> {
    /// Converts an Int, or a `Dyn` that is a number, to a Float.
    pub fn convert_to_float(&self, number: Operand) -> Operand {
        Operand::float(match number.repr {
            Repr::Float => number.value,
            // Branchless, because mixed data would cause mispredictions. One operand of the `or` is
            // zero.
            Repr::Dyn => {
                let (is_int, zero) = (self.emit_tag_test(number, TAG_INT), self.const_word(0));
                let converted_int = self.unary(
                    UnaryOp::IntToFloat,
                    self.select(is_int, number.value, zero),
                    Type::F64,
                );
                let bits = self.or(
                    self.emit_payload(Operand::float(converted_int)),
                    self.select(is_int, zero, number.value),
                );
                self.decode_payload(bits, Repr::Float).value
            }
            _ => self.unary(UnaryOp::IntToFloat, number.value, Type::F64),
        })
    }

    /// `left` and `right` must have the same representation, which must not be `Dyn`.
    pub fn emit_comparison(&self, op: CompareOp, left: Operand, right: Operand) -> Operand {
        // A signed comparison of one-bit integers would order true before false.
        let [left, right] = [left, right].map(|operand| match operand.repr {
            Repr::Bool => self.emit_payload(operand),
            _ => operand.value,
        });
        Operand::bool(self.compare(Condition::Compare(op), left, right))
    }
}
