//! SSA reconstruction, for passes that give some values (*variables*) several definitions.
//!
//! A pass can therefore duplicate blocks without renaming, or promote a field to a variable. A
//! `Cast` whose result is a variable with the representation of its operand is an assignment.

use foldhash::HashSet;

use super::simplify_cfg;
use crate::function_builder::FunctionBuilder;
use ny_lir::cfg::{self, BlockId, CfgInfo, LiveIn, Term, Value};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Function, Op};

#[derive(Default)]
pub struct SsaUpdater(IdVec<Value, bool>);

impl SsaUpdater {
    pub fn add_variable(&mut self, value: Value) {
        if value.index() >= self.0.len() {
            self.0.resize(value.index() + 1, false);
        }
        self.0[value] = true;
    }

    fn is_variable(&self, value: Value) -> bool {
        self.0.get(value) == Some(&true)
    }

    /// Renames every variable, adds the block parameters that joins need, and simplifies the CFG.
    pub fn reconstruct_ssa(self, function: &mut FunctionBuilder) -> CfgInfo {
        let cfg_info = cfg::split_edges(&mut function.blocks);
        let live = self.compute_live_in(function, &cfg_info);
        let mut renamer = Renamer {
            variables: &self,
            current_values: self.0.keys().collect(),
            exit_values: IdVec::with_capacity(function.blocks.len()),
            added_params: Vec::new(),
            function,
        };
        for id in live.keys() {
            renamer.rename_block(id, &cfg_info, &live);
        }
        for (block, variable) in std::mem::take(&mut renamer.added_params) {
            for &pred in cfg_info.preds(block) {
                let value = renamer.get_exit_value(pred, variable);
                if let Term::Jump { args, .. } = &mut renamer.function.blocks[pred].term {
                    args.push(value);
                }
            }
        }
        replace_trivial_params(function, &cfg_info);
        simplify_cfg::simplify_cfg(function)
    }

    fn compute_live_in(&self, function: &Function, cfg_info: &CfgInfo) -> LiveIn {
        let (mut defined, mut uses) = (HashSet::default(), Vec::new());
        for (id, block) in function.blocks.iter_enumerated() {
            let variables = |values: &'_ [Value]| -> Vec<(Value, BlockId)> {
                values
                    .iter()
                    .filter(|&&value| self.is_variable(value))
                    .map(|&value| (value, id))
                    .collect()
            };
            defined.extend(variables(&block.params));
            let uses_and_results = block.insts.iter().map(|inst| (&inst.args[..], inst.dst));
            for (operands, result) in uses_and_results.chain([(block.term.operands(), None)]) {
                uses.extend(variables(operands).into_iter().filter(|used| !defined.contains(used)));
                defined.extend(variables(result.as_slice()));
            }
        }
        cfg::compute_live_ranges(function.blocks.len(), cfg_info, uses, |value, block| {
            defined.contains(&(value, block))
        })
    }
}

struct Renamer<'a> {
    function: &'a mut FunctionBuilder,
    variables: &'a SsaUpdater,
    /// The reaching definition of each live variable at the current instruction.
    current_values: IdVec<Value, Value>,
    /// For each renamed block, its live-out variables in ascending order, with their values.
    exit_values: IdVec<BlockId, Vec<(Value, Value)>>,
    /// The block and variable of each added parameter, in the order of each block's parameters.
    added_params: Vec<(BlockId, Value)>,
}

impl Renamer<'_> {
    fn rename_block(&mut self, id: BlockId, cfg_info: &CfgInfo, live: &LiveIn) {
        let mut block = std::mem::take(&mut self.function.blocks[id]);
        block.params.iter_mut().for_each(|param| *param = self.define_variable(*param));
        for &variable in &live[id] {
            let mut inputs =
                cfg_info.preds(id).iter().map(|&pred| self.get_exit_value(pred, variable));
            let first_input = if cfg_info.has_retreating_edge(id) { None } else { inputs.next() };
            if let Some(unique_input) =
                first_input.filter(|&first| inputs.all(|other| other == first))
            {
                self.current_values[variable] = unique_input;
            } else {
                assert!(id != BlockId::ENTRY, "{variable:?} is used before its definition");
                block.params.push(self.define_variable(variable));
                self.added_params.push((id, variable));
            }
        }
        block.insts.retain_mut(|inst| {
            inst.args.iter_mut().for_each(|arg| *arg = self.read_variable(*arg));
            let Some(variable) = inst.dst.filter(|&dst| self.variables.is_variable(dst)) else {
                return true;
            };
            let is_assignment = inst.op == Op::Cast
                && self.function.repr(variable) == self.function.repr(inst.args[0]);
            if is_assignment {
                self.current_values[variable] = inst.args[0];
            } else {
                inst.dst = Some(self.define_variable(variable));
            }
            !is_assignment
        });
        block
            .term
            .operands_mut()
            .iter_mut()
            .for_each(|operand| *operand = self.read_variable(*operand));

        let mut live_out = Vec::new();
        block.for_each_successor(|next| {
            live_out.extend(
                live[next].iter().map(|&variable| (variable, self.current_values[variable])),
            )
        });
        live_out.sort_unstable();
        self.exit_values.push(live_out);
        self.function.blocks[id] = block;
    }

    fn read_variable(&self, value: Value) -> Value {
        self.current_values.get(value).copied().unwrap_or(value)
    }

    fn define_variable(&mut self, value: Value) -> Value {
        if self.variables.is_variable(value) {
            let info = self.function.values[value];
            self.current_values[value] = self.function.add_value(info);
        }
        self.read_variable(value)
    }

    fn get_exit_value(&self, block: BlockId, variable: Value) -> Value {
        let values = &self.exit_values[block];
        values[values.partition_point(|&(other, _)| other < variable)].1
    }
}

/// Replaces each block parameter that has a single distinct argument (a trivial phi) with that
/// argument. The parameter is then dead.
fn replace_trivial_params(function: &mut Function, cfg_info: &CfgInfo) {
    /// Each iteration resolves one more level of nested loops.
    const MAX_ITERATIONS: usize = 8;
    let mut replaced: IdVec<Value, Option<Value>> = filled_table(function.values.len(), None);
    let resolve = |replaced: &IdVec<Value, Option<Value>>, value| {
        std::iter::successors(Some(value), |&value| replaced[value]).last().unwrap_or(value)
    };
    for _ in 0..MAX_ITERATIONS {
        let mut changed = false;
        for (id, block) in function.blocks.iter_enumerated().skip(1) {
            for (index, &param) in block.params.iter().enumerate() {
                let inputs = cfg_info
                    .preds(id)
                    .iter()
                    .map(|&pred| function.blocks[pred].term.operands()[index]);
                let mut others =
                    inputs.map(|input| resolve(&replaced, input)).filter(|&input| input != param);
                let unique_input = others.next().filter(|&first| {
                    replaced[param].is_none() && others.all(|other| other == first)
                });
                changed |= unique_input.is_some();
                replaced[param] = replaced[param].or(unique_input);
            }
        }
        if !changed {
            break;
        }
    }
    for block in &mut function.blocks {
        block.operands_mut().for_each(|operand| *operand = resolve(&replaced, *operand));
    }
}
