//! The C `main` of a compiled program.

use crate::process::{self, CheckedAllocator};
use crate::runtime::Runtime;
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;

#[global_allocator]
static ALLOCATOR: CheckedAllocator = CheckedAllocator;

unsafe extern "C" {
    /// Calls `ny_start`, runs the program, and returns the result of `ny_finish`.
    fn ny_main() -> c_int;
}

/// # Safety
/// Only the C runtime calls this function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn main(argc: c_int, argv: *const *const c_char) -> c_int {
    process::prepare_process();
    process::raise_malloc_thresholds();
    // A closed pipe then causes a write error, as it does in a Rust `main`.
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };

    // The process is about to exit, so freeing the heap would only cost time and code size.
    let runtime = ManuallyDrop::new(Runtime::try_acquire().expect("`main` runs once"));
    let read_argument = |index| {
        // SAFETY: `argv` holds `argc` C strings.
        let argument = unsafe { CStr::from_ptr(*argv.add(index)) };
        ny_os::decode_os_string(OsStr::from_bytes(argument.to_bytes())).into()
    };
    runtime.set_arguments((1..argc as usize).map(read_argument).collect());
    // SAFETY: the compiler defines `ny_main` with this signature, and its frames have no destructors.
    let result = unsafe { runtime.run_on_program_stack(|| ny_main()) };
    result.unwrap_or_else(|early_exit| early_exit.status.into())
}
