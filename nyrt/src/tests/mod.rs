//! Tests that drive the runtime as a back end does, with the metadata of a small program.

mod array_formats;
mod containers;
mod json;
mod lifecycle;
mod map_shapes;
mod memory;
mod patterns;
mod reference;
mod standard_boxes;
mod strings;
mod table;
mod tlv;
mod values;

use crate::abi::{self, Hooks};
use crate::builtins::{Builtin, Effects, Param, ReturnType};
use crate::error;
use crate::layout::{ClassId, Header, TAG_RAISED, Value};
use crate::metadata::{Class, ClassKind, ProgramMetadata, Slot, SlotKind, SourceLocation};
use crate::object::{ErrorBox, Native, Str};
use crate::value::{Char, Owned, Val};
use crate::{Runtime, text};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A box with the slots `next` (Ref) and `item` (Dyn).
pub const NODE: ClassId = ClassId(40);
/// One record, split in two by the kinds of its slots `x` and `y`.
pub const TYPED_POINT: ClassId = ClassId(41);
pub const DYNAMIC_POINT: ClassId = ClassId(42);
pub const SOME: ClassId = ClassId(43);
pub const NONE: ClassId = ClassId(44);
/// A box whose `toString` returns its slot, or the box itself when the slot is null.
pub const LABEL: ClassId = ClassId(45);
/// A box that is too large to be pooled.
pub const WIDE: ClassId = ClassId(46);
pub const WIDE_SLOTS: usize = 50;

fn build_class(name: &str, kind: ClassKind, origin: u32, slots: &[(&str, SlotKind)]) -> Class {
    let mut size = 8;
    let allocate_slot = |&(name, kind): &(&str, SlotKind)| {
        size += kind.size();
        Slot { name: name.into(), kind, offset: size - kind.size() }
    };
    let slots = slots.iter().map(allocate_slot).collect();
    let is = name.split("::").take(1).map(String::from).collect();
    let has_to_text = name == "Label";
    Class {
        name: name.into(),
        kind,
        origin,
        type_names: is,
        slots,
        size,
        has_to_text,
        may_cycle: true,
    }
}

fn build_metadata() -> ProgramMetadata {
    use SlotKind::{Char, Dyn, Int, Ref};
    let variant = ClassKind::Variant { has_named_fields: false };
    let site = |function, line, inlined_at| SourceLocation {
        function,
        file: 0,
        line,
        column: 3,
        inlined_at,
    };
    ProgramMetadata {
        classes: vec![
            build_class("Node", ClassKind::Box, 0, &[("next", Ref), ("item", Dyn)]),
            build_class("Point", ClassKind::Record, 1, &[("x", Int), ("y", Char)]),
            build_class("Point", ClassKind::Record, 1, &[("x", Dyn), ("y", Dyn)]),
            build_class("Option::Some", variant, 2, &[("0", Dyn)]),
            build_class("Option::None", variant, 3, &[]),
            build_class("Label", ClassKind::Box, 4, &[("text", Dyn)]),
            build_class("Wide", ClassKind::Box, 5, &[("slot", Dyn); WIDE_SLOTS]),
        ],
        source_locations: vec![SourceLocation::default(), site(0, 10, 0), site(1, 20, 1)],
        files: vec!["main.nyash".into()],
        function_names: vec!["outer".into(), "inner".into()],
        error_templates: vec![crate::error_templates::missing_method("go", 1)],
        record_layouts: array_formats::build_record_layouts(),
        arrays_may_cycle: true,
        ..ProgramMetadata::default()
    }
}

unsafe extern "C" fn get_label_text(label: Value) -> Value {
    // SAFETY: the runtime passes a live, borrowed value.
    let label = unsafe { Val::from_raw(&label) };
    let slot = label.downcast::<crate::object::Instance>().and_then(|it| it.slot(0));
    slot.filter(|it| !it.is_null()).unwrap_or_else(|| label.retain()).into_raw()
}

unsafe extern "C" fn reject_callback(_function: Value, _argument: Value) -> Value {
    unreachable!("the test program has no functions")
}

/// Serialises the tests that acquire the runtime.
fn lock_runtime() -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

fn load_test_program(runtime: &Runtime) {
    let hooks = Hooks { to_text: get_label_text, callback: reject_callback, interpreter: None };
    let metadata = ProgramMetadata::from_bytes(&build_metadata().to_bytes()).unwrap();
    runtime.set_arguments(vec!["first".into()]);
    // SAFETY: `create_instance` follows the layouts in this metadata.
    unsafe { runtime.load_program(metadata.into(), hooks, &[]) };
}

