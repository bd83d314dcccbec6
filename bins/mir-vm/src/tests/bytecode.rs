//! A snapshot of the expected code quality: a rotated loop, no moves for its variables, a select
//! instead of a short branch, an unlikely arm out of line, and arguments computed in the callee's
//! frame.

use mir_schema::mir::{BinOp, CompareOp};
use ny_lir::{Op, Repr, Term};

use super::build_program;
use super::builder::LirBuilder;

#[test]
fn loop_with_branches_and_call_matches_snapshot() {
    let (mut builder, params) = LirBuilder::new(&[Repr::Int, Repr::Dyn]);
    let last = builder.emit_counted_loop(100, &params[..1], |builder, sum| {
        let (header, cond) =
            (builder.current_block(), builder.emit_compare_constant(CompareOp::Gt, sum[0], 50));
        let (then, decremented) =
            (builder.start_block(&[]).0, builder.emit_add_constant(sum[0], -9));
        let otherwise = builder.start_block(&[]).0;
        let (middle, merged_sum) = builder.start_block(&[Repr::Int]);
        builder.set_terminator(header, Term::Branch { cond, then, otherwise });
        builder.set_jump(then, middle, &[decremented]);
        builder.set_jump(otherwise, middle, &sum);

        let ten = builder.int_constant(10);
        let digit = builder.emit_arithmetic(BinOp::Rem, merged_sum[0], ten);
        let cond = builder.emit_compare_constant(CompareOp::Eq, digit, 7);
        let then = builder.start_block(&[]).0;
        let (next, boxed) = (
            builder.emit_add_constant(digit, 1),
            builder.emit_op(Op::Cast, &merged_sum, Repr::Dyn),
        );
        let called = builder.emit_call(0, &[next, boxed]);
        let otherwise = builder.start_block(&[]).0;
        let (bottom, result) = builder.start_block(&[Repr::Int]);
        builder.set_terminator(middle, Term::Branch { cond, then, otherwise });
        builder.set_jump(then, bottom, &[called]);
        builder.set_jump(otherwise, bottom, &merged_sum);
        result
    });
    // Remove the superinstruction marks, which change whenever those are reselected.
    let text =
        super::dump_bytecode(build_program(vec![builder.finish(last[0])])).replace(" + ", "   ");
    insta::assert_snapshot!(text);
}
