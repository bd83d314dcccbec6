//! Constant folding and algebraic simplification of one instruction.

use mir_schema::mir::{BinOp, CompareOp};

use super::{Definition, Simplifier};
use ny_lir::cfg::{OnError, Term, Value, Values};
use ny_lir::{Const, Inst, Op, Repr, ValueInfo, ValueTest};

/// Returns the comparison that has the same result when its operands are swapped.
fn swap_comparison(op: CompareOp) -> CompareOp {
    match op {
        CompareOp::Lt => CompareOp::Gt,
        CompareOp::Le => CompareOp::Ge,
        CompareOp::Gt => CompareOp::Lt,
        CompareOp::Ge => CompareOp::Le,
        CompareOp::Eq | CompareOp::Ne => op,
    }
}

/// Returns the inverse comparison. Valid only if neither operand can be NaN.
fn negate_comparison(op: CompareOp) -> CompareOp {
    match op {
        CompareOp::Eq => CompareOp::Ne,
        CompareOp::Ne => CompareOp::Eq,
        CompareOp::Lt => CompareOp::Ge,
        CompareOp::Le => CompareOp::Gt,
        CompareOp::Gt => CompareOp::Le,
        CompareOp::Ge => CompareOp::Lt,
    }
}

impl Simplifier<'_, '_> {
    /// Replaces a branch or switch on a constant with a jump, and removes a negated condition.
    pub fn fold_terminator(&mut self, term: Term) -> Term {
        let known = term.operands().first().and_then(|&operand| self.function.constant(operand));
        if let Some(target) = known.and_then(|known| term.select_target(known.as_word()?)) {
            self.edges_changed = true;
            return Term::jump(target);
        }
        match term {
            Term::Branch { cond, then, otherwise }
                if let Some(Definition { op: Op::Not, args, .. }) = self.get_definition(cond) =>
            {
                self.fold_terminator(Term::Branch {
                    cond: args[0],
                    then: otherwise,
                    otherwise: then,
                })
            }
            _ => term,
        }
    }

    /// Returns the result of `inst` if it is known, or an arbitrary value if `inst` is a guard that
    /// always passes. Otherwise returns `None`, and may rewrite `inst` to a cheaper form.
    pub fn fold_instruction(&mut self, inst: &mut Inst) -> Option<Value> {
        let first = *inst.args.first()?;
        let constant = self.function.constant(first);
        let known = match inst.op {
            Op::Int(op) => return self.fold_int(op, inst),
            Op::Float(op) => return self.fold_float(op, inst),
            Op::Compare(op) => self.fold_compare(op, inst)?,
            Op::Not => return self.fold_not(inst),
            Op::Cast => return self.fold_cast(first, self.function.repr(inst.dst?)),
            Op::Runtime(builtin) => {
                if self.specialise_operator(builtin, inst) {
                    return self.fold_instruction(inst);
                }
                return self.fold_string_op(builtin, inst);
            }
            Op::Guard(test, _) => {
                return (self.fold_type_test(test, first) == Some(true)).then_some(first);
            }
            Op::Is(test) => Const::Bool(self.fold_type_test(test, first)?),
            Op::ClassOf => {
                Const::Int(self.query_type_info(first, ValueInfo::exact_class)?.0.into())
            }
            Op::FloatNeg => Const::Float((-self.get_float_constant(first)?).to_bits()),
            Op::ToFloat => match (constant, self.get_unboxed_operand(first)) {
                (Some(Const::Int(number)), _) => Const::Float((number as f64).to_bits()),
                (Some(Const::Float(bits)), _) => Const::Float(bits),
                (_, Some(inner)) if self.function.repr(inner) == Repr::Float => return Some(inner),
                (_, Some(inner)) if self.function.repr(inner) == Repr::Int => {
                    inst.args[0] = inner;
                    return None;
                }
                _ => return None,
            },
            _ => return None,
        };
        Some(self.function.intern_constant(known))
    }

    pub fn get_int_constant(&self, value: Value) -> Option<i64> {
        self.function.constant(value)?.as_word()
    }

