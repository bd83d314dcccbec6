//! Resolves a type annotation to the MIR declaration of the values that it accepts.

use foldhash::{HashMap, HashSet};
use mir_schema::Name as MirName;
use mir_schema::mir::{TypeDecl, ValueKind};
use ny_semantics::{ErrorKind, IntegerRange};
use nyrt::builtins::Owner;

use super::Lowerer;
use crate::builtins;
use crate::collector::DiagnosticPriority;
use crate::declare::{Definition, Item, LookupContext, Program};
use crate::diagnostic::{Diagnostic, Lint};
use crate::modules::{FileId, ROOT};
use crate::source::Span;
use crate::syntax::MAX_NESTING;
use crate::syntax::ast::{ItemKind, Type, TypeSuffix, TypedName};
use crate::syntax::symbol::{Sym, word};

/// The types, other than sized integers, that accept values by their kind.
const PRIMITIVE_TYPES: [(&str, &[ValueKind]); 8] = [
    ("Integer", &[ValueKind::Integer]),
    ("int", &[ValueKind::Integer]),
    ("f64", &[ValueKind::Integer, ValueKind::Float]),
    ("Float", &[ValueKind::Integer, ValueKind::Float]),
    ("bool", &[ValueKind::Bool]),
    ("Bool", &[ValueKind::Bool]),
    ("String", &[ValueKind::String]),
    ("void", &[ValueKind::Null]),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum BaseType {
    Kinds(&'static [ValueKind]),
    SizedInteger {
        min: i64,
        max: i64,
    },
    /// The values for which `typeop` accepts the name.
    Named(MirName),
}

/// The values that an annotation accepts. An annotation that accepts every value has none.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct AcceptedValues {
    base: BaseType,
    includes_null: bool,
}

impl AcceptedValues {
    fn without_null(base: BaseType) -> Self {
        Self { base, includes_null: false }
    }

    fn with_null(base: BaseType) -> Self {
        Self { base, includes_null: true }
    }
}

/// The context in which the names of an annotation are resolved.
#[derive(Clone, Copy)]
pub(super) struct TypeScope<'a> {
    pub file: FileId,
    pub type_parameters: &'a [Type<'a>],
}

#[derive(Clone, Copy)]
enum TypeDefinition<'a> {
    Item(Item),
    /// A type alias or a brand.
    Alias(FileId, &'a TypedName<'a>),
}

#[derive(Default)]
pub(super) struct CheckedTypes<'a> {
    pub decls: Vec<TypeDecl>,
    /// The declaration for each spelling and meaning.
    decl_names: HashMap<(MirName, AcceptedValues), MirName>,
    spellings: HashSet<MirName>,
    /// The declaration for each annotation that is a single name.
    simple_names: HashMap<(FileId, Sym), Option<MirName>>,
    aliases: HashMap<Sym, Vec<(FileId, &'a TypedName<'a>)>>,
    /// The names that have a warning, each with whether that warning is in the root file.
    reported_names: HashSet<(Sym, bool)>,
}

impl<'a> CheckedTypes<'a> {
    pub fn new(program: &Program<'_, 'a>) -> Self {
        let mut types = Self::default();
        for (file, module) in program.module_graph.files.iter().enumerate() {
            for item in module.ast.items {
                if let ItemKind::TypeAlias(alias) | ItemKind::Brand(alias) = item.kind {
                    types.aliases.entry(alias.name.sym).or_default().push((file, alias));
                }
            }
        }
        types
    }
}

