//! The C ABI of a plugin box. The SDK compiles this file too, so it uses nothing else of the runtime.

use std::ffi::c_char;

pub const TAG: u32 = 0x5459_4258;
pub const VERSION: u16 = 1;

/// The method that creates an instance. `resolve` also returns this id for an unknown name.
pub const BIRTH: u32 = 0;
pub const FINI: u32 = u32::MAX;

pub const SHORT_BUFFER: i32 = -1;
pub const BAD_TYPE: i32 = -2;
pub const BAD_METHOD: i32 = -3;
pub const BAD_ARGUMENTS: i32 = -4;
pub const FAILURE: i32 = -5;
pub const OUT_OF_MEMORY: i32 = -6;
pub const BAD_UTF8: i32 = -7;
pub const BAD_INSTANCE: i32 = -8;
pub const VERSION_MISMATCH: i32 = -9;

pub type Resolve = unsafe extern "C" fn(name: *const c_char) -> u32;
pub type Invoke = unsafe extern "C" fn(
    instance: u32,
    method: u32,
    args: *const u8,
    args_len: usize,
    out: *mut u8,
    out_len: *mut usize,
) -> i32;

/// The descriptor that a library exports as `nyash_typebox_<Box>`.
#[repr(C)]
pub struct TypeBox {
    pub abi_tag: u32,
    pub version: u16,
    pub struct_size: u16,
    pub name: *const c_char,
    pub resolve: Option<Resolve>,
    pub invoke_id: Option<Invoke>,
    pub capabilities: u64,
}

// SAFETY: a descriptor, and the name that it points to, never change.
unsafe impl Sync for TypeBox {}
