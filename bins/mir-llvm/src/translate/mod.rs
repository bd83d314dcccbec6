//! Translates the NIR of one codegen unit to LLVM IR, and adds the program's static data.

mod calls;
mod debug;
mod function;
mod hints;
mod instruction;
mod module_context;
mod startup;
mod tbaa;

pub use hints::erase_hints;

use crate::llvm::Module;
use crate::plan::CodegenPlan;
use crate::plugin_archive::PluginArchive;
use ny_lir::Program;

/// The inputs that all codegen units of one program share.
#[derive(Clone, Copy)]
pub struct TranslationInput<'a> {
    pub program: &'a Program,
    pub plan: &'a CodegenPlan,
    pub plugins: &'a [PluginArchive],
    /// The base directory of relative file names. `None` disables debug information.
    pub debug_directory: Option<&'a str>,
}

/// Translates the codegen unit `unit_index` into `module`, which must be empty.
pub fn translate_unit(module: &Module, input: TranslationInput<'_>, unit_index: usize) {
    let context = module_context::ModuleContext::new(module, input, unit_index);
    if unit_index == 0 {
        startup::define_entry_point(&context);
    }
    for &function in &input.plan.units[unit_index].functions {
        function::define_function(&context, function);
    }
}
