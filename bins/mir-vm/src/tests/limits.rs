//! Very large functions, and recursions up to and beyond the depth limit.

use mir_schema::mir::CompareOp;
use ny_lir::{Function, Op, Repr, Term, Value};

use super::builder::LirBuilder;
use super::{build_program, reference, run_entry_function, with_vm};
use crate::codegen::{Compiler, LoadedProgram};
use crate::machine::Stack;

/// Builds a program that recurses `depth` times, with `live_count` values live across each call.
fn build_recursive_program(depth: i64, live_count: i64) -> Vec<Function> {
    let (mut entry, _) = LirBuilder::new(&[]);
    let depth = entry.int_constant(depth);
    let result = entry.emit_call(1, &[depth]);

    let (mut builder, params) = LirBuilder::new(&[Repr::Int]);
    builder.emit_op(Op::CheckStack, &[], Repr::Int);
    let (start, cond) =
        (builder.current_block(), builder.emit_compare_constant(CompareOp::Eq, params[0], 0));
    let then = builder.start_block(&[]).0;
    builder.emit_return(params[0]);
    let otherwise = builder.start_block(&[]).0;
    builder.set_terminator(start, Term::Branch { cond, then, otherwise });
    let live_values: Vec<_> =
        (1..=live_count).map(|delta| builder.emit_add_constant(params[0], -delta)).collect();
    let recursive_result = builder.emit_call(1, &live_values[..1]);
    builder.emit_hash(&live_values);
    let count = builder.emit_add_constant(recursive_result, 1);
    vec![entry.finish(result), builder.finish(count)]
}

fn count_registers(function: Function) -> u32 {
    let program = super::with_runtime(|runtime| {
        LoadedProgram::new(runtime, build_program(vec![function]), 0, None)
    });
    Compiler::default().compile_function(&program, program.entry).register_count
}

fn assert_matches_reference(function: Function) {
    let expected = reference::evaluate_program(std::slice::from_ref(&function));
    assert_eq!(
        run_entry_function(vec![function]),
        Some(expected.expect("the function must not raise"))
    );
}

#[test]
fn small_frames_reach_call_depth_of_one_million() {
    assert_eq!(run_entry_function(build_recursive_program(1_000_000, 1)), Some(1_000_000));
}

#[test]
fn large_frames_reach_minimum_call_depth_beyond_default_stack_size() {
    assert_eq!(run_entry_function(build_recursive_program(10_000, 1000)), Some(10_000));
}

#[test]
fn stack_larger_than_address_space_is_an_error() {
    let error = Stack::new(std::iter::repeat_n(1 << 40, 1 << 16)).err();
    assert_eq!(error.expect("the reservation must fail").to_string(), "out of memory");
}

#[test]
fn infinite_recursion_raises_error() {
    assert_eq!(run_entry_function(build_recursive_program(-1, 1)), None);
    assert_eq!(run_entry_function(build_recursive_program(-1, 500)), None);
}

/// In a build that makes no tail calls, each handler would otherwise add a native frame.
#[test]
fn long_straight_line_code_fits_small_native_stack() {
    let (mut builder, _) = LirBuilder::new(&[]);
    let zero = builder.int_constant(0);
    let straight = (0..200_000).fold(zero, |sum, _| builder.emit_add_constant(sum, 1));
    let looped = builder.emit_counted_loop(1_000_000, &[straight], |builder, sum| {
        vec![builder.emit_add_constant(sum[0], 1)]
    });
    let functions = vec![builder.finish(looped[0])];
    // SAFETY: the entry function has no parameters.
    let run = || with_vm(functions, |vm| unsafe { vm.call_function(0.into(), &[]) }).payload;
    let thread = std::thread::Builder::new().stack_size(512 << 10).spawn(run);
    assert_eq!(thread.unwrap().join().unwrap(), 1_200_000);
}

#[test]
fn thousands_of_values_rotate_through_a_loop() {
    let (mut builder, _) = LirBuilder::new(&[]);
    let first: Vec<_> = (0..5000).map(|value| builder.int_constant(value)).collect();
    let last = builder.emit_counted_loop(3, &first, |_, mut carried| {
        carried.rotate_left(7);
        carried
    });
    let hash = builder.emit_hash(&last);
    assert_matches_reference(builder.finish(hash));
}

/// This exhausts the coalescer's budget, after which the code must still be correct.
#[test]
fn many_values_stay_live_across_many_loops() {
    let (mut builder, _) = LirBuilder::new(&[]);
    let mut values = vec![builder.int_constant(1)];
    for index in 0..2000 {
        values.extend(builder.emit_counted_loop(2, &values[index..], |builder, it| {
            vec![builder.emit_add_constant(it[0], 3)]
        }));
    }
    let hash = builder.emit_hash(&values);
    assert_matches_reference(builder.finish(hash));
}

#[test]
fn registers_are_reused_across_consecutive_loops() {
    let (mut builder, _) = LirBuilder::new(&[]);
    let first: Vec<Value> = (0..3).map(|value| builder.int_constant(value)).collect();
    let step =
        |builder: &mut LirBuilder, it: Vec<Value>| vec![builder.emit_hash(&it), it[0], it[1]];
    let last = (0..500).fold(first, |values, _| builder.emit_counted_loop(2, &values, step));
    let function = builder.finish(last[0]);
    assert!(count_registers(function.clone()) < 12);
    assert_matches_reference(function);
}
