//! Bounds the solver's steps on chains of dependencies that are written against their direction.

use std::path::Path;

use crate::program_tables::ProgramTables;
use crate::{OptLevel, hir, infer};

fn count_solver_steps(source: &str) -> usize {
    let compilation = nyfront::compile_text(Path::new("app.nyash"), source, &Default::default());
    let module = mir_schema::verify_module(compilation.module.expect("the source compiles"))
        .expect("the MIR is valid");
    let mut tables = ProgramTables::new(&module);
    infer::solve(hir::build_program(module, &mut tables).0, OptLevel::O2).step_count
}

/// Repeats each line of `template` that contains `#` for every index below `length`. `#` stands for
/// the index, `@` for the next index up to the last, and `$` for the last.
fn expand_template(template: &str, length: usize) -> String {
    let expand_line = |line: &str| -> String {
        let count = if line.contains('#') { length } else { 1 };
        let substitute = |index: usize| {
            let next = (index + 1).min(length - 1).to_string();
            line.replace('#', &index.to_string()).replace('@', &next) + "\n"
        };
        (0..count).map(substitute).collect()
    };
    template.replace('$', &(length - 1).to_string()).lines().map(expand_line).collect()
}

#[test]
fn steps_are_linear_in_the_length_of_a_chain() {
    let fields = "box C {\n f#\n }\n local c = new C()";
    for template in [
        format!("{fields}\n c.f# = c.f@\n c.f$ = 1"),
        format!("{fields}\n if c.f@ != null {{ c.f# = c.f@ + 1 }}\n c.f$ = 1"),
        format!("function read#(c) {{ return c.f@ }}\n {fields}\n c.f# = read#(c)\n c.f$ = 1"),
        "global g# = 0\n g# = g@\n g$ = 0.5".to_owned(),
        "local a# = [0]\n a#[0] = a@[0]\n a$[0] = 0.5".to_owned(),
        "local v# = 0\n local k# = fn() { return v@ }\n v# = k#()\n v$ = 0.5".to_owned(),
        "local v# = 0\n loop i in 0..9 {\n v# = v@\n v$ = 0.5\n }\n print(v0)".to_owned(),
    ] {
        let [short, long] =
            [300, 600].map(|length| count_solver_steps(&expand_template(&template, length)));
        assert!(long * 10 <= short * 23, "{short} steps, then {long} for twice:\n{template}");
    }
}
