//! `loop index, element in array` and `loop key, value in map`.
//!
//! The kind of the source is unknown here, so each step tests it. Inference removes the test, and
//! the unused path, wherever the source has one kind.

use mir_schema::mir::{Const, TypeOp, ValueId};

use super::Lowerer;
use crate::source::Span;
use crate::ssa::Label;
use crate::syntax::ast::{BinaryOp, ForLoop, Ident};
use crate::syntax::symbol::word;

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn lower_keyed_loop(&mut self, key_name: Ident, for_loop: &ForLoop<'a>) {
        let span = for_loop.source.span;
        let source = self.lower_expr(&for_loop.source);
        self.register_temporary(source);
        let cursor = self.emit_map_cursor(span, source);
        let [counter, key] = [(); 2].map(|()| self.function.ssa.create_variable());
        let (exit, next) = (self.create_label(), self.create_label());
        let zero = self.emit_constant(span, Const::Int(0));
        self.function.ssa.write_variable(counter, zero);

        let header = self.function.ssa.begin_loop();
        let index = self.function.ssa.read_variable(counter);
        let (join, if_map) = (self.begin_join(), self.emit_if_array(span, source));
        let length = self.emit_method_call(span, source, word::LENGTH, Vec::new());
        let is_in_range = self.emit_binary(span, BinaryOp::Lt, index, length);
        self.emit_branch_or_continue(is_in_range, exit);
        self.function.ssa.write_variable(key, index);
        let element = self.emit_method_call(span, source, word::GET, vec![index]);
        self.jump_to_join(join, element);

        self.function.ssa.enter_block(if_map);
        let entry = self.emit_map_step(span, source, "loop.next", vec![cursor]);
        let is_found = self.emit_binary(span, BinaryOp::Ge, entry, zero);
        self.emit_branch_or_continue(is_found, exit);
        let entry_key = self.emit_map_step(span, source, "loop.key", vec![entry]);
        self.function.ssa.write_variable(key, entry_key);
        let entry_value = self.emit_map_step(span, source, "loop.value", vec![entry]);
        let value = self.finish_join(join, entry_value);

        let key = self.function.ssa.read_variable(key);
        self.with_loop_targets(exit, next, |this| {
            this.with_scope(|this| {
                this.declare_local(key_name, key);
                this.declare_local(for_loop.variable, value);
                this.lower_loop_body(for_loop.body);
            });
        });
        self.function.ssa.enter_block(next);
        self.emit_increment(span, counter, index);
        self.function.ssa.end_loop(header);
        self.function.ssa.enter_block(exit);
    }

    /// Continues where `source` is an array. Returns the label of the other path.
    fn emit_if_array(&mut self, span: Span, source: ValueId) -> Label {
        let is_array = self.emit_type_op(span, TypeOp::Check, source, word::ARRAY_BOX);
        self.emit_if(is_array)
    }

    /// Returns a cursor for a map, and null for an array. Any other `source` raises TypeError.
    fn emit_map_cursor(&mut self, span: Span, source: ValueId) -> ValueId {
        let (join, if_map) = (self.begin_join(), self.emit_if_array(span, source));
        let null = self.emit_null();
        self.jump_to_join(join, null);
        self.function.ssa.enter_block(if_map);
        self.emit_type_op(span, TypeOp::Cast, source, word::MAP_BOX);
        let cursor = self.emit_map_step(span, source, "loop.begin", Vec::new());
        self.finish_join(join, cursor)
    }

    /// Calls a method of MapBox that source code cannot name or override.
    fn emit_map_step(
        &mut self,
        span: Span,
        receiver: ValueId,
        name: &str,
        args: Vec<ValueId>,
    ) -> ValueId {
        let method = self.intern(name);
        self.emit_named_method_call(span, receiver, method, args)
    }
}
