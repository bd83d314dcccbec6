//! Lowers arithmetic, string concatenation and ordered comparisons.
//!
//! Guards report the same operand as the runtime's generic operators, so an error message is
//! identical at every optimisation level.

use mir_schema::mir::{BinOp, CompareOp, UnOp};
use ny_lir::{Const, Op, Repr, Term, Value};
use ny_semantics::arith::EXACT_FLOAT_LIMIT;
use nyrt::builtins::Builtin;

use super::emit::{Emitter, TypedValue};
use super::type_cases::is_nullable_of;
use crate::infer::{Ty, get_comparable_classes, get_operand_classes, mask};
use crate::program_tables::TrapReason;

fn get_generic_binary_builtin(op: BinOp) -> Builtin {
    match op {
        BinOp::Add => Builtin::Add,
        BinOp::Sub => Builtin::Sub,
        BinOp::Mul => Builtin::Mul,
        BinOp::Div => Builtin::Div,
        BinOp::Rem => Builtin::Rem,
        BinOp::And => Builtin::BitAnd,
        BinOp::Or => Builtin::BitOr,
        BinOp::Xor => Builtin::BitXor,
        BinOp::Shl => Builtin::Shl,
        BinOp::Shr => Builtin::Shr,
    }
}

/// Returns `true` unless `ty` includes both Integers and Floats.
fn has_one_number_class(ty: Ty) -> bool {
    ty.bits() & mask::NUMBER != mask::NUMBER
}

impl Emitter<'_, '_> {
    pub fn emit_unary(&mut self, op: UnOp, operand: TypedValue) -> Option<TypedValue> {
        let is_dynamic = self.cx.inference.is_dynamic();
        match op {
            UnOp::Not => {
                let is_truthy = self.emit_truthiness(operand);
                Some(TypedValue { value: self.emit_not(is_truthy), ty: Ty::BOOL })
            }
            UnOp::Neg if is_dynamic => {
                self.emit_runtime_call(Builtin::Neg, &[operand], Ty::from_bits(mask::NUMBER))
            }
            UnOp::Neg if !has_one_number_class(operand.ty) => {
                let result = Ty::from_bits(mask::NUMBER);
                Some(self.emit_type_cases(operand, mask::INT, result, |emitter, operand| {
                    emitter.emit_unary(op, operand)
                }))
            }
            UnOp::Neg => {
                let number =
                    self.guard_classes(operand, mask::NUMBER, TrapReason::InvalidOperand("-"))?;
                let value = self.coerce_value(number, number.ty.repr());
                if number.ty == Ty::FLOAT {
                    return Some(self.emit_pure(Op::FloatNeg, &[value], Ty::FLOAT));
                }
                let zero = self.intern_int(0);
                Some(self.emit_pure(Op::Int(BinOp::Sub), &[zero, value], Ty::INT))
            }
            UnOp::BitNot if is_dynamic => {
                Some(self.emit_fixed_type_call(Builtin::BitNot, &[operand]))
            }
            UnOp::BitNot => {
                let number =
                    self.guard_classes(operand, mask::INT, TrapReason::InvalidOperand("~"))?;
                let args = [self.coerce_value(number, Repr::Int), self.intern_int(-1)];
                Some(self.emit_pure(Op::Int(BinOp::Xor), &args, Ty::INT))
            }
        }
    }

