//! Lowers map literals and accesses by key.
//!
//! A column whose slot inference has proven is accessed directly. Any other access is a look-up and
//! then an operation on the value offset, so that accesses with the same key share the look-up.

use mir_schema::mir::CompareOp;
use ny_lir::{Const, Op};
use nyrt::builtins::Builtin;
use nyrt::layout::MAP_SLOT_WORDS;
use smallvec::SmallVec;

use super::emit::{Emitter, TypedValue};
use crate::hir;
use crate::infer::{Ty, mask};

impl Emitter<'_, '_> {
    /// Emits `literal`, an `Op::NewMap` of `function`, whose lowered operands are `args`.
    pub fn emit_map_literal(
        &mut self,
        function: &hir::Function,
        literal: &hir::Inst,
        args: &[TypedValue],
        result: Ty,
    ) -> Option<TypedValue> {
        let program = self.cx.inference.program();
        let keys = literal.args.iter().step_by(2);
        let keys = keys.filter_map(|&key| program.get_column(function, key)).collect();
        let shape = self.cx.tables.intern_map_shape(keys);
        let values: SmallVec<TypedValue, 6> = args[1..].iter().step_by(2).copied().collect();
        let operands = [shape, values.len()].map(|number| self.intern_typed_int(number));
        let map = self.emit_runtime_call(Builtin::MapNewShaped, &operands, result)?;
        for (slot_index, value) in values.into_iter().enumerate() {
            let offset = self.intern_typed_int(slot_index * MAP_SLOT_WORDS);
            self.emit_fixed_type_call(Builtin::MapStoreSlot, &[map, offset, value]);
        }
        Some(map)
    }

    /// Emits `MapHas`, `MapGet`, `MapGetOr` or `MapSet`.
    pub fn emit_map_access(
        &mut self,
        builtin: Builtin,
        args: &[TypedValue],
        result: Ty,
    ) -> Option<TypedValue> {
        let (map, key) = (args[0], args[1]);
        let value_type = match self.column {
            Some(column) => self.cx.query.compute_column_type(map.ty, column),
            None => self.cx.query.compute_element_type(map.ty),
        };
        if let Some(slot_index) =
            self.column.and_then(|column| self.cx.query.find_column_slot(map.ty, column))
        {
            return self.emit_slot_access(builtin, args, slot_index, value_type);
        }
        let is_column = self.column.is_some()
            || (key.ty == Ty::STRING && self.cx.query.are_keys_likely_columns(map.ty));
        match builtin {
            Builtin::MapSet if !is_column => {
                return self.emit_runtime_call(builtin, args, result);
            }
            Builtin::MapGetOr if value_type.is_never() => return Some(args[2]),
            _ => {}
        }
        let offset = self.emit_map_lookup(map, key);
        match builtin {
            Builtin::MapHas => Some(self.emit_is_key_found(offset)),
            Builtin::MapGet => self.emit_runtime_call(Builtin::MapValueAt, &[map, offset], result),
            Builtin::MapGetOr => self.emit_value_or_default([map, offset], value_type, args[2]),
            _ => {
                self.emit_runtime_call(Builtin::MapSetColumn, &[map, offset, key, args[2]], result)
            }
        }
    }

    fn emit_slot_access(
        &mut self,
        builtin: Builtin,
        args: &[TypedValue],
        slot_index: usize,
        value_type: Ty,
    ) -> Option<TypedValue> {
        let (map, offset) = (args[0], self.intern_typed_int(slot_index * MAP_SLOT_WORDS));
        match builtin {
            Builtin::MapHas => Some(self.intern_constant(Const::Bool(true), Ty::BOOL)),
            Builtin::MapSet => {
                let holds_objects = value_type.may_be(mask::OBJECT);
                let store =
                    if holds_objects { Builtin::MapReplaceSlot } else { Builtin::MapStoreSlot };
                self.emit_runtime_call(store, &[map, offset, args[2]], Ty::NULL)
            }
            _ => self.emit_runtime_call(Builtin::MapLoadSlot, &[map, offset], value_type),
        }
    }

    fn emit_value_or_default(
        &mut self,
        [map, offset]: [TypedValue; 2],
        value_type: Ty,
        default: TypedValue,
    ) -> Option<TypedValue> {
        let result = self.cx.query.types.join(value_type, default.ty.widen_char_to_string());
        let cond = self.emit_is_key_found(offset).value;
        Some(self.emit_conditional(cond, result, |emitter, is_found| match is_found {
            true => emitter.emit_runtime_call(Builtin::MapValueAt, &[map, offset], value_type),
            false => Some(default),
        }))
    }

    fn emit_is_key_found(&mut self, offset: TypedValue) -> TypedValue {
        let args = [offset.value, self.intern_int(0)];
        self.emit_pure(Op::Compare(CompareOp::Ge), &args, Ty::BOOL)
    }

    fn emit_map_lookup(&mut self, map: TypedValue, key: TypedValue) -> TypedValue {
        let lookup = match key.ty {
            Ty::INT => Builtin::MapFindInt,
            Ty::STRING | Ty::CHAR => Builtin::MapFindStr,
            _ => Builtin::MapFind,
        };
        self.emit_fixed_type_call(lookup, &[map, key])
    }

    fn intern_typed_int(&mut self, number: usize) -> TypedValue {
        self.intern_constant(Const::Int(number as i64), Ty::INT)
    }
}
