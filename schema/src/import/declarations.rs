//! Infers what Hakorune's declarations omit, mainly each box's method list.

use foldhash::{HashMap, HashSet};

use super::values::ValueTable;
use super::{MAIN_METHOD, build_forwarding_function, iter_entries, iter_operations, split_arity};
use crate::json::entry::Entry;
use crate::json::wire::{Function, Module};
use crate::mir::{BinOp, BoxDecl, Const, Method, Op, Terminator, ValueId};
use crate::name::{Interner, Name};

/// The boxes, methods, enums and variants that the module's instructions refer to.
#[derive(Default)]
pub struct UsedSymbols {
    instantiated_boxes: HashSet<Name>,
    /// Pairs of method name and argument count.
    method_calls: HashSet<(Name, usize)>,
    enums: HashSet<Name>,
    /// Pairs of enum name and variant name.
    variants_with_payload: HashSet<(Name, Name)>,
}

impl UsedSymbols {
    pub fn from_module(module: &Module) -> Self {
        let mut uses = Self::default();
        for op in module.functions.iter().flat_map(iter_operations) {
            match *op {
                Op::Newbox { box_type, .. } => uses.instantiated_boxes.extend([box_type]),
                Op::Boxcall { method, ref args, .. } => {
                    uses.method_calls.extend([(method, args.len())])
                }
                Op::VariantMake { enum_name, variant, ref args, .. } => {
                    uses.enums.insert(enum_name);
                    uses.variants_with_payload.extend(args.first().map(|_| (enum_name, variant)));
                }
                Op::VariantProject { enum_name, variant, .. } => {
                    uses.enums.insert(enum_name);
                    uses.variants_with_payload.insert((enum_name, variant));
                }
                Op::VariantTag { enum_name, .. } | Op::VariantTest { enum_name, .. } => {
                    uses.enums.insert(enum_name);
                }
                _ => {}
            }
        }
        uses
    }
}

/// The parts of a function's name `Box.method/arity`.
struct MethodName {
    owner: Name,
    method: Name,
    arity: Option<usize>,
}

impl MethodName {
    fn from_function(function: &Function, interner: &Interner) -> Option<Self> {
        let (stem, arity) = split_arity(interner.resolve(function.name));
        let (owner, method) = stem.rsplit_once('.')?;
        Some(Self { owner: interner.intern(owner), method: interner.intern(method), arity })
    }
}

/// Declares each undeclared box that is instantiated and has methods, and deduplicates the field
/// lists.
pub fn complete_box_declarations(
    module: &mut Module,
    uses: &UsedSymbols,
    entry: Name,
    interner: &Interner,
) {
    let mut declared: HashSet<_> = module.user_box_decls.iter().map(|decl| decl.name).collect();
    for function in &module.functions {
        let is_main = function.name == entry && interner.resolve(entry) == MAIN_METHOD;
        if let Some(MethodName { owner, .. }) = MethodName::from_function(function, interner)
            && (is_main || uses.instantiated_boxes.contains(&owner))
            && declared.insert(owner)
        {
            module.user_box_decls.push(BoxDecl::new(owner));
        }
    }
    for BoxDecl { fields, field_decls, .. } in &mut module.user_box_decls {
        let (mut listed, mut annotated) = (HashSet::default(), HashSet::default());
        fields.extend(field_decls.iter().map(|field| field.name));
        fields.retain(|&name| listed.insert(name));
        field_decls.retain(|field| {
            (field.is_weak || field.declared_type.is_some()) && annotated.insert(field.name)
        });
    }
}

pub fn complete_enum_declarations(module: &mut Module, uses: &UsedSymbols) {
    // Hakorune declares `Option` and `Result` even if a box has the same name.
    let boxes: HashSet<_> = module.user_box_decls.iter().map(|decl| decl.name).collect();
    module.enum_decls.retain(|decl| uses.enums.contains(&decl.name) || !boxes.contains(&decl.name));
    for decl in &mut module.enum_decls {
        for variant in &mut decl.variants {
            let has_payload = uses.variants_with_payload.contains(&(decl.name, variant.name));
            variant.arity = variant.arity.max(has_payload.into());
        }
    }
}

