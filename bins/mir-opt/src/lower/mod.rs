//! Lowers each reachable specialization to a LIR function, according to its inferred types.
//!
//! The result has no reference counting yet, and every call is assumed to raise.

mod builtins;
mod c_function;
mod checks;
mod emit;
mod equality;
mod integer_ranges;
mod keep_alive;
mod layout;
mod maps;
mod operators;
mod send;
mod type_cases;
mod waits;

use foldhash::HashSet;
use mir_schema::mir;
use ny_lir::cfg::{BlockId, OnError, Term, Value, Values};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Const, FuncId, Op, Repr};
use nyrt::builtins::Builtin;
use smallvec::SmallVec;

use self::emit::{Emitter, TypedValue};
use self::keep_alive::KeepAliveInserter;
pub use self::layout::{ClassLayout, Layouts, TooManyClassesError};
use crate::function_builder::FunctionBuilder;
use crate::hir::{self, CallTarget, DeclId, DeclKind, SyntheticFunction};
use crate::hooks::Hooks;
use crate::infer::{
    InferenceResult, InferredTypes, PointsToGraph, SpecializationId, Ty, TypeQuery, TypedInst,
    mask, select_dispatcher,
};
use crate::program_tables::ProgramTables;

pub struct LoweredProgram {
    pub functions: IdVec<FuncId, FunctionBuilder>,
    pub entry: FuncId,
    pub hooks: Hooks<FuncId>,
}

/// The state that is shared by all the functions being lowered.
struct LoweringContext<'a> {
    inference: &'a InferenceResult,
    /// Holds every type that lowering constructs.
    query: TypeQuery<'a>,
    tables: &'a mut ProgramTables,
    layouts: &'a Layouts,
    points_to: &'a PointsToGraph,
    is_finalisable: IdVec<DeclId, bool>,
    has_finalisable_decls: bool,
    /// The program creates weak references. Otherwise a value of unknown type is never one.
    has_weak_references: bool,
    /// The program has range checks, and the optimisation level allows proving them.
    tracks_integer_ranges: bool,
    /// Computed when the first task is lowered.
    waiting_specializations: Option<HashSet<SpecializationId>>,
    func_ids: IdVec<SpecializationId, Option<FuncId>>,
    /// The specializations that have been referenced so far.
    specializations: IdVec<FuncId, SpecializationId>,
}

impl LoweringContext<'_> {
    fn get_or_assign_func_id(&mut self, id: SpecializationId) -> FuncId {
        *self.func_ids[id].get_or_insert_with(|| self.specializations.push_and_get_key(id))
    }

    fn may_wait(&mut self, id: SpecializationId) -> bool {
        let find = || waits::find_waiting_specializations(&mut self.query);
        self.inference.is_dynamic()
            || self.waiting_specializations.get_or_insert_with(find).contains(&id)
    }

    /// Returns `true` if the program can observe the deallocation of a value of type `ty`.
    fn is_observable(&self, ty: Ty) -> bool {
        self.inference.is_dynamic() || self.points_to.is_observable(&self.query.types, ty)
    }

    /// Returns the representation for passing a value of type `ty`, or `None` if `ty` has at most
    /// one value and so needs no operand.
    fn get_passing_repr(&self, ty: Ty) -> Option<Repr> {
        (!ty.is_never() && self.query.types.get_singleton_value(ty).is_none()).then(|| ty.repr())
    }
}

pub fn lower_program(
    inference: &InferenceResult,
    tables: &mut ProgramTables,
    layouts: &Layouts,
    points_to: &PointsToGraph,
) -> LoweredProgram {
    let is_finalisable = inference.find_finalisable_decls();
    let mut cx = LoweringContext {
        has_finalisable_decls: is_finalisable.contains(&true),
        is_finalisable,
        has_weak_references: inference.is_dynamic()
            || inference.types().objects.iter().any(|object| object.ty.may_be(mask::WEAK)),
        tracks_integer_ranges: !inference.is_dynamic()
            && inference.program().decls.checked_types.iter().any(|it| it.range.is_some()),
        func_ids: filled_table(inference.specializations().len(), None),
        specializations: IdVec::new(),
        waiting_specializations: None,
        inference,
        query: TypeQuery::new(inference),
        tables,
        layouts,
        points_to,
    };
    let entry = cx.get_or_assign_func_id(cx.inference.entry());
    let hooks = cx.inference.hooks().map(|hook| cx.get_or_assign_func_id(hook));
    let mut functions = IdVec::with_capacity(cx.inference.specializations().len());
    while let Some(&id) = cx.specializations.get(functions.next_key()) {
        functions.push(lower_specialization(&mut cx, id));
    }
    LoweredProgram { functions, entry, hooks }
}

