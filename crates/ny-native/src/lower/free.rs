//! Frees instances with functions specialised by class, as the contract in `nyrt::layout` permits.
//!
//! Invariant: native stack use is bounded. Beyond `MAX_FREE_DEPTH`, the runtime frees the object.

use super::ir_builder::IrBuilder;
use super::operand::Operand;
use super::runtime::create_runtime_call;
use crate::ir::{
    BlockId, CallFrequency, Callee, Helper, MemoryRegion, RuntimeFunction, Symbol, Terminator,
    Type, Value,
};
use ny_lir::{Field, Repr, TagSet};
use nyrt::layout::{self, ClassId, FREE_LIST_NEXT, HEADER_FLAGS};

const MAX_FREE_DEPTH: i64 = 48;

impl IrBuilder<'_> {
    /// Frees `dead_object`, whose reference count is zero. `depth` is the recursion depth of
    /// freeing.
    pub fn emit_free(&self, dead_object: Operand, depth: Option<Value>) {
        let object = self.emit_pointer(dead_object);
        let specialised_classes = self.context.inline_free_classes;
        let has_helper = dead_object.may_be(TagSet::BOX)
            && !specialised_classes.is_empty()
            && dead_object.class.is_none_or(|class| specialised_classes.contains(&class));
        if !has_helper {
            return self.call_runtime_free(object);
        }
        let class = dead_object.class.filter(|_| !dead_object.may_be(TagSet::STRING));
        let call = create_runtime_call(Callee::Helper(Helper::Free(class)), CallFrequency::Normal);
        self.call(call, &[object, depth.unwrap_or(self.const_word(0))], &[]);
    }

    fn call_runtime_free(&self, object: Value) {
        let callee = Callee::Runtime(RuntimeFunction::Free);
        self.call(create_runtime_call(callee, CallFrequency::Normal), &[object], &[]);
    }

    /// Emits the body of [`Helper::Free`].
    pub fn emit_free_helper(&self, class: Option<ClassId>) {
        let [object, depth] = [Type::Ptr, Type::I64].map(|ty| self.append_function_param(ty));
        let slow_path = self.emit_out_of_line(|| {
            self.call_runtime_free(object);
            self.ret(&[]);
        });
        if let Some(class) = class {
            return self.emit_free_instance(object, class, depth, slow_path);
        }
        let cases = self.context.inline_free_classes.iter().map(|&class| {
            let emit_case = || self.emit_free_instance(object, class, depth, slow_path);
            (class.0.into(), self.emit_out_of_line(emit_case))
        });
        let (cases, value) = (cases.collect(), self.zext_to_word(self.load_class_id(object)));
        self.terminate(Terminator::Switch { value, cases, default: slow_path });
    }

    /// Frees `object` and returns from the current function, or branches to `slow_path`.
    fn emit_free_instance(&self, object: Value, class: ClassId, depth: Value, slow_path: BlockId) {
        let program = self.context.program;
        let index = class.user_index().expect("only user classes have a free function");
        let size_class = layout::size_class(self.context.get_instance_size(class))
            .expect("the instance fits a size class");
        let list = Value::Address(Symbol::FreeList(size_class as u16));
        let slots = program.metadata.classes[index].slots.iter().zip(&program.slots[index]);
        let slots: Vec<_> = slots
            .filter(|(_, slot_type)| {
                slot_type.repr != Repr::Char && slot_type.tags.intersects(TagSet::OBJECT)
            })
            .collect();

        let head = self.load(Type::Ptr, list, MemoryRegion::FreeList);
        // When pooling is disabled, every free list stays empty.
        self.branch_very_likely(self.icmp_non_zero(head), slow_path);
        self.branch_very_likely(
            self.icmp_eq_const(
                self.load(
                    Type::I8,
                    self.offset_address(object, HEADER_FLAGS),
                    MemoryRegion::ClassAndFlags,
                ),
                0,
            ),
            slow_path,
        );
        if !slots.is_empty() {
            self.branch_very_likely(
                self.icmp_ult(depth, self.const_word(MAX_FREE_DEPTH)),
                slow_path,
            );
        }
        let children = slots.into_iter().map(|(slot, &slot_type)| {
            let tags = slot_type.tags.union(TagSet::NULL);
            let field = Field { offset: slot.offset, alias: 0, repr: slot_type.repr, tags };
            Operand {
                class: slot_type.class,
                ..self.read_slot_in_region(object, field, tags, MemoryRegion::AllMemory)
            }
        });
        let children: Vec<_> = children.collect();
        self.store(head, self.offset_address(object, FREE_LIST_NEXT), MemoryRegion::AllMemory);
        self.store(object, list, MemoryRegion::FreeList);
        for child in children {
            self.emit_release(child, Some(self.add_const(depth, 1)));
        }
        self.ret(&[]);
    }
}
