//! Language rules that the compiler and the runtime must agree on: arithmetic, operators, sized
//! integer ranges, C types, format specifications, error kinds and exit statuses.
//!
//! Constant folding and execution call the same functions, so folding cannot change a result.

#![no_std]
#![forbid(unsafe_code)]

pub mod arith;
pub mod c_type;
mod error_kind;
pub mod exit_status;
pub mod format_spec;
mod integer_range;
mod operators;

pub use error_kind::ErrorKind;
pub use integer_range::IntegerRange;
pub use operators::{BinOp, CompareOp};
