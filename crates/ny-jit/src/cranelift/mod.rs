//! Lowers the functions of a request to NIR, compiles them with Cranelift and links the result.

mod c_call;
mod calls;
mod function;
mod instruction;
mod linker;
mod switch;
mod vectorise;

use std::sync::Arc;

use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, control::ControlPlane};
use cranelift_frontend::FunctionBuilderContext;
use ny_lir::id::{IdVec, filled_table};
use ny_lir::{BlockId, Function, LoopRegion, VerifiedProgram, compute_loop_headers};
use ny_native::hotness::{find_hot_allocated_classes, mark_error_paths_cold};
use ny_native::ir::{self, Call, Callee, Helper, MemoryRegion, Symbol, Type, Value};
use ny_native::lower::{FunctionOptions, LoweringContext, lower_function, lower_helper};
use nyrt::layout::ClassId;

use crate::code::{CompiledBatch, map_executable};
use crate::perf_map::PerfMap;
use crate::request::{CodeAddress, CompileError, CompileRequest, Environment};
use linker::{Linker, Unit};

/// The runtime's stack holds 10,000 frames of this size.
const MAX_FRAME_BYTES: u32 = 8 << 10;

pub struct CodeGenerator {
    program: Arc<VerifiedProgram>,
    environment: Environment,
    isa: OwnedTargetIsa,
    context: Context,
    builder_context: FunctionBuilderContext,
    linker: Linker,
    /// The classes that any compiled code allocates in a hot block.
    inline_free_classes: Vec<ClassId>,
    perf_map: Option<PerfMap>,
}

impl CodeGenerator {
    pub fn new(
        program: Arc<VerifiedProgram>,
        environment: Environment,
    ) -> Result<Self, CompileError> {
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", "speed"),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            ("unwind_info", "false"),
            ("enable_alias_analysis", "false"),
        ] {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        let isa = cranelift_native::builder()
            .ok()
            .and_then(|isa| isa.finish(settings::Flags::new(flags)).ok())
            .ok_or(CompileError::UnsupportedArchitecture)?;
        Ok(Self {
            program,
            environment,
            isa,
            context: Context::new(),
            builder_context: FunctionBuilderContext::new(),
            linker: Linker::default(),
            inline_free_classes: Vec::new(),
            perf_map: PerfMap::create_if_requested(),
        })
    }

    pub fn compile_batch(
        &mut self,
        request: &CompileRequest,
    ) -> Result<CompiledBatch, CompileError> {
        let program = Arc::clone(&self.program);
        let get_region = |index| request.region.as_ref().filter(|_| index == 0);
        let hot_blocks: Vec<_> = (request.iter_entry_points().enumerate())
            .map(|(index, it)| find_hot_blocks(&program.functions[it.function], get_region(index)))
            .collect();
        let functions = request.iter_entry_points().map(|entry| &program.functions[entry.function]);
        self.add_inline_free_classes(find_hot_allocated_classes(functions.zip(&hot_blocks)));
        let inline_free_classes = self.inline_free_classes.clone();
        let lowering = LoweringContext {
            program: &program,
            uses_unwinder: false,
            returns_words: true,
            inline_free_classes: &inline_free_classes,
        };

        self.linker.start_batch(request.iter_entry_points().map(Unit::Entry));
        let mut data = Vec::new();
        while let Some((index, unit)) = self.linker.next_undefined_unit() {
            let mut body = match unit {
                Unit::Entry(entry) => {
                    let options = FunctionOptions {
                        is_hot: &hot_blocks[index],
                        inlines_compact_paths: false,
                        marks_dereferenceable: false,
                        large_frame_argument_bytes: None,
                        region: get_region(index),
                    };
                    lower_function(&lowering, entry.function, options)
                }
                Unit::Helper(helper) => lower_helper(&lowering, helper),
                Unit::ColdThunk { function, word_count, result_count } => {
                    build_cold_thunk(function, word_count, result_count)
                }
            };
            ny_native::optimise::optimise_function(&mut body);
            self.compile_unit(unit, &body, &mut data)?;
        }
        let code =
            map_executable(&self.linker.resolve_calls()).map_err(CompileError::ExecutableMemory)?;
        let mut entry_points = Vec::new();
        for (unit, address, size) in self.linker.finish_batch(code.as_ptr() as usize) {
            if let Some(perf_map) = &mut self.perf_map {
                perf_map.add_symbol(address, size, &unit.format_name(&program));
            }
            if let Unit::Entry(entry) = unit {
                entry_points.push((entry, CodeAddress(address), size));
            }
        }
        Ok(CompiledBatch { entry_points, _code: code, _data: data })
    }

