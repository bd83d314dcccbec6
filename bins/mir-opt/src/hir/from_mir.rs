//! Translates verified MIR to HIR.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use mir_schema::mir::{self, BinOp, Callee, Const, Module, Terminator, TypeOp, ValueId};
use mir_schema::{Name, Verified};
use ny_lir::cfg::{Block, BlockId, Blocks, OnError, SourceLocId, Term, Value, Values};
use ny_lir::id::{IdVec, filled_table};
use ny_semantics::ErrorKind;
use nyrt::builtins::{Builtin, find_extern_method};
use nyrt::layout::ClassId;
use nyrt::prefetch::prefetch_slice;
use smallvec::SmallVec;

use super::checks::{CheckedType, CheckedTypeId};
use super::static_init::StaticInitPlan;
use super::synthetic::declare_pointer_record;
use super::{
    Check, DeclId, Decls, FnId, Function, Inst, Op, OverloadSets, Program, Selector,
    SyntheticFunction, global_init_analysis, prelude,
};
use crate::program_tables::{ProgramTables, TrapReason};

/// Maps the names in the module to their definitions.
#[derive(Default)]
struct SymbolTable {
    /// The id and parameter count of each function.
    functions: HashMap<Name, (FnId, usize)>,
    boxes: HashMap<Name, DeclId>,
    variants: HashMap<(Name, Name), DeclId>,
    tables: HashMap<Name, DeclId>,
    checked_types: HashMap<Name, CheckedTypeId>,
    plugins: HashMap<Name, u32>,
    c_functions: HashMap<Name, u32>,
    /// `Some` if the module has C functions.
    pointer_record: Option<DeclId>,
    closures: HashMap<FnId, DeclId>,
    static_init_plan: StaticInitPlan,
}

/// Translates `verified` to HIR. Also returns the module, with its functions removed.
pub fn build_program(verified: Verified, tables: &mut ProgramTables) -> (Program, Module) {
    let value_counts: Vec<usize> =
        (0..verified.functions.len()).map(|index| verified.value_count(index)).collect();
    let mut module = verified.into_module();
    let mut symbols = SymbolTable::default();
    for (index, function) in module.functions.iter().enumerate() {
        symbols.functions.insert(function.name, (index.into(), function.params.len()));
    }
    let mut program = Program {
        interner: module.interner.clone(),
        functions: IdVec::with_capacity(module.functions.len()),
        decls: declare_classes(&module, &mut symbols),
        overload_sets: OverloadSets::default(),
        main: symbols.functions[&module.entry].0,
        plugin_methods: Vec::new(),
        void_functions: HashSet::default(),
        resident_classes: None,
        option_variants: None,
        synthetic_functions: HashMap::default(),
        init_summaries: HashMap::default(),
    };
    // Each MIR function is dropped once it is translated, which lowers peak memory use.
    for (source, value_count) in std::mem::take(&mut module.functions).into_iter().zip(value_counts)
    {
        let mut translator = Translator::new(&mut program, &mut symbols, &source, value_count);
        translator.is_entry = source.name == module.entry;
        let function = translator.translate_function(tables);
        let id = program.functions.push_and_get_key(Arc::new(function));
        if !source
            .blocks
            .iter()
            .any(|block| matches!(block.terminator, Terminator::Ret { value: Some(_) }))
        {
            program.void_functions.insert(id);
        }
    }
    program.define_c_functions(&module.c_functions, symbols.pointer_record, tables);
    for table in &module.static_data_plans {
        program.define_table(symbols.tables[&table.symbol], &table.values);
    }
    for (decl, index) in global_init_analysis::find_fields_initialised_before_use(&program) {
        program.decls.all[decl].nullable_static_fields.remove(index);
    }
    (program, module)
}

/// Translates the prelude's function `name`, which refers to no declaration and has no source
/// positions.
pub(super) fn translate_prelude_function(program: &mut Program, name: &'static str) -> Function {
    let module = prelude::read_definition(program, name);
    let (index, mut symbols) = (module.functions.len() - 1, SymbolTable::default());
    let mut translator =
        Translator::new(program, &mut symbols, &module.functions[index], module.value_count(index));
    translator.is_in_prelude = true;
    let function = translator.translate_function(&mut ProgramTables::new(&module));
    let synthetic = Some(SyntheticFunction::Prelude(name));
    Function { name: format!("<{name}>").into(), synthetic, ..function }
}

