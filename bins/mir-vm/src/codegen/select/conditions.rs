//! Comparisons and type tests, and static branch prediction for them.

use mir_schema::mir::CompareOp;
use ny_lir::{Inst, Repr, TagSet, Value, ValueTest};
use nyrt::layout::{ClassId, TAG_FLOAT, TAG_REF};

use super::{Operand, Selector, ValueOperands, const_operand};
use crate::machine::Opcode;
use crate::opcodes as op;
use crate::opcodes::outcome::{EQUAL, GREATER, LESS, UNORDERED};

/// A comparison of two words.
#[derive(Clone, Copy)]
pub struct Condition {
    pub operands: [Operand; 2],
    is_float: bool,
    /// The comparison outcomes for which it is true.
    outcome_mask: u32,
    /// Its predicted value, if a heuristic applies.
    pub prediction: Option<bool>,
}

impl Condition {
    pub fn equals(a: Operand, b: u64) -> Self {
        Self {
            operands: [a, Operand::Const(b)],
            is_float: false,
            outcome_mask: EQUAL,
            prediction: None,
        }
    }

    pub fn negated(self) -> Self {
        let all = LESS | EQUAL | GREATER | if self.is_float { UNORDERED } else { 0 };
        Self {
            outcome_mask: self.outcome_mask ^ all,
            prediction: self.prediction.map(|is_true| !is_true),
            ..self
        }
    }

    pub fn with_prediction(self, is_true: bool) -> Self {
        Self { prediction: Some(is_true), ..self }
    }

    /// Returns the `Choose` opcode for it, and whether that selects its first value when it is
    /// true.
    pub fn select_opcode(self) -> Option<(&'static Opcode, bool)> {
        let is_single = self.outcome_mask.is_power_of_two();
        let opcode = match if is_single { self } else { self.negated() }.outcome_mask {
            _ if self.is_float => return None,
            LESS => &op::ChooseLt,
            EQUAL => &op::ChooseEq,
            _ => &op::ChooseGt,
        };
        Some((opcode, is_single))
    }

    /// Returns the jump that is taken when it is true.
    pub fn jump_opcode(self) -> &'static Opcode {
        let on_ints =
            [&op::JumpLt, &op::JumpEq, &op::JumpLe, &op::JumpGt, &op::JumpNe, &op::JumpGe];
        let on_floats = |outcome_mask| match outcome_mask {
            LESS => &op::FloatLt,
            EQUAL => &op::FloatEq,
            GREATER => &op::FloatGt,
            _ if outcome_mask == LESS | EQUAL => &op::FloatLe,
            _ => &op::FloatGe,
        };
        match self.is_float {
            false => on_ints[self.outcome_mask as usize - 1],
            true if self.outcome_mask & UNORDERED == 0 => on_floats(self.outcome_mask),
            true => on_floats(self.negated().outcome_mask)
                .negated
                .expect("every conditional jump has a negation"),
        }
    }
}

