//! The loaded plugin boxes, and the objects that represent their instances.
//!
//! Invariant: an instance has at most one object at a time, and is in its box's
//! `pending_finalization` table exactly until it is finalised.

use super::abi::{BIRTH, FINI};
use super::error::PluginError;
use super::library::{self, BoxFunctions, LibraryRegistry};
use super::tlv;
use crate::layout::{ClassId, Header, Value};
use crate::metadata::Plugin;
use crate::object::{Native, Payload};
use crate::state::{self, Extension, ExtensionSlot, get_extension};
use crate::value::Owned;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

/// A method may have side effects before it detects a short buffer, so the initial buffer fits an
/// entry of the maximum size.
pub const REPLY_CAPACITY: usize = tlv::HEADERS_SIZE + tlv::MAX_PAYLOAD;
/// A fini needs no reply, but some plugins write a short one.
const FINI_REPLY_CAPACITY: usize = 256;

/// A plugin box whose library is loaded.
pub struct LoadedBox {
    pub plugin: &'static Plugin,
    pub functions: BoxFunctions,
    /// The id of each of `ProgramMetadata::plugin_methods`. `BIRTH` means not yet resolved.
    /// A method that a replacement program adds has no element, and is resolved on each call.
    pub method_ids: Box<[Cell<u32>]>,
    /// The instance id of a singleton, once created. It lives until the program ends.
    pub singleton_id: Cell<Option<u32>>,
    pub reply_buffer: RefCell<Box<[u8; REPLY_CAPACITY]>>,
    /// The instances that still need a fini, each with its object if it has one.
    pending_finalization: RefCell<BTreeMap<u32, Option<*mut Header>>>,
}

/// The payload of an object that represents a plugin instance.
pub struct PluginInstanceHandle {
    pub owner: Rc<LoadedBox>,
    /// `None` after its fini.
    pub id: Cell<Option<u32>>,
}

// SAFETY: no other payload has this class, and it traces nothing.
unsafe impl Payload for PluginInstanceHandle {
    const CLASS: ClassId = ClassId::PLUGIN_INSTANCE;
}

#[derive(Default)]
pub struct PluginHost {
    loaded_boxes: RefCell<Vec<Rc<LoadedBox>>>,
    pub request_buffer: RefCell<Vec<u8>>,
}

// SAFETY: no other type uses this slot.
unsafe impl Extension for PluginHost {
    const SLOT: ExtensionSlot = ExtensionSlot::PluginHost;
}

impl PluginHost {
    /// Finalises every live instance, in reverse order of loading and of instance id.
    fn finalize_instances(&self) {
        for loaded in self.loaded_boxes.take().into_iter().rev() {
            let pending: Vec<u32> =
                loaded.pending_finalization.borrow().keys().rev().copied().collect();
            pending.into_iter().for_each(|id| loaded.send_fini(id));
        }
    }
}

impl Drop for PluginHost {
    fn drop(&mut self) {
        self.finalize_instances();
    }
}

impl LoadedBox {
    /// Loads the box on first use.
    pub fn get_or_load(plugin: &'static Plugin) -> Result<Rc<LoadedBox>, PluginError> {
        let mut loaded_boxes = get_extension::<PluginHost>().loaded_boxes.borrow_mut();
        if let Some(existing) = loaded_boxes.iter().find(|it| it.plugin.class == plugin.class) {
            return Ok(existing.clone());
        }
        let loaded = Rc::new(LoadedBox {
            plugin,
            functions: library::load_box(plugin).map_err(PluginError::Load)?,
            method_ids: state::get_metadata()
                .plugin_methods
                .iter()
                .map(|_| Cell::new(BIRTH))
                .collect(),
            singleton_id: Cell::new(None),
            reply_buffer: RefCell::new(vec![0; REPLY_CAPACITY].try_into().expect("lengths match")),
            pending_finalization: RefCell::default(),
        });
        loaded_boxes.push(loaded.clone());
        // `atexit` handlers run in reverse order, so this one precedes those that the library
        // registered.
        // SAFETY: the handler is a plain function, and is idempotent.
        unsafe { libc::atexit(finalize_at_exit) };
        Ok(loaded)
    }

    /// Returns the object for instance `id`, whose ownership the plugin has transferred to the
    /// host.
    pub fn wrap_instance(self: &Rc<Self>, id: u32) -> Owned {
        let existing = self.pending_finalization.borrow().get(&id).copied().flatten();
        if let Some(object) = existing {
            // SAFETY: an object leaves the table before it is freed.
            return unsafe { Owned::from_borrowed(Value::object(object)) };
        }
        let handle = PluginInstanceHandle { owner: self.clone(), id: Cell::new(Some(id)) };
        let object = Native::new_with_user_class(handle, self.plugin.class);
        self.pending_finalization.borrow_mut().insert(id, object.header());
        object
    }

    /// The ABI defines no result for a fini, so its status code and reply are ignored.
    fn send_fini(&self, id: u32) {
        if self.pending_finalization.borrow_mut().remove(&id).is_some() {
            self.functions.invoke(id, FINI, &tlv::encode_header(0), &mut [0; FINI_REPLY_CAPACITY]);
        }
    }
}

impl PluginInstanceHandle {
    /// Finalises the instance, unless it is already finalised or is a singleton.
    pub fn fini(&self) {
        if let Some(id) = self.id.get().filter(|&id| Some(id) != self.owner.singleton_id.get()) {
            self.id.set(None);
            self.owner.send_fini(id);
        }
    }
}

impl Drop for PluginInstanceHandle {
    fn drop(&mut self) {
        self.fini();
        if let Some(shared) = self.id.get() {
            self.owner.pending_finalization.borrow_mut().insert(shared, None);
        }
    }
}

/// Finalises the live instances and shuts down their libraries if the exiting thread still holds the
/// runtime. Any other thread would race with the program.
extern "C" fn finalize_at_exit() {
    let Some(state) = state::try_get_state() else { return };
    if let Some(host) = state.extensions.get::<PluginHost>() {
        host.finalize_instances();
    }
    if let Some(registry) = state.extensions.get::<LibraryRegistry>() {
        registry.shut_down_libraries();
    }
}
