//! The body of the function that selects an overload, when the prelude implements one of them.

use ny_lir::cfg::{Term, Value};
use nyrt::builtins::{Builtin, Param};
use nyrt::layout::ClassId;

use super::BodyBuilder;
use crate::hir::{Op, OverloadSetId, Selector, prelude};
use crate::program_tables::{ExpectedType, TrapReason};

/// Returns the test that an argument for `param` must pass, if it has one.
fn get_argument_test(param: Param) -> Option<Selector> {
    match param {
        Param::Function => Some(Selector::IsFunction),
        Param::Str => Some(Selector::IsBuiltin(ClassId::STRING)),
        Param::Object(class) => Some(Selector::IsBuiltin(class)),
        Param::Any => None,
        _ => unreachable!("no overload of a prelude entry has a parameter of type {param:?}"),
    }
}

impl BodyBuilder<'_> {
    /// Calls the first overload in `set` that accepts the arguments. The overloads may differ only
    /// in their last parameter.
    pub(super) fn emit_prelude_entry(&mut self, set: OverloadSetId) -> Value {
        let overloads = self.program.overload_sets[set].overloads.clone();
        let params = overloads[0].signature().params;
        let args = self.declare_param_list(params.len());
        let last_index = params.len() - 1;
        for (index, &param) in params[..last_index].iter().enumerate() {
            if let Some(test) = get_argument_test(param) {
                let reason = self.build_argument_error(set, index, &[param]);
                self.emit_type_check(test, args[index], reason, args[index]);
            }
        }
        let last_params: Vec<Param> =
            overloads.iter().map(|it| it.signature().params[last_index]).collect();
        for (&overload, &param) in overloads.iter().zip(&last_params) {
            let Some(test) = get_argument_test(param) else {
                return self.emit_overload_call(overload, &args);
            };
            let is_match = self.emit_send(test, &args[last_index..]);
            self.emit_if(is_match, |body| {
                let result = body.emit_overload_call(overload, &args);
                body.emit_return(result);
            });
        }
        let reason = self.build_argument_error(set, last_index, &last_params);
        let result = self.emit_inst(Op::Fail(reason), &args[last_index..]);
        self.terminate_block(Term::Unreachable);
        result
    }

    fn emit_overload_call(&mut self, overload: Builtin, args: &[Value]) -> Value {
        let signature = overload.signature();
        if !signature.is_in_prelude {
            return self.emit_builtin(overload, args);
        }
        let function = prelude::find_function(signature.variant_name());
        self.emit_inst(Op::CallSynthetic(function.expect("the prelude defines each entry")), args)
    }

    /// Returns the error for the argument at `index`, if it matches none of `params`.
    fn build_argument_error(
        &self,
        set: OverloadSetId,
        index: usize,
        params: &[Param],
    ) -> TrapReason {
        let reason = self.program.overload_sets[set].build_argument_trap_reason(index, params[0]);
        let TrapReason::InvalidArgument { builtin, index, .. } = reason else { return reason };
        let types: Vec<String> =
            params.iter().map(|&param| ExpectedType::from(param).to_string()).collect();
        let interner = &self.program.interner;
        TrapReason::FailedCheck {
            subject: interner.intern(&format!("argument {} of `{builtin}`", index + 1)),
            expected: interner.intern(&types.join(" or ")),
        }
    }
}
