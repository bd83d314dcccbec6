//! The operations that the optimiser selects for maps with constant keys.

use mir_opt::Target;
use ny_lir::Op;
use nyrt::builtins::Builtin;

use crate::optimise_source;

/// Returns the built-ins that remain in a program that runs `statements` on an array of rows.
fn collect_builtins(statements: &str) -> Vec<Builtin> {
    let source = format!(
        "function main(args) {{
          local rows = [], total = 0
          loop i in 0..args.length() {{ rows.push({{id: i, name: args[i]}}) }}
          loop row in rows {{ {statements} }}
          return total
        }}"
    );
    let program = optimise_source(&source, Target::Native).program;
    let blocks = program.functions.iter().flat_map(|function| &function.blocks);
    let insts = blocks.flat_map(|block| &block.insts);
    insts.filter_map(|inst| if let Op::Runtime(it) = inst.op { Some(it) } else { None }).collect()
}

#[test]
fn columns_of_a_literal_are_typed_and_need_no_lookup() {
    let builtins = collect_builtins("row.id = row.id + 1  total += row.get('id') * row['id']");
    assert!(builtins.contains(&Builtin::MapLoadSlot));
    for dynamic in [Builtin::MapFindStr, Builtin::MapSet, Builtin::Add, Builtin::Mul] {
        assert!(!builtins.contains(&dynamic), "{dynamic:?}");
    }
}

#[test]
fn a_map_whose_keys_may_change_is_searched() {
    for change in ["row.delete(args[0])", "row[args[0]] = 1", "row.extra = 1", "row.clear()"] {
        let builtins = collect_builtins(&format!("total += row.id  {change}"));
        assert!(builtins.contains(&Builtin::MapFindStr), "{change}");
        assert!(!builtins.contains(&Builtin::MapLoadSlot), "{change}");
    }
}

#[test]
fn computed_keys_extend_a_shape_only_in_maps_that_are_read_by_column() {
    let fill = "local other = {}  loop key in args { other[key] = 1 }";
    let extends_shape = |read| {
        collect_builtins(&format!("{fill}  total += {read}")).contains(&Builtin::MapSetColumn)
    };
    assert!(extends_shape("other.amount"));
    assert!(!extends_shape("other[row.name]"));
}

#[test]
fn a_literal_that_does_not_escape_is_not_allocated() {
    let count_allocations = |statements: &str| {
        collect_builtins(statements).iter().filter(|&&it| it == Builtin::MapNewShaped).count()
    };
    let declaration = "local pair = {low: row.id, high: total}";
    let [local, escaping] = ["total += pair.low * pair.high", "print(pair)"]
        .map(|statement| count_allocations(&format!("{declaration}  {statement}")));
    assert!(local < escaping);
}
