//! The expressions that are valid, but rarely mean what they appear to.

use crate::diagnostic::{Diagnostic, Lint};
use crate::source::Span;
use crate::syntax::ast::*;

fn is_comparison(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, Lt | Le | Gt | Ge | Eq | Ne)
}

fn is_bare_comparison(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Binary(_, [.., last]) if is_comparison(last.op) && !expr.is_parenthesized())
}

pub fn check_binary(first: &Expr, operations: &[BinaryOperation]) -> Option<(Span, Diagnostic)> {
    operations.iter().enumerate().find_map(|(index, &BinaryOperation { op, span, ref right })| {
        let is_new_container =
            |expr: &Expr| matches!(expr.kind, ExprKind::Array(_) | ExprKind::Map(_));
        let is_left_comparison = || match index {
            0 => matches!(first.kind, ExprKind::Binary(_, [.., last]) if is_comparison(last.op)),
            _ => is_comparison(operations[index - 1].op),
        };
        let warning = match op {
            BinaryOp::BitAnd | BinaryOp::BitXor | BinaryOp::BitOr
                if is_bare_comparison(right) && !is_left_comparison() =>
            {
                Diagnostic::warning(
                    Lint::BitwisePrecedence,
                    "the comparison is evaluated before this operator",
                )
                .help("put the bitwise operation in parentheses")
            }
            BinaryOp::Eq | BinaryOp::Ne
                if is_new_container(right) || (index == 0 && is_new_container(first)) =>
            {
                Diagnostic::warning(
                    Lint::ImpossibleComparison,
                    "arrays and maps compare by identity, so a literal equals nothing",
                )
                .help("use `isEmpty()`, or `compare(a, b) == 0` for arrays")
            }
            _ => return None,
        };
        Some((span, warning))
    })
}

/// Checks the `operands` of `||`.
pub fn check_disjunction(operands: &[Expr]) -> Option<(Span, Diagnostic)> {
    let last = operands.last()?;
    let is_default = match last.kind {
        ExprKind::Literal(literal) => !matches!(literal, Literal::Bool(_)),
        kind => matches!(
            kind,
            ExprKind::Array(_) | ExprKind::Map(_) | ExprKind::Interpolation(_) | ExprKind::New(..)
        ),
    };
    is_default.then(|| {
        let warning =
            Diagnostic::warning(Lint::OrAsDefault, "`||` returns a Bool, never this value");
        (last.span, warning.help("write `??` to replace null with a default"))
    })
}

pub fn check_map_keys(entries: &[(Ident, Expr)]) -> Option<(Span, Diagnostic)> {
    let mut keys = foldhash::HashSet::default();
    let (key, _) = entries.iter().find(|(key, _)| !keys.insert(key.sym))?;
    Some((
        key.span,
        Diagnostic::warning(Lint::DuplicateKey, "this key is repeated; its last value wins"),
    ))
}

pub fn check_assignment(assignment: &Assignment) -> Option<(Span, Diagnostic)> {
    let is_same = match (assignment.target, assignment.value.kind) {
        (AssignTarget::Variable(name), ExprKind::Ident(value)) => name.sym == value,
        (
            AssignTarget::Field(Expr { kind: ExprKind::Me, .. }, name),
            ExprKind::Postfix(Expr { kind: ExprKind::Me, .. }, [op]),
        ) => {
            matches!(op.kind, PostfixOpKind::Field(field) if field == name.sym)
        }
        _ => false,
    };
    (is_same && assignment.compound_op.is_none()).then(|| {
        (
            assignment.value.span,
            Diagnostic::warning(Lint::SelfAssignment, "this assigns a value to itself"),
        )
    })
}

/// Iterates over each `name` of `{name}`, `{name.member}` or `{name:format}` in `text`, with whether a
/// `$` precedes it.
pub fn iter_placeholders(text: &str) -> impl Iterator<Item = (&str, bool)> {
    text.match_indices('{').filter_map(|(index, _)| {
        let rest = &text[index + 1..];
        let (name, after) = rest.split_at(rest.find(|c| !unicode_ident::is_xid_continue(c))?);
        let is_closed = after.starts_with('}')
            || (after.starts_with('.') && after.contains('}'))
            || after.starts_with(":>")
            || after.starts_with(":.");
        is_closed.then_some((name, text[..index].ends_with('$')))
    })
}