    fn get_float_constant(&self, value: Value) -> Option<f64> {
        match self.function.constant(value)? {
            Const::Float(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// Returns the first operand of the instruction that defines `value`, if its operation is `op`.
    pub fn match_unary_op(&self, op: Op, value: Value) -> Option<Value> {
        self.get_definition(value)
            .filter(|definition| definition.op == op)
            .map(|definition| definition.args[0])
    }

    fn get_unboxed_operand(&self, value: Value) -> Option<Value> {
        self.match_unary_op(Op::Cast, value).filter(|_| self.function.repr(value) == Repr::Dyn)
    }

    fn fold_int(&mut self, op: BinOp, inst: &mut Inst) -> Option<Value> {
        let is_commutative =
            matches!(op, BinOp::Add | BinOp::Mul | BinOp::And | BinOp::Or | BinOp::Xor);
        if is_commutative && self.get_int_constant(inst.args[0]).is_some() {
            inst.args.swap(0, 1);
        }
        let (lhs, rhs) = (inst.args[0], self.get_int_constant(inst.args[1])?);
        if let Some(lhs) = self.get_int_constant(lhs) {
            return op
                .evaluate_int(lhs, rhs)
                .map(|number| self.function.intern_constant(Const::Int(number)));
        }
        match (op, rhs) {
            (BinOp::Add | BinOp::Sub | BinOp::Or | BinOp::Xor | BinOp::Shl | BinOp::Shr, 0)
            | (BinOp::Mul | BinOp::Div, 1) => {
                return Some(lhs);
            }
            (BinOp::Div | BinOp::Rem, _) if rhs != 0 => inst.on_error = OnError::Never,
            _ => {}
        }
        None
    }

    fn fold_float(&mut self, op: BinOp, inst: &Inst) -> Option<Value> {
        let rhs = self.get_float_constant(inst.args[1])?;
        let number = op.evaluate_float(self.get_float_constant(inst.args[0])?, rhs)?;
        Some(self.function.intern_constant(Const::Float(number.to_bits())))
    }

    fn fold_compare(&mut self, op: CompareOp, inst: &mut Inst) -> Option<Const> {
        let [lhs, rhs] = [inst.args[0], inst.args[1]];
        if self.function.constant(lhs).is_some() && self.function.constant(rhs).is_none() {
            inst.op = Op::Compare(swap_comparison(op));
            inst.args.swap(0, 1);
            return None;
        }
        Some(Const::Bool(match self.function.repr(lhs) {
            Repr::Float => {
                op.evaluate(self.get_float_constant(lhs)?, self.get_float_constant(rhs)?)
            }
            _ if lhs == rhs => op.evaluate(0, 0),
            _ => op.evaluate(self.get_int_constant(lhs)?, self.get_int_constant(rhs)?),
        }))
    }

    fn fold_not(&mut self, inst: &mut Inst) -> Option<Value> {
        if let Some(boolean) = self.get_int_constant(inst.args[0]) {
            return Some(self.function.intern_constant(Const::Bool(boolean == 0)));
        }
        match self.get_definition(inst.args[0])? {
            Definition { op: Op::Not, args, .. } => return Some(self.resolve_value(args[0])),
            Definition { op: Op::Compare(op), args, .. }
                if self.function.repr(args[0]) != Repr::Float
                    || matches!(op, CompareOp::Eq | CompareOp::Ne) =>
            {
                (inst.op, inst.args) =
                    (Op::Compare(negate_comparison(op)), Values::from(&args[..2]));
            }
            _ => {}
        }
        None
    }

    fn fold_cast(&mut self, value: Value, to: Repr) -> Option<Value> {
        let constant = match self.function.constant(value) {
            Some(constant) if to == Repr::Dyn || to == constant.natural_repr().0 => constant,
            Some(Const::Char(code)) if to == Repr::Int => Const::Int(code),
            Some(Const::Null) => Const::zero(to),
            Some(_) => return None,
            None if self.function.repr(value) == to => return Some(value),
            None => {
                return self
                    .get_unboxed_operand(value)
                    .filter(|&inner| self.function.repr(inner) == to)
                    .map(|inner| self.resolve_value(inner));
            }
        };
        Some(self.function.intern_constant_as(constant, to))
    }

    /// Applies `query` to the type of `value`, then to that of its unboxed operand. Either may be
    /// the more precise.
    fn query_type_info<T>(
        &self,
        value: Value,
        query: impl Fn(ValueInfo) -> Option<T>,
    ) -> Option<T> {
        query(self.get_narrowed_info(value))
            .or_else(|| query(self.get_narrowed_info(self.get_unboxed_operand(value)?)))
    }

    fn fold_type_test(&self, test: ValueTest, value: Value) -> Option<bool> {
        if let Some(known) = self.query_type_info(value, |info| info.evaluate_test(test)) {
            return Some(known);
        }
        self.get_int_constant(self.find_available(Op::Is(test), &[value], Repr::Bool)?)
            .map(|boolean| boolean != 0)
    }
}
