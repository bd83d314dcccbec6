//! The layout of an inline element, and the plan that selects the arrays that have one.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashSet;
use ny_lir::{AliasClass, ElementSlot, Function, Inst, Op, Repr, TagSet, Value, ValueInfo};
use nyrt::builtins::{Builtin, Param, ReturnType};
use nyrt::layout::{ClassId, ElementFormat, RECORD_STORAGE};
use nyrt::metadata::{RecordLayout, RecordShape, SlotKind};

use super::PassContext;

/// The size limit of an element. A larger one costs more to copy than a pointer does to follow.
pub const MAX_ELEMENT_WORDS: usize = 10;

/// The elements of the arrays in one alias class.
#[derive(Clone, Copy, PartialEq)]
pub struct InlineArray {
    pub class: ClassId,
    /// Whether a presence word follows the slots.
    pub is_nullable: bool,
    /// Set by [`InlinePlan::emit_layouts`].
    pub format: ElementFormat,
}

pub struct InlinePlan {
    pub arrays: BTreeMap<AliasClass, InlineArray>,
    /// The slots, by class and index, that are replaced by the slots of the instance they hold.
    pub nested_slots: HashSet<(ClassId, usize)>,
}

/// Returns `true` if `builtin` returns a new array.
pub fn creates_array(builtin: Builtin) -> bool {
    let mut return_types = builtin.signature().return_types.iter();
    return_types.any(|return_type| matches!(return_type, ReturnType::Container(ClassId::ARRAY, _)))
}

/// Returns the operands that `inst` accesses as arrays.
pub fn iter_array_operands(inst: &Inst) -> impl Iterator<Item = Value> {
    let (count, params) = match inst.op {
        Op::ArrayGet(_)
        | Op::ArrayGetChecked(..)
        | Op::ArraySet { .. }
        | Op::ArrayPush(_)
        | Op::ArrayPop(_) => (1, &[Param::Object(ClassId::ARRAY)][..]),
        Op::Runtime(builtin) => (inst.args.len(), builtin.signature().params),
        _ => (0, &[][..]),
    };
    let operands = inst.args[..count].iter().zip(params);
    operands.filter(|(_, param)| **param == Param::Object(ClassId::ARRAY)).map(|(&arg, _)| arg)
}

/// Returns the array that `inst` creates.
pub fn get_created_array(inst: &Inst) -> Option<Value> {
    inst.dst.filter(|_| matches!(inst.op, Op::Runtime(builtin) if creates_array(builtin)))
}

pub fn may_hold_object(info: &ValueInfo) -> bool {
    matches!(info.repr, Repr::Ref | Repr::Dyn) && info.tags.intersects(TagSet::OBJECT)
}

pub fn count_words(leaves: &[ValueInfo]) -> usize {
    leaves.iter().map(|leaf| leaf.repr.word_count()).sum()
}

impl InlinePlan {
    pub fn get_array(&self, function: &Function, array: Value) -> Option<InlineArray> {
        self.arrays.get(&function.values[array].alias_class?).copied()
    }

    pub fn is_used_by(&self, function: &Function) -> bool {
        let insts = function.blocks.iter().flat_map(|block| &block.insts);
        insts
            .flat_map(|inst| iter_array_operands(inst).chain(get_created_array(inst)))
            .any(|array| self.get_array(function, array).is_some())
    }

    /// Returns the class whose slots replace slot `index` of `class`.
    pub fn get_nested_class(
        &self,
        class: ClassId,
        index: usize,
        cx: &PassContext,
    ) -> Option<ClassId> {
        let nested_class = cx.class_layout(class).slot_types[index].class;
        nested_class.filter(|_| self.nested_slots.contains(&(class, index)))
    }

    /// Returns the types of the *leaves* of `class`: its slots, with the nested ones expanded.
    pub fn collect_leaves(&self, class: ClassId, cx: &PassContext) -> Vec<ValueInfo> {
        let slot_types = cx.class_layout(class).slot_types.iter().enumerate();
        let leaves = slot_types.flat_map(|(index, &slot_type)| {
            match self.get_nested_class(class, index, cx) {
                Some(nested_class) => self.collect_leaves(nested_class, cx),
                None => vec![slot_type],
            }
        });
        leaves.collect()
    }

    /// Returns the indices of the leaves that hold slot `index` of `class`.
    pub fn get_leaf_range(&self, class: ClassId, index: usize, cx: &PassContext) -> Range<usize> {
        let count_leaves = |index| {
            let nested_class = self.get_nested_class(class, index, cx);
            nested_class.map_or(1, |nested_class| self.collect_leaves(nested_class, cx).len())
        };
        let start = (0..index).map(count_leaves).sum();
        start..start + count_leaves(index)
    }

    /// Returns the position of each leaf in an element of `array`, then that of the presence word
    /// if there is one.
    pub fn compute_element_slots(&self, array: InlineArray, cx: &PassContext) -> Vec<ElementSlot> {
        let mut leaves = self.collect_leaves(array.class, cx);
        leaves.extend(array.is_nullable.then(|| ValueInfo::new(Repr::Bool, TagSet::BOOL)));
        let (element_size, mut next_offset) = (8 * count_words(&leaves) as u16, 0);
        let slots = leaves.iter().map(|&ValueInfo { repr, tags, .. }| {
            let offset = next_offset;
            next_offset += 8 * repr.word_count() as u16;
            ElementSlot { offset, element_size, repr, tags }
        });
        slots.collect()
    }

    fn build_shape(&self, class: ClassId, cx: &PassContext) -> RecordShape {
        let nested = (0..cx.class_slots(class).len())
            .map(|index| Some(self.build_shape(self.get_nested_class(class, index, cx)?, cx)));
        RecordShape { class, nested: nested.collect() }
    }

    /// Adds each distinct layout to the metadata, and sets the format of each array.
    pub fn emit_layouts(&mut self, cx: &mut PassContext) {
        let (mut arrays, mut formats) = (std::mem::take(&mut self.arrays), BTreeMap::new());
        arrays.retain(|_, array| {
            let Ok(record_layout) = u16::try_from(cx.tables.metadata.record_layouts.len()) else {
                return false;
            };
            array.format = *formats.entry((array.class, array.is_nullable)).or_insert_with(|| {
                let slots = self.compute_element_slots(*array, cx);
                let reference_slots = slots.iter().filter_map(|slot| {
                    let kind = if slot.repr == Repr::Dyn { SlotKind::Dyn } else { SlotKind::Ref };
                    may_hold_object(&ValueInfo::new(slot.repr, slot.tags))
                        .then_some(((slot.offset / 8) as u8, kind))
                });
                let layout = RecordLayout {
                    shape: self.build_shape(array.class, cx),
                    is_nullable: array.is_nullable,
                    reference_slots: reference_slots.collect(),
                };
                cx.tables.metadata.record_layouts.push(layout);
                let record_words = (slots[0].element_size / 8) as u8;
                ElementFormat { storage: RECORD_STORAGE, record_words, record_layout }
            });
            true
        });
        self.arrays = arrays;
    }
}
