//! Maps the binary operators of the source to those of MIR.

use mir_schema::mir::{BinOp, CompareOp};

use crate::syntax::ast::BinaryOp;

pub enum MirOperator {
    Arithmetic(BinOp),
    Comparison(CompareOp),
}

impl From<BinaryOp> for MirOperator {
    fn from(op: BinaryOp) -> Self {
        match op {
            BinaryOp::Mul => Self::Arithmetic(BinOp::Mul),
            BinaryOp::Div => Self::Arithmetic(BinOp::Div),
            BinaryOp::Rem => Self::Arithmetic(BinOp::Rem),
            BinaryOp::Shl => Self::Arithmetic(BinOp::Shl),
            BinaryOp::Shr => Self::Arithmetic(BinOp::Shr),
            BinaryOp::Add => Self::Arithmetic(BinOp::Add),
            BinaryOp::Sub => Self::Arithmetic(BinOp::Sub),
            BinaryOp::BitAnd => Self::Arithmetic(BinOp::And),
            BinaryOp::BitXor => Self::Arithmetic(BinOp::Xor),
            BinaryOp::BitOr => Self::Arithmetic(BinOp::Or),
            BinaryOp::Lt => Self::Comparison(CompareOp::Lt),
            BinaryOp::Le => Self::Comparison(CompareOp::Le),
            BinaryOp::Gt => Self::Comparison(CompareOp::Gt),
            BinaryOp::Ge => Self::Comparison(CompareOp::Ge),
            BinaryOp::Eq => Self::Comparison(CompareOp::Eq),
            BinaryOp::Ne => Self::Comparison(CompareOp::Ne),
        }
    }
}
