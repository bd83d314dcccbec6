//! The functions of a box: its methods, and those generated for its other members.

use mir_schema::Name as MirName;
use mir_schema::mir::{Const, Op};

use super::emit::NO_SPAN;
use super::{FunctionHeader, Lowerer};
use crate::declare::{BoxId, MethodBody, PropertyInfo};
use crate::syntax::ast::{self, Ident, PropertyKind};
use crate::syntax::symbol::Sym;

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn lower_box_members(&mut self, id: BoxId) {
        let info = &self.program.boxes[id];
        self.current_box = Some(id);
        for method in &info.own_methods {
            self.file = method.file;
            match method.body {
                MethodBody::Declared(ast) => self.lower_method(id, method.mir_name, ast, false),
                MethodBody::Delegated { field, method: target } => {
                    let header = self.make_member_header(id, method.mir_name, method.name);
                    self.emit_delegating_method(header, method.arity, field, target);
                }
            }
        }
        self.file = info.file;
        for property in &info.own_properties {
            self.lower_method(id, property.compute_function, property.ast, true);
            self.emit_caching_getter(id, property);
        }
        self.lower_box_invariants(id);
        self.emit_field_initializer(id);
        self.emit_initializer(id);
        self.emit_setup(id);
        self.current_box = None;
    }

    fn make_member_header(&self, id: BoxId, name: MirName, member: Ident) -> FunctionHeader<'a> {
        let display_name = [
            self.get_symbol_text(self.program.boxes[id].name.sym),
            ".",
            self.get_symbol_text(member.sym),
        ]
        .concat();
        FunctionHeader {
            display_name: Some(self.intern(&display_name)),
            span: Some(member.span),
            ..FunctionHeader::for_generated(name)
        }
    }

    fn lower_method(
        &mut self,
        id: BoxId,
        name: MirName,
        ast: &ast::Function<'a>,
        returns_last_value: bool,
    ) {
        let header = FunctionHeader {
            params: ast.signature.parameters,
            ..self.make_member_header(id, name, ast.name)
        };
        let lower_body = |this: &mut Self| this.lower_function_body(ast, returns_last_value);
        let boxes = &self.program.boxes;
        match boxes[id].lookup_order.iter().any(|&ancestor| boxes[ancestor].is_sync) {
            true => self.define_function(header, |this| this.with_waits_disabled(lower_body)),
            false => self.define_function(header, lower_body),
        };
    }

    fn emit_delegating_method(
        &mut self,
        header: FunctionHeader<'a>,
        arity: usize,
        field: Sym,
        target: Sym,
    ) {
        let span = header.span;
        self.define_forwarding_function(header, arity, |this, args| {
            let (me, field) = (this.read_receiver(span), this.mir_name(field));
            let receiver = this.emit_field_get(span, me, field);
            this.emit_method_call(span, receiver, target, args)
        });
    }

    fn emit_caching_getter(&mut self, id: BoxId, property: &PropertyInfo<'a>) {
        if property.kind == PropertyKind::Computed {
            return;
        }
        let header = self.make_member_header(id, property.getter, property.ast.name);
        self.define_function(header, |this| {
            if property.kind == PropertyKind::Once {
                this.emit_lazy_initialization(property);
            }
            let me = this.read_receiver(NO_SPAN);
            let value = this.emit_field_get(NO_SPAN, me, property.value_field);
            this.emit_return(Some(value));
        });
    }

    /// Evaluates a `once` property on its first read. Continues with the value in `value_field`, or
    /// rethrows the error that the evaluation raised.
    fn emit_lazy_initialization(&mut self, property: &PropertyInfo<'a>) {
        let (me, ready, pending) =
            (self.read_receiver(NO_SPAN), self.create_label(), self.create_label());
        let status = self.emit_field_get(NO_SPAN, me, property.status_field);
        self.function.ssa.branch(status, ready, pending);
        self.function.ssa.enter_block(pending);
        let has_failed = self.emit_equals_constant(NO_SPAN, status, Const::Bool(false));
        let unevaluated = self.emit_if(has_failed);
        let value = self.emit_field_get(NO_SPAN, me, property.error_field);
        self.emit_diverging(property.ast.name.span, Op::Throw { value });
        self.function.ssa.enter_block(unevaluated);
        let store_result = |this: &mut Self, field, value, succeeded| {
            this.emit_field_set(NO_SPAN, me, field, value);
            let status = this.emit_constant(NO_SPAN, Const::Bool(succeeded));
            this.emit_field_set(NO_SPAN, me, property.status_field, status);
        };
        self.with_other_tasks_paused(|this| {
            this.with_error_handler(
                |this| {
                    let value = this.emit_call(NO_SPAN, property.compute_function, vec![me]);
                    store_result(this, property.value_field, value, true);
                },
                |this, thrown, _| store_result(this, property.error_field, thrown, false),
            )
        });
        self.function.ssa.enter_block(ready);
    }

    fn emit_field_initializer(&mut self, id: BoxId) {
        let info = &self.program.boxes[id];
        let Some(name) = info.field_initializer else { return };
        let header = self.make_box_header(id, name);
        self.define_function(header, |this| {
            for (field, initializer) in
                info.fields.iter().filter_map(|field| Some((field.name, field.initializer?)))
            {
                this.with_exit_barrier("a field's initialiser", |this| {
                    this.initialize_field(field, initializer)
                });
            }
        });
    }

    fn initialize_field(&mut self, field: Ident, initializer: &ast::Expr<'a>) {
        self.with_temporaries(|this| {
            let (value, me) = (this.lower_expr(initializer), this.read_receiver(field.span));
            let name = this.mir_name(field.sym);
            this.emit_field_set(field.span, me, name, value);
        });
    }

    /// Returns the header of a function for code in the box `id` that is outside its methods.
    fn make_box_header(&mut self, id: BoxId, name: MirName) -> FunctionHeader<'a> {
        let owner = self.program.boxes[id].name;
        FunctionHeader {
            display_name: Some(self.mir_name(owner.sym)),
            span: Some(owner.span),
            ..FunctionHeader::for_generated(name)
        }
    }

    fn emit_initializer(&mut self, id: BoxId) {
        let program = self.program;
        let info = &program.boxes[id];
        let field_initializers = info
            .initialization_order
            .iter()
            .filter_map(|&owner| program.boxes[owner].field_initializer);
        let Some(name) = info.initializer.filter(|&name| {
            field_initializers.clone().all(|field_initializer_name| field_initializer_name != name)
        }) else {
            return;
        };
        self.define_function(FunctionHeader::for_generated(name), |this| {
            let me = this.read_receiver(NO_SPAN);
            for field_initializer_name in field_initializers {
                this.emit_call(NO_SPAN, field_initializer_name, vec![me]);
            }
            for property in program.collect_properties(id) {
                if property.kind == PropertyKind::BirthOnce {
                    let value = this.emit_call(NO_SPAN, property.compute_function, vec![me]);
                    this.emit_field_set(NO_SPAN, me, property.value_field, value);
                }
            }
        });
    }

    fn emit_setup(&mut self, id: BoxId) {
        let info = &self.program.boxes[id];
        let Some(name) = info.setup.filter(|_| info.setup != info.initializer) else { return };
        let header = self.make_box_header(id, name);
        self.define_function(header, |this| {
            let me = this.read_receiver(NO_SPAN);
            for &parent in &info.native_parents {
                this.emit_native_parent(info.name.span, me, parent, Vec::new());
            }
            if let Some(initializer) = info.initializer {
                this.emit_call(NO_SPAN, initializer, vec![me]);
            }
            info.static_blocks.iter().for_each(|&block| this.lower_block_with_local_return(block));
        });
    }
}
