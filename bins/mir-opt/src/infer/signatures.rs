//! The classes that operators and built-in parameters accept.
//!
//! The solver narrows operands by these rules, and lowering emits the matching guards.

use mir_schema::mir::BinOp;
use nyrt::builtins::{Builtin, Param};

use super::classes::{ClassFilter, ClassMask, mask};
use super::ty::Ty;
use crate::hir::OverloadSet;

/// Returns the operand classes of `op`, excluding string concatenation with `+`.
pub fn get_operand_classes(op: BinOp) -> ClassMask {
    match op {
        BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Div | BinOp::Rem => mask::NUMBER,
        BinOp::And | BinOp::Or | BinOp::Xor | BinOp::Shl | BinOp::Shr => mask::INT,
    }
}

/// Returns the classes that `<`, `<=`, `>` and `>=` can compare with a value of type `ty`.
pub fn get_comparable_classes(ty: Ty) -> ClassMask {
    [mask::NUMBER, mask::TEXT]
        .into_iter()
        .filter(|&group| ty.may_be(group))
        .fold(0, |union, group| union | group)
}

/// Returns the classes that the built-in parameter `param` accepts.
pub fn get_accepted_classes(param: Param) -> ClassFilter {
    ClassFilter::Mask(match param {
        Param::Bool => mask::BOOL,
        Param::Int => mask::INT,
        Param::Float => mask::FLOAT,
        Param::Number | Param::Numeric => mask::NUMBER,
        Param::Char => mask::CHAR,
        Param::Str | Param::OwnedStr => mask::TEXT,
        Param::Object(class) => return ClassFilter::from_class(class),
        Param::Ref => mask::OBJECT,
        Param::Function => mask::DECLARED,
        Param::Any
        | Param::Text
        | Param::OwnedText
        | Param::Stored
        | Param::Escapes
        | Param::Callback => mask::ALL,
    })
}

/// Returns the most specific overload in `set` that accepts `args`, which must already be narrowed
/// to the parameters of the most general overload.
pub fn select_overload(set: &OverloadSet, args: impl Iterator<Item = Ty> + Clone) -> Builtin {
    let accepts_args = |overload: &Builtin| {
        let mut pairs = overload.signature().params.iter().zip(args.clone());
        pairs.all(|(&param, arg)| arg.is_within(get_accepted_classes(param)))
    };
    let specific = &set.overloads[..set.overloads.len() - 1];
    specific.iter().copied().find(accepts_args).unwrap_or(set.most_general())
}
