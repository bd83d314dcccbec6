//! Dead code elimination: removes the side-effect-free instructions and block parameters whose
//! values are unused.

use crate::effects::EffectAnalysis;
use ny_lir::cfg::{BlockId, CfgInfo, OnError, Term, Value};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Function, Inst, TagSet};

fn is_removable(function: &Function, inst: &Inst, effects: &EffectAnalysis) -> bool {
    inst.on_error == OnError::Never && effects.is_side_effect_free(function, inst)
}

/// Preserves the CFG.
pub fn eliminate_dead_code(function: &mut Function, cfg_info: &CfgInfo, effects: &EffectAnalysis) {
    let is_live = mark_live_values(function, cfg_info, effects);
    for id in function.blocks.keys() {
        let mut insts = std::mem::take(&mut function.blocks[id].insts);
        insts.retain_mut(|inst| {
            let Some(unused) = inst.dst.filter(|&dst| !is_live[dst]) else { return true };
            if !function.tags(unused).intersects(TagSet::OBJECT) && inst.op.properties().is_call {
                inst.dst = None;
            }
            !is_removable(function, inst, effects)
        });
        function.blocks[id].insts = insts;

        if id != BlockId::ENTRY && function.blocks[id].params.iter().any(|&param| !is_live[param]) {
            let mut params = std::mem::take(&mut function.blocks[id].params);
            for &pred in cfg_info.preds(id) {
                if let Term::Jump { args, .. } = &mut function.blocks[pred].term {
                    *args = args
                        .iter()
                        .zip(&params)
                        .filter(|&(_, &param)| is_live[param])
                        .map(|(&arg, _)| arg)
                        .collect();
                }
            }
            params.retain(|&param| is_live[param]);
            function.blocks[id].params = params;
        }
    }
}

/// The definition of a value whose operands are live only if the value is.
#[derive(Clone, Copy)]
enum ValueDefinition {
    Inst(BlockId, u32),
    Param(BlockId, u32),
    Processed,
}

fn mark_live_values(
    function: &Function,
    cfg_info: &CfgInfo,
    effects: &EffectAnalysis,
) -> IdVec<Value, bool> {
    let mut definitions: IdVec<Value, ValueDefinition> =
        filled_table(function.values.len(), ValueDefinition::Processed);
    let mut worklist = Vec::with_capacity(function.values.len());
    for (id, block) in function.blocks.iter_enumerated() {
        for (index, &param) in (0..).zip(&block.params) {
            definitions[param] = ValueDefinition::Param(id, index);
        }
        for (index, inst) in (0..).zip(&block.insts) {
            match inst.dst.filter(|_| is_removable(function, inst, effects)) {
                Some(dst) => definitions[dst] = ValueDefinition::Inst(id, index),
                None => worklist.extend_from_slice(&inst.args),
            }
        }
        if !matches!(block.term, Term::Jump { .. }) {
            worklist.extend_from_slice(block.term.operands());
        }
    }
    let mut is_live: IdVec<Value, bool> = filled_table(function.values.len(), false);
    while let Some(value) = worklist.pop() {
        is_live[value] = true;
        match std::mem::replace(&mut definitions[value], ValueDefinition::Processed) {
            ValueDefinition::Inst(block, index) => {
                worklist.extend_from_slice(&function.blocks[block].insts[index as usize].args)
            }
            ValueDefinition::Param(block, index) => {
                worklist.extend(
                    cfg_info
                        .preds(block)
                        .iter()
                        .map(|&pred| function.blocks[pred].term.operands()[index as usize]),
                );
            }
            ValueDefinition::Processed => {}
        }
    }
    is_live
}
