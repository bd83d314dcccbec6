//! Splits an operation on a small union, such as `Integer or null`, into one monomorphic operation
//! for each part, so that the union costs a tag test instead of a generic call.

use ny_lir::cfg::{Term, Value};

use super::emit::{Emitter, TypedValue};
use crate::infer::{ClassMask, Ty, mask};

/// Returns `true` if `ty` is null or exactly one of the `alternatives`.
pub fn is_nullable_of(ty: Ty, alternatives: &[ClassMask]) -> bool {
    ty != Ty::NULL
        && ty.may_be(mask::NULL)
        && alternatives.iter().any(|&classes| ty.is_within(classes | mask::NULL))
}

impl<'a, 'cx> Emitter<'a, 'cx> {
    /// Branches on whether `operand` is within `classes`, and calls `emit_case` with the narrowed
    /// operand in each arm. A single test must distinguish the two parts, and neither may be empty.
    /// `result` must include the results of both arms.
    pub fn emit_type_cases(
        &mut self,
        operand: TypedValue,
        classes: ClassMask,
        result: Ty,
        mut emit_case: impl FnMut(&mut Self, TypedValue) -> Option<TypedValue>,
    ) -> TypedValue {
        let parts = [classes, !classes]
            .map(|part| self.cx.query.types.restrict_to_classes(operand.ty, part));
        let test = self
            .find_discriminating_test(parts[0], parts[1])
            .expect("a single test recognises `classes`");
        let cond = self.emit_test(test, operand.value);
        self.emit_conditional(cond, result, |emitter, is_matching| {
            emit_case(emitter, TypedValue { ty: parts[usize::from(!is_matching)], ..operand })
        })
    }

    /// Like [`Self::emit_type_cases`], for the non-null and null parts of `operand`.
    pub fn emit_null_cases(
        &mut self,
        operand: TypedValue,
        result: Ty,
        emit_case: impl FnMut(&mut Self, TypedValue) -> Option<TypedValue>,
    ) -> TypedValue {
        self.emit_type_cases(operand, !mask::NULL, result, emit_case)
    }

    /// Branches on `cond`, calls `emit_arm` with its value in each arm, and joins the results.
    pub fn emit_conditional(
        &mut self,
        cond: Value,
        result: Ty,
        mut emit_arm: impl FnMut(&mut Self, bool) -> Option<TypedValue>,
    ) -> TypedValue {
        let [then, otherwise, join] = [(); 3].map(|()| self.create_block());
        self.terminate_block(Term::Branch { cond, then, otherwise }, then);
        for (outcome, block) in [(true, then), (false, otherwise)] {
            self.current_block = block;
            if let Some(produced) = emit_arm(self, outcome) {
                let args = [self.coerce_value(produced, result.repr())].into();
                self.terminate_block(Term::Jump { target: join, args }, join);
            }
        }
        self.current_block = join;
        let value = self.add_value(result.repr(), result);
        self.builder.blocks[join].params.push(value);
        TypedValue { value, ty: result }
    }
}
