use insta::assert_snapshot;
use nyfront::{Diagnostic, Options};

use crate::{compile_source, render_diagnostics};

fn compile_and_render(source: &str) -> String {
    render_diagnostics(&compile_source(source, &Options::default()))
}

#[test]
fn syntax_errors_are_reported_together() {
    assert_snapshot!(compile_and_render(
        r#"box Counter {
  count = * 2
  bump(by) {
    me.count++
    if me.count = 3 { print("three") }
    print(“done”)
    print(me.count
    return 12abc
  }
}
function f() { local while = 1 }
1 + 2 = 3
function g() {
"#
    ));
}

#[test]
fn unresolved_names_have_suggestions() {
    assert_snapshot!(compile_and_render(
        r#"record Point { x: i64, width: i64 }
enum Shape { Circle(i64), Square(i64) }
box Account {
  balance
  total(amount) {
    totl = balance + amuont
    prnt(Account(1))
    local p = Point { x: 1, widht: 2 }
    return match Shape::Cirlce(1) { Circle(r) => r }
  }
}
"#
    ));
}

#[test]
fn carets_align_under_wide_characters_and_tabs() {
    assert_snapshot!(compile_and_render(
        "\u{feff}local 名前 = \"猫\"\r\n\tprint(\"こんにちは\" + 名前 + 未定義)\r\n"
    ));
}

#[test]
fn warnings_are_reported_without_lints() {
    assert_snapshot!(compile_and_render(
        "function f() { }
function f() { }
local n = 1
  -2
guard let Result::Ok(x) = f() else { print(n) }
"
    ));
}

#[test]
fn lints_appear_only_on_request() {
    let source = "function f(unused_parameter) {
  local idle = 1, _spare = 2
  if f(1, 2) { new ArayBox() }
  return 0
  print(1)
}
";
    assert_eq!(compile_and_render(source), "");
    assert_snapshot!(render_diagnostics(&compile_source(
        source,
        &Options { lints: true, ..Options::default() }
    )));
}

#[test]
fn code_that_is_lowered_twice_is_reported_once() {
    let source = "function f() {\n local n = 0\n { return fn() { n = 1 } } cleanup { missing }\n}";
    assert_eq!(compile_source(source, &Options::default()).diagnostics.len(), 1);
}

#[test]
fn errors_are_truncated_at_the_limit() {
    let diagnostics = compile_source(&"missing\n".repeat(1000), &Options::default()).diagnostics;
    assert_eq!(diagnostics.len(), 51);
    assert_eq!(diagnostics[50].message, "too many errors; only 50 are shown");
}

#[test]
fn external_locations_render_with_and_without_source() {
    let sources = compile_source("print(1)\n", &Options::default()).sources;
    let at = |file, line, column| {
        Diagnostic::warning(nyfront::diagnostic::Lint::FailingOperation, "look")
            .at(file, line, column)
            .render(&sources, false)
    };
    assert_snapshot!(
        [at("test.nyash", 1, 7), at("test.nyash", 1, 99), at("gone.nyash", 3, 4)].join("\n")
    );
}

#[test]
fn line_comment_ends_at_lf_crlf_and_cr() {
    for end in ["\n", "\r\n", "\r"] {
        assert!(
            compile_and_render(&format!("// note{end}missing{end}")).contains("test.nyash:2:1")
        );
    }
}

#[test]
fn propagation_from_a_field_initializer_is_rejected() {
    assert!(
        compile_and_render("box B { n = Result::Err(1)? }")
            .contains("cannot leave a field's initialiser")
    );
}

#[test]
fn foreign_syntax_reports_one_error_with_a_hint() {
    let sources = [
        "let x = 1\nprint(x)",
        "def add(a, b) { return a + b }\nprint(add(1, 2))",
        "box Cat extends Pet { }",
        "box Cat { name() { return self.name } }",
        "for (i = 0; i < 3; i++) { }",
        "local next = (x) => x + 1",
        "print(1 === 1)",
        "print(len([]))",
        "print \"hello\"",
        "try { } catch e { }",
        "local limit = 1\nfunction f() { return limit }",
    ];
    assert_snapshot!(sources.map(compile_and_render).join("\n\n"));
}

#[test]
fn foreign_keywords_are_valid_identifiers() {
    assert_eq!(
        compile_and_render("local let = 1\nfunction f(class) { class }\nlet\nvar = 2\nvar"),
        ""
    );
}

#[test]
fn unclosed_delimiter_reports_the_likely_opener() {
    let brace = "function f(x) {\n  if x {\n    print(1)\n}\nfunction g() {\n}\n";
    let quote = "print(\"one)\nprint(2)\nprint(\"three\")\n";
    assert_snapshot!([brace, quote].map(compile_and_render).join("\n\n"));
}
