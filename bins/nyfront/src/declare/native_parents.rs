//! Decides which built-in or plugin parent receives a method that a box does not declare.

use std::collections::BTreeSet;

use super::{BoxId, Program};
use crate::builtins;
use crate::syntax::symbol::{Sym, word};

/// The methods that supply the text of a box, in order of precedence.
pub const TO_STRING_METHODS: [&str; 3] = ["toString", "str", "stringify"];

/// A generated method that calls the method of the same name on a native parent.
pub struct ForwardedMethod<'a> {
    pub name: &'a str,
    pub arity: usize,
    pub parent: Sym,
}

impl<'a> Program<'_, 'a> {
    /// Returns the parent of the box `id` that receives the methods that no parent is known to
    /// have. A plugin may have methods that its manifest omits, so the first plugin has priority.
    pub fn find_default_parent(&self, id: BoxId) -> Option<Sym> {
        let parents = &self.boxes[id].native_parents;
        let plugin = parents
            .iter()
            .find(|&&parent| self.find_plugin(self.get_symbol_text(parent)).is_some());
        plugin.or(parents.first()).copied()
    }

    /// Returns the first native parent of the box `id` that is known to have `method`.
    pub fn find_parent_with_method(&self, id: BoxId, method: Sym, arity: usize) -> Option<Sym> {
        let method = self.get_symbol_text(method);
        self.boxes[id].native_parents.iter().copied().find(|&parent| {
            match self.find_plugin(self.get_symbol_text(parent)) {
                Some(plugin) => {
                    plugin.methods.iter().any(|listed| self.interner.resolve(listed.name) == method)
                }
                None => {
                    builtins::has_method_with_arity(self.get_symbol_text(parent), method, arity)
                }
            }
        })
    }

    /// Returns `true` if the box `id` declares or inherits the method `name` of `arity`.
    pub fn has_method(&self, id: BoxId, name: Sym, arity: usize) -> bool {
        self.boxes[id].methods.contains_key(&(name, arity))
            || self.find_parent_with_method(id, name, arity).is_some()
    }

    /// Returns `true` if the box `id` has a field or a property `name`, or a method of `arity`.
    pub fn has_member(&self, id: BoxId, name: Sym, arity: Option<usize>) -> bool {
        arity.is_some_and(|arity| self.has_method(id, name, arity))
            || self.iter_lookup_order(id).any(|owner| {
                owner.fields.iter().any(|field| field.name.sym == name)
                    || owner.own_properties.iter().any(|property| property.ast.name.sym == name)
            })
    }

    /// Returns the function of the method that supplies the text of the box `id`.
    pub fn find_to_string_method(&self, id: BoxId) -> Option<mir_schema::Name> {
        TO_STRING_METHODS.into_iter().find_map(|expected| {
            let mut methods = self.boxes[id].methods.iter();
            let found = methods
                .find(|&(&(name, arity), _)| arity == 0 && self.get_symbol_text(name) == expected);
            found.map(|(_, &function)| function)
        })
    }

    /// Returns the built-in `ErrorBox` parent of the box `id`, if it has one.
    pub fn find_error_parent(&self, id: BoxId) -> Option<Sym> {
        self.boxes[id]
            .native_parents
            .iter()
            .copied()
            .find(|&it| self.get_symbol_text(it) == "ErrorBox")
    }

    /// Returns the methods of the box `id` that MIR's `forward_to` would not send to the right
    /// parent, or that must check an invariant.
    pub fn list_forwarded_methods(&self, id: BoxId) -> Vec<ForwardedMethod<'a>> {
        let mut forwarded = Vec::new();
        if let Some(parent) = self.find_error_parent(id)
            && self.find_to_string_method(id).is_none()
        {
            forwarded.push(ForwardedMethod { name: TO_STRING_METHODS[0], arity: 0, parent });
        }
        let has_invariant = self.has_invariant(id);
        if self.boxes[id].native_parents.len() < 2 && !has_invariant {
            return forwarded;
        }
        let default_parent = self.find_default_parent(id);
        for ((method, arity), parent) in self.list_called_native_methods(id) {
            if has_invariant || Some(parent) != default_parent {
                forwarded.push(ForwardedMethod {
                    name: self.get_symbol_text(method),
                    arity,
                    parent,
                });
            }
        }
        forwarded
    }

    /// Returns `true` if the box `id` declares or inherits an invariant.
    pub fn has_invariant(&self, id: BoxId) -> bool {
        self.iter_lookup_order(id).any(|owner| !owner.invariants.is_empty())
    }

    /// Returns the name, arity and parent of each method that the box `id` inherits from a native
    /// parent and that the program may call.
    pub fn list_called_native_methods(&self, id: BoxId) -> Vec<((Sym, usize), Sym)> {
        let (info, mut methods) = (&self.boxes[id], Vec::new());
        if info.native_parents.is_empty() {
            return methods;
        }
        let calls = self.module_graph.files.iter().flat_map(|it| &it.ast.summary.method_calls);
        // Indexing calls methods implicitly.
        let calls: BTreeSet<_> = calls.copied().chain([(word::GET, 1), (word::SET, 2)]).collect();
        for (method, arity) in calls {
            let name = self.get_symbol_text(method);
            if let Some(parent) = self.find_parent_with_method(id, method, arity)
                && !info.methods.contains_key(&(method, arity))
                && !matches!(method, word::BIRTH | word::FINI)
                && !builtins::is_universal_method(name, arity)
            {
                methods.push(((method, arity), parent));
            }
        }
        methods
    }
}
