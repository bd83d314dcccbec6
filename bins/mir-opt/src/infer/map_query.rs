//! Queries on the columns of maps in a solution.

use mir_schema::Name;
use nyrt::layout::ClassId;
use smallvec::SmallVec;

use super::classes::mask;
use super::columns::MapVars;
use super::query::TypeQuery;
use super::result::get_summary_element_var;
use super::ty::Ty;
use super::type_table::{AbstractObjectKind, TypeTable, TypeVarId};

/// Returns the element variable of each map in `ty`, with its other variables unless it has escaped.
pub fn collect_map_vars(types: &TypeTable, ty: Ty) -> SmallVec<(TypeVarId, Option<MapVars>), 4> {
    let summary_var = get_summary_element_var(ClassId::MAP);
    let listed_vars = types.get_objects(ty).iter().filter_map(|&id| match types.objects[id].kind {
        AbstractObjectKind::Container { class: ClassId::MAP, element_var } => Some(element_var),
        _ => None,
    });
    let has_escaped = ty.bits() & mask::of(ClassId::MAP) != 0;
    let element_vars = listed_vars.chain(has_escaped.then_some(summary_var));
    element_vars
        .map(|var| (var, (var != summary_var).then_some(MapVars { element_var: var })))
        .collect()
}

impl TypeQuery<'_> {
    /// Returns the type of the value of `column` in those maps of type `ty` that have it.
    pub fn compute_column_type(&mut self, ty: Ty, column: Name) -> Ty {
        let inference = self.inference;
        let mut union = Ty::NEVER;
        for (element_var, map) in collect_map_vars(&self.types, ty) {
            let column_var = map.and_then(|map| inference.columns.column_vars.get(&(map, column)));
            let shared_var = map.map_or(element_var, MapVars::computed_key_value_var);
            for &var in column_var.into_iter().chain([&shared_var]) {
                union = self.types.join(union, inference.var_types[var]);
            }
        }
        union
    }

    /// Returns `true` if the computed keys of the maps in `ty` probably name columns, as the header
    /// of a CSV file does.
    pub fn are_keys_likely_columns(&self, ty: Ty) -> bool {
        let (columns, var_types) = (&self.inference.columns, &self.inference.var_types);
        let is_row = |map: MapVars| {
            columns.maps_with_added_columns.contains(&map)
                && var_types[map.deletion_var()].is_never()
        };
        collect_map_vars(&self.types, ty).into_iter().all(|(_, map)| map.is_some_and(is_row))
    }

    /// Returns the index of the inline slot that holds `column` in every map of type `ty`. There is
    /// one if each map comes from a literal with `column` at that index, and never gains or loses a
    /// key.
    pub fn find_column_slot(&self, ty: Ty, column: Name) -> Option<usize> {
        let (columns, var_types) = (&self.inference.columns, &self.inference.var_types);
        let mut indices = collect_map_vars(&self.types, ty).into_iter().map(|(_, map)| {
            let map = map?;
            let has_fixed_keys = !columns.literals.get(&map)?.may_gain_column
                && var_types[map.computed_key_value_var()].is_never()
                && var_types[map.deletion_var()].is_never();
            columns.find_initial_index(map, column).filter(|_| has_fixed_keys)
        });
        let first = indices.next()??;
        indices.all(|other| other == Some(first)).then_some(first)
    }
}
