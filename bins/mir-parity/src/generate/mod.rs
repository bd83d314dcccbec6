//! Generates seeded programs that cover the whole language and target the optimiser.
//!
//! Programs are expanded from the weighted templates in `rules/`, whose holes are filled by type.
//! Most values therefore have one type and take the fast paths, and a few deliberate type
//! mismatches exercise the slow paths. Each program disables some templates and favours others
//! (Groce et al., "Swarm Testing", 2012).
//!
//! Invariant: a program compiles, terminates quickly, and prints nothing that is unspecified.
//! - A function calls only earlier ones, within a step budget. Closures and `toString` methods,
//!   which could call anything, either make no calls or consume the clock's fuel.
//! - One step grows a value by at most a constant.
//! - Weak references target only boxes that no cycle can retain.

mod declarations;
mod grammar;
mod scope;
mod template;
mod ty;
mod values;

use fastrand::Rng;

use declarations::{Callable, Class};
use grammar::Grammar;
use scope::Scope;
use ty::Ty;

struct Generator {
    rng: Rng,
    grammar: Grammar,
    /// The fraction of stored values that have the wrong type, in thousandths.
    type_mismatch_rate: u32,
    /// The types that this program uses. They are few, so that its functions share values.
    type_pool: Vec<Ty>,
    classes: Vec<Class>,
    callables: Vec<Callable>,
    /// The rule, type and name of each shared declaration generated so far.
    declaration_cache: Vec<(String, Option<Ty>, String)>,
    /// Whether one shared declaration is used for all types.
    shares_declarations: bool,
    declarations: Vec<String>,
    scope: Scope,
    /// How much deeper the current expression, and the current block, may nest.
    remaining_expression_depth: u32,
    remaining_block_depth: u32,
    /// Whether calls of generated functions and closures are forbidden.
    forbids_calls: bool,
    name_count: u32,
    scenario: Option<String>,
}

pub fn generate_program(seed: u64) -> String {
    generate_focused_program(seed, None)
}

/// Returns the names of the rules that a program can focus on.
pub fn list_scenarios() -> Vec<&'static str> {
    grammar::iter_rule_names().filter(|name| name.ends_with("Scenario")).collect()
}

/// With a `scenario`, the program is small, and every part of it expands that rule.
pub fn generate_focused_program(seed: u64, scenario: Option<&str>) -> String {
    let mut rng = Rng::with_seed(seed);
    let stray_rate = [0, 0, 0, 3, 10, 30][rng.usize(..6)];
    let mut generator = Generator {
        grammar: Grammar::with_swarm_weights(&mut rng, stray_rate > 0),
        shares_declarations: rng.u32(..3) == 0,
        rng,
        type_mismatch_rate: stray_rate,
        type_pool: Vec::new(),
        classes: Vec::new(),
        callables: Vec::new(),
        declaration_cache: Vec::new(),
        declarations: Vec::new(),
        scope: Scope::default(),
        remaining_expression_depth: 0,
        remaining_block_depth: 0,
        forbids_calls: false,
        name_count: 0,
        scenario: scenario.map(String::from),
    };
    indent_lines(&format!("// seed {seed}\n{}", generator.generate_program()))
}

/// Indents lines by the braces at their ends, and drops empty ones.
pub(crate) fn indent_lines(text: &str) -> String {
    let (mut indented, mut depth) = (String::new(), 0usize);
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        depth = depth.saturating_sub(line.starts_with('}').into());
        indented.extend(["  ".repeat(depth).as_str(), line, "\n"]);
        depth += usize::from(line.ends_with('{'));
    }
    indented
}

impl Generator {
    fn sample_percent(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn choose_type(&mut self) -> Ty {
        self.type_pool[self.rng.usize(..self.type_pool.len())].clone()
    }

    fn next_serial(&mut self) -> u32 {
        self.name_count += 1;
        self.name_count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seed_determines_program() {
        assert_eq!(generate_program(7), generate_program(7));
        assert_ne!(generate_program(7), generate_program(8));
    }

    #[test]
    fn every_hole_is_filled_and_every_block_closed() {
        for seed in 0..50 {
            let program = generate_program(seed);
            assert!(!program.contains(['$', '#', '«', '¦']), "seed {seed}");
            // A doubled brace in an interpolated string is text.
            let program = program.replace("{{", "");
            assert_eq!(program.matches('{').count(), program.matches('}').count(), "seed {seed}");
        }
    }
}
