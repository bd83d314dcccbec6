//! Direct calls of C functions.
//!
//! Every argument and result is a whole integer or floating-point register. An `f32` is in the low
//! half of an `F64`, and the range check of a narrow integer has already extended it.

use super::errors::InstLowering;
use super::operand::{Operand, Scalars};
use super::runtime::create_runtime_call;
use crate::ir::{CallFrequency, Callee, MemoryRegion, Type, UnaryOp, Value};
use ny_lir::{CFunctionId, CType, Repr, TagSet, ValueInfo};
use nyrt::builtins::Builtin;
use nyrt::layout::STRING_DATA;

impl InstLowering<'_> {
    pub fn call_c_function(&self, id: CFunctionId, args: &[Operand]) -> Option<Operand> {
        let function = &self.context.program.metadata.c_functions[id.index()];
        let mut registers = Scalars::from([self.emit_c_function_address(id)]);
        let params = function.params.iter().zip(args);
        registers.extend(params.map(|(&c_type, &arg)| self.emit_c_argument(c_type, arg)));
        let result_type = if function.result.is_float() { Type::F64 } else { Type::I64 };
        // Of the program's memory, C may write only the contents of a BufferBox.
        let call = create_runtime_call(Callee::CFunction, CallFrequency::Normal);
        let result = self.call(call, &registers, &[result_type])[0];
        self.convert_to_result(match function.result {
            CType::F64 => Operand::float(result),
            CType::F32 => {
                let bits = self.trunc(self.convert_to_word(result), Type::I32);
                Operand::float(self.unary(UnaryOp::PromoteFloatBits, bits, Type::F64))
            }
            CType::CString => {
                let args = [Operand::int(result)];
                self.call_builtin(Builtin::CReadString, &args, CallFrequency::Normal)
            }
            _ => Operand::int(result),
        })
    }

    /// Returns the function's address, which the call site caches at its first execution.
    fn emit_c_function_address(&self, id: CFunctionId) -> Value {
        let cache = self.define_data([0; size_of::<u64>()], true);
        let load_address = |cache_miss| {
            let address = self.load(Type::I64, cache, MemoryRegion::StringCache);
            self.branch_very_likely(self.icmp_non_zero(address), cache_miss);
            Operand::int(address)
        };
        let resolve_address = || {
            let result = Some(ValueInfo::new(Repr::Int, TagSet::INT));
            let index = Operand::int(self.const_word(id.0.into()));
            let address = InstLowering { result, ..*self }
                .emit_builtin_call(Builtin::CResolve, &[index], CallFrequency::Cold)
                .expect("the call has a result");
            self.store(address.value, cache, MemoryRegion::StringCache);
            address
        };
        self.emit_pointer(self.emit_diamond(load_address, resolve_address))
    }

    fn emit_c_argument(&self, c_type: CType, arg: Operand) -> Value {
        match c_type {
            CType::F64 => arg.value,
            CType::F32 => {
                let bits = self.unary(UnaryOp::DemoteToFloatBits, arg.value, Type::I32);
                self.unary(UnaryOp::Reinterpret, self.zext_to_word(bits), Type::F64)
            }
            CType::Bytes => {
                let region = match (arg.may_be(TagSet::STRING), arg.may_be(TagSet::BOX)) {
                    (true, true) => MemoryRegion::AllMemory,
                    (true, false) => MemoryRegion::StringHeader,
                    (false, _) => MemoryRegion::RuntimeState,
                };
                // A BufferBox has the address of its bytes at the same offset as a String.
                self.load(Type::Ptr, self.offset_address(arg.value, STRING_DATA), region)
            }
            _ => self.emit_payload(arg),
        }
    }
}
