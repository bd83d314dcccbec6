//! Code that depends on the order of start-up: globals that the set-up of a static box reads, and
//! shared instances whose set-up has failed. The state is in hidden fields of the globals box.

use mir_schema::Name as MirName;
use mir_schema::mir::{Const, Op, ValueId};

use super::emit::{NO_SPAN, OptionalSpan};
use super::{FunctionHeader, Lowerer};
use crate::declare::{BoxId, BoxInfo};
use crate::modules::FileId;
use crate::resolve::LazyGlobal;
use crate::source::Span;
use crate::syntax::ast::{BoxKind, ExprKind, Ident};

/// Null until every static box is set up.
const STATICS_READY_FIELD: &str = "<statics ready>";

impl<'l, 'a> Lowerer<'l, 'a> {
    pub(super) fn initialize_static_boxes(&mut self) {
        for id in self.program.list_static_boxes_with_setup() {
            let box_type = self.program.boxes[id].mir_name;
            self.emit_fallible(NO_SPAN, |dst| Op::StaticGet { dst, box_type });
        }
        if !self.resolution.lazy_globals.is_empty() {
            self.set_hidden_global(STATICS_READY_FIELD, Const::Bool(true));
        }
    }

    /// Sets up the static boxes of the files from `first_new_file` on. The earlier files have run in
    /// an earlier program, so their initializers must not run again.
    pub(super) fn initialize_new_static_boxes(&mut self, first_new_file: FileId) {
        for global in self.resolution.lazy_globals.iter().filter(|it| it.file < first_new_file) {
            self.set_hidden_global(&self.format_status_field(global.field), Const::Bool(true));
        }
        self.set_hidden_global(STATICS_READY_FIELD, Const::Null);
        for id in self.program.list_static_boxes_with_setup() {
            if self.program.boxes[id].file >= first_new_file {
                self.emit_static_instance(NO_SPAN, id);
            }
        }
        self.set_hidden_global(STATICS_READY_FIELD, Const::Bool(true));
    }

    pub(super) fn format_role_name(&self, role: &str, owner: MirName) -> String {
        format!("<{role} {}>", self.program.interner.resolve(owner))
    }

    /// Returns the hidden field with the status of the lazy global `field`: true once its
    /// initializer has started early, false if it was assigned before that, and otherwise null.
    fn format_status_field(&self, field: MirName) -> String {
        self.format_role_name("status", field)
    }

    /// Runs the initializer of the global `field`, if the read at `span` precedes its statement.
    pub(super) fn prepare_global_read(&mut self, span: Span, field: MirName) {
        self.emit_during_static_setup(span, field, |this| {
            let initializer = this.intern(&this.format_role_name("initialize", field));
            this.emit_call(span, initializer, Vec::new());
        });
    }

    /// Prevents a later early read from overwriting the value that the write at `span` stores.
    pub(super) fn prepare_global_write(&mut self, span: Span, field: MirName) {
        self.emit_during_static_setup(span, field, |this| {
            this.set_hidden_global(&this.format_status_field(field), Const::Bool(false));
        });
    }

    /// Emits `body`, to run if static boxes are being set up and the status of `field` is null.
    fn emit_during_static_setup(
        &mut self,
        span: Span,
        field: MirName,
        body: impl FnOnce(&mut Self),
    ) {
        if !self.resolution.early_references.contains(&(self.file, span)) {
            return;
        }
        let (in_setup, end) = (self.create_label(), self.create_label());
        let is_ready = self.get_hidden_global(STATICS_READY_FIELD);
        self.function.ssa.branch(is_ready, end, in_setup);
        self.function.ssa.enter_block(in_setup);
        let status = self.get_hidden_global(&self.format_status_field(field));
        let is_pending = self.emit_equals_constant(NO_SPAN, status, Const::Null);
        self.emit_branch_or_continue(is_pending, end);
        body(self);
        self.function.ssa.enter_block(end);
    }

    /// Returns the lazy global whose declaration assigns `name`.
    pub(super) fn find_lazy_global(&self, name: Ident) -> Option<&'l LazyGlobal<'a>> {
        self.lazy_globals.get(&(self.file, name.span)).copied()
    }

