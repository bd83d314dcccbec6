//! Describes where a value comes from, in the terms of the source program.

use foldhash::{HashMap, HashSet};
use mir_schema::Name;
use mir_schema::mir::Module;
use ny_lir::cfg::Value;

use crate::hir::{FnId, Function, Inst, Op, Program, Selector};

/// The source names of values, which MIR has only if its producer was asked for them.
#[derive(Default)]
pub struct ValueNames {
    names: HashMap<(FnId, Value), Name>,
    /// The number of captures that precede the parameters of each function.
    capture_counts: Vec<usize>,
    /// The functions whose first parameter is `me`.
    methods: HashSet<FnId>,
}

impl ValueNames {
    pub fn new(module: &Module) -> Self {
        let names = module.functions.iter().enumerate().flat_map(|(index, function)| {
            function
                .value_names
                .iter()
                .map(move |&(value, name)| ((index.into(), Value(value.0)), name))
        });
        let capture_counts = module.functions.iter().map(|function| function.captures.len());
        let box_methods = module.user_box_decls.iter().flat_map(|decl| &decl.methods);
        let enum_methods = module.enum_decls.iter().flat_map(|decl| &decl.methods);
        let method_names: HashSet<Name> =
            box_methods.chain(enum_methods).map(|it| it.function).collect();
        let functions = module.functions.iter().enumerate();
        let methods = functions
            .filter(|(_, it)| method_names.contains(&it.name))
            .map(|(index, _)| index.into());
        Self {
            names: names.collect(),
            capture_counts: capture_counts.collect(),
            methods: methods.collect(),
        }
    }

    /// Returns a noun phrase for `value` of function `id`.
    pub fn describe_value(&self, program: &Program, id: FnId, value: Value) -> String {
        let (function, interner) = (&program.functions[id], &program.interner);
        let name = self.names.get(&(id, value)).map(|&name| interner.resolve(name));
        if let Some(index) = function.params().iter().position(|&param| param == value) {
            let capture_count = self.capture_counts.get(id.index()).copied().unwrap_or(0);
            let has_receiver = self.methods.contains(&id);
            return match (name, index.checked_sub(capture_count)) {
                (Some(name), None) => format!("the captured variable `{name}`"),
                (None, None) => "a captured variable".into(),
                (_, Some(0)) if has_receiver => format!("`me` in `{}`", function.name),
                (Some(name), _) => format!("the parameter `{name}` of `{}`", function.name),
                (None, Some(index)) => {
                    format!(
                        "parameter {} of `{}`",
                        index + usize::from(!has_receiver),
                        function.name
                    )
                }
            };
        }
        match (find_definition(function, value).map(|inst| inst.op), name) {
            (None, Some(name)) => format!("the variable `{name}`"),
            (None, None) => "a variable, assigned in several places,".into(),
            (Some(Op::Send(Selector::Get(field))), _) => {
                format!("the field `{}`", interner.resolve(field))
            }
            (Some(_), Some(name)) => format!("the variable `{name}`"),
            (Some(Op::Send(Selector::Method(method, _))), _) => match interner.resolve(method) {
                // The front end names the steps of a loop as methods that contain a dot.
                method if method.contains('.') => "an element of the loop".into(),
                method => format!("the result of `{method}`"),
            },
            (Some(Op::Binary(op)), _) => format!("the result of `{}`", op.symbol()),
            (Some(Op::Call(callee)), _) => {
                format!("the result of `{}`", program.functions[callee].name)
            }
            (Some(Op::Send(Selector::Invoke(_))), _) => "the result of a call".into(),
            (Some(_), None) => "the value".into(),
        }
    }
}

pub fn find_definition(function: &Function, value: Value) -> Option<&Inst> {
    function.blocks.iter().flat_map(|block| &block.insts).find(|inst| inst.dst == Some(value))
}
