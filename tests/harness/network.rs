//! The HTTP server with faulty clients, HTTPS, and tasks under resource limits. All of it uses loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::toolchain::{APP_RUNNERS, Sandbox};

trials![
    server_rejects_faulty_clients_and_serves_the_others,
    https_verifies_the_certificate,
    many_tasks_fit_in_limited_memory,
    standard_input_does_not_stall_other_tasks,
];

/// A process that is killed when it is dropped.
struct Server {
    child: Child,
    port: u16,
}

impl Server {
    /// Runs `command`, which prints a line that ends with `:PORT`.
    fn start(sandbox: &Sandbox, command: &str) -> Self {
        let mut shell = sandbox.create_std_command("bash");
        let mut child = shell.args(["-c", command]).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        let port = lines.find_map(|line| line.unwrap().rsplit_once(':')?.1.parse().ok());
        Self { port: port.expect("the server prints its port"), child }
    }

    fn send_bytes(&self, request: &str) -> TcpStream {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn read_status(mut stream: TcpStream) -> String {
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response.split(' ').nth(1).unwrap_or_default().into()
}

fn server_rejects_faulty_clients_and_serves_the_others() {
    let sandbox = Sandbox::with_built_app(
        r#"local server = HttpBox.listen("127.0.0.1", 0, {idleTimeoutMs: 2000, maxBodyBytes: 2000000})
        print(f"port:{server.port()}")
        server.serve(fn(request) { str(request.body.length()) })"#,
    );
    let build_request = |rest: &str| format!("POST / HTTP/1.1\r\nHost: a\r\n{rest}");
    sandbox.write_file("body", "x".repeat(1_500_000));
    for runner in APP_RUNNERS {
        let server = Server::start(&sandbox, &format!("ulimit -n 32; exec {runner}"));
        // These outnumber the server's descriptors.
        let stalled =
            ["", "POST / HT", &build_request("Content-Length: 9\r\n\r\nab")].map(String::from);
        let stalled: Vec<_> =
            stalled.iter().cycle().take(45).map(|it| server.send_bytes(it)).collect();
        for (request, status) in [
            (build_request("Connection: close\r\n\r\n"), "200"),
            ("\u{1}\r\n\r\n".into(), "400"),
            (
                build_request("Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
                "400",
            ),
            (build_request("Content-Length: 2000001\r\n\r\n"), "413"),
            (build_request(&format!("Name: {}\r\n\r\n", "x".repeat(100_000))), "431"),
        ] {
            assert_eq!(read_status(server.send_bytes(&request)), status, "{runner}");
        }
        let url = format!("http://127.0.0.1:{}/", server.port);
        let options = "-sS --noproxy '*' -H 'Transfer-Encoding: chunked' --data-binary @body";
        let curl = format!("curl {options} -w ' %{{num_connects}}\\n' {url} {url}");
        sandbox.run_shell(&curl).assert_stdout("1500000 1\n1500000 0\n");
        stalled.into_iter().for_each(|stream| assert_eq!(read_status(stream), "408", "{runner}"));
    }
}

fn https_verifies_the_certificate() {
    let sandbox = Sandbox::with_built_app(
        r#"print(HttpBox.request("GET", env.args()[0]).text()) catch (IOError error) { print(error.message()) }"#,
    );
    sandbox.write_file("page.txt", "secure page");
    for name in ["server", "other"] {
        let options =
            "-x509 -newkey ed25519 -nodes -subj /CN=test -addext basicConstraints=CA:FALSE";
        let command = format!(
            "openssl req {options} -addext subjectAltName=DNS:localhost -keyout {name}.key -out {name}.pem"
        );
        sandbox.run_shell(&command).assert_status(0);
    }
    let command =
        "exec openssl s_server -WWW -accept 127.0.0.1:0 -cert server.pem -key server.key 2> log";
    let server = Server::start(&sandbox, command);
    for runner in APP_RUNNERS {
        for (roots, host, expected) in [
            ("server", "localhost", "secure page"),
            ("server", "127.0.0.1", "not valid for name"),
            ("other", "localhost", "invalid peer certificate"),
        ] {
            let url = format!("https://{host}:{}/page.txt", server.port);
            let command = format!("SSL_CERT_FILE={roots}.pem {runner} {url}");
            sandbox.run_shell(&command).assert_stdout_contains(expected);
        }
    }
}

fn many_tasks_fit_in_limited_memory() {
    let sandbox = Sandbox::with_built_app(
        "function descend(depth, gate) { return depth == 0 ? [await gate.recv(), 1][1] : descend(depth - 1, gate) + 1 }
        local gate = new Channel(), tasks = [nowait descend(10000, gate)]
        loop index in 0..100000 { tasks.push(nowait descend(0, gate)) }
        gate.close()
        print((await FutureBox.all(tasks)).sum())",
    );
    for runner in APP_RUNNERS {
        sandbox
            .run_shell(&format!("ulimit -v 1048576; {runner}"))
            .assert_status(0)
            .assert_stdout("110001\n");
    }
}

fn standard_input_does_not_stall_other_tasks() {
    let sandbox = Sandbox::with_built_app(
        r#"local line = nowait console.readLine()
        FileBox.writeAll("waiting", "")
        print(await line)"#,
    );
    for runner in APP_RUNNERS {
        let command = format!(
            "rm -f waiting; (until [ -e waiting ]; do sleep 0.01; done; echo line) | {runner}"
        );
        sandbox.run_shell(&command).assert_stdout("line\n");
    }
}
