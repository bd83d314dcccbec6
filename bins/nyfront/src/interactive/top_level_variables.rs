//! Converts the top-level variables of an input to globals, so that they outlive it.

use crate::source::Span;
use crate::syntax::Arena;
use crate::syntax::ast::{
    AssignTarget, Assignment, Binding, Block, Expr, ExprKind, Ident, Item, ItemKind, Literal, Stmt,
    StmtKind,
};

/// Returns `items` with each `local x = e` and `nowait x = e` replaced by `global x = e`.
pub fn convert_to_globals<'a>(items: &[Item<'a>], arena: &'a Arena) -> &'a [Item<'a>] {
    let mut converted = Vec::with_capacity(items.len());
    for &item in items {
        match item.kind {
            ItemKind::Stmt(&Stmt { kind: StmtKind::Local(bindings, fini), .. }) => {
                converted.extend(bindings.iter().map(|binding| convert_binding(binding, arena)));
                converted.extend(fini.map(|fini| Item { kind: ItemKind::Stmt(fini), ..item }));
            }
            ItemKind::Stmt(&Stmt { kind: StmtKind::Nowait(name, task), .. }) => {
                converted.push(build_global(name, *task, arena));
            }
            _ => converted.push(item),
        }
    }
    arena.alloc_slice_copy(&converted)
}

/// An annotated binding becomes `global x = { local x: T = e; x }`, which checks the initial value.
fn convert_binding<'a>(binding: &'a Binding<'a>, arena: &'a Arena) -> Item<'a> {
    let Ident { sym, span } = binding.name;
    let build_expr = |kind| Expr { kind, span, range: span };
    if binding.declared_type.is_none() {
        let null = build_expr(ExprKind::Literal(Literal::Null));
        return build_global(binding.name, binding.initializer.copied().unwrap_or(null), arena);
    }
    let kinds = [
        StmtKind::Local(std::slice::from_ref(binding), None),
        StmtKind::Expr(arena.alloc(build_expr(ExprKind::Ident(sym)))),
    ];
    let statements = arena.alloc(kinds.map(|kind| Stmt { kind, span, range: span }));
    let value = build_expr(ExprKind::Block(Block { statements, range: span }));
    // A name is identified by its span, so the global needs one that differs from the local's.
    build_global(Ident { sym, span: Span { end: span.start, ..span } }, value, arena)
}

fn build_global<'a>(name: Ident, value: Expr<'a>, arena: &'a Arena) -> Item<'a> {
    let assignment = Assignment { target: AssignTarget::Variable(name), compound_op: None, value };
    let (kind, range) = (StmtKind::Assign(arena.alloc(assignment)), name.span.to(value.range));
    Item { kind: ItemKind::Global(name, arena.alloc(Stmt { kind, span: name.span, range })), range }
}
