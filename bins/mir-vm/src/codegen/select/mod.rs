//! Instruction selection: lowers each LIR operation to opcodes.
//!
//! Every LIR value becomes a payload operand and, for a `Dyn`, a tag operand. Either may be a
//! constant or shared with another value, so most casts emit no instruction.

mod builtins;
mod c_function;
mod conditions;
mod control;
mod counters;
mod heap;
mod if_conversion;
mod prepass;
mod scalars;

use ny_lir::{Const, FuncId, Function, Inst, OnError, Op, Repr, TagSet, Value};
use nyrt::layout::{TAG_BOOL, TAG_FLOAT, TAG_INT, TAG_NULL, TAG_REF};

use super::LoadedProgram;
use super::vcode::{Block, ErrorTarget, Instruction, Operand, VCode, reset_table};
use crate::machine::Opcode;
use crate::opcodes as op;
use conditions::Condition;
use prepass::{PredecessorCount, SelectionPrepass};

/// The payload and the tag of a value. The tag is unspecified unless it is a `Dyn`.
type ValueOperands = [Operand; 2];

const NULL_OPERANDS: ValueOperands = [Operand::Const(0), Operand::Const(TAG_NULL)];

#[derive(Default)]
pub struct SelectionTables {
    value_operands: Vec<ValueOperands>,
    /// For each Bool that a comparison produced, an index into `conditions`.
    condition_indices: Vec<u32>,
    conditions: Vec<Condition>,
    prepass: SelectionPrepass,
}

struct Selector<'a> {
    program: &'a LoadedProgram,
    function: &'a Function,
    tables: &'a mut SelectionTables,
    vcode: &'a mut VCode,
    /// The error target of the current operation.
    error_target_index: u32,
}

pub fn select_instructions(
    program: &LoadedProgram,
    id: FuncId,
    tables: &mut SelectionTables,
    vcode: &mut VCode,
) {
    let function = &program.functions[id];
    vcode.clear();
    reset_table(&mut tables.value_operands, function.values.len(), NULL_OPERANDS);
    reset_table(&mut tables.condition_indices, function.values.len(), u32::MAX);
    tables.conditions.clear();
    tables.prepass.analyse_function(function);
    let mut selector = Selector { program, function, tables, vcode, error_target_index: 0 };
    for block in &function.blocks {
        selector.declare_block(&block.params);
    }
    let mut loop_entries = counters::find_counted_loops(program, function).into_iter().peekable();
    for (index, block) in function.blocks.iter().enumerate() {
        let (code, copies) = (selector.vcode.code.len(), selector.vcode.copies.len());
        if selector.tables.prepass.predecessor_counts[index] == PredecessorCount::Merged {
            selector.emit_instruction(&op::Unreachable, &[]);
        } else {
            // A call skips the first instruction unless the stack is nearly full.
            let has_stack_check = block.insts.first().is_some_and(|it| it.op == Op::CheckStack);
            let (stack_check, body) = block.insts.split_at(has_stack_check.into());
            selector.lower_instructions(stack_check);
            if index == 0 {
                selector.emit_counter(id, 0);
            } else if let Some(entry) = loop_entries.next_if(|it| it.header.index() == index) {
                selector.emit_loop_counter(id, entry);
            }
            selector.lower_instructions(body);
            selector.lower_terminator(index, &block.term);
        }
        let vcode = &mut *selector.vcode;
        vcode.blocks[index].code = code..vcode.code.len();
        vcode.blocks[index].copies = copies..vcode.copies.len();
    }
}

fn const_operand(number: impl Into<u64>) -> Operand {
    Operand::Const(number.into())
}

