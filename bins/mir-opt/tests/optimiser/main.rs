//! Tests the LIR that the optimiser emits for small programs. `tests/cases` tests their behaviour.

mod checks;
mod command_line;
mod diagnostics;
mod loops;
mod maps;
mod passes;
mod prelude;
mod presizing;
mod scaling;
mod types;

use std::path::Path;

use mir_opt::{OptLevel, Options, Output, Target};
use mir_schema::Verified;
use ny_cli::Timings;

fn compile_to_mir(source: &str) -> Verified {
    let compilation = nyfront::compile_text(Path::new("app.nyash"), source, &Default::default());
    mir_schema::verify_module(compilation.module.expect("the source compiles"))
        .expect("the MIR is valid")
}

fn optimise_source(source: &str, target: Target) -> Output {
    let options = Options { level: OptLevel::O2, target, remarks: true };
    mir_opt::compile(compile_to_mir(source), &options, &mut Timings::default())
        .expect("the program is within the class limit")
}

#[test]
fn the_dump_shows_types_and_the_inputs_of_each_parameter() {
    let source = "
        box Node { next  birth(next) { me.next = next } }
        function main(args) {
          local list = null
          loop i in 0..args.length() { list = new Node(list) }
          local count = 0
          loop list != null { count += 1  list = list.next }
          return count
        }";
    insta::assert_snapshot!(optimise_source(source, Target::Native).program);
}

fn collect_warnings(source: &str) -> Vec<mir_opt::InferenceDiagnostic> {
    let warnings = mir_opt::analyse_module(compile_to_mir(source), false).warnings;
    warnings.into_iter().map(|warning| warning.diagnostic).collect()
}
