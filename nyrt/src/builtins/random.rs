//! RandomBox: SplitMix64 (Steele, Lea and Flood, 2014). It is not cryptographically secure.

use super::clock::get_unix_time;
use super::prelude::*;
use super::string::validate_count;
use crate::object::MAX_STRING_LEN;
use std::cell::Cell;

const ALPHANUMERIC: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

pub struct Random(Cell<u64>);

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for Random {
    const CLASS: ClassId = ClassId::RANDOM;
}

entries! {
    /// A SplitMix64 generator, seeded from the clock. It is not cryptographically secure.
    RandomNew: Constructor("RandomBox") [] () -> [Object(ClassId::RANDOM)] IO FRESH
        = Native::new(Random(Cell::new(get_unix_time().as_nanos() as u64)));
    /// Reseeds the generator. The same seed always produces the same sequence.
    RandomSeed: Method(RANDOM) ["seed"] (random: Native<Random>, seed: Int) -> [Null] IO
        = random.0.set(seed as u64);
    /// A Float that is at least 0 and below 1.
    RandomFloat: Method(RANDOM) ["random"] (random: Native<Random>) -> [Float] IO = random.next_unit_float();
    /// An Integer from `low` to `high`, both included. `low > high` raises ValueError.
    RandomInt: Method(RANDOM) ["randInt"] (random: Native<Random>, low: Int, high: Int)
        -> [Int] RAISES IO = random.next_in_range(low, high)?;
    /// True or false.
    RandomBool: Method(RANDOM) ["randBool"] (random: Native<Random>) -> [Bool] IO
        = random.next_below(2) == 1;
    /// True with this probability.
    RandomChance: Method(RANDOM) ["probability"] (random: Native<Random>, probability: Number)
        -> [Bool] IO = random.next_unit_float() < probability;
    /// One of the elements, or null when there are none.
    RandomChoice: Method(RANDOM) ["choice"] (random: Native<Random>, array: Array)
        -> [Null, ContentOf(1)] READS_CONTENT IO = array.get(random.next_index(array.len().max(1)));
    /// A new array of the same elements in random order.
    RandomShuffle: Method(RANDOM) ["shuffle"] (random: Native<Random>, array: Array)
        -> [Container(ClassId::ARRAY, &[ContentOf(1)])] READS_CONTENT IO FRESH = random.shuffle_array(array);
    /// A string of `length` random ASCII letters and digits.
    RandomString: Method(RANDOM) ["randString"] (random: Native<Random>, length: Int)
        -> [Str] RAISES IO = random.generate_string(validate_count("randString", length)?)?;
}

impl Random {
    fn next_u64(&self) -> u64 {
        let state = self.0.get().wrapping_add(0x9e37_79b9_7f4a_7c15);
        self.0.set(state);
        let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn next_unit_float(&self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A number below `bound`, which is not 0, without bias (Lemire, 2019).
    fn next_below(&self, bound: u64) -> u64 {
        loop {
            let product = u128::from(self.next_u64()) * u128::from(bound);
            let fraction = product as u64;
            if fraction >= bound || fraction >= bound.wrapping_neg() % bound {
                return (product >> 64) as u64;
            }
        }
    }

    fn next_index(&self, len: usize) -> usize {
        self.next_below(len as u64) as usize
    }

    fn next_in_range(&self, low: i64, high: i64) -> RuntimeResult<i64> {
        if low > high {
            let message = format!("`randInt` needs low <= high, not {low} and {high}");
            return Err(raise_error(ErrorKind::ValueError, message));
        }
        let count = high.abs_diff(low).checked_add(1);
        Ok(low.wrapping_add_unsigned(
            count.map_or_else(|| self.next_u64(), |count| self.next_below(count)),
        ))
    }

    fn shuffle_array(&self, array: &Array) -> Strong<Array> {
        let mut elements: Vec<_> = array.iter().collect();
        for last in (1..elements.len()).rev() {
            elements.swap(last, self.next_index(last + 1));
        }
        Array::from_elements(elements)
    }

    fn generate_string(&self, length: usize) -> RuntimeResult<Strong<Str>> {
        if length > MAX_STRING_LEN {
            return Err(raise_error(ErrorKind::ValueError, "a string cannot reach 2 GiB"));
        }
        let mut text = Str::with_capacity(length);
        (0..length)
            .for_each(|_| text.push_char(ALPHANUMERIC[self.next_index(ALPHANUMERIC.len())].into()));
        Ok(text)
    }
}
