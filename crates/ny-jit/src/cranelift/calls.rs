//! Translates calls and function parameters, following the convention in [`crate::abi`].

use cranelift_codegen::ir::{
    self as clif, AbiParam, ExtFuncData, ExternalName, InstBuilder, Signature, UserExternalName,
    types,
};
use cranelift_codegen::isa::CallConv;
use ny_lir::FuncId;
use ny_native::ir::{self, Call, CallFrequency, Callee, Helper, Inst, Type};

use super::function::{ClifValues, FunctionTranslator, convert_type};
use super::instruction::MEMORY_FLAGS;
use super::linker::{Unit, UnitLocation};
use crate::abi::{ArgumentLocation, LocationAllocator};
use crate::request::EntryPoint;

enum CallTarget {
    InBatch(u32),
    Pointer(clif::Value),
}

impl LocationAllocator {
    /// A cold call passes nothing in registers, since a fixed register would split the live range
    /// of whatever the surrounding loop keeps in it.
    fn for_convention(convention: CallConv) -> Self {
        if convention == CallConv::PreserveAll { Self::WITHOUT_REGISTERS } else { Self::default() }
    }
}

impl FunctionTranslator<'_> {
    fn get_convention(&self, unit: Unit) -> CallConv {
        match unit {
            Unit::ColdThunk { .. } | Unit::Helper(Helper::Raise { .. }) => CallConv::PreserveAll,
            Unit::Entry(_) | Unit::Helper(Helper::Free(_) | Helper::Refcount { .. }) => {
                self.input.isa.default_call_conv()
            }
        }
    }

    /// Sets the function's signature, and binds its parameters at the start of the entry block.
    pub fn receive_arguments(&mut self) {
        let (body, unit) = (self.input.body, self.input.unit);
        let (is_entry, block) =
            (matches!(unit, Unit::Entry(_)), self.get_block(ir::Function::ENTRY));
        let mut signature = Signature::new(self.get_convention(unit));
        signature.returns = vec![AbiParam::new(types::I64); if is_entry { 2 } else { 0 }];
        let mut allocator = LocationAllocator::for_convention(signature.call_conv);
        let sources: Vec<_> = (body.param_types())
            .map(|ty| {
                let passed_type = if ty == Type::Bool { types::I64 } else { convert_type(ty) };
                match allocator.allocate_location(ty == Type::F64) {
                    ArgumentLocation::TransferBuffer(index) => Err((index, passed_type)),
                    ArgumentLocation::IntRegister(_) | ArgumentLocation::FloatRegister(_) => {
                        signature.params.push(AbiParam::new(passed_type));
                        Ok(self.builder.append_block_param(block, passed_type))
                    }
                }
            })
            .collect();
        self.builder.func.signature = signature;
        for (&param, source) in body.blocks[ir::Function::ENTRY].params.iter().zip(sources) {
            let mut value = source.unwrap_or_else(|(index, ty)| self.load_transfer_word(index, ty));
            if body.var_types[param] == Type::Bool {
                value = self.builder.ins().ireduce(types::I8, value);
            }
            self.bind_var(param, value);
        }
    }

    /// Returns the base address and the offset of a word of the transfer buffer.
    fn emit_transfer_address(&mut self, index: usize) -> (clif::Value, i32) {
        (self.emit_word(self.input.environment.transfer_buffer), (index * size_of::<u64>()) as i32)
    }

    fn load_transfer_word(&mut self, index: usize, ty: clif::Type) -> clif::Value {
        let (base, offset) = self.emit_transfer_address(index);
        self.builder.ins().load(ty, MEMORY_FLAGS, base, offset)
    }

    pub fn translate_call(&mut self, call: &Call, inst: &Inst, args: &[clif::Value]) {
        let (result_count, c_convention) = (inst.results.len(), self.input.isa.default_call_conv());
        let results = match (call.callee, call.frequency) {
            (Callee::Function(id), _) => {
                let register_args = self.pass_arguments(c_convention, args);
                let target = self.emit_function_target(id);
                self.emit_call(target, c_convention, &register_args, result_count)
            }
            (Callee::CFunction, _) => return self.translate_c_call(inst, args),
            (Callee::Helper(helper), _) => self.call_unit(Unit::Helper(helper), args),
            (Callee::Runtime(function), CallFrequency::Normal) => {
                let target = CallTarget::Pointer(self.emit_word(function.address() as usize));
                self.emit_call(target, c_convention, args, result_count)
            }
            (Callee::Runtime(function), CallFrequency::Cold) => {
                let (word_count, result_count) = (args.len() as u8, result_count as u8);
                self.call_unit(Unit::ColdThunk { function, word_count, result_count }, args);
                let indices = 0..usize::from(result_count);
                indices.map(|index| self.load_transfer_word(index, types::I64)).collect()
            }
        };
        inst.results.iter().zip(results).for_each(|(&var, value)| self.bind_var(var, value));
    }

    /// Stores the arguments that have no register, and returns the others.
    fn pass_arguments(&mut self, convention: CallConv, args: &[clif::Value]) -> ClifValues {
        let mut allocator = LocationAllocator::for_convention(convention);
        let mut register_args = ClifValues::new();
        for &arg in args {
            let ty = self.builder.func.dfg.value_type(arg);
            let is_bool = ty == convert_type(Type::Bool);
            let arg = if is_bool { self.builder.ins().uextend(types::I64, arg) } else { arg };
            match allocator.allocate_location(ty == types::F64) {
                ArgumentLocation::TransferBuffer(index) => {
                    let (base, offset) = self.emit_transfer_address(index);
                    self.builder.ins().store(MEMORY_FLAGS, arg, base, offset);
                }
                ArgumentLocation::IntRegister(_) | ArgumentLocation::FloatRegister(_) => {
                    register_args.push(arg)
                }
            }
        }
        register_args
    }

    /// A function that has no code yet is called through the function table, so that the call finds
    /// its code once it has been compiled.
    fn emit_function_target(&mut self, id: FuncId) -> CallTarget {
        if let Some(location) = self.linker.find_unit(Unit::Entry(EntryPoint::function_start(id))) {
            return self.emit_target(location);
        }
        let environment = self.input.environment;
        let pending_callee = self.emit_word(environment.pending_callee);
        let callee = self.builder.ins().iconst(types::I32, i64::from(id.0));
        self.builder.ins().store(MEMORY_FLAGS, callee, pending_callee, 0);
        let entry = self.emit_word(environment.function_table + id.index() * size_of::<usize>());
        CallTarget::Pointer(self.builder.ins().load(types::I64, MEMORY_FLAGS, entry, 0))
    }

    fn emit_target(&mut self, location: UnitLocation) -> CallTarget {
        match location {
            UnitLocation::InBatch(index) => CallTarget::InBatch(index),
            UnitLocation::Address(address) => CallTarget::Pointer(self.emit_word(address)),
        }
    }

    /// Calls `unit`, which has no results, and adds it to the batch if it has no code yet.
    fn call_unit(&mut self, unit: Unit, args: &[clif::Value]) -> ClifValues {
        let location = self.linker.find_unit(unit).unwrap_or_else(|| self.linker.add_unit(unit));
        let convention = self.get_convention(unit);
        let (register_args, target) =
            (self.pass_arguments(convention, args), self.emit_target(location));
        self.emit_call(target, convention, &register_args, 0)
    }

    /// Every result is a word.
    fn emit_call(
        &mut self,
        target: CallTarget,
        call_conv: CallConv,
        args: &[clif::Value],
        result_count: usize,
    ) -> ClifValues {
        let builder = &mut self.builder;
        let signature = Signature {
            params: args
                .iter()
                .map(|&arg| AbiParam::new(builder.func.dfg.value_type(arg)))
                .collect(),
            returns: vec![AbiParam::new(types::I64); result_count],
            call_conv,
        };
        let signature = *(self.signatures.entry(signature))
            .or_insert_with_key(|signature| builder.import_signature(signature.clone()));
        let call = match target {
            CallTarget::InBatch(index) => {
                let name =
                    builder.func.declare_imported_user_function(UserExternalName::new(0, index));
                let name = ExternalName::User(name);
                let callee = builder.import_function(ExtFuncData {
                    name,
                    signature,
                    colocated: true,
                    patchable: false,
                });
                builder.ins().call(callee, args)
            }
            CallTarget::Pointer(pointer) => builder.ins().call_indirect(signature, pointer, args),
        };
        builder.inst_results(call).into()
    }
}
