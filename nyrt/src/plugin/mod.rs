//! The plugin host: boxes whose instances live in a native library.
//!
//! Invariant: every instance that a plugin returns is finalised exactly once: when the program
//! calls `fini()`, when its last reference is released, or else at exit.

pub mod abi;
mod call;
mod error;
mod instances;
mod library;
pub mod tlv;

pub(crate) use call::{call_method, call_unary_method, create_instance};
pub use library::ny_link_plugin;
