//! Local variables: their scopes, and their capture by closures.
//!
//! A captured local that is never reassigned is copied into the closure. Any other captured local
//! is stored in a cell, which is a box with one field, and the closure captures the cell.

use mir_schema::mir::{Op, ValueId};

use super::Lowerer;
use super::emit::NO_SPAN;
use super::lifetimes::ScopeMark;
use super::local_functions::LiftedFunction;
use crate::declare::Program;
use crate::resolve::LocalId;
use crate::ssa::{BlockOrderIndex, Variable};
use crate::syntax::ast::Ident;
use crate::syntax::symbol::{Sym, word};

/// The storage of a local.
pub(super) struct Local {
    pub name: Ident,
    /// `None` for `me`, and for a parameter of a generated function.
    pub id: Option<LocalId>,
    /// Holds the value, or the cell.
    variable: Variable,
    closure_depth: usize,
    pub is_in_cell: bool,
    /// Set for a recursive local function, while its group is being lowered.
    pub lifted: Option<LiftedFunction>,
}

/// The locals in scope, including those of enclosing functions.
pub(super) struct Locals {
    stack: Vec<Local>,
    /// For each [`LocalId`] in scope, its index in `stack`.
    indices: Vec<Option<u32>>,
    /// The index of `me`.
    pub receiver_index: Option<usize>,
}

impl Locals {
    pub fn new(local_count: usize) -> Self {
        Self { stack: Vec::new(), indices: vec![None; local_count], receiver_index: None }
    }

    pub fn find_index(&self, id: LocalId) -> Option<usize> {
        self.indices[id].map(|index| index as usize)
    }

    pub fn get(&self, index: usize) -> &Local {
        &self.stack[index]
    }

    pub fn get_mut(&mut self, index: usize) -> &mut Local {
        &mut self.stack[index]
    }

    pub fn count(&self) -> usize {
        self.stack.len()
    }

    pub fn names(&self) -> impl Iterator<Item = Sym> {
        self.stack.iter().map(|local| local.name.sym)
    }
}

pub(super) struct Scope {
    start: BlockOrderIndex,
    outer_mark: ScopeMark,
}

impl Lowerer<'_, '_> {
    pub(super) fn with_scope<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let (first_local, outer_mark) = (self.locals.count(), self.mark_scope());
        self.function
            .scopes
            .push(Scope { start: self.function.ssa.current_position(), outer_mark });
        let frame_count = self.function.cleanup_stack.depth();
        let result = body(self);
        self.pop_cleanups_to(frame_count);
        self.pop_locals(first_local);
        self.emit_keepalive_since(ScopeMark {
            live_local_count: outer_mark.live_local_count,
            ..self.mark_scope()
        });
        self.function.live_locals.truncate(outer_mark.live_local_count);
        self.function.scopes.pop();
        result
    }

    /// Returns the mark of the values that stay alive on a jump to a `fini` that was registered at
    /// `registered`. It includes the locals that the scope of the `fini` has declared since.
    pub(super) fn extend_mark_to_scope_end(&self, registered: ScopeMark) -> ScopeMark {
        let inner = self.function.scopes.get(registered.scope_count);
        ScopeMark {
            live_local_count: inner
                .map_or(self.function.live_locals.len(), |scope| scope.outer_mark.live_local_count),
            ..registered
        }
    }

    pub(super) fn pop_locals(&mut self, first: usize) {
        let locals = &mut self.locals;
        for id in locals.stack.drain(first.min(locals.stack.len())..).filter_map(|local| local.id) {
            locals.indices[id] = None;
        }
        locals.receiver_index.take_if(|index| *index >= first);
    }

    /// Returns the index of the local that `name` refers to.
    #[inline]
    pub(super) fn find_local(&self, name: Ident) -> Option<usize> {
        self.locals.find_index(self.resolution.find_local(self.file, name)?)
    }

    pub(super) fn declare_local(&mut self, name: Ident, mut value: ValueId) -> usize {
        let Some(&Scope { start, .. }) = self.function.scopes.last() else {
            unreachable!("a function's parameters open its first scope")
        };
        let id = self.resolution.find_local(self.file, name);
        if id.is_some() {
            self.emit_type_probe(name.span, value);
        }
        let is_in_cell = id.is_some_and(|id| self.resolution.locals[id].needs_cell());
        if is_in_cell {
            value = self.emit_new_cell(name, value);
        }
        let variable = if self.features.observes_lifetimes {
            let variable = self.function.ssa.create_variable_since(start);
            self.function.live_locals.push(variable);
            variable
        } else {
            self.function.ssa.create_variable()
        };
        if self.options.value_names {
            let display_name = self.mir_name(name.sym);
            self.function.ssa.set_variable_name(variable, display_name);
        }
        self.function.ssa.write_variable(variable, value);
        let index = self.locals.count();
        if let Some(id) = id {
            self.locals.indices[id] = Some(index as u32);
        } else if name.sym == word::ME {
            self.locals.receiver_index = Some(index);
        }
        let closure_depth = self.closure_depth;
        self.locals.stack.push(Local {
            name,
            id,
            variable,
            closure_depth,
            is_in_cell,
            lifted: None,
        });
        index
    }

    fn emit_new_cell(&mut self, name: Ident, value: ValueId) -> ValueId {
        let field = self.mir_name(name.sym);
        let box_type = self.intern_generated_name("cell ", name, self.cell_boxes.len());
        self.cell_boxes.push(Program::make_fields_only_box(box_type, vec![field]));
        let receiver =
            self.emit_infallible(NO_SPAN, |dst| Op::Newbox { dst, box_type, args: Vec::new() });
        self.function.ssa.emit(Op::FieldSet { receiver, field, value }, None);
        receiver
    }

    /// Returns the value of the local `index`, or its cell if it has one. Captures it if necessary.
    pub(super) fn read_local_storage(&mut self, index: usize) -> ValueId {
        let (local, function) = (&self.locals.stack[index], &mut self.function);
        if local.closure_depth == self.closure_depth {
            return function.ssa.read_variable(local.variable);
        }
        *function.capture_values.entry(index).or_insert_with(|| {
            let value = function.ssa.create_value();
            function.captures.push((index, value));
            value
        })
    }

    pub(super) fn read_local(&mut self, index: usize) -> ValueId {
        let receiver = self.read_local_storage(index);
        let local = &self.locals.stack[index];
        if !local.is_in_cell {
            return receiver;
        }
        let sym = local.name.sym;
        let field = self.mir_name(sym);
        self.emit_infallible(NO_SPAN, |dst| Op::FieldGet { dst, receiver, field })
    }

    pub(super) fn store_local(&mut self, index: usize, value: ValueId) {
        let Local { name, variable, is_in_cell, .. } = self.locals.stack[index];
        if is_in_cell {
            let (receiver, field) = (self.read_local_storage(index), self.mir_name(name.sym));
            return self.function.ssa.emit(Op::FieldSet { receiver, field, value }, None);
        }
        if self.features.observes_lifetimes {
            let values = vec![self.function.ssa.read_variable(variable)];
            self.emit_keepalive(values);
        }
        self.function.ssa.write_variable(variable, value);
    }
}
