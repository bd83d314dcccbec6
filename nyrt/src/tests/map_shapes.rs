//! Shaped maps, against a model.

use super::{Random, format_value, to_value, with_runtime};
use crate::object::{Key, Map, Shape, Str, Strong};

fn format_entries(map: &Map) -> Vec<(String, String)> {
    let cursor = map.create_cursor();
    let format_entry =
        |index| (format_value(&map.key_at(index).unwrap()), format_value(&map.value_at(index)));
    std::iter::from_fn(|| map.advance_cursor(&cursor)).map(format_entry).collect()
}

fn create_row(keys: &[&str]) -> Strong<Map> {
    let map = Map::new();
    keys.iter().for_each(|&key| map.insert_column(Key::str(&Str::new(key)), to_value(key)));
    map
}

#[test]
fn shaped_maps_match_an_association_list() {
    with_runtime(|| {
        let mut random = Random(23);
        for iteration in 0..300 {
            let key_count = random.choose_item(&[3, 12, 40, 90]);
            let (mut map, mut model) = (Map::new(), Vec::<(String, String)>::new());
            for step in 0..2 * key_count {
                let index =
                    if iteration % 4 == 0 { random.next_below(key_count) } else { step / 2 };
                let (text, value) = (format!("column{index}"), format!("value {step}"));
                let (string, position) =
                    (Str::new(&text), model.iter().position(|it| it.0 == text));
                let key = Key::str(&string);
                let expected = position.map(|position| model[position].1.clone());
                assert_eq!(map.get(key).map(|it| format_value(&it)), expected);
                match (random.next_below(3 * key_count), position) {
                    (0, _) => {
                        assert_eq!(map.remove(key), position.map(|it| model.remove(it)).is_some());
                    }
                    (1, _) => {
                        map.clear();
                        model.clear();
                    }
                    (2..5, _) => map = map.shallow_copy(),
                    (_, Some(position)) => {
                        map.set(key, to_value(value.as_str()));
                        model[position].1 = value;
                    }
                    (choice, None) => {
                        let insert = if choice == 5 { Map::insert_new } else { Map::insert_column };
                        insert(&map, key, to_value(value.as_str()));
                        model.push((text, value));
                    }
                }
            }
            assert_eq!((map.len(), format_entries(&map)), (model.len(), model));
        }
    });
}

#[test]
fn maps_with_the_same_columns_share_a_shape() {
    with_runtime(|| {
        let get_shape_id = |keys: &[&str]| create_row(keys).get_shape().map(Shape::id);
        assert!(get_shape_id(&["id", "name"]).is_some());
        assert_eq!(get_shape_id(&["id", "name"]), get_shape_id(&["id", "name"]));
        assert_ne!(get_shape_id(&["id", "name"]), get_shape_id(&["name", "id"]));
        assert_eq!(get_shape_id(&["id", "2024-01-01"]), None);
        assert!(get_shape_id(&[&"k".repeat(64)]).is_some());
        assert_eq!(get_shape_id(&[&"k".repeat(65)]), None);
    });
}

#[test]
fn the_number_of_shapes_is_bounded() {
    with_runtime(|| {
        let rows: Vec<_> = (0..10_000).map(|id| create_row(&[&format!("user{id}")])).collect();
        assert_eq!(rows.iter().filter(|row| row.get_shape().is_some()).count(), 4096);
        assert_eq!(format_entries(&rows[9999]), [("user9999".into(), "user9999".into())]);
        assert!(create_row(&["user7"]).get_shape().is_some());
    });
}
