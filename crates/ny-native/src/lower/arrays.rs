//! Inline fast paths for arrays.
//!
//! Invariant: every access is tagged with a memory region of the array's alias class.

use super::errors::{ErrorSource, InstLowering};
use super::ir_builder::IrBuilder;
use super::operand::Operand;
use crate::ir::{
    ArrayComponent, BlockId, CallFrequency, MemoryRegion, RefcountOp, Symbol, Type, Value,
};
use ny_lir::{AliasClass, Const, ErrorTemplateId, Op, Repr, StorageInfo, TagSet, ValueTest};
use nyrt::builtins::Builtin;
use nyrt::layout::{ARRAY_CAP, ARRAY_DATA, ARRAY_LEN, ARRAY_TAGS, ClassId, HEADER_AUX, Storage};
use nyrt::layout::{MIN_BUFFER_SIZE, TAG_NULL, TAG_REF};

/// An exclusive upper bound on array lengths, which tells the code generator that incrementing one cannot
/// overflow.
const LENGTH_LIMIT: i64 = 1 << 56;

/// The header fields of one array.
struct ArrayView<'c> {
    builder: &'c IrBuilder<'c>,
    object: Value,
    storage_info: StorageInfo,
    alias_class: Option<AliasClass>,
    data: Value,
    len: Value,
}

fn get_exact_storage(storage_info: StorageInfo) -> Option<Storage> {
    if let StorageInfo::Exactly(storage) = storage_info { Some(storage) } else { None }
}

fn get_element_repr(storage: Storage) -> Repr {
    match storage {
        Storage::Bool => Repr::Bool,
        Storage::Int => Repr::Int,
        Storage::Float => Repr::Float,
        Storage::Ref => Repr::Ref,
        Storage::Mixed => Repr::Dyn,
    }
}

/// Returns the storage kind other than `Mixed` that can hold all of `tags`, if there is one.
fn select_storage(tags: TagSet) -> Option<Storage> {
    let objects = TagSet::OBJECT.union(TagSet::NULL);
    [
        (objects, Storage::Ref),
        (TagSet::BOOL, Storage::Bool),
        (TagSet::INT, Storage::Int),
        (TagSet::FLOAT, Storage::Float),
    ]
    .into_iter()
    .find_map(|(storable_tags, storage)| tags.is_subset_of(storable_tags).then_some(storage))
}

fn get_storage_for_test(test: ValueTest) -> Storage {
    match test {
        ValueTest::Class(ClassId::BOOL) => Storage::Bool,
        ValueTest::Class(ClassId::INT) => Storage::Int,
        ValueTest::Class(ClassId::FLOAT) => Storage::Float,
        _ => Storage::Ref,
    }
}

impl IrBuilder<'_> {
    pub fn load_array_len(&self, array: Operand) -> Value {
        let region = MemoryRegion::array(array.alias_class, ArrayComponent::Len);
        self.load_in_range(
            Type::I64,
            self.offset_address(array.value, ARRAY_LEN),
            region,
            0..LENGTH_LIMIT,
        )
    }

    pub fn emit_len_if_storage(&self, array: Operand, storage: Value) -> Value {
        let array = ArrayView::load_header(self, array, StorageInfo::Unknown);
        self.select(
            self.icmp_eq(self.zext_to_word(array.load_storage()), storage),
            array.len,
            self.const_word(0),
        )
    }
}

impl<'c> ArrayView<'c> {
    /// Loads the data pointer and length before any check, so that the code generator can hoist them out of a
    /// loop.
    fn load_header(builder: &'c IrBuilder<'c>, array: Operand, storage_info: StorageInfo) -> Self {
        let (object, alias_class) = (array.value, array.alias_class);
        let data = builder.load(
            Type::Ptr,
            builder.offset_address(object, ARRAY_DATA),
            MemoryRegion::array(alias_class, ArrayComponent::Descriptor),
        );
        ArrayView {
            builder,
            object,
            storage_info,
            alias_class,
            data,
            len: builder.load_array_len(array),
        }
    }

    fn region(&self, component: ArrayComponent) -> MemoryRegion {
        MemoryRegion::array(self.alias_class, component)
    }

    fn load_descriptor_field(&self, ty: Type, offset: usize) -> Value {
        self.builder.load(
            ty,
            self.builder.offset_address(self.object, offset),
            self.region(ArrayComponent::Descriptor),
        )
    }

    fn load_storage(&self) -> Value {
        self.load_descriptor_field(Type::I8, HEADER_AUX)
    }

