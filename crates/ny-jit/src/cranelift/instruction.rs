//! Translates the NIR instructions other than calls.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use ny_lir::CompareOp;
use ny_native::ir::{BinaryOp, Condition, Inst, Op, Type, UnaryOp};

use super::function::{FunctionTranslator, convert_type};

/// Generated code accesses only valid memory. The bytes of a string may be unaligned.
pub const MEMORY_FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

impl FunctionTranslator<'_> {
    pub fn translate_instruction(&mut self, inst: &Inst) {
        let args = self.get_values(&inst.args);
        let is_float = inst.args.first().is_some_and(|arg| arg.ty() == Type::F64);
        let var_types = &self.input.body.var_types;
        let get_result_type = || convert_type(var_types[inst.results[0]]);
        let result = match inst.op {
            Op::Unary(op) => self.translate_unary(op, is_float, args[0], get_result_type()),
            Op::Binary(op) => self.translate_binary(op, is_float, args[0], args[1]),
            Op::Compare(condition) => self.translate_compare(condition, is_float, args[0], args[1]),
            Op::Select => self.builder.ins().select(args[0], args[1], args[2]),
            Op::ElementAddress { element_size } => {
                self.emit_element_address(args[0], args[1], element_size)
            }
            Op::Load(..) => self.builder.ins().load(get_result_type(), MEMORY_FLAGS, args[0], 0),
            Op::Store(_) => {
                self.builder.ins().store(MEMORY_FLAGS, args[0], args[1], 0);
                return;
            }
            Op::Call(ref call) => return self.translate_call(call, inst, &args),
            Op::StackPointer => self.builder.ins().get_stack_pointer(types::I64),
            Op::FrameAddress => self.builder.ins().get_frame_pointer(types::I64),
            Op::AssumeDereferenceable(_) => args[0],
        };
        self.bind_var(inst.results[0], result);
    }

    pub fn emit_element_address(
        &mut self,
        base: clif::Value,
        mut index: clif::Value,
        element_size: u32,
    ) -> clif::Value {
        if element_size != 1 {
            let element_size = self.emit_word(element_size as usize);
            index = self.builder.ins().imul(index, element_size);
        }
        self.builder.ins().iadd(base, index)
    }

    fn translate_unary(
        &mut self,
        op: UnaryOp,
        is_float: bool,
        value: clif::Value,
        ty: clif::Type,
    ) -> clif::Value {
        let builder = &mut self.builder;
        match op {
            UnaryOp::Not => {
                let zero = builder.ins().iconst(ty, 0);
                builder.ins().icmp(IntCC::Equal, value, zero)
            }
            UnaryOp::FloatNeg => builder.ins().fneg(value),
            UnaryOp::Abs if is_float => builder.ins().fabs(value),
            UnaryOp::Abs => builder.ins().iabs(value),
            UnaryOp::Sqrt => builder.ins().sqrt(value),
            UnaryOp::ZeroExtend => builder.ins().uextend(ty, value),
            UnaryOp::SignExtend => builder.ins().sextend(ty, value),
            UnaryOp::Truncate => builder.ins().ireduce(ty, value),
            UnaryOp::Reinterpret if !is_float && ty == types::I64 => value,
            UnaryOp::Reinterpret => builder.ins().bitcast(ty, MemFlagsData::new(), value),
            UnaryOp::DemoteToFloatBits => {
                let demoted = builder.ins().fdemote(types::F32, value);
                builder.ins().bitcast(ty, MemFlagsData::new(), demoted)
            }
            UnaryOp::PromoteFloatBits => {
                let narrow = builder.ins().bitcast(types::F32, MemFlagsData::new(), value);
                builder.ins().fpromote(ty, narrow)
            }
            UnaryOp::IntToFloat => builder.ins().fcvt_from_sint(ty, value),
            UnaryOp::FloatToInt => builder.ins().fcvt_to_sint_sat(ty, value),
            UnaryOp::FloorToInt => {
                let rounded = builder.ins().floor(value);
                builder.ins().fcvt_to_sint_sat(ty, rounded)
            }
            UnaryOp::CeilToInt => {
                let rounded = builder.ins().ceil(value);
                builder.ins().fcvt_to_sint_sat(ty, rounded)
            }
        }
    }

    pub fn translate_binary(
        &mut self,
        op: BinaryOp,
        is_float: bool,
        left: clif::Value,
        right: clif::Value,
    ) -> clif::Value {
        let ins = self.builder.ins();
        match op {
            BinaryOp::Add if is_float => ins.fadd(left, right),
            BinaryOp::Sub if is_float => ins.fsub(left, right),
            BinaryOp::Mul if is_float => ins.fmul(left, right),
            BinaryOp::Div if is_float => ins.fdiv(left, right),
            BinaryOp::Add => ins.iadd(left, right),
            BinaryOp::Sub => ins.isub(left, right),
            BinaryOp::Mul => ins.imul(left, right),
            BinaryOp::Div => ins.sdiv(left, right),
            BinaryOp::Rem => ins.srem(left, right),
            BinaryOp::And => ins.band(left, right),
            BinaryOp::Or => ins.bor(left, right),
            BinaryOp::Xor => ins.bxor(left, right),
            BinaryOp::Shl => ins.ishl(left, right),
            BinaryOp::Shr => ins.sshr(left, right),
            BinaryOp::Min => ins.smin(left, right),
            BinaryOp::Max => ins.smax(left, right),
        }
    }

    fn translate_compare(
        &mut self,
        condition: Condition,
        is_float: bool,
        left: clif::Value,
        right: clif::Value,
    ) -> clif::Value {
        let ins = self.builder.ins();
        let Condition::Compare(op) = condition else {
            return ins.icmp(IntCC::UnsignedLessThan, left, right);
        };
        let (int_condition, float_condition) = match op {
            CompareOp::Eq => (IntCC::Equal, FloatCC::Equal),
            CompareOp::Ne => (IntCC::NotEqual, FloatCC::NotEqual),
            CompareOp::Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
            CompareOp::Le => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            CompareOp::Gt => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
            CompareOp::Ge => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
        };
        match is_float {
            true => ins.fcmp(float_condition, left, right),
            false => ins.icmp(int_condition, left, right),
        }
    }
}
