//! The message loop. A document is checked when a request needs it, or when no message is waiting, so
//! a burst of edits costs one check.
//!
//! It has one thread, because the allocator of `ny` does not return a block to the thread that allocated it.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{BufReader, Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::navigation::{self, References};
use crate::program::Program;
use crate::workspace::{Document, Workspace, parse_uri};
use crate::{completion, diagnostics, hover};

type ServerResult<T> = Result<T, Box<dyn Error>>;

struct Server<'a> {
    output: &'a mut dyn Write,
    workspace: Workspace,
    /// Has an entry for each open document whose check is current.
    programs: BTreeMap<PathBuf, Program>,
    latest_edited: PathBuf,
}

fn list_capabilities() -> Value {
    json!({
        "textDocumentSync": {"openClose": true, "change": 1, "save": true},
        "hoverProvider": true,
        "inlayHintProvider": true,
        "completionProvider": {"triggerCharacters": [".", ":"]},
        "signatureHelpProvider": {"triggerCharacters": ["(", ","]},
        "definitionProvider": true,
        "referencesProvider": true,
        "renameProvider": true,
        "documentSymbolProvider": true,
        "documentFormattingProvider": true,
        "codeActionProvider": true,
    })
}

/// Serves one client. Returns `false` if it has left without a shutdown request. `input` has no buffer.
pub fn run_server(input: impl Read + AsFd, output: &mut dyn Write) -> ServerResult<bool> {
    let workspace = Workspace { root: std::env::current_dir()?, documents: BTreeMap::new() };
    let mut server =
        Server { output, workspace, programs: BTreeMap::new(), latest_edited: PathBuf::new() };
    let (mut input, mut has_shut_down) = (BufReader::new(input), false);
    loop {
        let mut request = ny_os::PollRequest::new(None);
        request.add(Some(input.get_ref().as_fd()), libc::POLLIN);
        let is_idle = || input.buffer().is_empty() && !request.is_ready();
        while is_idle()
            && let Some(path) = server.find_unchecked_document()
        {
            server.check_document(&path)?;
        }
        match Message::read(&mut input)? {
            Some(Message::Request(Request { id, method, params })) if method == "initialize" => {
                params["rootUri"].as_str().inspect(|uri| server.workspace.root = parse_uri(uri));
                server.send_message(Response::new_ok(
                    id,
                    json!({"capabilities": list_capabilities()}),
                ))?;
            }
            Some(Message::Request(request)) if request.method == "shutdown" => {
                has_shut_down = true;
                server.send_message(Response::new_ok(request.id, ()))?;
            }
            Some(Message::Request(request)) => server.handle_request(request)?,
            Some(Message::Notification(notification)) if notification.method != "exit" => {
                server.handle_notification(notification)?
            }
            Some(Message::Response(_)) => {}
            _ => return Ok(has_shut_down),
        }
    }
}

impl Server<'_> {
    fn send_message(&mut self, message: impl Into<Message>) -> ServerResult<()> {
        Ok(message.into().write(&mut self.output)?)
    }

    fn find_unchecked_document(&self) -> Option<PathBuf> {
        let unchecked =
            self.workspace.documents.keys().filter(|path| !self.programs.contains_key(*path));
        unchecked.min_by_key(|path| **path != self.latest_edited).cloned()
    }

    fn publish_diagnostics(&mut self, uri: &str, diagnostics: Vec<Value>) -> ServerResult<()> {
        let parameters = json!({"uri": uri, "diagnostics": diagnostics});
        self.send_message(Notification::new("textDocument/publishDiagnostics".into(), parameters))
    }

    fn check_document(&mut self, path: &Path) -> ServerResult<()> {
        let program = Program::check(&self.workspace, path);
        self.publish_diagnostics(
            &self.workspace.format_uri(path),
            diagnostics::list_diagnostics(&program),
        )?;
        self.programs.insert(path.into(), program);
        Ok(())
    }

    fn handle_notification(
        &mut self,
        Notification { method, params }: Notification,
    ) -> ServerResult<()> {
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        let (path, changes) = (parse_uri(uri), params["contentChanges"].as_array());
        let text =
            changes.and_then(|it| it.last()).unwrap_or(&params["textDocument"])["text"].as_str();
        match (method.as_str(), text) {
            ("textDocument/didOpen" | "textDocument/didChange", Some(text)) => {
                self.workspace
                    .documents
                    .insert(path.clone(), Document { uri: uri.into(), text: text.into() });
            }
            ("textDocument/didClose", _) => {
                self.workspace.documents.remove(&path);
                self.publish_diagnostics(uri, Vec::new())?;
            }
            ("textDocument/didSave" | "workspace/didChangeWatchedFiles", _) => {
                self.programs.clear()
            }
            _ => return Ok(()),
        }
        self.programs.retain(|root, program| *root != path && !program.paths.contains(&path));
        self.latest_edited = path;
        Ok(())
    }

    fn handle_request(&mut self, Request { id, method, params }: Request) -> ServerResult<()> {
        let path = parse_uri(params["textDocument"]["uri"].as_str().unwrap_or_default());
        if self.workspace.documents.contains_key(&path) && !self.programs.contains_key(&path) {
            self.check_document(&path)?;
        }
        let response = match self.compute_result(&method, &path, &params) {
            Ok(result) => Response::new_ok(id, result),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        };
        self.send_message(response)
    }

    fn compute_result(
        &self,
        method: &str,
        path: &Path,
        params: &Value,
    ) -> Result<Option<Value>, (ErrorCode, String)> {
        let unsupported =
            || (ErrorCode::MethodNotFound, format!("the method `{method}` is not supported"));
        let (workspace, name) =
            (&self.workspace, method.strip_prefix("textDocument/").ok_or_else(unsupported)?);
        let (Some(program), Some(document)) =
            (self.programs.get(path), workspace.documents.get(path))
        else {
            return Ok(None);
        };
        let offset = program.parse_position(&params["position"]);
        let find_references = || offset.map(|offset| References::find(workspace, program, offset));
        Ok(match name {
            "hover" => offset.and_then(|offset| hover::describe_position(program, offset)),
            "signatureHelp" => offset.and_then(|offset| hover::describe_call(program, offset)),
            "inlayHint" => hover::list_inlay_hints(program, &params["range"]),
            "completion" => offset.map(|offset| completion::list_completions(program, offset)),
            "definition" => offset.map(|offset| navigation::list_definitions(workspace, program, offset)),
            "references" => find_references().map(|it| it.locations.into_values().collect()),
            "rename" => {
                let edit = find_references().map(|it| it.build_rename_edit(params["newName"].as_str().unwrap_or_default()));
                edit.transpose().map_err(|message| (ErrorCode::RequestFailed, message))?
            }
            "documentSymbol" => Some(navigation::list_symbols(program, None)),
            "codeAction" => Some(diagnostics::list_code_actions(program, &document.uri, &params["range"])),
            "formatting" => ny_fmt::format_source(&document.text).ok().filter(|text| *text != document.text).map(|text| {
                let last_line = document.text.rsplit('\n').next().unwrap_or_default();
                let end = json!({"line": document.text.matches('\n').count(), "character": last_line.encode_utf16().count()});
                json!([{"range": {"start": {"line": 0, "character": 0}, "end": end}, "newText": text}])
            }),
            _ => return Err(unsupported()),
        })
    }
}
