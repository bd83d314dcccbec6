//! What inference knows about the constant keys, or *columns*, of each abstract map.
//!
//! The element variable of a map has the join of all its values. A map that has not escaped also
//! has one variable for each column, and those of [`MapVars`]. Reading a column yields its variable
//! joined with the values stored under computed keys, and null unless the key is always present.

use foldhash::{HashMap, HashSet};
use mir_schema::Name;
use nyrt::layout::ClassId;
use smallvec::SmallVec;

use super::type_table::TypeVarId;

/// The type variables of an abstract map that has not escaped. They are consecutive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MapVars {
    pub element_var: TypeVarId,
}

impl MapVars {
    /// Returns the number of variables of a container of `class`.
    pub fn count_container_vars(class: ClassId) -> usize {
        if class == ClassId::MAP { 4 } else { 1 }
    }

    fn get_var(self, index: usize) -> TypeVarId {
        (self.element_var.index() + index).into()
    }

    /// The kinds of the keys.
    pub fn key_var(self) -> TypeVarId {
        self.get_var(1)
    }

    /// The values stored under keys that are not columns, each of which may equal any column.
    pub fn computed_key_value_var(self) -> TypeVarId {
        self.get_var(2)
    }

    /// Null if a key may be deleted, and otherwise `NEVER`.
    pub fn deletion_var(self) -> TypeVarId {
        self.get_var(3)
    }
}

/// The keys with which an `Op::NewMap` creates a map.
pub struct LiteralKeys {
    pub keys: SmallVec<Name, 6>,
    /// The program may store a column that is not one of `keys`.
    pub may_gain_column: bool,
}

#[derive(Default)]
pub struct ColumnTable {
    pub literals: HashMap<MapVars, LiteralKeys>,
    pub column_vars: HashMap<(MapVars, Name), TypeVarId>,
    /// The values of `column_vars` for each map, in order of allocation.
    pub column_var_lists: HashMap<MapVars, Vec<TypeVarId>>,
    /// The maps from which the program reads a column that they are not created with.
    pub maps_with_added_columns: HashSet<MapVars>,
}

impl ColumnTable {
    /// Iterates over the variables whose join is the element type of `map`.
    pub fn iter_value_vars(&self, map: MapVars) -> impl Iterator<Item = TypeVarId> {
        let column_vars = self.column_var_lists.get(&map).into_iter().flatten().copied();
        column_vars.chain([map.computed_key_value_var()])
    }

    /// Returns the index of `column` among the keys with which `map` is created.
    pub fn find_initial_index(&self, map: MapVars, column: Name) -> Option<usize> {
        self.literals.get(&map)?.keys.iter().position(|&key| key == column)
    }
}
