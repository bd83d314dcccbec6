//! Importing Hakorune's JSON.

use super::*;

fn build_call(dst: u32, callee: Value, args: &[u32]) -> Value {
    json!({"op": "mir_call", "dst": dst, "mir_call": {"callee": callee, "args": args, "flags": {}}})
}

fn build_global_call(dst: u32, name: &str, args: &[u32]) -> Value {
    build_call(dst, json!({"type": "Global", "name": name}), args)
}

fn build_method_call(dst: u32, owner: &str, receiver: u32, name: &str, args: &[u32]) -> Value {
    let certainty = if owner == "RuntimeDataBox" { "Union" } else { "Known" };
    let callee = json!({"type": "Method", "box_name": owner, "certainty": certainty, "receiver": receiver, "name": name});
    build_call(dst, callee, args)
}

fn build_newbox(dst: u32, name: &str) -> Value {
    json!({"op": "newbox", "dst": dst, "type": name, "args": []})
}

fn build_empty_function(name: &str, params: u32) -> Value {
    build_function(name, params, json!([[{"op": "ret", "value": null}]]))
}

fn build_module_with_main(code: Value, others: &[Value]) -> Value {
    json!({"functions": ([&[build_function("main", 0, json!([code]))], others].concat())})
}

/// Asserts that the dump of `module` contains actual `expected` line, and returns the dump.
#[track_caller]
fn assert_dump_contains_lines(module: &Value, expected: &[&str]) -> String {
    let dump = mir_schema::to_text(&read_json_module(module).unwrap(), |_| None);
    for line in expected {
        assert!(dump.lines().any(|actual| actual.trim() == *line), "no `{line}` in:\n{dump}");
    }
    dump
}

#[test]
fn only_boolean_hints_are_applied() {
    let sum =
        json!({"op": "binop", "dst": 3, "operation": "+", "lhs": 2, "rhs": 2, "dst_type": "i64"});
    let mut module = build_module_with_main(
        json!([build_int(0, 1), build_int(1, 1), build_string(2, "a"), sum, build_ret(0)]),
        &[],
    );
    module["functions"][0]["metadata"] =
        json!({"value_types": {"0": "i1", "1": "f64", "2": null, "3": {"kind": "string"}}});
    assert_dump_contains_lines(&module, &["%0 = true", "%1 = 1", "%3 = %2 + %2"]);
}

#[test]
fn a_repeated_receiver_is_dropped_for_known_built_ins_only() {
    let code = json!([
        build_string(0, "a"), build_copy(1, 0), build_string(2, "a"), build_string(3, "b"),
        build_method_call(4, "StringBox", 1, "indexOf", &[0, 0]),
        build_method_call(5, "StringBox", 1, "length", &[2]),
        build_method_call(6, "StringBox", 1, "indexOf", &[3]),
        build_method_call(7, "RuntimeDataBox", 1, "indexOf", &[1]),
        build_method_call(8, "Mine", 1, "gap", &[1]),
        {"op": "boxcall", "dst": 9, "box": 1, "method": "indexOf", "args": [1]},
        build_ret(0)
    ]);
    let mut module = build_module_with_main(code, &[]);
    module["user_box_decls"] = json!([{"name": "Mine"}]);
    assert_dump_contains_lines(
        &module,
        &[
            "%4 = %1.indexOf(%0)",
            "%5 = %1.length()",
            "%6 = %1.indexOf(%3)",
            "%7 = %1.indexOf(%1)",
            "%8 = %1.gap(%1)",
            "%9 = %1.indexOf(%1)",
        ],
    );
}

#[test]
fn global_calls_are_resolved() {
    let code = json!([
        build_int(0, 1), build_global_call(1, "main.f/1", &[0]), build_global_call(2, "console.log/1", &[0]), build_global_call(3, "env.get/1", &[0]),
        {"op": "call", "dst": 4, "func": 4_294_967_295_u32, "callee": {"type": "Global", "name": "print"}, "args": [0]},
        {"op": "externcall", "dst": null, "func": "nyash.console.log", "args": [0]},
        build_global_call(5, "Gone.g/0", &[]), build_ret(5)
    ]);
    assert_dump_contains_lines(
        &build_module_with_main(code, &[build_empty_function("Main.f/1", 1)]),
        &[
            "%1 = call Main.f/1(%0)",
            "%2 = extern print(%0)",
            "%3 = extern env.get(%0)",
            "%4 = extern print(%0)",
            "extern print(%0)",
            "raise NameError \"no function `Gone.g/0` takes 0 arguments\"",
        ],
    );
}

