//! Each test asserts that null, a shared factory or a mixed value costs no generic operation.

use mir_opt::Target;

use crate::optimise_source;

/// Returns the final LIR of a program whose `main` has `body`. `n` is an Integer that is unknown at
/// compile time.
fn dump_program(declarations: &str, body: &str) -> String {
    let source =
        format!("{declarations}\nfunction main(args) {{ local n = args.length()\n{body} }}");
    optimise_source(&source, Target::Native).program.to_string()
}

#[track_caller]
fn assert_absent(dump: &str, fragments: &[&str]) {
    for fragment in fragments {
        assert!(!dump.contains(fragment), "unexpected `{fragment}` in:\n{dump}");
    }
}

const ZEROS: &str =
    "function zeros(n) { local items = []  loop _i in 0..n { items.push(0) }  return items }";

#[test]
fn nested_factories_are_cloned_by_call_site() {
    let grid = "function grid(n) { local rows = []  loop _i in 0..n { rows.push(zeros(n)) }  return rows }";
    let dump = dump_program(
        &format!("{ZEROS}\n{grid}"),
        "local counts = grid(n), weights = grid(n)  weights[0][0] = 0.5
        loop i in 0..n { counts[i][i] += i }",
    );
    assert_absent(&dump, &["nyrt.Add("]);
}

#[test]
fn call_sites_with_the_same_element_type_share_a_clone() {
    let dump = dump_program(
        ZEROS,
        "local a = zeros(n), b = zeros(n), c = zeros(n), labels = zeros(n)  labels[0] = \"x\"
        print(a[0] + b[0] + c[0])",
    );
    assert_eq!(
        dump.lines().filter(|line| line.starts_with("fn") && line.contains(" zeros ")).count(),
        2,
        "{dump}"
    );
}

#[test]
fn a_container_class_from_a_factory_keeps_each_element_type() {
    let dump = dump_program(
        "box Stack { items = []  push(item) { me.items.push(item) }  pop() { return me.items.pop() } }
        function makeStack() { return new Stack() }",
        "local numbers = makeStack(), words = makeStack()
        loop i in 0..n { numbers.push(i)  words.push(\"w\" + i)  print(numbers.pop() + i) }",
    );
    assert_absent(&dump, &["Unknown", "nyrt.Add("]);
}

#[test]
fn a_read_in_range_adds_no_null() {
    let dump = dump_program(
        ZEROS,
        "local items = zeros(n), copy = []
        loop item in items { copy.push(item) }
        loop i in 0..items.length() { print(i)  copy.push(items[i]) }  print(copy)",
    );
    assert_absent(&dump, &["Likely"]);
}

#[test]
fn nullable_and_mixed_comparisons_are_inline() {
    let dump = dump_program(
        "record Point { x: i64 }",
        "local floats = [n * 0.5], words = [\"w\" + n], points = [new Point(n)]
        loop i in 0..n {
          if floats[i] == 0 || floats[i] == i || floats[i] == floats[n] { print(1) }
          if words[i] && words[i] == words[n] { print(2) }
          if points[i] == points[n] { print(3) }
        }",
    );
    assert_absent(&dump, &["nyrt.Equal(", "nyrt.Truthy("]);
}

#[test]
fn a_chain_of_comparisons_tests_for_null_once() {
    let dump = dump_program(
        "",
        "local code = [n]
        loop i in 0..n { print(match code[i] { 1 => 7, 2 => 3, 3 => 9, 4 => 5, 5 => 1, _ => 0 }) }",
    );
    assert!(dump.contains("switch"), "{dump}");
}

#[test]
fn a_swap_of_elements_changes_no_reference_count() {
    let dump = dump_program(
        "",
        "local rows = [[1], [n]]
        loop i in 0..n { local row = rows[i]  rows[i] = rows[n]  rows[n] = row }  print(rows)",
    );
    assert_absent(&dump, &["Retain", "ArraySet[Exactly(Ref)]"]);
}

#[test]
fn a_reference_moves_out_of_an_overwritten_field() {
    let dump = dump_program(
        "box Slot { item }",
        "local slots = [new Slot(), new Slot()], kept = []
        loop slot in slots { local next = [n], old = slot.item  slot.item = next  kept.push(old) }  print(kept)",
    );
    let after_load = dump.split_once("Load[").expect("the field is loaded").1;
    assert_absent(after_load, &["Retain"]);
}
