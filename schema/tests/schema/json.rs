//! Reading and writing v0.5.

use mir_schema::mir::{Const, Op};
use mir_schema::to_json;

use super::*;

#[test]
fn checked_in_schema_is_up_to_date() {
    assert!(
        read_project_file("schema/mir-v0.5.schema.json") == mir_schema::generate_json_schema(),
        "run: cargo run -p mir-schema --example schema > schema/mir-v0.5.schema.json"
    );
}

#[test]
fn corpus_round_trips() {
    for file in read_corpus() {
        let module = mir_schema::read_module(file.as_bytes()).unwrap();
        let written = to_json(&module);
        let reread = mir_schema::read_module(&written).unwrap();
        // Compared as text, because NaN differs from itself.
        assert_eq!(reread.interner.format_debug(&*reread), module.interner.format_debug(&*module));
        let windows_text = format!("\u{feff}{}", file.replace('\n', "\r\n"));
        assert_eq!(to_json(&mir_schema::read_module(windows_text.as_bytes()).unwrap()), written);
    }
}

#[test]
fn every_operation_is_in_corpus_and_reference() {
    let (corpus, reference) = (read_corpus().concat(), read_project_file("docs/mir.md"));
    let schema: Value = serde_json::from_str(&mir_schema::generate_json_schema()).unwrap();
    let operations: Vec<_> = collect_json_pointers(&schema)
        .iter()
        .filter(|pointer| pointer.ends_with("/properties/op/const"))
        .map(|pointer| schema.pointer(pointer).unwrap().as_str().unwrap())
        .collect();
    assert!(operations.contains(&"phi") && operations.contains(&"rethrow"));
    for op in operations {
        assert!(corpus.contains(&format!(r#""op":"{op}""#)), "no file has `{op}`");
        assert!(reference.contains(&format!("\n| `{op}` |")), "docs/mir.md lacks `{op}`");
    }
}

#[test]
fn documentation_examples_load() {
    for page in ["docs/mir.md", "docs/tutorial-front-end.md"] {
        let page = read_project_file(page);
        let examples: Vec<_> =
            page.split("```").filter_map(|part| part.strip_prefix("json\n")).collect();
        assert!(!examples.is_empty());
        examples
            .iter()
            .for_each(|example| drop(mir_schema::read_module(example.as_bytes()).unwrap()));
    }
}

#[test]
fn numeric_constants_round_trip() {
    let mut module = read_json_module(&build_module(json!([[build_int(0, 0), build_ret(0)]])))
        .unwrap()
        .into_module();
    let mut round_trip = |value| {
        let dst = mir_schema::mir::ValueId(0);
        module.functions[0].blocks[0].instructions[0].op = Op::Const { dst, value };
        match mir_schema::read_module(&to_json(&module)).unwrap().functions[0].blocks[0]
            .instructions[0]
            .op
        {
            Op::Const { value, .. } => value,
            _ => panic!("not a constant"),
        }
    };
    let mut random = XorShiftRng(2);
    let floats =
        [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, 5e-324, 1e21];
    let edge_cases = floats.map(f64::to_bits).into_iter().chain([i64::MAX as u64, u64::MAX]);
    for bits in edge_cases.chain((0..2000).map(|_| random.next_u64())) {
        assert_eq!(round_trip(Const::Int(bits as i64)), Const::Int(bits as i64));
        let reread = round_trip(Const::Float(f64::from_bits(bits)));
        assert!(matches!(reread, Const::Float(reread) if reread.to_bits() == bits), "{bits:#x}");
    }
}

#[test]
fn malformed_instructions_are_located() {
    let constant = |value| json!({"op": "const", "dst": 1, "value": value});
    for (instruction, expected) in [
        (json!({"op": "frobnicate"}), "`frobnicate`"),
        (json!({"op": "field_get", "dst": 1, "field": "x"}), "missing field `box`"),
        (json!({"op": "copy", "dst": -1, "src": 0}), "instructions[1].dst"),
        (json!({"op": "binop", "dst": 1, "operation": "**", "lhs": 0, "rhs": 0}), "`**`"),
        (constant(json!({"type": "i64", "value": u64::MAX})), "requires an integer"),
        (constant(json!({"type": "i64", "value": 1.5})), "requires an integer"),
        (constant(json!({"type": "f64"})), "requires a number"),
        (constant(json!({"type": "u8", "value": 1})), "the `type` of a constant"),
    ] {
        let module = build_module(json!([[build_int(0, 1), instruction, build_ret(0)]]));
        assert_rejected(&module, expected);
        assert_rejected(
            &module,
            "function `main`, block 0, instruction 1\n  at $.functions[0].blocks[0].instructions[1]",
        );
    }
}

#[test]
fn unknown_version_error_takes_precedence() {
    assert_rejected(&json!({"functions": [], "schema_version": "0.6"}), "schema_version \"0.6\"");
    assert_rejected(&json!({"functions": 1, "schema_version": 0.5}), "schema_version 0.5");
}

#[test]
fn malformed_json_is_rejected() {
    let file = read_project_file("tests/mir-v0.5/calls.json");
    for end in 0..file.trim_end().len() {
        assert!(mir_schema::read_module(&file.as_bytes()[..end]).is_err());
    }
    let error = |bytes: &[u8]| mir_schema::read_module(bytes).unwrap_err().to_string();
    assert!(error(b"\xff\xfe{\0}\0").contains("not UTF-8"));
    assert!(error(format!("{file}x").as_bytes()).contains("trailing characters"));
    assert!(
        error(format!("{{\"schema_version\":{}", "[".repeat(100_000)).as_bytes())
            .contains("not valid JSON")
    );
}

/// Returns the JSON pointer of every node of `root`.
fn collect_json_pointers(root: &Value) -> Vec<String> {
    let mut found = vec![String::new()];
    let mut next = 0;
    while let Some(parent) = found.get(next).cloned() {
        match root.pointer(&parent) {
            Some(Value::Array(items)) => {
                found.extend((0..items.len()).map(|index| format!("{parent}/{index}")))
            }
            Some(Value::Object(keys)) => {
                found.extend(keys.keys().map(|key| format!("{parent}/{key}")))
            }
            _ => {}
        }
        next += 1;
    }
    found
}

#[test]
fn mutated_module_is_rejected_or_round_trips() {
    let mut random = XorShiftRng(3);
    let mut accepted = 0;
    for file in read_corpus() {
        let original: Value = serde_json::from_str(&file).unwrap();
        let parts = collect_json_pointers(&original);
        for round in 0..120 {
            let mut module = original.clone();
            module["schema_version"] = json!(["0.5", "1.0"][round % 2]);
            let other = original.pointer(&parts[random.next_below(parts.len())]).unwrap().clone();
            let replacements = [other, json!(random.next_below(6)), json!(u32::MAX), Value::Null];
            let part = module.pointer_mut(&parts[random.next_below(parts.len())]).unwrap();
            *part = replacements[random.next_below(replacements.len())].clone();
            if let Ok(module) = read_json_module(&module) {
                accepted += 1;
                mir_schema::read_module(&to_json(&module)).unwrap();
            }
        }
    }
    assert!(accepted > 50, "only {accepted} mutated modules were accepted");
}
