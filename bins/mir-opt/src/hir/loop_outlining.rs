//! Moves the loops of a very long function to functions of their own.
//!
//! The costly passes and LLVM's optimiser skip a very long function, because they take superlinear
//! time. An outlined loop is short enough for both. Its function takes the values that the loop
//! uses, and returns a tuple: the index of the exit that it took, the error if that exit was an
//! error edge, and the values that later code uses. The call has no source location, so stack traces
//! do not change.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use mir_schema::mir::{CompareOp, Const};
use ny_lir::cfg::{self, Block, BlockId, LiveIn, Loops, OnError, Term, Value, Values};
use ny_lir::id::{IdVec, filled_table};
use nyrt::builtins::Builtin;

use super::function_body::{Body, build_function, build_inst};
use super::{DeclId, FnId, Function, Inst, Op, Program, Selector};

/// In HIR instructions, each of which becomes about one to three LIR instructions.
const MIN_FUNCTION_SIZE: usize = 3_000;
const MAX_LOOP_SIZE: usize = 1_500;

/// The fields of the result tuple that precede the loop's live-out values.
const EXIT_INDEX_FIELD: usize = 0;
const ERROR_FIELD: usize = 1;
const FIRST_VALUE_FIELD: usize = 2;

/// An edge that leaves a loop.
struct LoopExit {
    target: BlockId,
    args: Values,
    is_error_edge: bool,
}

pub fn outline_loops(program: &mut Program) {
    for id in program.functions.keys() {
        let source = program.functions[id].clone();
        let loops = select_loops(&source);
        if loops.is_empty() {
            continue;
        }
        let mut is_defined_in_loop: IdVec<Value, bool> =
            filled_table(source.constants.len(), false);
        let blocks = loops.values().flatten().map(|&block| &source.blocks[block]);
        blocks.flat_map(Block::definitions).for_each(|value| is_defined_in_loop[value] = true);
        let def_blocks = cfg::compute_def_blocks(&source.blocks, source.constants.len());
        let live_in = cfg::compute_live_in(&source.blocks, &source.cfg, &def_blocks, |value| {
            is_defined_in_loop[value].then_some(value)
        });
        let caller = Body { blocks: source.blocks.clone(), constants: source.constants.clone() };
        let mut outliner = LoopOutliner { program, source: &source, live_in, caller };
        loops.values().for_each(|members| outliner.outline_loop(members));
        program.functions[id] = build_function(&source, outliner.caller);
    }
}

/// Returns the sorted blocks of each outermost loop that is short enough, keyed by its header.
fn select_loops(function: &Function) -> BTreeMap<BlockId, Vec<BlockId>> {
    let mut selected = BTreeMap::<_, Vec<_>>::new();
    let Function { blocks, cfg, .. } = function;
    // A call holds its arguments until it returns, which would extend an observable lifetime.
    if function.inst_count < MIN_FUNCTION_SIZE
        || blocks.iter().flat_map(|block| &block.insts).any(|inst| inst.op == Op::KeepAlive)
        || blocks.keys().any(|block| cfg.is_irreducible(block))
    {
        return selected;
    }
    let loops = Loops::compute(cfg, blocks.len());
    let mut sizes: IdVec<BlockId, usize> = filled_table(blocks.len(), 0);
    for (id, block) in blocks.iter_enumerated() {
        loops.enclosing_loops(id).for_each(|header| sizes[header] += block.insts.len() + 1);
    }
    for id in blocks.keys() {
        let short_loops = loops.enclosing_loops(id).take_while(|&it| sizes[it] <= MAX_LOOP_SIZE);
        if let Some(header) = short_loops.last() {
            selected.entry(header).or_default().push(id);
        }
    }
    selected
}

struct LoopOutliner<'a> {
    program: &'a mut Program,
    source: &'a Function,
    /// Lists only the values that a selected loop defines.
    live_in: LiveIn,
    caller: Body,
}

