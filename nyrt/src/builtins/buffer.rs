//! The methods of BufferBox.

use super::arguments::Data;
use super::prelude::*;
use super::string::validate_count;
use crate::byte_buffer::Buffer;
use ny_semantics::arith::canonicalize_nan;

entries! {
    /// An empty byte buffer. Numbers in it are little-endian. An invalid offset raises IndexError,
    /// and a value that does not fit raises ValueError.
    BufferNew: Constructor("BufferBox") [] () -> [Object(ClassId::BUFFER)] FRESH
        = Native::new(Buffer::default());
    /// A buffer of `byte_count` zero bytes.
    BufferNewZeroed: Constructor("BufferBox") [] (byte_count: Int)
        -> [Object(ClassId::BUFFER)] RAISES FRESH
        = Native::new(Buffer::from_bytes(vec![0; validate_count("BufferBox", byte_count)?]));
    /// The number of bytes.
    BufferLength: Method(BUFFER) ["length"] (buffer: Native<Buffer>) -> [Int] IO
        = buffer.bytes().len();
    /// Removes all bytes.
    BufferClear: Method(BUFFER) ["clear"] (buffer: Native<Buffer>) -> [Null] IO
        = buffer.remove_front(usize::MAX);
    /// Appends an array of Integers from 0 to 255, and returns the new length.
    BufferWrite: Method(BUFFER) ["write"] (buffer: Native<Buffer>, bytes: Array)
        -> [Int] RAISES READS_CONTENT IO = buffer.push_bytes(&array_to_bytes(bytes)?);
    /// Appends the bytes of a String or a BufferBox, and returns the new length.
    BufferAppend: Method(BUFFER) ["append"] (buffer: Native<Buffer>, data: Any) -> [Int] RAISES IO
        = append_data(buffer, data)?;
    /// Removes up to `count` bytes from the front, and returns them as an array.
    BufferRead: Method(BUFFER) ["read"] (buffer: Native<Buffer>, count: Int)
        -> [Container(ClassId::ARRAY, &[Int])] RAISES IO FRESH
        = buffer.take_front(validate_count("read", count)?);
    /// All the bytes as an array. They stay in the buffer.
    BufferReadAll: Method(BUFFER) ["readAll"] (buffer: Native<Buffer>)
        -> [Container(ClassId::ARRAY, &[Int])] IO FRESH = bytes_to_array(&buffer.bytes());
    /// A new buffer of the bytes from `start` up to `end`.
    BufferSlice: Method(BUFFER) ["slice"] (buffer: Native<Buffer>, start: Int, end: Int)
        -> [Object(ClassId::BUFFER)] RAISES IO FRESH = Native::new(buffer.copy_range(start, end)?);

    /// Appends one byte, and returns the new length.
    BufferWriteU8: Method(BUFFER) ["writeU8"] (buffer: Native<Buffer>, value: Int)
        -> [Int] RAISES IO = buffer.push_unsigned(value, 1)?;
    /// Appends 2 bytes, and returns the new length.
    BufferWriteU16: Method(BUFFER) ["writeU16"] (buffer: Native<Buffer>, value: Int)
        -> [Int] RAISES IO = buffer.push_unsigned(value, 2)?;
    /// Appends 4 bytes, and returns the new length.
    BufferWriteU32: Method(BUFFER) ["writeU32"] (buffer: Native<Buffer>, value: Int)
        -> [Int] RAISES IO = buffer.push_unsigned(value, 4)?;
    /// Appends 8 bytes, and returns the new length.
    BufferWriteU64: Method(BUFFER) ["writeU64"] (buffer: Native<Buffer>, value: Int)
        -> [Int] RAISES IO = buffer.push_unsigned(value, 8)?;
    /// Appends the nearest 32-bit float, and returns the new length.
    BufferWriteF32: Method(BUFFER) ["writeF32"] (buffer: Native<Buffer>, value: Number)
        -> [Int] RAISES IO = buffer.push_bytes(&narrow_to_f32(value)?.to_le_bytes());
    /// Appends a 64-bit float, and returns the new length.
    BufferWriteF64: Method(BUFFER) ["writeF64"] (buffer: Native<Buffer>, value: Number)
        -> [Int] IO = buffer.push_bytes(&canonicalize_nan(value).to_le_bytes());

    /// The byte at `offset`.
    BufferReadU8: Method(BUFFER) ["readU8"] (buffer: Native<Buffer>, offset: Int)
        -> [Int] RAISES IO = i64::from(u8::from_le_bytes(buffer.read_at(offset)?));
    /// The 2 bytes at `offset`, unsigned.
    BufferReadU16: Method(BUFFER) ["readU16"] (buffer: Native<Buffer>, offset: Int)
        -> [Int] RAISES IO = i64::from(u16::from_le_bytes(buffer.read_at(offset)?));
    /// The 4 bytes at `offset`, unsigned.
    BufferReadU32: Method(BUFFER) ["readU32"] (buffer: Native<Buffer>, offset: Int)
        -> [Int] RAISES IO = i64::from(u32::from_le_bytes(buffer.read_at(offset)?));
    /// The 8 bytes at `offset`, unsigned. Raises ValueError if no Integer is that large.
    BufferReadU64: Method(BUFFER) ["readU64"] (buffer: Native<Buffer>, offset: Int)
        -> [Int] RAISES IO = {
            let value = u64::from_le_bytes(buffer.read_at(offset)?);
            i64::try_from(value).map_err(|_| raise_value_overflow(&value, "an Integer"))?
        };
    /// The 32-bit float at `offset`.
    BufferReadF32: Method(BUFFER) ["readF32"] (buffer: Native<Buffer>, offset: Int)
        -> [Float] RAISES IO = f64::from(f32::from_le_bytes(buffer.read_at(offset)?));
    /// The 64-bit float at `offset`.
    BufferReadF64: Method(BUFFER) ["readF64"] (buffer: Native<Buffer>, offset: Int)
        -> [Float] RAISES IO = f64::from_le_bytes(buffer.read_at(offset)?);
}