/// Fills the method lists from the names of the functions.
pub fn populate_method_lists(module: &mut Module, uses: &UsedSymbols, interner: &Interner) {
    let box_indices: HashMap<_, _> =
        module.user_box_decls.iter().enumerate().map(|(index, decl)| (decl.name, index)).collect();
    // The box's index, the method, and its argument count.
    let (mut primary_methods, mut fallback_methods) = (Vec::new(), Vec::new());
    let mut adapters = Vec::new();
    for function in &module.functions {
        let Some(name) = MethodName::from_function(function, interner) else { continue };
        let Some(&owner) = box_indices.get(&name.owner) else { continue };
        if is_generated_stub(function, &name, interner) {
            continue;
        }
        let count = function.params.len();
        let method = Method { name: name.method, function: function.name };
        if count > 0 && name.arity.is_none_or(|arity| arity == count - 1) {
            primary_methods.push((owner, method, count - 1));
        } else if uses.instantiated_boxes.contains(&name.owner) || name.owner == Name::MAIN_BOX {
            // Either the method is static, or its arity includes `me`. The call sites disambiguate.
            if uses.method_calls.contains(&(name.method, count)) {
                let adapter = build_static_method_adapter(function, interner);
                primary_methods.push((owner, Method { function: adapter.name, ..method }, count));
                adapters.push(adapter);
            }
            if count > 0 && uses.method_calls.contains(&(name.method, count - 1)) {
                fallback_methods.push((owner, method, count - 1));
            }
        }
    }
    let mut listed = HashSet::default();
    for (owner, method, count) in primary_methods.into_iter().chain(fallback_methods) {
        if listed.insert((owner, method.name, count)) {
            module.user_box_decls[owner].methods.push(method);
        }
    }
    module.functions.extend(adapters);
}

/// Builds a method that ignores its receiver and calls the static method `function`.
fn build_static_method_adapter(function: &Function, interner: &Interner) -> Function {
    let params: Vec<_> = (0..=function.params.len() as u32).map(ValueId).collect();
    let args = params[1..].to_vec();
    let name = interner.intern(&format!("<method {}>", interner.resolve(function.name)));
    build_forwarding_function(name, params, Vec::new(), function.name, args)
}

/// Hakorune generates for every box an `equals` that returns true and a `toString` that returns
/// `"Name(" + ")"`. Only the body distinguishes these from user-defined methods.
fn is_generated_stub(function: &Function, name: &MethodName, interner: &Interner) -> bool {
    let build_string = |text: &str| Const::String(interner.intern(text));
    let expected = match (interner.resolve(name.method), name.arity) {
        ("equals", Some(1)) => vec![Const::Bool(true)],
        ("toString", Some(0)) => {
            vec![build_string(&format!("{}(", interner.resolve(name.owner))), build_string(")")]
        }
        _ => return false,
    };
    let (mut terms, mut sum) = (Vec::new(), None);
    for op in iter_operations(function) {
        match *op {
            Op::Binop { dst, operation: BinOp::Add, lhs, rhs, .. } => {
                terms.extend([lhs, rhs]);
                sum = Some(dst);
            }
            Op::Const { .. } | Op::Copy { .. } => {}
            _ => return false,
        }
    }
    let mut values = ValueTable::from_function(function);
    for entry in iter_entries(function) {
        match (entry, sum) {
            (Entry::Instruction { .. }, _) => {}
            (&Entry::Terminator(Terminator::Ret { value: Some(result) }), None) => {
                terms.push(result)
            }
            (&Entry::Terminator(Terminator::Ret { value: Some(result) }), Some(sum))
                if values.are_equivalent(result, sum) => {}
            _ => return false,
        }
    }
    terms.into_iter().map(|term| values.find_constant(term)).eq(expected.into_iter().map(Some))
}
