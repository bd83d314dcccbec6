//! Decides which uses of a static box need an initialisation check.
//!
//! A program normally initialises its static boxes first. Code that no initialiser can reach runs
//! after that, and needs no check.

use foldhash::{HashMap, HashSet};
use mir_schema::Name;
use mir_schema::mir::{Callee, Module, Op, Terminator};
use nyrt::builtins::find_extern_method;

#[derive(Default)]
pub(super) struct StaticInitPlan {
    /// The boxes that the entry function initialises before any other effect.
    eagerly_initialised: HashSet<Name>,
    /// The functions that are reachable from an initialiser.
    init_reachable_functions: HashSet<Name>,
}

impl StaticInitPlan {
    pub fn new(
        module: &Module,
        get_function_index: &dyn Fn(Name) -> usize,
        to_string_methods: &[Name],
    ) -> Self {
        let mut plan = Self::default();
        let mut worklist: Vec<Name> =
            module.user_box_decls.iter().filter_map(|decl| decl.setup).collect();
        if worklist.is_empty() {
            return plan;
        }
        let entry = &module.functions[get_function_index(module.entry)];
        let mut next = Some(&entry.blocks[0]);
        let mut visited_block_count = 0;
        'prefix: while let Some(block) =
            next.take().filter(|_| visited_block_count < entry.blocks.len())
        {
            for inst in &block.instructions {
                match inst.op {
                    Op::StaticGet { box_type, .. } if inst.on_error.is_none() => {
                        _ = plan.eagerly_initialised.insert(box_type)
                    }
                    Op::Const { .. } => {}
                    _ => break 'prefix,
                }
            }
            if let Terminator::Jump { target } = block.terminator {
                next = Some(&entry.blocks[target.0 as usize]);
            }
            visited_block_count += 1;
        }

        // Receiver types are not known yet, so a send may reach every member with its name.
        let mut members: HashMap<Name, Vec<Name>> = HashMap::default();
        let box_methods = module.user_box_decls.iter().flat_map(|decl| &decl.methods);
        for method in box_methods.chain(module.enum_decls.iter().flat_map(|decl| &decl.methods)) {
            members.entry(method.name).or_default().push(method.function);
        }
        for property in module.user_box_decls.iter().flat_map(|decl| &decl.properties) {
            members.entry(property.name).or_default().push(property.getter);
        }
        let parent_fields = module.user_box_decls.iter().filter_map(|decl| decl.forward_to);
        for name in parent_fields.chain(to_string_methods.iter().copied()) {
            worklist.extend(members.remove(&name).unwrap_or_default());
        }
        while let Some(name) = worklist.pop() {
            if !plan.init_reachable_functions.insert(name) {
                continue;
            }
            for inst in module.functions[get_function_index(name)]
                .blocks
                .iter()
                .flat_map(|block| &block.instructions)
            {
                match inst.op {
                    Op::Call { callee: Callee::Global { name }, .. }
                    | Op::TaskStart { function: name, .. }
                    | Op::Closure { function: name, .. } => worklist.push(name),
                    Op::Boxcall { method: name, .. } | Op::FieldGet { field: name, .. } => {
                        worklist.extend(members.remove(&name).unwrap_or_default());
                    }
                    Op::Externcall { func, .. }
                        if let Some(name) = find_extern_method(module.interner.resolve(func)) =>
                    {
                        worklist.extend(
                            members.remove(&module.interner.intern(name)).unwrap_or_default(),
                        );
                    }
                    _ => {}
                }
            }
        }
        plan
    }

    /// Returns `true` if `function` may use the static box `box_name` before its initialisation has
    /// started. The translator checks the entry function's first use separately.
    pub fn needs_init_check(&self, function: Name, box_name: Name) -> bool {
        !self.eagerly_initialised.contains(&box_name)
            || self.init_reachable_functions.contains(&function)
    }
}
