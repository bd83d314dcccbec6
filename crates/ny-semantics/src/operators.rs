//! The binary and comparison operators, and their results on numbers.

use serde::{Deserialize, Serialize};

use crate::arith;

/// Defines an operator enum that serializes as its symbol.
macro_rules! define_operators {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $symbol:literal $(| $alias:literal)?,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum $name {
            $(#[serde(rename = $symbol $(, alias = $alias)?)] $variant,)*
        }

        impl $name {
            /// The symbol of every operator, in declaration order.
            pub const SYMBOLS: &[&str] = &[$($symbol),*];

            pub const fn symbol(self) -> &'static str {
                Self::SYMBOLS[self as usize]
            }
        }
    };
}

define_operators! {
    /// An arithmetic or bitwise operator.
    BinOp {
        Add = "+",
        Sub = "-",
        Mul = "*",
        Div = "/",
        Rem = "%",
        And = "&",
        Or = "|",
        Xor = "^",
        Shl = "<<",
        Shr = ">>",
    }
}

define_operators! {
    /// A comparison operator. The second spelling is the one in Hakorune's JSON.
    CompareOp {
        Eq = "==" | "Eq",
        Ne = "!=" | "Ne",
        Lt = "<" | "Lt",
        Le = "<=" | "Le",
        Gt = ">" | "Gt",
        Ge = ">=" | "Ge",
    }
}

impl BinOp {
    /// Applies the operator to two Integers, wrapping on overflow. Returns `None` for a division
    /// or remainder by zero.
    #[inline]
    pub const fn evaluate_int(self, lhs: i64, rhs: i64) -> Option<i64> {
        Some(match self {
            Self::Add => lhs.wrapping_add(rhs),
            Self::Sub => lhs.wrapping_sub(rhs),
            Self::Mul => lhs.wrapping_mul(rhs),
            Self::Div => return arith::divide_int(lhs, rhs),
            Self::Rem => return arith::compute_int_remainder(lhs, rhs),
            Self::And => lhs & rhs,
            Self::Or => lhs | rhs,
            Self::Xor => lhs ^ rhs,
            Self::Shl => arith::shift_int_left(lhs, rhs),
            Self::Shr => arith::shift_int_right(lhs, rhs),
        })
    }

    /// Applies the operator to two Floats. Returns `None` for the bitwise operators, which raise an
    /// error at run time.
    #[inline]
    pub const fn evaluate_float(self, lhs: f64, rhs: f64) -> Option<f64> {
        match self {
            Self::Add => Some(lhs + rhs),
            Self::Sub => Some(lhs - rhs),
            Self::Mul => Some(lhs * rhs),
            Self::Div => Some(lhs / rhs),
            Self::Rem => Some(arith::compute_float_remainder(lhs, rhs)),
            Self::And | Self::Or | Self::Xor | Self::Shl | Self::Shr => None,
        }
    }
}

impl CompareOp {
    /// Applies the operator to two numbers of the same type. Only `!=` is true of a NaN.
    #[inline]
    pub fn evaluate<T: PartialOrd>(self, lhs: T, rhs: T) -> bool {
        match self {
            Self::Eq => lhs == rhs,
            Self::Ne => lhs != rhs,
            Self::Lt => lhs < rhs,
            Self::Le => lhs <= rhs,
            Self::Gt => lhs > rhs,
            Self::Ge => lhs >= rhs,
        }
    }
}
