//! Finds the values that need no register of their own: those that stay in an accumulator until
//! their last use, and arguments that can be computed directly into the callee's frame.

use super::vcode::{Operand, VCode, Var, reset_table};
use crate::format::{Param, RegisterClass};
use crate::opcodes as op;

#[derive(Default)]
pub struct AccumulatorAllocator {
    /// The number of reads of each variable.
    use_counts: Vec<u32>,
    /// The operand that writes each variable, or 0 for a parameter.
    definitions: Vec<u32>,
    accumulators: [AccumulatorState; 2],
}

/// The contents of an accumulator.
#[derive(Default)]
struct AccumulatorState {
    var: Option<Var>,
    /// The operands that can use the accumulator instead of the variable's register.
    operands: Vec<usize>,
}

impl AccumulatorAllocator {
    pub fn allocate_accumulators(&mut self, vcode: &mut VCode) {
        self.count_uses(vcode);
        let VCode { blocks, code, operands, .. } = vcode;
        for block in blocks {
            // Outgoing registers written from this operand on survive until the next call.
            let mut first_operand_after_call = code[block.code.start].first_operand.max(1);
            for instruction in &mut code[block.code.clone()] {
                let first = instruction.first_operand as usize;
                if instruction.op.is(&op::Move)
                    && let [Operand::Var(var), argument @ Operand::Outgoing(_), ..] =
                        operands[first..]
                    && self.use_counts[var] == 1
                    && self.definitions[var] >= first_operand_after_call
                {
                    operands[self.definitions[var] as usize] = argument;
                    instruction.op = &op::Nop;
                    continue;
                }
                for (param, index) in instruction.params() {
                    if param == Param::CallResult {
                        first_operand_after_call = index as u32;
                    }
                    self.visit_operand(param, index, operands);
                }
            }
            self.evict_accumulator(RegisterClass::Word, operands);
            self.evict_accumulator(RegisterClass::Float, operands);
        }
    }

    /// Also removes pure instructions whose results are unused.
    fn count_uses(&mut self, vcode: &mut VCode) {
        reset_table(&mut self.use_counts, vcode.variable_count, 0);
        reset_table(&mut self.definitions, vcode.variable_count, 0);
        for &(_, source) in &vcode.copies {
            if let Operand::Var(var) = source {
                self.use_counts[var] += 1;
            }
        }
        for instruction in vcode.code.iter_mut().rev() {
            if instruction.op.is_pure
                && let Operand::Var(var) = vcode.operands[instruction.operand_range().end - 1]
                && self.use_counts[var] == 0
            {
                instruction.op = &op::Nop;
            }
            for (param, index) in instruction.params() {
                match vcode.operands[index] {
                    Operand::Var(var) if param.is_output() => self.definitions[var] = index as u32,
                    Operand::Var(var) => self.use_counts[var] += 1,
                    _ => {}
                }
            }
        }
    }

    #[inline]
    fn visit_operand(&mut self, param: Param, index: usize, operands: &mut [Operand]) {
        let var = if let Operand::Var(var) = operands[index] { Some(var) } else { None };
        match param {
            Param::RegOrAcc(register_class) | Param::AnyMode(register_class) => {
                let accumulator = &mut self.accumulators[register_class as usize];
                if var.is_some() && accumulator.var == var {
                    accumulator.operands.push(index);
                }
            }
            Param::Out(register_class) => {
                self.evict_accumulator(register_class, operands);
                let accumulator = &mut self.accumulators[register_class as usize];
                accumulator.var = var;
                accumulator.operands.push(index);
            }
            Param::CallResult | Param::OutReg => {
                if param == Param::CallResult {
                    self.evict_accumulator(RegisterClass::Word, operands);
                    self.evict_accumulator(RegisterClass::Float, operands);
                }
                if var.is_some_and(|var| self.use_counts[var] == 0) {
                    operands[index] = Operand::SCRATCH;
                }
            }
            _ => {}
        }
    }

    /// Ends the live range of the value in the accumulator. If all its uses occurred meanwhile,
    /// they are rewritten to read the accumulator, and it needs no register.
    #[inline]
    fn evict_accumulator(&mut self, register_class: RegisterClass, operands: &mut [Operand]) {
        let accumulator = &mut self.accumulators[register_class as usize];
        if accumulator
            .var
            .take()
            .is_some_and(|var| accumulator.operands.len() == 1 + self.use_counts[var] as usize)
        {
            accumulator.operands.iter().for_each(|&index| operands[index] = Operand::Acc);
        }
        accumulator.operands.clear();
    }
}
