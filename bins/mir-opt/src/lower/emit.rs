//! Emits LIR instructions, and converts values between representations where necessary.
//!
//! A method returns `None` if the emitted code diverges. It has then terminated the block, and
//! anything emitted afterwards is unreachable.

use mir_schema::{Name, mir};
use ny_lir::cfg::{BlockId, OnError, SourceLocId, Term, Value, Values};
use ny_lir::id::IdVec;
use ny_lir::{Block, Const, ErrorConvention, Function, Inst, Op, Repr, ValueInfo, ValueTest};
use nyrt::builtins::{Builtin, Effects, Param, ReturnType};
use nyrt::layout::ClassId;

use super::LoweringContext;
use super::integer_ranges::IntegerRanges;
use crate::function_builder::FunctionBuilder;
use crate::infer::{CallSite, ClassFilter, InstLocation, SpecializationId, Ty, mask};
use crate::program_tables::TrapReason;

/// A value with its type at the current instruction, which may be narrower than its representation.
#[derive(Clone, Copy)]
pub struct TypedValue {
    pub value: Value,
    pub ty: Ty,
}

pub struct Emitter<'a, 'cx> {
    pub cx: &'a mut LoweringContext<'cx>,
    pub builder: FunctionBuilder,
    pub current_block: BlockId,
    /// The instruction that is being lowered.
    pub site: CallSite,
    pub location: SourceLocId,
    /// The error edge of each emitted instruction that can raise.
    pub on_error: OnError,
    /// The blocks that `emit_unreachable` has terminated.
    pub diverging_blocks: Vec<BlockId>,
    pub integer_ranges: IntegerRanges,
    /// The constant key of the current instruction, if it accesses a map.
    pub column: Option<Name>,
}

impl<'a, 'cx> Emitter<'a, 'cx> {
    pub fn new(
        cx: &'a mut LoweringContext<'cx>,
        id: SpecializationId,
        result: Option<Repr>,
    ) -> Self {
        let source = cx.inference.get_function(id);
        let blocks = source.blocks.iter().map(|block| Block {
            insts: Vec::with_capacity(block.insts.len() + block.insts.len() / 4),
            ..Block::default()
        });
        let function = Function {
            name: source.name.clone(),
            source_loc: source.location,
            values: IdVec::with_capacity(source.constants.len()),
            blocks: blocks.collect(),
            result,
            error_convention: ErrorConvention::Abort,
        };
        Self {
            cx,
            builder: FunctionBuilder::new(function),
            current_block: BlockId::ENTRY,
            site: CallSite {
                caller: id,
                location: InstLocation { block: BlockId::ENTRY, index: 0 },
            },
            location: SourceLocId::NONE,
            on_error: OnError::Propagate,
            diverging_blocks: Vec::new(),
            column: None,
            integer_ranges: IntegerRanges::default(),
        }
    }

    pub fn create_block(&mut self) -> BlockId {
        self.builder.blocks.push_and_get_key(Block::default())
    }

    /// Terminates the current block with `term`, and continues in `next`.
    pub fn terminate_block(&mut self, term: Term, next: BlockId) {
        self.builder.blocks[self.current_block].term = term;
        self.current_block = next;
    }

    pub fn emit_unreachable<T>(&mut self) -> Option<T> {
        self.diverging_blocks.push(self.current_block);
        let next = self.create_block();
        self.terminate_block(Term::Unreachable, next);
        None
    }

    pub fn emit_inst(&mut self, op: Op, dst: Option<Value>, args: Values, may_raise: bool) {
        if let Some(dst) = dst.filter(|_| self.cx.tracks_integer_ranges) {
            self.integer_ranges.record_definition(&self.builder, op, dst, &args);
        }
        let on_error = if may_raise { self.on_error } else { OnError::Never };
        self.builder.blocks[self.current_block].insts.push(Inst {
            op,
            dst,
            args,
            source_loc: self.location,
            on_error,
        });
        if let OnError::Goto(_) = on_error {
            let next = self.create_block();
            self.terminate_block(Term::jump(next), next);
        }
    }

    pub fn add_value(&mut self, repr: Repr, ty: Ty) -> Value {
        self.builder.add_value(ValueInfo {
            repr,
            ..self.cx.layouts.compute_value_info(&self.cx.query.types, ty)
        })
    }

    /// Emits an instruction whose result has the natural representation of `ty`.
    pub fn emit_value(&mut self, op: Op, args: &[Value], ty: Ty, may_raise: bool) -> TypedValue {
        let value = self.add_value(ty.repr(), ty);
        self.emit_inst(op, Some(value), args.into(), may_raise);
        TypedValue { value, ty }
    }

