//! Long input compiles, deeply nested input is rejected, and invalid input never panics. These tests
//! run on a test thread, whose stack is a quarter of the size of the main thread's.

use nyfront::{MAX_NESTING, Options};

use crate::{
    compile_module, compile_source, iter_operations, render_diagnostics, verify_compilation,
};

const NESTING_CONSTRUCTS: [(&str, &str); 18] = [
    ("share ", ""),
    ("new B { a: ", " }"),
    ("x catch { ", " }"),
    ("{ local y = 1 fini { ", " } release y 0 }"),
    ("(", ")"),
    ("[", "]"),
    ("-", ""),
    ("f(", ")"),
    ("x.m(", ")"),
    ("new B(", ")"),
    ("{k: ", "}"),
    ("1 + (", ")"),
    ("x ? ", " : 0"),
    ("fn() { ", " }"),
    ("match x { _ => ", " }"),
    ("{ loop i in x { if i { ", " } } 0 }"),
    ("{ try { } catch { ", " } 0 }"),
    ("{ fini { ", " } 0 }"),
];

#[test]
fn nesting_compiles_at_the_limit_and_is_rejected_above_it() {
    for (open, close) in NESTING_CONSTRUCTS {
        let nested = |depth| {
            let (open, close) = (open.repeat(depth), close.repeat(depth));
            let source = format!("box B {{ a }} function f(x) {{ return {open}x{close} }}");
            compile_source(&source, &Options::default())
        };
        let depths: Vec<usize> = (1..=MAX_NESTING).collect();
        let max_depth = depths.partition_point(|&depth| !nested(depth).has_errors());
        assert!(max_depth >= MAX_NESTING / 5, "`{open}` stops at {max_depth}");
        verify_compilation(nested(max_depth));
        for depth in [max_depth + 1, 20_000] {
            let rejected = nested(depth);
            assert_eq!(rejected.diagnostics.len(), 1, "{}", render_diagnostics(&rejected));
            assert!(rejected.diagnostics[0].message.contains("nested more than 256 levels"));
        }
    }
}

#[test]
fn operator_chains_do_not_count_as_nesting() {
    for link in [" + x", " && x", " ?? x", ".m()", "[0]", " |> f", " ? 1 : x"] {
        compile_module(&format!("function f(x) {{ return x{} }}", link.repeat(5000)));
    }
    compile_module(&format!("local x = 0 if x {{ }}{}", " else if x == 1 { x += 1 }".repeat(2000)));
    compile_module(&format!("function f(x) {{ {} }}", "fini { x.m() } x.m() ".repeat(2000)));
}

#[test]
fn large_function_has_minimal_phis() {
    let count = 3000;
    // Few variables are live at once, so all of them stay in SSA form.
    let body: String = (0..count)
        .map(|n| format!("local v{n} = {n}\nif x {{ v{n} += 1 }}\nloop x {{ print(v{n}) }}\n"))
        .collect();
    let module = compile_module(&format!("function f(x) {{ {body} }}"));
    let blocks = module.functions.iter().flat_map(|function| &function.blocks);
    assert_eq!(blocks.map(|block| block.phis.len()).sum::<usize>(), count);
}

#[test]
fn the_arms_of_a_match_share_their_temporaries() {
    let phis = |count: usize| {
        let arms: String = (0..count).map(|n| format!("{n} if x.m() => x.m().m(), ")).collect();
        let module = compile_module(&format!(
            "function f(x) {{ x.m(weak x, match x {{ {arms} _ => 0 }}) }}"
        ));
        let blocks = module.functions.iter().flat_map(|function| &function.blocks);
        blocks.flat_map(|block| &block.phis).map(|phi| phi.incoming.len()).sum::<usize>()
    };
    assert!(phis(200) < phis(100) * 5 / 2);
}

#[test]
fn nested_cleanups_grow_linearly() {
    let exits = "if x { return 1 } if x.m() { break } if x { continue }";
    let around =
        |n| format!("loop x {{ {}{exits}{} }}", "{ ".repeat(n), " } cleanup { x.m() }".repeat(n));
    let within = |n| {
        format!("{}{}", "loop x { { if x.m() { break } } cleanup { ".repeat(n), "} }".repeat(n))
    };
    for shape in [&around as &dyn Fn(usize) -> String, &within] {
        let size = |n| {
            iter_operations(&compile_module(&format!("function f(x) {{ {} }}", shape(n)))).count()
        };
        assert!(size(40) < size(20) * 5 / 2);
    }
}

#[test]
fn inheritance_depth_is_limited() {
    let chain = |length: usize| {
        let boxes = (0..length).map(|n| format!("box B{n} from B{} {{ }}\n", n + 1));
        compile_source(
            &format!("{}box B{length} {{ }}", boxes.collect::<String>()),
            &Options::default(),
        )
    };
    verify_compilation(chain(MAX_NESTING));
    assert!(render_diagnostics(&chain(MAX_NESTING + 1)).contains("chain of parents"));
}

#[test]
fn variant_arity_is_limited() {
    let compile_with_arity = |count: usize| {
        compile_source(
            &format!("enum E {{ V({}) }}", vec!["i64"; count].join(", ")),
            &Options::default(),
        )
    };
    verify_compilation(compile_with_arity(65_535));
    assert!(render_diagnostics(&compile_with_arity(65_536)).contains("at most 65535 values"));
}

#[test]
fn mutated_programs_are_rejected_or_compile_to_valid_mir() {
    let words: Vec<&str> =
        include_str!("everything.nyash").split_inclusive([' ', '(', '.']).collect();
    let options =
        Options { lints: true, type_hints: true, value_names: true, ..Options::default() };
    verify_compilation(compile_source(&words.concat(), &options));
    let mut rng = fastrand::Rng::with_seed(1);
    let mut compiled = 0;
    for _ in 0..1500 {
        let mut mutated = words.clone();
        let (target_index, source_index) = (rng.usize(..words.len()), rng.usize(..words.len()));
        match rng.u8(..8) {
            0 => mutated.truncate(target_index),
            1..4 => mutated[target_index] = "",
            _ => mutated[target_index] = words[source_index],
        }
        let compilation = compile_source(&mutated.concat(), &options);
        if compilation.has_errors() {
            assert!(render_diagnostics(&compilation).contains("error"));
        } else {
            verify_compilation(compilation);
            compiled += 1;
        }
    }
    assert!(compiled > 50, "only {compiled} reached the later stages");
}