    pub fn emit_binary(
        &mut self,
        op: BinOp,
        lhs: TypedValue,
        rhs: TypedValue,
        result: Ty,
    ) -> Option<TypedValue> {
        let operand_types = [lhs.ty, rhs.ty];
        if op == BinOp::Add && operand_types.iter().any(|operand| operand.is_within(mask::TEXT)) {
            return Some(self.emit_concat(lhs, rhs));
        }
        let is_nullable_text = |&ty: &Ty| is_nullable_of(ty, &[mask::TEXT]);
        if op == BinOp::Add
            && let Some(index) = operand_types.iter().position(is_nullable_text)
        {
            let mut args = [lhs, rhs];
            return Some(self.emit_null_cases(args[index], result, |emitter, operand| {
                args[index] = operand;
                match operand.ty {
                    Ty::NULL => emitter.emit_runtime_call(Builtin::Add, &args, result),
                    _ => Some(emitter.emit_concat(args[0], args[1])),
                }
            }));
        }
        let may_concatenate =
            op == BinOp::Add && operand_types.iter().any(|operand| operand.may_be(mask::TEXT));
        if self.cx.inference.is_dynamic() || may_concatenate || result.bits() == mask::NUMBER {
            return self.emit_runtime_call(get_generic_binary_builtin(op), &[lhs, rhs], result);
        }
        let reason = TrapReason::InvalidOperand(op.symbol());
        let lhs = self.guard_classes(lhs, get_operand_classes(op), reason)?;
        let rhs = self.guard_classes(rhs, get_operand_classes(op), reason)?;
        if result == Ty::INT {
            let is_safe_divisor = matches!(self.builder.constant(rhs.value), Some(Const::Int(divisor)) if divisor != 0);
            let may_raise = matches!(op, BinOp::Div | BinOp::Rem) && !is_safe_divisor;
            let args = [self.coerce_value(lhs, Repr::Int), self.coerce_value(rhs, Repr::Int)];
            Some(self.emit_value(Op::Int(op), &args, Ty::INT, may_raise))
        } else if op == BinOp::Rem {
            Some(self.emit_fixed_type_call(Builtin::FloatRem, &[lhs, rhs]))
        } else {
            let args = [self.emit_to_float(lhs), self.emit_to_float(rhs)];
            Some(self.emit_pure(Op::Float(op), &args, Ty::FLOAT))
        }
    }

    /// Concatenates the string conversions of `lhs` and `rhs`.
    pub fn emit_concat(&mut self, lhs: TypedValue, rhs: TypedValue) -> TypedValue {
        let is_empty =
            |operand: TypedValue| self.builder.constant(operand.value) == Some(Const::Char(-1));
        if is_empty(lhs) || is_empty(rhs) {
            return self.emit_to_string(if is_empty(lhs) { rhs } else { lhs });
        }
        let lhs = self.emit_to_string(lhs);
        match rhs.ty {
            Ty::CHAR => self.emit_fixed_type_call(Builtin::AppendChar, &[lhs, rhs]),
            Ty::INT => self.emit_fixed_type_call(Builtin::AppendInt, &[lhs, rhs]),
            _ if is_nullable_of(rhs.ty, &[mask::INT]) => {
                self.emit_null_cases(rhs, Ty::STRING, |emitter, rhs| {
                    Some(emitter.emit_concat(lhs, rhs))
                })
            }
            _ => {
                let rhs = self.emit_to_string(rhs);
                self.emit_fixed_type_call(Builtin::Append, &[lhs, rhs])
            }
        }
    }

    pub fn emit_to_string(&mut self, value: TypedValue) -> TypedValue {
        if value.ty.is_within(mask::TEXT) {
            return value;
        }
        if value.ty == Ty::NULL {
            let text = self.intern_text("null");
            return self.intern_constant(text, Ty::STRING);
        }
        // Every read from an array of strings or of Integers has such a type.
        if is_nullable_of(value.ty, &[mask::TEXT, mask::INT]) {
            let value = TypedValue { ty: value.ty.widen_char_to_string(), ..value };
            return self.emit_null_cases(value, Ty::STRING, |emitter, value| {
                Some(emitter.emit_to_string(value))
            });
        }
        self.emit_fixed_type_call(
            if value.ty == Ty::INT { Builtin::IntToText } else { Builtin::ToText },
            &[value],
        )
    }

