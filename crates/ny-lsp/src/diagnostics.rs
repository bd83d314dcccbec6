//! Diagnostics, and their quick fixes.

use nyfront::diagnostic::Location;
use nyfront::{Diagnostic, Severity};
use serde_json::{Value, json};

use crate::program::{Program, ROOT_FILE, format_position};

/// Returns the range of `diagnostic` if it is in the root file.
fn find_range(program: &Program, diagnostic: &Diagnostic) -> Option<Value> {
    let (source, &Location { ref file, line, column, width }) =
        (program.find_source(ROOT_FILE)?, diagnostic.location.as_ref()?);
    let [start, end] = [column, column + width].map(|column| format_position(source, line, column));
    (file == source.path()).then(|| json!({"start": start, "end": end}))
}

/// An error in another file is shown at the start of the root file.
fn convert_diagnostic(program: &Program, diagnostic: &Diagnostic) -> Option<Value> {
    let (range, mut message) = (find_range(program, diagnostic), diagnostic.message.clone());
    if range.is_none() && !diagnostic.is_error() {
        return None;
    }
    if let (None, Some(Location { file, line, .. })) = (&range, &diagnostic.location) {
        message = format!("{file}:{line}: {message}");
    }
    message.extend(diagnostic.help.iter().flat_map(|help| ["\n", help]));
    let start = json!({"line": 0, "character": 0});
    let mut converted = json!({
        "range": range.unwrap_or(json!({"start": start, "end": start})),
        "severity": if diagnostic.severity == Severity::Error { 1 } else { 2 },
        "source": "ny",
        "message": message,
    });
    diagnostic.lint.inspect(|lint| converted["code"] = lint.name().into());
    Some(converted)
}

pub fn list_diagnostics(program: &Program) -> Vec<Value> {
    program
        .checked
        .compilation
        .diagnostics
        .iter()
        .filter_map(|it| convert_diagnostic(program, it))
        .collect()
}

/// Returns the fixes for the diagnostics on the lines of `range`.
pub fn list_code_actions(program: &Program, uri: &str, range: &Value) -> Value {
    let lines = range["start"]["line"].as_u64()..=range["end"]["line"].as_u64();
    let mut actions = Vec::new();
    for diagnostic in &program.checked.compilation.diagnostics {
        let Some(range) = find_range(program, diagnostic)
            .filter(|it| lines.contains(&it["start"]["line"].as_u64()))
        else {
            continue;
        };
        let mut add_action = |title: String, range: Value, text: String| {
            let edit = json!({"changes": {uri: [{"range": range, "newText": text}]}});
            actions.push(json!({"title": title, "kind": "quickfix", "diagnostics": [convert_diagnostic(program, diagnostic)], "edit": edit}));
        };
        if let Some(name) = &diagnostic.replacement {
            add_action(format!("Replace with `{name}`"), range.clone(), name.clone());
        }
        if let (Some(lint), Some(location)) = (diagnostic.lint, &diagnostic.location) {
            let line = program
                .checked
                .sources
                .sources
                .line(&location.file, location.line)
                .unwrap_or_default();
            let (indent, start) = (
                &line[..line.len() - line.trim_start().len()],
                json!({"line": location.line - 1, "character": 0}),
            );
            let comment = format!("{indent}// ny:allow {}\n", lint.name());
            add_action(
                format!("Allow `{}` on this line", lint.name()),
                json!({"start": start, "end": start}),
                comment,
            );
        }
    }
    actions.into()
}
