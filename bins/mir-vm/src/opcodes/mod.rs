//! The instruction set. Each opcode is declared once, with `opcodes!`:
//!
//! ```text
//! Name(operand: Input, ...) -> Output, property: value, ... { body }
//! ```
//!
//! That defines its encoding, its handlers and its disassembly. The operand types are in
//! [`crate::machine::operand`], and the properties are fields of
//! [`Opcode`](crate::machine::Opcode). A body returns `Ok` with the output, or a
//! [`ControlTransfer`](crate::machine::ControlTransfer).
//!
//! Invariant: bodies check nothing that the LIR has proved. They are sound only for the code that
//! `codegen` generates from verified LIR.

// Each name denotes both the opcode's descriptor and the type that implements its semantics.
#![allow(non_upper_case_globals)]

macro_rules! opcodes {
    ($m:ident; $(
        $(#[$doc:meta])*
        $name:ident($($operand:ident: $input:ty),*) -> $output:ty
        $(, swapped: $swapped:ident)? $(, negated: $negated:ident)? $(, is_pure: $is_pure:literal)?
        $body:block
    )*) => {$(
        pub enum $name {}

        $(#[$doc])*
        pub static $name: Opcode = Opcode {
            name: stringify!($name),
            id: Opcode::hash_name(stringify!($name)),
            params: $name::PARAMS,
            handler: select_handler::<$name>,
            swapped: [$(Some(&$swapped),)? None][0],
            negated: [$(Some(&$negated),)? None][0],
            is_pure: [$($is_pure,)? false][0],
            #[cfg(all(test, not(feature = "profile")))]
            declared_inputs: &[$((stringify!($operand), stringify!($input))),*],
            #[cfg(all(test, not(feature = "profile")))]
            execute: $name::execute,
        };

        impl $name {
            const PARAMS: Params =
                Params::concat(&[$(<$input as Input>::PARAMS,)* <$output as Output>::PARAMS]);
        }

        impl Execute for $name {
            const VARIANT_COUNT: u8 = Self::PARAMS.variant_count();

            #[cfg_attr(not(debug_assertions), inline(always))]
            unsafe fn execute($m: &mut Machine, variant: u8) -> Result<(), ControlTransfer> {
                let mut decoder = Decoder::new($m.pc, variant);
                // SAFETY: the instruction was encoded from these same types, and the
                // module's invariant covers the body.
                unsafe {
                    $(let $operand = <$input as Input>::read($m, &mut decoder);)*
                    let result: Result<_, ControlTransfer> = $body;
                    <$output as Output>::write($m, &mut decoder, result?);
                }
                $m.pc = decoder.cursor;
                Ok(())
            }
        }
    )*};
}

mod arithmetic;
mod arrays;
mod builtins;
mod control;
mod objects;

pub use arithmetic::*;
pub use arrays::*;
pub use builtins::*;
pub use control::*;
pub use objects::*;

/// The imports that all opcode modules share.
mod prelude {
    pub use nyrt::abi;
    pub use nyrt::builtins::Builtin;
    pub use nyrt::layout::*;

    pub use crate::format::Params;
    pub use crate::machine::operand::*;
    pub use crate::machine::{ControlTransfer, Execute, Machine, Opcode, select_handler};

    pub type Object = *mut Header;
}
