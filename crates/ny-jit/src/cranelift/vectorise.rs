//! Runs most iterations of an element-wise loop with SIMD instructions, before the loop itself.
//!
//! The loop must have only an induction variable that counts up by one, no branch in its body, and
//! no side effect other than stores to `array[index]`. Such loops come from loop versioning. Two
//! arrays have the same buffer or disjoint ones, and every access uses the same index, so no
//! iteration depends on another.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use foldhash::{HashMap, HashSet};
use ny_lir::CompareOp;
use ny_native::ir::{
    BinaryOp, BlockId, Condition, Function, Inst, Op, Terminator, Type, Value, Var,
};

use super::function::{FunctionTranslator, convert_type};
use super::instruction::MEMORY_FLAGS;

/// Cranelift's vectors have 128 bits.
const LANE_COUNT: usize = 2;
const VECTORS_PER_ITERATION: usize = 2;
const ELEMENT_SIZE: u32 = 8;
const MAX_BODY_BLOCKS: usize = 16;

pub struct ElementwiseLoop<'a> {
    induction_variable: Value,
    /// The loop runs at least while the induction variable is less than this.
    limit: Value,
    /// The element addresses, loads, arithmetic and stores, in order.
    insts: Vec<&'a Inst>,
}

impl<'a> ElementwiseLoop<'a> {
    pub fn find(function: &'a Function, header: BlockId) -> Option<Self> {
        let block = &function.blocks[header];
        let (&[param], [test], &Terminator::Branch { cond, then, .. }) =
            (&block.params[..], &block.insts[..], &block.terminator)
        else {
            return None;
        };
        let induction_variable = Value::Var(param, Type::I64);
        let is_upper_bound =
            matches!(test.op, Op::Compare(Condition::Compare(CompareOp::Lt | CompareOp::Le)));
        if !is_upper_bound
            || test.args[0] != induction_variable
            || cond != Value::Var(test.results[0], Type::Bool)
        {
            return None;
        }
        let (body, next_index) = collect_straight_line_body(function, then, header)?;
        let increments = |inst: &&Inst| {
            inst.op == Op::Binary(BinaryOp::Add)
                && inst.args[..] == [induction_variable, Type::I64.const_int(1)]
                && next_index == Value::Var(inst.results[0], Type::I64)
        };
        body.iter().copied().find(increments)?;

        let results = body.iter().flat_map(|inst| &inst.results);
        let defined: HashSet<Var> = results.chain([&param, &test.results[0]]).copied().collect();
        let is_invariant = |value| !matches!(value, Value::Var(var, _) if defined.contains(&var));
        // The addresses and values that have a vector form.
        let mut vectors: HashSet<Var> = HashSet::default();
        let mut insts = Vec::new();
        for inst in body {
            let is_vector = |value| matches!(value, Value::Var(var, _) if vectors.contains(&var));
            let is_operand = |value: Value| {
                matches!(value.ty(), Type::I64 | Type::F64)
                    && (is_vector(value) || is_invariant(value))
            };
            let is_supported = match (&inst.op, &inst.args[..]) {
                (Op::ElementAddress { element_size: ELEMENT_SIZE }, &[base, index]) => {
                    is_invariant(base) && index == induction_variable
                }
                (Op::Load(..), &[address]) => {
                    is_vector(address)
                        && matches!(function.var_types[inst.results[0]], Type::I64 | Type::F64)
                }
                (&Op::Binary(op), &[left, right]) => {
                    has_vector_form(op, left.ty()) && is_operand(left) && is_operand(right)
                }
                (Op::Store(_), &[value, address]) if is_vector(address) && is_operand(value) => {
                    true
                }
                (Op::Store(_) | Op::Call(_), _) => return None,
                // It has no side effect, and no store can depend on it.
                _ => false,
            };
            if is_supported {
                vectors.extend(inst.results.first());
                insts.push(inst);
            }
        }
        let limit = test.args[1];
        let has_store = insts.iter().any(|inst| matches!(inst.op, Op::Store(_)));
        (has_store && is_invariant(limit)).then_some(Self { induction_variable, limit, insts })
    }
}

