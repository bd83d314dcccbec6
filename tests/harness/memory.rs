//! Peak memory. Each program runs separately, so that no unrelated cycle enables the collector.

use crate::toolchain::Sandbox;

trials![
    cycles_through_builtin_results_are_collected,
    cycles_of_few_large_objects_are_collected,
    freed_memory_is_reused_across_size_classes,
    queues_and_substrings_use_bounded_memory,
    substrings_do_not_retain_parent_buffer,
    garbage_cycles_do_not_exhaust_file_descriptors,
    replaced_environment_values_are_freed,
];

/// Runs `source` on both back ends, and asserts that its peak memory is below `megabytes`.
fn assert_peak_memory_below(megabytes: usize, source: &str) {
    let source = format!(
        "{source}\n\
         local status = env.file.read(\"/proc/self/status\")\n\
         local peak = status.split(\"VmHWM:\")[1].split(\"kB\")[0].toInteger() / 1000\n\
         print(peak < {megabytes} ? \"small\" : peak)\n"
    );
    let sandbox = Sandbox::with_files(&[("app.nyash", &source)]);
    for runner in ["ny run app.nyash", "ny build app.nyash && ./app"] {
        sandbox.run_shell(runner).assert_status(0).assert_stdout("small\n");
    }
}

fn cycles_through_builtin_results_are_collected() {
    for body in [
        "local a = JSONBox.decode(\"[1]\"); a.push(a); a.push(load)",
        "local m = JSONBox.decode(\"[{}]\"); m[0].set(\"up\", [m, load])",
        "local j = new JSONBox(); j.set(\"self\", j); j.set(\"load\", load)",
        "local j = new JSONBox(\"{\\\"a\\\":[]}\"); j.get(\"a\").push([j, load])",
        "local a = load.split(\",\"); a.push(a)",
        "local m = {load: load}; local v = m.values(); m.set(\"v\", v); v.push(m)",
        "local a = [load, 1].slice(0, 2); a.push(new FutureBox(a))",
    ] {
        assert_peak_memory_below(
            50,
            &format!("loop i in 0..2000 {{ local load = \"x\".repeat(50000) + i; {body} }}"),
        );
    }
}

fn replaced_environment_values_are_freed() {
    assert_peak_memory_below(50, "loop i in 0..100000 { env.set(\"X\", \"x\".repeat(1000) + i) }");
}

fn cycles_of_few_large_objects_are_collected() {
    for load in
        ["\"x\".repeat(2000000 + i)", "numbers.slice(0, -1)", "bytes.slice(0, bytes.length())"]
    {
        let source = format!(
            "box Ring {{ next: Any\nload: Any }}\n\
             local numbers = [], bytes = new BufferBox()\n\
             loop i in 0..250000 {{ numbers.push(i); bytes.writeU64(i) }}\n\
             loop i in 0..100 {{ local ring = new Ring(); ring.next = ring; ring.load = {load} }}"
        );
        assert_peak_memory_below(60, &source);
    }
    let patterns =
        r#"loop i in 0..40 { local ring = [new RegexBox(r"\w{100}" + i)]; ring.push(ring) }"#;
    assert_peak_memory_below(100, patterns);
}

fn freed_memory_is_reused_across_size_classes() {
    // Each phase holds 40 to 60 MB.
    let source = "function phase(size) {\n\
                  local all = [], text = \"x\".repeat(size)\n\
                  loop i in 0..40000000 / (size + 50) { all.push(text + i) }\n\
                  return all.length() }\n\
                  loop size in [100, 200, 3000, 300, 1000000, 400] { assert(phase(size)) }";
    assert_peak_memory_below(120, source);
}

fn queues_and_substrings_use_bounded_memory() {
    let source = "local queue = [], rests = []\n\
                  loop i in 0..100 { queue.push(i) }\n\
                  loop i in 0..8000000 { queue.push(queue.remove(0)) }\n\
                  loop i in 0..100 {\n\
                  local rest = \"x\".repeat(1000000 + i)\n\
                  loop(rest.length() > 2000) { rest = rest.substring(1000) }\n\
                  rests.push([rest, \"y\".repeat(1000000 + i).replace(\"yyyyyyyyyy\", \"\")]) }\n\
                  assert(rests.length() == queue.length())";
    assert_peak_memory_below(50, source);
}

fn substrings_do_not_retain_parent_buffer() {
    let source = r#"local parts = []
        loop i in 0..80 {
          local word = "w".repeat(600) + i, filler = " ".repeat(1000000)
          parts.push((word + filler).trim())
          parts.push((word + "," + filler).split(",")[0])
          parts.push(new RegexBox(r"\w+").find(word + filler))
          parts.push(JSONBox.decode("[\"" + word + "\"" + filler + "]")[0])
        }
        assert(parts.length() == 320)"#;
    assert_peak_memory_below(50, source);
}

fn garbage_cycles_do_not_exhaust_file_descriptors() {
    let source = "loop i in 0..1000 {\n\
                  local ring = [new FileBox()]\n\
                  ring.push(ring)\n\
                  assert(ring[0].open(\"app.nyash\"))\n\
                  assert(i % 100 < 50 ? env.file.read(\"app.nyash\") : ring[0].list(\".\")) }";
    let sandbox = Sandbox::with_files(&[("app.nyash", source)]);
    sandbox
        .run_shell("ny build app.nyash && ulimit -n 20 && ./app && ny run app.nyash")
        .assert_status(0);
}
