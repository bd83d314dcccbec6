//! Translates the instructions other than calls.
//!
//! Invariant: no instruction has a flag that produces poison or lets LLVM change the rounding, so
//! results equal those of the runtime.

use super::function::FunctionTranslator;
use super::module_context::{MemoryEffects, Scalars};
use crate::llvm::{FloatPredicate, IntPredicate, MetadataKind, Opcode, Type, Value};
use ny_lir::CompareOp;
use ny_native::ir::{self, BinaryOp, Condition, Inst, LoadFact, MemoryRegion, Op, UnaryOp};

impl<'m> FunctionTranslator<'_, 'm> {
    pub fn translate_instruction(&mut self, inst: &Inst) {
        let (builder, ty) = (&self.builder, self.context.ty);
        let args: Scalars = inst.args.iter().map(|&arg| self.get_value(arg)).collect();
        let result_types = inst.results.iter().map(|&result| self.function.var_types[result]);
        let result_type = self.context.get_return_type(result_types);
        let is_float = inst.args.first().is_some_and(|arg| arg.ty() == ir::Type::F64);
        let result = match inst.op {
            Op::Unary(op) => self.translate_unary(op, args[0], result_type),
            Op::Binary(op) => self.translate_binary(op, is_float, args[0], args[1]),
            Op::Compare(condition) => self.translate_compare(condition, is_float, args[0], args[1]),
            Op::Select => builder.select(args[0], args[1], args[2]),
            Op::ElementAddress { element_size } => {
                let element_type = match element_size {
                    1 => ty.byte,
                    size => ty.byte.array_type(size as usize),
                };
                builder.inbounds_gep(element_type, args[0], args[1])
            }
            Op::Load(region, fact) => {
                let load = self.attach_region(builder.load(result_type, args[0]), region);
                self.attach_fact(load, fact)
            }
            Op::Store(region) => self.attach_region(builder.store(args[0], args[1]), region),
            Op::Call(ref call) => self.translate_call(call, &args, result_type),
            // Frames have a fixed size, so the stack pointer is constant within a function.
            Op::StackPointer => self
                .call_intrinsic("llvm.stacksave.p0", &[], ty.pointer)
                .add_attribute(self.context.create_memory_attribute(MemoryEffects::NONE))
                .value(),
            Op::FrameAddress => self
                .call_intrinsic("llvm.frameaddress.p0", &[ty.u32.const_zero()], ty.pointer)
                .value(),
            Op::AssumeDereferenceable(bytes) => self.mark_dereferenceable(args[0], bytes),
        };
        for (index, &var) in (0..).zip(&inst.results) {
            let is_pair = inst.results.len() > 1;
            let value = if is_pair { self.builder.extract_value(result, index) } else { result };
            self.bind_var(var, value);
        }
    }

    fn translate_unary(&self, op: UnaryOp, value: Value<'m>, result_type: Type<'m>) -> Value<'m> {
        let (builder, ty) = (&self.builder, self.context.ty);
        let cast = |opcode| builder.build_cast(opcode, value, result_type);
        let call = |name, args: &[_]| self.call_intrinsic(name, args, result_type).value();
        match op {
            UnaryOp::Not => builder.not(value),
            UnaryOp::FloatNeg => builder.fneg(value),
            UnaryOp::Abs if result_type == ty.float => call("llvm.fabs.f64", &[value]),
            UnaryOp::Abs => call("llvm.abs.i64", &[value, ty.bool.const_zero()]),
            UnaryOp::Sqrt => call("llvm.sqrt.f64", &[value]),
            UnaryOp::ZeroExtend => cast(Opcode::LLVMZExt),
            UnaryOp::SignExtend => cast(Opcode::LLVMSExt),
            UnaryOp::Truncate => cast(Opcode::LLVMTrunc),
            UnaryOp::Reinterpret if result_type == ty.pointer => cast(Opcode::LLVMIntToPtr),
            UnaryOp::Reinterpret if value.ty() == ty.pointer => cast(Opcode::LLVMPtrToInt),
            UnaryOp::Reinterpret => cast(Opcode::LLVMBitCast),
            UnaryOp::DemoteToFloatBits => {
                let f32_type = self.context.module.f32_type();
                let demoted = builder.build_cast(Opcode::LLVMFPTrunc, value, f32_type);
                builder.build_cast(Opcode::LLVMBitCast, demoted, result_type)
            }
            UnaryOp::PromoteFloatBits => {
                let f32_type = self.context.module.f32_type();
                let narrow = builder.build_cast(Opcode::LLVMBitCast, value, f32_type);
                builder.build_cast(Opcode::LLVMFPExt, narrow, result_type)
            }
            UnaryOp::IntToFloat => cast(Opcode::LLVMSIToFP),
            UnaryOp::FloatToInt => call("llvm.fptosi.sat.i64.f64", &[value]),
            UnaryOp::FloorToInt => self.emit_rounding(value, FloatPredicate::LLVMRealOLT, -1),
            UnaryOp::CeilToInt => self.emit_rounding(value, FloatPredicate::LLVMRealOGT, 1),
        }
    }

    /// Truncates `number`, then adds `adjustment` if `adjust_when` holds between `number` and the
    /// truncated value. The baseline CPU has no rounding instruction.
    fn emit_rounding(
        &self,
        number: Value<'m>,
        adjust_when: FloatPredicate,
        adjustment: i64,
    ) -> Value<'m> {
        let (builder, ty) = (&self.builder, self.context.ty);
        let truncated = self.translate_unary(UnaryOp::FloatToInt, number, ty.word);
        let truncated_float = self.translate_unary(UnaryOp::IntToFloat, truncated, ty.float);
        let adjustment = builder.select(
            builder.fcmp(adjust_when, number, truncated_float),
            ty.word.const_int(adjustment),
            ty.word.const_zero(),
        );
        self.call_intrinsic("llvm.sadd.sat.i64", &[truncated, adjustment], ty.word).value()
    }

    fn translate_binary(
        &self,
        op: BinaryOp,
        is_float: bool,
        left: Value<'m>,
        right: Value<'m>,
    ) -> Value<'m> {
        let call = |name| self.call_intrinsic(name, &[left, right], left.ty()).value();
        let opcode = match op {
            BinaryOp::Add if is_float => Opcode::LLVMFAdd,
            BinaryOp::Sub if is_float => Opcode::LLVMFSub,
            BinaryOp::Mul if is_float => Opcode::LLVMFMul,
            BinaryOp::Div if is_float => Opcode::LLVMFDiv,
            BinaryOp::Add => Opcode::LLVMAdd,
            BinaryOp::Sub => Opcode::LLVMSub,
            BinaryOp::Mul => Opcode::LLVMMul,
            BinaryOp::Div => Opcode::LLVMSDiv,
            BinaryOp::Rem => Opcode::LLVMSRem,
            BinaryOp::And => Opcode::LLVMAnd,
            BinaryOp::Or => Opcode::LLVMOr,
            BinaryOp::Xor => Opcode::LLVMXor,
            BinaryOp::Shl => Opcode::LLVMShl,
            BinaryOp::Shr => Opcode::LLVMAShr,
            BinaryOp::Min => return call("llvm.smin.i64"),
            BinaryOp::Max => return call("llvm.smax.i64"),
        };
        self.builder.build_binary_op(opcode, left, right)
    }

    fn translate_compare(
        &self,
        condition: Condition,
        is_float: bool,
        left: Value<'m>,
        right: Value<'m>,
    ) -> Value<'m> {
        use {FloatPredicate::*, IntPredicate::*};
        let Condition::Compare(op) = condition else {
            return self.builder.icmp(LLVMIntULT, left, right);
        };
        let (int_predicate, float_predicate) = match op {
            CompareOp::Eq => (LLVMIntEQ, LLVMRealOEQ),
            CompareOp::Ne => (LLVMIntNE, LLVMRealUNE),
            CompareOp::Lt => (LLVMIntSLT, LLVMRealOLT),
            CompareOp::Le => (LLVMIntSLE, LLVMRealOLE),
            CompareOp::Gt => (LLVMIntSGT, LLVMRealOGT),
            CompareOp::Ge => (LLVMIntSGE, LLVMRealOGE),
        };
        match is_float {
            true => self.builder.fcmp(float_predicate, left, right),
            false => self.builder.icmp(int_predicate, left, right),
        }
    }

    pub fn attach_region(&self, access: Value<'m>, region: MemoryRegion) -> Value<'m> {
        if region == MemoryRegion::StringBytes {
            access.allow_misalignment();
        }
        match self.context.optimise {
            true => {
                access.set_metadata(MetadataKind::Tbaa, self.context.tbaa.get_access_tag(region))
            }
            false => access,
        }
    }

    fn attach_fact(&self, load: Value<'m>, fact: LoadFact) -> Value<'m> {
        let module = self.context.module;
        match fact {
            _ if !self.context.optimise => load,
            LoadFact::None => load,
            LoadFact::NonNull => {
                load.set_metadata(MetadataKind::NonNull, module.create_metadata_node(&[]))
            }
            LoadFact::Range { start, end } => {
                let bounds = [start, end]
                    .map(|bound| module.create_value_metadata(load.ty().const_int(bound)));
                load.set_metadata(MetadataKind::Range, module.create_metadata_node(&bounds))
            }
        }
    }
}
