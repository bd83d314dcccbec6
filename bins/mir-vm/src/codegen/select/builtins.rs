//! Calls to the runtime, and the built-ins that have opcodes of their own.

use ny_lir::{Inst, StorageInfo};
use nyrt::builtins::Builtin;
use nyrt::layout::{ARRAY_LEN, TAG_BOOL, TAG_FLOAT, TAG_INT, TAG_NULL, TAG_REF};

use super::{Condition, Operand, Selector, ValueOperands, const_operand};
use crate::machine::Opcode;
use crate::opcodes as op;
use crate::opcodes::outcome::{EQUAL, GREATER, LESS};

const RUNTIME_CALL_OPCODES: [&Opcode; 7] = [
    &op::Runtime0,
    &op::Runtime1,
    &op::Runtime2,
    &op::Runtime3,
    &op::Runtime4,
    &op::Runtime5,
    &op::Runtime6,
];

/// Returns the opcode that takes the same words as `builtin`, with the tag of its result, or `None`
/// for that tag if the opcode outputs it.
fn find_builtin_opcode(builtin: Builtin) -> Option<(&'static Opcode, Option<u64>)> {
    Some(match builtin {
        Builtin::Add => (&op::DynAdd, None),
        Builtin::Sub => (&op::DynSub, None),
        Builtin::Mul => (&op::DynMul, None),
        Builtin::Rem => (&op::DynRem, None),
        Builtin::Equal => (&op::DynEqual, Some(TAG_BOOL)),
        Builtin::Truthy => (&op::Truthy, Some(TAG_BOOL)),
        Builtin::AbsInt => (&op::IntAbs, Some(TAG_INT)),
        Builtin::MinInt => (&op::IntMin, Some(TAG_INT)),
        Builtin::MaxInt => (&op::IntMax, Some(TAG_INT)),
        Builtin::AbsFloat => (&op::FloatAbs, Some(TAG_FLOAT)),
        Builtin::Sqrt => (&op::FloatSqrt, Some(TAG_FLOAT)),
        Builtin::StrLength => (&op::StrLength, Some(TAG_INT)),
        Builtin::StrCharAt | Builtin::StrCharCodeAt => (&op::CharAt, Some(TAG_INT)),
        Builtin::StrAsChar => (&op::StrAsChar, Some(TAG_INT)),
        Builtin::StrEqual => (&op::StrEqual, Some(TAG_BOOL)),
        Builtin::CharToStr => (&op::CharToStr, Some(TAG_REF)),
        Builtin::AppendChar => (&op::AppendChar, Some(TAG_REF)),
        Builtin::MapValueAt | Builtin::MapLoadSlot => (&op::MapValueAt, None),
        Builtin::MapSetAt => (&op::MapSetAt, Some(TAG_NULL)),
        Builtin::ArrayGet => (&op::GetDyn, None),
        Builtin::ArrayHasIndex => (&op::HasIndex, Some(TAG_BOOL)),
        Builtin::ArrayPop => (&op::Pop, None),
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn lower_builtin(&mut self, builtin: Builtin, inst: &Inst) -> ValueOperands {
        let entry = const_operand(builtin.address() as u64);
        let (mut inputs, mut len) = ([entry; RUNTIME_CALL_OPCODES.len()], 1);
        for &arg in &inst.args {
            for word in self.lower_to_words(arg) {
                inputs[len] = word;
                len += 1;
            }
        }
        let words = &inputs[1..len];
        if let (Builtin::Truthy, &[payload, Operand::Const(..TAG_FLOAT)]) = (builtin, words) {
            let is_true = Condition::equals(payload, 0).negated();
            return [self.materialize_condition(inst, is_true)[0], const_operand(TAG_BOOL)];
        }
        if let Some((opcode, tag)) = find_builtin_opcode(builtin) {
            let result = self.emit_instruction(opcode, words);
            if matches!(builtin, Builtin::StrEqual | Builtin::Equal) {
                self.record_condition(
                    inst,
                    Condition::equals(result[0], 0).negated().with_prediction(false),
                );
            }
            return [result[0], tag.map_or(result[1], const_operand)];
        }
        let mut emit_ordering = |outcome_mask: u32| {
            let inputs =
                [words[0], words[1], words[2], words[3], const_operand(outcome_mask), entry];
            [self.emit_instruction(&op::DynOrder, &inputs)[0], const_operand(TAG_BOOL)]
        };
        match builtin {
            Builtin::Less => emit_ordering(LESS),
            Builtin::LessEq => emit_ordering(LESS | EQUAL),
            Builtin::Greater => emit_ordering(GREATER),
            Builtin::GreaterEq => emit_ordering(GREATER | EQUAL),
            Builtin::ArrayLength | Builtin::MapSize => {
                [self.emit_length(builtin, words[0]), const_operand(TAG_INT)]
            }
            Builtin::ArrayIsEmpty | Builtin::MapIsEmpty | Builtin::StrIsEmpty => {
                let is_empty = Condition::equals(self.emit_length(builtin, words[0]), 0);
                [self.materialize_condition(inst, is_empty)[0], const_operand(TAG_BOOL)]
            }
            Builtin::ArraySet => self.lower_array_set(StorageInfo::Unknown, &inst.args),
            Builtin::ArrayPush => self.lower_array_push(StorageInfo::Unknown, &inst.args),
            _ => self.emit_instruction(RUNTIME_CALL_OPCODES[words.len()], &inputs[..len]),
        }
    }

    /// Emits a load of the length of `receiver`, the first argument of `builtin`.
    fn emit_length(&mut self, builtin: Builtin, receiver: Operand) -> Operand {
        match builtin {
            Builtin::StrIsEmpty => self.emit_instruction(&op::StrLength, &[receiver])[0],
            Builtin::MapSize | Builtin::MapIsEmpty => {
                self.emit_instruction(&op::MapSize, &[receiver])[0]
            }
            _ => self.emit_instruction(&op::Load, &[receiver, const_operand(ARRAY_LEN as u64)])[0],
        }
    }
}
