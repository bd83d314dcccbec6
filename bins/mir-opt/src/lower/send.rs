//! Lowers a `Send` to the least dispatch that the type of its receiver allows.
//!
//! Classes with the same action share an arm. One arm needs no test, a failing arm becomes a guard,
//! two arms become a branch, and more become a switch.

use foldhash::HashMap;
use ny_lir::cfg::{BlockId, Term, Values};
use ny_lir::{Const, Field, Op, Repr, TagSet, ValueTest};
use ny_semantics::IntegerRange;
use smallvec::SmallVec;

use super::emit::{Emitter, TypedValue};
use crate::hir::{Check, DispatchTarget, OverloadSetId, Selector};
use crate::infer::{DispatchCase, SpecializationId, Ty};
use crate::program_tables::TrapReason;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ArmAction {
    Call(SpecializationId),
    Builtin(OverloadSetId),
    /// The field's tags are cleared, so that slots that differ only in tags can share an arm.
    Load(Field),
    Store(Field),
    Constant(Const, Ty),
    Identity,
    Fail(TrapReason),
    Unreachable,
}

struct DispatchArm {
    action: ArmAction,
    needs_finalised_check: bool,
    /// The check of the stored value, unless it is proven.
    value_check: Option<Check>,
    receiver: Ty,
    /// The type of the field, for a load or a store.
    field_type: Ty,
    /// The bounds that the field's check enforces, for a load.
    field_range: Option<IntegerRange>,
    classes: SmallVec<u32, 2>,
    is_default: bool,
}

type DispatchArms = SmallVec<DispatchArm, 2>;

/// The inputs that all the arms of one send share.
#[derive(Clone, Copy)]
struct SendOperands<'a> {
    args: &'a [TypedValue],
    is_unit_substring: bool,
    result: Ty,
}

impl Emitter<'_, '_> {
    pub fn emit_send(
        &mut self,
        selector: Selector,
        args: &[TypedValue],
        is_unit_substring: bool,
        result: Ty,
    ) -> Option<TypedValue> {
        let operands = SendOperands { args, is_unit_substring, result };
        let mut arms = self.build_arms(selector, args);
        self.replace_failing_arm_with_guard(&mut arms, args[0]);
        match &arms[..] {
            [unique] => return self.emit_arm(unique, operands),
            [first, second] => {
                for (then_arm, else_arm) in [(first, second), (second, first)] {
                    if let Some(test) =
                        self.find_discriminating_test(then_arm.receiver, else_arm.receiver)
                    {
                        return self.emit_two_way_dispatch(test, [then_arm, else_arm], operands);
                    }
                }
            }
            _ => {}
        }
        self.emit_switch_dispatch(&arms, operands)
    }

    fn build_arms(&mut self, selector: Selector, args: &[TypedValue]) -> DispatchArms {
        let cases = self.cx.query.resolve_cases(args[0].ty, selector);
        let mut arms = DispatchArms::new();
        let mut arm_indices = HashMap::default();
        for &case in &cases {
            let arm = self.build_arm(selector, case, args);
            let index = if cases.len() == 1 {
                0
            } else {
                let key = (arm.action, arm.needs_finalised_check, arm.value_check);
                *arm_indices.entry(key).or_insert(arms.len())
            };
            let Some(merged) = arms.get_mut(index) else {
                arms.push(arm);
                continue;
            };
            merged.receiver = self.cx.query.types.join(merged.receiver, arm.receiver);
            merged.field_type = self.cx.query.types.join(merged.field_type, arm.field_type);
            merged.field_range = merged.field_range.filter(|&range| arm.field_range == Some(range));
            merged.classes.extend(arm.classes);
            merged.is_default |= arm.is_default;
        }
        arms
    }

