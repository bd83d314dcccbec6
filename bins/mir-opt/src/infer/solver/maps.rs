//! Infers the operations on maps whose types a signature cannot express; see `infer::columns`.

use mir_schema::Name;
use nyrt::builtins::{Builtin, Effects, Param};
use nyrt::layout::ClassId;

use super::{InstLocation, Solver};
use crate::hir::{Function, Inst};
use crate::infer::classes::{ClassMask, mask};
use crate::infer::columns::{LiteralKeys, MapVars};
use crate::infer::map_query::collect_map_vars;
use crate::infer::ty::Ty;
use crate::infer::type_table::TypeVarId;

const KEY_CLASSES: ClassMask = mask::BOOL | mask::NUMBER | mask::STRING;

impl Solver<'_> {
    /// Returns the result type of a call of `builtin`, or `None` if its signature must be applied.
    pub(super) fn infer_map_call(
        &mut self,
        builtin: Builtin,
        args: &[Ty],
        location: InstLocation,
    ) -> Option<Ty> {
        let signature = builtin.signature();
        if signature.params.first() != Some(&Param::Object(ClassId::MAP)) {
            return None;
        }
        let (function, inst) = self.get_current_inst(location);
        let (map, column) = (args[0], self.result.program.get_column_operand(function, inst));
        match (builtin, column) {
            (Builtin::MapLoopKey, _) => Some(self.read_key_type(map)),
            // The copy has the same keys in the same slots, so one abstract object describes both.
            (Builtin::MapCopy, _) => Some(map),
            (Builtin::MapGet, Some(column)) => Some(self.read_column_type(map, column, Ty::NULL)),
            (Builtin::MapGetOr, Some(column)) => {
                Some(self.read_column_type(map, column, args[2].widen_char_to_string()))
            }
            (Builtin::MapSet, _) => {
                self.store_key_type(map, args[1]);
                self.store_column_type(map, column?, args[2]);
                Some(Ty::NULL)
            }
            _ if signature.effects.contains(Effects::WRITES_CONTENT) => {
                self.join_into_map_vars(Ty::NULL, map, MapVars::deletion_var);
                None
            }
            _ => None,
        }
    }

    /// Returns the type of an `Op::NewMap` with `args`.
    pub(super) fn infer_map_literal(&mut self, args: &[Ty], location: InstLocation) -> Ty {
        let (function, inst) = self.get_current_inst(location);
        let program = &self.result.program;
        let keys = inst.args.iter().step_by(2).filter_map(|&key| program.get_column(function, key));
        let literal = LiteralKeys { keys: keys.collect(), may_gain_column: false };
        let (keys, map) = (literal.keys.clone(), self.infer_new_container(ClassId::MAP, location));
        if let [(_, Some(vars))] = collect_map_vars(&self.result.types, map)[..] {
            self.result.columns.literals.entry(vars).or_insert(literal);
        }
        self.store_key_type(map, Ty::STRING);
        for (column, &value) in keys.into_iter().zip(args[1..].iter().step_by(2)) {
            self.store_column_type(map, column, value);
        }
        map
    }

    fn get_current_inst(&self, location: InstLocation) -> (&Function, &Inst) {
        let function = self.result.get_function(self.get_current_id());
        (function, &function.blocks[location.block].insts[location.index as usize])
    }

    fn get_or_allocate_column_var(&mut self, map: MapVars, column: Name) -> TypeVarId {
        if let Some(&existing) = self.result.columns.column_vars.get(&(map, column)) {
            return existing;
        }
        let var = self.allocate_vars(1);
        self.result.columns.column_vars.insert((map, column), var);
        self.result.columns.column_var_lists.entry(map).or_default().push(var);
        var
    }

    /// Returns the type of `column` in the maps of `ty`, joined with `default` if it may be missing.
    fn read_column_type(&mut self, ty: Ty, column: Name, default: Ty) -> Ty {
        let (mut union, mut may_be_missing) = (Ty::NEVER, false);
        for (element_var, map) in collect_map_vars(&self.result.types, ty) {
            // When a map escapes, the dependents of its element variable are analysed again.
            let mut value = self.read_var(element_var);
            if let Some(map) = map {
                let column_var = self.get_or_allocate_column_var(map, column);
                let [own, shared] =
                    [column_var, map.computed_key_value_var()].map(|var| self.read_var(var));
                value = self.result.types.join(own, shared);
                if self.result.columns.find_initial_index(map, column).is_none() {
                    self.result.columns.maps_with_added_columns.insert(map);
                }
            }
            may_be_missing |= map.is_none_or(|map| {
                self.result.columns.find_initial_index(map, column).is_none()
                    || !self.read_var(map.deletion_var()).is_never()
            });
            union = self.result.types.join(union, value);
        }
        if may_be_missing { self.result.types.join(union, default) } else { union }
    }

    fn store_column_type(&mut self, ty: Ty, column: Name, value: Ty) {
        let value = value.widen_char_to_string();
        for (element_var, map) in collect_map_vars(&self.result.types, ty) {
            self.join_into(value, element_var);
            let Some(map) = map else { continue };
            let column_var = self.get_or_allocate_column_var(map, column);
            self.join_into(value, column_var);
            if let Some(literal) = self.result.columns.literals.get_mut(&map) {
                literal.may_gain_column |= !literal.keys.contains(&column);
            }
        }
    }

    /// Joins `value` into one variable of each map in `ty` that has not escaped.
    pub(super) fn join_into_map_vars(
        &mut self,
        value: Ty,
        ty: Ty,
        select_var: fn(MapVars) -> TypeVarId,
    ) {
        for map in collect_map_vars(&self.result.types, ty).into_iter().filter_map(|(_, map)| map) {
            self.join_into(value, select_var(map));
        }
    }

    /// Returns the join of the key types of the maps in `ty`, and makes the current specialization
    /// depend on them.
    pub(super) fn read_key_type(&mut self, ty: Ty) -> Ty {
        let mut classes = 0;
        for (element_var, map) in collect_map_vars(&self.result.types, ty) {
            // When a map escapes, the dependents of its element variable are analysed again.
            self.read_var(element_var);
            classes |= map.map_or(KEY_CLASSES, |map| self.read_var(map.key_var()).bits());
        }
        Ty::from_bits(classes)
    }

    pub(super) fn store_key_type(&mut self, map: Ty, key: Ty) {
        // A box that is a valid key is stored as its text.
        let text = if key.may_be(mask::TEXT | mask::BOX) { mask::STRING } else { 0 };
        let stored = Ty::from_bits(key.bits() & KEY_CLASSES | text);
        self.join_into_map_vars(stored, map, MapVars::key_var);
    }
}
