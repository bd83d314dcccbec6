//! Translates a call of a C function, which may be variadic.

use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, Signature};
use ny_native::ir::Inst;

use super::function::{FunctionTranslator, convert_type};

impl FunctionTranslator<'_> {
    /// `args` are the function's address, then its arguments.
    pub fn translate_c_call(&mut self, inst: &Inst, args: &[clif::Value]) {
        let (address, args, result) = (args[0], &args[1..], inst.results[0]);
        let params = inst.args[1..].iter().map(|arg| AbiParam::new(convert_type(arg.ty())));
        let signature = Signature {
            params: params.collect(),
            returns: vec![AbiParam::new(convert_type(self.input.body.var_types[result]))],
            call_conv: self.input.isa.default_call_conv(),
        };
        let has_float_argument = signature.params.iter().any(|it| it.value_type.is_float());
        let target = if has_float_argument { self.emit_variadic_target(address) } else { address };
        let signature = self.builder.import_signature(signature);
        let call = self.builder.ins().call_indirect(signature, target, args);
        self.bind_var(result, self.builder.inst_results(call)[0]);
    }

    /// Returns the address to call so that a variadic function at `address` receives its floats.
    ///
    /// On x86-64 such a function saves its floating-point registers only if `al` is not 0. Cranelift
    /// cannot set that register, so the call goes through a thunk.
    #[cfg(target_arch = "x86_64")]
    fn emit_variadic_target(&mut self, address: clif::Value) -> clif::Value {
        use std::sync::atomic::AtomicUsize;

        /// Only the thread that holds the runtime runs compiled code, so no two calls overlap.
        static THUNK_TARGET: AtomicUsize = AtomicUsize::new(0);

        // SAFETY: the thunk changes only a scratch register, and leaves the stack to its target.
        #[unsafe(naked)]
        unsafe extern "C" fn call_variadic_thunk() {
            std::arch::naked_asm!("mov eax, 8", "jmp qword ptr [rip + {}]", sym THUNK_TARGET)
        }

        let slot = self.emit_word(THUNK_TARGET.as_ptr().expose_provenance());
        self.builder.ins().store(super::instruction::MEMORY_FLAGS, address, slot, 0);
        self.emit_word(call_variadic_thunk as *const () as usize)
    }

    /// AArch64 on Linux passes variadic arguments like any others.
    #[cfg(not(target_arch = "x86_64"))]
    fn emit_variadic_target(&mut self, address: clif::Value) -> clif::Value {
        address
    }
}
