//! Replaces the operations on inline arrays with loads and stores of their elements' slots.

use foldhash::HashMap;
use mir_schema::mir::BinOp;
use ny_lir::cfg::{BlockId, OnError, Term, Value, Values};
use ny_lir::{Const, ElementSlot, Inst, Op, Repr, TagSet, ValueInfo, ValueTest};
use nyrt::builtins::Builtin;
use nyrt::layout::ClassId;

use super::PassContext;
use super::shapes::{InlineArray, InlinePlan, get_created_array, may_hold_object};
use super::virtual_values::{VirtualUse, VirtualValues, classify_use, find_virtual_values};
use crate::function_builder::FunctionBuilder;
use crate::passes::block_writer::{BOOL_INFO, BlockWriter, INT_INFO};

/// One value for each leaf of a class, then a Bool that is false for null, whose leaves are zero.
type Components = Values;

/// Returns `true` if `function` changed.
pub fn rewrite_array_accesses(
    function: &mut FunctionBuilder,
    plan: &InlinePlan,
    cx: &PassContext,
) -> bool {
    if !plan.is_used_by(function) {
        return false;
    }
    let (virtuals, block_ids) = (find_virtual_values(function, plan, cx), function.blocks.keys());
    let mut rewriter = Rewriter {
        original_params: function.blocks.iter().map(|block| block.params.clone()).collect(),
        writer: BlockWriter::new(function),
        components: HashMap::default(),
        allocations: HashMap::default(),
        loaded_slots: HashMap::default(),
        virtuals,
        plan,
        cx,
    };
    for id in block_ids {
        rewriter.expand_params(id);
        let (insts, term) = rewriter.writer.take_block(id);
        insts.into_iter().for_each(|inst| rewriter.rewrite_instruction(inst));
        rewriter.rewrite_terminator(term);
    }
    true
}

struct Rewriter<'a> {
    writer: BlockWriter<'a>,
    plan: &'a InlinePlan,
    cx: &'a PassContext<'a>,
    virtuals: VirtualValues,
    original_params: Vec<Values>,
    /// The replacement of each virtual value that has been defined.
    components: HashMap<Value, Components>,
    /// The class and the original operands of each `New`.
    allocations: HashMap<Value, (ClassId, Values)>,
    /// The array, index and offset from which each value was loaded.
    loaded_slots: HashMap<Value, (Value, Value, u16)>,
}

fn allow_zero(info: ValueInfo) -> ValueInfo {
    match info.repr {
        Repr::Ref | Repr::Dyn => ValueInfo { tags: info.tags.union(TagSet::NULL), ..info },
        _ => info,
    }
}

fn get_presence(components: &Components) -> Value {
    components[components.len() - 1]
}

