//! The disassembler.
//!
//! A line has the offset, a `+` if the previous handler also executes the instruction, the opcode,
//! the addressing modes and the operands. When profiling, it ends with the instruction's
//! fall-through and taken-jump counts.

use std::collections::BTreeMap;
use std::fmt::Write;

use ny_lir::{FuncId, VerifiedProgram};

use crate::codegen::{Compiler, EncodedInstruction, LoadedProgram};
use crate::format::{
    AddressingMode, CodeUnit, HEADER_UNITS, Param, REGISTER_SIZE, RegisterClass, ZERO_REGISTER,
    decode_u64,
};

/// Disassembles every function of `program`.
pub fn dump_bytecode(runtime: &nyrt::Runtime, program: VerifiedProgram) -> String {
    let program = LoadedProgram::new(runtime, program, 0, None);
    dump_functions(&program, program.functions.keys().map(|id| (id, None)))
}

/// Disassembles `functions`. Where a function's code units are given, operands and profile counters
/// are read from them instead of from newly compiled code.
pub fn dump_functions<'a>(
    program: &LoadedProgram,
    functions: impl Iterator<Item = (FuncId, Option<&'a [CodeUnit]>)>,
) -> String {
    let (mut compiler, mut text) = (Compiler::default(), String::new());
    let symbols = program.build_symbol_table();
    for (id, units) in functions {
        let code = compiler.compile_function(program, id);
        let name = &program.functions[id].name;
        text += &format!("{id:?} {name}: {} registers\n", code.register_count);
        let mut remaining_fused = 0;
        for &instruction in compiler.encoded_instructions() {
            let mark = if remaining_fused > 0 { '+' } else { ' ' };
            remaining_fused =
                if remaining_fused > 0 { remaining_fused } else { instruction.fused_count } - 1;
            let line = format_instruction(instruction, units.unwrap_or(&code.units), &symbols);
            text += &format!("{:6} {mark} {}\n", instruction.offset, line.trim_end());
        }
        for edge in &code.error_edges {
            if let Some(handler) = edge.handler {
                text += &format!("  errors at {} go to {handler}\n", edge.offset);
            }
        }
    }
    text
}

fn format_instruction(
    instruction: EncodedInstruction,
    code: &[CodeUnit],
    symbols: &BTreeMap<u64, String>,
) -> String {
    let EncodedInstruction { op, mut variant, offset, .. } = instruction;
    let (header, mut units) = code[offset as usize..].split_at(HEADER_UNITS);
    let (mut modes, mut operands) = (String::new(), String::new());
    let format_constant = |units| {
        let bits = decode_u64(units);
        symbols.get(&bits).cloned().unwrap_or_else(|| bits.cast_signed().to_string())
    };
    for (index, &param) in op.params.all().iter().enumerate() {
        let mode = param.take_mode(&mut variant);
        if param.mode_count() > 1 {
            modes.push(mode.letter().into());
        }
        let operand = match (param, mode) {
            (_, AddressingMode::Accumulator) => "acc".into(),
            (Param::AnyMode(RegisterClass::Float), AddressingMode::Immediate) => {
                format!("{:?}", f64::from_bits(decode_u64(units)))
            }
            (Param::Imm64, _) | (_, AddressingMode::Immediate) => format_constant(units),
            (Param::RegOrImm, _) if units[0] == ZERO_REGISTER => format_constant(&units[1..]),
            (Param::Imm32, _) => units[0].to_string(),
            (Param::Target, _) => {
                let bytes = decode_u64(units) as usize - code.as_ptr().addr();
                format!("@{}", bytes / size_of::<CodeUnit>())
            }
            _ => format!("r{}", units[0] / REGISTER_SIZE),
        };
        let arrow = if index == op.params.input_count() { " ->" } else { "" };
        let _infallible = write!(operands, "{arrow} {operand}");
        units = &units[param.unit_count(mode)..];
    }
    if let [_, _, fallthrough_count, jump_count] = header {
        operands += &format!(" # {fallthrough_count} {jump_count}");
    }
    format!("{:<20}{operands}", format!("{} \"{modes}\"", op.name))
}
