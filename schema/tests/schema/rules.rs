//! Each rule of the verifier rejects a module that violates it.

use super::*;

fn build_phi(dst: u32, incoming: Value) -> Value {
    json!({"op": "phi", "dst": dst, "incoming": incoming})
}

#[test]
fn rejects_invalid_values_and_blocks() {
    let diamond = |last| {
        json!([
            [build_int(0, 1), build_branch(0, 1, 2)],
            [build_int(1, 1), build_jump(2)],
            [last, build_ret(0)]
        ])
    };
    read_json_module(&build_module(diamond(build_phi(2, json!([[1, 1], [0, 0]]))))).unwrap();
    for (blocks, expected) in [
        (json!([]), "has no blocks"),
        (json!([[build_int(0, 1)]]), "must end with"),
        (json!([[build_jump(1)], []]), "is empty"),
        (json!([[build_int(0, 1), build_ret(0), build_ret(0)]]), "must come last"),
        (json!([[build_jump(7)]]), "block 7 does not exist"),
        (json!([[build_jump(0)]]), "is the entry"),
        (json!([[build_int(0, 1), build_int(0, 2), build_ret(0)]]), "value 0 is defined twice"),
        (json!([[build_ret(3)]]), "value 3 is used but never defined"),
        (json!([[build_copy(0, 0), build_ret(0)]]), "not defined on every path"),
        (json!([[build_ret(0)], [build_int(0, 1), build_ret(0)]]), "never defined"),
        (json!([[build_phi(0, json!([])), build_ret(0)]]), "entry block cannot have phis"),
        (json!([[build_int(0, 1), build_phi(1, json!([])), build_ret(0)]]), "phis must come first"),
        (diamond(build_copy(2, 1)), "value 1 is not defined on every path"),
        (diamond(build_phi(2, json!([[1, 1], [1, 0]]))), "in the input from block 0, value 1"),
        (diamond(build_phi(2, json!([[1, 1]]))), "no input for its predecessor, block 0"),
        (diamond(build_phi(2, json!([[1, 1], [1, 1]]))), "two inputs from block 1"),
        (diamond(build_phi(2, json!([[0, 2]]))), "block 2, which is not a predecessor"),
        (diamond(build_phi(2, json!([[0, 9]]))), "block 9, which does not exist"),
    ] {
        assert_rejected(&build_module(blocks), expected);
    }
    let mut duplicate = build_module(json!([[build_jump(0)], [build_jump(0)]]));
    duplicate["functions"][0]["blocks"][1]["id"] = json!(0);
    assert_rejected(&duplicate, "two blocks have the id 0");
}

#[test]
fn rejects_invalid_error_edges() {
    let fallible = json!({"op": "newbox", "dst": 0, "type": "X", "on_error": 2});
    let (catch, end) = (json!({"op": "catch", "dst": 1}), json!({"op": "ret"}));
    read_json_module(&build_module(json!([
        [fallible, build_jump(1)],
        [build_ret(0)],
        [catch, end]
    ])))
    .unwrap();
    for (blocks, expected) in [
        (
            json!([[fallible, build_jump(1)], [end], [catch, build_ret(0)]]),
            "not defined on every path",
        ),
        (
            json!([[fallible, {"op": "unreachable"}], [], [catch, build_ret(0)]]),
            "not defined on every path",
        ),
        (
            json!([[fallible, build_jump(1)], [end], [build_phi(5, json!([[0, 0]])), catch, end]]),
            "not defined on",
        ),
        (
            json!([[fallible, build_int(5, 1), build_jump(1)], [end], [catch, end]]),
            "immediately precede the terminator",
        ),
        (json!([[fallible, build_ret(0)], [], [catch, end]]), "`jump` or `unreachable`"),
        (json!([[fallible, build_jump(1)], [end], [catch, build_jump(1)]]), "no other predecessor"),
        (
            json!([[fallible, build_jump(1)], [build_phi(5, json!([[0, 0]])), end], [catch, end]]),
            "no phis",
        ),
        (
            json!([[fallible, build_jump(1)], [build_jump(2)], [catch, end]]),
            "only by `on_error` edges",
        ),
        (json!([[fallible, build_jump(1)], [end], [end]]), "must start with `catch`"),
        (json!([[catch, end]]), "only at the start of a handler"),
        (json!([[{"op": "ret", "on_error": 1}]]), "cannot have `on_error`"),
    ] {
        assert_rejected(&build_module(blocks), expected);
    }
}

