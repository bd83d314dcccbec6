//! Each test asserts that a typical inner loop avoids one run-time cost.

use mir_opt::Target;
use ny_lir::cfg::{self, Loops};
use ny_lir::{Function, OnError, Op, Repr, Term};
use nyrt::builtins::Builtin;

use crate::optimise_source;

#[derive(Debug, Default)]
struct LoopSummary {
    ops: Vec<Op>,
    tagged_value_count: usize,
    check_count: usize,
    switch_count: usize,
}

impl LoopSummary {
    fn contains_op(&self, predicate: impl Fn(&Op) -> bool) -> bool {
        self.ops.iter().any(predicate)
    }

    fn has_allocation(&self) -> bool {
        self.contains_op(|op| matches!(op, Op::New(_) | Op::Runtime(Builtin::ArrayAllocate)))
    }

    fn has_refcount_op(&self) -> bool {
        self.contains_op(|op| matches!(op, Op::Retain | Op::Release))
    }

    fn has_call(&self) -> bool {
        self.contains_op(|op| matches!(op, Op::Call(_)))
    }
}

/// Summarises each loop, excluding its nested loops, of a program whose `main` has `body`. `n` is
/// an Integer that is unknown at compile time.
fn summarise_program_loops(target: Target, declarations: &str, body: &str) -> Vec<LoopSummary> {
    let source =
        format!("{declarations}\nfunction main(args) {{ local n = args.length()\n{body} }}");
    optimise_source(&source, target)
        .program
        .into_program()
        .functions
        .into_iter()
        .flat_map(summarise_function_loops)
        .collect()
}

fn summarise_function_loops(mut function: Function) -> Vec<LoopSummary> {
    let cfg_info = cfg::normalise_cfg(&mut function.blocks);
    let loops = Loops::compute(&cfg_info, function.blocks.len());
    let mut summary = std::collections::BTreeMap::<_, LoopSummary>::new();
    for (id, block) in function.blocks.iter_enumerated() {
        let Some(header) = loops.innermost_loop(id) else { continue };
        let summary = summary.entry(header).or_default();
        summary.ops.extend(block.insts.iter().map(|inst| inst.op));
        // A cast has no run-time cost of its own.
        let computed =
            block.insts.iter().filter(|inst| inst.op != Op::Cast).filter_map(|inst| inst.dst);
        summary.tagged_value_count += computed
            .chain(block.params.iter().copied())
            .filter(|&value| function.repr(value) == Repr::Dyn)
            .count();
        summary.check_count +=
            block.insts.iter().filter(|inst| inst.on_error != OnError::Never).count();
        summary.switch_count += usize::from(matches!(block.term, Term::Switch { .. }));
    }
    summary.into_values().collect()
}

fn summarise_last_loop(declarations: &str, body: &str) -> LoopSummary {
    summarise_program_loops(Target::Vm, declarations, body).pop().expect("the program has a loop")
}

#[test]
fn loop_carried_object_is_allocated_once_after_loop() {
    let vector = "box V { x  birth(x) { me.x = x }  plus(o) { return new V(me.x + o.x) } }";
    let body = "local sum = new V(0)\n loop i in 0..n { if i & 1 { sum = sum.plus(new V(i)) } }\n print([sum])";
    let summary = summarise_last_loop(vector, body);
    assert!(
        !summary.has_allocation() && !summary.has_refcount_op() && !summary.has_call(),
        "{summary:?}"
    );
}

