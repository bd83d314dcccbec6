//! Analyses one specialization by abstract interpretation of its blocks in reverse postorder,
//! repeated until the types of its loop variables reach a fixed point.
//!
//! A branch condition or a successful operation narrows the type of a value in all the code that it
//! dominates. The interpreter therefore records the type of each operand at each use.

use mir_schema::mir::Const;
use ny_lir::cfg::{BlockId, OnError, Term, Value};
use ny_lir::id::{IdVec, filled_table};
use smallvec::SmallVec;

use super::{Dependent, InstLocation, Solver};
use crate::hir::{CallTarget, DeclKind, FnId, Function, Op, Predicate};
use crate::infer::dispatch::select_dispatcher;
use crate::infer::specialization::{InferredTypes, SpecializationId};
use crate::infer::ty::Ty;

#[derive(Clone, Copy, Default)]
struct BlockEntryState {
    /// A forward edge reaches the block in the current iteration.
    has_forward_edge: bool,
    /// A retreating edge has reached the block in some iteration.
    has_retreating_edge: bool,
    /// At a control-flow join: the join, over the edges seen so far, of the type of the value that
    /// the branch of its immediate dominator tests.
    subject_type: Option<Ty>,
}

struct AbstractInterpreter<'a> {
    specialization: SpecializationId,
    function_id: FnId,
    function: &'a Function,
    inferred_types: InferredTypes,
    /// The type of each value at the current instruction, after narrowing.
    value_types: IdVec<Value, Ty>,
    /// For each block parameter, the join of the arguments passed to it.
    param_types: IdVec<Value, Ty>,
    entry_states: IdVec<BlockId, BlockEntryState>,
    /// The active narrowings: the block in which each starts, the value, and its previous type.
    undo_log: Vec<(BlockId, Value, Ty)>,
    /// Narrowings by an instruction with an error edge, which hold only in its normal successor.
    deferred_narrowings: Vec<(BlockId, Value, Ty)>,
    has_changed: bool,
}

