//! Tests of the formatter: the layout of each construct, and the properties of every output.

mod layout;
mod programs;
mod properties;