impl LoopOutliner<'_> {
    /// Replaces the loop whose blocks are `members`, header first, with a call.
    fn outline_loop(&mut self, members: &[BlockId]) {
        let (source, header) = (self.source, members[0]);
        let iter_blocks = || members.iter().map(|&id| &source.blocks[id]);
        let defined: BTreeSet<Value> = iter_blocks().flat_map(Block::definitions).collect();
        let used = iter_blocks().flat_map(Block::operands).filter(|it| !defined.contains(it));
        let (constants, inputs): (BTreeSet<_>, BTreeSet<_>) =
            used.partition(|&value| source.constants[value].is_some());

        let mut callee = Body::default();
        let all_values = defined.iter().chain(&constants).chain(&inputs);
        let renamed: HashMap<Value, Value> =
            all_values.map(|&value| (value, callee.add_value(source.constants[value]))).collect();
        let header_params = &source.blocks[header].params;
        let args: Values = header_params.iter().map(|_| callee.add_value(None)).collect();
        let params = args.iter().copied().chain(inputs.iter().map(|it| renamed[it])).collect();
        let term = Term::Jump { target: BlockId(1), args };
        callee.blocks.push(Block { params, insts: Vec::new(), term });
        let exits = self.copy_loop_blocks(members, &renamed, &mut callee);

        let find_live_values = |exit: &LoopExit| -> BTreeSet<Value> {
            let live = self.live_in[exit.target].iter().chain(&exit.args);
            live.copied().filter(|value| defined.contains(value)).collect()
        };
        let live_values: Vec<_> = exits.iter().map(find_live_values).collect();
        let outputs: BTreeSet<Value> = live_values.iter().flatten().copied().collect();
        let (decls, interner) = (&mut self.program.decls, &self.program.interner);
        let tuple = decls.add_tuple(FIRST_VALUE_FIELD + outputs.len(), interner);
        let (null, catch) =
            (callee.add_value(Some(Const::Null)), self.intern_builtin(Builtin::Catch));
        for (index, (exit, live)) in exits.iter().zip(&live_values).enumerate() {
            let block = callee.add_block(Term::Unreachable);
            let error =
                if exit.is_error_edge { callee.append_inst(block, catch, &[]) } else { null };
            let mut fields = vec![callee.add_value(Some(Const::Int(index as i64))), error];
            // A header parameter is defined at every exit, so its type need not include null.
            let is_defined = |value| live.contains(value) || header_params.contains(value);
            fields.extend(outputs.iter().map(|it| if is_defined(it) { renamed[it] } else { null }));
            let result = callee.append_inst(block, Op::New(tuple), &fields);
            callee.blocks[block].term = Term::Return(Some(result));
        }
        let callee = self.program.functions.push_and_get_key(build_function(source, callee));
        let result = self.emit_call(header, callee, &inputs);
        for (field, &output) in (FIRST_VALUE_FIELD..).zip(&outputs) {
            let projection = build_inst(build_projection(tuple, field), output, &[result]);
            self.caller.blocks[header].insts.push(projection);
        }
        self.emit_exit_dispatch(header, tuple, result, exits);
    }

    /// Appends `members` to `callee`, and returns their exits. The exits jump to the blocks that
    /// will follow, one for each.
    fn copy_loop_blocks(
        &self,
        members: &[BlockId],
        renamed: &HashMap<Value, Value>,
        callee: &mut Body,
    ) -> Vec<LoopExit> {
        let mut exits = Vec::new();
        for &id in members {
            let mut block = self.source.blocks[id].clone();
            let mut redirect = |target: &mut BlockId, args: &mut Values, is_error_edge| {
                let index = members.binary_search(target).unwrap_or_else(|_| {
                    exits.push(LoopExit {
                        target: *target,
                        args: std::mem::take(args),
                        is_error_edge,
                    });
                    members.len() + exits.len() - 1
                });
                *target = (1 + index).into();
            };
            match &mut block.term {
                Term::Jump { target, args } => redirect(target, args, false),
                term => term.for_each_target_mut(|it| redirect(it, &mut Values::new(), false)),
            }
            for inst in &mut block.insts {
                inst.dst = inst.dst.map(|dst| renamed[&dst]);
                if let OnError::Goto(handler) = &mut inst.on_error {
                    redirect(handler, &mut Values::new(), true);
                }
            }
            block.params.iter_mut().for_each(|param| *param = renamed[param]);
            block.operands_mut().for_each(|operand| *operand = renamed[operand]);
            callee.blocks.push(block);
        }
        exits
    }

    /// Replaces the contents of `header` with a call of `callee`, and returns its result.
    fn emit_call(&mut self, header: BlockId, callee: FnId, inputs: &BTreeSet<Value>) -> Value {
        let old_params = self.source.blocks[header].params.iter();
        let params: Values = old_params.map(|_| self.caller.add_value(None)).collect();
        let args: Values = params.iter().chain(inputs).copied().collect();
        self.caller.blocks[header] = Block { params, ..Block::default() };
        self.caller.append_inst(header, Op::Call(callee), &args)
    }

    /// Ends `block` with a branch to the one of `exits` that `result` names.
    fn emit_exit_dispatch(
        &mut self,
        mut block: BlockId,
        tuple: DeclId,
        result: Value,
        exits: Vec<LoopExit>,
    ) {
        let rethrow = self.intern_builtin(Builtin::Rethrow);
        let (caller, exit_count) = (&mut self.caller, exits.len());
        let taken = caller.append_inst(block, build_projection(tuple, EXIT_INDEX_FIELD), &[result]);
        for (index, LoopExit { target, args, is_error_edge }) in exits.into_iter().enumerate() {
            let then = caller.add_block(Term::Unreachable);
            if is_error_edge {
                let error =
                    caller.append_inst(then, build_projection(tuple, ERROR_FIELD), &[result]);
                let inst = build_inst(rethrow, caller.add_value(None), &[error]);
                caller.blocks[then].insts.push(Inst { on_error: OnError::Goto(target), ..inst });
            } else {
                caller.blocks[then].term = Term::Jump { target, args };
            }
            let otherwise = caller.add_block(Term::Unreachable);
            caller.blocks[block].term = if index + 1 < exit_count {
                let index = caller.add_value(Some(Const::Int(index as i64)));
                let cond = caller.append_inst(block, Op::Compare(CompareOp::Eq), &[taken, index]);
                Term::Branch { cond, then, otherwise }
            } else {
                Term::jump(then)
            };
            block = otherwise;
        }
    }

    fn intern_builtin(&mut self, builtin: Builtin) -> Op {
        Op::Builtin(
            self.program.overload_sets.intern_singleton(builtin, builtin.signature().symbol),
        )
    }
}

fn build_projection(tuple: DeclId, field: usize) -> Op {
    Op::Send(Selector::Project(tuple, field as u32))
}
