//! Instances, arrays and reference counts.

use ny_lir::{ElementSlot, ErrorTemplateId, Field, Repr, StorageInfo, TagSet, Value, ValueTest};
use nyrt::layout::{ClassId, Header, Storage, TAG_BOOL, TAG_REF, size_class};

use super::{NULL_OPERANDS, Operand, Selector, ValueOperands, const_operand};
use crate::format::REGISTER_SIZE;
use crate::machine::Opcode;
use crate::opcodes as op;

/// The opcodes for one storage.
struct TypedArrayOpcodes {
    get: &'static Opcode,
    set: &'static Opcode,
    push: &'static Opcode,
}

/// Returns the opcodes for elements with this `tag`, if it matches the array's expected storage.
fn find_typed_opcodes(elements: StorageInfo, tag: u64) -> Option<TypedArrayOpcodes> {
    let (get, set, push) =
        match expected_storage(elements).filter(|&storage| storage as u64 == tag)? {
            Storage::Bool => (&op::GetBool, &op::SetBool, &op::PushBool),
            Storage::Int => (&op::GetInt, &op::SetInt, &op::PushInt),
            Storage::Float => (&op::GetFloat, &op::SetFloat, &op::PushFloat),
            Storage::Ref => (&op::GetObject, &op::SetRef, &op::PushRef),
            Storage::Mixed => return None,
        };
    Some(TypedArrayOpcodes { get, set, push })
}

fn expected_storage(elements: StorageInfo) -> Option<Storage> {
    match elements {
        StorageInfo::Exactly(storage) | StorageInfo::Likely(storage) => Some(storage),
        StorageInfo::Unknown => None,
    }
}

