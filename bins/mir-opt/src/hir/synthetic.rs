//! Synthetic functions, which implement the language operations that need several instructions.
//!
//! They have no source locations, so they never appear in a stack trace. They are inferred,
//! specialized and inlined like any other function.

mod c_function;
mod copy;
mod fini;
mod list_fields;
mod prelude_entry;

use std::sync::Arc;

use mir_schema::Name;
use mir_schema::mir::{CompareOp, Const, UnOp};
use ny_lir::cfg::{Block, BlockId, Blocks, OnError, SourceLocId, Term, Value, Values};
use ny_lir::id::IdVec;
use ny_semantics::IntegerRange;
use nyrt::builtins::Builtin;
use nyrt::layout::ClassId;

pub(super) use self::c_function::declare_pointer_record;
use super::decls::FieldConstraint;
use super::from_mir::translate_prelude_function;
use super::{
    Check, DeclId, DeclKind, FiniMode, FnId, Function, Inst, Op, OverloadSetId, Program, Selector,
};
use crate::program_tables::TrapReason;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SyntheticFunction {
    /// Calls the entry function and returns the exit status.
    Start,
    /// Performs one `Send` for all the call sites whose receivers have too many classes.
    Dispatch(Selector),
    /// Performs one `Send` on behalf of the runtime.
    RuntimeCallback(Selector),
    Select,
    /// Returns the shared instance, after initialising it on first use.
    InitStatic(DeclId),
    /// Initialises the shared instance that holds a constant table.
    InitTable(DeclId),
    /// Calls a closure's function.
    InvokeClosure(DeclId),
    /// Starts a task whose body is this closure.
    StartTask(DeclId),
    /// Calls the closure in a field.
    CallField {
        name: Name,
        arity: u32,
        declared: bool,
    },
    ForwardToParent {
        field: Name,
        /// The box may have a field or a property with the method's name.
        may_have_field: bool,
        name: Name,
        arity: u32,
    },
    GetKey(Name),
    SetKey(Name),
    GetUndeclared(Name),
    SetUndeclared(Name),
    StoreWeak(Name, Option<Check>),
    StoreInRange(DeclId, u32),
    With(DeclId, u32),
    CopyBox(DeclId),
    /// Copies an array or a map.
    CopyContainer(ClassId),
    ListFields(DeclId),
    ErrorIs(Name),
    ErrorAs(Name),
    Fini(DeclId, FiniMode),
    PluginBirth(u32, u32),
    PluginCall(Name, u32),
    /// Checks the arguments of the module's C function with this index, and calls it.
    CallC(u32),
    /// Calls `BufferBox.readPointer`, which is this set, and converts the address to a pointer.
    ReadPointer(OverloadSetId),
    /// Checks the arguments of a built-in that the prelude implements, and calls it.
    PreludeEntry(OverloadSetId),
    /// The prelude's function with this name.
    Prelude(&'static str),
}

/// A function to call. A synthetic function is defined only once inference reaches a call of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallTarget {
    Function(FnId),
    Synthetic(SyntheticFunction),
}

impl Program {
    pub fn get_or_define_synthetic(&mut self, synthetic: SyntheticFunction) -> FnId {
        if let Some(&existing) = self.synthetic_functions.get(&synthetic) {
            return existing;
        }
        if let SyntheticFunction::Prelude(name) = synthetic {
            let function = translate_prelude_function(self, name);
            return self.register_synthetic(synthetic, function);
        }
        self.define_synthetic(synthetic, |body| body.emit_body(synthetic))
    }

    /// Returns the function of `callee`, which must already be defined if it is synthetic.
    pub fn get_callee_id(&self, callee: CallTarget) -> FnId {
        match callee {
            CallTarget::Function(id) => id,
            CallTarget::Synthetic(synthetic) => self.synthetic_functions[&synthetic],
        }
    }

    pub(super) fn define_table(&mut self, decl: DeclId, values: &[i64]) {
        let function = self.define_synthetic(SyntheticFunction::InitTable(decl), |body| {
            let [instance] = body.declare_params();
            let array = body.emit_builtin(Builtin::ArrayNew, &[]);
            for &value in values {
                let value = body.add_constant(Const::Int(value));
                body.emit_builtin(Builtin::ArrayPush, &[array, value]);
            }
            body.emit_send(Selector::Set(body.program.decls.names.table), &[instance, array])
        });
        self.decls.all[decl].setup = Some(function);
    }

