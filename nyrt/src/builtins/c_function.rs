//! The entries through which compiled code and the VM call C functions. Each `index` is an index
//! into `ProgramMetadata::c_functions`.

use super::prelude::*;
use crate::byte_buffer::Buffer;
use crate::c_function::{self, ReturnRegister};
use crate::output;
use crate::state::get_metadata;
use ny_semantics::c_type::CType;

entries! {
    /// The address that a C function stored in the 8 bytes at `offset`, as a `pointer`, or null if it
    /// is 0.
    BufferReadPointer: Method(BUFFER) ["readPointer"] (buffer: Native<Buffer>, offset: Int)
        -> [Address] RAISES IO = i64::from_ne_bytes(buffer.read_at(offset)?);

    /// The address of the function, after loading its library.
    CResolve: Internal [] (index: Int) -> [Int] RAISES IO
        = c_function::resolve_function(index as usize)? as i64;
    /// Queues one argument for the next `CCallInt`, `CCallFloat` or `CCallString`.
    CQueueArgument: Internal [] (word: Int) -> [Null] IO = c_function::queue_argument(word as u64);
    /// Calls a function with the queued arguments. The bits above a narrow result are unspecified.
    CCallInt: Internal [] (index: Int) -> [Int] RAISES IO = call_function::<i64>(index)?;
    /// `CCallInt` for an `f32` or `f64` result.
    CCallFloat: Internal [] (index: Int) -> [Float] RAISES IO = {
        let register = call_function::<f64>(index)?;
        match get_metadata().c_functions[index as usize].result {
            CType::F32 => f64::from(f32::from_bits(register.to_bits() as u32)),
            _ => register,
        }
    };
    /// `CCallInt` for a `cstring` result.
    CCallString: Internal [] (index: Int) -> [Null, Str] RAISES IO = read_string(call_function(index)?);
    /// A copy of the `cstring` result at `address`.
    CReadString: Internal [] (address: Int) -> [Null, Str] IO = read_string(address);
    /// The address of a NUL-terminated copy of `text`, for the parameter at `parameter_index`.
    CCopyString: Internal [] (text: Str, parameter_index: Int, subject: Str) -> [Int] RAISES IO
        = c_function::copy_string_argument(text, parameter_index as usize, subject)? as i64;
    /// Raises TypeError if `value` is finite but overflows an `f32`.
    CCheckFloat32: Internal [] (value: Number, subject: Str) -> [Null] RAISES IO
        = check_float32(value, subject)?;
    /// Raises the ValueError for an unsigned result whose `bits` have the top bit set.
    CRaiseResultOverflow: Internal [] (bits: Int, symbol: Str) -> [Never] RAISES IO
        = raise_result_overflow(bits, symbol)?;
    /// Flushes the output, before a call of a function that bypasses C's `stdout` stream.
    CFlushOutput: Internal [] () -> [Null] IO = output::flush();
}

#[inline(always)]
fn call_function<T: ReturnRegister>(index: i64) -> RuntimeResult<T> {
    // SAFETY: the VM queues the operands of one `CallC` directly before this call. The program is
    // responsible for its declaration.
    unsafe { c_function::call_with_queued_arguments(index as usize) }
}

fn read_string(address: i64) -> Owned {
    // SAFETY: `address` is the result of a function that the program declares to return a `cstring`.
    unsafe { c_function::read_string_result(address as usize) }
}

fn check_float32(value: f64, subject: &Str) -> RuntimeResult<()> {
    if value.is_finite() && (value as f32).is_infinite() {
        let message = format!("{} must fit in f32, but is {value:e}", subject.as_str());
        return Err(raise_error(ErrorKind::TypeError, message));
    }
    Ok(())
}

#[cold]
fn raise_result_overflow(bits: i64, symbol: &Str) -> RuntimeResult<()> {
    let (symbol, result) = (symbol.as_str(), bits.cast_unsigned());
    let message = format!(
        "`{symbol}` returned {result}, which does not fit in an Integer; \
         declare the result as i64 to get its bits"
    );
    Err(raise_error(ErrorKind::ValueError, message))
}
