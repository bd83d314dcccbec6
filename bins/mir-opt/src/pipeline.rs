//! The stages from MIR to LIR, in order.

use mir_schema::Verified;
use ny_cli::Timings;
use ny_lir::{Program, VerifyLevel, verify_program};

use crate::heap_schema::HeapSchema;
use crate::infer::PointsToGraph;
use crate::lower::Layouts;
use crate::passes::{Instrumentation, ProgramFacts};
use crate::program_tables::ProgramTables;
use crate::{
    OptLevel, Options, Output, TooManyClassesError, diagnostics, hir, infer, lower, passes,
};

/// Compiles `module` to LIR.
pub fn compile(
    module: Verified,
    options: &Options,
    timings: &mut Timings,
) -> Result<Output, TooManyClassesError> {
    compile_instrumented(module, options, Instrumentation::default(), timings)
}

/// Like [`compile`], but disables, prints and verifies passes as `instrumentation` requests.
pub fn compile_instrumented(
    module: Verified,
    options: &Options,
    instrumentation: Instrumentation,
    timings: &mut Timings,
) -> Result<Output, TooManyClassesError> {
    run_stages(module, options, instrumentation, None, timings)
}

/// Compiles `module` for the VM at `-O0`, to run on the heap that the earlier programs of `schema`
/// have left. Adds its classes to `schema`.
pub fn compile_incremental(
    module: Verified,
    schema: &mut HeapSchema,
    timings: &mut Timings,
) -> Result<ny_lir::VerifiedProgram, TooManyClassesError> {
    let options = Options { level: OptLevel::O0, target: crate::Target::Vm, remarks: false };
    Ok(run_stages(module, &options, Instrumentation::default(), Some(schema), timings)?.program)
}

fn run_stages(
    module: Verified,
    options: &Options,
    instrumentation: Instrumentation,
    schema: Option<&mut HeapSchema>,
    timings: &mut Timings,
) -> Result<Output, TooManyClassesError> {
    let mut linker = schema.map(|schema| schema.create_linker(&module));
    let mut tables = ProgramTables::new(&module);
    let value_names = options.remarks.then(|| diagnostics::ValueNames::new(&module));
    let (mut program, module) =
        timings.time_stage("resolve", || hir::build_program(module, &mut tables));
    if let Some(linker) = &mut linker {
        linker.declare_resident_classes(&mut program);
    }
    if options.level == OptLevel::O2 {
        hir::form_map_literals(&mut program);
        hir::fuse_chains(&mut program);
        hir::outline_loops(&mut program);
    }
    let inference = timings.time_stage("infer", || infer::solve(program, options.level));
    let remarks = value_names
        .map(|names| diagnostics::collect_remarks(&inference, &tables, &names))
        .unwrap_or_default();
    let collect_warnings =
        || timings.time_stage("warnings", || diagnostics::collect_warnings(&inference, &tables));
    let warnings = instrumentation.collects_warnings.then(collect_warnings).unwrap_or_default();
    let (points_to, layouts) = (PointsToGraph::new(&inference), Layouts::new(&inference)?);
    let lowered = timings.time_stage("lower", || {
        lower::lower_program(&inference, &mut tables, &layouts, &points_to)
    });

    let classes = layouts.build_class_layouts(&inference, &points_to);
    let facts = ProgramFacts {
        classes: &classes,
        array_element_types: &layouts.collect_array_element_types(&inference),
        has_observable_lifetimes: points_to.has_observable_lifetimes(),
        is_dynamic: inference.is_dynamic(),
        shares_heap: linker.is_some(),
    };
    let verify_level =
        if instrumentation.verify_each { VerifyLevel::Full } else { VerifyLevel::default() };
    let optimised =
        passes::run_passes(lowered, &mut tables, facts, options, instrumentation, timings);

    let static_classes = layouts.emit_class_metadata(
        &inference,
        &points_to,
        &optimised.find_stored_fields(&classes),
        &module.plugin_boxes,
        &mut tables.metadata,
    );
    if let Some(linker) = linker {
        linker.record_classes(&inference, &mut tables.metadata);
    }
    let program = Program {
        metadata: tables.metadata.into(),
        strings: tables.strings,
        functions: optimised.functions,
        slots: classes.into_iter().map(|class| class.slot_types).collect(),
        static_classes,
        entry: optimised.entry,
        to_string_hook: optimised.hooks.to_string,
        callback_hook: optimised.hooks.callback,
    };
    // Invalid LIR is a bug in this crate, never in `module`.
    let program = verify_program(program, verify_level).unwrap_or_else(|error| panic!("{error}"));
    Ok(Output { program, remarks, warnings })
}
