//! Keeps class ids stable across the programs that share one heap.
//!
//! Invariant: a class keeps its id and its slot count in every later program, and every slot is
//! dynamic. A class whose declaration has disappeared becomes a record with no accessible field, so
//! its instances stay valid.

use foldhash::HashMap;
use mir_schema::Name;
use mir_schema::mir::Module;
use ny_lir::id::IdVec;
use nyrt::metadata::ProgramMetadata;

use crate::hir::{DeclId, DeclKind, FnId, Program};
use crate::infer::{AbstractObjectKind, InferenceResult};

/// The ids that the objects on a heap may hold. See [`crate::compile_incremental`].
#[derive(Default)]
pub struct HeapSchema {
    /// In the order of class ids, each with `true` if it is the class of a shared instance.
    classes: Vec<(DeclKey, bool)>,
    plugin_methods: Vec<String>,
}

/// Identifies a declaration in every program that has it. The producer of the MIR keeps names stable.
#[derive(Clone, PartialEq, Eq, Hash)]
struct DeclKey {
    identity: DeclIdentity,
    field_count: usize,
    /// The number of earlier declarations in the program with the same identity.
    duplicate_index: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum DeclIdentity {
    Closure {
        function: String,
        is_task: bool,
    },
    /// The display name, the MIR name if it differs, and the names of the fields.
    Type(Vec<String>),
}

struct FunctionSignature {
    name: Name,
    capture_count: usize,
    arity: u32,
}

/// Matches the declarations of one program with the classes of a [`HeapSchema`].
pub struct ClassLinker<'s> {
    schema: &'s mut HeapSchema,
    functions: IdVec<FnId, FunctionSignature>,
    keys: IdVec<DeclId, DeclKey>,
}

impl HeapSchema {
    pub(crate) fn create_linker(&mut self, module: &Module) -> ClassLinker<'_> {
        let functions = module.functions.iter().map(|function| FunctionSignature {
            name: function.name,
            capture_count: function.captures.len(),
            arity: function.params.len() as u32,
        });
        ClassLinker { schema: self, functions: functions.collect(), keys: IdVec::new() }
    }
}

impl ClassLinker<'_> {
    /// Sets `resident_classes` of `program`, and adds a declaration for each class that has none.
    pub fn declare_resident_classes(&mut self, program: &mut Program) {
        let mut decls_by_key = HashMap::default();
        for id in program.decls.all.keys() {
            let mut key = self.compute_key(program, id);
            while decls_by_key.contains_key(&key) {
                key.duplicate_index += 1;
            }
            decls_by_key.insert(key.clone(), id);
            self.keys.push(key);
        }
        let mut resident_classes = Vec::with_capacity(self.schema.classes.len());
        for (key, shared) in &self.schema.classes {
            let decl = decls_by_key.get(key).copied().unwrap_or_else(|| {
                let decl = declare_missing_class(program, &self.functions, key);
                decls_by_key.insert(key.clone(), decl);
                self.keys.push(key.clone());
                decl
            });
            resident_classes.push((decl, *shared));
        }
        program.resident_classes = Some(resident_classes);
        program.plugin_methods =
            self.schema.plugin_methods.iter().map(|name| program.interner.intern(name)).collect();
    }

    fn compute_key(&self, program: &Program, id: DeclId) -> DeclKey {
        let decl = &program.decls[id];
        let resolve_name = |&name: &Name| program.interner.resolve(name).to_owned();
        let identity = match decl.kind {
            DeclKind::Closure { function, is_task, .. } => DeclIdentity::Closure {
                function: resolve_name(&self.functions[function].name),
                is_task,
            },
            _ => {
                let type_names = [&decl.name].into_iter().chain(decl.type_names.get(1));
                let field_names = decl.fields.iter().map(|(name, _)| name);
                DeclIdentity::Type(type_names.chain(field_names).map(resolve_name).collect())
            }
        };
        DeclKey { identity, field_count: decl.fields.len(), duplicate_index: 0 }
    }

    /// Adds the new classes of `inference` to the schema. Also lets the cycle collector examine every
    /// object, because another program may have closed a cycle.
    pub fn record_classes(self, inference: &InferenceResult, metadata: &mut ProgramMetadata) {
        for object in &inference.types().objects {
            let AbstractObjectKind::Instance { decl, shared, class_index, .. } = object.kind else {
                continue;
            };
            let class = &mut metadata.classes[class_index as usize];
            class.may_cycle = !shared && !class.slots.is_empty();
            if class_index as usize == self.schema.classes.len() {
                self.schema.classes.push((self.keys[decl].clone(), shared));
            }
        }
        metadata.arrays_may_cycle = true;
        self.schema.plugin_methods.clone_from(&metadata.plugin_methods);
    }
}

/// Declares the class `key`, which no instruction of `program` allocates. A closure stays callable
/// if `functions` still has its function.
fn declare_missing_class(
    program: &mut Program,
    functions: &IdVec<FnId, FunctionSignature>,
    key: &DeclKey,
) -> DeclId {
    let Program { decls, interner, .. } = program;
    if let DeclIdentity::Closure { function, is_task: false } = &key.identity
        && let name = interner.intern(function)
        && let Some((id, signature)) = functions.iter_enumerated().find(|it| it.1.name == name)
        && signature.capture_count == key.field_count
    {
        return decls.add_closure(id, key.field_count, signature.arity, false, interner);
    }
    let (id, name) = (decls.add_tuple(key.field_count, interner), interner.intern("<obsolete>"));
    (decls.all[id].name, decls.all[id].type_names) = (name, vec![name]);
    id
}
