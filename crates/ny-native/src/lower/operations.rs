//! Dispatches on the LIR operation, and lowers calls and stack checks.

use super::errors::{ErrorSource, InstLowering};
use super::operand::{Operand, Scalars};
use crate::ir::{
    self, Call, CallFrequency, Callee, MemoryRegion, RefcountOp, Symbol, Type, UnaryOp, Value,
};
use ny_lir::{ErrorConvention, FuncId, Op, Repr};
use nyrt::layout::TAG_RAISED;
use smallvec::SmallVec;

impl InstLowering<'_> {
    pub fn lower_operation(&self, op: Op, args: &[Operand]) -> Option<Operand> {
        let value = |index: usize| args[index].value;
        match op {
            Op::Int(op) => Some(self.emit_int_op(op, value(0), value(1))),
            Op::Float(op) => Some(self.emit_float_op(op, value(0), value(1))),
            Op::FloatNeg => {
                Some(Operand::float(self.unary(UnaryOp::FloatNeg, value(0), Type::F64)))
            }
            Op::Not => Some(Operand::bool(self.not(value(0)))),
            Op::ToFloat => Some(self.convert_to_float(args[0])),
            Op::Compare(op) => Some(self.emit_comparison(op, args[0], args[1])),
            Op::Cast => Some(args[0]),
            Op::ClassOf => Some(self.emit_class_of(args[0])),
            Op::Is(test) => Some(self.emit_value_test(args[0], test)),
            Op::New(class) => Some(self.emit_new_instance(class, args)),
            Op::Load(field) => self.result.map(|info| self.read_slot(value(0), field, info.tags)),
            Op::ArrayGet(storage_info) => self.lower_array_get(storage_info, args[0], args[1]),
            Op::ArrayGetChecked(storage_info, test, template) => {
                self.lower_array_get_checked(storage_info, test, template, [args[0], args[1]])
            }
            Op::ArraySet { storage_info, holds_objects } => {
                self.lower_array_set(storage_info, holds_objects, [args[0], args[1], args[2]])
            }
            Op::ArrayPush(storage_info) => self.lower_array_push(storage_info, [args[0], args[1]]),
            Op::ArrayPop(storage_info) => self.lower_array_pop(storage_info, args[0]),
            Op::LoadElement(slot) => {
                self.result.map(|info| self.load_element_slot(slot, [args[0], args[1]], info.tags))
            }
            Op::StoreElement(slot) => {
                self.store_element_slot(slot, [args[0], args[1], args[2]]);
                None
            }
            Op::Call(callee) => self.call_function(callee, args),
            Op::CallC(id) => self.call_c_function(id, args),
            Op::Runtime(builtin) => self.lower_builtin(builtin, args),
            Op::Guard(test, template) => {
                self.emit_guard(args[0], test, template);
                None
            }
            Op::Fail(template) => {
                self.emit_check(Type::Bool.const_zero(), ErrorSource::Template(template, args[0]));
                None
            }
            Op::CheckStack => {
                self.emit_check(self.emit_stack_limit_test(), ErrorSource::StackOverflow);
                None
            }
            Op::Store(field) => {
                self.store_slot(args[0], field, args[1]);
                None
            }
            Op::Retain => {
                self.emit_refcount_op(args[0], RefcountOp::Retain);
                None
            }
            Op::Release => {
                self.emit_refcount_op(args[0], RefcountOp::Release);
                None
            }
            Op::KeepAlive => None,
        }
    }

    fn emit_stack_limit_test(&self) -> Value {
        let limit =
            self.load(Type::Ptr, Value::Address(Symbol::StackLimit), MemoryRegion::StackLimit);
        self.icmp_ult(limit, self.append_inst(ir::Op::StackPointer, &[], &[Type::Ptr])[0])
    }

    fn call_function(&self, id: FuncId, args: &[Operand]) -> Option<Operand> {
        let scalars: Scalars = args.iter().flat_map(|arg| arg.scalars()).collect();
        let convention = self.context.get_error_convention(id);
        let call = Call {
            // Inlining a cold call gains nothing, and would remove the callee from profiles.
            frequency: if self.is_hot { CallFrequency::Normal } else { CallFrequency::Cold },
            landing_pad: (convention == ErrorConvention::Abort)
                .then(|| self.emit_landing_pad())
                .flatten(),
            ..Call::new(Callee::Function(id))
        };
        let result_types: SmallVec<Type, 2> = self.context.get_result_types(id).collect();
        let results = self.call(call, &scalars, &result_types);
        if let (ErrorConvention::StatusReturn, Some(&status)) = (convention, results.last()) {
            self.emit_check(self.icmp_ne_const(status, TAG_RAISED), ErrorSource::Pending);
        }
        self.context.program.functions[id].result.map(|repr| match repr {
            Repr::Dyn => Operand::tagged(results[0], results[1]),
            _ if self.context.returns_words => self.decode_payload(results[0], repr),
            _ => Operand::new(repr, results[0]),
        })
    }
}
