//! The language server. Each open document is checked as the root of a program, and every query is
//! answered from the latest check of its document.

mod builtins;
mod completion;
mod diagnostics;
mod hover;
mod navigation;
mod program;
mod server;
mod workspace;

pub use server::run_server;