    fn emit_storage_test(&self, storage: Storage) -> Value {
        self.builder.icmp_eq_const(self.load_storage(), storage as u64)
    }

    fn store_len(&self, len: Value) {
        self.builder.store(
            len,
            self.builder.offset_address(self.object, ARRAY_LEN),
            self.region(ArrayComponent::Len),
        );
    }

    fn element_address(&self, index: Value) -> Value {
        self.builder.element_address(self.data, index, size_of::<u64>())
    }

    fn tag_address(&self, index: Value) -> Value {
        self.builder.element_address(self.load_descriptor_field(Type::Ptr, ARRAY_TAGS), index, 1)
    }

    fn load_element_as(&self, storage: Storage, index: Value) -> Operand {
        let (builder, region) = (self.builder, self.region(ArrayComponent::Element));
        match storage {
            Storage::Bool => {
                let byte = builder.load_in_range(
                    Type::I8,
                    builder.element_address(self.data, index, 1),
                    region,
                    0..2,
                );
                Operand::bool(builder.icmp_non_zero(byte))
            }
            Storage::Mixed => {
                let tag = builder.load_in_range(
                    Type::I8,
                    self.tag_address(index),
                    self.region(ArrayComponent::Tag),
                    0..TAG_REF as i64 + 1,
                );
                Operand::tagged(
                    builder.load(Type::I64, self.element_address(index), region),
                    builder.zext_to_word(tag),
                )
            }
            _ => Operand::new(
                get_element_repr(storage),
                builder.load(
                    Type::from_repr(get_element_repr(storage)),
                    self.element_address(index),
                    region,
                ),
            ),
        }
    }

    fn store_element_as(&self, storage: Storage, index: Value, value: Operand) {
        let (builder, region) = (self.builder, self.region(ArrayComponent::Element));
        match storage {
            Storage::Bool => {
                let byte = builder.trunc(builder.emit_payload(value), Type::I8);
                builder.store(byte, builder.element_address(self.data, index, 1), region);
            }
            Storage::Mixed => {
                builder.store(
                    builder.trunc(builder.emit_tag(value), Type::I8),
                    self.tag_address(index),
                    self.region(ArrayComponent::Tag),
                );
                builder.store(builder.emit_payload(value), self.element_address(index), region);
            }
            _ => builder.store(
                builder.convert_repr(value, get_element_repr(storage)).value,
                self.element_address(index),
                region,
            ),
        }
    }

    /// Loads the element at `index`, which must be in bounds, and converts it to `repr`.
    fn load_element(&self, index: Value, repr: Repr) -> Operand {
        let builder = self.builder;
        let read_as = |storage| builder.convert_repr(self.load_element_as(storage, index), repr);
        match self.storage_info {
            StorageInfo::Exactly(storage) => read_as(storage),
            StorageInfo::Unknown => builder.convert_repr(self.load_dynamic_element(index), repr),
            StorageInfo::Likely(storage) => builder.emit_diamond(
                |other| {
                    builder.branch_likely(self.emit_storage_test(storage), other);
                    read_as(storage)
                },
                || builder.convert_repr(self.load_dynamic_element(index), repr),
            ),
        }
    }

    fn load_dynamic_element(&self, index: Value) -> Operand {
        let builder = self.builder;
        let load_if_storage = |storage, other| {
            builder.branch_likely(self.emit_storage_test(storage), other);
            builder.convert_repr(self.load_element_as(storage, index), Repr::Dyn)
        };
        let word = |bools| {
            builder.branch_likely(
                builder.icmp_ne_const(self.load_storage(), Storage::Bool as u64),
                bools,
            );
            let payload = builder.load(
                Type::I64,
                self.element_address(index),
                self.region(ArrayComponent::Element),
            );
            let is_null = builder
                .and(self.emit_storage_test(Storage::Ref), builder.icmp_eq_const(payload, 0));
            Operand::tagged(
                payload,
                builder.select(
                    is_null,
                    builder.const_word(TAG_NULL as i64),
                    builder.zext_to_word(self.load_storage()),
                ),
            )
        };
        let bool = || builder.convert_repr(self.load_element_as(Storage::Bool, index), Repr::Dyn);
        builder.emit_diamond(
            |other| load_if_storage(Storage::Mixed, other),
            || builder.emit_diamond(word, bool),
        )
    }

