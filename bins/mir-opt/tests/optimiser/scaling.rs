//! Bounds the size of the MIR and LIR of functions with many variables and many edges.

use mir_opt::{OptLevel, Options, Target};
use mir_schema::mir::{BlockId, Const, Function, Instruction, Op, Phi, Terminator, ValueId};
use ny_cli::Timings;
use ny_lir::Program;

use crate::{compile_to_mir, optimise_source};

const PRELUDE: &str = "
    box Item { value  birth(value) { me.value = value } }
    function make(n) { if n < 0 { throw n }  return new Item(n) }
    function parse(n) { if n < 0 { return Result::Err(n) }  return Result::Ok(new Item(n)) }
    function main(args) { try { print(run(args.length())) } catch (error) { print(error) } }";

fn repeat_line(line: &str, count: usize) -> String {
    (0..count).map(|index| line.replace('#', &index.to_string()) + "\n").collect()
}

/// Returns a program whose function `run` has `body`, with each line that contains `#` repeated
/// for every index below `count`.
fn build_source(body: &str, count: usize) -> String {
    let expand = |line: &str| repeat_line(line, if line.contains('#') { count } else { 1 });
    format!("{PRELUDE}\nfunction run(n) {{\n{}}}", body.lines().map(expand).collect::<String>())
}

/// Counts the instructions and their operands, including phi inputs.
fn measure_mir(functions: &[Function]) -> usize {
    let mut size = 0;
    for block in functions.iter().flat_map(|function| &function.blocks) {
        size +=
            block.instructions.len() + block.phis.iter().map(|it| it.incoming.len()).sum::<usize>();
        block.instructions.iter().for_each(|it| it.op.for_each_operand(|_| size += 1));
    }
    size
}

/// Counts the instructions and their operands, including jump arguments.
fn measure_lir(program: &Program) -> usize {
    let blocks = program.functions.iter().flat_map(|function| &function.blocks);
    blocks.map(|block| 1 + block.insts.len() + block.operands().count()).sum()
}

/// Asserts that twice as many variables need about twice the MIR and LIR, with and without `weak`.
fn assert_linear_size(body: &str) {
    for prefix in ["", "local item = make(n)  print(weak item == null)"] {
        let [small, large] = [300, 600].map(|count| {
            let source = build_source(&format!("{prefix}\n{body}\n print(v#.value)"), count);
            let lir_size = measure_lir(&optimise_source(&source, Target::Native).program);
            [measure_mir(&compile_to_mir(&source).functions), lir_size]
        });
        let is_linear = small.iter().zip(large).all(|(small, large)| large * 10 <= small * 22);
        assert!(is_linear, "sizes {small:?}, then {large:?}:\n{prefix}\n{body}");
    }
}

#[test]
fn variables_set_in_one_try() {
    assert_linear_size("local v# = null\n try {\n v# = make(n + #)\n } catch (e) { print(e) }");
}

#[test]
fn variables_set_in_their_own_arms() {
    assert_linear_size(
        "local v# = null\n if n < 0 { }\n else if make(n).value == # { v# = make(n) }",
    );
    assert_linear_size(
        "local v# = null\n match n {\n # => { v# = make(n) }\n _ => { print(n) }\n }",
    );
}

#[test]
fn boxes_live_across_returns() {
    assert_linear_size("local v# = parse(n + #)?");
    assert_linear_size("local v# = make(n + #)\n if v#.value == 7 { return # }");
}

#[test]
fn boxes_live_across_error_edges() {
    assert_linear_size("local v# = make(n + #)\n make(v#.value)");
}

#[test]
fn few_variables_stay_in_ssa_form() {
    let body = "local v# = 0\n try {\n v# = make(n + #)\n } catch (e) { }\n print(v#)";
    let count_boxes = |count| compile_to_mir(&build_source(body, count)).user_box_decls.len();
    assert_eq!([count_boxes(64), count_boxes(300)], [1, 2]);
}

/// Compiles a chain of `count` arms, with `count` phis of which each arm changes one, as a front
/// end that keeps every variable in SSA form would emit it.
fn measure_wide_join(count: usize) -> usize {
    let body = "if n < 0 { }\n else if n == # { print(n) }\n print(n)";
    let mut module = compile_to_mir(&build_source(body, count)).into_module();
    let name = module.interner.intern("print");
    let function = module.functions.iter_mut().max_by_key(|it| it.blocks.len()).unwrap();
    let join = BlockId(function.blocks.len() as u32 - 1);
    let is_source = |terminator: Terminator| match terminator {
        Terminator::Jump { target } => target == join,
        Terminator::Branch { then, otherwise, .. } => then == join || otherwise == join,
        _ => false,
    };
    let sources: Vec<_> =
        function.blocks.iter().filter(|it| is_source(it.terminator)).map(|it| it.id).collect();
    assert!(sources.len() > count, "the last block joins the arms");
    let build = |op| Instruction { op, pos: None, on_error: None };
    let (zero, n) = (ValueId(10 * count as u32), function.params[0]);
    function.blocks[0].instructions.insert(0, build(Op::Const { dst: zero, value: Const::Int(0) }));
    let block = &mut function.blocks[join.0 as usize];
    for (dst, &arm) in (zero.0 + 1..).map(ValueId).zip(&sources) {
        let incoming = sources.iter().map(|&it| (if it == arm { n } else { zero }, it)).collect();
        block.phis.push(Phi { dst, incoming, dst_type: None });
        block.instructions.push(build(Op::Externcall {
            dst: None,
            func: name,
            args: vec![dst],
            dst_type: None,
        }));
    }
    let module = mir_schema::verify_module(module).expect("the MIR is valid");
    let options = Options { level: OptLevel::O2, target: Target::Native, remarks: false };
    measure_lir(&mir_opt::compile(module, &options, &mut Timings::default()).unwrap().program)
}

#[test]
fn a_wide_join_from_another_front_end_is_split() {
    let size = measure_wide_join(400);
    assert!(size < 400 * 60, "the LIR has size {size}, and the MIR has over 400 * 400 phi inputs");
}

#[test]
fn a_loop_in_a_very_long_function_gets_its_own_function() {
    let body = "print(n + #)\n local sum = 0\n loop i in 0..n { sum += i * i }\n return sum";
    let program = optimise_source(&build_source(body, 4_000), Target::Native).program;
    let has_loop = |function: &&ny_lir::Function| {
        ny_lir::cfg::normalise_cfg(&mut function.blocks.clone()).has_cycle()
    };
    let sizes: Vec<_> = program.functions.iter().filter(has_loop).map(|it| it.size()).collect();
    assert!(matches!(sizes[..], [..100]), "the functions with loops have sizes {sizes:?}");
}

#[test]
fn fini_of_a_list_is_not_recursive() {
    let body = "local list = null\n loop i in 0..n { list = new Item(list) }\n list.fini()";
    let program = optimise_source(&build_source(body, 0), Target::Native).program;
    let blocks = program.functions.iter().flat_map(|function| &function.blocks);
    let ops: Vec<_> = blocks.flat_map(|block| &block.insts).map(|inst| inst.op).collect();
    assert!(ops.contains(&ny_lir::Op::Runtime(nyrt::builtins::Builtin::FiniEnd)));
    assert!(!ops.contains(&ny_lir::Op::CheckStack), "a function is recursive:\n{program}");
}
