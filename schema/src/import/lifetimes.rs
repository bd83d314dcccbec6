//! Reproduces Hakorune's object lifetimes in modules where a weak reference can observe them.
//!
//! In v0.5 a box may be freed after its last use. Hakorune retains a value until its function
//! returns or its variable is overwritten. Its files mark only the second case, which `body` has
//! already translated to `keepalive`. This pass keeps each value alive for as long as it is
//! retained on every path, which implies that its definition dominates the new `keepalive`.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::mir::{Block, Function, Instruction, Op, TypeOp, ValueId};
use crate::{Error, Verified};

type RetainedSet = BTreeSet<ValueId>;

pub fn extend_lifetimes(module: Verified) -> Result<Verified, Error> {
    let mut module = module.into_module();
    for function in &mut module.functions {
        // Hakorune emits no error edges, and no instruction may follow one that has an error edge.
        if function.blocks.iter().all(|block| block.handler().is_none()) {
            insert_keepalives(function);
        }
    }
    crate::verify_module(module)
}

fn insert_keepalives(function: &mut Function) {
    let aliases = ValueAliases::from_function(function);
    let on_entry = compute_retained_on_entry(&function.blocks, &aliases);
    for (block, retained) in function.blocks.iter_mut().zip(&on_entry) {
        let is_retained_by_successors = |value: &ValueId| {
            let mut targets = block.terminator.targets().peekable();
            targets.peek().is_some() && targets.all(|to| on_entry[to.0 as usize].contains(value))
        };
        let mut values =
            Vec::from_iter(compute_retained_on_exit(block, retained.clone(), &aliases));
        values.retain(|value| !is_retained_by_successors(value));
        if !values.is_empty() {
            let op = Op::Keepalive { values };
            block.instructions.push(Instruction { op, pos: None, on_error: None });
        }
    }
}

/// Returns the values retained on entry to each block. Terminates because a block's set only
/// shrinks after it is first computed.
fn compute_retained_on_entry(blocks: &[Block], aliases: &ValueAliases) -> Vec<RetainedSet> {
    let mut on_entry = vec![None; blocks.len()];
    on_entry[0] = Some(RetainedSet::new());
    let mut worklist = BTreeSet::from([0]);
    while let Some(index) = worklist.pop_first() {
        let block = &blocks[index];
        let on_exit =
            compute_retained_on_exit(block, on_entry[index].clone().unwrap_or_default(), aliases);
        for target in block.terminator.targets().map(|target| target.0 as usize) {
            // Ownership moves from the input to the phi, so releasing the phi releases the value.
            let mut retained = on_exit.clone();
            let phis =
                blocks[target].phis.iter().filter(|phi| aliases.resolve_alias(phi.dst) == phi.dst);
            for (input, _) in phis.flat_map(|phi| &phi.incoming).filter(|it| it.1 == block.id) {
                retained.remove(&aliases.resolve_alias(*input));
            }
            let previous = &mut on_entry[target];
            let retained =
                Some(previous.as_ref().map(|previous| previous & &retained).unwrap_or(retained));
            if *previous != retained {
                *previous = retained;
                worklist.insert(target);
            }
        }
    }
    on_entry.into_iter().map(Option::unwrap_or_default).collect()
}

fn compute_retained_on_exit(
    block: &Block,
    mut retained: RetainedSet,
    aliases: &ValueAliases,
) -> RetainedSet {
    retained.extend(
        block.phis.iter().map(|phi| phi.dst).filter(|&dst| aliases.resolve_alias(dst) == dst),
    );
    for Instruction { op, .. } in &block.instructions {
        match op {
            Op::Keepalive { values } => {
                for &value in values {
                    retained.remove(&aliases.resolve_alias(value));
                }
            }
            Op::Newbox { .. }
            | Op::Call { .. }
            | Op::Boxcall { .. }
            | Op::FieldGet { .. }
            | Op::Select { .. }
            | Op::VariantMake { .. } => retained.extend(op.dst()),
            _ => {}
        }
    }
    retained
}

/// Maps each value that is a copy, a cast or a trivial phi to the value that it aliases.
struct ValueAliases(HashMap<ValueId, ValueId>);

impl ValueAliases {
    fn from_function(function: &Function) -> Self {
        let mut aliases = Self(HashMap::default());
        for block in &function.blocks {
            for phi in &block.phis {
                let inputs: RetainedSet =
                    phi.incoming.iter().map(|it| aliases.resolve_alias(it.0)).collect();
                if inputs.len() == 1 {
                    aliases.0.extend(inputs.first().map(|&only| (phi.dst, only)));
                }
            }
            for instruction in &block.instructions {
                if let Op::Copy { dst, src }
                | Op::Typeop { dst, operation: TypeOp::Cast, src, .. } = instruction.op
                {
                    aliases.0.insert(dst, aliases.resolve_alias(src));
                }
            }
        }
        aliases
    }

    fn resolve_alias(&self, value: ValueId) -> ValueId {
        self.0.get(&value).copied().unwrap_or(value)
    }
}