impl Selector<'_> {
    pub(super) fn lower_new_instance(&mut self, class: ClassId, values: &[Value]) -> ValueOperands {
        let layout = self.program.instance_layout(class);
        let size_class_index = size_class(layout.size as usize).unwrap_or(0) as u64;
        let instance = self.emit_instruction(
            &op::Alloc,
            &[
                const_operand(Header::initial_word(class)),
                const_operand(size_class_index),
                const_operand(layout.size),
            ],
        );
        for (&offset, &value) in layout.field_offsets.iter().zip(values) {
            self.emit_raw_store(instance[0], offset, value);
        }
        instance
    }

    pub(super) fn lower_load(&mut self, field: Field, instance: Operand) -> ValueOperands {
        let opcode = match field.repr {
            Repr::Float => &op::LoadFloat,
            Repr::Dyn => &op::LoadDyn,
            _ => &op::Load,
        };
        self.emit_instruction(opcode, &[instance, const_operand(field.offset)])
    }

    pub(super) fn lower_store(
        &mut self,
        field: Field,
        instance: Operand,
        value: Value,
    ) -> ValueOperands {
        let offset = const_operand(field.offset);
        match field.repr {
            Repr::Ref if field.tags.intersects(TagSet::OBJECT) => self.emit_instruction(
                &op::ReplaceRef,
                &[instance, offset, self.payload_operand(value)],
            ),
            Repr::Dyn if field.tags.intersects(TagSet::OBJECT) => {
                let [payload, tag] = self.lower_to_tagged(value);
                self.emit_instruction(&op::ReplaceDyn, &[instance, offset, payload, tag])
            }
            _ => {
                self.emit_raw_store(instance, field.offset, value);
                NULL_OPERANDS
            }
        }
    }

    /// Stores `value` in a field without releasing a previous value.
    fn emit_raw_store(&mut self, instance: Operand, mut offset: u32, value: Value) {
        let is_float = self.function.repr(value) == Repr::Float;
        for word in self.lower_to_words(value) {
            let opcode = match word {
                Operand::Var(_) if is_float => &op::StoreFloat,
                _ => &op::Store,
            };
            self.emit_instruction(opcode, &[instance, const_operand(offset), word]);
            offset += REGISTER_SIZE;
        }
    }

    pub(super) fn lower_release(&mut self, value: Value) -> ValueOperands {
        let info = self.function.values[value];
        if let Some(class) = info.class.filter(|&class| class >= ClassId::FIRST_USER)
            && info.tags.is_subset_of(TagSet::BOX.union(TagSet::NULL))
            && let layout = self.program.instance_layout(class)
            && let Some(size_class_index) =
                size_class(layout.size as usize).filter(|_| layout.is_pointer_free)
        {
            return self.emit_instruction(
                &op::ReleaseFlat,
                &[self.payload_operand(value), const_operand(size_class_index as u64)],
            );
        }
        self.emit_refcount_update(value, &op::Release, &op::ReleaseDyn)
    }

    pub(super) fn emit_refcount_update(
        &mut self,
        value: Value,
        ref_opcode: &'static Opcode,
        dyn_opcode: &'static Opcode,
    ) -> ValueOperands {
        if !self.function.tags(value).intersects(TagSet::OBJECT) {
            return NULL_OPERANDS;
        }
        if self.is_pointer(value) {
            return self.emit_instruction(ref_opcode, &[self.payload_operand(value)]);
        }
        match self.lower_to_tagged(value) {
            [payload, Operand::Const(TAG_REF)] => self.emit_instruction(ref_opcode, &[payload]),
            [_, Operand::Const(_)] => NULL_OPERANDS,
            words => self.emit_instruction(dyn_opcode, &words),
        }
    }

    /// Emits the address of the inline record that `args`, an array and an index, select.
    pub(super) fn emit_record_address(&mut self, slot: ElementSlot, args: &[Value]) -> Operand {
        let [array, index] = [args[0], args[1]].map(|arg| self.payload_operand(arg));
        let inputs = [array, index, const_operand(slot.element_size)];
        self.emit_instruction(&op::RecordAddress, &inputs)[0]
    }

    pub(super) fn lower_array_get(
        &mut self,
        elements: StorageInfo,
        args: &[Value],
    ) -> ValueOperands {
        let opcode = match expected_storage(elements) {
            _ if elements == StorageInfo::Exactly(Storage::Ref) => &op::GetRef,
            Some(Storage::Int | Storage::Float) => &op::PeekNumber,
            Some(Storage::Bool) => &op::PeekBool,
            _ => &op::GetDyn,
        };
        self.emit_instruction(
            opcode,
            &[self.payload_operand(args[0]), self.payload_operand(args[1])],
        )
    }

    pub(super) fn lower_array_get_checked(
        &mut self,
        elements: StorageInfo,
        test: ValueTest,
        error_id: ErrorTemplateId,
        args: &[Value],
    ) -> ValueOperands {
        let tag = match test {
            ValueTest::Class(class) if class < ClassId::STRING => Some(class.0.into()),
            ValueTest::Object => Some(TAG_REF),
            _ => None,
        };
        if let Some(tag) = tag
            && let Some(opcodes) = find_typed_opcodes(elements, tag)
        {
            let inputs = [
                self.payload_operand(args[0]),
                self.payload_operand(args[1]),
                const_operand(error_id.0),
            ];
            return [self.emit_instruction(opcodes.get, &inputs)[0], const_operand(tag)];
        }
        let element = self.lower_array_get(StorageInfo::Unknown, args);
        self.emit_dyn_guard(test, error_id, element);
        element
    }

    pub(super) fn lower_array_set(
        &mut self,
        elements: StorageInfo,
        args: &[Value],
    ) -> ValueOperands {
        let (array, index) = (self.payload_operand(args[0]), self.payload_operand(args[1]));
        match (self.lower_stored_element(elements, args[2]), expected_storage(elements)) {
            ((Some(opcodes), [payload, _]), _) => {
                self.emit_instruction(opcodes.set, &[array, index, payload])
            }
            ((None, [payload, tag @ Operand::Var(_)]), Some(Storage::Int | Storage::Float)) => {
                self.emit_instruction(&op::SetNumber, &[array, index, payload, tag])
            }
            ((None, [payload, tag]), _) => {
                self.emit_instruction(&op::SetDyn, &[array, index, payload, tag])
            }
        }
    }

    pub(super) fn lower_array_push(
        &mut self,
        elements: StorageInfo,
        args: &[Value],
    ) -> ValueOperands {
        let array = self.payload_operand(args[0]);
        match self.lower_stored_element(elements, args[1]) {
            (Some(opcodes), [payload, _]) => self.emit_instruction(opcodes.push, &[array, payload]),
            (None, [payload, tag]) => self.emit_instruction(&op::PushDyn, &[array, payload, tag]),
        }
    }

    /// Returns the typed opcodes that can store `value` from its payload alone, if any, and its
    /// words.
    fn lower_stored_element(
        &mut self,
        elements: StorageInfo,
        value: Value,
    ) -> (Option<TypedArrayOpcodes>, ValueOperands) {
        let words = self.lower_to_tagged(value);
        let opcodes = match words[1] {
            _ if self.is_pointer(value) => find_typed_opcodes(elements, TAG_REF),
            // The untyped opcodes call the runtime for an array of Bools.
            Operand::Const(TAG_BOOL) => {
                find_typed_opcodes(StorageInfo::Likely(Storage::Bool), TAG_BOOL)
            }
            Operand::Const(tag) => find_typed_opcodes(elements, tag),
            _ => None,
        };
        (opcodes, words)
    }
}
