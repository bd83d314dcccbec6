//! Adds a single-loop version of a chain such as `array.map(f).filter(g).fold(0, h)`.
//!
//! Fusion interleaves the calls of the stages, which is unobservable only if they have no side
//! effects. That is known only after inference, so the chain moves to a function with both versions:
//!
//! ```text
//! if the receiver is an array, each stage is a function, and CanSpeculate() {
//!   try { return runChain(...) } catch { }
//! }
//! return the original chain
//! ```
//!
//! The `speculation` pass replaces `CanSpeculate` by a constant. If a stage raises, the original
//! chain runs, so the error is the one that it would have raised first. The call of the new function
//! has no source location, so stack traces do not change.

use std::ops::Range;

use mir_schema::mir::Const;
use ny_lir::cfg::{BlockId, OnError, Term, Value, Values};
use ny_lir::id::{IdVec, filled_table};
use nyrt::builtins::Builtin;
use nyrt::layout::ClassId;

use super::function_body::{Body, build_function, build_inst};
use super::{DeclKind, Function, Inst, Op, Program, Selector, SyntheticFunction};

/// The number of stage parameters of the prelude's `runChain`. Those at even indices are predicates,
/// and the others are transformations.
const STAGE_COUNT: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Filter,
    Map,
    Count,
    Fold,
    Sum,
    Length,
}

/// Calls in one block, each of which is the only use of the previous one's result.
struct Chain {
    /// The index of each call in the block.
    inst_indices: Vec<usize>,
    /// The function argument for each stage parameter of `runChain`.
    stages: [Option<Value>; STAGE_COUNT],
    last_method: Method,
}

pub fn fuse_chains(program: &mut Program) {
    for id in program.functions.keys() {
        let source = program.functions[id].clone();
        let chains = find_chains(program, &source);
        if chains.is_empty() {
            continue;
        }
        let mut caller =
            Body { blocks: source.blocks.clone(), constants: source.constants.clone() };
        // In reverse, so that the indices of the remaining chains stay valid.
        for (block, chain) in chains.iter().rev() {
            let calls: Vec<&Inst> = chain
                .inst_indices
                .iter()
                .map(|&index| &source.blocks[*block].insts[index])
                .collect();
            let stage_args = calls.iter().flat_map(|call| &call.args[1..]);
            let args: Values = calls[0].args[..1].iter().chain(stage_args).copied().collect();
            let body = build_versions(program, chain, &calls, &args);
            let name = format!("{}.<chain>", source.name).into();
            let function = Function::new(name, source.location, body.blocks, body.constants, None);
            let function = program.functions.push_and_get_key(function.into());
            let (insts, (&last, others)) = (
                &mut caller.blocks[*block].insts,
                chain.inst_indices.split_last().expect("a chain has calls"),
            );
            insts[last] =
                Inst { dst: insts[last].dst, ..build_inst(Op::Call(function), args[0], &args) };
            others.iter().rev().for_each(|&index| drop(insts.remove(index)));
        }
        program.functions[id] = build_function(&source, caller);
    }
}

fn classify_call(program: &Program, inst: &Inst) -> Option<Method> {
    let Op::Send(Selector::Method(name, arity)) = inst.op else { return None };
    let method = match (program.interner.resolve(name), arity) {
        ("filter", 1) => Method::Filter,
        ("map", 1) => Method::Map,
        ("count", 1) => Method::Count,
        ("fold", 2) => Method::Fold,
        ("sum", 0) => Method::Sum,
        ("length" | "size" | "len", 0) => Method::Length,
        _ => return None,
    };
    (inst.on_error == OnError::Propagate).then_some(method)
}

fn count_uses(function: &Function) -> IdVec<Value, u32> {
    let mut use_counts = filled_table(function.constants.len(), 0);
    function
        .blocks
        .iter()
        .flat_map(|block| block.operands())
        .for_each(|value| use_counts[value] += 1);
    use_counts
}

/// Returns the chains of `function` in program order. They do not overlap.
fn find_chains(program: &Program, function: &Function) -> Vec<(BlockId, Chain)> {
    let (mut chains, mut use_counts) = (Vec::new(), None);
    for (id, block) in function.blocks.iter_enumerated() {
        let mut unvisited = 0..block.insts.len();
        while let Some(start) = unvisited.next() {
            if let Some(Method::Filter | Method::Map) = classify_call(program, &block.insts[start])
            {
                let use_counts = use_counts.get_or_insert_with(|| count_uses(function));
                if let Some(chain) =
                    match_chain(program, &block.insts, start..unvisited.end, use_counts)
                {
                    unvisited.start = chain.inst_indices[chain.inst_indices.len() - 1] + 1;
                    chains.push((id, chain));
                }
            }
        }
    }
    chains
}

