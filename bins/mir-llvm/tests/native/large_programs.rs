//! Programs whose functions are split among all optimisation tiers.

use crate::{TestProject, assert_contains_in_order, get_stderr, get_stdout};

const FUNCTION_COUNT: usize = 200;

/// Returns a program that calls `FUNCTION_COUNT` functions in a loop, and prints a checksum. With
/// an argument, the last function divides by zero.
fn generate_source() -> String {
    let mut source = String::from("box Pair { left, right }\n");
    for index in 0..FUNCTION_COUNT {
        source += &format!(
            r#"function step{index}(values, seed, divisor) {{
  local pair = new Pair()
  pair.left = "n" + seed
  pair.right = [seed, {index}]
  values.set(0, pair.right.get(1))
  local total = seed + pair.left.length()
  loop i in 0..values.length() {{
    if values.get(i) % 2 == 0 {{ total += values.get(i) }} else {{ total = total * 3 % 1009 }}
    if pair.left.substring(i, i + 1) == "7" {{ total += 1 }}
  }}
  try {{ total += 1 / (total % 2) }} catch (error) {{ total += 2 }}
  return total / divisor
}}
"#
        );
    }
    source += "function main(args) {\n  local values = [0, 1, 2]\n  local total = 0\n";
    source += "  loop round in 0..3 {\n";
    for index in 0..FUNCTION_COUNT {
        let divisor = if index + 1 == FUNCTION_COUNT { "1 - args.length()" } else { "1" };
        source += &format!("    total = step{index}(values, total, {divisor})\n");
    }
    source + "  }\n  print(total)\n}\n"
}

fn compute_expected_checksum() -> usize {
    (0..3).flat_map(|_| 0..FUNCTION_COUNT).fold(0, |seed, index| {
        let text = format!("n{seed}");
        let mut total = seed + text.len();
        for (i, value) in [index, 1, 2].into_iter().enumerate() {
            total = if value % 2 == 0 { total + value } else { total * 3 % 1009 };
            total += usize::from(text.get(i..=i) == Some("7"));
        }
        total + 2 - total % 2
    })
}

#[test]
fn results_and_stack_traces_are_correct_across_tiers() {
    let project = TestProject::new(&generate_source());
    project.build_executable(&[]);
    let stdout = get_stdout(&project.run_executable(&[]).success());
    assert_eq!(stdout, format!("{}\n", compute_expected_checksum()));
    let stderr = get_stderr(&project.run_executable(&["fail"]).code(70));
    assert_contains_in_order(&stderr, &["zero", &format!("step{}", FUNCTION_COUNT - 1), "main"]);
}
