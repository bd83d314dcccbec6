//! Converts `cstring` arguments and results. Bytes that are not UTF-8 are escaped as in file names,
//! so a result can be passed back unchanged.

use super::CFunctionState;
use crate::byte_ops::{CHUNK_SIZE, Chunk, load_padded_chunk, match_signed_below};
use crate::error::{RuntimeResult, raise_error};
use crate::error_templates::ErrorKind;
use crate::object::Str;
use crate::output;
use crate::process::exit_out_of_memory;
use crate::state::get_extension;
use crate::value::Owned;
use ny_semantics::c_type::MAX_C_PARAMS;
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

/// The largest buffer that is reused for a later argument.
const MAX_REUSED_CAPACITY: usize = 64 << 10;

/// For each parameter index, the copy of the last `cstring` argument.
pub(super) struct StringCopies {
    short: [Cell<Chunk>; MAX_C_PARAMS],
    long: RefCell<Vec<Vec<u8>>>,
}

impl Default for StringCopies {
    fn default() -> Self {
        Self { short: [const { Cell::new([0; _]) }; _], long: RefCell::default() }
    }
}

/// Returns the address of a NUL-terminated copy of `text`, which is valid until the next copy for
/// `parameter_index`. `subject` describes the argument in the ValueError for a NUL in `text`.
#[inline]
pub fn copy_string_argument(
    text: &Str,
    parameter_index: usize,
    subject: &Str,
) -> RuntimeResult<usize> {
    // The argument may be the path of a file that the program has written.
    output::flush_files();
    if text.byte_len() < CHUNK_SIZE {
        let chunk = load_padded_chunk(text.as_bytes());
        // The first byte that is NUL or not ASCII must be the padding.
        if match_signed_below(&chunk, 1).trailing_zeros() as usize == text.byte_len() {
            let copy = &get_extension::<CFunctionState>().string_copies.short[parameter_index];
            copy.set(chunk);
            return Ok(copy.as_ptr().expose_provenance());
        }
    }
    copy_to_heap_buffer(text, parameter_index, subject)
}

#[inline(never)]
fn copy_to_heap_buffer(text: &Str, parameter_index: usize, subject: &Str) -> RuntimeResult<usize> {
    let encoded = match text.char_count() == text.byte_len() {
        true => Cow::Borrowed(OsStr::new(text.as_str())),
        false => ny_os::encode_os_string(text.as_str()),
    };
    let bytes = encoded.as_bytes();
    let mut copies = get_extension::<CFunctionState>().string_copies.long.borrow_mut();
    if copies.len() <= parameter_index {
        copies.resize_with(parameter_index + 1, Vec::new);
    }
    let copy = &mut copies[parameter_index];
    if copy.capacity() > MAX_REUSED_CAPACITY {
        *copy = Vec::new();
    }
    copy.clear();
    copy.try_reserve(bytes.len() + 1).unwrap_or_else(|_| exit_out_of_memory());
    if memchr::memchr(0, bytes).is_some() {
        let message = format!("{} cannot contain a NUL character", subject.as_str());
        return Err(raise_error(ErrorKind::ValueError, message));
    }
    copy.extend_from_slice(bytes);
    copy.push(0);
    Ok(copy.as_mut_ptr().expose_provenance())
}

/// Returns a copy of the C string at `address`, or null if `address` is 0.
///
/// # Safety
/// `address` is 0, or the address of a NUL-terminated string.
pub unsafe fn read_string_result(address: usize) -> Owned {
    if address == 0 {
        return Owned::NULL;
    }
    // SAFETY: guaranteed by the caller.
    let text = unsafe { CStr::from_ptr(std::ptr::with_exposed_provenance::<c_char>(address)) };
    Str::new(&ny_os::decode_os_string(OsStr::from_bytes(text.to_bytes()))).into()
}
