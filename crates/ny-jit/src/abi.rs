//! The calling convention between the tiers.
//!
//! A compiled function takes its first six integer words and first eight floats as the C convention
//! does, and the rest through the transfer buffer. It returns a payload and a tag. The C convention
//! assigns integer and float registers independently, so one Rust signature can call every compiled
//! function, and one Rust function can stand in for every interpreted one. No adapter is generated.

use std::mem::MaybeUninit;

use ny_lir::{Function, Repr};
use nyrt::layout::Value;

/// The words of the transfer buffer that the arguments of a call of the runtime can need: each of
/// at most `u8::MAX` words.
pub const MIN_TRANSFER_WORDS: usize = u8::MAX as usize;

const INT_REGISTER_COUNT: usize = 6;
const FLOAT_REGISTER_COUNT: usize = 8;

/// A register that the caller leaves unset if the callee has no such parameter.
type Int = MaybeUninit<u64>;
type Float = MaybeUninit<f64>;

#[rustfmt::skip]
type NativeFunction = unsafe extern "C" fn(
    Int, Int, Int, Int, Int, Int, Float, Float, Float, Float, Float, Float, Float, Float,
) -> Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentLocation {
    IntRegister(usize),
    FloatRegister(usize),
    TransferBuffer(usize),
}

/// Assigns the locations of consecutive argument words.
#[derive(Default)]
pub struct LocationAllocator {
    int_count: usize,
    float_count: usize,
    buffer_count: usize,
}

impl LocationAllocator {
    /// Assigns every word to the transfer buffer.
    pub const WITHOUT_REGISTERS: Self =
        Self { int_count: INT_REGISTER_COUNT, float_count: FLOAT_REGISTER_COUNT, buffer_count: 0 };

    #[inline]
    pub fn allocate_location(&mut self, is_float: bool) -> ArgumentLocation {
        let take_index = |count: &mut usize| std::mem::replace(count, *count + 1);
        if is_float && self.float_count < FLOAT_REGISTER_COUNT {
            ArgumentLocation::FloatRegister(take_index(&mut self.float_count))
        } else if !is_float && self.int_count < INT_REGISTER_COUNT {
            ArgumentLocation::IntRegister(take_index(&mut self.int_count))
        } else {
            ArgumentLocation::TransferBuffer(take_index(&mut self.buffer_count))
        }
    }
}

/// Returns the location of each argument word of `function`. A `Dyn` is two words.
pub fn compute_argument_locations(function: &Function) -> Box<[ArgumentLocation]> {
    let mut allocator = LocationAllocator::default();
    let reprs = function.params().iter().map(|&param| function.repr(param));
    reprs
        .flat_map(|repr| std::iter::repeat_n(repr == Repr::Float, repr.word_count()))
        .map(|is_float| allocator.allocate_location(is_float))
        .collect()
}

/// The argument registers of one call.
pub struct RegisterArguments {
    pub(crate) ints: [Int; INT_REGISTER_COUNT],
    pub(crate) floats: [Float; FLOAT_REGISTER_COUNT],
}

impl RegisterArguments {
    pub(crate) const UNSET: Self = Self { ints: [Int::uninit(); _], floats: [Float::uninit(); _] };

    /// # Safety
    /// `address` is that of live compiled code, and these are its arguments.
    #[inline]
    pub(crate) unsafe fn call_code(self, address: usize) -> Value {
        let ([i0, i1, i2, i3, i4, i5], [f0, f1, f2, f3, f4, f5, f6, f7]) = (self.ints, self.floats);
        // SAFETY: guaranteed by the caller. The callee ignores the registers that it does not need.
        unsafe {
            let function = std::mem::transmute::<usize, NativeFunction>(address);
            function(i0, i1, i2, i3, i4, i5, f0, f1, f2, f3, f4, f5, f6, f7)
        }
    }
}

/// The tier that runs the functions that have not been compiled.
pub trait Host {
    /// Runs the function that [`crate::Jit::read_pending_call`] identifies, and returns its result.
    ///
    /// # Safety
    /// Compiled code has just called the function, with these `registers`.
    unsafe fn call_interpreted(registers: &RegisterArguments) -> Value;
}

/// Returns the initial content of every entry of the function table.
pub fn get_interpreter_stub<H: Host>() -> usize {
    #[rustfmt::skip]
    unsafe extern "C" fn enter_interpreter<H: Host>(
        i0: Int, i1: Int, i2: Int, i3: Int, i4: Int, i5: Int,
        f0: Float, f1: Float, f2: Float, f3: Float, f4: Float, f5: Float, f6: Float, f7: Float,
    ) -> Value {
        let (ints, floats) = ([i0, i1, i2, i3, i4, i5], [f0, f1, f2, f3, f4, f5, f6, f7]);
        // SAFETY: only compiled code calls through the function table.
        unsafe { H::call_interpreted(&RegisterArguments { ints, floats }) }
    }
    enter_interpreter::<H> as NativeFunction as usize
}
