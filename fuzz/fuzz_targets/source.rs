//! Any text yields diagnostics, or MIR that the verifier accepts and the optimiser compiles.

#![no_main]

use mir_opt::{OptLevel, Target};
use ny_cli::Timings;
use nyfront::Options;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // An import would open an arbitrary fuzzer-generated path.
    let parse_only = text.contains("include") || text.contains("using");
    let options = Options { parse_only, lints: true, type_hints: true, ..Options::default() };
    let compiled = nyfront::compile_text("input.nyash".as_ref(), text, &options);
    assert!(parse_only || compiled.module.is_some() != compiled.has_errors());
    if let Some(module) = compiled.module {
        let options = mir_opt::Options { level: OptLevel::O2, target: Target::Vm, remarks: false };
        let module = mir_schema::verify_module(module).unwrap();
        mir_opt::compile(module, &options, &mut Timings::new(false)).unwrap();
    }
});
