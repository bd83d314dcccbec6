//! Finds the reads of a field or of a constant key that nothing writes.

use foldhash::{HashMap, HashSet};
use mir_schema::Name;
use mir_schema::mir::Const;
use ny_cli::Lint;
use ny_lir::cfg::SourceLocId;
use nyrt::layout::ClassId;

use super::members::{MissingMember, describe_missing_member};
use super::warnings::Finding;
use crate::hir::{DeclId, DeclKind, Function, Op, Selector};
use crate::infer::{Ty, TypeQuery, TypedInst, mask};

#[derive(Default)]
pub struct FieldChecker {
    /// The undeclared fields that reachable code writes. `None` stands for a receiver of unknown type.
    written_fields: HashSet<(Option<DeclId>, Name)>,
    literal_keys: HashSet<Name>,
    /// Each read of an undeclared field, or with `None` of a map's key, that has a finding.
    reads: Vec<(SourceLocId, Option<DeclId>, Name)>,
}

fn iter_decls(query: &TypeQuery, ty: Ty) -> impl Iterator<Item = DeclId> {
    query.types.get_objects(ty).iter().filter_map(|&id| query.types.objects[id].decl())
}

impl FieldChecker {
    pub fn record_writes(&mut self, query: &TypeQuery, function: &Function, typed: &TypedInst) {
        match typed.inst.op {
            Op::Send(Selector::Set(name)) => {
                let decls = &query.inference.program().decls;
                let undeclared = iter_decls(query, typed.args[0])
                    .filter(|&it| decls.find_field_index(it, name).is_none());
                let owners = undeclared
                    .map(Some)
                    .chain(typed.args[0].has_escaped_instances().then_some(None));
                self.written_fields.extend(owners.map(|owner| (owner, name)));
            }
            Op::NewMap => {
                for &key in typed.inst.args.iter().step_by(2) {
                    if let Some(Const::String(key)) = function.constants[key] {
                        self.literal_keys.insert(key);
                    }
                }
            }
            _ => {}
        }
    }

    pub fn check_read(
        &mut self,
        query: &TypeQuery,
        function: &Function,
        typed: &TypedInst,
    ) -> Option<Finding> {
        let (program, location) = (query.inference.program(), typed.inst.source_loc);
        let receiver =
            *typed.args.first().filter(|it| !it.has_escaped_instances() && **it != Ty::NULL)?;
        if typed.result == Ty::NULL
            && typed.inst.dst.is_some()
            && receiver.is_within(mask::of(ClassId::MAP) | mask::NULL)
        {
            let key = match typed.inst.op {
                Op::Send(Selector::Get(name)) => name,
                Op::Send(Selector::Method(name, 1)) if program.interner.resolve(name) == "get" => {
                    let Const::String(key) = function.constants[typed.inst.args[1]]? else {
                        return None;
                    };
                    key
                }
                _ => return None,
            };
            let message = format!("this map never has the key `{}`", program.interner.resolve(key));
            let mut block = function.blocks[typed.location.block].insts.iter();
            if block.any(|inst| {
                matches!(inst.op, Op::Binary(_))
                    && typed.inst.dst.is_some_and(|dst| inst.args.contains(&dst))
            }) {
                return Some(Finding::new(Lint::UnsetField, message));
            }
            self.reads.push((location, None, key));
            return Some(Finding::new(Lint::MisspeltName, message));
        }
        let Op::Send(Selector::Get(name)) = typed.inst.op else { return None };
        let decls = &program.decls;
        let is_plain_box =
            |decl| decls[decl].kind == DeclKind::Box && decls.find_getter(decl, name).is_none();
        if !receiver.is_within(mask::DECLARED | mask::NULL)
            || !iter_decls(query, receiver).all(is_plain_box)
        {
            return None;
        }
        let text = program.interner.resolve(name);
        let message = if typed.result == Ty::NULL && !decls.written_field_names.contains(&name) {
            format!("the field `{text}` is read but never written, so it is always null")
        } else if iter_decls(query, receiver)
            .all(|decl| decls.find_field_index(decl, name).is_none())
        {
            self.reads.extend(iter_decls(query, receiver).map(|decl| (location, Some(decl), name)));
            format!(
                "{} has no field `{text}`, so it is always null",
                super::type_names::format_type(query, receiver)
            )
        } else {
            return None;
        };
        let missing_member = Some(describe_missing_member(query, receiver, name));
        Some(Finding { missing_member, ..Finding::new(Lint::UnsetField, message) })
    }

    /// Completes the findings of [`Self::check_read`], once every write is known.
    pub fn remove_written_fields(
        self,
        query: &TypeQuery,
        findings: &mut HashMap<SourceLocId, Finding>,
    ) {
        let program = query.inference.program();
        let get_text = |&name: &Name| program.interner.resolve(name).to_owned();
        for (location, owner, name) in self.reads {
            let is_written = match owner {
                Some(_) => {
                    [owner, None].iter().any(|&it| self.written_fields.contains(&(it, name)))
                }
                // An optional key is absent from some maps of its kind.
                None => {
                    self.literal_keys.contains(&name)
                        || program.decls.written_field_names.contains(&name)
                }
            };
            if is_written {
                findings.remove(&location);
            } else if let (None, Some(finding)) = (owner, findings.get_mut(&location)) {
                finding.missing_member.get_or_insert_with(|| MissingMember {
                    name: get_text(&name),
                    members: self.literal_keys.iter().map(|key| (get_text(key), false)).collect(),
                });
            }
        }
    }
}
