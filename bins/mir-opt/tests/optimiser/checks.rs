//! The cost of type annotations and contracts.

use std::collections::HashMap;

use mir_opt::Target;
use ny_lir::Op;

use crate::diagnostics::format_diagnostics;
use crate::optimise_source;

/// A program in which each annotation is written between `«` and `»`.
const PROVEN_PROGRAM: &str = "
    record Point { x: «i64», y: «f64» }
    box Node {
      next: «Node»
      weight: «i64» = 0
      birth(next: «Node») { me.next = next }
    }
    function scale(point: «Point», factor: «f64»): «Point» {
      return point with { y: point.y * factor }
    }
    function fibonacci(n: «i64»): «i64» { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2) }
    function main(args: «String[]»): «i64» {
      local list: «Node?» = null, point: «Point» = Point { x: args.length(), y: 0.5 }
      loop i in 0..args.length() {
        list = new Node(list)
        list.weight = fibonacci(i)
        point = scale(scale(point, 2), 1.5)
      }
      local label: «String» = \"y\"
      try { label = label + 100 / point.x } catch (_error) { label = label + point.y }
      print(label)
      return list.weight
    }";

fn erase_annotations(source: &str) -> String {
    let parts = source.split(['«', '»']).enumerate();
    parts.map(|(index, part)| if index % 2 == 0 { part } else { "Dynamic" }).collect()
}

fn keep_annotations(source: &str) -> String {
    source.replace(['«', '»'], "")
}

/// Returns the tokens of the LIR of `source`, with values numbered in order of appearance.
fn list_normalised_tokens(source: &str, target: Target) -> Vec<String> {
    let text = optimise_source(source, target).program.to_string();
    let mut value_numbers = HashMap::new();
    let tokens = text.split(|character: char| !character.is_alphanumeric());
    let tokens = tokens.map(|token| match token.strip_prefix('v').map(str::parse::<u32>) {
        Some(Ok(id)) => {
            let next_number = value_numbers.len();
            format!("v{}", value_numbers.entry(id).or_insert(next_number))
        }
        _ => {
            if token == "fn" {
                value_numbers.clear();
            }
            token.to_owned()
        }
    });
    tokens.collect()
}

#[test]
fn proven_annotations_leave_the_code_unchanged() {
    for target in [Target::Native, Target::Vm] {
        let [annotated, plain] = [keep_annotations, erase_annotations]
            .map(|prepare| list_normalised_tokens(&prepare(PROVEN_PROGRAM), target));
        assert_eq!(annotated, plain);
    }
}

#[test]
fn a_range_check_is_omitted_only_if_the_bounds_prove_it() {
    let count_range_checks = |value: &str| {
        let source = format!(
            "box Pixel {{ red: u8 = 0 }}
            function main(args) {{
              local pixel = new Pixel(), n = args.length() - 2
              loop _item in args {{ pixel.red = n & 255 }}
              local level: u8 = {value}
              return level
            }}"
        );
        optimise_source(&source, Target::Native)
            .program
            .to_string()
            .matches("RaiseOutOfRange")
            .count()
    };
    for value in ["255", "n & 127", "args.length() % 256", "pixel.red", "(pixel.red + 255) / 2"] {
        assert_eq!(count_range_checks(value), 0, "{value}");
    }
    for value in ["n", "n % 256", "args.length() % 257", "pixel.red + 1", "pixel.red - 1"] {
        assert_eq!(count_range_checks(value), 1, "{value}");
    }
}

#[test]
fn a_proven_signature_emits_no_check() {
    let source = "
        function add(a: i64, b: u8): f64 { return a + b }
        function main(args: String[]): i64 { return add(args.length(), 7) }";
    insta::assert_snapshot!(optimise_source(source, Target::Native).program);
}

#[test]
fn one_check_makes_arithmetic_on_a_mixed_array_static() {
    let source = "
        function main(args) {
          local items = [1, 2.5, \"text\"]
          local n: «i64» = items[args.length()]
          return n * n + n
        }";
    let count_generic_operators = |source: &str| {
        let program = optimise_source(source, Target::Native).program;
        let blocks = program.functions.iter().flat_map(|function| &function.blocks);
        let insts = blocks.flat_map(|block| &block.insts);
        use nyrt::builtins::Builtin::{Add, Mul};
        insts.filter(|inst| matches!(inst.op, Op::Runtime(Add | Mul))).count()
    };
    assert_eq!(count_generic_operators(&erase_annotations(source)), 2);
    assert_eq!(count_generic_operators(&keep_annotations(source)), 0);
    insta::assert_snapshot!(optimise_source(&keep_annotations(source), Target::Native).program);
}

#[test]
fn a_checked_field_stores_decoded_json_unboxed() {
    let source = "
        box Order { count: i64  name: String }
        function main(args) {
          local fields: MapBox = JSONBox.decode(args[0]), order = new Order()
          order.count = fields.get(\"count\")
          order.name = fields.get(\"name\")
          print(order)
          return order.count * order.name.length()
        }";
    insta::assert_snapshot!(optimise_source(source, Target::Native).program);
}

#[test]
fn a_clause_without_calls_costs_only_its_condition() {
    let source = "
        function decrement(n) requires n > 0 { return n - 1 }
        function main(args) { return decrement(args.length()) }";
    insta::assert_snapshot!(optimise_source(source, Target::Native).program);
}

#[test]
fn warnings_report_checks_that_must_fail() {
    let source = "box Cat { age: u8  feed(grams: i64) { } }
record Point { x: i64 }
function add(a: i64, b: i64): i64 { return a + b }
function describe(n): String { if n > 0 { return n } return \"none\" }
local n = env.now_ms(), cat = new Cat()
print(add(n, 1))
if n == 1 { add(\"1\", 2) }
if n == 2 { cat.feed(1.5) }
if n == 3 { cat.age = 256 }
if n == 4 { print(Point { x: null }) }
if n == 5 { print(Point { x: 1 } with { x: [] }) }
if n == 6 { describe(n) }
if n == 7 { local _name: String = cat }
local _may_pass: i64 = n == 8 ? 1 : \"text\"";
    insta::assert_snapshot!(format_diagnostics(&crate::collect_warnings(source)));
}
