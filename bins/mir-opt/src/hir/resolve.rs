//! Resolves each selector for each class. This module is the only definition of dispatch.

use mir_schema::Name;
use mir_schema::mir::Const;
use nyrt::builtins::Builtin;
use nyrt::layout::ClassId;

use super::decls::FieldConstraint;
use super::{
    CallTarget, Check, DeclId, DeclKind, FiniMode, FnId, OverloadSetId, Program, Selector,
    SyntheticFunction,
};
use crate::program_tables::TrapReason;

#[derive(Clone, Copy, Debug)]
pub enum Receiver {
    Builtin(ClassId),
    Declared {
        decl: DeclId,
        shared: bool,
    },
    /// Any declared class that [`Program::find_candidate_classes`] omits for the selector.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DispatchTarget {
    Call(CallTarget),
    Builtin(OverloadSetId),
    /// Reads or writes the field with this index.
    Load(u32),
    Store(u32),
    /// A `Store` of a value that must pass the check.
    CheckedStore(u32, Check),
    Constant(Const),
    /// Returns the receiver.
    Identity,
    Fail(TrapReason),
}

impl DispatchTarget {
    /// Returns the built-in that the target calls, whether the runtime or the prelude implements it.
    pub fn find_overload_set(self) -> Option<OverloadSetId> {
        match self {
            Self::Builtin(set)
            | Self::Call(CallTarget::Synthetic(
                SyntheticFunction::PreludeEntry(set) | SyntheticFunction::ReadPointer(set),
            )) => Some(set),
            _ => None,
        }
    }
}

impl Program {
    pub fn resolve_send(&self, receiver: Receiver, selector: Selector) -> DispatchTarget {
        let specific = match receiver {
            Receiver::Builtin(class) => self.resolve_builtin(class, selector),
            Receiver::Declared { decl, shared } => self.resolve_declared(decl, shared, selector),
            Receiver::Other => self.resolve_undeclared(selector),
        };
        specific.unwrap_or_else(|| self.resolve_default(selector))
    }

    /// Returns the declared classes that may resolve `selector` differently from
    /// [`Receiver::Other`].
    pub fn find_candidate_classes(&self, selector: Selector) -> Vec<DeclId> {
        let decls = &self.decls;
        match selector {
            Selector::Method(name, _) if name != decls.names.fini => {
                let mut candidates = [decls.classes_with_name(name), decls.open_classes()].concat();
                candidates.sort_unstable();
                candidates.dedup();
                candidates
            }
            Selector::Get(name)
            | Selector::Set(name)
            | Selector::LoadSlot(name)
            | Selector::StoreSlot(name)
            | Selector::With(name)
            | Selector::As(name)
            | Selector::Is(name) => decls.classes_with_name(name).to_vec(),
            Selector::IsDecl(decl) | Selector::Project(decl, _) => vec![decl],
            Selector::IsBuiltin(_) => Vec::new(),
            Selector::Check(check) => check.list_declared_classes(decls),
            _ => decls.all.keys().collect(),
        }
    }

    fn resolve_builtin(&self, class: ClassId, selector: Selector) -> Option<DispatchTarget> {
        match selector {
            Selector::Method(name, arity) => {
                let method = self.overload_sets.find_method(class, name, arity as usize);
                match method
                    .or_else(|| self.overload_sets.find_universal_method(name, arity as usize))
                {
                    Some(set) if self.overload_sets[set].is_in_prelude() => {
                        resolve_to_synthetic(SyntheticFunction::PreludeEntry(set))
                    }
                    Some(set)
                        if self.overload_sets[set].most_general() == Builtin::BufferReadPointer =>
                    {
                        resolve_to_synthetic(SyntheticFunction::ReadPointer(set))
                    }
                    Some(set) => Some(DispatchTarget::Builtin(set)),
                    None if class == ClassId::MAP => {
                        resolve_to_synthetic(SyntheticFunction::CallField {
                            name,
                            arity,
                            declared: true,
                        })
                    }
                    None => None,
                }
            }
            Selector::Get(name) if class == ClassId::MAP => {
                resolve_to_synthetic(SyntheticFunction::GetKey(name))
            }
            Selector::Set(name) if class == ClassId::MAP => {
                resolve_to_synthetic(SyntheticFunction::SetKey(name))
            }
            Selector::Get(name) => {
                self.overload_sets.find_field(class, name).map(DispatchTarget::Builtin)
            }
            Selector::Set(name) if self.overload_sets.find_field(class, name).is_some() => {
                Some(DispatchTarget::Fail(TrapReason::NotWritable(name)))
            }
            Selector::Check(check) if check.accepts_builtin(&self.decls, class) => {
                Some(DispatchTarget::Constant(Const::Null))
            }
            Selector::ShallowCopy => match class {
                ClassId::NULL | ClassId::BOOL | ClassId::INT | ClassId::FLOAT | ClassId::STRING => {
                    Some(DispatchTarget::Identity)
                }
                ClassId::ARRAY | ClassId::MAP => {
                    resolve_to_synthetic(SyntheticFunction::CopyContainer(class))
                }
                _ => None,
            },
            Selector::IsBuiltin(expected) => resolve_to_bool(class == expected),
            Selector::Is(name) if class.builtin_has_type_name(self.interner.resolve(name)) => {
                resolve_to_bool(true)
            }
            Selector::Is(name) if class == ClassId::ERROR => {
                resolve_to_synthetic(SyntheticFunction::ErrorIs(name))
            }
            Selector::As(name) if class.builtin_has_type_name(self.interner.resolve(name)) => {
                Some(DispatchTarget::Identity)
            }
            Selector::As(name) if class == ClassId::ERROR => {
                resolve_to_synthetic(SyntheticFunction::ErrorAs(name))
            }
            _ => None,
        }
    }