    /// Lowers the statement that declares `global`. It does nothing if the initializer has run.
    pub(super) fn lower_lazy_global_declaration(&mut self, global: &LazyGlobal<'a>) {
        let (pending, end) = (self.create_label(), self.create_label());
        let has_run = self.get_hidden_global(&self.format_status_field(global.field));
        self.function.ssa.branch(has_run, end, pending);
        self.function.ssa.enter_block(pending);
        self.lower_global_initializer(global);
        self.function.ssa.enter_block(end);
    }

    fn lower_global_initializer(&mut self, global: &LazyGlobal<'a>) {
        self.with_temporaries(|this| {
            let value = this.lower_expr(global.initializer);
            this.emit_global_set(global.name.span, global.field, value);
        });
    }

    pub(super) fn define_global_initializers(&mut self) {
        for global in &self.resolution.lazy_globals {
            self.file = global.file;
            let name = self.intern(&self.format_role_name("initialize", global.field));
            let header = FunctionHeader {
                display_name: Some(self.mir_name(global.name.sym)),
                span: Some(global.name.span),
                has_receiver: false,
                ..FunctionHeader::for_generated(name)
            };
            let status = self.format_status_field(global.field);
            self.define_function(header, |this| {
                this.set_hidden_global(&status, Const::Bool(true));
                if !this.resolution.has_handlers_in_setup {
                    return this.lower_global_initializer(global);
                }
                this.with_error_handler(
                    |this| this.lower_global_initializer(global),
                    |this, _, _| this.set_hidden_global(&status, Const::Null),
                );
            });
        }
    }

    /// Returns `true` if the program can use the shared instance of `id` after its set-up raised.
    fn may_survive_failed_setup(&self, id: BoxId) -> bool {
        let (program, info) = (self.program, &self.program.boxes[id]);
        let may_raise = |owner: &BoxInfo| {
            !owner.static_blocks.is_empty()
                || !owner.native_parents.is_empty()
                || !owner.own_properties.is_empty()
                || owner.fields.iter().any(|field| match field.initializer.map(|it| it.kind) {
                    None => false,
                    Some(ExprKind::Literal(_)) => field.is_weak || field.declared_type.is_some(),
                    Some(_) => true,
                })
        };
        let is_handled = match info.kind {
            BoxKind::Static => self.resolution.has_handlers_in_setup,
            BoxKind::Plain | BoxKind::Interface => self.resolution.has_handlers,
        };
        is_handled && program.iter_lookup_order(id).any(may_raise)
    }

    pub(super) fn emit_static_instance(&mut self, span: impl OptionalSpan, id: BoxId) -> ValueId {
        let info = &self.program.boxes[id];
        let op = |dst| Op::StaticGet { dst, box_type: info.mir_name };
        if info.setup.is_none() {
            return self.emit_infallible(span, op);
        }
        if self.may_survive_failed_setup(id) {
            self.guarded_setups.insert(id);
            let has_failed =
                self.get_hidden_global(&self.format_role_name("failed", info.mir_name));
            let is_usable = self.emit_if(has_failed);
            let value = self.get_hidden_global(&self.format_role_name("error", info.mir_name));
            self.emit_diverging(span, Op::Throw { value });
            self.function.ssa.enter_block(is_usable);
        }
        self.emit_fallible(span, op)
    }

    /// Returns the set-up function of the box `id`. If its uses check for a failure, this is a new
    /// function that records the error.
    pub(super) fn define_guarded_setup(&mut self, id: BoxId) -> Option<MirName> {
        let &BoxInfo { mir_name, setup, .. } = &self.program.boxes[id];
        let Some(setup) = setup.filter(|_| self.guarded_setups.contains(&id)) else { return setup };
        let name = self.intern(&self.format_role_name("guarded setup", mir_name));
        self.define_function(FunctionHeader::for_generated(name), |this| {
            let me = this.read_receiver(NO_SPAN);
            this.with_error_handler(
                |this| _ = this.emit_call(NO_SPAN, setup, vec![me]),
                |this, thrown, _| {
                    let field =
                        this.declare_hidden_global(&this.format_role_name("error", mir_name));
                    this.emit_global_set(NO_SPAN, field, thrown);
                    this.set_hidden_global(
                        &this.format_role_name("failed", mir_name),
                        Const::Bool(true),
                    );
                },
            );
        });
        Some(name)
    }
}
