//! The analysis for the checker and the editor: one solution, which continues past errors.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use mir_schema::Verified;
use mir_schema::mir::{BoxKind, Pos};
use ny_cli::Lint;
use ny_lir::cfg::SourceLocId;

use super::type_names::{format_detailed_type, list_class_names};
use super::warnings::find_warnings;
use super::{Warning, resolve_warnings};
use crate::hir::{self, DeclKind, FnId, Op, Selector};
use crate::infer::{self, InferenceResult, Ty, TypeQuery};
use crate::program_tables::ProgramTables;

const ROOT_FILE: u32 = 0;

/// What inference has found at one source position.
#[derive(Clone, Debug, Default)]
pub struct PositionTypes {
    /// The type of the variable, the field or the call's result.
    pub value_type: String,
    /// For a field or a call, the classes of operand 0, with their ancestors. Empty if they are unknown.
    pub receiver_classes: Vec<String>,
}

#[derive(Default)]
pub struct Analysis {
    /// In source order.
    pub warnings: Vec<Warning>,
    /// By the index of the file, the line and the column.
    pub types: BTreeMap<(u32, u32, u32), PositionTypes>,
}

/// Checks `module`, including the functions of its first file that nothing calls. With
/// `collects_types`, it also records the types at each call, field and positioned `keepalive`.
pub fn analyse_module(module: Verified, collects_types: bool) -> Analysis {
    let mut tables = ProgramTables::new(&module);
    let functions = module.functions.iter().enumerate();
    let in_root_file = functions.filter(|(_, it)| {
        it.pos.is_some_and(|Pos { file, .. }| file == ROOT_FILE) && it.captures.is_empty()
    });
    let candidates: Vec<FnId> = in_root_file.map(|(index, _)| index.into()).collect();
    let methods =
        module.user_box_decls.iter().filter(|decl| decl.kind != BoxKind::Record).flat_map(|decl| {
            decl.methods
                .iter()
                .map(|it| it.function)
                .chain(decl.properties.iter().map(|it| it.getter))
        });
    let method_names: HashSet<_> = methods.collect();
    let is_method: Vec<bool> =
        module.functions.iter().map(|it| method_names.contains(&it.name)).collect();
    let (mut program, _) = hir::build_program(module, &mut tables);
    hir::form_map_literals(&mut program);

    // A function that has a caller of its own gets its argument types from there.
    let insts =
        program.functions.iter().flat_map(|it| it.blocks.iter()).flat_map(|block| &block.insts);
    let callees =
        insts.filter_map(|inst| if let Op::Call(callee) = inst.op { Some(callee) } else { None });
    let closures = program.decls.all.iter().filter_map(|decl| match decl.kind {
        DeclKind::Closure { function, .. } => Some(function),
        _ => decl.setup,
    });
    let referenced: HashSet<FnId> = callees.chain(closures).collect();
    let owners: HashMap<_, _> = program.decls.list_method_owners();
    let unreferenced = candidates.into_iter().filter(|it| !referenced.contains(it));
    let roots: Vec<_> = unreferenced
        .map(|id| (id, owners.get(&id).copied().filter(|_| is_method[id.index()])))
        .collect();

    let (mut warnings, mut types) = (BTreeMap::new(), BTreeMap::new());
    infer::solve_for_analysis(program, &roots, |inference| {
        let mut failures = HashSet::default();
        for (location, warning) in find_warnings(inference) {
            let is_failure = matches!(warning.lint, Lint::FailingOperation | Lint::TypeMismatch);
            failures.extend(is_failure.then_some(location));
            warnings.entry(location).or_insert(warning);
        }
        if collects_types {
            collect_types(inference, &tables, &mut types);
        }
        failures
    });
    Analysis { warnings: resolve_warnings(&tables, warnings), types }
}

/// Adds the positions that `types` lacks. The earlier types are kept, since later rounds add unknown ones.
fn collect_types(
    inference: &InferenceResult,
    tables: &ProgramTables,
    types: &mut BTreeMap<(u32, u32, u32), PositionTypes>,
) {
    let (mut query, mut joins) = (TypeQuery::new(inference), TypeQuery::new(inference));
    let mut found: HashMap<_, [Ty; 2]> = HashMap::default();
    query.visit_reachable_insts(|_, typed, _| {
        let receiver = typed.args.first().copied().unwrap_or(Ty::NEVER);
        let pair = match typed.inst.op {
            _ if typed.inst.source_loc == SourceLocId::NONE => return,
            Op::KeepAlive => [receiver, Ty::NEVER],
            Op::Send(Selector::Set(_)) => [typed.args[1], receiver],
            Op::Send(Selector::Get(_) | Selector::Method(..))
            | Op::SendUnitSubstring(_)
            | Op::Call(_) => [typed.result, receiver],
            _ => return,
        };
        let location = tables.metadata.source_locations[typed.inst.source_loc.index()];
        let key = (location.file, location.line, location.column);
        if !types.contains_key(&key) {
            for (joined, ty) in found.entry(key).or_insert([Ty::NEVER; 2]).iter_mut().zip(pair) {
                *joined = joins.types.join(*joined, ty);
            }
        }
    });
    let mut cache = HashMap::default();
    for (key, pair @ [value, receiver]) in found {
        let entry = cache.entry(pair).or_insert_with(|| PositionTypes {
            value_type: format_detailed_type(&mut joins, value),
            receiver_classes: list_class_names(&joins, receiver),
        });
        types.insert(key, entry.clone());
    }
}
