//! Opens shared libraries and finds their symbols. A library is never unloaded, so the address of a
//! symbol stays valid.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr::NonNull;

pub type SymbolAddress = NonNull<c_void>;

type OpenFn = unsafe extern "C" fn(*const c_char, c_int) -> *mut c_void;

/// The system's dynamic loader.
#[derive(Clone, Copy)]
pub struct DynamicLoader(OpenFn);

/// A handle that `dlsym` accepts.
#[derive(Clone, Copy)]
pub struct DynamicLibrary(*mut c_void);

impl DynamicLoader {
    /// Returns `None` in a static executable.
    pub fn find() -> Option<Self> {
        // A direct reference to `dlopen` would make every static link warn.
        let dlopen = DynamicLibrary(libc::RTLD_DEFAULT).find_symbol("dlopen")?;
        // SAFETY: POSIX specifies this signature for `dlopen`.
        Some(Self(unsafe { std::mem::transmute::<SymbolAddress, OpenFn>(dlopen) }))
    }

    /// Loads the library `file` and runs its initialisers, or returns the cause of the failure. A
    /// name without a slash is searched for in the system's directories.
    pub fn open_library(self, file: &OsStr) -> Result<DynamicLibrary, String> {
        let file = CString::new(file.as_bytes()).map_err(|error| error.to_string())?;
        // SAFETY: `file` is a C string, and `dlerror` returns a message after a failed `dlopen`.
        unsafe {
            let handle = self.0(file.as_ptr(), libc::RTLD_NOW);
            if handle.is_null() {
                let cause = CStr::from_ptr(libc::dlerror()).to_string_lossy();
                return Err(format!("cannot load {cause}"));
            }
            Ok(DynamicLibrary(handle))
        }
    }
}

impl DynamicLibrary {
    /// Searches the library, then its dependencies.
    pub fn find_symbol(self, name: &str) -> Option<SymbolAddress> {
        let name = CString::new(name).ok()?;
        // SAFETY: the handle came from `dlopen`, or is `RTLD_DEFAULT`.
        NonNull::new(unsafe { libc::dlsym(self.0, name.as_ptr()) })
    }
}
