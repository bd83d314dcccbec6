//! Decides where the invariants of boxes and records run.
//!
//! The method table of a box with an invariant holds wrappers, which call the method and then check
//! the invariant. A call on `me` must skip the wrapper but still dispatch dynamically, so it uses a
//! hidden selector that every box of the hierarchy maps to the method itself.

use foldhash::{HashMap, HashSet};
use mir_schema::Name as MirName;
use mir_schema::mir::{self, Const, Op, ValueId};

use super::emit::{NO_SPAN, OptionalSpan};
use super::{FunctionHeader, Lowerer};
use crate::declare::{BoxId, Program};
use crate::source::Span;
use crate::syntax::ast::{Expr, Ident};
use crate::syntax::symbol::{Sym, word};

/// A method name and an argument count.
type MethodKey = (Sym, usize);

#[derive(Default)]
pub(super) struct Invariants {
    /// For each box, the methods that have a wrapper in it or in a descendant.
    wrapped_methods: HashSet<(BoxId, MethodKey)>,
    /// For each box, the hidden selectors that its code calls.
    receiver_calls: HashMap<BoxId, Vec<MethodKey>>,
    /// The hidden selectors for which `define_fallback` has defined a function.
    fallbacks: HashSet<MethodKey>,
    /// The records that have invariants.
    records: Vec<usize>,
}

impl Invariants {
    pub fn new(program: &Program) -> Self {
        let mut invariants = Self::default();
        for id in (0..program.boxes.len()).filter(|&id| program.has_invariant(id)) {
            let info = &program.boxes[id];
            let native_keys = program.list_called_native_methods(id).into_iter().map(|it| it.0);
            let keys = info.methods.keys().copied().chain(native_keys);
            for key in keys.filter(|&key| needs_wrapper(key)) {
                let ancestors = info.lookup_order.iter();
                invariants.wrapped_methods.extend(ancestors.map(|&ancestor| (ancestor, key)));
            }
        }
        let has_clauses = |&id: &usize| !program.records[id].ast.invariants.is_empty();
        invariants.records = (0..program.records.len()).filter(has_clauses).collect();
        invariants
    }

    /// Returns `true` if a call of `method` on the box `id` may have to check an invariant.
    pub fn is_wrapped(&self, id: BoxId, method: MethodKey) -> bool {
        self.wrapped_methods.contains(&(id, method))
    }
}

/// An invariant need not hold during construction or after finalization.
fn needs_wrapper(method: MethodKey) -> bool {
    method.0 != word::BIRTH && method != (word::FINI, 0)
}

