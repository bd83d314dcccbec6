//! Relates the runtime's generic operators to the typed operations that they perform on numbers.

use mir_schema::mir::{BinOp, CompareOp};
use nyrt::builtins::Builtin;

/// An arithmetic operator or an ordered comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Arithmetic(BinOp),
    Comparison(CompareOp),
}

impl Operator {
    /// Returns the operator that `builtin` applies to two values of any type.
    pub fn from_builtin(builtin: Builtin) -> Option<Self> {
        use Operator::{Arithmetic, Comparison};
        Some(match builtin {
            Builtin::Add => Arithmetic(BinOp::Add),
            Builtin::Sub => Arithmetic(BinOp::Sub),
            Builtin::Mul => Arithmetic(BinOp::Mul),
            Builtin::Div => Arithmetic(BinOp::Div),
            Builtin::Rem => Arithmetic(BinOp::Rem),
            Builtin::BitAnd => Arithmetic(BinOp::And),
            Builtin::BitOr => Arithmetic(BinOp::Or),
            Builtin::BitXor => Arithmetic(BinOp::Xor),
            Builtin::Shl => Arithmetic(BinOp::Shl),
            Builtin::Shr => Arithmetic(BinOp::Shr),
            Builtin::Less => Comparison(CompareOp::Lt),
            Builtin::LessEq => Comparison(CompareOp::Le),
            Builtin::Greater => Comparison(CompareOp::Gt),
            Builtin::GreaterEq => Comparison(CompareOp::Ge),
            _ => return None,
        })
    }

    /// Returns `true` if the operator has a single instruction for two Floats.
    pub fn has_float_instruction(self) -> bool {
        matches!(
            self,
            Self::Comparison(_)
                | Self::Arithmetic(BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Div)
        )
    }
}
