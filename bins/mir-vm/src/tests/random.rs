//! Compares random functions with the reference evaluator. They stress accumulator allocation,
//! coalescing, register reuse, parallel moves, if-conversion and block layout.

use fastrand::Rng;
use mir_schema::mir::{BinOp, CompareOp};
use ny_lir::{BlockId, Const, Function, OnError, Op, Repr, Term, Value, ValueTest};

use super::builder::LirBuilder;
use super::{build_program, reference, run_entry_function};

const VARIABLE_REPRS: [Repr; 8] =
    [Repr::Int, Repr::Int, Repr::Int, Repr::Int, Repr::Float, Repr::Float, Repr::Dyn, Repr::Bool];
/// The number of variables that each function takes as parameters. It may call later functions.
const PARAMETER_COUNTS: [usize; 4] = [0, 8, 2, 0];
const INT_CONSTANTS: [i64; 12] = [0, 1, 2, 3, 5, 8, 64, 1000, -1, -7, i64::MIN, i64::MAX];
const FLOAT_CONSTANTS: [f64; 6] = [0.0, -0.0, 1.5, -2.0, f64::NAN, f64::INFINITY];
const ARITHMETIC_OPS: [BinOp; 8] = {
    use BinOp::*;
    [Add, Sub, Mul, And, Or, Xor, Shl, Shr]
};
const COMPARISON_OPS: [CompareOp; 6] = {
    use CompareOp::*;
    [Eq, Ne, Lt, Le, Gt, Ge]
};

/// The current value of each variable in [`VARIABLE_REPRS`].
type Variables = Vec<Value>;

struct FunctionGenerator<'a> {
    random: &'a mut Rng,
    function_index: usize,
}

