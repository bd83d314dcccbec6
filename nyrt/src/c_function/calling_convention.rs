//! Calls a C function whose signature is known only at run time.
//!
//! The System V ABI of x86-64 and the AAPCS64 on Linux assign scalar arguments in the same way.
//! Integers and floats fill separate registers in order, each remaining argument takes the next
//! word of the stack, and the caller removes those words. A callee ignores the registers and words
//! that it does not declare, so one signature that fills all of them can call any function.

use ny_semantics::c_type::MAX_C_PARAMS;

pub const IS_PROCESSOR_SUPPORTED: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

const INTEGER_REGISTER_COUNT: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };
const FLOAT_REGISTER_COUNT: usize = 8;

/// A Rust type that the C convention returns in one whole register. A narrower result is in its low
/// bits, and the other bits are unspecified.
pub trait ReturnRegister {}

impl ReturnRegister for i64 {}
impl ReturnRegister for f64 {}

#[derive(Default)]
pub struct Arguments {
    integers: [u64; INTEGER_REGISTER_COUNT],
    integer_count: usize,
    floats: [f64; FLOAT_REGISTER_COUNT],
    float_count: usize,
    stack_words: Vec<u64>,
}

impl Arguments {
    /// Appends an integer or an address, which is already extended to 64 bits.
    #[inline]
    pub fn push_word(&mut self, word: u64) {
        match self.integers.get_mut(self.integer_count) {
            Some(register) => *register = word,
            None => self.stack_words.push(word),
        }
        self.integer_count += 1;
    }

    /// Appends the bits of a `double`, or the zero-extended bits of a `float`.
    #[inline]
    pub fn push_float(&mut self, bits: u64) {
        match self.floats.get_mut(self.float_count) {
            Some(register) => *register = f64::from_bits(bits),
            None => self.stack_words.push(bits),
        }
        self.float_count += 1;
    }

    /// # Safety
    /// `address` is a C function that accepts these arguments, and [`IS_PROCESSOR_SUPPORTED`] holds.
    #[inline]
    pub unsafe fn call_function<T: ReturnRegister>(&self, address: usize) -> T {
        // A variadic call also sets the register that a variadic callee reads on x86-64.
        type AnyFunction<T> = unsafe extern "C" fn(f64, ...) -> T;
        // SAFETY: guaranteed by the caller, and by the properties in this module's description.
        let function = unsafe { std::mem::transmute::<usize, AnyFunction<T>>(address) };

        /// Calls `function` with every register, then with the elements of `$words` at each `$index`.
        macro_rules! call {
            ($words:ident: $($index:literal)*) => {{
                let [f0, f1, f2, f3, f4, f5, f6, f7] = self.floats;
                // SAFETY: as for `function`.
                unsafe { function(f0, f1, f2, f3, f4, f5, f6, f7, $($words[$index]),*) }
            }};
        }
        let mut words = [0_u64; 8];
        words[..INTEGER_REGISTER_COUNT].copy_from_slice(&self.integers);
        if self.stack_words.is_empty() {
            return call!(words: 0 1 2 3 4 5 6 7);
        }
        // An argument is on the stack only if at least `INTEGER_REGISTER_COUNT` are in registers.
        let mut words: [u64; 64] = [0; MAX_C_PARAMS];
        let all_words = self.integers.iter().chain(&self.stack_words);
        words.iter_mut().zip(all_words).for_each(|(slot, &word)| *slot = word);
        call!(words:
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
            32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60
            61 62 63
        )
    }
}
