//! The warnings that need no types. `resolve` calls the checks of single nodes during its traversal.

pub mod control_flow;
pub mod expressions;
mod members;
pub mod name_uses;

pub use members::check_box_declarations;