impl Solver<'_> {
    /// Recomputes the `inferred_types` of `id`. Returns `false`, and leaves them incomplete, if it
    /// must be analysed sparsely first.
    pub(super) fn analyse_specialization(&mut self, id: SpecializationId) -> bool {
        let caller = self.current.replace(Dependent { specialization: id, location: None });
        let function_id = self.result.specializations[id].function;
        let function = self.result.program.functions[function_id].clone();
        function.prefetch();
        let mut inferred_types =
            std::mem::take(&mut self.result.specializations[id].inferred_types);
        inferred_types.types.reserve(function.inst_count * 3);
        let mut interpreter = AbstractInterpreter {
            specialization: id,
            function_id,
            function: &function,
            inferred_types,
            value_types: IdVec::with_capacity(function.constants.len()),
            param_types: filled_table(function.constants.len(), Ty::NEVER),
            entry_states: filled_table(function.blocks.len(), BlockEntryState::default()),
            undo_log: Vec::new(),
            deferred_narrowings: Vec::new(),
            has_changed: true,
        };
        for (index, &param) in function.params().iter().enumerate() {
            interpreter.param_types[param] =
                self.read_var(self.result.specializations[id].param_var(index));
        }
        self.sparse.seed_loop_params(id, &function, &mut interpreter.param_types);
        while interpreter.has_changed && self.try_begin_traversal(id, &function) {
            interpreter.has_changed = false;
            interpreter.interpret_function(self);
        }
        self.result.specializations[id].inferred_types = interpreter.inferred_types;
        self.current = caller;
        !interpreter.has_changed
    }

    /// Returns the type of each constant of `function`, and `NEVER` for each other value.
    pub(super) fn iter_constant_types(&mut self, function: &Function) -> impl Iterator<Item = Ty> {
        function.constants.iter().map(|constant| {
            constant.map_or(Ty::NEVER, |constant| {
                self.widen_type(Ty::from_constant(constant, &self.result.program.interner))
            })
        })
    }

    #[cfg(test)]
    pub(super) fn count_steps(&mut self, count: usize) {
        self.result.step_count += count;
    }

    #[cfg(not(test))]
    pub(super) fn count_steps(&mut self, _count: usize) {}

    /// Returns the result type of `op`, and narrows `args` to the types for which it succeeds.
    #[inline]
    pub(super) fn infer_inst(
        &mut self,
        function: (FnId, &Function),
        op: Op,
        args: &mut [Ty],
        location: InstLocation,
    ) -> Ty {
        self.count_steps(1);
        match self.recovered_locations {
            _ if args.iter().any(|arg| arg.is_never()) => Ty::NEVER,
            None => self.infer_operation(function, op, args, location),
            Some(_) => self.infer_with_recovery(function, op, args, location),
        }
    }

    pub(super) fn infer_operation(
        &mut self,
        (function_id, function): (FnId, &Function),
        op: Op,
        args: &mut [Ty],
        location: InstLocation,
    ) -> Ty {
        match op {
            Op::Unary(op) => self.infer_unary(op, &mut args[0]),
            Op::Binary(op) => self.infer_binary(op, args),
            Op::Compare(op) => self.infer_compare(op, args),
            Op::Send(selector) | Op::SendUnitSubstring(selector) => {
                match select_dispatcher(&self.result.types, function, args[0], selector) {
                    Some(dispatcher) => self.infer_call(dispatcher, args, location),
                    None => self.infer_send(
                        selector,
                        args,
                        !self.result.is_dynamic && op != Op::Send(selector),
                        location,
                    ),
                }
            }
            Op::Call(function) => self.infer_call(CallTarget::Function(function), args, location),
            Op::CallSynthetic(synthetic) => {
                self.infer_call(CallTarget::Synthetic(synthetic), args, location)
            }
            Op::Builtin(set) => self.infer_builtin_call(set, args, location),
            Op::New(decl) if self.result.program.decls[decl].kind == DeclKind::Box => {
                self.infer_new_box(decl, function_id, location)
            }
            Op::New(decl) => self.infer_new_aggregate(decl, args, location),
            Op::NewRecord(decl) => {
                if !self.apply_field_checks(decl, args) {
                    return Ty::NEVER;
                }
                args.iter_mut().for_each(|arg| *arg = self.widen_type(*arg));
                self.infer_new_aggregate(decl, args, location)
            }
            Op::NewMap => self.infer_map_literal(args, location),
            Op::Check(check) => {
                if self.apply_check(check, &mut args[0]) {
                    Ty::NULL
                } else {
                    Ty::NEVER
                }
            }
            Op::SharedInstance(decl) => {
                let object = self.intern_unsplit_instance(decl, true);
                self.result.types.objects[object].ty
            }
            Op::KeepAlive => Ty::NULL,
            Op::Fail(_) => Ty::NEVER,
        }
    }

    /// Returns the value that the branch of `from` tests, and its type on the edge to `to`.
    pub(super) fn narrow_along_edge(
        &mut self,
        function: &Function,
        value_types: &IdVec<Value, Ty>,
        from: BlockId,
        to: BlockId,
    ) -> Option<(Value, Ty)> {
        let condition = function.conditions[from].filter(|_| !self.result.is_dynamic)?;
        let Term::Branch { then, .. } = function.blocks[from].term else { return None };
        let (subject, outcome) = (condition.subject, (to == then) != condition.negated);
        if let (Some(Const::Bool(constant)), Predicate::Truthy) =
            (function.constants[subject], condition.predicate)
        {
            return (constant != outcome).then_some((subject, Ty::NEVER));
        }
        Some((
            subject,
            self.narrow_by_predicate(value_types[subject], condition.predicate, outcome),
        ))
    }
}

