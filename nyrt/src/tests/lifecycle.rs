//! Acquiring and dropping the `Runtime`, and early termination.

use super::*;
use crate::future::{Future, FutureStatus};
use crate::metadata::Plugin;
use crate::object::{Array, Key, Map, Object, Weak};
use crate::plugin::{self, abi::TypeBox};
use crate::state::ny_ascii_strings;
use crate::{EarlyExit, RuntimeInUse, heap};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Allocates objects of every kind, and abandons a cycle that holds them.
fn leak_objects_of_every_kind() {
    let map = Map::new();
    for index in 0..200 {
        let text = Str::new(&"é".repeat(index + 8));
        assert_eq!(text.char_at(4), Some('é'));
        map.set(Key::str(&text), create_instance(NODE, [Owned::NULL, to_value(text.clone())]));
    }
    map.set(Key::str(Str::from_char(Char(Some('k')))), int_value(7));
    assert_eq!(map.get(Key::str(&Str::new("k"))).and_then(|value| value.as_int()), Some(7));
    let map = to_value(map);
    let array = Array::from_elements([
        to_value(Weak::for_target(&map)),
        to_value(Future::new(FutureStatus::Ready, map)),
        to_value(Array::from_integers((0..1000).map(i64::from))),
        to_value(Str::from_char(Char(Some('ñ'))).retain()),
        create_instance(WIDE, []),
        call_builtin(Builtin::RegexNew, &[&to_value("a+")]),
    ]);
    array.push(to_value(array.clone()));
    error::throw_value(to_value(array.clone()));
    std::mem::forget(array);
}

#[test]
fn acquire_fails_on_every_thread_until_drop() {
    let _guard = lock_runtime();
    let try_acquire_on_other_thread =
        || thread::spawn(|| Runtime::try_acquire().map(drop)).join().unwrap();
    let runtime = Runtime::try_acquire().unwrap();
    assert_eq!(Runtime::try_acquire().err(), Some(RuntimeInUse));
    assert_eq!(try_acquire_on_other_thread(), Err(RuntimeInUse));
    drop(runtime);
    assert_eq!(try_acquire_on_other_thread(), Ok(()));
}

#[test]
fn contending_threads_get_exclusive_access() {
    let _guard = lock_runtime();
    let (holder_count, barrier) = (AtomicUsize::new(0), Barrier::new(2));
    let run_programs = || {
        barrier.wait();
        let mut completed_count = 0;
        while completed_count < 20 {
            let Ok(runtime) = Runtime::try_acquire() else {
                thread::yield_now();
                continue;
            };
            assert_eq!(holder_count.fetch_add(1, Ordering::Relaxed), 0);
            load_test_program(&runtime);
            assert_eq!(heap::count_live_objects(), 0);
            leak_objects_of_every_kind();
            holder_count.fetch_sub(1, Ordering::Relaxed);
            completed_count += 1;
        }
    };
    thread::scope(|scope| {
        scope.spawn(run_programs);
        scope.spawn(run_programs);
    });
}

#[test]
fn new_runtime_inherits_no_state() {
    let _guard = lock_runtime();
    for _ in 0..2 {
        let runtime = Runtime::try_acquire().unwrap();
        load_test_program(&runtime);
        assert!(error::take_exception().value.is_null());
        // SAFETY: nothing writes to the string during the read.
        let string = unsafe { ny_ascii_strings[usize::from(b'k') + 1].get().read() };
        assert_eq!((string.header.count, string.hash), (crate::layout::IMMORTAL_COUNT, 0));
        leak_objects_of_every_kind();
    }
}

#[test]
fn drop_closes_files_of_live_objects() {
    let _guard = lock_runtime();
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().canonicalize().unwrap();
    let count_descriptors = || {
        let entries = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
        entries.filter(|entry| entry.path().read_link().is_ok_and(|target| target == path)).count()
    };
    let runtime = Runtime::try_acquire().unwrap();
    let file_box = call_builtin(Builtin::FileNew, &[]);
    call_builtin(Builtin::FileOpen, &[&file_box, &to_value(path.to_str().unwrap())]);
    std::mem::forget(file_box);
    assert_eq!(count_descriptors(), 2);
    drop(runtime);
    assert_eq!(count_descriptors(), 1);
}

