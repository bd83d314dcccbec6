//! Infers calls of built-ins from their signatures in the runtime's table.

use nyrt::builtins::{Builtin, Param, ReturnType};
use nyrt::layout::ClassId;
use smallvec::SmallVec;

use super::{InstLocation, Solver};
use crate::hir::{OverloadSetId, Selector};
use crate::infer::result::{RUNTIME_RETAINED_VAR, THROWN_VAR};
use crate::infer::signatures::{get_accepted_classes, select_overload};
use crate::infer::ty::Ty;

impl Solver<'_> {
    /// Returns the result type of a call, and narrows `args` to the types for which it succeeds.
    pub(super) fn infer_builtin_call(
        &mut self,
        set: OverloadSetId,
        args: &mut [Ty],
        location: InstLocation,
    ) -> Ty {
        let set = &self.result.program.overload_sets[set];
        let args = &mut args[set.ignored_operand_count()..];
        for (arg, &param) in args.iter_mut().zip(set.most_general().signature().params) {
            *arg = self.result.types.restrict_to_classes(*arg, get_accepted_classes(param));
            if arg.is_never() {
                return Ty::NEVER;
            }
        }
        let builtin = select_overload(set, args.iter().copied());
        if let Some(result) = self.infer_map_call(builtin, args, location) {
            return result;
        }
        match builtin {
            // A signature cannot express that the caught value is the thrown value.
            Builtin::Throw => self.join_into(args[0].widen_char_to_string(), THROWN_VAR),
            Builtin::CaughtValue => return self.read_var(THROWN_VAR),
            // Nor can it express the argument of a `Callback`.
            Builtin::TaskStart => self.record_callback(args[1], Ty::NULL),
            Builtin::HttpRunServer => {
                self.record_callback(args[1], Ty::from_class(ClassId::HTTP_REQUEST))
            }
            _ => self.apply_argument_effects(builtin.signature().params, args),
        }
        self.record_shrinking_arrays(builtin, args);
        self.infer_return_type(builtin.signature().return_types, args, location, 0)
    }

    /// Records that the runtime may call `function` with `argument`.
    fn record_callback(&mut self, function: Ty, argument: Ty) {
        self.result.hooks.callback =
            Some(self.specialize_callback(Selector::Invoke(1), &[function, argument]));
    }

    fn apply_argument_effects(&mut self, params: &[Param], args: &[Ty]) {
        for (index, (param, &arg)) in params.iter().zip(args).enumerate() {
            match param {
                Param::Text | Param::OwnedText => self.mark_stringified(arg),
                Param::Stored if index > 0 => self.store_element_type(args[0], arg),
                Param::Callback => unreachable!("`infer_builtin_call` handles each such built-in"),
                Param::Escapes => {
                    self.mark_stringified(arg);
                    self.join_into(arg, RUNTIME_RETAINED_VAR);
                }
                _ => {}
            }
        }
    }

    /// `depth` is the number of new containers around the value.
    fn infer_return_type(
        &mut self,
        alternatives: &[ReturnType],
        args: &[Ty],
        location: InstLocation,
        depth: u8,
    ) -> Ty {
        let types: SmallVec<Ty, 4> = alternatives
            .iter()
            .map(|&alternative| self.infer_return_alternative(alternative, args, location, depth))
            .collect();
        types.into_iter().fold(Ty::NEVER, |union, ty| self.result.types.join(union, ty))
    }

    fn infer_return_alternative(
        &mut self,
        alternative: ReturnType,
        args: &[Ty],
        location: InstLocation,
        depth: u8,
    ) -> Ty {
        match alternative {
            ReturnType::Null => Ty::NULL,
            ReturnType::Bool => Ty::BOOL,
            ReturnType::Int | ReturnType::Address => Ty::INT,
            ReturnType::Float => Ty::FLOAT,
            ReturnType::Char => Ty::CHAR,
            ReturnType::Str => Ty::STRING,
            ReturnType::Object(class) => Ty::from_class(class),
            ReturnType::Arg(index) => args[usize::from(index)].widen_char_to_string(),
            ReturnType::ContentOf(index) => self.read_element_type(args[usize::from(index)]),
            ReturnType::NestedContentOf(index) => {
                let content = self.read_element_type(args[usize::from(index)]);
                self.read_element_type(content)
            }
            ReturnType::Container(class, elements) => {
                let container = self.infer_nested_container(class, location, depth);
                let element = self.infer_return_type(elements, args, location, depth + 1);
                self.store_element_type(container, element);
                if class == ClassId::MAP && !elements.is_empty() {
                    self.store_key_type(container, Ty::ANY);
                }
                container
            }
            ReturnType::Any => {
                self.allow_unknown_values();
                Ty::ANY
            }
            ReturnType::Never => Ty::NEVER,
        }
    }
}