fn build_module_with_declarations(instruction: Value) -> Value {
    let body = json!([[{"op": "ret"}]]);
    let mut inner = build_function("inner", 0, body.clone());
    inner["captures"] = json!([0]);
    json!({
        "schema_version": "0.5",
        "user_box_decls": [{"name": "B", "fields": ["x"]}, {"name": "R", "kind": "record", "fields": ["x"]}],
        "enum_decls": [{"name": "E", "variants": [{"name": "V", "arity": 1}]}],
        "functions": [build_function("main", 0, json!([[build_int(0, 1), instruction, build_ret(0)]])), build_function("one", 1, body), inner]
    })
}

#[test]
fn rejects_invalid_names_in_instructions() {
    let call = |name| json!({"op": "call", "callee": {"type": "Global", "name": name}});
    for (mut instruction, expected) in [
        (call("absent"), "no function `absent`"),
        (call("one"), "`one` takes 1 argument, but is given 0"),
        (call("inner"), "only `closure` or `task_start` may refer to it"),
        (json!({"op": "closure", "function": "inner"}), "takes 1 capture"),
        (json!({"op": "newbox", "type": "R"}), "is a record"),
        (json!({"op": "static_get", "type": "R"}), "is a record"),
        (json!({"op": "static_get", "type": "ArrayBox"}), "no box `ArrayBox`"),
        (json!({"op": "record_make", "type": "B", "args": [0]}), "is not a record"),
        (json!({"op": "record_make", "type": "R"}), "takes 1 argument"),
        (json!({"op": "variant_make", "enum": "E", "variant": "V"}), "takes 1 argument"),
        (json!({"op": "variant_test", "value": 0, "enum": "E", "variant": "W"}), "no variant `W`"),
        (json!({"op": "variant_tag", "value": 0, "enum": "B"}), "no enum `B`"),
        (
            json!({"op": "variant_project", "value": 0, "enum": "E", "variant": "V", "index": 1}),
            "at index 1",
        ),
        (json!({"op": "static_data_load", "symbol": "T", "index": 0}), "no table `T`"),
        (json!({"op": "field_set", "box": 0, "field": "<side table>", "value": 0}), "reserved"),
        (json!({"op": "boxcall", "box": 0, "method": "<set-up begun>"}), "reserved"),
        (json!({"op": "raise", "kind": "Oops", "message": ""}), "unknown error kind"),
        (json!({"op": "copy", "src": 0, "pos": [0, 1, 1]}), "has file index 0"),
    ] {
        instruction["dst"] = json!(1);
        assert_rejected(&build_module_with_declarations(instruction), expected);
    }
}