/// Returns the longest chain that starts at the first of `indices`, if it has at least two calls.
fn match_chain(
    program: &Program,
    insts: &[Inst],
    indices: Range<usize>,
    use_counts: &IdVec<Value, u32>,
) -> Option<Chain> {
    let mut chain =
        Chain { inst_indices: Vec::new(), stages: [None; STAGE_COUNT], last_method: Method::Map };
    let (mut receiver, mut next_stage) = (insts[indices.start].args[0], 0);
    for index in indices {
        let inst = &insts[index];
        // Creating a closure has no effect, so the earlier calls may move past it.
        if let Op::New(decl) | Op::SharedInstance(decl) = inst.op
            && matches!(program.decls[decl].kind, DeclKind::Closure { .. })
        {
            continue;
        }
        let Some(method) = classify_call(program, inst).filter(|_| inst.args[0] == receiver) else {
            break;
        };
        if let Method::Filter | Method::Map | Method::Count = method {
            next_stage += usize::from((next_stage % 2 == 1) != (method == Method::Map));
            let Some(stage) = chain.stages.get_mut(next_stage) else { break };
            *stage = Some(inst.args[1]);
            next_stage += 1;
        }
        chain.inst_indices.push(index);
        chain.last_method = method;
        match (method, inst.dst) {
            (Method::Filter | Method::Map, Some(dst)) if use_counts[dst] == 1 => receiver = dst,
            _ => break,
        }
    }
    (chain.inst_indices.len() > 1).then_some(chain)
}

/// Builds the function with both versions of `chain`. Its parameters stand for `args`: the first
/// receiver, and then the arguments of each of the `calls`.
fn build_versions(program: &mut Program, chain: &Chain, calls: &[&Inst], args: &[Value]) -> Body {
    let mut body = Body::default();
    let [entry, original, handler, success] = [(); 4].map(|()| body.add_block(Term::Unreachable));
    let params: Values = args.iter().map(|_| body.add_value(None)).collect();
    body.blocks[entry].params = params.clone();
    let get_param =
        |arg: Value| params[args.iter().position(|&it| it == arg).expect("`arg` is in `args`")];
    let mut call_builtin = |builtin: Builtin| {
        Op::Builtin(program.overload_sets.intern_singleton(builtin, builtin.signature().symbol))
    };

    let mut result = params[0];
    for call in calls {
        let call_args = call.args[1..].iter().map(|&arg| get_param(arg));
        let (args, dst) = ([result].into_iter().chain(call_args).collect(), body.add_value(None));
        body.blocks[original].insts.push(Inst { dst: Some(dst), args, ..**call });
        result = dst;
    }
    body.blocks[original].term = Term::Return(Some(result));

    let [null, zero] = [Const::Null, Const::Int(0)].map(|constant| body.add_value(Some(constant)));
    let last_args = &calls[calls.len() - 1].args;
    let ending = match chain.last_method {
        Method::Filter | Method::Map => [null; 4],
        Method::Fold => [get_param(last_args[1]), get_param(last_args[2]), null, null],
        Method::Sum => [zero, null, zero, null],
        Method::Count | Method::Length => [zero, null, null, zero],
    };
    let stages = chain.stages.map(|stage| stage.map_or(null, get_param));
    let functions = stages.iter().chain(&ending[1..2]).filter(|&&value| value != null);
    let mut tests = vec![(Op::Send(Selector::IsBuiltin(ClassId::ARRAY)), vec![params[0]])];
    tests.extend(functions.map(|&function| (Op::Send(Selector::IsFunction), vec![function])));
    tests.push((call_builtin(Builtin::CanSpeculate), Vec::new()));
    let mut block = entry;
    for (op, args) in tests {
        let (cond, then) = (body.append_inst(block, op, &args), body.add_block(Term::Unreachable));
        body.blocks[block].term = Term::Branch { cond, then, otherwise: original };
        block = then;
    }

    let run_chain = Op::CallSynthetic(SyntheticFunction::Prelude("runChain"));
    let result = body.append_inst(block, run_chain, &[&params[..1], &stages, &ending].concat());
    body.blocks[block].insts[0].on_error = OnError::Goto(handler);
    body.blocks[block].term = Term::jump(success);
    body.blocks[success].term = Term::Return(Some(result));
    body.append_inst(handler, call_builtin(Builtin::Catch), &[]);
    body.blocks[handler].term = Term::jump(original);
    body
}
