//! Sessions that read a file as standard input.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Output};

use tempfile::tempdir;

fn run_session(directory: &Path, input: impl AsRef<[u8]>) -> Output {
    let input_path = directory.join("input.txt");
    fs::write(&input_path, input).unwrap();
    let mut command = crate::create_ny_command(directory);
    command.arg("repl").env("NYASH_LEAK_CHECK", "1").stdin(File::open(input_path).unwrap());
    command.output().unwrap()
}

/// Runs `script`, and checks that no object leaks. Its `// expect: ` comments are the lines of standard
/// output, and each `// error: ` comment is the start of one error message.
#[track_caller]
fn check_session_in(directory: &Path, script: &str) {
    let list_comments = |marker| -> Vec<&str> {
        script.lines().filter_map(|line| Some(line.split_once(marker)?.1)).collect()
    };
    let output = run_session(directory, script);
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert_eq!(stdout.lines().collect::<Vec<_>>(), list_comments("// expect: "), "{stderr}");
    let errors: Vec<_> = stderr.lines().filter_map(|line| line.strip_prefix("error: ")).collect();
    let expected_errors = list_comments("// error: ");
    assert_eq!(errors.len(), expected_errors.len(), "{stderr}");
    assert!(
        errors.iter().zip(expected_errors).all(|(it, start)| it.starts_with(start)),
        "{stderr}"
    );
    assert!(stderr.ends_with("live objects: 0\n") && output.status.success(), "{stderr}");
}

#[track_caller]
fn check_session(script: &str) {
    check_session_in(tempdir().unwrap().path(), script);
}

#[test]
fn variables_persist_and_no_effect_is_replayed() {
    check_session(
        r#"local a = { print("once"); 1 }  // expect: once
        global b = { print("global"); 2 }  // expect: global
        c = "three"
        local a = a + 10
        static box Totals { sum = a + b }
        Totals.sum += 1
        [a, b, c, Totals.sum]  // expect: [11, 2, "three", 14]
        null
        local checked: Integer = c  // error: TypeError
        box c { }
        c = 4
        c  // expect: 4"#,
    );
}

#[test]
fn earlier_callers_see_replaced_definitions() {
    check_session(
        r#"function scale(x) { return x * 2 }
        box Item { value = 1 }
        function compute() { return scale(new Item().value) }
        local closure = fn() { compute() }, original = scale
        closure()  // expect: 2
        function scale(x) { return x * 100 }
        box Item { value = 3 }
        [closure(), original(1)]  // expect: [300, 2]"#,
    );
}

#[test]
fn a_function_may_call_a_later_one() {
    check_session(
        r#"function isEven(n) { return n == 0 || isOdd(n - 1) }
        isEven(2)  // error: NameError: there is no function `isOdd`
        isOdd(1)  // error: there is no function `isOdd`
        function isOdd(n) { return n != 0 && isEven(n - 1) }
        isEven(10)  // expect: true"#,
    );
}

#[test]
fn closures_keep_their_captured_variables() {
    check_session(
        r#"function makeCounter() { local count = 0; return fn() { count += 1; count } }
        local first = makeCounter()
        local second = { local count = 10; fn() { count += 1; count } }
        [first(), second()]  // expect: [1, 11]
        function makeCounter() { return null }
        [first(), second()]  // expect: [2, 12]"#,
    );
}

#[test]
fn instances_keep_their_classes() {
    check_session(
        r#"box Base { x = 1, describe() { return "old" } }
        box Derived from Base { y = 2 }
        record Size { width: Integer }
        enum Shape { Dot, Circle(Integer) }
        function makeSize() { return Size { width: 1 } }
        local values = [new Base(), new Derived(), makeSize(), Shape::Dot, Shape::Circle(3)]
        values[3] == Shape::Dot  // expect: true
        box Base { z = 0, describe() { return "new" } }
        record Size { height: Integer }
        enum Shape { Square }
        values  // expect: [Base { x: 1 }, Derived { x: 1, y: 2 }, Size { width: 1 }, Shape::Dot, Shape::Circle(3)]
        [values[0].describe(), new Base().describe()]  // expect: ["old", "new"]
        [makeSize(), Size { height: 2 }]  // expect: [Size { width: 1 }, Size { height: 2 }]
        values[0].fini()
        values[0].x  // error: StateError"#,
    );
}

#[test]
fn closure_without_a_definition_is_not_callable() {
    check_session(
        r#"static function Tools.make(x) { return fn() { x } }
        local closure = Tools.make([1])
        static function Tools.make(x) { return null }
        closure()  // error: TypeError"#,
    );
}

