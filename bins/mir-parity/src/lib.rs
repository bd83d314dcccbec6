//! Runs programs on two back ends and compares their behaviour.
//!
//! It runs the other tools only as child processes, so a crash in one is an ordinary result.

mod campaign;
mod cli;
mod compare;
mod discovery;
mod error;
pub mod generate;
mod memory;
mod process;
mod shrink;
mod side;

pub use campaign::{Summary, run_campaign};
pub use cli::Cli;
pub use compare::split_leak_report;
pub use discovery::find_programs;
pub use error::ParityError;
