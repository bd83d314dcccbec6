//! The table of built-ins: every operator, method and function that the runtime provides.
//!
//! Each file below holds one part of the table, written with `entries!` (see `table`). To add a
//! method, add an entry. To add a file, name it in `table!`.
//!
//! Invariant: no entry's function refers to the table, so an executable links only what it calls.

mod arguments;
mod convert;
mod open_file;
mod os_call;
pub mod signature;
mod table;

mod array;
mod buffer;
mod c_function;
mod callbacks;
mod channel;
mod clock;
mod console;
mod control;
mod csv;
mod date;
mod encoding;
mod environment;
mod file;
mod file_system;
mod format;
mod http;
mod interrupt;
mod json;
mod map;
mod math;
mod number;
mod operators;
mod parallel;
mod path;
mod pattern;
mod plugin;
mod process;
mod random;
mod string;
mod tasks;
mod tcp;
mod toml_document;
mod values;

pub use signature::{Effects, Owner, Param, ReturnType, Signature};

use std::sync::LazyLock;

table::table!(
    operators values control string array map console number format math
    environment file file_system path process clock date random buffer encoding pattern
    json csv toml_document plugin c_function callbacks tasks channel parallel tcp http interrupt
);

/// The imports that every file of the table shares.
mod prelude {
    pub(super) use super::convert::markers::*;
    pub(super) use super::table::entries;
    pub(super) use crate::error::{
        PendingException, RuntimeResult, raise_argument_type_error, raise_error,
    };
    pub(super) use crate::error_templates::ErrorKind;
    pub(super) use crate::layout::ClassId;
    pub(super) use crate::object::{Array, Map, Native, Object, Payload, Str, Strong};
    pub(super) use crate::text;
    pub(super) use crate::value::{Char, Owned, Val, View};
}

/// Returns the entries called `name` under any owner, in table order.
pub fn find_by_name(name: &str) -> impl Iterator<Item = Builtin> + use<> {
    // Every start of `ny` builds this index. Grouping the names by length reads none of their text.
    const MAX_LENGTH: usize = 24;
    type Entries = Vec<(&'static str, Builtin)>;
    static BY_LENGTH: LazyLock<[Entries; MAX_LENGTH + 1]> = LazyLock::new(|| {
        let mut groups = [const { Vec::new() }; MAX_LENGTH + 1];
        for &builtin in Builtin::ALL {
            for (_, names) in builtin.signature().names_by_owner() {
                names.iter().for_each(|&it| groups[it.len().min(MAX_LENGTH)].push((it, builtin)));
            }
        }
        groups
    });
    let first_byte = name.bytes().next();
    let entries = BY_LENGTH[name.len().min(MAX_LENGTH)].iter();
    let matches = entries.filter(|&&(it, _)| it.bytes().next() == first_byte && it == name);
    let mut builtins: Vec<Builtin> = matches.map(|&(_, builtin)| builtin).collect();
    builtins.dedup();
    builtins.into_iter()
}

/// The `externcall` names that alias a method of their first argument, each with that method's
/// name.
pub const METHOD_EXTERNS: &[(&str, &str)] = &[
    ("nyash.array.slot_len_h", "length"),
    ("nyash.array.slot_load_hi", "get"),
    ("nyash.array.slot_store_hii", "set"),
    ("nyash.array.slot_store_hih", "set"),
    ("nyash.array.slot_append_hh", "push"),
    ("nyash.array.slot_pop_h", "pop"),
    ("nyash.runtime_data.get_hh", "get"),
    ("nyash.runtime_data.set_hhh", "set"),
    ("nyash.runtime_data.has_hh", "has"),
    ("nyash.runtime_data.push_hh", "push"),
];

/// Returns the method that the `externcall` name `name` aliases, if it is in [`METHOD_EXTERNS`].
pub fn find_extern_method(name: &str) -> Option<&'static str> {
    METHOD_EXTERNS.iter().find(|&&(known, _)| known == name).map(|&(_, method)| method)
}