fn lower_specialization(cx: &mut LoweringContext, id: SpecializationId) -> FunctionBuilder {
    let inference = cx.inference;
    let source = inference.get_function(id);
    let inferred_types = &inference.specializations()[id].inferred_types;
    inferred_types.prefetch();
    source.prefetch();
    // The runtime and the back ends call these functions with fixed signatures.
    let (param_repr, result) = match source.synthetic {
        Some(SyntheticFunction::RuntimeCallback(_)) => (Some(Repr::Dyn), Some(Repr::Dyn)),
        Some(SyntheticFunction::Start) => (None, Some(Repr::Int)),
        _ => (None, cx.get_passing_repr(cx.inference.get_result_type(id))),
    };
    let mut lowering = FunctionLowering {
        emitter: Emitter::new(cx, id, result),
        source,
        inferred_types,
        values: filled_table(source.constants.len(), None),
        keep_alives: KeepAliveInserter::for_function(source),
    };
    for block in source.blocks.keys() {
        lowering.declare_params(block, param_repr.filter(|_| block == BlockId::ENTRY));
    }
    for block in source.blocks.keys().filter(|&block| inferred_types.is_reachable(block)) {
        lowering.lower_block(block);
    }
    if let Some(keep_alives) = lowering.keep_alives {
        keep_alives.insert_keepalives(source, &lowering.values, &mut lowering.emitter.builder);
    }
    lowering.emitter.builder
}

/// Lowers one function. The code for HIR block `n` starts in LIR block `n`.
struct FunctionLowering<'a, 'cx> {
    emitter: Emitter<'a, 'cx>,
    source: &'a hir::Function,
    inferred_types: &'a InferredTypes,
    values: IdVec<Value, Option<Value>>,
    keep_alives: Option<KeepAliveInserter>,
}

impl FunctionLowering<'_, '_> {
    fn declare_params(&mut self, block: BlockId, forced_repr: Option<Repr>) {
        for (&param, &ty) in self.source.blocks[block]
            .params
            .iter()
            .zip(self.inferred_types.get_param_types(self.source, block))
        {
            self.values[param] = Some(match forced_repr.or(self.emitter.cx.get_passing_repr(ty)) {
                Some(repr) => {
                    let value = self.emitter.add_value(repr, ty);
                    self.emitter.builder.blocks[block].params.push(value);
                    value
                }
                None => self.emitter.get_singleton_or_zero(ty),
            });
            self.record_definition(param, ty);
        }
    }

    fn record_definition(&mut self, value: Value, ty: Ty) {
        if let Some(keep_alives) = &mut self.keep_alives {
            keep_alives.is_observable[value] = self.emitter.cx.is_observable(ty);
        }
    }

    /// Records the LIR blocks in which instruction `index` of `block` diverges.
    fn record_diverging_blocks(&mut self, block: BlockId, index: usize, result: Ty) {
        // No pass runs at -O0, so an instruction that can return now can always return.
        let may_become_divergent = result.is_never() || !self.emitter.cx.inference.is_dynamic();
        let blocks = self.emitter.diverging_blocks.drain(..);
        if let Some(keep_alives) = self.keep_alives.as_mut().filter(|_| may_become_divergent) {
            keep_alives.diverging_blocks[block].extend(blocks.map(|diverging| (index, diverging)));
        }
    }

