//! Lets `me.text = me.text + more` append in place.
//!
//! The field is cleared just before the append, so the loaded string has a reference count of one.
//! The cleared field is unobservable: only side-effect-free instructions that cannot raise or read
//! it precede the store of the result.

use nyrt::builtins::Builtin;

use crate::effects::{self, EffectAnalysis};
use crate::function_builder::FunctionBuilder;
use ny_lir::cfg::{OnError, Value};
use ny_lir::{Field, Inst, Op, TagSet};

/// The number of instructions preceding a store that are searched.
const MAX_LOOKBACK: usize = 32;

fn stores_string(inst: &Inst) -> bool {
    matches!(inst.op, Op::Store(field) if field.tags.intersects(TagSet::STRING))
}

pub fn enable_in_place_appends(function: &mut FunctionBuilder, effects: &EffectAnalysis) {
    for id in function.blocks.keys() {
        if !function.blocks[id].insts.iter().any(stores_string) {
            continue;
        }
        let mut rewritten: Vec<Inst> = Vec::new();
        for inst in std::mem::take(&mut function.blocks[id].insts) {
            if let Op::Store(field) = inst.op
                && let Some(index) = find_first_append(function, effects, &rewritten, field, &inst)
            {
                let args = [inst.args[0], function.intern_zero(field.repr)].into_iter().collect();
                rewritten.insert(index, Inst { args, ..inst.clone() });
            }
            rewritten.push(inst);
        }
        function.blocks[id].insts = rewritten;
    }
}

/// Returns the index in `preceding` of the first append in the chain that computes the value of
/// `store`.
fn find_first_append(
    function: &FunctionBuilder,
    effects: &EffectAnalysis,
    preceding: &[Inst],
    field: Field,
    store: &Inst,
) -> Option<usize> {
    let (instance, mut string): (Value, Value) = (store.args[0], store.args[1]);
    let mut first = None;
    for (index, inst) in preceding.iter().enumerate().rev().take(MAX_LOOKBACK) {
        let is_unobservable = inst.on_error == OnError::Never
            && effects.is_side_effect_free(function, inst)
            && effects::compute_read_set(function, inst.op, &inst.args)
                & effects::field_alias_set(field)
                == 0;
        if !is_unobservable || inst.dst == Some(instance) {
            break;
        }
        match inst.op {
            _ if inst.dst != Some(string) => {}
            Op::Cast => string = inst.args[0],
            Op::Runtime(Builtin::Append | Builtin::AppendChar | Builtin::AppendInt) => {
                (first, string) = (Some(index), inst.args[0]);
            }
            _ => break,
        }
    }
    first.filter(|_| function.constant(string).is_none())
}