impl FunctionGenerator<'_> {
    fn choose_item<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())]
    }

    fn generate_function(&mut self) -> Function {
        let (mut builder, mut variables) =
            LirBuilder::new(&VARIABLE_REPRS[..PARAMETER_COUNTS[self.function_index]]);
        if self.function_index == 2 {
            builder.emit_call(3, &[]);
        }
        for &repr in &VARIABLE_REPRS[variables.len()..] {
            variables.push(self.generate_expression(&mut builder, &variables, repr, 1));
        }
        let variables = self.generate_statements(&mut builder, variables, 3 - self.function_index);
        let observed: Vec<_> =
            variables.iter().map(|&it| self.convert_to_int(&mut builder, it)).collect();
        let hash = builder.emit_hash(&observed);
        builder.finish(hash)
    }

    fn convert_to_int(&mut self, builder: &mut LirBuilder, value: Value) -> Value {
        let cond = match builder.function.repr(value) {
            Repr::Int => return value,
            Repr::Dyn if self.random.bool() => {
                return builder.emit_op(Op::Cast, &[value], Repr::Int);
            }
            Repr::Dyn => builder.emit_op(Op::Is(ValueTest::Number), &[value], Repr::Bool),
            Repr::Float => {
                let bound = self.generate_expression(builder, &[], Repr::Float, 0);
                builder.emit_op(Op::Compare(CompareOp::Lt), &[value, bound], Repr::Bool)
            }
            _ => value,
        };
        let (before, then, otherwise) =
            (builder.current_block(), builder.start_block(&[]).0, builder.start_block(&[]).0);
        builder.set_terminator(before, Term::Branch { cond, then, otherwise });
        let predecessors =
            [(then, vec![builder.int_constant(1)]), (otherwise, vec![builder.int_constant(2)])];
        emit_join_block(builder, &predecessors)[0]
    }

    fn generate_expression(
        &mut self,
        builder: &mut LirBuilder,
        available: &[Value],
        repr: Repr,
        depth: u32,
    ) -> Value {
        let candidates: Vec<_> =
            available.iter().filter(|&&it| builder.function.repr(it) == repr).collect();
        let is_leaf = depth == 0 || self.random.u8(..3) == 0;
        if is_leaf && !candidates.is_empty() && self.random.u8(..4) != 0 {
            return *self.choose_item(&candidates);
        }
        let (op, operands): (_, &[Repr]) = match (repr, is_leaf, self.random.u8(..4)) {
            (Repr::Int, true, _) => return builder.int_constant(self.choose_item(&INT_CONSTANTS)),
            (Repr::Float, true, _) => {
                return builder.new_value(
                    repr,
                    Some(Const::Float(self.choose_item(&FLOAT_CONSTANTS).to_bits())),
                );
            }
            (Repr::Dyn, _, 0) => return builder.new_value(repr, Some(Const::Null)),
            (Repr::Dyn, ..) => (Op::Cast, &[Repr::Int]),
            (Repr::Int, ..) => (Op::Int(self.choose_item(&ARITHMETIC_OPS)), &[Repr::Int; 2]),
            (Repr::Float, _, 0) => (Op::ToFloat, &[Repr::Int]),
            (Repr::Float, ..) => {
                (Op::Float(self.choose_item(&ARITHMETIC_OPS[..3])), &[Repr::Float; 2])
            }
            (_, false, 0) => (Op::Not, &[Repr::Bool]),
            (_, _, 1) => (Op::Compare(self.choose_item(&COMPARISON_OPS)), &[Repr::Float; 2]),
            _ => (Op::Compare(self.choose_item(&COMPARISON_OPS)), &[Repr::Int; 2]),
        };
        let operand =
            |&repr| self.generate_expression(builder, available, repr, depth.saturating_sub(1));
        let args: Vec<_> = operands.iter().map(operand).collect();
        builder.emit_op(op, &args, repr)
    }

    fn generate_statements(
        &mut self,
        builder: &mut LirBuilder,
        mut variables: Variables,
        depth: usize,
    ) -> Variables {
        for _ in 0..self.random.usize(..3 + 2 * depth) {
            let target = self.random.usize(..VARIABLE_REPRS.len());
            match self.random.u8(if depth == 0 { 0..5 } else { 0..11 }) {
                0 => {
                    variables[target % 4] = builder
                        .emit_add_constant(variables[target % 4], self.choose_item(&INT_CONSTANTS))
                }
                1..3 => {
                    variables[target] =
                        self.generate_expression(builder, &variables, VARIABLE_REPRS[target], 2)
                }
                3 => variables[..4].rotate_left(target % 4),
                4 => variables.swap(target % 4, self.random.usize(..4)),
                5 => {
                    variables = builder.emit_counted_loop(
                        self.random.i64(0..4),
                        &variables,
                        |builder, carried| self.generate_statements(builder, carried, depth - 1),
                    );
                }
                6 | 7 => variables = self.generate_branch(builder, &variables, depth - 1),
                8 => variables = self.generate_switch(builder, &variables, depth - 1),
                9 => variables = self.generate_try_catch(builder, &variables, depth - 1),
                _ => variables[target % 4] = self.generate_call(builder, &variables),
            }
        }
        variables
    }

    fn generate_call(&mut self, builder: &mut LirBuilder, variables: &Variables) -> Value {
        let callee = self.random.usize(self.function_index + 1..PARAMETER_COUNTS.len());
        let argument = |&repr| match repr {
            Repr::Int if callee < 3 && self.random.u8(..8) == 0 => builder.emit_call(3, &[]),
            _ => self.generate_expression(builder, variables, repr, 1),
        };
        let args: Vec<_> =
            VARIABLE_REPRS[..PARAMETER_COUNTS[callee]].iter().map(argument).collect();
        builder.emit_call(callee, &args)
    }

    /// Generates `count` arms and their join. Also returns the first block of each arm.
    fn generate_arms(
        &mut self,
        builder: &mut LirBuilder,
        variables: &Variables,
        count: usize,
        depth: usize,
    ) -> (Vec<BlockId>, Variables) {
        let arm = |_| {
            let start = builder.start_block(&[]).0;
            let after = self.generate_statements(builder, variables.clone(), depth);
            (start, (builder.current_block(), after))
        };
        let (starts, predecessors): (Vec<_>, Vec<_>) = (0..count).map(arm).unzip();
        (starts, emit_join_block(builder, &predecessors))
    }

    fn generate_branch(
        &mut self,
        builder: &mut LirBuilder,
        variables: &Variables,
        depth: usize,
    ) -> Variables {
        let (cond, before) =
            (self.generate_expression(builder, variables, Repr::Bool, 2), builder.current_block());
        let (arms, after) = self.generate_arms(builder, variables, 2, depth);
        builder.set_terminator(before, Term::Branch { cond, then: arms[0], otherwise: arms[1] });
        after
    }

    fn generate_switch(
        &mut self,
        builder: &mut LirBuilder,
        variables: &Variables,
        depth: usize,
    ) -> Variables {
        let (value, before) =
            (self.generate_expression(builder, variables, Repr::Int, 1), builder.current_block());
        let mut keys: Vec<_> = INT_CONSTANTS[..self.random.usize(1..INT_CONSTANTS.len())].into();
        keys.sort_unstable();
        let (arms, after) = self.generate_arms(builder, variables, keys.len().min(3) + 1, depth);
        let cases = keys.into_iter().zip(arms[1..].iter().copied().cycle()).collect();
        builder.set_terminator(before, Term::Switch { value, cases, default: arms[0] });
        after
    }

    /// A division or a call, whose error goes to a handler from the middle of a block.
    fn generate_try_catch(
        &mut self,
        builder: &mut LirBuilder,
        variables: &Variables,
        depth: usize,
    ) -> Variables {
        let mut succeeded = variables.clone();
        succeeded[0] = if self.random.bool() {
            self.generate_call(builder, variables)
        } else {
            let (op, divisor) =
                (self.choose_item(&[BinOp::Div, BinOp::Rem]), self.choose_item(&INT_CONSTANTS));
            let divisor =
                if self.random.bool() { builder.int_constant(divisor) } else { variables[2] };
            builder.emit_arithmetic(op, variables[1], divisor)
        };
        let block = builder.current_block();
        let raising_index = builder.function.blocks[block].insts.len() - 1;
        let succeeded = self.generate_statements(builder, succeeded, depth);
        if self.function_index > 0 && self.random.u8(..3) == 0 {
            return succeeded;
        }
        let (end, handler) = (builder.current_block(), builder.start_block(&[]).0);
        builder.function.blocks[block].insts[raising_index].on_error = OnError::Goto(handler);
        let failed = self.generate_statements(builder, variables.clone(), depth);
        let predecessors = [(end, succeeded), (builder.current_block(), failed)];
        emit_join_block(builder, &predecessors)
    }
}

