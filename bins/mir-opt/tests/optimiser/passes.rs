//! One snapshot for each pass: a function before and after the first run that changes it.

use clap::ValueEnum;
use mir_opt::{Instrumentation, OptLevel, Options, Pass, Target};
use ny_cli::Timings;

use crate::compile_to_mir;

/// Returns declarations, and the name of the function among them that `pass` changes. `main` calls
/// `f` from a loop, which makes it hot, and passes it the loop counter.
fn get_example(pass: Pass) -> (&'static str, &'static str) {
    let source = match pass {
        Pass::Lower => "function f(n) { return n + 1 }",
        Pass::SimplifyCfg => "function f(n) { if n > 1 { } else { }  return n }",
        Pass::Ipcp => {
            return ("function g(n, k) { return n * k }  function f(n) { return g(n, 3) }", "g");
        }
        Pass::PruneEh | Pass::Inline => {
            "function g(n) { return n + 1 }  function f(n) { return g(n) }"
        }
        Pass::Speculation => {
            let source = "function f(n) { return [n].map(fn(x) { x + 1 }).sum() }";
            return (source, "f.<chain>");
        }
        Pass::Gvn => "function f(n) { return n * n + n * n }",
        Pass::Dce => "function f(n) { local unused = n * n  return n }",
        Pass::JumpThreading => {
            "function f(n) { local x = null  if n > 1 { x = n }  if x == null { return 0 }  return 1 }"
        }
        Pass::ArraySroa => "function f(n) { local pair = [n, 2]  return pair[0] }",
        Pass::EscapeAnalysis => {
            "box Cell { x }
            function f(n) { local c = new Cell()  c.x = 0  if n > 1 { c.x = n }  return c.x }"
        }
        Pass::UnboxParams => {
            "function f(n) { local sum = 0  loop sum < 9 { sum += 0.5 }  return sum }"
        }
        Pass::RecursiveInline | Pass::StackChecks | Pass::PartialInline => {
            "function f(n) { if n < 2 { return n }  return f(n - 1) + f(n - 2) }"
        }
        Pass::InPlaceAppend => {
            let source =
                "box Log { text  birth() { me.text = \"\" }  add(n) { me.text = me.text + n } }
            function f(n) { local log = new Log()  log.add(n)  return log }";
            return (source, "Log.add");
        }
        Pass::InlineRecords => {
            "record Point { x: i64, y: i64 }
            function f(n) { local a = []  loop i in 0..n { a.push(new Point(i, n)) }  return a[0].x }"
        }
        Pass::NullFilledArrays => {
            "function f(n) { local a = ArrayBox.filled(9, null)  a[n] = n  return a }"
        }
        Pass::ArrayPresizing => {
            "function f(n) { local a = []  loop i in 0..n { a.push(i) }  return a }"
        }
        Pass::InPlaceUpdate => {
            let source = "record Point { x: i64, y: i64 }
            box Cursor { at  birth(n) { me.at = new Point(n, n) }  step() { me.at = new Point(me.at.x + 1, me.at.y) } }
            function f(n) { local cursor = new Cursor(n)  cursor.step()  return cursor.at }";
            return (source, "Cursor.step");
        }
        Pass::LoopUnrolling => "function f(n) { loop i in 1..3 { n = n * n + i }  return n }",
        Pass::LoopPeeling => "function f(n) { local i = 0  loop i < n * n { i += 1 }  return i }",
        Pass::LoopVersioning => {
            "function f(n) { local a = [n]  loop i in 0..n { a[i] = i }  return a }"
        }
        Pass::SwitchFormation => {
            "function f(n) {
              if n == 1 { return 5 }  if n == 2 { return 6 }
              if n == 3 { return 7 }  if n == 4 { return 8 }  return 0 }"
        }
        Pass::ErrorConventions => "function f(n) { return n + 1 }",
        Pass::Refcount => "function f(n) { local a = [n]  return [a, a] }",
        Pass::BlockLayout => {
            "function f(n) { loop n > 0 { if n == 7 { return 1 }  n -= 2 }  return 0 }"
        }
    };
    (source, "f")
}

