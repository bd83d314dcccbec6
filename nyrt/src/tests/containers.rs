//! Model-based tests of arrays and maps against the standard collections.

use super::{
    Random, assert_results, call_builtin, format_call_result, format_value, int_value, to_value,
    with_runtime,
};
use crate::builtins::Builtin;
use crate::layout::Storage;
use crate::object::{Array, Key, Map, Object, Str};
use crate::value::Owned;
use std::collections::BTreeMap;

fn generate_value(random: &mut Random, kind: usize) -> Owned {
    let number = random.next_below(100);
    match kind {
        0 => to_value(number < 50),
        1 => to_value(number),
        2 => to_value(number as f64 + 0.5),
        3 => to_value((number > 20).then(|| format!("s{number}"))),
        _ => generate_value(random, number % 4),
    }
}

#[test]
fn array_matches_vec_model() {
    with_runtime(|| {
        let mut random = Random(3);
        for round in 0..200 {
            let (array, mut model) = (Array::new(), Vec::new());
            for _ in 0..400 {
                let kind = if random.next_below(150) == 0 { 4 } else { round % 5 };
                let value = generate_value(&mut random, kind);
                let (text, index) = (format_value(&value), random.next_below(model.len() + 1));
                let index = if round % 3 == 0 { index.min(random.next_below(2)) } else { index };
                match random.next_below(200) {
                    0 => {
                        array.clear();
                        model.clear();
                    }
                    1..=5 => {
                        array.reverse();
                        model.reverse();
                    }
                    6..=25 => assert_eq!(array.pop().map(|it| format_value(&it)), model.pop()),
                    26..=45 if index < model.len() => {
                        assert_eq!(
                            format_value(&array.remove(index).unwrap()),
                            model.remove(index)
                        );
                    }
                    46..=85 if index < model.len() => {
                        assert!(array.set(index, value));
                        model[index] = text;
                    }
                    86..=125 => {
                        assert!(array.insert(index, value));
                        model.insert(index, text);
                    }
                    _ => {
                        array.push(value);
                        model.push(text);
                    }
                }
            }
            assert_eq!(array.iter().map(|it| format_value(&it)).collect::<Vec<_>>(), model);
        }
    });
}

#[test]
fn storage_kind_matches_stored_values() {
    with_runtime(|| {
        // SAFETY: the array is alive.
        let storage = |array: &Array| unsafe { (*array.header()).aux };
        let array = Array::from_elements([3i64, 1, 2]);
        assert!(!array.set(9, to_value("rejected")));
        call_builtin(Builtin::ArraySort, &[&to_value(array.clone())]);
        assert_eq!(storage(&array), Storage::Int as u8);
        array.push(Owned::NULL);
        assert_eq!(storage(&array), Storage::Mixed as u8);
        let slice =
            call_builtin(Builtin::ArraySlice, &[&to_value(array), &int_value(0), &int_value(2)]);
        assert_eq!(storage(slice.downcast().unwrap()), Storage::Int as u8);
        assert_eq!(
            storage(&Array::from_elements([Owned::NULL, to_value("a")])),
            Storage::Ref as u8
        );
    });
}

#[test]
fn array_methods_handle_edge_cases() {
    with_runtime(|| {
        let mixed = || {
            Array::from_elements([
                to_value("b"),
                to_value(2.0),
                to_value(f64::NAN),
                to_value("a"),
                int_value(2),
                int_value(-1),
            ])
        };
        assert_results! {
            ArrayGet(mixed(), -1i64) => "null";
            ArrayRemove(mixed(), 6i64) => "null";
            ArraySet(mixed(), 7i64, "x") => "IndexError: index 7 is out of range for a length of 6";
            TableGet(mixed(), -1i64) => "IndexError: index -1 is out of range for a length of 6";
            ArrayIndexOf(mixed(), 2i64) => "4";
            ArraySlice(mixed(), 3i64, -1i64) => "[a, 2, -1]";
            ArraySlice(mixed(), 4i64, 2i64) => "[]";
            ArrayJoin(mixed(), "|") => "b|2|NaN|a|2|-1";
            ArraySort(Array::from_elements([true])) => "TypeError: `sort` orders numbers and Strings, not BoolBox";
        }
        let array = to_value(mixed());
        call_builtin(Builtin::ArraySort, &[&array]);
        assert_eq!(format_value(&array), "[-1, 2, 2, NaN, a, b]");
        assert_eq!(format_call_result(Builtin::ArrayIndexOf, &[&array, &int_value(2)]), "2");
    });
}

