//! Lowers one function: its blocks, block parameters and returns.
//!
//! Invariant: blocks are lowered in the LIR's reverse postorder, so every operand is defined before
//! its use.

use super::LoweringContext;
use super::dereferenceable::compute_dereferenceable_bytes;
use super::errors::{ErrorExit, ErrorSource, InstLowering};
use super::ir_builder::IrBuilder;
use super::operand::Operand;
use crate::hotness::has_compact_fast_path;
use crate::ir::{
    self, Call, Callee, Likelihood, MemoryRegion, RuntimeFunction, Terminator, Type, Value, Values,
};
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{
    self as lir, BlockId, ErrorConvention, FrameMap, FuncId, Inst, LoopRegion, OnError, Op, Repr,
    SourceLocId, Term, WordLocation,
};
use nyrt::layout::TAG_RAISED;
use smallvec::SmallVec;

/// A loop region returns this tag plus a block's index to continue at that block in the
/// interpreter.
pub const TAG_FIRST_LOOP_EXIT: u64 = 1 << 32;

#[derive(Clone, Copy)]
pub struct FunctionOptions<'a> {
    /// Marks the blocks that get inline fast paths.
    pub is_hot: &'a IdVec<BlockId, bool>,
    /// Whether the other blocks get the fast paths that [`has_compact_fast_path`] selects.
    pub inlines_compact_paths: bool,
    /// Whether to emit `AssumeDereferenceable`.
    pub marks_dereferenceable: bool,
    /// If `Some`, the function reports its frame to the runtime, which then grows the stack. The
    /// value is the number of bytes that call arguments may add to the frame.
    pub large_frame_argument_bytes: Option<usize>,
    /// If `Some`, only this region is lowered, and the only parameter is the address of the
    /// interpreter's frame. An exit updates the frame and returns a loop exit tag. Requires
    /// [`LoweringContext::returns_words`].
    pub region: Option<&'a LoopRegion>,
}

struct FunctionLowering<'p> {
    builder: IrBuilder<'p>,
    function: &'p lir::Function,
    options: FunctionOptions<'p>,
    error_convention: ErrorConvention,
    /// Empty unless `options.marks_dereferenceable`.
    dereferenceable_bytes: IdVec<lir::Value, usize>,
    operands: IdVec<lir::Value, Option<Operand>>,
    /// `None` for a block that no lowered edge leads to yet.
    blocks: IdVec<BlockId, Option<ir::BlockId>>,
    /// The target of errors that propagate to the caller. `None` for a `NoThrow` function.
    error_exit: Option<ErrorExit>,
    /// The parameter of a loop region.
    interpreter_frame: Option<Value>,
}

pub fn lower_function(
    context: &LoweringContext<'_>,
    id: FuncId,
    options: FunctionOptions<'_>,
) -> ir::Function {
    let function = &context.program.functions[id];
    let mut lowering = FunctionLowering {
        builder: IrBuilder::new(context),
        function,
        options,
        error_convention: context.get_error_convention(id),
        dereferenceable_bytes: match options.marks_dereferenceable {
            true => compute_dereferenceable_bytes(function),
            false => IdVec::new(),
        },
        operands: filled_table(function.values.len(), None),
        blocks: filled_table(function.blocks.len(), None),
        error_exit: None,
        interpreter_frame: None,
    };
    lowering.builder.set_source_location(function.source_loc);
    lowering.error_exit = lowering.create_error_exit();
    if let Some(argument_bytes) = options.large_frame_argument_bytes {
        lowering.emit_large_frame_report(argument_bytes);
    }
    match options.region {
        Some(region) => lowering.emit_region_start(&region.start),
        None => lowering.blocks[BlockId::ENTRY] = Some(ir::Function::ENTRY),
    }
    for (id, block) in function.blocks.iter_enumerated() {
        if let Some(start) = lowering.blocks[id]
            && options.region.is_none_or(|region| region.find_exit(id).is_none())
        {
            lowering.enter_block(start, &block.params);
            for inst in &block.insts {
                let is_compact = options.inlines_compact_paths && has_compact_fast_path(inst.op);
                lowering.lower_instruction(inst, options.is_hot[id] || is_compact);
            }
            lowering.lower_terminator(&block.term);
        }
    }
    lowering.builder.finish()
}

