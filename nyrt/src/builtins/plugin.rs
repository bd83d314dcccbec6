//! The entries through which compiled code uses plugin boxes.

use super::prelude::*;
use crate::object::Instance;
use crate::plugin;
use crate::state::{Extension, ExtensionSlot, get_extension};
use std::cell::RefCell;

#[derive(Default)]
struct ArgumentQueue(RefCell<Vec<Owned>>);

// SAFETY: no other type uses this slot.
unsafe impl Extension for ArgumentQueue {
    const SLOT: ExtensionSlot = ExtensionSlot::PluginArguments;
}

entries! {
    /// Queues one argument for the next `PluginBirth` or `PluginCall`.
    PluginArg: Internal [] (value: Any) -> [Null] IO
        = get_extension::<ArgumentQueue>().0.borrow_mut().push(value.retain());
    /// Creates an instance of `ProgramMetadata::plugins[index]` from the queued arguments.
    PluginBirth: Internal [] (index: Int) -> [Any] RAISES READS_CONTENT IO
        = with_queued_arguments(|arguments| plugin::create_instance(index as usize, arguments))?;
    /// Calls `ProgramMetadata::plugin_methods[method]` of a plugin box with the queued arguments.
    PluginCall: Internal [] (receiver: Option<Instance>, method: Int)
        -> [Any] RAISES READS_CONTENT IO
        = with_queued_arguments(|arguments| plugin::call_method(receiver, method as usize, arguments))?;
    /// `PluginCall` with one argument, and none queued.
    PluginCallOne: Internal [] (receiver: Option<Instance>, method: Int, argument: Any)
        -> [Any] RAISES READS_CONTENT IO = plugin::call_unary_method(receiver, method as usize, argument)?;
}

fn with_queued_arguments(
    call: impl FnOnce(&[Owned]) -> RuntimeResult<Owned>,
) -> RuntimeResult<Owned> {
    let mut queued = get_extension::<ArgumentQueue>().0.borrow_mut();
    let result = call(&queued);
    queued.clear();
    result
}
