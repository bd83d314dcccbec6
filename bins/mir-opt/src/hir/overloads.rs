//! Groups the entries of the runtime's built-in table into overload sets, by name, owner and arity.

use foldhash::HashMap;
use mir_schema::{Interner, Name};
use ny_lir::id::{IdVec, define_id};
use nyrt::builtins::{self, Builtin, Owner, Param};
use nyrt::layout::ClassId;
use smallvec::SmallVec;

use crate::program_tables::TrapReason;

define_id!(OverloadSetId, "overloads");

pub struct OverloadSet {
    /// The name under which the program calls it, for error messages.
    name: &'static str,
    /// Most specific first. Never empty.
    pub overloads: SmallVec<Builtin, 4>,
    owner: Owner,
}

impl OverloadSet {
    /// The number of leading operands of a call that are not passed to the built-in.
    pub fn ignored_operand_count(&self) -> usize {
        usize::from(matches!(self.owner, Owner::Stateless(_)))
    }

    /// The overload that accepts every argument that any of the others accepts.
    pub fn most_general(&self) -> Builtin {
        self.overloads[self.overloads.len() - 1]
    }

    /// Returns `true` if the prelude implements one of the overloads. The set is then called through
    /// `SyntheticFunction::PreludeEntry`, which selects an overload at run time.
    pub fn is_in_prelude(&self) -> bool {
        self.overloads.iter().any(|overload| overload.signature().is_in_prelude)
    }

    /// Returns `true` if a box that inherits this method calls a closure in a field of the same name
    /// instead. Programs that are older than the method rely on that.
    pub fn yields_to_field(&self) -> bool {
        match self.overloads[0] {
            Builtin::ArraySortWith => false,
            Builtin::ArrayCopy | Builtin::ArrayConcat => true,
            overload => overload.signature().is_in_prelude,
        }
    }

    /// Returns the error for an argument that does not match `param`, the parameter at `index`.
    pub fn build_argument_trap_reason(&self, index: usize, param: Param) -> TrapReason {
        let index = index.saturating_sub(usize::from(self.owner.passes_receiver()));
        TrapReason::InvalidArgument {
            builtin: self.name,
            index: index as u8,
            expected: param.into(),
        }
    }

    /// Returns `true` if a call with `arity` arguments, excluding the receiver, fits the set.
    fn has_arity(&self, arity: usize) -> bool {
        let param_count = arity + usize::from(self.owner.passes_receiver());
        self.most_general().signature().params.len() == param_count
    }
}

/// The overload sets of the names that a program uses. The `find_*` methods see only the names that
/// have been passed to [`Self::register_name`].
#[derive(Default)]
pub struct OverloadSets {
    sets: IdVec<OverloadSetId, OverloadSet>,
    by_name: HashMap<Name, SmallVec<OverloadSetId, 4>>,
    singletons: HashMap<Builtin, OverloadSetId>,
}

impl std::ops::Index<OverloadSetId> for OverloadSets {
    type Output = OverloadSet;

    fn index(&self, id: OverloadSetId) -> &OverloadSet {
        &self.sets[id]
    }
}

impl OverloadSets {
    /// Creates the sets of every owner and arity for `name`, so that look-ups need no mutation.
    pub(super) fn register_name(&mut self, name: Name, interner: &Interner) {
        self.by_name
            .entry(name)
            .or_insert_with(|| add_sets(&mut self.sets, interner.resolve(name)));
    }

    /// Iterates over every built-in whose name occurs in the program.
    pub fn iter_builtins(&self) -> impl Iterator<Item = Builtin> {
        self.sets.iter().flat_map(|set| set.overloads.iter().copied())
    }

    pub fn find_global(&self, name: Name, arity: usize) -> Option<OverloadSetId> {
        self.find_set(name, arity, |owner| owner == Owner::Global)
    }

    pub fn find_constructor(&self, name: Name, arity: usize) -> Option<OverloadSetId> {
        self.find_set(name, arity, |owner| matches!(owner, Owner::Constructor(_)))
    }

    /// Returns a method of the built-in `class`, excluding the methods that every value has.
    pub fn find_method(&self, class: ClassId, name: Name, arity: usize) -> Option<OverloadSetId> {
        self.find_set(name, arity, |owner| owner == Owner::Method(class))
            .or_else(|| self.find_set(name, arity, |owner| owner == Owner::Stateless(class)))
    }

    /// Returns the getter of a read-only field of the built-in `class`.
    pub fn find_field(&self, class: ClassId, name: Name) -> Option<OverloadSetId> {
        self.find_set(name, 0, |owner| owner == Owner::Field(class))
    }

    /// Returns a method that every value has.
    pub fn find_universal_method(&self, name: Name, arity: usize) -> Option<OverloadSetId> {
        self.find_set(name, arity, |owner| owner == Owner::AnyValue)
    }

    /// Returns the set whose only overload is `builtin`. Error messages call it `name`.
    pub(super) fn intern_singleton(
        &mut self,
        builtin: Builtin,
        name: &'static str,
    ) -> OverloadSetId {
        *self.singletons.entry(builtin).or_insert_with(|| {
            let set = OverloadSet { name, overloads: [builtin].into(), owner: Owner::Internal };
            self.sets.push_and_get_key(set)
        })
    }

    fn find_set(
        &self,
        name: Name,
        arity: usize,
        matches_owner: impl Fn(Owner) -> bool,
    ) -> Option<OverloadSetId> {
        let mut candidates = self.by_name.get(&name)?.iter().copied();
        candidates.find(|&id| matches_owner(self.sets[id].owner) && self.sets[id].has_arity(arity))
    }
}

/// Appends one set to `sets` for each owner and parameter count that `name` has in the table.
fn add_sets(
    sets: &mut IdVec<OverloadSetId, OverloadSet>,
    name: &str,
) -> SmallVec<OverloadSetId, 4> {
    let mut ids: SmallVec<OverloadSetId, 4> = SmallVec::new();
    for builtin in builtins::find_by_name(name) {
        let signature = builtin.signature();
        for (owner, names) in signature.names_by_owner() {
            let Some(&name) = names.iter().find(|&&candidate| candidate == name) else { continue };
            let existing = ids.iter().copied().find(|&id| {
                sets[id].owner == owner
                    && sets[id].most_general().signature().params.len() == signature.params.len()
            });
            match existing {
                Some(id) => sets[id].overloads.push(builtin),
                None => {
                    let set = OverloadSet { name, overloads: [builtin].into(), owner };
                    ids.push(sets.push_and_get_key(set));
                }
            }
        }
    }
    ids
}
