//! Any input is rejected, or yields a module that can be printed, written, reread and optimised.

#![no_main]

use mir_opt::{OptLevel, Options, Target};
use ny_cli::Timings;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = mir_schema::read_module(bytes) else { return };
    mir_schema::to_dot(&module, |_| None);
    mir_schema::read_module(&mir_schema::to_json(&module)).unwrap();
    for (level, target) in [(OptLevel::O0, Target::Vm), (OptLevel::O2, Target::Native)] {
        let options = Options { level, target, remarks: true };
        // Rejecting a program as too large is a valid result.
        let _ = mir_opt::compile(module.clone(), &options, &mut Timings::new(false));
    }
});
