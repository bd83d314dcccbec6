//! Decides each branch on `CanSpeculate`, whose true successor starts with a call.
//!
//! The call may run if its effects cannot be observed when it is abandoned at an error, or when the
//! order of its steps changes: it writes only objects that it allocates, and has no other side
//! effect. It must also terminate, so only the callee itself may have a loop, and only one.

use foldhash::HashMap;
use ny_lir::cfg::Term;
use ny_lir::id::{IdVec, filled_table};
use ny_lir::properties::ResultKind;
use ny_lir::{FuncId, Function, Op, Value};
use nyrt::builtins::{Builtin, Effects, ReturnType};

use crate::effects::{ALL_ALIAS_CLASSES, EffectAnalysis};
use crate::function_builder::FunctionBuilder;

/// Bounds the time and the native stack that one decision takes.
const MAX_VISITED_FUNCTIONS: usize = 32;

/// Returns `true` if function `id` had such a branch.
pub fn resolve_speculation(
    functions: &mut IdVec<FuncId, FunctionBuilder>,
    id: FuncId,
    effects: &EffectAnalysis,
) -> bool {
    let mut edges_changed = false;
    for block in functions[id].blocks.keys() {
        let blocks = &functions[id].blocks;
        if let Term::Branch { then, otherwise, .. } = blocks[block].term
            && blocks[block]
                .insts
                .last()
                .is_some_and(|it| it.op == Op::Runtime(Builtin::CanSpeculate))
        {
            let mut analysis = PurityAnalysis { functions, effects, results: HashMap::default() };
            let callee = blocks[then].insts.iter().find_map(|inst| match inst.op {
                Op::Call(callee) => Some(callee),
                _ => None,
            });
            let is_allowed = callee.is_some_and(|callee| analysis.is_pure(callee, 1));
            let block = &mut functions[id].blocks[block];
            block.insts.pop();
            block.term = Term::jump(if is_allowed { then } else { otherwise });
            edges_changed = true;
        }
    }
    edges_changed
}

struct PurityAnalysis<'a> {
    functions: &'a IdVec<FuncId, FunctionBuilder>,
    effects: &'a EffectAnalysis,
    /// A function is `false` while it is being visited, so recursion is impure.
    results: HashMap<FuncId, bool>,
}

impl PurityAnalysis<'_> {
    fn is_pure(&mut self, id: FuncId, max_loop_count: usize) -> bool {
        if let Some(&is_pure) = self.results.get(&id) {
            return is_pure;
        }
        self.results.insert(id, false);
        let function = &self.functions[id];
        let is_pure = self.results.len() <= MAX_VISITED_FUNCTIONS
            && count_loops(function) <= max_loop_count
            && self.has_pure_instructions(function);
        self.results.insert(id, is_pure);
        is_pure
    }

    fn has_pure_instructions(&mut self, function: &Function) -> bool {
        let mut is_fresh: IdVec<Value, bool> = filled_table(function.values.len(), false);
        function.blocks.iter().flat_map(|block| &block.insts).all(|inst| {
            let properties = inst.op.properties();
            let has_fresh_receiver = inst.args.first().is_some_and(|&first| is_fresh[first]);
            if let Some(dst) = inst.dst {
                is_fresh[dst] = properties.result == ResultKind::Fresh
                    || (inst.op == Op::Cast && has_fresh_receiver);
            }
            match (inst.op, self.effects.compute_writes(function, inst).clobbers) {
                (Op::Call(callee), _) => self.is_pure(callee, 0),
                (_, ALL_ALIAS_CLASSES) => false,
                (op, 0) => !properties.has_side_effect || op == Op::KeepAlive || always_raises(op),
                _ => has_fresh_receiver && !properties.has_side_effect,
            }
        })
    }
}

/// Counts the targets of retreating edges. The blocks of `function` must be in normalised order.
fn count_loops(function: &Function) -> usize {
    let mut is_header = vec![false; function.blocks.len()];
    for (id, block) in function.blocks.iter_enumerated() {
        block.for_each_successor(|next| is_header[next.index()] |= next <= id);
    }
    is_header.into_iter().filter(|&is_header| is_header).count()
}

fn always_raises(op: Op) -> bool {
    let Op::Runtime(builtin) = op else { return matches!(op, Op::Fail(_)) };
    let signature = builtin.signature();
    signature.return_types == [ReturnType::Never] && signature.effects.contains(Effects::RAISES)
}