impl AbstractInterpreter<'_> {
    fn interpret_function(&mut self, solver: &mut Solver) {
        let function = self.function;
        self.inferred_types.types.clear();
        self.inferred_types.block_offsets.clear();
        self.undo_log.clear();
        self.value_types.clear();
        self.value_types.extend(solver.iter_constant_types(function));
        self.entry_states[BlockId::ENTRY].has_forward_edge = true;
        for block in function.blocks.keys() {
            while let Some((_, value, ty)) =
                self.undo_log.pop_if(|last| !function.cfg.dominates(last.0, block))
            {
                self.value_types[value] = ty;
            }
            let is_reachable = self.enter_block(solver, block);
            self.inferred_types
                .block_offsets
                .push(is_reachable.then_some(self.inferred_types.types.len() as u32));
            if is_reachable {
                self.interpret_block(solver, block);
            }
        }
    }

    /// Applies the narrowings that the edges into `block` prove. Returns `true` if it is reachable.
    fn enter_block(&mut self, solver: &mut Solver, block: BlockId) -> bool {
        let cfg = &self.function.cfg;
        let entry = &mut self.entry_states[block];
        let is_reachable = std::mem::take(&mut entry.has_forward_edge)
            || (entry.has_retreating_edge && self.inferred_types.is_reachable(cfg.idom(block)));
        if let (Some(ty), Some(subject)) =
            (entry.subject_type.take(), self.find_join_subject(block))
        {
            self.narrow_value(block, subject, ty);
        }
        while let Some((next, value, ty)) = self.deferred_narrowings.pop() {
            if next == block && cfg.preds(block).len() == 1 {
                self.narrow_value(block, value, ty);
            }
        }
        if let (true, &[pred]) = (is_reachable, cfg.preds(block))
            && let Some((value, ty)) =
                solver.narrow_along_edge(self.function, &self.value_types, pred, block)
        {
            self.narrow_value(block, value, ty);
            return !ty.is_never();
        }
        is_reachable
    }

    /// Returns the value that is tested before the control-flow join `block`: in `if x.is("A") ||
    /// x.is("B") { }`, this is `x`.
    fn find_join_subject(&self, block: BlockId) -> Option<Value> {
        let cfg = &self.function.cfg;
        let is_join = cfg.preds(block).len() > 1 && !cfg.has_retreating_edge(block);
        Some(self.function.conditions[cfg.idom(block)].filter(|_| is_join)?.subject)
    }

    fn narrow_value(&mut self, block: BlockId, value: Value, ty: Ty) {
        let old = std::mem::replace(&mut self.value_types[value], ty);
        if old != ty {
            self.undo_log.push((block, value, old));
        }
    }

    fn interpret_block(&mut self, solver: &mut Solver, id: BlockId) {
        let block = &self.function.blocks[id];
        for &param in &block.params {
            self.value_types[param] = self.param_types[param];
            self.inferred_types.types.push(self.param_types[param]);
        }
        for (index, inst) in (0..).zip(&block.insts) {
            let mut args: SmallVec<Ty, 6> =
                inst.args.iter().map(|&arg| self.value_types[arg]).collect();
            self.inferred_types.types.extend_from_slice(&args);
            let handler = match inst.on_error {
                OnError::Goto(to) if !solver.is_proven_infallible(inst.op, &args) => Some(to),
                _ => None,
            };
            let result = solver.infer_inst(
                (self.function_id, self.function),
                inst.op,
                &mut args,
                InstLocation { block: id, index },
            );
            let result = solver.widen_type(result);
            self.inferred_types.types.push(result);
            if let Some(handler) = handler {
                self.propagate_edge(solver, id, handler);
            }
            if result.is_never() {
                return;
            }
            if let Some(dst) = inst.dst {
                self.value_types[dst] = result;
            }
            for (&arg, &ty) in inst.args.iter().zip(&args) {
                match (inst.on_error, &block.term) {
                    _ if ty == self.value_types[arg] || solver.result.is_dynamic => {}
                    (OnError::Goto(_), Term::Jump { target, .. }) => {
                        self.deferred_narrowings.push((*target, arg, ty))
                    }
                    (OnError::Goto(_), _) => {}
                    _ => self.narrow_value(id, arg, ty),
                }
            }
        }
        self.interpret_terminator(solver, id);
    }

    fn interpret_terminator(&mut self, solver: &mut Solver, id: BlockId) {
        let term = &self.function.blocks[id].term;
        self.inferred_types
            .types
            .extend(term.operands().iter().map(|&operand| self.value_types[operand]));
        if term.operands().iter().any(|&operand| self.value_types[operand].is_never()) {
            return;
        }
        match *term {
            Term::Jump { target, ref args } => {
                solver.count_steps(args.len());
                for (&param, &arg) in self.function.blocks[target].params.iter().zip(args) {
                    let joined =
                        solver.result.types.join(self.param_types[param], self.value_types[arg]);
                    self.has_changed |= std::mem::replace(&mut self.param_types[param], joined)
                        != joined
                        && target <= id;
                }
                self.propagate_edge(solver, id, target);
            }
            Term::Branch { then, otherwise, .. } => {
                for target in [then, otherwise] {
                    // `enter_block` checks the edge into a block that has one predecessor.
                    let is_join = self.function.cfg.preds(target).len() > 1;
                    if !(is_join
                        && solver
                            .narrow_along_edge(self.function, &self.value_types, id, target)
                            .is_some_and(|(_, ty)| ty.is_never()))
                    {
                        self.propagate_edge(solver, id, target);
                    }
                }
            }
            Term::Return(Some(value)) => solver.join_into(
                self.value_types[value],
                solver.result.specializations[self.specialization].result_var,
            ),
            _ => {}
        }
    }

    fn propagate_edge(&mut self, solver: &mut Solver, from: BlockId, to: BlockId) {
        if let Some(subject) = self.find_join_subject(to) {
            let tested = solver
                .narrow_along_edge(self.function, &self.value_types, from, to)
                .filter(|&(value, _)| value == subject);
            let ty = tested.map_or(self.value_types[subject], |(_, ty)| ty);
            let subject_type = &mut self.entry_states[to].subject_type;
            *subject_type = Some(solver.result.types.join(subject_type.unwrap_or(Ty::NEVER), ty));
        }
        if to > from {
            self.entry_states[to].has_forward_edge = true;
        } else if !self.inferred_types.is_reachable(to)
            && !std::mem::replace(&mut self.entry_states[to].has_retreating_edge, true)
        {
            self.has_changed = true;
        }
    }
}
