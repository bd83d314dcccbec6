//! Which reads the check of `move` and `release` reports.

use nyfront::Options;

use crate::{compile_source, render_diagnostics};

/// Returns the diagnostics of a function with the statements `body`.
fn check_body(body: &str) -> String {
    let source = format!("function run(x, flag) {{\n{body}\n}}");
    render_diagnostics(&compile_source(&source, &Options::default()))
}

/// Each `END` stands for a statement that gives up `x`.
const INVALID_READS: [&str; 14] = [
    "END; print(x)",
    "END; x += 1",
    "END; x.field = 1",
    "END; print(take x)",
    "END; print(fn() { x })",
    "if flag { END } print(x)",
    "END; if flag { x = 1 } print(x)",
    "END; flag && (x = 1); print(x)",
    "loop flag { print(x); END }",
    "loop { if flag { END; break } } print(x)",
    "loop i in 0..3 { print(x); if flag { END; continue } }",
    "try { END; x = run(1, 2) } catch { print(x) }",
    "fini { print(x) } END",
    "{ } cleanup { END } print(x)",
];

const VALID_READS: [&str; 13] = [
    "print(x); END",
    "END; x = 1; print(x)",
    "END; { local x = 1; print(x) }",
    "END; if flag { x = 1 } else { x = 2 } print(x)",
    "if flag { END } else { print(x) }",
    "if flag { END; return } print(x)",
    "guard flag else { END; throw 1 } print(x)",
    "match flag { 1 => { END }, _ => print(x) }",
    "loop flag { print(x); END; x = 1 }",
    "loop flag { local x = 1; print(x); END }",
    "END; loop true { x = 1; break } print(x)",
    "loop { fini { print(1) } if flag { END; break } print(x) }",
    "END; { } cleanup { x = 1 } print(x)",
];

const ENDINGS: [(&str, &str); 2] = [
    ("release x", "error: `x` is read after its release"),
    ("print(move x)", "warning[read-after-move]: `x` is read after its move"),
];

#[test]
fn reads_that_a_path_reaches_without_an_assignment_are_reported() {
    for (statement, message) in ENDINGS {
        for body in INVALID_READS.map(|body| body.replace("END", statement)) {
            let rendered = check_body(&body);
            assert!(rendered.starts_with(message), "{body}\n{rendered}");
        }
    }
}

#[test]
fn other_reads_are_accepted() {
    for (statement, _) in ENDINGS {
        for body in VALID_READS.map(|body| body.replace("END", statement)) {
            assert_eq!(check_body(&body), "", "{body}");
        }
    }
}

#[test]
fn a_read_is_reported_once_and_release_takes_precedence() {
    let rendered = check_body("fini { print(x) } if flag { print(move x) } else { release x }");
    assert_eq!(rendered.matches("is read after").count(), 1, "{rendered}");
    assert!(rendered.starts_with("error"), "{rendered}");
}
