//! PathBox, which manipulates path strings and never accesses the file system.

use super::prelude::*;

struct PathBox;

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for PathBox {
    const CLASS: ClassId = ClassId::PATH;
}

entries! {
    /// A box of path functions. None accesses the file system.
    PathNew: Constructor("PathBox") [] () -> [Object(ClassId::PATH)] FRESH = Native::new(PathBox);
    /// Joins `base` and `rest` with `/`, unless `base` is empty or ends in one.
    PathJoin: Stateless(PATH) ["join"] (base: Str, rest: Str) -> [Str] = join_paths(base, rest);
    /// The path without its last component, ignoring a trailing `/`: `""` for `a`, and `/` for
    /// `/a`.
    PathDirname: Stateless(PATH) ["dirname"] (path: Str) -> [Str] = get_dirname(path.as_str());
    /// The last component, ignoring a trailing `/`.
    PathBasename: Stateless(PATH) ["basename"] (path: Str) -> [Str] = split_last_component(path.as_str()).1;
    /// The last extension with its dot; `""` for `a` and `.rc`.
    PathExtname: Stateless(PATH) ["extname"] (path: Str) -> [Str] = get_extension(path.as_str());
    /// Whether the path starts with `/`.
    PathIsAbs: Stateless(PATH) ["isAbs" "is_abs"] (path: Str) -> [Bool]
        = path.as_str().starts_with('/');
    /// Folds `.`, `..` and `//`. A relative path keeps its leading `..`; an empty one becomes `.`.
    PathNormalize: Stateless(PATH) ["normalize"] (path: Str) -> [Str] = normalize_path(path.as_str());
}

fn join_paths(base: &Str, rest: &Str) -> Strong<Str> {
    let mut path = Str::with_capacity(base.byte_len() + 1 + rest.byte_len());
    path.push(base);
    if !base.is_empty() && !base.as_str().ends_with('/') {
        path.push_char('/');
    }
    path.push(rest);
    path
}

/// Returns the parent path and the last component.
fn split_last_component(path: &str) -> (&str, &str) {
    let path = path.trim_end_matches('/');
    path.rsplit_once('/').unwrap_or(("", path))
}

fn get_dirname(path: &str) -> &str {
    match split_last_component(path).0.trim_end_matches('/') {
        "" if path.starts_with('/') => "/",
        directory => directory,
    }
}

fn get_extension(path: &str) -> &str {
    let name = split_last_component(path).1.trim_start_matches('.');
    name.rfind('.').map_or("", |dot| &name[dot..])
}

fn normalize_path(path: &str) -> String {
    let mut out = String::with_capacity(path.len() + 1);
    let is_absolute = path.starts_with('/');
    // Each component is written after a slash. `..` can remove only those beyond `min_length`.
    let mut min_length = 0;
    let mut start = 0;
    for component in path.as_bytes().split(|&byte| byte == b'/') {
        match component {
            b"" | b"." => {}
            b".." if out.len() > min_length => out.truncate(out.rfind('/').unwrap_or(0)),
            b".." if is_absolute => {}
            _ => {
                out.push('/');
                out.push_str(&path[start..][..component.len()]);
                min_length = if component == b".." { out.len() } else { min_length };
            }
        }
        start += component.len() + 1;
    }
    match (is_absolute, out.is_empty()) {
        (true, true) => "/".into(),
        (true, false) => out,
        (false, true) => ".".into(),
        (false, false) => out.split_off(1),
    }
}
