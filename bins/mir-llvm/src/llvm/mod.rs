//! A wrapper for the subset of LLVM's C API that the back end uses. No other module imports
//! `llvm-sys`.
//!
//! Invariant: every handle borrows the [`Module`] that created it, and a module owns its context.
//! Every operation that deletes IR takes the module by `&mut`, so no handle dangles. Each thread
//! has one module at a time, so handles from two contexts are never mixed. [`Module::verify_ir`]
//! checks that the IR is well typed, and runs before any pass.

/// Calls LLVM on live handles, and on buffers that outlive the call.
macro_rules! ffi {
    ($call:expr) => {{
        // SAFETY: the handles are alive by this module's invariant, and LLVM copies every string
        // and slice before it returns.
        unsafe { $call }
    }};
}

mod builder;
mod debug;
mod machine;
mod module;
mod out_of_memory;

pub use builder::Builder;
pub use debug::DebugInfoBuilder;
pub use llvm_sys::{
    LLVMIntPredicate as IntPredicate, LLVMOpcode as Opcode, LLVMRealPredicate as FloatPredicate,
};
pub use machine::{FileKind, TargetMachine, install_fatal_error_handler, set_global_options};
pub use module::{Linkage, Module};
pub use out_of_memory::install_out_of_memory_handler;

use llvm_sys::core::*;
use llvm_sys::prelude::*;
use std::ffi::{CStr, CString, c_char};
use std::marker::PhantomData;

/// An error message from LLVM.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LlvmError(pub String);

macro_rules! define_handles {
    ($($name:ident($raw:ty))*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name<'m>($raw, PhantomData<&'m Module>);

        impl $name<'_> {
            fn wrap(raw: $raw) -> Self {
                Self(raw, PhantomData)
            }
        }
    )*};
}

define_handles! {
    Type(LLVMTypeRef)
    Value(LLVMValueRef)
    Block(LLVMBasicBlockRef)
    Metadata(LLVMMetadataRef)
    Attribute(LLVMAttributeRef)
    Function(LLVMValueRef)
    Phi(LLVMValueRef)
    Call(LLVMValueRef)
}

/// A calling convention other than C's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallingConvention {
    Fast = 8,
    /// The callee saves nearly every integer register.
    PreserveMost = 14,
}

const FUNCTION_ATTRIBUTE_INDEX: u32 = llvm_sys::LLVMAttributeFunctionIndex;

impl<'m> Value<'m> {
    pub fn ty(self) -> Type<'m> {
        Type::wrap(ffi!(LLVMTypeOf(self.0)))
    }

    /// Reinterprets this constant as one of `ty`.
    pub fn const_bitcast(self, ty: Type<'m>) -> Self {
        Self::wrap(ffi!(LLVMConstBitCast(self.0, ty.0)))
    }

    /// Sets the alignment of a load or store to 1.
    pub fn allow_misalignment(self) {
        ffi!(LLVMSetAlignment(self.0, 1));
    }

    /// Attaches metadata, unless the builder folded the instruction into a constant.
    pub fn set_metadata(self, kind: MetadataKind, node: Metadata<'m>) -> Self {
        if !ffi!(LLVMIsAInstruction(self.0)).is_null() {
            let context = ffi!(LLVMGetTypeContext(LLVMTypeOf(self.0)));
            ffi!(LLVMSetMetadata(self.0, kind as u32, LLVMMetadataAsValue(context, node.0)));
        }
        self
    }
}

/// Metadata kinds with the ids that LLVM assigns in `FixedMetadataKinds.def`.
#[derive(Clone, Copy)]
pub enum MetadataKind {
    Tbaa = 1,
    Profile = 2,
    Range = 4,
    NonNull = 11,
}

impl<'m> Type<'m> {
    /// Returns the integer constant `value` of this type.
    pub fn const_int(self, value: i64) -> Value<'m> {
        Value::wrap(ffi!(LLVMConstInt(self.0, value as u64, (value < 0).into())))
    }

    pub fn const_zero(self) -> Value<'m> {
        Value::wrap(ffi!(LLVMConstNull(self.0)))
    }

    pub fn array_type(self, len: usize) -> Type<'m> {
        Type::wrap(ffi!(LLVMArrayType2(self.0, len as u64)))
    }

    pub fn const_array(self, elements: &[Value<'m>]) -> Value<'m> {
        Value::wrap(ffi!(LLVMConstArray2(self.0, as_raw_array(elements), elements.len() as u64)))
    }
}

impl<'m> Function<'m> {
    pub fn address(self) -> Value<'m> {
        Value::wrap(self.0)
    }

    pub fn params(self) -> Vec<Value<'m>> {
        (0..ffi!(LLVMCountParams(self.0)))
            .map(|index| Value::wrap(ffi!(LLVMGetParam(self.0, index))))
            .collect()
    }

    pub fn set_calling_convention(self, convention: CallingConvention) {
        ffi!(LLVMSetFunctionCallConv(self.0, convention as u32));
    }

    pub fn set_personality(self, personality: Function<'m>) {
        ffi!(LLVMSetPersonalityFn(self.0, personality.0));
    }

    pub fn add_attribute(self, attribute: Attribute<'m>) {
        ffi!(LLVMAddAttributeAtIndex(self.0, FUNCTION_ATTRIBUTE_INDEX, attribute.0));
    }

    pub fn add_param_attribute(self, index: usize, attribute: Attribute<'m>) {
        ffi!(LLVMAddAttributeAtIndex(self.0, index as u32 + 1, attribute.0));
    }
}

impl<'m> Phi<'m> {
    pub fn value(self) -> Value<'m> {
        Value::wrap(self.0)
    }

    pub fn add_incoming(self, mut value: Value<'m>, mut from: Block<'m>) {
        ffi!(LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1));
    }
}

impl<'m> Call<'m> {
    pub fn value(self) -> Value<'m> {
        Value::wrap(self.0)
    }

    pub fn add_attribute(self, attribute: Attribute<'m>) -> Self {
        ffi!(LLVMAddCallSiteAttribute(self.0, FUNCTION_ATTRIBUTE_INDEX, attribute.0));
        self
    }

    pub fn add_return_attribute(self, attribute: Attribute<'m>) -> Self {
        ffi!(LLVMAddCallSiteAttribute(self.0, llvm_sys::LLVMAttributeReturnIndex, attribute.0));
        self
    }
}

/// Converts `handles` to the array pointer that LLVM expects. LLVM never writes through it.
fn as_raw_array<Handle, Raw>(handles: &[Handle]) -> *mut *mut Raw {
    const { assert!(size_of::<Handle>() == size_of::<*mut Raw>()) };
    handles.as_ptr().cast_mut().cast()
}

/// Converts `text` to a C string, truncating it at the first NUL.
fn to_c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or_default()).unwrap_or_default()
}

/// Copies and frees a message that LLVM allocated.
fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    ffi!(LLVMDisposeMessage(message));
    text
}
