//! The body of the function that returns the fields of an instance to the prelude.

use mir_schema::mir::Const;
use ny_lir::cfg::Value;
use nyrt::builtins::Builtin;

use super::BodyBuilder;
use crate::hir::{DeclId, DeclKind, Selector};

impl BodyBuilder<'_> {
    /// Builds the array that `prelude/inspect.nyash` describes.
    pub(super) fn emit_field_list(&mut self, id: DeclId) -> Value {
        let [instance] = self.declare_params();
        let decl = &self.program.decls[id];
        let (class_name, kind, parent_field) = (decl.name, decl.kind, decl.forward_to);
        let field_names: Vec<_> = decl.fields.iter().map(|field| field.0).collect();
        let is_box = kind == DeclKind::Box;
        let fields = self.emit_builtin(Builtin::MapNew, &[]);
        for (index, name) in (0..).zip(field_names) {
            let is_generated = self.program.interner.resolve(name).contains('<');
            let (key, selector) = match (is_box, is_generated) {
                (true, true) if Some(name) != parent_field => continue,
                // Unlike a slot load, `Get` raises if the box is finalised.
                (true, _) => (Const::String(name), Selector::Get(name)),
                (false, true) => (Const::Int(index.into()), Selector::Project(id, index)),
                (false, false) => (Const::String(name), Selector::Project(id, index)),
            };
            let (key, value) = (self.add_constant(key), self.emit_send(selector, &[instance]));
            self.emit_builtin(Builtin::MapSet, &[fields, key, value]);
        }
        let undeclared_fields = if is_box {
            self.emit_side_table_load(instance)
        } else {
            self.add_constant(Const::Null)
        };
        let [name, is_box] =
            [Const::String(class_name), Const::Bool(is_box)].map(|it| self.add_constant(it));
        let description = self.emit_builtin(Builtin::ArrayNew, &[]);
        for part in [name, fields, is_box, undeclared_fields] {
            self.emit_builtin(Builtin::ArrayPush, &[description, part]);
        }
        description
    }
}
