//! The operand types of opcode declarations. Each defines both its encoding, as [`Param`]s, and its
//! decoding.
//!
//! Everything here is inlined into a handler whose variant is a constant, so addressing modes are
//! resolved at compile time.

use std::marker::PhantomData;

use nyrt::layout::Value;

use super::{Machine, Pc};
use crate::format::{AddressingMode, HEADER_UNITS, Param, RegisterClass};

/// A type that fits in one register.
pub trait Word: Copy {
    const REGISTER_CLASS: RegisterClass = RegisterClass::Word;
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! impl_word {
    ($([$($generic:ident)?] $type:ty, $register_class:ident, $from:expr, $to:expr;)*) => {$(
        impl<$($generic)?> Word for $type {
            const REGISTER_CLASS: RegisterClass = RegisterClass::$register_class;

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                $from(bits)
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                $to(self)
            }
        }
    )*};
}

impl_word! {
    [] u64, Word, u64::from, u64::from;
    [] i64, Word, u64::cast_signed, i64::cast_unsigned;
    [] f64, Float, f64::from_bits, f64::to_bits;
    [] bool, Word, |bits| bits != 0, u64::from;
    [T] *mut T, Word, |bits| bits as *mut T, |pointer| pointer as u64;
    [T] *const T, Word, |bits| bits as *const T, |pointer| pointer as u64;
}

/// A cursor over the operands of one instruction.
pub struct Decoder {
    pub cursor: Pc,
    variant: u8,
}

impl Decoder {
    #[inline(always)]
    pub fn new(instruction: Pc, variant: u8) -> Self {
        Self { cursor: instruction.wrapping_add(HEADER_UNITS), variant }
    }

    /// # Safety
    /// The next operand is a `T`.
    #[inline(always)]
    unsafe fn read_raw<T>(&mut self) -> T {
        let operand = self.cursor.cast::<T>();
        self.cursor = operand.wrapping_add(1).cast();
        // SAFETY: guaranteed by the caller.
        unsafe { operand.read_unaligned() }
    }

    /// # Safety
    /// The next operand was encoded for `param`, and for the frame of `m`.
    #[inline(always)]
    unsafe fn read_operand<T: Word>(&mut self, m: &Machine, param: Param) -> T {
        // SAFETY: guaranteed by the caller.
        T::from_bits(unsafe {
            match (param.take_mode(&mut self.variant), T::REGISTER_CLASS) {
                (AddressingMode::Register, _) => *m.register_pointer(self.read_raw()),
                (AddressingMode::Accumulator, RegisterClass::Word) => m.word_accumulator,
                (AddressingMode::Accumulator, RegisterClass::Float) => {
                    m.float_accumulator.to_bits()
                }
                (AddressingMode::Immediate, _) => self.read_raw(),
            }
        })
    }
}

pub trait Input {
    type Value;
    const PARAMS: &[Param];

    /// # Safety
    /// The next operands were encoded for `PARAMS`, and for the frame of `m`.
    unsafe fn read(m: &Machine, decoder: &mut Decoder) -> Self::Value;
}

pub trait Output {
    type Value;
    const PARAMS: &[Param];

    /// # Safety
    /// As for [`Input::read`].
    unsafe fn write(m: &mut Machine, decoder: &mut Decoder, value: Self::Value);
}

