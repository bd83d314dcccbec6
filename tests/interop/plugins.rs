//! Plugins on both back ends, loaded and linked.

use crate::expectation::Expectation;
use crate::toolchain::{Sandbox, workspace_root};

/// Runs a program that loads its plugins, on each engine.
fn check_loaded(sandbox: &Sandbox, program: &str) {
    let expected = Expectation::parse(&sandbox.read_text(program));
    for options in ["-O0", "-O2", "-O0 --backend llvm", "-O2 --backend llvm"] {
        let output = sandbox.run_shell(&format!("NYASH_LEAK_CHECK=1 ny run {options} {program}"));
        expected.assert_matches(output.assert_stderr_contains("live objects: 0\n"));
    }
}

/// Runs `program` as a static executable from each linker, after deleting every shared library.
fn check_linked(sandbox: &Sandbox, program: &str, archive: &str) {
    let build = format!("rm -f *.so; ny build {program} --static --link-plugin {archive} -o app");
    let expected = Expectation::parse(&sandbox.read_text(program));
    let cc = sandbox.run_shell("command -v cc").stdout;
    for linker in ["bfd", "gold"] {
        // Recent releases of binutils omit gold.
        if linker == "gold" && sandbox.run_shell("command -v ld.gold").status != Some(0) {
            continue;
        }
        let script = format!("#!/bin/sh\nexec {} -fuse-ld={linker} \"$@\"\n", cc.trim_end());
        sandbox.write_script("linker/cc", &script);
        let line = format!("PATH=$PWD/linker:$PATH; {build}");
        sandbox.run_shell(&line).assert_status(0).assert_stderr_empty();
        expected.assert_matches(&sandbox.run_shell("env -i ./app"));
    }
}

/// Builds `NAME.c` as `libNAME.so` and `libNAME.a`.
fn build_c_plugin(directories: &[&str], name: &str) -> Sandbox {
    let sandbox = Sandbox::from_directories(directories);
    let build = format!(
        "cc -Wall -Werror -O2 -fPIC -c {name}.c && cc -shared {name}.o -o lib{name}.so \
         && ar rcs lib{name}.a {name}.o"
    );
    sandbox.run_shell(&build).assert_status(0);
    sandbox
}

fn build_probe_plugin() -> Sandbox {
    build_c_plugin(&["tests/plugins"], "probe")
}

#[test]
fn values_and_errors_cross_the_plugin_abi() {
    let sandbox = build_probe_plugin();
    check_loaded(&sandbox, "calls.nyash");
    check_linked(&sandbox, "calls.nyash", "libprobe.a");
}

#[test]
fn each_instance_gets_one_fini() {
    let sandbox = build_probe_plugin();
    check_loaded(&sandbox, "lifetimes.nyash");
    check_linked(&sandbox, "lifetimes.nyash", "libprobe.a");
}

#[test]
fn handle_may_reference_uninstantiated_box() {
    let sandbox = build_probe_plugin();
    let source = "print(new ProbeBox().spawn(21).type_name()) // expect: NumberedBox\n\
                  // expect: 1 init, 0 live, 0 stray\n";
    sandbox.write_file("main.nyash", source);
    check_loaded(&sandbox, "main.nyash");
    check_linked(&sandbox, "main.nyash", "libprobe.a");
}

#[test]
fn uncaught_error_finalizes_each_instance() {
    let sandbox = build_probe_plugin();
    sandbox.write_file("main.nyash", "local probe = new ProbeBox()\nprobe.fail(-5)\n");
    for backend in ["vm", "llvm"] {
        let output = sandbox.run_shell(&format!("ny run --backend {backend} main.nyash"));
        output.assert_status(70).assert_stdout("1 init, 0 live, 0 stray\n");
        output
            .assert_stderr_contains("plugin libprobe.so: ProbeBox.fail: plugin failure")
            .assert_stderr_contains("main.nyash:2:");
    }
}

#[test]
fn load_failure_reports_its_cause() {
    let sandbox = build_probe_plugin();
    sandbox.run_shell("cc -DBROKEN_BOXES -fPIC -shared probe.c -o libprobe.so").assert_status(0);
    check_loaded(&sandbox, "loading.nyash");
    sandbox.write_file("main.nyash", "new ProbeBox()\n");
    sandbox
        .run_shell("ny build main.nyash --static -o app && ./app")
        .assert_status(70)
        .assert_stderr_contains("--link-plugin");
    sandbox
        .run_shell("echo text > libprobe.so; ny run main.nyash")
        .assert_status(70)
        .assert_stderr_contains("cannot load");
}

