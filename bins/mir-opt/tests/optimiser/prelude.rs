//! The code that calls of the prelude become.

use mir_opt::Target;

use crate::optimise_source;

/// Returns the LIR of a `main` that runs `statements`, with an array of Integers in `numbers`.
fn compile_statements(statements: &str) -> String {
    let source = format!(
        "function main(args) {{
          local numbers = []
          loop i in 0..args.length() {{ numbers.push(i) }}
          {statements}
        }}"
    );
    optimise_source(&source, Target::Native).program.to_string()
}

fn count_unfused_stages(lir: &str) -> usize {
    lir.matches("<ArrayMap>").count() + lir.matches("<ArrayFilter>").count()
}

#[test]
fn pure_chain_needs_no_intermediate_array() {
    let build_chain = |body| {
        compile_statements(&format!(
            "return numbers.map(fn(n) {{ {body} }}).filter(fn(n) {{ n > 2 }}).sum()"
        ))
    };
    let (pure, impure) = (build_chain("n * 3"), build_chain("print(n)  n"));
    assert!(pure.contains("<runChain>"), "{pure}");
    assert!(!impure.contains("<runChain>") && count_unfused_stages(&impure) > 0, "{impure}");
}

#[test]
fn sort_inlines_its_comparator_and_counts_no_references_while_merging() {
    let lir = compile_statements(
        "local cells = numbers.map(fn(n) { [n] })
        cells.sort(fn(a, b) { a.length() - b.length() })",
    );
    let sort_functions = lir.split("\nfn ").filter(|text| {
        ["<sortRange>", "<sortRun>", "<mergeRuns>"]
            .iter()
            .any(|it| text.lines().next().unwrap().contains(it))
    });
    let code: String = sort_functions.collect();
    assert!(
        code.contains("IntSub") && !code.contains("Retain") && !code.contains("Release"),
        "{lir}"
    );
    assert!(!lir.contains("closure"), "{lir}");
}

#[test]
fn each_call_site_keeps_its_own_element_type() {
    let source = "
        function identity(x) { return x }
        function main(args) {
          local numbers = [args.length()], total = 0
          local texts = numbers.map(fn(n) { \"\" + n }), doubled = numbers.map(fn(n) { n * 2 })
          local first = numbers.filter(identity), second = numbers.filter(identity)
          local copied = numbers.copy(), other = numbers.copy()
          second.push(0.5)
          other.push(0.5)
          loop i in 0..9 { total += doubled[0] * first[0] * copied[0] + texts.length() }
          return total
        }";
    assert_eq!(optimise_source(source, Target::Native).remarks, []);
}
