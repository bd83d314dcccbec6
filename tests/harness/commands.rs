//! The commands and options of `ny`, and the conventions that all the tools share.

use crate::toolchain::Sandbox;

trials![
    every_tool_has_a_version_and_examples,
    invalid_usage_exits_2,
    a_file_runs_as_a_script,
    run_takes_source_mir_or_standard_input,
    build_produces_standalone_executable,
    an_object_links_with_the_printed_runtime,
    builds_are_reproducible,
    build_never_overwrites_the_source,
    timings_list_each_stage,
    dumps_show_the_source,
    remarks_report_dynamic_code_in_loops,
    check_warns_and_runs_nothing,
    check_reports_every_warning_kind_in_one_run,
    check_reports_no_false_positives,
    check_suggests_the_nearest_member,
    invalid_main_signature_warns,
    diagnostics_support_json_format,
    test_runs_each_test_in_isolation,
    test_that_exits_early_fails,
    test_fails_when_nothing_runs,
    fmt_rewrites_only_valid_unformatted_files,
    debug_information_references_source_file,
];

const ECHO: &str = "function main(args) {\n  print(args)\n  return 3\n}\n";
const UNKNOWN_METHOD_PROGRAM: &str =
    "print(\"ran\")\nfunction main() {\n  local n = 5\n  return n.shout()\n}\n";

fn every_tool_has_a_version_and_examples() {
    let sandbox = Sandbox::new();
    for tool in ["ny", "nyfront", "mir-opt", "mir-vm", "mir-llvm", "mir-parity"] {
        let version = format!("{tool} {}", env!("CARGO_PKG_VERSION"));
        sandbox
            .run_shell(&format!("{tool} --version"))
            .assert_status(0)
            .assert_stdout_contains(&version);
        sandbox
            .run_shell(&format!("{tool} --help"))
            .assert_status(0)
            .assert_stdout_contains("Examples:");
        sandbox.run_shell(&format!("{tool} --no-such-option")).assert_status(2).assert_stdout("");
    }
}

fn invalid_usage_exits_2() {
    let sandbox = Sandbox::with_files(&[("echo.nyash", ECHO)]);
    sandbox.run_shell("ny").assert_status(2).assert_stderr_contains("Usage");
    sandbox
        .run_shell("ny biuld echo.nyash")
        .assert_status(2)
        .assert_stderr_contains("did you mean `ny build`?");
    sandbox.run_shell("ny run -O1 echo.nyash").assert_status(2);
    sandbox
        .run_shell("ny run --static echo.nyash")
        .assert_status(2)
        .assert_stderr_contains("--backend llvm");
    sandbox.run_shell("ny build - < echo.nyash").assert_status(2).assert_stderr_contains("-o");
}

fn a_file_runs_as_a_script() {
    let sandbox = Sandbox::new();
    sandbox.write_script("echo", &format!("#!/usr/bin/env ny\n{ECHO}"));
    sandbox
        .run_shell("./echo --help -O0 'a b'")
        .assert_status(3)
        .assert_stdout("[--help, -O0, a b]\n");
    sandbox.run_shell("ny echo -- x").assert_status(3).assert_stdout("[x]\n");
    sandbox
        .run_shell("ny --backend llvm -O0 echo -- test")
        .assert_status(3)
        .assert_stdout("[test]\n");
}

fn run_takes_source_mir_or_standard_input() {
    let sandbox = Sandbox::with_files(&[("echo.nyash", ECHO)]);
    sandbox.run_shell("nyfront echo.nyash --emit-mir-json echo.json").assert_status(0);
    for options in ["", "-O0", "--backend llvm", "--backend llvm -O0"] {
        for input in ["echo.nyash", "echo.json", "- < echo.nyash"] {
            sandbox
                .run_shell(&format!("ny run {options} {input} -- -x 猫"))
                .assert_status(3)
                .assert_stdout("[-x, 猫]\n")
                .assert_stderr_empty();
        }
    }
}

fn build_produces_standalone_executable() {
    let sandbox = Sandbox::with_files(&[("src/echo.nyash", ECHO)]);
    sandbox
        .run_shell("ny build src/echo.nyash && env -i ./echo a")
        .assert_status(3)
        .assert_stdout("[a]\n")
        .assert_stderr_empty();
    sandbox
        .run_shell("ny build --cpu native src/echo.nyash -o=-x && ./-x")
        .assert_status(3)
        .assert_stdout("[]\n");
    sandbox
        .run_shell("ny build --static src/echo.nyash -o alone && env -i ./alone")
        .assert_status(3)
        .assert_stdout("[]\n");
    sandbox.run_shell("readelf --dynamic echo | grep -c NEEDED").assert_status(0);
    sandbox.run_shell("readelf --dynamic alone | grep -c NEEDED").assert_stdout("0\n");
}

