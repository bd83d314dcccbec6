//! Moves hot code from the interpreter to the JIT. `docs/jit.md` describes the design.
//!
//! [`profile`] holds the execution counts, [`policy`] decides what to compile from them, and
//! [`manager`] runs the compiler and switches tiers.

mod manager;
mod policy;
mod profile;

pub use manager::{CompilationRecord, TierManager};
pub use policy::{InvalidTierUpError, TierUp};
