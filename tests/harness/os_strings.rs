//! File names, arguments and environment variables.

use crate::toolchain::{APP_RUNNERS, Sandbox};

trials![
    arguments_after_the_file_go_to_the_program,
    names_that_are_not_utf8_open_their_files,
    text_readers_strip_a_bom,
];

fn arguments_after_the_file_go_to_the_program() {
    let sandbox = Sandbox::with_files(&[("app.nyash", "print(env.args())\n")]);
    for command in ["ny", "ny -O0", "ny run", "ny run --backend llvm"] {
        for (arguments, expected) in [
            ("a -O0 b", "[a, -O0, b]\n"),
            ("--help test", "[--help, test]\n"),
            ("-- -x -- y", "[-x, --, y]\n"),
        ] {
            sandbox
                .run_shell(&format!("{command} app.nyash {arguments}"))
                .assert_status(0)
                .assert_stdout(expected);
        }
    }
    sandbox
        .run_shell("ny -O0 run app.nyash")
        .assert_status(2)
        .assert_stderr_contains("options go after the command");
}

fn names_that_are_not_utf8_open_their_files() {
    let sandbox = Sandbox::with_built_app(
        "local file = new FileBox(), path = new PathBox()\n\
         loop name in file.list(\"inbox\") {\n\
           local original = path.join(\"inbox\", name)\n\
           file.rename(original, original + \".old\")\n\
           console.write(env.file.read(original + \".old\"))\n\
           file.rename(original + \".old\", original)\n\
         }\n\
         file.open(env.args()[0])\n\
         print([file.exists(), file.read(), env.file.read(env.get(\"INPUT\"))])\n",
    );
    // The last name is the UTF-8 of the code point that escapes the byte 0xE8.
    let setup = r"mkdir inbox; printf 1 > $'inbox/\xe8'; printf 2 > $'inbox/\xe9'
                  printf 3 > $'inbox/\xf4\x8f\xbb\xa8'; nyfront app.nyash --emit-mir-json app.json";
    sandbox.run_shell(setup).assert_status(0);
    for runner in APP_RUNNERS.into_iter().chain(["mir-vm --in app.json --"]) {
        sandbox
            .run_shell(&format!(r"INPUT=$'inbox/\xe8' {runner} $'inbox/\xe9'"))
            .assert_status(0)
            .assert_stdout("123[true, 2, 1]\n");
    }
}

fn text_readers_strip_a_bom() {
    let sandbox = Sandbox::with_built_app(
        "local file = new FileBox()\n\
         file.open(\"data\")\n\
         print([file.read(), env.file.read(\"data\"), console.readLine()])\n",
    );
    sandbox.write_file("data", "\u{feff}text");
    for runner in APP_RUNNERS {
        sandbox.run_shell(&format!("{runner} < data")).assert_stdout("[text, text, text]\n");
    }
}
