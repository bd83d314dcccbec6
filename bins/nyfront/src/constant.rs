//! Evaluates the elements of `static const` tables.

use ny_semantics::IntegerRange;

use crate::collector::FileDiagnostics;
use crate::diagnostic::Diagnostic;
use crate::operators::MirOperator;
use crate::syntax::ast::{BinaryOp, Expr, ExprKind, Literal, TableDecl, UnaryOp};
use crate::syntax::symbol::SymbolTable;

const NOT_CONSTANT_MESSAGE: &str = "a table element must be a constant integer expression";

pub fn evaluate_table(
    table: &TableDecl,
    symbols: &SymbolTable,
    mut diagnostics: FileDiagnostics,
) -> Vec<i64> {
    let declared_type = table.declared_type.to_text(symbols);
    let element_type = declared_type.strip_suffix("[]").unwrap_or_default();
    let Some(range) = IntegerRange::from_type_name(element_type) else {
        let error =
            Diagnostic::error("a table's type must be an array of integers, such as `u16[]`");
        diagnostics.add_diagnostic(table.declared_type.name.span, error);
        return Vec::new();
    };
    let values = table.elements.iter().filter_map(|element| {
        let message = match evaluate_expr(element) {
            Ok(value) if range.contains(value) => return Some(value),
            Ok(value) => format!("{value} does not fit `{element_type}`"),
            Err(message) => message.to_owned(),
        };
        diagnostics.add_diagnostic(element.span, Diagnostic::error(message));
        None
    });
    values.collect()
}

fn evaluate_expr(expr: &Expr) -> Result<i64, &'static str> {
    match expr.kind {
        ExprKind::Literal(Literal::Int(value)) => Ok(value),
        ExprKind::Unary(UnaryOp::Neg, operand) => evaluate_expr(operand).map(i64::wrapping_neg),
        ExprKind::Unary(UnaryOp::BitNot, operand) => Ok(!evaluate_expr(operand)?),
        ExprKind::Binary(first, rest) => {
            rest.iter().try_fold(evaluate_expr(first)?, |left, operation| {
                fold_binary(operation.op, left, evaluate_expr(&operation.right)?)
            })
        }
        _ => Err(NOT_CONSTANT_MESSAGE),
    }
}

fn fold_binary(op: BinaryOp, left: i64, right: i64) -> Result<i64, &'static str> {
    match op.into() {
        MirOperator::Arithmetic(op) => op.evaluate_int(left, right).ok_or("this divides by zero"),
        MirOperator::Comparison(_) => Err(NOT_CONSTANT_MESSAGE),
    }
}
