//! Defines the program's static data and `ny_main`, which the runtime's `main` calls.

use super::module_context::{ModuleContext, STRINGS_SYMBOL, collect_types};
use crate::llvm::{IntPredicate, Linkage, Opcode, Value};
use crate::plugin_archive::SymbolRename;
use ny_lir::{ErrorConvention, FuncId};
use nyrt::layout::{ClassId, Header, IMMORTAL_COUNT, TAG_RAISED};

pub fn define_entry_point(context: &ModuleContext<'_>) {
    define_strings(context);
    let (module, program, ty) = (context.module, context.program, context.ty);
    let builder = context.start_body(module.add_function("ny_main", &[], ty.u32, Linkage::Public));
    // Inlining the entry function into `ny_main` would discard its symbol and debug information.
    context.add_attributes(context.get_or_declare_function(program.entry), &["noinline"]);
    let call = |name, args: &[_], result| {
        builder
            .call(context.declare_runtime_function(name, &collect_types(args), result), args)
            .value()
    };

    let metadata_bytes = program.metadata.to_bytes();
    let static_instances: Vec<_> = program
        .static_classes
        .iter()
        .map(|&class| define_static_instance(context, class))
        .collect();
    let start_args = [
        module.define_constant("ny.image", module.const_bytes(&metadata_bytes), Linkage::Internal),
        ty.word.const_int(metadata_bytes.len() as i64),
        define_hook(context, "ny.to_text", program.to_string_hook, 1),
        define_hook(context, "ny.callback", program.callback_hook, 2),
        module.define_constant(
            "ny.statics",
            ty.pointer.const_array(&static_instances),
            Linkage::Internal,
        ),
        ty.word.const_int(static_instances.len() as i64),
    ];
    call("ny_start", &start_args, ty.void);
    for plugin in context.input.plugins {
        let get_optional_address = |function: &Option<SymbolRename>| {
            function.as_ref().map_or(ty.pointer.const_zero(), |function| {
                module.get_or_declare_global(&function.new_name, ty.byte, Linkage::Public)
            })
        };
        for typebox in &plugin.typebox_symbols {
            let typebox = module.get_or_declare_global(typebox, ty.byte, Linkage::Public);
            call(
                "ny_link_plugin",
                &[
                    typebox,
                    get_optional_address(&plugin.init),
                    get_optional_address(&plugin.shutdown),
                ],
                ty.void,
            );
        }
    }

    let finish = |status| builder.ret(Some(call("ny_finish", &[status], ty.u32)));
    let (entry, uncaught) =
        (context.get_or_declare_function(program.entry), builder.append_block());
    let result = match context.lowering.get_error_convention(program.entry) {
        ErrorConvention::NoThrow => builder.call(entry, &[]).value(),
        ErrorConvention::Abort => context.emit_invoke(&builder, entry, &[], uncaught).value(),
        ErrorConvention::StatusReturn => {
            let returned = builder.call(entry, &[]).value();
            let has_result = program.functions[program.entry].result.is_some();
            let status = if has_result { builder.extract_value(returned, 1) } else { returned };
            let raised = ty.word.const_int(TAG_RAISED.cast_signed());
            let next = builder.append_block();
            builder.cond_br(builder.icmp(IntPredicate::LLVMIntNE, status, raised), next, uncaught);
            builder.continue_in_block(next);
            if has_result { builder.extract_value(returned, 0) } else { returned }
        }
    };
    finish(match program.functions[program.entry].result {
        Some(_) => builder.build_cast(Opcode::LLVMTrunc, result, ty.u32),
        None => ty.u32.const_zero(),
    });
    builder.position_at_end(uncaught);
    finish(call("ny_report_uncaught", &[], ty.u32));
}

fn build_immortal_header<'m>(context: &ModuleContext<'m>, class: ClassId) -> Value<'m> {
    let without_count = Header::initial_word(class) & !u64::from(u32::MAX);
    context.ty.word.const_int((without_count | u64::from(IMMORTAL_COUNT)) as i64)
}

fn define_strings(context: &ModuleContext<'_>) {
    let (module, strings) = (context.module, &context.program.strings);
    let bytes = module.define_constant(
        "ny.text",
        module.const_bytes(strings.raw.concat().as_bytes()),
        Linkage::Internal,
    );
    let size = |size: usize| context.ty.u32.const_int(size as i64);
    let mut offset = 0;
    let objects: Vec<_> = (strings.iter())
        .map(|text| {
            let (header, data) = (
                build_immortal_header(context, ClassId::STRING),
                module.const_byte_offset(bytes, offset),
            );
            offset += text.len();
            module.const_struct(&[
                header,
                size(text.len()),
                size(0),
                size(text.chars().count()),
                size(0),
                data,
            ])
        })
        .collect();
    module.define_global(
        STRINGS_SYMBOL,
        context.string_type().const_array(&objects),
        Linkage::Hidden,
    );
}

fn define_static_instance<'m>(context: &ModuleContext<'m>, class: ClassId) -> Value<'m> {
    let content = context.module.const_struct(&[
        build_immortal_header(context, class),
        context.static_slots_type(class).const_zero(),
    ]);
    context.module.define_global(&ModuleContext::static_symbol(class), content, Linkage::Hidden)
}

/// Defines a C-ABI wrapper with `arity` tagged parameters that calls `function`, or returns null if
/// `function` is `None`.
fn define_hook<'m>(
    context: &ModuleContext<'m>,
    name: &str,
    function: Option<FuncId>,
    arity: usize,
) -> Value<'m> {
    let params = vec![context.ty.word; 2 * arity];
    let hook = context.get_or_define_internal(
        name,
        &params,
        context.ty.tagged,
        &["nounwind"],
        |builder| {
            let call = |function| {
                builder
                    .call(context.get_or_declare_function(function), &builder.function().params())
                    .add_attribute(context.module.create_enum_attribute("noinline", 0))
                    .value()
            };
            builder.ret(Some(function.map_or(context.ty.tagged.const_zero(), call)));
        },
    );
    hook.address()
}
