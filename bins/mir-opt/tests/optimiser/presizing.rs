//! The loops whose limit determines the capacity of a new array.

use mir_opt::Target;
use ny_lir::Op;
use nyrt::builtins::Builtin;

use crate::optimise_source;

/// Returns `true` if an array's capacity is computed at run time, for a loop that pushes in each
/// iteration and then runs `step`.
fn has_computed_capacity(condition: &str, step: &str) -> bool {
    let source = format!(
        "box State {{ limit  birth(limit) {{ me.limit = limit }} }}
        global state = null
        function main(args) {{
          local limit = args.length(), index = 0, values = [], current = new State(limit)
          state = current
          loop {condition} {{ values.push(index)  {step} }}
          print(values)
          print(state)
        }}"
    );
    let program = optimise_source(&source, Target::Vm).program;
    program.functions.iter().any(|function| {
        function.blocks.iter().flat_map(|block| &block.insts).any(|inst| {
            matches!(inst.op, Op::Runtime(Builtin::ArrayAllocate | Builtin::ArrayReserve))
                && function.constant(inst.args[1]).is_none()
        })
    })
}

#[test]
fn a_fixed_limit_determines_the_capacity() {
    for (condition, step) in [
        ("index < limit", "index += 1"),
        ("index < limit", "index += 1  limit -= 1"),
        ("limit > 0", "limit -= 1"),
        ("index < current.limit", "index += 1"),
        ("values.length() < limit", ""),
    ] {
        assert!(has_computed_capacity(condition, step), "{condition}: {step}");
    }
}

#[test]
fn a_varying_limit_does_not_determine_the_capacity() {
    for (condition, step) in [
        ("index < limit", "index += 1  limit /= 10"),
        ("index < limit", "index = index * 2 + 1  limit -= 1"),
        ("index < current.limit", "index += 1  current.limit /= 10"),
        ("values.length() < limit", "limit /= 10"),
    ] {
        assert!(!has_computed_capacity(condition, step), "{condition}: {step}");
    }
}
