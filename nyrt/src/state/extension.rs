//! State whose type a higher layer defines, such as the plugin host or the regex cache.
//!
//! An extension is created on first use and dropped through its vtable. The state therefore imports
//! none of these types, and an executable links and initialises only those that its program uses.

use std::any::Any;
use std::cell::Cell;
use std::ptr::NonNull;

/// The index of each extension in the [`ExtensionTable`], which is also the drop order.
#[derive(Clone, Copy, Debug)]
pub enum ExtensionSlot {
    PendingException,
    SchedulerHooks,
    Scheduler,
    HttpConnections,
    NameResolver,
    Workers,
    StdinReader,
    PendingFileWrites,
    Environment,
    PatternCache,
    CaseCaches,
    MapShapes,
    JsonKeys,
    CFunctions,
    PluginArguments,
    PluginHost,
    PluginLibraries,
}

const SLOT_COUNT: usize = ExtensionSlot::PluginLibraries as usize + 1;

/// A type of which each runtime has one instance. It may own values: it is dropped before the heap.
///
/// # Safety
/// No other type has the same `SLOT`. Only debug builds check this, because raising an exception
/// accesses an extension.
pub unsafe trait Extension: Any + Default {
    const SLOT: ExtensionSlot;
}

/// Each pointer is a `Box` that the table owns.
#[derive(Default)]
pub struct ExtensionTable([Cell<Option<NonNull<dyn Any>>>; SLOT_COUNT]);

impl ExtensionTable {
    #[inline(always)]
    pub fn get<T: Extension>(&self) -> Option<&T> {
        let instance = self.0[const { T::SLOT as usize }].get()?;
        // SAFETY: only `T` uses this slot, and the instance is freed only by `drop_all`.
        unsafe {
            debug_assert!(instance.as_ref().is::<T>(), "two types use the slot {:?}", T::SLOT);
            Some(instance.cast().as_ref())
        }
    }

    #[inline(always)]
    pub fn get_or_create<T: Extension>(&self) -> &T {
        self.get().unwrap_or_else(|| self.create())
    }

    #[cold]
    #[inline(never)]
    fn create<T: Extension>(&self) -> &T {
        let instance = NonNull::from(Box::leak(Box::<T>::default()));
        self.0[T::SLOT as usize].set(Some(instance));
        // SAFETY: the instance is freed only by `drop_all`.
        unsafe { instance.as_ref() }
    }

    /// Forgets the instance of `T` without freeing it, so that the next use creates another.
    pub fn leak<T: Extension>(&self) {
        self.0[T::SLOT as usize].set(None);
    }

    /// Drops the extensions in slot order.
    ///
    /// # Safety
    /// No reference to an extension is used again.
    pub unsafe fn drop_all(&self) {
        for instance in self.0.iter().filter_map(Cell::take) {
            // SAFETY: the pointer came from a `Box`, and the table has given up its only copy.
            drop(unsafe { Box::from_raw(instance.as_ptr()) });
        }
    }
}
