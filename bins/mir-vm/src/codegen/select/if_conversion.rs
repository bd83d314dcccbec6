//! If-conversion: replaces a branch whose arms only compute a few words with branchless code.
//!
//! Both arms run, and `Choose` instructions select the results. That costs about as much as one
//! taken jump, and cannot be mispredicted.

use mir_schema::mir::BinOp;
use ny_lir::{BlockId, Inst, Op, Term, Value};

use super::control::block_operand;
use super::{Condition, PredecessorCount, Selector};
use crate::opcodes as op;

/// The maximum number of instructions that may replace a branch.
const MAX_SPECULATED_INSTRUCTIONS: usize = 4;

/// A block that is safe to execute speculatively.
struct BranchArm<'a> {
    insts: &'a [Inst],
    join: BlockId,
    args: &'a [Value],
}

impl<'a> Selector<'a> {
    /// Terminates the current block with the code of both `targets`. Returns `None`, having emitted
    /// nothing, if they cannot be speculated or are too long.
    pub(super) fn try_if_conversion(
        &mut self,
        condition: Condition,
        targets: [BlockId; 2],
    ) -> Option<()> {
        let (mut true_arm, mut false_arm) =
            (self.find_speculatable_arm(targets[0])?, self.find_speculatable_arm(targets[1])?);
        let (opcode, is_in_order) = condition.select_opcode()?;
        let computed_count =
            true_arm.insts.iter().chain(false_arm.insts).filter(|inst| inst.op != Op::Cast).count();
        let differing = true_arm.args.iter().zip(false_arm.args).filter(|(a, b)| a != b);
        let select_count: usize =
            differing.map(|(&arg, _)| 1 + usize::from(self.is_dyn(arg))).sum();
        if true_arm.join != false_arm.join
            || computed_count + select_count > MAX_SPECULATED_INSTRUCTIONS
        {
            return None;
        }
        if !is_in_order {
            std::mem::swap(&mut true_arm, &mut false_arm);
        }
        self.lower_instructions(true_arm.insts);
        self.lower_instructions(false_arm.insts);
        let [a, b] = condition.operands;
        let mut param = self.vcode.blocks[true_arm.join.index()].params.start;
        for (&first, &second) in true_arm.args.iter().zip(false_arm.args) {
            let (true_words, false_words) =
                (self.lower_to_words(first), self.lower_to_words(second));
            for (first, second) in true_words.zip(false_words) {
                let word = if first == second {
                    first
                } else {
                    self.emit_instruction(opcode, &[a, b, first, second])[0]
                };
                self.vcode.copies.push((param, word));
                param += 1;
            }
        }
        self.emit_instruction(&op::Jump, &[block_operand(true_arm.join)]);
        for target in targets {
            self.tables.prepass.predecessor_counts[target.index()] = PredecessorCount::Merged;
        }
        Some(())
    }

    fn find_speculatable_arm(&self, id: BlockId) -> Option<BranchArm<'a>> {
        let block = &self.function.blocks[id];
        let Term::Jump { target, args } = &block.term else { return None };
        let is_speculatable = |inst: &Inst| match inst.op {
            Op::Int(op) => !matches!(op, BinOp::Div | BinOp::Rem),
            op => op == Op::Cast,
        };
        (self.tables.prepass.predecessor_counts[id.index()] == PredecessorCount::One
            && block.insts.iter().all(is_speculatable))
        .then_some(BranchArm { insts: &block.insts, join: *target, args })
    }
}