impl Selector<'_> {
    /// Predicts that values are unequal and that numbers are positive (Ball and Larus, "Branch
    /// Prediction for Free", PLDI 1993).
    pub(super) fn build_comparison(&self, op: CompareOp, a: Value, b: Value) -> Condition {
        let (repr, operands) =
            (self.function.repr(a), [self.payload_operand(a), self.payload_operand(b)]);
        let build_condition = |outcome_mask| Condition {
            operands,
            is_float: repr == Repr::Float,
            outcome_mask,
            prediction: None,
        };
        let condition = match op {
            CompareOp::Eq => build_condition(EQUAL),
            CompareOp::Ne => build_condition(EQUAL).negated(),
            CompareOp::Lt => build_condition(LESS),
            CompareOp::Le => build_condition(LESS | EQUAL),
            CompareOp::Gt => build_condition(GREATER),
            CompareOp::Ge => build_condition(GREATER | EQUAL),
        };
        match op {
            _ if repr == Repr::Bool => condition,
            CompareOp::Eq | CompareOp::Ne => condition.with_prediction(op == CompareOp::Ne),
            _ if operands[1] == const_operand(0_u8) => {
                condition.with_prediction(condition.outcome_mask & GREATER != 0)
            }
            _ => condition,
        }
    }

    /// Returns the condition under which the Bool `value` is true.
    pub(super) fn get_condition(&self, value: Value) -> Condition {
        let known =
            self.tables.conditions.get(self.tables.condition_indices[value.index()] as usize);
        known
            .copied()
            .unwrap_or_else(|| Condition::equals(self.payload_operand(value), 0).negated())
    }

    /// Records the condition that the result of `inst` represents, so that a branch can test it
    /// directly.
    pub(super) fn record_condition(&mut self, inst: &Inst, condition: Condition) {
        if let Some(dst) = inst.dst {
            self.tables.condition_indices[dst.index()] = self.tables.conditions.len() as u32;
            self.tables.conditions.push(condition);
        }
    }

    /// Computes a Bool. If only branches use it, the instruction is removed later.
    pub(super) fn materialize_condition(
        &mut self,
        inst: &Inst,
        condition: Condition,
    ) -> ValueOperands {
        self.record_condition(inst, condition);
        let Condition { operands: [a, b], is_float, outcome_mask, .. } = condition;
        self.emit_instruction(
            if is_float { &op::FloatCompare } else { &op::IntCompare },
            &[a, b, const_operand(outcome_mask)],
        )
    }

    /// Returns a test that is equivalent to `test` for the possible tags of `value`, and cheaper if
    /// possible.
    pub(super) fn simplify_test(&self, test: ValueTest, value: Value) -> ValueTest {
        let has_boxes = self.function.tags(value).intersects(TagSet::BOX);
        if test == ValueTest::Class(ClassId::STRING) && !has_boxes {
            ValueTest::Object
        } else {
            test
        }
    }

    pub(super) fn lower_type_test(&mut self, test: ValueTest, value: Value) -> Condition {
        let (payload, is_pointer) = (self.payload_operand(value), self.is_pointer(value));
        let condition = match self.simplify_test(test, value) {
            ValueTest::Class(ClassId::NULL) if is_pointer => Condition::equals(payload, 0),
            ValueTest::Object if is_pointer => Condition::equals(payload, 0).negated(),
            ValueTest::Object => Condition::equals(self.lower_to_tagged(value)[1], TAG_REF),
            ValueTest::Class(class) if class < ClassId::STRING => {
                Condition::equals(self.lower_to_tagged(value)[1], class.0.into())
            }
            ValueTest::Class(class) => {
                Condition::equals(self.lower_class_of(value), class.0.into())
            }
            ValueTest::Number => {
                // The tags of Ints and Floats differ only in the lowest bit.
                let tag = self.lower_to_tagged(value)[1];
                Condition::equals(
                    self.emit_instruction(&op::IntOr, &[tag, const_operand(1_u8)])[0],
                    TAG_FLOAT,
                )
            }
            ValueTest::Alive => {
                Condition::equals(self.emit_instruction(&op::Finalised, &[payload])[0], 0)
            }
        };
        let kind = match test {
            ValueTest::Class(ClassId::NULL) => return condition.with_prediction(false),
            ValueTest::Alive => return condition.with_prediction(true),
            ValueTest::Class(ClassId::BOOL) => TagSet::BOOL,
            ValueTest::Class(ClassId::INT) => TagSet::INT,
            ValueTest::Class(ClassId::FLOAT) => TagSet::FLOAT,
            ValueTest::Class(ClassId::STRING) => TagSet::STRING,
            ValueTest::Class(_) => return condition,
            ValueTest::Number => TagSet::INT.union(TagSet::FLOAT),
            ValueTest::Object => TagSet::OBJECT,
        };
        let only_null_fails = self.function.tags(value).is_subset_of(kind.union(TagSet::NULL));
        Condition { prediction: only_null_fails.then_some(true), ..condition }
    }
}
