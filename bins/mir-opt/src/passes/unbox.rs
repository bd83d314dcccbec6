//! Unboxes the tagged block parameters whose arguments, after other passes, all have the same
//! scalar tag.

use crate::function_builder::FunctionBuilder;
use ny_lir::cfg::{CfgInfo, OnError, SourceLocId, Term, Value};
use ny_lir::id::IdVec;
use ny_lir::{Function, Inst, Op, Repr, TagSet, ValueInfo};

/// Tags propagate through one level of nested loops in each iteration.
const MAX_ITERATIONS: usize = 8;

pub fn get_scalar_repr(tags: TagSet) -> Option<Repr> {
    match tags {
        TagSet::BOOL => Some(Repr::Bool),
        TagSet::INT => Some(Repr::Int),
        TagSet::FLOAT => Some(Repr::Float),
        _ => None,
    }
}

/// Returns `true` if `function` changed. Preserves the CFG.
pub fn unbox_params(function: &mut FunctionBuilder, cfg_info: &CfgInfo) -> bool {
    let Some(tags) = infer_param_tags(function) else { return false };
    let cast = |dst, arg: Value| Inst {
        op: Op::Cast,
        dst: Some(dst),
        args: [arg].as_slice().into(),
        source_loc: SourceLocId::NONE,
        on_error: OnError::Never,
    };
    let mut changed = false;
    for id in function.blocks.keys().skip(1) {
        // An instruction with an error edge must stay last in its block, so no cast can follow it.
        if cfg_info.preds(id).iter().any(|&pred| function.blocks[pred].handler().is_some()) {
            continue;
        }
        for (index, tagged) in function.blocks[id].params.clone().into_iter().enumerate() {
            let Some(repr) =
                get_scalar_repr(tags[tagged]).filter(|_| function.repr(tagged) == Repr::Dyn)
            else {
                continue;
            };
            let info = ValueInfo::new(repr, tags[tagged]);
            let unboxed = function.add_value(info);
            function.values[tagged].tags = info.tags;
            function.blocks[id].params[index] = unboxed;
            function.blocks[id].insts.insert(0, cast(tagged, unboxed));
            for &pred in cfg_info.preds(id) {
                let unboxed_arg = function.add_value(info);
                let block = &mut function.blocks[pred];
                block.insts.push(cast(
                    unboxed_arg,
                    std::mem::replace(&mut block.term.operands_mut()[index], unboxed_arg),
                ));
            }
            changed = true;
        }
    }
    changed
}

/// Returns the tags of each value, recomputed for tagged block parameters. Returns `None` if there
/// is no such parameter, or no fixed point within `MAX_ITERATIONS`.
fn infer_param_tags(function: &Function) -> Option<IdVec<Value, TagSet>> {
    let tagged = |&param: &Value| function.repr(param) == Repr::Dyn;
    let mut params = function
        .blocks
        .iter()
        .skip(1)
        .flat_map(|block| block.params.iter().copied())
        .filter(tagged)
        .peekable();
    params.peek()?;
    let mut tags: IdVec<Value, TagSet> = function.values.iter().map(|info| info.tags).collect();
    params.for_each(|param| tags[param] = TagSet::NONE);
    for _ in 0..MAX_ITERATIONS {
        let mut changed_on_back_edge = false;
        for (id, block) in function.blocks.iter_enumerated() {
            let Term::Jump { target, args } = &block.term else { continue };
            for (&arg, &param) in
                args.iter().zip(&function.blocks[*target].params).filter(|(_, param)| tagged(param))
            {
                let joined = tags[param].union(tags[arg].intersection(function.tags(param)));
                changed_on_back_edge |=
                    std::mem::replace(&mut tags[param], joined) != joined && *target <= id;
            }
        }
        if !changed_on_back_edge {
            return Some(tags);
        }
    }
    None
}
