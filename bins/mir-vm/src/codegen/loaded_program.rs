//! A program whose constants have been allocated as runtime objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use ny_lir::id::IdVec;
use ny_lir::{Program, StringId, VerifiedProgram};
use nyrt::Runtime;
use nyrt::builtins::Builtin;
use nyrt::layout::{ClassId, Header};
use nyrt::metadata::ClassKind;

/// The input of the code generator.
pub struct LoadedProgram {
    pub lir: Arc<VerifiedProgram>,
    /// The initial countdown of the counters that drive the JIT. `None` omits them.
    pub initial_countdown: Option<u32>,
    /// The target address of a call site that has not been linked yet.
    pub unresolved_entry: u64,
    pub string_objects: IdVec<StringId, *mut Header>,
    instance_layouts: Vec<InstanceLayout>,
}

/// The memory layout of the instances of one class.
pub struct InstanceLayout {
    pub size: u32,
    pub field_offsets: Box<[u32]>,
    /// Whether an instance holds no references, so that freeing only pushes it on its free list.
    pub is_pointer_free: bool,
    /// The static instance, or null.
    pub static_instance: *mut Header,
}

impl std::ops::Deref for LoadedProgram {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.lir
    }
}

/// Provides the immortal objects of a program.
pub trait ConstantAllocator {
    fn allocate_string(&self, text: &Arc<str>) -> *mut Header;
    fn allocate_static_instance(&self, class: ClassId, size: usize) -> *mut Header;
}

impl ConstantAllocator for Runtime {
    fn allocate_string(&self, text: &Arc<str>) -> *mut Header {
        self.new_immortal_string(text)
    }

    fn allocate_static_instance(&self, class: ClassId, size: usize) -> *mut Header {
        self.new_static_instance(class, size)
    }
}

impl LoadedProgram {
    pub fn new(
        allocator: &impl ConstantAllocator,
        lir: VerifiedProgram,
        unresolved_entry: u64,
        initial_countdown: Option<u32>,
    ) -> Self {
        let string_objects =
            lir.strings.iter().map(|text| allocator.allocate_string(text)).collect();
        let instance_layouts = lir.metadata.classes.iter().map(|class| InstanceLayout {
            size: class.size,
            field_offsets: class.slots.iter().map(|slot| slot.offset).collect(),
            is_pointer_free: class.kind != ClassKind::Plugin
                && class.slots.iter().all(|slot| !slot.kind.is_refcounted()),
            static_instance: std::ptr::null_mut(),
        });
        let mut instance_layouts: Vec<_> = instance_layouts.collect();
        for &class in &lir.static_classes {
            let layout = &mut instance_layouts[user_class_index(class)];
            layout.static_instance =
                allocator.allocate_static_instance(class, layout.size as usize);
        }
        Self {
            lir: Arc::new(lir),
            initial_countdown,
            unresolved_entry,
            string_objects,
            instance_layouts,
        }
    }

    pub fn instance_layout(&self, class: ClassId) -> &InstanceLayout {
        &self.instance_layouts[user_class_index(class)]
    }

    pub fn static_instances(&self) -> Vec<*mut Header> {
        self.instance_layouts
            .iter()
            .map(|layout| layout.static_instance)
            .filter(|instance| !instance.is_null())
            .collect()
    }

    /// Returns a name for each address that bytecode can contain, so that dumps are deterministic.
    pub fn build_symbol_table(&self) -> BTreeMap<u64, String> {
        let builtins = Builtin::ALL
            .iter()
            .filter(|it| !it.address().is_null())
            .map(|it| (it.address() as u64, format!("{it:?}")));
        let strings = self
            .strings
            .iter()
            .zip(&self.string_objects)
            .map(|(text, object)| (*object as u64, format!("{text:?}")));
        let statics = self.static_instances().into_iter().enumerate();
        let statics = statics.map(|(index, object)| (object as u64, format!("static{index}")));
        builtins.chain(strings).chain(statics).collect()
    }
}

fn user_class_index(class: ClassId) -> usize {
    class.user_index().expect("only user classes have instance layouts")
}
