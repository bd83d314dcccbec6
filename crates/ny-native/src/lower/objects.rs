//! Reference counting, allocation and slot access, following the contract in `nyrt::layout`.

use super::errors::InstLowering;
use super::ir_builder::IrBuilder;
use super::operand::{Operand, Scalars};
use super::runtime::create_runtime_call;
use crate::ir::{
    BlockId, Call, CallFrequency, Callee, Helper, LoadFact, MemoryRegion, RefcountOp,
    RuntimeFunction, Symbol, Type, Value,
};
use ny_lir::{Field, Repr, TagSet};
use nyrt::layout::{self, ClassId, FREE_LIST_NEXT, Header, TAG_REF};

/// The byte offset of the tag within a `Dyn` slot.
const TAG_OFFSET: usize = std::mem::offset_of!(layout::Value, tag);

impl IrBuilder<'_> {
    pub fn load_refcount(&self, object: Value) -> Value {
        // The lower bound of 1 lets the code generator cancel a retain against a release.
        self.load_in_range(Type::I32, object, MemoryRegion::Refcount, 1..u32::MAX.into())
    }

    pub fn emit_inline_refcount_op(&self, operand: Operand, refcount_op: RefcountOp) {
        match refcount_op {
            RefcountOp::Retain => {
                self.emit_if_object(operand, || _ = self.adjust_refcount(operand, 1))
            }
            RefcountOp::Release => self.emit_release(operand, None),
        }
    }

    /// Decrements the reference count, and frees the object at zero. See [`Self::emit_free`] for
    /// `depth`.
    pub fn emit_release(&self, operand: Operand, depth: Option<Value>) {
        self.emit_if_object(operand, || {
            let count = self.adjust_refcount(operand, -1);
            if operand.string_constant.is_none() {
                let emit_live_path = |free_block| {
                    self.branch_likely(self.icmp_non_zero(count), free_block);
                    None
                };
                self.emit_optional_diamond(emit_live_path, || {
                    self.emit_free(operand, depth);
                    None
                });
            }
        });
    }

    fn adjust_refcount(&self, operand: Operand, delta: i64) -> Value {
        let object = self.emit_pointer(operand);
        let count = self.add_const(self.load_refcount(object), delta);
        self.store(count, object, MemoryRegion::Refcount);
        count
    }

    fn emit_if_object(&self, operand: Operand, emit_body: impl FnOnce()) {
        if operand.possible_tags.is_subset_of(TagSet::OBJECT) {
            emit_body();
        } else if operand.may_be(TagSet::OBJECT) {
            self.emit_with_early_exit(|done| {
                self.branch_unweighted(self.emit_tag_test(operand, TAG_REF), done);
                emit_body();
            });
        }
    }

    /// Emits the body of [`Helper::Refcount`].
    pub fn emit_refcount_helper(&self, op: RefcountOp, is_tagged: bool) {
        let repr = if is_tagged { Repr::Dyn } else { Repr::Ref };
        self.emit_inline_refcount_op(self.append_operand_param(self.current_block(), repr), op);
        self.ret(&[]);
    }

    pub fn pop_free_list(&self, list: Value, empty: BlockId) -> Value {
        let cell = self.load(Type::Ptr, list, MemoryRegion::FreeList);
        self.branch_very_likely(self.icmp_non_zero(cell), empty);
        // The link overlaps object memory of any type, so the load must alias everything.
        let next = self.load(
            Type::Ptr,
            self.offset_address(cell, FREE_LIST_NEXT),
            MemoryRegion::AllMemory,
        );
        self.store(next, list, MemoryRegion::FreeList);
        cell
    }

    pub fn write_slot(&self, address: Value, operand: Operand, region: MemoryRegion) {
        self.store(
            if operand.repr == Repr::Bool { self.emit_payload(operand) } else { operand.value },
            address,
            region,
        );
        if let Some(tag) = operand.tag {
            self.store(tag, self.offset_address(address, TAG_OFFSET), region);
        }
    }

    /// Loads `field` of `instance`. `tags` are the possible tags of its current value.
    pub fn read_slot(&self, instance: Value, field: Field, tags: TagSet) -> Operand {
        self.read_slot_in_region(instance, field, tags, MemoryRegion::slot(field))
    }

    pub fn read_slot_in_region(
        &self,
        instance: Value,
        field: Field,
        tags: TagSet,
        region: MemoryRegion,
    ) -> Operand {
        let address = self.offset_address(instance, field.offset as usize);
        let read = |ty| self.load(ty, address, region);
        match field.repr {
            Repr::Bool => self
                .decode_payload(self.load_in_range(Type::I64, address, region, 0..2), Repr::Bool),
            Repr::Dyn => Operand::tagged(
                read(Type::I64),
                self.load(Type::I64, self.offset_address(address, TAG_OFFSET), region),
            ),
            Repr::Ref if tags.is_subset_of(TagSet::OBJECT) => {
                Operand::object(self.load_with_fact(Type::Ptr, address, region, LoadFact::NonNull))
            }
            repr => Operand::new(repr, read(Type::from_repr(repr))),
        }
        .with_tags(tags)
    }
}

