//! Evaluates contract clauses: `requires`, `ensures` and the conditions of invariants.
//!
//! Calls inside a clause check no contracts. A clause that may call user code sets a flag in a
//! hidden static box while it runs, and every clause is skipped while the flag is set. If no clause
//! sets it, the optimiser removes the tests of the flag.

use foldhash::HashSet;
use mir_schema::mir::{self, Const, Op};
use ny_semantics::ErrorKind;

use super::Lowerer;
use super::emit::NO_SPAN;
use crate::declare::{Program, TO_STRING_METHODS};
use crate::diagnostic::{Diagnostic, Lint};
use crate::resolve::make_result_binding;
use crate::syntax::ast::{BinaryOp, Contract, Expr, ExprKind, Function, PostfixOpKind, UnaryOp};
use crate::syntax::symbol::Sym;

const STATE_BOX: &str = "<contracts>";
const IN_CLAUSE_FIELD: &str = "<in clause>";

/// The ways in which an expression without a call can run user code.
pub(super) struct ImplicitCalls {
    property_names: HashSet<Sym>,
    has_string_conversion: bool,
}

impl ImplicitCalls {
    fn new(program: &Program) -> Self {
        let properties = program.boxes.iter().flat_map(|info| &info.own_properties);
        let mut methods = program.boxes.iter().flat_map(|info| &info.own_methods);
        Self {
            property_names: properties.map(|property| property.ast.name.sym).collect(),
            has_string_conversion: methods.any(|method| {
                TO_STRING_METHODS.contains(&program.get_symbol_text(method.name.sym))
            }),
        }
    }

    /// Returns `false` only if evaluating `expr` runs no user code.
    fn may_call(&self, expr: &Expr) -> bool {
        match expr.kind {
            ExprKind::Literal(_) | ExprKind::Ident(_) | ExprKind::Me => false,
            ExprKind::Unary(UnaryOp::Neg | UnaryOp::Not | UnaryOp::BitNot, operand) => {
                self.may_call(operand)
            }
            ExprKind::Binary(first, operations) => {
                self.may_call(first)
                    || operations.iter().any(|operation| {
                        (operation.op == BinaryOp::Add && self.has_string_conversion)
                            || self.may_call(&operation.right)
                    })
            }
            ExprKind::Logical(_, operands) => operands.iter().any(|it| self.may_call(it)),
            ExprKind::Postfix(base, ops) => {
                self.may_call(base)
                    || ops.iter().any(|op| match op.kind {
                        PostfixOpKind::Field(name) => self.property_names.contains(&name),
                        _ => true,
                    })
            }
            _ => true,
        }
    }
}

impl<'a> Lowerer<'_, 'a> {
    /// Lowers `body`, which emits the code of `function`, between its `requires` and `ensures`.
    pub(super) fn with_contracts(&mut self, function: &Function<'a>, body: impl FnOnce(&mut Self)) {
        let mut postconditions = Vec::new();
        for &contract in function.signature.contracts {
            match contract {
                Contract::Requires(clause) => self.emit_clause("requires", clause),
                Contract::Ensures(clause) => postconditions.push(clause),
                Contract::Uses(_) => {}
            }
        }
        if postconditions.is_empty() {
            body(self);
            if self.function.result_check.is_some() {
                self.emit_return(None);
            }
            return;
        }
        let result = self.capture_return_value(body);
        self.emit_result_check(NO_SPAN, Some(result));
        self.function.result_check = None;
        for clause in postconditions {
            self.with_scope(|this| {
                this.declare_local(make_result_binding(clause), result);
                this.emit_clause("ensures", clause);
            });
        }
        self.emit_return(Some(result));
    }

    /// Raises ContractError if `clause`, which follows `keyword` in the source, is false.
    pub(super) fn emit_clause(&mut self, keyword: &str, clause: &Expr<'a>) {
        if self.warn_undeclared_name(clause) {
            return;
        }
        let program = self.program;
        let implicit_calls = self.implicit_calls.get_or_insert_with(|| ImplicitCalls::new(program));
        let may_call = implicit_calls.may_call(clause);
        let (box_type, field) = (self.intern(STATE_BOX), self.intern(IN_CLAUSE_FIELD));
        let receiver = self.emit_infallible(NO_SPAN, |dst| Op::StaticGet { dst, box_type });
        let set_flag = |this: &mut Self, flag| {
            let value = this.emit_constant(NO_SPAN, flag);
            this.function.ssa.emit(Op::FieldSet { receiver, field, value }, None);
        };
        let is_in_clause =
            self.emit_infallible(NO_SPAN, |dst| Op::FieldGet { dst, receiver, field });
        let [start, failure, done] = [(); 3].map(|()| self.create_label());
        self.function.ssa.branch(is_in_clause, done, start);
        self.function.ssa.enter_block(start);
        let lower_test = |this: &mut Self| {
            this.with_exit_barrier("a contract clause", |this| {
                this.lower_isolated_test(clause, failure);
            });
        };
        if may_call {
            set_flag(self, Const::Bool(true));
            self.with_error_handler(lower_test, |this, _, _| set_flag(this, Const::Null));
            set_flag(self, Const::Null);
        } else {
            lower_test(self);
        }
        self.function.ssa.jump(done);
        self.function.ssa.enter_block(failure);
        if may_call {
            set_flag(self, Const::Null);
        }
        let text = &self.source().text()[clause.range.start as usize..clause.range.end as usize];
        self.emit_raise(clause.span, ErrorKind::ContractError.name(), &format!("{keyword} {text}"));
        self.function.ssa.enter_block(done);
    }

    /// Warns and returns `true` if `clause` contains an undeclared name.
    fn warn_undeclared_name(&mut self, clause: &Expr<'a>) -> bool {
        let Some(name) = self.resolution.list_undefined_names(self.file, clause.range).next()
        else {
            return false;
        };
        let text = self.get_symbol_text(name.sym);
        let warning = Diagnostic::warning(
            Lint::UnknownName,
            format!("`{text}` is not declared, so this clause is skipped"),
        );
        self.emit_diagnostic(name.span, self.add_variable_help(warning, name.sym));
        true
    }

    /// Returns the declaration of the box that holds the flag, if any clause has been lowered.
    pub(super) fn build_contract_state_decl(&self) -> Option<mir::BoxDecl> {
        self.implicit_calls.as_ref()?;
        let fields = vec![self.intern(IN_CLAUSE_FIELD)];
        Some(Program::make_fields_only_box(self.intern(STATE_BOX), fields))
    }
}
