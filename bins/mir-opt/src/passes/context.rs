//! The program-wide information that a pass may use.

use foldhash::HashMap;
use ny_lir::{AliasClass, Field, ValueInfo};
use nyrt::layout::ClassId;

use crate::effects::EffectAnalysis;
use crate::lower::ClassLayout;
use crate::program_tables::ProgramTables;

pub struct PassContext<'a> {
    pub tables: &'a mut ProgramTables,
    pub effects: &'a mut EffectAnalysis,
    /// Indexed by `ClassId::user_index`.
    pub classes: &'a [ClassLayout],
    /// As in `ProgramFacts`.
    pub array_element_types: &'a HashMap<AliasClass, ValueInfo>,
}

impl<'a> PassContext<'a> {
    pub fn class_layout(&self, class: ClassId) -> &'a ClassLayout {
        &self.classes[class.user_index().expect("only user-defined classes have slots")]
    }

    pub fn class_slots(&self, class: ClassId) -> &'a [Field] {
        &self.class_layout(class).slots
    }

    /// Returns the index of `field` among the slots of `class`. Returns `None` if it belongs to
    /// another class, which happens only in unreachable code.
    pub fn find_slot_index(&self, class: ClassId, field: Field) -> Option<usize> {
        self.class_slots(class)
            .iter()
            .position(|slot| (slot.offset, slot.repr) == (field.offset, field.repr))
    }
}
