//! The warnings that a program gets, and the ways to silence them.

use std::collections::BTreeSet;
use std::path::Path;

use ny_cli::Lint;
use nyfront::OsFileSystem;

fn find_warnings(root: &Path) -> Vec<(u32, &'static str)> {
    let diagnostics =
        ny_check::check_program(&OsFileSystem, root, &Default::default()).compilation.diagnostics;
    diagnostics
        .into_iter()
        .map(|it| (it.location.unwrap().line, it.lint.map_or("error", Lint::name)))
        .collect()
}

#[test]
fn each_marked_line_gets_its_warning_and_no_other_line_gets_any() {
    let lines = (1..).zip(include_str!("mistakes.nyash").lines());
    let expected: BTreeSet<_> =
        lines.filter_map(|(line, text)| Some((line, text.split_once("// warning: ")?.1))).collect();
    let actual: BTreeSet<_> = find_warnings("tests/mistakes.nyash".as_ref()).into_iter().collect();
    assert_eq!(Vec::from_iter(expected.difference(&actual)), [] as [&(u32, &str); 0], "missing");
    assert_eq!(
        Vec::from_iter(actual.iter().filter(|it| !expected.iter().any(|marked| marked.0 == it.0))),
        [] as [&(u32, &str); 0]
    );
}

#[test]
fn manifest_silences_a_warning() {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path().join("main.nyash");
    std::fs::write(&root, "local unused = 1\nprint({a: 1, a: 2})").unwrap();
    assert_eq!(find_warnings(&root), [(1, "unused-variable"), (2, "duplicate-key")]);
    std::fs::write(directory.path().join("nyash.toml"), "[warnings]\nallow = [\"duplicate-key\"]")
        .unwrap();
    assert_eq!(find_warnings(&root), [(1, "unused-variable")]);
}

#[test]
fn manual_lists_every_warning() {
    for lint in Lint::ALL {
        let mut rows = include_str!("../../../docs/warnings.md").lines();
        let row = rows
            .find(|row| row.starts_with(&format!("| `{}` |", lint.name())))
            .unwrap_or_else(|| panic!("no row for {}", lint.name()));
        assert_eq!(row.contains("Not a default"), !lint.is_default(), "{row}");
    }
}
