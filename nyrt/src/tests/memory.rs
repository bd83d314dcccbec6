//! Deallocation, weak references and the cycle collector. `with_runtime` checks each test for
//! leaks.

use super::*;
use crate::future::{Future, FutureStatus};
use crate::heap;
use crate::object::{Array, Key, Map, Weak};

fn create_weak(target: &Val) -> Owned {
    call_builtin(Builtin::WeakNew, &[target])
}

/// Wraps `inner` in the container type that `kind` selects.
fn wrap_in_container(kind: usize, inner: Owned) -> Owned {
    match kind % 6 {
        0 => to_value(Array::from_elements([inner])),
        1 => {
            let map = Map::new();
            map.set(Key::int(1), inner);
            to_value(map)
        }
        2 => to_value(Future::new(FutureStatus::Ready, inner)),
        3 => create_instance(NODE, [Owned::NULL, inner]),
        4 => create_instance(SOME, [inner]),
        _ => to_value(Array::from_elements([int_value(1), inner])),
    }
}

#[test]
fn deeply_nested_data_does_not_overflow_stack() {
    with_runtime(|| {
        for kind in 0..6 {
            let nest = || (0..50_000).fold(int_value(1), |inner, _| wrap_in_container(kind, inner));
            let (a, b) = (nest(), nest());
            assert!(!format_value(&a).is_empty());
            assert_eq!(call_builtin(Builtin::Equal, &[&a, &b]).is_truthy(), a.class() == SOME);
        }
    });
}

#[test]
fn long_cycle_is_collected_only_when_unreachable() {
    with_runtime(|| {
        let first = create_instance(NODE, []);
        let probe = create_weak(&first);
        let last = (0..100_000).fold(first.clone(), |inner, kind| wrap_in_container(kind, inner));
        initialize_slot(&first, 1, last);
        heap::collect_all_cycles();
        assert!(heap::count_live_objects() > 100_000);
        drop(first);
        assert!(probe.is_truthy());
        heap::collect_all_cycles();
        assert!(!probe.is_truthy());
    });
}

#[test]
fn allocation_triggers_cycle_collection() {
    with_runtime(|| {
        let live_node = create_instance(NODE, [Owned::NULL, to_value("still here")]);
        for round in 0..400_000 {
            let node = create_instance(NODE, [live_node.clone()]);
            initialize_slot(&node, 1, wrap_in_container(round, node.clone()));
        }
        assert!(heap::count_live_objects() < 150_000);
        for _ in 0..300 {
            let array = Array::from_elements((0..10_000).map(|_| Owned::NULL));
            array.push(to_value(array.clone()));
        }
        assert!(heap::count_live_objects() < 100);
        assert_eq!(
            format_value(
                &live_node.downcast::<crate::object::Instance>().unwrap().slot(1).unwrap()
            ),
            "still here"
        );
    });
}

#[test]
fn collection_frees_exactly_the_unreachable() {
    with_runtime(|| {
        let mut random = Random(6);
        for _ in 0..100 {
            let nodes: Vec<_> = (0..40).map(|_| Array::new()).collect();
            let edges: Vec<_> =
                (0..50).map(|_| (random.next_below(40), random.next_below(40))).collect();
            for &(from, to) in &edges {
                nodes[from]
                    .push(wrap_in_container(random.next_below(6), to_value(nodes[to].clone())));
            }
            let probes: Vec<_> =
                nodes.iter().map(|it| Weak::for_target(&to_value(it.clone())).unwrap()).collect();
            let roots: Vec<_> = nodes.into_iter().take(3).collect();
            let mut reachable: Vec<bool> = (0..40).map(|node| node < roots.len()).collect();
            for &(from, to) in edges.iter().cycle().take(40 * edges.len()) {
                reachable[to] |= reachable[from];
            }
            heap::collect_all_cycles();
            assert_eq!(probes.iter().map(|it| it.is_alive()).collect::<Vec<_>>(), reachable);
        }
    });
}

