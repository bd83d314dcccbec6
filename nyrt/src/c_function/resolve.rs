//! Finds the address of a C function at its first call.

use super::calling_convention::IS_PROCESSOR_SUPPORTED;
use super::{CFunctionState, shared_stdout};
use crate::dynamic_library::DynamicLoader;
use crate::environment;
use crate::error::{RuntimeResult, raise_error};
use crate::error_templates::ErrorKind;
use crate::metadata::CFunction;
use crate::state::{self, get_extension};
use std::sync::atomic::{AtomicPtr, Ordering};

/// A static executable sets this before `main` to an array with one address for each of
/// `ProgramMetadata::c_functions`. It is null in any other executable.
#[unsafe(no_mangle)]
static ny_linked_c_functions: AtomicPtr<usize> = AtomicPtr::new(std::ptr::null_mut());

/// Returns the address of `ProgramMetadata::c_functions[index]`, which is never 0. Raises IOError if
/// its library or symbol is missing.
#[inline]
pub fn resolve_function(index: usize) -> RuntimeResult<usize> {
    let cached_address = &get_extension::<CFunctionState>().addresses[index];
    if cached_address.get() == 0 {
        cached_address.set(load_function(index)?);
    }
    Ok(cached_address.get())
}

#[cold]
#[inline(never)]
fn load_function(index: usize) -> RuntimeResult<usize> {
    let function = &state::get_metadata().c_functions[index];
    environment::export_variables();
    shared_stdout::share_stdout();
    find_address(index, function).map_err(|cause| {
        raise_error(ErrorKind::IOError, format!("C function `{}`: {cause}", function.symbol))
    })
}

fn find_address(index: usize, function: &CFunction) -> Result<usize, String> {
    let CFunction { library, symbol, .. } = function;
    if !IS_PROCESSOR_SUPPORTED {
        return Err("C functions need an x86-64 or AArch64 processor".into());
    }
    let linked_addresses = ny_linked_c_functions.load(Ordering::Relaxed);
    if !linked_addresses.is_null() {
        // SAFETY: the array has an element for each function.
        return Ok(unsafe { *linked_addresses.add(index) });
    }
    let loader = DynamicLoader::find()
        .ok_or_else(|| format!("a static executable cannot load {library}"))?;
    let address = loader.open_library(&ny_os::encode_os_string(library))?.find_symbol(symbol);
    let address = address.ok_or_else(|| format!("{library} does not export it"))?;
    Ok(address.as_ptr().expose_provenance())
}
