//! The program's environment variables.
//!
//! `getenv` is linear in the number of variables, and glibc's `setenv` never frees a value. The
//! variables therefore live in a hash table until [`export_variables`] is called, after which the
//! process environment is the only copy, so that native code can both read and change it.

use crate::object::{Str, Strong};
use crate::state::{Extension, ExtensionSlot, get_extension};
use foldhash::HashMap;
use ny_os::{decode_os_string, encode_os_string};
use std::cell::RefCell;
use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;

#[derive(Default)]
struct Environment(RefCell<Storage>);

// SAFETY: no other type uses this slot.
unsafe impl Extension for Environment {
    const SLOT: ExtensionSlot = ExtensionSlot::Environment;
}

enum Storage {
    Private(HashMap<Box<str>, Variable>),
    Exported(ExportedEntries),
}

#[derive(Default)]
struct Variable {
    value: String,
    /// Whether the process environment lacks this value.
    is_modified: bool,
}

/// The `NAME=value` strings that the process environment points to, by name. They outlive the
/// runtime, as the environment does.
#[derive(Default)]
struct ExportedEntries(ManuallyDrop<HashMap<Box<str>, CString>>);

impl Default for Storage {
    fn default() -> Storage {
        let mut variables = HashMap::default();
        for (name, value) in std::env::vars_os() {
            // `getenv` returns the first of duplicate entries.
            variables.entry(decode_os_string(&name).into()).or_insert_with(|| Variable {
                value: decode_os_string(&value).into(),
                is_modified: false,
            });
        }
        Storage::Private(variables)
    }
}

impl ExportedEntries {
    fn set_variable(&mut self, name: &str, value: &str) {
        let os_name = encode_os_string(name);
        let entry = [os_name.as_bytes(), b"=", encode_os_string(value).as_bytes()].concat();
        let entry = CString::new(entry).expect("`name` and `value` contain no U+0000");
        // SAFETY: other threads of the toolchain read the environment only through `std::env`.
        // `set_var` excludes them while it unlinks the previous entry or grows the array; `putenv`
        // then only replaces one pointer. `entry` is freed only after it has been unlinked in turn.
        unsafe {
            std::env::set_var(os_name, "");
            libc::putenv(entry.as_ptr().cast_mut());
        }
        self.0.insert(name.into(), entry);
    }
}

pub fn is_valid_variable_name(name: &str) -> bool {
    !name.is_empty() && !name.bytes().any(|byte| matches!(byte, b'=' | 0))
}

pub fn get_variable(name: &str) -> Option<Strong<Str>> {
    if !is_valid_variable_name(name) {
        return None;
    }
    match &*get_extension::<Environment>().0.borrow() {
        Storage::Private(variables) => Some(Str::new(&variables.get(name)?.value)),
        Storage::Exported(_) => {
            Some(Str::new(&decode_os_string(&std::env::var_os(encode_os_string(name))?)))
        }
    }
}

/// `name` must be a valid variable name, and `value` must not contain U+0000.
pub fn set_variable(name: &str, value: &str) {
    match &mut *get_extension::<Environment>().0.borrow_mut() {
        Storage::Private(variables) => {
            let variable = match variables.get_mut(name) {
                Some(variable) => variable,
                None => variables.entry(name.into()).or_default(),
            };
            value.clone_into(&mut variable.value);
            variable.is_modified = true;
        }
        Storage::Exported(entries) => entries.set_variable(name, value),
    }
}

/// Makes every past and future [`set_variable`] visible in the process environment. Call it before
/// loading native code or starting a child process.
pub fn export_variables() {
    let mut storage = get_extension::<Environment>().0.borrow_mut();
    let Storage::Private(variables) = &*storage else { return };
    let mut entries = ExportedEntries::default();
    for (name, variable) in variables.iter().filter(|(_, variable)| variable.is_modified) {
        entries.set_variable(name, &variable.value);
    }
    *storage = Storage::Exported(entries);
}
