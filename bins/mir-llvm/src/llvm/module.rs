//! A module with its own context: types, constants, globals, attributes and metadata.

use super::{
    Attribute, Function, LlvmError, Metadata, Type, Value, as_raw_array, take_message, to_c_string,
};
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::{LLVMLinkage, LLVMVisibility};
use std::ptr::NonNull;

pub struct Module {
    pub(super) context: LLVMContextRef,
    pub(super) raw: LLVMModuleRef,
}

/// The linkage and visibility of a symbol.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    /// Visible only in this module.
    Internal,
    /// Visible only in this executable, so references bypass the global offset table.
    Hidden,
    Public,
}

impl Module {
    pub fn new(name: &str) -> Module {
        let context = ffi!(LLVMContextCreate());
        ffi!(LLVMContextSetDiscardValueNames(context, 1));
        let name = to_c_string(name);
        Module { context, raw: ffi!(LLVMModuleCreateWithNameInContext(name.as_ptr(), context)) }
    }

    pub fn int_type(&self, bits: u32) -> Type<'_> {
        Type::wrap(ffi!(LLVMIntTypeInContext(self.context, bits)))
    }

    pub fn float_type(&self) -> Type<'_> {
        Type::wrap(ffi!(LLVMDoubleTypeInContext(self.context)))
    }

    pub fn f32_type(&self) -> Type<'_> {
        Type::wrap(ffi!(LLVMFloatTypeInContext(self.context)))
    }

    pub fn pointer_type(&self) -> Type<'_> {
        Type::wrap(ffi!(LLVMPointerTypeInContext(self.context, 0)))
    }

    pub fn void_type(&self) -> Type<'_> {
        Type::wrap(ffi!(LLVMVoidTypeInContext(self.context)))
    }

    pub fn struct_type(&self, fields: &[Type<'_>]) -> Type<'_> {
        Type::wrap(ffi!(LLVMStructTypeInContext(
            self.context,
            as_raw_array(fields),
            fields.len() as u32,
            0
        )))
    }

    pub fn const_struct(&self, fields: &[Value<'_>]) -> Value<'_> {
        Value::wrap(ffi!(LLVMConstStructInContext(
            self.context,
            as_raw_array(fields),
            fields.len() as u32,
            0
        )))
    }

    pub fn const_bytes(&self, bytes: &[u8]) -> Value<'_> {
        Value::wrap(ffi!(LLVMConstStringInContext2(
            self.context,
            bytes.as_ptr().cast(),
            bytes.len(),
            1
        )))
    }

    /// Returns the constant address of `global` plus `offset` bytes.
    pub fn const_byte_offset(&self, global: Value<'_>, offset: usize) -> Value<'_> {
        let mut offset = self.int_type(64).const_int(offset as i64).0;
        Value::wrap(ffi!(LLVMConstInBoundsGEP2(self.int_type(8).0, global.0, &mut offset, 1)))
    }

    pub fn find_function(&self, name: &str) -> Option<Function<'_>> {
        let function =
            ffi!(LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len()));
        (!function.is_null()).then(|| Function::wrap(function))
    }

    pub fn add_function(
        &self,
        name: &str,
        params: &[Type<'_>],
        result: Type<'_>,
        linkage: Linkage,
    ) -> Function<'_> {
        let name = to_c_string(name);
        let ty = ffi!(LLVMFunctionType(result.0, as_raw_array(params), params.len() as u32, 0));
        let function = ffi!(LLVMAddFunction(self.raw, name.as_ptr(), ty));
        set_linkage(function, linkage);
        Function::wrap(function)
    }

    /// Returns the global `name`, declaring it on first use.
    pub fn get_or_declare_global(&self, name: &str, ty: Type<'_>, linkage: Linkage) -> Value<'_> {
        let mut global =
            ffi!(LLVMGetNamedGlobalWithLength(self.raw, name.as_ptr().cast(), name.len()));
        if global.is_null() {
            let name = to_c_string(name);
            global = ffi!(LLVMAddGlobal(self.raw, ty.0, name.as_ptr()));
            set_linkage(global, linkage);
        }
        Value::wrap(global)
    }

    /// Defines a writable global, aligned for any C type. Any earlier declaration must have the type of `content`.
    pub fn define_global(&self, name: &str, content: Value<'_>, linkage: Linkage) -> Value<'_> {
        let global = self.get_or_declare_global(name, content.ty(), linkage);
        ffi!(LLVMSetInitializer(global.0, content.0));
        ffi!(LLVMSetAlignment(global.0, 16));
        global
    }

    pub fn define_constant(&self, name: &str, content: Value<'_>, linkage: Linkage) -> Value<'_> {
        let global = self.define_global(name, content, linkage);
        ffi!(LLVMSetGlobalConstant(global.0, 1));
        global
    }

    /// Creates the built-in LLVM attribute `name`. `value` is 0 for attributes without an argument.
    pub fn create_enum_attribute(&self, name: &str, value: u64) -> Attribute<'_> {
        let kind = ffi!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()));
        assert_ne!(kind, 0, "LLVM has no attribute `{name}`");
        Attribute::wrap(ffi!(LLVMCreateEnumAttribute(self.context, kind, value)))
    }

    pub fn create_string_attribute(&self, key: &str, value: &str) -> Attribute<'_> {
        let (key_len, value_len) = (key.len() as u32, value.len() as u32);
        let (key, value) = (key.as_ptr().cast(), value.as_ptr().cast());
        Attribute::wrap(ffi!(LLVMCreateStringAttribute(
            self.context,
            key,
            key_len,
            value,
            value_len
        )))
    }

    pub fn create_string_metadata(&self, text: &str) -> Metadata<'_> {
        Metadata::wrap(ffi!(LLVMMDStringInContext2(self.context, text.as_ptr().cast(), text.len())))
    }

    pub fn create_value_metadata(&self, constant: Value<'_>) -> Metadata<'_> {
        Metadata::wrap(ffi!(LLVMValueAsMetadata(constant.0)))
    }

    pub fn create_metadata_node(&self, items: &[Metadata<'_>]) -> Metadata<'_> {
        Metadata::wrap(ffi!(LLVMMDNodeInContext2(self.context, as_raw_array(items), items.len())))
    }

    pub fn add_flag(&self, name: &str, value: i64) {
        let value = self.create_value_metadata(self.int_type(32).const_int(value));
        let behaviour = llvm_sys::LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorWarning;
        ffi!(LLVMAddModuleFlag(self.raw, behaviour, name.as_ptr().cast(), name.len(), value.0));
    }

    /// Deletes the function `name` and all calls to it. Its address must not be taken, and it must
    /// return void or its first argument.
    pub fn erase_calls(&mut self, name: &str) {
        let Some(function) = self.find_function(name) else { return };
        while let Some(first_use) = NonNull::new(ffi!(LLVMGetFirstUse(function.0))) {
            let call = ffi!(LLVMGetUser(first_use.as_ptr()));
            if !ffi!(LLVMGetFirstUse(call)).is_null() {
                ffi!(LLVMReplaceAllUsesWith(call, LLVMGetOperand(call, 0)));
            }
            ffi!(LLVMInstructionEraseFromParent(call));
        }
        ffi!(LLVMDeleteFunction(function.0));
    }

    pub fn verify_ir(&self) -> Result<(), LlvmError> {
        let mut message = std::ptr::null_mut();
        let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
        let is_invalid = ffi!(LLVMVerifyModule(self.raw, action, &mut message)) != 0;
        let message = take_message(message);
        if is_invalid { Err(LlvmError(message)) } else { Ok(()) }
    }

    pub fn to_ir_text(&self) -> String {
        take_message(ffi!(LLVMPrintModuleToString(self.raw)))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // The context frees its modules.
        ffi!(LLVMContextDispose(self.context));
    }
}

fn set_linkage(global: LLVMValueRef, linkage: Linkage) {
    match linkage {
        Linkage::Internal => ffi!(LLVMSetLinkage(global, LLVMLinkage::LLVMInternalLinkage)),
        Linkage::Hidden => ffi!(LLVMSetVisibility(global, LLVMVisibility::LLVMHiddenVisibility)),
        Linkage::Public => {}
    }
}
