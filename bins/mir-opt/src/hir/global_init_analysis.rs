//! Finds the globals and the fields of static boxes that are assigned before any possible read.
//!
//! The analysis traces execution from the entry function, through the blocks that dominate each
//! function's exit. It assumes that any other code immediately reads every field that it can reach
//! by name.

use foldhash::{HashMap, HashSet};
use mir_schema::Name;
use ny_lir::cfg::{BlockId, OnError, Term, Value};
use ny_lir::id::{IdVec, filled_table};
use nyrt::builtins::Builtin;

use super::{DeclId, DeclKind, FnId, Inst, Op, Program, Selector, SyntheticFunction};

const MAX_CALL_DEPTH: usize = 8;

struct GlobalInitAnalysis<'a> {
    program: &'a Program,
    /// The name of every field that may have been read so far.
    read_names: HashSet<Name>,
    sent_selectors: HashSet<Selector>,
    is_traced: IdVec<FnId, bool>,
    is_reachable: IdVec<FnId, bool>,
    /// The reachable functions whose reads are still to be recorded before the next assignment.
    worklist: Vec<FnId>,
    initialised_fields: Vec<(DeclId, u32)>,
}

/// Returns each such field as its declaration and field index.
pub(super) fn find_fields_initialised_before_use(program: &Program) -> Vec<(DeclId, u32)> {
    let decls = &program.decls;
    let mut analysis = GlobalInitAnalysis {
        program,
        read_names: HashSet::default(),
        sent_selectors: HashSet::default(),
        is_traced: filled_table(program.functions.len(), false),
        is_reachable: filled_table(program.functions.len(), false),
        worklist: Vec::new(),
        initialised_fields: Vec::new(),
    };
    // The runtime may call a string conversion method at any time.
    decls
        .names
        .to_string_methods
        .iter()
        .for_each(|&name| analysis.record_send(Selector::Method(name, 0)));
    // Any method call may be forwarded, which reads the parent field.
    let parent_fields = decls.all.iter().filter_map(|decl| decl.forward_to);
    parent_fields.for_each(|name| analysis.record_send(Selector::Get(name)));
    analysis.trace_function(program.main, None, 0);
    analysis.initialised_fields
}

impl GlobalInitAnalysis<'_> {
    /// Traces function `id`. If `receiver` is set, the first parameter is its shared instance.
    fn trace_function(&mut self, id: FnId, receiver: Option<DeclId>, depth: usize) {
        if self.is_traced[id] || self.is_reachable[id] || depth > MAX_CALL_DEPTH {
            return self.mark_reachable(id);
        }
        self.is_traced[id] = true;
        let function = &self.program.functions[id];
        let last = BlockId::from(function.blocks.len() - 1);
        let mut shared_instances: HashMap<Value, DeclId> =
            function.params().first().copied().zip(receiver).into_iter().collect();
        for (block_id, block) in function.blocks.iter_enumerated() {
            let dominates_exit = function.cfg.dominates(block_id, last);
            for inst in &block.insts {
                if let (
                    Op::SharedInstance(decl)
                    | Op::CallSynthetic(SyntheticFunction::InitStatic(decl)),
                    Some(dst),
                ) = (inst.op, inst.dst)
                {
                    shared_instances.insert(dst, decl);
                }
                if dominates_exit && inst.on_error == OnError::Propagate {
                    self.trace_inst(
                        inst,
                        inst.args.first().and_then(|first| shared_instances.get(first)).copied(),
                        depth,
                    );
                } else {
                    self.record_possible_effects(inst);
                }
            }
            if matches!(block.term, Term::Return(_)) && block_id != last {
                return self.mark_reachable(id);
            }
        }
    }

    fn trace_inst(&mut self, inst: &Inst, receiver: Option<DeclId>, depth: usize) {
        let decls = &self.program.decls;
        match (inst.op, receiver) {
            (Op::Send(Selector::Set(name)), Some(decl)) => {
                if let Some(index) =
                    decls.find_field_index(decl, name).filter(|_| !self.may_have_been_read(name))
                {
                    self.initialised_fields.push((decl, index));
                }
            }
            (Op::Send(Selector::Method(name, arity)), Some(decl))
                if name != decls.names.fini
                    && let Some(method) = decls.find_method(decl, name, arity) =>
            {
                self.trace_function(method, receiver, depth + 1);
            }
            (Op::Call(callee), _) => self.trace_function(callee, receiver, depth + 1),
            (Op::CallSynthetic(SyntheticFunction::InitStatic(decl)), _)
                if let Some(setup) = decls[decl].setup =>
            {
                self.drain_worklist();
                self.trace_function(setup, Some(decl), depth + 1);
            }
            _ => self.record_possible_effects(inst),
        }
    }

    fn may_have_been_read(&mut self, name: Name) -> bool {
        self.drain_worklist();
        // `fini()`, `copy` and `inspect` read every field.
        self.read_names.contains(&name)
            || self.read_names.contains(&self.program.decls.names.fini)
            || self.sent_selectors.contains(&Selector::ShallowCopy)
            || self.sent_selectors.contains(&Selector::ListFields)
    }

    fn drain_worklist(&mut self) {
        while let Some(id) = self.worklist.pop() {
            let blocks = &self.program.functions[id].blocks;
            blocks
                .iter()
                .flat_map(|block| &block.insts)
                .for_each(|inst| self.record_possible_effects(inst));
        }
    }

    fn mark_reachable(&mut self, id: FnId) {
        if !std::mem::replace(&mut self.is_reachable[id], true) {
            self.worklist.push(id);
        }
    }

    fn record_possible_effects(&mut self, inst: &Inst) {
        let decls = &self.program.decls;
        match inst.op {
            Op::Send(selector) | Op::SendUnitSubstring(selector) => self.record_send(selector),
            Op::Call(callee) => self.mark_reachable(callee),
            // These global functions of the prelude show a value.
            Op::CallSynthetic(SyntheticFunction::PreludeEntry(set))
                if matches!(
                    self.program.overload_sets[set].most_general(),
                    Builtin::Inspect | Builtin::AssertEqual | Builtin::AssertRaises
                ) =>
            {
                self.sent_selectors.insert(Selector::ListFields);
            }
            Op::CallSynthetic(SyntheticFunction::InitStatic(decl))
                if let Some(setup) = decls[decl].setup =>
            {
                self.mark_reachable(setup)
            }
            Op::New(decl) | Op::SharedInstance(decl)
                if let DeclKind::Closure { function, .. } = decls[decl].kind =>
            {
                self.mark_reachable(function);
            }
            _ => {}
        }
    }

    fn record_send(&mut self, selector: Selector) {
        let (name, arity) = match selector {
            Selector::Method(name, arity) => (name, Some(arity)),
            Selector::Get(name) => (name, None),
            Selector::ShallowCopy => {
                self.sent_selectors.insert(selector);
                return;
            }
            _ => return,
        };
        if !self.sent_selectors.insert(selector) {
            return;
        }
        // A method call may also read a field or property and call the closure in it.
        self.read_names.insert(name);
        let decls = &self.program.decls;
        for &decl in decls.classes_with_name(name) {
            let method = arity.and_then(|arity| decls.find_method(decl, name, arity));
            method
                .into_iter()
                .chain(decls.find_getter(decl, name))
                .for_each(|member| self.mark_reachable(member));
        }
    }
}
