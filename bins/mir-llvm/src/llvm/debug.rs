//! DWARF for functions and lines.

use super::{Function, Metadata, Module};
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;
use std::ptr::null_mut;

/// Finalises the module's debug information when dropped.
pub struct DebugInfoBuilder<'m> {
    raw: LLVMDIBuilderRef,
    module: &'m Module,
    optimised: bool,
}

impl<'m> DebugInfoBuilder<'m> {
    pub fn new(module: &'m Module, main_file: &str, directory: &str, optimised: bool) -> Self {
        module.add_flag("Debug Info Version", ffi!(LLVMDebugMetadataVersion()).into());
        // valgrind before 3.20 cannot read LLVM's DWARF 5.
        module.add_flag("Dwarf Version", 4);
        let builder =
            DebugInfoBuilder { raw: ffi!(LLVMCreateDIBuilder(module.raw)), module, optimised };
        let file = builder.create_file(main_file, directory);
        let (producer, none) = (c"mir-llvm", c"".as_ptr());
        ffi!(LLVMDIBuilderCreateCompileUnit(
            builder.raw,
            LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageC,
            file.0,
            producer.as_ptr(),
            producer.count_bytes(),
            optimised.into(),
            none,
            0,
            0,
            none,
            0,
            LLVMDWARFEmissionKind::LLVMDWARFEmissionKindFull,
            0,
            0,
            0,
            none,
            0,
            none,
            0,
        ));
        builder
    }

    pub fn create_file(&self, path: &str, directory: &str) -> Metadata<'m> {
        let (path_start, directory_start) = (path.as_ptr().cast(), directory.as_ptr().cast());
        Metadata::wrap(ffi!(LLVMDIBuilderCreateFile(
            self.raw,
            path_start,
            path.len(),
            directory_start,
            directory.len()
        )))
    }

    /// Creates the debug scope of a function, and attaches it to `definition` if that is `Some`.
    pub fn create_subprogram(
        &self,
        name: &str,
        file: Metadata<'m>,
        line: u32,
        definition: Option<Function<'m>>,
    ) -> Metadata<'m> {
        let ty = ffi!(LLVMDIBuilderCreateSubroutineType(
            self.raw,
            file.0,
            null_mut(),
            0,
            LLVMDIFlagZero
        ));
        let subprogram = ffi!(LLVMDIBuilderCreateFunction(
            self.raw,
            file.0,
            name.as_ptr().cast(),
            name.len(),
            c"".as_ptr(),
            0,
            file.0,
            line,
            ty,
            1,
            1,
            line,
            LLVMDIFlagZero,
            self.optimised.into(),
        ));
        if let Some(function) = definition {
            ffi!(LLVMSetSubprogram(function.0, subprogram));
        }
        Metadata::wrap(subprogram)
    }

    pub fn create_location(
        &self,
        line: u32,
        column: u32,
        scope: Metadata<'m>,
        inlined_at: Option<Metadata<'m>>,
    ) -> Metadata<'m> {
        let inlined_at = inlined_at.map_or(null_mut(), |location| location.0);
        Metadata::wrap(ffi!(LLVMDIBuilderCreateDebugLocation(
            self.module.context,
            line,
            column,
            scope.0,
            inlined_at
        )))
    }
}

impl Drop for DebugInfoBuilder<'_> {
    fn drop(&mut self) {
        ffi!(LLVMDIBuilderFinalize(self.raw));
        ffi!(LLVMDisposeDIBuilder(self.raw));
    }
}
