//! Replaces a load by an earlier load or store of the same address, and undoes conversions that
//! cancel.
//!
//! It never moves an instruction, so it needs no proof that a load is safe to execute early. A load
//! leaves a loop when loop peeling or versioning in `mir-opt` has put a copy of it before the loop.

use ny_lir::CompareOp;
use ny_lir::id::{IdVec, filled_table};
use smallvec::SmallVec;

use crate::ir::{
    BlockId, CallFrequency, Callee, Condition, Function, Helper, Inst, MemoryRegion, Op, Type,
    UnaryOp, Value, Var,
};

/// More would not stay in registers.
const MAX_AVAILABLE_LOADS: usize = 12;

/// `base + index * element_size`.
#[derive(Clone, Copy, PartialEq)]
struct Address {
    base: Value,
    index: Value,
    element_size: u32,
}

#[derive(Clone, Copy, PartialEq)]
struct AvailableLoad {
    address: Address,
    region: MemoryRegion,
    value: Value,
}

/// How a variable is defined, if that enables a simplification.
#[derive(Clone, Copy)]
enum Definition {
    Other,
    Replaced(Value),
    Address(Address),
    Converted(UnaryOp, Value),
}

/// Returns the regions after a write to which a loaded value must be loaded again.
fn get_clobbered_regions(inst: &Inst) -> [Option<MemoryRegion>; 2] {
    match &inst.op {
        &Op::Store(region) => [Some(region), None],
        // Keeping a value across an ordinary call would replace a load by a spill and a load.
        Op::Call(call) => match (call.callee, call.frequency) {
            (Callee::Helper(Helper::Raise { .. }), _)
            | (Callee::Runtime(_), CallFrequency::Cold) => {
                [Some(call.written_region), call.written_arrays]
            }
            _ => [Some(MemoryRegion::AllMemory), None],
        },
        _ => [None; 2],
    }
}

/// Returns, for each target of a retreating edge, the regions that a cycle through it may write.
fn compute_loop_clobbers(function: &Function) -> IdVec<BlockId, SmallVec<MemoryRegion, 2>> {
    let block_count = function.blocks.len();
    let mut order_indices: IdVec<BlockId, usize> = filled_table(block_count, 0);
    let mut predecessors: IdVec<BlockId, SmallVec<BlockId, 2>> =
        filled_table(block_count, SmallVec::new());
    for (index, &block) in function.reverse_postorder.iter().enumerate() {
        order_indices[block] = index;
        function.blocks[block].for_each_successor(|successor| predecessors[successor].push(block));
    }
    let mut clobbers: IdVec<BlockId, SmallVec<MemoryRegion, 2>> =
        filled_table(block_count, SmallVec::new());
    let mut visited_from: IdVec<BlockId, Option<BlockId>> = filled_table(block_count, None);
    let mut worklist: Vec<BlockId> = Vec::new();
    for &header in &function.reverse_postorder {
        worklist.extend(
            predecessors[header]
                .iter()
                .filter(|&&latch| order_indices[latch] >= order_indices[header]),
        );
        let regions = &mut clobbers[header];
        while let Some(block) = worklist.pop() {
            if visited_from[block].replace(header) == Some(header) {
                continue;
            }
            let written =
                function.blocks[block].insts.iter().flat_map(get_clobbered_regions).flatten();
            // Reaching an earlier block means that the cycle has a second entry.
            let is_irreducible = order_indices[block] < order_indices[header];
            for region in written.chain(is_irreducible.then_some(MemoryRegion::AllMemory)) {
                if !regions.contains(&region) {
                    regions.push(region);
                }
            }
            if regions.contains(&MemoryRegion::AllMemory) {
                worklist.clear();
            } else if block != header {
                worklist.extend(&predecessors[block]);
            }
        }
    }
    clobbers
}

