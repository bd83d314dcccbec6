//! Lowers LIR to NIR, the machine-level IR that both native code generators consume.
//!
//! Every inline fast path is written once, in [`lower`]. `mir-llvm` and `ny-jit` translate the
//! result instruction by instruction, and know nothing about object layouts.

pub mod hotness;
pub mod ir;
pub mod lower;
pub mod optimise;
