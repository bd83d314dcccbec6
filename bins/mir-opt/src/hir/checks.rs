//! The types that `assert_type` and checked fields require, resolved to sets of classes.

use mir_schema::mir::{TypeDecl, ValueKind};
use mir_schema::{Interner, Name};
use ny_lir::id::define_id;
use ny_semantics::IntegerRange;
use nyrt::layout::ClassId;
use smallvec::SmallVec;

use super::{DeclId, DeclKind, Decls};
use crate::program_tables::TrapReason;

define_id!(CheckedTypeId, "type");

/// Requires a value to have a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Check {
    pub expected: CheckedTypeId,
    /// The description of the value in the error message, such as "parameter `a`".
    pub subject: Name,
}

pub struct CheckedType {
    pub display_name: Name,
    /// The accepted Integers, if the type accepts some but not all.
    pub range: Option<IntegerRange>,
    builtin_classes: SmallVec<ClassId, 4>,
    /// Sorted. It omits closures, which are declared while functions are translated.
    declared_classes: Vec<DeclId>,
    accepts_functions: bool,
}

impl CheckedType {
    /// Resolves `source`. `decls` must have every box, record, enum and plugin box.
    pub(super) fn new(source: &TypeDecl, decls: &Decls, interner: &Interner) -> Self {
        let mut declared_classes = Vec::new();
        let mut builtin_classes: SmallVec<ClassId, 4> =
            source.kinds.iter().filter_map(|&kind| get_builtin_class(kind)).collect();
        let mut accepts_functions = source.kinds.contains(&ValueKind::Function);
        for &name in &source.is {
            let text = interner.resolve(name);
            let builtins = ClassId::BUILTIN.iter().copied();
            builtin_classes.extend(builtins.filter(|class| class.builtin_has_type_name(text)));
            let candidates = decls.classes_with_name(name).iter().copied();
            declared_classes.extend(candidates.filter(|&id| decls[id].type_names.contains(&name)));
            accepts_functions |= name == decls.names.function_type;
        }
        declared_classes.sort_unstable();
        declared_classes.dedup();
        let range = IntegerRange {
            min: source.min.unwrap_or(i64::MIN),
            max: source.max.unwrap_or(i64::MAX),
        };
        Self {
            display_name: source.display_name.unwrap_or(source.name),
            range: (range != IntegerRange::FULL).then_some(range),
            builtin_classes,
            declared_classes,
            accepts_functions,
        }
    }

    /// Returns the type that accepts exactly these classes, and none that inherits from them.
    pub(super) fn from_classes(
        display_name: Name,
        builtin_classes: &[ClassId],
        declared_class: Option<DeclId>,
        range: Option<IntegerRange>,
    ) -> Self {
        Self {
            display_name,
            range,
            builtin_classes: builtin_classes.into(),
            declared_classes: declared_class.into_iter().collect(),
            accepts_functions: false,
        }
    }
}

fn get_builtin_class(kind: ValueKind) -> Option<ClassId> {
    match kind {
        ValueKind::Null => Some(ClassId::NULL),
        ValueKind::Bool => Some(ClassId::BOOL),
        ValueKind::Integer => Some(ClassId::INT),
        ValueKind::Float => Some(ClassId::FLOAT),
        ValueKind::String => Some(ClassId::STRING),
        ValueKind::Function => None,
    }
}

impl Check {
    /// Returns `true` if the type accepts the built-in `class`, apart from its range.
    pub fn accepts_builtin(self, decls: &Decls, class: ClassId) -> bool {
        decls.checked_types[self.expected].builtin_classes.contains(&class)
    }

    pub fn accepts_declared(self, decls: &Decls, id: DeclId) -> bool {
        let expected = &decls.checked_types[self.expected];
        expected.declared_classes.binary_search(&id).is_ok()
            || (expected.accepts_functions && matches!(decls[id].kind, DeclKind::Closure { .. }))
    }

    pub fn list_declared_classes(self, decls: &Decls) -> Vec<DeclId> {
        let expected = &decls.checked_types[self.expected];
        if expected.accepts_functions {
            decls.all.keys().filter(|&id| self.accepts_declared(decls, id)).collect()
        } else {
            expected.declared_classes.clone()
        }
    }

    pub fn get_range(self, decls: &Decls) -> Option<IntegerRange> {
        decls.checked_types[self.expected].range
    }

    /// Returns the error for a value of a class that the type rejects.
    pub fn build_trap_reason(self, decls: &Decls) -> TrapReason {
        let expected = decls.checked_types[self.expected].display_name;
        TrapReason::FailedCheck { subject: self.subject, expected }
    }

    /// Returns the error message for an Integer outside `range`, without the trailing Integer.
    pub fn format_range_message(
        self,
        range: IntegerRange,
        decls: &Decls,
        interner: &Interner,
    ) -> String {
        let subject = interner.resolve(self.subject);
        let expected = interner.resolve(decls.checked_types[self.expected].display_name);
        let bounds = match range {
            IntegerRange { min, max: i64::MAX } => format!("at least {min}"),
            IntegerRange { min, max } => format!("{min} to {max}"),
        };
        format!("{subject} must be {expected} ({bounds}), not IntegerBox ")
    }
}
