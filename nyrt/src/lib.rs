//! The Nyash runtime: values, memory, built-in boxes and errors.
//!
//! The compiler reads [`layout`], [`metadata`], [`error_templates`] and the signatures
//! in [`builtins`], which are stateless. A host acquires the [`Runtime`], and the code that it runs
//! calls [`abi`] and the built-ins. An executable's `main` uses [`process`].
//!
//! # Soundness
//!
//! Reference counts and all other mutable state are unsynchronised. Invariant: only the thread that
//! holds the [`Runtime`] accesses that state, and only while it holds it. Every public function that
//! reaches the state is a method of `Runtime`, checks which thread holds it, or is `unsafe`. Values,
//! objects and the functions on them are private to the crate, so they can assume the invariant.
//!
//! Safe code therefore cannot create a value:
//!
//! ```compile_fail,E0603
//! let text = nyrt::object::Str::new("no runtime exists");
//! ```
//!
//! It cannot define a native box, whose class and tracing the heap trusts:
//!
//! ```compile_fail,E0603
//! struct FakeArray;
//! impl nyrt::object::Payload for FakeArray {
//!     const CLASS: nyrt::layout::ClassId = nyrt::layout::ClassId::ARRAY;
//! }
//! ```
//!
//! It cannot call the entry points of compiled code:
//!
//! ```compile_fail,E0133
//! nyrt::abi::ny_alloc(16);
//! ```
//!
//! # Layers
//!
//! The modules are declared below by layer. A module imports only from its own layer and earlier
//! ones, and the only import cycle is between `heap`, `object` and `value`.

// Stateless definitions.
mod byte_ops;
pub mod error_templates;
pub mod layout;
mod memory;
pub mod metadata;
mod pointer_map;
pub mod prefetch;
mod side_table;
mod utf8;

// The mutable state, and the services that need no values.
mod dynamic_library;
mod file_writer;
mod output;
pub mod process;
mod stack;
mod state;
mod stream;

// Values and the heap.
mod heap;
mod object;
mod value;

// Operations on values.
mod byte_buffer;
mod environment;
mod error;
mod future;
mod hooks;
mod input;
mod suspension;
mod text;
mod uncaught;

// Tasks, and the I/O that waits.
mod net;
mod task;

// The library.
pub mod builtins;
mod c_function;
pub mod plugin;

// Entry points.
pub mod abi;
#[cfg(all(feature = "native-main", not(test)))]
mod native_main;
mod reload;
mod runtime;

#[cfg(test)]
mod tests;

pub use runtime::{Runtime, RuntimeInUse};
pub use stack::EarlyExit;
