//! Inline fast paths for the steps of a loop over a map.

use crate::ir::{BlockId, CallFrequency, MemoryRegion, RefcountOp, Type, Value};
use crate::lower::errors::InstLowering;
use crate::lower::operand::Operand;
use nyrt::builtins::Builtin;
use nyrt::layout::{
    DICTIONARY_SHAPE, HEADER_AUX, KeyKind, MAP_CURSOR_INDEX, MAP_CURSOR_MAP, MAP_ENTRY_KEY,
    MAP_ENTRY_KEY_KIND, MAP_ENTRY_SIZE, MAP_HAS_CURSORS, MAP_HASH_VALID_BIT, MAP_INTEGER_KEY_BIT,
    MAP_SHAPE, MAP_USED, TAG_INT, TAG_REF,
};

impl InstLowering<'_> {
    /// Lowers `MapLoopNext`, `MapLoopKey` or `MapLoopValue`, with a fast path for dictionaries.
    pub fn lower_map_loop_step(&self, builtin: Builtin, args: [Operand; 2]) -> Option<Operand> {
        let [map, operand] = args.map(|arg| arg.value);
        self.emit_fast_path_with_fallback(builtin, &args, CallFrequency::Normal, |slow_path| {
            if builtin == Builtin::MapLoopNext {
                return Some(self.emit_cursor_advance(map, operand, slow_path));
            }
            let entry = self.emit_live_entry_address(map, operand, slow_path);
            let loaded = match builtin {
                Builtin::MapLoopKey => self.load_entry_key(entry, slow_path),
                _ => self.load_map_value(entry),
            };
            let result = self.convert_to_result(loaded)?;
            self.emit_refcount_op(result, RefcountOp::Retain);
            Some(result)
        })
    }

    fn emit_cursor_advance(&self, map: Value, cursor: Value, slow_path: BlockId) -> Operand {
        let owner =
            self.load(Type::Ptr, self.offset_address(cursor, MAP_CURSOR_MAP), MemoryRegion::Map);
        self.branch_very_likely(self.icmp_eq(owner, map), slow_path);
        let flags = self.load(Type::I8, self.offset_address(map, HEADER_AUX), MemoryRegion::Header);
        let has_cursors = self.and(flags, Type::I8.const_int(MAP_HAS_CURSORS.into()));
        self.branch_very_likely(self.icmp_non_zero(has_cursors), slow_path);
        let position = self.offset_address(cursor, MAP_CURSOR_INDEX);
        let entry_index = self.load(Type::I64, position, MemoryRegion::Map);
        self.emit_live_entry_address(map, entry_index, slow_path);
        self.store(self.add_const(entry_index, 1), position, MemoryRegion::Map);
        Operand::int(entry_index)
    }

    /// Branches to `slow_path` unless `map` is a dictionary with a key at `entry_index`.
    fn emit_live_entry_address(&self, map: Value, entry_index: Value, slow_path: BlockId) -> Value {
        let shape = self.load_map_field(map, MAP_SHAPE);
        self.branch_likely(self.icmp_eq_const(shape, DICTIONARY_SHAPE.into()), slow_path);
        self.branch_likely(
            self.icmp_ult(entry_index, self.load_map_field(map, MAP_USED)),
            slow_path,
        );
        let entry =
            self.element_address(self.load_entries_address(map), entry_index, MAP_ENTRY_SIZE);
        self.branch_likely(self.emit_hash_bit_test(entry, MAP_HASH_VALID_BIT), slow_path);
        entry
    }

    /// Returns the key without retaining it. Branches to `slow_path` if the key is stored as another
    /// kind than it was inserted with.
    fn load_entry_key(&self, entry: Value, slow_path: BlockId) -> Operand {
        let load =
            |ty, offset| self.load(ty, self.offset_address(entry, offset), MemoryRegion::Map);
        let is_integer = self.emit_hash_bit_test(entry, MAP_INTEGER_KEY_BIT);
        let select_word = |if_integer: u64, if_string: u64| {
            let [then, otherwise] = [if_integer, if_string].map(|it| self.const_word(it as i64));
            self.select(is_integer, then, otherwise)
        };
        let stored_kind = select_word(KeyKind::Int as u64, KeyKind::Str as u64);
        let kind = self.zext_to_word(load(Type::I8, MAP_ENTRY_KEY_KIND));
        self.branch_likely(self.icmp_eq(kind, stored_kind), slow_path);
        Operand::tagged(load(Type::I64, MAP_ENTRY_KEY), select_word(TAG_INT, TAG_REF))
    }
}
