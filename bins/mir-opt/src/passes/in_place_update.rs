//! Lets `a[i] = a[i] with { .. }` and `me.f = me.f with { .. }` update a uniquely owned record in
//! place. The same holds for an enum value that replaces one of its own variant.
//!
//! The update tests at run time that the location has the only counted reference to the old value.
//! No borrowed reference can observe it either: the original store remains as the fallback and may
//! release the old value, so every value that is borrowed from the location and is live afterwards,
//! here or in a caller, gets a reference of its own. No pass that moves instructions may follow.

use foldhash::{HashMap, HashSet};
use mir_schema::mir::CompareOp;
use ny_lir::cfg::{OnError, Value, Values};
use ny_lir::{Field, Function, Inst, Op, Repr, StorageInfo, TagSet, ValueInfo, ValueTest};
use nyrt::builtins::Builtin;
use nyrt::layout::{ClassId, Storage};

use super::PassContext;
use super::block_writer::{BOOL_INFO, BlockWriter};
use crate::function_builder::FunctionBuilder;

const POINTERS: StorageInfo = StorageInfo::Exactly(Storage::Ref);

/// An element or a slot that holds a pointer: the operation that reads it, and its operands.
type Location = (Op, Values);

/// Returns the location that `inst` reads or writes, with `true` for a write.
fn get_accessed_location(inst: &Inst) -> Option<(Location, bool)> {
    let (read, operand_count) = match inst.op {
        Op::ArrayGet(POINTERS)
        | Op::ArrayGetChecked(POINTERS, ..)
        | Op::ArraySet { storage_info: POINTERS, .. } => (Op::ArrayGet(POINTERS), 2),
        Op::Load(field) | Op::Store(field) if field.repr == Repr::Ref => (Op::Load(field), 1),
        _ => return None,
    };
    Some(((read, inst.args[..operand_count].into()), inst.args.len() > operand_count))
}

/// Returns the class of `allocation` if it is a `New` whose instance `store` writes, and an old
/// instance could take its place.
fn match_update(
    function: &Function,
    allocation: &Inst,
    store: &Inst,
    cx: &PassContext,
) -> Option<ClassId> {
    let Op::New(class) = allocation.op else { return None };
    let layout = cx.class_layout(class);
    let is_match = layout.is_value_type
        && !layout.is_observable
        && !layout.slots.is_empty()
        && store.args.last().copied() == allocation.dst
        && !matches!(store.on_error, OnError::Goto(_))
        && function.tags(store.args[0]).intersects(TagSet::BOX);
    (is_match && get_accessed_location(store)?.1).then_some(class)
}

/// Returns `true` if `function` changed.
pub fn update_records_in_place(function: &mut FunctionBuilder, cx: &PassContext) -> bool {
    let has_update = |insts: &[Inst]| {
        insts
            .array_windows()
            .any(|[first, second]| match_update(function, first, second, cx).is_some())
    };
    if !function.blocks.iter().any(|block| has_update(&block.insts)) {
        return false;
    }
    let mut read_locations: HashSet<Location> = HashSet::default();
    let mut loads: HashMap<Value, (Value, Field)> = HashMap::default();
    let (block_ids, mut writer) = (function.blocks.keys(), BlockWriter::new(function));
    for id in block_ids {
        let (insts, term) = writer.take_block(id);
        let mut insts = insts.into_iter().peekable();
        while let Some(inst) = insts.next() {
            if let Some(store) = insts.peek()
                && let Some(class) = match_update(writer.function, &inst, store, cx)
                && let Some((location, _)) = get_accessed_location(store)
                && read_locations.contains(&location)
                && let Some(update) = plan_update(writer.function, &inst, class, &loads, cx)
            {
                update.emit_with_fallback(&mut writer, location, &inst, store);
                insts.next();
                continue;
            }
            if let Some((location, false)) = get_accessed_location(&inst) {
                read_locations.insert(location);
            }
            if let (Op::Load(field), Some(dst)) = (inst.op, inst.dst) {
                loads.insert(dst, (inst.args[0], field));
            }
            writer.push_instruction(inst);
        }
        writer.set_terminator(term);
    }
    true
}

struct Update {
    class: ClassId,
    /// The instance from which the unchanged slots are copied, if there are any.
    source: Option<Value>,
    changed_slots: Vec<(Field, Value)>,
}

/// Returns `None` if a new slot could refer to the old instance itself.
fn plan_update(
    function: &Function,
    allocation: &Inst,
    class: ClassId,
    loads: &HashMap<Value, (Value, Field)>,
    cx: &PassContext,
) -> Option<Update> {
    let mut update = Update { class, source: None, changed_slots: Vec::new() };
    for (&field, &arg) in cx.class_slots(class).iter().zip(&allocation.args) {
        let info = function.values[arg];
        match loads.get(&arg) {
            Some(&(instance, loaded))
                if (loaded.offset, loaded.repr) == (field.offset, field.repr)
                    && *update.source.get_or_insert(instance) == instance => {}
            _ if info.tags.intersects(TagSet::BOX) && info.class.is_none_or(|it| it == class) => {
                return None;
            }
            _ => update.changed_slots.push((field, arg)),
        }
    }
    Some(update)
}

impl Update {
    fn emit_with_fallback(
        &self,
        writer: &mut BlockWriter,
        (read, operands): Location,
        allocation: &Inst,
        store: &Inst,
    ) {
        writer.source_loc = store.source_loc;
        let instance_info =
            ValueInfo { class: Some(self.class), ..ValueInfo::new(Repr::Ref, TagSet::BOX) };
        let any_pointer = ValueInfo::new(Repr::Ref, TagSet::OBJECT.union(TagSet::NULL));
        let old = writer.emit_value(read, &operands, any_pointer);
        let mut is_reusable =
            writer.emit_value(Op::Is(ValueTest::Class(self.class)), &[old], BOOL_INFO);
        let source_test = self.source.map(|source| (Op::Compare(CompareOp::Eq), vec![old, source]));
        for (op, args) in
            source_test.into_iter().chain([(Op::Runtime(Builtin::IsUnique), vec![old])])
        {
            let previous = is_reusable;
            is_reusable = writer.emit_diamond(previous, [BOOL_INFO], |writer, is_true| {
                Values::from([match is_true {
                    true => writer.emit_value(op, &args, BOOL_INFO),
                    false => writer.function.intern_zero(Repr::Bool),
                }])
            })[0];
        }
        let stored = writer.emit_diamond(is_reusable, [instance_info], |writer, is_reusable| {
            if is_reusable {
                let instance = writer.emit_value(Op::Cast, &[old], instance_info);
                for &(field, value) in &self.changed_slots {
                    writer.emit_effect(Op::Store(field), &[instance, value]);
                }
                return Values::from([instance]);
            }
            let instance = writer.emit_value(allocation.op, &allocation.args, instance_info);
            let args = operands.iter().copied().chain([instance]).collect();
            writer.push_instruction(Inst { args, ..store.clone() });
            Values::from([instance])
        });
        writer.emit_instruction(Op::Cast, allocation.dst, &stored, OnError::Never);
    }
}
