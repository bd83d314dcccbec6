//! The bodies of the functions that implement `copy`.

use mir_schema::mir::Const;
use ny_lir::cfg::{Value, Values};
use nyrt::builtins::Builtin;
use nyrt::layout::ClassId;

use super::BodyBuilder;
use crate::hir::decls::HIDDEN_FIELD_COUNT;
use crate::hir::{DeclId, Op, Selector};

impl BodyBuilder<'_> {
    /// Copies `source`, whose `class` is ArrayBox or MapBox.
    pub(super) fn emit_container_copy(&mut self, class: ClassId, source: Value) -> Value {
        if class == ClassId::MAP {
            return self.emit_builtin(Builtin::MapCopy, &[source]);
        }
        let [start, end] = [0, i64::MAX].map(|index| self.add_constant(Const::Int(index)));
        self.emit_builtin(Builtin::ArraySlice, &[source, start, end])
    }

    pub(super) fn emit_box_copy(&mut self, decl: DeclId) -> Value {
        let [source] = self.declare_params();
        let decls = &self.program.decls;
        let fields = decls[decl].fields.iter().map(|field| field.0);
        let names: Vec<_> = fields.take(decls[decl].fields.len() - HIDDEN_FIELD_COUNT).collect();
        let parent_field = decls[decl].forward_to;
        // The stores directly follow the allocation, so that no field's type gains null.
        let values: Values =
            names.iter().map(|&name| self.emit_send(Selector::LoadSlot(name), &[source])).collect();
        let copy = self.emit_inst(Op::New(decl), &[]);
        for (&name, &value) in names.iter().zip(&values) {
            self.emit_send(Selector::StoreSlot(name), &[copy, value]);
        }
        // These containers hold the state of the box itself, so the copy must not share them.
        let table = (self.program.decls.names.side_table, self.emit_side_table_load(source));
        let parent = names.into_iter().zip(values).find(|&(name, _)| Some(name) == parent_field);
        for (name, value) in parent.into_iter().chain([table]) {
            for class in [ClassId::ARRAY, ClassId::MAP] {
                let has_class = self.emit_send(Selector::IsBuiltin(class), &[value]);
                self.emit_if(has_class, |body| {
                    let container = body.emit_container_copy(class, value);
                    body.emit_send(Selector::StoreSlot(name), &[copy, container]);
                });
            }
        }
        copy
    }
}