pub fn eliminate_redundant_loads(function: &mut Function) {
    let loop_clobbers = compute_loop_clobbers(function);
    let mut definitions: IdVec<Var, Definition> =
        filled_table(function.var_types.len(), Definition::Other);
    // The loads that are available on every forward edge that has been visited.
    let mut entry_states: IdVec<BlockId, Option<Vec<AvailableLoad>>> =
        filled_table(function.blocks.len(), None);
    for &id in &function.reverse_postorder {
        let mut available = entry_states[id].take().unwrap_or_default();
        available
            .retain(|load| !loop_clobbers[id].iter().any(|region| region.overlaps(load.region)));
        let block = &mut function.blocks[id];
        block.insts.retain_mut(|inst| {
            inst.args.iter_mut().for_each(|arg| substitute_value(&definitions, arg));
            let result = inst.results.first().map(|&var| Value::Var(var, function.var_types[var]));
            let definition = simplify_instruction(inst, result, &definitions, &mut available);
            if let Some(&var) = inst.results.first() {
                definitions[var] = definition;
            }
            !matches!(definition, Definition::Replaced(_))
        });
        block
            .terminator
            .operands_mut()
            .iter_mut()
            .for_each(|arg| substitute_value(&definitions, arg));
        block.for_each_successor(|successor| match &mut entry_states[successor] {
            Some(state) => state.retain(|load| available.contains(load)),
            state => *state = Some(available.clone()),
        });
    }
}

fn get_definition(definitions: &IdVec<Var, Definition>, value: Value) -> Definition {
    if let Value::Var(var, _) = value { definitions[var] } else { Definition::Other }
}

fn substitute_value(definitions: &IdVec<Var, Definition>, value: &mut Value) {
    if let Definition::Replaced(replacement) = get_definition(definitions, *value) {
        *value = replacement;
    }
}

fn simplify_instruction(
    inst: &Inst,
    result: Option<Value>,
    definitions: &IdVec<Var, Definition>,
    available: &mut Vec<AvailableLoad>,
) -> Definition {
    for region in get_clobbered_regions(inst).into_iter().flatten() {
        available.retain(|load| !region.overlaps(load.region));
    }
    let get_address = |base| match get_definition(definitions, base) {
        Definition::Address(address) => address,
        _ => Address { base, index: Type::I64.const_zero(), element_size: 1 },
    };
    let first_definition = inst.args.first().map(|&arg| get_definition(definitions, arg));
    let (address, region, value) = match (&inst.op, &inst.args[..], result) {
        (&Op::ElementAddress { element_size }, &[base, index], _) => {
            return Definition::Address(Address { base, index, element_size });
        }
        (&Op::Unary(op), &[operand], Some(result)) => {
            return match (op, first_definition) {
                (
                    UnaryOp::Reinterpret,
                    Some(Definition::Converted(UnaryOp::Reinterpret, original)),
                )
                | (UnaryOp::Truncate, Some(Definition::Converted(UnaryOp::ZeroExtend, original)))
                    if original.ty() == result.ty() =>
                {
                    Definition::Replaced(original)
                }
                _ => Definition::Converted(op, operand),
            };
        }
        (Op::Compare(Condition::Compare(CompareOp::Ne)), [_, Value::Const(0, _)], _) => {
            return match first_definition {
                Some(Definition::Converted(UnaryOp::ZeroExtend, original))
                    if original.ty() == Type::Bool =>
                {
                    Definition::Replaced(original)
                }
                _ => Definition::Other,
            };
        }
        (&Op::Load(region, _), &[address], Some(result)) => {
            let address = get_address(address);
            if let Some(load) = available
                .iter()
                .find(|load| load.address == address && load.value.ty() == result.ty())
            {
                return Definition::Replaced(load.value);
            }
            (address, region, result)
        }
        (&Op::Store(region), &[value, address], _) => (get_address(address), region, value),
        _ => return Definition::Other,
    };
    // A reference count is cheapest to update in memory.
    if region != MemoryRegion::Refcount {
        if available.len() == MAX_AVAILABLE_LOADS {
            available.remove(0);
        }
        available.push(AvailableLoad { address, region, value });
    }
    Definition::Other
}
