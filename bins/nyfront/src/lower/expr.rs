//! Operators and literals.

use mir_schema::mir::{CompareOp, Const, Op, UnOp, ValueId};

use super::Lowerer;
use crate::operators::MirOperator;
use crate::source::Span;
use crate::ssa::Variable;
use crate::syntax::ast::*;
use crate::syntax::symbol::{Sym, word};

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn lower_expr(&mut self, expr: &Expr<'a>) -> ValueId {
        let span = expr.span;
        let value = match expr.kind {
            ExprKind::Literal(literal) => {
                let value = self.lower_literal(literal);
                return self.emit_constant(span, value);
            }
            ExprKind::Ident(sym) => return self.lower_name(Ident { sym, span }),
            ExprKind::Me => return self.read_receiver(span),
            ExprKind::Error => return self.emit_unknown_value(span),
            ExprKind::Interpolation(parts) => return self.lower_interpolation(span, parts),
            ExprKind::Take(target) => self.lower_take(target),
            ExprKind::Catch(result, clause) => self.lower_result_catch(result, clause),
            ExprKind::Binary(first, operations) => {
                let mut value = self.lower_expr(first);
                for operation in operations {
                    let right = self.lower_expr(&operation.right);
                    let is_side_effect_free =
                        matches!(operation.right.kind, ExprKind::Literal(_) | ExprKind::Ident(_));
                    // The right operand may have overwritten the variable that held the left
                    // operand.
                    if self.features.observes_lifetimes && !is_side_effect_free {
                        self.emit_keepalive(vec![value]);
                    }
                    value = self.emit_binary(operation.span, operation.op, value, right);
                }
                return value;
            }
            ExprKind::Logical(LogicalOp::Coalesce, operands) => {
                return self.lower_coalesce(operands);
            }
            ExprKind::Logical(..) => return self.lower_to_bool(expr),
            ExprKind::Conditional(arms, otherwise) => {
                return self.lower_conditional(arms, otherwise);
            }
            ExprKind::Check(_, items) => return self.lower_check(span, items),
            ExprKind::Postfix(base, ops) => return self.lower_postfix(base, ops, None),
            ExprKind::Pipeline(first, stages) => return self.lower_pipeline(first, stages),
            ExprKind::Unary(UnaryOp::Await, operand) => self.lower_await(span, operand),
            ExprKind::Task(function) => self.lower_task(function),
            ExprKind::Unary(op, operand) => {
                let operand = self.lower_expr(operand);
                self.emit_unary(span, op, operand)
            }
            ExprKind::Assign(name, value) => {
                let value = self.lower_expr(value);
                self.assign_variable(*name, value);
                value
            }
            ExprKind::Scoped(&(owner, member), payload @ (Payload::Bare | Payload::Named(_))) => {
                self.lower_variant_value(owner, member, payload)
            }
            ExprKind::New(..)
            | ExprKind::From(..)
            | ExprKind::Scoped(..)
            | ExprKind::Extern(..) => self
                .lower_keyword_call(expr, None)
                .expect("`lower_keyword_call` accepts these expression kinds"),
            ExprKind::Record(&path, fields) => self.lower_record_literal(path, fields),
            ExprKind::Array(elements) => self.lower_array(span, elements),
            ExprKind::Map(entries) => self.lower_map(span, entries),
            ExprKind::Block(_) | ExprKind::Match(..) => {
                let result = self.function.ssa.create_variable();
                self.lower_expr_into(expr, Some(result));
                self.function.ssa.read_variable(result)
            }
            ExprKind::Closure(function) => self.lower_closure(function, true),
        };
        self.register_temporary(value)
    }

    /// Lowers `expr` and writes its value to `result`. Without a `result`, no phi is needed to
    /// merge the values of its paths.
    pub(super) fn lower_expr_into(&mut self, expr: &Expr<'a>, result: Option<Variable>) {
        match expr.kind {
            ExprKind::Block(block) => self.lower_statements(block.statements, result),
            ExprKind::Match(subject, arms) => {
                self.lower_match_into(expr.span, subject, arms, result)
            }
            _ => {
                let value = self.lower_expr(expr);
                if let Some(result) = result {
                    self.function.ssa.write_variable(result, value);
                }
            }
        }
    }

    pub(super) fn lower_literal(&mut self, literal: Literal) -> Const {
        match literal {
            Literal::Null => Const::Null,
            Literal::Bool(value) => Const::Bool(value),
            Literal::Int(value) => Const::Int(value),
            Literal::Float(value) => Const::Float(value),
            Literal::Str(text) => Const::String(self.mir_name(text)),
        }
    }

    pub(super) fn emit_unary(&mut self, span: Span, op: UnaryOp, src: ValueId) -> ValueId {
        match op {
            UnaryOp::Not => {
                self.emit_infallible(span, |dst| Op::Unop { dst, operation: UnOp::Not, src })
            }
            UnaryOp::Neg => {
                self.emit_fallible(span, |dst| Op::Unop { dst, operation: UnOp::Neg, src })
            }
            UnaryOp::BitNot => {
                self.emit_fallible(span, |dst| Op::Unop { dst, operation: UnOp::BitNot, src })
            }
            UnaryOp::Move | UnaryOp::Share | UnaryOp::Edit => src,
            UnaryOp::Copy => self.emit_copy(span, src),
            UnaryOp::Weak => self.emit_fallible(span, |dst| Op::WeakNew { dst, box_val: src }),
            UnaryOp::Await => self.emit_fallible(span, |dst| Op::Await { dst, future: src }),
            UnaryOp::Some => {
                self.emit_variant(span, self.resolve_option_variant(word::SOME_VARIANT), vec![src])
            }
        }
    }

    pub(super) fn emit_binary(
        &mut self,
        span: Span,
        op: BinaryOp,
        lhs: ValueId,
        rhs: ValueId,
    ) -> ValueId {
        let dst = self.function.ssa.create_value();
        let instruction = match op.into() {
            MirOperator::Arithmetic(operation) => {
                Op::Binop { dst, operation, lhs, rhs, dst_type: None }
            }
            MirOperator::Comparison(operation) => {
                Op::Compare { dst, operation, lhs, rhs, cmp_kind: None }
            }
        };
        if let Op::Compare { operation: CompareOp::Eq | CompareOp::Ne, .. } = instruction {
            self.function.ssa.emit(instruction, self.get_source_position(span));
        } else {
            self.emit_effect(span, instruction);
        }
        dst
    }

    pub(super) fn lower_to_bool(&mut self, condition: &Expr<'a>) -> ValueId {
        let (join, if_false) = (self.begin_join(), self.create_label());
        self.lower_test(condition, if_false);
        let true_value = self.emit_constant(condition.span, Const::Bool(true));
        self.jump_to_join(join, true_value);
        self.function.ssa.enter_block(if_false);
        let false_value = self.emit_constant(condition.span, Const::Bool(false));
        self.finish_join(join, false_value)
    }

    fn lower_coalesce(&mut self, operands: &[Expr<'a>]) -> ValueId {
        let join = self.begin_join();
        let mut value = self.lower_expr(&operands[0]);
        for operand in &operands[1..] {
            let is_null = self.emit_equals_constant(operand.span, value, Const::Null);
            let (present, absent) = (self.create_label(), self.create_label());
            self.function.ssa.branch(is_null, absent, present);
            self.function.ssa.enter_block(present);
            self.jump_to_join(join, value);
            self.function.ssa.enter_block(absent);
            value = self.lower_expr(operand);
        }
        self.finish_join(join, value)
    }

    fn lower_conditional(
        &mut self,
        arms: &[(Expr<'a>, Expr<'a>)],
        otherwise: &Expr<'a>,
    ) -> ValueId {
        let (join, mut temporaries) = (self.begin_join(), Vec::new());
        for (condition, value) in arms {
            let next = self.create_label();
            self.lower_test(condition, next);
            let value =
                self.with_shared_temporaries(&mut temporaries, |this| this.lower_expr(value));
            self.jump_to_join(join, value);
            self.function.ssa.enter_block(next);
        }
        let value =
            self.with_shared_temporaries(&mut temporaries, |this| this.lower_expr(otherwise));
        self.function.temporaries.extend(temporaries);
        self.finish_join(join, value)
    }

    fn lower_check(&mut self, span: Span, items: &[CheckItem<'a>]) -> ValueId {
        let (mut all_passed, else_val) =
            (self.emit_constant(span, Const::Int(1)), self.emit_constant(span, Const::Int(0)));
        for item in items {
            let cond = self.lower_expr(&item.condition);
            all_passed = self.emit_infallible(item.condition.span, |dst| Op::Select {
                dst,
                cond,
                then_val: all_passed,
                else_val,
            });
        }
        all_passed
    }

    /// Creates the built-in container `name`. If a plugin has that name, a `newbox` would resolve
    /// to the plugin, so the extern `function` is called instead.
    fn emit_new_container(&mut self, span: Span, name: Sym, function: &str) -> ValueId {
        if self.program.find_plugin(self.get_symbol_text(name)).is_some() {
            return self.emit_extern_call(span, self.intern(function), Vec::new());
        }
        let box_type = self.mir_name(name);
        self.emit_infallible(span, |dst| Op::Newbox { dst, box_type, args: Vec::new() })
    }

    fn emit_container_insert(
        &mut self,
        span: Span,
        receiver: ValueId,
        method: Sym,
        args: Vec<ValueId>,
    ) {
        let (method, pos) = (self.mir_name(method), self.get_source_position(span));
        self.function
            .ssa
            .emit(Op::Boxcall { dst: None, receiver, method, args, dst_type: None }, pos);
    }

    fn lower_array(&mut self, span: Span, elements: &[Expr<'a>]) -> ValueId {
        let array = self.emit_new_container(span, word::ARRAY_BOX, "nyash.array.birth_h");
        for element in elements {
            let value = self.lower_expr(element);
            self.emit_container_insert(element.span, array, word::PUSH, vec![value]);
        }
        array
    }

    fn lower_map(&mut self, span: Span, entries: &[(Ident, Expr<'a>)]) -> ValueId {
        let map = self.emit_new_container(span, word::MAP_BOX, "nyash.map.birth_h");
        for (key, value) in entries {
            let (text, value) = (self.mir_name(key.sym), self.lower_expr(value));
            let args = vec![self.emit_constant(key.span, Const::String(text)), value];
            self.emit_container_insert(key.span, map, word::SET, args);
        }
        map
    }
}