    pub fn emit_pure(&mut self, op: Op, args: &[Value], ty: Ty) -> TypedValue {
        self.emit_value(op, args, ty, false)
    }

    /// Returns the result of an instruction of type `ty`, which has no `dst` if `ty` is a
    /// singleton.
    pub fn finish_inst(&mut self, dst: Option<Value>, ty: Ty) -> Option<TypedValue> {
        if ty.is_never() {
            return self.emit_unreachable();
        }
        Some(TypedValue { value: dst.unwrap_or_else(|| self.get_singleton_or_zero(ty)), ty })
    }

    pub fn intern_constant(&mut self, constant: Const, ty: Ty) -> TypedValue {
        TypedValue { value: self.builder.intern_constant(constant), ty }
    }

    pub fn intern_int(&mut self, number: i64) -> Value {
        self.builder.intern_constant(Const::Int(number))
    }

    pub fn lower_literal(&mut self, literal: mir::Const) -> TypedValue {
        let interner = &self.cx.inference.program().interner;
        let constant = match literal {
            mir::Const::Null => Const::Null,
            mir::Const::Bool(boolean) => Const::Bool(boolean),
            mir::Const::Int(number) => Const::Int(number),
            mir::Const::Float(number) => Const::Float(number.to_bits()),
            mir::Const::String(text) => self.intern_text(interner.resolve(text)),
        };
        self.intern_constant(constant, Ty::from_constant(literal, interner))
    }

    /// Returns the `Char` constant for `text` if it has at most one code point, or else a string constant.
    pub fn intern_text(&mut self, text: &str) -> Const {
        Const::try_char_from_str(text)
            .unwrap_or_else(|| Const::Str(self.cx.tables.intern_string(text)))
    }

    /// Returns the only value of `ty`. For any other type, returns a zero for use in unreachable
    /// code.
    pub fn get_singleton_or_zero(&mut self, ty: Ty) -> Value {
        match self.cx.query.types.get_singleton_value(ty) {
            Some(singleton) => self.builder.intern_constant(singleton),
            None => self.builder.intern_zero(ty.repr()),
        }
    }

    /// Converts `typed` to the representation `to`, which must be able to hold its type.
    #[inline]
    pub fn coerce_value(&mut self, typed: TypedValue, to: Repr) -> Value {
        if self.builder.repr(typed.value) == to {
            typed.value
        } else {
            self.emit_conversion(typed, to)
        }
    }

    fn emit_conversion(&mut self, TypedValue { value, ty }: TypedValue, to: Repr) -> Value {
        let from = self.builder.repr(value);
        let constant =
            self.builder.constant(value).or_else(|| self.cx.query.types.get_singleton_value(ty));
        let intermediate = match (constant, from, to) {
            (Some(Const::Char(code)), ..) => {
                let string = self.cx.tables.intern_char_string(code);
                return self.builder.intern_constant_as(string, to);
            }
            (Some(constant), ..) if to == Repr::Dyn || to == constant.natural_repr().0 => {
                return self.builder.intern_constant_as(constant, to);
            }
            (_, Repr::Char, _) => {
                self.emit_pure(Op::Runtime(Builtin::CharToStr), &[value], Ty::STRING).value
            }
            (_, Repr::Ref, Repr::Char) => {
                return self.emit_pure(Op::Runtime(Builtin::StrAsChar), &[value], Ty::CHAR).value;
            }
            (_, Repr::Dyn, Repr::Char) => self.emit_cast(value, Repr::Ref, Ty::STRING),
            (_, Repr::Dyn, _) | (_, _, Repr::Dyn) => return self.emit_cast(value, to, ty),
            // This occurs only in code that a failing guard makes unreachable.
            _ => return self.builder.intern_zero(to),
        };
        self.coerce_value(TypedValue { value: intermediate, ty }, to)
    }

    pub fn emit_cast(&mut self, value: Value, to: Repr, ty: Ty) -> Value {
        let dst = self.add_value(to, ty);
        self.emit_inst(Op::Cast, Some(dst), Values::from([value]), false);
        dst
    }

    /// Converts `number` to a Float.
    pub fn emit_to_float(&mut self, number: TypedValue) -> Value {
        if number.ty == Ty::FLOAT {
            return self.coerce_value(number, Repr::Float);
        }
        let value = self.coerce_value(number, number.ty.repr());
        self.emit_pure(Op::ToFloat, &[value], Ty::FLOAT).value
    }

    /// Returns a single test that is true for all of `accepted` and false for all of `rejected`, if
    /// there is one.
    pub fn find_discriminating_test(&self, accepted: Ty, rejected: Ty) -> Option<ValueTest> {
        if accepted.is_within(mask::OBJECT) && !rejected.may_be(mask::OBJECT) {
            return Some(ValueTest::Object);
        }
        if accepted.classes() == mask::NUMBER {
            return Some(ValueTest::Number);
        }
        self.cx.query.types.get_unique_class(accepted, mask::ALL).map(ValueTest::Class)
    }