fn an_object_links_with_the_printed_runtime() {
    let sandbox = Sandbox::with_files(&[("echo.nyash", ECHO)]);
    sandbox
        .run_shell("nyfront echo.nyash --emit-mir-json - | mir-llvm --in - --out x.o")
        .assert_status(0);
    sandbox
        .run_shell("cc x.o \"$(mir-llvm --print-runtime)\" -lm && ./a.out b")
        .assert_status(3)
        .assert_stdout("[b]\n");
}

fn builds_are_reproducible() {
    let sandbox = Sandbox::with_files(&[("big.nyash", &mir_parity::generate::generate_program(1))]);
    sandbox.run_shell("nyfront big.nyash --emit-mir-json x.json").assert_status(0);
    sandbox.run_shell("nyfront big.nyash --emit-mir-json - | cmp - x.json").assert_status(0);
    sandbox
        .run_shell(
            "mir-llvm --in x.json --out a.o && mir-llvm --in x.json --out b.o && cmp a.o b.o",
        )
        .assert_status(0);
}

fn build_never_overwrites_the_source() {
    let sandbox = Sandbox::with_files(&[("tool", "using \"part.nyash\"\n"), ("part.nyash", ECHO)]);
    sandbox
        .run_shell("ny build tool")
        .assert_status(2)
        .assert_stderr_contains("would overwrite an input file");
    sandbox
        .run_shell("ny build tool -o ./part.nyash")
        .assert_status(2)
        .assert_stderr_contains("would overwrite an input file");
    sandbox.write_file("nyash.toml", "");
    sandbox.run_shell("nyfront tool --emit-mir-json x.json").assert_status(0);
    for command in [
        "ny build tool -o nyash.toml",
        "nyfront tool --emit-mir-json part.nyash",
        "ny build x.json -o x.json",
        "mir-llvm --in x.json --out ./x.json",
    ] {
        sandbox
            .run_shell(command)
            .assert_status(2)
            .assert_stderr_contains("would overwrite an input file");
    }
    assert_eq!(sandbox.read_file("part.nyash"), ECHO.as_bytes());
}

fn timings_list_each_stage() {
    let sandbox = Sandbox::with_files(&[("echo.nyash", ECHO)]);
    sandbox
        .run_shell("ny run --timings echo.nyash")
        .assert_stdout("[]\n")
        .assert_stderr_contains("front end")
        .assert_stderr_contains("run")
        .assert_stderr_contains("total");
    sandbox
        .run_shell("ny build --timings echo.nyash")
        .assert_status(0)
        .assert_stdout("")
        .assert_stderr_contains("front end")
        .assert_stderr_contains("link");
}

fn dumps_show_the_source() {
    let sandbox = Sandbox::with_files(&[("echo.nyash", ECHO)]);
    sandbox
        .run_shell("ny build --dump-mir echo.nyash")
        .assert_status(0)
        .assert_stdout_contains("print(args)");
    sandbox
        .run_shell("ny build --dump-dot echo.nyash")
        .assert_status(0)
        .assert_stdout_contains("digraph");
    assert_eq!(sandbox.list_directory("."), ["echo.nyash"]);
}

fn remarks_report_dynamic_code_in_loops() {
    let program =
        |items| format!("local sum = 0\nloop x in {items} {{\n  sum = sum + x\n}}\nprint(sum)\n");
    let sandbox = Sandbox::with_files(&[
        ("mixed.nyash", &program("[1, 2.5, \"a\"]")),
        ("plain.nyash", &program("[1, 2]")),
    ]);
    sandbox
        .run_shell("ny build --remarks mixed.nyash")
        .assert_status(0)
        .assert_stderr_contains("remark")
        .assert_stderr_contains("mixed.nyash:3:");
    sandbox.run_shell("ny build --remarks plain.nyash").assert_status(0).assert_stderr_empty();
}