    fn define_synthetic(
        &mut self,
        synthetic: SyntheticFunction,
        emit_code: impl FnOnce(&mut BodyBuilder) -> Value,
    ) -> FnId {
        let blocks = vec![Block::default()].into();
        let mut body = BodyBuilder {
            program: self,
            blocks,
            constants: IdVec::new(),
            current_block: BlockId::ENTRY,
        };
        let result = emit_code(&mut body);
        body.terminate_block(Term::Return(Some(result)));
        let name = format!("<{}>", body.program.interner.format_debug(&synthetic)).into();
        let function =
            Function::new(name, SourceLocId::NONE, body.blocks, body.constants, Some(synthetic));
        self.register_synthetic(synthetic, function)
    }

    fn register_synthetic(&mut self, synthetic: SyntheticFunction, function: Function) -> FnId {
        let id = self.functions.push_and_get_key(Arc::new(function));
        self.synthetic_functions.insert(synthetic, id);
        id
    }
}

struct BodyBuilder<'a> {
    program: &'a mut Program,
    blocks: Blocks<Op>,
    constants: IdVec<Value, Option<Const>>,
    current_block: BlockId,
}

impl BodyBuilder<'_> {
    /// Emits the body of `synthetic`, and returns its result value.
    fn emit_body(&mut self, synthetic: SyntheticFunction) -> Value {
        match synthetic {
            SyntheticFunction::Start => {
                let result = self.emit_inst(Op::Call(self.program.main), &[]);
                self.emit_builtin(Builtin::ExitStatus, &[result])
            }
            SyntheticFunction::Dispatch(selector)
            | SyntheticFunction::RuntimeCallback(selector) => {
                let args = self.declare_param_list(selector.operand_count());
                self.emit_send(selector, &args)
            }
            SyntheticFunction::StartTask(_) => {
                let [future, closure, location] = self.declare_params();
                let may_wait = self.emit_builtin(Builtin::TaskMayWait, &[]);
                self.emit_if(may_wait, |body| {
                    let result =
                        body.emit_builtin(Builtin::TaskStart, &[future, closure, location]);
                    body.emit_return(result);
                });
                let null = self.add_constant(Const::Null);
                self.emit_send(Selector::Invoke(1), &[closure, null]);
                self.emit_builtin(Builtin::TaskMarkReady, &[future])
            }
            SyntheticFunction::Select => {
                let [cond, then, otherwise] = self.declare_params();
                self.emit_if(cond, |body| body.emit_return(then));
                otherwise
            }
            SyntheticFunction::InitStatic(decl) => self.emit_init_static(decl),
            SyntheticFunction::InitTable(_) => {
                unreachable!("`define_table` defines the initialiser of each table")
            }
            SyntheticFunction::CallC(_) | SyntheticFunction::ReadPointer(_) => {
                unreachable!("`define_c_functions` defines {synthetic:?}")
            }
            SyntheticFunction::InvokeClosure(decl) => self.emit_invoke_closure(decl),
            SyntheticFunction::CallField { name, arity, declared } => {
                self.emit_call_field(name, arity, declared)
            }
            SyntheticFunction::ForwardToParent { field, may_have_field, name, arity } => {
                self.emit_forward_to_parent(field, may_have_field, name, arity)
            }
            SyntheticFunction::GetKey(name) => {
                let [map] = self.declare_params();
                self.emit_keyed_builtin(Builtin::MapGet, map, name, &[])
            }
            SyntheticFunction::SetKey(name) => {
                let [map, value] = self.declare_params();
                self.emit_keyed_builtin(Builtin::MapSet, map, name, &[value])
            }
            SyntheticFunction::GetUndeclared(name) => {
                let [me] = self.declare_params();
                self.emit_type_check(Selector::IsBox, me, TrapReason::MissingField(name), me);
                let table = self.emit_side_table_load(me);
                self.emit_if_null(table, |body| body.emit_return(table));
                self.emit_keyed_builtin(Builtin::MapGet, table, name, &[])
            }
            SyntheticFunction::SetUndeclared(name) => self.emit_set_undeclared(name),
            SyntheticFunction::StoreWeak(name, check) => {
                let [me, value] = self.declare_params();
                for class in [ClassId::NULL, ClassId::WEAK] {
                    let is_stored_directly = self.emit_send(Selector::IsBuiltin(class), &[value]);
                    self.emit_if(is_stored_directly, |body| {
                        let stored = body.emit_send(Selector::StoreSlot(name), &[me, value]);
                        body.emit_return(stored);
                    });
                }
                self.emit_check(check, value);
                let weak = self.emit_builtin(Builtin::WeakNew, &[value]);
                self.emit_send(Selector::StoreSlot(name), &[me, weak])
            }
            SyntheticFunction::StoreInRange(decl, index) => self.emit_store_in_range(decl, index),
            SyntheticFunction::With(decl, index) => {
                let [record, value] = self.declare_params();
                self.emit_check(self.program.decls[decl].get_field_check(index as usize), value);
                let mut fields = self.emit_field_loads(decl, record);
                fields[index as usize] = value;
                self.emit_inst(Op::New(decl), &fields)
            }
            SyntheticFunction::CopyBox(decl) => self.emit_box_copy(decl),
            SyntheticFunction::CopyContainer(class) => {
                let [source] = self.declare_params();
                self.emit_container_copy(class, source)
            }
            SyntheticFunction::ListFields(decl) => self.emit_field_list(decl),
            SyntheticFunction::ErrorIs(name) => {
                let [error] = self.declare_params();
                self.emit_keyed_builtin(Builtin::Is, error, name, &[])
            }
            SyntheticFunction::ErrorAs(name) => {
                let [error] = self.declare_params();
                self.emit_keyed_builtin(Builtin::As, error, name, &[])
            }
            SyntheticFunction::Fini(decl, mode) => self.emit_fini(decl, mode),
            SyntheticFunction::PluginBirth(plugin, arity) => {
                let args = self.declare_param_list(arity as usize);
                self.emit_plugin_args(&args);
                let plugin = self.add_constant(Const::Int(plugin.into()));
                self.emit_builtin(Builtin::PluginBirth, &[plugin])
            }
            SyntheticFunction::PluginCall(name, arity) => self.emit_plugin_call(name, arity),
            SyntheticFunction::PreludeEntry(set) => self.emit_prelude_entry(set),
            SyntheticFunction::Prelude(_) => {
                unreachable!("a prelude function is translated from MIR")
            }
        }
    }

    fn emit_init_static(&mut self, decl: DeclId) -> Value {
        let flag_name = self.program.decls.names.init_started;
        let instance = self.emit_inst(Op::SharedInstance(decl), &[]);
        let flag = self.emit_send(Selector::LoadSlot(flag_name), &[instance]);
        self.emit_if_null(flag, |body| {
            body.emit_mark_initialised(instance);
            if let Some(setup) = body.program.decls[decl].setup {
                body.emit_inst(Op::Call(setup), &[instance]);
            }
        });
        instance
    }

    fn emit_mark_initialised(&mut self, instance: Value) {
        let is_started = self.add_constant(Const::Bool(true));
        self.emit_send(
            Selector::StoreSlot(self.program.decls.names.init_started),
            &[instance, is_started],
        );
    }

    fn emit_invoke_closure(&mut self, decl: DeclId) -> Value {
        let DeclKind::Closure { function, arity, is_task } = self.program.decls[decl].kind else {
            unreachable!("`InvokeClosure` requires a closure declaration");
        };
        let params = self.declare_param_list(1 + arity as usize);
        let mut args = self.emit_field_loads(decl, params[0]);
        let future = is_task.then(|| args.pop()).flatten();
        args.extend(params[1..].iter().filter(|_| !is_task));
        let mut result = self.emit_inst(Op::Call(function), &args);
        if let Some(future) = future {
            result = self.emit_builtin(Builtin::TaskSetResult, &[future, result]);
        }
        // A closure keeps its captures alive until it returns.
        self.emit_inst(Op::KeepAlive, &params[..1]);
        result
    }

    fn emit_call_field(&mut self, name: Name, arity: u32, declared: bool) -> Value {
        let mut args = self.declare_param_list(1 + arity as usize);
        let (me, reason) = (args[0], TrapReason::MissingMethod(name, arity));
        if !declared {
            self.emit_type_check(Selector::IsBox, me, reason, me);
        }
        args[0] = self.emit_send(Selector::Get(name), &[me]);
        self.emit_type_check(Selector::IsFunction, args[0], reason, me);
        self.emit_send(Selector::Invoke(arity), &args)
    }

    /// Forwards a call to the parent in `field`. Like any other method, a method of a built-in
    /// parent takes precedence over a closure stored in a field, unless it yields to fields.
    fn emit_forward_to_parent(
        &mut self,
        field: Name,
        may_have_field: bool,
        name: Name,
        arity: u32,
    ) -> Value {
        let args = self.declare_param_list(1 + arity as usize);
        let call = |body: &mut Self, receiver, selector| {
            body.emit_send(selector, &[&[receiver], &args[1..]].concat())
        };
        let parent = self.emit_send(Selector::Get(field), &args[..1]);
        if may_have_field {
            for &class in ClassId::BUILTIN {
                let sets = &self.program.overload_sets;
                let method = sets.find_method(class, name, arity as usize);
                if method.is_some_and(|set| !sets[set].yields_to_field()) {
                    let has_method = self.emit_send(Selector::IsBuiltin(class), &[parent]);
                    self.emit_if(has_method, |body| {
                        let result = call(body, parent, Selector::Method(name, arity));
                        body.emit_return(result);
                    });
                }
            }
            let field_value = self.emit_send(Selector::Get(name), &args[..1]);
            let is_function = self.emit_send(Selector::IsFunction, &[field_value]);
            self.emit_if(is_function, |body| {
                let result = call(body, field_value, Selector::Invoke(arity));
                body.emit_return(result);
            });
        }
        call(self, parent, Selector::Method(name, arity))
    }

    fn emit_set_undeclared(&mut self, name: Name) -> Value {
        let [me, value] = self.declare_params();
        self.emit_type_check(Selector::IsBox, me, TrapReason::MissingField(name), me);
        let table = self.emit_side_table_load(me);
        self.emit_if_null(table, |body| {
            let table = body.emit_builtin(Builtin::MapNew, &[]);
            body.emit_send(Selector::StoreSlot(body.program.decls.names.side_table), &[me, table]);
        });
        let table = self.emit_side_table_load(me);
        self.emit_keyed_builtin(Builtin::MapSet, table, name, &[value])
    }

    fn emit_store_in_range(&mut self, decl: DeclId, index: u32) -> Value {
        let (name, FieldConstraint::Range(IntegerRange { min, max })) =
            self.program.decls[decl].fields[index as usize]
        else {
            unreachable!("`StoreInRange` requires a field with a range constraint");
        };
        let [me, value] = self.declare_params();
        let [min, max, field] = [Const::Int(min), Const::Int(max), Const::String(name)]
            .map(|constant| self.add_constant(constant));
        let is_integer = self.emit_send(Selector::IsBuiltin(ClassId::INT), &[value]);
        self.emit_if(is_integer, |body| {
            let is_at_least_min = body.emit_inst(Op::Compare(CompareOp::Ge), &[value, min]);
            body.emit_if(is_at_least_min, |body| {
                let is_at_most_max = body.emit_inst(Op::Compare(CompareOp::Le), &[value, max]);
                body.emit_if(is_at_most_max, |body| {
                    let stored = body.emit_send(Selector::StoreSlot(name), &[me, value]);
                    body.emit_return(stored);
                });
            });
        });
        // The value is out of range, so this raises with the runtime's error message.
        self.emit_builtin(Builtin::CheckRange, &[value, min, max, field]);
        self.terminate_block(Term::Unreachable);
        value
    }

    fn emit_plugin_call(&mut self, name: Name, arity: u32) -> Value {
        let args = self.declare_param_list(1 + arity as usize);
        let methods = &mut self.program.plugin_methods;
        let index = methods.iter().position(|&existing| existing == name).unwrap_or_else(|| {
            methods.push(name);
            methods.len() - 1
        });
        let method = self.add_constant(Const::Int(index as i64));
        if let [me, arg] = args[..] {
            return self.emit_builtin(Builtin::PluginCallOne, &[me, method, arg]);
        }
        self.emit_plugin_args(&args[1..]);
        self.emit_builtin(Builtin::PluginCall, &[args[0], method])
    }

    fn emit_plugin_args(&mut self, args: &[Value]) {
        for &arg in args {
            self.emit_builtin(Builtin::PluginArg, &[arg]);
        }
    }

    fn emit_field_loads(&mut self, decl: DeclId, instance: Value) -> Values {
        let count = self.program.decls[decl].fields.len() as u32;
        (0..count)
            .map(|index| self.emit_send(Selector::Project(decl, index), &[instance]))
            .collect()
    }

    fn emit_side_table_load(&mut self, me: Value) -> Value {
        self.emit_send(Selector::LoadSlot(self.program.decls.names.side_table), &[me])
    }

    /// Calls `builtin` with `subject`, the string constant `key` and `extra_args`.
    fn emit_keyed_builtin(
        &mut self,
        builtin: Builtin,
        subject: Value,
        key: Name,
        extra_args: &[Value],
    ) -> Value {
        let key = self.add_constant(Const::String(key));
        self.emit_builtin(builtin, &[&[subject, key], extra_args].concat())
    }

    fn emit_check(&mut self, check: Option<Check>, value: Value) {
        if let Some(check) = check {
            self.emit_inst(Op::Check(check), &[value]);
        }
    }

    fn emit_type_check(
        &mut self,
        test: Selector,
        subject: Value,
        reason: TrapReason,
        operand: Value,
    ) {
        let is_match = self.emit_send(test, &[subject]);
        let is_failure = self.emit_inst(Op::Unary(UnOp::Not), &[is_match]);
        self.emit_if(is_failure, |body| {
            body.emit_inst(Op::Fail(reason), &[operand]);
        });
    }

    fn emit_if_null(&mut self, value: Value, emit_code: impl FnOnce(&mut Self)) {
        let null = self.add_constant(Const::Null);
        let is_null = self.emit_inst(Op::Compare(CompareOp::Eq), &[value, null]);
        self.emit_if(is_null, emit_code);
    }

    fn emit_if(&mut self, cond: Value, emit_code: impl FnOnce(&mut Self)) {
        let [then, otherwise] = [(); 2].map(|()| self.blocks.push_and_get_key(Block::default()));
        self.terminate_block(Term::Branch { cond, then, otherwise });
        self.current_block = then;
        emit_code(self);
        let last = self.blocks[self.current_block].insts.last();
        let is_failure = last.is_some_and(|inst| matches!(inst.op, Op::Fail(_)));
        self.terminate_block(if is_failure { Term::Unreachable } else { Term::jump(otherwise) });
        self.current_block = otherwise;
    }

    fn emit_return(&mut self, result: Value) {
        self.terminate_block(Term::Return(Some(result)));
    }

    /// Terminates the current block, and continues in a new, unreachable block.
    fn terminate_block(&mut self, term: Term) {
        self.blocks[self.current_block].term = term;
        self.current_block = self.blocks.push_and_get_key(Block::default());
    }

    fn declare_params<const N: usize>(&mut self) -> [Value; N] {
        let list = self.declare_param_list(N);
        std::array::from_fn(|index| list[index])
    }

    fn declare_param_list(&mut self, count: usize) -> Values {
        let params: Values = (0..count).map(|_| self.constants.push_and_get_key(None)).collect();
        self.blocks[BlockId::ENTRY].params = params.clone();
        params
    }

    fn add_constant(&mut self, constant: Const) -> Value {
        self.constants.push_and_get_key(Some(constant))
    }

    fn emit_send(&mut self, selector: Selector, args: &[Value]) -> Value {
        self.emit_inst(Op::Send(selector), args)
    }

    fn emit_builtin(&mut self, builtin: Builtin, args: &[Value]) -> Value {
        let set = self.program.overload_sets.intern_singleton(builtin, builtin.signature().symbol);
        self.emit_inst(Op::Builtin(set), args)
    }

    fn emit_inst(&mut self, op: Op, args: &[Value]) -> Value {
        let dst = self.constants.push_and_get_key(None);
        let inst = Inst {
            op,
            dst: Some(dst),
            args: args.into(),
            source_loc: SourceLocId::NONE,
            on_error: OnError::Propagate,
        };
        self.blocks[self.current_block].insts.push(inst);
        dst
    }
}
