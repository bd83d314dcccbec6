//! Finds a plugin box, statically linked or in a shared library, and validates its descriptor.
//!
//! Invariant: a library is initialised at most once per runtime and is never unloaded, so its
//! functions stay valid.

use super::abi::{BIRTH, Invoke, Resolve, TAG, TypeBox, VERSION};
use crate::dynamic_library::{DynamicLoader, SymbolAddress};
use crate::environment;
use crate::metadata::Plugin;
use crate::state::{Extension, ExtensionSlot, get_extension};
use std::cell::RefCell;
use std::ffi::{CStr, CString, OsStr};
use std::mem::transmute;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

type InitFn = extern "C" fn() -> i32;
type ShutdownFn = extern "C" fn();

/// The symbols of one box and of its library.
#[derive(Clone, Copy)]
struct Exports {
    typebox: *const TypeBox,
    init: Option<InitFn>,
    shutdown: Option<ShutdownFn>,
}

/// The functions of a box whose library is initialised.
#[derive(Clone, Copy)]
pub struct BoxFunctions {
    resolve: Option<Resolve>,
    invoke: Invoke,
}

#[derive(Default)]
pub struct LibraryRegistry {
    linked_boxes: RefCell<Vec<Exports>>,
    /// The address of each `nyash_plugin_init` that has run, with its result.
    init_results: RefCell<Vec<(usize, i32)>>,
    shutdown_hooks: RefCell<Vec<ShutdownFn>>,
}

// SAFETY: no other type uses this slot.
unsafe impl Extension for LibraryRegistry {
    const SLOT: ExtensionSlot = ExtensionSlot::PluginLibraries;
}

impl LibraryRegistry {
    /// Runs the shutdown hooks in reverse order of initialisation.
    pub fn shut_down_libraries(&self) {
        self.shutdown_hooks.take().into_iter().rev().for_each(|shutdown| shutdown());
    }
}

impl Drop for LibraryRegistry {
    fn drop(&mut self) {
        self.shut_down_libraries();
    }
}

/// Registers a box that is linked into the executable. It takes precedence over any shared library.
///
/// # Safety
///
/// The caller holds the runtime, and the arguments are a plugin's exported symbols.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ny_link_plugin(
    typebox: *const TypeBox,
    init: Option<InitFn>,
    shutdown: Option<ShutdownFn>,
) {
    get_extension::<LibraryRegistry>().linked_boxes.borrow_mut().push(Exports {
        typebox,
        init,
        shutdown,
    });
}

/// Finds the box and initialises its library, or returns the cause of the failure.
pub fn load_box(plugin: &Plugin) -> Result<BoxFunctions, String> {
    environment::export_variables();
    let exports = find_linked_box(&plugin.name).map_or_else(|| open_shared_library(plugin), Ok)?;
    let typebox = exports.validate_descriptor()?;
    let invoke = typebox.invoke_id.ok_or("the box has no `invoke_id` function")?;
    exports.initialize_library()?;
    Ok(BoxFunctions { resolve: typebox.resolve, invoke })
}

impl BoxFunctions {
    /// Returns the plugin's id for `method`, or `None` if it returns 0 (unknown).
    pub fn resolve(&self, method: &str) -> Option<u32> {
        let name = CString::new(method).ok()?;
        // SAFETY: the ABI specifies this signature for `resolve`.
        Some(unsafe { self.resolve?(name.as_ptr()) }).filter(|&id| id != BIRTH)
    }

    /// Calls `invoke_id` once. Returns its status code and the length that it stored in `out_len`.
    #[inline(always)]
    pub fn invoke(&self, instance: u32, method: u32, args: &[u8], out: &mut [u8]) -> (i32, usize) {
        let mut len = out.len();
        // SAFETY: the ABI specifies this signature for `invoke_id`, and that it stays within both
        // buffers.
        let code = unsafe {
            (self.invoke)(instance, method, args.as_ptr(), args.len(), out.as_mut_ptr(), &mut len)
        };
        (code, len)
    }
}