#[test]
fn library_is_found_in_documented_locations() {
    let sandbox = build_probe_plugin();
    sandbox.write_file("main.nyash", "print(new ProbeBox().echo(7))\n");
    sandbox.run_shell("mkdir bin lib && ny build main.nyash -o bin/app").assert_status(0);
    for line in [
        "cd lib && ../bin/app",
        "cd lib && ny run ../main.nyash",
        "mv libprobe.so lib && NYASH_PLUGIN_PATHS=absent:lib bin/app",
        "printf '[plugin_paths]\\nsearch_paths = [\"lib\"]' >> nyash.toml && ny run main.nyash",
        "mv lib/libprobe.so bin && bin/app",
    ] {
        sandbox.run_shell(line).assert_status(0).assert_stdout_contains("7\n");
    }
}

#[test]
fn each_back_end_searches_beside_ny() {
    let sandbox = build_probe_plugin();
    sandbox.write_file("main.nyash", "print(new ProbeBox().echo(7))\n");
    sandbox.install_tools(&["ny", "mir-llvm"]);
    sandbox.run_shell("mv libprobe.so bin").assert_status(0);
    for backend in ["vm", "llvm"] {
        let line = format!("bin/ny run --backend {backend} main.nyash");
        sandbox.run_shell(&line).assert_status(0).assert_stdout_contains("7\n");
    }
}

#[test]
fn version_in_a_library_name_is_not_an_extension() {
    let sandbox = build_probe_plugin();
    sandbox.write_file("main.nyash", "print(new ProbeBox().echo(7))\n");
    for (configured, actual) in [
        ("libx.so.1", "libx.so.1"),
        ("libx.so.1.20.3", "libx.so.1.20.3"),
        ("libx-1.2", "libx-1.2.so"),
        ("libx-1.3.dylib", "libx-1.3.so"),
        ("libx2", "libx2.so"),
    ] {
        let manifest = format!("[libraries.\"{configured}\"]\nboxes = [\"ProbeBox\"]\n");
        sandbox.write_file("nyash.toml", manifest);
        sandbox
            .run_shell(&format!("cp libprobe.so {actual} && ny run main.nyash"))
            .assert_status(0)
            .assert_stdout_contains("7\n");
    }
}

#[test]
fn plugin_shares_the_environment() {
    let sandbox = build_probe_plugin();
    let source = r#"env.set("PROBE_VARIABLE", "before loading")
        local probe = new ProbeBox()
        print(probe.swap()) // expect: before loading
        print(env.get("PROBE_VARIABLE")) // expect: from plugin
        loop i in 0..100000 { env.set("PROBE_VARIABLE", "x".repeat(1000) + i) }
        print(probe.swap().substring(1000)) // expect: 99999
        local peak = env.file.read("/proc/self/status").split("VmHWM:")[1].split("kB")[0]
        print(peak.toInteger() < 50000) // expect: true
        // expect: 1 init, 0 live, 0 stray
    "#;
    sandbox.write_file("main.nyash", source);
    check_loaded(&sandbox, "main.nyash");
    check_linked(&sandbox, "main.nyash", "libprobe.a");
}

#[test]
fn flags_decide_which_names_are_plugin_boxes() {
    let sandbox = build_probe_plugin();
    sandbox.write_file("probe.nyash", "new ProbeBox()\n");
    sandbox.write_file("path.nyash", "print(new PathBox().count(1, 2))\n");
    sandbox
        .run_shell("ny run --no-plugins probe.nyash")
        .assert_status(70)
        .assert_stderr_contains("unknown box `ProbeBox`");
    sandbox.run_shell("ny run path.nyash").assert_status(70).assert_stderr_contains("NameError");
    for backend in ["vm", "llvm"] {
        let line = format!("ny run --backend {backend} --prefer-plugins path.nyash");
        sandbox.run_shell(&line).assert_status(0).assert_stdout_contains("2\n");
    }
}

