//! Reports an allocation failure inside LLVM, which would otherwise abort the process.
//!
//! The C API has no hook for this, so the C++ functions are called by their Itanium ABI names.

use std::ffi::{c_char, c_void};

type BadAllocHandler = extern "C" fn(*mut c_void, *const c_char, bool);

unsafe extern "C" {
    #[link_name = "_ZN4llvm31install_bad_alloc_error_handlerEPFvPvPKcbES0_"]
    fn install_bad_alloc_error_handler(handler: BadAllocHandler, user_data: *mut c_void);
    /// Routes a failed `operator new` to the handler.
    #[link_name = "_ZN4llvm33install_out_of_memory_new_handlerEv"]
    fn install_out_of_memory_new_handler();
}

/// Makes an allocation failure in LLVM exit the process as one in the runtime does. Call it once.
pub fn install_out_of_memory_handler() {
    extern "C" fn exit_out_of_memory(_: *mut c_void, _: *const c_char, _: bool) {
        nyrt::process::exit_out_of_memory()
    }
    // SAFETY: the signatures match `llvm/Support/ErrorHandling.h`, and the handler never returns.
    unsafe {
        install_bad_alloc_error_handler(exit_out_of_memory, std::ptr::null_mut());
        install_out_of_memory_new_handler();
    }
}