#[test]
fn weak_references_and_cycles_span_inputs() {
    check_session(
        r#"box Node { next }
        local node = new Node(), reference = weak node
        node.next = node
        reference.weak_to_strong() == node  // expect: true
        node.next = null
        node = null
        reference == null  // expect: true
        local cycle = new Node()
        cycle.next = cycle
        cycle = null"#,
    );
}

#[test]
fn errors_leave_the_state_intact() {
    check_session(
        r#"local items = [1]
        items.push(2); items.push(1 / 0)  // error: ArithmeticError
        items.push(3); undeclared  // error: `undeclared` is not declared
        items.push(4) )  // error: expected
        function recurse() { return recurse() + 1 }
        recurse()  // error: StackOverflow
        throw items  // error: uncaught ArrayBox
        static box Broken { value = panic("set-up") }  // error: Panic
        Broken.value  // error: Panic
        return 5
        items  // expect: [1, 2]
        items.push(  // error: this `(` is never closed"#,
    );
}

#[test]
fn an_input_continues_until_it_is_complete() {
    check_session(
        r#"function add(a,
            b) {

            return a +
                b
        }
        /* a
        comment */ add(1, 2)  // expect: 3
        "a
b"  // expect: "a\nb""#,
    );
}

#[test]
fn files_sockets_and_channels_stay_open() {
    check_session(
        r#"local file = new FileBox(); local opened = file.open("notes.txt", "w")
        local count = file.write("one")
        local count = file.write("two")
        FileBox.readBuffer("notes.txt").toText()  // expect: "onetwo"
        local listener = TcpBox.listen("127.0.0.1", 0)
        local client = TcpBox.connect("127.0.0.1", listener.port())
        local peer = listener.accept()
        local count = client.write("ping\n")
        peer.readLine()  // expect: "ping"
        local channel = new Channel(1)
        await channel.send([7])
        await channel.recv()  // expect: Option::Some([7])
        await channel.recv()  // error: Deadlock"#,
    );
}

#[test]
fn an_input_joins_its_tasks() {
    check_session(
        r#"function delay(value) { await env.future.delay(1); return value }
        nowait first = delay(1); nowait second = delay(2)
        first.ready()  // expect: true
        await FutureBox.all([nowait delay(await first), nowait delay(await second)])  // expect: [1, 2]"#,
    );
}

#[test]
fn a_task_that_ignores_cancellation_does_not_outlive_its_input() {
    check_session(
        r#"local channel = new Channel(1)
        function retry() { loop { try { print(await channel.recv()) } catch { } } }
        nowait task = retry()  // error: Deadlock
        await channel.send(1)
        [task.ready(), await channel.recv()]  // expect: [true, Option::Some(1)]"#,
    );
}

#[test]
fn a_module_is_loaded_and_run_once() {
    let directory = tempdir().unwrap();
    let library = "print(\"loaded\")\nglobal total = 10\n\
        static box Counter { count = total, next() { me.count += 1; return me.count } }";
    fs::write(directory.path().join("counter.nyash"), library).unwrap();
    check_session_in(
        directory.path(),
        r#"using "missing.nyash"  // error: cannot
        using "counter.nyash"  // expect: loaded
        Counter.next()  // expect: 11
        FileBox.remove("counter.nyash"); null
        using "counter.nyash" as Again
        Again.next()  // expect: 12"#,
    );
}

#[test]
fn c_functions_can_be_added() {
    check_session(
        r#"extern "libc.so.6" { function labs(x: i64): i64 }
        labs(-3)  // expect: 3
        extern "libc.so.6" { function toupper(x: i32): i32 }
        toupper(97) + labs(-1)  // expect: 66"#,
    );
}

#[test]
fn plugin_instances_persist() {
    let directory = tempdir().unwrap();
    let runtime_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../nyrt");
    let plugin_directory = runtime_directory.join("plugins/tally");
    fs::copy(plugin_directory.join("nyash.toml"), directory.path().join("nyash.toml")).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o", "libtally.so"]).arg(plugin_directory.join("tally.c"));
    compiler.arg("-I").arg(runtime_directory.join("include")).current_dir(directory.path());
    assert!(compiler.status().unwrap().success());
    check_session_in(
        directory.path(),
        r#"local tally = new TallyBox()
        tally.add(3); null
        tally.missing()  // error: NameError
        tally.add(4); tally.describe()  // expect: "7 in 2 parts""#,
    );
}

#[test]
fn exit_ends_the_session_and_invalid_utf8_does_not() {
    let output = run_session(tempdir().unwrap().path(), b"\"\xff\"\n1\nexit(3)\n2\n");
    assert_eq!(output.stderr, b"error: the input is not valid UTF-8\n");
    assert_eq!((output.status.code(), &*output.stdout), (Some(3), &b"1\n"[..]));
}
