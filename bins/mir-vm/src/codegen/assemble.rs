//! Encodes register-allocated instructions, and selects their handlers.

use super::vcode::{ErrorTarget, reset_table};
use crate::format::{
    AddressingMode, CodeUnit, HEADER_UNITS, Param, REGISTER_SIZE, RegisterClass, ZERO_REGISTER,
    encode_u64,
};
use crate::fusion::{self, SequenceHash};
use crate::machine::{Bytecode, ErrorEdge, MAX_STRAIGHT_LINE_INSTRUCTIONS, Opcode};
use crate::opcodes as op;

/// An operand after register allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(u32),
    Const(u64),
    Acc,
    Block(usize),
    /// The instruction after this one, for a `Jump`.
    Next,
}

/// An encoded instruction.
#[derive(Clone, Copy)]
pub struct EncodedInstruction {
    pub op: &'static Opcode,
    pub variant: u8,
    /// The number of instructions that its handler executes.
    pub fused_count: u8,
    /// In code units.
    pub offset: u32,
}

#[derive(Default)]
pub struct Assembler {
    pub encoded: Vec<EncodedInstruction>,
    units: Vec<CodeUnit>,
    /// The offset of each block.
    block_offsets: Vec<u32>,
    /// The offset of each target operand, with its block or `None` if it targets the next
    /// instruction.
    jump_fixups: Vec<(u32, Option<u32>)>,
    error_edges: Vec<ErrorEdge>,
    /// The register that each accumulator is known to equal.
    accumulator_aliases: [Option<u32>; 2],
    /// The register most recently assigned a constant, and that constant, while it is still valid.
    known_constant: Option<(u32, u64)>,
    /// The number of instructions emitted since the last unconditional control transfer.
    straight_line_count: usize,
    /// For each instruction, the number of dispatches to the function's end if no jump is taken.
    dispatch_counts: Vec<u32>,
}

impl Assembler {
    pub fn start_function(&mut self, block_count: usize) {
        self.encoded.clear();
        self.units.clear();
        self.jump_fixups.clear();
        self.error_edges.clear();
        reset_table(&mut self.block_offsets, block_count, 0);
        self.invalidate_known_values();
        self.straight_line_count = 0;
    }

    pub fn get_block_offset(&self, block: usize) -> u32 {
        self.block_offsets[block]
    }

    pub fn bind_label(&mut self, block: usize) {
        self.block_offsets[block] = self.units.len() as u32;
    }

    /// Call this where the next instruction may be a jump target.
    pub fn invalidate_known_values(&mut self) {
        self.accumulator_aliases = [None; 2];
        self.known_constant = None;
    }

    /// Returns the accumulator if it is known to equal `location`, and otherwise `location`.
    #[inline]
    pub fn prefer_accumulator(
        &self,
        register_class: RegisterClass,
        location: Location,
    ) -> Location {
        let is_in_accumulator = self.accumulator_aliases[register_class as usize]
            .map(Location::Register)
            == Some(location);
        if is_in_accumulator { Location::Acc } else { location }
    }

    pub fn emit_instruction(
        &mut self,
        mut op: &'static Opcode,
        locations: &mut [Location],
        raise: Option<ErrorTarget>,
    ) {
        // A duplicated loop header often guards the tag that the latch has just set.
        if let [_, Location::Register(tag), Location::Const(expected), _] = *locations
            && op.is(&op::GuardTag)
            && self.known_constant == Some((tag, expected))
        {
            return;
        }
        self.limit_straight_line_code(op);
        for (param, location) in op.params.all().iter().zip(&mut *locations) {
            if let Param::RegOrAcc(register_class) | Param::AnyMode(register_class) = *param {
                *location = self.prefer_accumulator(register_class, *location);
            }
        }
        // Canonicalise the operand order, so that fewer superinstructions cover more code.
        if let (Some(swapped), [Location::Register(_), Location::Acc, ..]) =
            (op.swapped, &*locations)
        {
            op = swapped;
            locations.swap(0, 1);
        }
        let offset = self.units.len() as u32;
        self.units.extend([0; HEADER_UNITS]);
        let (mut variant, mut weight) = (0, 1);
        for (&param, &location) in op.params.all().iter().zip(&*locations) {
            variant += weight * self.encode_operand(param, location) as u8;
            weight *= param.mode_count();
        }
        debug_assert_eq!(self.units.len(), offset as usize + op.params.unit_count(variant));
        if let [Location::Const(bits), Location::Register(register)] = *locations
            && op.is(&op::Move)
        {
            self.known_constant = Some((register, bits));
        }
        self.encoded.push(EncodedInstruction { op, variant, fused_count: 1, offset });
        if let Some(ErrorTarget { site, handler }) = raise {
            self.error_edges.push(ErrorEdge {
                offset,
                site,
                handler: handler.map(|block| block.0),
            });
        }
    }