impl Rewriter<'_> {
    fn get_virtual_class(&self, value: Value) -> Option<ClassId> {
        Some(self.virtuals.get(value)?.as_ref()?.class)
    }

    fn intern_true(&mut self) -> Value {
        self.writer.function.intern_constant(Const::Bool(true))
    }

    /// Returns the types of the components of a value of `class` that may be null.
    fn collect_component_types(&self, class: ClassId) -> Vec<ValueInfo> {
        let leaves = self.plan.collect_leaves(class, self.cx);
        leaves.into_iter().map(allow_zero).chain([BOOL_INFO]).collect()
    }

    fn expand_params(&mut self, id: BlockId) {
        let mut params = Values::new();
        for param in self.original_params[id.index()].clone() {
            let Some(class) = self.get_virtual_class(param) else {
                params.push(param);
                continue;
            };
            let types = self.collect_component_types(class).into_iter();
            let mut components: Components =
                types.map(|info| self.writer.function.add_value(info)).collect();
            params.extend(&components);
            if !self.writer.function.tags(param).intersects(TagSet::NULL) {
                components.pop();
                components.push(self.intern_true());
            }
            self.components.insert(param, components);
        }
        self.writer.function.blocks[id].params = params;
    }

    fn rewrite_terminator(&mut self, mut term: Term) {
        if let Term::Jump { target, args } = &mut term {
            let params = self.original_params[target.index()].clone();
            for (arg, param) in std::mem::take(args).into_iter().zip(params) {
                match self.get_virtual_class(param) {
                    Some(class) => args.extend(self.decompose_value(arg, class)),
                    None => args.push(self.materialise_value(arg)),
                }
            }
        } else {
            term.operands_mut().iter_mut().for_each(|it| *it = self.materialise_value(*it));
        }
        self.writer.set_terminator(term);
    }

    fn rewrite_instruction(&mut self, mut inst: Inst) {
        self.writer.source_loc = inst.source_loc;
        if let Some(&first) = inst.args.first() {
            if let Some(class) = self.get_virtual_class(first)
                && let Some(kind) = classify_use(self.writer.function, &inst, class, self.cx)
            {
                return self.rewrite_virtual_use(&inst, class, kind);
            }
            if let Some(array) = self.plan.get_array(self.writer.function, first) {
                match inst.op {
                    Op::ArrayGet(_) | Op::ArrayGetChecked(..) | Op::ArrayPop(_) => {
                        let components = self.rewrite_element_read(&inst, array);
                        return self.components.extend(inst.dst.map(|dst| (dst, components)));
                    }
                    Op::ArraySet { .. } | Op::ArrayPush(_) => {
                        return self.rewrite_element_write(&inst, array);
                    }
                    _ => {}
                }
            }
        }
        match (inst.op, inst.dst) {
            (Op::New(class), Some(dst)) => {
                self.allocations.insert(dst, (class, inst.args.clone()));
            }
            // The lifetime of a value-like instance is unobservable.
            (Op::KeepAlive, _) => inst.args.retain(|arg| self.get_virtual_class(*arg).is_none()),
            _ => {}
        }
        inst.args.iter_mut().for_each(|arg| *arg = self.materialise_value(*arg));
        let created_array = get_created_array(&inst)
            .and_then(|dst| Some((dst, self.plan.get_array(self.writer.function, dst)?)));
        match created_array {
            Some((dst, array)) => self.rewrite_array_creation(inst, dst, array),
            None => self.writer.push_instruction(inst),
        }
    }

    fn rewrite_array_creation(&mut self, mut inst: Inst, dst: Value, array: InlineArray) {
        let format = self.writer.intern_int(array.format.to_word());
        match inst.op {
            Op::Runtime(Builtin::ArrayAllocate) => inst.args[0] = format,
            Op::Runtime(Builtin::ArraySlice | Builtin::ArraySliceFrom | Builtin::ArrayCopy)
                if self.plan.get_array(self.writer.function, inst.args[0]) == Some(array) =>
            {
                let default_bounds = [0, i64::MAX].map(|bound| self.writer.intern_int(bound));
                inst.args.extend(&default_bounds[inst.args.len() - 1..]);
                inst.op = Op::Runtime(Builtin::ArraySliceRecords);
            }
            _ => {
                self.writer.push_instruction(inst);
                let op = Op::Runtime(Builtin::ArrayConvertToRecords);
                return self.writer.emit_effect(op, &[dst, format]);
            }
        }
        self.writer.push_instruction(inst);
    }

    fn rewrite_virtual_use(&mut self, inst: &Inst, class: ClassId, kind: VirtualUse) {
        let components = self.components[&inst.args[0]].clone();
        let presence = get_presence(&components);
        match (kind, inst.op, inst.dst) {
            (VirtualUse::GuardPresence, Op::Guard(_, template), _) => {
                if inst.on_error != OnError::Never {
                    self.writer.emit_null_check(presence, Op::Fail(template), inst.on_error);
                }
            }
            (VirtualUse::TestPresence(expected), _, dst @ Some(_)) => {
                let op = if expected { Op::Cast } else { Op::Not };
                self.writer.emit_instruction(op, dst, &[presence], OnError::Never);
            }
            (VirtualUse::Copy, _, Some(dst)) => _ = self.components.insert(dst, components),
            (VirtualUse::LoadSlot(index), _, Some(dst)) => {
                let leaves = &components[self.plan.get_leaf_range(class, index, self.cx)];
                if self.get_virtual_class(dst).is_some() {
                    let nested = leaves.iter().copied().chain([self.intern_true()]).collect();
                    self.components.insert(dst, nested);
                } else {
                    let source = self.loaded_slots.get(&leaves[0]).copied();
                    self.loaded_slots.extend(source.map(|source| (dst, source)));
                    self.writer.emit_instruction(Op::Cast, Some(dst), leaves, OnError::Never);
                }
            }
            _ => {}
        }
    }

    /// Returns the components of `emit_present` if `cond` is true, and otherwise those of null.
    fn emit_optional_components(
        &mut self,
        cond: Value,
        class: ClassId,
        mut emit_present: impl FnMut(&mut BlockWriter) -> Components,
    ) -> Components {
        let (types, null) = (self.collect_component_types(class), self.intern_null(class));
        self.writer.emit_diamond(cond, types, |writer, is_present| match is_present {
            true => emit_present(writer),
            false => null.clone(),
        })
    }

    fn intern_null(&mut self, class: ClassId) -> Components {
        let types = self.collect_component_types(class).into_iter();
        types.map(|info| self.writer.function.intern_zero(info.repr)).collect()
    }

    fn emit_bounds_test(&mut self, array: Value, index: Value) -> Value {
        self.writer.emit_value(Op::Runtime(Builtin::ArrayHasIndex), &[array, index], BOOL_INFO)
    }

    fn rewrite_element_read(&mut self, inst: &Inst, array: InlineArray) -> Components {
        let slots = self.plan.compute_element_slots(array, self.cx);
        let types = match array.is_nullable {
            true => self.collect_component_types(array.class),
            false => self.plan.collect_leaves(array.class, self.cx),
        };
        let (receiver, is_pop) = (inst.args[0], matches!(inst.op, Op::ArrayPop(_)));
        let index = inst.args.get(1).copied().unwrap_or_else(|| {
            let op = Op::Runtime(Builtin::ArrayLength);
            let args =
                [self.writer.emit_value(op, &[receiver], INT_INFO), self.writer.intern_int(1)];
            self.writer.emit_value(Op::Int(BinOp::Sub), &args, INT_INFO)
        });
        let always_present = (!array.is_nullable).then(|| self.intern_true());
        let emit_loads = |writer: &mut BlockWriter| {
            let loads = slots.iter().zip(&types).map(|(&slot, &info)| {
                writer.emit_value(Op::LoadElement(slot), &[receiver, index], info)
            });
            let components: Components = loads.chain(always_present).collect();
            if is_pop {
                for (&slot, _) in slots.iter().zip(&types).filter(|(_, info)| may_hold_object(info))
                {
                    let null = writer.function.intern_zero(slot.repr);
                    writer.emit_effect(Op::StoreElement(slot), &[receiver, index, null]);
                }
                writer.emit_effect(Op::Runtime(Builtin::ArrayForgetTail), &[receiver, index]);
            }
            components
        };
        let is_in_bounds = self.emit_bounds_test(receiver, index);
        let Op::ArrayGetChecked(_, _, template) = inst.op else {
            return self.emit_optional_components(is_in_bounds, array.class, emit_loads);
        };
        let may_raise = inst.on_error != OnError::Never;
        if may_raise {
            self.writer.emit_null_check(is_in_bounds, Op::Fail(template), inst.on_error);
        }
        let mut components = emit_loads(&mut self.writer);
        let sources = slots.iter().map(|slot| (receiver, index, slot.offset));
        self.loaded_slots.extend(components.iter().copied().zip(sources));
        if may_raise && array.is_nullable {
            self.writer.emit_null_check(
                get_presence(&components),
                Op::Fail(template),
                inst.on_error,
            );
        }
        components.pop();
        components.push(self.intern_true());
        components
    }

    fn rewrite_element_write(&mut self, inst: &Inst, array: InlineArray) {
        let components = self.decompose_value(inst.args[inst.args.len() - 1], array.class);
        let (receiver, format) = (inst.args[0], self.writer.intern_int(array.format.to_word()));
        let mut slots = self.plan.compute_element_slots(array, self.cx);
        let append = Op::Runtime(Builtin::ArrayAppendRecord);
        let index = if let Op::ArrayPush(_) = inst.op {
            let index =
                self.writer.emit_value(Op::Runtime(Builtin::ArrayLength), &[receiver], INT_INFO);
            self.writer.emit_effect(append, &[receiver, index, format]);
            // The new element holds nothing to release.
            slots.iter_mut().for_each(|slot| slot.tags = TagSet::NULL);
            index
        } else {
            let index = inst.args[1];
            if inst.on_error != OnError::Never {
                let is_in_bounds = self.emit_bounds_test(receiver, index);
                self.writer.emit_diamond(is_in_bounds, [], |writer, is_in_bounds| {
                    if !is_in_bounds {
                        writer.emit_instruction(
                            append,
                            None,
                            &[receiver, index, format],
                            inst.on_error,
                        );
                    }
                    Values::new()
                });
            }
            index
        };
        // Value numbering can remove the store of an unchanged slot if no other store precedes it.
        let mut stores: Vec<(ElementSlot, Value)> = slots.into_iter().zip(components).collect();
        stores.sort_by_key(|(slot, value)| {
            self.loaded_slots.get(value) != Some(&(receiver, index, slot.offset))
        });
        for (slot, value) in stores {
            self.writer.emit_effect(Op::StoreElement(slot), &[receiver, index, value]);
        }
    }

    /// Returns the components of `value`, which is null or has `class`.
    fn decompose_value(&mut self, value: Value, class: ClassId) -> Components {
        if self.get_virtual_class(value) == Some(class) {
            return self.components[&value].clone();
        }
        let value = self.materialise_value(value);
        let (plan, cx, present) = (self.plan, self.cx, self.intern_true());
        let mut components = Components::new();
        if let Some((_, args)) = self.allocations.get(&value).filter(|it| it.0 == class).cloned() {
            for (index, arg) in args.into_iter().enumerate() {
                match plan.get_nested_class(class, index, cx) {
                    Some(nested_class) => {
                        components.extend(self.decompose_value(arg, nested_class));
                        components.pop();
                    }
                    None => components.push(self.materialise_value(arg)),
                }
            }
            components.push(present);
            return components;
        }
        let emit_loads = |writer: &mut BlockWriter| {
            let mut components = Components::new();
            load_leaves(writer, value, class, &mut components, plan, cx);
            components.push(present);
            components
        };
        match self.writer.function.tags(value) {
            TagSet::NULL => self.intern_null(class),
            tags if tags.intersects(TagSet::NULL) => {
                let is_present =
                    self.writer.emit_value(Op::Is(ValueTest::Object), &[value], BOOL_INFO);
                self.emit_optional_components(is_present, class, emit_loads)
            }
            _ => emit_loads(&mut self.writer),
        }
    }

    /// Returns a new instance that equals `value` if it is virtual, and otherwise `value`.
    fn materialise_value(&mut self, value: Value) -> Value {
        let Some(class) = self.get_virtual_class(value) else { return value };
        let (plan, cx, components) = (self.plan, self.cx, self.components[&value].clone());
        let (info, presence) = (self.writer.function.values[value], get_presence(&components));
        if presence == self.intern_true() || !info.tags.intersects(TagSet::NULL) {
            return allocate_instance(&mut self.writer, class, &components, plan, cx);
        }
        let info = ValueInfo { class: Some(class), tags: TagSet::BOX.union(TagSet::NULL), ..info };
        let joined = self.writer.emit_diamond(presence, [info], |writer, is_present| {
            Values::from([match is_present {
                true => allocate_instance(writer, class, &components, plan, cx),
                false => writer.function.intern_zero(Repr::Ref),
            }])
        });
        joined[0]
    }
}