    fn lower_operand(&mut self, value: Value, ty: Ty) -> TypedValue {
        let lowered =
            *self.values[value].get_or_insert_with(|| match self.source.constants[value] {
                Some(constant) => {
                    let literal = self.emitter.lower_literal(constant);
                    if self.emitter.cx.inference.is_dynamic() {
                        self.emitter.coerce_value(literal, Repr::Dyn)
                    } else {
                        literal.value
                    }
                }
                None => self.emitter.get_singleton_or_zero(ty),
            });
        TypedValue { value: lowered, ty }
    }

    fn lower_block(&mut self, id: BlockId) {
        self.emitter.current_block = id;
        let mut index = 0;
        let operand_types = self.inferred_types.visit_insts(self.source, id, |typed| {
            self.lower_inst(&typed);
            if typed.result.is_never() {
                self.emitter.emit_unreachable::<()>();
            }
            self.record_diverging_blocks(id, index, typed.result);
            index += 1;
        });
        self.emitter.on_error = OnError::Propagate;
        let term = operand_types
            .filter(|types| !types.contains(&Ty::NEVER))
            .map(|types| self.lower_terminator(id, types));
        self.emitter.builder.blocks[self.emitter.current_block].term =
            term.unwrap_or(Term::Unreachable);
    }

    fn lower_inst(&mut self, &TypedInst { inst, location, args, result }: &TypedInst) {
        if args.contains(&Ty::NEVER) {
            return;
        }
        let args: SmallVec<TypedValue, 6> =
            inst.args.iter().zip(args).map(|(&arg, &ty)| self.lower_operand(arg, ty)).collect();
        let emitter = &mut self.emitter;
        emitter.site.location = location;
        (emitter.location, emitter.on_error) = (inst.source_loc, inst.on_error);
        emitter.column = emitter.cx.inference.program().get_column_operand(self.source, inst);
        let produced = match inst.op {
            hir::Op::Unary(op) => emitter.emit_unary(op, args[0]),
            hir::Op::Binary(op) => emitter.emit_binary(op, args[0], args[1], result),
            hir::Op::Compare(op @ (mir::CompareOp::Eq | mir::CompareOp::Ne)) => {
                Some(emitter.emit_equality(op, args[0], args[1]))
            }
            hir::Op::Compare(op) => emitter.emit_ordered_comparison(op, args[0], args[1]),
            hir::Op::Send(selector) | hir::Op::SendUnitSubstring(selector) => {
                match select_dispatcher(&emitter.cx.query.types, self.source, args[0].ty, selector)
                {
                    Some(dispatcher) => emitter.emit_function_call(dispatcher, &args),
                    None => {
                        let is_unit_substring = !emitter.cx.inference.is_dynamic()
                            && inst.op != hir::Op::Send(selector);
                        emitter.emit_send(selector, &args, is_unit_substring, result)
                    }
                }
            }
            hir::Op::Call(function) => {
                emitter.emit_function_call(CallTarget::Function(function), &args)
            }
            hir::Op::CallSynthetic(synthetic) => {
                emitter.emit_function_call(CallTarget::Synthetic(synthetic), &args)
            }
            hir::Op::Builtin(set)
                if emitter.cx.inference.program().overload_sets[set].most_general()
                    == Builtin::TaskMayWait
                    && !emitter.cx.may_wait(emitter.site.caller) =>
            {
                Some(TypedValue {
                    value: emitter.builder.intern_constant(Const::Bool(false)),
                    ty: result,
                })
            }
            hir::Op::Builtin(set) => emitter.emit_builtin_call(set, &args, false, result),
            hir::Op::New(decl) => Some(emitter.emit_new_instance(decl, &args, result)),
            hir::Op::NewRecord(decl) => emitter.emit_new_record(decl, &args, result),
            hir::Op::NewMap => emitter.emit_map_literal(self.source, inst, &args, result),
            hir::Op::Check(check) => {
                emitter.emit_check(check, args[0]);
                return;
            }
            hir::Op::SharedInstance(decl) => {
                let object = emitter.cx.inference.get_allocated_instance(decl, true, result);
                let ty = emitter.cx.query.types.objects[object].ty;
                Some(TypedValue { value: emitter.get_singleton_or_zero(ty), ty })
            }
            hir::Op::KeepAlive => Some(emitter.emit_keep_alive(&args)),
            hir::Op::Fail(reason) => emitter.emit_trap(reason, args[0]),
        };
        if let (Some(dst), Some(produced)) = (inst.dst, produced) {
            self.values[dst] = emitter
                .cx
                .get_passing_repr(result)
                .map(|repr| emitter.coerce_value(produced, repr));
            self.record_definition(dst, result);
        }
    }

