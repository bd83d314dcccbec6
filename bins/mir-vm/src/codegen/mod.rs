//! Compiles one LIR function into bytecode, in time linear in its size.
//!
//! [`select`] selects opcodes, [`accumulators`] finds the values that need no register,
//! [`allocate`] assigns registers to the rest, and [`layout`] orders and encodes the blocks.

mod accumulators;
mod allocate;
mod assemble;
mod coalesce;
mod layout;
mod liveness;
mod loaded_program;
mod moves;
mod select;
mod vcode;

use ny_lir::{FuncId, Function};

pub use assemble::EncodedInstruction;
pub use loaded_program::{ConstantAllocator, LoadedProgram};

use crate::machine::Bytecode;

/// The tables of every stage, reused across functions to avoid allocation.
#[derive(Default)]
pub struct Compiler {
    vcode: vcode::VCode,
    selection: select::SelectionTables,
    accumulator_allocator: accumulators::AccumulatorAllocator,
    allocator: allocate::RegisterAllocator,
    layout: layout::BlockLayout,
}

impl Compiler {
    pub fn compile_function(&mut self, program: &LoadedProgram, function: FuncId) -> Bytecode {
        program.functions[function].prefetch();
        select::select_instructions(program, function, &mut self.selection, &mut self.vcode);
        self.accumulator_allocator.allocate_accumulators(&mut self.vcode);
        self.allocator.allocate_registers(&self.vcode);
        assert!(
            self.allocator.register_count as usize
                <= max_register_count(&program.functions[function])
        );
        self.layout.emit_function(&self.vcode, &self.allocator)
    }

    /// The instructions of the most recently compiled function.
    pub fn encoded_instructions(&self) -> &[EncodedInstruction] {
        &self.layout.assembler.encoded
    }
}

/// Returns an upper bound on the registers that `function` needs: two per value, plus the frame
/// header and the temporaries of one operation.
pub fn max_register_count(function: &Function) -> usize {
    2 * function.values.len() + 16
}
