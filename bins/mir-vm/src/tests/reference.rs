//! A minimal reference evaluator for scalar LIR.

use mir_schema::mir::{BinOp, CompareOp};
use ny_lir::{BlockId, Const, FuncId, Function, Inst, OnError, Op, Repr, Term, Value, ValueTest};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Scalar {
    Null,
    /// Also a Bool.
    Int(i64),
    Float(f64),
}

/// Returns the Int result of the first function, or `None` if it raises.
pub fn evaluate_program(functions: &[Function]) -> Option<i64> {
    evaluate_function(functions, FuncId(0), Vec::new()).map(expect_int)
}

fn expect_int(value: Scalar) -> i64 {
    let Scalar::Int(value) = value else { panic!("expected an Int operand") };
    value
}

fn evaluate_function(functions: &[Function], id: FuncId, mut args: Vec<Scalar>) -> Option<Scalar> {
    let function = &functions[id.index()];
    let constants = function.values.iter().map(|info| match info.constant {
        Some(Const::Int(value)) => Scalar::Int(value),
        Some(Const::Float(bits)) => Scalar::Float(f64::from_bits(bits)),
        _ => Scalar::Null,
    });
    let mut values: Vec<_> = constants.collect();
    let read = |values: &[Scalar], args: &[Value]| -> Vec<_> {
        args.iter().map(|arg| values[arg.index()]).collect()
    };
    let mut block_id = BlockId::ENTRY;
    'blocks: loop {
        let block = &function.blocks[block_id];
        block.params.iter().zip(args.drain(..)).for_each(|(to, arg)| values[to.index()] = arg);
        for inst in &block.insts {
            match (
                evaluate_instruction(functions, function, inst, read(&values, &inst.args)),
                inst.on_error,
            ) {
                (Some(result), _) => values[inst.dst?.index()] = result,
                (None, OnError::Goto(handler)) => {
                    block_id = handler;
                    continue 'blocks;
                }
                (None, _) => return None,
            }
        }
        let operands = read(&values, block.term.operands());
        block_id = match block.term {
            Term::Jump { target, .. } => {
                args = operands;
                target
            }
            Term::Branch { then, otherwise, .. } => {
                [otherwise, then][expect_int(operands[0]) as usize]
            }
            Term::Switch { ref cases, default, .. } => cases
                .iter()
                .find(|case| case.0 == expect_int(operands[0]))
                .map_or(default, |case| case.1),
            Term::Return(_) => return Some(operands[0]),
            Term::Unwind | Term::Unreachable => return None,
        };
    }
}

fn evaluate_instruction(
    functions: &[Function],
    function: &Function,
    inst: &Inst,
    args: Vec<Scalar>,
) -> Option<Scalar> {
    use Scalar::{Float, Int, Null};
    Some(match (inst.op, &args[..]) {
        (Op::Int(op), &[Int(a), Int(b)]) => Int(match op {
            BinOp::Add => a.wrapping_add(b),
            BinOp::Sub => a.wrapping_sub(b),
            BinOp::Mul => a.wrapping_mul(b),
            BinOp::Div | BinOp::Rem if b == 0 => return None,
            BinOp::Div => a.wrapping_div(b),
            BinOp::Rem => a.wrapping_rem(b),
            BinOp::And => a & b,
            BinOp::Or => a | b,
            BinOp::Xor => a ^ b,
            BinOp::Shl => a << (b & 63),
            BinOp::Shr => a >> (b & 63),
        }),
        (Op::Float(BinOp::Add), &[Float(a), Float(b)]) => Float(a + b),
        (Op::Float(BinOp::Sub), &[Float(a), Float(b)]) => Float(a - b),
        (Op::Float(BinOp::Mul), &[Float(a), Float(b)]) => Float(a * b),
        (Op::ToFloat, &[Int(a)]) => Float(a as f64),
        (Op::Not, &[Int(a)]) => Int(1 - a),
        (Op::Compare(op), &[a, b]) => Int(i64::from(match op {
            CompareOp::Eq => a == b,
            CompareOp::Ne => a != b,
            CompareOp::Lt => a < b,
            CompareOp::Le => a <= b,
            CompareOp::Gt => a > b,
            CompareOp::Ge => a >= b,
        })),
        (Op::Cast, &[Null]) if function.repr(inst.dst?) == Repr::Int => Int(0),
        (Op::Cast, &[a]) => a,
        (Op::Is(ValueTest::Number), &[a]) => Int(i64::from(a != Null)),
        (Op::Call(callee), _) => evaluate_function(functions, callee, args)?,
        (op, _) => panic!("the reference evaluator does not support {op:?}"),
    })
}
