//! Verifies the declarations, and the references to them in instructions.

use foldhash::{HashMap, HashSet};
use ny_semantics::ErrorKind;
use ny_semantics::c_type::{MAX_C_PARAMS, check_c_library_name, check_c_symbol};

use crate::error::{Error, IrLocation};
use crate::mir::{
    BoxDecl, BoxKind, CFunction, Callee, EnumDecl, Function, Method, Module, Op, Pos,
};
use crate::name::{Interner, Name};

/// The fields that the optimiser adds to boxes. Optimised code does not check their values.
const RESERVED_MEMBERS: [Name; 2] = [Name::SIDE_TABLE, Name::SETUP_BEGUN];

/// The maximum number of payload values in a variant. An arity is a single number in the file, so
/// the file size does not bound it.
pub const MAX_VARIANT_ARITY: u32 = 65_535;

#[derive(Clone, Copy)]
struct Signature {
    capture_count: usize,
    param_count: usize,
}

pub struct SymbolTable<'a> {
    interner: &'a Interner,
    file_count: usize,
    functions: HashMap<Name, Signature>,
    boxes: HashMap<Name, &'a BoxDecl>,
    enums: HashSet<Name>,
    /// Keyed by enum name and variant name.
    variant_arities: HashMap<(Name, Name), u32>,
    tables: HashSet<Name>,
    checked_types: HashSet<Name>,
    c_param_counts: HashMap<Name, usize>,
}

impl<'a> SymbolTable<'a> {
    /// Verifies the declarations of `module`, whose functions have been moved to `functions`.
    pub fn from_module(module: &'a Module, functions: &[Function]) -> Result<Self, Error> {
        let interner = &module.interner;
        let mut symbols = Self {
            interner,
            file_count: module.files.len(),
            functions: HashMap::with_capacity_and_hasher(functions.len(), Default::default()),
            boxes: HashMap::default(),
            enums: HashSet::default(),
            variant_arities: HashMap::default(),
            tables: HashSet::default(),
            checked_types: module.type_decls.iter().map(|decl| decl.name).collect(),
            c_param_counts: HashMap::default(),
        };
        for (index, Function { name, captures, params, .. }) in functions.iter().enumerate() {
            let signature = Signature { capture_count: captures.len(), param_count: params.len() };
            if symbols.functions.insert(*name, signature).is_some() {
                let location = IrLocation::for_function(index, interner.resolve(*name));
                return Err(location.into_error(symbols.describe_duplicate("function", *name)));
            }
        }
        symbols
            .check_call(module.entry, 0)
            .map_err(|message| Error::at_path("$.entry", message))?;

        let mut type_names = HashSet::default();
        check_declarations("user_box_decls", &module.user_box_decls, |decl| {
            symbols.declare_name(&mut type_names, "box", decl.name)?;
            symbols.boxes.insert(decl.name, decl);
            let name = interner.resolve(decl.name);
            symbols.check_box(decl).map_err(|message| format!("in box `{name}`: {message}"))
        })?;
        check_declarations("enum_decls", &module.enum_decls, |decl| {
            symbols.declare_name(&mut type_names, "box or enum", decl.name)?;
            let name = interner.resolve(decl.name);
            symbols.add_enum(decl).map_err(|message| format!("in enum `{name}`: {message}"))
        })?;
        check_declarations("plugin_boxes", &module.plugin_boxes, |plugin| {
            symbols.declare_name(&mut type_names, "box or enum", plugin.name)?;
            let method_names = plugin.methods.iter().map(|method| method.name);
            symbols.collect_distinct_names("method", method_names).map(drop)
        })?;
        let mut tables = HashSet::default();
        check_declarations("static_data_plans", &module.static_data_plans, |table| {
            symbols.declare_name(&mut tables, "table", table.symbol)
        })?;
        let mut checked_types = HashSet::default();
        check_declarations("type_decls", &module.type_decls, |decl| {
            symbols.declare_name(&mut checked_types, "type", decl.name)?;
            match (decl.min, decl.max) {
                (Some(min), Some(max)) if min > max => {
                    let name = interner.resolve(decl.name);
                    Err(format!("in type `{name}`: `min` ({min}) is greater than `max` ({max})"))
                }
                _ => Ok(()),
            }
        })?;
        check_declarations("c_functions", &module.c_functions, |function| {
            if symbols.c_param_counts.insert(function.name, function.params.len()).is_some() {
                return Err(symbols.describe_duplicate("C function", function.name));
            }
            let name = interner.resolve(function.name);
            check_c_function(function, interner)
                .map_err(|message| format!("in C function `{name}`: {message}"))
        })?;
        Ok(Self { tables, ..symbols })
    }

