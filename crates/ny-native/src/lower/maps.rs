//! Inline fast paths for maps, following the contract in `nyrt::layout`.

mod loops;

use super::errors::InstLowering;
use super::operand::Operand;
use crate::ir::{BinaryOp, BlockId, CallFrequency, MemoryRegion, RefcountOp, Type, Value};
use ny_lir::{CompareOp, Const, Repr};
use nyrt::builtins::Builtin;
use nyrt::layout::{
    ClassId, DICTIONARY_SHAPE, HEADER_AUX, Header, MAP_CAP, MAP_ENTRIES, MAP_ENTRY_HASH,
    MAP_ENTRY_KEY, MAP_ENTRY_WORDS, MAP_INLINE_SLOT_SHIFT, MAP_INTEGER_KEY_BIT, MAP_LEN, MAP_SHAPE,
    MAP_SIZE, MAP_SLOT_SIZE, MAP_USED, MAP_VALUE_TAG,
};

const WORD_SIZE: usize = size_of::<u64>();
/// The number of shapes that one look-up of a constant key caches. A power of two.
const INLINE_CACHE_LEN: usize = 16;

impl InstLowering<'_> {
    /// Lowers a built-in that operates on a map, or calls one that has no fast path.
    pub fn lower_map_builtin(&self, builtin: Builtin, args: &[Operand]) -> Option<Operand> {
        let result = match (builtin, args) {
            (Builtin::MapSize, &[map]) => Operand::int(self.load_map_field(map.value, MAP_LEN)),
            (Builtin::MapIsEmpty, &[map]) => {
                Operand::bool(self.icmp_eq_const(self.load_map_field(map.value, MAP_LEN), 0))
            }
            (Builtin::MapNewShaped, &[shape, len])
                if let (Some(shape), Some(len)) =
                    (shape.value.as_constant(), len.value.as_constant()) =>
            {
                self.emit_shaped_map(shape, len)
            }
            (Builtin::MapFindStr, &[map, key]) if key.string_constant.is_some() => {
                self.emit_constant_key_lookup([map, key])
            }
            (Builtin::MapValueAt, &[map, offset]) => self.emit_diamond(
                |missing| self.load_map_value(self.emit_value_address(map, offset, missing)),
                || self.convert_repr(self.emit_constant(Const::Null), Repr::Dyn),
            ),
            (Builtin::MapSetAt | Builtin::MapSetColumn, &[map, offset, _, value]) => {
                let replace = |missing| {
                    self.replace_map_value(self.emit_value_address(map, offset, missing), value);
                    None
                };
                return self.emit_fast_path_with_fallback(
                    builtin,
                    args,
                    CallFrequency::Normal,
                    replace,
                );
            }
            (Builtin::MapLoopNext | Builtin::MapLoopKey | Builtin::MapLoopValue, &[map, other]) => {
                return self.lower_map_loop_step(builtin, [map, other]);
            }
            (Builtin::MapLoadSlot, &[map, offset]) => {
                self.load_map_value(self.emit_slot_address(map, offset))
            }
            (Builtin::MapReplaceSlot, &[map, offset, value]) => {
                self.replace_map_value(self.emit_slot_address(map, offset), value);
                self.emit_constant(Const::Null)
            }
            (Builtin::MapStoreSlot, &[map, offset, value]) => {
                self.store_map_value(self.emit_slot_address(map, offset), value);
                self.emit_constant(Const::Null)
            }
            _ => return self.emit_builtin_call(builtin, args, CallFrequency::Normal),
        };
        self.convert_to_result(result)
    }

    /// Loads the 32-bit field at `offset` of a map or an entry, as a word.
    fn load_map_field(&self, base: Value, offset: usize) -> Value {
        self.zext_to_word(self.load(
            Type::I32,
            self.offset_address(base, offset),
            MemoryRegion::Map,
        ))
    }

    fn emit_hash_bit_test(&self, entry: Value, bit: u32) -> Value {
        let hash = self.load_map_field(entry, MAP_ENTRY_HASH);
        self.icmp_non_zero(self.and(hash, self.const_word(bit.into())))
    }

    fn emit_shaped_map(&self, shape: i64, len: i64) -> Operand {
        let size = MAP_SIZE + len as usize * MAP_SLOT_SIZE;
        let map = self.emit_allocation(size);
        let aux = len << MAP_INLINE_SLOT_SHIFT << (8 * HEADER_AUX);
        let header = Header::initial_word(ClassId::MAP) as i64 | aux;
        self.store(self.const_word(header), map, MemoryRegion::Header);
        let store =
            |value, offset| self.store(value, self.offset_address(map, offset), MemoryRegion::Map);
        for (value, offset) in [(len, MAP_LEN), (shape, MAP_SHAPE), (len, MAP_USED), (len, MAP_CAP)]
        {
            store(Type::I32.const_int(value), offset);
        }
        store(self.offset_address(map, MAP_SIZE), MAP_ENTRIES);
        for slot in (MAP_SIZE..size).step_by(MAP_SLOT_SIZE) {
            self.store_map_value(self.offset_address(map, slot), self.emit_constant(Const::Null));
        }
        Operand::object(map)
    }

    fn emit_slot_address(&self, map: Operand, offset: Operand) -> Value {
        self.element_address(self.offset_address(map.value, MAP_SIZE), offset.value, WORD_SIZE)
    }

    /// Returns the address of the value at `offset`, or branches to `missing` if that is -1.
    fn emit_value_address(&self, map: Operand, offset: Operand, missing: BlockId) -> Value {
        let zero = Operand::int(self.const_word(0));
        self.branch_likely(self.emit_comparison(CompareOp::Ge, offset, zero).value, missing);
        self.element_address(self.load_entries_address(map.value), offset.value, WORD_SIZE)
    }

    fn load_entries_address(&self, map: Value) -> Value {
        self.load(Type::Ptr, self.offset_address(map, MAP_ENTRIES), MemoryRegion::Map)
    }

    fn load_map_value(&self, address: Value) -> Operand {
        let tag =
            self.load(Type::I8, self.offset_address(address, MAP_VALUE_TAG), MemoryRegion::Map);
        Operand::tagged(self.load(Type::I64, address, MemoryRegion::Map), self.zext_to_word(tag))
    }

    fn store_map_value(&self, address: Value, value: Operand) {
        self.store(self.emit_payload(value), address, MemoryRegion::Map);
        let tag = self.trunc(self.emit_tag(value), Type::I8);
        self.store(tag, self.offset_address(address, MAP_VALUE_TAG), MemoryRegion::Map);
    }

    fn replace_map_value(&self, address: Value, value: Operand) {
        let old = self.load_map_value(address);
        self.store_map_value(address, value);
        self.emit_refcount_op(old, RefcountOp::Release);
    }

    /// Looks up a constant key through a direct-mapped inline cache. Each element holds a shape id
    /// and the key's value offset in that shape. A dictionary's offset is only a prediction, which
    /// is checked against the entry's key.
    fn emit_constant_key_lookup(&self, args: [Operand; 2]) -> Operand {
        const REGION: MemoryRegion = MemoryRegion::StringCache;
        let [map, key] = args.map(|arg| arg.value);
        let cache = self.define_data([0; INLINE_CACHE_LEN * WORD_SIZE], true);
        let shape = self.load_map_field(map, MAP_SHAPE);
        let cache_index = self.and(shape, self.const_word(INLINE_CACHE_LEN as i64 - 1));
        let element = self.element_address(cache, cache_index, WORD_SIZE);
        let half_width = self.const_word(u32::BITS.into());
        let check_cache = |cache_miss| {
            let cached = self.load(Type::I64, element, REGION);
            let offset = self.binary(BinaryOp::Shr, cached, half_width);
            let cached_shape = self.zext_to_word(self.trunc(cached, Type::I32));
            self.branch_likely(self.icmp_eq(cached_shape, shape), cache_miss);
            self.emit_with_early_exit(|cache_hit| {
                let check_entry = self.emit_out_of_line(|| {
                    self.emit_entry_key_check(map, offset, key, cache_miss);
                    self.jump(cache_hit);
                });
                self.branch_likely(self.icmp_ne_const(shape, DICTIONARY_SHAPE.into()), check_entry);
            });
            Operand::int(offset)
        };
        self.emit_diamond(check_cache, || {
            let offset = self.call_builtin(Builtin::MapFindStr, &args, CallFrequency::Normal).value;
            let cached = self.or(self.binary(BinaryOp::Shl, offset, half_width), shape);
            self.store(cached, element, REGION);
            Operand::int(offset)
        })
    }

    /// Branches to `mismatch` unless the dictionary `map` has the string `key` at `offset`.
    fn emit_entry_key_check(&self, map: Value, offset: Value, key: Value, mismatch: BlockId) {
        let used = self.load_map_field(map, MAP_USED);
        let end = self.binary(BinaryOp::Mul, used, self.const_word(MAP_ENTRY_WORDS as i64));
        self.branch_likely(self.icmp_ult(offset, end), mismatch);
        let entry = self.element_address(self.load_entries_address(map), offset, WORD_SIZE);
        let entry_key = self.offset_address(entry, MAP_ENTRY_KEY);
        let entry_key = self.load(Type::Ptr, entry_key, MemoryRegion::Map);
        self.branch_likely(self.icmp_eq(entry_key, key), mismatch);
        let is_integer = self.emit_hash_bit_test(entry, MAP_INTEGER_KEY_BIT);
        self.branch_very_likely(self.not(is_integer), mismatch);
    }
}
