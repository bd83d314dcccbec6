//! Translates Hakorune's calls to v0.5 operations.

use foldhash::{HashMap, HashSet};
use ny_semantics::ErrorKind;

use super::split_arity;
use super::values::ValueTable;
use crate::json::wire::Module;
use crate::mir::{BinOp, Callee, Const, Op, ValueId};
use crate::name::{Interner, Name};

/// The functions and boxes that the module declares.
pub struct CallTargets<'a> {
    interner: &'a Interner,
    param_counts: HashMap<Name, usize>,
    boxes: HashSet<Name>,
}

impl<'a> CallTargets<'a> {
    pub fn from_module(module: &Module, interner: &'a Interner) -> Self {
        Self {
            interner,
            param_counts: module
                .functions
                .iter()
                .map(|function| (function.name, function.params.len()))
                .collect(),
            boxes: module.user_box_decls.iter().map(|decl| decl.name).collect(),
        }
    }

    /// Returns the function that a call of `name` with `argument_count` arguments refers to.
    fn resolve_function(&self, name: Name, argument_count: usize) -> Option<Name> {
        let has_matching_arity = |name: &Name| self.param_counts.get(name) == Some(&argument_count);
        Some(name).filter(has_matching_arity).or_else(|| {
            let stem = split_arity(self.interner.resolve(name)).0;
            // Calls in the inlined entry function write `Main` in lower case.
            let in_main = stem.strip_prefix("main.").map(|method| format!("Main.{method}"));
            let stem = in_main.as_deref().unwrap_or(stem);
            // The arity may or may not include a receiver.
            let arities =
                [Some(argument_count), argument_count.checked_sub(1)].into_iter().flatten();
            let names = arities.map(|arity| format!("{stem}/{arity}")).chain([stem.into()]);
            names.map(|name| self.interner.intern(&name)).find(has_matching_arity)
        })
    }
}

/// Rewrites the call `op` in place, or returns the operations that replace it.
pub fn rewrite_call(
    op: &mut Op,
    known_box: Option<Name>,
    targets: &CallTargets,
    values: &mut ValueTable,
) -> Option<Vec<Op>> {
    let interner = targets.interner;
    let is_built_in = |name: Option<Name>| name.is_some_and(|name| !targets.boxes.contains(&name));
    match op {
        Op::Call { dst, callee: Callee::Global { name }, args, .. } => {
            let Some(function) = targets.resolve_function(*name, args.len()) else {
                return Some(match is_runtime_function(interner.resolve(*name)) {
                    true => expand_extern_call(*dst, *name, args, values, interner),
                    false => build_missing_function_error(
                        *dst,
                        interner.resolve(*name),
                        args.len(),
                        interner,
                    ),
                });
            };
            *name = function;
        }
        Op::Externcall { dst, func, args, .. } => {
            return Some(expand_extern_call(*dst, *func, args, values, interner));
        }
        // A built-in box is fully initialised by `newbox`.
        Op::Boxcall { dst, receiver, method: Name::BIRTH, .. }
            if is_built_in(values.find_allocated_box_type(*receiver).or(known_box)) =>
        {
            return Some(build_null_result(*dst).collect());
        }
        // The receiver may be repeated as the first argument.
        Op::Boxcall { receiver, args, .. }
            if is_built_in(known_box)
                && args.first().is_some_and(|&first| values.are_equivalent(*receiver, first)) =>
        {
            args.remove(0);
        }
        _ => {}
    }
    None
}

fn is_runtime_function(name: &str) -> bool {
    split_arity(name).0 == "print"
        || ["console.", "env.", "nyash."].iter().any(|prefix| name.starts_with(prefix))
}

fn build_null_result(dst: Option<ValueId>) -> impl Iterator<Item = Op> {
    dst.into_iter().map(|dst| Op::Const { dst, value: Const::Null })
}

/// Builds a `raise` of NameError, because calls of missing functions are common in dead code. The
/// null result keeps later uses of `dst` defined.
fn build_missing_function_error(
    dst: Option<ValueId>,
    name: &str,
    argument_count: usize,
    interner: &Interner,
) -> Vec<Op> {
    let plural = if argument_count == 1 { "" } else { "s" };
    let message =
        interner.intern(&format!("no function `{name}` takes {argument_count} argument{plural}"));
    [Op::Raise { kind: interner.intern(ErrorKind::NameError.name()), message }]
        .into_iter()
        .chain(build_null_result(dst))
        .collect()
}

fn expand_extern_call(
    dst: Option<ValueId>,
    func: Name,
    args: &[ValueId],
    values: &mut ValueTable,
    interner: &Interner,
) -> Vec<Op> {
    let name = split_arity(interner.resolve(func)).0;
    let mut builder = OpBuilder { ops: Vec::new(), values, interner };
    if let Some(src) =
        name.strip_prefix("nyash.string.").and_then(|name| builder.expand_string_extern(name, args))
    {
        builder.ops.extend(dst.map(|dst| Op::Copy { dst, src }));
        return builder.ops;
    }
    let func = match name {
        "console.log" | "env.console.log" | "nyash.console.log" if args.len() == 1 => Name::PRINT,
        _ if name.starts_with("console.") => interner.intern(&format!("env.{name}")),
        _ => interner.intern(name),
    };
    vec![Op::Externcall { dst, func, args: args.to_vec(), dst_type: None }]
}

struct OpBuilder<'a> {
    ops: Vec<Op>,
    values: &'a mut ValueTable,
    interner: &'a Interner,
}

impl OpBuilder<'_> {
    /// Expands a string intrinsic that Hakorune's optimiser introduced. Returns the result value,
    /// or `None` if `name` and `args` match no intrinsic.
    fn expand_string_extern(&mut self, name: &str, args: &[ValueId]) -> Option<ValueId> {
        Some(match (name, args) {
            ("substring_hii", &[text, from, to]) => {
                self.emit_method_call(text, "substring", &[from, to])
            }
            ("substring_len_hii", &[text, from, to]) => {
                let substring = self.emit_method_call(text, "substring", &[from, to]);
                self.emit_method_call(substring, "length", &[])
            }
            ("concat3_hhh", &[a, b, c]) => self.emit_concat(a, [b, c]),
            ("substring_concat3_hhhii", &[a, b, c, from, to]) => {
                let concatenation = self.emit_concat(a, [b, c]);
                self.emit_method_call(concatenation, "substring", &[from, to])
            }
            ("insert_hsi", &[text, middle, index]) => {
                let start = self.emit_op(|dst| Op::Const { dst, value: Const::Int(0) });
                let end = self.emit_method_call(text, "length", &[]);
                let before = self.emit_method_call(text, "substring", &[start, index]);
                let after = self.emit_method_call(text, "substring", &[index, end]);
                self.emit_concat(before, [middle, after])
            }
            _ => return None,
        })
    }

    fn emit_op(&mut self, op: impl FnOnce(ValueId) -> Op) -> ValueId {
        let dst = self.values.allocate_id();
        self.ops.push(op(dst));
        dst
    }

    fn emit_method_call(&mut self, receiver: ValueId, method: &str, args: &[ValueId]) -> ValueId {
        let (method, args) = (self.interner.intern(method), args.to_vec());
        self.emit_op(|dst| Op::Boxcall { dst: Some(dst), receiver, method, args, dst_type: None })
    }

    fn emit_concat(&mut self, first: ValueId, rest: [ValueId; 2]) -> ValueId {
        rest.into_iter().fold(first, |lhs, rhs| {
            self.emit_op(|dst| Op::Binop { dst, operation: BinOp::Add, lhs, rhs, dst_type: None })
        })
    }
}