#[test]
fn string_externs_expand_to_core_operations() {
    let check = |name: &str, args: &[u32], expected: &[&str]| {
        let call =
            build_call(5, json!({"type": "Extern", "name": format!("nyash.string.{name}")}), args);
        let code = json!([
            build_string(0, "a"),
            build_string(1, "b"),
            build_string(2, "c"),
            build_int(3, 1),
            build_int(4, 2),
            call,
            build_ret(5)
        ]);
        assert_dump_contains_lines(&build_module_with_main(code, &[]), expected);
    };
    check("substring_hii", &[0, 3, 4], &["%6 = %0.substring(%3, %4)", "%5 = %6"]);
    check("substring_len_hii", &[0, 3, 4], &["%7 = %6.length()", "%5 = %7"]);
    check("concat3_hhh", &[0, 1, 2], &["%6 = %0 + %1", "%7 = %6 + %2", "%5 = %7"]);
    check("substring_concat3_hhhii", &[0, 1, 2, 3, 4], &["%8 = %7.substring(%3, %4)", "%5 = %8"]);
    check(
        "insert_hsi",
        &[0, 1, 3],
        &[
            "%8 = %0.substring(%6, %3)",
            "%9 = %0.substring(%3, %7)",
            "%10 = %8 + %1",
            "%11 = %10 + %9",
        ],
    );
}

#[test]
fn methods_are_derived_from_function_names() {
    let code = json!([
        build_newbox(0, "P"), build_newbox(1, "ArrayBox"), build_copy(2, 1),
        {"op": "boxcall", "dst": 3, "box": 2, "method": "birth", "args": []},
        build_method_call(4, "P", 0, "birth", &[]), build_method_call(5, "P", 0, "sum", &[]), build_method_call(6, "P", 0, "twice", &[1]),
        build_ret(0)
    ]);
    let concat = json!({"op": "binop", "dst": 3, "operation": "+", "lhs": 1, "rhs": 2});
    let mut equals = build_function("P.equals/1", 2, json!([[build_int(2, 1), build_ret(2)]]));
    equals["metadata"] = json!({"value_types": {"2": "i1"}});
    let mut module = build_module_with_main(
        code,
        &[
            build_empty_function("P.birth/0", 1),
            build_empty_function("P.sum/1", 1),
            build_empty_function("P.twice/1", 1),
            equals,
            build_function(
                "P.toString/0",
                1,
                json!([[build_string(1, "P("), build_string(2, ")"), concat, build_ret(3)]]),
            ),
            build_function("Q.toString/0", 1, json!([[build_string(1, "Q()"), build_ret(1)]])),
        ],
    );
    module["user_box_decls"] = json!([{"name": "Q"}]);
    let dump = assert_dump_contains_lines(
        &module,
        &[
            "%3 = null",
            "%4 = %0.birth()",
            "method birth = P.birth/0",
            "method sum = P.sum/1",
            "method twice = <method P.twice/1>",
            "%2 = call P.twice/1(%1)",
            "method toString = Q.toString/0",
        ],
    );
    assert!(!dump.contains("= P.equals") && !dump.contains("= P.toString"), "{dump}");
}

#[test]
fn instance_main_is_passed_its_receiver() {
    let module =
        build_module_with_main(json!([{"op": "ret"}]), &[build_empty_function("Main.main/0", 1)]);
    assert_dump_contains_lines(
        &module,
        &["entry <start>", "%0 = static Main", "%1 = call Main.main/0(%0)"],
    );
}

#[test]
fn legacy_spellings_and_incomplete_declarations_load() {
    let module = json!({
        "user_box_decls": [{"name": "Result", "field_decls": [{"name": "up", "is_weak": true}]}],
        "enum_decls": [{"name": "Result"}, {"name": "E", "variants": [{"name": "V"}]}],
        "functions": [{"name": "ny_main", "blocks": [
            {"id": 5, "instructions": [
                {"op": "const", "dst": 1, "value": {"type": "i1", "value": 0}},
                {"op": "const", "dst": 2, "value": {"type": "float", "value": 2}},
                {"op": "compare", "dst": 3, "cmp": "Le", "lhs": 2, "rhs": 2},
                {"op": "variant_make", "dst": 4, "enum": "E", "variant": "V", "tag": 0, "payload": 2},
                {"op": "typeop", "dst": 5, "operation": "cast", "src": 2, "target_type": "Unknown"},
                {"op": "release_strong", "values": [99]}, {"op": "barrier"},
                build_call(6, json!({"type": "Constructor", "box_name": "MapBox"}), &[]),
                build_branch(1, 5, 7)
            ]},
            {"id": 6, "instructions": []},
            {"id": 7, "instructions": [build_ret(3)]}
        ]}]
    });
    assert_dump_contains_lines(
        &module,
        &[
            "box Result(up)",
            "%1 = false",
            "%2 = 2.0",
            "%3 = %2 <= %2",
            "%4 = E::V(%2)",
            "%5 = %2",
            "%6 = new MapBox()",
            "if %1 then b1 else b2",
        ],
    );
}

#[test]
fn closure_callees_and_copy_cycles_are_rejected() {
    let closure =
        build_call(0, json!({"type": "Closure", "params": ["x"], "captures": [["y", 1]]}), &[]);
    assert_rejected(
        &build_module_with_main(json!([closure, build_ret(0)]), &[]),
        "the body of a closure",
    );
    let copy_cycle = json!([
        build_copy(0, 1),
        build_copy(1, 0),
        build_method_call(2, "StringBox", 0, "length", &[1]),
        build_ret(2)
    ]);
    assert_rejected(
        &build_module_with_main(copy_cycle, &[]),
        "value 1 is not defined on every path",
    );
}