    pub fn emit_test(&mut self, test: ValueTest, value: Value) -> Value {
        // A canonical null test lets value numbering recognise equal tests.
        if test == ValueTest::Class(ClassId::NULL) && self.builder.repr(value) == Repr::Ref {
            let is_object = self.emit_test(ValueTest::Object, value);
            return self.emit_not(is_object);
        }
        self.emit_pure(Op::Is(test), &[value], Ty::BOOL).value
    }

    pub fn emit_not(&mut self, boolean: Value) -> Value {
        self.emit_pure(Op::Not, &[boolean], Ty::BOOL).value
    }

    pub fn emit_guard(&mut self, test: ValueTest, value: Value, reason: TrapReason) {
        let template = self.cx.tables.intern_error_template(reason);
        self.emit_inst(Op::Guard(test, template), None, Values::from([value]), true);
    }

    /// Emits a guard that raises unless `typed` has one of `classes`, which a single test must be
    /// able to recognise. Returns the narrowed value.
    #[inline]
    pub fn guard_classes(
        &mut self,
        typed: TypedValue,
        classes: impl Into<ClassFilter>,
        reason: TrapReason,
    ) -> Option<TypedValue> {
        let classes = classes.into();
        if typed.ty.is_within(classes) {
            Some(typed)
        } else {
            self.guard_classes_slow_path(typed, classes, reason)
        }
    }

    fn guard_classes_slow_path(
        &mut self,
        typed: TypedValue,
        classes: ClassFilter,
        reason: TrapReason,
    ) -> Option<TypedValue> {
        let accepted = self.cx.query.types.restrict_to_classes(typed.ty, classes);
        if accepted.is_never() {
            return self.emit_trap(reason, typed);
        }
        let rejected = self.cx.query.types.exclude_classes(typed.ty, classes);
        let test = self
            .find_discriminating_test(accepted, rejected)
            .expect("`classes` is one class, all numbers or all objects");
        self.emit_guard(test, typed.value, reason);
        Some(TypedValue { ty: accepted, ..typed })
    }

    pub fn emit_trap<T>(&mut self, reason: TrapReason, operand: TypedValue) -> Option<T> {
        let (template, operand) =
            (self.cx.tables.intern_error_template(reason), self.coerce_value(operand, Repr::Dyn));
        self.emit_inst(Op::Fail(template), None, Values::from([operand]), true);
        self.emit_unreachable()
    }

    /// Calls `builtin` with `args` that match its parameters. `result` must include every value
    /// that it can return.
    pub fn emit_runtime_call(
        &mut self,
        builtin: Builtin,
        args: &[TypedValue],
        result: Ty,
    ) -> Option<TypedValue> {
        let signature = builtin.signature();
        let lowered_args = signature.params.iter().zip(args).map(|(&param, &arg)| match param {
            Param::Bool => self.coerce_value(arg, Repr::Bool),
            Param::Int => self.coerce_value(arg, Repr::Int),
            Param::Float | Param::Number => self.emit_to_float(arg),
            Param::Char => self.coerce_value(arg, Repr::Char),
            _ => self.coerce_value(arg, if param.is_dyn() { Repr::Dyn } else { Repr::Ref }),
        });
        let lowered_args: Values = lowered_args.collect();
        let ty = match signature.return_types {
            [ReturnType::Null] => Ty::NULL,
            [ReturnType::Bool] => Ty::BOOL,
            [ReturnType::Int] => Ty::INT,
            [ReturnType::Float] => Ty::FLOAT,
            [ReturnType::Char] => Ty::CHAR,
            [ReturnType::Str] => Ty::STRING,
            [ReturnType::Never] => Ty::NEVER,
            _ => result.widen_char_to_string(),
        };
        let dst = (ty != Ty::NULL && !ty.is_never()).then(|| self.add_value(ty.repr(), ty));
        let is_infallible_to_string = builtin == Builtin::ToText && !args[0].ty.may_be(mask::BOX);
        self.emit_inst(
            Op::Runtime(builtin),
            dst,
            lowered_args,
            signature.effects.contains(Effects::RAISES) && !is_infallible_to_string,
        );
        self.finish_inst(dst, ty)
    }

    /// Like `emit_runtime_call`, for a built-in that always returns one scalar class or a string.
    pub fn emit_fixed_type_call(&mut self, builtin: Builtin, args: &[TypedValue]) -> TypedValue {
        self.emit_runtime_call(builtin, args, Ty::NEVER).expect("`builtin` has a fixed result type")
    }
}
