use std::fs;

use nyfront::{Options, PluginMode};
use tempfile::TempDir;

use crate::verify_compilation;

const MANIFEST: &str = "[libraries.json]
boxes = ['JsonDocBox', 'JsonNodeBox']
JsonDocBox.type_id = 70
JsonNodeBox.type_id = 71
[libraries.other]
boxes = ['PathBox', 'CounterBox', 'DirectArrayI64']
";

/// Compiles `source` beside `MANIFEST` followed by `extra_settings`, and returns the names of its
/// plugin boxes.
fn list_plugin_boxes(source: &str, extra_settings: &str, options: &Options) -> Vec<String> {
    let directory = TempDir::new().unwrap();
    for (name, text) in [
        ("nyash.toml", [MANIFEST, extra_settings].concat().as_str()),
        ("library.nyash", "function makeCounter() { return new CounterBox() }"),
        ("main.nyash", source),
    ] {
        fs::write(directory.path().join(name), text).unwrap();
    }
    let module =
        verify_compilation(nyfront::compile(&directory.path().join("main.nyash"), options));
    module.plugin_boxes.iter().map(|plugin| module.interner.resolve(plugin.name).into()).collect()
}

#[test]
fn preference_applies_to_all_boxes_or_to_one() {
    let source = "new JsonDocBox() new PathBox()";
    let prefer_all = Options { plugins: PluginMode::Preferred, ..Options::default() };
    let prefer_one = Options { preferred_plugins: vec!["JsonDocBox".into()], ..Options::default() };
    let no_plugins = Options { plugins: PluginMode::Off, ..Options::default() };
    let setting = "PathBox.prefer_over_builtin = true";
    assert_eq!(list_plugin_boxes(source, "", &Options::default()), [""; 0]);
    assert_eq!(
        list_plugin_boxes(source, "", &prefer_all),
        ["JsonDocBox", "PathBox", "JsonNodeBox"]
    );
    assert_eq!(list_plugin_boxes(source, "", &prefer_one), ["JsonDocBox", "JsonNodeBox"]);
    assert_eq!(list_plugin_boxes(source, setting, &Options::default()), ["PathBox"]);
    assert_eq!(list_plugin_boxes(source, setting, &no_plugins), [""; 0]);
}

#[test]
fn a_newer_builtin_box_does_not_hide_a_plugin_box() {
    let boxes = list_plugin_boxes("new DirectArrayI64()", "", &Options::default());
    assert_eq!(boxes, ["DirectArrayI64"]);
}

#[test]
fn an_importer_does_not_hide_the_plugin_box_of_a_library() {
    let source = "using library\nbox CounterBox { } new CounterBox()";
    assert_eq!(list_plugin_boxes(source, "", &Options::default()), ["CounterBox"]);
}
