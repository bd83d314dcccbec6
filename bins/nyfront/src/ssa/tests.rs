//! Generates random control-flow graphs, executes random paths through their SSA form, and checks
//! that each read observes the last write on the path.

use fastrand::Rng;
use foldhash::HashMap;
use mir_schema::Interner;
use mir_schema::mir::{Const, Function, Op, Terminator, ValueId};

use super::{Label, SsaBuilder, Variable};

/// A write is a constant whose value is its variable's number. A read is a `static_data_load`
/// whose symbol is that number.
struct CfgGenerator {
    rng: Rng,
    interner: Interner,
    ssa: SsaBuilder,
    condition: ValueId,
    in_scope: Vec<(i64, Variable)>,
    variable_count: i64,
    /// Every label that the current code may jump to.
    exits: Vec<Label>,
}

impl CfgGenerator {
    fn emit_write(&mut self, (number, variable): (i64, Variable)) {
        let dst = self.ssa.create_value();
        self.ssa.emit(Op::Const { dst, value: Const::Int(number) }, None);
        self.ssa.write_variable(variable, dst);
    }

    fn generate_block(&mut self, depth: u32) {
        let outer = self.in_scope.len();
        self.variable_count += 1;
        let new_variable = (self.variable_count, self.ssa.create_variable());
        self.emit_write(new_variable);
        self.in_scope.push(new_variable);
        for _ in 0..self.rng.u32(0..6) {
            self.generate_statement(depth);
        }
        self.in_scope.truncate(outer);
    }

    fn generate_statement(&mut self, depth: u32) {
        let (number, variable) = self.in_scope[self.rng.usize(..self.in_scope.len())];
        let (first, second, end) =
            (self.ssa.create_label(), self.ssa.create_label(), self.ssa.create_label());
        match self.rng.u32(0..if depth == 0 { 6 } else { 10 }) {
            0 | 1 => self.emit_write((number, variable)),
            2..5 => {
                let (index, dst) = (self.ssa.read_variable(variable), self.ssa.create_value());
                let symbol = self.interner.intern(&number.to_string());
                self.ssa.emit(Op::StaticDataLoad { dst, symbol, index }, None);
            }
            5 => match self.rng.choice(self.exits.iter().copied()) {
                Some(exit) if self.rng.u32(0..4) == 0 => self.ssa.jump(exit),
                Some(exit) => self.ssa.branch(self.condition, exit, end),
                None => {}
            },
            6 | 7 => {
                self.ssa.branch(self.condition, first, second);
                for arm in [first, second] {
                    self.ssa.enter_block(arm);
                    self.exits.push(end);
                    self.generate_block(depth - 1);
                    self.exits.pop();
                    self.ssa.jump(end);
                }
            }
            _ => {
                let header = self.ssa.begin_loop();
                self.exits.extend([header, end]);
                self.generate_block(depth - 1);
                self.exits.truncate(self.exits.len() - 2);
                self.ssa.branch(self.condition, first, end);
                self.ssa.enter_block(first);
                self.ssa.end_loop(header);
            }
        }
        self.ssa.enter_block(end);
    }
}

fn generate_function(seed: u64, interner: &Interner) -> Function {
    let mut ssa = SsaBuilder::default();
    ssa.start_function();
    let (rng, condition) = (Rng::with_seed(seed), ssa.create_value());
    let mut generator = CfgGenerator {
        rng,
        interner: interner.clone(),
        ssa,
        condition,
        in_scope: Vec::new(),
        variable_count: 0,
        exits: Vec::new(),
    };
    generator.generate_block(5);
    generator.ssa.ret(None);
    let mut function = Function {
        name: interner.intern("random"),
        display_name: None,
        pos: None,
        captures: Vec::new(),
        params: vec![condition],
        blocks: Vec::new(),
        value_names: Vec::new(),
    };
    generator.ssa.finish_function(&mut function);
    function
}

/// Executes one random path through `function`, and returns the number of reads that it checked.
fn check_random_path(function: &Function, interner: &Interner, rng: &mut Rng) -> usize {
    let (mut values, mut last_writes) = (HashMap::default(), HashMap::default());
    let (mut block, mut instruction_count, mut read_count) = (&function.blocks[0], 0, 0);
    for _ in 0..100 {
        for instruction in &block.instructions {
            instruction_count += 1;
            match instruction.op {
                Op::Const { dst, value: Const::Int(number) } => {
                    values.insert(dst, instruction_count);
                    last_writes.insert(number.to_string(), instruction_count);
                }
                Op::StaticDataLoad { symbol, index, .. } => {
                    assert_eq!(
                        values.get(&index),
                        last_writes.get(interner.resolve(symbol)),
                        "{function:#?}"
                    );
                    read_count += 1;
                }
                ref other => panic!("unexpected {other:?}"),
            }
        }
        let next = match block.terminator {
            Terminator::Jump { target } => target,
            Terminator::Branch { then, otherwise, .. } => [then, otherwise][rng.usize(..2)],
            _ => break,
        };
        let from = std::mem::replace(&mut block, &function.blocks[next.0 as usize]).id;
        let merged = block.phis.iter().map(|phi| {
            let (input, _) = phi.incoming.iter().find(|input| input.1 == from).unwrap();
            (phi.dst, values[input])
        });
        let merged: Vec<_> = merged.collect();
        values.extend(merged);
    }
    read_count
}

#[test]
fn reads_observe_the_last_write_and_no_phi_is_trivial() {
    let (interner, mut read_count) = (Interner::new(), 0);
    for seed in 0..1500 {
        let (function, mut rng) = (generate_function(seed, &interner), Rng::with_seed(seed));
        read_count +=
            (0..10).map(|_| check_random_path(&function, &interner, &mut rng)).sum::<usize>();
        for phi in function.blocks.iter().flat_map(|block| &block.phis) {
            let mut others =
                phi.incoming.iter().map(|input| input.0).filter(|&input| input != phi.dst);
            let first = others.next();
            assert!(others.any(|input| Some(input) != first), "seed {seed}: {phi:?}");
        }
    }
    assert!(read_count > 10_000, "only {read_count} reads were reached");
}