    fn resolve_declared(
        &self,
        id: DeclId,
        shared: bool,
        selector: Selector,
    ) -> Option<DispatchTarget> {
        let decl = &self.decls[id];
        let is_box = decl.kind == DeclKind::Box;
        match selector {
            Selector::Method(name, arity) => self.resolve_method(id, name, arity),
            Selector::Invoke(arg_count) => match decl.kind {
                DeclKind::Closure { arity, .. } if arity == arg_count => {
                    resolve_to_synthetic(SyntheticFunction::InvokeClosure(id))
                }
                DeclKind::Closure { .. } => {
                    Some(DispatchTarget::Fail(TrapReason::WrongArity(arg_count)))
                }
                _ => None,
            },
            Selector::Get(name) | Selector::Set(name)
                if is_box || decl.kind == DeclKind::Record =>
            {
                self.resolve_field(id, name, selector)
            }
            Selector::LoadSlot(name) => {
                self.decls.find_field_index(id, name).map(DispatchTarget::Load)
            }
            Selector::StoreSlot(name) => {
                self.decls.find_field_index(id, name).map(DispatchTarget::Store)
            }
            Selector::With(name) if decl.kind == DeclKind::Record => {
                let index = self.decls.find_field_index(id, name)?;
                resolve_to_synthetic(SyntheticFunction::With(id, index))
            }
            Selector::Is(name) => resolve_to_bool(decl.type_names.contains(&name)),
            Selector::As(name) => {
                decl.type_names.contains(&name).then_some(DispatchTarget::Identity)
            }
            Selector::Check(check) if check.accepts_declared(&self.decls, id) => {
                Some(DispatchTarget::Constant(Const::Null))
            }
            Selector::ShallowCopy if is_box => resolve_to_synthetic(SyntheticFunction::CopyBox(id)),
            Selector::ShallowCopy if decl.is_value_type() => Some(DispatchTarget::Identity),
            Selector::ListFields if is_box || decl.is_value_type() => {
                resolve_to_synthetic(SyntheticFunction::ListFields(id))
            }
            Selector::IsDecl(other) => resolve_to_bool(other == id),
            Selector::IsBox => resolve_to_bool(is_box),
            Selector::IsFunction => resolve_to_bool(matches!(decl.kind, DeclKind::Closure { .. })),
            Selector::Project(other, index) if other == id => Some(DispatchTarget::Load(index)),
            Selector::Tag(expected) => match decl.kind {
                DeclKind::Variant { enum_name, tag, .. } if enum_name == expected => {
                    Some(DispatchTarget::Constant(Const::Int(tag.into())))
                }
                _ => None,
            },
            Selector::ToString => {
                self.decls.find_to_string_method(id).and_then(resolve_to_function)
            }
            Selector::FiniField(mode) if is_box && !shared => {
                resolve_to_synthetic(SyntheticFunction::Fini(id, mode))
            }
            _ => None,
        }
    }