    /// Inserts a jump every [`MAX_STRAIGHT_LINE_INSTRUCTIONS`], which bounds native stack use.
    #[inline]
    fn limit_straight_line_code(&mut self, op: &Opcode) {
        if [&op::Jump, &op::Call, &op::Return, &op::Case].iter().any(|jump| op.is(jump)) {
            self.straight_line_count = 0;
        } else if self.straight_line_count < MAX_STRAIGHT_LINE_INSTRUCTIONS {
            self.straight_line_count += 1;
        } else {
            self.emit_instruction(&op::Jump, &mut [Location::Next], None);
        }
    }

    #[inline]
    fn encode_operand(&mut self, param: Param, location: Location) -> AddressingMode {
        if param.is_output() {
            self.record_write(param, location);
        }
        match (param, location) {
            (_, Location::Acc) => return AddressingMode::Accumulator,
            (Param::RegOrImm, Location::Register(register)) => {
                self.units.extend([register * REGISTER_SIZE, 0, 0]);
            }
            (_, Location::Register(register)) => self.units.push(register * REGISTER_SIZE),
            (Param::Imm32, Location::Const(bits)) => self.units.push(bits as CodeUnit),
            (Param::RegOrImm, Location::Const(bits)) => {
                self.units.push(ZERO_REGISTER);
                self.units.extend(encode_u64(bits));
            }
            (Param::Imm64, Location::Const(bits)) => self.units.extend(encode_u64(bits)),
            (_, Location::Const(bits)) => {
                self.units.extend(encode_u64(bits));
                return AddressingMode::Immediate;
            }
            (_, Location::Block(block)) => self.encode_jump_target(Some(block as u32)),
            (_, Location::Next) => self.encode_jump_target(None),
        }
        AddressingMode::Register
    }

    fn encode_jump_target(&mut self, block: Option<u32>) {
        self.jump_fixups.push((self.units.len() as u32, block));
        self.units.extend([0; 2]);
    }

    #[inline]
    fn record_write(&mut self, param: Param, location: Location) {
        let register =
            if let Location::Register(register) = location { Some(register) } else { None };
        self.known_constant
            .take_if(|known| Some(known.0) == register || param == Param::CallResult);
        for alias in &mut self.accumulator_aliases {
            if *alias == register || param == Param::CallResult {
                *alias = None;
            }
        }
        match param {
            Param::Out(register_class) => {
                self.accumulator_aliases[register_class as usize] = register
            }
            Param::CallResult => self.accumulator_aliases[RegisterClass::Word as usize] = register,
            _ => {}
        }
    }

    /// `resolve_block` maps a block to the one that was emitted for it.
    pub fn finish(
        &mut self,
        register_count: u32,
        resolve_block: impl Fn(usize) -> usize,
    ) -> Bytecode {
        self.select_handlers();
        let mut units: Box<[CodeUnit]> = self.units[..].into();
        let offset_of = |block: u32| self.block_offsets[resolve_block(block as usize)];
        let start = units.as_mut_ptr();
        let mut jumps = self.jump_fixups.iter();
        for instruction in self.encoded.iter().filter(|it| it.op.params.has_target()) {
            let &(operand, block) = jumps.next().expect("every jump target has a fixup");
            let target = block.map_or(operand + 2, offset_of) as usize;
            let address = start.wrapping_add(target) as u64;
            units[operand as usize..][..2].copy_from_slice(&encode_u64(address));
            if instruction.op.is(&op::Case) {
                units.copy_within(target..target + 2, instruction.offset as usize);
            }
        }
        for edge in &mut self.error_edges {
            edge.handler = edge.handler.map(offset_of);
        }
        Bytecode {
            units,
            error_edges: self.error_edges[..].into(),
            register_count,
            loop_maps: Default::default(),
        }
    }

    /// Assigns each instruction the superinstruction that minimises the remaining dispatches. The
    /// instructions that it covers keep their own handlers, so they remain valid jump targets.
    fn select_handlers(&mut self) {
        let count = self.encoded.len();
        reset_table(&mut self.dispatch_counts, count + 1, 0);
        for index in (0..count).rev() {
            let EncodedInstruction { op, variant, offset, .. } = self.encoded[index];
            let (mut best_handler, mut end) = (None, index + 1);
            let mut hash = SequenceHash::EMPTY.append(op, variant);
            for (next, next_end) in self.encoded[index + 1..].iter().zip(index + 2..) {
                hash = hash.append(next.op, next.variant);
                let Some(handler) = fusion::find_handler(hash) else { break };
                if handler.is_some() && self.dispatch_counts[next_end] <= self.dispatch_counts[end]
                {
                    (best_handler, end) = (handler, next_end);
                }
            }
            self.dispatch_counts[index] = 1 + self.dispatch_counts[end];
            self.encoded[index].fused_count = (end - index) as u8;
            let handler = best_handler.unwrap_or_else(|| (op.handler)(variant));
            self.units[offset as usize..][..2]
                .copy_from_slice(&encode_u64(handler as usize as u64));
        }
    }
}
