//! Loads the prelude: the built-ins that are written in Nyash, in this crate's `prelude` directory.
//!
//! `generated.mir` has one line for each function: its name, and a MIR module that holds it. A line
//! is parsed only when inference reaches a call of that function. The functions are synthetic, so
//! they are specialized for their arguments and add no frame to a stack trace.
//!
//! These constructs have a stricter meaning in the prelude than in a program:
//!
//! - `externcall "Name"` calls the table entry whose variant is `Name`, even an internal one.
//!   `externcall "listFields"` sends [`Selector::ListFields`], and `makeNone`, `makeSome` and
//!   `unwrapSome` use the program's Option.
//! - `catch (error)` binds the caught error with its stack trace if it is passed to `WorkerFail`.
//! - `array[index]` raises if `index` is out of range, so its type does not gain null.
//! - `value.is("Name")` is false for a declared class that has the name of a built-in class.

use mir_schema::mir::{self, TypeOp, ValueId};
use ny_semantics::ErrorKind;
use nyrt::builtins::Builtin;
use nyrt::layout::ClassId;

use super::{DeclId, DeclKind, Decls, Op, Program, Selector, SyntheticFunction};
use crate::program_tables::TrapReason;

const GENERATED_MIR: &str = include_str!("../../prelude/generated.mir");

/// Returns the name and the MIR module of the prelude's function `name`.
fn find_definition(name: &str) -> Option<(&'static str, &'static str)> {
    GENERATED_MIR.lines().filter_map(|line| line.split_once(' ')).find(|&(it, _)| it == name)
}

/// Returns the module whose last function is the prelude's function `name`, in `program`'s names.
pub(super) fn read_definition(program: &Program, name: &str) -> mir_schema::Verified {
    let (_, json) = find_definition(name).expect("`name` is a function of the prelude");
    mir_schema::read_module_with_interner(json.as_bytes(), &program.interner)
        .expect("the prelude is valid MIR")
}

/// Returns the prelude's function `name`.
pub(super) fn find_function(name: &str) -> Option<SyntheticFunction> {
    find_definition(name).map(|(name, _)| SyntheticFunction::Prelude(name))
}

/// Returns the `None` and the `Some` of the first enum called Option that has them, after declaring
/// one if necessary.
pub(super) fn find_option_variants(
    decls: &mut Decls,
    interner: &mir_schema::Interner,
) -> [DeclId; 2] {
    let find_variant = |name, arity, owner| {
        decls.all.iter_enumerated().find_map(|(id, decl)| match decl.kind {
            DeclKind::Variant { enum_name, .. }
                if interner.resolve(decl.name) == name && decl.fields.len() == arity =>
            {
                Option::is_none_or(owner, |it| it == enum_name).then_some((id, enum_name))
            }
            _ => None,
        })
    };
    if let Some((some, owner)) = find_variant("Option::Some", 1, None)
        && let Some((none, _)) = find_variant("Option::None", 0, Some(owner))
    {
        return [none, some];
    }
    let variants = [("None", 0), ("Some", 1)].map(|(name, arity)| mir::Variant {
        name: interner.intern(name),
        arity,
        fields: Vec::new(),
    });
    let (name, display_name) = (interner.intern("<Option>"), Some(interner.intern("Option")));
    let source =
        mir::EnumDecl { name, display_name, variants: variants.into(), methods: Vec::new() };
    let none = decls.add_enum(&source, interner, &|_| unreachable!("the enum has no methods"));
    [none, DeclId(none.0 + 1)]
}

/// Returns the translation of `op` in `function`, with its result and operands, if it has a special
/// meaning in the prelude.
pub(super) fn resolve_operation(
    program: &mut Program,
    function: &mir::Function,
    op: &mir::Op,
) -> Option<(Op, Option<ValueId>, Vec<ValueId>)> {
    let Program { interner, overload_sets, option_variants, .. } = program;
    let mut build_call = |builtin: Builtin| {
        Op::Builtin(overload_sets.intern_singleton(builtin, builtin.signature().symbol))
    };
    match *op {
        mir::Op::Boxcall { dst, receiver, method, ref args, .. }
            if interner.resolve(method) == "get" =>
        {
            Some((build_call(Builtin::ArrayAt), dst, vec![receiver, args[0]]))
        }
        mir::Op::Externcall { dst, func, ref args, .. }
            if interner.resolve(func) == "listFields" =>
        {
            Some((Op::Send(Selector::ListFields), dst, args.clone()))
        }
        mir::Op::Externcall { dst, func, ref args, .. }
            if let name @ ("makeNone" | "makeSome" | "unwrapSome") = interner.resolve(func) =>
        {
            // A value of unknown type reaches this code even if the program creates no channel.
            let Some([none, some]) = *option_variants else {
                let reason = TrapReason::Message(
                    ErrorKind::StateError,
                    interner.intern("there is no channel"),
                );
                return Some((Op::Fail(reason), dst, vec![function.params[0]]));
            };
            let op = match name {
                "makeNone" => Op::SharedInstance(none),
                "makeSome" => Op::New(some),
                _ => Op::Send(Selector::Project(some, 0)),
            };
            Some((op, dst, args.clone()))
        }
        mir::Op::Externcall { dst, func, .. } if interner.resolve(func) == "WorkerFail" => {
            let mut instructions = function.blocks.iter().flat_map(|block| &block.instructions);
            let caught = instructions.find_map(|inst| match inst.op {
                mir::Op::CaughtValue { error, .. } => Some(error),
                _ => None,
            });
            Some((build_call(Builtin::WorkerFail), dst, vec![caught?]))
        }
        mir::Op::Externcall { dst, func, ref args, .. } => {
            let name = interner.resolve(func);
            let call = find_function(name).map(Op::CallSynthetic).or_else(|| {
                let mut builtins = Builtin::ALL.iter().copied();
                builtins.find(|it| it.signature().variant_name() == name).map(build_call)
            });
            Some((call?, dst, args.clone()))
        }
        mir::Op::Typeop { dst, operation: TypeOp::Check, src, target_type } => {
            let name = Some(interner.resolve(target_type));
            let &class = ClassId::BUILTIN.iter().find(|class| class.builtin_name() == name)?;
            Some((Op::Send(Selector::IsBuiltin(class)), Some(dst), vec![src]))
        }
        _ => None,
    }
}
