//! Finds the arrays whose elements can be stored inline without any observable change.

use foldhash::{HashMap, HashSet};
use ny_lir::id::IdVec;
use ny_lir::{
    AliasClass, Field, FuncId, Function, Inst, Op, Repr, StorageInfo, TagSet, ValueInfo, ValueTest,
};
use nyrt::builtins::{Builtin, Effects, Param, ReturnType};
use nyrt::layout::{ClassId, ElementFormat, Storage};

use super::PassContext;
use super::shapes::{
    InlineArray, InlinePlan, MAX_ELEMENT_WORDS, count_words, get_created_array, iter_array_operands,
};
use crate::function_builder::FunctionBuilder;

/// Bounds the nesting of inline instances, which also excludes recursive classes.
const MAX_NESTING_DEPTH: usize = 3;

/// The operations of the program that rule out a class or an array.
#[derive(Default)]
struct Restrictions {
    /// The slots that are written, with the class of the instance if it is known.
    stored_slots: HashSet<(Option<ClassId>, u32, u32)>,
    /// The classes whose identity can be observed. `None` stands for every box class.
    identified_classes: HashSet<Option<ClassId>>,
    /// The arrays with an access that cannot be rewritten. `None` stands for every array.
    excluded_arrays: HashSet<Option<AliasClass>>,
}

/// Returns a plan with every eligible array and nested slot, or `None` if there is no such array.
pub fn find_candidates(
    functions: &IdVec<FuncId, FunctionBuilder>,
    live_ids: &[FuncId],
    cx: &PassContext,
) -> Option<InlinePlan> {
    let candidates = cx.array_element_types.iter().filter_map(|(&alias_class, element_type)| {
        let class = element_type.class.filter(|class| class.user_index().is_some())?;
        let is_nullable = element_type.tags.intersects(TagSet::NULL);
        let array = InlineArray { class, is_nullable, format: ElementFormat::from_storage_code(0) };
        let is_box = element_type.tags.is_subset_of(TagSet::BOX.union(TagSet::NULL));
        is_box.then_some((alias_class, array))
    });
    let mut plan = InlinePlan { arrays: candidates.collect(), nested_slots: HashSet::default() };
    if plan.arrays.is_empty() {
        return None;
    }
    let mut restrictions = Restrictions::default();
    for function in live_ids.iter().map(|&id| &functions[id]) {
        for inst in function.blocks.iter().flat_map(|block| &block.insts) {
            restrictions.record_array_access(function, inst);
            restrictions.record_instance_use(function, inst, cx);
        }
    }
    plan.arrays.retain(|&alias_class, array| {
        [None, Some(alias_class)].iter().all(|it| !restrictions.excluded_arrays.contains(it))
            && restrictions.is_value_like(array.class, cx)
    });
    let mut is_decided = HashMap::default();
    for class in plan.arrays.values().map(|array| array.class).collect::<Vec<_>>() {
        restrictions.select_nested_slots(class, 0, &mut is_decided, &mut plan, cx);
    }
    (!plan.arrays.is_empty()).then_some(plan)
}

/// Returns `true` if a built-in with `return_type` can create an array of boxes inside its result.
fn has_nested_box_array(return_type: &ReturnType) -> bool {
    let ReturnType::Container(_, elements) = return_type else { return false };
    elements.iter().any(|element| match element {
        ReturnType::Container(_, contents) => contents.iter().any(|content| {
            matches!(
                content,
                ReturnType::Arg(_)
                    | ReturnType::ContentOf(_)
                    | ReturnType::NestedContentOf(_)
                    | ReturnType::Container(..)
            )
        }),
        _ => false,
    })
}

/// Returns `true` if `builtin` is known not to depend on the identity of any instance.
fn ignores_identity(builtin: Builtin) -> bool {
    use Builtin::*;
    matches!(
        builtin,
        ArrayFilled
            | ArrayLength
            | ArrayLengthAs
            | ArrayIsEmpty
            | ArrayInsert
            | ArrayRemove
            | ArrayClear
            | ArraySlice
            | ArraySliceFrom
            | ArrayCopy
            | ArrayConcat
            | ArrayReserveTotal
            | ArrayPrefetch
            | ArrayAt
            | ArrayReverse
            | TableGet
            | Truthy
    )
}

