//! Runs a sequence of programs on one heap, as the REPL does.

use crate::layout::Header;
use crate::metadata::{Class, ProgramMetadata};
use crate::runtime::Runtime;
use crate::state::{self, Hooks, ProgramState};
use crate::{c_function, error, output, task, uncaught};
use std::sync::Arc;

impl Runtime {
    /// Like [`Self::load_program`], but replaces any loaded program and keeps its objects.
    ///
    /// # Panics
    /// If `metadata` omits a class of the loaded program, or changes its layout.
    ///
    /// # Safety
    /// As for [`Self::load_program`]. No program code is running or suspended, and the new program
    /// accepts every object that the loaded one has created.
    pub unsafe fn replace_program(
        &self,
        metadata: Arc<ProgramMetadata>,
        hooks: Hooks,
        static_instances: &[*mut Header],
    ) {
        let loaded = state::get_program();
        if loaded.hooks.is_none() {
            // SAFETY: guaranteed by the caller.
            return unsafe { self.load_program(metadata, hooks, static_instances) };
        }
        assert!(extends_metadata(&metadata, &loaded.metadata), "the heap layout has changed");
        if metadata.c_functions != loaded.metadata.c_functions {
            c_function::reset_addresses();
        }
        let mut program = ProgramState::new(metadata, hooks, static_instances);
        program.retired_metadata.clone_from(&loaded.retired_metadata);
        if !loaded.metadata.plugins.is_empty() {
            program.retired_metadata.push(Arc::clone(&loaded.metadata));
        }
        // SAFETY: no code is running, and only a loaded plugin box stores a reference to metadata,
        // which `retired_metadata` keeps valid.
        unsafe { state::install_program(program) };
    }

    /// Reports the pending exception if `has_raised`, ends any task, and flushes the output. Unlike
    /// [`crate::abi::ny_finish`], it allows another program to run.
    ///
    /// # Safety
    /// The program stack is active, and the program's hooks can be called.
    pub unsafe fn finish_entry_call(&self, has_raised: bool) {
        if has_raised {
            output::write_error_line(&uncaught::format_exception(&error::take_exception()));
        }
        task::get_scheduler().drain_tasks();
        output::flush();
    }
}

/// Returns `true` if every id that an object of the `old` program holds is valid in the `new` one.
fn extends_metadata(new: &ProgramMetadata, old: &ProgramMetadata) -> bool {
    let has_same_layout = |(new, old): (&Class, &Class)| {
        new.size == old.size
            && new.slots.iter().map(|slot| slot.kind).eq(old.slots.iter().map(|slot| slot.kind))
    };
    new.classes.len() >= old.classes.len()
        && new.classes.iter().zip(&old.classes).all(has_same_layout)
        && new.map_shapes == old.map_shapes
        && new.record_layouts == old.record_layouts
        && new.plugin_methods.starts_with(&old.plugin_methods)
}