#[test]
fn rejects_invalid_declarations() {
    let method = |function| json!({"name": "m", "function": function});
    let (box_decl, record, variant) =
        ("/user_box_decls/0", "/user_box_decls/1", "/enum_decls/0/variants/0");
    for (pointer, key, value, expected) in [
        ("", "entry", json!("one"), "at $.entry"),
        ("", "entry", json!("inner"), "has captures"),
        (
            "",
            "static_data_plans",
            json!([{"symbol": "T"}, {"symbol": "T"}]),
            "`T` is declared twice",
        ),
        ("", "plugin_boxes", json!([{"name": "B", "library": ""}]), "at $.plugin_boxes[0]"),
        ("/functions/0", "name", json!("other"), "has no `entry`"),
        ("/functions/1", "name", json!("main"), "`main` is declared twice"),
        ("/functions/1", "params", json!([4, 4]), "value 4 is defined twice"),
        ("/functions/1", "entry_block", json!(5), "`entry_block` 5"),
        (box_decl, "name", json!("R"), "`R` is declared twice"),
        (box_decl, "name", json!("E"), "`E` is declared twice"),
        (box_decl, "fields", json!(["x", "x"]), "`x` is declared twice"),
        (box_decl, "field_decls", json!([{"name": "y"}]), "`y` is not listed"),
        (box_decl, "fields", json!(["<side table>"]), "reserved"),
        (box_decl, "forward_to", json!("y"), "`y` is not listed"),
        (box_decl, "setup", json!("main"), "takes 0 arguments"),
        (box_decl, "properties", json!([{"name": "p", "getter": "main"}]), "takes 0 arguments"),
        (box_decl, "methods", json!([method("main")]), "no receiver"),
        (box_decl, "methods", json!([method("one"), method("one")]), "`m` is declared twice"),
        (record, "methods", json!([method("one")]), "a record cannot have"),
        ("/enum_decls/0", "methods", json!([method("absent")]), "no function `absent`"),
        (
            "/enum_decls/0",
            "variants",
            json!([{"name": "V"}, {"name": "V"}]),
            "`V` is declared twice",
        ),
        (variant, "fields", json!(["a", "b"]), "takes 1 field name"),
        (variant, "arity", json!(65_536), "more than 65535"),
    ] {
        let mut module = build_module_with_declarations(build_copy(1, 0));
        module.pointer_mut(pointer).unwrap()[key] = value;
        assert_rejected(&module, expected);
    }
}

#[test]
fn errors_use_the_ids_and_positions_of_the_file() {
    let module = json!({"functions": [{"name": "main", "entry_block": 70_000, "blocks": [
        {"id": 3, "instructions": [{"op": "ret"}]},
        {"id": 70_000, "instructions": [{"op": "nop"}, build_int(u32::MAX, 1), build_copy(8, 900_000), build_jump(3)]}
    ]}]});
    let expected = "value 900000 is used but never defined\n  \
                    in function `main`, block 70000, instruction 2\n  \
                    at $.functions[0].blocks[1].instructions[2]";
    assert_eq!(read_json_module(&module).unwrap_err(), expected);
}

#[test]
fn rejects_invalid_c_functions() {
    let call = json!({"op": "externcall", "func": "abs", "args": [0]});
    let mut module = build_module(json!([[build_int(0, 1), call, build_ret(0)]]));
    let valid = json!({"name": "abs", "library": "libc.so.6", "params": [{"type": "i32"}], "result": "i32"});
    module["c_functions"] = json!([valid]);
    read_json_module(&module).unwrap();
    for (key, value, message) in [
        ("params", json!([]), "`abs` takes 0 arguments, but is given 1"),
        ("params", json!([{"type": "void"}]), "a parameter cannot have the type `void`"),
        ("params", json!(vec![json!({"type": "u8"}); 65]), "more than 64 parameters"),
        ("result", json!("bytes"), "in C function `abs`: a result cannot have the type `bytes`"),
        ("library", json!(""), "a library name cannot be empty"),
        ("symbol", json!("abs\");"), "a C symbol has only ASCII letters"),
    ] {
        module["c_functions"] = json!([valid]);
        module["c_functions"][0][key] = value;
        assert_rejected(&module, message);
    }
    module["c_functions"] = json!([valid, valid]);
    assert_rejected(&module, "the C function `abs` is declared twice");
}

#[test]
fn rejects_invalid_checked_types() {
    let assertion = json!({"op": "assert_type", "value": 0, "type": "T", "subject": "x"});
    let mut module = build_module(json!([[build_int(0, 1), assertion, build_ret(0)]]));
    assert_rejected(&module, "the module has no type `T`");
    module["type_decls"] = json!([{"name": "T"}, {"name": "T"}]);
    assert_rejected(&module, "the type `T` is declared twice");
    module["type_decls"] = json!([{"name": "T", "min": 1, "max": 0}]);
    assert_rejected(&module, "`min` (1) is greater than `max` (0)");
    module["type_decls"] = json!([{"name": "T", "kinds": ["integer"], "min": 1, "max": 1}]);
    read_json_module(&module).unwrap();
    let field = json!({"name": "x", "checked_type": "U"});
    module["user_box_decls"] = json!([{"name": "B", "fields": ["x"], "field_decls": [field]}]);
    assert_rejected(&module, "in box `B`: the module has no type `U`");
}