fn declare_classes(module: &Module, symbols: &mut SymbolTable) -> Decls {
    let mut decls = Decls::new(&module.interner);
    let find = |name| symbols.functions[&name];
    symbols.static_init_plan =
        StaticInitPlan::new(module, &|name| find(name).0.index(), &decls.names.to_string_methods);
    for (index, plugin) in module.plugin_boxes.iter().enumerate() {
        decls.add_plugin(plugin.name, index);
        symbols.plugins.insert(plugin.name, index as u32);
    }
    symbols.c_functions = module.c_functions.iter().map(|it| it.name).zip(0..).collect();
    if !module.c_functions.is_empty() {
        symbols.pointer_record = Some(declare_pointer_record(&mut decls, &module.interner));
    }
    for (index, source) in module.type_decls.iter().enumerate() {
        symbols.checked_types.insert(source.name, index.into());
    }
    for source in &module.user_box_decls {
        let id = decls.add_box(source, &symbols.checked_types, &module.interner, &find);
        symbols.boxes.insert(source.name, id);
    }
    for source in &module.enum_decls {
        let first = decls.add_enum(source, &module.interner, &find);
        for (id, variant) in (first.0..).zip(&source.variants) {
            symbols.variants.insert((source.name, variant.name), DeclId(id));
        }
    }
    for source in &module.type_decls {
        let checked_type = CheckedType::new(source, &decls, &module.interner);
        decls.checked_types.push(checked_type);
    }
    for table in &module.static_data_plans {
        symbols.tables.insert(table.symbol, decls.add_table(table.symbol));
    }
    decls
}

struct Translator<'a> {
    program: &'a mut Program,
    symbols: &'a mut SymbolTable,
    source: &'a mir::Function,
    is_entry: bool,
    is_in_prelude: bool,
    constants: IdVec<Value, Option<Const>>,
    /// Maps each copy to its source, and every other value to itself.
    canonical_values: IdVec<Value, Value>,
    /// The base and the offset of each value that equals another value plus a constant.
    constant_offsets: IdVec<Value, Option<(Value, i64)>>,
    /// The receiver, name and result of each field read since the last possible side effect.
    recent_reads: SmallVec<(Value, Name, Value), 4>,
    /// The static boxes that the entry function has referenced so far.
    initialised_statics: HashSet<DeclId>,
    /// The instructions to emit before the one that `translate_op` returns.
    prefix_insts: Vec<(Op, Value, Values)>,
}

/// An operation with its result and operands.
type TranslatedInst = (Op, Option<ValueId>, Values);

impl<'a> Translator<'a> {
    fn new(
        program: &'a mut Program,
        symbols: &'a mut SymbolTable,
        source: &'a mir::Function,
        value_count: usize,
    ) -> Self {
        Self {
            program,
            symbols,
            source,
            is_entry: false,
            is_in_prelude: false,
            constants: filled_table(value_count, None),
            canonical_values: (0..value_count).map(Value::from).collect(),
            constant_offsets: filled_table(value_count, None),
            recent_reads: SmallVec::new(),
            initialised_statics: HashSet::default(),
            prefix_insts: Vec::new(),
        }
    }

