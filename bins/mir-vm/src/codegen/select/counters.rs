//! The counters at which a function can switch to compiled code.

use ny_lir::{FuncId, Function, LoopEntry};

use super::{Operand, Selector, const_operand};
use crate::codegen::LoadedProgram;
use crate::codegen::vcode::CountedLoop;
use crate::opcodes as op;

/// Bounds the size of the frame maps, which would otherwise be loops times variables.
const MAX_LOOP_INPUT_WORDS: usize = 1024;

/// Returns all loops of `function` or none, because compiled code can exit to any other loop.
pub fn find_counted_loops(program: &LoadedProgram, function: &Function) -> Vec<LoopEntry> {
    let entries = program.initial_countdown.map_or_default(|_| LoopEntry::find_all(function));
    let has_too_many_inputs = |entry: &LoopEntry| {
        let word_counts =
            entry.iter_inputs(function).map(|input| function.repr(input).word_count());
        word_counts.sum::<usize>() > MAX_LOOP_INPUT_WORDS
    };
    if entries.iter().any(has_too_many_inputs) { Vec::new() } else { entries }
}

impl Selector<'_> {
    pub(super) fn emit_counter(&mut self, function: FuncId, site_index: usize) {
        if let Some(countdown) = self.program.initial_countdown {
            let operands = [countdown, function.0, site_index as u32].map(const_operand);
            self.emit_instruction(&op::Count, &operands);
        }
    }

    pub(super) fn emit_loop_counter(&mut self, function: FuncId, entry: LoopEntry) {
        self.emit_counter(function, 1 + self.vcode.counted_loops.len());
        let first_operand = self.vcode.operands.len();
        // Every word of a parameter needs its register, because a loop exit writes it.
        for param in self.vcode.blocks[entry.header.index()].params.clone() {
            self.append_instruction(&op::KeepLive, &[Operand::Var(param)]);
        }
        for &value in &entry.live_values {
            // An exit writes a live Bool, but not the operands of the comparison that produced it.
            self.tables.condition_indices[value.index()] = u32::MAX;
            for word in self.lower_to_words(value) {
                self.append_instruction(&op::KeepLive, &[word]);
            }
        }
        let input_operands = first_operand..self.vcode.operands.len();
        self.vcode.counted_loops.push(CountedLoop { entry, input_operands });
    }
}
