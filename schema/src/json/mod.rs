//! The JSON encoding of MIR.
//!
//! `parse` reads every dialect into the `wire` types in one pass. `assemble` converts those to a
//! verified module, after the importer has rewritten them if the dialect is Hakorune's.

mod assemble;
pub(crate) mod entry;
mod literal;
mod parse;
mod unstable_dialect;
pub(crate) mod wire;
mod write;

pub use assemble::assemble_and_verify;
pub use parse::{Dialect, parse_module};
pub use write::{to_json, write_json};

const SCHEMA_VERSION: &str = "0.5";

/// Returns the JSON Schema of v0.5.
#[cfg(feature = "json-schema")]
pub fn generate_json_schema() -> String {
    format!("{:#}\n", schemars::schema_for!(wire::Module).as_value())
}