    /// Allocates the first buffer of an array with zero capacity, and stores `element` at index 0.
    fn allocate_first_buffer(&self, storage: Storage, element: Operand, slow_path: BlockId) {
        let builder = self.builder;
        let data = builder.pop_free_list(
            Value::Address(Symbol::BufferList(MIN_BUFFER_SIZE as u16 / 8)),
            slow_path,
        );
        let cap = if storage == Storage::Bool { MIN_BUFFER_SIZE } else { MIN_BUFFER_SIZE / 8 };
        let descriptor_fields = [
            (data, ARRAY_DATA),
            (builder.const_word(cap as i64), ARRAY_CAP),
            (Type::I8.const_int(storage as i64), HEADER_AUX),
        ];
        for (value, offset) in descriptor_fields {
            builder.store(
                value,
                builder.offset_address(self.object, offset),
                self.region(ArrayComponent::Descriptor),
            );
        }
        ArrayView { data, ..*self }.store_element_as(storage, builder.const_word(0), element);
        self.store_len(builder.const_word(1));
    }

    /// Calls `emit_store` with the array's storage kind if that can hold `value`; otherwise
    /// branches to `slow_path`.
    fn dispatch_on_storage(
        &self,
        value: Operand,
        slow_path: BlockId,
        emit_store: impl Fn(Storage),
    ) {
        let builder = self.builder;
        if let Some(storage) = get_exact_storage(self.storage_info) {
            return emit_store(storage);
        }
        let candidates: &[Storage] = match select_storage(value.possible_tags) {
            Some(only) => &[only],
            None => match &self.storage_info {
                StorageInfo::Likely(storage) if *storage != Storage::Mixed => {
                    std::slice::from_ref(storage)
                }
                _ => &[Storage::Int, Storage::Ref, Storage::Float],
            },
        };
        let is_mixed_likely =
            matches!(self.storage_info, StorageInfo::Unknown | StorageInfo::Likely(Storage::Mixed));
        builder.emit_with_early_exit(|done| {
            if is_mixed_likely {
                let uniform = builder.append_block();
                builder.branch_likely(self.emit_storage_test(Storage::Mixed), uniform);
                emit_store(Storage::Mixed);
                builder.jump(done);
                builder.continue_in_block(uniform);
            }
            for &storage in candidates {
                let next = builder.append_block();
                let can_store_value = match storage {
                    _ if select_storage(value.possible_tags).is_some() => Type::Bool.const_int(1),
                    Storage::Ref => builder.or(
                        builder.emit_tag_test(value, TAG_REF),
                        builder.emit_tag_test(value, TAG_NULL),
                    ),
                    _ => builder.emit_tag_test(value, storage as u64),
                };
                builder.branch_unweighted(
                    builder.and(self.emit_storage_test(storage), can_store_value),
                    next,
                );
                emit_store(storage);
                builder.jump(done);
                builder.continue_in_block(next);
            }
            if is_mixed_likely {
                return builder.branch_very_likely(Type::Bool.const_zero(), slow_path);
            }
            builder.branch_very_likely(self.emit_storage_test(Storage::Mixed), slow_path);
            emit_store(Storage::Mixed);
        });
    }
}

