//! Inline allocation of an array together with its embedded buffer.

use super::errors::InstLowering;
use super::operand::Operand;
use crate::ir::{ArrayComponent, CallFrequency, MemoryRegion, Type};
use nyrt::builtins::Builtin;
use nyrt::layout::{ARRAY_CAP, ARRAY_DATA, ARRAY_LAST_WORD, ARRAY_LEN, ARRAY_SIZE, ARRAY_TAGS};
use nyrt::layout::{ClassId, ElementFormat, HEADER_AUX, Header, Storage};

impl InstLowering<'_> {
    /// Lowers [`Builtin::ArrayAllocate`], inline if both operands are constants and the buffer can
    /// be embedded.
    pub fn lower_array_allocate(&self, args: [Operand; 2]) -> Option<Operand> {
        let [format, capacity] = args.map(|arg| arg.value.as_constant());
        if let (Some(format), Some(capacity)) = (format.map(ElementFormat::from_word), capacity)
            && let Some(embedded_words) = format.compute_embedded_words(capacity as usize)
        {
            return self.convert_to_result(self.emit_new_array(format, capacity, embedded_words));
        }
        self.emit_builtin_call(Builtin::ArrayAllocate, &args, CallFrequency::Normal)
    }

    fn emit_new_array(
        &self,
        format: ElementFormat,
        capacity: i64,
        embedded_words: usize,
    ) -> Operand {
        let object = self.emit_allocation(ARRAY_SIZE + embedded_words * 8);
        // The two stores of the storage code are in different regions, so they must agree.
        let storage = u64::from(format.get_initial_storage(embedded_words));
        let header = Header::initial_word(ClassId::ARRAY) | storage << (8 * HEADER_AUX);
        self.store(self.const_word(header as i64), object, MemoryRegion::Header);
        let alias_class = self.result.and_then(|result| result.alias_class);
        let store_field = |value, offset, component| {
            let region = MemoryRegion::array(alias_class, component);
            self.store(value, self.offset_address(object, offset), region);
        };
        store_field(self.const_word(0), ARRAY_LEN, ArrayComponent::Len);
        let get_buffer_address = |offset, is_used: bool| match is_used && capacity != 0 {
            true => self.offset_address(object, ARRAY_SIZE + offset),
            false => Type::Ptr.const_zero(),
        };
        let has_tags = format.storage == Storage::Mixed as u8;
        let descriptor_fields = [
            (Type::I8.const_int(storage as i64), HEADER_AUX),
            (self.const_word(capacity), ARRAY_CAP),
            (get_buffer_address(0, true), ARRAY_DATA),
            (get_buffer_address(capacity as usize * 8, has_tags), ARRAY_TAGS),
            (self.const_word(format.encode_last_word(embedded_words)), ARRAY_LAST_WORD),
        ];
        for (value, offset) in descriptor_fields {
            store_field(value, offset, ArrayComponent::Descriptor);
        }
        Operand::object(object)
    }
}
