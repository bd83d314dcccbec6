//! The interner, and the names of a module.

use mir_schema::{Interner, Name};

#[test]
fn resolved_strings_stay_valid_while_the_interner_grows() {
    let interner = Interner::new();
    let first = interner.resolve(interner.intern("first"));
    let names: Vec<_> = (0..5000).map(|index| interner.intern(&index.to_string())).collect();
    for (index, &name) in names.iter().enumerate() {
        assert_eq!(interner.resolve(name), index.to_string());
        assert_eq!(interner.intern(&index.to_string()), name);
    }
    assert_eq!(first, "first");
}

#[test]
fn threads_that_share_an_interner_get_the_same_names() {
    let interner = Interner::new();
    let intern_all = || (0..2000).map(|index| interner.intern(&index.to_string())).collect();
    let [first, second]: [Vec<Name>; 2] = std::thread::scope(|scope| {
        [scope.spawn(intern_all), scope.spawn(intern_all)].map(|thread| thread.join().unwrap())
    });
    assert_eq!(first, second);
}

#[test]
fn interners_share_only_the_predefined_names() {
    let (first, second) = (Interner::new(), Interner::new());
    assert_eq!(first.intern("a"), second.intern("b"), "each interner assigns its own ids");
    assert_eq!(second.resolve(first.intern("<side table>")), "<side table>");
    assert_ne!(first, second);
    assert_eq!(first, first.clone());
}

#[test]
fn names_are_not_resolved_outside_a_scope() {
    let interner = Interner::new();
    let name = interner.intern("x");
    assert_eq!(interner.format_debug(&Some(name)), r#"Some("x")"#);
    assert!(format!("{name:?}").starts_with("Name("));
    assert!(serde_json::to_string(&name).is_err());
    assert!(serde_json::from_str::<Name>(r#""x""#).is_err());
}
