//! Drives the server as an editor does.

use std::io::BufReader;
use std::os::unix::net::UnixStream;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use tempfile::TempDir;

const SHAPES: &str = "box Shape { area() { return 0 } }
box Square from Shape {
  side = 2
  // The side, squared.
  override area() { return me.side * me.side }
  scale(factor, offset) { return factor + offset }
}
box Plot { area() { return 1 } }
";
const MAIN: &str = "using \"shapes.nyash\"
local 猫 = \"😀\", square = new Square(), sizes = [square.area()]
print([猫, sizes, new Plot().area(), square.scale(1, 2)])
";

struct Editor {
    connection: BufReader<UnixStream>,
    directory: TempDir,
    text: String,
    diagnostics: Value,
}

impl Editor {
    fn start() -> Self {
        let (connection, server) = UnixStream::pair().unwrap();
        std::thread::spawn(move || ny_lsp::run_server(&server, &mut &server).is_ok());
        let connection = BufReader::new(connection);
        let directory = TempDir::with_prefix("é ").unwrap();
        std::fs::write(directory.path().join("shapes.nyash"), SHAPES).unwrap();
        std::fs::write(
            directory.path().join("other.nyash"),
            "using \"shapes.nyash\"\nprint(new Shape().area())\n",
        )
        .unwrap();
        let mut editor =
            Self { connection, directory, text: String::new(), diagnostics: Value::Null };
        editor.send_request("initialize", json!({"rootUri": editor.format_uri("")})).unwrap();
        editor.send_notification("initialized", json!({}));
        editor.set_text(MAIN);
        editor
    }

    fn format_uri(&self, name: &str) -> String {
        format!("file://{}/{name}", self.directory.path().display()).replace("é ", "%C3%A9%20")
    }

    fn send_notification(&self, method: &str, parameters: Value) {
        Message::from(Notification::new(method.into(), parameters))
            .write(&mut self.connection.get_ref())
            .unwrap();
    }

    fn send_request(&mut self, method: &str, parameters: Value) -> Result<Value, String> {
        Message::from(Request::new(1.into(), method.into(), parameters))
            .write(self.connection.get_mut())
            .unwrap();
        loop {
            match Message::read(&mut self.connection).unwrap().unwrap() {
                Message::Notification(notification) => {
                    self.diagnostics = notification.params["diagnostics"].clone()
                }
                response => {
                    let response = json!(response);
                    return response["error"]["message"]
                        .as_str()
                        .map_or(Ok(response["result"].clone()), |it| Err(it.into()));
                }
            }
        }
    }

    /// The file exists only as a buffer.
    fn set_text(&mut self, text: &str) {
        self.text = text.into();
        let document = json!({"uri": self.format_uri("main.nyash")});
        self.send_notification(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": [{"text": text}]}),
        );
    }

    /// Sends a request for the position at the end of the first `marker`.
    fn query(&mut self, method: &str, marker: &str) -> Result<Value, String> {
        let before = &self.text[..self.text.find(marker).unwrap() + marker.len()];
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({"line": before.matches('\n').count(), "character": character});
        let parameters = json!({
            "textDocument": {"uri": self.format_uri("main.nyash")},
            "position": position,
            "range": {"start": {"line": 0, "character": 0}, "end": position},
            "newName": "renamed",
        });
        self.send_request(&format!("textDocument/{method}"), parameters)
    }

    fn list_values(&mut self, method: &str, marker: &str, pointer: &str) -> Vec<Value> {
        let items = self.query(method, marker).unwrap();
        items
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item.pointer(pointer).unwrap().clone())
            .collect()
    }
}

#[test]
fn hover_and_hints_show_inferred_types() {
    let mut editor = Editor::start();
    let hover = editor.query("hover", "sizes").unwrap();
    assert_eq!(hover["contents"]["value"], "```nyash\nsizes: ArrayBox<Integer>\n```");
    assert_eq!(hover["range"]["start"], json!({"line": 1, "character": 39}));
    let hover = editor.query("hover", "square.ar").unwrap();
    assert_eq!(hover["contents"]["value"], "```nyash\narea(): Integer\n```\nThe side, squared.");
    assert_eq!(
        editor.list_values("inlayHint", "print", "/label"),
        [": String", ": Square", ": ArrayBox<Integer>"]
    );
    assert_eq!(editor.diagnostics, json!([]));
}

#[test]
fn completion_lists_the_members_of_the_receiver_in_incomplete_code() {
    let mut editor = Editor::start();
    for (line, present, absent) in [
        ("square.", "scale", "push"),
        ("sizes.", "push", "scale"),
        ("print(猫.toU)", "toUpper", "push"),
        ("JSONBox.", "decode", "print"),
        ("squ", "square", "scale"),
    ] {
        editor.set_text(&format!("{MAIN}\n{line}"));
        let labels = editor.list_values(
            "completion",
            &format!("\n\n{}", line.trim_end_matches(')')),
            "/label",
        );
        assert!(
            labels.contains(&present.into()) && !labels.contains(&absent.into()),
            "{line}: {labels:?}"
        );
    }
}

#[test]
fn signature_help_marks_the_current_argument() {
    let help = Editor::start().query("signatureHelp", "scale(1, ").unwrap();
    assert_eq!(
        (&help["signatures"][0]["label"], &help["activeParameter"]),
        (&"scale(factor, offset)".into(), &1.into())
    );
}

#[test]
fn rename_covers_overrides_in_every_file_but_not_other_boxes() {
    let mut editor = Editor::start();
    assert_eq!(
        editor.list_values("definition", "new Squ", "/uri"),
        [editor.format_uri("shapes.nyash")]
    );
    let changes = editor.query("rename", "square.area").unwrap()["changes"].clone();
    let count_edits = |name| changes[editor.format_uri(name)].as_array().unwrap().len();
    assert_eq!(["main.nyash", "shapes.nyash", "other.nyash"].map(count_edits), [1, 2, 1]);
    assert_eq!(editor.list_values("references", "猫", "/range/start/line"), [1, 2]);
    assert!(editor.query("rename", "print").is_err());
}

#[test]
fn diagnostics_have_fixes_and_continue_past_a_syntax_error() {
    let mut editor = Editor::start();
    editor.set_text("function broken() { local = }\nprint(\"😀\".lenght())\n");
    let titles = editor.list_values("codeAction", "lenght", "/title");
    assert_eq!(titles, ["Replace with `length`", "Allow `failing-operation` on this line"]);
    assert_eq!(editor.diagnostics[0]["severity"], 1);
    assert_eq!(editor.diagnostics[1]["range"]["start"], json!({"line": 1, "character": 11}));
}

#[test]
fn outline_and_formatting_use_the_buffer() {
    let mut editor = Editor::start();
    editor.set_text("box Cat {\r\nname\r\n}");
    assert_eq!(editor.list_values("documentSymbol", "Cat", "/children/0/name"), ["name"]);
    assert_eq!(
        editor.list_values("formatting", "Cat", "/newText"),
        ["box Cat {\r\n  name\r\n}\r\n"]
    );
}

#[test]
fn every_prefix_of_a_program_gets_an_answer() {
    let (mut editor, text) =
        (Editor::start(), [SHAPES, &MAIN[MAIN.find('\n').unwrap()..]].concat());
    for (end, _) in text.char_indices() {
        editor.set_text(&text[..end]);
        for method in
            ["completion", "hover", "signatureHelp", "references", "inlayHint", "documentSymbol"]
        {
            assert!(editor.query(method, &text[..end]).is_ok(), "{method} at {end}");
        }
    }
}
