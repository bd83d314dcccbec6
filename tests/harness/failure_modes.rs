//! Invalid input, missing tools, output errors and interrupts.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::toolchain::{APP_RUNNERS, CommandOutput, Sandbox};

trials![
    unreadable_source_exits_65,
    invalid_manifest_causes_no_cascading_errors,
    invalid_mir_exits_65,
    unstable_hakorune_mir_is_rejected_by_name,
    a_failed_compile_keeps_the_old_output,
    bom_crlf_and_unicode_paths_are_supported,
    huge_expressions_compile_or_are_rejected,
    loops_with_high_phi_count_compile,
    long_functions_recurse_10000_deep,
    broken_pipe_exits_141_silently,
    a_full_disk_is_an_error,
    closed_stdout_is_an_error_and_writes_no_file,
    out_of_memory_is_reported,
    short_lived_values_use_bounded_memory,
    build_reports_missing_tools,
    an_interrupt_leaves_no_files,
];

const HELLO: &str = "print(\"hello\")\n";

fn unreadable_source_exits_65() {
    let sandbox = Sandbox::with_files(&[
        ("directory.nyash/inside", ""),
        ("syntax.nyash", "print(1)\nlocal = 2\n"),
    ]);
    sandbox.write_file("latin1.nyash", b"print(\"caf\xe9\")\n");
    sandbox.write_file("marked16.nyash", b"\xff\xfe1\0");
    sandbox.write_file("plain16.nyash", b"1\x002\0");
    sandbox.write_file("binary.nyash", b"\x7fELF\x02\0\xff");
    sandbox.write_file("joined.nyash", "\u{feff}print(1)\n\u{feff}print(2)\n");
    sandbox.write_file("windows.nyash", r#"using "lib\my.nyash""#);
    sandbox.run_shell("truncate -s 257M huge.nyash").assert_status(0);
    for command in ["ny run", "ny build", "ny check", "nyfront --emit-mir-json -"] {
        let assert_rejected = |file: &str, cause| {
            sandbox
                .run_shell(&format!("{command} {file}"))
                .assert_status(65)
                .assert_stdout("")
                .assert_stderr_contains(file)
                .assert_stderr_contains(cause);
        };
        assert_rejected("absent.nyash", "No such file");
        if command != "ny check" {
            assert_rejected("directory.nyash", "Is a directory");
        }
        assert_rejected("latin1.nyash", "UTF-8");
        assert_rejected("latin1.nyash", "latin1.nyash:1:11\n  |\n1 | print(\"caf");
        assert_rejected("marked16.nyash", "UTF-16");
        assert_rejected("plain16.nyash", "UTF-16");
        assert_rejected("binary.nyash", "is binary");
        assert_rejected("joined.nyash", "byte order mark");
        assert_rejected("windows.nyash", "separated by `/`");
        assert_rejected("huge.nyash", "larger than 256 MiB");
        assert_rejected("syntax.nyash", "local = 2");
    }
}

fn invalid_manifest_causes_no_cascading_errors() {
    let sandbox = Sandbox::with_files(&[("app.nyash", "using part\n"), ("lib/part.nyash", HELLO)]);
    let broken: [(&[u8], _); 2] = [
        (b"[using\npaths = [\"lib\"]\n", "nyash.toml:1:7\n  |\n1 | [using"),
        (b"\xff\xfe[\0", "UTF-16"),
    ];
    for (manifest, cause) in broken {
        sandbox.write_file("nyash.toml", manifest);
        let output = sandbox.run_shell("ny app.nyash");
        output.assert_status(65).assert_stderr_contains(cause);
        output.assert_that(
            !output.stderr.contains("cannot find"),
            "no error that follows from the first",
        );
    }
    sandbox.write_file("nyash.toml", "[using]\npaths = \"lib\"\n");
    sandbox.run_shell("ny app.nyash").assert_status(0).assert_stdout("hello\n");
}

fn invalid_mir_exits_65() {
    let sandbox = Sandbox::with_files(&[("app.nyash", HELLO), ("empty.json", "")]);
    sandbox
        .run_shell("nyfront app.nyash --emit-mir-json x.json && head -c 100 x.json > cut.json")
        .assert_status(0);
    let whole = String::from_utf8(sandbox.read_file("x.json")).unwrap();
    sandbox.write_file("later.json", whole.replace("\"0.5\"", "\"9.9\""));
    for command in ["mir-vm --in", "mir-opt --in", "mir-llvm --out x.o --in", "ny run"] {
        for (file, cause) in
            [("empty.json", "empty.json"), ("cut.json", "cut.json"), ("later.json", "9.9")]
        {
            sandbox
                .run_shell(&format!("{command} {file}"))
                .assert_status(65)
                .assert_stdout("")
                .assert_stderr_contains(cause);
        }
    }
}

fn unstable_hakorune_mir_is_rejected_by_name() {
    let create_module = |root_keys: &str, function_keys: &str, instruction: &str| {
        format!(
            r#"{{{root_keys} "functions": [{{{function_keys} "name": "main", "blocks": [
                {{"id": 0, "instructions": [{instruction}, {{"op": "ret", "value": null}}]}}]}}]}}"#
        )
    };
    let (marker, nop) = (r#""canonical_transport_v1": {"version": 3}"#, r#"{"op": "nop"}"#);
    let sandbox = Sandbox::new();
    for module in [
        create_module(&format!("{marker},"), "", nop),
        create_module(&format!(r#""schema_version": "2.0", {marker},"#), "", nop),
        create_module("", &format!(r#""metadata": {{{marker}}},"#), r#"{"op": "string_length"}"#),
    ] {
        sandbox.write_file("app.json", module);
        sandbox
            .run_shell("ny run app.json")
            .assert_status(65)
            .assert_stderr_contains("canonical_transport_v1")
            .assert_stderr_contains("compile its source");
    }
    sandbox
        .write_file("app.json", create_module(r#""files": ["canonical_transport_v1"],"#, "", nop));
    sandbox.run_shell("ny run app.json").assert_status(0);
}

fn a_failed_compile_keeps_the_old_output() {
    let sandbox = Sandbox::with_files(&[
        ("bad.nyash", "print("),
        ("good.nyash", HELLO),
        ("bad.json", "{}"),
        ("out", "old"),
    ]);
    let before = sandbox.list_directory(".");
    for command in [
        "ny build bad.nyash -o out",
        "ny build good.nyash --link-plugin absent.a -o out",
        "ny build good.nyash --cpu absent -o out",
        "nyfront bad.nyash --emit-mir-json out",
        "mir-llvm --in bad.json --out out",
    ] {
        let output = sandbox.run_shell(command);
        output
            .assert_stderr_contains("error")
            .assert_that(matches!(output.status, Some(2 | 65 | 70)), "a failure");
        output.assert_that(
            sandbox.read_file("out") == b"old" && sandbox.list_directory(".") == before,
            "untouched files",
        );
    }
}

fn bom_crlf_and_unicode_paths_are_supported() {
    let sandbox = Sandbox::with_files(&[
        (
            "私の 道具/主 プログラム.nyash",
            "\u{feff}using \"部品 1.nyash\"\r\nprint(greet())\r\n\tprint(1 / 0)\r\n",
        ),
        ("私の 道具/部品 1.nyash", "\u{feff}function greet() {\r\n  return \"猫\r\n\"\r\n}\r\n"),
    ]);
    for command in ["ny run 私*/主*", "ny build -g 私*/主* && './主 プログラム'"] {
        sandbox
            .run_shell(command)
            .assert_status(70)
            .assert_stdout("猫\n\n")
            .assert_stderr_contains("私の 道具/主 プログラム.nyash:3:");
    }
    sandbox.run_shell("nyfront 私*/主* --emit-mir-json x.json").assert_status(0);
    sandbox.write_file(
        "saved.json",
        [b"\xef\xbb\xbf".to_vec(), sandbox.read_file("x.json"), b"\r\n".to_vec()].concat(),
    );
    sandbox.run_shell("mir-vm --in saved.json").assert_status(70).assert_stdout("猫\n\n");
}

fn huge_expressions_compile_or_are_rejected() {
    let arms: String = (1..2000).map(|n| format!(" else if n == {n} {{ print({n}) }}")).collect();
    let sum = " + n".repeat(5000);
    let sandbox = Sandbox::with_built_app(&format!(
        "local n = 1999 + env.now_ms() * 0\nif n == 0 {{}}{arms}\nprint(0{sum})\n"
    ));
    for runner in APP_RUNNERS {
        sandbox.run_shell(runner).assert_status(0).assert_stdout("1999\n9995000\n");
    }
    sandbox.write_file(
        "deep.nyash",
        format!("print({}1{})", "(".repeat(100_000), ")".repeat(100_000)),
    );
    sandbox.run_shell("ny run deep.nyash").assert_status(65).assert_stderr_contains("deep");
}

fn loops_with_high_phi_count_compile() {
    let mut order: Vec<usize> = (0..140).collect();
    let names: Vec<_> = order.iter().map(|n| format!("v{n}")).collect();
    let mut source: String = (order.iter())
        .map(|n| {
            format!(
                "local v{n} = {}\n",
                if n % 9 == 0 { "null".into() } else { format!("z + {n}") }
            )
        })
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for depth in 0..4 {
        source += &format!("loop i{depth} in 0..z + 2 {{\n");
        for _ in 0..2 {
            random.shuffle(&mut order);
            let moves: String =
                order.windows(2).map(|it| format!("v{} = v{}\n", it[0], it[1])).collect();
            source += &format!("{{ local t = v{}\n{moves}v{} = t }}\n", order[0], order[139]);
            source += &format!("if v{} == v{} {{ continue }}\n", order[1], order[2]);
        }
    }
    let source =
        format!("local z = env.args().length()\n{source}}}}}}}}}\nprint([{}])\n", names.join(", "));
    let sandbox = Sandbox::with_files(&[("app.nyash", &source)]);
    sandbox.run_shell("mir-parity --lhs vm:O0 --rhs llvm app.nyash").assert_status(0);
}

fn long_functions_recurse_10000_deep() {
    let arms: String = (0..400)
        .map(|n| format!("if k == {n} {{ return f(k, x[0]) + f(k, x[1]) + x[2] + {n} }}\n"))
        .collect();
    let source = format!(
        "global depth = 0\n\
         function f(k, x) {{ depth += 1\nif k < 0 {{ return x }}\n{arms}return f(k, x) + 1 }}\n\
         f(env.now_ms(), [env.get(\"X\") ?? [1]]) catch (StackOverflow e) {{ print(depth > 10000) }}\n"
    );
    let list = |item: fn(usize) -> String| (0..1000).map(item).collect::<Vec<_>>().join(", ");
    let (params, rotated) = (list(|n| format!("p{n}")), list(|n| format!("p{}", (n + 1) % 1000)));
    let mixed = list(|n| if n % 2 == 0 { n.to_string() } else { "[]".into() });
    let wide = format!(
        "function f(n, {params}) {{ return n == 0 ? p0 : [f(n - 1, {rotated})] }}\n\
         print(f(10000, {mixed}) != null)\n"
    );
    let sandbox = Sandbox::with_files(&[("long.nyash", &source), ("wide.nyash", &wide)]);
    for options in ["", "--backend llvm", "--backend llvm -O0"] {
        for file in ["long.nyash", "wide.nyash"] {
            sandbox
                .run_shell(&format!("ny run {options} {file}"))
                .assert_status(0)
                .assert_stdout("true\n");
        }
    }
}

fn broken_pipe_exits_141_silently() {
    let stderr_writer = Sandbox::with_built_app("loop { error(\"again\") }\n");
    let sandbox = Sandbox::with_built_app("loop { print(\"again\") }\n");
    for runner in APP_RUNNERS {
        sandbox
            .run_shell(&format!("{runner} | head -n 1"))
            .assert_status(141)
            .assert_stdout("again\n")
            .assert_stderr_empty();
        stderr_writer
            .run_shell(&format!("{runner} 2>&1 | head -n 1"))
            .assert_status(141)
            .assert_stdout_contains("again");
    }
    sandbox.write_file("long.nyash", HELLO.repeat(5000));
    for tool in [
        "nyfront long.nyash --emit-mir-json -",
        "ny build --dump-mir long.nyash",
        "mir-parity --generate 99 --print",
    ] {
        sandbox.run_shell(&format!("{tool} | head -c 1")).assert_status(141).assert_stderr_empty();
    }
}

fn a_full_disk_is_an_error() {
    let sandbox = Sandbox::with_built_app(HELLO);
    let writers = [
        "nyfront app.nyash --emit-mir-json -",
        "ny build app.nyash -o -",
        "ny --help",
        "nyfront --help",
        "mir-opt --help",
        "mir-vm --version",
        "mir-llvm --help",
        "mir-parity --help",
        "mir-parity --rhs vm app.nyash",
    ];
    for command in APP_RUNNERS.iter().chain(&writers) {
        sandbox
            .run_shell(&format!("{command} > /dev/full"))
            .assert_status(70)
            .assert_stderr_contains("No space left");
    }
    for command in
        ["nyfront app.nyash --emit-mir-json /dev/full", "ny build app.nyash -o /dev/full"]
    {
        sandbox.run_shell(command).assert_status(70).assert_stderr_contains("No space left");
    }
    // The error is raised whether or not the program closes the file.
    for close_statement in ["file.close()", ""] {
        let open_statements = "local file = new FileBox()\nfile.open(\"/dev/full\", \"w\")";
        let sandbox = Sandbox::with_built_app(&format!(
            "{open_statements}\nfile.write(\"text\")\n{close_statement}\n"
        ));
        for runner in APP_RUNNERS {
            sandbox.run_shell(runner).assert_status(70).assert_stderr_contains("No space left");
        }
    }
}

fn closed_stdout_is_an_error_and_writes_no_file() {
    let sandbox = Sandbox::with_built_app(
        "local file = new FileBox()\nfile.open(\"data\", \"w\")\nprint(\"x\".repeat(100000))\nfile.close()\n",
    );
    for runner in APP_RUNNERS {
        sandbox
            .run_shell(&format!("{runner} >&-"))
            .assert_status(70)
            .assert_stderr_contains("cannot write to standard output");
        assert_eq!(sandbox.read_file("data"), b"");
    }
}

fn out_of_memory_is_reported() {
    for growth in ["all.push(all.length())", "all = [all, all]", "text = text + text"] {
        let sandbox = Sandbox::with_built_app(&format!(
            "local all = [], text = \"x\"\nprint(1)\nloop all != null && text {{ {growth} }}\nprint([all, text])"
        ));
        for runner in APP_RUNNERS {
            sandbox
                .run_shell(&format!("ulimit -v 400000; {runner}"))
                .assert_status(70)
                .assert_stdout("1\n")
                .assert_stderr_contains("out of memory");
        }
    }
}

fn short_lived_values_use_bounded_memory() {
    let sandbox = Sandbox::with_built_app(
        "box Ring { next: Any }\n\
         local last = \"\", parts = []\n\
         loop i in 0..5000000 { last = \"item \" + i }\n\
         loop i in 0..1000000 { local ring = new Ring(); ring.next = fn() { ring } }\n\
         loop i in 0..200 { parts.push((\"x\".repeat(1000000) + i).substring(5, 50)) }\n\
         local status = new FileBox()\n\
         status.open(\"/proc/self/status\")\n\
         local peak = status.read().split(\"VmHWM:\")[1].split(\"kB\")[0].toInteger()\n\
         print([last, parts.length(), peak < 50000 ? \"small\" : peak])\n",
    );
    for runner in APP_RUNNERS {
        sandbox.run_shell(runner).assert_status(0).assert_stdout("[item 4999999, 200, small]\n");
    }
}

fn build_reports_missing_tools() {
    let sandbox = Sandbox::with_files(&[("app.nyash", HELLO)]);
    sandbox.install_tools(&["ny"]);
    let run_isolated = |command| {
        CommandOutput::capture(
            sandbox
                .create_command(sandbox.path("bin/ny"))
                .env("PATH", sandbox.path("bin"))
                .args([command, "app.nyash"]),
        )
    };
    run_isolated("run").assert_status(0).assert_stdout("hello\n");
    run_isolated("build")
        .assert_status(70)
        .assert_stderr_contains("mir-llvm")
        .assert_stderr_contains("llvm-22-dev");
    sandbox.install_tools(&["nyfront", "mir-llvm"]);
    run_isolated("build")
        .assert_status(70)
        .assert_stderr_contains("`cc`")
        .assert_stderr_contains("install");
}

fn an_interrupt_leaves_no_files() {
    let infinite_loop = "new FileBox().mkdir(\"started\")\nloop {}\n";
    // The mock `cc` blocks in the middle of a build.
    let commands = [
        "PATH=$PWD/slow:$PATH exec ny build app.nyash",
        "exec ny run --backend llvm app.nyash",
        "exec mir-parity app.nyash",
    ];
    for command in commands {
        let sandbox = Sandbox::with_files(&[("app.nyash", infinite_loop), ("tmp/keep", "")]);
        sandbox.write_script(
            "slow/cc",
            &format!("#!/bin/sh\nmkdir '{}'\nexec sleep 300\n", sandbox.path("started").display()),
        );
        let mut shell = sandbox.create_std_command("sh");
        shell.args(["-c", command]).env("TMPDIR", sandbox.path("tmp")).process_group(0);
        let mut child = shell.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        while !sandbox.path("started").exists() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(10));
        }
        kill_process_group(Pid::from_child(&child), Signal::TERM).unwrap();
        // The pipes close when the last process of the group has ended.
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(Signal::TERM.as_raw()), "{command}: {output:?}");
        assert_eq!(sandbox.list_directory("tmp"), ["keep"], "{command}");
        assert_eq!(
            sandbox.list_directory("."),
            ["app.nyash", "slow", "started", "tmp"],
            "{command}"
        );
    }
}
