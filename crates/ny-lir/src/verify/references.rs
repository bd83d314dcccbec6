//! The linear-time verifier rules that need a complete program: references to program-wide tables,
//! and error conventions.

use nyrt::layout::ClassId;

use super::violation::{LocatedViolation, RuleViolation, require_in_range};
use crate::{
    Block, BlockId, Const, ErrorConvention, Function, Inst, OnError, Op, Program, SourceLocId, Term,
};

pub fn check_references(program: &Program, function: &Function) -> Result<(), LocatedViolation> {
    for constant in function.values.iter().filter_map(|info| info.constant) {
        check_constant(program, constant).map_err(|violation| (BlockId::ENTRY, violation))?;
    }
    function.blocks.iter_enumerated().try_for_each(|(id, block)| {
        check_block(program, function, block).map_err(|violation| (id, violation))
    })
}

fn check_constant(program: &Program, constant: Const) -> Result<(), RuleViolation> {
    match constant {
        Const::Str(id) => require_in_range(id.index() < program.strings.len(), id),
        Const::Static(class) => check_user_class(program, class),
        _ => Ok(()),
    }
}

fn check_user_class(program: &Program, class: ClassId) -> Result<(), RuleViolation> {
    require_in_range(class.user_index().is_some_and(|index| index < program.slots.len()), class)
}

fn check_block(program: &Program, function: &Function, block: &Block) -> Result<(), RuleViolation> {
    if matches!(block.term, Term::Unwind) && function.error_convention == ErrorConvention::NoThrow {
        return Err(RuleViolation::UnwindInNoThrowFunction);
    }
    block.insts.iter().try_for_each(|inst| check_instruction(program, inst))
}

fn check_instruction(program: &Program, inst: &Inst) -> Result<(), RuleViolation> {
    let metadata = &program.metadata;
    require_in_range(
        inst.source_loc == SourceLocId::NONE
            || inst.source_loc.index() < metadata.source_locations.len(),
        inst.source_loc,
    )?;
    match inst.op {
        Op::Guard(_, id) | Op::Fail(id) | Op::ArrayGetChecked(_, _, id) => {
            require_in_range(id.index() < metadata.error_templates.len(), id)
        }
        Op::New(class) => check_user_class(program, class),
        Op::Call(id) => {
            require_in_range(id.index() < program.functions.len(), id)?;
            let is_valid = match program.functions[id].error_convention {
                ErrorConvention::NoThrow => true,
                ErrorConvention::Abort => inst.on_error == OnError::Propagate,
                ErrorConvention::StatusReturn => inst.on_error != OnError::Never,
            };
            if is_valid { Ok(()) } else { Err(RuleViolation::ErrorConventionMismatch(id)) }
        }
        _ => Ok(()),
    }
}