#[test]
fn sorted_indices_are_stable_for_each_kind_of_key() {
    with_runtime(|| {
        let mut random = Random(4);
        for len in 0..70 {
            let ranks: Vec<i64> = (0..len).map(|_| random.next_below(10) as i64 - 5).collect();
            let mut expected: Vec<usize> = (0..len).collect();
            expected.sort_by_key(|&index| ranks[index]);
            let key_builders: [fn(i64) -> Owned; 4] = [
                int_value,
                |rank| to_value(rank as f64 / 2.0),
                |rank| to_value(format!("a long prefix {}", rank + 5)),
                |rank| if rank % 2 == 0 { int_value(rank) } else { to_value(rank as f64) },
            ];
            for build_key in key_builders {
                let keys = to_value(Array::from_elements(ranks.iter().map(|&it| build_key(it))));
                let actual = format_call_result(Builtin::ArraySortedIndices, &[&keys]);
                assert_eq!(actual, format!("{expected:?}"));
            }
        }
    });
}

#[test]
fn map_cursors_follow_insertion_order_while_the_map_changes() {
    with_runtime(|| {
        let mut random = Random(11);
        for (key_count, stride) in [(3, 1), (40, 1), (40, 1 << 20), (600, 7919)] {
            // The model holds each key with the step that inserted it.
            let (map, mut model) = (Map::new(), Vec::<(i64, usize)>::new());
            let mut cursors = [(); 2].map(|()| (map.create_cursor(), 0));
            for step in 1..30_000 {
                let key = random.next_below(key_count) as i64 * stride;
                let (cursor, last_step) = &mut cursors[random.next_below(2)];
                match random.next_below(10) {
                    _ if step % 7001 == 0 => {
                        map.clear();
                        model.clear();
                    }
                    0 => {
                        let expected = model.iter().find(|&&(_, it)| it > *last_step);
                        let found = map.advance_cursor(cursor).and_then(|it| map.key_at(it));
                        assert_eq!(found.and_then(|it| it.as_int()), expected.map(|it| it.0));
                        match expected {
                            Some(&(_, inserted_step)) => *last_step = inserted_step,
                            None => (*cursor, *last_step) = (map.create_cursor(), 0),
                        }
                    }
                    // Phases alternate between mostly inserting and mostly removing.
                    choice if (choice == 1) == (step / 3000 % 2 == 0) => {
                        map.remove(Key::int(key));
                        model.retain(|it| it.0 != key);
                    }
                    _ => {
                        let is_new = model.iter().all(|it| it.0 != key);
                        assert_eq!(map.find(Key::int(key)).is_none(), is_new);
                        map.set(Key::int(key), to_value(step));
                        model.extend(is_new.then_some((key, step)));
                    }
                }
                assert_eq!(map.len(), model.len());
            }
        }
    });
}

#[test]
fn map_matches_btree_map_model() {
    with_runtime(|| {
        let mut random = Random(5);
        for key_count in [2, 5, 20, 300] {
            let (map, mut model) = (to_value(Map::new()), BTreeMap::new());
            for step in 0..8000 {
                let number = random.next_below(key_count) as i64 - 3;
                let key = match random.next_below(8) {
                    0 => int_value(number),
                    1 => to_value(number.to_string()),
                    2 => to_value(0.0 - number as f64 / 2.0),
                    3 => to_value(format!("{number:03}")),
                    4 => to_value(number > 0),
                    _ => to_value(format!("a long common prefix {number}")),
                };
                let (text, value) = (format_value(&key), to_value(format!("value {step}")));
                let expected = model.get(&text).map_or("null", String::as_str);
                assert_eq!(format_call_result(Builtin::MapGet, &[&map, &key]), expected);
                if random.next_below(3) == 0 {
                    let deleted = call_builtin(Builtin::MapDelete, &[&map, &key]);
                    assert_eq!(deleted.is_truthy(), model.remove(&text).is_some());
                } else {
                    let index = call_builtin(Builtin::MapFind, &[&map, &key]);
                    call_builtin(Builtin::MapSetAt, &[&map, &index, &key, &value]);
                    model.insert(text, format_value(&value));
                }
            }
            let (keys, values): (Vec<_>, Vec<_>) = model.into_iter().unzip();
            assert_eq!(
                format_call_result(Builtin::MapKeys, &[&map]),
                format!("[{}]", keys.join(", "))
            );
            assert_eq!(
                format_call_result(Builtin::MapValues, &[&map]),
                format!("[{}]", values.join(", "))
            );
            call_builtin(Builtin::MapClear, &[&map]);
            assert_eq!(format_value(&map), "MapBox(size=0)");
        }
    });
}

