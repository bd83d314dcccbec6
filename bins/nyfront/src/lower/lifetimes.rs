//! Marks where the lifetimes of variables and temporaries end.
//!
//! If the program can observe lifetimes, `live_locals` lists the locals in scope, and `temporaries`
//! the intermediate values of the enclosing statements. Every exit from a scope or a statement has
//! a `keepalive` of the values that go out of scope, except an error edge, where they are released.

use mir_schema::mir::{Op, ValueId};

use super::Lowerer;
use crate::declare::Program;
use crate::ssa::Variable;
use crate::ssa::frames::FrameLayout;

/// The lengths of `scopes`, `live_locals` and `temporaries` at some point.
#[derive(Clone, Copy, Default)]
pub(super) struct ScopeMark {
    pub scope_count: usize,
    pub live_local_count: usize,
    pub temporary_count: usize,
}

impl Lowerer<'_, '_> {
    pub(super) fn mark_scope(&self) -> ScopeMark {
        let function = &self.function;
        let (live_local_count, temporaries) =
            (function.live_locals.len(), function.temporaries.len());
        ScopeMark {
            scope_count: function.scopes.len(),
            live_local_count,
            temporary_count: temporaries,
        }
    }

    /// Lowers `statement`, and then ends the lifetimes of its temporaries.
    pub(super) fn with_temporaries<T>(&mut self, statement: impl FnOnce(&mut Self) -> T) -> T {
        let first = self.function.temporaries.len();
        let outer = self.function.statement_start.replace(self.function.ssa.current_position());
        let reusable = std::mem::take(&mut self.function.reusable_temporaries);
        let result = statement(self);
        self.function.reusable_temporaries = reusable;
        self.emit_keepalive_since(ScopeMark { temporary_count: first, ..self.mark_scope() });
        self.function.temporaries.truncate(first);
        self.function.statement_start = outer;
        result
    }

    /// Lowers one of several mutually exclusive paths. Their temporaries reuse the `shared`
    /// variables; otherwise each would need a phi over all paths. The caller appends `shared` to
    /// `temporaries` after the last path.
    pub(super) fn with_shared_temporaries<T>(
        &mut self,
        shared: &mut Vec<Variable>,
        path: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let first = self.function.temporaries.len();
        std::mem::swap(&mut self.function.reusable_temporaries, shared);
        let result = path(self);
        std::mem::swap(&mut self.function.reusable_temporaries, shared);
        shared.extend(self.function.temporaries.drain(first..));
        result
    }

    /// Keeps `value` alive until the end of the current statement.
    pub(super) fn register_temporary(&mut self, value: ValueId) -> ValueId {
        if self.features.observes_lifetimes
            && let Some(start) = self.function.statement_start
        {
            let reusable = self.function.reusable_temporaries.pop();
            let variable =
                reusable.unwrap_or_else(|| self.function.ssa.create_variable_since(start));
            self.function.ssa.write_variable(variable, value);
            self.function.temporaries.push(variable);
        }
        value
    }

    /// Ends the lifetimes of the locals and temporaries that were added after `mark`.
    pub(super) fn emit_keepalive_since(&mut self, mark: ScopeMark) {
        if !self.features.observes_lifetimes {
            return;
        }
        let function = &mut self.function;
        let locals = function.live_locals.get(mark.live_local_count..);
        let temporaries = function.temporaries.get(mark.temporary_count..);
        let mut values = Vec::new();
        for expiring in locals.into_iter().chain(temporaries) {
            function.ssa.read_keepalive_operands(expiring, &mut values);
        }
        self.emit_keepalive(values);
    }

    /// Moves the variables of the finished function that are too costly in SSA form to hidden
    /// boxes, and declares those boxes.
    pub(super) fn move_variables_to_frames(&mut self) {
        let (interner, boxes) = (&self.program.interner, &mut self.cell_boxes);
        self.function.ssa.move_variables_to_frames(|field_count| {
            let box_type = interner.intern(&format!("<frame {}>", boxes.len()));
            let fields: Vec<_> =
                (0..field_count).map(|index| interner.intern(&format!("<slot {index}>"))).collect();
            boxes.push(Program::make_fields_only_box(box_type, fields.clone()));
            FrameLayout { box_type, fields }
        });
    }

    pub(super) fn emit_keepalive(&mut self, values: Vec<ValueId>) {
        if !values.is_empty() {
            self.function.ssa.emit(Op::Keepalive { values }, None);
        }
    }

    /// Returns the operands that must stay alive until the call `op` returns, even if the callee
    /// overwrites all other references to them.
    pub(super) fn collect_borrowed_operands(&self, op: &Op) -> Vec<ValueId> {
        let mut borrowed = Vec::new();
        if self.features.observes_lifetimes && matches!(op, Op::Call { .. } | Op::Boxcall { .. }) {
            op.for_each_operand(|operand| borrowed.push(operand));
        }
        borrowed
    }

    /// Lowers `body` with `variables` kept alive, like the locals of an enclosing scope.
    pub(super) fn with_live_variables(
        &mut self,
        variables: &[Variable],
        body: impl FnOnce(&mut Self),
    ) {
        let first = self.function.live_locals.len();
        self.function.live_locals.extend(variables);
        body(self);
        self.function.live_locals.truncate(first);
    }
}
