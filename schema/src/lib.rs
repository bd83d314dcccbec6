//! The MIR v0.5 format: types, reader, writer, importer, verifier and printers.
//!
//! The feature `json-schema` adds `generate_json_schema`.

#![forbid(unsafe_code)]

pub mod dominators;
mod error;
mod import;
mod json;
pub mod mir;
mod name;
mod print;
mod reader;
mod verify;

pub use error::Error;
#[cfg(feature = "json-schema")]
pub use json::generate_json_schema;
pub use json::{to_json, write_json};
pub use name::{Interner, Name};
pub use print::{to_dot, to_text};
pub use reader::{read_module, read_module_with_interner};
pub use verify::{MAX_VARIANT_ARITY, Verified, verify_module};
