//! The rules in `rules/`, and their weights for one program.
//!
//! `[name]` starts a rule. `3: text` starts a template of weight 3, and indented lines continue it.
//! `3!` marks a template that is likely to raise: only programs with type mismatches use it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use fastrand::Rng;

const RULE_FILES: &[&str] = &[
    include_str!("rules/values.txt"),
    include_str!("rules/statements.txt"),
    include_str!("rules/scenarios.txt"),
    include_str!("rules/kernels.txt"),
    include_str!("rules/maps.txt"),
    include_str!("rules/annotations.txt"),
    include_str!("rules/names.txt"),
    include_str!("rules/c_functions.txt"),
    include_str!("rules/ownership.txt"),
    include_str!("rules/collections.txt"),
    include_str!("rules/types.txt"),
    include_str!("rules/arrays.txt"),
    include_str!("rules/tasks.txt"),
    include_str!("rules/declarations.txt"),
];

/// The factors by which a program scales each weight. The smallest nearly disables the template.
const SWARM_FACTORS: [u32; 6] = [1, 1, 30, 30, 30, 120];

struct Template {
    weight: u32,
    may_raise: bool,
    text: String,
}

static RULES: LazyLock<BTreeMap<&str, Vec<Template>>> = LazyLock::new(|| {
    let mut rules: Vec<(&str, Vec<Template>)> = Vec::new();
    for line in RULE_FILES.iter().flat_map(|file| file.lines()) {
        if let Some(name) = line.strip_prefix('[') {
            let name = name.trim_end_matches(']');
            assert!(rules.iter().all(|rule| rule.0 != name), "duplicate rule `{name}`");
            rules.push((name, Vec::new()));
        } else if !line.is_empty() && !line.starts_with("//") {
            add_line(&mut rules.last_mut().expect("a template belongs to a rule").1, line);
        }
    }
    rules.into_iter().collect()
});

fn add_line(templates: &mut Vec<Template>, line: &str) {
    if line.starts_with(' ') {
        let template = templates.last_mut().expect("an indented line continues a template");
        return template.text.extend(["\n", line.trim()]);
    }
    let (weight, text) = line.split_at(line.find([':', '!']).expect("a template has a weight"));
    let weight = weight.parse().expect("a weight is a number");
    templates.push(Template {
        weight,
        may_raise: text.starts_with('!'),
        text: text[1..].trim().into(),
    });
}

pub fn iter_rule_names() -> impl Iterator<Item = &'static str> {
    RULES.keys().copied()
}

pub struct Grammar(BTreeMap<&'static str, Vec<(u32, &'static str)>>);

impl Grammar {
    pub fn with_swarm_weights(rng: &mut Rng, allows_errors: bool) -> Self {
        let mut compute_weight = |template: &'static Template| {
            let factor = SWARM_FACTORS[rng.usize(..SWARM_FACTORS.len())];
            let weight = if template.may_raise { factor.min(20) } else { factor } * template.weight;
            (allows_errors || !template.may_raise).then_some((weight, template.text.as_str()))
        };
        Self(
            RULES
                .iter()
                .map(|(name, all)| (*name, all.iter().filter_map(&mut compute_weight).collect()))
                .collect(),
        )
    }

    pub fn has_rule(&self, rule: &str) -> bool {
        self.0.contains_key(rule)
    }

    pub fn choose_template(&self, rule: &str, rng: &mut Rng) -> &'static str {
        let templates = self.0.get(rule).unwrap_or_else(|| panic!("unknown rule `{rule}`"));
        let mut sample = rng.u32(..templates.iter().map(|(weight, _)| weight).sum::<u32>());
        let chosen = templates
            .iter()
            .find(|(weight, _)| sample.checked_sub(*weight).map(|rest| sample = rest).is_none());
        chosen.expect("the sample is below the sum of the weights").1
    }
}