impl<'a> Lowerer<'_, 'a> {
    /// Returns the scope of the annotations in the code that is being lowered.
    pub(super) fn get_type_scope(&self) -> TypeScope<'a> {
        let owner = self.current_box.map(|id| &self.program.boxes[id]);
        TypeScope { file: self.file, type_parameters: owner.map_or(&[], |it| it.type_parameters) }
    }

    /// Returns the MIR type that checks `annotation`, or `None` if it accepts every value.
    pub(super) fn resolve_annotation(
        &mut self,
        scope: TypeScope<'a>,
        annotation: &Type<'a>,
    ) -> Option<MirName> {
        let is_simple =
            annotation.range == annotation.name.span && scope.type_parameters.is_empty();
        let key = (scope.file, annotation.name.sym);
        if is_simple && let Some(&cached) = self.checked_types.simple_names.get(&key) {
            return cached;
        }
        let accepted = self.find_accepted_values(scope, annotation, 0);
        let name = accepted.map(|accepted| self.declare_checked_type(annotation, accepted));
        if is_simple {
            self.checked_types.simple_names.insert(key, name);
        }
        name
    }

    /// Returns `true` if `annotation` accepts only null.
    pub(super) fn is_void_type(&mut self, annotation: &Type<'a>) -> bool {
        self.find_accepted_values(self.get_type_scope(), annotation, 0)
            .is_some_and(|accepted| accepted.base == BaseType::Kinds(&[ValueKind::Null]))
    }

    fn declare_checked_type(&mut self, annotation: &Type<'a>, accepted: AcceptedValues) -> MirName {
        let mut text = annotation.to_text(self.program.symbols);
        if let (BaseType::Named(mir_name), []) = (accepted.base, annotation.segments)
            && let Some(file) = self.program.find_shared_type_file(annotation.name.sym, mir_name)
        {
            let path = std::path::Path::new(self.program.module_graph.files[file].source.path());
            text =
                format!("{text} (declared in {})", path.file_name().unwrap_or_default().display());
        }
        let (spelling, types) = (self.intern(&text), &mut self.checked_types);
        *types.decl_names.entry((spelling, accepted)).or_insert_with(|| {
            let name = match types.spellings.insert(spelling) {
                true => spelling,
                false => self.program.interner.intern(&format!("{text}#{}", types.decls.len())),
            };
            let mut decl = TypeDecl {
                name,
                display_name: (name != spelling).then_some(spelling),
                kinds: accepted.includes_null.then_some(ValueKind::Null).into_iter().collect(),
                is: Vec::new(),
                min: None,
                max: None,
            };
            match accepted.base {
                BaseType::Kinds(kinds) => decl.kinds.extend(kinds),
                BaseType::SizedInteger { min, max } => {
                    decl.kinds.push(ValueKind::Integer);
                    decl.min = (min != i64::MIN).then_some(min);
                    decl.max = (max != i64::MAX).then_some(max);
                }
                BaseType::Named(type_name) => decl.is.push(type_name),
            }
            types.decls.push(decl);
            name
        })
    }

    /// `alias_depth` is the number of aliases that have been expanded to reach `annotation`.
    fn find_accepted_values(
        &mut self,
        scope: TypeScope<'a>,
        annotation: &Type<'a>,
        alias_depth: usize,
    ) -> Option<AcceptedValues> {
        let is_array = annotation.suffixes.iter().any(|it| matches!(it, TypeSuffix::Array));
        if is_array {
            return Some(AcceptedValues::with_null(BaseType::Named(MirName::ARRAY_BOX)));
        }
        if annotation.function.is_some() {
            return Some(AcceptedValues::with_null(BaseType::Kinds(&[ValueKind::Function])));
        }
        let accepted = self.resolve_type_path(scope, annotation, alias_depth)?;
        Some(match annotation.suffixes {
            [] => accepted,
            _ => AcceptedValues::with_null(accepted.base),
        })
    }

    fn resolve_type_path(
        &mut self,
        scope: TypeScope<'a>,
        annotation: &Type<'a>,
        alias_depth: usize,
    ) -> Option<AcceptedValues> {
        let (program, name) = (self.program, annotation.name.sym);
        let definition = match *annotation.segments {
            [] if scope.type_parameters.iter().any(|it| it.name.sym == name) => return None,
            [] => {
                let builtin = self.resolve_builtin_type(name);
                let is_wrapper = name == word::SHARED && annotation.arguments.is_some();
                let definition = self.find_type_definition(scope.file, name);
                match (definition, builtin, annotation.arguments) {
                    (None, Some(accepted), _) => return accepted,
                    (None, None, Some([inner])) if is_wrapper => {
                        return self.find_accepted_values(scope, inner, alias_depth);
                    }
                    _ => definition,
                }
            }
            [member] => self.find_qualified_definition(scope.file, name, member.sym),
            _ => None,
        };
        match definition {
            Some(TypeDefinition::Item(Item::Box(id))) => {
                Some(AcceptedValues::with_null(BaseType::Named(program.boxes[id].mir_name)))
            }
            Some(TypeDefinition::Item(Item::Record(id))) => {
                Some(AcceptedValues::without_null(BaseType::Named(program.records[id].mir_name)))
            }
            Some(TypeDefinition::Item(Item::Enum(id))) => {
                Some(AcceptedValues::without_null(BaseType::Named(program.enums[id].mir_name)))
            }
            Some(TypeDefinition::Alias(file, alias)) if alias_depth < MAX_NESTING => {
                let scope = TypeScope { file, type_parameters: &[] };
                self.find_accepted_values(scope, &alias.declared_type, alias_depth + 1)
            }
            Some(TypeDefinition::Alias(file, alias)) => {
                let text = self.get_symbol_text(alias.name.sym);
                let message = format!(
                    "the type `{text}` is defined in terms of itself, or through more than \
                     {MAX_NESTING} aliases, so it is not checked"
                );
                self.warn_once(file, alias.name.sym, alias.name.span, |_| {
                    Diagnostic::warning(Lint::UnknownName, message)
                });
                None
            }
            Some(TypeDefinition::Item(_)) | None => {
                self.warn_unknown_type(scope.file, annotation);
                None
            }
        }
    }

    /// Returns `None` if `name` is not a built-in type, and `Some(None)` if it accepts every value.
    fn resolve_builtin_type(&self, name: Sym) -> Option<Option<AcceptedValues>> {
        let text = self.get_symbol_text(name);
        if let Some(IntegerRange { min, max }) = IntegerRange::from_type_name(text) {
            return Some(Some(AcceptedValues::without_null(BaseType::SizedInteger { min, max })));
        }
        if let Some(&(_, kinds)) = PRIMITIVE_TYPES.iter().find(|&&(other, _)| other == text) {
            return Some(Some(AcceptedValues::without_null(BaseType::Kinds(kinds))));
        }
        let box_name = match text {
            "Dynamic" | "Any" | "any" => return Some(None),
            "Array" => "ArrayBox",
            "Function" | "FunctionBox" => "FunctionBox",
            _ if ErrorKind::from_name(text).is_some() => "ErrorBox",
            _ if builtins::is_type_test_name(text) || self.program.find_plugin(text).is_some() => {
                text
            }
            _ => return builtins::is_box(text).then(|| self.resolve_constructor_type(text)),
        };
        Some(Some(AcceptedValues::with_null(BaseType::Named(self.intern(box_name)))))
    }

    /// Returns the values of the built-in box `name`, whose constructor returns another class.
    fn resolve_constructor_type(&self, name: &str) -> Option<AcceptedValues> {
        let is_constructor = |owner| matches!(owner, Owner::Constructor(_));
        let class_name = builtins::find_result_class(name, is_constructor)?.builtin_name()?;
        Some(AcceptedValues::with_null(BaseType::Named(self.intern(class_name))))
    }

    /// Returns the nearest declaration of the type `name` in `from` and the files that it imports.
    /// A declaration in an importer must not activate an annotation that is otherwise unchecked.
    fn find_type_definition(&self, from: FileId, name: Sym) -> Option<TypeDefinition<'a>> {
        let (program, context) = (self.program, LookupContext::Type);
        let item = program.resolve_name_unless(from, name, context, || true);
        let item = item.and_then(Definition::as_item);
        let candidates = self.checked_types.aliases.get(&name).into_iter().flatten();
        let alias = candidates
            .map(|&(file, alias)| (program.scope.get_priority(from, file), file, alias))
            .max_by_key(|&(priority, ..)| priority)
            .filter(|(priority, ..)| priority.is_imported())
            .filter(|&(priority, ..)| {
                let nearest_item = program.scope.find_candidate(from, name, context);
                nearest_item.is_none_or(|(item_priority, _)| item_priority <= priority)
            });
        match alias {
            Some((_, file, alias)) => Some(TypeDefinition::Alias(file, alias)),
            None => item.map(TypeDefinition::Item),
        }
    }

    fn find_qualified_definition(
        &self,
        from: FileId,
        qualifier: Sym,
        name: Sym,
    ) -> Option<TypeDefinition<'a>> {
        let module =
            self.program.resolve_name_unless(from, qualifier, LookupContext::Module, || true)?;
        let Definition::Module(file) = module else { return None };
        let mut aliases = self.checked_types.aliases.get(&name).into_iter().flatten();
        match aliases.rfind(|&&(declaring_file, _)| declaring_file == file) {
            Some(&(_, alias)) => Some(TypeDefinition::Alias(file, alias)),
            None => self.program.find_declared_item(file, name).map(TypeDefinition::Item),
        }
    }

    #[cold]
    fn warn_unknown_type(&mut self, file: FileId, annotation: &Type<'a>) {
        let name = annotation.segments.last().unwrap_or(&annotation.name);
        self.warn_once(file, name.sym, name.span, |this| {
            let text = this.get_symbol_text(name.sym);
            let warning = Diagnostic::warning(
                Lint::UnknownName,
                format!("unknown type `{text}`; it is not checked"),
            );
            let (items, aliases) = (&this.program.scope.items, &this.checked_types.aliases);
            let declared =
                items.names().chain(aliases.keys().copied()).map(|sym| this.get_symbol_text(sym));
            let primitives = PRIMITIVE_TYPES.iter().map(|&(name, _)| name);
            let builtin = primitives.chain(builtins::list_box_names()).map(|it| -> &'a str { it });
            let candidates = declared.chain(builtin).filter(|&candidate| candidate != text);
            this.diagnostics.suggest_similar_name(warning, text, candidates)
        });
    }

    /// Reports only the first problem with the type `name`. Outside the root file the warning is a
    /// lint, so that running a program prints nothing about the annotations of its libraries.
    fn warn_once(
        &mut self,
        file: FileId,
        name: Sym,
        span: Span,
        build_warning: impl FnOnce(&Self) -> Diagnostic,
    ) {
        let is_root = file == ROOT || self.program.module_graph.is_input(file);
        if (is_root || self.options.lints)
            && self.checked_types.reported_names.insert((name, is_root))
        {
            let source = &self.program.module_graph.files[file].source;
            let warning = build_warning(self).with_span(source, span);
            self.diagnostics.add_with_priority(DiagnosticPriority::Lint, warning);
        }
    }
}