#[test]
fn large_instances_are_freed_and_collected() {
    with_runtime(|| {
        let texts = || (1..WIDE_SLOTS).map(|slot| to_value(format!("slot {slot}")));
        drop(create_instance(WIDE, texts()));
        let cyclic = create_instance(WIDE, texts());
        initialize_slot(&cyclic, WIDE_SLOTS - 1, cyclic.clone());
    });
}

#[test]
fn weak_references_expire_with_their_target() {
    with_runtime(|| {
        let target = create_instance(NODE, []);
        let (first, second) = (create_weak(&target), create_weak(&target));
        assert_results! {
            WeakLoad(&*first) => "<Node instance>";
            Equal(&*first, ()) => "false";
            ToText(&*first) => "WeakRef(alive)";
            WeakNew(create_instance(NONE, [])) => "TypeError: `weak` needs a box, not Option";
        }
        drop(target);
        assert_results! {
            WeakLoad(&*first) => "null";
            Equal((), &*first) => "true";
            Equal(&*first, &*second) => "true";
            Equal(&*first, create_weak(&create_instance(NODE, []))) => "false";
            ToText(&*first) => "WeakRef(dropped)";
        }
    });
}

#[test]
fn fini_runs_once_and_releases_fields() {
    with_runtime(|| {
        let field = to_value(Array::new());
        let field_probe = create_weak(&field);
        let node = create_instance(NODE, [field]);
        let probe = create_weak(&node);
        assert_results! {
            FiniBegin(&*node) => "true";
            FiniBegin(&*node) => "false";
            Truthy(&*probe) => "true";
            FiniEnd(&*node) => "null";
            Truthy(&*probe) => "false";
            Truthy(&*field_probe) => "false";
            Is(&*node, "Node") => "true";
        }
    });
}

#[test]
fn young_collection_frees_only_the_unreachable() {
    with_runtime(|| {
        let mut random = Random(12);
        let (mut roots, mut probes, mut edges) = (Vec::new(), Vec::new(), Vec::new());
        let (shared_text, mut freed_count) = (to_value("held by every node"), 0);
        for _ in 0..30 {
            for _ in 0..20 {
                let node = Array::from_elements([shared_text.clone()]);
                probes.push(Weak::for_target(&to_value(node.clone())).unwrap());
                roots.push((probes.len() - 1, node));
            }
            for _ in 0..25 {
                let [(from, source), (to, target)] =
                    [(); 2].map(|()| &roots[random.next_below(roots.len())]);
                source.push(wrap_in_container(random.next_below(6), to_value(target.clone())));
                edges.push((*from, *to));
            }
            roots.retain(|_| random.next_below(4) == 0);
            let mut reachable = vec![false; probes.len()];
            let mut worklist: Vec<_> = roots.iter().map(|&(index, _)| index).collect();
            while let Some(node) = worklist.pop() {
                if !std::mem::replace(&mut reachable[node], true) {
                    worklist.extend(edges.iter().filter(|edge| edge.0 == node).map(|edge| edge.1));
                }
            }
            freed_count += heap::collect_cycles(heap::Generation::Young).garbage_count;
            heap::release_empty_pages();
            assert!(
                probes
                    .iter()
                    .zip(reachable)
                    .all(|(it, is_reachable)| it.is_alive() || !is_reachable)
            );
        }
        assert!(freed_count > 0);
    });
}

#[test]
fn short_lived_cycles_do_not_accumulate_beside_a_large_live_heap() {
    with_runtime(|| {
        const LIVE_COUNT: usize = 500_000;
        let _list = (0..LIVE_COUNT).fold(Owned::NULL, |next, _| create_instance(NODE, [next]));
        let create_cycles = |count| {
            for _ in 0..count {
                let node = create_instance(NODE, []);
                initialize_slot(&node, 0, node.clone());
            }
        };
        create_cycles(LIVE_COUNT);
        heap::collect_all_cycles();
        create_cycles(LIVE_COUNT);
        for _ in 0..4 {
            create_cycles(LIVE_COUNT / 4);
            assert!(heap::count_live_objects() < LIVE_COUNT + LIVE_COUNT / 4);
        }
        assert!(heap::collect_cycles(heap::Generation::Young).traced_count < LIVE_COUNT / 2);
    });
}