    fn lower_terminator(&mut self, id: BlockId, types: &[Ty]) -> Term {
        match self.source.blocks[id].term {
            Term::Jump { target, .. } if !self.inferred_types.is_reachable(target) => {
                Term::Unreachable
            }
            Term::Jump { target, ref args } => {
                let mut lowered_args = Values::new();
                for ((&arg, &ty), &param) in args
                    .iter()
                    .zip(types)
                    .zip(self.inferred_types.get_param_types(self.source, target))
                {
                    if let Some(repr) = self.emitter.cx.get_passing_repr(param) {
                        let arg = self.lower_operand(arg, ty);
                        lowered_args.push(self.emitter.coerce_value(arg, repr));
                    }
                }
                Term::Jump { target, args: lowered_args }
            }
            Term::Branch { cond, then, otherwise } => {
                match (
                    self.inferred_types.is_reachable(then),
                    self.inferred_types.is_reachable(otherwise),
                ) {
                    (true, true) => {
                        let cond = self.lower_operand(cond, types[0]);
                        Term::Branch { cond: self.emitter.emit_truthiness(cond), then, otherwise }
                    }
                    (true, false) => Term::jump(then),
                    (false, true) => Term::jump(otherwise),
                    (false, false) => Term::Unreachable,
                }
            }
            Term::Return(Some(value)) => {
                let value = self.lower_operand(value, types[0]);
                Term::Return(
                    self.emitter.builder.result.map(|repr| self.emitter.coerce_value(value, repr)),
                )
            }
            _ => Term::Unreachable,
        }
    }
}

impl Emitter<'_, '_> {
    fn emit_function_call(
        &mut self,
        callee: CallTarget,
        args: &[TypedValue],
    ) -> Option<TypedValue> {
        let callee =
            self.cx.query.get_specialization(callee, args.iter().map(|arg| arg.ty), self.site);
        self.emit_call(callee, args)
    }

    fn emit_call(&mut self, callee: SpecializationId, args: &[TypedValue]) -> Option<TypedValue> {
        let mut lowered_args = Values::new();
        for (index, &arg) in args.iter().enumerate() {
            if let Some(repr) =
                self.cx.get_passing_repr(self.cx.inference.get_param_type(callee, index))
            {
                lowered_args.push(self.coerce_value(arg, repr));
            }
        }
        let ty = self.cx.inference.get_result_type(callee);
        let dst = self.cx.get_passing_repr(ty).map(|repr| self.add_value(repr, ty));
        let callee = self.cx.get_or_assign_func_id(callee);
        self.emit_inst(Op::Call(callee), dst, lowered_args, true);
        self.finish_inst(dst, ty)
    }

    fn emit_new_instance(&mut self, decl: DeclId, args: &[TypedValue], result: Ty) -> TypedValue {
        let object = self.cx.inference.get_allocated_instance(decl, false, result);
        let layouts = self.cx.layouts;
        let is_zero_initialised = self.cx.inference.program().decls[decl].kind == DeclKind::Box;
        let mut slots = Values::new();
        for (index, field) in layouts.slots(object) {
            slots.push(if is_zero_initialised {
                self.builder.intern_zero(field.repr)
            } else {
                self.coerce_value(args[index], field.repr)
            });
        }
        self.emit_pure(
            Op::New(self.cx.query.types.objects[object].class_id()),
            &slots,
            self.cx.query.types.objects[object].ty,
        )
    }

    fn emit_keep_alive(&mut self, args: &[TypedValue]) -> TypedValue {
        let is_observable = |arg: &&TypedValue| self.cx.is_observable(arg.ty);
        let operands: Values = args.iter().filter(is_observable).map(|arg| arg.value).collect();
        if !operands.is_empty() {
            self.emit_inst(Op::KeepAlive, None, operands, false);
        }
        self.intern_constant(Const::Null, Ty::NULL)
    }
}