/// Starts a block that `predecessors` jump to, with a parameter for each variable that differs.
fn emit_join_block(builder: &mut LirBuilder, predecessors: &[(BlockId, Variables)]) -> Variables {
    let mut after = predecessors[0].1.clone();
    let differs = |&index: &usize| predecessors.iter().any(|end| end.1[index] != after[index]);
    let differing: Vec<_> = (0..after.len()).filter(differs).collect();
    let reprs: Vec<_> =
        differing.iter().map(|&index| builder.function.repr(after[index])).collect();
    let (join, params) = builder.start_block(&reprs);
    for (end, variables) in predecessors {
        builder.set_jump(
            *end,
            join,
            &differing.iter().map(|&index| variables[index]).collect::<Vec<_>>(),
        );
    }
    differing.into_iter().zip(params).for_each(|(index, param)| after[index] = param);
    after
}

fn generate_program(seed: u64) -> Vec<Function> {
    let random = &mut Rng::with_seed(seed);
    (0..PARAMETER_COUNTS.len())
        .map(|index| FunctionGenerator { random, function_index: index }.generate_function())
        .collect()
}

#[test]
fn random_functions_match_reference_evaluator() {
    let mut raised_count = 0;
    for seed in 0..3000 {
        let expected = reference::evaluate_program(&generate_program(seed));
        raised_count += usize::from(expected.is_none());
        assert_eq!(run_entry_function(generate_program(seed)), expected, "seed {seed}");
    }
    assert!((1..600).contains(&raised_count), "{raised_count} programs end with an error");
}

#[test]
fn random_functions_match_reference_evaluator_across_tiers() {
    for seed in 0..300 {
        let expected = reference::evaluate_program(&generate_program(seed));
        for tier_up in [crate::TierUp::Eager, crate::TierUp::Random(seed)] {
            let actual = super::run_with_tiers(generate_program(seed), Some(tier_up));
            assert_eq!(actual, expected, "seed {seed}, {tier_up:?}");
        }
    }
}

#[test]
fn random_functions_cover_all_control_flow_opcodes() {
    let disassembly: String =
        (0..100).map(|seed| super::dump_bytecode(build_program(generate_program(seed)))).collect();
    for expected in ["ChooseEq", "ChooseLt", "Switch", "Search", "FloatNotLt", "errors at", "+ "] {
        assert!(disassembly.contains(expected), "the disassembly lacks {expected:?}");
    }
}