    fn check_type_reference(&self, name: Name) -> Result<(), String> {
        self.checked_types
            .get(&name)
            .map(drop)
            .ok_or_else(|| self.describe_undeclared("type", name))
    }

    fn check_box(&self, decl: &BoxDecl) -> Result<(), String> {
        let fields = self.collect_distinct_names("field", decl.fields.iter().copied())?;
        let annotated_fields = decl.field_decls.iter().map(|field| field.name);
        self.collect_distinct_names("field", annotated_fields.clone())?;
        let mut referenced_fields = annotated_fields.chain(decl.forward_to);
        if let Some(field) = referenced_fields.find(|name| !fields.contains(name)) {
            return Err(format!("`{}` is not listed in `fields`", self.interner.resolve(field)));
        }
        let mut checked_types = decl.field_decls.iter().filter_map(|field| field.checked_type);
        checked_types.try_for_each(|name| self.check_type_reference(name))?;
        let has_behaviour = !decl.methods.is_empty()
            || !decl.properties.is_empty()
            || decl.forward_to.or(decl.setup).is_some();
        if decl.kind == BoxKind::Record && has_behaviour {
            return Err(
                "a record cannot have `methods`, `properties`, `forward_to` or `setup`".into()
            );
        }
        let properties = decl.properties.iter().map(|property| property.name);
        self.collect_distinct_names("property", properties.clone())?;
        let mut members = decl.fields.iter().copied().chain(properties);
        members.try_for_each(|name| self.check_member(name))?;
        let getters = decl.properties.iter().map(|property| property.getter);
        getters.chain(decl.setup).try_for_each(|function| self.check_call(function, 1))?;
        self.check_methods(&decl.methods)
    }

    fn add_enum(&mut self, decl: &EnumDecl) -> Result<(), String> {
        self.enums.insert(decl.name);
        for variant in &decl.variants {
            let (name, arity) = (variant.name, variant.arity);
            if self.variant_arities.insert((decl.name, name), arity).is_some() {
                return Err(self.describe_duplicate("variant", name));
            }
            if arity > MAX_VARIANT_ARITY {
                let name = self.interner.resolve(name);
                return Err(format!("`{name}` has more than {MAX_VARIANT_ARITY} payload values"));
            }
            if !variant.fields.is_empty() {
                self.check_count(name, "field name", arity as usize, variant.fields.len())?;
                self.collect_distinct_names("field", variant.fields.iter().copied())?;
            }
        }
        self.check_methods(&decl.methods)
    }

    fn check_methods(&self, methods: &[Method]) -> Result<(), String> {
        let mut seen = HashSet::with_capacity_and_hasher(methods.len(), Default::default());
        for &Method { name, function } in methods {
            let param_count = self.find_direct_signature(function)?.param_count;
            if param_count == 0 {
                let function = self.interner.resolve(function);
                return Err(format!("`{function}` is a method, but has no receiver parameter"));
            }
            if !seen.insert((name, param_count)) {
                return Err(self.describe_duplicate("method", name) + " with the same arity");
            }
        }
        Ok(())
    }

