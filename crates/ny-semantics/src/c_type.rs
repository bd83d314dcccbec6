//! The parameter and result types of C functions, and the rules for their declarations.

use serde::{Deserialize, Serialize};

use crate::IntegerRange;

/// The maximum number of parameters of a C function.
pub const MAX_C_PARAMS: usize = 64;

macro_rules! define_c_types {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// The type of a parameter or of the result of a C function.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum CType {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl CType {
            /// The name of every type, in declaration order.
            pub const NAMES: &[&str] = &[$($name),*];

            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

define_c_types! {
    I8 = "i8",
    I16 = "i16",
    I32 = "i32",
    I64 = "i64",
    Isize = "isize",
    U8 = "u8",
    U16 = "u16",
    U32 = "u32",
    U64 = "u64",
    Usize = "usize",
    F32 = "f32",
    F64 = "f64",
    Bool = "bool",
    /// Only a result.
    Void = "void",
    /// A copy of a String with a NUL terminator, or null.
    CString = "cstring",
    /// The address of the bytes of a String or a BufferBox. Only a parameter.
    Bytes = "bytes",
    /// An opaque address, or null.
    Pointer = "pointer",
}

impl CType {
    pub const fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// Returns `None` unless this is an integer type.
    pub fn integer_range(self) -> Option<IntegerRange> {
        IntegerRange::from_type_name(self.name())
    }

    /// Returns `true` if the C calling convention passes this type in a floating-point register.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Returns the reason that a parameter cannot have this type.
    pub const fn check_parameter(self) -> Result<(), &'static str> {
        match self {
            Self::Void => Err("a parameter cannot have the type `void`"),
            _ => Ok(()),
        }
    }

    /// Returns the reason that a result cannot have this type.
    pub const fn check_result(self) -> Result<(), &'static str> {
        match self {
            Self::Bytes => Err("a result cannot have the type `bytes`, since it has no length"),
            _ => Ok(()),
        }
    }
}

/// Returns the reason that `library` cannot be passed to the dynamic loader.
pub fn check_c_library_name(library: &str) -> Result<(), &'static str> {
    match library.is_empty() || library.contains('\0') {
        true => Err("a library name cannot be empty or contain a NUL character"),
        false => Ok(()),
    }
}

/// Returns the reason that `symbol` is not a C identifier.
pub fn check_c_symbol(symbol: &str) -> Result<(), &'static str> {
    let is_identifier = symbol.starts_with(|first: char| !first.is_ascii_digit())
        && symbol.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    match is_identifier {
        true => Ok(()),
        false => Err("a C symbol has only ASCII letters, digits and `_`, and no leading digit"),
    }
}
