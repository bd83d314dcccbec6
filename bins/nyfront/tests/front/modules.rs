use std::fs;

use nyfront::{Compilation, Options, PluginMode};
use tempfile::TempDir;

use crate::{render_diagnostics, verify_compilation};

/// Compiles `app/main.nyash` in a temporary directory that contains `files`.
fn compile_project(files: &[(&str, &str)], plugins: PluginMode) -> Compilation {
    let dir = TempDir::new().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    nyfront::compile(&dir.path().join("app/main.nyash"), &Options { plugins, ..Options::default() })
}

#[test]
fn module_search_uses_the_first_matching_level() {
    let manifest = "\u{feff}[modules]\r\na.b = 'exact.hako'\r\n[module_roots]\r\na = 'rooted'\r\n[using]\r\npaths = ['lib']";
    let levels = ["exact.hako", "rooted/b.hako", "app/a/b.nyash", "lib/a/b.hako"];
    for first in 0..levels.len() {
        let mut files = vec![("hako.toml", manifest), ("app/main.nyash", "using a.b")];
        files.extend(levels[first..].iter().map(|&name| (name, "")));
        let module = verify_compilation(compile_project(&files, PluginMode::Declared));
        assert!(module.files[1].ends_with(levels[first]), "{:?}", module.files);
    }
}

#[test]
fn missing_or_ambiguous_module_lists_the_candidate_paths() {
    let root = ("app/main.nyash", "using util");
    let missing = render_diagnostics(&compile_project(
        &[root, ("nyash.toml", "using.paths = ['lib']")],
        PluginMode::Off,
    ));
    let ambiguous = render_diagnostics(&compile_project(
        &[root, ("app/util.hako", ""), ("app/util.nyash", "")],
        PluginMode::Off,
    ));
    assert!(missing.contains("cannot find") && missing.contains("lib/util.nyash"), "{missing}");
    assert!(ambiguous.contains("ambiguous") && ambiguous.contains("app/util.hako"), "{ambiguous}");
}

#[test]
fn a_long_cycle_of_imports_loads_each_file_once() {
    let count = 1000;
    let modules: Vec<_> = (0..count)
        .map(|n| (format!("app/m{n}.nyash"), format!("using m{}", (n + 1) % count)))
        .collect();
    let mut files: Vec<_> =
        modules.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    files.push(("app/main.nyash", "using m0 using '../app/m0.nyash' using main"));
    assert_eq!(verify_compilation(compile_project(&files, PluginMode::Off)).files.len(), count + 1);
}

#[test]
fn a_manifest_is_read_only_when_it_is_needed() {
    let with = |source| {
        compile_project(
            &[("hako.toml", "\n[modules"), ("app/main.nyash", source)],
            PluginMode::Declared,
        )
    };
    verify_compilation(with("new ArrayBox()"));
    let rejected = render_diagnostics(&with("new CounterBox()"));
    assert!(rejected.contains("invalid TOML") && rejected.contains("hako.toml:2:"), "{rejected}");
}

#[test]
fn plugin_boxes_follow_the_manifest_and_the_mode() {
    let manifest = "plugin_paths.search_paths = ['built']
[libraries.demo]
boxes = ['CounterBox', 'MapBox', 'UnusedBox']
path = 'plugins/libdemo.dll'
CounterBox = { type_id = 7, singleton = true, methods = { inc.method_id = 4, get.method_id = 2 } }";
    let files = [
        ("hako.toml", manifest),
        ("plugins/nyash_box.toml", "CounterBox.methods.inc.id = 1"),
        ("app/main.nyash", "new CounterBox() new MapBox()"),
    ];
    let compile_in_mode = |mode| verify_compilation(compile_project(&files, mode));
    assert_eq!(compile_in_mode(PluginMode::Off).plugin_boxes, []);
    assert_eq!(compile_in_mode(PluginMode::Preferred).plugin_boxes.len(), 2);
    let module = compile_in_mode(PluginMode::Declared);
    let [counter] = &module.plugin_boxes[..] else { panic!("expected one plugin box") };
    let ids: Vec<_> = counter
        .methods
        .iter()
        .map(|method| (module.interner.resolve(method.name), method.id))
        .collect();
    assert_eq!(
        (ids, counter.type_id, counter.singleton),
        (vec![("inc", 1), ("get", 2)], Some(7), true)
    );
    let library = |dir| format!("{dir}/libdemo.{}", std::env::consts::DLL_EXTENSION);
    assert!(
        counter.paths[0].ends_with(&library("plugins"))
            && counter.paths[1].ends_with(&library("built"))
    );
}