#[test]
fn inlined_results_and_pairs_are_scalar_replaced() {
    let functions = "
        function half(x) { if x & 1 { return Result::Err(\"odd\") }  return Result::Ok(x >> 1) }
        function split(x) { return [x / 10, x % 10] }";
    let body = "local sum = 0
        loop i in 0..n { local pair = split(i)  sum += pair[0] + match half(pair[1]) { Ok(h) => h, Err(e) => 0 } }
        print(sum)";
    let summary = summarise_last_loop(functions, body);
    assert!(!summary.has_allocation() && summary.tagged_value_count == 0, "{summary:?}");
}

#[test]
fn polymorphic_class_is_specialised_per_allocation_site() {
    let cell =
        "box Cell { held  birth(x) { me.held = x }  put(x) { me.held = x } }\nglobal kept = null";
    let body = "local numbers = new Cell(1), words = new Cell(\"\" + n)
        kept = numbers  print(words)
        loop i in 0..n { numbers.put(numbers.held * 3 + words.held.length()) }
        print(numbers.held)";
    assert_eq!(summarise_last_loop(cell, body).tagged_value_count, 0);
}

#[test]
fn read_only_loop_has_no_refcount_ops() {
    let node = "box Node { next  birth(next) { me.next = next } }";
    let body = "local list = null
        loop i in 0..n { list = new Node(list) }
        local count = 0, at = list
        loop at != null { count += 1  at = at.next }
        print([count, list])";
    assert!(!summarise_last_loop(node, body).has_refcount_op());
}

#[test]
fn array_store_does_not_retain_elements_of_unaliased_array() {
    let body = "local rows = [[n]], names = [\"a\"]
        loop i in 0..n { local row = rows[i]  names[i] = args[i]  print(row.length()) }
        print(names)";
    let retains = summarise_last_loop("", body).ops.iter().filter(|op| **op == Op::Retain).count();
    assert_eq!(retains, 1);
}

#[test]
fn scanning_string_field_allocates_no_substrings() {
    let scanner = "box Scanner { text  at  birth(text) { me.text = text  me.at = 0 }
        peek() { return me.text.substring(me.at, me.at + 1) } }";
    let body = "local s = new Scanner(\"\" + n)
        loop \"0123456789\".contains(s.peek()) && s.text.substring(s.at, s.at + 2) != \"00\" { s.at += 1 }
        print(s.at)";
    let summary = summarise_last_loop(scanner, body);
    assert!(
        !summary.has_refcount_op()
            && !summary.contains_op(|op| *op == Op::Runtime(Builtin::StrSubstring)),
        "{summary:?}"
    );
}

#[test]
fn float_accumulator_initialised_to_integer_is_unboxed() {
    let summary =
        summarise_last_loop("", "local sum = 0\n loop i in 0..n { sum += i * 0.5 }\n print(sum)");
    assert_eq!(summary.tagged_value_count, 0);
}

#[test]
fn comparisons_with_static_and_global_constants_become_switch() {
    let codes = "static box Code { A = 1  B = 2  C = 1 << 4 }\nglobal D = -4";
    let body = "loop i in 0..n {
        if i == Code.A { print(1) } else if i == Code.B { print(2) }
        else if i == Code.C { print(3) } else if i == D { print(4) } }";
    let summary = summarise_last_loop(codes, body);
    assert!(
        summary.switch_count == 1 && !summary.contains_op(|op| matches!(op, Op::Load(_))),
        "{summary:?}"
    );
}

#[test]
fn loop_invariant_load_is_hoisted() {
    let body = "local rows = [[1], [n]], sum = 0\n loop i in 0..n { sum += rows[n][i] }\n print([sum, rows])";
    assert_eq!(summarise_last_loop("", body).check_count, 1);
}

#[test]
fn counted_loop_has_unchecked_native_version() {
    let body = "local a = [n, 2, 3], b = [4, 5, 6]
        loop i in 1..n { a[i] = a[i - 1] + b[i] }
        print([a, b])";
    let versions = summarise_program_loops(Target::Native, "", body);
    assert_eq!(versions.len(), 2);
    assert_eq!(
        versions.iter().filter(|version| version.check_count == 0).count(),
        1,
        "{versions:?}"
    );
}

#[test]
fn map_has_get_and_set_share_one_lookup() {
    let body = "local counts = %{}
        loop i in 0..n { if counts.has(i) { counts.set(i, counts.get(i) + 1) } else { counts.set(i, 1) } }";
    let summary = summarise_last_loop("", body);
    let searches = summary
        .ops
        .iter()
        .filter(|op| matches!(op, Op::Runtime(Builtin::MapFindInt | Builtin::MapSet)));
    assert_eq!(searches.count(), 1, "{summary:?}");
}