/// Appends the leaves of `instance`, a non-null pointer to a `class`, to `leaves`.
fn load_leaves(
    writer: &mut BlockWriter,
    instance: Value,
    class: ClassId,
    leaves: &mut Values,
    plan: &InlinePlan,
    cx: &PassContext,
) {
    let layout = cx.class_layout(class);
    for (index, (&field, &info)) in layout.slots.iter().zip(&layout.slot_types).enumerate() {
        let loaded = writer.emit_value(Op::Load(field), &[instance], info);
        match plan.get_nested_class(class, index, cx) {
            Some(nested_class) => load_leaves(writer, loaded, nested_class, leaves, plan, cx),
            None => leaves.push(loaded),
        }
    }
}

fn allocate_instance(
    writer: &mut BlockWriter,
    class: ClassId,
    leaves: &[Value],
    plan: &InlinePlan,
    cx: &PassContext,
) -> Value {
    let args = (0..cx.class_slots(class).len()).map(|index| {
        let leaves = &leaves[plan.get_leaf_range(class, index, cx)];
        match plan.get_nested_class(class, index, cx) {
            Some(nested_class) => allocate_instance(writer, nested_class, leaves, plan, cx),
            None => leaves[0],
        }
    });
    let args: Values = args.collect();
    let info = ValueInfo { class: Some(class), ..ValueInfo::new(Repr::Ref, TagSet::BOX) };
    writer.emit_value(Op::New(class), &args, info)
}