    fn resolve_method(&self, id: DeclId, name: Name, arity: u32) -> Option<DispatchTarget> {
        let decls = &self.decls;
        let kind = decls[id].kind;
        if kind == DeclKind::Box && name == decls.names.fini && arity == 0 {
            return resolve_to_synthetic(SyntheticFunction::Fini(id, FiniMode::Depth(0)));
        }
        // A plugin may define its own `toString` or `type`, so the plugin host decides.
        if matches!(kind, DeclKind::Plugin(_)) && arity == 0 {
            return resolve_to_synthetic(SyntheticFunction::PluginCall(name, 0));
        }
        if let Some(function) = decls.find_method(id, name, arity) {
            return resolve_to_function(function);
        }
        if let Some(set) = self.overload_sets.find_universal_method(name, arity as usize) {
            return Some(DispatchTarget::Builtin(set));
        }
        let has_field =
            decls.find_field_index(id, name).is_some() || decls.find_getter(id, name).is_some();
        match (kind, decls[id].forward_to) {
            (DeclKind::Box, Some(field)) => {
                let may_have_field = has_field || decls.written_field_names.contains(&name);
                resolve_to_synthetic(SyntheticFunction::ForwardToParent {
                    field,
                    may_have_field,
                    name,
                    arity,
                })
            }
            (DeclKind::Box | DeclKind::Record, _) if has_field => {
                resolve_to_synthetic(SyntheticFunction::CallField { name, arity, declared: true })
            }
            (DeclKind::Box, None) => self.resolve_undeclared(Selector::Method(name, arity)),
            (DeclKind::Plugin(_), _) => {
                resolve_to_synthetic(SyntheticFunction::PluginCall(name, arity))
            }
            _ => None,
        }
    }

    fn resolve_field(&self, id: DeclId, name: Name, selector: Selector) -> Option<DispatchTarget> {
        let is_box = self.decls[id].kind == DeclKind::Box;
        let is_read = matches!(selector, Selector::Get(_));
        let not_writable = Some(DispatchTarget::Fail(TrapReason::NotWritable(name)));
        if let Some(getter) = self.decls.find_getter(id, name) {
            return if is_read { resolve_to_function(getter) } else { not_writable };
        }
        let Some(index) = self.decls.find_field_index(id, name) else {
            return if is_box { self.resolve_undeclared(selector) } else { None };
        };
        match self.decls[id].fields[index as usize].1 {
            _ if is_read => Some(DispatchTarget::Load(index)),
            _ if !is_box => not_writable,
            FieldConstraint::Unconstrained => Some(DispatchTarget::Store(index)),
            FieldConstraint::Checked(check) => Some(DispatchTarget::CheckedStore(index, check)),
            FieldConstraint::Weak(check) => {
                resolve_to_synthetic(SyntheticFunction::StoreWeak(name, check))
            }
            FieldConstraint::Range(..) => {
                resolve_to_synthetic(SyntheticFunction::StoreInRange(id, index))
            }
        }
    }

    /// Resolves a member that the class does not declare. The synthetic functions check that the
    /// receiver is a box, so they are valid for any declared class.
    fn resolve_undeclared(&self, selector: Selector) -> Option<DispatchTarget> {
        match selector {
            Selector::Method(name, arity) => {
                match self.overload_sets.find_universal_method(name, arity as usize) {
                    Some(set) => Some(DispatchTarget::Builtin(set)),
                    None if self.decls.written_field_names.contains(&name) => {
                        resolve_to_synthetic(SyntheticFunction::CallField {
                            name,
                            arity,
                            declared: false,
                        })
                    }
                    None => None,
                }
            }
            Selector::Get(name) => resolve_to_synthetic(SyntheticFunction::GetUndeclared(name)),
            Selector::Set(name) => resolve_to_synthetic(SyntheticFunction::SetUndeclared(name)),
            _ => None,
        }
    }

    /// Returns the target for a class that has no rule for `selector`.
    fn resolve_default(&self, selector: Selector) -> DispatchTarget {
        DispatchTarget::Fail(match selector {
            Selector::Method(name, arity) => TrapReason::MissingMethod(name, arity),
            Selector::Invoke(_) => TrapReason::NotAFunction,
            Selector::ShallowCopy => TrapReason::NotCopyable,
            Selector::Get(name)
            | Selector::Set(name)
            | Selector::LoadSlot(name)
            | Selector::StoreSlot(name)
            | Selector::With(name) => TrapReason::MissingField(name),
            Selector::Project(decl, _) => TrapReason::TypeMismatch(self.decls[decl].name),
            Selector::Tag(name) | Selector::As(name) => TrapReason::TypeMismatch(name),
            Selector::Check(check) => check.build_trap_reason(&self.decls),
            Selector::ToString => {
                TrapReason::MissingMethod(self.decls.names.to_string_methods[0], 0)
            }
            Selector::FiniField(_) | Selector::ListFields => {
                return DispatchTarget::Constant(Const::Null);
            }
            _ => {
                debug_assert!(selector.is_type_test(), "{selector:?} has no default target");
                return DispatchTarget::Constant(Const::Bool(false));
            }
        })
    }
}

fn resolve_to_function(function: FnId) -> Option<DispatchTarget> {
    Some(DispatchTarget::Call(CallTarget::Function(function)))
}

fn resolve_to_synthetic(synthetic: SyntheticFunction) -> Option<DispatchTarget> {
    Some(DispatchTarget::Call(CallTarget::Synthetic(synthetic)))
}

fn resolve_to_bool(value: bool) -> Option<DispatchTarget> {
    Some(DispatchTarget::Constant(Const::Bool(value)))
}
