//! Access to arrays that store records inline.

use super::errors::InstLowering;
use super::operand::Operand;
use crate::ir::{ArrayComponent, CallFrequency, MemoryRegion, RefcountOp, Type, Value};
use ny_lir::{ElementSlot, Repr, TagSet};
use nyrt::builtins::Builtin;
use nyrt::layout::{ARRAY_CAP, ARRAY_DATA, ARRAY_LEN, ElementFormat};

impl InstLowering<'_> {
    fn load_array_descriptor(&self, array: Operand, ty: Type, offset: usize) -> Value {
        let region = MemoryRegion::array(array.alias_class, ArrayComponent::Descriptor);
        self.load(ty, self.offset_address(array.value, offset), region)
    }

    fn emit_record_address(&self, array: Operand, index: Value, element_size: usize) -> Value {
        let data = self.load_array_descriptor(array, Type::Ptr, ARRAY_DATA);
        self.element_address(data, index, element_size)
    }

    pub fn store_array_len(&self, array: Operand, len: Value) {
        let region = MemoryRegion::array(array.alias_class, ArrayComponent::Len);
        self.store(len, self.offset_address(array.value, ARRAY_LEN), region);
    }

    /// Loads `slot` of an element. `tags` are the possible tags of its current value.
    pub fn load_element_slot(
        &self,
        slot: ElementSlot,
        [array, index]: [Operand; 2],
        tags: TagSet,
    ) -> Operand {
        let record = self.emit_record_address(array, index.value, slot.element_size.into());
        let region = MemoryRegion::array(array.alias_class, ArrayComponent::Element);
        self.read_slot_in_region(record, slot.to_field(), tags, region)
    }

    pub fn store_element_slot(&self, slot: ElementSlot, [array, index, value]: [Operand; 3]) {
        let holds_objects =
            matches!(slot.repr, Repr::Ref | Repr::Dyn) && slot.tags.intersects(TagSet::OBJECT);
        let old = holds_objects
            .then(|| self.load_element_slot(slot, [array, index], slot.tags.union(TagSet::NULL)));
        let record = self.emit_record_address(array, index.value, slot.element_size.into());
        self.write_slot(
            self.offset_address(record, slot.offset.into()),
            self.convert_repr(value, slot.repr),
            MemoryRegion::array(array.alias_class, ArrayComponent::Element),
        );
        if let Some(old) = old {
            self.emit_refcount_op(old, RefcountOp::Release);
        }
    }

    /// Lowers [`Builtin::ArrayAppendRecord`], inline if it comes from a push.
    pub fn lower_append_record(&self, args: [Operand; 3]) -> Option<Operand> {
        let ([array, len, format], builtin) = (args, Builtin::ArrayAppendRecord);
        let Some(format) = format.value.as_constant().filter(|_| !self.may_raise()) else {
            return self.emit_builtin_call(builtin, &args, CallFrequency::Cold);
        };
        self.emit_fast_path_with_fallback(builtin, &args, CallFrequency::Cold, |slow_path| {
            let cap = self.load_array_descriptor(array, Type::I64, ARRAY_CAP);
            self.branch_very_likely(self.icmp_ult(len.value, cap), slow_path);
            let element_size = ElementFormat::from_word(format).element_size();
            let record = self.emit_record_address(array, len.value, element_size);
            let region = MemoryRegion::array(array.alias_class, ArrayComponent::Element);
            for offset in (0..element_size).step_by(size_of::<u64>()) {
                self.store(self.const_word(0), self.offset_address(record, offset), region);
            }
            self.store_array_len(array, self.add_const(len.value, 1));
            None
        })
    }
}
