//! The linear-time verifier rules for a function body: definitions, edges and representations.

use nyrt::builtins::Param;

use super::violation::{LocatedViolation, RuleViolation, require_in_range};
use crate::id::{IdVec, filled_table};
use crate::{Block, BlockId, Function, Inst, OnError, Op, ProgramView, Repr, Term, Value};

pub fn check_structure(
    program: &dyn ProgramView,
    function: &Function,
) -> Result<(), LocatedViolation> {
    require_in_range(!function.blocks.is_empty(), BlockId::ENTRY)
        .map_err(|violation| (BlockId::ENTRY, violation))?;
    let verifier = FunctionVerifier { program, function };
    let mut is_defined = filled_table(function.values.len(), false);
    for (id, block) in function.blocks.iter_enumerated() {
        verifier.check_block(block, &mut is_defined).map_err(|violation| (id, violation))?;
    }
    Ok(())
}

struct FunctionVerifier<'a> {
    program: &'a dyn ProgramView,
    function: &'a Function,
}

impl FunctionVerifier<'_> {
    fn check_block(
        &self,
        block: &Block,
        is_defined: &mut IdVec<Value, bool>,
    ) -> Result<(), RuleViolation> {
        for value in block.definitions() {
            require_in_range(value.index() < is_defined.len(), value)?;
            if std::mem::replace(&mut is_defined[value], true) {
                return Err(RuleViolation::DuplicateDefinition(value));
            }
        }
        for value in block.operands() {
            require_in_range(value.index() < is_defined.len(), value)?;
        }
        block.insts.iter().try_for_each(|inst| self.check_instruction(inst))?;
        self.check_terminator(&block.term)
    }

    fn check_instruction(&self, inst: &Inst) -> Result<(), RuleViolation> {
        use Repr::{Bool, Dyn, Float, Int, Ref};
        if let OnError::Goto(handler) = inst.on_error {
            self.check_edge_without_arguments(handler)?;
        }

        let operands = || self.iter_reprs(&inst.args);
        let operand_count = inst.args.len();
        let result = inst.dst.map(|dst| self.function.repr(dst));
        let has_result = |expected| result.is_none_or(|result| result == expected);
        let is_valid = match inst.op {
            Op::Int(_) => operands().eq([Int; 2]) && has_result(Int),
            Op::Float(_) => operands().eq([Float; 2]) && has_result(Float),
            Op::FloatNeg => operands().eq([Float]) && has_result(Float),
            Op::Not => operands().eq([Bool]) && has_result(Bool),
            Op::Compare(_) => {
                operands().next().is_some_and(|left| left != Dyn && operands().eq([left; 2]))
            }
            Op::ToFloat
            | Op::Cast
            | Op::ClassOf
            | Op::Is(_)
            | Op::Guard(..)
            | Op::Fail(_)
            | Op::Retain
            | Op::Release => operand_count == 1,
            Op::CheckStack => operand_count == 0,
            Op::KeepAlive => true,
            Op::New(class) => class.user_index().is_some_and(|index| {
                operands().eq(self.program.slot_types(index).iter().map(|slot| slot.repr))
            }),
            Op::Load(field) => operands().eq([Ref]) && has_result(field.repr),
            Op::Store(field) => operands().eq([Ref, field.repr]),
            Op::LoadElement(slot) => operands().eq([Ref, Int]) && has_result(slot.repr),
            Op::StoreElement(slot) => operands().eq([Ref, Int, slot.repr]),
            Op::ArrayGet(_) | Op::ArrayGetChecked(..) => operands().eq([Ref, Int]),
            Op::ArraySet { .. } => operand_count == 3 && operands().take(2).eq([Ref, Int]),
            Op::ArrayPush(_) => operand_count == 2 && operands().take(1).eq([Ref]),
            Op::ArrayPop(_) => operands().eq([Ref]),
            Op::Call(id) => {
                let callee = self.program.function(id);
                has_param_reprs(callee, BlockId::ENTRY, operands())
                    && (result.is_none() || result == callee.result)
            }
            Op::CallC(id) => {
                let functions = &self.program.metadata().c_functions;
                require_in_range(id.index() < functions.len(), id)?;
                let function = &functions[id.index()];
                operands().eq(function.params.iter().copied().map(Repr::from_c_parameter))
                    && has_result(Repr::from_c_result(function.result))
            }
            Op::Runtime(builtin) => {
                operands().eq(builtin.signature().params.iter().map(get_param_repr))
            }
        };
        if is_valid {
            return Ok(());
        }
        let operation = format!("{:?}", inst.op);
        Err(RuleViolation::ReprMismatch { operation, operands: operands().collect(), result })
    }

    fn check_terminator(&self, term: &Term) -> Result<(), RuleViolation> {
        let operands = || self.iter_reprs(term.operands());
        let is_valid = match term {
            Term::Jump { target, .. } => {
                self.check_edge(*target)?;
                has_param_reprs(self.function, *target, operands())
            }
            Term::Branch { then, otherwise, .. } => {
                self.check_edge_without_arguments(*then)?;
                self.check_edge_without_arguments(*otherwise)?;
                operands().eq([Repr::Bool])
            }
            Term::Switch { cases, default, .. } => {
                if !cases.is_sorted_by(|lower, upper| lower.0 < upper.0) {
                    return Err(RuleViolation::UnsortedSwitchCases);
                }
                for target in cases.iter().map(|case| case.1).chain([*default]) {
                    self.check_edge_without_arguments(target)?;
                }
                true
            }
            Term::Return(_) => operands().eq(self.function.result),
            Term::Unwind | Term::Unreachable => true,
        };
        if is_valid {
            return Ok(());
        }
        let operation = format!("{term:?}");
        Err(RuleViolation::ReprMismatch { operation, operands: operands().collect(), result: None })
    }

    fn check_edge(&self, target: BlockId) -> Result<(), RuleViolation> {
        if target == BlockId::ENTRY {
            return Err(RuleViolation::EdgeToEntry);
        }
        require_in_range(target.index() < self.function.blocks.len(), target)
    }

    fn check_edge_without_arguments(&self, target: BlockId) -> Result<(), RuleViolation> {
        self.check_edge(target)?;
        match self.function.blocks[target].params.is_empty() {
            true => Ok(()),
            false => Err(RuleViolation::MissingBlockArguments(target)),
        }
    }

    fn iter_reprs(&self, values: &[Value]) -> impl Iterator<Item = Repr> {
        values.iter().map(|&value| self.function.repr(value))
    }
}

/// Returns `true` if the parameters of `block` have the representations `expected`. The block need
/// not have been verified yet.
fn has_param_reprs(
    function: &Function,
    block: BlockId,
    expected: impl Iterator<Item = Repr>,
) -> bool {
    let get_repr = |&param: &Value| function.values.get(param).map(|info| info.repr);
    let block = function.blocks.get(block);
    block.is_some_and(|block| block.params.iter().map(get_repr).eq(expected.map(Some)))
}

fn get_param_repr(param: &Param) -> Repr {
    match param {
        _ if param.is_dyn() => Repr::Dyn,
        Param::Bool => Repr::Bool,
        Param::Int => Repr::Int,
        Param::Float | Param::Number => Repr::Float,
        Param::Char => Repr::Char,
        _ => Repr::Ref,
    }
}
