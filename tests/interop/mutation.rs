//! Mutates valid MIR in ways that the verifier often accepts but no front end would emit.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

/// The keys of an instruction that hold a value id, or a list of them.
const OPERANDS: [&str; 17] = [
    "src", "lhs", "rhs", "cond", "then_val", "else_val", "box", "value", "args", "values",
    "captures", "box_val", "weak_ref", "future", "error", "index", "payload",
];

pub struct Mutator {
    /// Every instruction of every seed that is neither a phi nor a terminator.
    instructions: Vec<Value>,
    /// Every non-array JSON node of the seeds, by key.
    nodes_by_key: BTreeMap<String, Vec<Value>>,
}

impl Mutator {
    pub fn new(seeds: &[Value]) -> Self {
        let mut mutator = Self { instructions: Vec::new(), nodes_by_key: BTreeMap::new() };
        for (_, key, node) in seeds.iter().flat_map(collect_nodes) {
            if is_body_instruction(node) && node.get("on_error").is_none() {
                mutator.instructions.push(node.clone());
            } else if !node.is_array() {
                mutator.nodes_by_key.entry(key.into()).or_default().push(node.clone());
            }
        }
        mutator
    }

    pub fn mutate(&self, module: &mut Value, random: &mut Rng) {
        match random.u8(..8) {
            0..3 => _ = self.mutate_instruction(module, random, false),
            3..5 => _ = self.mutate_instruction(module, random, true),
            5 => _ = self.mutate_node(module, random),
            6 => _ = self.mutate_declaration(module, random),
            _ => _ = resize_list(module, random),
        }
    }

    /// Changes the operands of a random instruction. If `replace` is set, first replaces the
    /// instruction.
    fn mutate_instruction(
        &self,
        module: &mut Value,
        random: &mut Rng,
        replace: bool,
    ) -> Option<()> {
        let function = random.choice(module["functions"].as_array_mut()?)?;
        let mut earlier = function["params"].as_array().cloned().unwrap_or_default();
        let blocks = function["blocks"].as_array_mut()?.iter_mut();
        let mut code: Vec<_> =
            blocks.filter_map(|it| it["instructions"].as_array_mut()).flatten().collect();
        let index = random.choice(0..code.len())?;
        earlier.extend(code[..index].iter().filter_map(|each| each.get("dst")).cloned());
        let instruction = &mut *code[index];
        let replace = replace && is_body_instruction(instruction);
        if replace {
            let mut other = random.choice(&self.instructions)?.clone();
            for key in ["dst", "pos", "on_error"] {
                other[key] = instruction[key].clone();
            }
            *instruction = other;
        }
        for (key, field) in instruction.as_object_mut()? {
            let operands = match field {
                Value::Array(pairs) if key == "incoming" => {
                    pairs.iter_mut().filter_map(|it| it.get_mut(0)).collect()
                }
                Value::Object(callee) if key == "callee" => Vec::from_iter(callee.get_mut("value")),
                _ if !OPERANDS.contains(&key.as_str()) => continue,
                Value::Array(list) => list.iter_mut().collect(),
                _ => vec![field],
            };
            for operand in operands.into_iter().filter(|operand| operand.is_u64()) {
                if replace || random.bool() {
                    *operand = random.choice(&earlier)?.clone();
                }
            }
        }
        Some(())
    }

    /// Changes a name, a constant, a hint or a target to one from this module or from another.
    fn mutate_node(&self, module: &mut Value, random: &mut Rng) -> Option<()> {
        let all = collect_nodes(module);
        let is_mutable = |key: &str| !["pos", "dst", "id", "op"].contains(&key);
        let mutable_nodes: Vec<_> =
            all.iter().filter(|it| is_mutable(it.1) && !it.2.is_array()).collect();
        let (pointer, key, _) = random.choice(&mutable_nodes)?;
        let local_candidates: Vec<_> =
            mutable_nodes.iter().filter(|it| it.1 == *key).map(|it| it.2).collect();
        let other = match random.bool() {
            true => random.choice(local_candidates)?,
            false => random.choice(self.nodes_by_key.get(*key)?)?,
        };
        let (pointer, other) = (pointer.clone(), other.clone());
        *module.pointer_mut(&pointer)? = other;
        Some(())
    }

    /// Adds a member or attribute to a box declaration that its code does not expect.
    fn mutate_declaration(&self, module: &mut Value, random: &mut Rng) -> Option<()> {
        let function = random.choice(module["functions"].as_array()?)?["name"].clone();
        let decl = random.choice(module.get_mut("user_box_decls")?.as_array_mut()?)?;
        let any_name = random.choice(&self.nodes_by_key["method"])?.clone();
        let field = decl["fields"].as_array().and_then(|all| random.choice(all));
        let field = field.unwrap_or(&any_name).clone();
        let special = random.choice(["toString", "str", "fini", "birth", "equals"])?;
        let parent =
            random.choice(["StringBox", "IntegerBox", "ArrayBox", "MapBox", "ErrorBox"])?;
        let (key, member) = random.choice([
            ("methods", json!([{"name": special, "function": function}])),
            ("methods", json!([{"name": any_name, "function": function}])),
            ("properties", json!([{"name": field, "getter": function}])),
            ("field_decls", json!([{"name": field, "is_weak": true}])),
            ("field_decls", json!([{"name": field, "declared_type": "u8"}])),
            ("is", json!([parent])),
            ("forward_to", field),
            ("setup", function),
        ])?;
        match (&mut decl[key], member) {
            (Value::Array(members), Value::Array(added)) => members.extend(added),
            (slot, member) => *slot = member,
        }
        Some(())
    }
}

/// Drops or repeats an argument, a field, a method, an instruction or anything else in a list.
fn resize_list(module: &mut Value, random: &mut Rng) -> Option<()> {
    let lists = collect_nodes(module).into_iter().filter(|it| it.2.is_array() && it.1 != "pos");
    let pointer = random.choice(lists.map(|it| it.0).collect::<Vec<_>>())?;
    let list = module.pointer_mut(&pointer)?.as_array_mut()?;
    let index = random.choice(0..list.len())?;
    match random.bool() {
        true => drop(list.remove(index)),
        false => list.insert(index, list[index].clone()),
    }
    Some(())
}

fn is_body_instruction(instruction: &Value) -> bool {
    let special = ["phi", "catch", "jump", "branch", "ret", "unreachable"];
    instruction["op"].as_str().is_some_and(|op| !special.contains(&op))
}

/// Returns every node of `root`, with its JSON pointer and its nearest enclosing key.
fn collect_nodes(root: &Value) -> Vec<(String, &str, &Value)> {
    let mut found = vec![(String::new(), "", root)];
    let mut next = 0;
    while let Some((pointer, key, node)) = found.get(next).cloned() {
        let items = node.as_array().into_iter().flatten().enumerate();
        found.extend(items.map(|(index, item)| (format!("{pointer}/{index}"), key, item)));
        let members = node.as_object().into_iter().flatten();
        found.extend(
            members.map(|(key, member)| (format!("{pointer}/{key}"), key.as_str(), member)),
        );
        next += 1;
    }
    found
}