    pub fn emit_ordered_comparison(
        &mut self,
        op: CompareOp,
        lhs: TypedValue,
        rhs: TypedValue,
    ) -> Option<TypedValue> {
        let classes = get_comparable_classes(lhs.ty);
        let [lhs_numbers, rhs_numbers] = [lhs, rhs].map(|operand| operand.ty.bits() & mask::NUMBER);
        let may_be_two_ints = lhs_numbers & rhs_numbers & mask::INT != 0;
        if classes == mask::NUMBER | mask::TEXT
            || (may_be_two_ints && lhs_numbers | rhs_numbers == mask::NUMBER)
        {
            let generic = match op {
                CompareOp::Lt => Builtin::Less,
                CompareOp::Le => Builtin::LessEq,
                CompareOp::Gt => Builtin::Greater,
                _ => Builtin::GreaterEq,
            };
            return Some(self.emit_fixed_type_call(generic, &[lhs, rhs]));
        }
        let reason = TrapReason::InvalidOperand(op.symbol());
        let lhs = self.guard_classes(lhs, classes, reason)?;
        let rhs = self.guard_classes(rhs, classes, reason)?;
        let args = if lhs.ty == rhs.ty && (lhs.ty == Ty::INT || lhs.ty == Ty::CHAR) {
            [lhs, rhs].map(|operand| self.coerce_value(operand, operand.ty.repr()))
        } else if classes == mask::NUMBER {
            return Some(self.emit_float_comparison(op, [lhs, rhs]));
        } else {
            [self.emit_fixed_type_call(Builtin::StrCompare, &[lhs, rhs]).value, self.intern_int(0)]
        };
        Some(self.emit_pure(Op::Compare(op), &args, Ty::BOOL))
    }

    /// Returns `true` if `value` is a constant that every number compares with exactly as a Float.
    fn is_small_constant(&self, value: Value) -> bool {
        match self.builder.constant(value) {
            Some(Const::Int(number)) => number.unsigned_abs() < EXACT_FLOAT_LIMIT,
            Some(Const::Float(bits)) => f64::from_bits(bits).abs() < EXACT_FLOAT_LIMIT as f64,
            _ => false,
        }
    }

    /// Compares two `numbers` exactly, through their conversions to Floats. Rounding can only turn
    /// an inequality into a tie, and only at or above `EXACT_FLOAT_LIMIT`, so only such a tie calls
    /// the runtime.
    pub fn emit_float_comparison(&mut self, op: CompareOp, numbers: [TypedValue; 2]) -> TypedValue {
        let floats = numbers.map(|number| self.emit_to_float(number));
        let emit_rounded =
            |emitter: &mut Self| emitter.emit_pure(Op::Compare(op), &floats, Ty::BOOL);
        if !numbers.iter().any(|number| number.ty.may_be(mask::INT))
            || numbers.iter().any(|number| self.is_small_constant(number.value))
        {
            return emit_rounded(self);
        }
        let [rounded_block, tie_block, exact_block, join] = [(); 4].map(|()| self.create_block());
        let cond = self.emit_pure(Op::Compare(CompareOp::Ne), &floats, Ty::BOOL).value;
        self.terminate_block(
            Term::Branch { cond, then: rounded_block, otherwise: tie_block },
            tie_block,
        );
        let magnitude = TypedValue { value: floats[0], ty: Ty::FLOAT };
        let magnitude = self.emit_fixed_type_call(Builtin::AbsFloat, &[magnitude]).value;
        let limit =
            self.builder.intern_constant(Const::Float((EXACT_FLOAT_LIMIT as f64).to_bits()));
        let cond = self.emit_pure(Op::Compare(CompareOp::Lt), &[magnitude, limit], Ty::BOOL).value;
        self.terminate_block(
            Term::Branch { cond, then: rounded_block, otherwise: exact_block },
            rounded_block,
        );
        let rounded = emit_rounded(self).value;
        self.terminate_block(Term::Jump { target: join, args: [rounded].into() }, exact_block);
        let ordering = self.emit_fixed_type_call(Builtin::NumberCompare, &numbers).value;
        let args = [ordering, self.intern_int(0)];
        let exact = self.emit_pure(Op::Compare(op), &args, Ty::BOOL).value;
        self.terminate_block(Term::Jump { target: join, args: [exact].into() }, join);
        let value = self.add_value(Repr::Bool, Ty::BOOL);
        self.builder.blocks[join].params.push(value);
        TypedValue { value, ty: Ty::BOOL }
    }
}
