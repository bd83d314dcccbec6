//! Scalar replacement of arrays that are initialised in one block and then only read at constant
//! indices, such as the result of an inlined `return [a, b]`. `maps` does the same for map literals.

mod maps;

use foldhash::HashMap;
use nyrt::builtins::Builtin;

use crate::function_builder::FunctionBuilder;
use ny_lir::cfg::{BlockId, OnError, Value, Values};
use ny_lir::{Const, Function, Inst, Op};

struct Tuple {
    /// The block that may still push elements. `None` after the first read.
    initialising_block: Option<BlockId>,
    elements: Values,
}

/// Returns `true` if `function` changed. Preserves the CFG.
pub fn scalar_replace_arrays(function: &mut FunctionBuilder) -> bool {
    let tuples = find_tuples(function);
    for id in function.blocks.keys().filter(|_| !tuples.is_empty()) {
        let mut insts = std::mem::take(&mut function.blocks[id].insts);
        insts.retain_mut(|inst| {
            let Some(tuple) = inst.args.first().and_then(|first| tuples.get(first)) else {
                return true;
            };
            let source = match inst.op {
                Op::ArrayPush(_) => return false,
                Op::Runtime(_) => {
                    Some(function.intern_constant(Const::Int(tuple.elements.len() as i64)))
                }
                _ => resolve_element_read(function, inst, tuple),
            };
            (inst.op, inst.args, inst.on_error) =
                (Op::Cast, source.into_iter().collect(), OnError::Never);
            inst.dst.is_some()
        });
        function.blocks[id].insts = insts;
    }
    maps::scalar_replace_maps(function) || !tuples.is_empty()
}

/// Returns the element of `tuple` that `inst` reads, if it is a read that cannot fail.
fn resolve_element_read(function: &Function, inst: &Inst, tuple: &Tuple) -> Option<Value> {
    let index = function.constant(*inst.args.get(1)?)?.as_word()?;
    let element = *tuple.elements.get(usize::try_from(index).ok()?)?;
    let succeeds = match inst.op {
        Op::ArrayGetChecked(_, test, _) => {
            function.values[element].evaluate_test(test) == Some(true)
                && inst.on_error == OnError::Propagate
        }
        op => matches!(op, Op::ArrayGet(_)),
    };
    succeeds.then_some(element)
}

fn find_tuples(function: &Function) -> HashMap<Value, Tuple> {
    let mut tuples: HashMap<Value, Tuple> = HashMap::default();
    for (id, block) in function.blocks.iter_enumerated() {
        for inst in &block.insts {
            let receiver = inst.args.first().and_then(|first| tuples.get_mut(first));
            let is_non_escaping_use = receiver.is_some_and(|tuple| {
                if matches!(inst.op, Op::ArrayPush(_)) && tuple.initialising_block == Some(id) {
                    tuple.elements.push(inst.args[1]);
                    return true;
                }
                tuple.initialising_block = None;
                inst.op == Op::Runtime(Builtin::ArrayLength)
                    || resolve_element_read(function, inst, tuple).is_some()
            });
            inst.args[usize::from(is_non_escaping_use)..]
                .iter()
                .for_each(|escaped| drop(tuples.remove(escaped)));
            if let (Op::Runtime(Builtin::ArrayAllocate), Some(array)) = (inst.op, inst.dst) {
                tuples
                    .insert(array, Tuple { initialising_block: Some(id), elements: Values::new() });
            }
        }
        block.term.operands().iter().for_each(|escaped| drop(tuples.remove(escaped)));
    }
    tuples
}
