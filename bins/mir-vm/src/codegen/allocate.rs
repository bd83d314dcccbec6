//! Assigns a register to every variable, by linear scan (Poletto and Sarkar, 1999).
//!
//! Registers are unlimited, so nothing is spilled; they are reused to keep
//! frames small. A function's parameters arrive in its first registers.

use super::coalesce::Coalescer;
use super::liveness::Liveness;
use super::vcode::{ListPool, Operand, VCode, reset_table, write_position};

#[derive(Default)]
pub struct RegisterAllocator {
    pub liveness: Liveness,
    coalescer: Coalescer,
    registers: Vec<u32>,
    /// The number of registers that the variables occupy.
    pub register_count: u32,
    /// The interval start and index of each representative.
    sorted_intervals: Vec<(u32, u32)>,
    /// For each instruction, the registers that are free once it has read its operands.
    expiring_registers: ListPool<u32>,
    free_registers: Vec<u32>,
}

impl RegisterAllocator {
    pub fn allocate_registers(&mut self, listing: &VCode) {
        self.liveness.analyse_function(listing);
        self.coalescer.coalesce_variables(listing, &self.liveness);
        self.merge_intervals();
        reset_table(&mut self.registers, listing.variable_count, 0);
        self.expiring_registers.reset(listing.code.len() + 1);
        self.free_registers.clear();
        self.register_count = 0;
        let mut next_instruction = 0;
        for &(start, representative) in &self.sorted_intervals {
            while write_position(next_instruction) <= start {
                self.free_registers.extend(self.expiring_registers.iter(next_instruction));
                next_instruction += 1;
            }
            let register = self.free_registers.pop().unwrap_or(self.register_count);
            self.register_count = self.register_count.max(register + 1);
            self.registers[representative as usize] = register;
            self.expiring_registers
                .push(self.liveness.intervals[representative as usize].end as usize / 2, register);
        }
        for (var, &representative) in self.coalescer.representatives.iter().enumerate() {
            self.registers[var] = self.registers[representative];
        }
    }

    /// Extends each representative's interval over the variables coalesced with it, and sorts them.
    fn merge_intervals(&mut self) {
        let (intervals, representatives) =
            (&mut self.liveness.intervals, &self.coalescer.representatives);
        for (var, &representative) in representatives
            .iter()
            .enumerate()
            .filter(|(var, representative)| var != *representative)
        {
            intervals[representative].start =
                intervals[representative].start.min(intervals[var].start);
            intervals[representative].end = intervals[representative].end.max(intervals[var].end);
        }
        self.sorted_intervals.clear();
        let allocatable = (0..intervals.len())
            .filter(|&var| representatives[var] == var && intervals[var].end != 0);
        self.sorted_intervals.extend(allocatable.map(|var| (intervals[var].start, var as u32)));
        self.sorted_intervals.sort_unstable();
    }

    /// Returns the register of `operand`, or `None` if it is not a register operand.
    #[inline]
    pub fn assigned_register(&self, operand: Operand) -> Option<u32> {
        match operand {
            Operand::Var(var) => Some(self.registers[var]),
            Operand::Outgoing(index) => Some(self.register_count + index as u32),
            _ => None,
        }
    }
}
