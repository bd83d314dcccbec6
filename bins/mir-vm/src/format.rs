//! The instruction encoding.
//!
//! An instruction is the address of its handler followed by its operands, in 32-bit code units. An
//! operand may have several addressing modes. Each combination of modes is a *variant* of the
//! opcode and has its own handler, so no handler decodes an addressing mode at run time.

/// The granularity of instruction sizes and offsets.
pub type CodeUnit = u32;

/// The code units before the operands: the handler, then two counters when profiling.
pub const HEADER_UNITS: usize = if cfg!(feature = "profile") { 4 } else { 2 };
/// The size of a register in bytes. Operands name registers by byte offset.
pub const REGISTER_SIZE: u32 = 8;
/// The registers below a frame, which hold zero, the call site and the caller's frame.
pub const FRAME_HEADER_REGISTERS: u32 = 3;
/// The offset of the register that holds zero.
pub const ZERO_REGISTER: CodeUnit = (FRAME_HEADER_REGISTERS * REGISTER_SIZE).wrapping_neg();
/// The maximum number of operands that an opcode can have.
pub const MAX_PARAMS: usize = 10;

/// Selects one of the two accumulators, which live in processor registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterClass {
    Word,
    Float,
}

/// The location of one operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressingMode {
    Register,
    Accumulator,
    Immediate,
}

impl AddressingMode {
    /// A parameter with `n` addressing modes supports the first `n` of these.
    pub const ALL: [AddressingMode; 3] =
        [AddressingMode::Register, AddressingMode::Accumulator, AddressingMode::Immediate];

    pub const fn letter(self) -> u8 {
        b"rai"[self as usize]
    }
}

/// The kind of one operand of an opcode, which determines its addressing modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    /// Reads a register.
    Reg,
    /// Reads a register or the accumulator.
    RegOrAcc(RegisterClass),
    /// Reads a register, the accumulator or a constant.
    AnyMode(RegisterClass),
    /// Reads a register or a constant without adding variants: it is encoded as the sum of both.
    RegOrImm,
    /// A 32-bit constant.
    Imm32,
    /// A 64-bit constant.
    Imm64,
    /// The address of an instruction. A relative offset would add to the latency of every jump.
    Target,
    /// Writes the accumulator and, in register mode, a register too.
    Out(RegisterClass),
    /// Writes a register and preserves the accumulators.
    OutReg,
    /// A callee writes this register and the word accumulator, and clobbers the float accumulator.
    CallResult,
}

impl Param {
    pub const fn mode_count(self) -> u8 {
        match self {
            Self::RegOrAcc(_) | Self::Out(_) => 2,
            Self::AnyMode(_) => 3,
            _ => 1,
        }
    }

    pub const fn is_output(self) -> bool {
        matches!(self, Self::Out(_) | Self::OutReg | Self::CallResult)
    }

    pub const fn accepts_constant(self) -> bool {
        !matches!(self, Self::Reg | Self::RegOrAcc(_))
    }

    pub const fn unit_count(self, mode: AddressingMode) -> usize {
        match (self, mode) {
            (Self::RegOrImm, _) => 3,
            (Self::Imm64 | Self::Target, _) | (_, AddressingMode::Immediate) => 2,
            (_, AddressingMode::Register) => 1,
            (_, AddressingMode::Accumulator) => 0,
        }
    }

    /// Removes this operand's addressing mode from `variant`, a mixed-radix number whose digits are
    /// the operands' modes, with the first operand least significant.
    #[inline(always)]
    pub const fn take_mode(self, variant: &mut u8) -> AddressingMode {
        let digit = *variant % self.mode_count();
        *variant /= self.mode_count();
        match digit {
            0 => AddressingMode::Register,
            1 => AddressingMode::Accumulator,
            _ => AddressingMode::Immediate,
        }
    }
}

/// The operands of an opcode: inputs, then outputs.
#[derive(Clone, Copy)]
pub struct Params {
    all: [Param; MAX_PARAMS],
    len: u8,
    input_count: u8,
}

impl Params {
    pub const fn concat(groups: &[&[Param]]) -> Self {
        let mut params = Self { all: [Param::Imm32; MAX_PARAMS], len: 0, input_count: 0 };
        let mut groups = groups;
        while let [group, remaining_groups @ ..] = groups {
            let mut group = *group;
            while let [param, rest @ ..] = group {
                params.all[params.len as usize] = *param;
                params.len += 1;
                params.input_count += !param.is_output() as u8;
                group = rest;
            }
            groups = remaining_groups;
        }
        params
    }

    #[inline]
    pub const fn all(&self) -> &[Param] {
        self.all.split_at(self.len as usize).0
    }

    /// The number of input operands.
    #[inline]
    pub const fn input_count(&self) -> usize {
        self.input_count as usize
    }

    /// Returns `true` if the last operand is a [`Param::Target`]. No other operand may be one.
    #[inline]
    pub const fn has_target(&self) -> bool {
        matches!(self.all(), [.., Param::Target])
    }

    pub const fn variant_count(&self) -> u8 {
        let (mut count, mut params) = (1, self.all());
        while let [param, rest @ ..] = params {
            count *= param.mode_count();
            params = rest;
        }
        count
    }

    /// The size in code units of an instruction of `variant`.
    pub const fn unit_count(&self, mut variant: u8) -> usize {
        let (mut units, mut params) = (HEADER_UNITS, self.all());
        while let [param, rest @ ..] = params {
            units += param.unit_count(param.take_mode(&mut variant));
            params = rest;
        }
        units
    }

    /// Returns the variant that `letters` denotes: one letter per operand that has several modes.
    pub const fn parse_variant(&self, letters: &str) -> u8 {
        let (mut variant, mut weight) = (0, 1);
        let (mut params, mut letters) = (self.all(), letters.as_bytes());
        while let [param, rest @ ..] = params {
            if param.mode_count() > 1 {
                let mut digit = 0;
                while AddressingMode::ALL[digit as usize].letter() != letters[0] {
                    digit += 1;
                }
                assert!(digit < param.mode_count(), "unsupported addressing mode for this operand");
                variant += digit * weight;
                weight *= param.mode_count();
                letters = letters.split_at(1).1;
            }
            params = rest;
        }
        assert!(letters.is_empty(), "more addressing modes than operands");
        variant
    }
}

/// Encodes a 64-bit constant as two code units.
pub fn encode_u64(bits: u64) -> [CodeUnit; 2] {
    let [a, b, c, d, e, f, g, h] = bits.to_ne_bytes();
    [CodeUnit::from_ne_bytes([a, b, c, d]), CodeUnit::from_ne_bytes([e, f, g, h])]
}

/// The inverse of [`encode_u64`], on the first two of `units`.
pub fn decode_u64(units: &[CodeUnit]) -> u64 {
    let ([a, b, c, d], [e, f, g, h]) = (units[0].to_ne_bytes(), units[1].to_ne_bytes());
    u64::from_ne_bytes([a, b, c, d, e, f, g, h])
}