impl Restrictions {
    fn record_array_access(&mut self, function: &Function, inst: &Inst) {
        const POINTERS: StorageInfo = StorageInfo::Exactly(Storage::Ref);
        let is_pointer = |value| function.repr(value) == Repr::Ref;
        let is_rewritable = match inst.op {
            Op::ArrayGet(storage_info)
            | Op::ArrayPop(storage_info)
            | Op::ArrayGetChecked(storage_info, ValueTest::Object, _) => {
                storage_info == POINTERS && inst.dst.is_none_or(is_pointer)
            }
            Op::ArraySet { storage_info, .. } | Op::ArrayPush(storage_info) => {
                storage_info == POINTERS && is_pointer(inst.args[inst.args.len() - 1])
            }
            Op::Runtime(builtin) => {
                let signature = builtin.signature();
                if signature.return_types.iter().any(has_nested_box_array) {
                    self.excluded_arrays.insert(None);
                }
                // The VM has its own handlers for these, which assume that an element is a value.
                !signature.effects.contains(Effects::BORROWED_RESULT)
                    && !matches!(
                        builtin,
                        Builtin::ArraySet | Builtin::ArrayPush | Builtin::ArrayPop
                    )
            }
            _ => false,
        };
        // An operation that the runtime performs works on inline records, and one on scalars
        // cannot reach them.
        let may_reach_records = match inst.op {
            Op::ArrayGet(storage_info)
            | Op::ArrayPop(storage_info)
            | Op::ArrayGetChecked(storage_info, ..)
            | Op::ArraySet { storage_info, .. }
            | Op::ArrayPush(storage_info) => {
                matches!(storage_info, POINTERS | StorageInfo::Unknown)
            }
            _ => !is_rewritable,
        };
        for array in iter_array_operands(inst).filter(|&it| function.constant(it).is_none()) {
            match function.values[array].alias_class {
                Some(_) if is_rewritable => {}
                None if !may_reach_records => {}
                alias_class => _ = self.excluded_arrays.insert(alias_class),
            }
        }
        if let Some(array) = get_created_array(inst).map(|array| function.values[array])
            && (array.alias_class.is_none() || (array.repr, array.tags) != (Repr::Ref, TagSet::BOX))
        {
            self.excluded_arrays.insert(array.alias_class);
        }
    }

    fn record_instance_use(&mut self, function: &Function, inst: &Inst, cx: &PassContext) {
        let get_info = |index: usize| function.values[inst.args[index]];
        match inst.op {
            Op::Store(field) => {
                self.stored_slots.insert((get_info(0).class, field.offset, field.alias));
            }
            Op::Compare(_) if (0..2).all(|index| get_info(index).tags.intersects(TagSet::BOX)) => {
                self.identified_classes.insert(get_info(0).class.or(get_info(1).class));
            }
            Op::Runtime(builtin) if !ignores_identity(builtin) => {
                for (index, param) in builtin.signature().params.iter().enumerate() {
                    let inspected_type = match param {
                        Param::Any | Param::Ref => get_info(index),
                        Param::Object(ClassId::ARRAY) => (get_info(index).alias_class)
                            .and_then(|alias_class| cx.array_element_types.get(&alias_class))
                            .map_or(ValueInfo::new(Repr::Dyn, TagSet::ANY), |&element| element),
                        _ => continue,
                    };
                    self.record_inspected_type(inspected_type, 0, cx);
                }
            }
            _ => {}
        }
    }

    /// Records that the runtime may compare a value of type `info`, and so the slots of a record.
    fn record_inspected_type(&mut self, info: ValueInfo, depth: usize, cx: &PassContext) {
        let class = info.class.filter(|_| depth <= MAX_NESTING_DEPTH);
        if info.tags.intersects(TagSet::BOX)
            && self.identified_classes.insert(class)
            && let Some(class) = class.filter(|class| class.user_index().is_some())
            && cx.class_layout(class).is_value_type
        {
            for &slot_type in &cx.class_layout(class).slot_types {
                self.record_inspected_type(slot_type, depth + 1, cx);
            }
        }
    }

    /// Returns `true` if the instances of `class` are small, and can be copied unobservably.
    fn is_value_like(&self, class: ClassId, cx: &PassContext) -> bool {
        let (layout, keys) = (cx.class_layout(class), [None, Some(class)]);
        let is_stored = |field: &Field| {
            keys.iter().any(|&key| self.stored_slots.contains(&(key, field.offset, field.alias)))
        };
        let has_identity = keys.iter().any(|key| self.identified_classes.contains(key));
        (1..=MAX_ELEMENT_WORDS).contains(&count_words(&layout.slot_types))
            && !layout.is_observable
            && (layout.is_value_type || !(has_identity || layout.slots.iter().any(is_stored)))
    }

    /// Selects the slots of `class` to expand. A slot is decided after those of the class that it
    /// holds, so the nesting is acyclic.
    fn select_nested_slots(
        &self,
        class: ClassId,
        depth: usize,
        is_decided: &mut HashMap<ClassId, bool>,
        plan: &mut InlinePlan,
        cx: &PassContext,
    ) {
        let layout = cx.class_layout(class);
        if is_decided.contains_key(&class) {
            return;
        }
        is_decided.insert(class, false);
        for (index, slot_type) in layout.slot_types.iter().enumerate() {
            if let Some(nested_class) = slot_type.class.filter(|it| it.user_index().is_some())
                && layout.is_value_type
                && depth < MAX_NESTING_DEPTH
                && (slot_type.repr, slot_type.tags) == (Repr::Ref, TagSet::BOX)
                && self.is_value_like(nested_class, cx)
            {
                self.select_nested_slots(nested_class, depth + 1, is_decided, plan, cx);
                if is_decided[&nested_class] {
                    plan.nested_slots.insert((class, index));
                }
                if count_words(&plan.collect_leaves(class, cx)) > MAX_ELEMENT_WORDS {
                    plan.nested_slots.remove(&(class, index));
                }
            }
        }
        is_decided.insert(class, true);
    }
}
