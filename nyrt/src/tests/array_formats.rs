//! Model-based tests of arrays with embedded buffers and with inline records.

use super::{NODE, Random, TYPED_POINT, create_instance, format_value, to_value, with_runtime};
use crate::layout::{ElementFormat, RECORD_STORAGE, Storage};
use crate::metadata::{RecordLayout, RecordShape, SlotKind};
use crate::object::{Array, Instance, Strong};
use crate::value::{Owned, Val};

/// A nullable `Node` whose `next` is a nested `Point`: `x`, `y`, two words of `item`, and presence.
const NODE_FORMAT: ElementFormat =
    ElementFormat { storage: RECORD_STORAGE, record_words: 5, record_layout: 0 };

pub fn build_record_layouts() -> Vec<RecordLayout> {
    let point = RecordShape { class: TYPED_POINT, nested: vec![None, None] };
    let shape = RecordShape { class: NODE, nested: vec![Some(point), None] };
    vec![RecordLayout { shape, is_nullable: true, reference_slots: vec![(2, SlotKind::Dyn)] }]
}

fn generate_node(random: &mut Random) -> Owned {
    let number = random.next_below(100);
    if number < 10 {
        return Owned::NULL;
    }
    let item = if number < 50 { to_value(number) } else { to_value(format!("item {number}")) };
    let point = create_instance(TYPED_POINT, vec![to_value(number), to_value("p")]);
    create_instance(NODE, vec![point, item])
}

fn generate_scalar(random: &mut Random, storage: Storage) -> Owned {
    let number = random.next_below(100);
    match storage {
        _ if number == 0 => to_value(0.5),
        Storage::Bool => to_value(number < 50),
        Storage::Int => to_value(number),
        _ => to_value(format!("item {number}")),
    }
}

fn format_element(element: &Val) -> String {
    match element.downcast::<Instance>() {
        Some(node) => (0..2).map(|index| format_value(&node.slot(index).unwrap())).collect(),
        None => format_value(element),
    }
}

fn assert_matches_model(
    mut array: Strong<Array>,
    random: &mut Random,
    generate_element: impl Fn(&mut Random) -> Owned,
) {
    let mut model: Vec<String> = array.iter().map(|element| format_element(&element)).collect();
    for _ in 0..random.next_below(200) {
        let (value, index) = (generate_element(random), random.next_below(model.len() + 1));
        let text = format_element(&value);
        match random.next_below(100) {
            0 => {
                array.clear();
                model.clear();
            }
            1..=2 if array.storage() != Storage::Mixed as u8 => {
                array = array.slice_in_same_format(index / 4..usize::MAX);
                model.drain(..index / 4);
            }
            3..=5 => {
                array.reverse();
                model.reverse();
            }
            6..=15 => assert_eq!(array.pop().map(|last| format_element(&last)), model.pop()),
            16..=25 if index < model.len() => {
                assert_eq!(format_element(&array.remove(index).unwrap()), model.remove(index));
            }
            26..=45 if index < model.len() => {
                assert!(array.set(index, value));
                model[index] = text;
            }
            46..=65 => {
                assert!(array.insert(index, value));
                model.insert(index, text);
            }
            _ => {
                array.push(value);
                model.push(text);
            }
        }
    }
    let copy = array.slice(0..usize::MAX);
    assert_ne!(copy.storage(), RECORD_STORAGE);
    assert_eq!(copy.iter().map(|element| format_element(&element)).collect::<Vec<_>>(), model);
}

#[test]
fn presized_array_matches_vec_model() {
    with_runtime(|| {
        let mut random = Random(5);
        for storage in [Storage::Mixed, Storage::Bool, Storage::Int, Storage::Ref] {
            for capacity in 0..40 {
                let format = ElementFormat::from_storage_code(storage as u8);
                // SAFETY: the format needs no metadata.
                let array = unsafe { Array::with_format(format, capacity) };
                assert_matches_model(array, &mut random, |random| generate_scalar(random, storage));
            }
        }
    });
}

#[test]
fn record_array_matches_vec_model() {
    with_runtime(|| {
        let mut random = Random(7);
        for count in 0..40 {
            // SAFETY: the test program has this layout.
            let array = unsafe { Array::with_format(NODE_FORMAT, count) };
            assert_matches_model(array, &mut random, generate_node);

            let node = generate_node(&mut random);
            let converted = Array::filled(count, &node);
            // SAFETY: the array is new, and holds only nodes or null.
            unsafe { converted.convert_to_records(NODE_FORMAT) };
            assert_eq!(converted.len(), count);
            assert!(converted.iter().all(|copy| format_element(&copy) == format_element(&node)));
            assert_matches_model(converted, &mut random, generate_node);
        }
    });
}