    #[inline]
    pub fn check_pos(&self, pos: Option<Pos>) -> Result<(), String> {
        match pos {
            Some(Pos { file, .. }) if file as usize >= self.file_count => Err(format!(
                "`pos` has file index {file}, but the length of `files` is {}",
                self.file_count
            )),
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn check_op(&self, op: &Op) -> Result<(), String> {
        match *op {
            Op::Call { callee: Callee::Global { name }, ref args, .. } => {
                self.check_call(name, args.len())
            }
            Op::Externcall { func, ref args, .. }
                if let Some(&param_count) = self.c_param_counts.get(&func) =>
            {
                self.check_count(func, "argument", param_count, args.len())
            }
            Op::FieldGet { field: name, .. }
            | Op::FieldSet { field: name, .. }
            | Op::RecordWith { field: name, .. }
            | Op::Boxcall { method: name, .. } => self.check_member(name),
            Op::Closure { function, ref captures, .. } => {
                let capture_count = self.find_signature(function)?.capture_count;
                self.check_count(function, "capture", capture_count, captures.len())
            }
            Op::TaskStart { function, ref captures, .. } => {
                let Signature { capture_count, param_count } = self.find_signature(function)?;
                self.check_count(function, "capture", capture_count, captures.len())?;
                self.check_count(function, "argument", param_count, 0)
            }
            Op::Newbox { box_type, .. } if !self.boxes.contains_key(&box_type) => Ok(()),
            Op::Newbox { box_type, .. } | Op::StaticGet { box_type, .. } => {
                self.find_box(box_type, BoxKind::Box).map(drop)
            }
            Op::RecordMake { box_type, ref args, .. } => {
                let field_count = self.find_box(box_type, BoxKind::Record)?.fields.len();
                self.check_count(box_type, "argument", field_count, args.len())
            }
            Op::VariantMake { enum_name, variant, ref args, .. } => {
                let arity = self.find_variant_arity(enum_name, variant)?;
                self.check_count(variant, "argument", arity as usize, args.len())
            }
            Op::VariantTest { enum_name, variant, .. } => {
                self.find_variant_arity(enum_name, variant).map(drop)
            }
            Op::VariantTag { enum_name, .. } => self.check_enum(enum_name),
            Op::VariantProject { enum_name, variant, index, .. }
                if index >= self.find_variant_arity(enum_name, variant)? =>
            {
                let [enum_name, variant] =
                    [enum_name, variant].map(|name| self.interner.resolve(name));
                Err(format!("`{enum_name}::{variant}` has no payload value at index {index}"))
            }
            Op::StaticDataLoad { symbol, .. } if !self.tables.contains(&symbol) => {
                Err(self.describe_undeclared("table", symbol))
            }
            Op::AssertType { expected, .. } => self.check_type_reference(expected),
            Op::Raise { kind, .. } => check_error_kind(self.interner.resolve(kind)),
            _ => Ok(()),
        }
    }

    fn check_member(&self, name: Name) -> Result<(), String> {
        match RESERVED_MEMBERS.contains(&name) {
            true => Err(format!("the name `{}` is reserved", self.interner.resolve(name))),
            false => Ok(()),
        }
    }

    fn find_signature(&self, name: Name) -> Result<Signature, String> {
        self.functions.get(&name).copied().ok_or_else(|| self.describe_undeclared("function", name))
    }

    /// Returns the signature of the function `name`, which must be callable without a closure.
    fn find_direct_signature(&self, name: Name) -> Result<Signature, String> {
        match self.find_signature(name)? {
            signature @ Signature { capture_count: 0, .. } => Ok(signature),
            _ => Err(format!(
                "`{}` has captures, so only `closure` or `task_start` may refer to it",
                self.interner.resolve(name)
            )),
        }
    }

    fn check_call(&self, name: Name, argument_count: usize) -> Result<(), String> {
        let param_count = self.find_direct_signature(name)?.param_count;
        self.check_count(name, "argument", param_count, argument_count)
    }

    fn find_box(&self, name: Name, kind: BoxKind) -> Result<&BoxDecl, String> {
        let reason = match (self.boxes.get(&name), kind) {
            (Some(decl), _) if decl.kind == kind => return Ok(decl),
            (Some(_), BoxKind::Box) => "is a record: use `record_make`",
            (Some(_), BoxKind::Record) => "is not a record: use `newbox`",
            (None, BoxKind::Box) => return Err(self.describe_undeclared("box", name)),
            (None, BoxKind::Record) => return Err(self.describe_undeclared("record", name)),
        };
        Err(format!("`{}` {reason}", self.interner.resolve(name)))
    }

    fn check_enum(&self, name: Name) -> Result<(), String> {
        self.enums.get(&name).map(drop).ok_or_else(|| self.describe_undeclared("enum", name))
    }

    fn find_variant_arity(&self, enum_name: Name, variant: Name) -> Result<u32, String> {
        self.check_enum(enum_name)?;
        self.variant_arities.get(&(enum_name, variant)).copied().ok_or_else(|| {
            let [enum_name, variant] = [enum_name, variant].map(|name| self.interner.resolve(name));
            format!("the enum `{enum_name}` has no variant `{variant}`")
        })
    }

    fn declare_name(
        &self,
        seen: &mut HashSet<Name>,
        category: &str,
        name: Name,
    ) -> Result<(), String> {
        if seen.insert(name) { Ok(()) } else { Err(self.describe_duplicate(category, name)) }
    }

    fn collect_distinct_names(
        &self,
        category: &str,
        mut names: impl Iterator<Item = Name>,
    ) -> Result<HashSet<Name>, String> {
        let mut seen = HashSet::with_capacity_and_hasher(names.size_hint().0, Default::default());
        names.try_for_each(|name| self.declare_name(&mut seen, category, name))?;
        Ok(seen)
    }

    fn check_count(
        &self,
        name: Name,
        noun: &str,
        expected: usize,
        actual: usize,
    ) -> Result<(), String> {
        if expected == actual {
            return Ok(());
        }
        let name = self.interner.resolve(name);
        let plural = if expected == 1 { "" } else { "s" };
        Err(format!("`{name}` takes {expected} {noun}{plural}, but is given {actual}"))
    }

    fn describe_duplicate(&self, category: &str, name: Name) -> String {
        format!("the {category} `{}` is declared twice", self.interner.resolve(name))
    }

    fn describe_undeclared(&self, category: &str, name: Name) -> String {
        format!("the module has no {category} `{}`", self.interner.resolve(name))
    }
}

/// Runs `check` on each of `declarations`, the list under the top-level JSON key `key`.
fn check_declarations<'a, T>(
    key: &str,
    declarations: &'a [T],
    mut check: impl FnMut(&'a T) -> Result<(), String>,
) -> Result<(), Error> {
    declarations.iter().enumerate().try_for_each(|(index, decl)| {
        check(decl).map_err(|message| Error::at_path(format!("$.{key}[{index}]"), message))
    })
}

fn check_c_function(function: &CFunction, interner: &Interner) -> Result<(), String> {
    if function.params.len() > MAX_C_PARAMS {
        return Err(format!("there are more than {MAX_C_PARAMS} parameters"));
    }
    check_c_library_name(&function.library)?;
    check_c_symbol(interner.resolve(function.symbol()))?;
    function.params.iter().try_for_each(|param| param.c_type.check_parameter())?;
    Ok(function.result.check_result()?)
}

fn check_error_kind(name: &str) -> Result<(), String> {
    ErrorKind::from_name(name).map(drop).ok_or_else(|| {
        let valid_names: Vec<_> = ErrorKind::ALL.iter().map(|kind| kind.name()).collect();
        format!("unknown error kind `{name}`; expected one of {}", valid_names.join(", "))
    })
}
