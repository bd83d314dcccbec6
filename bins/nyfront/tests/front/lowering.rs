use insta::assert_snapshot;
use mir_schema::mir::{Hint, Op};
use nyfront::Options;

use crate::{compile_module, compile_source, iter_operations, verify_compilation};

fn dump_mir(source: &str) -> String {
    let options = Options { type_hints: true, value_names: true, ..Options::default() };
    mir_schema::to_text(&verify_compilation(compile_source(source, &options)), |_| {
        Some(source.to_owned())
    })
}

#[test]
fn loops_have_phis_with_types() {
    assert_snapshot!(dump_mir(
        r#"local text = "", i = 0, limit = 3
loop i < limit {
  text = text + i
  i += 1
}
return text == "012"
"#
    ));
}

#[test]
fn only_reassigned_captures_are_stored_in_cells() {
    assert_snapshot!(dump_mir(
        "function counter(step) {
  local count = 0
  return fn() { count += step }
}
"
    ));
}

#[test]
fn cleanup_runs_once_for_each_kind_of_exit() {
    assert_snapshot!(dump_mir(
        r#"function f(x) {
  try { if x.ready() { return 1 } }
  catch (TypeError e) { return 2 }
  cleanup { print("done") }
}
"#
    ));
}

#[test]
fn type_hint_is_omitted_when_a_later_iteration_changes_the_type() {
    // The string moves by one variable per iteration, and reaches `v0` after `count` iterations.
    for count in [1, 3, 30] {
        let locals: String = (0..=count).map(|n| format!("local v{n} = 0 ")).collect();
        let moves: String = (0..count).map(|n| format!("v{n} = v{} ", n + 1)).collect();
        let module = compile_module(&format!(
            "{locals} loop env.now_ms() {{ print(v0 + 1) {moves} v{count} = 'x' }}"
        ));
        let sum = iter_operations(&module).find(|op| matches!(op, Op::Binop { .. }));
        assert!(matches!(sum, Some(Op::Binop { dst_type: None, .. })), "{sum:?}");
    }
}

#[test]
fn builtin_calls_have_result_type_hints() {
    let result = |source| {
        let module = compile_module(source);
        let last_call = iter_operations(&module).filter_map(|op| match op {
            Op::Boxcall { dst_type, .. } => Some(*dst_type),
            _ => None,
        });
        last_call.last().unwrap()
    };
    assert_eq!(result("'a'.trim().length()"), Some(Hint::I64));
    assert_eq!(result("[].get(0)"), None);
    assert_eq!(result("box ArrayBox { length() { return 'x' } } new ArrayBox().length()"), None);
}

#[test]
fn lifetimes_are_marked_only_where_they_can_be_observed() {
    let marks = |source| {
        iter_operations(&compile_module(source)).any(|op| matches!(op, Op::Keepalive { .. }))
    };
    assert!(!marks("local a = [] print(a)"));
    assert!(marks("local a = [] print(weak a)"));
}

#[test]
fn test_mode_lists_the_tests_and_does_not_call_main() {
    let source = "function test_b() { } function test_a() { } function test_helper(x) { } function main() { }";
    let compilation = compile_source(source, &Options { tests: true, ..Options::default() });
    assert_eq!(compilation.tests, ["test_b", "test_a", "test_helper"]);
    let module = verify_compilation(compilation);
    assert_eq!(iter_operations(&module).filter(|op| matches!(op, Op::Call { .. })).count(), 2);
}

#[test]
fn output_is_deterministic() {
    let json = || mir_schema::to_json(&compile_module(include_str!("everything.nyash")));
    assert!(json() == json());
}