    fn add_inline_free_classes(&mut self, mut classes: Vec<ClassId>) {
        classes.retain(|class| !self.inline_free_classes.contains(class));
        if !classes.is_empty() {
            self.inline_free_classes.extend(classes);
            self.inline_free_classes.sort_unstable();
            // The existing version passes objects of the new classes to the runtime.
            self.linker.forget_unit(Unit::Helper(Helper::Free(None)));
        }
    }

    fn compile_unit(
        &mut self,
        unit: Unit,
        body: &ir::Function,
        data: &mut Vec<Vec<u64>>,
    ) -> Result<(), CompileError> {
        let first_data_index = data.len();
        data.extend(body.data.iter().map(|item| {
            let (words, remainder) = item.bytes.as_chunks();
            debug_assert!(remainder.is_empty(), "static data consists of whole words");
            words.iter().map(|&word| u64::from_ne_bytes(word)).collect()
        }));
        let data_addresses =
            data[first_data_index..].iter_mut().map(|item| item.as_mut_ptr() as usize);
        self.context.clear();
        function::translate_function(
            function::TranslationInput {
                unit,
                body,
                environment: &self.environment,
                data_addresses: data_addresses.collect(),
                isa: &*self.isa,
            },
            &mut self.linker,
            &mut self.context.func,
            &mut self.builder_context,
        );
        let code = (self.context.compile(&*self.isa, &mut ControlPlane::default()))
            .map_err(|error| CompileError::Cranelift(format!("{:?}", error.inner)))?;
        let frame_bytes = code.buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset);
        if frame_bytes > MAX_FRAME_BYTES {
            return Err(CompileError::FrameTooLarge(frame_bytes));
        }
        self.linker.define_unit(&self.context)
    }
}

/// A whole function is compiled because it is called often, so all of it may be hot. In a loop
/// region, only loops can repeat.
fn find_hot_blocks(function: &Function, region: Option<&LoopRegion>) -> IdVec<BlockId, bool> {
    let mut is_hot = filled_table(function.blocks.len(), region.is_none());
    if let Some(region) = region {
        let loop_headers = compute_loop_headers(function);
        region.blocks.iter().for_each(|&block| is_hot[block] = loop_headers[block].is_some());
    }
    mark_error_paths_cold(function, &mut is_hot);
    is_hot
}

/// Returns the body of [`Unit::ColdThunk`].
fn build_cold_thunk(
    function: ir::RuntimeFunction,
    word_count: u8,
    result_count: u8,
) -> ir::Function {
    let builder = ir::Builder::default();
    let append_param = |_| builder.append_block_param(ir::Function::ENTRY, Type::I64);
    let args: Vec<_> = (0..word_count).map(append_param).collect();
    let result_types = &[Type::I64; 2][..result_count.into()];
    let results = builder.call(Call::new(Callee::Runtime(function)), &args, result_types);
    for (index, result) in (0..).zip(results) {
        let buffer = Value::Address(Symbol::TransferBuffer);
        let address = builder.element_address(buffer, Type::I64.const_int(index), size_of::<u64>());
        builder.store(result, address, MemoryRegion::RuntimeState);
    }
    builder.ret(&[]);
    builder.finish()
}
