//! Decides which parameters each function owns, and therefore which arguments a call consumes.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use foldhash::HashSet;
use ny_lir::id::{IdVec, filled_table};
use ny_lir::properties::ConsumedOperands;
use ny_lir::{BlockId, FuncId, Function, Inst, Op, TagSet, Term, Value};
use smallvec::SmallVec;

use super::{may_be_object, returns_borrowed};
use crate::call_graph::CallGraphScc;
use crate::effects::is_arithmetic;
use crate::function_builder::FunctionBuilder;

/// For each function, whether it owns each parameter. A missing entry means borrowed.
pub struct OwnedParams(IdVec<FuncId, SmallVec<bool, 8>>);

/// Returns the function and index of each parameter that receives a field or an element.
fn find_loaded_params(functions: &IdVec<FuncId, FunctionBuilder>) -> HashSet<(FuncId, usize)> {
    let mut loaded_params = HashSet::default();
    for function in functions {
        let mut is_loaded: IdVec<Value, bool> = filled_table(function.values.len(), false);
        for inst in function.blocks.iter().flat_map(|block| &block.insts) {
            if let Op::Call(callee) = inst.op {
                let indices = (0..inst.args.len()).filter(|&index| is_loaded[inst.args[index]]);
                loaded_params.extend(indices.map(|index| (callee, index)));
            } else if let Some(dst) = inst.dst.filter(|&dst| may_be_object(function, dst)) {
                is_loaded[dst] =
                    returns_borrowed(inst.op) && (inst.op != Op::Cast || is_loaded[inst.args[0]]);
            }
        }
    }
    loaded_params
}

impl OwnedParams {
    /// A parameter is owned if the function may pass it to an operation that consumes it, unless
    /// only some paths consume it and a caller passes a loaded box. Owning would then cost a retain
    /// and a release on the other paths. Either choice is safe, so one traversal of `sccs` in
    /// postorder suffices. The runtime calls `hooks` with borrowed arguments.
    pub fn infer(
        functions: &IdVec<FuncId, FunctionBuilder>,
        sccs: &[CallGraphScc],
        hooks: &[FuncId],
    ) -> Self {
        let mut owned_params = Self(filled_table(functions.len(), SmallVec::new()));
        let loaded_params = find_loaded_params(functions);
        for &id in sccs.iter().flat_map(|scc| &scc.members).filter(|id| !hooks.contains(id)) {
            let function = &functions[id];
            let mut is_owned = owned_params.find_consumed_params(function);
            for (index, is_owned) in is_owned.iter_mut().enumerate() {
                let param = function.params()[index];
                // A uniquely owned string grows in place, which saves more than counting costs.
                if *is_owned
                    && loaded_params.contains(&(id, index))
                    && !function.tags(param).intersects(TagSet::STRING)
                {
                    *is_owned = owned_params.is_always_consumed(function, param);
                }
            }
            owned_params.0[id] = is_owned;
        }
        owned_params
    }

    fn find_consumed_params(&self, function: &Function) -> SmallVec<bool, 8> {
        if !function.params().iter().any(|&param| may_be_object(function, param)) {
            return SmallVec::new();
        }
        function.prefetch();
        let mut is_consumed: IdVec<Value, bool> = filled_table(function.values.len(), false);
        for block in function.blocks.iter().rev() {
            if let Term::Jump { target, args } = &block.term {
                for (&arg, &param) in args.iter().zip(&function.blocks[*target].params) {
                    is_consumed[arg] |= is_consumed[param];
                }
            }
            for inst in block.insts.iter().rev().filter(|inst| !is_arithmetic(inst.op)) {
                let is_consumed_cast =
                    inst.op == Op::Cast && inst.dst.is_some_and(|dst| is_consumed[dst]);
                for (index, &arg) in inst.args.iter().enumerate() {
                    is_consumed[arg] |= is_consumed_cast || self.consumes_operand(inst, index);
                }
            }
        }
        let params = function.params().iter();
        params.map(|&param| is_consumed[param] && may_be_object(function, param)).collect()
    }

    /// Returns `true` if every path from the entry of `function` to a return consumes `param`.
    fn is_always_consumed(&self, function: &Function, param: Value) -> bool {
        let mut is_reached: IdVec<BlockId, bool> = filled_table(function.blocks.len(), false);
        is_reached[BlockId::ENTRY] = true;
        for (id, block) in function.blocks.iter_enumerated() {
            let consumes_param = |inst: &Inst| {
                let mut args = inst.args.iter().enumerate();
                args.any(|(index, &arg)| {
                    arg == param && (inst.op == Op::Cast || self.consumes_operand(inst, index))
                })
            };
            if !is_reached[id]
                || block.term.operands().contains(&param)
                || block.insts.iter().any(consumes_param)
            {
                continue;
            }
            if matches!(block.term, Term::Return(_)) {
                return false;
            }
            block.term.for_each_target(|target| is_reached[target] = true);
        }
        true
    }

    pub fn owns_param(&self, function: FuncId, index: usize) -> bool {
        self.0[function].get(index) == Some(&true)
    }

    /// Returns `true` if `inst` takes over a reference to its operand at `index`.
    pub fn consumes_operand(&self, inst: &Inst, index: usize) -> bool {
        match inst.op.properties().consumes {
            ConsumedOperands::Only(operands) => operands.contains(index),
            ConsumedOperands::All => true,
            ConsumedOperands::OwnedByCallee(callee) => self.owns_param(callee, index),
        }
    }
}
