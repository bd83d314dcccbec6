//! Decides from the syntax whether a block can run to its end. In doubt, it cannot.

use crate::syntax::ast::*;
use crate::syntax::symbol::{SymbolTable, word};

pub fn can_complete(block: Block, symbols: &SymbolTable) -> bool {
    block.statements.iter().all(|statement| can_complete_statement(statement, symbols))
}

fn can_complete_statement(statement: &Stmt, symbols: &SymbolTable) -> bool {
    let is_completing = |block: &Block| can_complete(*block, symbols);
    match statement.kind {
        StmtKind::Return(_) | StmtKind::Throw(_) | StmtKind::Break | StmtKind::Continue => false,
        StmtKind::Error | StmtKind::Loop(None, _) => false,
        StmtKind::Loop(Some(condition), _) => !matches!(condition.kind, ExprKind::Literal(_)),
        StmtKind::If(arms, Some(otherwise)) => {
            arms.iter().map(|arm| &arm.1).chain([otherwise]).any(is_completing)
        }
        StmtKind::Block(block) | StmtKind::TaskScope(block) | StmtKind::Context(_, block) => {
            is_completing(&block)
        }
        StmtKind::Try(block, handlers) => {
            is_completing(&block)
                || handlers
                    .is_some_and(|it| it.catches.iter().any(|catch| is_completing(&catch.body)))
        }
        StmtKind::Handled(inner, _) => can_complete_statement(inner, symbols),
        StmtKind::Expr(expr) => can_complete_expr(expr, symbols),
        _ => true,
    }
}

fn can_complete_expr(expr: &Expr, symbols: &SymbolTable) -> bool {
    match expr.kind {
        ExprKind::Block(block) => can_complete(block, symbols),
        ExprKind::Match(_, arms) => arms.iter().any(|arm| can_complete_expr(&arm.body, symbols)),
        ExprKind::Postfix(
            &Expr { kind: ExprKind::Ident(name), .. },
            [PostfixOp { kind: PostfixOpKind::Call(_), .. }],
        ) => !matches!(symbols.text(name), "panic" | "exit" | "assert"),
        _ => true,
    }
}

/// Returns `true` if the last statement of `block` is a call, which may never return.
pub fn ends_with_call(block: Block) -> bool {
    matches!(block.statements.last(), Some(Stmt { kind: StmtKind::Expr(Expr { kind: ExprKind::Postfix(base, _), .. }), .. })
        if !matches!(base.kind, ExprKind::Ident(word::PRINT | word::CONSOLE)))
}
