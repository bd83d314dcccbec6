//! Objects, executables and linked plugins.

use crate::{HELLO_SOURCE, TestProject, get_stdout};
use std::fmt::Write;

fn read_needed_libraries(project: &TestProject) -> Vec<String> {
    let dynamic =
        get_stdout(&project.create_command("readelf").args(["-d", "app"]).assert().success());
    let needed = dynamic.lines().filter(|line| line.contains("(NEEDED)"));
    needed.map(|line| line.split(['[', ']']).nth(1).unwrap().to_owned()).collect()
}

fn link_with_cc(project: &TestProject) {
    let runtime =
        get_stdout(&project.create_mir_llvm_command().arg("--print-runtime").assert().success());
    project
        .create_command("cc")
        .args(["app.o", runtime.trim_end(), "-lm", "-o", "app"])
        .assert()
        .success()
        .stderr("");
}

#[test]
fn object_file_links_with_cc() {
    let project = TestProject::new(HELLO_SOURCE);
    project.create_compile_command("app.o", &[]).assert().success();
    link_with_cc(&project);
    project.run_executable(&[]).success().stdout("hello\n");
}

#[test]
fn hello_world_is_small_and_needs_only_libc() {
    let project = TestProject::new(HELLO_SOURCE);
    project.build_executable(&[]);
    assert!(project.read_file("app").len() < 600_000);
    for library in read_needed_libraries(&project) {
        let of_libc = ["libc.", "libm.", "libdl.", "libpthread.", "ld-linux"];
        assert!(of_libc.iter().any(|name| library.starts_with(name)), "{library}");
    }
}

#[test]
fn multi_unit_object_is_independent_of_core_count() {
    const FUNCTION_COUNT: i64 = 30;
    const STATEMENT_COUNT: i64 = 100;
    let mut source = String::new();
    for function in 0..FUNCTION_COUNT {
        writeln!(source, "function f{function}(x, depth) {{").unwrap();
        for step in 0..STATEMENT_COUNT {
            writeln!(source, "x = (x * 31 + {}) % 1000003", function + step).unwrap();
        }
        writeln!(source, "if depth == 0 {{ return \"sum \" + x }}").unwrap();
        writeln!(source, "return f{}(x, depth - 1)\n}}", (function + 1) % FUNCTION_COUNT).unwrap();
    }
    source += "function main(args) { print(f0(args.length(), 59)) }\n";
    let steps = (0..60)
        .flat_map(|depth| (0..STATEMENT_COUNT).map(move |step| depth % FUNCTION_COUNT + step));
    let sum = steps.fold(0, |x, step| (x * 31 + step) % 1_000_003);

    let project = TestProject::new(&source);
    project.create_compile_command("app.o", &[]).assert().success();
    let first_core = std::fs::read_to_string("/proc/self/status").unwrap();
    let first_core = first_core
        .split("Cpus_allowed_list:")
        .nth(1)
        .unwrap()
        .trim()
        .split(['-', ',', '\n'])
        .next()
        .unwrap();
    let on_one_core =
        ["-c", first_core, env!("CARGO_BIN_EXE_mir-llvm"), "--in", "app.json", "--out", "again.o"];
    project.create_command("taskset").args(on_one_core).assert().success();
    assert!(project.read_file("app.o") == project.read_file("again.o"));
    let symbols =
        get_stdout(&project.create_command("readelf").args(["-sW", "app.o"]).assert().success());
    assert!(symbols.matches(" FILE ").count() > 1, "the program is too small to be split");
    link_with_cc(&project);
    project.run_executable(&[]).success().stdout(format!("sum {sum}\n"));
}

/// A plugin box whose methods all return the number that `nyash_plugin_init` stored. Two copies of
/// it define the same global symbols.
const PLUGIN_SOURCE: &str = r#"
#include <stdint.h>
#include <string.h>
uint8_t stored;
int32_t nyash_plugin_init(void) { stored += NUMBER; return 0; }
uint32_t resolve(const char *method) { return 1; }
int32_t invoke(uint32_t instance, uint32_t method, const uint8_t *args, size_t args_len,
                      uint8_t *out, size_t *out_len) {
  const uint8_t reply[] = {1, 0, 1, 0, 2, 0, 4, 0, stored, 0, 0, 0};
  *out_len = method == 0 ? 4 : sizeof reply;
  memcpy(out, reply, *out_len);
  return 0;
}
const struct { uint32_t tag; uint16_t version, size; const void *name, *resolve, *invoke; uint64_t flags; }
  nyash_typebox_NAME = {0x54594258, 1, 40, "NAME", resolve, invoke, 0};
"#;

#[test]
fn static_executable_links_multiple_plugins_without_shared_libraries() {
    let plugin = |name, number| PLUGIN_SOURCE.replace("NAME", name).replace("NUMBER", number);
    let manifest = "[libraries.\"libone.so\"]\nboxes = [\"OneBox\"]\npath = \"libone.so\"\n\
                    [libraries.\"libtwo.so\"]\nboxes = [\"TwoBox\"]\npath = \"libtwo.so\"\n";
    let project = TestProject::with_files(
        "print(new OneBox().get() + \" and \" + new TwoBox().get())\n",
        &[
            ("nyash.toml", manifest),
            ("one.c", &plugin("OneBox", "1")),
            ("two.c", &plugin("TwoBox", "2")),
        ],
    );
    project.create_command("cc").args(["-c", "one.c", "two.c"]).assert().success();
    for name in ["one", "two"] {
        project
            .create_command("ar")
            .args(["rcs", &format!("lib{name}.a"), &format!("{name}.o")])
            .assert()
            .success();
    }
    project.build_executable(&[
        "--static",
        "--link-plugin",
        "libone.a",
        "--link-plugin",
        "libtwo.a",
    ]);
    project.run_executable(&[]).success().stdout("1 and 2\n");
    assert_eq!(read_needed_libraries(&project), [""; 0]);
}