    fn build_arm(
        &mut self,
        selector: Selector,
        case: DispatchCase,
        args: &[TypedValue],
    ) -> DispatchArm {
        let (inference, layouts) = (self.cx.inference, self.cx.layouts);
        let mut field_type = Ty::NEVER;
        let value_check = match case.target {
            DispatchTarget::CheckedStore(_, check) if !self.is_check_proven(check, args[1]) => {
                Some(check)
            }
            _ => None,
        };
        let action = match (case.target, case.object) {
            (DispatchTarget::Call(callee), _) => {
                let arg_types =
                    [case.receiver].into_iter().chain(args[1..].iter().map(|arg| arg.ty));
                ArmAction::Call(self.cx.query.get_specialization(callee, arg_types, self.site))
            }
            (DispatchTarget::Builtin(set), _) => ArmAction::Builtin(set),
            (
                DispatchTarget::Load(index)
                | DispatchTarget::Store(index)
                | DispatchTarget::CheckedStore(index, _),
                Some(object),
            ) => {
                field_type = inference.get_field_type(object, index as usize);
                let field = layouts
                    .get_field(object, index as usize)
                    .map(|field| Field { tags: TagSet::NONE, ..field });
                match (case.target, field, self.cx.query.types.get_singleton_value(field_type)) {
                    (DispatchTarget::Load(_), _, Some(unique)) => {
                        ArmAction::Constant(unique, field_type)
                    }
                    (DispatchTarget::Load(_), field, None) => {
                        field.map_or(ArmAction::Unreachable, ArmAction::Load)
                    }
                    (_, field, _) => {
                        field.map_or(ArmAction::Constant(Const::Null, Ty::NULL), ArmAction::Store)
                    }
                }
            }
            (DispatchTarget::Constant(literal), _) => {
                let TypedValue { value, ty } = self.lower_literal(literal);
                self.builder
                    .constant(value)
                    .map_or(ArmAction::Unreachable, |constant| ArmAction::Constant(constant, ty))
            }
            (DispatchTarget::Identity, _) => ArmAction::Identity,
            (DispatchTarget::Fail(reason), _) => ArmAction::Fail(reason),
            (
                DispatchTarget::Load(_)
                | DispatchTarget::Store(_)
                | DispatchTarget::CheckedStore(..),
                None,
            ) => ArmAction::Unreachable,
        };
        DispatchArm {
            action,
            needs_finalised_check: self.may_be_finalised(selector, case),
            value_check,
            receiver: case.receiver,
            field_type,
            field_range: self.find_loaded_range(case),
            classes: case.class.map_or(SmallVec::new(), |class| [class].into()),
            is_default: case.class.is_none(),
        }
    }

    fn find_loaded_range(&self, case: DispatchCase) -> Option<IntegerRange> {
        let DispatchTarget::Load(index) = case.target else { return None };
        let object = case.object.filter(|_| self.cx.tracks_integer_ranges)?;
        let decls = &self.cx.inference.program().decls;
        let decl = self.cx.query.types.objects[object].decl()?;
        decls[decl].get_field_check(index as usize)?.get_range(decls)
    }

    /// Returns `true` if the receiver of `case` may have been finalised and the send would then
    /// raise.
    fn may_be_finalised(&self, selector: Selector, case: DispatchCase) -> bool {
        let inference = self.cx.inference;
        let is_member_access = match selector {
            Selector::Method(name, _) => name != inference.program().decls.names.fini,
            Selector::Get(_) | Selector::Set(_) | Selector::ToString | Selector::ShallowCopy => {
                true
            }
            _ => false,
        };
        self.cx.has_finalisable_decls
            && is_member_access
            && !matches!(case.target, DispatchTarget::Builtin(_) | DispatchTarget::Fail(_))
            && match case.object.and_then(|object| inference.types().objects[object].decl()) {
                Some(decl) => self.cx.is_finalisable[decl],
                None => case.class.is_none(),
            }
    }

    /// Replaces a failing arm with a guard, if a single test excludes it.
    fn replace_failing_arm_with_guard(&mut self, arms: &mut DispatchArms, receiver: TypedValue) {
        let failing = arms.iter().enumerate().find_map(|(index, arm)| match arm.action {
            ArmAction::Fail(reason) if arms.len() > 1 => Some((index, reason)),
            _ => None,
        });
        let Some((index, reason)) = failing else { return };
        let others = arms.iter().enumerate().filter(|&(other, _)| other != index);
        let accepted =
            others.fold(Ty::NEVER, |union, (_, arm)| self.cx.query.types.join(union, arm.receiver));
        if let Some(test) = self.find_discriminating_test(accepted, arms[index].receiver) {
            self.emit_guard(test, receiver.value, reason);
            arms.remove(index);
        }
    }

