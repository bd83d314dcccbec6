//! Appends instructions to one function.

use super::{
    Block, Call, FloatPredicate, Function, IntPredicate, Metadata, Module, Opcode, Phi, Type,
    Value, as_raw_array,
};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::ffi::c_char;

const UNNAMED: *const c_char = c"".as_ptr();

/// Invariant: it always has an insertion point, at the end of a block of its function.
pub struct Builder<'m> {
    raw: LLVMBuilderRef,
    module: &'m Module,
    function: Function<'m>,
}

impl<'m> Builder<'m> {
    /// Starts the body of `function`, in its entry block.
    pub fn new(module: &'m Module, function: Function<'m>) -> Self {
        let builder =
            Builder { raw: ffi!(LLVMCreateBuilderInContext(module.context)), module, function };
        builder.position_at_end(builder.append_block());
        builder
    }

    pub fn function(&self) -> Function<'m> {
        self.function
    }

    pub fn append_block(&self) -> Block<'m> {
        Block::wrap(ffi!(LLVMAppendBasicBlockInContext(
            self.module.context,
            self.function.0,
            UNNAMED
        )))
    }

    pub fn current_block(&self) -> Block<'m> {
        Block::wrap(ffi!(LLVMGetInsertBlock(self.raw)))
    }

    pub fn position_at_end(&self, block: Block<'m>) {
        ffi!(LLVMPositionBuilderAtEnd(self.raw, block.0));
    }

    /// Moves `block` directly after the current block, and positions the builder at its end.
    pub fn continue_in_block(&self, block: Block<'m>) {
        ffi!(LLVMMoveBasicBlockAfter(block.0, self.current_block().0));
        self.position_at_end(block);
    }

    pub fn set_debug_location(&self, location: Metadata<'m>) {
        ffi!(LLVMSetCurrentDebugLocation2(self.raw, location.0));
    }

    pub fn build_binary_op(&self, op: Opcode, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        Value::wrap(ffi!(LLVMBuildBinOp(self.raw, op, left.0, right.0, UNNAMED)))
    }

    pub fn fneg(&self, value: Value<'m>) -> Value<'m> {
        Value::wrap(ffi!(LLVMBuildFNeg(self.raw, value.0, UNNAMED)))
    }

    pub fn not(&self, value: Value<'m>) -> Value<'m> {
        Value::wrap(ffi!(LLVMBuildNot(self.raw, value.0, UNNAMED)))
    }

    pub fn build_cast(&self, op: Opcode, value: Value<'m>, to: Type<'m>) -> Value<'m> {
        Value::wrap(ffi!(LLVMBuildCast(self.raw, op, value.0, to.0, UNNAMED)))
    }

    pub fn icmp(&self, predicate: IntPredicate, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        Value::wrap(ffi!(LLVMBuildICmp(self.raw, predicate, left.0, right.0, UNNAMED)))
    }

    pub fn fcmp(&self, predicate: FloatPredicate, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        Value::wrap(ffi!(LLVMBuildFCmp(self.raw, predicate, left.0, right.0, UNNAMED)))
    }

    pub fn select(&self, cond: Value<'m>, then: Value<'m>, otherwise: Value<'m>) -> Value<'m> {
        Value::wrap(ffi!(LLVMBuildSelect(self.raw, cond.0, then.0, otherwise.0, UNNAMED)))
    }

    /// Returns the address of element `index`, which must be in the same allocation as `base`.
    pub fn inbounds_gep(&self, ty: Type<'m>, base: Value<'m>, mut index: Value<'m>) -> Value<'m> {
        Value::wrap(ffi!(LLVMBuildInBoundsGEP2(self.raw, ty.0, base.0, &mut index.0, 1, UNNAMED)))
    }

    pub fn load(&self, ty: Type<'m>, address: Value<'m>) -> Value<'m> {
        Value::wrap(ffi!(LLVMBuildLoad2(self.raw, ty.0, address.0, UNNAMED)))
    }

    pub fn store(&self, value: Value<'m>, address: Value<'m>) -> Value<'m> {
        Value::wrap(ffi!(LLVMBuildStore(self.raw, value.0, address.0)))
    }

    pub fn extract_value(&self, aggregate: Value<'m>, index: u32) -> Value<'m> {
        Value::wrap(ffi!(LLVMBuildExtractValue(self.raw, aggregate.0, index, UNNAMED)))
    }

    pub fn build_pair(&self, first: Value<'m>, second: Value<'m>) -> Value<'m> {
        let empty = ffi!(LLVMGetPoison(self.module.struct_type(&[first.ty(), second.ty()]).0));
        let partial_pair = ffi!(LLVMBuildInsertValue(self.raw, empty, first.0, 0, UNNAMED));
        Value::wrap(ffi!(LLVMBuildInsertValue(self.raw, partial_pair, second.0, 1, UNNAMED)))
    }

    pub fn phi(&self, ty: Type<'m>) -> Phi<'m> {
        Phi::wrap(ffi!(LLVMBuildPhi(self.raw, ty.0, UNNAMED)))
    }

    pub fn call(&self, callee: Function<'m>, args: &[Value<'m>]) -> Call<'m> {
        let ty = ffi!(LLVMGlobalGetValueType(callee.0));
        let call = ffi!(LLVMBuildCall2(
            self.raw,
            ty,
            callee.0,
            as_raw_array(args),
            args.len() as u32,
            UNNAMED
        ));
        copy_calling_convention(call, callee)
    }

    /// Calls the C function at `address` as a variadic one.
    pub fn call_variadic(
        &self,
        address: Value<'m>,
        args: &[Value<'m>],
        result: Type<'m>,
    ) -> Call<'m> {
        let ty = ffi!(LLVMFunctionType(result.0, std::ptr::null_mut(), 0, 1));
        let count = args.len() as u32;
        Call::wrap(ffi!(LLVMBuildCall2(
            self.raw,
            ty,
            address.0,
            as_raw_array(args),
            count,
            UNNAMED
        )))
    }

    /// Emits a call that continues at `normal_block`, or at `landing_pad` when the callee unwinds.
    pub fn invoke(
        &self,
        callee: Function<'m>,
        args: &[Value<'m>],
        normal_block: Block<'m>,
        landing_pad: Block<'m>,
    ) -> Call<'m> {
        let ty = ffi!(LLVMGlobalGetValueType(callee.0));
        let count = args.len() as u32;
        let call = ffi!(LLVMBuildInvoke2(
            self.raw,
            ty,
            callee.0,
            as_raw_array(args),
            count,
            normal_block.0,
            landing_pad.0,
            UNNAMED
        ));
        copy_calling_convention(call, callee)
    }

    /// Makes the current block a cleanup landing pad, which every unwind enters.
    pub fn build_cleanup_pad(&self) {
        let ty = self.module.struct_type(&[self.module.pointer_type(), self.module.int_type(32)]);
        let landing_pad =
            ffi!(LLVMBuildLandingPad(self.raw, ty.0, std::ptr::null_mut(), 0, UNNAMED));
        ffi!(LLVMSetCleanup(landing_pad, 1));
    }

    pub fn br(&self, target: Block<'m>) {
        ffi!(LLVMBuildBr(self.raw, target.0));
    }

    pub fn cond_br(&self, cond: Value<'m>, then: Block<'m>, otherwise: Block<'m>) -> Value<'m> {
        Value::wrap(ffi!(LLVMBuildCondBr(self.raw, cond.0, then.0, otherwise.0)))
    }

    pub fn switch(&self, value: Value<'m>, default: Block<'m>, cases: &[(i64, Block<'m>)]) {
        let switch = ffi!(LLVMBuildSwitch(self.raw, value.0, default.0, cases.len() as u32));
        for &(case, target) in cases {
            ffi!(LLVMAddCase(switch, value.ty().const_int(case).0, target.0));
        }
    }

    pub fn ret(&self, value: Option<Value<'m>>) {
        match value {
            Some(value) => ffi!(LLVMBuildRet(self.raw, value.0)),
            None => ffi!(LLVMBuildRetVoid(self.raw)),
        };
    }

    pub fn unreachable(&self) {
        ffi!(LLVMBuildUnreachable(self.raw));
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        ffi!(LLVMDisposeBuilder(self.raw));
    }
}

fn copy_calling_convention<'m>(call: LLVMValueRef, callee: Function<'m>) -> Call<'m> {
    ffi!(LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(callee.0)));
    Call::wrap(call)
}