/// Compiles the example of `pass` with every pass verified. Returns each pass that ran on the
/// example's function, with the function's text after it.
fn collect_dumps(pass: Pass, disabled_passes: &[Pass]) -> Vec<(Pass, String)> {
    let (declarations, function_name) = get_example(pass);
    let source = format!(
        "{declarations}\nfunction main(args) {{ loop i in 0..args.length() {{ print(f(i)) }} }}"
    );
    let mut dumps = Vec::new();
    let mut on_dump = |pass, text: &str| {
        if text.split_whitespace().nth(2) == Some(function_name) {
            dumps.push((pass, text.to_owned()));
        }
    };
    let instrumentation = Instrumentation {
        collects_warnings: false,
        disabled_passes,
        print_after: Pass::value_variants(),
        on_dump: Some(&mut on_dump),
        verify_each: true,
    };
    let target = if pass == Pass::LoopVersioning { Target::Native } else { Target::Vm };
    let options = Options { level: OptLevel::O2, target, remarks: false };
    let module = compile_to_mir(&source);
    mir_opt::compile_instrumented(module, &options, instrumentation, &mut Timings::default())
        .expect("the program is within the class limit");
    dumps
}

/// Returns the passes to disable because they would remove the code that `pass` changes.
fn get_interfering_passes(pass: Pass) -> &'static [Pass] {
    match pass {
        Pass::Inline | Pass::EscapeAnalysis => &[],
        Pass::PartialInline => &[Pass::Inline, Pass::RecursiveInline],
        _ => &[Pass::Inline],
    }
}

fn assert_pass_snapshot(pass: Pass) {
    let dumps = collect_dumps(pass, get_interfering_passes(pass));
    let snapshot = if pass == Pass::Lower {
        dumps[0].1.clone()
    } else {
        let [(_, before), (_, after)] = dumps
            .array_windows()
            .find(|[(_, before), (current, after)]| *current == pass && before != after)
            .unwrap_or_else(|| {
                panic!("`{pass}` did not change its example:\n{}", dumps[dumps.len() - 1].1)
            });
        format!("// before\n{before}\n// after\n{after}")
    };
    insta::assert_snapshot!(pass.to_string(), snapshot);
}

macro_rules! define_snapshot_tests {
    ($($test:ident: $pass:ident,)*) => {$(
        #[test]
        fn $test() {
            assert_pass_snapshot(Pass::$pass);
        }
    )*};
}

define_snapshot_tests! {
    lower_emits_typed_instructions: Lower,
    simplify_cfg_removes_empty_blocks: SimplifyCfg,
    ipcp_replaces_constant_parameter: Ipcp,
    prune_eh_marks_nothrow_call: PruneEh,
    speculation_selects_fused_chain: Speculation,
    inline_replaces_call_with_body: Inline,
    gvn_eliminates_common_subexpression: Gvn,
    dce_removes_unused_instruction: Dce,
    jump_threading_bypasses_null_test: JumpThreading,
    array_sroa_forwards_element: ArraySroa,
    escape_analysis_removes_allocation: EscapeAnalysis,
    unbox_params_unboxes_accumulator: UnboxParams,
    recursive_inline_unrolls_recursion: RecursiveInline,
    in_place_append_clears_field_first: InPlaceAppend,
    stack_checks_guard_recursion: StackChecks,
    partial_inline_inlines_base_case: PartialInline,
    inline_records_removes_element_allocation: InlineRecords,
    null_filled_arrays_expect_mixed_storage: NullFilledArrays,
    array_presizing_reserves_trip_count: ArrayPresizing,
    in_place_update_overwrites_unique_record: InPlaceUpdate,
    loop_unrolling_copies_each_iteration: LoopUnrolling,
    loop_peeling_duplicates_first_iteration: LoopPeeling,
    loop_versioning_adds_unchecked_loop: LoopVersioning,
    switch_formation_replaces_comparison_chain: SwitchFormation,
    error_conventions_mark_nothrow_function: ErrorConventions,
    refcount_retains_shared_operand: Refcount,
    block_layout_makes_loop_contiguous: BlockLayout,
}

#[test]
fn only_optional_passes_can_be_disabled() {
    for &pass in Pass::value_variants() {
        let disabled_passes = [get_interfering_passes(pass), &[pass]].concat();
        let has_run = collect_dumps(pass, &disabled_passes).iter().any(|dump| dump.0 == pass);
        assert_eq!(has_run, pass.is_required(), "{pass}");
    }
}

#[test]
fn documentation_lists_every_pass_in_order() {
    let rows = include_str!("../../../../docs/passes.md").lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix("| `")?.split_once("` | ")?;
        Some((name.to_owned(), rest.starts_with("Always")))
    });
    let expected = Pass::value_variants().iter().map(|pass| (pass.to_string(), pass.is_required()));
    assert_eq!(rows.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
}