    fn translate_function(mut self, tables: &mut ProgramTables) -> Function {
        let source = self.source;
        prefetch_slice(&source.blocks);
        for block in &source.blocks {
            prefetch_slice(&block.phis);
            prefetch_slice(&block.instructions);
        }
        let name: Arc<str> =
            self.program.interner.resolve(source.display_name.unwrap_or(source.name)).into();
        let name_index = tables.register_function_name(&name);
        let mut blocks: Blocks<Op> = IdVec::with_capacity(source.blocks.len() * 3 / 2);
        for block in &source.blocks {
            let mut insts = Vec::with_capacity(block.instructions.len() * 3 / 4);
            self.recent_reads.clear();
            for inst in &block.instructions {
                self.track_field_read(&inst.op);
                let translated = match inst.op {
                    mir::Op::TaskStart { dst, function, ref captures } => {
                        let frame_name =
                            tables.register_function_name(&format!("<task started in {name}>"));
                        Some(self.translate_task_start(
                            dst,
                            function,
                            captures,
                            tables.add_location(frame_name, inst.pos),
                        ))
                    }
                    _ => self.translate_op(&inst.op),
                };
                let Some((op, dst, args)) = translated else { continue };
                let location = tables.add_location(name_index, inst.pos);
                for (op, dst, args) in self.prefix_insts.drain(..) {
                    insts.push(Inst {
                        op,
                        dst: Some(dst),
                        args,
                        source_loc: location,
                        on_error: OnError::Propagate,
                    });
                }
                let on_error =
                    inst.on_error.map_or(OnError::Propagate, |to| OnError::Goto(BlockId(to.0)));
                insts.push(Inst {
                    op,
                    dst: dst.map(|dst| Value(dst.0)),
                    args,
                    source_loc: location,
                    on_error,
                });
            }
            let term = self.translate_terminator(block);
            blocks.push(Block {
                params: block.phis.iter().map(|phi| Value(phi.dst.0)).collect(),
                insts,
                term,
            });
        }
        blocks[BlockId::ENTRY].params =
            source.captures.iter().chain(&source.params).map(|p| Value(p.0)).collect();
        self.convert_phis_to_block_args(&mut blocks);
        self.guard_unreachable_terminators(&mut blocks);
        Function::new(
            name,
            tables.add_location(name_index, source.pos),
            blocks,
            self.constants,
            None,
        )
    }

    fn translate_terminator(&mut self, block: &mir::Block) -> Term {
        match block.terminator {
            Terminator::Jump { target } => Term::jump(BlockId(target.0)),
            Terminator::Branch { then, otherwise, .. } if then == otherwise => {
                Term::jump(BlockId(then.0))
            }
            Terminator::Branch { cond, then, otherwise } => Term::Branch {
                cond: self.resolve_value(cond),
                then: BlockId(then.0),
                otherwise: BlockId(otherwise.0),
            },
            Terminator::Ret { value: Some(value) } => Term::Return(Some(self.resolve_value(value))),
            Terminator::Ret { value: None } => Term::Return(Some(self.add_constant(Const::Null))),
            Terminator::Unreachable => Term::Unreachable,
        }
    }

    /// Makes each `unreachable` terminator raise, because the input's claim is not trusted.
    fn guard_unreachable_terminators(&mut self, blocks: &mut Blocks<Op>) {
        for block in &self.source.blocks {
            let last = block.instructions.last().map(|inst| &inst.op);
            let ends_with_raise = matches!(
                last,
                Some(
                    mir::Op::Throw { .. }
                        | mir::Op::Raise { .. }
                        | mir::Op::Rethrow { .. }
                        | mir::Op::ScopeExit { error: Some(_) }
                )
            );
            if block.terminator == Terminator::Unreachable && !ends_with_raise {
                let message = self.program.interner.intern("reached an `unreachable`");
                let (op, _, args) = self.build_trap(ErrorKind::StateError, message);
                let raise = Inst {
                    op,
                    dst: None,
                    args,
                    source_loc: SourceLocId::NONE,
                    on_error: OnError::Propagate,
                };
                let trap_block =
                    blocks.push_and_get_key(Block { insts: vec![raise], ..Block::default() });
                blocks[BlockId(block.id.0)].term = Term::jump(trap_block);
            }
        }
    }

    /// Converts phi inputs to jump arguments, and splits each such edge that is not a jump.
    fn convert_phis_to_block_args(&mut self, blocks: &mut Blocks<Op>) {
        let mut edge_blocks: HashMap<mir::BlockId, BlockId> = HashMap::default();
        for block in &self.source.blocks {
            let target = BlockId(block.id.0);
            if !edge_blocks.is_empty() {
                edge_blocks = HashMap::default();
            }
            for &(value, pred) in block.phis.iter().flat_map(|phi| &phi.incoming) {
                let mut from = BlockId(pred.0);
                if !matches!(blocks[from].term, Term::Jump { target: to, .. } if to == target) {
                    from = *edge_blocks.entry(pred).or_insert_with(|| {
                        let edge_block = blocks.push_and_get_key(Block {
                            term: Term::jump(target),
                            ..Block::default()
                        });
                        blocks[from].for_each_successor_mut(|to| {
                            *to = if *to == target { edge_block } else { *to }
                        });
                        edge_block
                    });
                }
                if let Term::Jump { args, .. } = &mut blocks[from].term {
                    args.push(self.resolve_value(value));
                }
            }
        }
    }