fn check_warns_and_runs_nothing() {
    let sandbox = Sandbox::with_files(&[
        ("faulty.nyash", UNKNOWN_METHOD_PROGRAM),
        ("echo.nyash", ECHO),
        ("broken.nyash", "local = \n"),
    ]);
    sandbox
        .run_shell("ny check --deny-warnings echo.nyash")
        .assert_status(0)
        .assert_stdout("")
        .assert_stderr_empty();
    sandbox
        .run_shell("ny check faulty.nyash")
        .assert_status(0)
        .assert_stdout("")
        .assert_stderr_contains("warning")
        .assert_stderr_contains("shout")
        .assert_stderr_contains("faulty.nyash:4:");
    sandbox
        .run_shell("ny check --deny-warnings faulty.nyash")
        .assert_status(65)
        .assert_stderr_contains("shout");
    sandbox.run_shell("ny run --deny-warnings faulty.nyash").assert_status(65).assert_stdout("");
    sandbox
        .run_shell("ny check broken.nyash faulty.nyash")
        .assert_status(65)
        .assert_stderr_contains("broken.nyash:1:")
        .assert_stderr_contains("shout");
}

/// Returns the line number of each warning that `ny check` reports for `source`.
fn get_warning_lines(source: &str) -> Vec<usize> {
    let output = Sandbox::with_files(&[("app.nyash", source)])
        .run_shell("ny check --message-format json app.nyash");
    let messages =
        output.assert_status(0).stderr.lines().map(|line| serde_json::from_str(line).unwrap());
    messages.map(|it: serde_json::Value| it["line"].as_u64().unwrap() as usize).collect()
}