#[test]
fn only_set_rejects_invalid_keys() {
    with_runtime(|| {
        assert_results! {
            MapSet(Map::new(), (), "consumed") =>
                "TypeError: argument 1 of `set` must be a String, a number or a Bool, not NullBox";
            MapHas(Map::new(), Array::new()) => "false";
            MapGetOr(Map::new(), (), "default") => "default";
            MapValueAt(Map::new(), -1i64) => "null";
        }
    });
}

#[test]
fn bulk_operations_match_vec_for_every_storage_kind() {
    with_runtime(|| {
        let mut random = Random(11);
        let kinds: [fn(usize) -> Owned; 5] = [
            |n| to_value(n),
            |n| to_value(n as f64 + 0.5),
            |n| to_value(n % 2 == 0),
            |n| to_value(format!("text {n}")),
            |n| to_value((n > 0).then(|| format!("text {n}"))),
        ];
        for _ in 0..500 {
            let pair = [random.choose_item(&kinds), random.choose_item(&kinds)];
            let mut element = || random.choose_item(&pair)(random.next_below(4));
            let (mut list, needle) = (Vec::from([(); 6].map(|()| element())), element());
            list.truncate(random.next_below(7));
            let text = |list: &[Owned]| {
                list.iter().map(|it| format_value(it)).collect::<Vec<_>>().join(", ")
            };
            let (array, start) = (Array::from_elements(list.clone()), random.next_below(8));
            let found = list.iter().position(|it| format_value(it) == format_value(&needle));
            assert_eq!(array.index_of(&needle), found);
            let bytes: Option<Vec<_>> = list.iter().map(|it| it.as_byte()).collect();
            assert_eq!(array.to_bytes().ok(), bytes);
            let part = &list[start.min(list.len())..(start + 3).min(list.len())];
            assert_eq!(
                format_value(&to_value(array.slice(start..start + 3))),
                format!("[{}]", text(part))
            );
            array.reverse();
            list.reverse();
            assert_eq!(format_value(&to_value(array)), format!("[{}]", text(&list)));
        }
    });
}

#[test]
fn floats_sort_stably_with_nan_last() {
    with_runtime(|| {
        let sorted = |floats: &[f64]| {
            let array = to_value(Array::from_elements(floats.iter().copied()));
            call_builtin(Builtin::ArraySort, &[&array]);
            format_value(&array)
        };
        assert_eq!(sorted(&[2.5, -1.0, f64::INFINITY, -7.5, 0.0]), "[-7.5, -1, 0, 2.5, inf]");
        assert_eq!(sorted(&[0.0, -0.0, -1.0]), "[-1, 0, -0]");
        assert_eq!(sorted(&[-f64::NAN, 1.0, -1.0]), "[-1, 1, NaN]");
    });
}

#[test]
fn dense_integer_map_matches_btree_map_model() {
    with_runtime(|| {
        let mut random = Random(11);
        for round in 0..200 {
            let (map, mut model) = (Map::new(), BTreeMap::new());
            let (first, stride) =
                (random.choose_item(&[0, -50, 1 << 40]), random.choose_item(&[1, 1, 3, 64]));
            for step in 0..600 {
                let outlier_offset =
                    if round % 2 == 0 && random.next_below(200) == 0 { 1 << 32 } else { 0 };
                let key = first + stride * random.next_below(8 + step / 2) as i64 + outlier_offset;
                match random.next_below(4) {
                    0 => assert_eq!(map.remove(Key::int(key)), model.remove(&key).is_some()),
                    1 => {
                        let found = map.get(Key::str(&Str::new(&key.to_string())));
                        assert_eq!(found.and_then(|it| it.as_int()), model.get(&key).copied());
                        assert_eq!(map.find(Key::int(key + (1 << 33))), None);
                    }
                    _ => {
                        map.set(Key::int(key), to_value(step));
                        model.insert(key, step as i64);
                    }
                }
            }
            let word = Str::new("word");
            assert_eq!(map.find(Key::str(&word)), None);
            map.set(Key::str(&word), int_value(-1));
            assert_eq!(map.get(Key::str(&word)).and_then(|it| it.as_int()), Some(-1));
            assert!(model.iter().all(
                |(&key, &it)| format_value(&map.get(Key::int(key)).unwrap()) == it.to_string()
            ));
        }
    });
}