fn has_vector_form(op: BinaryOp, ty: Type) -> bool {
    match op {
        BinaryOp::Add | BinaryOp::Sub | BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => true,
        BinaryOp::Mul | BinaryOp::Div => ty == Type::F64,
        BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Min | BinaryOp::Max => false,
    }
}

/// Returns the instructions from `block` to a jump to `header`, and the argument of that jump.
fn collect_straight_line_body(
    function: &Function,
    mut block: BlockId,
    header: BlockId,
) -> Option<(Vec<&Inst>, Value)> {
    let mut insts = Vec::new();
    for _ in 0..MAX_BODY_BLOCKS {
        insts.extend(&function.blocks[block].insts);
        let Terminator::Jump { target, ref args } = function.blocks[block].terminator else {
            break;
        };
        match args[..] {
            [next_index] if target == header => return Some((insts, next_index)),
            [] => block = target,
            _ => break,
        }
    }
    None
}

impl FunctionTranslator<'_> {
    /// Emits the vector loop, starting at `start`. It continues at `scalar_header` with the first
    /// index that it has not processed.
    pub fn emit_vector_loop(
        &mut self,
        elementwise: &ElementwiseLoop<'_>,
        start: clif::Value,
        scalar_header: clif::Block,
    ) {
        let [header, body] = [(); 2].map(|()| self.builder.create_block());
        let index = self.builder.append_block_param(header, types::I64);
        let limit = self.get_value(elementwise.limit);
        // After this test `start` is a valid index, so the additions below cannot overflow.
        let is_entered = self.builder.ins().icmp(IntCC::SignedLessThan, start, limit);
        self.builder.ins().brif(
            is_entered,
            header,
            &[start.into()],
            scalar_header,
            &[start.into()],
        );

        self.builder.switch_to_block(header);
        let step = self.emit_word(LANE_COUNT * VECTORS_PER_ITERATION);
        let last_start = self.builder.ins().isub(limit, step);
        let has_full_step =
            self.builder.ins().icmp(IntCC::SignedLessThanOrEqual, index, last_start);
        self.builder.ins().brif(has_full_step, body, &[], scalar_header, &[index.into()]);

        self.builder.switch_to_block(body);
        for vector_index in 0..VECTORS_PER_ITERATION {
            let offset = (vector_index * LANE_COUNT) as i32 * ELEMENT_SIZE as i32;
            let mut vectors = HashMap::from_iter([(elementwise.induction_variable, index)]);
            elementwise
                .insts
                .iter()
                .for_each(|inst| self.emit_vector_instruction(inst, offset, &mut vectors));
        }
        let next_index = self.builder.ins().iadd(index, step);
        self.builder.ins().jump(header, &[next_index.into()]);
    }

    /// `vectors` maps each value that the loop defines to its form in the vector loop.
    fn emit_vector_instruction(
        &mut self,
        inst: &Inst,
        offset: i32,
        vectors: &mut HashMap<Value, clif::Value>,
    ) {
        let to_vector_type =
            |ty| convert_type(ty).by(LANE_COUNT as u32).expect("a word has a vector type");
        let mut get_operand = |value: Value| {
            vectors.get(&value).copied().unwrap_or_else(|| {
                let scalar = self.get_value(value);
                match value.ty() {
                    Type::Ptr => scalar,
                    ty => self.builder.ins().splat(to_vector_type(ty), scalar),
                }
            })
        };
        let args: Vec<_> = inst.args.iter().map(|&arg| get_operand(arg)).collect();
        let Some(&result) = inst.results.first() else {
            self.builder.ins().store(MEMORY_FLAGS, args[0], args[1], offset);
            return;
        };
        let ty = self.input.body.var_types[result];
        let vector = match inst.op {
            Op::Binary(op) => self.translate_binary(op, ty == Type::F64, args[0], args[1]),
            Op::Load(..) => {
                self.builder.ins().load(to_vector_type(ty), MEMORY_FLAGS, args[0], offset)
            }
            _ => self.emit_element_address(args[0], args[1], ELEMENT_SIZE),
        };
        vectors.insert(Value::Var(result, ty), vector);
    }
}