#[test]
#[should_panic(expected = "this runtime already has a program")]
fn loading_a_second_program_panics() {
    let _guard = lock_runtime();
    let runtime = Runtime::try_acquire().unwrap();
    load_test_program(&runtime);
    load_test_program(&runtime);
}

#[test]
fn exit_returns_to_the_host() {
    let _guard = lock_runtime();
    for (argument, status) in [(3, 3), (256 + 4, 4)] {
        let runtime = Runtime::try_acquire().unwrap();
        load_test_program(&runtime);
        let exit = || {
            let _abandoned = to_value(Array::from_elements(["still referenced"]));
            call_builtin(Builtin::Exit, &[&int_value(argument)]);
        };
        // SAFETY: skipping the closure's destructors only leaks.
        assert_eq!(unsafe { runtime.run_on_program_stack(exit) }, Err(EarlyExit { status }));
    }
}

#[test]
#[should_panic(expected = "raised on the program stack")]
fn panic_on_program_stack_reaches_the_host() {
    with_program_stack(|| std::panic::resume_unwind(Box::new("raised on the program stack")));
}

/// The calls that the mock plugin has received.
static PLUGIN_EVENTS: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn record_plugin_event(event: impl Into<String>) {
    PLUGIN_EVENTS.lock().unwrap().push(event.into());
}

extern "C" fn init_mock_plugin() -> i32 {
    record_plugin_event("init");
    0
}

extern "C" fn shut_down_mock_plugin() {
    record_plugin_event("shutdown");
}

/// Uses the number of events so far as the id of a new instance.
unsafe extern "C" fn invoke_mock_plugin(
    instance: u32,
    method: u32,
    _arguments: *const u8,
    _arguments_len: usize,
    reply: *mut u8,
    reply_len: *mut usize,
) -> i32 {
    let new_id = PLUGIN_EVENTS.lock().unwrap().len() as u32;
    record_plugin_event(match method {
        plugin::abi::BIRTH => format!("birth {new_id}"),
        _ => format!("fini {instance}"),
    });
    // SAFETY: the host passes a reply buffer of more than four bytes, and its length.
    unsafe {
        reply.cast::<[u8; 4]>().write(new_id.to_le_bytes());
        *reply_len = 4;
    }
    0
}

#[test]
fn drop_finalizes_plugin_instances_once_then_shuts_down() {
    static TYPE_BOX: TypeBox = TypeBox {
        abi_tag: plugin::abi::TAG,
        version: plugin::abi::VERSION,
        struct_size: size_of::<TypeBox>() as u16,
        name: c"Mock".as_ptr(),
        resolve: None,
        invoke_id: Some(invoke_mock_plugin),
        capabilities: 0,
    };
    let _guard = lock_runtime();
    for _ in 0..2 {
        let mut metadata = build_metadata();
        metadata.plugins.push(Plugin {
            class: NONE,
            name: "Mock".into(),
            library: "mock".into(),
            paths: Vec::new(),
            type_id: None,
            singleton: false,
            methods: Vec::new(),
        });
        metadata.classes[NONE.user_index().unwrap()].kind = ClassKind::Plugin;
        let hooks = Hooks { to_text: get_label_text, callback: reject_callback, interpreter: None };
        let runtime = Runtime::try_acquire().unwrap();
        // SAFETY: the plugin's class has no slots, and the mock functions follow the plugin ABI.
        unsafe {
            runtime.load_program(metadata.into(), hooks, &[]);
            plugin::ny_link_plugin(&TYPE_BOX, Some(init_mock_plugin), Some(shut_down_mock_plugin));
        }
        for _ in 0..2 {
            std::mem::forget(call_builtin(Builtin::PluginBirth, &[&int_value(0)]));
        }
        drop(runtime);
        let events = std::mem::take(&mut *PLUGIN_EVENTS.lock().unwrap());
        assert_eq!(events, ["init", "birth 1", "birth 2", "fini 2", "fini 1", "shutdown"]);
    }
}