impl FunctionLowering<'_> {
    fn create_error_exit(&self) -> Option<ErrorExit> {
        match self.error_convention {
            ErrorConvention::NoThrow => None,
            ErrorConvention::Abort => Some(ErrorExit::Unwinder),
            ErrorConvention::StatusReturn => {
                Some(ErrorExit::Block(self.builder.emit_out_of_line(|| {
                    let result = self.function.result.map(|it| Type::from_repr(it).const_zero());
                    self.emit_return(result, Some(Type::I64.const_int(TAG_RAISED.cast_signed())));
                })))
            }
        }
    }

    fn emit_return(&self, result: Option<Value>, tag_or_status: Option<Value>) {
        let builder = &self.builder;
        if !builder.context.returns_words {
            return builder.ret(&result.into_iter().chain(tag_or_status).collect::<Values>());
        }
        let payload = result.map(|result| builder.convert_to_word(result));
        builder.ret(&[payload, tag_or_status].map(|word| word.unwrap_or(builder.const_word(0))));
    }

    fn emit_large_frame_report(&self, argument_bytes: usize) {
        let builder = &self.builder;
        let frame = builder.append_inst(ir::Op::FrameAddress, &[], &[Type::Ptr])[0];
        let call = Call::new(Callee::Runtime(RuntimeFunction::LargeFrame));
        builder.call(call, &[frame, builder.const_word(argument_bytes as i64)], &[]);
    }

    fn get_register_address(&self, register: u32) -> Value {
        let frame = self.interpreter_frame.expect("only a loop region accesses the frame");
        self.builder.offset_address(frame, size_of::<u64>() * register as usize)
    }

    fn emit_region_start(&mut self, start: &FrameMap) {
        self.interpreter_frame = Some(self.builder.append_function_param(Type::Ptr));
        let function = self.function;
        let param_count = function.blocks[start.entry.header].params.len();
        let mut locations = start.input_locations.iter();
        let mut args = Values::new();
        for (index, value) in start.entry.iter_inputs(function).enumerate() {
            let mut load_word = || match *locations.next().expect("each word has a location") {
                WordLocation::Register(register) => {
                    let address = self.get_register_address(register);
                    self.builder.load(Type::I64, address, MemoryRegion::RuntimeState)
                }
                WordLocation::Const(word) => self.builder.const_word(word.cast_signed()),
            };
            let operand = match function.repr(value) {
                Repr::Dyn => Operand::tagged(load_word(), load_word()),
                repr => self.builder.decode_payload(load_word(), repr),
            };
            if index < param_count {
                args.extend(operand.scalars());
            } else {
                self.bind_value(value, operand);
            }
        }
        let target = self.get_or_create_block(start.entry.header);
        self.builder.terminate(Terminator::Jump { target, args });
    }

    /// Returns the NIR block that an edge to `id` leads to.
    fn get_or_create_block(&mut self, id: BlockId) -> ir::BlockId {
        if let Some(block) = self.blocks[id] {
            return block;
        }
        let exit = (self.options.region).and_then(|region| Some((region, region.find_exit(id)?)));
        let block = match exit {
            Some((region, exit)) => self.emit_region_exit(&region.start, exit),
            None => self.builder.append_block(),
        };
        *self.blocks[id].insert(block)
    }

    fn emit_region_exit(&self, start: &FrameMap, exit: &FrameMap) -> ir::BlockId {
        let (builder, function) = (&self.builder, self.function);
        let param_count = function.blocks[exit.entry.header].params.len();
        builder.emit_out_of_line(|| {
            let mut locations = exit.input_locations.iter();
            for (index, value) in exit.entry.iter_inputs(function).enumerate() {
                let operand = match index < param_count {
                    true => {
                        builder.append_operand_param(builder.current_block(), function.repr(value))
                    }
                    false => self.get_operand(value),
                };
                // A value that was defined before the region is still in the frame.
                let is_in_frame = index >= param_count && start.entry.live_values.contains(&value);
                for (scalar, &location) in operand.scalars().zip(&mut locations) {
                    if let (WordLocation::Register(register), false) = (location, is_in_frame) {
                        let word = builder.convert_to_word(scalar);
                        let address = self.get_register_address(register);
                        builder.store(word, address, MemoryRegion::RuntimeState);
                    }
                }
            }
            let tag = TAG_FIRST_LOOP_EXIT + u64::from(exit.entry.header.0);
            self.emit_return(None, Some(builder.const_word(tag.cast_signed())));
        })
    }

    fn enter_block(&mut self, block: ir::BlockId, params: &[lir::Value]) {
        if block != ir::Function::ENTRY {
            self.builder.continue_in_block(block);
        }
        for &param in params {
            let operand = self.builder.append_operand_param(block, self.function.repr(param));
            self.bind_value(param, operand);
        }
    }

    fn bind_value(&mut self, value: lir::Value, operand: Operand) {
        let info = self.function.values[value];
        let mut operand = self.builder.convert_repr(operand, info.repr).with_type_info(info);
        if let Some(&bytes @ 1..) = self.dereferenceable_bytes.get(value) {
            let op = ir::Op::AssumeDereferenceable(bytes as u32);
            operand.value = self.builder.append_inst(op, &[operand.value], &[Type::Ptr])[0];
        }
        self.operands[value] = Some(operand);
    }

    fn get_operand(&self, value: lir::Value) -> Operand {
        let info = self.function.values[value];
        match info.constant {
            Some(constant) => {
                self.builder.convert_repr(self.builder.emit_constant(constant), info.repr)
            }
            None => self.operands[value]
                .unwrap_or_else(|| panic!("{value:?} is not defined in {}", self.function.name)),
        }
    }

    fn lower_instruction(&mut self, inst: &Inst, is_hot: bool) {
        let context = self.builder.context;
        // A synthetic instruction has no source location, and inherits that of the previous one.
        if inst.source_loc != SourceLocId::NONE {
            self.builder.set_source_location(inst.source_loc);
        }
        let args: SmallVec<Operand, 4> =
            inst.args.iter().map(|&arg| self.get_operand(arg)).collect();
        let calls_aborting_function = matches!(inst.op, Op::Call(callee)
            if context.program.functions[callee].error_convention == ErrorConvention::Abort);
        let error_exit = match inst.on_error {
            // Such a call has no error edge in LIR, but needs one when it returns a status.
            _ if calls_aborting_function => self.error_exit,
            OnError::Never => None,
            OnError::Propagate => self.error_exit,
            OnError::Goto(handler) => Some(ErrorExit::Block(self.get_or_create_block(handler))),
        };
        let lowering = InstLowering {
            builder: &self.builder,
            source_loc: inst.source_loc,
            error_exit,
            result: inst.dst.map(|dst| self.function.values[dst]),
            is_hot,
        };
        let result = lowering.lower_operation(inst.op, &args);
        if let Some(dst) = inst.dst {
            let result = result.unwrap_or_else(|| self.builder.emit_constant(lir::Const::Null));
            self.bind_value(dst, result);
        }
    }

    fn lower_terminator(&mut self, term: &Term) {
        match *term {
            Term::Jump { target, ref args } => {
                let args = args.iter().flat_map(|&arg| self.get_operand(arg).scalars()).collect();
                let target = self.get_or_create_block(target);
                self.builder.terminate(Terminator::Jump { target, args });
            }
            Term::Branch { cond, then, otherwise } => {
                let [then, otherwise] = [then, otherwise].map(|id| self.get_or_create_block(id));
                let cond = self.get_operand(cond).value;
                self.builder.branch(cond, then, otherwise, Likelihood::Unknown);
            }
            Term::Switch { value, ref cases, default } => {
                let value = self.builder.emit_payload(self.get_operand(value));
                let cases = cases.iter().map(|&(case, id)| (case, self.get_or_create_block(id)));
                let (cases, default) = (cases.collect(), self.get_or_create_block(default));
                self.builder.terminate(Terminator::Switch { value, cases, default });
            }
            Term::Return(value) => {
                let result = value.map(|value| self.get_operand(value));
                let status = (self.error_convention == ErrorConvention::StatusReturn)
                    .then(|| self.builder.const_word(0));
                let tag = result.and_then(|result| result.tag);
                self.emit_return(result.map(|result| result.value), tag.or(status));
            }
            Term::Unwind => match self.error_exit {
                Some(ErrorExit::Block(block)) => self.builder.jump(block),
                Some(exit @ ErrorExit::Unwinder) => {
                    self.builder.emit_raise_at(SourceLocId::NONE, ErrorSource::Pending, exit);
                }
                None => self.builder.terminate(Terminator::Unreachable),
            },
            Term::Unreachable => self.builder.terminate(Terminator::Unreachable),
        }
    }
}
