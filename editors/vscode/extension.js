const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

exports.activate = async () => {
  const command = workspace.getConfiguration("nyash").get("path", "ny");
  const documentSelector = [{ language: "nyash" }];
  client = new LanguageClient("nyash", "Nyash", { command, args: ["lsp"] }, { documentSelector });
  await client.start();
};

exports.deactivate = () => client?.stop();