    fn resolve_value(&self, id: ValueId) -> Value {
        self.canonical_values[Value(id.0)]
    }

    fn resolve_values<'v>(&self, ids: impl IntoIterator<Item = &'v ValueId>) -> Values {
        ids.into_iter().map(|&id| self.resolve_value(id)).collect()
    }

    fn add_constant(&mut self, constant: Const) -> Value {
        self.constants.push_and_get_key(Some(constant))
    }

    fn register_builtin_name(&mut self, name: Name) {
        self.program.overload_sets.register_name(name, &self.program.interner);
    }

    fn build_method_selector(&mut self, name: Name, arity: usize) -> Selector {
        self.register_builtin_name(name);
        Selector::Method(name, arity as u32)
    }

    fn build_send(&self, selector: Selector, dst: ValueId, args: &[ValueId]) -> TranslatedInst {
        (Op::Send(selector), Some(dst), self.resolve_values(args))
    }

    fn build_builtin_call(
        &mut self,
        builtin: Builtin,
        name: &'static str,
        dst: Option<ValueId>,
        args: &[ValueId],
    ) -> TranslatedInst {
        (
            Op::Builtin(self.program.overload_sets.intern_singleton(builtin, name)),
            dst,
            self.resolve_values(args),
        )
    }

    fn build_trap(&mut self, kind: ErrorKind, message: Name) -> TranslatedInst {
        (
            Op::Fail(TrapReason::Message(kind, message)),
            None,
            [self.add_constant(Const::Null)].into(),
        )
    }

    /// Builds the trap for a call of `name`, which is not a known `kind` with that `arity`.
    fn build_name_error(
        &mut self,
        dst: Option<ValueId>,
        kind: &str,
        name: Name,
        arity: usize,
    ) -> TranslatedInst {
        let name = self.program.interner.resolve(name);
        let plural = if arity == 1 { "" } else { "s" };
        let message = format!("there is no {kind} `{name}` that takes {arity} argument{plural}");
        let message = self.program.interner.intern(&message);
        let (op, _, args) = self.build_trap(ErrorKind::NameError, message);
        (op, dst, args)
    }

    /// Returns `None` if `op` needs no instruction.
    fn translate_op(&mut self, op: &mir::Op) -> Option<TranslatedInst> {
        use mir::Op as Mir;
        if self.is_in_prelude
            && let Some((op, dst, args)) = prelude::resolve_operation(self.program, self.source, op)
        {
            return Some((op, dst, self.resolve_values(&args)));
        }
        Some(match *op {
            Mir::Const { dst, value } => {
                self.constants[Value(dst.0)] = Some(value);
                return None;
            }
            Mir::Copy { dst, src } => {
                self.canonical_values[Value(dst.0)] = self.resolve_value(src);
                return None;
            }
            Mir::Unop { dst, operation, src } => {
                (Op::Unary(operation), Some(dst), self.resolve_values(&[src]))
            }
            Mir::Binop { dst, operation, lhs, rhs, .. } => {
                let args = self.resolve_values(&[lhs, rhs]);
                self.constant_offsets[Value(dst.0)] =
                    self.compute_constant_offset(operation, args[0], args[1]);
                (Op::Binary(operation), Some(dst), args)
            }
            Mir::Compare { dst, operation, lhs, rhs, .. } => {
                (Op::Compare(operation), Some(dst), self.resolve_values(&[lhs, rhs]))
            }
            Mir::Select { dst, cond, then_val, else_val } => (
                Op::CallSynthetic(SyntheticFunction::Select),
                Some(dst),
                self.resolve_values(&[cond, then_val, else_val]),
            ),
            Mir::Typeop { dst, operation: TypeOp::Check, src, target_type } => {
                self.build_send(Selector::Is(target_type), dst, &[src])
            }
            Mir::Typeop { dst, operation: TypeOp::Cast, src, target_type } => {
                self.build_send(Selector::As(target_type), dst, &[src])
            }
            Mir::AssertType { value, expected, subject } => {
                let check = Check { expected: self.symbols.checked_types[&expected], subject };
                (Op::Check(check), None, self.resolve_values(&[value]))
            }
            Mir::Call { dst, callee: Callee::Global { name }, ref args, .. } => {
                (Op::Call(self.symbols.functions[&name].0), dst, self.resolve_values(args))
            }
            Mir::Call { dst, callee: Callee::Value { value }, ref args, .. } => (
                Op::Send(Selector::Invoke(args.len() as u32)),
                dst,
                self.resolve_values([&value].into_iter().chain(args)),
            ),
            Mir::Boxcall { dst, receiver, method, ref args, .. } => {
                let selector = self.build_method_selector(method, args.len());
                let args = self.resolve_values([&receiver].into_iter().chain(args));
                let is_unit_substring = method == self.program.decls.names.substring
                    && matches!(args[..], [_, start, end] if self.is_unit_range(start, end));
                (
                    if is_unit_substring {
                        Op::SendUnitSubstring(selector)
                    } else {
                        Op::Send(selector)
                    },
                    dst,
                    args,
                )
            }
            Mir::Externcall { dst, func, ref args, .. }
                if let Some(&index) = self.symbols.c_functions.get(&func) =>
            {
                (Op::CallSynthetic(SyntheticFunction::CallC(index)), dst, self.resolve_values(args))
            }
            Mir::Externcall { dst, func, ref args, .. }
                if let (Some(method), Some(arity)) = (
                    find_extern_method(self.program.interner.resolve(func)),
                    args.len().checked_sub(1),
                ) =>
            {
                let method = self.program.interner.intern(method);
                (
                    Op::Send(self.build_method_selector(method, arity)),
                    dst,
                    self.resolve_values(args),
                )
            }
            Mir::Externcall { dst, func, ref args, .. } => {
                self.register_builtin_name(func);
                match self.program.overload_sets.find_global(func, args.len()) {
                    Some(set) if self.program.overload_sets[set].is_in_prelude() => {
                        let entry = SyntheticFunction::PreludeEntry(set);
                        (Op::CallSynthetic(entry), dst, self.resolve_values(args))
                    }
                    Some(set) => (Op::Builtin(set), dst, self.resolve_values(args)),
                    None => self.build_name_error(dst, "function", func, args.len()),
                }
            }
            Mir::Newbox { dst, box_type, ref args } => self.translate_new_box(dst, box_type, args),
            Mir::StaticGet { dst, box_type } => {
                (self.translate_static_get(box_type), Some(dst), Values::new())
            }
            Mir::FieldGet { dst, receiver, field } => {
                self.register_builtin_name(field);
                self.build_send(Selector::Get(field), dst, &[receiver])
            }
            Mir::FieldSet { receiver, field, value } => {
                self.program.decls.written_field_names.insert(field);
                (Op::Send(Selector::Set(field)), None, self.resolve_values(&[receiver, value]))
            }
            Mir::RecordMake { dst, box_type, ref args } => {
                (Op::NewRecord(self.symbols.boxes[&box_type]), Some(dst), self.resolve_values(args))
            }
            Mir::ShallowCopy { dst, src } => self.build_send(Selector::ShallowCopy, dst, &[src]),
            Mir::RecordWith { dst, src, field, value } => {
                self.build_send(Selector::With(field), dst, &[src, value])
            }
            Mir::VariantMake { dst, enum_name, variant, ref args } => {
                let decl = self.symbols.variants[&(enum_name, variant)];
                (
                    if args.is_empty() { Op::SharedInstance(decl) } else { Op::New(decl) },
                    Some(dst),
                    self.resolve_values(args),
                )
            }
            Mir::VariantTest { dst, value, enum_name, variant } => self.build_send(
                Selector::IsDecl(self.symbols.variants[&(enum_name, variant)]),
                dst,
                &[value],
            ),
            Mir::VariantTag { dst, value, enum_name } => {
                self.build_send(Selector::Tag(enum_name), dst, &[value])
            }
            Mir::VariantProject { dst, value, enum_name, variant, index } => self.build_send(
                Selector::Project(self.symbols.variants[&(enum_name, variant)], index),
                dst,
                &[value],
            ),
            Mir::Closure { dst, function, ref captures } => {
                let (function, arity) = self.symbols.functions[&function];
                let decl = self.symbols.closures.entry(function);
                let decl = decl.or_insert_with(|| {
                    self.program.decls.add_closure(
                        function,
                        captures.len(),
                        arity as u32,
                        false,
                        &self.program.interner,
                    )
                });
                (
                    if captures.is_empty() { Op::SharedInstance(*decl) } else { Op::New(*decl) },
                    Some(dst),
                    self.resolve_values(captures),
                )
            }
            Mir::WeakNew { dst, box_val } => {
                self.build_builtin_call(Builtin::WeakNew, "weak", Some(dst), &[box_val])
            }
            Mir::WeakLoad { dst, weak_ref } => {
                self.build_builtin_call(Builtin::WeakLoad, "weak_to_strong", Some(dst), &[weak_ref])
            }
            Mir::FutureNew { dst, value } => {
                self.build_builtin_call(Builtin::FutureNew, "nowait", Some(dst), &[value])
            }
            Mir::Await { dst, future } => {
                self.build_builtin_call(Builtin::Await, "await", Some(dst), &[future])
            }
            Mir::TaskStart { .. } => unreachable!("`translate_function` handles it"),
            Mir::ScopeEnter => {
                self.build_builtin_call(Builtin::ScopeEnter, "scope_enter", None, &[])
            }
            Mir::ScopeExit { error } => {
                let builtin =
                    if error.is_some() { Builtin::ScopeAbort } else { Builtin::ScopeExit };
                self.build_builtin_call(builtin, "scope_exit", None, error.as_slice())
            }
            Mir::StaticDataLoad { dst, symbol, index } => {
                let [instance, table] = [(); 2].map(|()| self.constants.push_and_get_key(None));
                self.prefix_insts.push((
                    Op::CallSynthetic(SyntheticFunction::InitStatic(self.symbols.tables[&symbol])),
                    instance,
                    Values::new(),
                ));
                let slot = Selector::LoadSlot(self.program.decls.names.table);
                self.prefix_insts.push((Op::Send(slot), table, [instance].into()));
                let mut inst =
                    self.build_builtin_call(Builtin::TableGet, "get", Some(dst), &[index]);
                inst.2.insert(0, table);
                inst
            }
            Mir::Keepalive { ref values } => (Op::KeepAlive, None, self.resolve_values(values)),
            Mir::Throw { value } => {
                self.build_builtin_call(Builtin::Throw, "throw", None, &[value])
            }
            Mir::Raise { kind, message } => self.build_trap(
                ErrorKind::from_name(self.program.interner.resolve(kind))
                    .unwrap_or(ErrorKind::Panic),
                message,
            ),
            Mir::Catch { dst } => self.build_builtin_call(Builtin::Catch, "catch", Some(dst), &[]),
            Mir::CaughtValue { dst, error } => {
                self.build_builtin_call(Builtin::CaughtValue, "caught_value", Some(dst), &[error])
            }
            Mir::Rethrow { error } => {
                self.build_builtin_call(Builtin::Rethrow, "rethrow", None, &[error])
            }
        })
    }

    /// The body holds its own future, so that each task's result keeps its type although the runtime
    /// calls all of them through one hook. `location` is the frame that a later error gets.
    fn translate_task_start(
        &mut self,
        dst: ValueId,
        function: Name,
        captures: &[ValueId],
        location: SourceLocId,
    ) -> TranslatedInst {
        let (function, _) = self.symbols.functions[&function];
        let decl = self.program.decls.add_closure(
            function,
            captures.len() + 1,
            1,
            true,
            &self.program.interner,
        );
        let (future, body) = (Value(dst.0), self.constants.push_and_get_key(None));
        let (new_future, ..) = self.build_builtin_call(Builtin::TaskNewFuture, "nowait", None, &[]);
        let fields = self.resolve_values(captures.iter().chain([&dst]));
        self.prefix_insts
            .extend([(new_future, future, Values::new()), (Op::New(decl), body, fields)]);
        let start = Op::CallSynthetic(SyntheticFunction::StartTask(decl));
        let location = self.add_constant(Const::Int(location.0.into()));
        (start, None, [future, body, location].into_iter().collect())
    }

    fn translate_new_box(&mut self, dst: ValueId, name: Name, args: &[ValueId]) -> TranslatedInst {
        if let Some(&decl) = self.symbols.boxes.get(&name) {
            return (Op::New(decl), Some(dst), Values::new());
        }
        let Program { decls, interner, option_variants, .. } = self.program;
        if Some(interner.resolve(name)) == ClassId::CHANNEL.builtin_name() {
            option_variants.get_or_insert_with(|| prelude::find_option_variants(decls, interner));
        }
        self.register_builtin_name(name);
        let plugin = self.symbols.plugins.get(&name).map(|&index| {
            Op::CallSynthetic(SyntheticFunction::PluginBirth(index, args.len() as u32))
        });
        match plugin.or_else(|| {
            self.program.overload_sets.find_constructor(name, args.len()).map(Op::Builtin)
        }) {
            Some(op) => (op, Some(dst), self.resolve_values(args)),
            None => self.build_name_error(Some(dst), "box", name, args.len()),
        }
    }

    fn translate_static_get(&mut self, name: Name) -> Op {
        let decl = self.symbols.boxes[&name];
        let needs_check = self.program.decls[decl].setup.is_some()
            && ((self.is_entry && self.initialised_statics.insert(decl))
                || self.symbols.static_init_plan.needs_init_check(self.source.name, name));
        if needs_check {
            Op::CallSynthetic(SyntheticFunction::InitStatic(decl))
        } else {
            Op::SharedInstance(decl)
        }
    }

    /// Records repeated reads of a field, so that both indices in `substring(me.at, me.at + 1)`
    /// have the same base value.
    fn track_field_read(&mut self, op: &mir::Op) {
        match *op {
            mir::Op::FieldGet { dst, receiver, field }
                if !self.program.decls.is_property(field) =>
            {
                let (receiver, dst) = (self.resolve_value(receiver), Value(dst.0));
                match self
                    .recent_reads
                    .iter()
                    .rev()
                    .take(4)
                    .find(|read| (read.0, read.1) == (receiver, field))
                {
                    Some(&(.., earlier)) => self.constant_offsets[dst] = Some((earlier, 0)),
                    None => self.recent_reads.push((receiver, field, dst)),
                }
            }
            mir::Op::Const { .. } | mir::Op::Copy { .. } | mir::Op::AssertType { .. } => {}
            mir::Op::Binop { rhs, .. }
                if matches!(self.constants[self.resolve_value(rhs)], Some(Const::Int(_))) => {}
            _ => self.recent_reads.clear(),
        }
    }

    fn compute_constant_offset(
        &self,
        operation: BinOp,
        lhs: Value,
        rhs: Value,
    ) -> Option<(Value, i64)> {
        let (base, offset) = match (operation, self.constants[lhs], self.constants[rhs]) {
            (BinOp::Add, _, Some(Const::Int(constant))) => (lhs, constant),
            (BinOp::Add, Some(Const::Int(constant)), _) => (rhs, constant),
            (BinOp::Sub, _, Some(Const::Int(constant))) => (lhs, constant.wrapping_neg()),
            _ => return None,
        };
        let (base, earlier) = self.constant_offsets[base].unwrap_or((base, 0));
        Some((base, earlier.wrapping_add(offset)))
    }

    /// Returns `true` if `end` equals `start + 1` whenever both are Integers.
    fn is_unit_range(&self, start: Value, end: Value) -> bool {
        let decompose = |value: Value| match (self.constants[value], self.constant_offsets[value]) {
            (Some(Const::Int(constant)), _) => (None, constant),
            (_, Some((base, offset))) => (Some(base), offset),
            _ => (Some(value), 0),
        };
        let ((start_base, start), (end_base, end)) = (decompose(start), decompose(end));
        start_base == end_base && start.wrapping_add(1) == end
    }
}