fn check_reports_every_warning_kind_in_one_run() {
    let source = "box Cat { name\n  greet(whom) { return whom } }
        function never_called(anything) {
          anything.goes()
          return 5.shout() // warn
        }
        function either(a) {
          if a { return 1 } else { return 2 }
          print(a) // warn
        }
        local cat = new Cat()
        local idle = either(1) // warn
        cat.bark() // warn
        cat.greet() // warn
        either() // warn
        print(cat.name) // warn
        print([1] - 1) // warn
        print(\"abc\".substring(\"a\")) // warn
        print(new Dog().anything()) // warn";
    let marked = source.lines().zip(1..).filter(|(text, _)| text.ends_with("// warn"));
    assert_eq!(get_warning_lines(source), marked.map(|(_, line)| line).collect::<Vec<_>>());
}

fn check_reports_no_false_positives() {
    let library = "static box Config {
          name = 0
          rename(name) { me.name = name; me.extra = 1 }
          width() { return Config.name.length() + me.extra }
        }
        box Pair { head }
        function first(x) { if x.is(\"Pair\") { x.seen = 1; return x.head.size().deep() }; return null }
        function apply(f, x) { return f(x).next + x[0] }
        function size(x) { return x.is(\"String\") ? x.length() : x + 1 }
        box Oops from ErrorBox { birth(why) { from ErrorBox.birth(\"Oops\", why) } }
        print(new Oops(\"no luck\").message())
        print(size(1) + size(\"a\"))";
    assert_eq!(get_warning_lines(library), [0; 0]);
}

fn check_suggests_the_nearest_member() {
    for (line, suggestion) in [
        ("print(\"a\".lenght())", "did you mean `length`?"),
        ("print(new Cat().grete())", "did you mean `greet`?"),
        ("print(new Cat().nmae)", "did you mean `name`?"),
        ("print([1].length)", "write `length(...)`"),
        ("print(new Map())", "did you mean `MapBox`?"),
    ] {
        let source = format!("box Cat {{ name = 1\n greet() {{ }} }}\n{line}\n");
        Sandbox::with_files(&[("app.nyash", &source)])
            .run_shell("ny check app.nyash")
            .assert_status(0)
            .assert_stderr_contains(suggestion);
    }
}

fn invalid_main_signature_warns() {
    let run = |source| Sandbox::with_files(&[("app.nyash", source)]).run_shell("ny app.nyash");
    run("function main(argc, argv) { }")
        .assert_status(0)
        .assert_stderr_contains("no valid entry point");
    run("static box Main { Main() { } }")
        .assert_status(0)
        .assert_stderr_contains("no valid entry point");
    run("function main(a, b) { print(a + b) }\nmain(1, 2)")
        .assert_status(0)
        .assert_stdout("3\n")
        .assert_stderr_empty();
    run("function helper() { }").assert_status(0).assert_stderr_empty();
}

fn diagnostics_support_json_format() {
    let sandbox =
        Sandbox::with_files(&[("faulty.nyash", UNKNOWN_METHOD_PROGRAM), ("bad.json", "{")]);
    let output =
        sandbox.run_shell("ny check --message-format json faulty.nyash absent.nyash bad.json");
    let messages =
        output.assert_status(65).stderr.lines().map(|line| serde_json::from_str(line).unwrap());
    let messages: Vec<serde_json::Value> = messages.collect();
    let severities: Vec<_> =
        messages.iter().map(|message| message["severity"].as_str().unwrap()).collect();
    assert_eq!(severities, ["warning", "error", "error"]);
    assert_eq!((&messages[0]["file"], &messages[0]["line"]), (&"faulty.nyash".into(), &4.into()));
}

fn test_runs_each_test_in_isolation() {
    let tests = "static box Count { n = 0 }\n\
        function test_first() { Count.n += 1; print(\"hidden\"); assert(Count.n == 1) }\n\
        function test_wrong() { print(\"shown\"); assert(1 == 2, \"no luck\") }\n\
        function test_again() { Count.n += 1; assert(Count.n == 1); return 9 }\n\
        function helper() { assert(false) }\n";
    let sandbox = Sandbox::with_files(&[
        ("sub/a_test.nyash", tests),
        ("other.nyash", "function test_no() { assert(false) }"),
    ]);
    for backend in ["vm", "llvm"] {
        let output = sandbox.run_shell(&format!("ny test --backend {backend}"));
        output
            .assert_status(1)
            .assert_stdout_contains("ok    sub/a_test.nyash::test_again")
            .assert_stdout_contains("FAIL  sub/a_test.nyash::test_wrong");
        output
            .assert_stdout_contains("shown")
            .assert_stdout_contains("no luck")
            .assert_stdout_contains("a_test.nyash:3:")
            .assert_stdout_contains("2 passed, 1 failed");
        output.assert_that(!output.stdout.contains("hidden"), "no output from a test that passes");
        let filtered =
            sandbox.run_shell(&format!("ny test --backend {backend} --filter first sub"));
        filtered.assert_status(0).assert_stdout_contains("1 passed, 0 failed, 2 filtered out");
    }
    sandbox.write_file("b_test.nyash", "function test_(");
    sandbox
        .run_shell("ny test -f first")
        .assert_status(65)
        .assert_stdout_contains("b_test.nyash does not compile")
        .assert_stdout_contains("1 passed");
}

fn test_that_exits_early_fails() {
    let tests = "function test_exit() { exit(0) }
        function test_err() { print(Result::Err(\"why\")?) }
        function test_none() { print(Option::None?) }
        function test_ok() { return Result::Ok(1) }";
    let skipped = "function test_skipped() { }\nreturn 0";
    let sandbox = Sandbox::with_files(&[("a_test.nyash", tests), ("b_test.nyash", skipped)]);
    for backend in ["vm", "llvm"] {
        let output = sandbox.run_shell(&format!("ny test --backend {backend}"));
        output
            .assert_status(1)
            .assert_stdout_contains("Result::Err(why)")
            .assert_stdout_contains("ended before the test did");
        output
            .assert_stdout_contains("ok    a_test.nyash::test_ok")
            .assert_stdout_contains("1 passed, 4 failed");
    }
}

fn test_fails_when_nothing_runs() {
    let sandbox = Sandbox::new();
    sandbox.run_shell("ny test").assert_status(1).assert_stderr_contains("no test ran");
    sandbox.run_shell("ny test absent").assert_status(2).assert_stderr_contains("absent");
}

fn fmt_rewrites_only_valid_unformatted_files() {
    let sandbox = Sandbox::with_files(&[
        ("bad.nyash", "x=("),
        ("formatted.hako", "x = 1\n"),
        ("target.txt", "x=1"),
        ("other.txt", "x=1"),
    ]);
    sandbox
        .run_shell("ln -s target.txt link.nyash; chmod 750 target.txt; touch -d @0 formatted.hako")
        .assert_status(0);
    sandbox
        .run_shell("ny fmt --check formatted.hako link.nyash")
        .assert_status(1)
        .assert_stdout("link.nyash\n");
    sandbox.run_shell("ny fmt .").assert_status(65).assert_stderr_contains("bad.nyash:1:");
    sandbox.run_shell("cat target.txt other.txt bad.nyash; echo").assert_stdout("x = 1\nx=1x=(\n");
    sandbox
        .run_shell("readlink link.nyash; stat -c %a target.txt; stat -c %Y formatted.hako")
        .assert_stdout("target.txt\n750\n0\n");
}

fn debug_information_references_source_file() {
    let sandbox = Sandbox::with_files(&[("echo.nyash", ECHO)]);
    sandbox.run_shell("ny build -g echo.nyash").assert_status(0);
    sandbox
        .run_shell("readelf --debug-dump=decodedline echo | grep -c '^echo.nyash'")
        .assert_status(0);
}