macro_rules! declare_inputs {
    ($(
        $(#[$doc:meta])* $name:ident $(<$word:ident>)? [$($param:expr),*] -> $value:ty
        = |$m:pat_param, $decoder:ident| $read:expr;
    )*) => {$(
        $(#[$doc])*
        pub struct $name $(<$word>(PhantomData<$word>))?;

        impl $(<$word: Word>)? Input for $name $(<$word>)? {
            type Value = $value;
            const PARAMS: &[Param] = &[$($param),*];

            #[inline(always)]
            unsafe fn read($m: &Machine, $decoder: &mut Decoder) -> $value {
                // SAFETY: guaranteed by the caller.
                unsafe { $read }
            }
        }
    )*};
}

declare_inputs! {
    /// See [`Param::Reg`].
    Reg<T> [Param::Reg] -> T = |m, decoder| decoder.read_operand(m, Param::Reg);
    /// See [`Param::RegOrAcc`].
    RegOrAcc<T> [Param::RegOrAcc(T::REGISTER_CLASS)] -> T = |m, decoder| {
        decoder.read_operand(m, Param::RegOrAcc(T::REGISTER_CLASS))
    };
    /// See [`Param::AnyMode`].
    AnyMode<T> [Param::AnyMode(T::REGISTER_CLASS)] -> T = |m, decoder| {
        decoder.read_operand(m, Param::AnyMode(T::REGISTER_CLASS))
    };
    /// See [`Param::RegOrImm`].
    RegOrImm<T> [Param::RegOrImm] -> T = |m, decoder| {
        let register = m.fp.byte_offset(decoder.read_raw::<i32>() as isize);
        T::from_bits((*register).wrapping_add(decoder.read_raw()))
    };
    /// A payload and a tag, each a [`RegOrImm`].
    Dyn [Param::RegOrImm, Param::RegOrImm] -> Value = |m, decoder| {
        Value { payload: RegOrImm::read(m, decoder), tag: RegOrImm::read(m, decoder) }
    };
    /// See [`Param::Imm32`].
    Imm32 [Param::Imm32] -> u32 = |_, decoder| decoder.read_raw();
    /// See [`Param::Imm64`].
    Imm64<T> [Param::Imm64] -> T = |_, decoder| T::from_bits(decoder.read_raw());
    /// See [`Param::Target`].
    Target [Param::Target] -> Pc = |_, decoder| Pc::from_bits(decoder.read_raw());
}

/// Not an operand: the address after the inputs.
pub struct InputsEnd;

impl Input for InputsEnd {
    type Value = Pc;
    const PARAMS: &[Param] = &[];

    #[inline(always)]
    unsafe fn read(_: &Machine, decoder: &mut Decoder) -> Pc {
        decoder.cursor
    }
}

/// See [`Param::Out`].
pub struct Out<T>(PhantomData<T>);

impl<T: Word> Output for Out<T> {
    type Value = T;
    const PARAMS: &[Param] = &[Param::Out(T::REGISTER_CLASS)];

    #[inline(always)]
    unsafe fn write(m: &mut Machine, decoder: &mut Decoder, value: T) {
        match T::REGISTER_CLASS {
            RegisterClass::Word => m.word_accumulator = value.bits(),
            RegisterClass::Float => m.float_accumulator = f64::from_bits(value.bits()),
        }
        if let AddressingMode::Register =
            Param::Out(T::REGISTER_CLASS).take_mode(&mut decoder.variant)
        {
            // SAFETY: register mode has the same encoding as `OutReg`.
            unsafe { OutReg::write(m, decoder, value.bits()) }
        }
    }
}

/// See [`Param::OutReg`].
pub struct OutReg;

impl Output for OutReg {
    type Value = u64;
    const PARAMS: &[Param] = &[Param::OutReg];

    #[inline(always)]
    unsafe fn write(m: &mut Machine, decoder: &mut Decoder, value: u64) {
        // SAFETY: guaranteed by the caller.
        unsafe { *m.register_pointer(decoder.read_raw()) = value }
    }
}

/// The payload is [`Out`] and the tag is [`OutReg`].
impl Output for Dyn {
    type Value = Value;
    const PARAMS: &[Param] = &[Param::Out(RegisterClass::Word), Param::OutReg];

    #[inline(always)]
    unsafe fn write(m: &mut Machine, decoder: &mut Decoder, value: Value) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            Out::write(m, decoder, value.payload);
            OutReg::write(m, decoder, value.tag);
        }
    }
}

/// The payload and tag that a call's callee writes when it returns.
pub struct CallResult;

impl Output for CallResult {
    type Value = ();
    const PARAMS: &[Param] = &[Param::CallResult, Param::OutReg];

    #[inline(always)]
    unsafe fn write(_: &mut Machine, _: &mut Decoder, (): ()) {}
}

impl Output for () {
    type Value = ();
    const PARAMS: &[Param] = &[];

    #[inline(always)]
    unsafe fn write(_: &mut Machine, _: &mut Decoder, (): ()) {}
}