impl InstLowering<'_> {
    pub fn lower_array_get(
        &self,
        storage_info: StorageInfo,
        array: Operand,
        index: Operand,
    ) -> Option<Operand> {
        let repr = self.result?.repr;
        if !self.is_hot {
            return self.emit_builtin_call(
                Builtin::ArrayGet,
                &[array, index],
                CallFrequency::Normal,
            );
        }
        let array = ArrayView::load_header(self, array, storage_info);
        let element = |out_of_bounds| {
            self.branch_very_likely(self.icmp_ult(index.value, array.len), out_of_bounds);
            array.load_element(index.value, repr)
        };
        Some(
            self.emit_diamond(element, || self.convert_repr(self.emit_constant(Const::Null), repr)),
        )
    }

    pub fn lower_array_get_checked(
        &self,
        storage_info: StorageInfo,
        test: ValueTest,
        template: ErrorTemplateId,
        args: [Operand; 2],
    ) -> Option<Operand> {
        let checked = |element| {
            self.emit_guard(element, test, template);
            self.convert_to_result(element)
        };
        if !self.is_hot {
            return checked(self.call_builtin(Builtin::ArrayGet, &args, CallFrequency::Normal));
        }
        let (array, index) = (ArrayView::load_header(self, args[0], storage_info), args[1].value);
        let found_null =
            self.emit_raise_block(ErrorSource::Template(template, self.emit_constant(Const::Null)));
        if self.may_raise() {
            self.branch_very_likely(self.icmp_ult(index, array.len), found_null);
        }
        let expected = get_storage_for_test(test);
        let read_expected = || {
            let element = array.load_element_as(expected, index);
            self.branch_on_value_test(element, test, found_null);
            self.convert_to_result(element)
        };
        match storage_info {
            StorageInfo::Exactly(storage) if storage == expected => read_expected(),
            StorageInfo::Exactly(storage) => checked(array.load_element_as(storage, index)),
            StorageInfo::Likely(Storage::Mixed) => checked(array.load_element(index, Repr::Dyn)),
            // In any other storage kind except `Mixed`, every element fails the test.
            _ => self.emit_optional_diamond(
                |other| {
                    self.branch_likely(array.emit_storage_test(expected), other);
                    read_expected()
                },
                || {
                    let raise_type_error = || {
                        self.emit_raise(ErrorSource::Template(
                            template,
                            self.call_builtin(Builtin::ArrayGet, &args, CallFrequency::Normal),
                        ))
                    };
                    let failed = self.emit_out_of_line(raise_type_error);
                    self.branch_very_likely(array.emit_storage_test(Storage::Mixed), failed);
                    let element = array.load_element_as(Storage::Mixed, index);
                    self.branch_on_value_test(element, test, failed);
                    self.convert_to_result(element)
                },
            ),
        }
    }

    pub fn lower_array_set(
        &self,
        storage_info: StorageInfo,
        holds_objects: bool,
        args: [Operand; 3],
    ) -> Option<Operand> {
        let (index, value) = (args[1].value, args[2]);
        // The runtime would release the old element, so this operation is inline in cold code too.
        if !self.is_hot && (Op::ArraySet { storage_info, holds_objects }) == Op::ARRAY_OVERWRITE {
            return InstLowering { is_hot: true, ..*self }.lower_array_set(
                storage_info,
                holds_objects,
                args,
            );
        }
        self.lower_array_mutation(Builtin::ArraySet, &args, |slow_path| {
            let array = ArrayView::load_header(self, args[0], storage_info);
            if self.may_raise() {
                self.branch_very_likely(self.icmp_ult(index, array.len), slow_path);
            }
            array.dispatch_on_storage(value, slow_path, |storage| {
                let is_refcounted =
                    holds_objects && matches!(storage, Storage::Ref | Storage::Mixed);
                let old = is_refcounted.then(|| array.load_element_as(storage, index));
                array.store_element_as(storage, index, value);
                if let Some(old) = old {
                    self.emit_refcount_op(old, RefcountOp::Release);
                }
            });
        })
    }

    pub fn lower_array_push(
        &self,
        storage_info: StorageInfo,
        args: [Operand; 2],
    ) -> Option<Operand> {
        self.lower_array_mutation(Builtin::ArrayPush, &args, |slow_path| {
            let array = ArrayView::load_header(self, args[0], storage_info);
            let cap = array.load_descriptor_field(Type::I64, ARRAY_CAP);
            let first_storage =
                get_exact_storage(storage_info).or(select_storage(args[1].possible_tags));
            let done = self.append_block();
            let full = first_storage.map_or(slow_path, |storage| {
                self.emit_out_of_line(|| {
                    self.branch_unweighted(self.icmp_eq_const(cap, 0), slow_path);
                    array.allocate_first_buffer(storage, args[1], slow_path);
                    self.jump(done);
                })
            });
            self.branch_very_likely(self.icmp_ult(array.len, cap), full);
            array.dispatch_on_storage(args[1], slow_path, |storage| {
                array.store_element_as(storage, array.len, args[1])
            });
            array.store_len(self.add_const(array.len, 1));
            self.jump(done);
            self.continue_in_block(done);
        })
    }

    fn lower_array_mutation(
        &self,
        builtin: Builtin,
        args: &[Operand],
        emit_fast_path: impl FnOnce(BlockId),
    ) -> Option<Operand> {
        if !self.is_hot {
            return self.emit_builtin_call(builtin, args, CallFrequency::Normal);
        }
        self.emit_fast_path_with_fallback(builtin, args, CallFrequency::Cold, |slow_path| {
            emit_fast_path(slow_path);
            None
        })
    }

    pub fn lower_array_pop(&self, storage_info: StorageInfo, array: Operand) -> Option<Operand> {
        if !self.is_hot {
            return self.emit_builtin_call(Builtin::ArrayPop, &[array], CallFrequency::Normal);
        }
        let array = ArrayView::load_header(self, array, storage_info);
        let last = |empty| {
            self.branch_very_likely(self.icmp_non_zero(array.len), empty);
            let index = self.add_const(array.len, -1);
            array.store_len(index);
            self.result.map(|result| array.load_element(index, result.repr))
        };
        self.emit_optional_diamond(last, || self.convert_to_result(self.emit_constant(Const::Null)))
    }
}
