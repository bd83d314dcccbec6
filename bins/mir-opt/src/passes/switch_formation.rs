//! Switch formation: converts a chain of comparisons of one value with integer constants or classes
//! into a `Switch`.

use mir_schema::mir::CompareOp;

use crate::function_builder::FunctionBuilder;
use ny_lir::cfg::{BlockId, CfgInfo, OnError, Term, Value, Values};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{Function, Inst, Op, Repr, TagSet, ValueInfo, ValueTest};

/// A shorter chain is as fast as an indirect jump.
const MIN_CASES: usize = 4;

/// A branch on whether a value, or its class, equals a constant.
#[derive(Clone, Copy)]
struct CaseTest {
    scrutinee: Value,
    tests_class: bool,
    case: (i64, BlockId),
    otherwise: BlockId,
}

/// Returns `true` if `function` changed.
pub fn convert_chains_to_switches(function: &mut FunctionBuilder, cfg_info: &CfgInfo) -> bool {
    if function.blocks.len() <= MIN_CASES {
        return false;
    }
    let mut use_counts: IdVec<Value, u32> = filled_table(function.values.len(), 0);
    function
        .blocks
        .iter()
        .flat_map(|block| block.operands())
        .for_each(|operand| use_counts[operand] += 1);
    let mut absorbed: IdVec<BlockId, bool> = filled_table(function.blocks.len(), false);
    for id in function.blocks.keys() {
        let Some(first) = match_case_test(function, id, &use_counts).filter(|_| !absorbed[id])
        else {
            continue;
        };
        let chain = std::iter::successors(Some(first), |last| {
            let has_only_test = function.blocks[last.otherwise].insts.len() == 1
                && cfg_info.preds(last.otherwise).len() == 1;
            match_case_test(function, last.otherwise, &use_counts).filter(|next| {
                has_only_test
                    && (next.scrutinee, next.tests_class) == (first.scrutinee, first.tests_class)
            })
        });
        let chain: Vec<CaseTest> = chain.collect();
        if chain.len() >= MIN_CASES {
            chain[..chain.len() - 1]
                .iter()
                .for_each(|case_test| absorbed[case_test.otherwise] = true);
            emit_switch(function, id, &chain);
        }
    }
    absorbed.contains(&true)
}

fn match_case_test(
    function: &Function,
    id: BlockId,
    use_counts: &IdVec<Value, u32>,
) -> Option<CaseTest> {
    let block = &function.blocks[id];
    let Term::Branch { cond, then, otherwise } = block.term else { return None };
    let test = block.insts.last().filter(|last| last.dst == Some(cond) && use_counts[cond] == 1)?;
    let (word, then, otherwise) = match test.op {
        Op::Is(ValueTest::Class(class)) => (class.0.into(), then, otherwise),
        Op::Compare(CompareOp::Eq) => {
            (function.constant(test.args[1])?.as_word()?, then, otherwise)
        }
        Op::Compare(CompareOp::Ne) => {
            (function.constant(test.args[1])?.as_word()?, otherwise, then)
        }
        _ => return None,
    };
    Some(CaseTest {
        scrutinee: test.args[0],
        tests_class: matches!(test.op, Op::Is(_)),
        case: (word, then),
        otherwise,
    })
}

fn emit_switch(function: &mut FunctionBuilder, id: BlockId, chain: &[CaseTest]) {
    let mut cases: Vec<_> = chain.iter().map(|case_test| case_test.case).collect();
    // The sort is stable, so the first test of a duplicated constant takes precedence.
    cases.sort_by_key(|case| case.0);
    cases.dedup_by_key(|case| case.0);
    let CaseTest { scrutinee, tests_class, otherwise: default, .. } = chain[chain.len() - 1];
    let source_loc =
        function.blocks[id].insts.pop().expect("the block ends with its comparison").source_loc;
    let mut value = scrutinee;
    if function.repr(scrutinee) != Repr::Int || tests_class {
        value = function.add_value(ValueInfo::new(Repr::Int, TagSet::INT));
        let (op, args) =
            (if tests_class { Op::ClassOf } else { Op::Cast }, Values::from([scrutinee]));
        function.blocks[id].insts.push(Inst {
            op,
            dst: Some(value),
            args,
            source_loc,
            on_error: OnError::Never,
        });
    }
    function.blocks[id].term = Term::Switch { value, cases: cases.into(), default };
}