impl Selector<'_> {
    fn declare_block(&mut self, params: &[Value]) {
        let first = self.vcode.variable_count;
        for &param in params {
            let payload = self.new_variable();
            let tag = if self.is_dyn(param) { self.new_variable() } else { NULL_OPERANDS[1] };
            self.tables.value_operands[param.index()] = [payload, tag];
        }
        let params = first..self.vcode.variable_count;
        self.vcode.blocks.push(Block {
            params,
            code: 0..0,
            copies: 0..0,
            unlikely_successor: None,
        });
    }

    fn lower_instructions(&mut self, insts: &[Inst]) {
        insts.iter().for_each(|inst| self.lower_instruction(inst));
        self.error_target_index = Instruction::NO_ERROR_TARGET;
    }

    fn lower_instruction(&mut self, inst: &Inst) {
        self.error_target_index = self.vcode.error_targets.len() as u32;
        match (inst.on_error, inst.op) {
            (OnError::Goto(block), _) => {
                self.vcode
                    .error_targets
                    .push(ErrorTarget { site: inst.source_loc, handler: Some(block) });
            }
            // A fatal error propagates through calls that have no error edge.
            (OnError::Propagate, _) | (_, Op::Call(_)) => {
                self.vcode.error_targets.push(ErrorTarget { site: inst.source_loc, handler: None });
            }
            (OnError::Never, _) => self.error_target_index = Instruction::NO_ERROR_TARGET,
        }
        let result = self.lower_operation(inst);
        if let Some(dst) = inst.dst {
            self.tables.value_operands[dst.index()] = result;
        }
    }

    fn lower_operation(&mut self, inst: &Inst) -> ValueOperands {
        let args = &inst.args[..];
        match inst.op {
            Op::Int(op) => self.lower_int_arithmetic(
                op,
                self.payload_operand(args[0]),
                self.payload_operand(args[1]),
            ),
            Op::Float(op) => self.lower_float_arithmetic(
                op,
                self.payload_operand(args[0]),
                self.payload_operand(args[1]),
            ),
            Op::FloatNeg => self.emit_instruction(&op::FloatNeg, &[self.payload_operand(args[0])]),
            Op::ToFloat => self.convert_to_float(args[0]),
            Op::Not => self.materialize_condition(inst, self.get_condition(args[0]).negated()),
            Op::Compare(op) => {
                self.materialize_condition(inst, self.build_comparison(op, args[0], args[1]))
            }
            Op::Cast if inst.dst.is_some_and(|dst| self.is_dyn(dst)) => {
                self.lower_to_tagged(args[0])
            }
            Op::Cast => [self.payload_operand(args[0]), NULL_OPERANDS[1]],
            Op::ClassOf => [self.lower_class_of(args[0]), NULL_OPERANDS[1]],
            Op::Is(test) => {
                let condition = self.lower_type_test(test, args[0]);
                self.materialize_condition(inst, condition)
            }
            Op::Guard(test, error_id) => self.lower_guard(test, error_id, args[0]),
            Op::Fail(error_id) => {
                let [payload, tag] = self.lower_to_tagged(args[0]);
                self.emit_instruction(&op::Fail, &[const_operand(error_id.0), payload, tag])
            }
            Op::CheckStack => self.emit_instruction(&op::CheckStack, &[]),
            Op::New(class) => self.lower_new_instance(class, args),
            Op::Load(field) => self.lower_load(field, self.payload_operand(args[0])),
            Op::Store(field) => self.lower_store(field, self.payload_operand(args[0]), args[1]),
            Op::LoadElement(slot) => {
                let record = self.emit_record_address(slot, args);
                self.lower_load(slot.to_field(), record)
            }
            Op::StoreElement(slot) => {
                let record = self.emit_record_address(slot, args);
                self.lower_store(slot.to_field(), record, args[2])
            }
            Op::ArrayGet(elements) => self.lower_array_get(elements, args),
            Op::ArrayGetChecked(elements, test, error_id) => {
                self.lower_array_get_checked(elements, test, error_id, args)
            }
            Op::ARRAY_OVERWRITE => {
                let operands = [0, 1, 2].map(|index| self.payload_operand(args[index]));
                self.emit_instruction(&op::OverwriteRef, &operands)
            }
            Op::ArraySet { storage_info: elements, .. } => self.lower_array_set(elements, args),
            Op::ArrayPush(elements) => self.lower_array_push(elements, args),
            Op::ArrayPop(_) => self.emit_instruction(&op::Pop, &[self.payload_operand(args[0])]),
            Op::Call(callee) => self.lower_call(callee, args),
            Op::CallC(id) => self.lower_c_call(id, args),
            Op::Runtime(builtin) => self.lower_builtin(builtin, inst),
            Op::Retain => self.emit_refcount_update(args[0], &op::Retain, &op::RetainDyn),
            Op::Release => self.lower_release(args[0]),
            Op::KeepAlive => NULL_OPERANDS,
        }
    }

    fn is_dyn(&self, value: Value) -> bool {
        self.function.repr(value) == Repr::Dyn
    }

    /// Returns the payload operand of `value`.
    #[inline]
    fn payload_operand(&self, value: Value) -> Operand {
        let Some(constant) = self.function.constant(value) else {
            return self.tables.value_operands[value.index()][0];
        };
        Operand::Const(match constant {
            Const::Null => 0,
            Const::Bool(value) => value.into(),
            Const::Int(value) | Const::Char(value) => value.cast_unsigned(),
            Const::Float(bits) => bits,
            Const::Str(string) => self.program.string_objects[string] as u64,
            Const::Static(class) => self.program.instance_layout(class).static_instance as u64,
        })
    }

    /// Returns the payload and tag of `value` in any representation.
    fn lower_to_tagged(&mut self, value: Value) -> ValueOperands {
        let (payload, info) = (self.payload_operand(value), self.function.values[value]);
        let tag = match (info.constant, info.repr, info.tags) {
            (Some(Const::Null), ..) => TAG_NULL,
            (Some(Const::Bool(_)), ..) | (_, Repr::Bool, _) | (_, _, TagSet::BOOL) => TAG_BOOL,
            (Some(Const::Int(_)), ..) | (_, Repr::Int | Repr::Char, _) | (_, _, TagSet::INT) => {
                TAG_INT
            }
            (Some(Const::Float(_)), ..) | (_, Repr::Float, _) | (_, _, TagSet::FLOAT) => TAG_FLOAT,
            (Some(_), ..) => TAG_REF,
            (_, _, kinds) if kinds.is_subset_of(TagSet::OBJECT) => TAG_REF,
            (_, Repr::Ref, _) => {
                return [payload, self.emit_instruction(&op::TagOf, &[payload])[0]];
            }
            (_, Repr::Dyn, _) => return self.tables.value_operands[value.index()],
        };
        [payload, Operand::Const(tag)]
    }

    /// Returns the one or two words of `value` in its own representation.
    #[inline]
    fn lower_to_words(&mut self, value: Value) -> impl Iterator<Item = Operand> + use<> {
        let is_dyn = self.is_dyn(value);
        let words = if is_dyn {
            self.lower_to_tagged(value)
        } else {
            [self.payload_operand(value), NULL_OPERANDS[1]]
        };
        words.into_iter().take(1 + usize::from(is_dyn))
    }

    fn new_variable(&mut self) -> Operand {
        self.vcode.variable_count += 1;
        Operand::Var(self.vcode.variable_count - 1)
    }

    /// Appends an instruction, and returns its outputs.
    #[inline]
    fn emit_instruction(&mut self, op: &'static Opcode, inputs: &[Operand]) -> ValueOperands {
        debug_assert_eq!(inputs.len(), op.params.input_count(), "{}", op.name);
        let params = op.params.all();
        let is_illegal_constant = |(input, param): (&Operand, &crate::format::Param)| {
            matches!(input, Operand::Const(_)) && !param.accepts_constant()
        };
        if let Some(index) = inputs.iter().zip(params).position(is_illegal_constant) {
            return self.emit_without_constant(op, inputs, index);
        }
        self.append_instruction(op, inputs);
        let mut outputs = NULL_OPERANDS;
        for output in &mut outputs[..params.len() - inputs.len()] {
            *output = self.new_variable();
            self.vcode.operands.push(*output);
        }
        outputs
    }

    /// Emits an instruction whose operand `index` is a constant but has no immediate mode.
    #[inline(never)]
    fn emit_without_constant(
        &mut self,
        op: &'static Opcode,
        inputs: &[Operand],
        index: usize,
    ) -> ValueOperands {
        let copy = &mut [Operand::Acc; crate::format::MAX_PARAMS][..inputs.len()];
        copy.copy_from_slice(inputs);
        if let (Some(swapped), [Operand::Const(_), Operand::Var(_), ..]) = (op.swapped, inputs) {
            copy.swap(0, 1);
            return self.emit_instruction(swapped, copy);
        }
        copy[index] = self.emit_instruction(&op::Move, &inputs[index..=index])[0];
        self.emit_instruction(op, copy)
    }

    #[inline]
    fn append_instruction(&mut self, op: &'static Opcode, operands: &[Operand]) {
        let first = self.vcode.operands.len() as u32;
        self.vcode.code.push(Instruction {
            op,
            first_operand: first,
            error_target_index: self.error_target_index,
        });
        self.vcode.operands.extend_from_slice(operands);
    }
}
