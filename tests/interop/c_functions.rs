//! C functions of a library that the test builds, loaded and linked.

use crate::expectation::Expectation;
use crate::toolchain::Sandbox;

/// Builds `convention.c` as a shared library and an archive in the directory `lib`.
fn build_convention_library() -> (Sandbox, Expectation) {
    let sandbox = Sandbox::from_directories(&["tests/c-functions"]);
    let build = "cc -Wall -Werror -O2 -fPIC -c convention.c && mkdir lib \
                 && cc -shared convention.o -o lib/libconvention.so \
                 && ar rcs lib/libconvention.a convention.o";
    sandbox.run_shell(build).assert_status(0);
    let expected = Expectation::parse(&sandbox.read_text("convention.nyash"));
    (sandbox, expected)
}

#[test]
fn each_back_end_follows_the_c_calling_convention() {
    let (sandbox, expected) = build_convention_library();
    for backend in ["vm", "jit", "llvm"] {
        for level in ["-O0", "-O2"] {
            let line = format!(
                "LD_LIBRARY_PATH=lib NYASH_TIER_UP=eager ny run {level} --backend {backend} convention.nyash"
            );
            expected.assert_matches(&sandbox.run_shell(&line));
        }
    }
}

#[test]
fn link_arg_sets_the_library_search_path() {
    let (sandbox, expected) = build_convention_library();
    let line = "ny build convention.nyash --link-arg -Wl,-rpath,$PWD/lib -o app && ./app";
    expected.assert_matches(&sandbox.run_shell(line));
}

#[test]
fn static_executable_links_its_c_functions() {
    let (sandbox, expected) = build_convention_library();
    let build = "ny build convention.nyash --static -o app";
    sandbox.run_shell(build).assert_status(70).assert_stderr_contains("format_arguments");
    let line = format!("{build} --link-arg -Llib --link-arg -lconvention && rm -r lib && ./app");
    expected.assert_matches(&sandbox.run_shell(&line));
}

#[test]
fn compiling_never_loads_a_c_library() {
    let trap = "void _exit(int);\n__attribute__((constructor)) void trap(void) { _exit(9); }";
    let source = "extern \"./libtrap.so\" { function trap() }\ntrap()\n";
    let sandbox = Sandbox::with_files(&[("trap.c", trap), ("main.nyash", source)]);
    let compile = "cc -shared -fPIC trap.c -o libtrap.so && ny check main.nyash \
                   && ny build main.nyash -o app";
    sandbox.run_shell(compile).assert_status(0);
    sandbox.run_shell("./app").assert_status(9);
}

#[test]
fn failed_write_after_a_c_call_is_reported() {
    let source = "extern \"libc.so.6\" { function getpid(): i32 }\nprint(getpid())\n";
    Sandbox::with_files(&[("main.nyash", source)])
        .run_shell("ny run main.nyash > /dev/full")
        .assert_status(70)
        .assert_stderr_contains("cannot write to standard output");
}
