//! The warnings and remarks that are derived from inferred types.

use mir_opt::{InferenceDiagnostic, Target};

use crate::optimise_source;

pub fn format_diagnostics(diagnostics: &[InferenceDiagnostic]) -> String {
    diagnostics
        .iter()
        .map(|InferenceDiagnostic { line, column, message, .. }| {
            format!("{line}:{column}: {message}\n")
        })
        .collect()
}

#[test]
fn remarks_report_dynamic_operations_in_loops() {
    let source = "box Cat { cry() { return 1 } }
box Dog { cry() { return 2.5 } }
local pets = [new Cat(), new Dog()], sum = 0
print(pets[0].cry())
loop pet in pets {
  sum = sum + pet.cry()
}";
    insta::assert_snapshot!(format_diagnostics(&optimise_source(source, Target::Native).remarks));
}

#[test]
fn warnings_report_definite_errors() {
    let source = "box Cat { name  cry(times) { return times } }
local cat = new Cat(), n = env.now_ms()
if n == 1 { cat.bark() }
if n == 2 { cat.cry() }
if n == 3 { print(cat - 1) }
if n == 4 { print(cat.name) }
if n == 5 { print([1].get(\"first\")) }
local either = n == 6 ? cat : 7
if n == 7 { either.cry(1) }
if n == 8 { print({a: 1}.lenght()) }";
    insta::assert_snapshot!(format_diagnostics(&crate::collect_warnings(source)));
}

#[test]
fn a_union_of_library_boxes_keeps_exactly_its_classes() {
    let source = "local value = env.now_ms() == 1 ? new PathBox() : new TimerBox()
if env.now_ms() == 2 { value.missing() }
if value.is(\"PathBox\") { print(value - 1) } else { print(value * 2) }";
    let warnings = crate::collect_warnings(source);
    let messages: Vec<&str> = warnings.iter().map(|warning| &*warning.message).collect();
    assert_eq!(
        messages,
        [
            "PathBox or TimerBox has no method `missing` that takes 0 arguments",
            "`-` always fails here: it cannot be applied to PathBox and Integer",
            "`*` always fails here: it cannot be applied to TimerBox and Integer",
        ]
    );
}

/// Returns the remarks of `source`, compiled with the names of its variables.
fn format_named_remarks(source: &str) -> String {
    let options = nyfront::Options { value_names: true, ..Default::default() };
    let module = nyfront::compile_text("app.nyash".as_ref(), source, &options).module;
    let module =
        mir_schema::verify_module(module.expect("the source compiles")).expect("the MIR is valid");
    let options =
        mir_opt::Options { level: mir_opt::OptLevel::O2, target: Target::Native, remarks: true };
    let output = mir_opt::compile(module, &options, &mut Default::default());
    format_diagnostics(&output.expect("the program is within the class limit").remarks)
}

#[test]
fn remarks_name_the_sources_of_null() {
    let source = "box Best { score = 0.0  limit }
local scores = [0.5, 1.5], memo = [null, 1], best = new Best()
loop i in 0..2 {
  local first = scores[0]
  scores[i] = first
  if best.score < scores[i] { best.score = scores[i] }
  if memo[i] == best.limit { best.limit = i }
}";
    insta::assert_snapshot!(format_named_remarks(source));
}

#[test]
fn remarks_name_parameters_and_shared_factories() {
    let source = "box Meter { add(amount) { print(amount * 2) } }
function makeRow(n) { return n > 9 ? retryRow(n) : [0] }
function retryRow(n) { return makeRow(n - 1) }
local meter = new Meter(), counts = makeRow(env.now_ms()), weights = makeRow(2)
weights[0] = 0.5
loop i in 0..2 { meter.add(counts[0] * i) }";
    let unnamed = format_diagnostics(&optimise_source(source, Target::Native).remarks);
    assert!(unnamed.contains("parameter 1 of `Meter.add`"), "{unnamed}");
    insta::assert_snapshot!(format_named_remarks(source));
}
