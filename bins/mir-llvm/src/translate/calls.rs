//! Translates calls and forced unwinding.

use super::function::{FunctionTranslator, translate_body};
use super::module_context::collect_types;
use crate::llvm::{self, CallingConvention, Function, Linkage, Type, Value};
use ny_native::ir::{Call, CallFrequency, Callee, Helper, MemoryRegion, RuntimeFunction};
use ny_native::lower::lower_helper;

/// The size of `struct _Unwind_Exception`.
const EXCEPTION_WORDS: usize = 4;

impl<'m> FunctionTranslator<'_, 'm> {
    pub fn translate_call(&self, call: &Call, args: &[Value<'m>], result: Type<'m>) -> Value<'m> {
        let (context, params) = (self.context, collect_types(args));
        let callee = match call.callee {
            Callee::CFunction => return self.translate_c_call(call, args, result),
            Callee::Function(id) => context.get_or_declare_function(id),
            Callee::Helper(helper) => self.get_or_define_helper(helper, &params),
            Callee::Runtime(function) => {
                self.get_runtime_function(function, call.frequency, &params, result)
            }
        };
        let is_tagged = context.optimise && call.written_region != MemoryRegion::AllMemory;
        if is_tagged {
            self.emit_read_barrier();
        }
        let instruction = match call.landing_pad {
            Some(landing_pad) => {
                context.emit_invoke(&self.builder, callee, args, self.get_block(landing_pad))
            }
            None => self.builder.call(callee, args),
        };
        if let (Callee::Function(_), CallFrequency::Cold) = (call.callee, call.frequency) {
            instruction.add_attribute(context.module.create_enum_attribute("noinline", 0));
        }
        if is_tagged {
            self.attach_region(instruction.value(), call.written_region);
        }
        if let Some(arrays) = call.written_arrays.filter(|_| context.optimise) {
            self.emit_clobber(arrays);
        }
        instruction.value()
    }

    /// On Linux, a variadic call passes its arguments like any other, and also suits a variadic callee.
    fn translate_c_call(&self, call: &Call, args: &[Value<'m>], result: Type<'m>) -> Value<'m> {
        if self.context.optimise {
            self.emit_read_barrier();
        }
        let instruction = self.builder.call_variadic(args[0], &args[1..], result);
        instruction.add_attribute(self.context.module.create_enum_attribute("nounwind", 0));
        self.attach_region(instruction.value(), call.written_region)
    }

    /// A cold call goes through a `preserve_most` thunk, which saves the caller's integer
    /// registers.
    fn get_runtime_function(
        &self,
        function: RuntimeFunction,
        frequency: CallFrequency,
        params: &[Type<'m>],
        result: Type<'m>,
    ) -> Function<'m> {
        let (context, name) = (self.context, function.symbol());
        let callee = context.declare_runtime_function(name, params, result);
        if !context.optimise || frequency == CallFrequency::Normal {
            return callee;
        }
        let (name, attributes) = (format!("{name}.cold"), ["nounwind", "cold"]);
        context.get_or_define_internal(&name, params, result, &attributes, |builder| {
            builder.function().set_calling_convention(CallingConvention::PreserveMost);
            builder.ret(Some(builder.call(callee, &builder.function().params()).value()));
        })
    }

    fn get_or_define_helper(&self, helper: Helper, params: &[Type<'m>]) -> Function<'m> {
        let context = self.context;
        let attributes: &[_] = match helper {
            Helper::Raise { unwinds: true, .. } => &["cold", "noreturn"],
            Helper::Raise { unwinds: false, .. } => &["cold", "nounwind"],
            Helper::Refcount { .. } | Helper::Free(_) => &["nounwind"],
        };
        let name = helper.format_name();
        context.get_or_define_internal(&name, params, context.ty.void, attributes, |builder| {
            translate_body(context, builder, &lower_helper(&context.lowering, helper), None);
        })
    }

    /// Calls one of LLVM's intrinsics, by its full name.
    pub fn call_intrinsic(
        &self,
        name: &str,
        args: &[Value<'m>],
        result: Type<'m>,
    ) -> llvm::Call<'m> {
        let params = collect_types(args);
        let intrinsic = self.context.declare_function(name, &params, result, Linkage::Public, &[]);
        self.builder.call(intrinsic, args)
    }

    /// A forced unwind skips the search phase, and enters the nearest landing pad.
    pub fn emit_forced_unwind(&self) {
        let (context, ty) = (self.context, self.context.ty);
        let stop_function = context.get_or_define_internal(
            "ny.never_stop",
            &[],
            ty.u32,
            &["nounwind"],
            |builder| {
                builder.ret(Some(ty.u32.const_zero()));
            },
        );
        let storage = ty.word.array_type(EXCEPTION_WORDS).const_zero();
        let exception = context.module.define_global("ny.exception", storage, Linkage::Internal);
        let params = [ty.pointer; 3];
        let unwind =
            context.declare_function("_Unwind_ForcedUnwind", &params, ty.u32, Linkage::Public, &[]);
        self.builder.call(unwind, &[exception, stop_function.address(), ty.pointer.const_zero()]);
        self.call_intrinsic("llvm.trap", &[], ty.void);
        self.builder.unreachable();
    }
}
