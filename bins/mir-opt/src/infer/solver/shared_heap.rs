//! The assumptions of a program that shares its heap with other programs: any of them may have
//! stored any value anywhere. Each function does nothing for a program that owns its heap.

use super::Solver;
use crate::hir::DeclId;
use crate::infer::classes::CONTAINER_CLASSES;
use crate::infer::result::{THROWN_VAR, get_summary_element_var};
use crate::infer::ty::Ty;
use crate::infer::type_table::ObjectId;

impl Solver<'_> {
    /// Creates the objects of the earlier programs. It must precede every other allocation, because
    /// class ids follow the order of creation.
    pub(super) fn add_resident_objects(&mut self) {
        let Some(classes) = self.result.program.resident_classes.clone() else { return };
        for (decl, shared) in classes {
            self.intern_unsplit_instance(decl, shared);
        }
        for &class in CONTAINER_CLASSES {
            self.join_into(Ty::ANY, get_summary_element_var(class));
        }
        self.join_into(Ty::ANY, THROWN_VAR);
    }

    /// Makes the new `object` escape, and gives each of its fields the type `ANY`, so that its layout
    /// depends only on `decl`.
    pub(super) fn widen_shared_heap_instance(&mut self, object: ObjectId, decl: DeclId) {
        if self.result.program.resident_classes.is_none() {
            return;
        }
        let object = self.result.types.objects[object];
        for index in 0..self.result.program.decls[decl].fields.len() {
            self.join_into(Ty::ANY, object.field_var(index));
        }
        self.result.types.join(Ty::ANY, object.ty);
    }
}
