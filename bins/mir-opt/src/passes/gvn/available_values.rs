//! Common subexpression elimination and store-to-load forwarding.
//!
//! An expression is *available* at an instruction if a dominating instruction has computed its
//! value, and nothing that it reads has been written since.

use std::hash::{Hash, Hasher};

use ny_lir::{BlockId, Const, Field, Inst, Op, Repr, TagSet, Value};
use nyrt::builtins::Builtin;

use super::{Definition, MAX_PROMOTED_SLOTS, Simplifier};
use crate::effects;
use crate::passes::clobbers::MemoryVersion;

/// A field of a class with more than `MAX_PROMOTED_SLOTS` slots is loaded again after this many
/// instructions.
const MAX_LARGE_CLASS_REUSE_DISTANCE: u32 = 32;

/// An operation, up to three operands, and the representation of the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ExpressionKey(Op, [Value; 3], Repr);

impl Hash for ExpressionKey {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self(op, [first, second, third], _) = *self;
        state.write_u64(u64::from(first.0) << 32 | u64::from(second.0));
        // Few arithmetic operations can share their operands, so they need no further hashing.
        if !effects::is_arithmetic(op) {
            (third, op).hash(state);
        }
    }
}

#[derive(Clone, Copy)]
pub struct AvailableValue {
    value: Value,
    /// The value is available in the blocks that this block dominates.
    scope: BlockId,
    memory_version: MemoryVersion,
    /// The `emitted_count` when the value became available.
    position: u32,
}

fn make_expression_key(op: Op, args: &[Value], repr: Repr) -> Option<ExpressionKey> {
    const ABSENT: Value = Value(u32::MAX);
    let operands = match *args {
        [] => [ABSENT; 3],
        [first] => [first, ABSENT, ABSENT],
        [first, second] => [first, second, ABSENT],
        [first, second, third] => [first, second, third],
        _ => return None,
    };
    // The tags of a field and the error template do not affect the result.
    let op = match op {
        Op::Load(field) => Op::Load(Field { tags: TagSet::NONE, ..field }),
        Op::ArrayGetChecked(elements, test, _) => {
            Op::ArrayGetChecked(elements, test, ny_lir::ErrorTemplateId(0))
        }
        _ => op,
    };
    Some(ExpressionKey(op, operands, repr))
}

impl Simplifier<'_, '_> {
    pub fn record_available_values(&mut self, inst: &Inst, scope: BlockId) {
        match (inst.op, inst.dst) {
            (Op::Guard(test, _), _) => {
                let true_value = self.function.intern_constant(Const::Bool(true));
                self.record_available(Op::Is(test), &inst.args, true_value, scope);
            }
            (Op::Store(field), _) => {
                self.record_available(Op::Load(field), &inst.args[..1], inst.args[1], scope)
            }
            (Op::New(class), Some(instance)) => {
                for (&field, &value) in self.cx.class_slots(class).iter().zip(&inst.args) {
                    self.record_available(Op::Load(field), &[instance], value, scope);
                }
            }
            (_, Some(dst)) if self.cx.effects.is_cse_candidate(self.function, inst) => {
                self.record_available(inst.op, &inst.args, dst, scope)
            }
            _ => {}
        }
    }

    pub fn record_available(&mut self, op: Op, args: &[Value], value: Value, scope: BlockId) {
        if let Some(key) = make_expression_key(op, args, self.function.repr(value)) {
            self.available_values.insert(
                key,
                AvailableValue {
                    value,
                    scope,
                    memory_version: self.clobbers.current_version,
                    position: self.emitted_count,
                },
            );
        }
    }

    pub fn find_available(&self, op: Op, args: &[Value], repr: Repr) -> Option<Value> {
        let available = self.available_values.get(&make_expression_key(op, args, repr)?)?;
        let is_valid = self.cfg_info.dominates(available.scope, self.block)
            && self.clobbers.is_unchanged_since(
                available.memory_version,
                effects::compute_read_set(self.function, op, args),
            );
        let is_too_distant = matches!(op, Op::Load(_))
            && self.emitted_count - available.position > MAX_LARGE_CLASS_REUSE_DISTANCE
            && self.has_large_class(args[0]);
        (is_valid && !is_too_distant).then(|| self.resolve_value(available.value))
    }

    fn has_large_class(&self, instance: Value) -> bool {
        let index = self.function.values[instance].class.and_then(|class| class.user_index());
        index.is_some_and(|index| self.cx.classes[index].slots.len() > MAX_PROMOTED_SLOTS)
    }

    pub fn find_common_subexpression(&self, inst: &Inst) -> Option<Value> {
        let dst = inst.dst.filter(|_| self.cx.effects.is_cse_candidate(self.function, inst))?;
        self.find_available(inst.op, &inst.args, self.function.repr(dst))
    }

    /// Turns a `MapSet` into a `MapSetAt` if a look-up of its key is available.
    pub fn reuse_map_lookup(&self, inst: &mut Inst) {
        if let Some(entry) = self.find_available_map_entry(inst.args[0], inst.args[1]) {
            inst.op = Op::Runtime(Builtin::MapSetAt);
            inst.args.insert(1, entry);
        }
    }

    /// Returns the entry index from an earlier look-up of `key`, if `map` has not changed since.
    fn find_available_map_entry(&self, map: Value, key: Value) -> Option<Value> {
        let unboxed = match (self.get_definition(key), self.function.constant(key)) {
            (Some(Definition { op: Op::Cast, args, .. }), _) => Some(args[0]),
            (_, Some(constant)) => self.function.find_constant(constant),
            _ => None,
        };
        let lookups = [Builtin::MapFindStr, Builtin::MapFindInt].map(|find| (find, unboxed));
        let mut lookups = lookups.into_iter().chain([(Builtin::MapFind, Some(key))]);
        lookups
            .find_map(|(find, key)| self.find_available(Op::Runtime(find), &[map, key?], Repr::Int))
    }
}
