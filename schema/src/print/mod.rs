//! The human-readable dumps: pseudo-code, and Graphviz graphs with the same lines.

mod dot;
mod lines;
mod text;

pub use dot::to_dot;
pub use text::to_text;
