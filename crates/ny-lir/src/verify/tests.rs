use std::assert_matches;

use mir_schema::mir::BinOp;

use super::*;
use crate::{
    Block, Const, ErrorConvention, ErrorTemplateId, Inst, OnError, Op, Repr, SourceLocId, StringId,
    TagSet, Term, Value, ValueInfo,
};

const ONE: Value = Value(0);
const SUM: Value = Value(1);
const FLAG: Value = Value(2);

/// Builds a valid program whose only function is `b0: SUM = ONE + ONE; jump b1` and
/// `b1: return SUM`.
fn build_program() -> Program {
    let int = ValueInfo::new(Repr::Int, TagSet::INT);
    let addition = Inst {
        op: Op::Int(BinOp::Add),
        dst: Some(SUM),
        args: [ONE, ONE].into_iter().collect(),
        source_loc: SourceLocId::NONE,
        on_error: OnError::Never,
    };
    let function = Function {
        name: "main".into(),
        source_loc: SourceLocId::NONE,
        values: vec![
            ValueInfo { constant: Some(Const::Int(1)), ..int },
            int,
            ValueInfo {
                constant: Some(Const::Bool(true)),
                ..ValueInfo::new(Repr::Bool, TagSet::BOOL)
            },
        ]
        .into(),
        blocks: vec![
            Block { insts: vec![addition], term: Term::jump(BlockId(1)), ..Block::default() },
            Block { term: Term::Return(Some(SUM)), ..Block::default() },
        ]
        .into(),
        result: Some(Repr::Int),
        error_convention: ErrorConvention::NoThrow,
    };
    Program {
        metadata: Default::default(),
        functions: vec![function].into(),
        strings: Default::default(),
        slots: Vec::new(),
        static_classes: Vec::new(),
        entry: FuncId(0),
        to_string_hook: None,
        callback_hook: None,
    }
}

/// Applies `mutate` to the valid program's function, and returns the resulting violation.
fn find_violation(level: VerifyLevel, mutate: impl FnOnce(&mut Function)) -> Option<RuleViolation> {
    let mut program = build_program();
    mutate(&mut program.functions[FuncId(0)]);
    match verify_program(program, level).err()? {
        VerifyError::InvalidFunction { violation, .. } => Some(violation),
        error => panic!("unexpected error: {error}"),
    }
}

fn find_structural_violation(mutate: impl FnOnce(&mut Function)) -> RuleViolation {
    find_violation(VerifyLevel::Structure, mutate).expect("the verifier rejects the function")
}

fn find_instruction_violation(mutate: impl FnOnce(&mut Inst)) -> RuleViolation {
    find_structural_violation(|function| mutate(&mut function.blocks[BlockId::ENTRY].insts[0]))
}

fn find_terminator_violation(term: Term) -> RuleViolation {
    find_structural_violation(|function| function.blocks[BlockId::ENTRY].term = term)
}

#[test]
fn accepts_valid_program() {
    assert_eq!(find_violation(VerifyLevel::Full, |_| {}), None);
}

#[test]
fn rejects_out_of_range_ids_without_panicking() {
    let violations = [
        find_instruction_violation(|inst| inst.args[0] = Value(9)),
        find_instruction_violation(|inst| inst.dst = Some(Value(9))),
        find_instruction_violation(|inst| inst.op = Op::Call(FuncId(9))),
        find_instruction_violation(|inst| inst.op = Op::Fail(ErrorTemplateId(9))),
        find_instruction_violation(|inst| inst.op = Op::New(nyrt::layout::ClassId::FIRST_USER)),
        find_instruction_violation(|inst| inst.source_loc = SourceLocId(9)),
        find_instruction_violation(|inst| inst.on_error = OnError::Goto(BlockId(9))),
        find_terminator_violation(Term::jump(BlockId(9))),
        find_structural_violation(|function| function.blocks.clear()),
        find_structural_violation(|function| {
            function.values[ONE].constant = Some(Const::Str(StringId(9)));
        }),
    ];
    for violation in violations {
        assert_matches!(violation, RuleViolation::IdOutOfRange(_));
    }
    let program = Program { to_string_hook: Some(FuncId(9)), ..build_program() };
    assert_eq!(
        verify_program(program, VerifyLevel::Structure).err(),
        Some(VerifyError::MissingRootFunction(FuncId(9)))
    );
}

#[test]
fn rejects_mismatched_representations() {
    let violations = [
        find_instruction_violation(|inst| inst.args[1] = FLAG),
        find_instruction_violation(|inst| inst.args.clear()),
        find_instruction_violation(|inst| inst.op = Op::Call(FuncId(0))),
        find_terminator_violation(Term::Return(Some(FLAG))),
        find_terminator_violation(Term::Jump {
            target: BlockId(1),
            args: [ONE].into_iter().collect(),
        }),
    ];
    for violation in violations {
        assert_matches!(violation, RuleViolation::ReprMismatch { .. });
    }
}

#[test]
fn rejects_invalid_edges() {
    let target = BlockId(1);
    assert_eq!(find_terminator_violation(Term::jump(BlockId::ENTRY)), RuleViolation::EdgeToEntry);
    let cases = Box::new([(2, target), (1, target)]);
    assert_eq!(
        find_terminator_violation(Term::Switch { value: ONE, cases, default: target }),
        RuleViolation::UnsortedSwitchCases
    );
    let violation = find_structural_violation(|function| {
        function.blocks[target].params.push(SUM);
        function.blocks[BlockId::ENTRY].term =
            Term::Branch { cond: FLAG, then: target, otherwise: target };
    });
    assert_eq!(violation, RuleViolation::MissingBlockArguments(target));
}

#[test]
fn rejects_error_convention_violations() {
    assert_eq!(find_terminator_violation(Term::Unwind), RuleViolation::UnwindInNoThrowFunction);
    for convention in [ErrorConvention::Abort, ErrorConvention::StatusReturn] {
        let violation = find_structural_violation(|function| {
            function.error_convention = convention;
            let call = &mut function.blocks[BlockId::ENTRY].insts[0];
            call.op = Op::Call(FuncId(0));
            call.args.clear();
        });
        assert_eq!(violation, RuleViolation::ErrorConventionMismatch(FuncId(0)));
    }
}

#[test]
fn rejects_duplicate_definition() {
    let violation =
        find_structural_violation(|function| function.blocks[BlockId::ENTRY].params.push(SUM));
    assert_eq!(violation, RuleViolation::DuplicateDefinition(SUM));
}

#[test]
fn full_level_rejects_use_of_result_on_its_error_edge() {
    let add_error_edge = |function: &mut Function| {
        function.blocks[BlockId::ENTRY].insts[0].on_error = OnError::Goto(BlockId(1));
    };
    assert_eq!(find_violation(VerifyLevel::Structure, add_error_edge), None);
    assert_eq!(
        find_violation(VerifyLevel::Full, add_error_edge),
        Some(RuleViolation::UndefinedValue(SUM))
    );
}
