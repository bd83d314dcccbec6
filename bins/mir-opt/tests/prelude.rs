//! Generates `prelude/generated.mir` from the Nyash files beside it, and tests that it is current.

use std::path::Path;

use mir_schema::mir::{Callee, Function, Module, Op};
use nyrt::builtins::Builtin;

const PRELUDE_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/prelude");

fn compile_prelude() -> Module {
    let entries = std::fs::read_dir(PRELUDE_DIRECTORY).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "nyash"));
    paths.sort();
    let source: String = paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let compilation = nyfront::compile_text(Path::new("prelude"), &source, &Default::default());
    assert!(compilation.diagnostics.is_empty(), "{:#?}", compilation.diagnostics);
    compilation.module.unwrap()
}

/// Removes the source positions and variable names of `function`, and turns its calls of other
/// functions of `module` into `externcall`s, so that it is valid on its own.
fn detach_function(module: &Module, function: &Function) -> Function {
    let mut function = Function { pos: None, value_names: Vec::new(), ..function.clone() };
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        inst.pos = None;
        if let Op::Call { dst, callee: Callee::Global { name }, ref args, .. } = inst.op {
            let callee = module.functions.iter().find(|it| it.name == name).unwrap();
            let func = callee.display_name.unwrap();
            inst.op = Op::Externcall { dst, func, args: args.clone(), dst_type: None };
        }
    }
    function
}

fn generate_mir() -> String {
    let module = compile_prelude();
    let entry = module.functions.iter().find(|it| it.name == module.entry).unwrap();
    let mut lines = String::new();
    for function in module.functions.iter().filter(|it| it.name != module.entry) {
        let functions = vec![entry.clone(), detach_function(&module, function)];
        let single = Module { files: Vec::new(), functions, ..module.clone() };
        let json = String::from_utf8(mir_schema::to_json(&single)).unwrap();
        lines += module.interner.resolve(function.display_name.unwrap());
        lines += " ";
        lines.extend(json.lines().map(str::trim_start));
        lines += "\n";
    }
    lines
}

#[test]
fn generated_mir_is_up_to_date() {
    let (path, expected) = (format!("{PRELUDE_DIRECTORY}/generated.mir"), generate_mir());
    if std::env::var_os("UPDATE_PRELUDE").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).is_ok_and(|actual| actual == expected),
        "generated.mir is stale: run `UPDATE_PRELUDE=1 cargo test --workspace --test prelude`"
    );
}

#[test]
fn prelude_defines_each_table_entry_without_a_body() {
    let module = compile_prelude();
    for signature in Builtin::ALL.iter().map(|builtin| builtin.signature()) {
        let name = Some(module.interner.intern(signature.variant_name()));
        let function = module.functions.iter().find(|it| it.display_name == name);
        assert_eq!(
            function.map(|it| it.params.len()),
            signature.is_in_prelude.then_some(signature.params.len()),
            "{}",
            signature.variant_name()
        );
    }
}