impl Exports {
    fn validate_descriptor(&self) -> Result<&'static TypeBox, String> {
        // SAFETY: only the first word is read, and every ABI version has it.
        let (tag, version, size) = unsafe {
            ((*self.typebox).abi_tag, (*self.typebox).version, (*self.typebox).struct_size)
        };
        if tag != TAG {
            Err(format!("bad ABI tag {tag:#010x}; expected {TAG:#010x}"))
        } else if version != VERSION {
            Err(format!("ABI version {version} is not supported; expected {VERSION}"))
        } else if usize::from(size) < size_of::<TypeBox>() {
            Err(format!("`struct_size` is {size}; expected at least {}", size_of::<TypeBox>()))
        } else {
            // SAFETY: `struct_size` covers the whole descriptor, and its library is never unloaded.
            Ok(unsafe { &*self.typebox })
        }
    }

    fn initialize_library(&self) -> Result<(), String> {
        if let Some(init) = self.init {
            let mut results = get_extension::<LibraryRegistry>().init_results.borrow_mut();
            let previous = results.iter().find(|(address, _)| *address == init as usize);
            let code = previous.map_or_else(|| init(), |&(_, code)| code);
            if previous.is_none() {
                results.push((init as usize, code));
            }
            if code != 0 {
                return Err(format!("`nyash_plugin_init` failed with code {code}"));
            }
        }
        let mut shutdowns = get_extension::<LibraryRegistry>().shutdown_hooks.borrow_mut();
        let is_new = |&new: &ShutdownFn| !shutdowns.iter().any(|&it| std::ptr::fn_addr_eq(it, new));
        let shutdown = self.shutdown.filter(is_new);
        shutdowns.extend(shutdown);
        Ok(())
    }
}

/// Returns the linked box called `name`, or else one with an invalid descriptor, whose name cannot
/// be read, so that its error is reported.
fn find_linked_box(name: &str) -> Option<Exports> {
    let linked = get_extension::<LibraryRegistry>().linked_boxes.borrow();
    let is_named = |typebox: &TypeBox| {
        // SAFETY: the name in a checked descriptor is a C string.
        !typebox.name.is_null()
            && unsafe { CStr::from_ptr(typebox.name) }.to_bytes() == name.as_bytes()
    };
    let named = linked.iter().find(|it| it.validate_descriptor().is_ok_and(is_named));
    named.or_else(|| linked.iter().find(|it| it.validate_descriptor().is_err())).copied()
}

/// The configured paths, then the directories in `NYASH_PLUGIN_PATHS`, then that of the executable.
fn list_candidate_paths(plugin: &Plugin) -> Vec<PathBuf> {
    let to_path = |text: &String| PathBuf::from(&ny_os::encode_os_string(text));
    let mut paths: Vec<_> = plugin.paths.iter().map(to_path).collect();
    let configured_path = to_path(plugin.paths.first().unwrap_or(&plugin.library));
    let file = configured_path.file_name();
    let listed = std::env::var_os("NYASH_PLUGIN_PATHS").unwrap_or_default();
    let listed =
        std::env::split_paths(&listed).filter(|directory| !directory.as_os_str().is_empty());
    let executable_directory = find_executable_directory();
    for path in
        listed.chain(executable_directory).filter_map(|directory| Some(directory.join(file?)))
    {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}

/// An in-memory executable has no directory, and the kernel reports it as `/memfd:NAME (deleted)`.
/// `ny` passes its own path as `NAME`, so the result is then the directory of `ny`.
fn find_executable_directory() -> Option<PathBuf> {
    let executable = std::env::current_exe().ok()?;
    let bytes = executable.as_os_str().as_bytes();
    let path = Path::new(OsStr::from_bytes(bytes.strip_prefix(b"/memfd:").unwrap_or(bytes)));
    path.parent().filter(|directory| directory.is_absolute()).map(Path::to_owned)
}

fn open_shared_library(plugin: &Plugin) -> Result<Exports, String> {
    let loader = DynamicLoader::find()
        .ok_or("a static executable cannot load a library; build it with `--link-plugin`")?;
    let tried = list_candidate_paths(plugin);
    let path = tried.iter().find(|path| path.is_file()).ok_or_else(|| {
        let tried: Vec<_> = tried.iter().map(|path| path.to_string_lossy()).collect();
        format!("library not found; tried {}", tried.join(", "))
    })?;
    // Without a slash, the loader would search the system's directories instead.
    let library = loader.open_library(Path::new(".").join(path).as_os_str())?;
    let name = format!("nyash_typebox_{}", plugin.name);
    let typebox = library
        .find_symbol(&name)
        .ok_or_else(|| format!("{} does not export `{name}`", path.display()))?;
    let [init, shutdown] =
        ["nyash_plugin_init", "nyash_plugin_shutdown"].map(|name| library.find_symbol(name));
    // SAFETY: each symbol has the type that the plugin ABI specifies.
    unsafe {
        Ok(Exports {
            typebox: typebox.cast().as_ptr(),
            init: init.map(|it| transmute::<SymbolAddress, InitFn>(it)),
            shutdown: shutdown.map(|it| transmute::<SymbolAddress, ShutdownFn>(it)),
        })
    }
}
