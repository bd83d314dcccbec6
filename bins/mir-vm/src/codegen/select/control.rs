//! Calls and terminators.

use ny_lir::{BlockId, FuncId, Term, Value};

use super::{NULL_OPERANDS, Operand, Selector, ValueOperands, const_operand};
use crate::format::FRAME_HEADER_REGISTERS;
use crate::opcodes as op;

/// A switch with fewer cases than this has no jump table.
const MIN_JUMP_TABLE_CASES: usize = 3;
/// The maximum size of a jump table, per case.
const MAX_TABLE_ENTRIES_PER_CASE: u64 = 12;
/// A switch with fewer cases than this, and no jump table, uses a linear search.
const MIN_BINARY_SEARCH_CASES: usize = 9;

pub(super) fn block_operand(block: BlockId) -> Operand {
    Operand::Block(block.index())
}

fn key_operand(key: i64) -> Operand {
    Operand::Const(key.cast_unsigned())
}

impl Selector<'_> {
    pub(super) fn lower_call(&mut self, callee: FuncId, args: &[Value]) -> ValueOperands {
        let frame = FRAME_HEADER_REGISTERS as usize;
        let mut next_register = frame;
        for &arg in args {
            for word in self.lower_to_words(arg) {
                self.append_instruction(&op::Move, &[word, Operand::Outgoing(next_register)]);
                next_register += 1;
            }
        }
        self.vcode.outgoing_register_count = self.vcode.outgoing_register_count.max(next_register);
        self.emit_instruction(
            &op::Call,
            &[
                Operand::Outgoing(frame),
                const_operand(callee.0),
                const_operand(self.program.unresolved_entry),
            ],
        )
    }

    pub(super) fn lower_terminator(&mut self, block: usize, term: &Term) {
        match *term {
            Term::Jump { target, ref args } => {
                let mut param = self.vcode.blocks[target.index()].params.start;
                for (&arg, &target_param) in args.iter().zip(&self.function.blocks[target].params) {
                    // Recomputing the increment here lets the counter keep its register. The
                    // original sum becomes dead.
                    let incremented = self.tables.prepass.increments[arg.index()]
                        .filter(|&[counter, _]| counter == target_param)
                        .map(|[a, b]| {
                            self.emit_instruction(
                                &op::IntAdd,
                                &[self.payload_operand(a), self.payload_operand(b)],
                            )[0]
                        });
                    for word in self.lower_to_words(arg) {
                        self.vcode.copies.push((param, incremented.unwrap_or(word)));
                        param += 1;
                    }
                }
                debug_assert_eq!(param, self.vcode.blocks[target.index()].params.end);
                self.emit_instruction(&op::Jump, &[block_operand(target)])
            }
            Term::Branch { cond, then, otherwise } => {
                let condition = self.get_condition(cond);
                if self.try_if_conversion(condition, [then, otherwise]).is_some() {
                    return;
                }
                self.vcode.blocks[block].unlikely_successor =
                    condition.prediction.map(|holds| if holds { otherwise } else { then });
                let [a, b] = condition.operands;
                self.emit_instruction(condition.jump_opcode(), &[a, b, block_operand(then)]);
                self.emit_instruction(&op::Jump, &[block_operand(otherwise)])
            }
            Term::Switch { value, ref cases, default } => {
                self.lower_switch(self.payload_operand(value), cases, default)
            }
            Term::Return(Some(value)) if self.is_dyn(value) => {
                let words = self.lower_to_tagged(value);
                self.emit_instruction(&op::ReturnDyn, &words)
            }
            Term::Return(value) => self.emit_instruction(
                &op::Return,
                &[value.map_or(NULL_OPERANDS[0], |it| self.payload_operand(it))],
            ),
            Term::Unwind => self.emit_instruction(&op::Unwind, &[]),
            Term::Unreachable => self.emit_instruction(&op::Unreachable, &[]),
        };
    }

    fn lower_switch(
        &mut self,
        value: Operand,
        cases: &[(i64, BlockId)],
        default: BlockId,
    ) -> ValueOperands {
        let (low, high) = cases.first().zip(cases.last()).map_or((0, 0), |(a, b)| (a.0, b.0));
        if cases.len() >= MIN_JUMP_TABLE_CASES
            && high.abs_diff(low) < MAX_TABLE_ENTRIES_PER_CASE * cases.len() as u64
        {
            self.emit_instruction(
                &op::Switch,
                &[value, key_operand(low), const_operand(high.abs_diff(low) + 1)],
            );
            let mut cases = cases.iter().peekable();
            for case in low..=high {
                let target = cases
                    .next_if(|next_register| next_register.0 == case)
                    .map_or(default, |next_register| next_register.1);
                self.emit_instruction(&op::Case, &[key_operand(case), block_operand(target)]);
            }
        } else if cases.len() < MIN_BINARY_SEARCH_CASES {
            for &(case, target) in cases {
                self.emit_instruction(
                    &op::JumpEq,
                    &[value, key_operand(case), block_operand(target)],
                );
            }
            return self.emit_instruction(&op::Jump, &[block_operand(default)]);
        } else {
            self.emit_instruction(&op::Search, &[value, const_operand(cases.len() as u64)]);
            for &(case, target) in cases {
                self.emit_instruction(&op::Case, &[key_operand(case), block_operand(target)]);
            }
        }
        self.emit_instruction(&op::Case, &[key_operand(0), block_operand(default)])
    }
}
