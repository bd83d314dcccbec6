//! Reads a plugin box's configuration from a manifest. No library is opened.

use std::env::consts::DLL_EXTENSION;
use std::path::{Path, PathBuf};

use mir_schema::Interner;
use mir_schema::mir::{PluginBox, PluginMethod};
use toml::Value;

use super::manifest::{Manifest, get_nested_value, iter_strings, read_toml};
use super::reader::SourceReader;
use crate::collector::DiagnosticCollector;

fn find_library<'m>(manifest: &'m Manifest, name: &str) -> Option<(&'m String, &'m Value)> {
    let mut libraries = manifest.table.get("libraries")?.as_table()?.iter();
    libraries
        .find(|(_, settings)| iter_strings(settings.get("boxes")).any(|provided| provided == name))
}

/// Returns all boxes of the library that provides the box `name`.
pub fn list_library_boxes<'m>(manifest: &'m Manifest, name: &str) -> Option<Vec<&'m str>> {
    Some(iter_strings(find_library(manifest, name)?.1.get("boxes")).collect())
}

pub fn find_plugin_box(
    manifest: &Manifest,
    name: &str,
    reader: &SourceReader,
    interner: &Interner,
    diagnostics: &mut DiagnosticCollector,
) -> Option<PluginBox> {
    let (library, settings) = find_library(manifest, name)?;
    let paths = list_library_paths(
        manifest,
        settings.get("path").and_then(Value::as_str).unwrap_or(library),
    );
    let plugin_metadata = paths
        .iter()
        .map(|path| path.with_file_name("nyash_box.toml"))
        .find(|path| reader.file_system.is_file(path))
        .and_then(|path| read_toml(&path, reader, diagnostics));
    // The plugin's `nyash_box.toml` takes precedence: it is updated with the plugin, whereas a
    // manifest may be stale.
    let metadata_tables =
        [plugin_metadata.as_ref().and_then(|table| table.get(name)), settings.get(name)];
    let get_setting = |key: &'static str| {
        metadata_tables.into_iter().flatten().filter_map(move |table| table.get(key))
    };
    let mut methods: Vec<PluginMethod> = Vec::new();
    for (method, entry) in
        get_setting("lifecycle").chain(get_setting("methods")).filter_map(Value::as_table).flatten()
    {
        let name = interner.intern(method);
        let id = entry.get("method_id").or_else(|| entry.get("id")).and_then(as_id);
        if let Some(id) = id.filter(|_| methods.iter().all(|existing| existing.name != name)) {
            methods.push(PluginMethod { name, id });
        }
    }
    Some(PluginBox {
        name: interner.intern(name),
        library: library.clone(),
        paths: paths.iter().map(|path| ny_cli::decode_os_string(path.as_os_str()).into()).collect(),
        type_id: get_setting("type_id").find_map(as_id),
        singleton: get_setting("singleton").find_map(Value::as_bool).unwrap_or(false),
        methods,
    })
}

fn as_id(value: &Value) -> Option<u32> {
    value.as_integer()?.try_into().ok()
}

/// Gives `path` the platform's library extension. A version number is not an extension, so
/// `libx.so.1` is unchanged and `libx-1.2` becomes `libx-1.2.so`.
fn with_library_extension(path: &str) -> PathBuf {
    let is_version_character = |character: char| character.is_ascii_digit() || character == '.';
    let unversioned = Path::new(path.trim_end_matches(is_version_character));
    let path = Path::new(path);
    if unversioned.extension().is_some_and(|extension| extension == DLL_EXTENSION) {
        path.into()
    } else if path
        .extension()
        .is_some_and(|it| it.as_encoded_bytes().iter().all(u8::is_ascii_digit))
    {
        path.with_added_extension(DLL_EXTENSION)
    } else {
        path.with_extension(DLL_EXTENSION)
    }
}

/// Returns the `configured` path, then its file name in each search path of `manifest`.
fn list_library_paths(manifest: &Manifest, configured: &str) -> Vec<PathBuf> {
    let configured = with_library_extension(configured);
    let file_name = configured.file_name().unwrap_or_default();
    let searched =
        iter_strings(get_nested_value(&manifest.table, &["plugin_paths", "search_paths"]))
            .map(|directory| manifest.directory.join(directory).join(file_name));
    [manifest.directory.join(&configured)].into_iter().chain(searched).collect()
}