pub(super) fn bytes_to_array(bytes: &[u8]) -> Strong<Array> {
    Array::from_integers(bytes.iter().map(|&byte| byte.into()))
}

pub(super) fn array_to_bytes(array: &Array) -> RuntimeResult<Vec<u8>> {
    array.to_bytes().map_err(|element| raise_invalid_byte(&element))
}

fn append_data(buffer: &Native<Buffer>, data: &Val) -> RuntimeResult<usize> {
    if data.header() == Some(buffer.header()) {
        let bytes = buffer.bytes().to_vec();
        return Ok(buffer.push_bytes(&bytes));
    }
    Ok(buffer.push_bytes(&Data::from_argument("append", 0, data)?))
}

#[cold]
fn raise_invalid_byte(value: &Val) -> PendingException {
    match value.as_int() {
        Some(value) => raise_value_overflow(&value, "8 unsigned bits"),
        None => raise_error(
            ErrorKind::TypeError,
            format!("a byte is an Integer, not {}", value.type_name()),
        ),
    }
}

#[cold]
fn raise_value_overflow(value: &dyn std::fmt::Debug, target_type: &str) -> PendingException {
    raise_error(ErrorKind::ValueError, format!("{value:?} does not fit in {target_type}"))
}

fn narrow_to_f32(value: f64) -> RuntimeResult<f32> {
    let overflows = value.is_finite() && (value as f32).is_infinite();
    if overflows {
        Err(raise_value_overflow(&value, "a 32-bit float"))
    } else {
        Ok(canonicalize_nan(value) as f32)
    }
}

impl Buffer {
    #[inline]
    fn push_unsigned(&self, value: i64, width: usize) -> RuntimeResult<usize> {
        if i128::from(value) >> (8 * width) != 0 {
            return Err(raise_value_overflow(&value, &format!("{} unsigned bits", 8 * width)));
        }
        Ok(self.push_bytes(&value.to_le_bytes()[..width]))
    }

    #[inline]
    pub(super) fn read_at<const WIDTH: usize>(&self, offset: i64) -> RuntimeResult<[u8; WIDTH]> {
        let found = self.bytes().get(offset as usize..).and_then(|it| it.first_chunk().copied());
        found.ok_or_else(|| self.raise_out_of_range(offset, offset.saturating_add(WIDTH as i64)))
    }

    fn copy_range(&self, start: i64, end: i64) -> RuntimeResult<Buffer> {
        let bytes = self.bytes().get(start as usize..end as usize).map(<[u8]>::to_vec);
        bytes.map(Buffer::from_bytes).ok_or_else(|| self.raise_out_of_range(start, end))
    }

    fn take_front(&self, count: usize) -> Strong<Array> {
        let count = count.min(self.bytes().len());
        let array = bytes_to_array(&self.bytes()[..count]);
        self.remove_front(count);
        array
    }

    #[cold]
    fn raise_out_of_range(&self, start: i64, end: i64) -> PendingException {
        let len = self.bytes().len();
        let message = format!("bytes {start} to {end} are out of range for a length of {len}");
        raise_error(ErrorKind::IndexError, message)
    }
}