/// Runs `test` in a new runtime, and asserts that it leaks no object.
pub fn with_runtime(test: impl FnOnce()) {
    let _guard = lock_runtime();
    let runtime = Runtime::try_acquire().unwrap();
    load_test_program(&runtime);
    test();
    assert_eq!(abi::release_all_objects(), 0, "objects were leaked");
}

/// [`with_runtime`], on the program stack.
pub fn with_program_stack(test: impl FnOnce()) {
    // SAFETY: no test depends on a destructor for soundness.
    with_runtime(|| unsafe { crate::stack::run_on_program_stack(test) }.unwrap());
}

pub fn to_value(value: impl Into<Owned>) -> Owned {
    value.into()
}

pub fn int_value(value: i64) -> Owned {
    value.into()
}

pub fn create_instance(class: ClassId, values: impl IntoIterator<Item = Owned>) -> Owned {
    let size = crate::state::get_class(class).size as usize;
    let object = crate::heap::alloc_object(size);
    // SAFETY: the memory is new, and zero is a valid value of every slot kind.
    let object = unsafe {
        object.cast::<u8>().write_bytes(0, size);
        object.write(Header::new(class));
        Owned::from_raw(Value::object(object))
    };
    values.into_iter().enumerate().for_each(|(slot, value)| initialize_slot(&object, slot, value));
    object
}

/// Writes a slot that is still zero.
pub fn initialize_slot(object: &Val, slot: usize, value: Owned) {
    let slot = &crate::state::get_class(object.class()).slots[slot];
    let address = object.header().unwrap().wrapping_byte_add(slot.offset as usize);
    // SAFETY: the slot lies within the object, and takes ownership of `value`.
    unsafe {
        match slot.kind {
            SlotKind::Dyn => address.cast::<Value>().write(value.into_raw()),
            _ => address.cast::<u64>().write(value.into_raw().payload),
        }
    }
}

/// Calls an entry through its C function. An error is returned as `Kind: message`.
pub fn try_call_builtin(builtin: Builtin, arguments: &[&Val]) -> Result<Owned, String> {
    let signature = builtin.signature();
    assert_eq!(signature.params.len(), arguments.len());
    let mut words = Vec::new();
    for (param, &argument) in signature.params.iter().zip(arguments) {
        let value = if param.is_consumed() { argument.retain().into_raw() } else { argument.raw() };
        match param {
            Param::Number => words.push(argument.as_number().unwrap().to_bits()),
            _ if param.is_dyn() => words.extend([value.payload, value.tag]),
            _ => words.push(value.payload),
        }
    }
    words.resize(6, 0);
    type Entry = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64) -> Value;
    // SAFETY: the words follow the signature, and the C ABI ignores spare argument registers.
    unsafe {
        let entry = std::mem::transmute::<*const (), Entry>(builtin.address());
        let result = entry(words[0], words[1], words[2], words[3], words[4], words[5]);
        if result.tag == TAG_RAISED {
            let thrown = error::take_exception().value;
            let kind =
                thrown.downcast::<Native<ErrorBox>>().map_or("thrown", |it| it.kind.as_str());
            Err(format!("{kind}: {}", format_value(&thrown)))
        } else if signature.return_types == [ReturnType::Char] {
            Ok(crate::object::Object::retain(Str::from_char(Char::from_code(
                result.payload as i64,
            )))
            .into())
        } else if signature.effects.contains(Effects::BORROWED_RESULT) {
            Ok(Owned::from_borrowed(result))
        } else {
            Ok(Owned::from_raw(result))
        }
    }
}

pub fn call_builtin(builtin: Builtin, arguments: &[&Val]) -> Owned {
    try_call_builtin(builtin, arguments).unwrap()
}

/// The text of the result, or the error.
pub fn format_call_result(builtin: Builtin, arguments: &[&Val]) -> String {
    try_call_builtin(builtin, arguments).map_or_else(|error| error, |result| format_value(&result))
}

pub fn format_value(value: &Val) -> String {
    text::format_value(value).unwrap().to_string()
}

/// Asserts the formatted result of each call. An argument is any type that converts to a value.
macro_rules! assert_results {
    ($($builtin:ident($($argument:expr),*) => $expected:expr;)*) => {$(
        assert_eq!(
            $crate::tests::format_call_result(Builtin::$builtin, &[$(&$crate::tests::to_value($argument)),*]),
            $expected,
            "{}",
            stringify!($builtin($($argument),*)),
        );
    )*};
}
pub(crate) use assert_results;

/// A seeded xorshift generator.
pub struct Random(pub u64);

impl Random {
    pub fn next_below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 8) as usize % bound
    }

    pub fn choose_item<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.next_below(choices.len())]
    }
}