impl<'a> Lowerer<'_, 'a> {
    fn get_invariant_function(&self, owner: MirName) -> MirName {
        self.intern(&format!("{}.<invariant>", self.program.interner.resolve(owner)))
    }

    fn get_hidden_selector(&self, name: Sym) -> MirName {
        self.intern(&format!("<me {}>", self.get_symbol_text(name)))
    }

    /// Defines the function that checks `clauses`, the invariants that the type `name` declares.
    /// The clauses see `fields` as locals.
    fn define_invariant_function(
        &mut self,
        (name, mir_name): (Ident, MirName),
        fields: impl Iterator<Item = Ident>,
        clauses: &[Expr<'a>],
    ) {
        let header = FunctionHeader {
            display_name: Some(self.mir_name(name.sym)),
            span: Some(name.span),
            ..FunctionHeader::for_generated(self.get_invariant_function(mir_name))
        };
        self.define_function(header, |this| {
            for field in fields {
                let (me, field_name) = (this.read_receiver(NO_SPAN), this.mir_name(field.sym));
                let value = this.emit_field_get(NO_SPAN, me, field_name);
                this.declare_local(field, value);
            }
            clauses.iter().for_each(|clause| this.emit_clause("invariant", clause));
        });
    }

    pub(super) fn lower_box_invariants(&mut self, id: BoxId) {
        let info = &self.program.boxes[id];
        if !info.invariants.is_empty() {
            let owner = (info.name, info.mir_name);
            self.define_invariant_function(owner, std::iter::empty(), &info.invariants);
        }
    }

    pub(super) fn lower_record_invariants(&mut self, id: usize) {
        let record = &self.program.records[id];
        if !record.ast.invariants.is_empty() {
            self.file = record.file;
            let fields = record.ast.fields.iter().map(|field| field.name);
            let owner = (record.ast.name, record.mir_name);
            self.define_invariant_function(owner, fields, record.ast.invariants);
        }
    }

    /// Checks the invariants of `instance`, a box `id`. Those of its ancestors run first.
    pub(super) fn emit_box_invariants(
        &mut self,
        span: impl OptionalSpan,
        id: BoxId,
        instance: ValueId,
    ) {
        let boxes = &self.program.boxes;
        for owner in boxes[id].initialization_order.iter().map(|&owner| &boxes[owner]) {
            if !owner.invariants.is_empty() {
                self.emit_call(span, self.get_invariant_function(owner.mir_name), vec![instance]);
            }
        }
    }

    /// Checks the invariants of `value`, a record `id`.
    pub(super) fn emit_record_invariants(&mut self, span: Span, id: usize, value: ValueId) {
        let record = &self.program.records[id];
        if !record.ast.invariants.is_empty() {
            self.emit_call(span, self.get_invariant_function(record.mir_name), vec![value]);
        }
    }

    /// Checks the invariants of `value`, a record of unknown type whose field `updated` has been
    /// replaced.
    pub(super) fn emit_update_invariants(&mut self, updated: Ident, value: ValueId) {
        for index in 0..self.invariants.records.len() {
            let id = self.invariants.records[index];
            let record = &self.program.records[id];
            if record.ast.fields.iter().any(|field| field.name.sym == updated.sym) {
                let is_instance = self.emit_type_check(updated.span, value, record.mir_name);
                let next = self.emit_if(is_instance);
                self.emit_record_invariants(updated.span, id, value);
                self.function.ssa.enter_block(next);
            }
        }
    }

    /// Returns `true` if a call of `method` on `me` must use its hidden selector.
    pub(super) fn needs_hidden_selector(&self, method: MethodKey) -> bool {
        self.current_box.is_some_and(|id| self.invariants.is_wrapped(id, method))
    }

    /// Emits `me.name(args)`, which checks no invariant.
    pub(super) fn emit_receiver_call(
        &mut self,
        span: Span,
        me: ValueId,
        name: Sym,
        args: Vec<ValueId>,
    ) -> ValueId {
        let key = (name, args.len());
        let Some(id) = self.current_box.filter(|_| self.needs_hidden_selector(key)) else {
            return self.emit_method_call(span, me, name, args);
        };
        self.emit_unchecked_call(span, id, me, name, args)
    }

    /// Calls the method `name` of `receiver`, a box `id`, through its hidden selector.
    pub(super) fn emit_unchecked_call(
        &mut self,
        span: Span,
        id: BoxId,
        receiver: ValueId,
        name: Sym,
        args: Vec<ValueId>,
    ) -> ValueId {
        let key = (name, args.len());
        let calls = self.invariants.receiver_calls.entry(id).or_default();
        if !calls.contains(&key) {
            calls.push(key);
        }
        self.emit_named_method_call(span, receiver, self.get_hidden_selector(name), args)
    }

    /// Replaces the methods in `decl`, the declaration of the box `id`, with their wrappers, and
    /// adds the hidden selectors. All other code must already be lowered.
    pub(super) fn add_invariant_methods(&mut self, id: BoxId, decl: &mut mir::BoxDecl) {
        let info = &self.program.boxes[id];
        let mut forwarded: HashMap<MethodKey, MirName> = HashMap::default();
        if self.program.has_invariant(id) {
            for (key @ (name, arity), _) in self.program.list_called_native_methods(id) {
                forwarded.insert(
                    key,
                    self.get_forwarding_function(id, self.get_symbol_text(name), arity),
                );
            }
            let methods = info.methods.iter().chain(&forwarded);
            let keys: HashMap<MirName, MethodKey> =
                methods.map(|(&key, &function)| (function, key)).collect();
            for method in &mut decl.methods {
                if let Some(&key) = keys.get(&method.function).filter(|&&key| needs_wrapper(key)) {
                    method.function = self.define_wrapper(id, key, method.function);
                }
            }
        }
        let calls =
            info.lookup_order.iter().filter_map(|it| self.invariants.receiver_calls.get(it));
        let mut seen = HashSet::default();
        let calls: Vec<MethodKey> =
            calls.flatten().copied().filter(|&key| seen.insert(key)).collect();
        for key in calls {
            let function = info.methods.get(&key).or(forwarded.get(&key)).copied();
            let function = function.unwrap_or_else(|| self.define_fallback(key));
            decl.methods.push(mir::Method { name: self.get_hidden_selector(key.0), function });
        }
    }

    fn define_wrapper(&mut self, id: BoxId, (name, arity): MethodKey, method: MirName) -> MirName {
        let owner = self.program.interner.resolve(self.program.boxes[id].mir_name);
        let wrapper =
            self.intern(&format!("{owner}.<checked {}/{arity}>", self.get_symbol_text(name)));
        let header = FunctionHeader::for_generated(wrapper);
        self.define_forwarding_function(header, arity, |this, mut args| {
            let me = this.read_receiver(NO_SPAN);
            args.insert(0, me);
            let result = this.emit_call(NO_SPAN, method, args);
            let done = this.create_label();
            if this.features.calls_fini {
                // The method may have finalized `me`. A weak reference to it then equals null.
                let weak = this.emit_fallible(NO_SPAN, |dst| Op::WeakNew { dst, box_val: me });
                let is_finalized = this.emit_equals_constant(NO_SPAN, weak, Const::Null);
                // So does one to a box that was freed after its last use.
                this.function.ssa.emit(Op::Keepalive { values: vec![me] }, None);
                let check = this.create_label();
                this.function.ssa.branch(is_finalized, done, check);
                this.function.ssa.enter_block(check);
            }
            this.emit_box_invariants(NO_SPAN, id, me);
            this.function.ssa.enter_block(done);
            result
        });
        wrapper
    }

    /// Returns the target of a hidden selector in a box that lacks the method: an ordinary call,
    /// which reaches a field or a native parent, or raises.
    fn define_fallback(&mut self, key @ (name, arity): MethodKey) -> MirName {
        let function = self.intern(&format!("<me {}/{arity}>", self.get_symbol_text(name)));
        if self.invariants.fallbacks.insert(key) {
            let header = FunctionHeader::for_generated(function);
            self.define_forwarding_function(header, arity, |this, args| {
                let me = this.read_receiver(NO_SPAN);
                this.emit_method_call(NO_SPAN, me, name, args)
            });
        }
        function
    }
}
