//! Interprets a branch condition as a predicate on the type of one value.

use mir_schema::mir::{CompareOp, Const, UnOp};
use ny_lir::cfg::{BlockId, Blocks, Term, Value};
use ny_lir::id::{IdVec, filled_table};

use super::{Inst, Op, Selector};

#[derive(Clone, Copy, Debug)]
pub struct Condition {
    pub subject: Value,
    pub predicate: Predicate,
    /// The `then` edge is taken when the predicate is false.
    pub negated: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Predicate {
    Truthy,
    EqualsNull,
    /// Holds a selector for which `is_type_test` is true.
    TypeTest(Selector),
}

/// The maximum number of definitions that are inspected through nested `!` operators.
const MAX_NEGATION_DEPTH: usize = 4;

pub(super) fn analyse_branch_conditions(
    blocks: &Blocks<Op>,
    constants: &IdVec<Value, Option<Const>>,
) -> IdVec<BlockId, Option<Condition>> {
    if blocks.len() == 1 {
        return filled_table(1, None);
    }
    let mut definition: IdVec<Value, Option<&Inst>> = filled_table(constants.len(), None);
    for inst in blocks.iter().flat_map(|block| &block.insts) {
        if let Some(dst) = inst.dst {
            definition[dst] = Some(inst);
        }
    }
    let analyse_condition = |mut subject: Value| {
        let mut negated = false;
        for _ in 0..MAX_NEGATION_DEPTH {
            let Some(inst) = definition[subject] else { break };
            match inst.op {
                Op::Unary(UnOp::Not) => (subject, negated) = (inst.args[0], !negated),
                Op::Send(selector) if selector.is_type_test() => {
                    return Condition {
                        subject: inst.args[0],
                        predicate: Predicate::TypeTest(selector),
                        negated,
                    };
                }
                Op::Compare(op @ (CompareOp::Eq | CompareOp::Ne)) => {
                    let is_null = |&arg: &Value| matches!(constants[arg], Some(Const::Null));
                    let Some(null_index) = inst.args.iter().position(is_null) else { break };
                    let negated = negated ^ (op == CompareOp::Ne);
                    return Condition {
                        subject: inst.args[1 - null_index],
                        predicate: Predicate::EqualsNull,
                        negated,
                    };
                }
                _ => break,
            }
        }
        Condition { subject, predicate: Predicate::Truthy, negated }
    };
    let conditions = blocks.iter().map(|block| match block.term {
        Term::Branch { cond, .. } => Some(analyse_condition(cond)),
        _ => None,
    });
    conditions.collect()
}
