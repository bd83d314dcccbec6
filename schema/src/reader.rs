//! Reads a MIR file of any dialect.

use crate::error::Error;
use crate::import;
use crate::json::{self, Dialect};
use crate::name::Interner;
use crate::verify::Verified;

/// Parses and verifies a module in v0.5 or in any of Hakorune's dialects. The module owns a new
/// [`Interner`].
pub fn read_module(bytes: &[u8]) -> Result<Verified, Error> {
    read_module_with_interner(bytes, &Interner::new())
}

/// Like [`read_module`], but adds the module's names to `interner`.
pub fn read_module_with_interner(bytes: &[u8], interner: &Interner) -> Result<Verified, Error> {
    match json::parse_module(bytes, interner)? {
        (module, Dialect::Current) => json::assemble_and_verify(module, interner),
        (module, Dialect::Hakorune) => import::import_module(module, interner),
    }
}
