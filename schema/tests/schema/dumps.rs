//! The text and DOT dumps.

use super::*;

fn build_sample_module() -> Verified {
    let mut module = build_module(json!([
        [build_string(0, "\"\\N\" &lt;\n猫"), {"op": "throw", "value": 0, "pos": [0, 2, 3], "on_error": 1}, {"op": "unreachable"}],
        [{"op": "catch", "dst": 1}, build_ret(0)]
    ]));
    module["files"] = json!(["src/a.nyash"]);
    module["functions"][0]["value_names"] = json!([[0, "a\nb"]]);
    read_json_module(&module).unwrap()
}

fn read_mock_source(_: &str) -> Option<String> {
    Some("first\r\n\tthrow \"x\"\r\n".into())
}

#[test]
fn text_dump_includes_names_and_source_lines() {
    let expected = r#"entry main

function main() {
b0:
    a\nb%0 = "\"\\N\" &lt;\n猫"
    // a.nyash:2: throw "x"
    throw a\nb%0 on_error b1
    unreachable
b1:
    %1 = catch
    ret a\nb%0
}
"#;
    assert_eq!(mir_schema::to_text(&build_sample_module(), read_mock_source), expected);
    assert!(mir_schema::to_text(&build_sample_module(), |_| None).contains("// a.nyash:2\n"));
}

#[test]
fn dot_dump_escapes_user_strings() {
    let dot = mir_schema::to_dot(&build_sample_module(), read_mock_source);
    assert!(dot.contains(r#"+ "  a\\nb%0 = \"\\\"\\\\N\\\" &amp;lt;\\n猫\"\l""#), "{dot}");
    assert!(dot.contains("b0 -> b1 [label=\" error\""), "{dot}");
}
