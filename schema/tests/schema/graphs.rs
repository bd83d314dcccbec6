//! Dominance and the normal form, on random and on very large graphs.

use mir_schema::mir::{BlockId, Instruction, Op, Terminator, ValueId};

use super::*;

/// Returns which blocks are reachable from the entry reachable_without passing through `avoided`.
fn compute_reachable_blocks(edges: &[[usize; 2]], avoided: Option<usize>) -> Vec<bool> {
    let (mut seen, mut worklist) = (vec![false; edges.len()], vec![0]);
    while let Some(block) = worklist.pop() {
        if Some(block) != avoided && !std::mem::replace(&mut seen[block], true) {
            worklist.extend(edges[block]);
        }
    }
    seen
}

#[test]
fn dominance_matches_reachability_oracle() {
    let mut random = XorShiftRng(1);
    for _ in 0..150 {
        let block_count = 2 + random.next_below(13);
        let mut target = || 1 + random.next_below(block_count - 1);
        let edges: Vec<_> = (0..block_count).map(|_| [target(), target()]).collect();
        let blocks = (0..).zip(&edges).map(|(id, &[then, otherwise])| {
            json!([build_int(id, 0), {"op": "keepalive"}, build_branch(id, then as u32, otherwise as u32)])
        });
        let module = read_json_module(&build_module(blocks.collect())).unwrap().into_module();
        let blocks = &module.functions[0].blocks;
        assert_eq!(
            blocks.len(),
            compute_reachable_blocks(&edges, None).iter().filter(|&&seen| seen).count()
        );

        let get_original_id = |index: usize| blocks[index].instructions[0].op.dst().unwrap();
        for (dominator, block) in blocks.iter().enumerate() {
            assert_eq!(block.id, BlockId(dominator as u32));
            let reachable_without =
                compute_reachable_blocks(&edges, Some(get_original_id(dominator).0 as usize));
            for candidate in 0..blocks.len() {
                let dominates = !reachable_without[get_original_id(candidate).0 as usize];
                assert!(
                    !dominates || dominator <= candidate,
                    "not in reverse postorder: {edges:?}"
                );
                let mut user = module.clone();
                user.functions[0].blocks[candidate].instructions[1].op =
                    Op::Keepalive { values: vec![get_original_id(dominator)] };
                assert_eq!(mir_schema::verify_module(user).is_ok(), dominates, "{edges:?}");
            }
        }
    }
}

#[test]
fn sparse_ids_are_renumbered_and_unreachable_blocks_removed() {
    let mut module = build_module(json!([
        [build_int(u32::MAX, 1), build_jump(3)],
        [build_int(7, 2), build_jump(3)],
        [],
        [{"op": "phi", "dst": 1_000_000, "incoming": [[7, 1], [u32::MAX, 0]]}, build_ret(1_000_000)]
    ]));
    module["functions"][0]["value_names"] = json!([[7, "dead"], [1_000_000, "x"], [55, "absent"]]);
    let module = read_json_module(&module).unwrap();
    let main = &module.functions[0];
    let phi = &main.blocks[1].phis[0];
    assert_eq!((main.blocks.len(), module.value_count(0)), (2, 3));
    assert_eq!(phi.incoming, [(ValueId(0), BlockId(0))]);
    assert_eq!(main.value_names, [(phi.dst, module.interner.intern("x"))]);
}

/// Recursion would overflow the stack here, and a quadratic algorithm would take minutes.
#[test]
fn verifies_long_block_chain_with_shared_handler() {
    const LENGTH: u32 = 200_000;
    let start = build_module(json!([
        [{"op": "keepalive", "on_error": 1}, build_jump(2)],
        [{"op": "catch", "dst": 0}, {"op": "ret"}],
        [{"op": "ret"}]
    ]));
    let mut module = read_json_module(&start).unwrap().into_module();
    let blocks = &mut module.functions[0].blocks;
    let (first, mut last) = (blocks[0].clone(), blocks.remove(1));
    assert!(matches!(first.instructions[..], [Instruction { on_error: Some(BlockId(2)), .. }]));
    blocks[0].terminator = Terminator::Jump { target: BlockId(3) };
    for id in 3..LENGTH {
        let terminator = Terminator::Jump { target: BlockId(id + 1) };
        blocks.push(mir_schema::mir::Block { id: BlockId(id), terminator, ..first.clone() });
    }
    last.id = BlockId(LENGTH);
    blocks.push(last);
    let module = mir_schema::verify_module(module).unwrap();
    assert_eq!(module.functions[0].blocks[0].handler(), Some(BlockId(LENGTH - 1)));
}
