//! Optimises modules and generates machine code for the host architecture.

use super::{LlvmError, Module, take_message, to_c_string};
use llvm_sys::core::*;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use llvm_sys::error_handling::*;
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;
use std::ffi::{CStr, c_char};
use std::ptr::null_mut;
use std::sync::{Once, OnceLock};

pub struct TargetMachine(LLVMTargetMachineRef);

#[derive(Clone, Copy)]
pub enum FileKind {
    Object,
    Assembly,
}

/// Sets LLVM's process-wide options. Only the first call has an effect.
pub fn set_global_options(options: &[&'static CStr]) {
    static OPTIONS_ONCE: Once = Once::new();
    OPTIONS_ONCE.call_once(|| {
        let args: Vec<_> =
            [c"mir-llvm"].iter().chain(options).map(|option| option.as_ptr()).collect();
        ffi!(llvm_sys::support::LLVMParseCommandLineOptions(
            args.len() as i32,
            args.as_ptr(),
            c"".as_ptr()
        ));
    });
}

/// Receives the reason for an error from which LLVM cannot return.
pub type FatalErrorHandler = Box<dyn Fn(&str) -> ! + Send + Sync>;

/// Installs the process-wide fatal error handler. Only the first call has an effect.
pub fn install_fatal_error_handler(handler: FatalErrorHandler) {
    static HANDLER: OnceLock<FatalErrorHandler> = OnceLock::new();
    extern "C" fn call_handler(reason: *const c_char) {
        if let Some(handler) = HANDLER.get() {
            handler(&ffi!(CStr::from_ptr(reason)).to_string_lossy());
        }
    }
    if HANDLER.set(handler).is_ok() {
        ffi!(LLVMInstallFatalErrorHandler(Some(call_handler)));
    }
}

impl TargetMachine {
    /// `cpu` is an LLVM CPU name, or `native`. `None` selects the portable baseline.
    pub fn new(cpu: Option<&str>, optimise: bool) -> Result<TargetMachine, LlvmError> {
        static TARGET_INIT_ONCE: Once = Once::new();
        TARGET_INIT_ONCE.call_once(|| {
            ffi!(LLVM_InitializeNativeTarget());
            ffi!(LLVM_InitializeNativeAsmPrinter());
        });
        let (cpu, features) = match cpu {
            Some("native") => (
                take_message(ffi!(LLVMGetHostCPUName())),
                take_message(ffi!(LLVMGetHostCPUFeatures())),
            ),
            Some(name) => (name.to_owned(), String::new()),
            None => (
                if cfg!(target_arch = "x86_64") { "x86-64" } else { "generic" }.to_owned(),
                String::new(),
            ),
        };
        // The target that the embedded runtime was built for.
        let triple = to_c_string(env!("NYRT_TARGET"));
        let (cpu, features) = (to_c_string(&cpu), to_c_string(&features));
        let (mut target, mut message) = (null_mut(), null_mut());
        if ffi!(LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message)) != 0 {
            return Err(LlvmError(take_message(message)));
        }
        let level = match optimise {
            true => LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            false => LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
        };
        let machine = ffi!(LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            cpu.as_ptr(),
            features.as_ptr(),
            level,
            LLVMRelocMode::LLVMRelocPIC,
            LLVMCodeModel::LLVMCodeModelDefault,
        ));
        if machine.is_null() {
            Err(LlvmError("LLVM cannot create a target machine for this host".into()))
        } else {
            Ok(TargetMachine(machine))
        }
    }

    /// Selects instructions with FastISel, which is otherwise used only without optimisation.
    pub fn enable_fast_isel(&self) {
        ffi!(LLVMSetTargetMachineFastISel(self.0, 1));
    }

    /// Creates an empty module with this machine's triple and data layout.
    pub fn create_module(&self, name: &str) -> Module {
        let module = Module::new(name);
        let triple = to_c_string(&take_message(ffi!(LLVMGetTargetMachineTriple(self.0))));
        ffi!(LLVMSetTarget(module.raw, triple.as_ptr()));
        let layout = ffi!(LLVMCreateTargetDataLayout(self.0));
        ffi!(LLVMSetModuleDataLayout(module.raw, layout));
        ffi!(LLVMDisposeTargetData(layout));
        module
    }

    /// Runs `pipeline`, which has the syntax of `opt -passes`.
    pub fn run_passes(&self, module: &mut Module, pipeline: &str) -> Result<(), LlvmError> {
        let pipeline = to_c_string(pipeline);
        let options = ffi!(LLVMCreatePassBuilderOptions());
        let error = ffi!(LLVMRunPasses(module.raw, pipeline.as_ptr(), self.0, options));
        ffi!(LLVMDisposePassBuilderOptions(options));
        if error.is_null() {
            return Ok(());
        }
        let message = ffi!(LLVMGetErrorMessage(error));
        let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
        ffi!(LLVMDisposeErrorMessage(message));
        Err(LlvmError(text))
    }

    pub fn emit_file(&self, module: &mut Module, kind: FileKind) -> Result<Vec<u8>, LlvmError> {
        let kind = match kind {
            FileKind::Object => LLVMCodeGenFileType::LLVMObjectFile,
            FileKind::Assembly => LLVMCodeGenFileType::LLVMAssemblyFile,
        };
        let (mut buffer, mut message) = (null_mut(), null_mut());
        if ffi!(LLVMTargetMachineEmitToMemoryBuffer(
            self.0,
            module.raw,
            kind,
            &mut message,
            &mut buffer
        )) != 0
        {
            return Err(LlvmError(take_message(message)));
        }
        let bytes = ffi!(std::slice::from_raw_parts(
            LLVMGetBufferStart(buffer).cast(),
            LLVMGetBufferSize(buffer)
        ))
        .to_vec();
        ffi!(LLVMDisposeMemoryBuffer(buffer));
        Ok(bytes)
    }
}

impl Drop for TargetMachine {
    fn drop(&mut self) {
        ffi!(LLVMDisposeTargetMachine(self.0));
    }
}
