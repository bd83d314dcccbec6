//! Recognises map literals, which MIR spells as an empty map and one `set` for each key.
//!
//! The allocation sinks to the last of those stores, and becomes an [`Op::NewMap`] that takes all
//! their operands. This is unobservable, because each store runs at most once for each allocation,
//! none can raise, and the last one dominates every other use of the map.

use std::sync::Arc;

use foldhash::HashMap;
use mir_schema::Name;
use mir_schema::mir::Const;
use ny_lir::cfg::{BlockId, Loops, OnError, Value, Values};
use nyrt::builtins::Builtin;
use nyrt::layout::{ClassId, MAX_INLINE_MAP_SLOTS, is_shape_key};

use super::{Function, Inst, Op, Program, Selector};

struct InitialisingStore {
    block: BlockId,
    inst_index: usize,
    key: Name,
    value: Value,
}

struct MapLiteral {
    allocation_block: BlockId,
    /// Each dominates the next.
    stores: Vec<InitialisingStore>,
    /// The map has had a use other than `stores`.
    is_complete: bool,
}

impl Program {
    /// Returns the text of `value` if it is a *column*: a constant key that a shape may contain.
    pub fn get_column(&self, function: &Function, value: Value) -> Option<Name> {
        match function.constants[value]? {
            Const::String(text) if is_shape_key(self.interner.resolve(text)) => Some(text),
            _ => None,
        }
    }

    /// Returns the column that `inst` accesses if it calls a map method that takes a key.
    pub fn get_column_operand(&self, function: &Function, inst: &Inst) -> Option<Name> {
        self.get_column(function, *inst.args.get(1)?)
    }

    fn is_map_allocation(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Builtin(set) if self.overload_sets[set].most_general() == Builtin::MapNew)
    }

    /// Returns the column and the value that `inst` stores if its receiver is a map.
    fn match_column_store(&self, function: &Function, inst: &Inst) -> Option<(Name, Value)> {
        match inst.op {
            Op::Send(Selector::Set(name)) if is_shape_key(self.interner.resolve(name)) => {
                Some((name, inst.args[1]))
            }
            Op::Send(Selector::Method(name, 2)) => {
                let set = self.overload_sets.find_method(ClassId::MAP, name, 2)?;
                let column = self.get_column_operand(function, inst)?;
                (self.overload_sets[set].most_general() == Builtin::MapSet)
                    .then_some((column, inst.args[2]))
            }
            _ => None,
        }
    }
}

pub fn form_map_literals(program: &mut Program) {
    for id in program.functions.keys() {
        let function = &program.functions[id];
        let mut insts = function.blocks.iter().flat_map(|block| &block.insts);
        if !insts.any(|inst| program.is_map_allocation(inst))
            || function.blocks.keys().any(|block| function.cfg.is_irreducible(block))
        {
            continue;
        }
        let literals = find_literals(program, function);
        if !literals.is_empty() {
            program.functions[id] = Arc::new(rewrite_function(function, &literals));
        }
    }
}

/// Visits the blocks in reverse postorder, and so each use of a map after those that dominate it.
fn find_literals(program: &Program, function: &Function) -> HashMap<Value, MapLiteral> {
    let loops = Loops::compute(&function.cfg, function.blocks.len());
    let mut literals: HashMap<Value, MapLiteral> = HashMap::default();
    for (id, block) in function.blocks.iter_enumerated() {
        let is_after = |store: &InitialisingStore| function.cfg.dominates(store.block, id);
        let record_uses = |literals: &mut HashMap<Value, MapLiteral>, operands: &[Value]| {
            for operand in operands {
                let Some(literal) = literals.get_mut(operand) else { continue };
                literal.is_complete = true;
                while literal.stores.pop_if(|last| !is_after(last)).is_some() {}
            }
        };
        for (inst_index, inst) in block.insts.iter().enumerate() {
            let mut other_operands = &inst.args[..];
            if let Some(literal) = inst.args.first().and_then(|map| literals.get_mut(map))
                && let Some((key, value)) = program.match_column_store(function, inst)
                && !literal.is_complete
                && value != inst.args[0]
                && literal.stores.len() < MAX_INLINE_MAP_SLOTS
                && literal.stores.iter().all(|store| store.key != key)
                && literal.stores.last().is_none_or(is_after)
                && loops.innermost_loop(id) == loops.innermost_loop(literal.allocation_block)
            {
                literal.stores.push(InitialisingStore { block: id, inst_index, key, value });
                other_operands = &inst.args[1..];
            }
            record_uses(&mut literals, other_operands);
            if let Some(map) = inst.dst.filter(|_| program.is_map_allocation(inst)) {
                let stores = Vec::new();
                literals
                    .insert(map, MapLiteral { allocation_block: id, stores, is_complete: false });
            }
        }
        record_uses(&mut literals, block.term.operands());
    }
    literals.retain(|_, literal| !literal.stores.is_empty());
    literals
}

fn rewrite_function(function: &Function, literals: &HashMap<Value, MapLiteral>) -> Function {
    let (mut blocks, mut constants) = (function.blocks.clone(), function.constants.clone());
    for (id, block) in blocks.iter_mut_enumerated() {
        let mut inst_indices = 0..;
        block.insts.retain_mut(|inst| {
            let position = inst_indices.next().map(|inst_index| (id, inst_index));
            if inst.dst.is_some_and(|dst| literals.contains_key(&dst)) {
                return false;
            }
            let Some(MapLiteral { stores, .. }) =
                inst.args.first().and_then(|map| literals.get(map))
            else {
                return true;
            };
            let Some(store_index) =
                stores.iter().position(|store| Some((store.block, store.inst_index)) == position)
            else {
                return true;
            };
            if let Some(result) = inst.dst {
                constants[result] = Some(Const::Null);
            }
            if store_index + 1 < stores.len() {
                return false;
            }
            let mut add_key = |key| constants.push_and_get_key(Some(Const::String(key)));
            let args: Values =
                stores.iter().flat_map(|store| [add_key(store.key), store.value]).collect();
            (inst.op, inst.dst, inst.on_error) =
                (Op::NewMap, Some(inst.args[0]), OnError::Propagate);
            inst.args = args;
            true
        });
    }
    Function::new(function.name.clone(), function.location, blocks, constants, function.synthetic)
}