#[test]
fn hakorune_json_loads_listed_plugins() {
    let sandbox = build_probe_plugin();
    sandbox.write_file(
        "x.json",
        r#"{"plugin_boxes": [{"name": "ProbeBox", "library": "libprobe.so", "paths": ["libprobe.so"]}],
        "functions": [{"name": "main", "blocks": [{"id": 0, "instructions": [
            {"op": "newbox", "dst": 1, "type": "ProbeBox", "args": []},
            {"op": "boxcall", "dst": null, "box": 1, "method": "birth", "args": []},
            {"op": "boxcall", "dst": 2, "box": 1, "method": "count", "args": [1, 1]},
            {"op": "ret", "value": 2}]}]}]}"#,
    );
    for backend in ["vm", "llvm"] {
        sandbox.run_shell(&format!("ny run --backend {backend} x.json")).assert_status(2);
    }
}

#[test]
fn compiling_never_loads_a_library() {
    let sandbox = Sandbox::from_directories(&["tests/plugins"]);
    sandbox.write_file("main.nyash", "new ProbeBox()\n");
    sandbox.write_file(
        "trap.c",
        "void _exit(int);\n__attribute__((constructor)) void f(void) { _exit(9); }",
    );
    sandbox
        .run_shell("cc -shared -fPIC trap.c -o libprobe.so && ny run main.nyash")
        .assert_status(9);
    let compile = "ny check main.nyash && nyfront main.nyash --emit-mir-json x.json \
                   && ny build main.nyash -o app";
    sandbox.run_shell(compile).assert_status(0);
}

#[test]
fn c_sample_works_as_documented() {
    let sandbox = Sandbox::new();
    sandbox.run_shell("mkdir nyrt").assert_status(0);
    let directories =
        ["nyrt/plugins", "nyrt/include"].map(|directory| workspace_root().join(directory));
    sandbox.create_command("cp").arg("-R").args(directories).arg("nyrt").assert().success();
    let examples = crate::read_code_blocks("docs/plugins.md", "sh");
    let commands = examples.iter().find(|example| example.contains("tally.c")).unwrap();
    let expected = Expectation::parse(&sandbox.read_text("nyrt/plugins/tally/main.nyash"));
    let output = sandbox.run_shell(&format!("set -e\n{commands}./tally"));
    output.assert_status(0).assert_stdout(&expected.stdout.repeat(2));
}

#[test]
fn link_arg_supplies_the_library_of_a_static_plugin() {
    let sandbox = build_probe_plugin();
    sandbox.write_file("main.nyash", "print(new ProbeBox().echo(7))\n");
    sandbox.write_file("dependency.c", "int get_seed(void) { return 1; }\n");
    let build_archives = "echo 'int get_seed(void); int (*const seed)(void) = get_seed; \
        __attribute__((constructor)) static void start(void) { seed(); }' >> probe.c \
        && cc -fPIC -c probe.c dependency.c && ar rcs libprobe.a probe.o \
        && ar rcs libdependency.a dependency.o && rm libprobe.so";
    sandbox.run_shell(build_archives).assert_status(0);
    let build = "ny build main.nyash --link-plugin libprobe.a -o app";
    sandbox.run_shell(build).assert_status(70).assert_stderr_contains("get_seed");
    let line = format!("{build} --link-arg -L. --link-arg=-ldependency && ./app");
    sandbox.run_shell(&line).assert_status(0).assert_stdout_contains("7\n");
}

#[test]
fn the_rust_sample_loads_and_links() {
    let sandbox = Sandbox::from_directories(&["apps/tests/ny-plugin-ret-llvm-smoke"]);
    let built = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("counter");
    let mut cargo = sandbox.create_command(env!("CARGO"));
    cargo.args(["build", "-p", "nyash-counter-plugin", "--target-dir"]).arg(&built);
    cargo.current_dir(workspace_root()).assert().success();
    let libraries =
        ["so", "a"].map(|kind| built.join(format!("debug/libnyash_counter_plugin.{kind}")));
    sandbox.create_command("cp").args(libraries).arg(".").assert().success();
    sandbox.write_file(
        "nyash.toml",
        sandbox.read_text("nyash.toml").replace("../../../target/debug/", ""),
    );
    check_loaded(&sandbox, "main.nyash");
    check_linked(&sandbox, "main.nyash", "libnyash_counter_plugin.a");
}
