//! The JIT as a user sees it: what it compiles, and what happens when it cannot.

use crate::toolchain::Sandbox;

trials![
    short_script_compiles_nothing,
    hot_loop_is_compiled_and_cold_code_is_not,
    vm_backend_compiles_nothing,
    code_is_never_writable_and_executable,
    interpreter_runs_when_executable_memory_is_denied,
    large_function_is_not_compiled_under_a_memory_limit,
    perf_map_names_functions,
    invalid_tier_up_mode_is_rejected,
    generated_programs_match_across_tiers,
];

/// `cold` has a handler, so it is not inlined.
const HOT_LOOP: &str = "
function cold(n) { try { print(n) } catch { } }
function spin(limit) {
  local total = 0
  loop i in 0..limit {
    total = (total * 31 + i) % 1000003
    if i == 5 { cold(total) }
  }
  return total
}
print(spin(env.args()[0].toInteger()) >= 0)
";
const HOT_LOOP_OUTPUT: &str = "986115\ntrue\n";
/// With one core the interpreter waits for the compiler, so the result does not depend on timing.
const ON_ONE_CORE: &str = "taskset -c $(taskset -cp $$ | sed 's/.*[ ,-]//')";

fn create_sandbox() -> Sandbox {
    Sandbox::with_files(&[("app.nyash", HOT_LOOP)])
}

fn short_script_compiles_nothing() {
    let output =
        create_sandbox().run_shell(&format!("{ON_ONE_CORE} ny run --timings app.nyash -- 1000"));
    output
        .assert_stdout(HOT_LOOP_OUTPUT)
        .assert_that(!output.stderr.contains("jit:"), "no compilation");
}

fn hot_loop_is_compiled_and_cold_code_is_not() {
    let output = create_sandbox()
        .run_shell(&format!("{ON_ONE_CORE} ny run --timings app.nyash -- 50000000"));
    output
        .assert_stdout(HOT_LOOP_OUTPUT)
        .assert_stderr_contains("jit: compiled")
        .assert_stderr_contains("(from loop b");
    output.assert_that(!output.stderr.contains("cold"), "`cold` to stay in the interpreter");
}

fn vm_backend_compiles_nothing() {
    let output = create_sandbox()
        .run_shell("NYASH_TIER_UP=eager ny run --backend vm --timings app.nyash -- 10");
    output
        .assert_stdout(HOT_LOOP_OUTPUT)
        .assert_that(!output.stderr.contains("jit:"), "no compilation");
}

/// Runs the hot loop under a seccomp filter that fails every `mmap` and `mprotect` whose protection
/// includes all of `denied_bits`, except for the file mappings of the dynamic loader.
fn run_with_denied_protection(denied_bits: &str) -> crate::toolchain::CommandOutput {
    let sandbox = create_sandbox();
    sandbox.write_file("deny.c", include_str!("deny_protection.c"));
    sandbox.run_shell(&format!(
        "cc -DDENIED='({denied_bits})' deny.c -o deny && NYASH_TIER_UP=eager ./deny ny run --timings app.nyash -- 100"
    ))
}

fn code_is_never_writable_and_executable() {
    run_with_denied_protection("PROT_WRITE|PROT_EXEC")
        .assert_stdout(HOT_LOOP_OUTPUT)
        .assert_stderr_contains("jit: compiled");
}

fn interpreter_runs_when_executable_memory_is_denied() {
    run_with_denied_protection("PROT_EXEC")
        .assert_status(0)
        .assert_stdout(HOT_LOOP_OUTPUT)
        .assert_stderr_contains("stays in the interpreter: cannot map executable memory");
}

fn large_function_is_not_compiled_under_a_memory_limit() {
    let arms: String = (0..400)
        .map(|index| format!("if x == {index} {{ a[0] = a[x] + a[1]; a.push(x) }}\n"))
        .collect();
    let source = format!(
        "function f(a, x) {{\n{arms}return a[0] }}\nloop i in 0..2 {{ print(f([1, 2.5], i)) }}"
    );
    Sandbox::with_files(&[("app.nyash", &source)])
        .run_shell("ulimit -d 60000; NYASH_TIER_UP=eager ny run --timings app.nyash")
        .assert_stdout("3.5\n5\n")
        .assert_stderr_contains("could exceed the memory limit");
}

fn perf_map_names_functions() {
    let line = "NYASH_PERF_MAP=1 NYASH_TIER_UP=eager ny app.nyash 10 & wait; cat /tmp/perf-$!.map; rm /tmp/perf-$!.map";
    let output = create_sandbox().run_shell(line);
    output
        .assert_status(0)
        .assert_that(output.stdout.contains(" nyash.cold\n"), "a symbol for `cold`");
}

fn invalid_tier_up_mode_is_rejected() {
    create_sandbox()
        .run_shell("NYASH_TIER_UP=soon ny app.nyash 1")
        .assert_status(2)
        .assert_stderr_contains("NYASH_TIER_UP");
}

fn generated_programs_match_across_tiers() {
    Sandbox::new()
        .run_shell(
            "mir-parity --lhs vm:O0 --rhs jit --generate 30 --seed 2000 --no-shrink --show-diff",
        )
        .assert_status(0);
}