    fn emit_two_way_dispatch(
        &mut self,
        test: ValueTest,
        [then_arm, else_arm]: [&DispatchArm; 2],
        operands: SendOperands,
    ) -> Option<TypedValue> {
        let cond = self.emit_test(test, operands.args[0].value);
        if let (
            ArmAction::Constant(Const::Bool(literal), _),
            ArmAction::Constant(Const::Bool(_), _),
        ) = (then_arm.action, else_arm.action)
            && !(then_arm.needs_finalised_check || else_arm.needs_finalised_check)
        {
            return Some(TypedValue {
                value: if literal { cond } else { self.emit_not(cond) },
                ty: Ty::BOOL,
            });
        }
        let [then, otherwise] = [(); 2].map(|()| self.create_block());
        self.emit_arms(
            Term::Branch { cond, then, otherwise },
            [(then, then_arm), (otherwise, else_arm)],
            operands,
        )
    }

    fn emit_switch_dispatch(
        &mut self,
        arms: &[DispatchArm],
        operands: SendOperands,
    ) -> Option<TypedValue> {
        let blocks: Vec<BlockId> = arms.iter().map(|_| self.create_block()).collect();
        let get_coverage = |&index: &usize| (arms[index].is_default, arms[index].classes.len());
        let default =
            blocks[(0..arms.len()).max_by_key(get_coverage).expect("a send has at least one arm")];
        let listed = arms.iter().zip(&blocks).filter(|&(_, &block)| block != default);
        let mut cases: Box<[(i64, BlockId)]> = listed
            .flat_map(|(arm, &block)| arm.classes.iter().map(move |&class| (class.into(), block)))
            .collect();
        cases.sort_unstable();
        let value = self.emit_pure(Op::ClassOf, &[operands.args[0].value], Ty::INT).value;
        self.emit_arms(
            Term::Switch { value, cases, default },
            blocks.into_iter().zip(arms),
            operands,
        )
    }

    fn emit_arms<'a>(
        &mut self,
        dispatch: Term,
        arms: impl IntoIterator<Item = (BlockId, &'a DispatchArm)>,
        operands: SendOperands,
    ) -> Option<TypedValue> {
        let join = self.create_block();
        let result_repr = self.cx.get_passing_repr(operands.result);
        self.terminate_block(dispatch, join);
        for (block, arm) in arms {
            self.current_block = block;
            if let Some(produced) = self.emit_arm(arm, operands) {
                let args: Values =
                    result_repr.map(|repr| self.coerce_value(produced, repr)).into_iter().collect();
                self.terminate_block(Term::Jump { target: join, args }, join);
            }
        }
        self.current_block = join;
        let dst = result_repr.map(|repr| self.add_value(repr, operands.result));
        self.builder.blocks[join].params.extend(dst);
        self.finish_inst(dst, operands.result)
    }

    fn emit_arm(&mut self, arm: &DispatchArm, operands: SendOperands) -> Option<TypedValue> {
        let mut args: SmallVec<TypedValue, 6> = operands.args.into();
        args[0].ty = arm.receiver;
        let receiver = args[0];
        let coerce_receiver = |emitter: &mut Self| emitter.coerce_value(receiver, Repr::Ref);
        if arm.needs_finalised_check {
            let instance = coerce_receiver(self);
            self.emit_guard(ValueTest::Alive, instance, TrapReason::UseAfterFinalise);
        }
        if let Some(check) = arm.value_check {
            args[1] = self.emit_check(check, args[1])?;
        }
        let add_tags = |field: Field| Field { tags: arm.field_type.tag_set(), ..field };
        match arm.action {
            ArmAction::Call(callee) => self.emit_call(callee, &args),
            ArmAction::Builtin(set) => {
                self.emit_builtin_call(set, &args, operands.is_unit_substring, operands.result)
            }
            ArmAction::Load(field) => {
                let (instance, value) =
                    (coerce_receiver(self), self.add_value(field.repr, arm.field_type));
                self.emit_inst(
                    Op::Load(add_tags(field)),
                    Some(value),
                    Values::from([instance]),
                    false,
                );
                if let Some(range) = arm.field_range {
                    self.integer_ranges.set_range(value, range);
                }
                Some(TypedValue { value, ty: arm.field_type })
            }
            ArmAction::Store(field) => {
                let operands =
                    Values::from([coerce_receiver(self), self.coerce_value(args[1], field.repr)]);
                self.emit_inst(Op::Store(add_tags(field)), None, operands, false);
                Some(self.intern_constant(Const::Null, Ty::NULL))
            }
            ArmAction::Constant(constant, ty) => Some(self.intern_constant(constant, ty)),
            ArmAction::Identity => Some(args[0]),
            ArmAction::Fail(reason) => self.emit_trap(reason, args[0]),
            ArmAction::Unreachable => self.emit_unreachable(),
        }
    }
}