impl InstLowering<'_> {
    pub fn emit_refcount_op(&self, operand: Operand, refcount_op: RefcountOp) {
        if self.is_hot || !operand.may_be(TagSet::OBJECT) {
            return self.emit_inline_refcount_op(operand, refcount_op);
        }
        let args: Scalars = operand.scalars().collect();
        let helper = Helper::Refcount { op: refcount_op, is_tagged: operand.repr == Repr::Dyn };
        self.call(Call::new(Callee::Helper(helper)), &args, &[]);
    }

    /// Allocates `size` bytes of uninitialised object memory.
    pub fn emit_allocation(&self, size: usize) -> Value {
        let call = |frequency| {
            let size = self.const_word(size as i64);
            let call = create_runtime_call(Callee::Runtime(RuntimeFunction::Alloc), frequency);
            Operand::object(self.call(call, &[size], &[Type::Ptr])[0])
        };
        let Some(size_class) = layout::size_class(size).filter(|_| self.is_hot) else {
            return call(CallFrequency::Normal).value;
        };
        let list = Value::Address(Symbol::FreeList(size_class as u16));
        let pop = |empty| Operand::object(self.pop_free_list(list, empty));
        self.emit_diamond(pop, || call(CallFrequency::Cold)).value
    }

    pub fn emit_new_instance(&self, class: ClassId, slots: &[Operand]) -> Operand {
        let instance = self.emit_allocation(self.context.get_instance_size(class));
        self.store(
            self.const_word(Header::initial_word(class) as i64),
            instance,
            MemoryRegion::Header,
        );
        let layout = class
            .user_index()
            .map_or(&[][..], |index| &self.context.program.metadata.classes[index].slots);
        for (slot, &operand) in layout.iter().zip(slots) {
            self.write_slot(
                self.offset_address(instance, slot.offset as usize),
                operand,
                MemoryRegion::SlotsAtOffset(slot.offset),
            );
        }
        Operand::object(instance)
    }

    pub fn store_slot(&self, instance: Operand, field: Field, value: Operand) {
        let class =
            instance.class.and_then(|class| self.context.get_slot_type(class, field.offset)?.class);
        let instance = instance.value;
        let holds_objects =
            matches!(field.repr, Repr::Ref | Repr::Dyn) && field.tags.intersects(TagSet::OBJECT);
        let old =
            holds_objects.then(|| self.read_slot(instance, field, field.tags.union(TagSet::NULL)));
        self.write_slot(
            self.offset_address(instance, field.offset as usize),
            self.convert_repr(value, field.repr),
            MemoryRegion::slot(field),
        );
        if let Some(old) = old {
            self.emit_refcount_op(Operand { class, ..old }, RefcountOp::Release);
        }
    }
}
