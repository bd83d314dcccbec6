//! The methods that a box inherits without a declaration: those of its native parents, and those
//! of every value.

use mir_schema::Name as MirName;
use mir_schema::mir::{Const, Method, ValueId};

use super::emit::NO_SPAN;
use super::{FunctionHeader, Lowerer};
use crate::declare::{BoxId, TO_STRING_METHODS};
use crate::source::Span;
use crate::syntax::ast::{BinaryOp, Ident};

impl Lowerer<'_, '_> {
    /// Returns the function that forwards `method` of the box `id` to a native parent.
    pub(super) fn get_forwarding_function(&self, id: BoxId, method: &str, arity: usize) -> MirName {
        let owner = self.program.interner.resolve(self.program.boxes[id].mir_name);
        self.intern(&format!("{owner}.{method}/{arity}"))
    }

    /// Defines the methods that the box `id` forwards to a particular native parent.
    pub(super) fn define_forwarded_methods(&mut self, id: BoxId) -> Vec<Method> {
        let program = self.program;
        let methods = program.list_forwarded_methods(id).into_iter().map(|method| {
            let function = self.get_forwarding_function(id, method.name, method.arity);
            let name = self.intern(method.name);
            let header = FunctionHeader::for_generated(function);
            self.define_forwarding_function(header, method.arity, |this, args| {
                let me = this.read_receiver(NO_SPAN);
                let field = program.get_native_parent_field(method.parent);
                let receiver = this.emit_field_get(NO_SPAN, me, field);
                this.emit_named_method_call(NO_SPAN, receiver, name, args)
            });
            Method { name, function }
        });
        methods.collect()
    }

    /// Emits `from Parent.method(..)`, where `method` is one that every value has and the box
    /// `parent` does not declare. `args` starts with `me`.
    pub(super) fn emit_universal_parent_call(
        &mut self,
        parent: BoxId,
        method: Ident,
        args: Vec<ValueId>,
    ) -> ValueId {
        let (span, name) = (method.span, self.get_symbol_text(method.sym));
        match (name, &args[..]) {
            ("equals", &[me, other]) => self.emit_binary(span, BinaryOp::Eq, me, other),
            ("is", _) => self.emit_extern_call(span, self.intern("isType"), args),
            ("as", _) => self.emit_extern_call(span, self.intern("asType"), args),
            _ if !TO_STRING_METHODS.contains(&name) => self.emit_type_name(span, args[0]),
            _ if let Some(function) = self.program.find_to_string_method(parent) => {
                self.emit_call(span, function, args)
            }
            _ => {
                let [prefix, suffix] = ["<", " instance>"]
                    .map(|text| self.emit_constant(span, Const::String(self.intern(text))));
                let type_name = self.emit_type_name(span, args[0]);
                let start = self.emit_binary(span, BinaryOp::Add, prefix, type_name);
                self.emit_binary(span, BinaryOp::Add, start, suffix)
            }
        }
    }

    /// Returns the name of the box of `me` without calling a method, which may be overridden.
    fn emit_type_name(&mut self, span: Span, me: ValueId) -> ValueId {
        let program = self.program;
        let mut descendants: Vec<_> = (program.boxes.iter())
            .filter(|info| self.current_box.is_some_and(|id| info.lookup_order.contains(&id)))
            .collect();
        // A box has more ancestors than its parents have, so it is tested before them.
        descendants.sort_by_key(|info| std::cmp::Reverse(info.lookup_order.len()));
        let join = self.begin_join();
        let mut name = self.emit_null();
        for (index, info) in descendants.iter().enumerate() {
            let text = self.mir_name(info.name.sym);
            name = self.emit_constant(span, Const::String(text));
            if index + 1 < descendants.len() {
                let is_instance = self.emit_type_check(span, me, info.mir_name);
                let next = self.emit_if(is_instance);
                self.jump_to_join(join, name);
                self.function.ssa.enter_block(next);
            }
        }
        self.finish_join(join, name)
    }
}
